/** Files with a shape: chosen and computed columns, a filter, a sort and a limit. */

import { type Block, sliceRows } from '../../codec/block.ts';
import type { Condition } from '../../codec/conditions.ts';
import type { EngineContext, EngineQuery } from '../../engine/engine.ts';
import { prefersEngine } from '../../engine/local/native-package.ts';
import { surveyed } from '../../formats/column-types.ts';
import type { ReadOptions, Source, SourcePart } from '../../formats/source.ts';
import { spelledAsIn } from '../../mapping/names.ts';
import { advice, option } from '../../model/advice.ts';
import { memoized } from '../../model/cached.ts';
import { chFamily } from '../../model/ch-family.ts';
import type { Column } from '../../model/column.ts';
import { SluiceError } from '../../model/errors.ts';
import type { FileSource, Shape } from '../../model/job-spec.ts';
import type { StoredFile } from '../../stores/store.ts';
import { OPEN_FILES, openFiles } from '../files/source.ts';
import { columnSharer, inTurn } from '../files/union.ts';
import { exactSql } from './exact/rewrite.ts';
import { pruneParts } from './prune-parts.ts';
import { applySteps, columnsNamed, emptyQuery, onlyFilters, planSteps, type Steps, shapeSql } from './shape-steps.ts';
import { simpleFilter } from './simple-filter.ts';
import { openWithPaths, type QueryOptions, reportsOf, viewsOf } from './sql-inputs.ts';
import { bracketed, mentioned } from './sql-text.ts';

/** `files` are those of the spec's to read, if not all. */
type ShapeOptions = QueryOptions & { files?: StoredFile[] };

export interface ShapePlan {
  shape: Shape;
  source: Source;
  /** The filter, where the Parquet reader applies it and so can skip row groups. SQL is for the engine's reader. */
  pushed?: string | Condition;
  /** The data files of a lake's table that the filter does not rule out. */
  parts?: SourcePart[];
  steps?: Steps;
  /** The source's columns that reach the result. */
  kept: Column[];
  columns: Column[];
  /** Plans the same shape over the source as it is read another way. */
  replan(source: Source): Promise<ShapePlan>;
}

/** The filter as the Parquet reader may apply it. One that can stop the job is left to the steps, which name the row. */
async function filterToPush(
  filter: string,
  shape: Shape,
  source: Source,
  context: EngineContext,
): Promise<ShapePlan['pushed']> {
  const columns = mentioned(filter, source.description.columns);
  if (!viewsOf(source, columns)) return undefined;
  const condition = onlyFilters(shape) && !prefersEngine(context) && simpleFilter(filter, columns);
  if (condition) return condition;
  const queryOf = ([condition]: string[]): EngineQuery => emptyQuery([], `WHERE ${condition}`, columns);
  const { parts, mayStop } = await exactSql([bracketed(filter)], queryOf, context);
  return mayStop ? undefined : parts[0];
}

async function planOver(
  opened: Source,
  shape: Shape,
  hidden: string[],
  options: QueryOptions,
  context: EngineContext,
): Promise<ShapePlan> {
  const { computed = [] } = shape;
  const filter = shape.filter?.trim() || undefined;
  const onFiles = filter !== undefined && mentioned(filter, computed).length === 0;
  const pushed = onFiles ? await filterToPush(filter, shape, opened, context) : undefined;
  const rest = { ...shape, filter: pushed ? undefined : filter };
  const hasSteps = !onlyFilters(shape) || rest.filter !== undefined;
  const source = hasSteps ? await surveyed(opened, options) : opened;
  const steps = hasSteps ? await planSteps(rest, source, options, context) : undefined;

  const parts =
    onFiles && source.parts
      ? await pruneParts(source.parts, steps?.condition ?? filter, source.description.columns, context)
      : undefined;

  // A computed column takes the place of one with its name, and otherwise comes last.
  const all = new Map(
    [...source.description.columns, ...(steps?.computed ?? [])].map((column) => [column.name, column]),
  );
  const names = shape.select
    ? [...spelledAsIn([...all.values()], shape.select), ...computed.map(({ name }) => name)]
    : [...all.keys()].filter((name) => !hidden.includes(name));
  const columns = columnsNamed([...new Set(names)], [...all.values()], 'select');
  const kept = columns.filter((column) => !steps?.computed.includes(column));
  const replan = (other: Source): Promise<ShapePlan> => planOver(other, shape, hidden, options, context);
  return { shape, source, pushed, parts, steps, columns, kept, replan };
}

