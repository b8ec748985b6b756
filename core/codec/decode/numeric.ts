import type { ByteSink } from '../byte-sink.ts';
import { WORD } from '../wire/integers.ts';
import { NUMERIC_SIGN } from '../wire/numeric.ts';
import { setSmall } from './integers.ts';

/** Reads `numeric`, whose layout is given in `wire/numeric.ts`. */

const POWERS = Array.from({ length: 16 }, (_, exponent) => 10 ** exponent);
const ZERO = 0x30;
const SPECIAL: Record<number, string> = {
  [NUMERIC_SIGN.nan]: 'NaN',
  [NUMERIC_SIGN.infinity]: 'Infinity',
  [NUMERIC_SIGN.minusInfinity]: '-Infinity',
};

export function isFiniteNumeric(view: DataView, start: number): boolean {
  return view.getUint16(start + 4) <= NUMERIC_SIGN.minus;
}

function digitsIn(group: number): number {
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
  if (sign === NUMERIC_SIGN.minus) bytes[at++] = 0x2d;
  if (weight < 0 || count === 0) bytes[at++] = ZERO;
  const last = weight + ((scale + 3) >> 2);
  for (let index = count === 0 || weight < 0 ? weight + 1 : 0; index <= last; index++) {
    if (index === weight + 1) bytes[at++] = 0x2e;
    let group = index >= 0 && index < count ? view.getUint16(start + 8 + index * 2) : 0;
    const digits = index === 0 && weight >= 0 ? digitsIn(group) : 4;
    for (let digit = digits - 1; digit >= 0; digit--, group = (group / 10) | 0) bytes[at + digit] = ZERO + (group % 10);
    at += digits;
  }
  out.offset = at - (-scale & 3);
}

/** Multiplies the little-endian integer at `out[at]` by `factor`, which is at most 10⁶, and adds `addend`. */
function multiplyAdd(out: DataView, at: number, width: number, factor: number, addend: number): void {
  for (let word = at, carry = addend; word < at + width; word += 4) {
    const product = out.getUint32(word, true) * factor + carry;
    carry = Math.floor(product / WORD);
    out.setUint32(word, product - carry * WORD, true);
  }
}

function negate(out: DataView, at: number, width: number): void {
  for (let word = at; word < at + width; word += 4) out.setInt32(word, ~out.getInt32(word));
  multiplyAdd(out, at, width, 1, 1);
}

/** Stores the value times `10^scale`, if that is an integer of at most `precision` digits, and says whether it was. */
export function storeDecimal(
  view: DataView,
  start: number,
  { precision, scale, width }: { precision: number; scale: number; width: number },
  out: DataView,
  at: number,
): boolean {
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

  if (digits <= 15) {
    let value = 0;
    for (let group = start + 8; group < lastAt; group += 2) value = value * 10_000 + view.getUint16(group);
    value = (value * POWERS[4 - cut]! + last) * POWERS[shift + cut]!;
    setSmall(out, at, width, sign === NUMERIC_SIGN.minus ? -value : value);
    return true;
  }
  for (let group = start + 8; group < lastAt; group += 2) multiplyAdd(out, at, width, 10_000, view.getUint16(group));
  multiplyAdd(out, at, width, POWERS[4 - cut]!, last);
  for (let left = shift; left > 0; left -= 6) multiplyAdd(out, at, width, POWERS[Math.min(left, 6)]!, 0);
  if (sign === NUMERIC_SIGN.minus) negate(out, at, width);
  return true;
}
