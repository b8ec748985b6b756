import { COMMA, hasAt, isDigit, isExponentMark, MINUS, PLUS, POINT, SPACE, ZERO } from '../ascii.ts';
import { Trait } from '../traits.ts';
import { FLOAT_DIGITS } from './rules.ts';

/** Past this, a few bytes of text would stand for kilobytes of zeros. */
const MAX_EXPONENT = 1000;
/** PostgreSQL's limits for `numeric`. */
const MAX_WHOLE_DIGITS = 131_072 - MAX_EXPONENT;
const MAX_SCALE = 16_383;
const MAX_SPELLED_OUT = 256;

/** A double that is near a number of digits below this shows that it is a `bigint`. */
export const SURE_BIGINT = 9.223372e18;
/** Nine digits fit 32 bits, in which they add up faster. */
export const SHORT_DIGITS = 9;

export const INFINITY = /^[-+]?inf(?:inity)?$/i;
const SEPARATORS = [...",.' ’\u00a0\u202f"].map((separator) => Buffer.from(separator));
const IP_ADDRESS = /^(?:(?:1?\d?\d|2[0-4]\d|25[0-5])(?:\.|$)){4}$/;

const SIGNS_AND_INITIALS = new Set(Buffer.from('+-NnIi'));

/** Whether a cell may have spaces around it, a sign, or be NaN or an infinity. Dates and amounts seldom do. */
function mayBeSpelledOut(bytes: Buffer, start: number, end: number): boolean {
  const isVisibleAscii = (byte: number): boolean => byte > SPACE && byte < 0x80;
  return !isVisibleAscii(bytes[start]!) || !isVisibleAscii(bytes[end - 1]!) || SIGNS_AND_INITIALS.has(bytes[start]!);
}

function separatorAt(bytes: Buffer, at: number): Buffer | undefined {
  for (const separator of SEPARATORS) if (hasAt(bytes, at, separator)) return separator;
  return undefined;
}

/** The number `digits / 10^scale`. */
export interface Digits {
  /** The digits as an integer. Exact if it is a safe one, and otherwise off by a few roundings. */
  unscaled: number;
  /** The lowest 32 bits of that integer, which make up for the roundings. */
  low: number;
  scale: number;
}

/** Reads a number in decimal notation. After `scan`, it is `±digits / 10^scale`. */
export class Numeral implements Digits {
  negative = false;
  unscaled = 0;
  low = 0;
  scale = 0;
  /** How many digits there are, with any leading zeros. */
  count = 0;
  /** It has thousands separators beyond doubt, as `1,234,567` has. */
  grouped = false;
  /** It has leading zeros or a plus, which a number does not keep. */
  prefixed = false;
  private bytes: Buffer = Buffer.alloc(0);
  private first = 0;
  private spelled = Buffer.alloc(64);
  private readonly ungrouped = Buffer.alloc(MAX_SPELLED_OUT);

  /** Gives the cell's traits. `1.234` and `1,234` are read as fractions; the caller knows better. */
  scan(bytes: Buffer, start: number, end: number): number {
    this.grouped = false;
    const plain = this.scanPlain(bytes, start, end);
    if (plain !== Trait.text || end - start > MAX_SPELLED_OUT) return plain;
    const grouped = this.scanGrouped(bytes, start, end);
    return grouped === Trait.text && mayBeSpelledOut(bytes, start, end)
      ? this.scanSpelledOut(bytes, start, end)
      : grouped;
  }

  /** The digits in ASCII, valid until the next scan. */
  digits(): Buffer {
    const { bytes, count } = this;
    if (count > this.spelled.length) this.spelled = Buffer.alloc(count);
    const { spelled } = this;
    for (let at = this.first, done = 0; done < count; at++) if (bytes[at]! >= ZERO) spelled[done++] = bytes[at]!;
    return spelled;
  }

  digitText(): string {
    return this.digits().toString('latin1', 0, this.count);
  }

