import { once } from 'node:events';
import http from 'node:http';
import https from 'node:https';
import { afterAll } from 'vitest';

/**
 * A server on loopback that notes every request, for one test file. Call it at the top level.
 * While `intercept` is set it sees each request first, and answers true for those that it has dealt with.
 */
export async function startHttp(handle, tls?) {
  const control = { requests: [], intercept: undefined };
  const listener = async (request, response) => {
    control.requests.push({ method: request.method, url: request.url, headers: request.headers });
    const pass = () => handle(request, response);
    if (!(await control.intercept?.(request, response, pass))) pass();
  };
  const server = tls ? https.createServer(tls, listener) : http.createServer(listener);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  afterAll(() => void server.close().closeAllConnections());
  const host = `127.0.0.1:${server.address().port}`;
  return Object.assign(control, { host, endpoint: `${tls ? 'https' : 'http'}://${host}` });
}

/** Makes the connection drop once `bytes` of the response's body are sent. */
export function cutAfter(response, bytes) {
  const { write } = response;
  let left = bytes;
  response.write = (chunk) => {
    if (left < 0) return true;
    const part = chunk.subarray(0, left);
    left -= chunk.length;
    write.call(response, part, () => left < 0 && response.destroy());
    return true;
  };
  const { end } = response;
  response.end = (chunk) => {
    if (chunk) response.write(chunk);
    return left < 0 ? response : end.call(response);
  };
}

/** A web server with ranges and ETags. `files` maps paths to bytes; a POST stores its body there. */
export async function startFileServer(tls?) {
  const files = new Map();
  const versions = new WeakMap();
  const server = await startHttp(async (request, response) => {
    const path = decodeURIComponent(request.url.split('?')[0].slice(1));
    if (request.method === 'POST') {
      const chunks = await request.toArray().catch(() => undefined);
      if (chunks) files.set(path, Buffer.concat(chunks));
      return response.end();
    }
    const bytes = files.get(path);
    if (!bytes) return response.writeHead(404).end();
    if (!versions.has(bytes)) versions.set(bytes, `"${crypto.randomUUID()}"`);
    response.setHeader('etag', versions.get(bytes));
    const range = /(\d+)-(\d*)/.exec(request.headers.range ?? '');
    if (!range) return response.writeHead(200, { 'content-length': bytes.length }).end(bytes);
    const first = Number(range[1]);
    if (first >= bytes.length) return response.writeHead(416).end();
    const part = bytes.subarray(first, range[2] ? Number(range[2]) + 1 : undefined);
    const contentRange = `bytes ${first}-${first + part.length - 1}/${bytes.length}`;
    response.writeHead(206, { 'content-range': contentRange, 'content-length': part.length }).end(part);
  }, tls);
  return Object.assign(server, { files });
}
