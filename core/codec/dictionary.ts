import { ByteSink } from './byte-sink.ts';

/** In place of an entry, for a new value that there is no room for. */
export const FULL = -1;

const FIRST_SLOTS = 16;
const MIXER = 0x9e3779b1 | 0;

/** The last four bytes, or all of a shorter run. They may overlap the word before, which spares a loop for odd bytes. */
export function lastWord(view: DataView, start: number, end: number): number {
  if (end - start >= 4) return view.getInt32(end - 4, true);
  let word = 0;
  for (let at = start; at < end; at++) word = (word << 8) | view.getUint8(at);
  return word;
}

export function hashOf(view: DataView, start: number, end: number): number {
  let hash = Math.imul(lastWord(view, start, end) + end - start, MIXER);
  for (let at = start; at < end - 4; at += 4) hash = Math.imul(hash ^ (hash >>> 15) ^ view.getInt32(at, true), MIXER);
  return Math.imul(hash ^ (hash >>> 15), MIXER);
}

export function isSame(a: DataView, startA: number, b: DataView, startB: number, size: number): boolean {
  let difference = lastWord(a, startA, startA + size) ^ lastWord(b, startB, startB + size);
  for (let done = 0; done < size - 4; done += 4)
    difference |= a.getInt32(startA + done, true) ^ b.getInt32(startB + done, true);
  return difference === 0;
}

/** Numbers distinct runs of bytes from 0, in the order in which it meets them. It is for columns with few values. */
export class Dictionary {
  /** Each after its length in 32 little-endian bits, as Parquet has them. */
  readonly values = new ByteSink(FIRST_SLOTS * 4);
  /** Where each entry's length is in `values`. */
  readonly offsets: number[] = [];
  private readonly mostEntries: number;
  private readonly mostBytes: number;
  /** An open hash table of entries plus one, at most a quarter full. */
  private slots = new Int32Array(FIRST_SLOTS);

  constructor(most: { entries: number; bytes: number }) {
    this.mostEntries = most.entries;
    this.mostBytes = most.bytes;
  }

  entryOf(view: DataView, start: number, end: number): number {
    const size = end - start;
    if (size > this.mostBytes) return FULL;
    const { slots, offsets } = this;
    const known = this.values.view;
    const mask = slots.length - 1;
    let slot = hashOf(view, start, end) >>> Math.clz32(mask);
    for (; slots[slot] !== 0; slot = (slot + 1) & mask) {
      const at = offsets[slots[slot]! - 1]!;
      if (known.getInt32(at, true) === size && isSame(known, at + 4, view, start, size)) return slots[slot]! - 1;
    }
    return this.add(slot, view, start, end);
  }

  private add(slot: number, view: DataView, start: number, end: number): number {
    const { values, offsets } = this;
    if (offsets.length === this.mostEntries || values.offset + end - start > this.mostBytes) return FULL;
    this.slots[slot] = offsets.push(values.offset);
    values.sized(view, start, end);
    if (offsets.length * 4 > this.slots.length) this.grow();
    return offsets.length - 1;
  }

  private grow(): void {
    const { view } = this.values;
    const slots = new Int32Array(this.slots.length * 4);
    const mask = slots.length - 1;
    for (const [entry, at] of this.offsets.entries()) {
      let slot = hashOf(view, at + 4, at + 4 + view.getInt32(at, true)) >>> Math.clz32(mask);
      while (slots[slot] !== 0) slot = (slot + 1) & mask;
      slots[slot] = entry + 1;
    }
    this.slots = slots;
  }
}