  /** Of a number with a fraction. */
  lastDigit(): number {
    return this.bytes[this.first + this.count]! - ZERO;
  }

  /** Appends the digits from `start` on to those before them, and gives their end. */
  private addDigits(bytes: Buffer, start: number, end: number): number {
    for (let from = start; ; from += SHORT_DIGITS) {
      const stop = Math.min(end, from + SHORT_DIGITS);
      let at = from;
      let short = 0;
      for (; at < stop && isDigit(bytes[at]!); at++) short = (Math.imul(short, 10) + (bytes[at]! - ZERO)) | 0;
      const power = POWERS_OF_TEN[at - from]!;
      this.unscaled = this.unscaled * power + short;
      this.low = (Math.imul(this.low, power) + short) | 0;
      if (at < from + SHORT_DIGITS) return at;
    }
  }

  private scanPlain(bytes: Buffer, start: number, end: number): number {
    if (start === end) return 0;
    const negative = bytes[start] === MINUS;
    const first = negative ? start + 1 : start;
    this.unscaled = 0;
    this.low = 0;
    let at = this.addDigits(bytes, first, end);
    const whole = at - first;
    const padded = whole > 0 && bytes[first] === ZERO;
    let traits: number = padded && whole > 1 ? Trait.code : 0;
    let scale = 0;
    const mark = at < end ? bytes[at]! : 0;
    if (mark === POINT || mark === COMMA) {
      at = this.addDigits(bytes, at + 1, end);
      scale = at - first - whole - 1;
      if (scale === 3 && whole > 0 && whole <= 3 && !padded && at === end) {
        traits |= mark === POINT ? Trait.onePoint : Trait.oneComma;
      } else {
        traits |= Trait.fraction | (mark === POINT ? Trait.byPoint : Trait.byComma) | (scale === 0 ? Trait.code : 0);
      }
    } else {
      traits |= Trait.integer;
    }
    if (whole + scale === 0 || whole > MAX_WHOLE_DIGITS || scale > MAX_SCALE - MAX_EXPONENT) return Trait.text;
    this.bytes = bytes;
    this.first = first;
    this.negative = negative;
    this.prefixed = padded && whole > 1;
    this.count = whole + scale;
    this.scale = scale;
    if (at < end) return this.scanExponent(at, end, traits);
    return whole > 15 ? traits | this.widthTraits(traits) : traits;
  }

  private widthTraits(traits: number): number {
    if (!(traits & Trait.integer)) return Trait.beyondDouble;
    const { unscaled, negative } = this;
    const fits = unscaled < SURE_BIGINT || (unscaled < 1e19 && BigInt(this.digitText()) < 2n ** 63n + BigInt(negative));
    return fits ? Trait.beyondDouble : Trait.beyondDouble | Trait.beyondBigint;
  }

  private scanExponent(start: number, end: number, traits: number): number {
    const { bytes } = this;
    if (!isExponentMark(bytes[start]!) || start + 1 === end) return Trait.text;
    const sign = bytes[start + 1]!;
    const signed = sign === MINUS || sign === PLUS;
    const first = start + (signed ? 2 : 1);
    let exponent = 0;
    for (let at = first; at < end; at++) {
      if (!isDigit(bytes[at]!)) return Trait.text;
      exponent = exponent * 10 + (bytes[at]! - ZERO);
    }
    if (first === end || exponent > MAX_EXPONENT) return Trait.text;
    this.scale += sign === MINUS ? exponent : -exponent;
    const plain = signed || traits & Trait.fraction;
    return (traits & ~Trait.integer) | Trait.exponent | (plain ? Trait.fraction : Trait.maybeCode);
  }

