import { createHash, createHmac } from 'node:crypto';
import { once } from 'node:events';
import { connect as dial } from 'node:net';
import { pipeline } from 'node:stream';
import ssh2 from 'ssh2';
import { afterAll, afterEach, beforeEach, expect, test, vi } from 'vitest';
import { connect } from '../../../core/postgres/connect.ts';
import { testContexts } from '../../support/context.ts';
import { freshDatabase } from '../../support/database.ts';
import { freshFolder } from '../../support/folder.ts';

const newContext = testContexts();
const folder = freshFolder();
const database = new URL((await freshDatabase()).url);

const newKey = (bits = 256, options = {}) => ssh2.utils.generateKeyPairSync('ecdsa', { bits, ...options });
const [firstHostKey, secondHostKey, strangeKey] = [newKey(), newKey(384), newKey()];
const userKey = newKey(256, { passphrase: 'key-passphrase', cipher: 'aes256-ctr', rounds: 1 });
const blobOf = (key) => Buffer.from(key.public.split(' ')[1], 'base64');
const fingerprint = (key) => `SHA256:${createHash('sha256').update(blobOf(key)).digest('base64').replace('=', '')}`;

const logins = [];
const clients = new Set();
const server = new ssh2.Server({ hostKeys: [firstHostKey.private, secondHostKey.private] }, (client) => {
  clients.add(client.on('error', () => {}).on('close', () => clients.delete(client)));
  client.on('authentication', (login) => {
    logins.push(login.password ?? login.method);
    if (login.password === 'ssh-password' || login.key?.data.equals(blobOf(userKey))) login.accept();
    else login.reject();
  });
  client.on('tcpip', (accept, reject, { destIP, destPort }) => {
    if (destIP !== 'localhost') return reject();
    const channel = accept();
    pipeline(channel, dial(destPort, database.hostname), channel, () => {});
  });
});
await once(server.listen(0, '127.0.0.1'), 'listening');
afterAll(() => void server.close());
const { port } = server.address();
const knownName = `[127.0.0.1]:${port}`;

function open(ssh, { sshPassword = 'ssh-password', host = 'localhost', allowedEndpoints = undefined } = {}) {
  const connection = {
    ...{ kind: 'postgres', name: 'far', host, port: Number(database.port), database: database.pathname.slice(1) },
    ...{ user: database.username, ssh: { host: '127.0.0.1', port, user: 'deploy', ...ssh } },
  };
  const connections = [{ connection, secrets: { password: database.password, sshPassword } }];
  return connect('far', newContext({ access: { connections, allowedEndpoints } }));
}

async function answer(...how) {
  await using session = await open(...how);
  return (await session.run("SELECT length(repeat('x', 7)), repeat('y', 3000000)")).rows[0].map(({ length }) => length);
}
const ANSWER = [1, 3_000_000];
const pinned = { hostKey: fingerprint(firstHostKey) };
const knownHosts = (...lines) => folder.write('.ssh/known_hosts', lines.join('\r\n'));

beforeEach(() => {
  for (const name of ['HOME', 'USERPROFILE']) vi.stubEnv(name, folder.root);
  vi.stubEnv('SSH_AUTH_SOCK', undefined);
  knownHosts();
  logins.length = 0;
});
afterEach(() => vi.unstubAllEnvs());

test('reaches the database through a server whose key is pinned, and hangs up with the session', async () => {
  expect(await answer(pinned)).toEqual(ANSWER);
  await expect.poll(() => clients.size, { timeout: 20_000 }).toBe(0);
});

test('logs in with an identity file, whose passphrase the server never sees', async () => {
  const identityFile = folder.write('identity', userKey.private);
  expect(await answer({ ...pinned, identityFile }, { sshPassword: 'key-passphrase' })).toEqual(ANSWER);
  expect(logins).not.toContain('key-passphrase');
  await expect(open({ ...pinned, identityFile })).rejects.toMatchObject({ code: 'authentication_failed' });
});

test("trusts known_hosts, with hashed names and with any one of the server's keys", async () => {
  const salt = Buffer.alloc(20, 7);
  const hashed = `|1|${salt.toString('base64')}|${createHmac('sha1', salt).update(knownName).digest('base64')}`;
  for (const line of [`other,${knownName} ${firstHostKey.public}`, `${hashed} ${secondHostKey.public}`]) {
    knownHosts('# a comment', line);
    expect(await answer({})).toEqual(ANSWER);
  }
});

test.each([
  ['unknown', {}, []],
  ['known for another port', {}, [`127.0.0.1 ${firstHostKey.public}`]],
  ['not the known one', {}, [`${knownName} ${strangeKey.public}`]],
  ['not the pinned one', { hostKey: fingerprint(strangeKey) }, [`${knownName} ${firstHostKey.public}`]],
  ['revoked', {}, [`${knownName} ${firstHostKey.public}`, `@revoked * ${firstHostKey.public}`]],
])('sends no password to a server whose key is %s', async (_, ssh, lines) => {
  knownHosts(...lines);
  await expect(open(ssh)).rejects.toMatchObject({
    code: 'host_not_trusted',
    message: expect.stringContaining(pinned.hostKey),
  });
  expect(logins).toEqual([]);
});

test.each([
  [{ sshPassword: 'wrong' }, 'authentication_failed'],
  [{ host: '127.0.0.1' }, 'connection_failed'],
  [{ allowedEndpoints: ['localhost'] }, 'endpoint_not_allowed'],
])('names the cause with %j', async (options, code) => {
  await expect(open(pinned, options)).rejects.toMatchObject({ code });
});

test('reports a lost connection when the tunnel ends', async () => {
  await using session = await open(pinned);
  const sleeping = session.run('SELECT pg_sleep(30)');
  for (const client of clients) client.end();
  await expect(sleeping).rejects.toMatchObject({ code: 'connection_lost' });
});
