import type { Block } from '../../codec/block.ts';
import { ByteSink } from '../../codec/byte-sink.ts';
import type { ReadOptions, Source } from '../../formats/source.ts';
import { createTypeStatements } from '../../mapping/import/ddl.ts';
import { listNames } from '../../mapping/names.ts';
import { advice, option } from '../../model/advice.ts';
import { counted } from '../../model/counted.ts';
import { codeOf, type ErrorReport, reportOf } from '../../model/errors.ts';
import { rowsAllowed } from '../../model/option-values.ts';
import { type JobResult, sumChanges } from '../../model/result.ts';
import type { Session } from '../../postgres/session.ts';
import { Transaction } from '../../postgres/transaction.ts';
import { encodedOnThreads } from '../../threads/encode-rows.ts';
import { assertMayEmpty } from '../empty-source.ts';
import { EXAMPLES, Findings } from '../findings.ts';
import { NO_ROWS } from './commit.ts';
import { deletionScope } from './deletion.ts';
import { assertWithinGuards } from './guards.ts';
import { untestedJobSql } from './job-sql.ts';
import type { LoadContext, LoadPlan } from './plan.ts';
import { notNullLabel } from './preview/constraint-tests.ts';
import { type FirstPass, LEAVE_OUT, notPreviewed, type Preview, previewChange } from './preview/preview.ts';
import { throwIfPlanTooNarrow } from './replanning.ts';
import { EncodedRows, openEncoder, SERVER_CORES } from './rows.ts';
import { findCastFaults } from './staged/casts.ts';
import { StagedKeys } from './staged/keys.ts';
import { mayStage, StagingTable } from './staged/table.ts';
import { maySeeRows } from './target-table.ts';

/** So many blocks keep a thread busy while the next row group is unpacked. No rows come back, so there is room for them. */
const PARQUET_DEPTH = 6;

/** A NOT NULL column that the source lacks fails every new row, unless a trigger fills it. */
function unfilledColumns({ missing, table, target }: LoadPlan): ErrorReport[] {
  const names = missing.filter((column) => !column.nullable && !column.hasDefault).map((column) => column.name);
  if (names.length === 0 || target.mode === 'upsert' || table.existing?.divertsRows) return [];
  const message = `The source lacks ${listNames(names)}, which must not be NULL and has no default.`;
  return [{ code: 'constraint_violation', message, hint: advice`Pair a column with it, using ${option('map')}.` }];
}

/** In a transaction that is rolled back, and in a table that nobody else sees. Gives the changes that were accepted. */
async function checkOnServer(
  session: Session,
  plan: LoadPlan,
  rows: EncodedRows,
  findings: Findings,
  testsKey: boolean,
): Promise<JobResult['changed']> {
  const stage = new StagingTable(plan, rows);
  const first = [...createTypeStatements(plan), ...stage.create()];
  await using _transaction = await Transaction.begin(session, { first });
  await rows.copyInto(session, stage);
  const { faults, changed } = await findCastFaults(session, stage, { limit: EXAMPLES, thorough: true });
  const keys = testsKey ? new StagedKeys(session, plan, stage) : undefined;
  if (keys) faults.push(await keys.findMissing(EXAMPLES));
  for (const found of faults) findings.addFaults(found);
  const mayRepeat = keys && !plan.target.keepDuplicate && !(await keys.indexAsUnique());
  const repeated = mayRepeat ? await keys.findRepeated() : undefined;
  if (repeated) findings.add(repeated.error, repeated.count);
  return changed;
}

/** What stands in the way of a second pass, in which the server sees every row. */
function whyNotPreviewed({ table, loaded, columns }: LoadPlan): string | undefined {
  if (table.limits.readOnly) return 'the connection is read-only';
  if (!mayStage(table)) return 'the role may not create a table to stage the rows';
  const isUnfit = columns.some(({ include, match, fit }) => include && match !== 'extra' && fit === 'not-possible');
  return loaded.length === 0 || isUnfit ? 'the columns do not fit the table' : undefined;
}

/** Rows that are without fault go into a new table as they are, unless a condition or a key sorts them out. */
async function preview(plan: LoadPlan, rows: FirstPass, findings: Findings, context: LoadContext): Promise<Preview> {
  const { table, target } = plan;
  if (
    !table.existing &&
    findings.isEmpty &&
    target.where === undefined &&
    !target.replaceWhere &&
    !target.keepDuplicate
  )
    return { counts: { ...NO_ROWS, inserted: target.structureOnly ? 0 : rows.read }, untested: [] };
  if (target.structureOnly || (plan.problems.length > 0 && !table.existing)) return { untested: [] };
  const obstacle = whyNotPreviewed(plan);
  if (obstacle) return notPreviewed(obstacle);
  return previewChange(plan, rows, findings, context).catch((error) => {
    if (codeOf(error) !== 'invalid_option') throw error;
    findings.addProblem(reportOf(error));
    return notPreviewed('the condition is not valid');
  });
}

