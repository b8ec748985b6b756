import { type Block, selectRows } from '../../codec/block.ts';
import { rowsWhere } from '../../codec/conditions.ts';
import { valueSpeller } from '../../codec/preview.ts';
import type { EngineContext } from '../../engine/engine.ts';
import { readsWithEngine } from '../../engine/local/native-package.ts';
import { advice, option } from '../../model/advice.ts';
import { SluiceError } from '../../model/errors.ts';
import { type Reading, sumReadings } from '../../model/result.ts';
import { damaged } from '../../stores/damage.ts';
import { openParquet, type ParquetFile } from '../parquet/footer.ts';
import { constantVector, type Scalar } from '../scalars.ts';
import { filesFrom, type ReadOptions, type Source, type SourcePart } from '../source.ts';
import { columnOf, projectedBlocks } from './projection.ts';
import type { DataFile, Deletes, LakeField, LakeTable } from './table.ts';

const FILES_AHEAD = 8;

/** Of each file's last read. A table shares them with its parts, which a filter reads in its place. */
type Readings = Map<DataFile, Reading[]>;

async function openData(file: DataFile): Promise<ParquetFile> {
  const parquet = await openParquet(await file.open());
  if (parquet.rows === (file.rows ?? parquet.rows)) return parquet;
  throw damaged(file.url, "the table's", `it has ${parquet.rows} rows, and the table counts ${file.rows}`);
}

/** Fetches the next few footers while a file is read, which hides a store's delay. */
async function* opened(files: DataFile[], ahead: number): AsyncGenerator<[DataFile, ParquetFile]> {
  const opening: Promise<ParquetFile>[] = [];
  for (const [index, file] of files.entries()) {
    for (const next of files.slice(index + opening.length, index + ahead)) {
      opening.push(openData(next));
      opening.at(-1)!.catch(() => undefined);
    }
    yield [file, await opening.shift()!];
  }
}

function withoutDeleted(block: Block, deletes: Deletes): Block {
  const first = block.origin!.firstRow - 1;
  const kept = rowsWhere(block.rows, (row) => !deletes.positions[first + row] && !deletes.hasDeletedKey?.(block, row));
  const { length } = deletes.fields;
  const wanted = { ...block, columns: block.columns.slice(length), vectors: block.vectors.slice(length) };
  return kept.length === block.rows ? wanted : selectRows(wanted, kept);
}

async function* blocksOf(
  table: LakeTable,
  readings: Readings,
  options: ReadOptions,
  context: EngineContext,
): AsyncGenerator<Block> {
  const fields = table.fields.filter(({ name }) => options.columns?.includes(name) ?? true);
  const columns = fields.map(columnOf);
  let missing = options.limit ?? Number.POSITIVE_INFINITY;
  const { files, start } = filesFrom(table.files, ({ rows }) => rows!, options.start);
  for await (const [file, parquet] of opened(files, options.limit ? 1 : FILES_AHEAD)) {
    const deletes = await file.deletes?.(parquet.rows);
    const needed = [...(deletes?.fields ?? []), ...fields];
    const limit = deletes || missing === Number.POSITIVE_INFINITY ? undefined : missing;
    readings.delete(file);
    for await (const [stored, ofFile] of projectedBlocks(parquet, needed, context, {
      partition: file.partition,
      start: file === files[0] ? start : 0,
      limit,
    })) {
      if (ofFile) readings.set(file, ofFile);
      const block = deletes ? withoutDeleted(stored, deletes) : stored;
      if (block.rows > 0) yield { ...block, columns };
      missing -= block.rows;
      if (missing <= 0) return;
    }
  }
}

/** The table with a column that holds the URL of each row's data file. */
export function withFileColumn(table: LakeTable, name: string): LakeTable {
  if (table.fields.some((field) => field.name === name)) {
    throw new SluiceError(
      'invalid_option',
      `The table has its own column "${name}".`,
      advice`Rename ${option('file-column')}.`,
    );
  }
  const field: LakeField = { name, type: { kind: 'String' }, children: [] };
  const files = table.files.map((file) => ({ ...file, partition: new Map(file.partition).set(field, file.url) }));
  return { ...table, fields: [...table.fields, field], files };
}

function spelledBounds(file: DataFile, fields: LakeField[]): ReturnType<SourcePart['bounds']> {
  const spelled = fields.flatMap((field) => {
    const only = file.partition.get(field);
    const [min, max] = only === undefined ? (file.bounds?.(field) ?? [null, null]) : [only, only];
    if (min === null || max === null) return [];
    const spell = (value: Scalar): string => valueSpeller(field.type)(constantVector(value, field.type, 1), 0) ?? '';
    return [[field.name, { min: spell(min), max: spell(max) }] as const];
  });
  return new Map(spelled);
}

/** Described from the metadata alone. Every block has the table's own types, whatever its file has. */
export function lakeSource(table: LakeTable, context: EngineContext, readings: Readings = new Map()): Source {
  const { format, fields, files, notes, snapshots } = table;
  const isCounted = files.every(
    ({ rows, deletes, deletedCount }) => rows !== undefined && (!deletes || deletedCount !== undefined),
  );
  return {
    description: {
      columns: fields.map(columnOf),
      named: true,
      format,
      files: files.map(({ url, bytes }) => ({ url, bytes })),
      bytes: files.reduce((sum, { bytes }) => sum + bytes, 0),
      rows: isCounted ? files.reduce((sum, { rows = 0, deletedCount = 0 }) => sum + rows - deletedCount, 0) : undefined,
      notes,
      snapshots,
    },
    usesEngine: readsWithEngine(context),
    seeks: isCounted && !files.some(({ deletes }) => deletes),
    parts: files.map((file) => ({
      bounds: () => spelledBounds(file, fields),
      get source(): Source {
        return lakeSource({ ...table, files: [file] }, context, readings);
      },
    })),
    blocks: (options = {}) => blocksOf(table, readings, options, context),
    readings: () => sumReadings([...readings.values()].flat()),
  };
}
