/** The planner's statistics of a table that a job has filled. The rows are committed by now, so nothing here may fail it. */

import { quoteLiteral } from '../../mapping/names.ts';
import { messageOf } from '../../model/errors.ts';
import type { Session } from '../../postgres/session.ts';
import type { LoadContext } from './plan.ts';
import type { TargetTable } from './target-table.ts';

export type AnalyzeContext = Pick<LoadContext, 'session' | 'notes' | 'progress'>;

/** A load of a smaller share of a table hardly changes its statistics. */
const SHARE_WORTH_ANALYZING = 0.01;
/** ANALYZE samples this many rows for each unit of the statistics target. */
const ROWS_PER_TARGET = 300;
const FIRST_SAMPLE = { share: 0.01, leastTarget: 3 };

const SETTINGS = ['statement_timeout = 0', 'client_min_messages = error', 'synchronous_commit = off'].map(
  (setting) => `SET LOCAL ${setting}`,
);

export type FilledTable = [table: TargetTable, written: number];

export interface Analysis {
  sql: string;
  /**
   * A full sample can cost more than the load did. A small one lets a table plan well at once and, since an ANALYZE of
   * listed columns leaves the count of changes standing, autovacuum still takes the full one.
   */
  firstSample?: { target: number; columns: string };
}

function isWorthAnalyzing([{ existing }, written]: FilledTable): boolean {
  if (existing?.kind === 'view' || existing?.kind === 'foreign') return false;
  return written > 0 && written >= (existing?.estimatedRows ?? 0) * SHARE_WORTH_ANALYZING;
}

/**
 * For the tables that have had no statistics, and that autovacuum is going to analyze. That leaves out parents and
 * temporary tables, and a list of columns would leave out an index on an expression.
 */
async function firstSamples(session: Session, tables: FilledTable[]): Promise<Map<string, Analysis['firstSample']>> {
  const candidates = tables.flatMap(([{ sql }, written]) => {
    const target = Math.max(FIRST_SAMPLE.leastTarget, Math.ceil((written * FIRST_SAMPLE.share) / ROWS_PER_TARGET));
    return written > target * ROWS_PER_TARGET ? `(${quoteLiteral(sql)}, ${written}, ${target})` : [];
  });
  // The playground has the setting of autovacuum, and no process for it.
  if (candidates.length === 0 || session.server.playground) return new Map();
  const { rows } =
    await session.run(`SELECT sql, target, (SELECT string_agg(quote_ident(attname), ', ') FROM pg_attribute
      WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped)
    FROM (VALUES ${candidates.join(', ')}) filled(sql, written, target) JOIN pg_class c ON c.oid = to_regclass(sql)
    WHERE relkind = 'r' AND relpersistence <> 't' AND NOT relhassubclass
      AND pg_stat_get_last_analyze_time(c.oid) IS NULL AND pg_stat_get_last_autoanalyze_time(c.oid) IS NULL
      AND NOT EXISTS (SELECT FROM pg_index WHERE indrelid = c.oid AND indexprs IS NOT NULL)
      AND current_setting('default_statistics_target')::int > target
      AND current_setting('autovacuum')::bool AND current_setting('track_counts')::bool AND coalesce(reloptions::text, '') !~ 'autovacuum'
      AND written > current_setting('autovacuum_analyze_threshold')::int
        + current_setting('autovacuum_analyze_scale_factor')::float8 * (greatest(reltuples, 0) + written)`);
  return new Map(rows.map(([sql, target, columns]) => [sql!, { target: Number(target), columns: columns! }]));
}

/** Takes one round trip at most. */
export async function planAnalyses(session: Session, tables: FilledTable[]): Promise<Analysis[]> {
  const worth = tables.filter(isWorthAnalyzing);
  const samples = await firstSamples(session, worth).catch(() => undefined);
  return worth.map(([{ sql }]) => ({ sql, firstSample: samples?.get(sql) }));
}

export async function runAnalysis(
  { sql, firstSample }: Analysis,
  { session, notes, progress }: AnalyzeContext,
): Promise<void> {
  progress({ stage: 'analyzing' });
  try {
    const sampled =
      firstSample &&
      (await session.script([
        ...SETTINGS,
        `SET LOCAL default_statistics_target = ${firstSample.target}`,
        `ANALYZE (SKIP_LOCKED) ${sql} (${firstSample.columns})`,
        // If autovacuum has come since the plan, it will not come again.
        `SELECT WHERE pg_stat_get_last_autoanalyze_time(${quoteLiteral(sql)}::regclass) IS NULL`,
      ]));
    if (!sampled?.at(-1)?.count) await session.script([...SETTINGS, `ANALYZE (SKIP_LOCKED) ${sql}`]);
  } catch (error) {
    notes.push(`The rows are committed, but ANALYZE did not finish: ${messageOf(error)}`);
  }
}

export async function analyze(table: TargetTable, written: number, steps: AnalyzeContext): Promise<void> {
  for (const analysis of await planAnalyses(steps.session, [[table, written]])) await runAnalysis(analysis, steps);
}
