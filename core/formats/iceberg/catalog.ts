import { Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { z } from 'zod';
import type { EngineContext } from '../../engine/engine.ts';
import type { Secrets, StoreConnection } from '../../model/connection.ts';
import { SluiceError } from '../../model/errors.ts';
import { isLoopback } from '../../stores/bucket/address.ts';
import { withSavedSecrets } from '../../stores/credentials.ts';
import { httpClient } from '../../stores/http/client.ts';
import { type Grant, Lease } from '../../stores/lease.ts';
import { BUCKET_SCHEMES, shownLocation } from '../../stores/location.ts';
import { storeKindOf } from '../../stores/registry.ts';
import { failedReply, requestError, unlessNotFound, withRetries } from '../../stores/request.ts';
import type { StoreOptions } from '../../stores/store.ts';
import { fileOpener, withoutFileScheme } from '../lake/table.ts';
import type { FoundTable } from './locate.ts';
import { metadataSchema, parseDocument } from './metadata.ts';

const VENDED = 'credentials of the catalog';
/** S3 answers an expired token with 400. */
const STALE_KEYS = [400, 401, 403];
const TABLE_URL = /^([^?]*\/v1)\/(?:([^?]+)\/)?(namespaces\/[^/?]+\/tables)\/([^/?]+)(\?.*)?$/is;

const properties = z.record(z.string(), z.string());
const configSchema = z.object({ defaults: properties.nullish(), overrides: properties.nullish() });
const failureSchema = z.object({ error: z.object({ message: z.string() }) });

/** The answer to loading or creating a table. */
export const loadedTableSchema = z.object({
  metadata: metadataSchema,
  config: properties.nullish(),
  'storage-credentials': z.array(z.object({ prefix: z.string(), config: properties })).nullish(),
});
export type LoadedTable = z.infer<typeof loadedTableSchema>;

/** A REST catalog, opened for the one table that a URL names. Routes start after the catalog's prefix. */
export interface Catalog {
  /** The table's URL, without secrets. */
  url: string;
  /** `namespaces/…/tables`, where a table is created. */
  tablesRoute: string;
  /** `namespaces/…/tables/…`, where the table is loaded and committed to. */
  tableRoute: string;
  /** Tries again after a transient failure. */
  get<T>(route: string, schema: z.ZodType<T>): Promise<T>;
  /** Sends JSON text, once. A failure has the HTTP `status` in its details, unless no answer came. */
  post<T>(route: string, schema: z.ZodType<T>, json: string): Promise<T>;
  /** What to give `storeFor` for the table's files. The catalog's own login is not among it. */
  storage(table: LoadedTable): { options: StoreOptions; context: EngineContext };
}

/** The short-lived credentials for the table's files that a catalog may hand out, with a connection for them. */
function vendedBy(table: LoadedTable): (Grant<Secrets> & { connection: StoreConnection }) | undefined {
  const { metadata, config, 'storage-credentials': scoped } = table;
  const { location } = metadata;
  const fitting = scoped?.filter(({ prefix }) => `${location}/`.startsWith(prefix)) ?? [];
  const given = { ...config, ...fitting.sort((left, right) => right.prefix.length - left.prefix.length)[0]?.config };
  const kind = storeKindOf(location);
  if (kind === 'azure') {
    // A signature is named for its storage account, with or without the rest of the host's name.
    const account = /^\w+:\/\/(?:[^@/]*@)?([^./]*)/.exec(location)?.[1];
    const names = Object.keys(given).filter((name) => name.startsWith('adls.sas-token.'));
    const name = names.length === 1 ? names[0] : names.find((each) => each.split('.')[2] === account);
    if (!name) return undefined;
    const expires = Number(given[name.replace('sas-token', 'sas-token-expires-at-ms')]);
    return { connection: { kind, name: VENDED, url: location }, value: { sas: given[name] }, expires };
  }
  if (kind !== 's3' || !given['s3.access-key-id']) return undefined;
  return {
    connection: {
      kind,
      name: VENDED,
      endpoint: given['s3.endpoint'],
      region: given['client.region'] ?? given['s3.region'],
    },
    value: {
      accessKey: given['s3.access-key-id'],
      accessSecret: given['s3.secret-access-key'],
      sessionToken: given['s3.session-token'],
    },
    expires: Number(given['s3.session-token-expires-at-ms']),
  };
}

/** The `/v1` below the `uri` that a catalog's configuration gives in place of its own. */
function movedRoot(uri: string, from: URL): URL {
  const to = URL.parse(uri);
  if (to && (to.protocol === 'https:' || to.protocol === from.protocol))
    return new URL(`${to.origin}${to.pathname.replace(/\/+$/, '')}/v1`);
  const message = `The catalog at ${from.origin} gives an address of its own that is malformed, or is not HTTPS.`;
  throw new SluiceError(
    'store_failed',
    message,
    "Correct its `uri`, or write the catalog's prefix into the table's URL.",
  );
}

/** Says why a catalog that another one named got no login. */
function withoutLogin(error: unknown, named: URL, entered: URL): unknown {
  if (!(error instanceof SluiceError) || error.code !== 'access_denied' || error.details?.connection) return error;
  const message = `${error.message} The catalog at ${entered.origin} sent Sluice there, and its login goes to no other host.`;
  return new SluiceError(error.code, message, `Save an HTTP connection for ${named.origin}.`, error.details);
}

function messageIn(body: Buffer): string | undefined {
  try {
    return failureSchema.parse(JSON.parse(body.toString())).error.message;
  } catch {
    return undefined;
  }
}

export async function openCatalog(location: string, options: StoreOptions, context: EngineContext): Promise<Catalog> {
  const openHere = httpClient(options, context);
  const openElsewhere = httpClient({ timeout: options.timeout }, withSavedSecrets(context));
  const entered = new URL(location);

  async function request<T>(to: string, schema: z.ZodType<T>, json?: string): Promise<T> {
    const url = new URL(to);
    const isHere = url.origin === entered.origin;
    const resource = await (isHere ? openHere(to, location) : openElsewhere(to));
    async function exchange(): Promise<Buffer> {
      const content = json && { 'content-type': 'application/json', 'content-length': Buffer.byteLength(json) };
      const { response } = await resource.send({
        headers: { accept: 'application/json', 'x-iceberg-access-delegation': 'vended-credentials', ...content },
        body: json ? () => Readable.from([json]) : undefined,
        keepsFailure: true,
        signal: context.signal,
      });
      const [{ statusCode = 0, headers }, body] = [response, await buffer(response)];
      if (statusCode >= 400) throw failedReply(statusCode, messageIn(body), headers);
      return body;
    }
    const sent = json
      ? exchange().catch((error: unknown) => Promise.reject(requestError(error, resource)))
      : withRetries({ ...context, ...resource }, exchange);
    const body = await sent.catch((error: unknown) =>
      Promise.reject(isHere ? error : withoutLogin(error, url, entered)),
    );
    return parseDocument(schema, body, resource.url);
  }

  const [, given, written, tablesRoute = '', name, query = ''] = TABLE_URL.exec(location) ?? [];
  // A URL that leaves out the catalog's prefix gets it from the catalog, for the `?warehouse=` that it names.
  const config = written ? undefined : await request(`${given}/config${query}`, configSchema).catch(unlessNotFound);
  const prefix = written ?? config?.overrides?.prefix ?? config?.defaults?.prefix;
  const root = config?.overrides?.uri ? movedRoot(config.overrides.uri, entered).href : given;
  const tableRoute = `${tablesRoute}/${name}`;
  const urlOf = (route: string): string => `${root}/${prefix ? `${prefix}/` : ''}${route}${written ? query : ''}`;

  return {
    url: shownLocation(location),
    tablesRoute,
    tableRoute,
    get: (route, schema) => request(urlOf(route), schema),
    post: (route, schema, json) => request(urlOf(route), schema, json),
    storage(table) {
      const { bearerToken: _, ...own } = context.access.storeSecrets ?? {};
      const isInBucket = storeKindOf(table.metadata.location) in BUCKET_SCHEMES;
      const storeSecrets = isInBucket && Object.keys(own).length > 0 ? own : undefined;
      const vended = storeSecrets ? undefined : vendedBy(table);
      const connections = [...context.access.connections];
      if (vended) {
        // Every catalog hands them out with the table, and only some have a route for them alone.
        const renew = async (): Promise<Grant<Secrets>> => {
          // A table that is being created cannot be loaded yet.
          const again = await request(urlOf(tableRoute), loadedTableSchema).catch(unlessNotFound);
          return (again && vendedBy(again)) ?? vended;
        };
        connections.push({
          connection: vended.connection,
          secrets: vended.value,
          lease: new Lease(renew, STALE_KEYS, vended),
        });
      }
      return {
        options: { timeout: options.timeout, connection: vended?.connection.name },
        context: { ...context, access: { ...context.access, storeSecrets, isLedByCatalog: true, connections } },
      };
    },
  };
}

/** A table as its catalog gave it, with the way to its files. */
export function tableInCatalog(catalog: Catalog, table: LoadedTable): FoundTable {
  const [{ url }, { metadata }] = [catalog, table];
  const { options, context } = catalog.storage(table);
  // Only a catalog on this computer may keep its tables here.
  const isNear = storeKindOf(metadata.location) !== 'local' || isLoopback(new URL(url).host);
  const open = fileOpener(isNear ? withoutFileScheme(metadata.location) : url, options, context);
  return { url, metadata, locate: withoutFileScheme, open };
}
