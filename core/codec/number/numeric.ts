import type { ShownScales } from '../../model/ch-type.ts';
import { MINUS, POINT, ZERO } from '../ascii.ts';
import { ByteSink } from '../byte-sink.ts';
import { DECLINED, openField, type QuickWriter } from '../cell-writer.ts';
import { setSmall, WORD } from '../integers.ts';

/**
 * A `numeric` on the wire is four 16-bit words (the count of groups, the weight of the first, the
 * sign, the digits to show after the point), then groups of four digits, the most significant first.
 * A group of weight `w` is worth 10000^w. The server strips zero groups from both ends.
 */
export const NUMERIC_SIGN = { plus: 0, minus: 0x4000, nan: 0xc000, infinity: 0xd000, minusInfinity: 0xf000 } as const;

const POWERS = Float64Array.from({ length: 16 }, (_, exponent) => 10 ** exponent);

/** Appends the field and its header, and says where the groups go. */
function openNumeric(out: ByteSink, groups: number, weight: number, sign: number, scale: number): number {
  const at = openField(out, 8 + groups * 2);
  out.view.setInt32(at, (groups << 16) | (weight & 0xffff));
  out.view.setInt32(at + 4, (sign << 16) | scale);
  return at + 8;
}

/** NaN or an infinity. */
export function writeSpecialNumeric(out: ByteSink, sign: number): void {
  openNumeric(out, 0, 0, sign, 0);
}

/** Puts the length and the header of a field whose last group holds the last digit of the scale. */
function putHeader(view: DataView, at: number, groups: number, isNegative: boolean, scale: number): void {
  view.setInt32(at, 8 + groups * 2);
  view.setInt32(at + 4, (groups << 16) | ((groups - 1 - ((scale + 3) >> 2)) & 0xffff));
  view.setInt32(at + 8, (isNegative ? NUMERIC_SIGN.minus << 16 : 0) | scale);
}

/** The most bytes that the field of a safe integer takes: its length, the header and five groups. */
const SMALL_ROOM = 22;

/** Puts the field of `unscaled / 10^scale` at `at`, and gives its end. For a safe integer and a scale that is not negative. */
export function putSmallNumeric(view: DataView, at: number, unscaled: number, scale: number): number {
  const padding = -scale & 3;
  const lastSize = POWERS[4 - padding]!;
  const size = Math.abs(unscaled);
  let rest = Math.floor(size / lastSize);
  const groups = rest < 1e8 ? 3 : 5;
  const end = at + 12 + groups * 2;
  putHeader(view, at, groups, unscaled < 0, scale);
  view.setInt16(end - 2, (size - rest * lastSize) * POWERS[padding]!);
  for (let pair = end - 6; pair > at + 8; pair -= 4) {
    const higher = rest < 1e8 ? 0 : Math.floor(rest / 1e8);
    const digits = (rest - higher * 1e8) | 0;
    const upper = (digits / 10_000) | 0;
    view.setInt32(pair, (upper << 16) | (digits - upper * 10_000));
    rest = higher;
  }
  return end;
}

export function writeSmallNumeric(out: ByteSink, unscaled: number, scale: number): void {
  out.reserve(SMALL_ROOM);
  out.offset = putSmallNumeric(out.view, out.offset, unscaled, scale);
}

/** A wide integer's size in 32-bit words and in groups, the least significant first. */
const words = new Uint32Array(8);
const wideGroups = new Uint16Array(24);

/** Divides the first `count` words, and gives the remainder. A double holds each step exactly. */
function divideWords(count: number, divisor: number): number {
  let rest = 0;
  for (let word = count - 1; word >= 0; word--) {
    const part = rest * WORD + words[word]!;
    const quotient = Math.floor(part / divisor);
    words[word] = quotient;
    rest = part - quotient * divisor;
  }
  return rest;
}

