import type { ColumnMetaData, SchemaElement } from 'hyparquet';
import { ByteWriter } from 'hyparquet-writer/src/bytewriter.js';
import { ByteSink } from '../../codec/byte-sink.ts';
import type { Vector } from '../../codec/vector.ts';
import { resized } from '../vectors.ts';
import { type Bounds, mergeBounds, plainBounds } from './bounds.ts';
import { type ChunkDictionary, dictionaryFor } from './dictionaries.ts';
import { type PageCompressor, type StoredPage, sizeOf } from './page-compressor.ts';

/** Appends the strings of rows `start .. end` that are not NULL, each after its length. */
function appendStrings({ nulls, view, starts, ends }: Vector, start: number, end: number, out: ByteSink): void {
  for (let row = start; row < end; row++)
    if (nulls === null || nulls[row] === 0) out.sized(view, starts[row]!, ends[row]!);
}

function appendFixed({ nulls, view }: Vector, start: number, end: number, width: number, out: ByteSink): void {
  let run = start;
  for (let row = start; nulls !== null && row < end; row++) {
    if (nulls[row] === 0) continue;
    out.copy(view, run * width, row * width);
    run = row + 1;
  }
  out.copy(view, run * width, end * width);
}

/** Appends a byte for each row, 1 for a value and 0 for NULL, and counts the NULLs. */
function appendLevels(nulls: Uint8Array, start: number, end: number, out: ByteSink): number {
  out.reserve(end - start);
  const { bytes, offset } = out;
  let values = 0;
  for (let row = start; row < end; row++) {
    const level = Number(nulls[row] === 0);
    bytes[offset + row - start] = level;
    values += level;
  }
  out.offset += end - start;
  return end - start - values;
}

/** Packs the sink's numbers of one or two bytes into `bits` each, in place, and pads them to a multiple of eight. */
function packBits(numbers: ByteSink, width: number, bits: number): Buffer {
  numbers.repeat(0, -numbers.offset & (8 * width - 1));
  const { view, offset: end } = numbers;
  let [to, pending, filled] = [0, 0, 0];
  for (let at = 0; at < end; at += width) {
    pending |= (width === 1 ? Number(view.getUint8(at) !== 0) : view.getUint16(at, true)) << filled;
    filled += bits;
    if (filled < 16) continue;
    view.setUint16(to, pending, true);
    to += 2;
    pending >>>= 16;
    filled -= 16;
  }
  if (filled > 0) view.setUint8(to++, pending);
  return numbers.bytes.subarray(0, to);
}

/** The numbers as one bit-packed run of Parquet's hybrid encoding, whose header counts groups of eight. */
function packedRun(numbers: ByteSink, width: number, bits: number): Uint8Array[] {
  const packed = packBits(numbers, width, bits);
  return [runHeader((packed.length / bits) * 2 + 1), packed];
}

function runHeader(value: number): Uint8Array {
  const writer = new ByteWriter(8);
  writer.appendVarInt(value);
  return writer.getBytes();
}

/** The definition levels of a flat column, after their length. `levels` may end before the last rows, which have values. */
function levelRuns(levels: ByteSink, rows: number, hasNulls: boolean): Uint8Array[] {
  if (hasNulls) levels.repeat(1, rows - levels.offset);
  const run = hasNulls ? packedRun(levels, 1, 1) : [runHeader(rows * 2), Buffer.from([1])];
  const size = Buffer.allocUnsafe(4);
  size.writeUInt32LE(sizeOf(run));
  return [size, ...run];
}

/** Sixteen little-endian bytes become big-endian ones. A UUID is two such halves, and stays in their order. */
function bigEndian(values: Buffer, isUuid: boolean): Buffer {
  const halves = new Int32Array(values.swap64().buffer, values.byteOffset, values.length / 4);
  for (let at = 0; !isUuid && at < halves.length; at += 4) {
    const first = halves[at]!;
    const second = halves[at + 1]!;
    halves[at] = halves[at + 2]!;
    halves[at + 1] = halves[at + 3]!;
    halves[at + 2] = first;
    halves[at + 3] = second;
  }
  return values;
}

/** Turns the values that were gathered into Parquet's plain encoding. It may change them. */
function plainValues(values: ByteSink, width: number, { type, logical_type }: SchemaElement): Buffer {
  if (type === 'BOOLEAN') return packBits(values, 1, 1);
  const bytes = values.bytes.subarray(0, values.offset);
  if (type === 'INT32') return resized(bytes, width, 4, true);
  return type === 'FIXED_LEN_BYTE_ARRAY' ? bigEndian(bytes, logical_type?.type === 'UUID') : bytes;
}

/** A page ends once it has this much, so that it is compressed while it is in the processor's cache. */
const PAGE_BYTES = 1 << 19;
const FIRST_CAPACITY = 1 << 8;

export interface Chunk {
  pages: Buffer[];
  /** Zero if it has no dictionary, which comes first. */
  dictionaryBytes: number;
  /** Lacks the chunk's place in the file. */
  metadata: Omit<ColumnMetaData, 'data_page_offset'>;
}

