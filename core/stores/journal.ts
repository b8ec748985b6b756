import { hash } from 'node:crypto';
import { mkdir, readdir, readFile, rm, stat, writeFile } from 'node:fs/promises';
import { hostname } from 'node:os';
import { join } from 'node:path';
import { z } from 'zod';
import type { TaskContext } from '../model/context.ts';
import { codeOf, messageOf } from '../model/errors.ts';
import { jsonIn } from '../model/validation.ts';
import { logWarning } from './store.ts';

const GIVE_UP_AFTER = 7 * 24 * 3600 * 1000;

const inStore = { location: z.string(), connection: z.string().optional() };

/** Something to remove if the process that made it dies. It is kept on disk, so it holds no secret. */
const leftoverSchema = z.discriminatedUnion('kind', [
  /** A temporary file or folder of this computer. */
  z.object({ kind: z.literal('path'), path: z.string() }),
  /** A published file, to be kept only if the manifest of its `listing` has its path. */
  z.object({
    kind: z.literal('file'),
    ...inStore,
    listing: z.object({ manifest: z.string(), path: z.string() }).optional(),
  }),
  z.object({ kind: z.literal('upload'), ...inStore, uploadId: z.string() }),
  /** A hidden table. `database` is any text that tells its database from others. */
  z.object({ kind: z.literal('table'), database: z.string(), table: z.string() }),
]);
export type Leftover = z.infer<typeof leftoverSchema>;

const entrySchema = z.object({ version: z.literal(1), host: z.string(), pid: z.int(), leftover: leftoverSchema });
type JournalEntry = z.infer<typeof entrySchema>;

/** An entry's name begins with its computer and its process, since a kill or a full disk can leave it without content. */
const computerTag = (): string => hash('sha256', hostname()).slice(0, 12);

type JournalContext = Pick<TaskContext, 'home' | 'log'>;

/**
 * Notes what to clean up should this process die, and gives the function that withdraws the note.
 * A home folder that cannot be written does not stop the job.
 */
export async function recordLeftover(leftover: Leftover, context: JournalContext): Promise<() => Promise<void>> {
  const folder = join(context.home, 'journal');
  const path = join(folder, `${computerTag()}_${process.pid}_${crypto.randomUUID()}.json`);
  const entry: JournalEntry = { version: 1, host: hostname(), pid: process.pid, leftover };
  try {
    await mkdir(folder, { recursive: true, mode: 0o700 });
    await writeFile(path, JSON.stringify(entry));
    return () => rm(path, { force: true });
  } catch (error) {
    logWarning(context, `The journal cannot be written: ${messageOf(error)}`);
    return async () => undefined;
  }
}

export function hasDied({ host, pid }: { host: string; pid: number }): boolean {
  try {
    if (host === hostname()) process.kill(pid, 0);
    return false;
  } catch (error) {
    return codeOf(error) === 'ESRCH';
  }
}

function namesDeadProcess(name: string): boolean {
  const [computer, pid] = name.split('_');
  return computer === computerTag() && hasDied({ host: hostname(), pid: Number(pid) });
}

/** A store that stays out of reach would otherwise slow every later job. */
async function giveUpIfOld(path: string): Promise<void> {
  if (Date.now() - (await stat(path)).mtimeMs > GIVE_UP_AFTER) await rm(path);
}

/**
 * Offers `clean` everything that dead processes left. It answers true when the thing is gone. What it
 * declines waits for a later sweep, and so, for a week, does what it fails on. Never throws.
 */
export async function sweepJournal(
  clean: (leftover: Leftover) => Promise<boolean>,
  context: JournalContext,
): Promise<void> {
  const folder = join(context.home, 'journal');
  for (const name of await readdir(folder).catch(() => [])) {
    const path = join(folder, name);
    // Asked first: a process may finish its entry, and die, after the entry was read.
    const wasDead = namesDeadProcess(name);
    const text = await readFile(path, 'utf8').catch(() => undefined);
    if (text === undefined) continue;
    try {
      const entry = jsonIn(text, entrySchema);
      // What is whole but no entry comes from a later release.
      const isCutShort = !entry && wasDead && !jsonIn(text, z.json());
      if (isCutShort || (entry && hasDied(entry) && (await clean(entry.leftover)))) await rm(path, { force: true });
    } catch (error) {
      const message = `What an earlier job left behind could not be removed yet: ${messageOf(error)}`;
      context.log({ level: 'debug', origin: 'store', message });
      await giveUpIfOld(path).catch(() => undefined);
    }
  }
}
