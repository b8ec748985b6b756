import { availableParallelism } from 'node:os';
import { Worker } from 'node:worker_threads';
import { once } from '../model/cached.ts';
import type { Resources } from '../model/job-spec.ts';
import { programFile } from '../model/programs.ts';
import type { Parcel, ThreadAnswer, ThreadRequest } from './work.ts';

/** The job's own thread cannot feed more, and each takes memory. */
const MOST_THREADS = 4;
/** The window's worker outlives its jobs. */
const IDLE_MILLISECONDS = 10_000;

const threads: (PoolThread | undefined)[] = [];

/** Asking reads several of the system's files, and it is asked for each block. */
const cores = once(availableParallelism);

/** How many threads may work beside the job's own. `busyCores` are those that others need, such as a server on this computer. */
export function threadCount({ maxThreads }: Resources, busyCores: number): number {
  return Math.max(0, Math.min(MOST_THREADS, (maxThreads || cores() - busyCores) - 1));
}

/** The threads are shared by all the work of this process. */
export function poolThread(place: number, starts: boolean): PoolThread | undefined {
  if (starts && (!threads[place] || threads[place].isRetired)) threads[place] = new PoolThread();
  return threads[place];
}

/** A thread that has failed declines everything, which leaves the work to the job's own. */
export class PoolThread {
  state: 'starting' | 'ready' | 'failed' = 'starting';
  isRetired = false;
  private readonly worker = new Worker(programFile('pool-thread'), { execArgv: [] });
  private readonly waiting: ((output?: Parcel) => void)[] = [];
  private readonly idle = setTimeout(() => this.retireIfIdle(), IDLE_MILLISECONDS).unref();

  constructor() {
    this.waiting.push(() => {
      this.state = 'ready';
    });
    this.worker.on('message', ({ output }: ThreadAnswer) => {
      this.waiting.shift()!(output);
      if (this.waiting.length > 0) return;
      this.worker.unref();
      this.idle.refresh();
    });
    this.worker.on('error', () => {});
    this.worker.on('exit', () => {
      for (const decline of this.waiting.splice(0)) decline();
      this.state = 'failed';
    });
    this.worker.unref();
  }

  /** How many steps it has yet to answer. */
  get load(): number {
    return this.waiting.length - Number(this.state === 'starting');
  }

  get isUsable(): boolean {
    return this.state !== 'failed' && !this.isRetired;
  }

  send(request: ThreadRequest): void {
    this.worker.postMessage(request, request.kind === 'step' ? request.input.moved : []);
  }

  step(share: number, input: Parcel): Promise<Parcel | undefined> {
    if (!this.isUsable) return Promise.resolve(undefined);
    this.send({ share, kind: 'step', input });
    this.worker.ref();
    return new Promise((resolve) => this.waiting.push(resolve));
  }

  private retireIfIdle(): void {
    if (this.waiting.length > 0) return;
    this.isRetired = true;
    void this.worker.terminate();
  }
}
