import type { Advice } from '../../model/advice.ts';
import type { TableLoad } from '../../model/job.ts';
import type { ImportPlan } from '../../model/plan.ts';
import type { TargetTable } from './target-table.ts';

export interface FinishedLoad extends Pick<ImportPlan, 'newTypes'> {
  target: TableLoad;
  table: TargetTable;
  /** The columns that it filled. */
  loaded: string[];
}

/** Disposing of it discards it, unless it has been published. */
export interface RejectsDraft extends AsyncDisposable {
  publish(notes: Advice[]): Promise<void>;
}

/** How the transfer of a table overlaps with those around it. */
export interface Pace {
  /** Resolves once the tables before it are done. It fails if the transfer is to give up. */
  turn: Promise<void>;
  /** Lets the next table begin, as the source has been read to its end. */
  hasRead(): void;
  /** Takes that back, at its turn. The later tables give up, and will begin again. */
  recall(): Promise<void>;
}

/** What a job of several tables does for the load of one, in the transaction that they share. */
export interface SharedLoad {
  findTable(): Promise<TargetTable>;
  /** Set if the load may begin before its turn, until which it must leave the connection alone. */
  pace?: Pace;
  /** Set if the table is locked already and, for a replace, emptied. */
  prepared?: { deleted?: number };
  /** The job's tables whose foreign keys it sees to, as the catalog names them. */
  together: ReadonlySet<string>;
  /** Hears of a load that is done, and takes over the moving of sequences. */
  loaded(load: FinishedLoad): void;
  /** Takes over a rejects file, which is to appear only when the whole job commits. */
  adopt(rejects: RejectsDraft): void;
}
