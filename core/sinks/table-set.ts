import type { Advice } from '../model/advice.ts';
import type { TableLoad } from '../model/job.ts';
import type { JobResult } from '../model/result.ts';
import type { Pace, SharedLoad } from './postgres/shared-load.ts';

/** How one of the tables is to be loaded. */
interface Member {
  target: TableLoad;
  shared?: SharedLoad;
  /** The definitions make it. Check does not run them, and so sees it as a table that the source would make. */
  isDefined?: boolean;
}

/** The tables of one job. Disposing of it undoes whatever is not committed. */
export interface TableSet extends AsyncDisposable {
  /** The tables in the order of loading, without those that are passed over. */
  order: string[];
  /** For each load of the table. */
  member(table: string, pace?: Pace): Member;
  /** The error, with what the set knows of its remedy. `table` is the one that was being loaded. */
  explain(error: unknown, table?: string): unknown;
  /** Commits, unless the job is a Check. `written` counts the rows that changed in each table. */
  finish(written: Map<string, number>): Promise<Pick<JobResult, 'notes' | 'definitions'> & { untested?: Advice[] }>;
}
