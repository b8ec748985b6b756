import type { HomeFolder } from './home-folder.ts';
import type { WorkerProcess } from './worker-process.ts';

/** Longer than the gaps between the requests of somebody who scrolls or jumps about. */
const PAUSE_MILLISECONDS = 1000;

/**
 * Starts the engines of the window's workers before they are needed. A start takes a core for most of a second, and
 * the window would drop frames beside it, so each waits for a pause in the window's requests.
 */
export class EngineWarmer {
  private readonly home: HomeFolder;
  private readonly candidates: () => (WorkerProcess | undefined)[];
  private readonly warmed = new WeakSet<WorkerProcess>();
  private requests = 0;
  private timer: NodeJS.Timeout | undefined;

  /** `candidates` gives the workers that may be warmed now, the most urgent first. */
  constructor(home: HomeFolder, candidates: () => (WorkerProcess | undefined)[]) {
    this.home = home;
    this.candidates = candidates;
    this.postpone();
  }

  /** The next pause counts from now. */
  postpone(): void {
    clearTimeout(this.timer);
    this.timer = setTimeout(() => void this.warmNext(), PAUSE_MILLISECONDS).unref();
  }

  async during<T>(request: Promise<T>): Promise<T> {
    this.requests++;
    try {
      return await request;
    } finally {
      this.requests--;
      this.postpone();
    }
  }

  /** Any failure will recur where it can be shown. */
  private async warmNext(): Promise<void> {
    if (this.requests > 0) return;
    try {
      const worker = this.candidates().find((each) => each?.usable && !this.warmed.has(each));
      if (!worker) return;
      this.warmed.add(worker);
      this.postpone();
      await worker.run('warm', null, { setup: await this.home.taskSetup() });
    } catch {}
  }
}