  /** Spaces around the number, a plus or a typographic minus, NaN and the infinities. */
  private scanSpelledOut(bytes: Buffer, start: number, end: number): number {
    const text = bytes
      .toString('utf8', start, end)
      .trim()
      .replace(/^−(?=[\d.])/, '-');
    if (text === '') return 0;
    if (text.toLowerCase() === 'nan') return Trait.nan;
    if (INFINITY.test(text)) {
      this.negative = text.startsWith('-');
      return Trait.infinite;
    }
    const unsigned = text.replace(/^\+(?=[\d.])/, '');
    const bare = Buffer.from(unsigned);
    const plain = this.scanPlain(bare, 0, bare.length);
    const traits = plain === Trait.text ? this.scanGrouped(bare, 0, bare.length) : plain;
    this.prefixed ||= unsigned !== text;
    return unsigned === text ? traits : traits | Trait.code;
  }

  /** One to three digits, then groups of three after the same separator, and perhaps a fraction after another mark. */
  private scanGrouped(bytes: Buffer, start: number, end: number): number {
    const { ungrouped } = this;
    const first = bytes[start] === MINUS ? start + 1 : start;
    let at = first;
    while (at < end && isDigit(bytes[at]!)) at++;
    const separator = at > first && at <= first + 3 && bytes[first] !== ZERO && separatorAt(bytes, at);
    if (!separator) return Trait.text;
    let size = 0;
    for (; size < at - start; size++) ungrouped[size] = bytes[start + size]!;
    while (at < end && hasAt(bytes, at, separator)) {
      at += separator.length;
      for (const groupEnd = at + 3; at < groupEnd; at++) {
        if (at >= end || !isDigit(bytes[at]!)) return Trait.text;
        ungrouped[size++] = bytes[at]!;
      }
    }
    const hasFraction = at < end;
    if (hasFraction) {
      if ((bytes[at] !== POINT && bytes[at] !== COMMA) || at + 1 === end) return Trait.text;
      for (ungrouped[size++] = bytes[at++]!; at < end; ungrouped[size++] = bytes[at++]!)
        if (!isDigit(bytes[at]!)) return Trait.text;
    }
    const lead = separator[0];
    if (lead === POINT && !hasFraction && size >= 10 && IP_ADDRESS.test(bytes.toString('latin1', start, end)))
      return Trait.text;
    const traits = this.scanPlain(ungrouped, 0, size);
    this.grouped = true;
    if (hasFraction) return traits;
    if (lead === COMMA) return traits | Trait.byPoint;
    if (lead === POINT) return traits | Trait.dotted;
    return lead === SPACE ? traits | Trait.maybeCode : traits;
  }
}

/** The powers of ten that a double holds exactly. */
export const POWERS_OF_TEN = Float64Array.from({ length: 23 }, (_, power) => Number(`1e${power}`));

const SPLITTER = 2 ** 27 + 1;
const NUDGE = 2 ** -40;
const WITHIN_HALF = 0.499;
/** A double tells apart all numbers of this many digits, and is itself told apart by two more. */
export const SURE_DIGITS = FLOAT_DIGITS[64];

/** `a * b - product` exactly, where `product` is their rounded product (Dekker's method). */
function productError(a: number, b: number, product: number): number {
  const aHigh = a * SPLITTER - (a * SPLITTER - a);
  const bHigh = b * SPLITTER - (b * SPLITTER - b);
  return aHigh * bHigh - product + aHigh * (b - bHigh) + (a - aHigh) * bHigh + (a - aHigh) * (b - bHigh);
}

/** The digits less `quotient * divisor`. */
function remainder({ unscaled, low }: Digits, quotient: number, divisor: number): number {
  const back = quotient * divisor;
  return unscaled - back + ((low - (unscaled | 0)) | 0) - productError(quotient, divisor, back);
}

/** Below this, the roundings of `unscaled` come to far less than `low` can make up for. */
const KNOWN_EXACTLY = 1e21;

