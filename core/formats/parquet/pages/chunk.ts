import zlib from 'node:zlib';
import type { ColumnMetaData, Compressors, PageHeader } from 'hyparquet';
import { parquetHeader } from 'hyparquet/src/column.js';
import { DEFAULT_PARSERS } from 'hyparquet/src/convert.js';
import { decompressPage, readDataPage, readDataPageV2 } from 'hyparquet/src/datapage.js';
import { readPlain } from 'hyparquet/src/plain.js';
import type { Vector } from '../../../codec/vector.ts';
import { SluiceError } from '../../../model/errors.ts';
import { readerOf } from '../footer.ts';
import type { Leaf } from '../schema.ts';
import { valuesOf } from './values.ts';

const READ_AHEAD = 1 << 20;
/** A page's header has no length, but it is never longer than this, statistics and all. */
const LONGEST_HEADER = 1 << 24;

export type ReadBytes = (start: number, end: number) => Promise<Buffer>;

/** One data page. A list of levels is empty where they could only be zero. */
export interface Page {
  entries: number;
  definitions: Uint8Array;
  repetitions: Uint8Array;
  /** The values that are not NULL, or the dictionary. */
  values: Vector;
  /** For each value that is not NULL, its place in the dictionary. */
  indexes: ArrayLike<number> | undefined;
}

type Decoder = Parameters<typeof readDataPage>[2];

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

async function decoderOf(leaf: Leaf, { codec, type, path_in_schema }: ColumnMetaData): Promise<Decoder> {
  const { element } = leaf.path.at(-1)!;
  const builtIn = codec === 'UNCOMPRESSED' || codec in ZLIB;
  return {
    // hyparquet's own reading of INT96 loses the day when the time is negative.
    ...(type === 'INT96'
      ? { type: 'FIXED_LEN_BYTE_ARRAY', element: { ...element, type_length: 12 } }
      : { type, element }),
    codec,
    compressors: builtIn ? ZLIB : (await import('hyparquet-compressors')).compressors,
    pathInSchema: path_in_schema,
    schemaPath: leaf.path,
    parsers: DEFAULT_PARSERS,
  };
}

function assertRunLengthLevels(leaf: Leaf, header: NonNullable<PageHeader['data_page_header']>): void {
  const packed = leaf.defined > 0 && header.definition_level_encoding === 'BIT_PACKED';
  if (!packed && !(leaf.slot.repetition > 0 && header.repetition_level_encoding === 'BIT_PACKED')) return;
  throw new SluiceError(
    'unsupported',
    `The column "${leaf.path[1]!.element.name}" has bit-packed levels, which Parquet gave up in 2013.`,
    'Write the file again with a current tool.',
  );
}

/** The data pages of one column chunk, fetched and decoded one at a time. */
export async function* pagesOf(leaf: Leaf, chunk: ColumnMetaData, read: ReadBytes): AsyncGenerator<Page, undefined> {
  const decoder = await decoderOf(leaf, chunk);
  let dictionary = valuesOf([], leaf);
  for await (const [header, body] of storedPages(chunk, read)) {
    const { dictionary_page_header: words, data_page_header: first, data_page_header_v2: second } = header;
    const unpack = (): Uint8Array =>
      decompressPage(body, header.uncompressed_page_size, chunk.codec, decoder.compressors);
    if (words?.num_values) {
      const plain = readPlain(readerOf(unpack()), decoder.type, words.num_values, decoder.element.type_length);
      dictionary = valuesOf(plain, leaf);
    }
    const data = first ?? second;
    if (!data?.num_values) continue;
    if (first) assertRunLengthLevels(leaf, first);
    const page = first ? readDataPage(unpack(), first, decoder) : readDataPageV2(body, header, decoder);
    const coded = data.encoding.endsWith('_DICTIONARY');
    yield {
      entries: data.num_values,
      definitions: page.definitionLevels as Uint8Array,
      repetitions: page.repetitionLevels as Uint8Array,
      values: coded ? dictionary : valuesOf(page.dataPage, leaf),
      indexes: coded ? (page.dataPage as number[]) : undefined,
    };
  }
}