/** Gathers one flat column into pages, a row group at a time. A chunk's values go by a dictionary for as long as it has room. */
export class ChunkWriter {
  private readonly element: SchemaElement;
  /** Of a value in a Vector; zero for strings. */
  private readonly width: number;
  private readonly compressor: PageCompressor;
  private readonly values = new ByteSink(FIRST_CAPACITY);
  /** One for each row of the page, as far as the last vector that has `nulls`. */
  private readonly levels = new ByteSink(FIRST_CAPACITY);
  private pageRows = 0;
  private pageNulls = 0;
  /** While there is one, `values` are its entries. */
  private dictionary: ChunkDictionary | undefined;
  private hasDictionaryPage = false;
  private pages: Promise<StoredPage>[] = [];
  private bounds: (Bounds | undefined)[] = [];
  private rows = 0;
  private nulls = 0;

  constructor(element: SchemaElement, width: number, compressor: PageCompressor) {
    this.element = element;
    this.width = width;
    this.compressor = compressor;
  }

  /** Takes rows `start .. end`, and says how many bytes they are without a dictionary. */
  add(vector: Vector, start: number, end: number): number {
    const { values, width } = this;
    if (this.rows === 0) this.dictionary = dictionaryFor(width);
    const { dictionary } = this;
    const known = dictionary?.plainBytes ?? 0;
    const firstPlain = dictionary?.appendEntries(vector, start, end, values) ?? start;
    this.countRows(vector, start, firstPlain);
    if (firstPlain < end) this.endDictionary();
    const before = values.offset;
    if (width === 0) appendStrings(vector, firstPlain, end, values);
    else appendFixed(vector, firstPlain, end, width, values);
    this.countRows(vector, firstPlain, end);
    const added = (dictionary?.plainBytes ?? 0) - known + values.offset - before;
    if (values.offset >= PAGE_BYTES) this.endPage();
    return added;
  }

  /** Ends the chunk at once, so that the next can begin while this one is compressed. */
  async end(): Promise<Chunk> {
    this.endDictionary();
    this.endPage();
    const { element, pages, rows, nulls, bounds, hasDictionaryPage } = this;
    Object.assign(this, { pages: [], bounds: [], rows: 0, nulls: 0, hasDictionaryPage: false });
    const stored = await Promise.all(pages);
    const bytes = stored.map((page) => page.bytes);
    // A decimal's bounds are taken for its unscaled digits only if they are BigInts.
    const stated = (bounds.length > 0 ? bounds.reduce(mergeBounds) : undefined)?.map((bound) =>
      element.converted_type === 'DECIMAL' ? BigInt(bound as number) : bound,
    );
    const metadata: Chunk['metadata'] = {
      type: element.type!,
      encodings: hasDictionaryPage ? ['PLAIN', 'RLE', 'RLE_DICTIONARY'] : ['PLAIN', 'RLE'],
      path_in_schema: [element.name],
      codec: 'ZSTD',
      num_values: BigInt(rows),
      total_uncompressed_size: BigInt(stored.reduce((sum, page) => sum + page.uncompressedSize, 0)),
      total_compressed_size: BigInt(sizeOf(bytes)),
      statistics: { null_count: BigInt(nulls), min_value: stated?.[0], max_value: stated?.[1] },
    };
    return { pages: bytes, dictionaryBytes: hasDictionaryPage ? bytes[0]!.length : 0, metadata };
  }

  private countRows({ nulls }: Vector, start: number, end: number): void {
    if (nulls !== null && start < end) {
      this.levels.repeat(1, this.pageRows - this.levels.offset);
      this.pageNulls += appendLevels(nulls, start, end, this.levels);
    }
    this.pageRows += end - start;
    this.rows += end - start;
  }

  /** Stores the dictionary, unless its values were too seldom repeated to repay it. */
  private endDictionary(): void {
    const { dictionary, values } = this;
    if (!dictionary) return;
    if (this.pages.length === 0 && this.pageRows - this.pageNulls <= dictionary.size * 2) {
      const entries = new Uint16Array(values.bytes.buffer.slice(0, values.offset));
      values.offset = 0;
      dictionary.appendValues(entries, values);
    } else {
      this.endPage();
      const plain = plainValues(dictionary.values, this.width, this.element);
      const dictionary_page_header = { num_values: dictionary.size, encoding: 'PLAIN' } as const;
      this.bounds.push(plainBounds(plain, this.element));
      this.pages.unshift(this.compressor.store([plain], { type: 'DICTIONARY_PAGE', dictionary_page_header }));
      this.hasDictionaryPage = true;
    }
    this.dictionary = undefined;
  }

  private endPage(): void {
    const { element, values, levels, dictionary, pageRows, pageNulls } = this;
    if (pageRows === 0) return;
    const optional = element.repetition_type === 'OPTIONAL';
    if (pageNulls > 0 && !optional) throw new Error(`The column "${element.name}" is required, and was given a NULL.`);
    const parts = optional ? levelRuns(levels, pageRows, pageNulls > 0) : [];
    if (dictionary) {
      const bits = 32 - Math.clz32((dictionary.size - 1) | 1);
      parts.push(Buffer.from([bits]), ...packedRun(values, 2, bits));
    } else {
      const plain = plainValues(values, this.width, element);
      if (pageNulls < pageRows) this.bounds.push(plainBounds(plain, element));
      parts.push(plain);
    }
    const data_page_header = {
      num_values: pageRows,
      encoding: dictionary ? 'RLE_DICTIONARY' : 'PLAIN',
      definition_level_encoding: 'RLE',
      repetition_level_encoding: 'RLE',
    } as const;
    this.pages.push(this.compressor.store(parts, { type: 'DATA_PAGE', data_page_header }));
    this.nulls += pageNulls;
    values.offset = levels.offset = this.pageRows = this.pageNulls = 0;
  }
}
