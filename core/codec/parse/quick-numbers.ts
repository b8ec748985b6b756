import { DECLINED, type QuickWriter } from '../encode/quick.ts';
import type { Vector } from '../vector.ts';
import { setInt64 } from '../wire/integers.ts';
import { putSmallNumeric } from '../wire/numeric.ts';
import { MINUS, POINT, ZERO } from './ascii.ts';
import type { Gate } from './gate.ts';
import { isMarked, VALUE_MARK } from './json-cell.ts';
import { POWERS_OF_TEN, SURE_DIGITS } from './nearest-float.ts';
import { Trait } from './traits.ts';
import { leadingDigits, WORD_BYTES } from './word-scan.ts';

/** Nine digits fit 32 bits, in which they add up faster. */
const SHORT_DIGITS = 9;
/** With so few digits, a quotient never comes so near a tie between two floats that rounding it twice goes wrong. */
const FLOAT_SCALE = 8;

/** The integer that the digits of `bytes[start .. end]` spell, without a point among them. */
function longDigits(bytes: Buffer, start: number, end: number): number {
  let value = 0;
  for (let at = start; at < end; at++) if (bytes[at] !== POINT) value = value * 10 + (bytes[at]! - ZERO);
  return value;
}

/** Reads numbers as programs write them: up to 15 digits, perhaps with a minus and a point, and without padding. */
class PlainNumber {
  /** The number is `unscaled / 10^scale`. */
  unscaled = 0;
  scale = 0;
  private readonly mark: number;
  private readonly takesFractions: boolean;
  /** Whether `1.234` is sure to be a fraction. */
  private readonly takesOnePoint: boolean;

  constructor(gate: Gate) {
    this.mark = gate.markNeeded(VALUE_MARK);
    this.takesFractions = gate.passes(Trait.fraction | Trait.byPoint, VALUE_MARK);
    this.takesOnePoint = gate.passes(Trait.onePoint, VALUE_MARK);
  }

  read({ bytes, starts, ends }: Vector, row: number): boolean {
    const start = starts[row]! | 0;
    const end = ends[row]! | 0;
    if (start === end || !isMarked(bytes, start, this.mark)) return false;
    const first = bytes[start] === MINUS ? start + 1 : start;
    let point = end;
    let short = 0;
    for (let at = first; at < end; at++) {
      const digit = bytes[at]! - ZERO;
      if (digit >>> 0 <= 9) short = (Math.imul(short, 10) + digit) | 0;
      else if (digit === POINT - ZERO && point === end) point = at;
      else return false;
    }
    const unscaled = end - first > SHORT_DIGITS ? longDigits(bytes, first, end) : short;
    const whole = point - first;
    const scale = point === end ? 0 : end - point - 1;
    this.unscaled = first === start ? unscaled : -unscaled;
    this.scale = scale;
    if (whole === 0 || whole + scale > SURE_DIGITS || (bytes[first] === ZERO && whole > 1)) return false;
    return point === end || (scale > 0 && this.takesFractions && (this.takesOnePoint || scale !== 3));
  }
}

/** The integer that the digits `source[start .. end]` spell, or -1. There must be a word to read at `start`. */
function integerAt(source: DataView, start: number, end: number): number {
  let value = 0;
  for (let at = start, count = ((end - start - 1) & 3) + 1; at < end; at += count, count = WORD_BYTES) {
    const digits = leadingDigits(source.getInt32(at, true), count);
    if (digits < 0) return -1;
    value = value * 10_000 + digits;
  }
  return value;
}

export function quickInteger(bits: 16 | 32 | 64, gate: Gate): QuickWriter {
  const mark = gate.markNeeded(VALUE_MARK);
  const largest = 2 ** (bits - 1) - 1;
  const size = bits >> 3;
  return ({ bytes, view: source, starts, ends }, row, view, at) => {
    const start = starts[row]! | 0;
    const end = ends[row]! | 0;
    if (start + WORD_BYTES >= bytes.length || !isMarked(bytes, start, mark)) return DECLINED;
    const first = bytes[start] === MINUS ? start + 1 : start;
    if (first >= end || end - first > SURE_DIGITS || (bytes[first] === ZERO && end - first > 1)) return DECLINED;
    const magnitude = integerAt(source, first, end);
    if (magnitude < 0 || magnitude > largest) return DECLINED;
    const value = first === start ? magnitude : 0 - magnitude;
    view.setInt32(at, size);
    if (size === 8) setInt64(view, at + 4, value);
    else if (size === 4) view.setInt32(at + 4, value);
    else view.setInt16(at + 4, value);
    return at + 4 + size;
  };
}

/** Both the digits and the power of ten are exact doubles, so their quotient is the nearest one. */
export function quickFloat(bits: 32 | 64, gate: Gate): QuickWriter {
  const number = new PlainNumber(gate);
  const size = bits >> 3;
  return (vector, row, view, at) => {
    if (!number.read(vector, row) || (size === 4 && number.scale > FLOAT_SCALE)) return DECLINED;
    const value = number.unscaled / POWERS_OF_TEN[number.scale]!;
    view.setInt32(at, size);
    if (size === 8) view.setFloat64(at + 4, value);
    else view.setFloat32(at + 4, value);
    return at + 4 + size;
  };
}

/** For a column that holds `maxWhole` digits before the point and `maxScale` after it. */
export function quickNumeric(maxWhole: number, maxScale: number, gate: Gate): QuickWriter {
  const number = new PlainNumber(gate);
  const limits = Float64Array.from({ length: SURE_DIGITS }, (_, scale) =>
    scale > maxScale ? 0 : (POWERS_OF_TEN[Math.min(maxWhole + scale, SURE_DIGITS)] ?? 0),
  );
  return (vector, row, view, at) =>
    number.read(vector, row) && Math.abs(number.unscaled) < limits[number.scale]!
      ? putSmallNumeric(view, at, number.unscaled, number.scale)
      : DECLINED;
}
