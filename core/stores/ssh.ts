/** Logging in to an SSH server, for tunnels and SFTP: whether its key is trusted, and the ways to log in. */

import { createHash, createHmac } from 'node:crypto';
import { addAbortListener } from 'node:events';
import { readFile } from 'node:fs/promises';
import { homedir } from 'node:os';
import { join } from 'node:path';
import type { AnyAuthMethod, AuthHandlerMiddleware, Client, ParsedKey, ServerHostKeyAlgorithm } from 'ssh2';
import ssh2 from 'ssh2';
import type { SshServer } from '../model/connection.ts';
import type { TaskContext } from '../model/context.ts';
import { messageOf, SluiceError } from '../model/errors.ts';
import { assertAllowed } from './endpoints.ts';
import { localPathOf, onDisk, unlessAbsent } from './local-path.ts';
import { wildcardMatcher } from './wildcard.ts';

/** By the type of key that each one proves, best first. */
const ALGORITHMS: [type: string, algorithm: ServerHostKeyAlgorithm][] = [
  ['ssh-ed25519', 'ssh-ed25519'],
  ['ecdsa-sha2-nistp256', 'ecdsa-sha2-nistp256'],
  ['ecdsa-sha2-nistp384', 'ecdsa-sha2-nistp384'],
  ['ecdsa-sha2-nistp521', 'ecdsa-sha2-nistp521'],
  ['ssh-rsa', 'rsa-sha2-512'],
  ['ssh-rsa', 'rsa-sha2-256'],
];

interface KnownKey {
  type: string;
  fingerprint: string;
  revoked: boolean;
}

interface HostKeyPolicy {
  /** Those of the known keys come first, so that a server with several keys shows one that can be checked. */
  algorithms: ServerHostKeyAlgorithm[];
  /** The error for a key that is not trusted. */
  check(key: Buffer): SluiceError | undefined;
}

function fingerprintOf(key: Buffer): string {
  return `SHA256:${createHash('sha256').update(key).digest('base64').replace(/=+$/, '')}`;
}

/** A line names hosts as `|1|salt|hash`, or as patterns with commas between them, where `!` excludes. */
function namesHost(hosts: string, name: string): boolean {
  const [, version, salt = '', hash] = hosts.split('|');
  if (version === '1') return createHmac('sha1', Buffer.from(salt, 'base64')).update(name).digest('base64') === hash;
  const matching = hosts.split(',').filter((pattern) => wildcardMatcher(pattern.toLowerCase().replace(/^!/, ''))(name));
  return matching.length > 0 && !matching.some((pattern) => pattern.startsWith('!'));
}

