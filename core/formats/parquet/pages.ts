import zlib from 'node:zlib';
import type { ColumnMetaData, Compressors, DecodedArray, Encoding, PageHeader, SchemaElement } from 'hyparquet';
import { parquetHeader } from 'hyparquet/src/column.js';
import { DEFAULT_PARSERS } from 'hyparquet/src/convert.js';
import { decompressPage, readDataPage } from 'hyparquet/src/datapage.js';
import { readVarInt } from 'hyparquet/src/thrift.js';
import type { DataPageHeader, DataPageHeaderV2 } from 'hyparquet/src/types.js';
import { getInt64, setInt64 } from '../../codec/integers.ts';
import { layoutOf, Vector } from '../../codec/vector.ts';
import { collectGarbage } from '../../engine/garbage.ts';
import { advice, option } from '../../model/advice.ts';
import { once } from '../../model/cached.ts';
import { bareType } from '../../model/ch-type.ts';
import { SluiceError } from '../../model/errors.ts';
import { halfFloats, resized, unpackBits } from '../vectors.ts';
import { bitsFor, unpackRuns } from './bit-packing.ts';
import { dataReaderOf } from './footer.ts';
import type { Leaf } from './schema.ts';

const JULIAN_EPOCH = 2_440_588;
const DAY_MICROSECONDS = 86_400_000_000;

function exactTicks(day: number, time: bigint, precision: number, column: string): bigint {
  const nanoseconds = BigInt(day - JULIAN_EPOCH) * BigInt(DAY_MICROSECONDS) * 1000n + time;
  const ticks = precision === 9 ? nanoseconds : nanoseconds / 1000n;
  const stored = BigInt.asIntN(64, ticks);
  // Spark's sum overflows past the year 287,000. That makes the day negative, and wrapping again undoes it.
  const fits = stored === ticks || (day < 0 && precision === 6);
  if (fits && (precision === 9 || ticks * 1000n === nanoseconds)) return stored;
  throw new SluiceError(
    fits ? 'value_would_change' : 'value_does_not_fit',
    `The INT96 column "${column}" holds ${nanoseconds} nanoseconds since 1970, which DateTime64(${precision}) cannot.`,
    advice`Give the column its type in ${option('structure')}: DateTime64(9) keeps nanoseconds, and DateTime64(6) far dates.`,
    { column, value: String(nanoseconds) },
  );
}

/** An INT96 is nanoseconds of the day in 64 bits, then the Julian day. */
function int96Timestamps({ view, length }: Vector, precision: number, column: string): Buffer {
  const ticks = new DataView(new ArrayBuffer(length * 8));
  for (let row = 0; row < length; row++) {
    const day = view.getInt32(row * 12 + 8, true);
    const time = getInt64(view, row * 12, true);
    const microseconds = (day - JULIAN_EPOCH) * DAY_MICROSECONDS + time / 1000;
    const isPlain = precision === 6 && time % 1000 === 0 && Math.abs(microseconds) < 2 ** 52;
    if (isPlain) setInt64(ticks, row * 8, microseconds, true);
    else ticks.setBigInt64(row * 8, exactTicks(day, view.getBigInt64(row * 12, true), precision, column), true);
  }
  return Buffer.from(ticks.buffer);
}

/** A decimal in bytes is big-endian, and as long as its writer liked. `size` is zero where each has its own length. */
function decimals({ bytes, starts, ends, length }: Vector, size: number, width: number): Buffer {
  const longest = size || ends.reduce((most, end, row) => Math.max(most, end - starts[row]!), 1);
  const turned = Buffer.allocUnsafe(length * longest);
  for (let row = 0, at = 0; row < length; row++) {
    const start = size ? row * size : starts[row]!;
    const end = size ? start + size : ends[row]!;
    const fill = end > start && bytes[start]! >= 0x80 ? 0xff : 0;
    for (let byte = 1; byte <= longest; byte++) turned[at++] = end - byte >= start ? bytes[end - byte]! : fill;
  }
  return resized(turned, longest, width, true);
}

