import type { ByteSink } from '../../codec/byte-sink.ts';
import type { Vector } from '../../codec/vector.ts';

/** Three words of 64 bits. */
const LONGEST = 24;
const MOST_ENTRIES = 1 << 8;
const SLOT_BITS = 10;
const MOST_PROBES = 8;
const MIXER = 0x9e3779b1 | 0;

/** For each size, the bits of three words that belong to the string. */
const MASKS = BigInt64Array.from({ length: (LONGEST + 1) * 3 }, (_, at) =>
  BigInt.asUintN(8 * Math.max(0, Math.floor(at / 3) - (at % 3) * 8), -1n),
);
const HALF_MASKS = Int32Array.from({ length: LONGEST + 1 }, (_, size) => (size < 4 ? (1 << (8 * size)) - 1 : -1));

/** By the first, the middle and the last four bytes. */
function slotOf(view: DataView, start: number, size: number): number {
  const last = (size - 4) & ~((size - 4) >> 31);
  const mask = HALF_MASKS[size]!;
  let hash = Math.imul((view.getInt32(start, true) & mask) ^ size, MIXER);
  hash = Math.imul(hash ^ (hash >>> 15) ^ (view.getInt32(start + (last >> 1), true) & mask), MIXER);
  return Math.imul(hash ^ (hash >>> 15) ^ (view.getInt32(start + last, true) & mask), MIXER) >>> (32 - SLOT_BITS);
}

/**
 * Knows the entries of a few short strings again. It reads as many bytes whatever a string's size, and so takes half as
 * long as a loop whose end the processor guesses wrong.
 */
export class ShortStrings {
  /** Of the strings that `appendKnown` last took. */
  bytes = 0;
  private readonly words = new BigInt64Array(MOST_ENTRIES * 3);
  /** An open hash table. A slot has its entry in the high byte, and its size plus one in the low. */
  private readonly slots = new Uint16Array((1 << SLOT_BITS) + MOST_PROBES);

  /** Appends entries, in 16 bits each, up to a row that it does not know, and gives that. There must be room for them. */
  appendKnown({ nulls, view, starts, ends }: Vector, first: number, end: number, out: ByteSink): number {
    const { words, slots } = this;
    const entries = out.view;
    const lastStart = view.byteLength - LONGEST;
    let to = out.offset;
    let bytes = 0;
    let row = first;
    for (let probe = 0; row < end; ) {
      if (nulls === null || nulls[row] === 0) {
        const start = starts[row]!;
        const size = ends[row]! - start;
        if (size > LONGEST || start > lastStart) break;
        const slot = slots[slotOf(view, start, size) + probe++]!;
        if (slot === 0) break;
        const at = (slot >> 8) * 3;
        const isSame =
          (slot & 0xff) === size + 1 &&
          words[at] === (view.getBigInt64(start, true) & MASKS[size * 3]!) &&
          words[at + 1] === (view.getBigInt64(start + 8, true) & MASKS[size * 3 + 1]!) &&
          words[at + 2] === (view.getBigInt64(start + 16, true) & MASKS[size * 3 + 2]!);
        if (!isSame) continue;
        entries.setUint16(to, slot >> 8, true);
        to += 2;
        bytes += size;
      }
      probe = 0;
      row++;
    }
    out.offset = to;
    this.bytes = bytes;
    return row;
  }

  /** Takes note of a string at which it stopped. False if the column's strings are too long, too many or too alike for it. */
  learn(view: DataView, start: number, size: number, entry: number): boolean {
    if (size > LONGEST || entry >= MOST_ENTRIES) return false;
    if (start > view.byteLength - LONGEST) return true;
    const home = slotOf(view, start, size);
    // The table's last slot stays empty, so every search ends.
    const free = this.slots.indexOf(0, home);
    if (free - home >= MOST_PROBES) return false;
    this.slots[free] = (entry << 8) | (size + 1);
    for (let word = 0; word < 3; word++)
      this.words[entry * 3 + word] = view.getBigInt64(start + word * 8, true) & MASKS[size * 3 + word]!;
    return true;
  }
}
