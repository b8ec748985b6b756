/** Counts how often each distinct value of a column occurs. Values are equal if their bytes are. */

import { ByteSink, release } from '../codec/byte-sink.ts';
import { hashOf, isSame } from '../codec/dictionary.ts';
import { Vector } from '../codec/vector.ts';

/** Distinct values, none of them NULL, and the rows that have each. */
export interface Counted {
  values: Vector;
  counts: Float64Array;
}

/** The most that an entry takes beside a string's bytes, in its slots and in arrays that double. */
export const ENTRY_BYTES = 64;
/** The slots of this many rows are fetched from memory together, and not each in its turn. */
export const STRETCH_ROWS = 256;

const stretch = { rows: new Int32Array(STRETCH_ROWS), hashes: new Int32Array(STRETCH_ROWS + 1) };

/** Which values a tally takes in. Equal values have equal hashes, so `parts` tallies can each count one `part` of them. */
interface Share {
  part: number;
  parts: number;
}

function releaseAll(arrays: ArrayBufferView[]): void {
  for (const { buffer } of arrays) release(new Uint8Array(buffer));
}

export class Tally {
  size = 0;
  /** While it is set, only the values that it has already are counted. */
  isClosed = false;
  private readonly width: number;
  private share: Share | undefined;
  private readonly values = new ByteSink(STRETCH_ROWS);
  /** Of strings: where each begins in `values`, and then where the last one ends. */
  private bounds = new Uint32Array(1);
  private counts = new Float64Array(0);
  /** An open hash table, at most half full. A slot is a hash, and its entry plus one. */
  private slots = new Int32Array(0);

  /** `width` is zero for strings. */
  constructor(width: number) {
    this.width = width;
  }

  get bytes(): number {
    return this.size * ENTRY_BYTES + (this.width > 0 ? 0 : this.values.offset);
  }

  /** It holds until the next change. */
  get counted(): Counted {
    const { size, bounds, values } = this;
    const bytes = values.bytes.subarray(0, values.offset);
    return {
      values: new Vector(size, { bytes, starts: bounds.subarray(0, size), ends: bounds.subarray(1, size + 1) }),
      counts: this.counts.subarray(0, size),
    };
  }

  /** From now on it counts only that `share` of the values, if there is one. */
  clear(share?: Share): void {
    this.share = share;
    this.size = 0;
    this.values.offset = 0;
    this.slots.fill(0);
  }

  /** Each row counts once, or as `weights` says. */
  add(vector: Vector, from = 0, to = vector.length, weights?: Float64Array): void {
    for (let first = from; first < to; first += STRETCH_ROWS) {
      const last = Math.min(to, first + STRETCH_ROWS);
      if (this.size + last - first > this.counts.length) this.grow();
      const { bytes } = this.values;
      this.enter(vector, this.choose(vector, first, last), weights);
      if (bytes !== this.values.bytes) release(bytes);
    }
  }

  /** The collector might come only when several columns have each left one. */
  [Symbol.dispose](): void {
    releaseAll([this.values.bytes, this.slots, this.counts, this.bounds]);
  }

  /** Fills `stretch` with the rows that are to be counted, and says how many. */
  private choose({ view, starts, ends, nulls }: Vector, from: number, to: number): number {
    const { width, share, slots } = this;
    const { rows, hashes } = stretch;
    let count = 0;
    for (let row = from; row < to; row++) {
      if (nulls !== null && nulls[row] !== 0) continue;
      const start = width > 0 ? row * width : starts[row]!;
      const hash = hashOf(view, start, width > 0 ? start + width : ends[row]!);
      if (share !== undefined && (hash >>> 1) % share.parts !== share.part) continue;
      rows[count] = row;
      hashes[count++] = hash;
    }
    const shift = Math.clz32(slots.length - 1) + 1;
    let fetched = 0;
    for (let at = 0; at < count; at++) fetched ^= slots[(hashes[at]! >>> shift) << 1]!;
    // Reads whose result is not kept would be left out.
    hashes[STRETCH_ROWS] = fetched;
    return count;
  }

  private enter({ view, starts, ends }: Vector, count: number, weights?: Float64Array): void {
    const { width, slots, counts, bounds, values } = this;
    const { rows, hashes } = stretch;
    const mask = slots.length - 1;
    const shift = Math.clz32(mask) + 1;
    for (let at = 0; at < count; at++) {
      const row = rows[at]!;
      const hash = hashes[at]!;
      const start = width > 0 ? row * width : starts[row]!;
      const size = width > 0 ? width : ends[row]! - start;
      let slot = (hash >>> shift) << 1;
      let entry = slots[slot + 1]! - 1;
      for (; entry >= 0; slot = (slot + 2) & mask, entry = slots[slot + 1]! - 1) {
        if (slots[slot] !== hash) continue;
        const known = width > 0 ? entry * width : bounds[entry]!;
        if ((width > 0 || bounds[entry + 1]! - known === size) && isSame(values.view, known, view, start, size)) break;
      }
      if (entry >= 0) counts[entry]! += weights ? weights[row]! : 1;
      else if (!this.isClosed) {
        counts[this.size] = weights ? weights[row]! : 1;
        slots[slot] = hash;
        slots[slot + 1] = ++this.size;
        values.copy(view, start, start + size);
        if (width === 0) bounds[this.size] = values.offset;
      }
    }
  }

  private grow(): void {
    const { slots: former, counts, bounds } = this;
    const room = Math.max(STRETCH_ROWS * 4, counts.length * (counts.length < 1 << 20 ? 4 : 2));
    const slots = new Int32Array(room * 4);
    const mask = slots.length - 1;
    const shift = Math.clz32(mask) + 1;
    for (let at = 0; at < former.length; at += 2) {
      if (former[at + 1] === 0) continue;
      let slot = (former[at]! >>> shift) << 1;
      while (slots[slot + 1] !== 0) slot = (slot + 2) & mask;
      slots[slot] = former[at]!;
      slots[slot + 1] = former[at + 1]!;
    }
    this.slots = slots;
    this.counts = new Float64Array(room);
    this.counts.set(counts);
    this.bounds = new Uint32Array(this.width > 0 ? 1 : room + 1);
    this.bounds.set(bounds);
    releaseAll([former, counts, bounds]);
  }
}