export async function planShape(spec: FileSource, options: ShapeOptions, context: EngineContext): Promise<ShapePlan> {
  const { shape = {} } = spec;
  const { source, paths } = await openWithPaths(spec, shapeSql(shape), (each) =>
    openFiles(each, context, options.files),
  );
  try {
    return await planOver(source, shape, paths, options, context);
  } catch (error) {
    await source.close?.();
    throw error;
  }
}

async function* readSource({ source, pushed, parts }: ShapePlan, options: ReadOptions): AsyncGenerator<Block> {
  if (!pushed && !parts) return yield* source.blocks(options);
  const share = columnSharer();
  // Every query that runs beside another needs an engine of its own.
  const concurrency = typeof pushed === 'string' || options.limit ? 1 : OPEN_FILES;
  const blocks = pushed
    ? inTurn(source.views!, (view) => view.where(pushed, options), concurrency)
    : inTurn(parts!, (part) => part.source.blocks(options), 1);
  for await (const block of blocks) yield { ...block, columns: share(block.columns) };
}

async function* firstRows(blocks: AsyncIterable<Block>, limit: number | undefined): AsyncGenerator<Block> {
  let missing = limit ?? Number.POSITIVE_INFINITY;
  if (missing === 0) return;
  for await (const block of blocks) {
    if (block.rows < missing) {
      missing -= block.rows;
      yield block;
      continue;
    }
    const last = sliceRows(block, 0, missing);
    const lastRow = last.origin?.rowNumbers?.at(-1) ?? 0;
    return yield { ...last, malformed: block.malformed?.filter(({ error }) => (error.details?.row ?? 0) <= lastRow) };
  }
}

/** Drops the columns that were read only for the expressions, and puts the others in order. Of two namesakes the later stays. */
async function* withColumns(blocks: AsyncIterable<Block>, wanted: Column[]): AsyncGenerator<Block> {
  const viewOf = memoized((given: Column[]) => {
    const byName = new Map(given.map(({ name }, index) => [name, index]));
    const places = wanted.flatMap(({ name }) => byName.get(name) ?? []);
    return { places, columns: places.map((index) => given[index]!) };
  });
  for await (const block of blocks) {
    const view = viewOf(block.columns);
    yield { ...block, columns: view.columns, vectors: view.places.map((index) => block.vectors[index]!) };
  }
}

const filtersRows = (steps: Steps | undefined): boolean => Boolean(steps?.where || steps?.condition);

function shapedBlocks(whole: ShapePlan, options: ReadOptions, context: EngineContext): AsyncIterable<Block> {
  const isWanted = ({ name }: Column): boolean => options.columns?.includes(name) ?? true;
  const plan = { ...whole, kept: whole.kept.filter(isWanted) };
  const { shape, steps, kept } = plan;
  const limits = [shape.limit, options.limit].filter((limit) => limit !== undefined);
  const limit = limits.length > 0 ? Math.min(...limits) : undefined;
  const columns = [...kept, ...(steps?.inputs.columns ?? [])].map(({ name }) => name);
  // A column that the sample lacked must still reach the job, unless the user has chosen the columns.
  if (!steps && !shape.select) return firstRows(readSource(plan, { ...options, limit }), limit);
  const read = (): AsyncIterable<Block> =>
    readSource(plan, { columns, limit: filtersRows(steps) || steps?.needsAllRows ? undefined : limit });
  const shaped = steps ? applySteps(read, plan, { ...steps, maxRejects: options.maxRejects }, limit, context) : read();
  return withColumns(firstRows(shaped, limit), plan.columns.filter(isWanted));
}

