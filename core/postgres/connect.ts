import type { NetConnectOpts } from 'node:net';
import pg from 'pg';
import { PLAYGROUND } from '../model/connection.ts';
import type { TaskContext } from '../model/context.ts';
import { assertAllowed } from '../stores/endpoints.ts';
import { type Address, resolveAddress } from './address.ts';
import { openClient, sendCancel } from './client.ts';
import { connectionError } from './errors.ts';
import { sweepHiddenTables } from './hidden-tables.ts';
import { passwordFor } from './password.ts';
import { Session } from './session.ts';
import { type Encryption, encryptions } from './tls.ts';

const NO_TLS = 'The server does not support SSL connections';

interface Route {
  endpoint: NetConnectOpts;
  close(): unknown;
}

async function openRoute({ host, port, ssh, secrets }: Address, context: TaskContext): Promise<Route> {
  if (host.startsWith('/')) return { endpoint: { path: `${host}/.s.PGSQL.${port}` }, close: () => {} };
  assertAllowed(host, port, context.access);
  if (!ssh) return { endpoint: { host, port }, close: () => {} };
  const { openTunnel } = await import('./tunnel.ts');
  const tunnel = await openTunnel(ssh, secrets, { host, port }, context);
  return { endpoint: { host: tunnel.host, port: tunnel.port }, close: () => tunnel.close() };
}

/** Whether the other kind of encryption may succeed: the server lacks TLS, or `pg_hba.conf` has no line for this kind. */
function refusesEncryption(error: unknown): boolean {
  return error instanceof pg.DatabaseError
    ? error.code === '28000' || error.code === '08P01'
    : error instanceof Error && error.message === NO_TLS;
}

async function logIn(
  address: Address,
  endpoint: NetConnectOpts,
  ways: Encryption[],
  context: TaskContext,
): Promise<pg.Client> {
  const { host, port, user, database, options, applicationName, connectSeconds } = address;
  const config = {
    host,
    port,
    user,
    database,
    options,
    application_name: applicationName,
    connectionTimeoutMillis: connectSeconds * 1000,
    enableChannelBinding: true,
    password: () => passwordFor(address, context),
  };
  try {
    return await openClient(endpoint, { ...config, ssl: ways[0] }, context.signal);
  } catch (error) {
    if (ways.length === 1 || !refusesEncryption(error)) throw error;
    return logIn(address, endpoint, ways.slice(1), context).catch((second) => {
      throw second instanceof Error && second.message === NO_TLS ? error : second;
    });
  }
}

async function connectTo(address: Address, ways: Encryption[], context: TaskContext): Promise<Session> {
  const place = `${address.host}:${address.port}`;
  const route = await openRoute(address, context);
  try {
    const client = await logIn(address, route.endpoint, ways, context);
    const worked = ways.filter((way) => Boolean(way) === Boolean(client.ssl));
    const server = {
      address: `${address.user}@${place}/${address.database}${address.ssh ? ` via ${address.ssh.host}` : ''}`,
      playground: false,
      connect: (next: TaskContext) => connectTo(address, worked, next),
      cancel: (running: pg.Client) => sendCancel(route.endpoint, running),
    };
    return new Session(client, server, context, route.close);
  } catch (error) {
    await route.close();
    context.signal.throwIfAborted();
    throw connectionError(error, place);
  }
}

/** `db` is a URL, a saved connection's name or `playground`. Without it the `PG*` variables apply. */
export async function connect(db: string | undefined, context: TaskContext): Promise<Session> {
  if (db === PLAYGROUND) return (await import('./playground/connect.ts')).connectToPlayground(context);
  const address = resolveAddress(db, context.access);
  if (address.secrets.password) context.conceal(address.secrets.password);
  const session = await connectTo(address, encryptions(address), context);
  await sweepHiddenTables(session);
  return session;
}