/** Physical values of `size` bytes each, or strings where that is zero, in the `width` of the leaf's type. */
function converted(stored: Vector, size: number, leaf: Leaf, width: number): Buffer {
  const type = bareType(leaf.type);
  const physical = leaf.element.type;
  if (type.kind === 'Nothing') return Buffer.alloc(stored.length);
  if (physical === 'INT32' || physical === 'INT64') {
    return resized(stored.bytes, size, width, type.kind !== 'Int' || type.signed);
  }
  if (type.kind === 'Decimal') return decimals(stored, size, width);
  if (type.kind === 'DateTime64' && size === 12)
    return int96Timestamps(stored, type.precision, leaf.path[1]!.element.name);
  if (type.kind === 'Float32' && size === 2) return halfFloats(stored.bytes);
  if (size !== width) throw new Error('a column is annotated with a type that its values cannot have');
  // ClickHouse keeps a UUID as two little-endian halves.
  return type.kind === 'UUID' ? Buffer.from(stored.bytes).swap64() : stored.bytes;
}

const SIZES = { BOOLEAN: 1, INT32: 4, FLOAT: 4, INT64: 8, DOUBLE: 8, INT96: 12, BYTE_ARRAY: 0 };

function sizeOf({ type, type_length = 0 }: SchemaElement): number {
  return type === 'FIXED_LEN_BYTE_ARRAY' ? type_length : SIZES[type!];
}

