import { availableParallelism } from 'node:os';
import { createTableStatement } from '../../mapping/import/ddl.ts';
import { clipName, distinctNames, qualifiedName, quoteLiteral, quoteName } from '../../mapping/names.ts';
import { messageOf } from '../../model/errors.ts';
import type { SourceDescription } from '../../model/inspection.ts';
import type { JobResult } from '../../model/result.ts';
import { dropHiddenTable, hiddenName } from '../../postgres/hidden-tables.ts';
import { pageRanges } from '../../postgres/page-ranges.ts';
import type { Session } from '../../postgres/session.ts';
import { reconnect, Transaction } from '../../postgres/transaction.ts';
import { recordLeftover } from '../../stores/journal.ts';
import { beginLoad, commitLoad } from './commit.ts';
import type { LoadContext, LoadPlan } from './plan.ts';
import type { CopyTarget, EncodedRows } from './rows.ts';
import type { TargetTable } from './target-table.ts';
import type { ReadBack } from './verify.ts';

export const MOST_LANES = 4;
/** About a quarter of a second of the server's work. A lane is not worth opening for less. */
const CELLS_PER_LANE = 3_000_000;
const BYTES_PER_LANE = 16 << 20;
const CLEANUP_TIMEOUT_MS = 5000;
/** From this release on, NOT NULL constraints are named after their table. */
const NAMED_NOT_NULL = 180000;
/** Before this release, a range of pages takes a scan of the whole table. */
const SCANS_PAGE_RANGES = 140000;
const RANGES_PER_LANE = 4;

/** One lane wherever a second transaction could not see the table, or somebody else could. */
export function chooseLanes(plan: LoadPlan, description: SourceDescription, context: LoadContext): number {
  const { existing, limits } = plan.table;
  const { borrowed, outer, session, resources } = context;
  const alone = borrowed || outer || session.server.playground || limits.publishesNewTables || plan.newTypes.length > 0;
  if (existing || alone || plan.target.structureOnly) return 1;
  const { rows = 0, bytes = rows > 0 ? 0 : Number.POSITIVE_INFINITY } = description;
  const worthwhile = Math.max((rows * plan.columns.length) / CELLS_PER_LANE, bytes / BYTES_PER_LANE);
  const wanted = resources.lanes ?? Math.min(MOST_LANES, availableParallelism(), worthwhile);
  return Math.max(1, Math.floor(Math.min(wanted, 1 + limits.freeConnections / 2)));
}

/** Fills a new table under a hidden name on several lanes. One transaction then names it and builds its indexes. */
export async function loadHidden(
  plan: LoadPlan,
  rows: EncodedRows,
  lanes: number,
  context: LoadContext,
): Promise<JobResult> {
  const { table } = plan;
  const { session } = context;
  const hidden = { schema: table.schema, name: hiddenName() };
  const sql = qualifiedName(hidden);
  const forget = await recordLeftover({ kind: 'table', database: session.server.address, table: sql }, context);
  try {
    await session.script([createTableStatement(plan, sql, plan.target)]);
    const filled = await fill(hidden, rows, lanes, context);
    const verified = await rows.verifyBy(readBackOnLanes(sql, filled.lanes, table.server.version, context));
    await using transaction = await beginLoad(session, [`ALTER TABLE ${sql} RENAME TO ${quoteName(table.name)}`]);
    if (table.server.version >= NAMED_NOT_NULL) await renameNotNullConstraints(session, table);
    const result = await commitLoad(transaction, plan, rows, { ...filled, verified }, context);
    await forget();
    return result;
  } catch (error) {
    // If this fails too, the journal keeps the table for a later connection.
    await discard(session, sql).then(forget, () => {});
    throw error;
  }
}

/** Runs `work`, which must not fail, on the job's session and on as many more as the server gives, up to `lanes` in all. */
async function onLanes(lanes: number, context: LoadContext, work: (lane: Session) => Promise<void>): Promise<void> {
  const { session } = context;
  async function addLane(): Promise<void> {
    await using lane = await session.server.connect(context).catch((error) => {
      context.log({ level: 'info', origin: 'job', message: `Going on with one lane less. ${messageOf(error)}` });
      return undefined;
    });
    if (lane) await work(lane);
  }
  await Promise.all([work(session), ...Array.from({ length: lanes - 1 }, addLane)]);
}

/**
 * Each lane takes the next batch when it is ready for one, and commits by itself: behind a pooler, a lane that
 * waits for a connection then holds nobody up. The table has no index yet, so lanes never wait on each other.
 */
async function fill(
  table: CopyTarget,
  rows: EncodedRows,
  lanes: number,
  context: LoadContext,
): Promise<{ inserted: number; lanes: number }> {
  const filled = { inserted: 0, lanes: 0 };
  const failures: unknown[] = [];
  async function runLane(lane: Session): Promise<void> {
    try {
      await using transaction = await Transaction.begin(lane);
      context.progress({ lanes: ++filled.lanes });
      const stored = await rows.copyInto(lane, table);
      if (failures.length > 0) return;
      await transaction.commit();
      filled.inserted += stored;
    } catch (error) {
      failures.push(error);
      await rows.stop();
    }
  }
  await onLanes(lanes, context, runLane);
  if (failures.length > 0) throw failures[0];
  return filled;
}

/** One server process prints rows more slowly than several took them in, so each lane reads some ranges of pages. */
function readBackOnLanes(table: string, lanes: number, version: number, context: LoadContext): ReadBack {
  return async (read) => {
    const { rows } =
      await context.session.run(`SELECT pg_relation_size(oid) / current_setting('block_size')::int FROM pg_class
      WHERE oid = ${quoteLiteral(table)}::regclass AND relam = (SELECT oid FROM pg_am WHERE amname = 'heap')`);
    const pages = version >= SCANS_PAGE_RANGES ? Number(rows[0]?.[0] ?? 0) : 0;
    const ranges = pageRanges(pages, Math.ceil(pages / (lanes * RANGES_PER_LANE)));
    const failures: unknown[] = [];
    await onLanes(Math.min(lanes, ranges.length), context, async (lane) => {
      try {
        await using transaction = await Transaction.begin(lane);
        while (ranges.length > 0 && failures.length === 0) await read(lane, `${table} ${ranges.shift()}`);
        await transaction.commit();
      } catch (error) {
        failures.push(error);
      }
    });
    if (failures.length > 0) throw failures[0];
  };
}

async function renameNotNullConstraints(session: Session, table: TargetTable): Promise<void> {
  const { rows } = await session.run(
    `SELECT conname, attname FROM pg_constraint JOIN pg_attribute ON attrelid = conrelid AND attnum = conkey[1] WHERE conrelid = ${quoteLiteral(table.sql)}::regclass AND contype = 'n'`,
  );
  const names = distinctNames(rows.map(([, column]) => `${clipName(`${table.name}_${column}`, 54)}_not_null`));
  const rename = ([name]: (string | null)[], index: number): string =>
    `ALTER TABLE ${table.sql} RENAME CONSTRAINT ${quoteName(name!)} TO ${quoteName(names[index]!)}`;
  if (rows.length > 0) await session.script(rows.map(rename));
}

async function discard(session: Session, table: string): Promise<void> {
  await using fresh = session.closed ? await reconnect(session, CLEANUP_TIMEOUT_MS) : undefined;
  await dropHiddenTable(fresh ?? session, table);
}
