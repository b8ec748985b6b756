import type { DecodedArray } from 'hyparquet';
import { layoutOf } from '../../../codec/layout.ts';
import { Vector } from '../../../codec/vector.ts';
import { bareType, type ChType } from '../../../model/ch-type.ts';
import { SluiceError } from '../../../model/errors.ts';
import { resized } from '../../integers.ts';
import type { Leaf } from '../schema.ts';

const JULIAN_EPOCH = 2_440_588;
const DAY_NANOSECONDS = 86_400_000_000_000n;

function strings(values: Uint8Array[]): Vector {
  const bounds = new Uint32Array(values.length + 1);
  for (let row = 0; row < values.length; row++) bounds[row + 1] = bounds[row]! + values[row]!.length;
  const parts = { bytes: Buffer.concat(values), starts: bounds.subarray(0, -1), ends: bounds.subarray(1) };
  return new Vector(values.length, parts);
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
      return (value, into, at) => into.set(resized(Buffer.from(value).reverse(), value.length, width, true), at);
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
  if (!Array.isArray(values)) {
    const stored = Buffer.from(values.buffer, values.byteOffset, values.byteLength);
    return resized(stored, values.BYTES_PER_ELEMENT, width, type.kind !== 'Int' || type.signed);
  }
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
