import { layoutOf, type Vector, widthOf } from '../codec/vector.ts';
import { partsOf } from '../model/ch-nesting.ts';
import { bareType, type ChType } from '../model/ch-type.ts';

/** Little-endian integers in another width. Unless a value is NULL, the bytes left off must hold only its sign. */
export function resized(from: Buffer, size: number, width: number, signed: boolean, nulls?: Uint8Array | null): Buffer {
  if (size === width) return from;
  const into = Buffer.allocUnsafe((from.length / size) * width);
  const kept = Math.min(size, width);
  for (let row = 0, start = 0, at = 0; start < from.length; row++, start += size, at += width) {
    const fill = signed && from[start + kept - 1]! >= 0x80 ? 0xff : 0;
    for (let byte = 0; byte < width; byte++) into[at + byte] = byte < kept ? from[start + byte]! : fill;
    for (let byte = kept; byte < size; byte++) {
      if (from[start + byte] !== fill && !nulls?.[row]) throw new Error('a number is too large for its stated type');
    }
  }
  return into;
}

/** 64-bit integers, such as ticks of time, in a unit that is `factor` times finer. */
export function multiplied(bytes: Buffer, factor: bigint): Buffer {
  if (factor === 1n) return bytes;
  const length = bytes.length >> 3;
  return Buffer.from(BigInt64Array.from({ length }, (_, row) => bytes.readBigInt64LE(row * 8) * factor).buffer);
}

/** 16-bit floats as 32-bit ones. */
export function halfFloats(bytes: Buffer): Buffer {
  const view = new DataView(bytes.buffer, bytes.byteOffset);
  return Buffer.from(
    Float32Array.from({ length: bytes.length / 2 }, (_, row) => view.getFloat16(row * 2, true)).buffer,
  );
}

type Equality = (a: Vector, rowA: number, b: Vector, rowB: number) => boolean;

function sameBytes({ view: a }: Vector, startA: number, { view: b }: Vector, startB: number, size: number): boolean {
  let at = 0;
  for (; at + 4 <= size; at += 4) if (a.getInt32(startA + at, true) !== b.getInt32(startB + at, true)) return false;
  for (; at < size; at++) if (a.getUint8(startA + at) !== b.getUint8(startB + at)) return false;
  return true;
}

/** A NaN has many bit patterns, and the engine may miss the last digit of a float that it reads from text. */
function floatEquality(width: 4 | 8, tolerance: number): Equality {
  const floatAt = ({ view }: Vector, row: number): number =>
    width === 4 ? view.getFloat32(row * 4, true) : view.getFloat64(row * 8, true);
  return (a, i, b, j) =>
    Object.is(floatAt(a, i), floatAt(b, j)) || Math.abs(floatAt(b, j) / floatAt(a, i) - 1) < tolerance;
}

function contentEquality(type: ChType, printed: boolean): Equality {
  const layout = layoutOf(type);
  const parts = partsOf(type).map((part) => valueEquality(part, printed));
  const { kind } = bareType(type);
  // The engine respells JSON.
  if (kind === 'JSON') return () => true;
  if (kind === 'Float32') return floatEquality(4, printed ? 1e-6 : 0);
  if (kind === 'Float64') return floatEquality(8, printed ? 1e-14 : 0);
  if (layout.kind === 'fixed') return (a, i, b, j) => sameBytes(a, i * layout.width, b, j * layout.width, layout.width);
  if (layout.kind === 'tuple')
    return (a, i, b, j) => parts.every((equal, at) => equal(a.children[at]!, i, b.children[at]!, j));
  return (a, i, b, j) => {
    const size = a.ends[i]! - a.starts[i]!;
    if (size !== b.ends[j]! - b.starts[j]!) return false;
    if (layout.kind === 'string') return sameBytes(a, a.starts[i]!, b, b.starts[j]!, size);
    for (let at = 0; at < size; at++) {
      if (!parts[0]!(a.children[0]!, a.starts[i]! + at, b.children[0]!, b.starts[j]! + at)) return false;
    }
    return true;
  };
}

/** Compares two values of a type. `printed` says that one of them has been through the engine's text. */
export function valueEquality(type: ChType, printed = false): Equality {
  const equal = contentEquality(type, printed);
  return (a, i, b, j) => (a.isNull(i) || b.isNull(j) ? a.isNull(i) && b.isNull(j) : equal(a, i, b, j));
}

/** Of so many pairs of values from rows `i` and `j` on, counts those before the first that differs. */
export function equalRun(type: ChType): (a: Vector, i: number, b: Vector, j: number, rows: number) => number {
  const [equal, width] = [valueEquality(type), widthOf(type)];
  const stored = ({ nulls, bytes }: Vector, row: number, rows: number): [Uint8Array, Uint8Array] => [
    nulls?.subarray(row, row + rows) ?? new Uint8Array(rows),
    bytes.subarray(row * width, (row + rows) * width),
  ];
  return (a, i, b, j, rows) => {
    const [[nullsA, bytesA], [nullsB, bytesB]] = [stored(a, i, rows), stored(b, j, rows)];
    if (width > 0 && Buffer.compare(nullsA, nullsB) === 0 && Buffer.compare(bytesA, bytesB) === 0) return rows;
    let at = 0;
    while (at < rows && equal(a, i + at, b, j + at)) at++;
    return at;
  };
}

/** Bits `start .. end` of a bitmap, whose first is its lowest, as a byte each. `flip` inverts them. */
export function unpackBits(bitmap: Buffer, start: number, end: number, flip: 0 | 1 = 0): Buffer {
  const flags = Buffer.allocUnsafe(end - start);
  for (let at = start; at < end; at++) flags[at - start] = ((bitmap[at >> 3]! >> (at & 7)) & 1) ^ flip;
  return flags;
}
