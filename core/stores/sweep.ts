import { rm } from 'node:fs/promises';
import type { TaskContext } from '../model/context.ts';
import { type Leftover, sweepJournal } from './journal.ts';
import { readManifest } from './manifest.ts';
import { storeFor } from './open.ts';

/** Short, since a store that is out of reach must not hold up the job that sweeps. */
const SWEEP_TIMEOUT = 3000;

export async function removeUnlisted(
  { location, connection, listing }: Extract<Leftover, { kind: 'file' }>,
  context: TaskContext,
): Promise<void> {
  const store = await storeFor(location, { connection, timeout: SWEEP_TIMEOUT }, context);
  const manifest = listing && (await store.stat(listing.manifest));
  const isListed = manifest && (await readManifest(manifest)).files.some(({ path }) => path === listing.path);
  if (!isListed) await store.remove(location);
}

async function clean(leftover: Leftover, context: TaskContext): Promise<boolean> {
  if (leftover.kind === 'path') await rm(leftover.path, { recursive: true, force: true });
  if (leftover.kind === 'file') await removeUnlisted(leftover, context);
  if (leftover.kind === 'upload') {
    const { location, connection, uploadId } = leftover;
    const store = await storeFor(location, { connection, timeout: SWEEP_TIMEOUT }, context);
    await store.abortUpload?.(location, uploadId);
  }
  return leftover.kind !== 'table';
}

/** Removes the drafts, unlisted files and unfinished uploads of processes that died. Never throws. */
export function sweepStores(context: TaskContext): Promise<void> {
  // Secrets that were given for this task were not given for an earlier one's store.
  const withSavedAccess = { ...context, access: { ...context.access, storeSecrets: undefined } };
  return sweepJournal((leftover) => clean(leftover, withSavedAccess), context);
}
