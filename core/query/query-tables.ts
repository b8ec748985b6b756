import type { Block } from '../codec/block.ts';
import type { EngineContext, EngineQuery, EngineSettings, EngineTable } from '../engine/engine.ts';
import type { EngineView, Source } from '../formats/source.ts';
import { chFamily } from '../mapping/families.ts';
import { printStructure, quoteChName } from '../model/ch-type-printer.ts';
import type { Column } from '../model/column.ts';
import { SluiceError } from '../model/errors.ts';
import type { DatabaseSource, FileSource, QuerySource } from '../model/source-spec.ts';
import { QUERY_SETTINGS } from './engine-types.ts';
import { exposedColumns, spooledTable, streamedTable } from './inputs.ts';
import { openWithPaths } from './json-paths.ts';
import { mayMeetNullList, nullListGuard } from './null-lists.ts';
import { factsOf } from './parquet-facts.ts';
import { isSymbol, isWord, mentioned, tokensOf } from './sql-text.ts';
import { type QueryOptions, surveyed, withRealTypes } from './typed-source.ts';

export type TableOpener = (spec: FileSource | DatabaseSource) => Promise<Source>;

/** One of a query's tables, with the columns that the query may read. */
export interface QueryTable {
  name: string;
  /** The source with only those columns, typed. */
  source: Source;
  /** All of the table's columns. */
  all: Column[];
  /** Set when the engine reads the files itself, and so can skip row groups. */
  views?: EngineView[];
}

/** Each file is a table function of its own, and a query slows with their number. */
const MAX_VIEWS = 64;

/** The engine's own reader loses NULL lists, refuses far dates, knows no times or intervals, and takes a dot for nesting. */
async function exactViews({ views }: Source, columns: Column[]): Promise<EngineView[] | undefined> {
  const families = new Set(columns.map(({ type }) => chFamily(type)));
  const isOdd = (['nested', 'time', 'interval', 'nothing'] as const).some((family) => families.has(family));
  if (!views || views.length > MAX_VIEWS || isOdd || columns.some(({ name }) => name.includes('.'))) return undefined;
  const facts = families.has('date') ? await Promise.all(views.map(factsOf)) : [];
  const far = new Set(facts.flatMap(({ farDates }) => farDates.map(({ name }) => name)));
  return columns.some(({ name }) => far.has(name)) ? undefined : views;
}

export async function openTables(
  { sql, tables }: Required<QuerySource>,
  open: TableOpener,
  options: QueryOptions,
  held: AsyncDisposableStack,
): Promise<QueryTable[]> {
  const names = new Set(tokensOf(sql).map((token) => token.text));
  const opened: QueryTable[] = [];
  for (const [name, spec] of Object.entries(tables).filter(([each]) => names.has(each))) {
    const { source: given } = await openWithPaths(spec, sql, open);
    held.defer(async () => given.close?.());
    const source = await surveyed(given, options);
    const all = source.description.columns;
    const named = mentioned(sql, all);
    const typed = await withRealTypes(source, named.length > 0 ? named : all.slice(0, 1), options);
    const views = await exactViews(source, typed.description.columns);
    opened.push({ name, source: typed, all, views });
  }
  return opened;
}

async function* blocksOf(source: Source, sql: string): AsyncGenerator<Block> {
  const guard = nullListGuard(sql, source.description.columns);
  for await (const block of source.blocks()) {
    if (block.malformed?.[0]) throw SluiceError.from(block.malformed[0].error);
    yield guard(block);
  }
}

/** A stream can be read once, which is sure only if the table is named once and no WITH can repeat it. */
function isReadOnce(name: string, sql: string): boolean {
  const tokens = tokensOf(sql);
  const uses = tokens.filter((token, at) => token.text === name && !isSymbol(tokens[at + 1], '.'));
  return uses.length === 1 && tokens.filter((token) => isWord(token, /^select$/i)).length === 1;
}

async function engineTables(
  table: QueryTable,
  sql: string,
  withRows: boolean,
  context: EngineContext,
): Promise<EngineTable[]> {
  const { name, source, views } = table;
  const { columns } = source.description;
  if (views) return views.map((view) => ({ ...view.table, structure: printStructure(exposedColumns(columns)) }));
  if (!withRows) return [streamedTable(columns)];
  const blocks = blocksOf(source, sql);
  // The engine may answer `list IS NULL` without reading a row, and the guard must see them all.
  return [
    isReadOnce(name, sql) && !source.usesEngine && !mayMeetNullList(sql, columns)
      ? streamedTable(columns, blocks)
      : await spooledTable(columns, blocks, context),
  ];
}

/** The user's SQL with its tables. Those that Sluice reads are empty, unless the query is to run. */
export async function bindQuery(
  sql: string,
  opened: QueryTable[],
  context: EngineContext,
  { withRows = false } = {},
): Promise<EngineQuery> {
  const tables: Record<string, EngineTable> = {};
  const settings: EngineSettings = { ...QUERY_SETTINGS };
  const definitions: string[] = [];
  for (const [index, table] of opened.entries()) {
    const parts = (await engineTables(table, sql, withRows, context)).map((part, at) => {
      tables[`t${index}_${at}`] = part;
      return `SELECT * FROM {t${index}_${at}:Table}`;
    });
    Object.assign(settings, table.views?.[0]?.settings);
    definitions.push(`${quoteChName(table.name)} AS (${parts.join(' UNION ALL ')})`);
  }
  return {
    sql: `${definitions.length > 0 ? `WITH ${definitions.join(', ')} ` : ''}SELECT * FROM ${sql}`,
    tables,
    settings,
  };
}
