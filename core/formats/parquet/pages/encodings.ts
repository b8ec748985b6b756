import type { DecodedArray, Encoding, SchemaElement } from 'hyparquet';
import { DEFAULT_PARSERS } from 'hyparquet/src/convert.js';
import { readDataPage } from 'hyparquet/src/datapage.js';
import { readRleBitPackedHybrid } from 'hyparquet/src/encoding.js';
import { readVarInt } from 'hyparquet/src/thrift.js';
import { Vector } from '../../../codec/vector.ts';
import { readerOf } from '../footer.ts';
import type { Leaf } from '../schema.ts';
import { typedValues } from './values.ts';

const SIZES = { BOOLEAN: 1, INT32: 4, FLOAT: 4, INT64: 8, DOUBLE: 8, INT96: 12, BYTE_ARRAY: 0 };

function sizeOf({ type, type_length = 0 }: SchemaElement): number {
  return type === 'FIXED_LEN_BYTE_ARRAY' ? type_length : SIZES[type!];
}

/** Each string follows its length, of four bytes. */
function plainStrings(bytes: Buffer, count: number): Vector {
  const { view } = readerOf(bytes);
  const starts = new Uint32Array(count);
  const ends = new Uint32Array(count);
  let at = 0;
  for (let row = 0; row < count; row++) {
    starts[row] = at + 4;
    at += 4 + view.getUint32(at, true);
    ends[row] = at;
  }
  if (at > bytes.length) throw new Error('a string runs past the end of its page');
  return new Vector(count, { bytes, starts, ends });
}

/** Eight to a byte, the first in the lowest bit. */
function plainBooleans(bits: Buffer, count: number): Vector {
  if (bits.length * 8 < count) throw new Error('a page is too short for its values');
  const bytes = Buffer.allocUnsafe(count);
  for (let row = 0; row < count; row++) bytes[row] = (bits[row >> 3]! >> (row & 7)) & 1;
  return new Vector(count, { bytes });
}

function gathered(values: DecodedArray, type: SchemaElement['type']): Vector {
  const { length } = values;
  if (!Array.isArray(values))
    return new Vector(length, { bytes: Buffer.from(values.buffer, values.byteOffset, values.byteLength) });
  if (type === 'BOOLEAN') return new Vector(length, { bytes: Buffer.from(values) });
  const bounds = new Uint32Array(length + 1);
  for (let row = 0; row < length; row++) bounds[row + 1] = bounds[row]! + values[row].length;
  return new Vector(length, { bytes: Buffer.concat(values), starts: bounds.subarray(0, -1), ends: bounds.subarray(1) });
}

/** Plain values are taken where they lie. hyparquet decodes the rest, as a page that has no levels. */
function storedValues(bytes: Buffer, count: number, encoding: Encoding, element: SchemaElement): Vector {
  const size = sizeOf(element);
  if (count === 0) return new Vector(0, {});
  if (encoding === 'PLAIN' && element.type !== 'BOOLEAN') {
    if (bytes.length < count * (size || 4)) throw new Error('a page is too short for its values');
    return size > 0 ? new Vector(count, { bytes: bytes.subarray(0, count * size) }) : plainStrings(bytes, count);
  }
  if (encoding === 'PLAIN') return plainBooleans(bytes, count);
  const header = {
    num_values: count,
    encoding,
    definition_level_encoding: 'RLE',
    repetition_level_encoding: 'RLE',
  } as const;
  const decoder = { type: element.type!, element, schemaPath: [], pathInSchema: [], parsers: DEFAULT_PARSERS };
  return gathered(readDataPage(bytes, header, { ...decoder, codec: 'UNCOMPRESSED' }).dataPage, element.type);
}

/** `count` values, none of them NULL, in the layout of the leaf's type. */
export function decodeValues(bytes: Buffer, count: number, encoding: Encoding, leaf: Leaf): Vector {
  const { element } = leaf.path.at(-1)!;
  return typedValues(storedValues(bytes, count, encoding, element), sizeOf(element), leaf);
}

/** The width of an index in bits, then runs of indexes. */
export function decodeIndexes(bytes: Buffer, count: number, dictionarySize: number): Int32Array {
  const indexes = new Int32Array(count);
  if (count > 0 && bytes[0]) readRleBitPackedHybrid(readerOf(bytes.subarray(1)), bytes[0], indexes, bytes.length - 1);
  for (let at = 0; at < count; at++) {
    if (indexes[at]! >>> 0 >= dictionarySize) throw new Error('a page refers to a value that is not there');
  }
  return indexes;
}

/** Whether the levels begin with one run, of `count` or more, of the deepest: a page without a NULL. */
export function isAllDeepest(bytes: Buffer, count: number, deepest: number): boolean {
  if (deepest === 0) return true;
  if (bytes.length === 0) return false;
  const reader = readerOf(bytes);
  const header = readVarInt(reader);
  return header % 2 === 0 && header >= count * 2 && bytes[reader.offset] === deepest;
}

export function decodeLevels(bytes: Buffer, count: number, deepest: number): Uint8Array {
  const levels = new Uint8Array(deepest > 0 ? count : 0);
  if (isAllDeepest(bytes, count, deepest)) return levels.fill(deepest);
  readRleBitPackedHybrid(readerOf(bytes), 32 - Math.clz32(deepest), levels, bytes.length);
  return levels;
}
