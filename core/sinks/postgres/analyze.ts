/** The planner's statistics of a table that a job has filled. The rows are committed by now, so nothing here may fail it. */

import { quoteLiteral } from '../../mapping/names.ts';
import { messageOf } from '../../model/errors.ts';
import type { Session } from '../../postgres/session.ts';
import type { LoadContext } from './plan.ts';
import type { TargetTable } from './target-table.ts';

type Steps = Pick<LoadContext, 'session' | 'notes' | 'progress'>;

/** A load of a smaller share of a table hardly changes its statistics. */
const SHARE_WORTH_ANALYZING = 0.01;
/** ANALYZE samples this many rows for each unit of the statistics target. */
const ROWS_PER_TARGET = 300;
const FIRST_SAMPLE = { share: 0.01, leastTarget: 3 };

const SETTINGS = ['statement_timeout = 0', 'client_min_messages = error', 'synchronous_commit = off'].map(
  (setting) => `SET LOCAL ${setting}`,
);

/**
 * The table's columns as a list, if statistics to this target would be its first, and autovacuum is going to take the
 * full ones. That leaves out parents and temporary tables, and a list leaves out indexes on expressions.
 */
async function columnsToSample(
  session: Session,
  oid: string,
  written: number,
  target: number,
): Promise<string | undefined> {
  const { rows } = await session.run(`SELECT (SELECT string_agg(quote_ident(attname), ', ') FROM pg_attribute
      WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped)
    FROM pg_class c WHERE oid = ${oid} AND relkind = 'r' AND relpersistence <> 't' AND NOT relhassubclass
      AND pg_stat_get_last_analyze_time(oid) IS NULL AND pg_stat_get_last_autoanalyze_time(oid) IS NULL
      AND current_setting('default_statistics_target')::int > ${target}
      AND current_setting('autovacuum')::bool AND current_setting('track_counts')::bool
      AND coalesce(reloptions::text, '') !~ 'autovacuum' AND NOT EXISTS (SELECT FROM pg_index WHERE indrelid = c.oid AND indexprs IS NOT NULL)
      AND ${written} > current_setting('autovacuum_analyze_threshold')::int
        + current_setting('autovacuum_analyze_scale_factor')::float8 * (greatest(reltuples, 0) + ${written})`);
  return rows[0]?.[0] ?? undefined;
}

/**
 * A full sample can cost more than the load did. A small one lets the table plan well at once and, since an ANALYZE of
 * listed columns leaves the count of changes standing, autovacuum still takes the full one. False if that will not do.
 */
async function takeFirstSample(session: Session, sql: string, written: number): Promise<boolean> {
  const target = Math.max(FIRST_SAMPLE.leastTarget, Math.ceil((written * FIRST_SAMPLE.share) / ROWS_PER_TARGET));
  const oid = `${quoteLiteral(sql)}::regclass`;
  const columns = written > target * ROWS_PER_TARGET && (await columnsToSample(session, oid, written, target));
  if (!columns) return false;
  const outcomes = await session.script([
    ...SETTINGS,
    `SET LOCAL default_statistics_target = ${target}`,
    `ANALYZE (SKIP_LOCKED) ${sql} (${columns})`,
    // If autovacuum came in between, it will not come again.
    `SELECT WHERE pg_stat_get_last_autoanalyze_time(${oid}) IS NULL`,
  ]);
  return outcomes.at(-1)!.count > 0;
}

export async function analyze({ existing, sql }: TargetTable, written: number, steps: Steps): Promise<void> {
  if (written === 0 || written < (existing?.estimatedRows ?? 0) * SHARE_WORTH_ANALYZING) return;
  if (existing?.kind === 'view' || existing?.kind === 'foreign') return;
  const { session, notes, progress } = steps;
  progress({ stage: 'analyzing' });
  try {
    if (!(await takeFirstSample(session, sql, written)))
      await session.script([...SETTINGS, `ANALYZE (SKIP_LOCKED) ${sql}`]);
  } catch (error) {
    notes.push(`The rows are committed, but ANALYZE did not finish: ${messageOf(error)}`);
  }
}
