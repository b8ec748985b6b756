import { unescape as percentDecode } from 'node:querystring';
import type { SshServer, StoreConnection } from '../../model/connection.ts';
import type { TaskContext } from '../../model/context.ts';
import { SluiceError } from '../../model/errors.ts';
import { defaultUser } from '../account.ts';
import { credentialsFor, prefixFit, withSavedSecrets } from '../credentials.ts';
import type { StoreOptions } from '../store.ts';

const FORM = /^sftp:\/\/(?:([^:/]*)(?::([^/]*))?@)?(?:\[([\da-f:.]+)\]|([^:/@?#\s[\]]+))(?::(\d{1,5}))?(\/[^\0]*)?$/is;

interface SftpAddress {
  user?: string;
  password?: string;
  host: string;
  port: number;
  /** As written, from its first slash. */
  path: string;
}

/** The location itself is never quoted, as it may hold a password. */
export function parseSftpAddress(location: string): SftpAddress {
  const [, user, password, ipv6, host = ipv6, port = '22', path = '/'] = FORM.exec(location) ?? [];
  if (!host || Number(port) < 1 || Number(port) > 65_535) {
    const hint =
      'Write sftp://user@host/folder/name, or sftp://user@host/~/name for the home folder. In a password, write / as %2F.';
    throw new SluiceError('invalid_location', 'The SFTP location is malformed.', hint);
  }
  const [name, secret] = [user, password].map((part) => (part ? percentDecode(part) : undefined));
  return { user: name, password: secret, host: host.toLowerCase(), port: Number(port), path };
}

/** A connection serves its whole server, for its own user. Of several, the one whose folder is closest wins. */
export function sftpFit(connection: StoreConnection, location: string): number {
  if (connection.kind !== 'sftp' || !connection.url) return -1;
  const [own, { host, port, user, path }] = [parseSftpAddress(connection.url), parseSftpAddress(location)];
  const isSame = own.host === host && own.port === port && (own.user ?? user) === (user ?? own.user);
  return isSame ? 1 + Math.max(0, prefixFit(own.path, path)) : -1;
}

export interface SftpLogin {
  server: SshServer;
  /** The password, or the passphrase of a key. */
  secret?: string;
  /** The saved connection that it comes from. */
  connection?: string;
}

export function loginFor(location: string, options: StoreOptions, context: TaskContext): SftpLogin {
  const { host, port, user, password } = parseSftpAddress(location);
  const { connection, secrets } = credentialsFor(location, options.connection, sftpFit, withSavedSecrets(context));
  const { url, identityFile, hostKey, name } = connection ?? {};
  const savedUser = url === undefined ? undefined : parseSftpAddress(url).user;
  return {
    server: { host, port, user: user ?? savedUser ?? defaultUser(), identityFile, hostKey },
    secret: password ?? secrets.password ?? secrets.sshPassword,
    connection: name,
  };
}

/** The path as the server takes it. One that begins with `/~` is relative, and so starts in the user's home folder. */
export function remotePathOf(location: string): string {
  return parseSftpAddress(location)
    .path.replace(/^\/~(?=\/|$)/, '.')
    .replace(/(?<=.)\/+$/s, '');
}
