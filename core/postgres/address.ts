import { existsSync } from 'node:fs';
import { userInfo } from 'node:os';
import { isPostgresUrl } from '../model/address.ts';
import { type Access, type PostgresConnection, postgresConnectionSchema, type Secrets } from '../model/connection.ts';
import { partsOfUrl, unbracketed } from '../model/connection-parts.ts';
import { SluiceError } from '../model/errors.ts';

/** A connection with libpq's defaults filled in. */
export interface Address extends PostgresConnection {
  host: string;
  port: number;
  user: string;
  database: string;
  secrets: Secrets;
  saved: boolean;
  connectSeconds: number;
  applicationName: string;
}

type Keywords = Record<string, string | undefined>;

/** libpq's keywords that Sluice honours, with the variable that stands in for each. */
const VARIABLES = {
  host: 'PGHOST',
  port: 'PGPORT',
  dbname: 'PGDATABASE',
  user: 'PGUSER',
  password: 'PGPASSWORD',
  options: 'PGOPTIONS',
  sslmode: 'PGSSLMODE',
  sslrootcert: 'PGSSLROOTCERT',
  sslcert: 'PGSSLCERT',
  sslkey: 'PGSSLKEY',
  connect_timeout: 'PGCONNECT_TIMEOUT',
  application_name: 'PGAPPNAME',
};

const SOCKET_FOLDERS = ['/var/run/postgresql', '/tmp'];
const URL_HINT =
  'Write postgres://user:password@host:5432/database?sslmode=require, with one host and %2F for a slash.';

function urlKeywords(url: string): Keywords {
  const { host, port, user, password, path, extra } = partsOfUrl(url);
  const given = { host: unbracketed(host), port, user, password, dbname: path, ...extra };
  const keywords = Object.fromEntries(
    Object.entries(given).flatMap(([key, value]) => (value ? [[key, String(value)]] : [])),
  );
  if (keywords.host?.includes(','))
    throw new SluiceError('unsupported', 'Sluice connects to one host, not to a list.', URL_HINT);
  return keywords.ssl === 'true' ? { sslmode: 'require', ...keywords } : keywords;
}

function toConnection(keywords: Keywords): PostgresConnection {
  const elsewhere = ['service', 'hostaddr'].find((keyword) => keywords[keyword]);
  // Passing over either would reach another server than the one that was meant.
  if (elsewhere)
    throw new SluiceError(
      'unsupported',
      `Sluice does not read libpq's ${elsewhere} (PG${elsewhere.toUpperCase()}).`,
      URL_HINT,
    );
  const { host, port, dbname: database, user, options, sslmode, sslrootcert, sslcert, sslkey } = keywords;
  const fields = { host, port: port && Number(port), database, user, options, sslmode, sslrootcert, sslcert, sslkey };
  const parsed = postgresConnectionSchema.safeParse({ kind: 'postgres', name: host ?? 'postgres', ...fields });
  if (parsed.success) return parsed.data;
  const { path, message } = parsed.error.issues[0]!;
  throw new SluiceError('invalid_option', `The connection's ${String(path[0])} is not valid. ${message}.`, URL_HINT);
}

function withDefaults(connection: PostgresConnection, secrets: Secrets, keywords?: Keywords): Address {
  const port = connection.port ?? 5432;
  const user = connection.user || userInfo().username;
  const socketFolder = (): string | undefined =>
    connection.ssh ? undefined : SOCKET_FOLDERS.find((folder) => existsSync(`${folder}/.s.PGSQL.${port}`));
  return {
    ...connection,
    host: connection.host || (socketFolder() ?? 'localhost'),
    port,
    user,
    database: connection.database || user,
    secrets,
    saved: !keywords,
    connectSeconds: Number(keywords?.connect_timeout ?? 15),
    applicationName: keywords?.application_name ?? 'sluice',
  };
}

/** A saved connection takes nothing from the variables, whose password may be meant for another host. */
export function resolveAddress(db: string | undefined, access: Access): Address {
  if (db === undefined || isPostgresUrl(db)) {
    const inherited = Object.entries(VARIABLES).map(([keyword, name]) => [keyword, process.env[name] || undefined]);
    const given = db ? urlKeywords(db) : {};
    const keywords: Keywords = { ...Object.fromEntries(inherited), ...given };
    if (!given.host)
      Object.assign(keywords, { service: process.env.PGSERVICE, hostaddr: process.env.PGHOSTADDR }, given);
    return withDefaults(toConnection(keywords), { password: keywords.password }, keywords);
  }
  const saved = access.connections.find(({ connection }) => connection.name === db);
  if (saved?.connection.kind === 'postgres') return withDefaults(saved.connection, saved.secrets);
  // What looks like a connection string may hold a password, so it is not repeated.
  const message = /[=@]/.test(db)
    ? 'The database is not given as a postgres:// URL.'
    : `No PostgreSQL connection is saved as "${db}".`;
  throw new SluiceError(
    'not_found',
    message,
    '--db takes a postgres:// URL, the name of a saved connection, or playground.',
  );
}
