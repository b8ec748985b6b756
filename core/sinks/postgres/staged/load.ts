import type { Source } from '../../../formats/source.ts';
import { SluiceError } from '../../../model/errors.ts';
import type { JobResult } from '../../../model/result.ts';
import { serverFieldsOf } from '../../../postgres/errors.ts';
import { assertMayEmpty } from '../../empty-source.ts';
import { beginLoad, checkDeferred, commitLoad, createStatements, type Loaded } from '../commit.ts';
import { advanceSequences, prepareTable } from '../existing-table.ts';
import type { LoadContext, LoadPlan } from '../plan.ts';
import { Rejects } from '../rejects.ts';
import { isRowError } from '../row-errors.ts';
import type { RowFault } from '../row-origins.ts';
import { EncodedRows, openEncoder } from '../rows.ts';
import { mergeByRange } from './bisection.ts';
import { findCastFaults } from './casts.ts';
import { StagedConditions } from './conditions.ts';
import { StagedKeys } from './keys.ts';
import { ConcurrentChange, Merge, prepareDefaults } from './merge.ts';
import { StagingTable } from './table.ts';
import { removeUnchanged } from './unchanged.ts';

/** Some input functions, such as those of PostGIS, hstore and tsvector, call bad text an internal or a syntax error. */
const ODD_REFUSALS = /^(XX000|42|0A)/;

/** COPY into a staging table, then INSERT … SELECT. The table is locked between the two, so that readers wait for less. */
export async function loadStaged(plan: LoadPlan, source: Source, context: LoadContext): Promise<JobResult> {
  const { table } = plan;
  const { session } = context;
  await using rejects = await Rejects.open(plan, source, context);
  const rows = new EncodedRows(plan, source, await openEncoder(plan, { numbered: true }), context, rejects);
  context.progress({ stage: 'copying', lanes: 1 });
  await using transaction = await beginLoad(session, createStatements(plan));
  const stage = new StagingTable(plan, rows);
  await session.script(stage.create());
  const conditions = await StagedConditions.of(session, plan, stage);
  const count = await rows.copyInto(session, stage);
  rejects?.endOfSource(rows.read);
  await rows.verifyArrival(session, stage);

  const deletion = await prepareTable(plan, source, context);
  context.progress({ stage: 'merging', rows: 0, totalRows: rows.sent });
  await session.script([...stage.analyze(plan.key), 'SAVEPOINT sluice_merge']);
  const attempt = {
    count,
    checks: checkDeferred(plan, transaction, context),
    conditions,
    rejects,
    byRange: false,
  };
  const { faults, ...merged } = await moveRows(plan, stage, attempt, context).catch(async (error) => {
    const mayBeCast = stage.fields.some(({ cast }) => cast) && ODD_REFUSALS.test(serverFieldsOf(error)?.code ?? '');
    if (!(isRowError(error) || mayBeCast || error instanceof ConcurrentChange)) throw error;
    await session.script(['ROLLBACK TO sluice_merge']);
    stage.rewind();
    return moveRows(plan, stage, { ...attempt, byRange: true }, context);
  });
  await conditions.assertStoredInSlice(merged.inserted ?? 0);
  context.progress({ rows: rows.sent, totalRows: rows.sent });
  await rejects?.addRefused(faults, context.signal);
  // A view may not show the rows that went through it.
  if (table.existing?.kind === 'view') await advanceSequences(table, plan.loaded, `${stage.rows()} source`, context);
  await session.script(['RELEASE sluice_merge', ...stage.drop()]);
  return await commitLoad(transaction, plan, rows, { ...deletion, ...merged, rejects }, context);
}

interface Attempt {
  /** How many rows are staged. */
  count: number;
  /** The statements that check deferred constraints. */
  checks: string[];
  conditions: StagedConditions;
  rejects: Rejects | undefined;
  /**
   * The first attempt does each step in one statement. When a row fails it, or another session gets in between, the
   * second takes the rows a range at a time, and so can name those at fault.
   */
  byRange: boolean;
}

/** Takes out the staged rows that are faulty, filtered, repeated or unchanged, and merges the rest into the table. */
async function moveRows(
  plan: LoadPlan,
  stage: StagingTable,
  { count, checks, conditions, rejects, byRange }: Attempt,
  context: LoadContext,
): Promise<Loaded & { faults: RowFault[] }> {
  const { session } = context;
  const limit = (rejects?.limit ?? 0) + 1;
  const faults: RowFault[] = [];
  const refused = new Set<number>();
  function refuse(fault: RowFault): void {
    if (!rejects) throw SluiceError.from(fault.error);
    rejects.assertWithinLimit(refused.add(fault.number).size, fault.error);
    faults.push(fault);
  }
  async function removeRefused(found: RowFault[] = []): Promise<void> {
    for (const fault of found.sort((a, b) => a.number - b.number)) refuse(fault);
    if (refused.size > 0) await session.script([stage.remove([...refused].join(', '))]);
  }

  const casts = await findCastFaults(session, stage, { limit, thorough: byRange });
  await removeRefused(casts.faults.flatMap(({ examples }) => examples));
  const filtered = await conditions.filter();
  const [outside] = (await conditions.findOutsideSlice(1)).examples;
  if (outside) throw SluiceError.from(outside.error);
  const keys = new StagedKeys(session, plan, stage);
  await removeRefused((await keys.findMissing(limit)).examples);
  const repeated = await keys.keepOneOfEach(byRange);

  const remaining = count - refused.size - filtered - repeated;
  const whole = await keys.matchCondition(false);
  const isMirror = plan.target.mode === 'upsert' && plan.target.deleteMissing;
  const missing = isMirror ? new (await import('./mirror.ts')).MissingRows(plan, stage, context) : undefined;
  if (missing && remaining === 0) assertMayEmpty(plan.target, count > 0 ? 'No row meets the condition' : undefined);
  await missing?.find(stage, whole);
  await missing?.deleteUnreferenced();
  // Taken by range, the repeats are only listed.
  const staged = byRange ? remaining + repeated : remaining;
  const comparing = { count: staged, stored: plan.table.sql, matches: whole, sparesDuplicates: byRange };
  const unchanged = await removeUnchanged(plan, stage, comparing, context);

  const matches = byRange ? await keys.matchCondition(true) : whole;
  const merge = new Merge(
    plan,
    stage,
    { matches, byRange, defaults: await prepareDefaults(plan, stage, context) },
    context,
  );
  const merged = byRange
    ? await mergeByRange(plan, stage, merge, { checks, limit, refuse }, context)
    : await merge.all(remaining - unchanged, checks, unchanged > 0);
  if (byRange) await removeRefused();
  await missing?.deleteRest();
  const skipped = merged.skipped + repeated;
  const verified = await merge.verify(merged, count - refused.size - filtered - skipped - unchanged);
  return { ...merged, ...missing?.deletion, unchanged, skipped, filtered, changed: casts.changed, verified, faults };
}
