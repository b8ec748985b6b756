import { existsSync, readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import type { ConnectionOptions } from 'node:tls';
import { messageOf, SluiceError } from '../model/errors.ts';
import type { Address } from './address.ts';

/** TLS options, or false for a plain connection. */
export type Encryption = ConnectionOptions | false;

/** The file that the user named, or else libpq's default one if it exists. */
function readPem(named: string | undefined, defaultName: string): Buffer | undefined {
  const folder = process.env.APPDATA ? join(process.env.APPDATA, 'postgresql') : join(homedir(), '.postgresql');
  const path = named || join(folder, defaultName);
  if (!named && !existsSync(path)) return undefined;
  try {
    return readFileSync(path);
  } catch (error) {
    throw new SluiceError('not_found', messageOf(error), 'Check the paths in sslrootcert, sslcert and sslkey.');
  }
}

/** The ways to try, in order, that libpq's `sslmode` stands for. */
export function encryptions(address: Address): Encryption[] {
  const system = address.sslrootcert === 'system';
  const mode = address.sslmode ?? (system ? 'verify-full' : 'prefer');
  if (mode === 'disable' || address.host.startsWith('/')) return [false];
  const ca = system ? undefined : readPem(address.sslrootcert, 'root.crt');
  if ((mode === 'verify-ca' && !ca) || (system && mode !== 'verify-full')) {
    throw new SluiceError(
      'invalid_option',
      `With sslmode=${mode}, any certificate from a public authority would pass.`,
      "Give the server's root certificate as sslrootcert, or use sslmode=verify-full.",
    );
  }
  const tls: ConnectionOptions = {
    ca,
    cert: readPem(address.sslcert, 'postgresql.crt'),
    key: readPem(address.sslkey, 'postgresql.key'),
    rejectUnauthorized: mode === 'verify-full' || ca !== undefined,
    ...(mode !== 'verify-full' && { checkServerIdentity: () => undefined }),
  };
  if (mode === 'allow') return [false, tls];
  return mode === 'prefer' ? [tls, false] : [tls];
}
