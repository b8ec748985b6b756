import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { afterAll } from 'vitest';

/**
 * Relays a database URL's connections on loopback. Call it at the top level. `proxy.intercept` sees each
 * chunk as `{ bytes, fromClient, cut }` before it is passed on; it may change the bytes, or return false to drop them.
 */
export async function startProxy(databaseUrl) {
  const upstream = new URL(databaseUrl);
  const sockets = new Set();
  const proxy = { url: '', intercept: undefined };
  const listener = createServer({ noDelay: true }, (client) => {
    const server = connect({ host: upstream.hostname, port: Number(upstream.port), noDelay: true });
    const cut = () => {
      client.destroy();
      server.end();
    };
    for (const [from, to] of [
      [client, server],
      [server, client],
    ]) {
      sockets.add(from);
      from
        .on('error', () => {})
        .on('close', () => {
          sockets.delete(from);
          to.resume().end();
        });
      to.on('drain', () => from.resume());
      from.on('data', (bytes) => {
        const passes = proxy.intercept?.({ bytes, fromClient: from === client, cut }) !== false;
        if (passes && to.writable && !to.write(bytes)) from.pause();
      });
    }
  });
  await once(listener.listen(0, '127.0.0.1'), 'listening');
  afterAll(() => {
    for (const socket of sockets) socket.destroy();
    listener.close();
  });
  proxy.url = Object.assign(new URL(upstream), { port: listener.address().port, search: 'sslmode=disable' }).href;
  return proxy;
}