/** For an expression that failed only once the target's types had changed how one of its inputs is read. */
function explainRetyping(error: unknown): never {
  if (!(error instanceof SluiceError) || error.code !== 'engine_error') throw error;
  throw new SluiceError(
    'ambiguous',
    `For the types of its target, a column is read in a way that an expression cannot take. ${error.message}`,
    advice`If a bare NULL among its values stands for NULL, use ${option('null', 'NULL')}. Otherwise convert the column in the expression.`,
    { fixes: [{ kind: 'option', option: 'null', answers: ['NULL'] }] },
  );
}

async function* withRetypingExplained(blocks: AsyncIterable<Block>): AsyncGenerator<Block> {
  try {
    yield* blocks;
  } catch (error) {
    explainRetyping(error);
  }
}

function sourceOf(plan: ShapePlan, context: EngineContext): Source {
  const { shape, source, steps, pushed, columns } = plan;
  const { survey, forTarget, description } = source;
  const rows =
    pushed || filtersRows(steps) || description.rows === undefined
      ? undefined
      : Math.min(description.rows, shape.limit ?? description.rows);
  /** The same shape over the source as it is once more is known of it. */
  const overSource = (known: Source): Source => {
    const all = known.description.columns;
    const renewed = (column: Column): Column => all.find(({ name }) => name === column.name) ?? column;
    const now =
      steps || shape.select ? columns.map((column) => (plan.kept.includes(column) ? renewed(column) : column)) : all;
    const kept = now.filter((column) => !steps?.computed.includes(column));
    return sourceOf({ ...plan, source: known, kept, columns: now }, context);
  };
  const readForTarget: Source['forTarget'] = async (kinds) => {
    // The type of a computed column proves nothing of the one that it replaces, though text still takes any word.
    const computed = new Set(steps?.computed.map(({ name }) => name));
    const known = await forTarget!(
      new Map([...kinds].filter(([name, kind]) => kind === 'text' || !computed.has(name))),
    );
    const inputsOf = ({ description: { columns: all, dialect } }: Source): string =>
      JSON.stringify([
        dialect?.null,
        steps?.inputs.columns.map((input) => all.find(({ name }) => name === input.name)),
      ]);
    if (!steps || inputsOf(known) === inputsOf(source)) return overSource(known);
    const replanned = await plan.replan(known).catch(explainRetyping);
    // The job asks the first plan what its steps have counted.
    const shaped = sourceOf({ ...replanned, steps: { ...replanned.steps!, counts: steps.counts } }, context);
    const isRetyped = replanned.steps!.inputs.columns.some(
      ({ type }, at) => chFamily(type) !== chFamily(steps.inputs.columns[at]!.type),
    );
    return isRetyped ? { ...shaped, blocks: (options) => withRetypingExplained(shaped.blocks(options)) } : shaped;
  };
  return {
    description: { ...description, columns, rows },
    usesEngine: Boolean(source.usesEngine || (steps && !steps.condition) || typeof pushed === 'string'),
    blocks: (options = {}) => shapedBlocks(plan, options, context),
    // A kept column leaves as the file had it, so whoever converts it next counts its changes.
    ...reportsOf(source, steps?.counts, plan.kept),
    survey: survey && !steps ? async () => overSource(await surveyed(source)) : undefined,
    forTarget: forTarget && readForTarget,
    close: source.close,
  };
}

/** The spec's files, with its columns chosen and computed and its rows filtered, sorted and limited. */
export async function openShapedSource(
  spec: FileSource,
  context: EngineContext,
  options: ShapeOptions = {},
): Promise<Source> {
  return sourceOf(await planShape(spec, options, context), context);
}
