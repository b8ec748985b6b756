import { randomUUID } from 'node:crypto';
import { mkdir, mkdtemp, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { joinAdvice } from '../../model/advice.ts';
import type { Access } from '../../model/connection.ts';
import type { LogEntry, TaskContext, TaskSetup } from '../../model/context.ts';
import { codeOf, type ErrorReport, messageOf, reportOf, SluiceError } from '../../model/errors.ts';
import type { Progress } from '../../model/result.ts';
import { openKeychain } from '../../profiles/keychain.ts';
import { recordLeftover } from '../../stores/journal.ts';
import { withEngine } from '../../transfer/engines.ts';
import type { HostMessage, TaskEvent } from '../protocol.ts';
import { Redactor } from '../redactor.ts';
import { TASKS } from './tasks.ts';

/**
 * The worker's temporary folder, which is also its TMPDIR. The worker removes it, or the host does if the worker is
 * killed, or, if both are, whoever next sweeps the journal.
 */
export class Scratch {
  readonly root: string;
  private created: Promise<() => Promise<void>> | undefined;

  constructor(root: string) {
    this.root = root;
  }

  async ensure(home: string): Promise<void> {
    this.created ??= this.create(home);
    await this.created;
  }

  async remove(): Promise<void> {
    const forget = await this.created;
    await rm(this.root, { recursive: true, force: true });
    await forget?.();
  }

  private async create(home: string): Promise<() => Promise<void>> {
    const forget = await recordLeftover({ kind: 'path', path: this.root }, { home, log: () => {} });
    await mkdir(this.root, { recursive: true, mode: 0o700 }).catch(async (error: unknown) => {
      await forget();
      const code = codeOf(error) === 'ENOSPC' ? 'disk_full' : 'access_denied';
      const message = `Sluice cannot make its temporary folder: ${messageOf(error)}`;
      throw new SluiceError(
        code,
        message,
        'Set TMPDIR, or TEMP on Windows, to a folder that has room and can be written.',
      );
    });
    return forget;
  }
}

type Request = Extract<HostMessage, { kind: 'run' }>;

/** Each report costs the window a frame, so they grow rarer as a task proves long. */
const PROGRESS_INTERVAL = { first: 100, longest: 500 };
const LONGEST_LOG_MESSAGE = 20_000;
const NO_PROGRESS: Progress = { stage: 'connecting', rows: 0, bytes: 0 };

/** Shared by the worker's tasks, since a session or an engine can outlive the task that knew its secrets. */
const redactor = new Redactor();

/** A server may have refused only because the keychain kept the secret back. */
function withKeychainHint(report: ErrorReport, { keychainRefusal }: Access): ErrorReport {
  const isRefusal = report.code === 'authentication_failed' || report.code === 'access_denied';
  return keychainRefusal && isRefusal ? { ...report, hint: joinAdvice([keychainRefusal, report.hint]) } : report;
}

/** One task in the worker: it makes the context, and redacts what the task tells the host. */
export class RunningTask {
  readonly finished: Promise<void>;
  private readonly controller = new AbortController();
  private readonly folder: string;
  private readonly send: (event: TaskEvent) => Promise<void>;
  private progress = NO_PROGRESS;
  private progressInterval = PROGRESS_INTERVAL.first;
  private progressTimer: NodeJS.Timeout | undefined;

  constructor(request: Request, scratch: Scratch, send: (event: TaskEvent) => Promise<void>) {
    this.folder = join(scratch.root, randomUUID().slice(0, 8));
    this.send = send;
    this.finished = this.run(request, scratch);
  }

  abort(reason?: unknown): void {
    this.controller.abort(reason);
  }

  private async run(request: Request, scratch: Scratch): Promise<void> {
    const { signal } = this.controller;
    const outcome = await this.perform(request, scratch).then(
      (result): TaskEvent => ({ kind: 'done', result }),
      (error: unknown): TaskEvent => {
        // What an abort breaks on its way out is not the cause, unless it leaves the outcome in doubt.
        const report = reportOf(error);
        const cause = signal.aborted && report.code !== 'commit_unknown' ? reportOf(signal.reason) : report;
        return { kind: 'failed', error: redactor.error(withKeychainHint(cause, request.setup.access)) };
      },
    );
    clearTimeout(this.progressTimer);
    // What cannot be removed now goes with the worker's own folder.
    await rm(this.folder, { recursive: true, force: true }).catch(() => {});
    await this.send(outcome);
  }

  private async perform(request: Request, scratch: Scratch): Promise<unknown> {
    redactor.concealRequest(request);
    const [task] = await Promise.all([TASKS[request.task](), scratch.ensure(request.setup.home)]);
    this.controller.signal.throwIfAborted();
    await using context = withEngine(this.context(request.setup));
    const outcome = task(request.params as never, context);
    if (outcome instanceof Promise) return await outcome;
    for await (const item of outcome) {
      clearTimeout(this.progressTimer);
      this.progressTimer = undefined;
      this.progress = NO_PROGRESS;
      await this.send({ kind: 'item', item });
    }
  }

  private context(setup: TaskSetup): TaskContext {
    return {
      ...setup,
      signal: this.controller.signal,
      log: (entry) => this.log(entry),
      progress: (update) => this.advance(update),
      conceal: (secret) => {
        redactor.conceal(secret);
        void this.send({ kind: 'secret', secret });
      },
      redact: (text) => redactor.text(text),
      storedMaskKey: async () =>
        (await import('../../profiles/mask-key.ts')).storedMaskKey(setup.home, await openKeychain()),
      scratch: async () => {
        await mkdir(this.folder, { recursive: true });
        return mkdtemp(join(this.folder, 's'));
      },
    };
  }

  private log(entry: LogEntry): void {
    const { message, ...rest } = redactor.logEntry(entry);
    void this.send({ kind: 'log', line: { ...rest, message: message.slice(0, LONGEST_LOG_MESSAGE), at: Date.now() } });
  }

  /** A new stage goes out at once, so that the host knows how far a job had come if it dies. */
  private advance(update: Partial<Progress>): void {
    const isNewStage = update.stage !== undefined && update.stage !== this.progress.stage;
    this.progress = { ...this.progress, ...(isNewStage && { detail: undefined }), ...update };
    if (isNewStage) this.reportProgress();
    else if (!this.progressTimer) {
      this.progressTimer = setTimeout(() => this.reportProgress(), this.progressInterval);
      this.progressInterval = Math.min(this.progressInterval * 1.5, PROGRESS_INTERVAL.longest);
    }
  }

  private reportProgress(): void {
    clearTimeout(this.progressTimer);
    this.progressTimer = undefined;
    const { detail } = this.progress;
    void this.send({ kind: 'progress', progress: { ...this.progress, detail: detail && redactor.text(detail) } });
  }
}
