import { appendFile, truncate } from 'node:fs/promises';
import { ConvertedTypes, FieldRepetitionTypes } from 'hyparquet/src/constants.js';
import { ByteWriter } from 'hyparquet-writer/src/bytewriter.js';
import { serializeTCompactProtocol, ThriftStruct } from 'hyparquet-writer/src/thrift.js';
import { type Block, sliceRows } from '../../codec/block.ts';
import { layoutOf, type Vector } from '../../codec/vector.ts';
import type { EngineContext, EngineSettings } from '../../engine/engine.ts';
import { prefersEngine } from '../../engine/local/native-package.ts';
import { holdsBytes } from '../../model/ch-family.ts';
import { partsOf } from '../../model/ch-nesting.ts';
import { bareType, type ChField, type ChType, isNullable } from '../../model/ch-type.ts';
import type { Column } from '../../model/column.ts';
import { localFile } from '../../stores/local.ts';
import { codecFor } from '../compression.ts';
import { timeDigits } from '../engine/stand-ins.ts';
import { asStandIns, assertRows, insertWithEngine } from '../engine/write.ts';
import type { WriteRequest } from '../writer.ts';
import { type FlatSchema, flatSchema, keyValuesOf, type WriteOptions, writeFlatParquet } from './flat-writer.ts';
import { readFooter, type Thrift, thriftChunks, thriftOf } from './footer.ts';

function hasNaN({ length, view, nulls }: Vector, kind: ChType['kind']): boolean {
  if (kind !== 'Float32' && kind !== 'Float64') return false;
  for (let row = 0; row < length; row++) {
    const value = kind === 'Float64' ? view.getFloat64(row * 8, true) : view.getFloat32(row * 4, true);
    if (Number.isNaN(value) && !nulls?.[row]) return true;
  }
  return false;
}

/** For each leaf, depth first. */
function leavesWithNaN(vector: Vector, type: ChType): boolean[] {
  const parts = partsOf(type);
  if (parts.length === 0) return [hasNaN(vector, bareType(type).kind)];
  return parts.flatMap((part, at) => leavesWithNaN(vector.children[at]!, part));
}

/**
 * The engine leaves NaN out of a chunk's bounds. To DuckDB, Spark and PostgreSQL it is the greatest value, so they
 * would skip rows that match. This notes the blocks that hold one, and takes the bounds off their chunks.
 */
class NanBounds {
  private readonly found: { start: number; end: number; leaves: number[] }[] = [];

  async *watch(blocks: AsyncIterable<Block>, columns: Column[]): AsyncGenerator<Block> {
    let start = 0;
    for await (const block of blocks) {
      const flags = columns.flatMap(({ type }, at) => leavesWithNaN(block.vectors[at]!, type));
      const leaves = flags.flatMap((flag, leaf) => (flag ? [leaf] : []));
      if (leaves.length > 0) this.found.push({ start, end: start + block.rows, leaves });
      start += block.rows;
      yield block;
    }
  }

  removeFrom(groups: Thrift[]): void {
    let [start, next] = [0, 0];
    for (const { field_1: chunks, field_3: rows } of groups) {
      const end = start + Number(rows);
      while (this.found[next] && this.found[next]!.end <= start) next++;
      for (let at = next; this.found[at] && this.found[at]!.start < end; at++) {
        for (const leaf of this.found[at]!.leaves) removeBounds((chunks as Thrift[])[leaf]!);
      }
      start = end;
    }
  }
}

/** Of a ColumnChunk's statistics only the count of NULLs stays. Its fields 6 and 7 lead to the bounds of each page. */
function removeBounds(chunk: Thrift): void {
  const metadata = chunk.field_3 as Thrift;
  metadata.field_12 = { field_3: (metadata.field_12 as Thrift | undefined)?.field_3 };
  chunk.field_6 = chunk.field_7 = undefined;
}

// The engine writes stand-in types, and its footer is then replaced by one with the true schema.
// A SchemaElement has these fields: 1 physical type, 2 length, 3 repetition, 4 name, 5 number of
// children, 6 converted type, 7 scale, 8 precision, 9 field id and 10 logical type.

type Repetition = (typeof FieldRepetitionTypes)[number];

const THRIFT_TRUE = 1;
const THRIFT_FALSE = 2;
const THRIFT_BYTE = 3;

