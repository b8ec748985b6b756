import { type ErrorReport, reportOf, SluiceError } from '../model/errors.ts';
import type { LogLine, StatementResult } from '../model/job-record.ts';
import { consoleEnded } from './interruption.ts';
import { keepingAwake } from './keep-awake.ts';
import type { Profile } from './profile.ts';
import type { WorkerPool } from './worker-pool.ts';
import type { WorkerProcess } from './worker-process.ts';

/** The window's consoles, one for each database. Each has a worker of its own, which holds its session. */
export class Consoles {
  private readonly profile: Profile;
  private readonly pool: WorkerPool;
  private readonly onLog: (line: LogLine) => void;
  private readonly workers = new Map<string, WorkerProcess>();
  private readonly running = new Map<string, AbortController>();

  constructor(profile: Profile, pool: WorkerPool, onLog: (line: LogLine) => void) {
    this.profile = profile;
    this.pool = pool;
    this.onLog = onLog;
  }

  get busy(): boolean {
    return this.running.size > 0;
  }

  /** Gives the results of the statements before one that fails, with its error. */
  async run(db: string, sql: string): Promise<{ results: StatementResult[]; error?: ErrorReport }> {
    if (this.running.has(db)) {
      throw new SluiceError('invalid_statement', 'This console is still running.', 'Wait for it, or cancel it.');
    }
    const controller = new AbortController();
    const results: StatementResult[] = [];
    this.running.set(db, controller);
    try {
      const surroundings = await this.profile.surroundings();
      const onItem = (result: StatementResult): void => void results.push(result);
      const options = { surroundings, signal: controller.signal, onLog: this.onLog, onItem };
      await keepingAwake(this.workerFor(db).run('console', { db, sql }, options));
      return { results };
    } catch (error) {
      return { results, error: reportOf(error) };
    } finally {
      this.running.delete(db);
    }
  }

  cancel(db: string): void {
    this.running.get(db)?.abort();
  }

  /** For when `db` comes to mean another server. */
  close(db: string): void {
    this.workers.get(db)?.retire();
    this.workers.delete(db);
  }

  private workerFor(db: string): WorkerProcess {
    const worker = this.workers.get(db) ?? this.pool.spawn();
    this.workers.set(db, worker);
    if (worker.usable) return worker;
    this.workers.delete(db);
    throw consoleEnded();
  }
}
