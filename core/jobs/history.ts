import { randomUUID } from 'node:crypto';
import { readdir, rm } from 'node:fs/promises';
import { hostname, uptime } from 'node:os';
import { join } from 'node:path';
import { z } from 'zod';
import { type ErrorReport, SluiceError } from '../model/errors.ts';
import { isActive, type JobRecord, type LogLine } from '../model/job-record.ts';
import { jobSpecSchema } from '../model/job-spec.ts';
import { readDocument, writeDocument } from '../profiles/document.ts';
import { hasDied } from '../stores/journal.ts';
import { failureLine } from './run-log.ts';

const KEPT_RUNS = 200;
const MOST_LISTED_FILES = 1000;
const RUN_FILE = /^(\d{8}T\d{9}-[\da-f]{4})\.json$/;

/** Results and errors are only ever shown, so they are taken as they were written. */
const runSchema = z.object({
  /** In version 1 all advice is text. */
  version: z.literal([1, 2]),
  job: z.looseObject({
    id: z.string(),
    title: z.string(),
    spec: jobSpecSchema,
    state: z.enum(['queued', 'running', 'done', 'failed', 'cancelled']),
    startedAt: z.number(),
  }),
  log: z.array(z.custom<LogLine>()),
  /** The process that is to run the job, until the job has ended. */
  owner: z.object({ host: z.string(), pid: z.int() }).optional(),
});

export interface StoredRun {
  job: JobRecord;
  log: LogLine[];
}

let lastStart = 0;

/** Identifiers sort in the order in which their jobs were started. */
export function newRunId(): string {
  lastStart = Math.max(Date.now(), lastStart + 1);
  return `${new Date(lastStart).toISOString().replace(/[-:.Z]/g, '')}-${randomUUID().slice(0, 4)}`;
}

/** A process's number is given out again, to this process or after a restart, so a live one proves little by itself. */
function isAbandoned({ job, owner }: z.infer<typeof runSchema>): boolean {
  if (!owner) return false;
  const earliest = owner.pid === process.pid ? performance.timeOrigin : Date.now() - uptime() * 1000;
  return hasDied(owner) || (owner.host === hostname() && job.startedAt < earliest);
}

/** The window reads every run at its start. */
function withoutLongLists(job: JobRecord): JobRecord {
  const { result } = job;
  const isLong = result?.filesRead && result.filesRead.length > MOST_LISTED_FILES;
  return isLong ? { ...job, result: { ...result, filesRead: undefined } } : job;
}

function asInterrupted({ job, log }: StoredRun): StoredRun {
  const hasBegun = job.state === 'running';
  const error: ErrorReport = {
    code: 'worker_crashed',
    message: `Sluice was stopped while this job was ${hasBegun ? 'running' : 'waiting for its turn'}.`,
    hint: hasBegun
      ? 'The target is as it was, unless the job had just finished. Look at it before you run the job again.'
      : 'Nothing was done. Run the job again.',
  };
  const line = { ...failureLine(error), at: job.startedAt, job: job.id };
  return { job: { ...job, state: 'failed', error }, log: [...log, line] };
}

/**
 * The runs, one file each, so that several processes can add to it at once. A run is written before it ends too, and
 * is listed once it has ended or its process has died.
 */
export class History {
  private readonly folder: string;

  constructor(home: string) {
    this.folder = join(home, 'history');
  }

  async add({ job, log }: StoredRun): Promise<void> {
    const owner = isActive(job) ? { host: hostname(), pid: process.pid } : undefined;
    await writeDocument(this.pathOf(job.id), { version: 2, job: withoutLongLists(job), log, owner });
    if (!owner) await this.remove((await this.ids()).slice(KEPT_RUNS));
  }

  /** Newest first. A run that cannot be read is passed over. */
  async list(limit = KEPT_RUNS): Promise<JobRecord[]> {
    const runs = await Promise.allSettled((await this.ids()).slice(0, limit).map((id) => this.read(id)));
    return runs.flatMap((run) => (run.status === 'fulfilled' && !isActive(run.value.job) ? [run.value.job] : []));
  }

  async read(id: string): Promise<StoredRun> {
    const run = RUN_FILE.test(`${id}.json`) && (await readDocument(this.pathOf(id), runSchema));
    if (!run) throw new SluiceError('not_found', `The history has no run ${id}.`, '`sluice history` lists the runs.');
    return isAbandoned(run) ? asInterrupted(run) : { job: run.job, log: run.log };
  }

  async clear(): Promise<void> {
    await this.remove(await this.ids());
  }

  private async ids(): Promise<string[]> {
    const names = await readdir(this.folder).catch(() => []);
    const ids = names.flatMap((name) => RUN_FILE.exec(name)?.[1] ?? []);
    return ids.sort().reverse();
  }

  /** Spares the runs that are still under way. */
  private async remove(ids: string[]): Promise<void> {
    const removing = ids.map(async (id) => {
      const run = await this.read(id).catch(() => undefined);
      if (!run || !isActive(run.job)) await rm(this.pathOf(id), { force: true });
    });
    await Promise.all(removing);
  }

  private pathOf(id: string): string {
    return join(this.folder, `${id}.json`);
  }
}
