import { HomeFolder } from '../jobs/home-folder.ts';
import { JobRun, type RunObserver, readyToRun, runTogether } from '../jobs/job-run.ts';
import { keepingAwake } from '../jobs/keep-awake.ts';
import type { TaskName, TaskParams, TaskResult } from '../jobs/protocol.ts';
import type { RunOptions, WorkerProcess } from '../jobs/worker-process.ts';
import { type SpellOption, spellAllAdvice } from '../model/advice.ts';
import { escapeLines } from '../model/controls.ts';
import { type ErrorReport, SluiceError } from '../model/errors.ts';
import { type JobOption, optionGroup } from '../model/job-options.ts';
import type { LogLine } from '../model/job-record.ts';
import type { JobSpec } from '../model/job-spec.ts';
import { asFlag } from '../model/option-spelling.ts';
import type { JobResult, Progress } from '../model/result.ts';
import { asFlagAmong, isAbout } from './flags.ts';
import { ProgressBar } from './progress-bar.ts';
import { logLineText } from './report-text.ts';
import { escapedJson } from './terminal.ts';

/**
 * With files at both ends, advice about the target names its `--to-` flags. An error that names no file is taken to be
 * about the target, but not if it is about columns, nor for an option that was typed for the source alone.
 */
function spellingOfFailure({ source, target }: JobSpec, error: ErrorReport, typed: string[]): SpellOption | undefined {
  if (source.kind !== 'files' || target.kind !== 'files') return undefined;
  const options = optionGroup('file', [], 'to-');
  const names = (location: string): boolean => location !== '-' && error.message.includes(location);
  if (isAbout(error, target.location)) return asFlagAmong(options);
  if (error.details?.file || source.locations.some(names) || error.details?.option || error.code === 'column_mismatch')
    return undefined;
  const isSourcesOwn = ({ id, name }: JobOption): boolean => typed.includes(id) && !typed.includes(name);
  return asFlagAmong(options.filter((option) => names(target.location) || !isSourcesOwn(option)));
}

/** One run of the command line: its worker, its two output streams, and the signal that Ctrl-C aborts. */
export class Invocation {
  readonly home = new HomeFolder();
  readonly signal: AbortSignal;
  json = false;
  debug = false;
  /** Leaves out progress, and the results that need no attention. */
  quiet = false;
  /** Says which day is today for all of the command's jobs. */
  readonly startedAt = new Date();
  /** How this command spells the options that advice names. */
  spell = asFlag;
  /** The flags on the command line. One that its job has no use for is refused. */
  typedOptions: string[] = [];
  /** What had been done when a command failed, for the JSON object that reports the failure. */
  done: object = {};
  private readonly bar = new ProgressBar();
  private readonly startWorker: () => WorkerProcess;
  private process: WorkerProcess | undefined;

  /** `worker` is one that has been started already. */
  constructor(signal: AbortSignal, startWorker: () => WorkerProcess, worker?: WorkerProcess) {
    this.startWorker = startWorker;
    this.signal = signal;
    this.process = worker;
  }

  async run<N extends TaskName>(
    task: N,
    params: TaskParams<N>,
    options: Partial<RunOptions<N>> = {},
  ): Promise<TaskResult<N>> {
    const running = this.worker().run(task, params, {
      setup: options.setup ?? (await this.home.taskSetup()),
      signal: this.signal,
      onLog: (line) => this.log(line),
      onProgress: (progress) => this.show(progress),
      ...options,
    });
    return keepingAwake(running).finally(() => this.bar.clear());
  }

  /** Runs a task that looks at what a job would read, with that job's secrets and resources. */
  async runFor<N extends TaskName>(
    job: JobSpec,
    task: N,
    params: (spec: JobSpec) => TaskParams<N>,
  ): Promise<TaskResult<N>> {
    const [spec, setup] = readyToRun(job, await this.home.taskSetup(), this.startedAt);
    const resources = { ...setup.resources, ...spec.resources };
    return this.run(task, params(spec), { setup: { ...setup, resources, typedOptions: this.typedOptions } });
  }

  /** Gives each job's result as it ends, and throws at the first that fails. */
  async *runJobs(specs: JobSpec[]): AsyncGenerator<JobResult & { runId: string }> {
    const observer: RunObserver = {
      onChange: ({ progress }) => this.show(progress),
      onLog: (line) => this.log(line),
    };
    const runs = specs.map((spec) => new JobRun(spec, this.home, observer, this.signal, this.startedAt));
    for await (const { spec, record } of runTogether(runs, this.worker(), this.typedOptions)) {
      if (record.error) {
        this.spell = spellingOfFailure(spec, record.error, this.typedOptions) ?? this.spell;
        this.done = { ...this.done, runId: record.id };
        throw SluiceError.from(record.error);
      }
      yield { runId: record.id, ...record.result! };
    }
  }

  /** The command's answer: `data` under --json, and `text` otherwise. */
  answer(data: object, text: () => string): void {
    if (this.json) process.stdout.write(`${escapedJson(spellAllAdvice(data, this.spell))}\n`);
    else this.print(text());
  }

  print(text: string): void {
    this.bar.clear();
    if (text !== '' && !this.json) process.stdout.write(`${text}\n`);
  }

  /** For people, beside the answer. */
  remark(text: string): void {
    this.bar.clear();
    if (text !== '') process.stderr.write(`${text}\n`);
  }

  /** A worker that was killed could not clear up after itself, so another does. */
  async close(): Promise<void> {
    const wasKilled = this.process?.usable === false;
    await this.process?.close();
    if (!wasKilled) return;
    const sweeper = this.startWorker();
    const sweep = async (): Promise<void> => sweeper.run('sweep', null, { setup: await this.home.taskSetup() });
    await sweep().catch(() => {});
    await sweeper.close();
  }

  private show(progress: Progress | undefined): void {
    if (progress && !this.quiet) this.bar.update(progress);
    else this.bar.clear();
  }

  private worker(): WorkerProcess {
    this.process ??= this.startWorker();
    return this.process;
  }

  private log(line: LogLine): void {
    if (this.debug) this.remark(logLineText(line));
    else if (line.level === 'warn') this.remark(`warning: ${escapeLines(line.message)}`);
  }
}
