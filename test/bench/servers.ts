import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, readFileSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { fileURLToPath } from 'node:url';
import getPort from 'get-port';
import pRetry from 'p-retry';

/** A port that leads to the database, with a round trip that is longer by `milliseconds`. */
export async function distantPort(bench, milliseconds) {
  const delay = (from, to) => {
    from.setNoDelay();
    from.on('data', (chunk) => setTimeout(() => to.write(chunk) || from.pause(), milliseconds / 2));
    to.on('drain', () => from.resume());
    from.on('close', () => setTimeout(() => to.end(), milliseconds / 2)).on('error', () => {});
  };
  const server = createServer((client) => {
    const database = connect(bench.port, '127.0.0.1');
    delay(client, database);
    delay(database, client);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  bench.cleanup.defer(() => void server.close());
  return String(server.address().port);
}

/** An S3 server whose bucket `lake` holds the file as `key`. */
export async function bucketWith(bench, path, key) {
  const port = await getPort({ host: '127.0.0.1' });
  const folder = bench.output('s3');
  mkdirSync(folder);
  const program = fileURLToPath(new URL('../../node_modules/s3rver/bin/s3rver.js', import.meta.url));
  const flags = [
    '--directory',
    folder,
    '--address',
    '127.0.0.1',
    '--port',
    String(port),
    '--silent',
    '--configure-bucket',
    'lake',
  ];
  const server = spawn(process.execPath, [program, ...flags], { stdio: 'ignore' });
  bench.cleanup.defer(() => void server.kill());
  const endpoint = `http://127.0.0.1:${port}`;
  const put = () =>
    fetch(`${endpoint}/lake/${key}`, { method: 'PUT', body: readFileSync(path) }).catch((cause) =>
      Promise.reject(new Error('Not up yet', { cause })),
    );
  await pRetry(put, { retries: 100, minTimeout: 200, factor: 1 });
  return endpoint;
}
