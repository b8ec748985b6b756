import { z } from 'zod';
import type { Advice } from './advice.ts';
import { SluiceError } from './errors.ts';
import { faultsText, validate } from './validation.ts';

const sshServerSchema = z.strictObject({
  host: z.string().min(1),
  port: z.int().optional(),
  user: z.string().min(1),
  identityFile: z.string().optional(),
  /** The server's key as `SHA256:…`. Without it, `~/.ssh/known_hosts` must list the server. */
  hostKey: z.string().optional(),
});
export type SshServer = z.infer<typeof sshServerSchema>;

const name = z.string().min(1);

const postgresConnectionSchema = z.strictObject({
  kind: z.literal('postgres'),
  name,
  host: z.string().optional(),
  port: z.int().optional(),
  database: z.string().optional(),
  user: z.string().optional(),
  sslmode: z.enum(['disable', 'allow', 'prefer', 'require', 'verify-ca', 'verify-full']).optional(),
  sslrootcert: z.string().optional(),
  sslcert: z.string().optional(),
  sslkey: z.string().optional(),
  /** libpq's `options`. */
  options: z.string().optional(),
  /** A command that prints the password, run for every new connection. */
  passwordCommand: z.string().optional(),
  ssh: sshServerSchema.optional(),
  /** libpq's other parameters, by keyword, such as `channel_binding` and `target_session_attrs`. */
  parameters: z.record(z.string(), z.string()).optional(),
});

const clickhouseConnectionSchema = z.strictObject({
  kind: z.literal('clickhouse'),
  name,
  host: z.string().min(1),
  port: z.int().optional(),
  database: z.string().optional(),
  user: z.string().optional(),
  secure: z.boolean().optional(),
  verify: z.boolean().optional(),
  /** Seconds. */
  connectTimeout: z.number().positive().optional(),
  /** Seconds. */
  sendReceiveTimeout: z.number().positive().optional(),
  compress: z.boolean().optional(),
  clientName: z.string().optional(),
  sessionSettings: z.record(z.string(), z.union([z.string(), z.number(), z.boolean()])).optional(),
  cluster: z.string().optional(),
  /** Whether a store's secrets may be sent to this server, so that it can read a private bucket. */
  shareStoreSecrets: z.boolean().optional(),
});

const storeConnectionSchema = z.strictObject({
  kind: z.enum(['s3', 'gcs', 'azure', 'http', 'sftp']),
  name,
  /** Where browsing starts, and the prefix of the locations that get this connection's secrets. */
  url: z.string().optional(),
  endpoint: z.string().optional(),
  region: z.string().optional(),
  profile: z.string().optional(),
  /** The Azure storage account. */
  account: z.string().optional(),
  anonymous: z.boolean().optional(),
  caBundle: z.string().optional(),
  /** For OAuth's client credentials grant. */
  clientId: z.string().optional(),
  tokenUrl: z.string().optional(),
  scope: z.string().optional(),
  /** The AWS service that HTTP requests are signed for, such as `glue`. */
  signingName: z.string().optional(),
  ...sshServerSchema.pick({ identityFile: true, hostKey: true }).shape,
});

/** A saved connection. It holds no secret, so it may be stored and shown. */
export const connectionSchema = z.discriminatedUnion('kind', [
  postgresConnectionSchema,
  clickhouseConnectionSchema,
  storeConnectionSchema,
]);
export type Connection = z.infer<typeof connectionSchema>;
export type PostgresConnection = z.infer<typeof postgresConnectionSchema>;
export type ClickHouseConnection = z.infer<typeof clickhouseConnectionSchema>;
export type StoreConnection = z.infer<typeof storeConnectionSchema>;

/** The name of the built-in database, which no saved connection may take. */
export const PLAYGROUND = 'playground';

export function isStore(connection: Connection): connection is StoreConnection {
  return connection.kind !== 'postgres' && connection.kind !== 'clickhouse';
}

const ROOTS = { s3: 's3://', gcs: 'gs://', azure: 'az://', sftp: 'sftp://' };

/** Where browsing a connection begins: its URL, or else the list of its buckets. */
export function startOf({ kind, url, endpoint }: StoreConnection): string {
  return url || (kind === 'http' ? endpoint || 'https://' : ROOTS[kind]);
}

export const secretsSchema = z.strictObject({
  password: z.string().optional(),
  accessKey: z.string().optional(),
  accessSecret: z.string().optional(),
  sessionToken: z.string().optional(),
  sas: z.string().optional(),
  bearerToken: z.string().optional(),
  clientSecret: z.string().optional(),
  /** The SSH password, or the passphrase of the identity file. */
  sshPassword: z.string().optional(),
  /** The passphrase of the client certificate's key. */
  sslPassword: z.string().optional(),
});
export type Secrets = z.infer<typeof secretsSchema>;

/** Secrets that expire. A request that is refused may be made again with newer ones. */
export interface SecretsLease {
  use<R>(request: (secrets: Secrets) => Promise<R>): Promise<R>;
}

/** What a task may reach, and with what. It travels from the host to a worker and nowhere else. */
export interface Access {
  /** Only a connection that a catalog has handed to the worker has a `lease`. */
  connections: { connection: Connection; secrets: Secrets; lease?: SecretsLease }[];
  /** Store credentials given for this task alone, as a statement's options are. */
  storeSecrets?: Secrets;
  /** Set where a catalog names the locations, and not whoever gave `storeSecrets`. */
  isLedByCatalog?: boolean;
  /** When set, every other host is refused. */
  allowedEndpoints?: string[];
  /** Why the stored secrets are missing, if the keychain is locked. */
  keychainRefusal?: Advice;
}

const PORT = 'must be from 1 to 65535';
const port = z.int(PORT).min(1, PORT).max(65_535, PORT).optional();

/** These are not part of the stored schema, so that a list with such a connection in it still opens. */
const entryRules = z.object({
  name: z.string().regex(/\S/, 'cannot be blank'),
  port,
  ssh: z.object({ port }).optional(),
});

/** A connection that somebody has entered, if it can be used. `nameOf` says what a field such as `ssh.port` is called. */
export function enteredConnection(fields: unknown, nameOf?: (field: string) => string): Connection {
  const { data, faults = [] } = validate(connectionSchema, fields);
  const found = validate(entryRules, fields).faults ?? faults;
  if (data && found.length === 0) return data;
  const message = faultsText(found, nameOf ?? ((field) => (field ? `The connection's ${field}` : 'The connection')));
  throw new SluiceError('invalid_option', message, 'Correct it, and try again.');
}

/** The fields, at any depth of a job or of the settings, that can name a saved connection. */
const CONNECTION_FIELDS = ['db', 'connection', 'engine'];

/** `document` itself, unless it names the connection. */
export function withConnectionRenamed<T>(document: T, from: string, to: string): T {
  let isNamed = false;
  const renamed = JSON.parse(JSON.stringify(document), (field, value: unknown) => {
    if (value !== from || !CONNECTION_FIELDS.includes(field)) return value;
    isNamed = true;
    return to;
  });
  return isNamed ? renamed : document;
}

export function namesConnection(document: unknown, name: string): boolean {
  return withConnectionRenamed(document, name, name) !== document;
}