async function knownKeys({ host, port = 22 }: SshServer): Promise<KnownKey[]> {
  const { ProgramData } = process.env;
  const system = ProgramData ? join(ProgramData, 'ssh') : '/etc/ssh';
  const lists = [join(homedir(), '.ssh', 'known_hosts'), join(system, 'ssh_known_hosts')];
  const paths = lists.flatMap((path) => [path, `${path}2`]);
  const files = await Promise.all(paths.map((path) => onDisk(path, () => readFile(path, 'utf8').catch(unlessAbsent))));
  const text = files.join('\n');
  const name = (port === 22 ? host : `[${host}]:${port}`).toLowerCase();
  return [...text.matchAll(/^[ \t]*(@revoked[ \t]+)?([^\s#@]\S*)[ \t]+(\S+)[ \t]+(\S+)/gm)]
    .filter(([, , hosts]) => namesHost(hosts!, name))
    .map(([, marker, , type, key]) => ({
      type: type!,
      fingerprint: fingerprintOf(Buffer.from(key!, 'base64')),
      revoked: marker !== undefined,
    }));
}

function untrustedKey(host: string, fingerprint: string, isUnknown: boolean): SluiceError {
  const problem = isUnknown ? 'is not known yet' : 'is not the one that Sluice expects';
  return new SluiceError(
    'host_not_trusted',
    `The key of the SSH server ${host}, ${fingerprint}, ${problem}.`,
    "Have the server's owner confirm this fingerprint, then enter it as the connection's host key, or add the server to ~/.ssh/known_hosts.",
    { hostKey: fingerprint },
  );
}

/** Trusts the connection's own `hostKey` or, without one, what the user's and the system's known hosts list. */
async function hostKeyPolicy(ssh: SshServer): Promise<HostKeyPolicy> {
  const known = await knownKeys(ssh);
  const pinned = ssh.hostKey?.trim().replace(/=+$/, '');
  const trusted = pinned ? [pinned] : known.map(({ fingerprint }) => fingerprint);
  const isKnownType = (type: string): number =>
    Number(known.some((key) => key.type === type && trusted.includes(key.fingerprint)));
  return {
    algorithms: ALGORITHMS.toSorted(([left], [right]) => isKnownType(right) - isKnownType(left)).map(
      ([, name]) => name,
    ),
    check(key) {
      const fingerprint = fingerprintOf(key);
      const isRevoked = known.some((entry) => entry.revoked && entry.fingerprint === fingerprint);
      return trusted.includes(fingerprint) && !isRevoked
        ? undefined
        : untrustedKey(ssh.host, fingerprint, trusted.length === 0);
    },
  };
}

const DEFAULT_KEYS = ['id_rsa', 'id_ecdsa', 'id_ed25519'];
const WINDOWS_AGENTS = [String.raw`\\.\pipe\openssh-ssh-agent`, 'pageant'];

export function agentsOf(platform: string, { SSH_AUTH_SOCK }: Record<string, string | undefined>): string[] {
  if (SSH_AUTH_SOCK) return [SSH_AUTH_SOCK];
  return platform === 'win32' ? WINDOWS_AGENTS : [];
}

async function identityKey(file: string, passphrase: string | undefined): Promise<ParsedKey> {
  const key = ssh2.utils.parseKey(await onDisk(file, () => readFile(localPathOf(file))), passphrase);
  if (!(key instanceof Error) && key.isPrivateKey()) return key;
  throw new SluiceError(
    'authentication_failed',
    `The identity file ${file} cannot be used: ${key instanceof Error ? key.message : 'it is a public key'}.`,
    'Give the private key, and its passphrase if it has one.',
  );
}

/** Those of OpenSSH's default keys that open, and whether it took the secret to open one. */
async function defaultKeys(secret: string | undefined): Promise<{ key: ParsedKey; locked: boolean }[]> {
  const files = await Promise.all(DEFAULT_KEYS.map((name) => readFile(join(homedir(), '.ssh', name)).catch(() => '')));
  return files.flatMap((file) => {
    const open = ssh2.utils.parseKey(file);
    const key = open instanceof Error && secret ? ssh2.utils.parseKey(file, secret) : open;
    return !key || key instanceof Error ? [] : [{ key, locked: open instanceof Error }];
  });
}

function passwordLogins(username: string, password: string): AnyAuthMethod[] {
  let answered = false;
  return [
    { type: 'password', username, password },
    {
      type: 'keyboard-interactive',
      username,
      // The password answers the first hidden prompt alone. A later one asks for something else, such as a code.
      prompt: (_name, _instructions, _language, prompts, finish) =>
        finish(
          prompts.map(({ echo }) => {
            const isFirst = !echo && !answered;
            answered ||= isFirst;
            return isFirst ? password : '';
          }),
        ),
    },
  ];
}

/** A secret that opens a key is its passphrase, which the server must never be offered. */
async function loginsOf(
  { user: username, identityFile }: SshServer,
  secret: string | undefined,
): Promise<AnyAuthMethod[]> {
  if (identityFile) return [{ type: 'publickey', username, key: await identityKey(identityFile, secret) }];
  const keys = await defaultKeys(secret);
  return [
    ...(secret && !keys.some(({ locked }) => locked) ? passwordLogins(username, secret) : []),
    ...agentsOf(process.platform, process.env).map((agent) => ({ type: 'agent' as const, username, agent })),
    ...keys.map(({ key }) => ({ type: 'publickey' as const, username, key })),
  ];
}

/** Tries each way to log in once, when the server says that it takes that kind. */
async function loginHandler(ssh: SshServer, secret: string | undefined): Promise<AuthHandlerMiddleware> {
  const untried: AnyAuthMethod[] = [{ type: 'none', username: ssh.user }, ...(await loginsOf(ssh, secret))];
  return (offered, _partly, next) => {
    const at = untried.findIndex(({ type }) => !offered || offered.includes(type === 'agent' ? 'publickey' : type));
    // The library takes false for "no more", which its types leave out.
    next(at < 0 ? (false as never) : untried.splice(at, 1)[0]!);
  };
}

const HANDSHAKE_TIMEOUT = 20_000;
const KEEPALIVE_INTERVAL = 15_000;

const levelOf = (error: unknown): unknown => (error instanceof Error && 'level' in error ? error.level : undefined);

function loginFailure(error: unknown, { user, host }: SshServer): SluiceError {
  if (levelOf(error) === 'client-authentication') {
    return new SluiceError(
      'authentication_failed',
      `${user} could not log in to the SSH server ${host}: ${messageOf(error)}.`,
      'Check the SSH user, and its identity file and passphrase or its password.',
    );
  }
  return new SluiceError(
    'connection_failed',
    `The SSH server ${host} could not be reached: ${messageOf(error)}.`,
    'Check the SSH host and port.',
  );
}

/** The `secret` is a password, or a key's passphrase. It is not sent until the server's key has been trusted. */
export async function logIn(
  ssh: SshServer,
  secret: string | undefined,
  context: TaskContext,
  timeout = HANDSHAKE_TIMEOUT,
): Promise<Client> {
  const { host, port = 22, user } = ssh;
  assertAllowed(host, port, context.access);
  if (secret) context.conceal(secret);
  const [authHandler, policy] = await Promise.all([loginHandler(ssh, secret), hostKeyPolicy(ssh)]);
  const client = new ssh2.Client();
  let keyError: SluiceError | undefined;
  const login = Promise.withResolvers<void>();
  // An agent that fails is passed over. Once logged in, a failure closes the channels, and the sessions report it.
  client.on('error', (error) => levelOf(error) !== 'agent' && login.reject(error));
  client.on('ready', login.resolve).on('close', () => login.reject(new Error('it closed the connection')));
  using _cancelling = addAbortListener(context.signal, login.reject);
  try {
    client.connect({
      host,
      port,
      username: user,
      authHandler,
      readyTimeout: timeout,
      keepaliveInterval: KEEPALIVE_INTERVAL,
      // Servers other than OpenSSH forward to a socket too.
      strictVendor: false,
      algorithms: { serverHostKey: policy.algorithms },
      hostVerifier(key: Buffer): boolean {
        keyError = policy.check(key);
        return keyError === undefined;
      },
    });
    await login.promise;
    return client.setNoDelay(true);
  } catch (error) {
    client.destroy();
    context.signal.throwIfAborted();
    throw keyError ?? loginFailure(error, ssh);
  }
}
