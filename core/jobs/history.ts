import { readdir, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { z } from 'zod';
import { SluiceError } from '../model/errors.ts';
import { jobSpecSchema } from '../model/job.ts';
import type { JobRecord, LogLine } from '../model/job-record.ts';
import { readDocument, writeDocument } from '../profiles/document.ts';

const KEPT_RUNS = 200;
const RUN_FILE = /^(\d{8}T\d{9}-[\da-f]{4})\.json$/;

/** Results and errors are only ever shown, so they are taken as they were written. */
const runSchema = z.object({
  version: z.literal(1),
  job: z.looseObject({
    id: z.string(),
    title: z.string(),
    spec: jobSpecSchema,
    state: z.enum(['done', 'failed', 'cancelled']),
    startedAt: z.number(),
  }),
  log: z.array(z.custom<LogLine>()),
});

export interface Run {
  job: JobRecord;
  log: LogLine[];
}

let lastStart = 0;

/** Identifiers sort in the order in which their jobs were started. */
export function newRunId(): string {
  lastStart = Math.max(Date.now(), lastStart + 1);
  return `${new Date(lastStart).toISOString().replace(/[-:.Z]/g, '')}-${crypto.randomUUID().slice(0, 4)}`;
}

/** The runs that have ended, one file each, so that several processes can add to it at once. */
export class History {
  private readonly folder: string;

  constructor(home: string) {
    this.folder = join(home, 'history');
  }

  async add({ job, log }: Run): Promise<void> {
    await writeDocument(this.pathOf(job.id), { version: 1, job, log });
    await this.remove((await this.ids()).slice(KEPT_RUNS));
  }

  /** Newest first. A run that cannot be read is passed over. */
  async list(limit = KEPT_RUNS): Promise<JobRecord[]> {
    const runs = await Promise.allSettled((await this.ids()).slice(0, limit).map((id) => this.read(id)));
    return runs.flatMap((run) => (run.status === 'fulfilled' ? [run.value.job] : []));
  }

  async read(id: string): Promise<Run> {
    const run = RUN_FILE.test(`${id}.json`) && (await readDocument(this.pathOf(id), runSchema));
    if (!run) throw new SluiceError('not_found', `The history has no run ${id}.`, '`sluice history` lists the runs.');
    return { job: run.job, log: run.log };
  }

  async clear(): Promise<void> {
    await this.remove(await this.ids());
  }

  private async ids(): Promise<string[]> {
    const names = await readdir(this.folder).catch(() => []);
    const ids = names.flatMap((name) => RUN_FILE.exec(name)?.[1] ?? []);
    return ids.sort().reverse();
  }

  private async remove(ids: string[]): Promise<void> {
    await Promise.all(ids.map((id) => rm(this.pathOf(id), { force: true })));
  }

  private pathOf(id: string): string {
    return join(this.folder, `${id}.json`);
  }
}