/** Puts little-endian integers of `width` bytes, over `10^scale`, and declines those of more than `mostDigits` digits. */
export function wideNumericWriter(width: number, signed: boolean, scale: number, mostDigits: number): QuickWriter {
  const padding = -scale & 3;
  return ({ view: source }, row, view, at) => {
    const start = row * width;
    const isNegative = signed && source.getInt8(start + width - 1) < 0;
    let count = width >> 2;
    for (let word = 0, carry = 1; word < count; word++) {
      const bits = source.getInt32(start + word * 4, true);
      words[word] = isNegative ? ~bits + carry : bits;
      if (bits !== 0) carry = 0;
    }
    wideGroups[0] = divideWords(count, POWERS[4 - padding]!) * POWERS[padding]!;
    let groups = 1;
    while (count > 0) {
      if (words[count - 1] === 0) count--;
      else wideGroups[groups++] = divideWords(count, 10_000);
    }
    if (groups * 4 - 4 + digitsIn(wideGroups[groups - 1]!) - padding > mostDigits) return DECLINED;
    putHeader(view, at, groups, isNegative, scale);
    for (let group = 0; group < groups; group++) view.setInt16(at + 12 + group * 2, wideGroups[groups - 1 - group]!);
    return at + 12 + groups * 2;
  };
}

/** Writes the integer that the ASCII digits `digits[0 .. count]` spell, over `10^scale`. The scale is not negative. */
export function writeNumericDigits(
  out: ByteSink,
  digits: Uint8Array,
  count: number,
  scale: number,
  negative: boolean,
): void {
  const padded = count + (-scale & 3);
  const groups = (padded + 3) >> 2;
  const sign = negative ? NUMERIC_SIGN.minus : NUMERIC_SIGN.plus;
  const start = openNumeric(out, groups, groups - 1 - ((scale + 3) >> 2), sign, scale);
  for (let group = 0, next = padded - groups * 4; group < groups; group++) {
    let value = 0;
    for (const end = next + 4; next < end; next++)
      value = value * 10 + (next >= 0 && next < count ? digits[next]! & 15 : 0);
    out.view.setInt16(start + group * 2, value);
  }
}

let spelled = new Uint8Array(128);

/** Writes `unscaled / 10^scale`, for a scale that is not negative. */
export function writeBigNumeric(out: ByteSink, unscaled: bigint, scale: number): void {
  const text = (unscaled < 0n ? -unscaled : unscaled).toString();
  if (text.length > spelled.length) spelled = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at++) spelled[at] = text.charCodeAt(at);
  writeNumericDigits(out, spelled, text.length, scale, unscaled < 0n);
}

/** The digits after the point that a value had, given those that it needs. */
export function shownScale(shown: ShownScales, needed: number, isZero: boolean): number {
  return Math.max(needed, shown[isZero ? 0 : needed > 0 ? 2 : 1]);
}

/** Takes the padding off the finite value at `start`. */
export function trimScale(view: DataView, start: number, shown: ShownScales): void {
  let groups = view.getUint16(start);
  while (groups > 0 && view.getUint16(start + 6 + groups * 2) === 0) groups--;
  let needed = groups === 0 ? 0 : (groups - 1 - view.getInt16(start + 2)) * 4;
  for (let last = view.getUint16(start + 6 + groups * 2); needed > 0 && last % 10 === 0; last /= 10) needed--;
  view.setUint16(start + 6, shownScale(shown, needed, groups === 0));
}

const SPECIAL: Record<number, string> = {
  [NUMERIC_SIGN.nan]: 'NaN',
  [NUMERIC_SIGN.infinity]: 'Infinity',
  [NUMERIC_SIGN.minusInfinity]: '-Infinity',
};

export function isFiniteNumeric(view: DataView, start: number): boolean {
  return view.getUint16(start + 4) <= NUMERIC_SIGN.minus;
}

export function digitsIn(group: number): number {
  return group < 100 ? (group < 10 ? 1 : 2) : group < 1000 ? 3 : 4;
}

/** Appends the value as PostgreSQL prints it. */
export function printNumeric(view: DataView, start: number, out: ByteSink): void {
  const count = view.getUint16(start);
  const weight = view.getInt16(start + 2);
  const sign = view.getUint16(start + 4);
  const scale = view.getUint16(start + 6);
  if (sign > NUMERIC_SIGN.minus) {
    out.text(SPECIAL[sign]!);
    return;
  }
  out.reserve(Math.max(weight, 0) * 4 + scale + 12);
  const { bytes } = out;
  let at = out.offset;
  if (sign === NUMERIC_SIGN.minus) bytes[at++] = MINUS;
  if (weight < 0 || count === 0) bytes[at++] = ZERO;
  const last = weight + ((scale + 3) >> 2);
  for (let index = count === 0 || weight < 0 ? weight + 1 : 0; index <= last; index++) {
    if (index === weight + 1) bytes[at++] = POINT;
    let group = index >= 0 && index < count ? view.getUint16(start + 8 + index * 2) : 0;
    const digits = index === 0 && weight >= 0 ? digitsIn(group) : 4;
    for (let digit = digits - 1; digit >= 0; digit--, group = (group / 10) | 0) bytes[at + digit] = ZERO + (group % 10);
    at += digits;
  }
  out.offset = at - (-scale & 3);
}

