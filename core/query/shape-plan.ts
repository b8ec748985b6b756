import type { Block } from '../codec/block.ts';
import type { EngineContext } from '../engine/engine.ts';
import { openFiles } from '../formats/open-files.ts';
import type { Source, SourcePart } from '../formats/source.ts';
import { listNames } from '../mapping/plan-problems.ts';
import { quoteChName } from '../model/ch-type-printer.ts';
import type { Column } from '../model/column.ts';
import { SluiceError } from '../model/errors.ts';
import type { MappingSpec } from '../model/mapping-spec.ts';
import type { FileSource, Shape } from '../model/source-spec.ts';
import type { Changes } from './conform.ts';
import { describeResult, QUERY_SETTINGS } from './engine-types.ts';
import { streamedTable } from './inputs.ts';
import { openWithPaths } from './json-paths.ts';
import { mayMeetNullList, nullListGuard } from './null-lists.ts';
import { pruneParts } from './prune-parts.ts';
import { bracketed, isWord, mentioned, tokensOf } from './sql-text.ts';
import { type QueryOptions, surveyed, typedColumns } from './typed-source.ts';

/** What the engine does to rows that have been read. */
export interface Steps {
  /** The columns that its expressions read, with their mapped types. */
  inputs: Column[];
  computed: Column[];
  /** Stops at a block of the inputs that the expressions would misread. */
  guard(block: Block): Block;
  /** `expression AS name`, for each of those. */
  expressions: string[];
  /** Empty, or the WHERE clause. */
  where: string;
  orderBy: string[];
  /** True when a row's place or values depend on other rows. */
  needsAllRows: boolean;
  mapping?: MappingSpec;
  /** What accepted loss has done to the inputs. */
  changes: Changes;
}

export interface ShapePlan {
  source: Source;
  /** The filter, where the Parquet reader applies it and so can skip row groups. */
  pushed?: string;
  /** The data files of a lake's table that the filter does not rule out. */
  parts?: SourcePart[];
  steps?: Steps;
  /** The source's columns that reach the result. */
  kept: Column[];
  columns: Column[];
}

/** Numbers the rows that go into the engine. */
export const POSITION: Column = { name: '_sluice_position', type: { kind: 'Float64' } };

const ACROSS_ROWS = /^(over|rowNumberInAllBlocks|rowNumberInBlock|neighbor|running[A-Z]\w+)$/i;

function pick(names: string[], columns: Column[], role: string): Column[] {
  const byName = new Map(columns.map((column) => [column.name, column]));
  return names.map((name) => {
    const column = byName.get(name);
    if (column) return column;
    const hint = `Its columns are ${listNames([...byName.keys()])}.`;
    throw new SluiceError('column_mismatch', `The source has no column "${name}" to ${role}.`, hint, { column: name });
  });
}

function sqlOf({ computed = [], filter = '', orderBy = [] }: Shape): string {
  return [
    ...computed.map(({ expression }) => expression),
    filter,
    ...orderBy.map(({ column }) => quoteChName(column)),
  ].join('\n;');
}

async function planSteps(shape: Shape, source: Source, options: QueryOptions, context: EngineContext): Promise<Steps> {
  const { computed: wanted = [], filter, orderBy = [] } = shape;
  const sql = sqlOf(shape);
  const inputs = await typedColumns(source, mentioned(sql, source.description.columns), options);
  const expressions = wanted.map(({ name, expression }) => `${bracketed(expression)} AS ${quoteChName(name)}`);
  const where = filter ? `WHERE ${bracketed(filter)}` : '';
  const query = {
    sql: `SELECT ${[POSITION.name, ...expressions].join(', ')} FROM {input:Table} ${where}`,
    tables: { input: streamedTable([POSITION, ...inputs]) },
    settings: QUERY_SETTINGS,
  };
  const computed = expressions.length > 0 ? (await describeResult(query, inputs, context)).slice(1) : [];
  pick(
    orderBy.map(({ column }) => column),
    [...source.description.columns, ...computed],
    'sort by',
  );
  return {
    inputs,
    computed,
    guard: nullListGuard(sql, inputs),
    expressions,
    where,
    orderBy: orderBy.map(({ column, descending }) => `${quoteChName(column)} ${descending ? 'DESC' : 'ASC'}`),
    needsAllRows: orderBy.length > 0 || tokensOf(sql).some((token) => isWord(token, ACROSS_ROWS)),
    mapping: options.mapping,
    changes: new Map(),
  };
}

async function planOver(
  opened: Source,
  shape: Shape,
  hidden: string[],
  options: QueryOptions,
  context: EngineContext,
): Promise<ShapePlan> {
  const { computed = [], orderBy = [] } = shape;
  const filter = shape.filter?.trim() || undefined;
  const onFiles = filter !== undefined && mentioned(filter, computed).length === 0;
  const pushed =
    onFiles && opened.views && !mayMeetNullList(filter, opened.description.columns) ? bracketed(filter) : undefined;
  const rest = { ...shape, filter: pushed ? undefined : filter };
  const hasSteps = computed.length > 0 || orderBy.length > 0 || rest.filter !== undefined;
  const source = hasSteps ? await surveyed(opened, options) : opened;
  const steps = hasSteps ? await planSteps(rest, source, options, context) : undefined;

  const parts =
    onFiles && source.parts ? await pruneParts(source.parts, filter, source.description.columns, context) : undefined;

  // A computed column takes the place of one with its name, and otherwise comes last.
  const all = new Map(
    [...source.description.columns, ...(steps?.computed ?? [])].map((column) => [column.name, column]),
  );
  const names = shape.select
    ? [...shape.select, ...computed.map(({ name }) => name)]
    : [...all.keys()].filter((name) => !hidden.includes(name));
  const columns = pick([...new Set(names)], [...all.values()], 'select');
  return { source, pushed, parts, steps, columns, kept: columns.filter((column) => !steps?.computed.includes(column)) };
}

export async function planShape(spec: FileSource, options: QueryOptions, context: EngineContext): Promise<ShapePlan> {
  const { shape = {} } = spec;
  const { source, paths } = await openWithPaths(spec, sqlOf(shape), (each) => openFiles(each, context));
  try {
    return await planOver(source, shape, paths, options, context);
  } catch (error) {
    await source.close?.();
    throw error;
  }
}
