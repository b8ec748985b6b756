import type { SchemaElement } from 'hyparquet';

/** The footer keeps less of a string than this, and marks a bound that it has cut. */
const LONGEST_BOUND = 256;

type Bound = number | bigint | Buffer;

/** The least and the greatest value, by which readers skip row groups. */
export type Bounds = [least: Bound, greatest: Bound];

function numberBounds(values: Int32Array | Float32Array | Float64Array): Bounds | undefined {
  let [least, greatest] = [values[0]!, values[0]!];
  for (let at = 1; at < values.length; at++) {
    least = Math.min(least, values[at]!);
    greatest = Math.max(greatest, values[at]!);
  }
  // Readers disagree on where NaN sorts, and a zero bound must take in both zeros.
  return Number.isNaN(least) ? undefined : [least === 0 ? -0 : least, greatest === 0 ? 0 : greatest];
}

function bigIntBounds(values: BigInt64Array): Bounds {
  let [least, greatest] = [0, 0];
  for (let at = 1; at < values.length; at++) {
    if (values[at]! < values[least]!) least = at;
    else if (values[at]! > values[greatest]!) greatest = at;
  }
  return [values[least]!, values[greatest]!];
}

function stringBounds(bytes: Buffer): Bounds {
  const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  /** Of the strings whose lengths are at `a` and `b`. */
  function compare(a: number, b: number): number {
    const [sizeA, sizeB] = [view.getInt32(a, true), view.getInt32(b, true)];
    for (let at = 4, end = 4 + Math.min(sizeA, sizeB); at < end; at++) {
      if (bytes[a + at] !== bytes[b + at]) return bytes[a + at]! - bytes[b + at]!;
    }
    return sizeA - sizeB;
  }
  let [least, greatest] = [0, 0];
  for (let at = 0; at < bytes.length; at += 4 + view.getInt32(at, true)) {
    if (compare(at, least) < 0) least = at;
    else if (compare(at, greatest) > 0) greatest = at;
  }
  const copyAt = (at: number): Buffer =>
    Buffer.from(bytes.subarray(at + 4, at + 4 + Math.min(view.getInt32(at, true), LONGEST_BOUND)));
  return [copyAt(least), copyAt(greatest)];
}

/** The bounds of a page of plain values, of which there is at least one. Undefined where there are none worth stating. */
export function boundsOf(values: Buffer, { type, converted_type }: SchemaElement): Bounds | undefined {
  const { buffer, byteOffset, length } = values;
  if (type === 'INT32') return numberBounds(new Int32Array(buffer, byteOffset, length / 4));
  if (type === 'FLOAT') return numberBounds(new Float32Array(buffer, byteOffset, length / 4));
  if (type === 'DOUBLE') return numberBounds(new Float64Array(buffer, byteOffset, length / 8));
  if (type === 'INT64') return bigIntBounds(new BigInt64Array(buffer, byteOffset, length / 8));
  return converted_type === 'UTF8' ? stringBounds(values) : undefined;
}

function isLess(a: Bound, b: Bound): boolean {
  return Buffer.isBuffer(a) ? a.compare(b as Buffer) < 0 : a < (b as number | bigint);
}

export function mergeBounds(a: Bounds | undefined, b: Bounds | undefined): Bounds | undefined {
  return a && b && [isLess(b[0], a[0]) ? b[0] : a[0], isLess(a[1], b[1]) ? b[1] : a[1]];
}
