import zlib from 'node:zlib';
import type { ColumnMetaData, Compressors, Encoding, PageHeader } from 'hyparquet';
import { parquetHeader } from 'hyparquet/src/column.js';
import { decompressPage } from 'hyparquet/src/datapage.js';
import type { DataPageHeader, DataPageHeaderV2 } from 'hyparquet/src/types.js';
import { Vector } from '../../../codec/vector.ts';
import { readerOf } from '../footer.ts';
import type { Leaf } from '../schema.ts';
import { decodeIndexes, decodeLevels, decodeValues, isAllDeepest } from './encodings.ts';

const READ_AHEAD = 1 << 20;
/** A page's header has no length, but it is never longer than this, statistics and all. */
const LONGEST_HEADER = 1 << 24;

export type ReadBytes = (start: number, end: number) => Promise<Buffer>;

/** One data page. A list of levels is empty where they could only be zero. */
export interface Page {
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

export function rangeOf(chunk: ColumnMetaData): { start: number; end: number } {
  const { dictionary_page_offset: dictionary, data_page_offset: data } = chunk;
  const start = Number(dictionary && (dictionary < data || !data) ? dictionary : data);
  return { start, end: start + Number(chunk.total_compressed_size) };
}

async function* storedPages(chunk: ColumnMetaData, read: ReadBytes): AsyncGenerator<[PageHeader, Buffer]> {
  let { start, end } = rangeOf(chunk);
  let held: Buffer = Buffer.alloc(0);

  async function hold(size: number): Promise<void> {
    if (held.length >= size || start === end) return;
    const more = await read(start, Math.min(end, start + Math.max(READ_AHEAD, size - held.length)));
    start += more.length;
    held = held.length > 0 ? Buffer.concat([held, more]) : more;
  }

  async function nextHeader(size: number): Promise<PageHeader> {
    await hold(size);
    const reader = readerOf(held);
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
    await hold(size);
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

async function unpacker({ codec }: ColumnMetaData): Promise<Unpack> {
  const builtIn = codec === 'UNCOMPRESSED' || codec in ZLIB;
  const compressors = builtIn ? ZLIB : (await import('hyparquet-compressors')).compressors;
  return (bytes, size) => {
    // A page of nothing but NULLs may have no bytes at all.
    const plain = size > 0 ? decompressPage(bytes, size, codec, compressors) : new Uint8Array(0);
    return Buffer.from(plain.buffer, plain.byteOffset, plain.length);
  };
}

/** Version 1 compresses the whole page, and puts a length before each list of levels. */
function firstSections(page: Buffer, header: DataPageHeader, leaf: Leaf): Sections {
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
function secondSections(body: Buffer, header: DataPageHeaderV2, size: number, unpack: Unpack): Sections {
  const middle = header.repetition_levels_byte_length;
  const end = middle + header.definition_levels_byte_length;
  const values = header.is_compressed === false ? body.subarray(end) : unpack(body.subarray(end), size - end);
  return { repetitions: body.subarray(0, middle), definitions: body.subarray(middle, end), values };
}

function decodePage(sections: Sections, entries: number, encoding: Encoding, dictionary: Vector, leaf: Leaf): Page {
  const definitions = decodeLevels(sections.definitions, entries, leaf.defined);
  const repetitions = decodeLevels(sections.repetitions, entries, leaf.slot.repetition);
  let count = entries;
  const { defined } = leaf;
  if (!isAllDeepest(sections.definitions, entries, defined)) {
    for (let at = 0; at < entries; at++) if (definitions[at]! < defined) count--;
  }
  const indexes = encoding.endsWith('_DICTIONARY')
    ? decodeIndexes(sections.values, count, dictionary.length)
    : undefined;
  const values = indexes ? dictionary : decodeValues(sections.values, count, encoding, leaf);
  if (!indexes && values.length < count) throw new Error('a page has fewer values than its levels say');
  return { entries, present: count, definitions, repetitions, values, indexes };
}

/** The data pages of one column chunk, fetched and decoded one at a time. */
export async function* pagesOf(leaf: Leaf, chunk: ColumnMetaData, read: ReadBytes): AsyncGenerator<Page, undefined> {
  const unpack = await unpacker(chunk);
  let dictionary = new Vector(0, {});
  for await (const [header, body] of storedPages(chunk, read)) {
    const { dictionary_page_header: words, data_page_header: first, data_page_header_v2: second } = header;
    const size = header.uncompressed_page_size;
    if (words) dictionary = decodeValues(unpack(body, size), words.num_values, 'PLAIN', leaf);
    const data = first ?? second;
    if (!data?.num_values) continue;
    if (data.num_values > chunk.num_values) throw new Error('a page has more values than its column');
    const sections = first
      ? firstSections(unpack(body, size), first, leaf)
      : secondSections(body, second!, size, unpack);
    yield decodePage(sections, data.num_values, data.encoding, dictionary, leaf);
  }
}
