import { bareType, type ChType } from '../model/ch-type.ts';
import { widthOf } from './vector.ts';

/** Integers wider than 32 bits, without BigInt where a double can do the work exactly. */

export const WORD = 2 ** 32;
const HALF_WORD = 2 ** 16;

/** Exact when the result is a safe integer; otherwise the nearest double, which is never a safe one. */
export function getInt64(view: DataView, at: number, littleEndian = false): number {
  if (littleEndian) return view.getInt32(at + 4, true) * WORD + view.getUint32(at, true);
  return view.getInt32(at) * WORD + view.getUint32(at + 4);
}

/** With the order of the bytes as a variable, V8 would call its runtime for a word. */
function setWords(view: DataView, at: number, high: number, low: number, littleEndian: boolean): void {
  if (littleEndian) {
    view.setInt32(at, low, true);
    view.setInt32(at + 4, high, true);
  } else {
    view.setInt32(at, high);
    view.setInt32(at + 4, low);
  }
}

/** `value` must be a safe integer. */
export function setInt64(view: DataView, at: number, value: number, littleEndian = false): void {
  setWords(view, at, Math.floor(value / WORD), value | 0, littleEndian);
}

/** For an integer of 64 bits that is known by a double `near` it, to within 2³⁰, and by its `low` 32 bits. */
export function setLongInteger(view: DataView, at: number, near: number, low: number): void {
  setWords(view, at, Math.round((near - (low >>> 0)) / WORD), low, false);
}

/** A 64-bit count of ticks, as whole seconds (rounded down) and the ticks left over. */
interface Ticks {
  seconds: number;
  fraction: number;
}

/** Long division in 16-bit steps, for `perSecond` up to 10⁹. */
export function getTicks(view: DataView, at: number, perSecond: number, littleEndian = false): Ticks {
  const high = view.getInt32(littleEndian ? at + 4 : at, littleEndian);
  const low = view.getUint32(littleEndian ? at : at + 4, littleEndian);
  const upper = high * HALF_WORD + (low >>> 16);
  const upperSeconds = Math.floor(upper / perSecond);
  const lower = (upper - upperSeconds * perSecond) * HALF_WORD + (low & 0xffff);
  const lowerSeconds = Math.floor(lower / perSecond);
  return { seconds: upperSeconds * HALF_WORD + lowerSeconds, fraction: lower - lowerSeconds * perSecond };
}

/** Stores `seconds * perSecond + fraction`, which must fit 64 bits. */
export function setTicks(
  view: DataView,
  at: number,
  seconds: number,
  fraction: number,
  perSecond: number,
  littleEndian = false,
): void {
  const upperSeconds = Math.floor(seconds / HALF_WORD);
  const lower = (seconds - upperSeconds * HALF_WORD) * perSecond + fraction;
  const upper = upperSeconds * perSecond + Math.floor(lower / HALF_WORD);
  setWords(view, at, Math.floor(upper / HALF_WORD), (upper << 16) | (lower & 0xffff), littleEndian);
}

/** Reads integers as a Vector holds them: little-endian, `width` bytes each. */
interface IntegerReader {
  /** Quick. A result that is not a safe integer only says that `big` is needed. */
  small(view: DataView, row: number): number;
  big(view: DataView, row: number): bigint;
}

function smallReader(width: number, signed: boolean): IntegerReader['small'] {
  if (width === 1) return signed ? (view, row) => view.getInt8(row) : (view, row) => view.getUint8(row);
  if (width === 2) {
    return signed ? (view, row) => view.getInt16(row * 2, true) : (view, row) => view.getUint16(row * 2, true);
  }
  if (width === 4) {
    return signed ? (view, row) => view.getInt32(row * 4, true) : (view, row) => view.getUint32(row * 4, true);
  }
  if (width === 8 && signed) return (view, row) => getInt64(view, row * 8, true);
  return (view, row) => {
    const start = row * width;
    const sign = view.getInt32(start + 4, true) >> 31;
    if (sign !== 0 && !signed) return Number.POSITIVE_INFINITY;
    for (let at = 8; at < width; at += 4) if (view.getInt32(start + at, true) !== sign) return Number.POSITIVE_INFINITY;
    return getInt64(view, start, true);
  };
}

const UNSIGNED: ChType['kind'][] = ['Bool', 'Date', 'DateTime', 'IPv4'];

/** The integer that stands for each value: a decimal without its point, a count of days or ticks, an enum's number. */
export function countReader(wrapped: ChType): IntegerReader {
  const type = bareType(wrapped);
  const width = widthOf(type);
  const signed = type.kind === 'Int' ? type.signed : !UNSIGNED.includes(type.kind);
  const small = smallReader(width, signed);
  if (width < 8) return { small, big: (view, row) => BigInt(small(view, row)) };
  return {
    small,
    big(view, row) {
      const start = row * width;
      const top = start + width - 8;
      let value = signed ? view.getBigInt64(top, true) : view.getBigUint64(top, true);
      for (let at = top - 8; at >= start; at -= 8) value = (value << 64n) | view.getBigUint64(at, true);
      return value;
    },
  };
}

/** A float, or a count of a type's least unit. It is a bigint only where a number would round it, so `===` serves. */
export type Ordinal = number | bigint;

export function ordinal(count: bigint): Ordinal {
  return Number.isSafeInteger(Number(count)) ? Number(count) : count;
}

export function ordinalReader(type: ChType): (view: DataView, row: number) => Ordinal {
  const { small, big } = countReader(type);
  return (view, row) => {
    const value = small(view, row);
    return Number.isSafeInteger(value) ? value : big(view, row);
  };
}

/** Stores a safe integer in `width` little-endian bytes, which are zero beforehand. */
export function setSmall(out: DataView, at: number, width: number, value: number): void {
  if (width === 4) out.setInt32(at, value, true);
  else if (width === 2) out.setInt16(at, value, true);
  else if (width === 1) out.setInt8(at, value);
  else {
    setInt64(out, at, value, true);
    if (value < 0) for (let word = 8; word < width; word += 4) out.setInt32(at + word, -1);
  }
}

export function setBig(out: DataView, at: number, width: number, value: bigint): void {
  if (width < 8) setSmall(out, at, width, Number(value));
  else for (let word = 0; word < width; word += 8) out.setBigUint64(at + word, value >> BigInt(word * 8), true);
}
