import {
  commentStatements,
  createTableStatement,
  createTypeStatements,
  indexStatements,
} from '../../mapping/import/ddl.ts';
import { type Advice, advice, option } from '../../model/advice.ts';
import { counted } from '../../model/counted.ts';
import { SluiceError } from '../../model/errors.ts';
import { type JobResult, sumChanges } from '../../model/result.ts';
import type { Session } from '../../postgres/session.ts';
import { Transaction } from '../../postgres/transaction.ts';
import { analyze } from './analyze.ts';
import type { Deletion } from './deletion.ts';
import { advanceSequences, assertNotEmptied } from './existing-table.ts';
import { assertWithinGuards } from './guards.ts';
import { runJobSql } from './job-sql.ts';
import type { LoadContext, LoadPlan } from './plan.ts';
import type { Rejects } from './rejects.ts';
import type { EncodedRows } from './rows.ts';
import type { TargetTable } from './target-table.ts';

/** The transaction that every route ends with: it makes the rows the table's, or leaves the table as it was. */

/** An updated row keeps its key, and so does less to a table's statistics than one that comes or goes. */
const UPDATE_WEIGHT = 0.1;

/** What became of the rows that were read. */
export type RowCounts = typeof NO_ROWS;
export const NO_ROWS = { inserted: 0, updated: 0, unchanged: 0, skipped: 0, filtered: 0, rejected: 0 };

/** What a route reports once its rows are in the table. */
export interface Loaded extends Partial<Omit<RowCounts, 'rejected'>>, Deletion, Pick<JobResult, 'changed' | 'lanes'> {
  verified: boolean;
  /** Published when only the commit is left. */
  rejects?: Rejects;
}

/** `first` are statements to run in the same round trip. */
export function beginLoad(session: Session, first: string[]): Promise<Transaction> {
  const opening = ['BEGIN ISOLATION LEVEL READ COMMITTED'];
  return Transaction.begin(session, { opening, settings: { jit: 'off' }, first, confirmsCommit: true });
}

/** The statements that make the new types, and the table if it is new. */
export function createStatements(plan: LoadPlan): string[] {
  const { table, target } = plan;
  return [...createTypeStatements(plan), ...(table.existing ? [] : [createTableStatement(plan, table.sql, target)])];
}

/**
 * Statements that check now what COMMIT would, while a row can still be named and Cancel still works. Inside the
 * user's transaction, deferred constraints are the user's to have checked.
 */
export function checkDeferred({ table }: LoadPlan, transaction: Transaction, { outer }: LoadContext): string[] {
  const { nested } = outer ?? transaction;
  return table.existing?.hasDeferred && !nested ? ['SET CONSTRAINTS ALL IMMEDIATE'] : [];
}

/** Runs the user's last SQL, and commits. */
export async function endLoad(
  transaction: Transaction,
  { target, shared }: LoadPlan,
  context: LoadContext,
  rejects?: Rejects,
): Promise<void> {
  await runJobSql(context.session, target, 'after');
  await context.record?.commitWithRows(context.session);
  if (shared && rejects) shared.adopt(rejects.move());
  else await rejects?.publish(context.notes);
  context.signal.throwIfAborted();
  context.progress({ stage: 'committing', detail: undefined });
  await transaction.commit();
  await context.outer?.commit();
}

/** The last steps of every load, and its result. */
export async function commitLoad(
  transaction: Transaction,
  plan: LoadPlan,
  { read, encoder, source }: EncodedRows,
  { rejects, verified, changed, lanes = 1, held, ...stored }: Loaded,
  context: LoadContext,
): Promise<JobResult> {
  const { table, loaded } = plan;
  const counts = { ...NO_ROWS, deleted: 0, ...stored, rejected: rejects?.count ?? 0 };
  if (!table.existing) await finishTable(plan, context);
  counts.skipped += divertedRows(table, read, counts, context.notes);
  rejects?.assertFewerThan(read);
  await assertNotEmptied(context.session, plan, { read, ...counts });
  assertWithinGuards(plan.target, { read, held, ...counts });
  if (plan.shared) plan.shared.loaded(plan);
  else if (table.existing?.kind !== 'view') await advanceSequences(table, loaded, table.sql, context);
  await endLoad(transaction, plan, context, rejects);

  const written = counts.inserted + counts.updated;
  const stirred = counts.inserted + (counts.deleted ?? 0) + Math.ceil(counts.updated * UPDATE_WEIGHT);
  if (!(context.outer ?? transaction).nested) await analyze(table, stirred, context);
  const kept =
    counts.updated > 0 ? loaded.filter((name) => !plan.key.includes(name) && !plan.updated.includes(name)) : [];
  for (const name of kept)
    context.notes.push(`"${name}" is GENERATED ALWAYS, so the rows that existed keep their values of it.`);
  if (plan.verify && !verified)
    context.notes.push(
      'Verify compared only what the server received. What the table then stored could not be compared.',
    );
  return {
    rows: written,
    read,
    ...counts,
    rejectsFile: rejects?.location,
    changed: sumChanges(encoder.changed(), changed),
    readings: encoder.readings(),
    verified: plan.verify ? verified : undefined,
    bytes: source.description.bytes,
    lanes,
  };
}

async function finishTable(plan: LoadPlan, { session, progress }: LoadContext): Promise<void> {
  const indexes = indexStatements(plan, plan.table.sql);
  if (indexes.length > 0) progress({ stage: 'indexing' });
  const statements = [...indexes, ...commentStatements(plan, plan.table.sql)];
  if (statements.length > 0) await session.script(statements);
}

/** How many of the rows read are in none of the counts. Only a trigger or a rule may take rows so; else the job stops. */
function divertedRows(table: TargetTable, read: number, counts: RowCounts, notes: Advice[]): number {
  const { inserted, updated, unchanged, skipped, filtered, rejected } = counts;
  const missing = read - inserted - updated - unchanged - skipped - filtered - rejected;
  if (missing === 0) return 0;
  if (missing < 0 || !table.existing?.divertsRows) {
    throw new SluiceError(
      'verify_failed',
      `${read} rows were read, but the server accounts for ${read - missing}.`,
      advice`Nothing was committed. A policy or another session may have kept rows from being written; run the job again with ${option('debug')}.`,
    );
  }
  notes.push(
    `A trigger or rule of the table dropped ${counted(missing, 'row')}, or sent ${missing === 1 ? 'it' : 'them'} elsewhere. Such rows count as skipped.`,
  );
  return missing;
}
