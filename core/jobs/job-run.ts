import pLimit from 'p-limit';
import { findClickHouse } from '../clickhouse/login.ts';
import { fillJob } from '../mapping/variables/job.ts';
import { baseName } from '../model/address.ts';
import { joinAdvice } from '../model/advice.ts';
import type { TaskSetup } from '../model/context.ts';
import { type ErrorReport, messageOf, reportOf } from '../model/errors.ts';
import type { JobRecord, LogLine } from '../model/job-record.ts';
import { secretsFromVariables, withoutSecrets, withVariables } from '../model/job-secrets.ts';
import { isWholeSchema, type JobSpec, type TargetAddresses } from '../model/job-spec.ts';
import type { JobResult } from '../model/result.ts';
import { newRunId } from './history.ts';
import type { HomeFolder } from './home-folder.ts';
import { withAbsolutePaths } from './job-files.ts';
import { keepingAwake } from './keep-awake.ts';
import { BoundedLog, failureLine, resultLine } from './run-log.ts';
import type { WorkerProcess } from './worker-process.ts';

function sourceTitle(source: JobSpec['source']): string {
  if (source.kind === 'query') return 'query';
  if (source.kind === 'database') return source.table ?? source.schema ?? 'query';
  const [first = '', ...others] = source.locations;
  return (first === '-' ? 'standard input' : baseName(first)) + (others.length > 0 ? ` and ${others.length} more` : '');
}

function titleOf({ name, source, target, check }: JobSpec): string {
  const { table, schema, location }: TargetAddresses = target;
  const destination = location ? baseName(location).replace(/^-$/, 'standard output') : (table ?? schema ?? 'tables');
  return (check ? 'Check ' : '') + (name ?? `${sourceTitle(source)} → ${destination}`);
}

const UNCHANGED = 'The target is as it was.';

/** A schema's export publishes its tables one by one, which the code that meets a failure cannot know. */
function withStateOfTarget(error: ErrorReport, { source, target, check }: JobSpec): ErrorReport {
  if (!error.hint || check || target.kind !== 'files' || !isWholeSchema(source)) return error;
  const amended = (text: string): string =>
    text.replace(UNCHANGED, 'Any table that was published stays, and the same export goes on from there.');
  const parts = typeof error.hint === 'string' ? [error.hint] : error.hint.parts;
  const hint = joinAdvice(
    parts.map((part) => (typeof part === 'string' ? amended(part) : { parts: [part] })),
    '',
  );
  return { ...error, hint };
}

type Runner = Pick<WorkerProcess, 'run'>;

export interface RunObserver {
  onChange(record: JobRecord): void;
  onLog(line: LogLine): void;
}

/** The job with the secrets that it names taken from the environment, and its variables filled. */
export function readyToRun(spec: JobSpec, setup: TaskSetup, now?: Date): [JobSpec, TaskSetup] {
  const access = { ...setup.access, storeSecrets: secretsFromVariables(spec, process.env) };
  const isClickHouse = (db: string | undefined): boolean => findClickHouse(db, access) !== undefined;
  return [fillJob(withVariables(spec, process.env), isClickHouse, now), { ...setup, access }];
}

/** One run of one job, from the queue to the history. */
export class JobRun {
  /** As it was given, secrets included. It stays in this process. */
  readonly spec: JobSpec;
  readonly log = new BoundedLog();
  record: JobRecord;
  private readonly home: HomeFolder;
  private readonly observer: RunObserver;
  private readonly signal: AbortSignal;
  /** Says which day is today, however long the job waits for its turn. */
  private readonly askedAt: Date;
  private readonly inTurn = pLimit(1);
  // The command runs on Node 20 too, which lacks `Promise.withResolvers`.
  private end!: (outcome: Promise<void>) => void;
  /** Settles once the run has ended and is in the history. */
  readonly ended = new Promise<void>((resolve) => {
    this.end = resolve;
  });
  private started = false;

  constructor(spec: JobSpec, home: HomeFolder, observer: RunObserver, signal: AbortSignal, askedAt = new Date()) {
    this.askedAt = askedAt;
    this.spec = spec;
    this.signal = signal;
    this.home = home;
    this.observer = observer;
    const shown = withoutSecrets(withAbsolutePaths(spec, process.cwd()));
    this.record = { id: newRunId(), title: titleOf(shown), spec: shown, state: 'queued', startedAt: Date.now() };
  }

  /** Runs the job, once however often it is asked. Never fails: the record says how the job ended. */
  execute(runner: Runner, typedOptions?: string[]): Promise<void> {
    if (!this.started) this.end(this.recordOutcome(this.perform(runner, typedOptions)));
    this.started = true;
    return this.ended;
  }

  /** Writes the run as it stands, so that the history has it if this process is killed. The job does not wait. */
  keep(): void {
    // If the history cannot be written, the end of the run says so.
    this.store().catch(() => {});
  }

  private async recordOutcome(running: Promise<JobResult>): Promise<void> {
    const outcome = await keepingAwake(running).then(
      (result): Partial<JobRecord> => ({ state: 'done', result }),
      (failure: unknown): Partial<JobRecord> => {
        const error = withStateOfTarget(reportOf(failure), this.spec);
        return { state: error.code === 'cancelled' ? 'cancelled' : 'failed', error };
      },
    );
    this.note(outcome.error ? failureLine(outcome.error) : resultLine(outcome.result!));
    this.update({ ...outcome, progress: undefined, endedAt: Date.now() });
    await this.store().catch((error: unknown) => {
      const message = `The run could not be added to the history: ${messageOf(error)}`;
      this.note({ at: Date.now(), level: 'warn', origin: 'job', message });
    });
  }

  private store(): Promise<void> {
    return this.inTurn(() => this.home.history.add({ job: this.record, log: this.log.lines() }));
  }

  private async perform(runner: Runner, typedOptions?: string[]): Promise<JobResult> {
    const { signal } = this;
    signal.throwIfAborted();
    this.update({ state: 'running', startedAt: Date.now() });
    this.keep();
    const [spec, setup] = readyToRun(this.spec, await this.home.taskSetup(), this.askedAt);
    return runner.run('job', spec, {
      setup: { ...setup, typedOptions },
      signal,
      onLog: (line) => this.note(line),
      onProgress: (progress) => this.update({ progress }),
    });
  }

  private note(entry: LogLine): void {
    const line = { ...entry, job: this.record.id };
    this.log.add(line);
    this.observer.onLog(line);
  }

  private update(changes: Partial<JobRecord>): void {
    this.record = { ...this.record, ...changes };
    this.observer.onChange(this.record);
  }
}

/**
 * Runs the jobs of one request, such as the tables of a folder, in order, and gives each as it ends. Every door hands
 * its jobs to a worker here. Each commits by itself, and a caller that stops reading leaves the rest unstarted.
 */
export async function* runTogether(runs: JobRun[], runner: Runner, typedOptions?: string[]): AsyncGenerator<JobRun> {
  for (const run of runs) {
    await run.execute(runner, typedOptions);
    yield run;
  }
}
