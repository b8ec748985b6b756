import type { EngineContext } from '../engine/engine.ts';
import type { TranscriptEntry } from '../model/job-record.ts';
import type { Session } from './session.ts';

/** Writes a statement's report again, with what has become of its transaction. Undefined is a commit. */
export type ReportRewriter = (fate: TranscriptEntry['uncommitted']) => Promise<void>;

export interface TransferContext extends EngineContext {
  /** The user's open session, when a statement runs the job. The job works in it and leaves it open. */
  session?: Session;
  /** Told of each report that such a job writes, with a `rewrite` if its rows are not committed yet. */
  onReport?(path: string, rewrite: ReportRewriter | undefined): void;
}
