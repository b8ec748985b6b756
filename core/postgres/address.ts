/** Finds a connection's servers and its password as libpq does: in what is written, its files and the environment. */

import { exec } from 'node:child_process';
import { existsSync, readFileSync, statSync } from 'node:fs';
import { isIP } from 'node:net';
import { homedir } from 'node:os';
import { isAbsolute, join } from 'node:path';
import { promisify } from 'node:util';
import { isPostgresUrl } from '../model/address.ts';
import type { Access, PostgresConnection, Secrets } from '../model/connection.ts';
import { partsOfUrl, postgresKeywords } from '../model/connection-text.ts';
import type { TaskContext } from '../model/context.ts';
import { codeOf, SluiceError } from '../model/errors.ts';
import { assertHonoured, assertStorable, type Keywords, keywordsIn } from '../model/libpq.ts';
import { defaultUser } from '../stores/account.ts';
import { fileSystemError } from '../stores/local-path.ts';

/** Where builds of libpq keep their system-wide files. */
const SYSTEM_FOLDERS = [
  '/etc/postgresql-common',
  '/etc/sysconfig/pgsql',
  '/opt/homebrew/etc/postgresql',
  '/usr/local/etc/postgresql',
  '/etc',
];

/** One of libpq's files for this user: by its path in the home folder, or on Windows by its name in the application data. */
export function userFile(inHome: string, onWindows: string): string {
  const { APPDATA } = process.env;
  return process.platform === 'win32' && APPDATA ? join(APPDATA, 'postgresql', onWindows) : join(homedir(), inHome);
}

export function readLibpqFile(path: string): string {
  try {
    return readFileSync(path, 'utf8');
  } catch (error) {
    throw fileSystemError(error, path);
  }
}

