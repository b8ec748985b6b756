import { availableParallelism } from 'node:os';
import { messageOf } from '../../../model/errors.ts';
import type { Session } from '../../../postgres/session.ts';
import { type AnalyzeContext, type FilledTable, planAnalyses, runAnalysis } from '../analyze.ts';
import { MOST_LANES } from '../hidden.ts';

/** Fewer are done before another connection is ready. */
const TABLES_PER_LANE = 8;

/**
 * Analyzes committed tables, each given with the number of rows written. Other connections help unless the job must stay
 * `alone`. None is waited for, as the server or its pooler may have none to spare.
 */
export async function analyzeTables(tables: FilledTable[], alone: boolean, steps: AnalyzeContext): Promise<void> {
  const { server, context } = steps.session;
  const analyses = await planAnalyses(steps.session, tables);
  const waiting = analyses.values();
  const working: Promise<void>[] = [];
  const over = new AbortController();
  const signal = AbortSignal.any([context.signal, over.signal]);

  async function work(session: Session): Promise<void> {
    for (const analysis of waiting) await runAnalysis(analysis, { ...steps, session });
  }
  async function addLane(): Promise<void> {
    try {
      await using lane = await server.connect({ ...context, signal });
      // A pooler may keep a client waiting at its first statement, which must not be a table's.
      await lane.run('SELECT');
      const share = work(lane);
      working.push(share);
      await share;
    } catch (error) {
      if (!signal.aborted)
        context.log({ level: 'info', origin: 'job', message: `One lane fewer: ${messageOf(error)}` });
    }
  }

  const allowed = context.resources.lanes ?? Math.min(MOST_LANES, availableParallelism());
  const lanes = alone || server.playground ? 1 : Math.min(allowed, Math.ceil(analyses.length / TABLES_PER_LANE));
  const added = Array.from({ length: Math.max(0, lanes - 1) }, addLane);
  await work(steps.session);
  await Promise.all(working);
  over.abort();
  await Promise.all(added);
}
