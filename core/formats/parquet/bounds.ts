import type { SchemaElement } from 'hyparquet';

/** The footer keeps less of a string than this, and marks a bound that it has cut. */
const LONGEST_BOUND = 256;

type Bound = number | bigint | Buffer;

/** The least and the greatest value, by which readers skip row groups. */
export type Bounds = [least: Bound, greatest: Bound];

/** One view serves all three types, as a loop over several kinds of typed array is many times slower. */
function numberBounds(view: DataView, type: 'INT32' | 'FLOAT' | 'DOUBLE'): Bounds | undefined {
  const [isInteger, isDouble] = [type === 'INT32', type === 'DOUBLE'];
  let least = Number.POSITIVE_INFINITY;
  let greatest = Number.NEGATIVE_INFINITY;
  for (let at = 0, end = view.byteLength; at < end; at += isDouble ? 8 : 4) {
    const value = isInteger
      ? view.getInt32(at, true)
      : isDouble
        ? view.getFloat64(at, true)
        : view.getFloat32(at, true);
    // Readers disagree on where NaN sorts.
    if (Number.isNaN(value)) return undefined;
    if (value < least) least = value;
    if (value > greatest) greatest = value;
  }
  // A zero bound must take in both zeros.
  return [least === 0 ? -0 : least, greatest === 0 ? 0 : greatest];
}

/** By halves, which need no BigInt. */
function longBounds(view: DataView): Bounds {
  let [leastHigh, leastLow] = [view.getInt32(4, true), view.getUint32(0, true)];
  let [greatestHigh, greatestLow] = [leastHigh, leastLow];
  let [least, greatest] = [0, 0];
  for (let at = 0, end = view.byteLength; at < end; at += 8) {
    const high = view.getInt32(at + 4, true);
    const low = view.getUint32(at, true);
    if (high < leastHigh || (high === leastHigh && low < leastLow)) {
      least = at;
      leastHigh = high;
      leastLow = low;
    } else if (high > greatestHigh || (high === greatestHigh && low > greatestLow)) {
      greatest = at;
      greatestHigh = high;
      greatestLow = low;
    }
  }
  return [view.getBigInt64(least, true), view.getBigInt64(greatest, true)];
}

/** Of the strings whose lengths are at `a` and `b`, as far as a bound keeps them. */
function compareStrings(view: DataView, a: number, b: number): number {
  const sizeA = view.getInt32(a, true);
  const sizeB = view.getInt32(b, true);
  const end = 4 + Math.min(sizeA, sizeB, LONGEST_BOUND);
  let at = 4;
  while (at + 4 <= end && view.getInt32(a + at, true) === view.getInt32(b + at, true)) at += 4;
  for (; at < end; at++) {
    const difference = view.getUint8(a + at) - view.getUint8(b + at);
    if (difference !== 0) return difference;
  }
  return sizeA - sizeB;
}

function stringBounds(bytes: Buffer, view: DataView): Bounds | undefined {
  let [least, greatest] = [0, 0];
  for (let at = 0, end = bytes.length; at < end; at += 4 + view.getInt32(at, true)) {
    if (compareStrings(view, at, least) < 0) least = at;
    else if (compareStrings(view, at, greatest) > 0) greatest = at;
  }
  // A bound that is cut must be rounded up, and nothing comes after the last code point.
  if (view.getInt32(greatest, true) > LONGEST_BOUND && bytes[greatest + 4]! >= 0xf4) return undefined;
  const copyAt = (at: number): Buffer =>
    Buffer.from(bytes.subarray(at + 4, at + 4 + Math.min(view.getInt32(at, true), LONGEST_BOUND)));
  return [copyAt(least), copyAt(greatest)];
}

/** The bounds of plain values, of which there is at least one. Undefined where there are none worth stating. */
export function plainBounds(values: Buffer, { type, converted_type }: SchemaElement): Bounds | undefined {
  const view = new DataView(values.buffer, values.byteOffset, values.length);
  if (type === 'INT32' || type === 'FLOAT' || type === 'DOUBLE') return numberBounds(view, type);
  if (type === 'INT64') return longBounds(view);
  return converted_type === 'UTF8' ? stringBounds(values, view) : undefined;
}

function isLess(a: Bound, b: Bound): boolean {
  return Buffer.isBuffer(a) ? a.compare(b as Buffer) < 0 : a < (b as number | bigint);
}

export function mergeBounds(a: Bounds | undefined, b: Bounds | undefined): Bounds | undefined {
  return a && b && [isLess(b[0], a[0]) ? b[0] : a[0], isLess(a[1], b[1]) ? b[1] : a[1]];
}