function annotation(converted: (typeof ConvertedTypes)[number] | undefined, logical?: Thrift): Thrift {
  return { field_6: converted && ConvertedTypes.indexOf(converted), field_10: logical };
}

/** Thrift is read without its widths, and this is the one number in a schema that is a single byte. */
function integerAnnotation({ field_1: bits, field_2: signed }: Thrift): Thrift {
  const fields = new ThriftStruct([
    [1, THRIFT_BYTE, bits as number],
    [2, signed ? THRIFT_TRUE : THRIFT_FALSE, signed as boolean],
  ]);
  return { field_10: { field_10: fields } };
}

/** What must change in the annotation that the engine gave a leaf. */
function corrections(type: ChType, written: Thrift): Thrift {
  const logical = (written.field_10 ?? {}) as Thrift;
  if (type.kind === 'Time' || type.kind === 'Time64') {
    const unit = timeDigits(type) === 6 ? { field_2: {} } : { field_3: {} };
    return annotation(undefined, { field_7: { field_1: false, field_2: unit } });
  }
  if (type.kind === 'JSON' || type.meaning === 'json') return annotation('JSON', { field_12: {} });
  if (holdsBytes(type)) return annotation(undefined);
  if (type.meaning === 'interval') return annotation('INTERVAL');
  if (type.meaning === 'zoneless')
    return annotation(undefined, { field_8: { ...(logical.field_8 as Thrift), field_1: false } });
  if (type.kind === 'Nothing') return annotation(undefined, { field_11: {} });
  return logical.field_10 ? integerAnnotation(logical.field_10 as Thrift) : {};
}

function membersOf(type: ChType, types: ChType[]): ChField[] {
  const names = 'fields' in type ? type.fields.map(({ name }) => name) : ['x', 'y'];
  return types.map((member, index) => ({ name: names[index] || String(index + 1), type: member }));
}

/** States the true schema over the leaves that the engine wrote. It has the same levels as the engine's. */
class SchemaWriter {
  readonly elements: Thrift[] = [];
  readonly paths: string[][] = [];
  private readonly leaves: Thrift[];
  private readonly fieldIds: Iterator<number, undefined>;

  constructor(written: Thrift[], columns: Column[], fieldIds: number[] = []) {
    this.fieldIds = fieldIds.values();
    this.leaves = written.filter((element) => !element.field_5);
    this.elements.push({ field_4: 'schema', field_5: columns.length });
    for (const column of columns) this.field(column, []);
  }

  private field({ name, type }: ChField, parent: string[]): void {
    const path = [...parent, name];
    const bare = bareType(type);
    const layout = layoutOf(bare);
    const repetition = isNullable(type) ? 'OPTIONAL' : 'REQUIRED';
    if (layout.kind === 'tuple') {
      this.group(path, repetition, membersOf(bare, layout.fields));
    } else if (bare.kind === 'Map') {
      this.element(name, repetition, { field_5: 1, ...annotation('MAP', { field_2: {} }) });
      this.group([...path, 'key_value'], 'REPEATED', [
        { name: 'key', type: bare.key },
        { name: 'value', type: bare.value },
      ]);
    } else if (layout.kind === 'array') {
      this.element(name, repetition, { field_5: 1, ...annotation('LIST', { field_3: {} }) });
      this.group([...path, 'list'], 'REPEATED', [{ name: 'element', type: layout.item }]);
    } else {
      const written = this.leaves[this.paths.length]!;
      this.element(name, repetition, { ...written, ...corrections(bare, written) });
      this.paths.push(path);
    }
  }

  private group(path: string[], repetition: Repetition, members: ChField[]): void {
    this.element(path.at(-1)!, repetition, { field_5: members.length });
    for (const member of members) this.field(member, path);
  }

  private element(name: string, repetition: Repetition, rest: Thrift): void {
    // The repeated level of a list or a map is no field of the table's.
    const field_9 = repetition === 'REPEATED' ? undefined : this.fieldIds.next().value;
    this.elements.push(inOrder({ ...rest, field_3: FieldRepetitionTypes.indexOf(repetition), field_4: name, field_9 }));
  }
}

