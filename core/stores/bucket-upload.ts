import pLimit from 'p-limit';
import type { TaskContext } from '../model/context.ts';
import type { Bucket, StoredObject, Upload } from './bucket.ts';
import { recordLeftover } from './journal.ts';
import { statusOf, unlessNotFound, withRetries } from './request.ts';
import type { StoredFile } from './store.ts';
import { targetExists } from './store-errors.ts';

const PART_BYTES = 8 << 20;
const MAX_PARTS = 10_000;
const CONCURRENT_PARTS = 4;
const CLOCK_SLACK = 5000;

/** For what must happen even after the job is cancelled. */
const UNINTERRUPTED = new AbortController().signal;

/** One key of a bucket. */
export interface Place {
  bucket: Bucket;
  key: string;
  /** Without secrets. */
  url: string;
  connection?: string;
  context: TaskContext;
}

export function ask<T>(
  place: Place,
  request: (signal: AbortSignal) => Promise<T>,
  signal = place.context.signal,
): Promise<T> {
  return withRetries({ url: place.url, log: place.context.log, signal }, () => request(signal));
}

export function headOf(place: Place, signal?: AbortSignal): Promise<StoredObject | undefined> {
  return ask(place, (signal) => place.bucket.head(place.key, signal), signal).catch(unlessNotFound);
}

export async function assertVacant(place: Place): Promise<void> {
  if (await headOf(place)) throw targetExists(place.url);
}

export async function abortUpload(place: Place, uploadId: string): Promise<void> {
  const { bucket, key } = place;
  await ask(place, async (signal) => bucket.unfinished?.abort(key, uploadId, signal), UNINTERRUPTED).catch(
    unlessNotFound,
  );
}

/** Sends the request that makes the object appear. If its answer is lost, the object's mark tells what happened. */
async function commit(place: Place, upload: Upload, send: (signal: AbortSignal) => Promise<void>): Promise<void> {
  // Not every store honours the condition that the request carries.
  if (!upload.overwrite) await assertVacant(place);
  place.context.signal.throwIfAborted();
  const sendOnce = (signal: AbortSignal): Promise<void> =>
    send(signal).catch((error: unknown) => {
      throw !upload.overwrite && [409, 412].includes(statusOf(error) ?? 0) ? targetExists(place.url) : error;
    });
  try {
    await ask(place, sendOnce, UNINTERRUPTED);
  } catch (error) {
    const present = await headOf(place, UNINTERRUPTED).catch(() => undefined);
    if (present?.mark !== upload.mark) throw error;
  }
}

/** A request whose answer was lost may have begun an upload, whose id only a listing can tell. */
async function begin(place: Place, upload: Upload): Promise<string> {
  const { bucket, key } = place;
  const since = Date.now() - CLOCK_SLACK;
  let attempts = 0;
  let uploadId: string | undefined;
  try {
    uploadId = await ask(place, (signal) => bucket.begin(upload, signal).finally(() => attempts++), UNINTERRUPTED);
    return uploadId;
  } finally {
    const begun = attempts > 1 ? await bucket.unfinished?.begunSince(key, since, UNINTERRUPTED).catch(() => []) : [];
    await Promise.allSettled((begun ?? []).filter((id) => id !== uploadId).map((id) => abortUpload(place, id)));
  }
}

/** Ends only once no part is on its way, so that none arrives after the upload is aborted. */
async function putParts(place: Place, uploadId: string, file: StoredFile): Promise<string[]> {
  const width = Math.max(PART_BYTES, Math.ceil(file.size / MAX_PARTS));
  const failed = new AbortController();
  const signal = AbortSignal.any([place.context.signal, failed.signal]);
  async function putPart(index: number): Promise<string> {
    signal.throwIfAborted();
    const body = await file.read(index * width, (index + 1) * width);
    return ask(place, () => place.bucket.putPart(place.key, uploadId, index + 1, body, signal), signal);
  }
  const indexes = Array.from({ length: Math.ceil(file.size / width) }, (_, index) => index);
  const parts = await pLimit(CONCURRENT_PARTS).map(indexes, (index) =>
    putPart(index).catch((error: unknown) => {
      failed.abort(error);
      return '';
    }),
  );
  signal.throwIfAborted();
  return parts;
}

async function uploadInParts(place: Place, upload: Upload, file: StoredFile): Promise<void> {
  const { url: location, connection, context } = place;
  const uploadId = await begin(place, upload);
  const forget = await recordLeftover({ kind: 'upload', location, connection, uploadId }, context);
  try {
    const parts = await putParts(place, uploadId, file);
    await commit(place, upload, (signal) => place.bucket.complete(upload, uploadId, parts, signal));
  } catch (error) {
    const message = `The unfinished upload of ${location} could not be aborted; a later export will try again.`;
    await abortUpload(place, uploadId).then(forget, () => context.log({ level: 'warn', origin: 'store', message }));
    throw error;
  }
  await forget();
}

/** The object appears whole or not at all. */
export async function uploadFile(place: Place, file: StoredFile, overwrite: boolean): Promise<void> {
  const upload = { key: place.key, mark: crypto.randomUUID(), overwrite };
  if (file.size > place.bucket.largestPut) return uploadInParts(place, upload, file);
  const body = await file.read(0, file.size);
  await commit(place, upload, (signal) => place.bucket.put(upload, body, signal));
}
