import { existsSync, readFileSync, renameSync } from 'node:fs';
import { describe, vi } from 'vitest';
import { testContexts } from '../../support/context.ts';
import { freshFolder } from '../../support/folder.ts';
import { startFileServer } from '../../support/http-server.ts';
import { storeContract } from '../../support/store-contract.ts';
import { startAzurite, startS3 } from '../../support/store-servers.ts';

// With a CA bundle the native engine would leave the reading of S3 to Sluice.
vi.stubEnv('AWS_CA_BUNDLE', undefined);

const newContext = testContexts();
const folder = freshFolder();
const [s3, azurite, web] = await Promise.all([startS3(), startAzurite(), startFileServer()]);

function inBucket(server, url) {
  const connections = [{ connection: { ...server.connection, url }, secrets: server.secrets }];
  return {
    context: () => newContext({ access: { connections } }),
    at: (path) => url + path,
    put: (path, bytes) => server.put(`lake/${path}`, bytes),
    get: (path) => server.get(`lake/${path}`),
  };
}

describe('local files', () =>
  storeContract({
    context: newContext,
    at: (path) => `${folder.root}/${path}`,
    put: async (path, bytes) => renameSync(folder.write(`${path}.new`, bytes), folder.path(path)),
    get: async (path) => (existsSync(folder.path(path)) ? readFileSync(folder.path(path)) : undefined),
  }));

describe('S3', () => storeContract(inBucket(s3, 's3://lake/')));

describe('Azure', () => storeContract(inBucket(azurite, 'az://sluicetest.blob.core.windows.net/lake/')));

describe('HTTP', () =>
  storeContract({
    context: newContext,
    at: (path) => `${web.endpoint}/${path.split('/').map(encodeURIComponent).join('/')}`,
    put: async (path, bytes) => web.files.set(path, bytes),
    get: async (path) => web.files.get(path),
    lists: false,
  }));
