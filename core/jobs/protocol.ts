import type { TaskSetup } from '../model/context.ts';
import type { ErrorReport } from '../model/errors.ts';
import type { LogLine } from '../model/job-record.ts';
import type { Progress } from '../model/result.ts';
import type { TASKS } from './worker/tasks.ts';

type Tasks = typeof TASKS;
type Implementation<N extends TaskName> = Awaited<ReturnType<Tasks[N]>>;

export type TaskName = keyof Tasks;
export type TaskParams<N extends TaskName> = Parameters<Implementation<N>>[0];
type Outcome<N extends TaskName> = ReturnType<Implementation<N>>;
/** What a task that is a generator yields as it goes. */
export type TaskItem<N extends TaskName> = Outcome<N> extends AsyncIterable<infer Item> ? Item : never;
export type TaskResult<N extends TaskName> =
  Outcome<N> extends AsyncIterable<unknown> ? undefined : Awaited<Outcome<N>>;

export type HostMessage =
  | { kind: 'run'; id: number; task: TaskName; params: unknown; setup: TaskSetup }
  | { kind: 'abort'; id: number }
  | { kind: 'exit' };

export type TaskEvent =
  | { kind: 'log'; line: LogLine }
  | { kind: 'progress'; progress: Progress }
  /** For the host to take out of what a crashing worker prints. */
  | { kind: 'secret'; secret: string }
  | { kind: 'item'; item: unknown }
  | { kind: 'done'; result: unknown }
  | { kind: 'failed'; error: ErrorReport };

export type WorkerMessage = TaskEvent & { id: number };

/** How long an aborted task has to undo its work before its process is killed. */
export const GRACE_MILLISECONDS = 1500;
