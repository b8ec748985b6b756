/**
 * Check's second pass: what the job would do to the table. It stages the rows as a load does, and then only reads the
 * table, so no trigger fires, no sequence moves and nobody waits for a lock.
 */

import type { Block } from '../../../codec/block.ts';
import type { ReadOptions, Source } from '../../../formats/source.ts';
import { createTypeStatements } from '../../../mapping/import/ddl.ts';
import { type Advice, advice, option } from '../../../model/advice.ts';
import type { RowChange } from '../../../model/result.ts';
import { lookUpOne } from '../../../postgres/catalog.ts';
import { constraintsLookup, type ForeignKey, type TableConstraints } from '../../../postgres/constraints.ts';
import { Transaction } from '../../../postgres/transaction.ts';
import { EXAMPLES, type Findings } from '../../findings.ts';
import { NO_ROWS, type RowCounts } from '../commit.ts';
import { type Deletion, refuseCondition } from '../deletion.ts';
import type { LoadContext, LoadPlan } from '../plan.ts';
import { type BadRowHandler, EncodedRows, openEncoder } from '../rows.ts';
import { findCastFaults } from '../staged/casts.ts';
import { StagedConditions } from '../staged/conditions.ts';
import { StagedKeys } from '../staged/keys.ts';
import { MissingRows } from '../staged/mirror.ts';
import { ROW_NUMBER, type StagedFaults, StagingTable } from '../staged/table.ts';
import { removeUnchanged } from '../staged/unchanged.ts';
import { ConstraintTests } from './constraint-tests.ts';
import { findExamples } from './examples.ts';
import { Proposal } from './proposal.ts';

/** Of the rows that only the server finds faulty. Each is listed, to be left out of the counts. */
const MOST_FAULTY_ROWS = 100_000;

/** The planner cannot tell how many rows the tests compare, and a guess of one would cost time by the square of them. */
const MOST_ROWS_TO_LOOK_UP = 200;

/** The first pass has reported such rows. */
export const LEAVE_OUT: BadRowHandler = { addBlock() {}, addMalformed() {}, addUnfit() {} };

/** What the first pass has read. */
export interface FirstPass {
  source: Source;
  /** The blocks with the first few rows. */
  head: Block[];
  read: number;
}

export interface Preview {
  /** Absent where the change cannot be told. */
  counts?: RowCounts & Deletion;
  examples?: RowChange[];
  /** The labels of the rules that were tested. */
  tested?: Set<string>;
  untested: Advice[];
}

export function notPreviewed(reason: Advice): Preview {
  return { untested: [advice`what the job would change, since ${reason}`] };
}

function whyUnreadable({ target, table: { existing } }: LoadPlan): string | undefined {
  const mustRead = existing && (target.mode === 'upsert' || target.mode === 'replace');
  return mustRead && !existing.tablePrivileges.includes('SELECT')
    ? `the role lacks SELECT on ${existing.name}`
    : undefined;
}

/** Whether rows without fault would all be inserted, whatever their values, so that the server need see only examples. */
function takesEveryRow({ target, key, marksAbsent }: LoadPlan, constraints: TableConstraints): boolean {
  const { checks, bounds, uniques, references } = constraints;
  const isTested = bounds !== null || [checks, uniques, references, key].some((list) => list.length > 0);
  return !isTested && !marksAbsent && target.where === undefined && !target.replaceWhere;
}

