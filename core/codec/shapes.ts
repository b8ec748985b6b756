import { isDigit, ZERO } from './ascii.ts';
import type { ByteSink } from './byte-sink.ts';

const ONE = 0x31;
const SAME_BYTES = Uint8Array.from({ length: 256 }, (_, byte) => byte);
const DIGITS_AS_ONE = SAME_BYTES.map((byte) => (isDigit(byte) ? ONE : byte));
const MOST_SHAPES = 4096;
const LONGEST_KEPT = 128;

/**
 * A cell's shape is its text with every digit as `1`: `$1,111.11`. A column has few of them, so a rule that does not tell
 * digits apart is applied once to each shape, and no string is made of a cell.
 */
export class Shapes<Meaning> {
  /** Those of the cell last read. */
  private digits = new Uint8Array(LONGEST_KEPT);
  private digitCount = 0;
  private readonly known = new Map<number, { shape: Uint8Array; meaning: Meaning }>();
  private readonly meaningOf: (shape: string) => Meaning;
  private readonly masks: Uint8Array;

  /** For a rule that does tell digits apart, `keepsDigits` makes each text a shape of its own. */
  constructor(meaningOf: (shape: string) => Meaning, keepsDigits = false) {
    this.meaningOf = meaningOf;
    this.masks = keepsDigits ? SAME_BYTES : DIGITS_AS_ONE;
  }

  read(bytes: Buffer, start: number, end: number): Meaning {
    const size = end - start;
    if (size > this.digits.length) this.digits = new Uint8Array(size);
    const { masks, digits } = this;
    let hash = 0;
    let count = 0;
    for (let at = start; at < end; at++) {
      const byte = bytes[at]!;
      hash = (Math.imul(hash, 31) + masks[byte]!) & 0x3fffffff;
      digits[count] = byte;
      count += Number(isDigit(byte));
    }
    this.digitCount = count;
    const entry = this.known.get(hash);
    if (entry?.shape.length !== size) return this.learn(hash, bytes.subarray(start, end));
    const { shape } = entry;
    let differences = 0;
    for (let at = 0; at < size; at++) differences |= shape[at]! ^ masks[bytes[start + at]!]!;
    return differences === 0 ? entry.meaning : this.learn(hash, bytes.subarray(start, end));
  }

  /** What the cell's digits spell, from its digit number `from` up to number `to`. */
  numberAt(from: number, to: number): number {
    let value = 0;
    for (let at = from; at < to; at++) value = value * 10 + (this.digits[at]! - ZERO);
    return value;
  }

  /** Appends a part of the shape, with the cell's digits from number `from` on in place of its own. */
  print(out: ByteSink, part: Uint8Array, from = 0): void {
    out.reserve(part.length);
    const { bytes, offset } = out;
    const { digits, digitCount } = this;
    for (let at = 0, next = from; at < part.length; at++) {
      const byte = part[at]!;
      bytes[offset + at] = isDigit(byte) && next < digitCount ? digits[next++]! : byte;
    }
    out.offset = offset + part.length;
  }

  private learn(hash: number, cell: Buffer): Meaning {
    const shape = Buffer.allocUnsafe(cell.length);
    for (let at = 0; at < cell.length; at++) shape[at] = this.masks[cell[at]!]!;
    const meaning = this.meaningOf(shape.toString());
    if (this.known.size === MOST_SHAPES) this.known.clear();
    if (shape.length <= LONGEST_KEPT) this.known.set(hash, { shape, meaning });
    return meaning;
  }
}
