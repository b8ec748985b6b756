import type { Profile } from './profile.ts';
import { WorkerProcess } from './worker-process.ts';

/**
 * The studio's workers. One is shared by previews and listings, and its engine is kept warm. A job takes a worker for
 * itself, so that nothing waits behind it and killing it harms nothing else.
 */
export class WorkerPool {
  private readonly profile: Profile;
  private readonly workers = new Set<WorkerProcess>();
  private current: WorkerProcess | undefined;
  private closed = false;

  constructor(profile: Profile) {
    this.profile = profile;
  }

  shared(): WorkerProcess {
    if (!this.current?.usable) this.current = this.spawn();
    return this.current;
  }

  /** The warm worker if it is free. Whoever next needs a shared one gets a new one. */
  take(): WorkerProcess {
    const { current } = this;
    if (!current?.usable || !current.idle) return this.spawn();
    this.current = undefined;
    return current;
  }

  spawn(): WorkerProcess {
    if (this.closed) throw AbortSignal.abort().reason;
    const worker = new WorkerProcess();
    this.workers.add(worker);
    void worker.ended.then(() => this.workers.delete(worker));
    return worker;
  }

  /** A worker whose job ended well is warm, and becomes the shared one. */
  giveBack(worker: WorkerProcess): void {
    this.current?.retire();
    this.current = worker;
  }

  /** Ends a worker that is not fit to be used again, and clears up after it. */
  async discard(worker: WorkerProcess): Promise<void> {
    await worker.close();
    await this.warm();
  }

  /** Removes what dead workers left behind and starts the engine. Any failure will recur where it can be shown. */
  async warm(): Promise<void> {
    try {
      const options = { surroundings: await this.profile.surroundings() };
      const worker = this.shared();
      await Promise.all([worker.run('sweep', null, options), worker.run('warm', null, options)]);
    } catch {}
  }

  async close(): Promise<void> {
    this.closed = true;
    await Promise.all([...this.workers].map((worker) => worker.close()));
  }
}
