import { promisify } from 'node:util';
import zlib from 'node:zlib';
import type { ColumnMetaData, SchemaElement } from 'hyparquet';
import { ByteWriter } from 'hyparquet-writer/src/bytewriter.js';
import { writePageHeader } from 'hyparquet-writer/src/datapage.js';
import { writeRleBitPackedHybrid } from 'hyparquet-writer/src/encoding.js';
import { ByteSink } from '../../../codec/byte-sink.ts';
import type { Vector } from '../../../codec/vector.ts';
import { type Bounds, boundsOf, mergeBounds } from './bounds.ts';
import { appendValues, plainValues } from './plain.ts';

const PAGE_BYTES = 1 << 20;
const FIRST_CAPACITY = 1 << 12;

const zstd = promisify(zlib.zstdCompress);

interface StoredPage {
  parts: Uint8Array[];
  uncompressedSize: number;
}

export interface Chunk {
  parts: Uint8Array[];
  /** Lacks the chunk's place in the file. */
  metadata: Omit<ColumnMetaData, 'data_page_offset'>;
}

/** The definition levels of a flat column, after their length: 1 for a value and 0 for NULL. */
function levelBytes(levels: Uint8Array, hasNulls: boolean): Uint8Array {
  const writer = new ByteWriter();
  writer.appendUint32(0);
  if (hasNulls) writeRleBitPackedHybrid(writer, levels, 1);
  else {
    writer.appendVarInt(levels.length << 1);
    writer.appendUint8(1);
  }
  writer.view.setUint32(0, writer.offset - 4, true);
  return writer.getBytes();
}

async function storePage(page: Buffer, rows: number, level: number): Promise<StoredPage> {
  const params = { [zlib.constants.ZSTD_c_compressionLevel]: level };
  // With room for the whole result, the thread pool does the page in one step.
  const room = { chunkSize: page.length + (page.length >> 6) + 1024, pledgedSrcSize: page.length };
  const body = Buffer.from(await zstd(page, { params, ...room }));
  const header = new ByteWriter();
  writePageHeader(header, {
    type: 'DATA_PAGE',
    uncompressed_page_size: page.length,
    compressed_page_size: body.length,
    crc: zlib.crc32(body) | 0,
    data_page_header: {
      num_values: rows,
      encoding: 'PLAIN',
      definition_level_encoding: 'RLE',
      repetition_level_encoding: 'RLE',
    },
  });
  return { parts: [header.getBytes(), body], uncompressedSize: header.offset + page.length };
}

/** Gathers one flat column into pages, which are compressed in the background, a row group at a time. */
export class ChunkWriter {
  private readonly element: SchemaElement;
  /** Of a value in a Vector; zero for strings. */
  private readonly width: number;
  private readonly level: number;
  private readonly values = new ByteSink(FIRST_CAPACITY);
  /** One for each row of the page. */
  private readonly levels = new ByteSink(FIRST_CAPACITY);
  private pageNulls = 0;
  private pages: Promise<StoredPage>[] = [];
  private bounds: (Bounds | undefined)[] = [];
  private nulls = 0;

  constructor(element: SchemaElement, width: number, level: number) {
    this.element = element;
    this.width = width;
    this.level = level;
  }

  /** Takes rows `start .. end`, and says how many bytes they are. */
  add(vector: Vector, start: number, end: number): number {
    const { values, levels } = this;
    const { nulls } = vector;
    const before = values.offset;
    appendValues(vector, start, end, this.width, values);
    levels.reserve(end - start);
    const { bytes, offset } = levels;
    bytes.fill(1, offset, offset + end - start);
    for (let row = start; nulls !== null && row < end; row++) {
      if (nulls[row] === 0) continue;
      bytes[offset + row - start] = 0;
      this.pageNulls++;
    }
    levels.offset += end - start;
    const added = values.offset - before;
    if (values.offset >= PAGE_BYTES) this.endPage();
    return added;
  }

  /** Ends the chunk at once, so that the next can begin while this one is compressed. */
  async end(rows: number): Promise<Chunk> {
    this.endPage();
    const { element, pages, nulls, bounds } = this;
    Object.assign(this, { pages: [], bounds: [], nulls: 0 });
    const stored = await Promise.all(pages);
    const parts = stored.flatMap((page) => page.parts);
    // A decimal's bounds are taken for its unscaled digits only if they are BigInts.
    const stated = (bounds.length > 0 ? bounds.reduce(mergeBounds) : undefined)?.map((bound) =>
      element.converted_type === 'DECIMAL' ? BigInt(bound as number) : bound,
    );
    const metadata: Chunk['metadata'] = {
      type: element.type!,
      encodings: ['PLAIN', 'RLE'],
      path_in_schema: [element.name],
      codec: 'ZSTD',
      num_values: BigInt(rows),
      total_uncompressed_size: BigInt(stored.reduce((sum, page) => sum + page.uncompressedSize, 0)),
      total_compressed_size: BigInt(parts.reduce((sum, part) => sum + part.length, 0)),
      statistics: { null_count: BigInt(nulls), min_value: stated?.[0], max_value: stated?.[1] },
    };
    return { parts, metadata };
  }

  private endPage(): void {
    const { element, values, levels, pageNulls } = this;
    const rows = levels.offset;
    if (rows === 0) return;
    const optional = element.repetition_type === 'OPTIONAL';
    if (pageNulls > 0 && !optional) throw new Error(`The column "${element.name}" is required, and was given a NULL.`);
    const plain = plainValues(values.bytes.subarray(0, values.offset), this.width, element);
    if (pageNulls < rows) this.bounds.push(boundsOf(plain, element));
    const definitions = optional ? [levelBytes(levels.bytes.subarray(0, rows), pageNulls > 0)] : [];
    this.pages.push(storePage(Buffer.concat([...definitions, plain]), rows, this.level));
    this.nulls += pageNulls;
    values.offset = levels.offset = this.pageNulls = 0;
  }
}
