import { type ColumnMetaData, parquetSchema, type SchemaElement, type SchemaTree } from 'hyparquet';
import { valueSpeller } from '../../codec/preview.ts';
import type { ParquetChunk, ParquetNode, ParquetSummary } from '../../model/inspection.ts';
import { type ParquetFile, type Thrift, thriftChunks, thriftOf } from './footer.ts';
import { type Leaf, leavesOf } from './schema.ts';
import { decodeBound } from './statistics.ts';

const LONGEST_BOUND = 120;

function logicalName({ logical_type, converted_type, precision, scale }: SchemaElement): string | undefined {
  if (!logical_type?.type)
    return converted_type === 'DECIMAL' ? `DECIMAL(${precision}, ${scale ?? 0})` : converted_type;
  switch (logical_type.type) {
    case 'DECIMAL':
      return `DECIMAL(${logical_type.precision}, ${logical_type.scale})`;
    case 'INTEGER':
      return `${logical_type.isSigned ? 'INT' : 'UINT'}_${logical_type.bitWidth}`;
    case 'TIME':
    case 'TIMESTAMP':
      return `${logical_type.type}(${logical_type.unit}, ${logical_type.isAdjustedToUTC ? 'UTC' : 'local'})`;
    default:
      return logical_type.type;
  }
}

function nodeOf({ element, children }: SchemaTree): ParquetNode {
  return {
    name: element.name,
    repetition: element.repetition_type,
    physical: element.type_length ? `${element.type}(${element.type_length})` : element.type,
    logical: logicalName(element),
    children: children.map(nodeOf),
  };
}

function boundSpeller(leaf: Leaf): (bound: unknown) => string | undefined {
  let spell: ReturnType<typeof valueSpeller> | undefined;
  return (bound) => {
    const value = decodeBound(bound, leaf);
    try {
      spell ??= value && valueSpeller(leaf.type, LONGEST_BOUND);
      return (value && spell!(value, 0)) ?? undefined;
    } catch {
      // A bound need not be a value that its type can spell.
      return undefined;
    }
  };
}

function chunkOf(chunk: ColumnMetaData, stored: Thrift, spell: (bound: unknown) => string | undefined): ParquetChunk {
  const statistics = stored.field_12 as Thrift | undefined;
  const nulls = chunk.statistics?.null_count;
  return {
    path: chunk.path_in_schema.join('.'),
    codec: chunk.codec,
    encodings: chunk.encodings,
    compressedBytes: Number(chunk.total_compressed_size),
    uncompressedBytes: Number(chunk.total_uncompressed_size),
    nulls: nulls === undefined ? undefined : Number(nulls),
    min: spell(statistics?.field_6 ?? statistics?.field_2),
    max: spell(statistics?.field_5 ?? statistics?.field_1),
  };
}

export function summarize(parquet: ParquetFile): ParquetSummary {
  const { footer, fields, groups } = parquet;
  const { metadata } = footer;
  const spellers = fields.flatMap(({ node }) => leavesOf(node)).map(boundSpeller);
  const stored = thriftChunks(thriftOf(footer));
  return {
    createdBy: metadata.created_by,
    keyValues: Object.fromEntries(footer.keyValues),
    schema: parquetSchema(metadata).children.map(nodeOf),
    rowGroups: groups.map((group, at) => {
      const chunks = group.columns.map((chunk, leaf) => chunkOf(chunk.meta_data!, stored[at]![leaf]!, spellers[leaf]!));
      const bytes = chunks.reduce((sum, chunk) => sum + chunk.compressedBytes, 0);
      return { rows: Number(group.num_rows), bytes, chunks };
    }),
  };
}
