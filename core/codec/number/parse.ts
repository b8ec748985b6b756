import type { PgBaseType } from '../../model/pg-type.ts';
import {
  FALSE,
  firstFound,
  hasAt,
  leadingDigits,
  MINUS,
  nonDigits,
  POINT,
  shortText,
  TRUE,
  WORD_BYTES,
  ZERO,
} from '../ascii.ts';
import type { ByteSink } from '../byte-sink.ts';
import {
  type CellWriter,
  DECLINED,
  type EncodeContext,
  openField,
  type QuickWriter,
  quickly,
  setInteger,
  writeBool,
  writeFloat,
  writeNull,
} from '../cell-writer.ts';
import { setLongInteger } from '../integers.ts';
import { isMarked, VALUE_MARK } from '../json/cell.ts';
import { ReadingCounter } from '../readings.ts';
import { doesNotFit } from '../rules.ts';
import { blankAsNull } from '../text/encode.ts';
import { SPECIALS, Trait } from '../traits.ts';
import { CellValidator } from '../validator.ts';
import type { Vector } from '../vector.ts';
import { AmountReader, splitAmount } from './amount.ts';
import { decimalOutput, IntegerOutput } from './encode.ts';
import {
  changesAsDouble,
  type Digits,
  Numeral,
  nearestDouble,
  POWERS_OF_TEN,
  SHORT_DIGITS,
  SURE_BIGINT,
  SURE_DIGITS,
  sureDouble,
  survivesDouble,
} from './numeral.ts';
import {
  NUMERIC_SIGN,
  putSmallNumeric,
  writeNumericDigits,
  writeSmallNumeric,
  writeSpecialNumeric,
} from './numeric.ts';
import {
  checkFloat,
  type Decimal,
  floatBits,
  isBetweenSingles,
  nearestSingle,
  toBoolean,
  toFixedPoint,
} from './rules.ts';

/** Reads numbers as programs write them: perhaps with a minus and a point, and without padding. */
class PlainNumber implements Digits {
  negative = false;
  unscaled = 0;
  low = 0;
  scale = 0;
  private readonly mark: number;
  private readonly takesFractions: boolean;
  /** Whether `1.234` is sure to be a fraction. */
  private readonly takesOnePoint: boolean;

  constructor(validator: CellValidator) {
    this.mark = validator.markNeeded(VALUE_MARK);
    this.takesFractions = validator.passes(Trait.fraction | Trait.byPoint, VALUE_MARK);
    this.takesOnePoint = validator.passes(Trait.onePoint, VALUE_MARK);
  }

  read({ bytes, view, starts, ends }: Vector, row: number): boolean {
    const start = starts[row]! | 0;
    const end = ends[row]! | 0;
    if (start === end || !isMarked(bytes, start, this.mark)) return false;
    const first = bytes[start] === MINUS ? start + 1 : start;
    const shortEnd = end - first > SHORT_DIGITS ? first + (((end - first) & 3) | WORD_BYTES) : end;
    let point = end;
    let short = 0;
    for (let at = first; at < shortEnd; at++) {
      const digit = bytes[at]! - ZERO;
      if (digit >>> 0 <= 9) short = (Math.imul(short, 10) + digit) | 0;
      else if (digit === POINT - ZERO && point === end) point = at;
      else return false;
    }
    this.unscaled = short;
    this.low = short;
    if (shortEnd < end) point = this.addWords(view, shortEnd, end, point);
    const whole = point - first;
    const scale = point === end ? 0 : end - point - 1;
    this.negative = first !== start;
    this.scale = scale;
    if (whole <= 0 || whole > SURE_DIGITS || (bytes[first] === ZERO && whole > 1)) return false;
    return point === end || (scale > 0 && this.takesFractions && (this.takesOnePoint || scale !== 3));
  }