function inOrder(struct: Thrift): Thrift {
  const numberOf = ([key]: [string, unknown]): number => Number(key.slice('field_'.length));
  return Object.fromEntries(Object.entries(struct).sort((a, b) => numberOf(a) - numberOf(b)));
}

/** Replaces the footer of a file that the engine wrote from these columns' stand-ins. Gives its rows. */
async function replaceFooter(request: WriteRequest, nans: NanBounds): Promise<number> {
  const { path, columns, iceberg } = request;
  const file = await localFile(path);
  const footer = await readFooter(file);
  const thrift = thriftOf(footer);
  nans.removeFrom(thrift.field_4 as Thrift[]);
  const schema = new SchemaWriter(thrift.field_2 as Thrift[], columns, iceberg?.fieldIds);
  for (const chunks of thriftChunks(thrift))
    for (const [leaf, chunk] of chunks.entries()) chunk.field_3 = schema.paths[leaf];
  // A row group's ordinal is optional, and of a width that cannot be written back.
  for (const group of thrift.field_4 as Thrift[]) group.field_7 = undefined;
  const keyValues = keyValuesOf(request)?.map(({ key, value }) => ({ field_1: key, field_2: value }));
  const writer = new ByteWriter();
  serializeTCompactProtocol(writer, inOrder({ ...thrift, field_2: schema.elements, field_5: keyValues }));
  writer.appendUint32(writer.offset);
  await truncate(path, file.size - footer.bytes.length);
  await appendFile(path, Buffer.concat([writer.getBytes(), Buffer.from('PAR1')]));
  return Number(footer.metadata.num_rows);
}

const LEVEL = 1;
const GROUP_ROWS = 1 << 17;
/** Before compression. The engine holds a few row groups in memory. */
const GROUP_BYTES = 64 << 20;

function engineSettings(request: WriteRequest, { groupRows, groupBytes, level }: WriteOptions): EngineSettings {
  return {
    output_format_parquet_compression_method: codecFor(request, 'zstd'),
    output_format_compression_level: level,
    output_format_parquet_row_group_size: groupRows,
    output_format_parquet_row_group_size_bytes: groupBytes,
    // Bloom filters take longer to build than the data takes to write.
    output_format_parquet_write_bloom_filter: 0,
    // A column of distinct values gives up on its dictionary sooner.
    output_format_parquet_max_dictionary_size: 1 << 17,
    output_format_parquet_geometadata: 0,
  };
}

/** The engine ends a row group only between blocks, so a block that would overfill one is split. */
async function* inGroups(blocks: AsyncIterable<Block>, groupRows: number): AsyncGenerator<Block> {
  let filled = 0;
  for await (const block of blocks) {
    for (let done = 0; done < block.rows; ) {
      const rows = Math.min(block.rows - done, groupRows - filled);
      yield rows === block.rows ? block : sliceRows(block, done, done + rows);
      done += rows;
      filled = (filled + rows) % groupRows;
    }
  }
}

async function writeWithEngine(request: WriteRequest, options: WriteOptions, context: EngineContext): Promise<void> {
  const { columns, target } = request;
  const nans = new NanBounds();
  const grouped = target.rowGroupSize ? inGroups(request.blocks, options.groupRows) : request.blocks;
  const write = asStandIns(request, engineSettings(request, options));
  const sent = await insertWithEngine({ ...request, blocks: nans.watch(grouped, columns) }, write, context);
  assertRows(await replaceFooter(request, nans), sent);
}

/** Undefined for a file that the engine writes. */
export function ownSchema(
  request: Omit<WriteRequest, 'path' | 'blocks'>,
  context: EngineContext,
): FlatSchema | undefined {
  if (prefersEngine(context) || codecFor(request, 'zstd') !== 'zstd') return undefined;
  return flatSchema(request.columns, request.iceberg?.fieldIds);
}

export default async function writeParquet(request: WriteRequest, context: EngineContext): Promise<void> {
  const { rowGroupSize: groupRows = GROUP_ROWS, compressionLevel: level = LEVEL } = request.target;
  const options = { groupRows, groupBytes: GROUP_BYTES, level };
  const schema = ownSchema(request, context);
  if (!schema) return writeWithEngine(request, options, context);
  context.log({ level: 'debug', origin: 'job', message: 'Writing Parquet without the engine' });
  await writeFlatParquet(request, schema, options);
}
