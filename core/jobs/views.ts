import type { TaskSetup } from '../model/context.ts';
import type { LogLine } from '../model/job-record.ts';
import type { Progress } from '../model/result.ts';
import { VIEW_WORKS, type ViewState, type ViewWork, viewClosed } from '../model/view.ts';
import type { View } from '../views/view.ts';
import type { ReadingRequest } from '../views/viewed-source.ts';
import type { HomeFolder } from './home-folder.ts';
import type { ViewQuestion } from './worker/view-tasks.ts';
import type { WorkerPool } from './worker-pool.ts';
import type { WorkerProcess } from './worker-process.ts';

interface ViewObserver {
  onState(view: string, state: ViewState): void;
  onProgress(view: string, work: ViewWork, progress: Progress): void;
  onLog(line: LogLine): void;
}

interface OpenView {
  id: number;
  worker: WorkerProcess;
  setup: TaskSetup;
}

/** A window that was reloaded or closed leaves its view behind. */
const MOST_VIEWS = 4;
/** The worker, whose engine may be warm, waits this long for another view. */
const IDLE_MILLISECONDS = 30_000;

/** The windows' views. They share a worker, so that no preview or job waits behind a sort. */
export class Views {
  private readonly home: HomeFolder;
  private readonly pool: WorkerPool;
  private readonly observer: ViewObserver;
  /** The one that was used last comes last. */
  private readonly views = new Map<string, OpenView>();
  private current: WorkerProcess | undefined;
  private idle: NodeJS.Timeout | undefined;
  private nextId = 0;

  constructor(home: HomeFolder, pool: WorkerPool, observer: ViewObserver) {
    this.home = home;
    this.pool = pool;
    this.observer = observer;
  }

  /** Set while a view is open. */
  get worker(): WorkerProcess | undefined {
    return this.views.size > 0 ? this.current : undefined;
  }

  async open(name: string, request: ReadingRequest): Promise<ViewState> {
    const setup = await this.home.taskSetup();
    this.close(name);
    if (this.views.size >= MOST_VIEWS) this.close(this.views.keys().next().value!);
    clearTimeout(this.idle);
    if (!this.current?.usable) this.current = this.pool.spawn();
    const view = { id: this.nextId++, worker: this.current, setup };
    this.views.set(name, view);
    const { onState, onProgress, onLog } = this.observer;
    return new Promise((resolve, reject) => {
      const onItem = ({ state, progress }: { state: ViewState; progress?: Progress }): void => {
        resolve(state);
        if (this.views.get(name) !== view) return;
        onState(name, state);
        if (progress) onProgress(name, 'read', progress);
      };
      view.worker
        .run('openView', { ...request, id: view.id }, { setup, onItem, onLog })
        .catch(reject)
        .finally(() => this.views.get(name) === view && this.close(name));
    });
  }

  async ask<Q extends ViewQuestion>(
    question: Q,
    { view: name, ...params }: { view: string } & Parameters<View[Q]>[0],
  ): Promise<Awaited<ReturnType<View[Q]>>> {
    const view = this.views.get(name);
    if (!view) throw viewClosed();
    this.views.delete(name);
    this.views.set(name, view);
    const { id, worker, setup } = view;
    const work = VIEW_WORKS.find((each) => each === question) ?? 'read';
    const onProgress = (progress: Progress): void => this.observer.onProgress(name, work, progress);
    const answer = worker.run('askView', { id, question, params }, { setup, onProgress, onLog: this.observer.onLog });
    return answer as ReturnType<View[Q]> as never;
  }

  close(name: string): void {
    const view = this.views.get(name);
    if (!view) return;
    this.views.delete(name);
    // A worker that has ended has no view left to close.
    view.worker.run('askView', { id: view.id, question: 'close', params: {} }, view).catch(() => {});
    if (this.views.size === 0) this.idle = setTimeout(() => void view.worker.close(), IDLE_MILLISECONDS).unref();
  }
}