export async function previewChange(
  plan: LoadPlan,
  firstPass: FirstPass,
  findings: Findings,
  context: LoadContext,
): Promise<Preview> {
  const { target } = plan;
  const { session } = context;
  const unreadable = whyUnreadable(plan);
  if (unreadable) return notPreviewed(unreadable);
  let isHeadEnough = false;
  async function* blocks(options?: ReadOptions): AsyncGenerator<Block> {
    yield* isHeadEnough ? firstPass.head : firstPass.source.blocks(options);
  }
  const progress: LoadContext['progress'] = (update) => (isHeadEnough ? undefined : context.progress(update));
  const encoder = await openEncoder(plan, { numbered: true });
  const rows = new EncodedRows(plan, { ...firstPass.source, blocks }, encoder, { ...context, progress }, LEAVE_OUT);
  const stage = new StagingTable(plan, rows);
  await using _transaction = await Transaction.begin(session, {
    opening: ['BEGIN ISOLATION LEVEL REPEATABLE READ'],
    settings: { jit: 'off' },
    first: [...createTypeStatements(plan), ...stage.create()],
  });
  const conditions = await StagedConditions.of(session, plan, stage);
  const { existing } = plan.table;
  const constraints = existing && (await lookUpOne(session, constraintsLookup(existing.oid)));
  if (constraints && findings.isEmpty) isHeadEnough = takesEveryRow(plan, constraints);
  await rows.copyInto(session, stage);

  const counts = { ...NO_ROWS, rejected: rows.read - rows.sent };
  async function leaveOut(faults: StagedFaults[]): Promise<boolean> {
    const numbers = new Set(faults.flatMap(({ examples }) => examples.map(({ number }) => number)));
    if (numbers.size > 0) counts.rejected += (await session.run(stage.remove([...numbers].join(', ')))).count;
    return faults.every(({ count }) => count <= MOST_FAULTY_ROWS);
  }
  const tooMany = notPreviewed('too many rows are faulty');
  const casts = findings.isEmpty
    ? []
    : (await findCastFaults(session, stage, { limit: MOST_FAULTY_ROWS, thorough: true })).faults;
  if (!(await leaveOut(casts))) return tooMany;
  // A function that a condition or a constraint calls can then write nothing, nor draw from a sequence.
  await session.script([
    ...stage.analyze(plan.key),
    ...(rows.sent > MOST_ROWS_TO_LOOK_UP ? ['SET LOCAL enable_nestloop = off'] : []),
    ...(stage.isTemporary ? ['SET LOCAL transaction_read_only = on'] : []),
  ]);

  counts.filtered = await conditions.filter();
  findings.addFaults(await conditions.findOutsideSlice(EXAMPLES));
  const keys = new StagedKeys(session, plan, stage);
  const keyless = await keys.findMissing(MOST_FAULTY_ROWS);
  // The first pass tests the keys, unless a filter must come first.
  if (target.where !== undefined) {
    findings.addFaults(keyless);
    const repeated = plan.key.length > 0 && !target.keepDuplicate ? await keys.findRepeated() : undefined;
    if (repeated) findings.add(repeated.error, repeated.count);
  }
  if (!(await leaveOut([keyless]))) return tooMany;
  if (target.deleteMissing && plan.table.existing && counts.rejected > 0)
    return notPreviewed('a faulty row would pass for one that the source lacks');
  counts.skipped = await keys.removeRepeats(target.keepDuplicate ?? 'first');
  counts.inserted = (isHeadEnough ? firstPass : rows).read - counts.rejected - counts.filtered - counts.skipped;

  const slice = advice`${option('replace-where')}, which reads values that the table fills in`;
  const untested = conditions.needsStoredRows ? [slice] : [];
  if (!constraints) return { counts, untested };
  const matches = target.mode === 'upsert' ? await keys.matchCondition(false) : undefined;
  const compared = await compareWithTable(plan, stage, { all: constraints, matches, counts }, findings, context);
  return { ...compared, untested: [...untested, ...compared.untested] };
}

/** `counts.inserted` is at first the number of all the staged rows. */
async function compareWithTable(
  plan: LoadPlan,
  stage: StagingTable,
  { all, matches, counts }: { all: TableConstraints; matches: string | undefined; counts: RowCounts },
  findings: Findings,
  context: LoadContext,
): Promise<Preview> {
  const { session } = context;
  const { target } = plan;
  const count = async (rows: string): Promise<number> =>
    Number((await session.run(`SELECT count(*) FROM ${rows}`)).rows[0]![0]);
  // The other end of such a key is not as the job would leave it.
  const isTestable = ({ isSelf, other }: ForeignKey): boolean => isSelf || !plan.shared?.together.has(other);
  const constraints = {
    ...all,
    references: all.references.filter(isTestable),
    referrers: all.referrers.filter(isTestable),
  };
  const proposal = new Proposal(plan, stage, constraints.columns, matches);
  const { stored } = proposal;

  let deletion: Deletion = { deleted: 0 };
  if (target.deleteMissing) {
    const missing = new MissingRows(plan, stage, context);
    await missing.find(stage, matches!, stored);
    deletion = missing.deletion;
  } else if (target.mode === 'replace') {
    deletion = { deleted: await count(`${proposal.deleted()} target`).catch(refuseCondition('replace-where')) };
  }

  const unchanged = matches
    ? await removeUnchanged(plan, stage, { count: counts.inserted, stored, matches }, context)
    : 0;
  const found = `${stage.rows()} source WHERE EXISTS (SELECT FROM ${stored} target WHERE ${matches})`;
  const skipped =
    target.onConflict === 'skip' ? (await session.run(stage.remove(`SELECT ${ROW_NUMBER} FROM ${found}`))).count : 0;

  const tests = new ConstraintTests(proposal, constraints, findings, context);
  // Where every row was left out, nothing has been learned of the constraints.
  if (counts.inserted > 0 || counts.rejected === 0) await tests.testWrittenRows();
  await tests.testDeletedRows();
  const updated = matches ? await count(found) : 0;
  return {
    counts: {
      ...counts,
      ...deletion,
      inserted: counts.inserted - unchanged - skipped - tests.rejected - updated,
      updated,
      unchanged,
      skipped: counts.skipped + skipped,
      rejected: counts.rejected + tests.rejected,
    },
    examples: await findExamples(session, proposal),
    tested: tests.tested,
    untested: tests.untested,
  };
}
