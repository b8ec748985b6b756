import { open } from 'node:fs/promises';
import type { FileMetaData, RowGroup, SchemaElement } from 'hyparquet';
import { ByteWriter } from 'hyparquet-writer/src/bytewriter.js';
import { writeMetadata } from 'hyparquet-writer/src/metadata.js';
import { release } from '../../codec/byte-sink.ts';
import { widthOf } from '../../codec/vector.ts';
import { holdsBytes } from '../../model/ch-family.ts';
import { bareType, type ChType, isNullable } from '../../model/ch-type.ts';
import type { Column } from '../../model/column.ts';
import { geoMetadata } from '../annotations/geo.ts';
import { postgresMetadata } from '../annotations/postgres.ts';
import type { WriteRequest } from '../writer.ts';
import { type Chunk, ChunkWriter } from './chunk-writer.ts';
import { joined, PageCompressor } from './page-compressor.ts';

type ElementType = Omit<SchemaElement, 'name'>;

const TIME_UNITS: Record<number, 'MILLIS' | 'MICROS' | 'NANOS'> = { 3: 'MILLIS', 6: 'MICROS', 9: 'NANOS' };

function decimal(precision: number, scale: number): ElementType | undefined {
  const annotation = {
    converted_type: 'DECIMAL',
    precision,
    scale,
    logical_type: { type: 'DECIMAL', precision, scale },
  } as const;
  if (precision <= 18) return { type: precision <= 9 ? 'INT32' : 'INT64', ...annotation };
  return precision <= 38 ? { type: 'FIXED_LEN_BYTE_ARRAY', type_length: 16, ...annotation } : undefined;
}

function timestamp(precision: number, isAdjustedToUTC: boolean): ElementType | undefined {
  const unit = TIME_UNITS[precision];
  if (!unit) return undefined;
  const converted_type = isAdjustedToUTC && unit !== 'NANOS' ? (`TIMESTAMP_${unit}` as const) : undefined;
  return { type: 'INT64', converted_type, logical_type: { type: 'TIMESTAMP', isAdjustedToUTC, unit } };
}

function text(type: ChType): ElementType {
  if (holdsBytes(type)) return { type: 'BYTE_ARRAY' };
  if (type.meaning === 'json') return { type: 'BYTE_ARRAY', converted_type: 'JSON', logical_type: { type: 'JSON' } };
  return { type: 'BYTE_ARRAY', converted_type: 'UTF8', logical_type: { type: 'STRING' } };
}

function elementOf(type: ChType): ElementType | undefined {
  switch (type.kind) {
    case 'Bool':
      return { type: 'BOOLEAN' };
    case 'Int':
      if (!type.signed || type.bits > 64) return undefined;
      if (type.bits === 8 || type.bits === 16) return { type: 'INT32', converted_type: `INT_${type.bits}` };
      return { type: type.bits === 32 ? 'INT32' : 'INT64' };
    case 'Float32':
      return { type: 'FLOAT' };
    case 'Float64':
      return { type: 'DOUBLE' };
    case 'Decimal':
      return decimal(type.precision, type.scale);
    case 'Date32':
      return { type: 'INT32', converted_type: 'DATE', logical_type: { type: 'DATE' } };
    case 'DateTime64':
      return timestamp(type.precision, type.meaning !== 'zoneless');
    case 'Time64':
      return type.precision === 6
        ? { type: 'INT64', logical_type: { type: 'TIME', isAdjustedToUTC: false, unit: 'MICROS' } }
        : undefined;
    case 'UUID':
      return { type: 'FIXED_LEN_BYTE_ARRAY', type_length: 16, logical_type: { type: 'UUID' } };
    case 'String':
      return text(type);
    default:
      return undefined;
  }
}

/** The columns' schema, if Parquet stores every one of them much as a Vector does. */
export function flatElements(columns: Column[], fieldIds?: number[]): SchemaElement[] | undefined {
  const elements = columns.flatMap(({ name, type }, at): SchemaElement[] => {
    const element = elementOf(bareType(type));
    const repetition_type = isNullable(type) ? 'OPTIONAL' : 'REQUIRED';
    return element ? [{ name, repetition_type, field_id: fieldIds?.[at], ...element }] : [];
  });
  return elements.length === columns.length ? elements : undefined;
}