/** Each string follows its length, of four bytes. */
function plainStrings(bytes: Buffer, count: number): Vector {
  const { view } = dataReaderOf(bytes);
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

function asVector(values: DecodedArray, type: SchemaElement['type']): Vector {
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
  if (encoding === 'PLAIN') {
    const isBits = element.type === 'BOOLEAN';
    if (bytes.length < count * (isBits ? 1 / 8 : size || 4)) throw new Error('a page is too short for its values');
    if (size === 0) return plainStrings(bytes, count);
    return new Vector(count, { bytes: isBits ? unpackBits(bytes, 0, count) : bytes.subarray(0, count * size) });
  }
  const header = {
    num_values: count,
    encoding,
    definition_level_encoding: 'RLE',
    repetition_level_encoding: 'RLE',
  } as const;
  const decoder = { type: element.type!, element, schemaPath: [], pathInSchema: [], parsers: DEFAULT_PARSERS };
  return asVector(readDataPage(bytes, header, { ...decoder, codec: 'UNCOMPRESSED' }).dataPage, element.type);
}

/** `count` values, none of them NULL, in the layout of the leaf's type. */
export function decodeValues(bytes: Buffer, count: number, encoding: Encoding, leaf: Leaf): Vector {
  const size = sizeOf(leaf.element);
  const stored = storedValues(bytes, count, encoding, leaf.element);
  const layout = layoutOf(leaf.type);
  if (layout.kind === 'fixed') return new Vector(stored.length, { bytes: converted(stored, size, leaf, layout.width) });
  if (size > 0) throw new Error('a column of numbers is annotated as text');
  return stored;
}

/** The width of an index in bits, then runs of indexes. */
function decodeIndexes(bytes: Buffer, count: number, dictionarySize: number): Int32Array {
  const indexes = new Int32Array(count);
  if (count > 0 && bytes.length === 0) throw new Error('a page is too short for its indexes');
  if (count > 0 && bytes[0]) unpackRuns(bytes.subarray(1), bytes[0], indexes);
  for (let at = 0; at < count; at++) {
    if (indexes[at]! >>> 0 >= dictionarySize) throw new Error('a page refers to a value that is not there');
  }
  return indexes;
}

/** Whether the levels begin with one run, of `count` or more, of the deepest: a page without a NULL. */
function isAllDeepest(bytes: Buffer, count: number, deepest: number): boolean {
  if (deepest === 0) return true;
  if (bytes.length === 0) return false;
  const reader = dataReaderOf(bytes);
  const header = readVarInt(reader);
  return header % 2 === 0 && header >= count * 2 && bytes[reader.offset] === deepest;
}

function decodeLevels(bytes: Buffer, count: number, deepest: number): Uint8Array {
  const levels = new Uint8Array(deepest > 0 ? count : 0);
  if (isAllDeepest(bytes, count, deepest)) return levels.fill(deepest);
  unpackRuns(bytes, bitsFor(deepest), levels);
  return levels;
}

const READ_AHEAD = 1 << 20;
/** A page's header has no length, but it is never longer than this, statistics and all. */
const LONGEST_HEADER = 1 << 24;

export type ReadBytes = (start: number, end: number) => Promise<Buffer>;

/** One data page. A list of levels is empty where they could only be zero. */
export interface DataPage {
  entries: number;
  /** How many of the entries have a value. */
  present: number;
  definitions: Uint8Array;
  repetitions: Uint8Array;
  /** The values that are not NULL, or the dictionary. */
  values: Vector;
  /** For each value that is not NULL, its place in the dictionary. */
  indexes: Int32Array | undefined;
}

function sized(size: number): { chunkSize: number; maxOutputLength: number } {
  return { chunkSize: Math.max(size + 1, zlib.constants.Z_MIN_CHUNK), maxOutputLength: size + 1 };
}

const ZLIB: Compressors = {
  GZIP: (input, size) => zlib.gunzipSync(input, sized(size)),
  BROTLI: (input, size) => zlib.brotliDecompressSync(input, sized(size)),
  ZSTD: (input, size) => zlib.zstdDecompressSync(input, sized(size)),
};

export function chunkRange(chunk: ColumnMetaData): { start: number; end: number } {
  const { dictionary_page_offset: dictionary, data_page_offset: data } = chunk;
  const start = Number(dictionary && (dictionary < data || !data) ? dictionary : data);
  return { start, end: start + Number(chunk.total_compressed_size) };
}

async function* storedPages(chunk: ColumnMetaData, read: ReadBytes): AsyncGenerator<[PageHeader, Buffer]> {
  let { start, end } = chunkRange(chunk);
  let held: Buffer = Buffer.alloc(0);

  async function buffer(size: number): Promise<void> {
    if (held.length >= size || start === end) return;
    const more = await read(start, Math.min(end, start + Math.max(READ_AHEAD, size - held.length)));
    start += more.length;
    held = held.length > 0 ? Buffer.concat([held, more]) : more;
  }

  async function nextHeader(size: number): Promise<PageHeader> {
    await buffer(size);
    const reader = dataReaderOf(held);
    try {
      const header = parquetHeader(reader);
      held = held.subarray(reader.offset);
      return header;
    } catch (error) {
      if (size >= LONGEST_HEADER) throw error;
      return nextHeader(size * 16);
    }
  }

  while (held.length > 0 || start < end) {
    const header = await nextHeader(256);
    const size = header.compressed_page_size;
    await buffer(size);
    const body = held.subarray(0, size);
    if (body.length !== size) throw new Error('a page runs past the end of its column');
    if (header.crc !== undefined && zlib.crc32(body) !== header.crc >>> 0) throw new Error('a page fails its checksum');
    held = held.subarray(size);
    yield [header, body];
  }
}

/** A data page's three parts. */
interface Sections {
  repetitions: Buffer;
  definitions: Buffer;
  values: Buffer;
}

type Unpack = (bytes: Buffer, size: number) => Buffer;

/** Even a module that is loaded takes longer to look up than a small chunk takes to decode. */
const loadCompressors = once(() => import('hyparquet-compressors'));

/** DuckDB's pages reach 100 MB, and V8 would let several dead ones pile up. */
const HUGE_PAGE = 32 << 20;

async function unpacker({ codec }: ColumnMetaData): Promise<Unpack> {
  const builtIn = codec === 'UNCOMPRESSED' || codec in ZLIB;
  const compressors = builtIn ? ZLIB : (await loadCompressors()).compressors;
  return (bytes, size) => {
    if (size > HUGE_PAGE) collectGarbage();
    // A page of nothing but NULLs may have no bytes at all.
    const plain = size > 0 ? decompressPage(bytes, size, codec, compressors) : new Uint8Array(0);
    return Buffer.from(plain.buffer, plain.byteOffset, plain.length);
  };
}

/** Version 1 compresses the whole page, and puts a length before each list of levels. */
function sectionsV1(page: Buffer, header: DataPageHeader, leaf: Leaf): Sections {
  let at = 0;
  function levels(deepest: number, encoding: Encoding): Buffer {
    if (deepest === 0) return page.subarray(0, 0);
    if (encoding !== 'RLE') throw new Error(`its levels have the encoding ${encoding}, which Parquet has given up`);
    const start = at + 4;
    at = start + page.readUInt32LE(at);
    return page.subarray(start, at);
  }
  const repetitions = levels(leaf.slot.repetition, header.repetition_level_encoding);
  const definitions = levels(leaf.defined, header.definition_level_encoding);
  return { repetitions, definitions, values: page.subarray(at) };
}

/** Version 2 compresses only the values, and gives the lengths of the levels in the header. */
function sectionsV2(body: Buffer, header: DataPageHeaderV2, size: number, unpack: Unpack): Sections {
  const middle = header.repetition_levels_byte_length;
  const end = middle + header.definition_levels_byte_length;
  const values = header.is_compressed === false ? body.subarray(end) : unpack(body.subarray(end), size - end);
  return { repetitions: body.subarray(0, middle), definitions: body.subarray(middle, end), values };
}

function decodePage(sections: Sections, entries: number, encoding: Encoding, dictionary: Vector, leaf: Leaf): DataPage {
  const definitions = decodeLevels(sections.definitions, entries, leaf.defined);
  const repetitions = decodeLevels(sections.repetitions, entries, leaf.slot.repetition);
  let count = entries;
  const { defined } = leaf;
  if (!isAllDeepest(sections.definitions, entries, defined)) {
    for (let at = 0; at < entries; at++) count -= Number(definitions[at]! < defined);
  }
  const indexes = encoding.endsWith('_DICTIONARY')
    ? decodeIndexes(sections.values, count, dictionary.length)
    : undefined;
  const values = indexes ? dictionary : decodeValues(sections.values, count, encoding, leaf);
  if (!indexes && values.length < count) throw new Error('a page has fewer values than its levels say');
  return { entries, present: count, definitions, repetitions, values, indexes };
}

/** The data pages of one column chunk, fetched and decoded one at a time. One that `isSkipped` is not even decompressed. */
export async function* pagesOf(
  leaf: Leaf,
  chunk: ColumnMetaData,
  read: ReadBytes,
  isSkipped: (entries: number) => boolean = () => false,
): AsyncGenerator<DataPage, undefined> {
  const unpack = await unpacker(chunk);
  let dictionary = new Vector(0, {});
  for await (const [header, body] of storedPages(chunk, read)) {
    const { dictionary_page_header: ofDictionary, data_page_header: v1, data_page_header_v2: v2 } = header;
    const size = header.uncompressed_page_size;
    if (ofDictionary) dictionary = decodeValues(unpack(body, size), ofDictionary.num_values, 'PLAIN', leaf);
    const data = v1 ?? v2;
    if (!data?.num_values) continue;
    if (data.num_values > chunk.num_values) throw new Error('a page has more values than its column');
    if (isSkipped(data.num_values)) continue;
    const sections = v1 ? sectionsV1(unpack(body, size), v1, leaf) : sectionsV2(body, v2!, size, unpack);
    yield decodePage(sections, data.num_values, data.encoding, dictionary, leaf);
  }
}
