import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import type { TaskContext } from '../model/context.ts';
import type { Draft } from './store.ts';

/** A new name for a temporary file, which goes when the task ends. */
export async function scratchPath(context: TaskContext): Promise<string> {
  return join(await context.scratch(), crypto.randomUUID());
}

/** A draft for a target that cannot be renamed into place: it is written in scratch, then sent. */
export async function scratchDraft(send: (path: string) => Promise<void>, context: TaskContext): Promise<Draft> {
  const path = await scratchPath(context);
  const discard = (): Promise<void> => rm(path, { force: true });
  return { path, publish: () => send(path).then(discard), discard };
}
