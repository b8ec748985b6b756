import type { Block } from '../../codec/block.ts';
import type { EngineContext } from '../../engine/engine.ts';
import { prefersEngine, readsWithEngine } from '../../engine/local/native-package.ts';
import { memoized, once } from '../../model/cached.ts';
import { bareType } from '../../model/ch-type.ts';
import { type Annotation, annotated, withChangedBlocks, withNotes } from '../annotations/annotate.ts';
import { hiveCalendar } from '../annotations/legacy-calendar.ts';
import { withPandas } from '../annotations/pandas.ts';
import { withPostgresOrigins } from '../annotations/postgres.ts';
import { sparkCalendar, sparkSchema } from '../annotations/spark.ts';
import { withArrowSchema } from '../arrow/annotations.ts';
import { type FlatTable, schemaIn } from '../arrow/ipc.ts';
import { unpacked } from '../compression.ts';
import type { EngineView, FileRequest, ReadOptions, Source } from '../source.ts';
import { declaredFields } from '../structure.ts';
import { describeFile } from '../typed-file.ts';
import { onCluster } from './cluster.ts';
import { PARQUET_SETTINGS, suitsSql, tableOf } from './engine-columns.ts';
import { FooterCache, openParquet, type ParquetFile } from './footer.ts';
import { ParquetRows } from './rows.ts';
import { leavesOf } from './schema.ts';
import { summarize } from './summary.ts';

const ARROW_SCHEMA = 'ARROW:schema';

/** Writers decide the calendar of INT96 apart from that of dates and other timestamps. */
function calendarOf(parquet: ParquetFile): Annotation | undefined {
  const metadata = parquet.footer.keyValues;
  const int96 = sparkCalendar(metadata, 'int96') ?? hiveCalendar(metadata, 'int96');
  const timestamps = sparkCalendar(metadata, 'dateTime');
  const dates = timestamps ?? hiveCalendar(metadata, 'parquetDate');
  if (!int96 && !dates) return undefined;
  const leaves = new Map(parquet.fields.map(({ column, node }) => [column.name, leavesOf(node)]));
  const byPhysical: Record<string, Annotation | undefined> = { INT32: dates, INT64: timestamps, INT96: int96 };
  return (stored, column, leaf) => byPhysical[leaves.get(column)![leaf]!.element.type!]?.(stored, column, leaf);
}

/**
 * Keeps from filters the columns whose statistics an old Arrow for C++, as in pyarrow, got wrong: categories up to
 * release 11 (ARROW-12513, GH-15042, GH-34106), and decimals up to release 3 (PARQUET-1655).
 */
function hidingMisstated(source: Source, { footer, fields }: ParquetFile, schema?: FlatTable): Source {
  const release = Number(/^parquet-cpp(?:-arrow)? version (\d+)/.exec(footer.metadata.created_by ?? '')?.[1]);
  if (!(release <= 11)) return source;
  const dictionaries = schema?.tables(1).map((field) => field.table(4));
  const misstated = fields.filter(
    ({ column }, at) => dictionaries?.[at] || (release <= 3 && bareType(column.type).kind === 'Decimal'),
  );
  const names = new Set(misstated.map(({ column }) => column.name));
  return withChangedBlocks(
    source,
    source.description.columns,
    (blocks) => blocks,
    (name) => names.has(name),
  );
}

function withStoredSchema(source: Source, parquet: ParquetFile): Source {
  const { file, footer } = parquet;
  const encoded = footer.keyValues.get(ARROW_SCHEMA);
  try {
    const schema = encoded === undefined ? undefined : schemaIn(Buffer.from(encoded, 'base64'));
    return hidingMisstated(schema ? withArrowSchema(source, schema) : source, parquet, schema);
  } catch {
    const note = `The Arrow schema in ${file.url} was not understood, so its columns are as stored.`;
    return hidingMisstated(withNotes(source, [note]), parquet);
  }
}

function storedBlocks(parquet: ParquetFile, options: ReadOptions, context: EngineContext): AsyncIterable<Block> {
  const { start = 0, limit } = options;
  const rows = new ParquetRows(parquet, options, context);
  // A preview takes only the pages that it shows. The engine would read ahead into other row groups.
  if (start === 0 && (context.verifying || (limit === undefined && prefersEngine(context)))) return rows.fromEngine();
  return rows.fromPages(start, Math.min(start + (limit ?? parquet.rows), parquet.rows));
}

function viewOf(parquet: ParquetFile, context: EngineContext): EngineView {
  const fields = once(() => parquet.fields.filter((field) => suitsSql(field, parquet)));
  return {
    get table() {
      return tableOf(parquet, fields());
    },
    settings: PARQUET_SETTINGS,
    reads: (name) => fields().some(({ column }) => column.name === name),
    where: (condition, options = {}) => {
      const rows = new ParquetRows(parquet, options, context);
      return typeof condition === 'string'
        ? rows.where(condition, options.limit)
        : rows.meeting(condition, options.limit);
    },
  };
}

/** The file with the types of its Parquet schema, which is all that a lake's own schema needs. */
export function parquetSource(parquet: ParquetFile, context: EngineContext): Source {
  const columns = parquet.fields.map((field) => field.column);
  const source: Source = {
    description: describeFile({ file: parquet.file, format: 'Parquet', compression: 'none' }, columns, parquet.rows),
    blocks: (options = {}) => storedBlocks(parquet, options, context),
    seeks: true,
    summarize: () => summarize(parquet),
    usesEngine: readsWithEngine(context),
    // SQL over a view would see what only one reader has read.
    views: context.verifying ? undefined : [viewOf(parquet, context)],
  };
  return annotated(source, calendarOf(parquet));
}

const cacheOf = memoized((_: FileRequest['spec']) => new FooterCache());

/** Describes a file from its footer alone, with the types that Spark, Arrow and pandas state there. */
export default async function readParquet(request: FileRequest, context: EngineContext): Promise<Source> {
  const parquet = await openParquet(
    await unpacked(request, context),
    declaredFields(request.spec),
    cacheOf(request.spec),
  );
  const metadata = parquet.footer.keyValues;
  const stored = parquetSource(parquet, context);
  const source = { ...stored, description: describeFile(request, stored.description.columns, parquet.rows) };
  const typed = withStoredSchema(annotated(source, sparkSchema(metadata)), parquet);
  const alone = await withPandas(withPostgresOrigins(typed, metadata), metadata, {
    hasArrowSchema: metadata.has(ARROW_SCHEMA),
    countRows: async () => parquet.rows,
  });
  return request.several && context.hasCluster?.() ? onCluster(alone, parquet, context) : alone;
}
