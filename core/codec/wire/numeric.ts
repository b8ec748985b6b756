import type { ByteSink } from '../byte-sink.ts';
import { openField } from './fields.ts';

/**
 * A `numeric` on the wire is four 16-bit words (the count of groups, the weight of the first, the
 * sign, the digits to show after the point), then groups of four digits, the most significant first.
 * A group of weight `w` is worth 10000^w. The server strips zero groups from both ends.
 */
export const NUMERIC_SIGN = { plus: 0, minus: 0x4000, nan: 0xc000, infinity: 0xd000, minusInfinity: 0xf000 } as const;

const POWERS = [1, 10, 100, 1000, 10_000];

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
  view.setInt32(at, 8 + groups * 2);
  view.setInt32(at + 4, (groups << 16) | ((groups - 1 - ((scale + 3) >> 2)) & 0xffff));
  view.setInt32(at + 8, (unscaled < 0 ? NUMERIC_SIGN.minus << 16 : 0) | scale);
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
