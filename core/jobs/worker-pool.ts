import { codeOf } from '../model/errors.ts';
import type { HomeFolder } from './home-folder.ts';
import type { TaskName, TaskParams, TaskResult } from './protocol.ts';
import { type RunOptions, WorkerProcess } from './worker-process.ts';

/** After these, a query may still be running in the worker, or its memory may be spent. */
const FATAL_TO_A_WORKER = ['cancelled', 'out_of_memory', 'engine_error', 'internal'];

/** The studio's workers. One is shared by previews and listings, and waits for the next job. */
export class WorkerPool {
  private readonly home: HomeFolder;
  private readonly workers = new Set<WorkerProcess>();
  private current: WorkerProcess | undefined;
  private closed = false;

  constructor(home: HomeFolder) {
    this.home = home;
  }

  shared(): WorkerProcess {
    if (!this.current?.usable) this.current = this.spawn();
    return this.current;
  }

  /** Runs a long task in a worker of its own, so that nothing waits behind it and killing it harms nothing else. */
  async run<N extends TaskName>(task: N, params: TaskParams<N>, options: RunOptions<N>): Promise<TaskResult<N>> {
    const worker = this.take();
    let spoilt = false;
    try {
      return await worker.run(task, params, options);
    } catch (error) {
      spoilt = FATAL_TO_A_WORKER.includes(codeOf(error) ?? '');
      throw error;
    } finally {
      if (worker.usable && !spoilt) this.giveBack(worker);
      else void worker.close().then(() => this.prepare());
    }
  }

  spawn(): WorkerProcess {
    if (this.closed) throw AbortSignal.abort().reason;
    const worker = new WorkerProcess();
    this.workers.add(worker);
    void worker.ended.then(() => this.workers.delete(worker));
    return worker;
  }

  /** Starts the shared worker, which removes what dead ones left behind. Any failure will recur where it can be shown. */
  async prepare(): Promise<void> {
    try {
      const setup = await this.home.taskSetup();
      await this.shared().run('sweep', null, { setup });
    } catch {}
  }

  async close(): Promise<void> {
    this.closed = true;
    await Promise.all([...this.workers].map((worker) => worker.close()));
  }

  /** The warm worker if it is free. Whoever next needs a shared one then gets a new one. */
  private take(): WorkerProcess {
    const { current } = this;
    if (!current?.usable || !current.idle) return this.spawn();
    this.current = undefined;
    return current;
  }

  /** A worker that has just run a long task is warm, so it becomes the shared one. */
  private giveBack(worker: WorkerProcess): void {
    this.current?.retire();
    this.current = worker;
  }
}