/** Divides in twice a double's precision. The result is NaN if it lies too near a tie to be rounded surely. */
function wideQuotient(digits: Digits, divisor: number): number {
  const quotient = digits.unscaled / divisor;
  const correction = remainder(digits, quotient, divisor) / divisor;
  const result = quotient + correction * (1 + NUDGE);
  return result === quotient + correction * (1 - NUDGE) ? result : Number.NaN;
}

/** The nearest double, or NaN where arithmetic in doubles cannot tell it. */
export function sureDouble(digits: Digits): number {
  const { unscaled, scale } = digits;
  if (Math.abs(scale) >= POWERS_OF_TEN.length) return Number.NaN;
  const power = POWERS_OF_TEN[Math.abs(scale)]!;
  // Both are exact, so one rounding gives the nearest.
  if (unscaled <= Number.MAX_SAFE_INTEGER) return scale < 0 ? unscaled * power : unscaled / power;
  return scale >= 0 && unscaled < KNOWN_EXACTLY ? wideQuotient(digits, power) : Number.NaN;
}

function magnitude(numeral: Numeral): number {
  const double = sureDouble(numeral);
  return Number.isNaN(double) ? Number(`${numeral.digitText()}e${-numeral.scale}`) : double;
}

export function nearestDouble(numeral: Numeral): number {
  return numeral.negative ? -magnitude(numeral) : magnitude(numeral);
}

function significantDigits(numeral: Numeral): string {
  return numeral.digitText().replace(/^0+/, '');
}

/** Without `decimals`, the fewest digits that identify the double. */
function digitsOf(value: number, decimals?: number): string {
  return Math.abs(value)
    .toExponential(decimals)
    .replace(/\.|e.*/g, '');
}

/** Whether the double is surely within half a last digit of a number of 16 or 17 digits, and so is rounded to them. */
function roundsBack(digits: Digits, double: number): boolean {
  const { unscaled, scale } = digits;
  // Just below a power of ten the digits are ten times as fine.
  if (scale >>> 0 >= POWERS_OF_TEN.length || unscaled <= 1e15 || unscaled === 1e16 || unscaled >= 1e17) return false;
  return Math.abs(remainder(digits, Math.abs(double), POWERS_OF_TEN[scale]!)) < WITHIN_HALF;
}

/** Whether a double gives the number back with the digits that it was written with. */
export function survivesDouble(numeral: Numeral): boolean {
  if (numeral.unscaled === 0 || (numeral.unscaled < POWERS_OF_TEN[SURE_DIGITS]! && Math.abs(numeral.scale) < 290))
    return true;
  const double = nearestDouble(numeral);
  if (roundsBack(numeral, double)) return true;
  const written = significantDigits(numeral);
  if (double === 0 || !Number.isFinite(double) || written.length > SURE_DIGITS + 2) return false;
  return digitsOf(double) === written || digitsOf(double, written.length - 1) === written;
}

/** Whether a double gives back another number, and not just the same one without its last zeros. */
export function changesAsDouble(numeral: Numeral): boolean {
  return !survivesDouble(numeral) && digitsOf(nearestDouble(numeral)) !== significantDigits(numeral).replace(/0+$/, '');
}

/** Whether a fraction without an exponent has just the digits that its double is printed with: the fewest that identify it. */
export function isPrintedDouble(numeral: Numeral): boolean {
  const { unscaled, scale } = numeral;
  const last = numeral.lastDigit();
  if (last === 0 || unscaled >= 1e17) return false;
  const power = POWERS_OF_TEN[scale];
  if (power && unscaled < POWERS_OF_TEN[SURE_DIGITS]!) return true;
  const double = magnitude(numeral);
  const rest = power ? remainder(numeral, double, power) : 1;
  if (!power || Math.abs(rest) >= WITHIN_HALF) return digitsOf(double) === significantDigits(numeral);
  // The numbers on either side that have a digit less must be read as other doubles.
  return double + (rest - last) / power !== double && double + (rest - last + 10) / power !== double;
}