const MAGIC = Buffer.from('PAR1');

export interface WriteOptions {
  groupRows: number;
  groupBytes: number;
  /** Of the codec. */
  level: number;
}

interface Group {
  rows: number;
  chunks: Promise<Chunk>[];
}

async function* rowGroups(
  { blocks, columns }: WriteRequest,
  elements: SchemaElement[],
  options: WriteOptions,
): AsyncGenerator<Group> {
  const compressor = new PageCompressor(options.level);
  const writers = elements.map((element, at) => new ChunkWriter(element, widthOf(columns[at]!.type), compressor));
  let [rows, bytes] = [0, 0];
  async function endGroup(): Promise<Group> {
    const group: Group = { rows, chunks: [] };
    for (const writer of writers) {
      await compressor.ready();
      const chunk = writer.end();
      chunk.catch(() => {});
      group.chunks.push(chunk);
    }
    [rows, bytes] = [0, 0];
    return group;
  }
  for await (const { vectors, rows: size } of blocks) {
    for (let start = 0; start < size; ) {
      const end = Math.min(size, start + options.groupRows - rows);
      for (const [at, writer] of writers.entries()) {
        if (compressor.isBusy) await compressor.ready();
        bytes += writer.add(vectors[at]!, start, end);
      }
      rows += end - start;
      start = end;
      if (rows === options.groupRows || bytes >= options.groupBytes) yield endGroup();
    }
  }
  if (rows > 0) yield endGroup();
}

/** What the footer says of the columns beyond Parquet's own types. */
export function keyValuesOf({ columns, iceberg }: WriteRequest): { key: string; value: string }[] | undefined {
  const geo = geoMetadata(columns);
  const pairs = [...(geo ? [['geo', geo] as const] : []), ...postgresMetadata(columns)];
  if (iceberg) pairs.push(['iceberg.schema', iceberg.schema]);
  return pairs.length > 0 ? pairs.map(([key, value]) => ({ key, value })) : undefined;
}

function footerOf(request: WriteRequest, elements: SchemaElement[], groups: RowGroup[]): Uint8Array {
  const metadata: FileMetaData = {
    version: 1,
    created_by: 'Sluice',
    schema: [{ name: 'schema', num_children: elements.length }, ...elements],
    num_rows: groups.reduce((sum, group) => sum + group.num_rows, 0n),
    row_groups: groups,
    key_value_metadata: keyValuesOf(request),
    metadata_length: 0,
  };
  const writer = new ByteWriter();
  // The writer has its own copy of hyparquet's types.
  writeMetadata(writer, metadata as Parameters<typeof writeMetadata>[1]);
  return writer.getBytes();
}

/** Writes flat columns in zstd, without the engine. */
export async function writeFlatParquet(
  request: WriteRequest,
  elements: SchemaElement[],
  options: WriteOptions,
): Promise<void> {
  await using file = await open(request.path, 'wx');
  const groups: RowGroup[] = [];
  let offset = BigInt(MAGIC.length);

  async function store({ rows, chunks }: Group): Promise<void> {
    const group: RowGroup = { columns: [], total_byte_size: 0n, num_rows: BigInt(rows) };
    const stored = await Promise.all(chunks);
    for (const { metadata, dictionaryBytes } of stored) {
      const dictionary_page_offset = dictionaryBytes > 0 ? offset : undefined;
      const meta_data = { ...metadata, dictionary_page_offset, data_page_offset: offset + BigInt(dictionaryBytes) };
      group.columns.push({ file_offset: offset, meta_data });
      group.total_byte_size += metadata.total_uncompressed_size;
      offset += metadata.total_compressed_size;
    }
    groups.push(group);
    const pages = stored.flatMap((chunk) => chunk.pages);
    const bytes = joined(pages);
    pages.forEach(release);
    await file.appendFile(bytes);
    release(bytes);
  }

  await file.appendFile(MAGIC);
  // One row group is stored while the next is gathered.
  let storing = Promise.resolve();
  for await (const group of rowGroups(request, elements, options)) {
    await storing;
    storing = store(group);
    storing.catch(() => {});
  }
  await storing;
  await file.appendFile(Buffer.concat([footerOf(request, elements, groups), MAGIC]));
}
