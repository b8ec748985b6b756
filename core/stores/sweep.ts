import { rm } from 'node:fs/promises';
import type { TaskContext } from '../model/context.ts';
import { type Leftover, sweepJournal } from './journal.ts';
import { storeFor } from './open.ts';

/** Short, since a store that is out of reach must not hold up the job that sweeps. */
const SWEEP_TIMEOUT = 3000;

async function clean(leftover: Leftover, context: TaskContext): Promise<boolean> {
  if (leftover.kind === 'table') return false;
  if (leftover.kind === 'path') {
    await rm(leftover.path, { recursive: true, force: true });
    return true;
  }
  const { location, connection } = leftover;
  const store = await storeFor(location, { connection, timeout: SWEEP_TIMEOUT }, context);
  await (leftover.kind === 'file' ? store.remove(location) : store.abortUpload?.(location, leftover.uploadId));
  return true;
}

/** Removes the drafts, unlisted files and unfinished uploads of processes that died. Never throws. */
export function sweepStores(context: TaskContext): Promise<void> {
  // Secrets that were given for this task were not given for an earlier one's store.
  const withSavedAccess = { ...context, access: { ...context.access, storeSecrets: undefined } };
  return sweepJournal((leftover) => clean(leftover, withSavedAccess), context);
}
