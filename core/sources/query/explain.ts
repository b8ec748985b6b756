import { type EngineContext, type EngineQuery, queryText } from '../../engine/engine.ts';
import { openParquet } from '../../formats/parquet/footer.ts';
import { groupsMeeting } from '../../formats/parquet/statistics.ts';
import type { EngineView } from '../../formats/source.ts';
import { quoteChName } from '../../model/ch-type-text.ts';
import type { Column } from '../../model/column.ts';
import type { Explanation } from '../../model/inspection.ts';
import type { FileSource, QuerySource, SourceSpec } from '../../model/job-spec.ts';
import { bindQuery, prepareQuery, type TableOpener } from './query-source.ts';
import { stepsQuery } from './shape-steps.ts';
import { planShape, type ShapePlan } from './shaped-source.ts';
import { viewsOf } from './sql-inputs.ts';
import { mentioned, soleFilter } from './sql-text.ts';

const SAMPLED = { sampled: true };

/** How many of the files or row groups are read. */
type Share = Explanation['files'];

async function planOf(query: EngineQuery, context: EngineContext): Promise<string> {
  const lines = await queryText(context, { ...query, sql: `EXPLAIN ${query.sql}` });
  return lines.map(([line]) => line).join('\n');
}

function splitColumns(all: Column[], read: Column[], prefix = ''): Explanation['columns'] {
  const names = new Set(read.map(({ name }) => name));
  const named = (wanted: boolean): string[] =>
    all.filter(({ name }) => names.has(name) === wanted).map(({ name }) => prefix + name);
  return { read: named(true), skipped: named(false) };
}

/** `indexHint` makes the reader skip what it would for the filter, and then count every row that is left, undecoded. */
async function rowGroupsOf(view: EngineView, filter: ShapePlan['pushed'], context: EngineContext): Promise<Share> {
  const parquet = view.table.kind === 'file' ? await openParquet(view.table.file, undefined) : undefined;
  const groups = parquet?.groups ?? [];
  const total = groups.length;
  if (!filter || !parquet) return { read: total, total };
  if (typeof filter !== 'string')
    return { read: (await Array.fromAsync(groupsMeeting(parquet, filter))).length, total };
  const starts = [0];
  for (const group of groups) starts.push(starts.at(-1)! + Number(group.num_rows));
  const sql = `SELECT toString(uniqExact(roundDown(_row_number, [${starts}]))) FROM {source:Table} WHERE indexHint${filter}`;
  const [answer] = await queryText(context, { sql, tables: { source: view.table }, settings: view.settings });
  return { read: Number(answer?.[0]), total };
}

async function sharesRead(
  given: EngineView[],
  filter: ShapePlan['pushed'],
  context: EngineContext,
): Promise<Pick<Explanation, 'files' | 'rowGroups'>> {
  const views = given.flatMap((view) => view.members ?? view);
  const perFile = await Array.fromAsync(views, (view) => rowGroupsOf(view, filter, context));
  const sum = (key: keyof Share): number => perFile.reduce((count, groups) => count + groups[key], 0);
  return {
    files: { read: perFile.filter(({ read }) => read > 0).length, total: views.length },
    rowGroups: { read: sum('read'), total: sum('total') },
  };
}

async function shapePlanText(
  { shape, source, pushed, steps, kept }: ShapePlan,
  context: EngineContext,
): Promise<string> {
  const view = source.views?.[0];
  const stages: string[] = [];
  if (typeof pushed === 'string' && view) {
    // The engine does not read every column itself: not lists, for one.
    const selected = kept.filter((column) => viewsOf(source, [column]));
    const sql = `SELECT ${selected.map(({ name }) => quoteChName(name)).join(', ') || 1} FROM {source:Table} WHERE ${pushed}`;
    const plan = await planOf({ sql, tables: { source: view.table }, settings: view.settings }, context);
    stages.push(`Filter each file as it is read:\n${plan}`);
  } else if (pushed) stages.push(`Filter each file as it is read, without the engine:\n${shape.filter}`);
  else stages.push(`Read the rows of ${source.description.format}.`);
  if (steps?.condition) stages.push(`Then filter them, without the engine:\n${shape.filter}`);
  else if (steps) {
    const plan = await planOf(stepsQuery(steps), context);
    stages.push(`Then, over ${steps.needsAllRows ? 'all rows at once' : 'each batch of rows'}:\n${plan}`);
  }
  if (shape.limit !== undefined) stages.push(`Stop after ${shape.limit} rows.`);
  return stages.join('\n\n');
}

async function explainShape(spec: FileSource, context: EngineContext): Promise<Explanation> {
  const plan = await planShape(spec, SAMPLED, context);
  const { source, pushed, parts, steps, kept } = plan;
  try {
    const { files, columns } = source.description;
    return {
      plan: await shapePlanText(plan, context),
      files: { read: (parts ?? files).length, total: files.length },
      ...(source.views && (await sharesRead(source.views, pushed, context))),
      columns: splitColumns(columns, [
        ...kept,
        ...(steps?.inputs.columns ?? []),
        ...mentioned(pushed ? spec.shape!.filter! : '', columns),
      ]),
    };
  } finally {
    await source.close?.();
  }
}

async function explainQuery(spec: QuerySource, open: TableOpener, context: EngineContext): Promise<Explanation> {
  await using held = new AsyncDisposableStack();
  const query = await prepareQuery(spec, open, SAMPLED, held, context);
  const { tables } = query;
  const files = tables.flatMap(({ source }) => source.description.files).length;
  const splits = tables.map(({ name, source, inputs }) =>
    splitColumns(source.description.columns, inputs.columns, `${name}.`),
  );
  const views = tables.length === 1 ? tables[0]!.views : undefined;
  const filter = soleFilter(query.exact);
  return {
    plan: await planOf(await bindQuery(query, context), context),
    files: { read: files, total: files },
    ...(views && filter && (await sharesRead(views, filter, context))),
    columns: { read: splits.flatMap(({ read }) => read), skipped: splits.flatMap(({ skipped }) => skipped) },
  };
}

/** What reading the source would do, found without reading its rows. */
export function explain(spec: SourceSpec, open: TableOpener, context: EngineContext): Promise<Explanation> {
  if (spec.kind === 'files') return explainShape(spec, context);
  if (spec.kind === 'query') return explainQuery(spec, open, context);
  return explainQuery({ kind: 'query', sql: 'SELECT * FROM source', tables: { source: spec } }, open, context);
}