  /** Appends the digits of whole words. Gives the place of the point, which is `end` for none, or -1 if it is no number. */
  private addWords(view: DataView, start: number, end: number, earlierPoint: number): number {
    let { unscaled, low } = this;
    let point = earlierPoint;
    for (let at = start; at < end; at += WORD_BYTES) {
      const word = view.getInt32(at, true);
      let digits = leadingDigits(word, WORD_BYTES);
      let power = 10_000;
      if (digits < 0) {
        const place = firstFound(nonDigits(word));
        if (point !== end || view.getUint8(at + place) !== POINT) return -1;
        const before = (1 << (place * 8)) - 1;
        digits = leadingDigits((word & before) | ((word >>> 8) & ~before), WORD_BYTES - 1);
        if (digits < 0) return -1;
        point = at + place;
        power = 1000;
      }
      unscaled = unscaled * power + digits;
      low = (Math.imul(low, power) + digits) | 0;
    }
    this.unscaled = unscaled;
    this.low = low;
    return point;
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

/** Puts a `bigint` of more digits than a double holds. Its last eight give its low bits, with those before them. */
function putLongInteger(
  source: DataView,
  first: number,
  end: number,
  sign: number,
  view: DataView,
  at: number,
): number {
  const head = integerAt(source, first, end - 8);
  const tail = integerAt(source, end - 8, end);
  const near = head * 1e8 + tail;
  if (head < 0 || tail < 0 || near >= SURE_BIGINT) return DECLINED;
  view.setInt32(at, 8);
  setLongInteger(view, at + 4, sign * near, Math.imul(sign, Math.imul(head, 1e8) + tail));
  return at + 12;
}

function quickInteger(size: number, validator: CellValidator): QuickWriter {
  const mark = validator.markNeeded(VALUE_MARK);
  const largest = 2 ** (size * 8 - 1) - 1;
  return ({ bytes, view: source, starts, ends }, row, view, at) => {
    const start = starts[row]! | 0;
    const end = ends[row]! | 0;
    if (start + WORD_BYTES >= bytes.length || !isMarked(bytes, start, mark)) return DECLINED;
    const first = bytes[start] === MINUS ? start + 1 : start;
    if (first >= end || (bytes[first] === ZERO && end - first > 1)) return DECLINED;
    if (end - first > SURE_DIGITS)
      return size === 8 ? putLongInteger(source, first, end, first === start ? 1 : -1, view, at) : DECLINED;
    const magnitude = integerAt(source, first, end);
    if (magnitude < 0 || magnitude > largest) return DECLINED;
    view.setInt32(at, size);
    setInteger(view, at + 4, size, first === start ? magnitude : 0 - magnitude);
    return at + 4 + size;
  };
}

/** It takes numbers whose digits, without the point, are less than `limit`. */
function quickFloat(size: 4 | 8, limit: number, validator: CellValidator): QuickWriter {
  const number = new PlainNumber(validator);
  return (vector, row, view, at) => {
    if (!number.read(vector, row) || number.unscaled >= limit) return DECLINED;
    const magnitude = sureDouble(number);
    if (Number.isNaN(magnitude) || (size === 4 && isBetweenSingles(magnitude))) return DECLINED;
    const value = number.negative ? -magnitude : magnitude;
    view.setInt32(at, size);
    if (size === 8) view.setFloat64(at + 4, value);
    else view.setFloat32(at + 4, value);
    return at + 4 + size;
  };
}

/** For a column that holds `maxWhole` digits before the point and `maxScale` after it. */
function quickNumeric(maxWhole: number, maxScale: number, validator: CellValidator): QuickWriter {
  const number = new PlainNumber(validator);
  const limits = Float64Array.from({ length: SURE_DIGITS }, (_, scale) =>
    scale > maxScale ? 0 : (POWERS_OF_TEN[Math.min(maxWhole + scale, SURE_DIGITS)] ?? 0),
  );
  return (vector, row, view, at) =>
    number.read(vector, row) && number.scale < SURE_DIGITS && number.unscaled < limits[number.scale]!
      ? putSmallNumeric(view, at, number.negative ? -number.unscaled : number.unscaled, number.scale)
      : DECLINED;
}

/** A Numeral that knows its column's decimal mark and what the column refuses. */
export class NumberReader extends Numeral {
  readonly validator: CellValidator;
  /** The trait of cells whose one separator marks thousands. */
  private readonly thousands: number;
  private readonly readings: ReadingCounter;
  /** Absent where amounts of money are refused, as in a column whose type Sluice chose. */
  private readonly amounts: AmountReader | undefined;

  constructor(target: PgBaseType, context: EncodeContext, unread?: number, takesAmounts = true) {
    super();
    this.amounts = takesAmounts && !context.inferred ? new AmountReader(context.typing, splitAmount) : undefined;
    this.validator = new CellValidator(target, context, unread);
    this.thousands = context.typing?.decimalMark === ',' ? Trait.onePoint : Trait.oneComma;
    this.readings = context.readings ?? new ReadingCounter();
  }

  read(vector: Vector, row: number): number {
    const scanned = this.scan(vector.bytes, vector.starts[row]!, vector.ends[row]!);
    const traits = scanned & Trait.text ? this.readAmount(vector, row) : this.validator.admit(scanned, vector, row);
    if (traits & this.thousands) this.scale = 0;
    if (traits !== 0 && !(traits & SPECIALS)) this.countReadings(traits);
    return traits;
  }

  private readAmount(vector: Vector, row: number): number {
    const { amounts } = this;
    const isAmount = amounts?.find(vector.bytes, vector.starts[row]!, vector.ends[row]!);
    const scanned = isAmount ? this.scan(amounts!.numeral.bytes, 0, amounts!.numeral.offset) : Trait.text;
    const traits = this.validator.admit(scanned, vector, row);
    amounts!.count(this.readings);
    return traits;
  }

  private countReadings(traits: number): void {
    const { readings, thousands } = this;
    if (this.grouped || traits & thousands) readings.add('read as a number with thousands separators');
    if (traits & (Trait.byComma | Trait.oneComma) & ~thousands) readings.add('read with a decimal comma');
    if (this.prefixed) readings.add('read as a number, without the leading zeros or plus');
  }

  isWhole(): boolean {
    return this.scale <= 0 || !/[1-9]/.test(this.digitText().slice(-this.scale));
  }

  toDecimal(): Decimal {
    const digits = BigInt(this.digitText());
    return { unscaled: this.negative ? -digits : digits, scale: this.scale };
  }
}

export function integerParser(target: PgBaseType, context: EncodeContext): CellWriter {
  const number = new NumberReader(target, context, SPECIALS);
  const output = new IntegerOutput(target);

  const writeUnusual = (traits: number, out: ByteSink): void => {
    if (output.size === 8 && traits & Trait.integer && !(traits & Trait.beyondBigint)) {
      const sign = number.negative ? -1 : 1;
      const at = openField(out, 8);
      setLongInteger(out.view, at, sign * number.unscaled, Math.imul(sign, number.low));
    } else output.big(out, toFixedPoint(number.toDecimal(), output.range, context.loss));
  };

  return quickly(quickInteger(output.size, number.validator), (vector, row, out) => {
    const traits = number.read(vector, row);
    const { unscaled } = number;
    if (traits === 0) return writeNull(out);
    if (number.scale !== 0 || !output.trySmall(out, number.negative ? 0 - unscaled : unscaled))
      writeUnusual(traits, out);
    if ((number.scale !== 0 || traits & (Trait.fraction | Trait.exponent)) && number.isWhole())
      context.readings?.add('with a decimal mark or an exponent, read as a whole number');
  });
}

/** An `oid`, an `xid` or the like. The server would wrap one, and may read `010` as octal or a word as zero. */
export function unsignedParser(target: PgBaseType, context: EncodeContext): CellWriter {
  const output = new IntegerOutput(target);
  return blankAsNull((vector, row, out) => {
    const text = vector.text(row).trim();
    if (!/^\d{1,20}$/.test(text)) doesNotFit(`is not a valid ${target.sql}`, 'text');
    output.big(out, toFixedPoint({ unscaled: BigInt(text), scale: 0 }, output.range, context.loss));
    if (/^0./.test(text)) context.readings?.add('read as a decimal number, without the leading zeros');
  }, context);
}

export function floatParser(target: PgBaseType, context: EncodeContext): CellWriter {
  const number = new NumberReader(target, context);
  const size = floatBits(target) === 32 ? 4 : 8;
  const digits = (): string => number.digitText();
  const keepsDigits = context.keepsDigits && size === 8;

  const valueOfCell = (traits: number): number => {
    if (traits & Trait.nan) return Number.NaN;
    if (traits & Trait.infinite) return number.negative ? Number.NEGATIVE_INFINITY : Number.POSITIVE_INFINITY;
    const double = nearestDouble(number);
    if (number.unscaled === 0) return double;
    const value = checkFloat(size === 8 ? double : nearestSingle(double, digits), target);
    // Sluice picks a float only for numbers that it gives back digit for digit.
    if (context.inferred && !survivesDouble(number)) doesNotFit(`has more digits than ${target.sql} keeps`, 'numeric');
    if (keepsDigits && changesAsDouble(number))
      context.loss.accept(`has more digits than ${target.sql} keeps`, 'numeric');
    return value;
  };

  const limit = context.inferred || keepsDigits ? POWERS_OF_TEN[SURE_DIGITS]! : Number.POSITIVE_INFINITY;
  return quickly(quickFloat(size, limit, number.validator), (vector, row, out) => {
    const traits = number.read(vector, row);
    if (traits === 0) writeNull(out);
    else writeFloat(out, size, valueOfCell(traits));
  });
}

export function numericParser(target: PgBaseType, context: EncodeContext, takesAmounts = true): CellWriter {
  const { precision } = target;
  const number = new NumberReader(target, context, precision === undefined ? 0 : Trait.infinite, takesAmounts);
  const maxScale = precision === undefined ? Number.POSITIVE_INFINITY : (target.scale ?? 0);
  const maxWhole = precision === undefined ? Number.POSITIVE_INFINITY : precision - maxScale;

  const output = decimalOutput(target, context.loss);

  const writeFinite = (out: ByteSink): void => {
    const { unscaled, scale, count, negative } = number;
    const room = maxWhole + scale;
    const fits = count <= room || (room >= 0 && room <= 15 && unscaled < POWERS_OF_TEN[room]!);
    if (scale < 0 || scale > maxScale || !fits) output(out, number.toDecimal());
    else if (unscaled <= Number.MAX_SAFE_INTEGER) writeSmallNumeric(out, negative ? -unscaled : unscaled, scale);
    else writeNumericDigits(out, number.digits(), count, scale, negative);
  };

  return quickly(quickNumeric(maxWhole, maxScale, number.validator), (vector, row, out) => {
    const traits = number.read(vector, row);
    if (traits === 0) writeNull(out);
    else if (!(traits & SPECIALS)) writeFinite(out);
    else if (traits & Trait.nan) writeSpecialNumeric(out, NUMERIC_SIGN.nan);
    else writeSpecialNumeric(out, number.negative ? NUMERIC_SIGN.minusInfinity : NUMERIC_SIGN.infinity);
  });
}

/** For a caller that has taken an amount's currency and sign off already. */
export function plainNumericParser(target: PgBaseType, context: EncodeContext): CellWriter {
  return numericParser(target, context, false);
}

/** Every spelling that a boolean column takes. Inference knows only `true` and `false`. */
const BOOLEANS = new Map([
  ...['true', 't', 'yes', 'y', 'on', '1'].map((word): [string, boolean] => [word, true]),
  ...['false', 'f', 'no', 'n', 'off', '0'].map((word): [string, boolean] => [word, false]),
]);
const LETTER_BOOLEANS = Array.from({ length: 256 }, (_, byte) => BOOLEANS.get(String.fromCharCode(byte).toLowerCase()));

/** Reads a boolean. */
export class BooleanScanner {
  value = false;

  /** Gives the cell's traits. */
  scan(bytes: Buffer, start: number, end: number): number {
    const size = end - start;
    if (size === TRUE.length && hasAt(bytes, start, TRUE)) return this.found(true, Trait.boolean);
    if (size === FALSE.length && hasAt(bytes, start, FALSE)) return this.found(false, Trait.boolean);
    const letter = size === 1 ? LETTER_BOOLEANS[bytes[start]!] : undefined;
    if (letter !== undefined) return this.found(letter, Trait.boolean | Trait.code);
    const word = shortText(bytes, start, end)?.toLowerCase();
    if (word === '') return 0;
    const value = word === undefined ? undefined : BOOLEANS.get(word);
    if (value === undefined) return Trait.text;
    return this.found(value, word === String(value) ? Trait.boolean : Trait.boolean | Trait.code);
  }

  private found(value: boolean, traits: number): number {
    this.value = value;
    return traits;
  }
}

const TRUE_WORD = TRUE.readInt32LE();
const FALSE_WORD = FALSE.readInt32LE();

function quickBoolean(validator: CellValidator): QuickWriter {
  const mark = validator.markNeeded(VALUE_MARK);
  return ({ bytes, view: source, starts, ends }, row, view, at) => {
    const start = starts[row]! | 0;
    const end = ends[row]! | 0;
    const value = FALSE.length - (end - start);
    if (value >>> 0 > 1 || bytes[end - 1] !== TRUE[3] || !isMarked(bytes, start, mark)) return DECLINED;
    view.setInt32(at, 1);
    view.setUint8(at + 4, value);
    return source.getInt32(start, true) === (value ? TRUE_WORD : FALSE_WORD) ? at + 5 : DECLINED;
  };
}

/** A whole number other than 0 and 1. Those two are among the words. */
const OTHER_NUMBER = /^-?[1-9]\d*$/;

export function booleanParser(target: PgBaseType, context: EncodeContext): CellWriter {
  const validator = new CellValidator(target, context);
  const scanner = new BooleanScanner();
  return quickly(quickBoolean(validator), (vector, row, out) => {
    const traits = scanner.scan(vector.bytes, vector.starts[row]!, vector.ends[row]!);
    if (traits === Trait.text && !context.inferred && OTHER_NUMBER.test(vector.text(row))) {
      return writeBool(out, toBoolean(Number(vector.text(row)), context.loss));
    }
    if (validator.admit(traits, vector, row) === 0) writeNull(out);
    else writeBool(out, scanner.value);
  });
}
