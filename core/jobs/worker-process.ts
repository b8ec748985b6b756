import { type ChildProcess, spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { existsSync, mkdirSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { createRequire } from 'node:module';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { isNativeInstalled } from '../engine/local/native-package.ts';
import { advice, option } from '../model/advice.ts';
import type { TaskSetup } from '../model/context.ts';
import { SluiceError } from '../model/errors.ts';
import type { LogLine } from '../model/job-record.ts';
import { packageFile, programFile } from '../model/programs.ts';
import type { Progress, Stage } from '../model/result.ts';
import { compileCacheFolder } from '../profiles/home.ts';
import type { JobCommand } from './job-commands.ts';
import {
  GRACE_MILLISECONDS,
  type HostMessage,
  type TaskItem,
  type TaskName,
  type TaskParams,
  type TaskResult,
  type WorkerMessage,
} from './protocol.ts';
import { Redactor } from './redactor.ts';

/** How a worker's process ended, or why it never began. */
type ProcessExit = { code: number | null; signal: string | null; output: string } | { failure: string };

/** The stages in which the target may already have changed. */
const IRREVERSIBLE_STAGES: (Stage | undefined)[] = ['committing', 'publishing', 'analyzing'];

/** How a fault in native code ends a process. */
const FATAL_SIGNALS = ['SIGSEGV', 'SIGBUS', 'SIGILL', 'SIGFPE', 'SIGTRAP', 'SIGABRT'];

/** The error for a task whose process ended under it. */
function errorOfExit(ending: ProcessExit, stage: Stage | undefined, cancelled: boolean): SluiceError {
  if ('failure' in ending) {
    return new SluiceError(
      'worker_crashed',
      `The worker process did not start: ${ending.failure}.`,
      "Run `npm rebuild node` in Sluice's folder, or set SLUICE_NODE to a Node.js 24 binary.",
    );
  }
  if (IRREVERSIBLE_STAGES.includes(stage)) {
    return new SluiceError(
      'commit_unknown',
      `The job's process ended while it was ${stage}.`,
      'The target is either as it was or complete. Look at it before you run the job again.',
    );
  }
  if (cancelled) return new SluiceError('cancelled', 'The job was cancelled.', 'The target is as it was.');
  const said = ending.output && ` It printed:\n${ending.output}`;
  if (!ending.signal) {
    const hint = 'The target is as it was. Workers need Node.js 24: check SLUICE_NODE, or install Sluice again.';
    return new SluiceError('worker_crashed', `The worker process ended with status ${ending.code}.${said}`, hint);
  }
  const mayBeEngine = FATAL_SIGNALS.includes(ending.signal) && isNativeInstalled();
  const engine = mayBeEngine
    ? advice`The native engine may have crashed: use ${option('engine', 'wasm')}, or choose that engine in the settings. `
    : '';
  return new SluiceError(
    'worker_crashed',
    `The worker process was ended by ${ending.signal}.${said}`,
    advice`The target is as it was. ${engine}If memory ran out, try fewer ${option('lanes')} or a ${option('max-memory')}.`,
  );
}

export interface RunOptions<N extends TaskName> {
  setup: TaskSetup;
  signal?: AbortSignal;
  onLog?(line: LogLine): void;
  onProgress?(progress: Progress): void;
  onItem?(item: TaskItem<N>): void;
}

interface Pending {
  receive(message: WorkerMessage): void;
  interrupt(ending: ProcessExit): void;
}

const KEPT_OUTPUT = 4000;

/** V8 would go on doubling its young space through a long job, to 128 MB. Unlike other flags, this one keeps cached bytecode good. */
const YOUNG_SPACE = '--max-semi-space-size=16';

function nodeBinary(): string {
  if (process.env.SLUICE_NODE) return process.env.SLUICE_NODE;
  const manifest = createRequire(packageFile('package.json')).resolve('node/package.json');
  const shipped = join(dirname(manifest), 'bin', process.platform === 'win32' ? 'node.exe' : 'node');
  // With install scripts turned off, the package has no binary.
  const hostWillDo = !process.versions.electron && Number.parseInt(process.versions.node, 10) >= 24;
  return hostWillDo && !existsSync(shipped) ? process.execPath : shipped;
}

/** Loading modules is most of a small job. Node.js would make the home folder readable for everyone. */
function compileCache(): string | undefined {
  const folder = compileCacheFolder();
  try {
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    return folder;
  } catch {
    return undefined;
  }
}

/** A process that runs tasks, and that can be killed at any moment. It loads nothing heavy into the host. */
export class WorkerProcess {
  /** Settles when the process and its scratch folder are gone. */
  readonly ended: Promise<ProcessExit>;
  private readonly child: ChildProcess;
  private readonly pending = new Map<number, Pending>();
  private readonly redactor = new Redactor();
  /** The end of what the process has printed to standard error. */
  private output = '';
  private nextId = 0;
  private retiring = false;
  /** False once the process has ended or has been told to. */
  usable = true;

  /**
   * The worker shares the host's file descriptors `shared`, so that `-` and `/dev/fd/63` mean the same to both. It loads
   * the code of the command `preload` without waiting for a task.
   */
  constructor(shared: number[] = [], preload?: JobCommand) {
    const scratch = join(tmpdir(), `sluice-${randomBytes(8).toString('hex')}`);
    const temporary = { TMPDIR: scratch, TMP: scratch, TEMP: scratch };
    const descriptors = Array.from({ length: Math.max(2, ...shared) + 1 }, (_, fd) =>
      fd === 2 ? 'pipe' : shared.includes(fd) ? fd : 'ignore',
    );
    // With an arena for each thread, glibc keeps the most that each ever held. Only the native engine allocates enough to need them.
    const arenas = isNativeInstalled() ? {} : { MALLOC_ARENA_MAX: '1' };
    const defaults = { ...arenas, UV_THREADPOOL_SIZE: '8', NODE_COMPILE_CACHE: compileCache() };
    this.child = spawn(nodeBinary(), [YOUNG_SPACE, fileURLToPath(programFile('worker')), scratch, preload ?? ''], {
      env: { ...defaults, ...process.env, ...temporary, TZ: 'UTC', AWS_EC2_METADATA_DISABLED: 'true' },
      stdio: [...descriptors, 'ipc'],
      windowsHide: true,
    });
    this.child.on('message', (message: WorkerMessage) => {
      if (message.kind === 'secret') this.redactor.conceal(message.secret);
      else this.pending.get(message.id)?.receive(message);
    });
    this.child.stderr?.setEncoding('utf8').on('data', (text: string) => {
      this.output += text;
      // Only whole lines go, as half a secret would not be recognised.
      if (this.output.length > KEPT_OUTPUT) this.output = this.output.slice(-KEPT_OUTPUT).replace(/^.*/, '');
    });
    this.ended = new Promise<ProcessExit>((resolve) => {
      this.child.on('error', (error) => resolve({ failure: error.message }));
      this.child.on('close', (code, signal) => resolve({ code, signal, output: this.output.trim() }));
    }).then(async (ending) => {
      this.usable = false;
      // If this fails, the journal still lists the folder.
      await rm(scratch, { recursive: true, force: true, maxRetries: 3 }).catch(() => {});
      for (const task of this.pending.values()) task.interrupt(ending);
      return ending;
    });
  }

  get idle(): boolean {
    return this.pending.size === 0;
  }

  async run<N extends TaskName>(task: N, params: TaskParams<N>, options: RunOptions<N>): Promise<TaskResult<N>> {
    const id = this.nextId++;
    const { signal, setup } = options;
    signal?.throwIfAborted();
    let deadline: NodeJS.Timeout | undefined;
    const abort = (): void => {
      this.send({ kind: 'abort', id });
      deadline = setTimeout(() => this.kill(), GRACE_MILLISECONDS);
    };
    signal?.addEventListener('abort', abort);
    this.redactor.concealRequest({ params, setup });
    this.send({ kind: 'run', id, task, params, setup });
    try {
      return await this.outcome(id, options);
    } finally {
      this.pending.delete(id);
      signal?.removeEventListener('abort', abort);
      clearTimeout(deadline);
      if (this.retiring) this.retire();
    }
  }

  /** Closes the worker as soon as it is idle. */
  retire(): void {
    this.retiring = true;
    if (this.idle) void this.close();
  }

  /** Aborts whatever is running, and waits for the end. */
  async close(): Promise<void> {
    this.usable = false;
    this.send({ kind: 'exit' });
    const deadline = setTimeout(() => this.kill(), GRACE_MILLISECONDS);
    await this.ended;
    clearTimeout(deadline);
  }

  private outcome<N extends TaskName>(id: number, options: RunOptions<N>): Promise<TaskResult<N>> {
    return new Promise((resolve, reject) => {
      let progress: Progress | undefined;
      const receive = (message: WorkerMessage): void => {
        switch (message.kind) {
          case 'log':
            options.onLog?.(message.line);
            break;
          case 'progress':
            progress = message.progress;
            options.onProgress?.(progress);
            break;
          case 'item':
            progress = undefined;
            options.onItem?.(message.item as TaskItem<N>);
            break;
          case 'done':
            resolve(message.result as TaskResult<N>);
            break;
          case 'failed':
            reject(SluiceError.from(message.error));
        }
      };
      // The process may have ended before this task made its secrets known.
      const interrupt = (ending: ProcessExit): void => {
        const shown = 'output' in ending ? { ...ending, output: this.redactor.text(ending.output) } : ending;
        reject(errorOfExit(shown, progress?.stage, options.signal?.aborted ?? false));
      };
      this.pending.set(id, { receive, interrupt });
      if (!this.usable) void this.ended.then(interrupt);
    });
  }

  private kill(): void {
    this.usable = false;
    this.child.kill('SIGKILL');
  }

  private send(message: HostMessage): void {
    // A process that has died cannot be written to; its `close` event reports that.
    this.child.send?.(message, () => {});
  }
}
