import { existsSync, readdirSync } from 'node:fs';
import { isIP } from 'node:net';
import { join } from 'node:path';
import {
  type ConnectionOptions,
  createSecureContext,
  getCACertificates,
  type SecureContext,
  type SecureVersion,
} from 'node:tls';
import type { Advice } from '../model/advice.ts';
import { messageOf, SluiceError } from '../model/errors.ts';
import type { Keywords } from '../model/libpq.ts';
import { fileSystemError } from '../stores/local-path.ts';
import { type Address, readLibpqFile, socketOf, userFile } from './address.ts';

/** TLS options, or false for a plain connection. */
export type Encryption = ConnectionOptions | false;

/** OpenSSL finds the revocation lists of a folder by such names. */
const HASHED_LIST = /^[\da-f]{8}\.r\d+$/;
const REVOCATION_LIST = /-----BEGIN X509 CRL-----[^-]+-----END X509 CRL-----/g;

function invalid(message: string, hint: Advice): never {
  throw new SluiceError('invalid_option', message, hint);
}

/** The file that the user named, or else libpq's default one if it exists. */
function readPem(named: string | undefined, defaultName: string): string | undefined {
  const path = named || userFile(join('.postgresql', defaultName), defaultName);
  return named || existsSync(path) ? readLibpqFile(path) : undefined;
}

function listsIn(folder: string): string[] {
  try {
    return readdirSync(folder).flatMap((name) => (HASHED_LIST.test(name) ? [readLibpqFile(join(folder, name))] : []));
  } catch (error) {
    throw fileSystemError(error, folder);
  }
}

/** One by one, since Node reads only the first of a file. */
function revocationLists({ sslcrl, sslcrldir }: Keywords, verifies: boolean): string[] | undefined {
  const named = sslcrl ? 'sslcrl' : sslcrldir && 'sslcrldir';
  if (named && !verifies)
    invalid(`${named} has no effect without a root certificate.`, "Give the server's root certificate as sslrootcert.");
  if (!verifies) return undefined;
  const files = [sslcrl || !sslcrldir ? readPem(sslcrl, 'root.crl') : '', ...(sslcrldir ? listsIn(sslcrldir) : [])];
  const lists = files.join('\n').match(REVOCATION_LIST) ?? undefined;
  if (named && !lists)
    invalid(`${named} holds no revocation list.`, 'Give a PEM file, or a folder that `openssl rehash` has prepared.');
  return lists;
}

function secureContext(keywords: Keywords, ca: string | string[] | undefined, verifies: boolean): SecureContext {
  const { sslcert, sslkey, sslpassword, sslcertmode, ssl_min_protocol_version, ssl_max_protocol_version } = keywords;
  const cert = sslcertmode === 'disable' ? undefined : readPem(sslcert, 'postgresql.crt');
  const key = cert && readPem(sslkey, 'postgresql.key');
  const crl = revocationLists(keywords, verifies);
  const [minVersion, maxVersion] = [ssl_min_protocol_version, ssl_max_protocol_version].map(
    (version) => version?.replace(/^tlsv/i, 'TLSv') as SecureVersion | undefined,
  );
  try {
    return createSecureContext({ ca, crl, cert, key, passphrase: sslpassword, minVersion, maxVersion });
  } catch (error) {
    return invalid(
      `The connection's certificate or key cannot be used: ${messageOf(error)}`,
      'Give PEM files that belong together as sslcert and sslkey, and the passphrase of the key as sslpassword.',
    );
  }
}

/** The ways to try, in order, that libpq's `sslmode` stands for. */
export function encryptions(address: Address): Encryption[] {
  const { host, keywords } = address;
  const system = keywords.sslrootcert === 'system';
  const mode = keywords.sslmode ?? (system ? 'verify-full' : 'prefer');
  if (keywords.sslnegotiation === 'direct' && ['disable', 'allow', 'prefer'].includes(mode))
    invalid(`sslnegotiation=direct cannot go with sslmode=${mode}.`, 'Use sslmode=require, or a stricter one.');
  if (mode === 'disable' || socketOf(address)) return [false];
  const root = system ? undefined : readPem(keywords.sslrootcert, 'root.crt');
  if ((mode === 'verify-ca' && !root) || (system && mode !== 'verify-full')) {
    invalid(
      `With sslmode=${mode}, any certificate from a public authority would pass.`,
      "Give the server's root certificate as sslrootcert, or use sslmode=verify-full.",
    );
  }
  const verifies = mode === 'verify-full' || root !== undefined;
  // Without a list of its own, a context loads the public authorities, which takes time.
  const ca = system ? [...getCACertificates('default'), ...getCACertificates('system')] : verifies ? root : [];
  const tls: ConnectionOptions = {
    secureContext: secureContext(keywords, ca, verifies),
    host,
    servername: keywords.sslsni === '0' || isIP(host) ? undefined : host,
    rejectUnauthorized: verifies,
    ...(mode !== 'verify-full' && { checkServerIdentity: () => undefined }),
  };
  if (mode === 'allow') return [false, tls];
  return mode === 'prefer' ? [tls, false] : [tls];
}
