import { connect, type NetConnectOpts, Socket } from 'node:net';
import pg from 'pg';

const CANCEL_REQUEST_CODE = 80877102;
const CANCEL_TIMEOUT_MS = 1000;
const KEEPALIVE_MS = 30_000;

/** `pg` knows the server by the name in `config`, for TLS, while its bytes go to `endpoint`, which may be a tunnel. */
export async function openClient(
  endpoint: NetConnectOpts,
  config: pg.ClientConfig,
  signal: AbortSignal,
): Promise<pg.Client> {
  signal.throwIfAborted();
  const socket = new Socket();
  const dial = socket.connect.bind(socket);
  socket.connect = () => dial(endpoint);
  const client = new pg.Client({
    ...config,
    stream: () => socket,
    keepAlive: true,
    keepAliveInitialDelayMillis: KEEPALIVE_MS,
  });
  // The server may end the connection in the very packet that opens it, before a session is listening.
  client.on('error', () => {});
  const giveUp = (): void => void socket.destroy();
  signal.addEventListener('abort', giveUp);
  try {
    await client.connect();
    return client;
  } catch (error) {
    giveUp();
    signal.throwIfAborted();
    throw error;
  } finally {
    signal.removeEventListener('abort', giveUp);
  }
}

/**
 * Sends a CancelRequest (length, code, process, key), which needs no login and passes through PgBouncer.
 * The server hangs up once it has acted.
 */
export function sendCancel(endpoint: NetConnectOpts, client: pg.Client): Promise<void> {
  const { processID, secretKey } = client as pg.Client & { processID: number; secretKey: number };
  const request = Buffer.alloc(16);
  for (const [index, word] of [16, CANCEL_REQUEST_CODE, processID, secretKey].entries())
    request.writeInt32BE(word, index * 4);
  return new Promise((resolve) => {
    const socket = connect({ ...endpoint, signal: AbortSignal.timeout(CANCEL_TIMEOUT_MS) });
    socket.on('error', () => {}).on('close', () => resolve());
    socket.resume().write(request);
  });
}