/** Adds the bounds that the job would pass, and gives the counts that its result would have. */
function testGuards(
  { target }: LoadPlan,
  read: number,
  counts: Preview['counts'],
  findings: Findings,
): Partial<JobResult> {
  if (read === 0 || read === counts?.filtered)
    findings.test(() => assertMayEmpty(target, read > 0 ? 'No row meets the condition' : undefined));
  findings.test(() => assertWithinGuards(target, { ...NO_ROWS, ...counts, read }));
  if (!counts) return {};
  const { held: _, rejected, ...shown } = counts;
  const limit = rowsAllowed(target.maxRejects, read);
  if (target.rejects && rejected > limit) {
    const message = `${counted(rejected, 'row')} would be rejected, and the job allows ${limit}.`;
    findings.addProblem({
      code: 'too_many_rejects',
      message,
      hint: advice`Correct them, or raise ${option('max-rejects')}.`,
    });
  }
  return { deleted: 0, ...shown, rejected: target.rejects ? rejected : 0 };
}

/** For a source without a single byte of data. */
export async function checkNothing(plan: LoadPlan, { session }: LoadContext): Promise<JobResult> {
  const { table, target } = plan;
  const scope = table.existing && deletionScope(target);
  const isUnknown = scope && !maySeeRows(table.existing!);
  const { rows } =
    scope && !isUnknown ? await session.run(`SELECT count(*) FROM ${table.sql} WHERE ${scope}`) : { rows: [] };
  const findings = new Findings();
  const counts = testGuards(
    plan,
    0,
    { ...NO_ROWS, deleted: isUnknown ? undefined : Number(rows[0]?.[0] ?? 0) },
    findings,
  );
  return { ...findings.result(0, untestedJobSql(target)), ...counts };
}

/** The source, and the blocks that hold its first few rows once it has been read. */
function keepingHead(source: Source): { source: Source; kept: Block[] } {
  const kept: Block[] = [];
  async function* blocks(options?: ReadOptions): AsyncGenerator<Block> {
    let rows = 0;
    for await (const block of source.blocks(options)) {
      if (rows < EXAMPLES && block.rows > 0) kept.push(block);
      rows += block.rows;
      yield block;
    }
  }
  return { source: { ...source, blocks }, kept };
}

/** A dry run over the whole source. Every value is encoded, and those that only the server can judge are sent to it. */
export async function checkLoad(plan: LoadPlan, source: Source, context: LoadContext): Promise<JobResult> {
  const { table, target, key } = plan;
  context.progress({ stage: 'checking' });
  const findings = new Findings();
  for (const problem of [...plan.problems, ...unfilledColumns(plan)]) findings.addProblem(problem);

  const everything = await openEncoder(plan, { numbered: false, only: ({ fit }) => fit !== 'not-possible' });
  const names = everything.columns.map((column) => column.name);
  const testsKey = key.length > 0 && key.every((name) => names.includes(name)) && target.where === undefined;
  const cast = everything.columns.filter((column) => column.cast || column.guard).map((column) => column.name);
  const forServer = [...cast, ...(testsKey ? key : [])];
  const sent = table.limits.readOnly ? [] : forServer;
  const encoder = await openEncoder(plan, { numbered: sent.length > 0, only: ({ name }) => sent.includes(name) });
  async function* judged(blocks: AsyncIterable<Block>): AsyncGenerator<Block> {
    const discarded = new ByteSink();
    const depth = source.description.format === 'Parquet' ? PARQUET_DEPTH : undefined;
    const sharing = { discards: true, depth, busyCores: sent.length > 0 ? SERVER_CORES : 0 };
    for await (const [block, encoded] of encodedOnThreads(blocks, everything, sharing, context)) {
      for (const { error, text } of block.malformed ?? [])
        findings.add({ ...error, details: { ...error.details, value: text.slice(0, 200) } });
      discarded.offset = 0;
      if (!encoded && block.rows > 0) {
        everything.encode(block, discarded, (faults) => {
          throwIfPlanTooNarrow(faults, plan, source);
          for (const fault of faults) findings.add(fault);
        });
      }
      yield block;
    }
  }
  const head = keepingHead(source);
  const rows = new EncodedRows(plan, head.source, encoder, context, { ...LEAVE_OUT, judged });
  let changed: JobResult['changed'];
  if (sent.length > 0) changed = await checkOnServer(context.session, plan, rows, findings, testsKey);
  else await rows.drain();

  const {
    counts,
    examples,
    tested = new Set(),
    ...previewed
  } = await preview(plan, { source, head: head.kept, read: rows.read }, findings, context);
  const foreseen = testGuards(plan, rows.read, counts, findings);
  const sparse = plan.columns.filter(
    ({ name, nullable }) => !nullable && rows.absent?.names.includes(name) && !tested.has(notNullLabel(name)),
  );
  const hasUnfitRows = counts ? counts.rejected > 0 : !findings.isEmpty;
  const filter = advice`whether the ${option('where')} condition would drop the rows whose values do not fit`;
  const untested = [
    ...sparse.map(({ name }) => `${notNullLabel(name)}, since rows may leave it out`),
    ...(table.existing?.rules.filter((rule) => !tested.has(rule)) ?? []),
    ...previewed.untested,
    ...untestedJobSql(target),
    ...(target.where !== undefined && hasUnfitRows ? [filter] : []),
    ...(sent.length > 0 ? [] : forServer.map((name) => `column "${name}", since the connection is read-only`)),
  ];
  const result = findings.result(rows.read, untested);
  return {
    ...result,
    ...foreseen,
    check: { ...result.check!, ...(examples?.length && { examples }) },
    changed: sumChanges(everything.changed(), changed),
    readings: everything.readings(),
  };
}