const spelling = new ByteSink(256);

export function spellNumeric(view: DataView, start: number): string {
  spelling.offset = 0;
  printNumeric(view, start, spelling);
  return spelling.bytes.toString('latin1', 0, spelling.offset);
}

const PER_WORD = 1 / WORD;
const MOST_DIGITS = 76;
/** The powers of ten that a decimal holds, each as eight 32-bit words, the least significant first. */
const WIDE_POWERS = Float64Array.from({ length: MOST_DIGITS * 8 }, (_, at) =>
  Number(BigInt.asUintN(32, (10n ** BigInt(at >> 3)) >> BigInt((at & 7) * 32))),
);

interface DecimalForm {
  precision: number;
  scale: number;
  width: number;
}

/** A double holds this many digits exactly, and shows whether they divide by a power of ten. */
const SHORT_DIGITS = 15;

/** Stores the value times `10^scale`, if that is an integer of at most `precision` digits, and says whether it was. */
export function storeDecimal(view: DataView, start: number, form: DecimalForm, out: DataView, at: number): boolean {
  const head = view.getInt32(start);
  const count = head >>> 16;
  const sign = view.getUint16(start + 4);
  const shift = form.scale + (((head << 16) >> 16) - count + 1) * 4;
  if (sign <= NUMERIC_SIGN.minus && shift >= -3 && shift <= SHORT_DIGITS && count <= 4) {
    let groups = 0;
    for (let group = start + 8, end = group + count * 2; group < end; group += 2)
      groups = groups * 10_000 + view.getUint16(group);
    const value = shift < 0 ? groups / POWERS[-shift]! : groups * POWERS[shift]!;
    const fits = groups < POWERS[SHORT_DIGITS]! && value < POWERS[Math.min(form.precision, SHORT_DIGITS)]!;
    if (fits && value === Math.floor(value)) {
      setSmall(out, at, form.width, sign === NUMERIC_SIGN.plus ? value : -value);
      return true;
    }
  }
  return storeLongDecimal(view, start, form, out, at);
}

function storeLongDecimal(view: DataView, start: number, form: DecimalForm, out: DataView, at: number): boolean {
  const { precision, scale, width } = form;
  const count = view.getUint16(start);
  const weight = view.getInt16(start + 2);
  const sign = view.getUint16(start + 4);
  if (count === 0 || sign > NUMERIC_SIGN.minus) return sign <= NUMERIC_SIGN.minus;
  const digits = weight * 4 + digitsIn(view.getUint16(start + 8)) + scale;
  // How many places the last group lies to the left of the decimal's last digit.
  const shift = scale + (weight - count + 1) * 4;
  if (digits > precision || shift < -3) return false;
  const lastAt = start + 6 + count * 2;
  const cut = shift < 0 ? -shift : 0;
  const last = view.getUint16(lastAt) / POWERS[cut]!;
  if (last !== Math.floor(last)) return false;

  const factor = sign === NUMERIC_SIGN.minus ? -1 : 1;
  // Each word is a sum of groups times words of their powers of ten, which a double holds exactly.
  for (let word = 0, carry = 0; word * 4 < width; word++) {
    let sum = last * WIDE_POWERS[(shift + cut) * 8 + word]!;
    for (let group = lastAt - 2, power = (shift + 4) * 8 + word; group >= start + 8; group -= 2, power += 32)
      sum += view.getUint16(group) * WIDE_POWERS[power]!;
    sum = factor * sum + carry;
    carry = Math.floor(sum * PER_WORD);
    out.setInt32(at + word * 4, sum | 0, true);
  }
  return true;
}
