import { isDigit, MINUS, WORD_BYTES, withoutDigits, ZERO } from '../ascii.ts';
import { cellTraits, LONG_FRACTION } from '../cell-traits.ts';
import { STRING_MARK } from '../json/cell.ts';
import { Trait } from '../traits.ts';
import type { Vector } from '../vector.ts';

/** What a longer number shows may depend on its digits, such as whether a double holds it. */
const LONGEST = 14;
const WORDS = 4;
/** By a cell's size, the bytes of each of its words that are within it. */
const WITHIN = new Int32Array(
  Uint8Array.from({ length: (LONGEST + 1) * 16 }, (_, at) => (at % 16 < at >> 4 ? 0xff : 0)).buffer,
);
const PLAIN =
  Trait.integer | Trait.fraction | Trait.spareDigit | Trait.byPoint | Trait.byComma | Trait.onePoint | Trait.oneComma;

const SLOT_BITS = 8;
const SLOT_SIZE = WORDS + 2;
/** For the first shape with each hash: its words, its size and its outer zeros, and whether it is that of a plain number. */
const slots = new Int32Array(SLOT_SIZE << SLOT_BITS);

function isPlain(bytes: Buffer, start: number, end: number): boolean {
  const traits = cellTraits(bytes, start, end);
  const first = bytes[start] === MINUS ? start + 1 : start;
  return traits === Trait.boolean || (isDigit(bytes[first]!) && !(traits & ~PLAIN));
}

/**
 * Marks the booleans and short, plain numbers that are spelled as an earlier cell is, but for their digits: `12.50` after
 * `99.95`. They have the same traits and as many digits on each side of the point, so a survey need not read them.
 */
export function findRepeats({ length, nulls, bytes, view, starts, ends }: Vector): Uint8Array {
  const repeats = new Uint8Array(length);
  const lastStart = bytes.length - WORDS * WORD_BYTES;
  slots.fill(0);
  for (let row = 0; row < length; row++) {
    const start = starts[row]! | 0;
    const size = (ends[row]! - start) | 0;
    if (size < 1 || size > LONGEST || start > lastStart || (nulls !== null && nulls[row] !== 0)) continue;
    if (start > 0 && bytes[start - 1] === STRING_MARK) continue;
    const head = view.getInt32(start, true);
    const a = withoutDigits(head) & WITHIN[size * WORDS]!;
    const b = withoutDigits(view.getInt32(start + 4, true)) & WITHIN[size * WORDS + 1]!;
    const c = size <= 8 ? 0 : withoutDigits(view.getInt32(start + 8, true)) & WITHIN[size * WORDS + 2]!;
    const d = size <= 12 ? 0 : withoutDigits(view.getInt32(start + 12, true)) & WITHIN[size * WORDS + 3]!;
    const lead = Number((head & 0xff) === ZERO) | (Number((head & 0xffff) === ((ZERO << 8) | MINUS)) << 1);
    const trail = size <= LONG_FRACTION ? 0 : Number(bytes[start + size - 1] === ZERO);
    const form = size | (lead << 4) | (trail << 6);
    const hash = Math.imul((a + Math.imul(b, 3) + Math.imul(c, 5) + Math.imul(d, 7) + form) | 0, 0x9e3779b1);
    const at = (hash >>> (32 - SLOT_BITS)) * SLOT_SIZE;
    if (slots[at + 4] === 0) slots.set([a, b, c, d, form, Number(isPlain(bytes, start, start + size))], at);
    else if (
      slots[at] === a &&
      slots[at + 1] === b &&
      slots[at + 2] === c &&
      slots[at + 3] === d &&
      slots[at + 4] === form
    )
      repeats[row] = slots[at + 5]!;
  }
  return repeats;
}
