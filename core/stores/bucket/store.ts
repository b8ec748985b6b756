import { cached } from '../../model/cached.ts';
import type { Secrets, StoreConnection } from '../../model/connection.ts';
import type { TaskContext } from '../../model/context.ts';
import type { Entry, Listing } from '../../model/listing.ts';
import { type Credentials, connectionsFor, credentialsFor, soleConnection } from '../credentials.ts';
import { sweepJournal } from '../journal.ts';
import { localFile, scratchDraft } from '../local.ts';
import { trailOf } from '../location.ts';
import { download, type FetchRange, remoteFile } from '../remote-file.ts';
import { aboutConnection, DEFAULT_TIMEOUT, openAgents, unlessNotFound } from '../request.ts';
import { notFound, type Store, type StoredFile, type StoreOptions, targetIsFolder } from '../store.ts';
import { type BucketAddress, bucketFit, parseBucketAddress } from './address.ts';
import { type Bucket, type BucketKey, headOf, type ObjectPage, retrying, type StoredObject } from './api.ts';
import { assertKeysMayGo } from './catalog-keys.ts';
import { renewingBucket } from './renewing.ts';
import { abortUpload, assertKeyFree, honoursCondition, uploadFile } from './upload.ts';

/** ClickHouse would take other characters for wildcards, escapes or the path of an archive. */
const PLAIN_KEY = /^[\w=-][\w.=-]*(\/[\w=-][\w.=-]*)*$/;

/** A location, with the client and the connection that reach it. */
interface Located extends BucketKey {
  address: BucketAddress;
  saved: StoreConnection | undefined;
}

/** S3 and its compatibles, Google Cloud Storage and Azure Blob Storage. */
export default function bucketStore(options: StoreOptions, context: TaskContext): Store {
  const buckets = new Map<string, Promise<Bucket>>();
  let swept: Promise<void> | undefined;

  async function locate(location: string): Promise<Located> {
    const credentials = await bucketCredentials(location, options, context);
    const { connection: saved, secrets } = credentials;
    const address = parseBucketAddress(location, saved?.account ?? secrets.accessKey);
    const { base, key, query } = address;
    const connection = saved?.name;
    const bucket = await cached(buckets, JSON.stringify([base, query, connection]), () =>
      openBucket(address, credentials, options, context),
    ).catch((error: unknown) => Promise.reject(aboutConnection(connection, error)));
    return { bucket, key, url: base + key, connection, context, address, saved };
  }

  return {
    list: async (location, cursor) => listPage(await locate(location), cursor),
    async *scan(folder, { deep, startsWith = '' }) {
      const at = await locate(folder);
      if (!at.address.bucket) return;
      const prefix = prefixOf(at.key);
      let cursor: string | undefined;
      do {
        const page = await retrying(at, (signal) =>
          at.bucket.page({ prefix: prefix + startsWith, deep, cursor }, signal),
        );
        for (const name of page.folders) yield { path: name.slice(prefix.length, -1) };
        for (const file of filesOf(page)) yield { path: file.key.slice(prefix.length), open: () => fileOf(at, file) };
        cursor = page.cursor;
      } while (cursor);
    },
    async stat(location) {
      const at = await locate(location);
      const object = isFolderKey(at.key) ? undefined : await headOf(at);
      return object && fileOf(at, object);
    },
    async draft(location, { overwrite }) {
      const at = await locate(location);
      if (isFolderKey(at.key)) throw targetIsFolder(at.url);
      if (context.access.storeSecrets) swept ??= abortLeftovers(at);
      await swept;
      if (!overwrite) await assertKeyFree(at);
      return scratchDraft(async (path) => uploadFile(at, await localFile(path), overwrite), context);
    },
    async createsExclusively(probe) {
      const at = await locate(probe);
      return at.address.kind === 's3' ? honoursCondition(at) : at.address.kind === 'azure';
    },
    async remove(location) {
      const at = await locate(location);
      if (at.key === '') throw targetIsFolder(at.url);
      await retrying(at, (signal) => at.bucket.remove(at.key, signal)).catch(unlessNotFound);
    },
    abortUpload: async (location, uploadId) => abortUpload(await locate(location), uploadId),
    async choice(location) {
      const connection = (await bucketCredentials(location, options, context)).connection?.name;
      const choices = [...connectionsFor(location, bucketFit, context).keys()];
      return { connection, choices, environment: !connection && (await environmentServes(location)) };
    },
  };
}

/** Whether the `AWS_*` variables or the default profile name a server or give credentials for a location. */
async function environmentServes(location: string): Promise<boolean> {
  const address = parseBucketAddress(location);
  return address.kind === 's3' && (await import('./s3-settings.ts')).environmentCovers(address);
}

/**
 * The connection and secrets for a location in a bucket. One that names no server, and that nothing else serves, would
 * go unsigned to the vendor, where a stranger may own a bucket of that name. So a connection without a URL takes it.
 */
async function bucketCredentials(location: string, options: StoreOptions, context: TaskContext): Promise<Credentials> {
  const found = credentialsFor(location, options.connection, bucketFit, context);
  if (found.connection || options.noFallback || context.access.storeSecrets) return found;
  if (parseBucketAddress(location).host !== undefined) return found;
  const general = [...connectionsFor(location, bucketFit, context).keys()];
  if (general.length === 0 || (await environmentServes(location))) return found;
  return credentialsFor(location, soleConnection(general, location), bucketFit, context);
}

