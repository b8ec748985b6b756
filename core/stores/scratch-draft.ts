import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import type { TaskContext } from '../model/context.ts';
import type { Draft } from './store.ts';

/** A draft for a target that cannot be renamed into place: it is written in scratch, then sent. */
export async function scratchDraft(send: (path: string) => Promise<void>, context: TaskContext): Promise<Draft> {
  const path = join(await context.scratch(), `draft-${crypto.randomUUID()}`);
  const discard = (): Promise<void> => rm(path, { force: true });
  return { path, publish: () => send(path).then(discard), discard };
}
