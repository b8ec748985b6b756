import type { ColumnMetaData, SchemaElement } from 'hyparquet';
import { ByteSink } from '../../codec/byte-sink.ts';
import { type Vector, widthOf } from '../../codec/vector.ts';
import type { Column } from '../../model/column.ts';
import { resized } from '../vectors.ts';
import { bitsFor, packBits, packedRun } from './bit-packing.ts';
import { type Bounds, mergeBounds, plainBounds } from './bounds.ts';
import { type ChunkDictionary, dictionaryFor } from './dictionaries.ts';
import { type Levels, levelsFor, nestedTypes, type Stretch } from './levels.ts';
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

/** Gathers one column into pages, a row group at a time. A chunk's values go by a dictionary for as long as it has room. */
export class ChunkWriter {
  private readonly path: string[];
  /** The leaf's. */
  private readonly element: SchemaElement;
  /** Of a value in a Vector; zero for strings. */
  private readonly width: number;
  private readonly compressor: PageCompressor;
  private readonly values = new ByteSink(FIRST_CAPACITY);
  private readonly levels: Levels;
  /** While there is one, `values` are its entries. */
  private dictionary: ChunkDictionary | undefined;
  private hasDictionaryPage = false;
  private pages: Promise<StoredPage>[] = [];
  private bounds: (Bounds | undefined)[] = [];
  /** Of the pages that have ended. */
  private entries = 0;
  private blanks = 0;

  /** `elements` lead from the column down to its leaf. */
  constructor(column: Column, elements: SchemaElement[], compressor: PageCompressor) {
    this.path = elements.map(({ name }) => name);
    this.element = elements.at(-1)!;
    this.width = widthOf(nestedTypes(column.type).at(-1)!);
    this.levels = levelsFor(column);
    this.compressor = compressor;
  }

  /** Takes some rows, and says how many bytes they are without a dictionary. */
  add(rows: Stretch): number {
    const { values, levels } = this;
    if (this.entries + levels.entries === 0) this.dictionary = dictionaryFor(this.width);
    const items = levels.valuesOf(rows);
    const added = this.addEntries(items) ?? this.addPlain(items);
    const before = levels.bytes;
    levels.add(rows);
    const ofLevels = levels.bytes - before;
    if (values.offset + levels.bytes >= PAGE_BYTES) this.endPage();
    return added + ofLevels;
  }

  /** Ends the chunk at once, so that the next can begin while this one is compressed. */
  async end(): Promise<Chunk> {
    this.endDictionary();
    this.endPage();
    const { element, pages, entries, blanks, bounds, hasDictionaryPage } = this;
    Object.assign(this, { pages: [], bounds: [], entries: 0, blanks: 0, hasDictionaryPage: false });
    const stored = await Promise.all(pages);
    const bytes = stored.map((page) => page.bytes);
    // A decimal's bounds are taken for its unscaled digits only if they are BigInts.
    const stated = (bounds.length > 0 ? bounds.reduce(mergeBounds) : undefined)?.map((bound) =>
      element.converted_type === 'DECIMAL' ? BigInt(bound as number) : bound,
    );
    const metadata: Chunk['metadata'] = {
      type: element.type!,
      encodings: hasDictionaryPage ? ['PLAIN', 'RLE', 'RLE_DICTIONARY'] : ['PLAIN', 'RLE'],
      path_in_schema: this.path,
      codec: 'ZSTD',
      num_values: BigInt(entries),
      total_uncompressed_size: BigInt(stored.reduce((sum, page) => sum + page.uncompressedSize, 0)),
      total_compressed_size: BigInt(sizeOf(bytes)),
      statistics: { null_count: BigInt(blanks), min_value: stated?.[0], max_value: stated?.[1] },
    };
    return { pages: bytes, dictionaryBytes: hasDictionaryPage ? bytes[0]!.length : 0, metadata };
  }

  /** All the values or none, so that a page ends between two rows. Undefined for none. */
  private addEntries({ vector, start, end }: Stretch): number | undefined {
    const { dictionary, values } = this;
    if (!dictionary) return undefined;
    const [offset, plainBytes] = [values.offset, dictionary.plainBytes];
    if (dictionary.appendEntries(vector, start, end, values)) return dictionary.plainBytes - plainBytes;
    values.offset = offset;
    this.endDictionary();
    return undefined;
  }

  private addPlain({ vector, start, end }: Stretch): number {
    const { values, width } = this;
    const before = values.offset;
    if (width === 0) appendStrings(vector, start, end, values);
    else appendFixed(vector, start, end, width, values);
    return values.offset - before;
  }

  /** Stores the dictionary, unless its values were too seldom repeated to repay it. */
  private endDictionary(): void {
    const { dictionary, values } = this;
    if (!dictionary) return;
    if (this.pages.length === 0 && this.levels.entries - this.levels.blanks <= dictionary.size * 2) {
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
    const { element, values, levels } = this;
    const { entries, blanks } = levels;
    if (entries === 0) return;
    // Empty lists may fill a page before there is any value, and an empty dictionary is none.
    if (this.dictionary?.size === 0) this.dictionary = undefined;
    const { dictionary } = this;
    const parts = levels.take();
    if (dictionary) {
      const bits = bitsFor(dictionary.size - 1);
      parts.push(Buffer.from([bits]), ...packedRun(values, 2, bits));
    } else {
      const plain = plainValues(values, this.width, element);
      if (blanks < entries) this.bounds.push(plainBounds(plain, element));
      parts.push(plain);
    }
    const data_page_header = {
      num_values: entries,
      encoding: dictionary ? 'RLE_DICTIONARY' : 'PLAIN',
      definition_level_encoding: 'RLE',
      repetition_level_encoding: 'RLE',
    } as const;
    this.pages.push(this.compressor.store(parts, { type: 'DATA_PAGE', data_page_header }));
    this.entries += entries;
    this.blanks += blanks;
    values.offset = 0;
  }
}
