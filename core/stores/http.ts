import { createReadStream } from 'node:fs';
import { stat } from 'node:fs/promises';
import type { IncomingMessage } from 'node:http';
import { pipeline, type Readable, type Transform } from 'node:stream';
import { createBrotliDecompress, createGunzip, createInflate, createZstdDecompress } from 'node:zlib';
import type { TaskContext } from '../model/context.ts';
import { SluiceError } from '../model/errors.ts';
import { assertUrlAllowed } from './endpoints.ts';
import { type HttpResource, httpClient } from './http-client.ts';
import { spool } from './local.ts';
import { shownLocation } from './location.ts';
import { extentOf, type FetchRange, type RangeReply, remoteFile } from './remote-file.ts';
import { requestError, statusOf, unlessNotFound, withRetries } from './request.ts';
import { scratchDraft } from './scratch.ts';
import type { Store, StoredFile, StoreOptions } from './store.ts';

const PROBE = { range: 'bytes=0-1023' };
/** ClickHouse would take other characters for wildcards or escapes. */
const PLAIN_URL = /^https?:\/\/[\w.:-]+(\/[\w.=-]+)+$/;

const DECODERS = new Map<string | undefined, { extension: RegExp; decoder: () => Transform }>([
  ['gzip', { extension: /\.gz(ip)?$/i, decoder: createGunzip }],
  ['deflate', { extension: /\.deflate$/i, decoder: createInflate }],
  ['br', { extension: /\.br$/i, decoder: createBrotliDecompress }],
  ['zstd', { extension: /\.zstd?$/i, decoder: createZstdDecompress }],
]);

const MEDIA_TYPES = new Map([
  ['csv', 'text/csv'],
  ['tsv', 'text/tab-separated-values'],
  ['json', 'application/json'],
  ['jsonl', 'application/x-ndjson'],
  ['ndjson', 'application/x-ndjson'],
  ['parquet', 'application/vnd.apache.parquet'],
]);

function replyOf(body: IncomingMessage): RangeReply {
  const { 'content-range': range, 'content-length': length, 'last-modified': date = '', etag } = body.headers;
  const contentRange = body.statusCode === 206 ? range : undefined;
  return {
    body,
    contentRange,
    contentLength: length ? Number(length) : undefined,
    etag,
    modified: Date.parse(date) || undefined,
  };
}

/** What undoes the reply's Content-Encoding. A `.gz` that is labelled gzip is the file itself, and stays as it is. */
function decoderOf(response: IncomingMessage, url: string): (() => Transform) | undefined {
  const known = DECODERS.get(response.headers['content-encoding']);
  return known?.extension.test(url) ? undefined : known?.decoder;
}

function download(response: IncomingMessage, url: string, context: TaskContext): Promise<StoredFile> {
  context.log({ level: 'debug', origin: 'store', message: `Downloading ${url}, which cannot be read by ranges.` });
  const decoder = decoderOf(response, url);
  const bytes: Readable = decoder ? pipeline(response, decoder(), () => undefined) : response;
  return spool(url, bytes, context);
}

/**
 * Asks for the first bytes, since a signed URL allows GET alone. The file is read by ranges if the server
 * gives them with a size and a version; otherwise it is downloaded once.
 */
async function openUrl(resource: HttpResource, url: string, context: TaskContext): Promise<StoredFile> {
  const { signal } = context;
  const whole = async (): Promise<StoredFile> =>
    download((await resource.send({ headers: {}, signal })).response, url, context);
  const probe = await resource.send({ headers: PROBE, signal }).catch((error: unknown) => {
    if (statusOf(error) !== 416) throw error;
  });
  if (!probe) return whole();
  const { response, redirected } = probe;
  if (response.statusCode !== 206) return download(response, url, context);

  const reply = replyOf(response.on('error', () => undefined).resume());
  const { etag, modified } = reply;
  const { size } = extentOf(reply);
  if (size === undefined || !(etag || modified) || decoderOf(response, url)) return whole();
  const fetchRange: FetchRange = async (first, last, signal) =>
    replyOf((await resource.send({ headers: { range: `bytes=${first}-${last}` }, signal })).response);
  const file = remoteFile(url, { size, etag, modified }, fetchRange, context);
  const isPlain = resource.isPlain && PLAIN_URL.test(url) && !redirected && !response.headers['content-encoding'];
  if (!isPlain || context.access.allowedEndpoints) return file;
  return { ...file, tableLocation: async () => ({ function: 'url', arguments: [{ name: 'url', value: url }] }) };
}

/** Sent once: whether a failed POST took effect cannot be known. */
async function post(resource: HttpResource, url: string, path: string, { signal }: TaskContext): Promise<void> {
  const type = MEDIA_TYPES.get(url.slice(url.lastIndexOf('.') + 1).toLowerCase()) ?? 'application/octet-stream';
  const headers = { 'content-type': type, 'content-length': (await stat(path)).size };
  try {
    (await resource.send({ headers, body: () => createReadStream(path), signal })).response.destroy();
  } catch (error) {
    signal.throwIfAborted();
    throw requestError(error, url);
  }
}

async function refuse(what: string): Promise<never> {
  throw new SluiceError(
    'unsupported',
    `An HTTP server cannot ${what}.`,
    'Name each file, or several with {a,b} or {1..9}.',
  );
}

export function httpStore(options: StoreOptions, context: TaskContext): Store {
  const open = httpClient(options, context);
  return {
    list: () => refuse('list its files'),
    async stat(location) {
      const resource = await open(location);
      const url = shownLocation(location);
      return withRetries({ ...context, url }, () => openUrl(resource, url, context)).catch(unlessNotFound);
    },
    async draft(location) {
      const resource = await open(location);
      assertUrlAllowed(new URL(location), context.access);
      return scratchDraft((path) => post(resource, shownLocation(location), path, context), context);
    },
    remove: () => refuse('remove a file'),
  };
}