function serviceIn(path: string, name: string): Keywords | undefined {
  const lines = readLibpqFile(path)
    .split('\n')
    .map((line) => line.trim());
  const start = lines.findIndex((line) => line.startsWith(`[${name}]`));
  if (start < 0) return undefined;
  const keywords: Keywords = {};
  for (let at = start + 1; at < lines.length && !lines[at]!.startsWith('['); at++) {
    if (/^(#|$)/.test(lines[at]!)) continue;
    const [, keyword, value] = /^(\w+)=(.*)$/.exec(lines[at]!) ?? [];
    if (!keyword || keyword === 'service') {
      const hint = 'Write keyword=value, with no space around the sign. A service cannot name another, or use LDAP.';
      throw new SluiceError('invalid_option', `Line ${at + 1} of the service file ${path} cannot be read.`, hint);
    }
    keywords[keyword] ??= value;
  }
  return keywords;
}

/** The parameters of a service, from the user's file or else the system's. */
function readService(name: string): Keywords {
  const { PGSERVICEFILE, PGSYSCONFDIR } = process.env;
  const own = PGSERVICEFILE || userFile('.pg_service.conf', '.pg_service.conf');
  const shared = (PGSYSCONFDIR ? [PGSYSCONFDIR] : SYSTEM_FOLDERS).map((folder) => join(folder, 'pg_service.conf'));
  for (const path of [own, ...shared].filter((path) => path === PGSERVICEFILE || existsSync(path))) {
    const keywords = serviceIn(path, name);
    if (keywords) return keywords;
  }
  throw new SluiceError('not_found', `No service file defines the service "${name}".`, `Add [${name}] to ${own}.`);
}

/** One server of a connection, with libpq's defaults filled in. */
export interface Address extends Pick<PostgresConnection, 'ssh' | 'passwordCommand'> {
  /** The name that a certificate and the password file know it by, or the folder of its socket. */
  host: string;
  /** The address to dial, where that is not the host's. */
  hostaddr?: string;
  port: number;
  user: string;
  database: string;
  keywords: Keywords;
  /** Settings that the environment asks for. */
  settings: Record<string, string>;
  secrets: Secrets;
  saved: boolean;
}

/** A port or a socket. */
export type SocketAddress = { host: string; port: number } | { path: string };

/** What to dial for a server, which may be a tunnel's end. Any number of connections may use it. */
export interface Dialer {
  endpoint: SocketAddress;
  close(): void;
}

type SharedSettings = Omit<Address, 'host' | 'hostaddr' | 'port' | 'user' | 'database'>;

const SOCKET_FOLDERS = ['/var/run/postgresql', '/tmp'];
const SETTING_VARIABLES = { datestyle: 'PGDATESTYLE', timezone: 'PGTZ', geqo: 'PGGEQO' };
const LAST_PORT = 65_535;

/** The path of the server's socket, if it is reached by one. `@` begins a name in Linux's abstract namespace. */
export function socketOf({ host, hostaddr, port }: Address): string | undefined {
  if (hostaddr || !(isAbsolute(host) || host.startsWith('@'))) return undefined;
  return `${host.replace(/^@/, '\0')}/.s.PGSQL.${port}`;
}

function nonEmpty(record: Keywords): Record<string, string> {
  return Object.fromEntries(Object.entries(record).flatMap(([key, value]) => (value ? [[key, value]] : [])));
}

function merged(...layers: Keywords[]): Keywords {
  const filled = layers.map((layer) =>
    nonEmpty({ ...layer, sslmode: layer.sslmode ?? (layer.requiressl === '1' ? 'require' : undefined) }),
  );
  return Object.assign({}, ...filled);
}

/**
 * What is written outranks its service, and that outranks the environment. Unlike libpq, a host that is named
 * takes neither the address nor the service's password that the environment holds for another.
 */
function withInherited(written: Keywords, variables: Keywords): Keywords {
  const named = merged(written.service ? readService(written.service) : {}, written);
  const service = variables.service && !written.service ? readService(variables.service) : {};
  const inherited = merged(variables, service);
  const isElsewhere = named.host !== undefined && named.host !== inherited.host;
  const keywords = merged(
    isElsewhere ? { ...inherited, hostaddr: undefined, password: variables.password } : inherited,
    named,
  );
  assertHonoured(keywords);
  return keywords;
}

function invalid(problem: string): never {
  const hint = 'Give one port, or one for each host. A hostaddr is a numeric address, and there is one for each host.';
  throw new SluiceError('invalid_option', `The connection's ${problem}.`, hint);
}

function serversOf(shared: SharedSettings): Address[] {
  const { keywords, ssh } = shared;
  const [hosts = [], addresses = [], ports = []] = [keywords.host, keywords.hostaddr, keywords.port].map((list) =>
    list?.split(',').map((item) => item.trim()),
  );
  const count = addresses.length || hosts.length || 1;
  if (hosts.length > 0 && hosts.length !== count) invalid('host and hostaddr are lists of different lengths');
  if (ports.length > 1 && ports.length !== count) invalid('host and port are lists of different lengths');
  const user = keywords.user ?? defaultUser();
  return Array.from({ length: count }, (_, at) => {
    const port = Number(ports[ports.length > 1 ? at : 0] || 5432);
    const hostaddr = addresses[at] || undefined;
    if (!(port >= 1 && port <= LAST_PORT)) invalid('port is not valid');
    if (hostaddr && !isIP(hostaddr)) invalid('hostaddr is not valid');
    const socketFolder = (): string | undefined =>
      ssh ? undefined : SOCKET_FOLDERS.find((folder) => existsSync(`${folder}/.s.PGSQL.${port}`));
    const host = hosts[at] || hostaddr || socketFolder() || 'localhost';
    return { ...shared, host, hostaddr, port, user, database: keywords.dbname ?? user };
  });
}

function savedSettings(connection: PostgresConnection, secrets: Secrets): SharedSettings {
  const { kind, name, port, database, parameters, ssh, passwordCommand, ...sameInLibpq } = connection;
  assertStorable(parameters);
  const fields = { ...sameInLibpq, port: port?.toString(), dbname: database };
  const entered = { password: secrets.password, sslpassword: secrets.sslPassword };
  const keywords = withInherited({ ...nonEmpty({ ...fields, ...entered }), ...parameters }, {});
  return { keywords, settings: {}, secrets, saved: true, ssh, passwordCommand };
}

/**
 * The servers to try, in the order written. A saved connection takes nothing from the variables, whose
 * password and options may be meant for another host.
 */
export function resolveAddresses(db: string | undefined, access: Access): Address[] {
  if (db === undefined || isPostgresUrl(db)) {
    const keywords = withInherited(db ? postgresKeywords(partsOfUrl(db)) : {}, keywordsIn(process.env));
    const settings = Object.entries(SETTING_VARIABLES)
      .map(([name, variable]) => [name, process.env[variable]])
      .filter(([, value]) => value?.toLowerCase() !== 'default');
    return serversOf({ keywords, settings: nonEmpty(Object.fromEntries(settings)), secrets: {}, saved: false });
  }
  const saved = access.connections.find(({ connection }) => connection.name === db);
  if (saved?.connection.kind === 'postgres') return serversOf(savedSettings(saved.connection, saved.secrets));
  // What looks like a connection string may hold a password, so it is not repeated.
  const message = /[=@]/.test(db)
    ? 'The database is not given as a postgres:// URL.'
    : `No PostgreSQL connection is saved as "${db}".`;
  throw new SluiceError(
    'not_found',
    message,
    'Name a saved connection or playground as the database, or give a postgres:// URL.',
  );
}

const COMMAND_TIMEOUT_MS = 60_000;

async function runPasswordCommand(command: string, signal: AbortSignal): Promise<string> {
  try {
    const { stdout } = await promisify(exec)(command, { signal, timeout: COMMAND_TIMEOUT_MS, windowsHide: true });
    return stdout.replace(/\r?\n$/, '');
  } catch (error) {
    // Its output may hold the password, so none of it is shown.
    throw new SluiceError(
      'authentication_failed',
      `The password command failed with status ${codeOf(error)}.`,
      'Run it in a terminal to see why. It must print the password and nothing else.',
    );
  }
}

const FIELD = String.raw`((?:[^\\:]|\\.)*)`;
const PASSWORD_LINE = new RegExp(`^(?!#)${Array(5).fill(FIELD).join(':')}`);
const OPEN_TO_OTHERS = 0o077;

/** The first line of `host:port:database:user:password` that fits. A socket also counts as `localhost`. */
function readPasswordFile(address: Address): string | undefined {
  const { host, port, database, user, keywords } = address;
  const path = keywords.passfile ?? (process.env.PGPASSFILE || userFile('.pgpass', 'pgpass.conf'));
  const stats = statSync(path, { throwIfNoEntry: false });
  if (!stats?.isFile()) return undefined;
  if (process.platform !== 'win32' && stats.mode & OPEN_TO_OTHERS) {
    const message = `The server asks for a password, and ${path} is not used because others may read it.`;
    throw new SluiceError('authentication_failed', message, `Run chmod 600 ${path}.`);
  }
  const hosts = socketOf(address) ? [host, 'localhost'] : [host];
  const wanted = [hosts, [String(port)], [database], [user]];
  const unescaped = (field: string): string => field.replace(/\\(.)/g, '$1');
  const fitting = readLibpqFile(path)
    .split(/\r?\n/)
    .map((line) => PASSWORD_LINE.exec(line)?.slice(1))
    .find(
      (fields) => fields && wanted.every((names, at) => fields[at] === '*' || names.includes(unescaped(fields[at]!))),
    );
  return fitting && unescaped(fitting[4]!);
}

/** Called only when the server asks for a password. */
export async function passwordFor(address: Address, context: TaskContext): Promise<string> {
  const password = address.passwordCommand
    ? await runPasswordCommand(address.passwordCommand, context.signal)
    : address.keywords.password || readPasswordFile(address);
  if (!password) {
    throw new SluiceError(
      'authentication_failed',
      `The server asks for the password of "${address.user}", and none was given.`,
      `${address.saved ? 'Edit the connection, or put it in' : 'Put it in the URL, PGPASSWORD or'} ~/.pgpass, a file that only you may read.`,
    );
  }
  context.conceal(password);
  return password;
}
