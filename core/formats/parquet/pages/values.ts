import type { DecodedArray } from 'hyparquet';
import { layoutOf } from '../../../codec/layout.ts';
import { Vector } from '../../../codec/vector.ts';
import { bareType, type ChType } from '../../../model/ch-type.ts';
import { SluiceError } from '../../../model/errors.ts';
import type { Leaf } from '../schema.ts';

const JULIAN_EPOCH = 2_440_588;
const DAY_NANOSECONDS = 86_400_000_000_000n;

function strings(values: Uint8Array[]): Vector {
  const bounds = new Uint32Array(values.length + 1);
  for (let row = 0; row < values.length; row++) bounds[row + 1] = bounds[row]! + values[row]!.length;
  const parts = { bytes: Buffer.concat(values), starts: bounds.subarray(0, -1), ends: bounds.subarray(1) };
  return new Vector(values.length, parts);
}

/** Copies a little-endian integer into `width` bytes. Bytes that are left off must hold nothing but its sign. */
function resize(
  from: Uint8Array,
  start: number,
  size: number,
  into: Buffer,
  at: number,
  width: number,
  signed: boolean,
): void {
  const kept = Math.min(size, width);
  const fill = signed && kept > 0 && from[start + kept - 1]! >= 0x80 ? 0xff : 0;
  for (let byte = 0; byte < width; byte++) into[at + byte] = byte < kept ? from[start + byte]! : fill;
  for (let byte = kept; byte < size; byte++) {
    if (from[start + byte] !== fill) throw new Error('a number is too large for the type that the file gives it');
  }
}

function numbers(values: ArrayBufferView, count: number, type: ChType, width: number): Buffer {
  const from = Buffer.from(values.buffer, values.byteOffset, values.byteLength);
  const size = from.length / count;
  if (size === width) return from;
  const into = Buffer.allocUnsafe(count * width);
  const signed = type.kind !== 'Int' || type.signed;
  for (let row = 0; row < count; row++) resize(from, row * size, size, into, row * width, width, signed);
  return into;
}

/** Nanoseconds of the day in 64 bits, then the Julian day. */
function int96(value: Uint8Array, precision: number, column: string): bigint {
  const view = new DataView(value.buffer, value.byteOffset, value.length);
  const day = view.getInt32(8, true);
  const nanoseconds = BigInt(day - JULIAN_EPOCH) * DAY_NANOSECONDS + view.getBigInt64(0, true);
  const ticks = precision === 9 ? nanoseconds : nanoseconds / 1000n;
  const stored = BigInt.asIntN(64, ticks);
  // Spark's sum overflows past the year 287,000. That makes the day negative, and wrapping again undoes it.
  const fits = stored === ticks || (day < 0 && precision === 6);
  if (fits && (precision === 9 || ticks * 1000n === nanoseconds)) return stored;
  throw new SluiceError(
    fits ? 'value_would_change' : 'value_does_not_fit',
    `The INT96 column "${column}" holds ${nanoseconds} nanoseconds since 1970, which DateTime64(${precision}) cannot.`,
    'Give the column its type in --structure: DateTime64(9) keeps nanoseconds, and DateTime64(6) far dates.',
    { column, value: String(nanoseconds) },
  );
}

type ByteWriter = (value: Uint8Array, into: Buffer, at: number) => void;

function byteWriter(leaf: Leaf, type: ChType, width: number): ByteWriter {
  switch (type.kind) {
    case 'Decimal':
      return (value, into, at) => resize(Uint8Array.from(value).reverse(), 0, value.length, into, at, width, true);
    case 'DateTime64':
      return (value, into, at) => into.writeBigInt64LE(int96(value, type.precision, leaf.path[1]!.element.name), at);
    case 'Float32':
      return (value, into, at) =>
        into.writeFloatLE(new DataView(value.buffer, value.byteOffset).getFloat16(0, true), at);
    default:
      return (value, into, at) => into.set(value, at);
  }
}

function fixed(values: DecodedArray, leaf: Leaf, type: ChType, width: number): Buffer {
  if (type.kind === 'Nothing' || values.length === 0) return Buffer.alloc(values.length * width);
  if (type.kind === 'Bool') return Buffer.from(values as number[]);
  if (!Array.isArray(values)) return numbers(values, values.length, type, width);
  const bytes = Buffer.allocUnsafe(values.length * width);
  const write = byteWriter(leaf, type, width);
  for (let row = 0; row < values.length; row++) write(values[row], bytes, row * width);
  // ClickHouse keeps a UUID as two little-endian halves.
  return type.kind === 'UUID' ? bytes.swap64() : bytes;
}

/** Physical values, as hyparquet decodes them, in the layout of the leaf's type. None is NULL. */
export function valuesOf(values: DecodedArray, leaf: Leaf): Vector {
  const layout = layoutOf(leaf.type);
  if (layout.kind !== 'fixed') return strings(values as Uint8Array[]);
  return new Vector(values.length, { bytes: fixed(values, leaf, bareType(leaf.type), layout.width) });
}
