import { spawn } from 'node:child_process';
import { once } from 'node:events';
import http from 'node:http';
import { connect } from 'node:net';
import { pipeline } from 'node:stream';
import { text } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';
import getPort from 'get-port';
import pRetry from 'p-retry';
import { afterAll } from 'vitest';
import { freshFolder } from './folder.ts';
import { startHttp } from './http-server.ts';

const installed = (path) => fileURLToPath(new URL(`../../node_modules/${path}`, import.meta.url));

async function startProgram(argumentsFor, env = {}) {
  const folder = freshFolder();
  const port = await getPort({ host: '127.0.0.1' });
  const options = { cwd: folder.root, env: { ...process.env, ...env }, stdio: 'ignore' };
  const program = spawn(installed('node/bin/node'), argumentsFor(String(port), folder.root), options);
  const exited = once(program, 'exit');
  afterAll(() => program.kill('SIGKILL') && exited);
  const knock = async () => {
    const socket = connect(port, '127.0.0.1');
    await once(socket, 'connect');
    socket.destroy();
  };
  await pRetry(knock, { retries: 900, minTimeout: 100, factor: 1 });
  return port;
}

function relay(request, response, port, onReply = (reply) => pipeline(reply, response, () => {})) {
  const { method, url: path, headers } = request;
  const upstream = http.request({ host: '127.0.0.1', port, method, path, headers, agent: false }, (reply) => {
    if (response.destroyed) return reply.destroy();
    const { connection: _, ...kept } = reply.headers;
    response.writeHead(reply.statusCode, kept);
    onReply(reply);
  });
  pipeline(request, upstream, (error) => error && response.destroy());
}

const escapeKey = (key) => key.split('/').map(encodeURIComponent).join('/');

/**
 * s3rver, for one test file; call it at the top level. It stands behind a relay (see `startHttp`) that
 * adds what s3rver lacks: aborting and listing multipart uploads. `env` leads the command line to it.
 */
export async function startS3({ buckets = ['lake'] } = {}) {
  const port = await startProgram((port, folder) => [
    // s3rver makes its continuation tokens with DES.
    '--openssl-legacy-provider',
    installed('s3rver/bin/s3rver.js'),
    ...['--directory', folder, '--address', '127.0.0.1', '--port', port, '--silent'],
    ...buckets.flatMap((name) => ['--configure-bucket', name]),
  ]);
  const unfinishedUploads = new Map();
  const server = await startHttp((request, response) => {
    const { pathname, searchParams } = new URL(request.url, 'http://relay');
    const uploadId = searchParams.get('uploadId');
    if (uploadId && request.method === 'DELETE') {
      return response.writeHead(unfinishedUploads.delete(uploadId) ? 204 : 404).end();
    }
    if (searchParams.has('uploads') && request.method === 'GET') {
      const uploads = [...unfinishedUploads].map(
        ([id, fields]) => `<Upload><UploadId>${id}</UploadId>${fields}</Upload>`,
      );
      return response.end(`<ListMultipartUploadsResult>${uploads.join('')}</ListMultipartUploadsResult>`);
    }
    if (request.method !== 'POST') return relay(request, response, port);
    relay(request, response, port, async (reply) => {
      const body = await text(reply);
      const begun = /<UploadId>(.*)<\/UploadId>/.exec(body)?.[1];
      const key = decodeURIComponent(pathname.split('/').slice(2).join('/'));
      if (begun) unfinishedUploads.set(begun, `<Key>${key}</Key><Initiated>${new Date().toISOString()}</Initiated>`);
      else if (reply.statusCode === 200) unfinishedUploads.delete(uploadId);
      response.end(Buffer.from(body));
    });
  });
  const direct = (path, options?) => fetch(`http://127.0.0.1:${port}/${escapeKey(path)}`, options);
  return Object.assign(server, {
    unfinishedUploads,
    connection: { kind: 's3', name: 'lake', endpoint: server.endpoint },
    secrets: { accessKey: 'S3RVER', accessSecret: 's3rver-secret' },
    env: { AWS_ENDPOINT_URL: server.endpoint, AWS_ACCESS_KEY_ID: 'S3RVER', AWS_SECRET_ACCESS_KEY: 's3rver-secret' },
    /** `path` is `bucket/key`. */
    async put(path, body) {
      const reply = await direct(path, { method: 'PUT', body });
      if (!reply.ok) throw new Error(await reply.text());
    },
    async get(path) {
      const reply = await direct(path);
      return reply.ok ? Buffer.from(await reply.arrayBuffer()) : undefined;
    },
  });
}

/** Azurite's blob service with the container `lake`, behind a relay, for one test file. Call it at the top level. */
export async function startAzurite() {
  const account = 'sluicetest';
  const accountKey = btoa('a key for the tests of Sluice');
  const port = await startProgram(
    (port) => [
      installed('azurite/dist/src/blob/main.js'),
      ...['--blobHost', '127.0.0.1', '--blobPort', port],
      ...['--inMemoryPersistence', '--silent', '--disableTelemetry', '--skipApiVersionCheck'],
    ],
    { AZURITE_ACCOUNTS: `${account}:${accountKey}` },
  );
  const server = await startHttp((request, response) => relay(request, response, port));
  const { ContainerClient, StorageSharedKeyCredential } = await import('@azure/storage-blob');
  const credential = new StorageSharedKeyCredential(account, accountKey);
  const container = new ContainerClient(`http://127.0.0.1:${port}/${account}/lake`, credential);
  await container.create();
  const blob = (path) => container.getBlockBlobClient(path.replace(/^lake\//, ''));
  return Object.assign(server, {
    container,
    connection: { kind: 'azure', name: 'blobs', account, endpoint: `${server.endpoint}/${account}` },
    secrets: { accessSecret: accountKey },
    /** `path` is `lake/name`. */
    put: (path, body) => blob(path).uploadData(Buffer.from(body)),
    get: async (path) => ((await blob(path).exists()) ? blob(path).downloadToBuffer() : undefined),
  });
}