async function openBucket(
  address: BucketAddress,
  credentials: Credentials,
  options: StoreOptions,
  context: TaskContext,
): Promise<Bucket> {
  if (context.access.storeSecrets && context.access.isLedByCatalog) await assertKeysMayGo(address, credentials);
  const caBundle = credentials.connection?.caBundle || (address.kind === 's3' ? process.env.AWS_CA_BUNDLE : undefined);
  const open = address.kind === 'azure' ? (await import('./azure.ts')).openAzure : (await import('./s3.ts')).openS3;
  const agents = await openAgents({ caBundle }, options, context);
  const openWith = (secrets: Secrets): Promise<Bucket> => open(address, { ...credentials, secrets }, agents, context);
  const bucket = await (credentials.lease
    ? renewingBucket(openWith, credentials.lease)
    : openWith(credentials.secrets));
  const { tableLocation } = bucket;
  // ClickHouse knows neither the connection's authority nor the list of allowed endpoints.
  if (!tableLocation || caBundle || context.access.allowedEndpoints) return { ...bucket, tableLocation: undefined };
  const [vendor, timeout] = [address.kind === 'azure' ? 'azure' : 's3', options.timeout ?? DEFAULT_TIMEOUT];
  const settings = { [`${vendor}_connect_timeout_ms`]: timeout, [`${vendor}_request_timeout_ms`]: timeout };
  return { ...bucket, tableLocation: async (key) => ({ ...(await tableLocation(key)), settings }) };
}

async function fileOf(at: Located, { key, size, ...version }: StoredObject): Promise<StoredFile> {
  const { bucket, connection, context } = at;
  const url = at.address.base + key;
  // A gateway may answer HEAD with the length of its own empty reply, so zero is not believed either.
  if (!size)
    return retrying({ ...at, url }, async (signal) => download(await bucket.get(key, undefined, signal), url, context));
  const fetchRange: FetchRange = (first, last, signal) => bucket.get(key, [first, last], signal);
  const file = remoteFile({ url, connection }, { ...version, size }, fetchRange, context);
  const { tableLocation } = bucket;
  return tableLocation && PLAIN_KEY.test(key) ? { ...file, tableLocation: () => tableLocation(key) } : file;
}

/** A sweep lacks the keys that a statement gave, so a later export with such keys ends the uploads left in its bucket. */
function abortLeftovers(at: Located): Promise<void> {
  const { base } = at.address;
  return sweepJournal(async (left) => {
    if (left.kind !== 'upload' || !left.location.startsWith(base) || left.connection !== at.connection) return false;
    await abortUpload({ ...at, key: left.location.slice(base.length) }, left.uploadId);
    return true;
  }, at.context);
}

function isFolderKey(key: string): boolean {
  return key === '' || key.endsWith('/');
}

function prefixOf(key: string): string {
  return isFolderKey(key) ? key : `${key}/`;
}

/** Consoles and Hadoop keep empty objects that stand for folders. */
function filesOf({ objects }: ObjectPage): StoredObject[] {
  return objects.filter(({ key }) => !key.endsWith('/') && !key.endsWith('_$folder$'));
}

/** Only the folders that the saved connection covers. */
function breadcrumbsOf({ address: { base, bucket, key, query }, saved }: Located): Listing['breadcrumbs'] {
  const root = bucket === '' ? base : base.endsWith(`/${bucket}/`) ? base.slice(0, -bucket.length - 1) : undefined;
  return [
    ...(root === undefined ? [] : [{ name: root, url: root }]),
    ...(bucket === '' ? [] : [{ name: bucket, url: base }]),
    ...trailOf(base, prefixOf(key).split('/').slice(0, -1)),
  ]
    .map(({ name, url }) => ({ name, url: url + query }))
    .filter(({ url }) => !saved || bucketFit(saved, url) >= 0);
}

/** One page of a folder or, for an address without a bucket, of the buckets. */
async function listPage(at: Located, cursor?: string): Promise<Listing> {
  const { base, query } = at.address;
  const prefix = prefixOf(at.key);
  const here = { url: base + prefix + query, breadcrumbs: breadcrumbsOf(at) };
  if (at.address.bucket === '') {
    const page = await retrying(at, (signal) => at.bucket.buckets(cursor, signal));
    const entries = page.names.map((name): Entry => ({ kind: 'bucket', name, url: `${base}${name}/${query}` }));
    return { ...here, entries, cursor: page.cursor };
  }

  const fileEntry = ({ key, size, modified }: StoredObject): Entry => {
    const name = key.slice(key.lastIndexOf('/') + 1);
    return { kind: 'file', name, url: base + key + query, bytes: size, modified };
  };
  const page = await retrying(at, (signal) => at.bucket.page({ prefix, deep: false, cursor }, signal));
  if (prefix !== '' && !cursor && !page.cursor && page.objects.length + page.folders.length === 0) {
    const object = isFolderKey(at.key) ? undefined : await headOf(at);
    if (!object) throw notFound(at.url);
    return { ...here, url: at.url + query, entries: [fileEntry(object)] };
  }
  const folders = page.folders.map(
    (folder): Entry => ({ kind: 'folder', name: folder.slice(prefix.length, -1), url: base + folder + query }),
  );
  return { ...here, entries: [...folders, ...filesOf(page).map(fileEntry)], cursor: page.cursor };
}
