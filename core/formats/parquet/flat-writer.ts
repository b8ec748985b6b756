import { open } from 'node:fs/promises';
import type { FileMetaData, RowGroup, SchemaElement } from 'hyparquet';
import { ByteWriter } from 'hyparquet-writer/src/bytewriter.js';
import { writeMetadata } from 'hyparquet-writer/src/metadata.js';
import { release } from '../../codec/byte-sink.ts';
import { holdsBytes } from '../../model/ch-family.ts';
import { bareType, type ChType, isNullable } from '../../model/ch-type.ts';
import type { Column } from '../../model/column.ts';
import { geoMetadata } from '../annotations/geo.ts';
import { postgresMetadata } from '../annotations/postgres.ts';
import type { WriteRequest } from '../writer.ts';
import { type Chunk, ChunkWriter } from './chunk-writer.ts';
import { nestedTypes } from './levels.ts';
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

const LIST = { num_children: 1, converted_type: 'LIST', logical_type: { type: 'LIST' } } as const;

/** For each column, the elements from its own down to its leaf. */
export type FlatSchema = SchemaElement[][];

/** The columns' schema, if each is a value that Parquet stores much as a Vector does, or lists of such. */
export function flatSchema(columns: Column[], fieldIds: number[] = []): FlatSchema | undefined {
  const ids = fieldIds.values();
  const schema: FlatSchema = [];
  for (const column of columns) {
    const types = nestedTypes(column.type);
    const leaf = elementOf(bareType(types.at(-1)!));
    if (!leaf) return undefined;
    const elements = types.flatMap((type, depth): SchemaElement[] => {
      const name = depth === 0 ? column.name : 'element';
      const field = {
        name,
        repetition_type: isNullable(type) ? 'OPTIONAL' : 'REQUIRED',
        field_id: ids.next().value,
      } as const;
      if (depth === types.length - 1) return [{ ...field, ...leaf }];
      return [
        { ...field, ...LIST },
        { name: 'list', repetition_type: 'REPEATED', num_children: 1 },
      ];
    });
    schema.push(elements);
  }
  return schema;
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
  schema: FlatSchema,
  options: WriteOptions,
): AsyncGenerator<Group> {
  const compressor = new PageCompressor(options.level);
  const writers = columns.map((column, at) => new ChunkWriter(column, schema[at]!, compressor));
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
        bytes += writer.add({ vector: vectors[at]!, start, end });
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

function footerOf(request: WriteRequest, schema: FlatSchema, groups: RowGroup[]): Uint8Array {
  const metadata: FileMetaData = {
    version: 1,
    created_by: 'Sluice',
    schema: [{ name: 'schema', num_children: schema.length }, ...schema.flat()],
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

/** Writes flat columns and lists in zstd, without the engine. */
export async function writeFlatParquet(
  request: WriteRequest,
  schema: FlatSchema,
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
  for await (const group of rowGroups(request, schema, options)) {
    await storing;
    storing = store(group);
    storing.catch(() => {});
  }
  await storing;
  await file.appendFile(Buffer.concat([footerOf(request, schema, groups), MAGIC]));
}
