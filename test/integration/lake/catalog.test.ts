import { createHmac, hash } from 'node:crypto';
import { globSync, readFileSync } from 'node:fs';
import { text } from 'node:stream/consumers';
import { afterEach, beforeEach, describe, expect, test, vi } from 'vitest';
import { z } from 'zod';
import { loadedTableSchema, openCatalog, tableInCatalog } from '../../../core/formats/iceberg/catalog.ts';
import { parseConnectionText } from '../../../core/model/connection-text.ts';
import { openFiles } from '../../../core/sources/files/source.ts';
import { awsCatalogOf } from '../../../core/stores/bucket/address.ts';
import { testContexts } from '../../support/context.ts';
import { sourceRows } from '../../support/file-rows.ts';
import { freshFolder } from '../../support/folder.ts';
import { startHttp } from '../../support/http-server.ts';
import { field, icebergTable } from '../../support/iceberg-table.ts';
import { startS3 } from '../../support/store-servers.ts';

const newContext = testContexts();
const s3 = await startS3({ buckets: ['warehouse'] });
const table = icebergTable(freshFolder().path('table'), [field(1, 'id', 'long')]);
await table.commit(await table.file('SELECT 7::BIGINT AS id', '{id: 1}'));
for (const path of globSync('*/*', { cwd: table.root }))
  await s3.put(`warehouse/db/table/${path.replaceAll('\\', '/')}`, readFileSync(`${table.root}/${path}`));

const state = {};
beforeEach(() => {
  Object.assign(state, {
    location: table.metadata.location,
    tokens: 0,
    loads: 0,
    forms: [],
    overrides: {},
    vended: {},
    allows: () => true,
  });
  for (const server of [catalog, other, s3]) Object.assign(server, { intercept: undefined }).requests.length = 0;
});
afterEach(() => void vi.unstubAllEnvs().useRealTimers());

async function answer(request, response) {
  const [path, body] = [request.url.split('?')[0], await text(request)];
  const send = (status, reply?) => response.writeHead(status).end(JSON.stringify(reply));
  if (/tokens?$/.test(path)) {
    const form = Object.fromEntries(new URLSearchParams(body));
    state.forms.push({ path, ...form });
    if (form.client_secret !== 's&cret') return send(401, { error: 'invalid_client' });
    return send(200, { access_token: `token-${++state.tokens}`, token_type: 'bearer', expires_in: 3600 });
  }
  if (!state.allows(request, body)) return send(401);
  if (path.endsWith('/config')) return send(200, { overrides: state.overrides });
  const keys = { 's3.access-key-id': 'S3RVER', 's3.secret-access-key': 'vended', ...state.vended };
  const config = { 's3.endpoint': s3.endpoint, 's3.session-token': `session-${++state.loads}`, ...keys };
  send(200, { metadata: { ...table.metadata, location: state.location }, config });
}
const [catalog, other] = await Promise.all([startHttp(answer), startHttp(answer)]);

const LOCATION = `${catalog.endpoint}/api/v1/namespaces/db/tables/t?warehouse=a%20b`;
const contextWith = (...urls) =>
  newContext({ access: { connections: urls.map((url, at) => parseConnectionText(url, `c${at}`)) } });
const open = (context) => openFiles({ kind: 'files', locations: [LOCATION] }, context);
const rowsWith = async (...urls) => sourceRows(await open(contextWith(...urls)));
const hasNewestToken = ({ headers }) => headers.authorization === `Bearer token-${state.tokens}`;
const CLIENT = `${catalog.endpoint}/api?client_id=sluice&client_secret=s%26cret`;

describe('OAuth client credentials', () => {
  beforeEach(() => void Object.assign(state, { allows: hasNewestToken }));

  test("get one token from the catalog's own service, or from the one that was entered", async () => {
    state.overrides = { 'oauth2-server-uri': `${other.endpoint}/token` };
    expect(await rowsWith(CLIENT)).toEqual([['7']]);
    expect(other.requests).toEqual([]);
    expect(await rowsWith(`${CLIENT}&scope=PRINCIPAL_ROLE:ALL&token_url=${other.endpoint}/realm/token`)).toEqual([
      ['7'],
    ]);
    const grant = { grant_type: 'client_credentials', client_id: 'sluice', client_secret: 's&cret' };
    expect(state.forms).toEqual([
      { ...grant, path: '/api/v1/oauth/tokens', scope: 'catalog' },
      { ...grant, path: '/realm/token', scope: 'PRINCIPAL_ROLE:ALL' },
    ]);
    expect(JSON.stringify(s3.requests)).not.toContain('token-');
  });

  test('get another when it is refused, or has nearly expired', async () => {
    const opened = await openCatalog(LOCATION, {}, contextWith(CLIENT));
    state.tokens++;
    await opened.post(opened.tableRoute, z.unknown(), '{}');
    expect([state.forms.length, state.loads]).toEqual([2, 1]);
    vi.setSystemTime(Date.now() + 3_500_000);
    await opened.get(opened.tableRoute, z.unknown());
    expect(state.forms).toHaveLength(3);
  });

  test('that are wrong or incomplete stop the job, and follow no redirect', async () => {
    const refusal = (words) => ({
      code: 'access_denied',
      message: expect.stringContaining(words),
      details: { connection: 'c0' },
    });
    await expect(rowsWith(`${CLIENT}x`)).rejects.toMatchObject(refusal('invalid_client'));
    await expect(rowsWith(`${catalog.endpoint}?client_id=sluice`)).rejects.toMatchObject(refusal('no client secret'));
    state.allows = () => false;
    await expect(rowsWith(CLIENT)).rejects.toMatchObject(refusal('HTTP 401'));
    catalog.intercept = (_, response) => response.writeHead(307, { location: `${other.endpoint}/token` }).end();
    await expect(rowsWith(CLIENT)).rejects.toMatchObject({ code: 'store_failed' });
    expect(other.requests).toEqual([]);
  });
});

describe('an AWS signature', () => {
  /** Signature Version 4, as a service other than S3 checks it. */
  function isSigned({ method, url, headers }, body) {
    const [, scope, names, signature] =
      /Credential=AKID\/(\S+), SignedHeaders=(\S+), Signature=(\w+)/.exec(headers.authorization) ?? [];
    if (!scope?.endsWith('/eu-west-3/glue/aws4_request')) return false;
    const [path, query = ''] = url.split('?');
    const listed = names
      .split(';')
      .map((name) => `${name}:${headers[name]}\n`)
      .join('');
    const canonical = [
      method,
      path.split('/').map(encodeURIComponent).join('/'),
      query,
      listed,
      names,
      hash('sha256', body),
    ];
    const signed = ['AWS4-HMAC-SHA256', headers['x-amz-date'], scope, hash('sha256', canonical.join('\n'))].join('\n');
    const sign = (key, part) => createHmac('sha256', key).update(part).digest();
    return [...scope.split('/'), signed].reduce(sign, 'AWS4aws-secret').toString('hex') === signature;
  }
  const SIGNING = '?signing_name=glue&region=eu-west-3';
  beforeEach(() => void Object.assign(state, { allows: isSigned, overrides: { prefix: 'arn%3Aaws%2Fb' } }));

  test('covers the path, the query and the body', async () => {
    const url = `http://AKID:aws-secret@${catalog.host}${SIGNING}&session_token=short`;
    expect(await rowsWith(url)).toEqual([['7']]);
    const opened = await openCatalog(LOCATION, {}, contextWith(url));
    await opened.post(opened.tableRoute, z.unknown(), '{"é":1}');
    expect(catalog.requests.at(-1)).toMatchObject({
      url: '/api/v1/arn%3Aaws%2Fb/namespaces/db/tables/t',
      headers: { 'x-amz-security-token': 'short' },
    });
  });

  test("is made with AWS's keys even without a signing name", async () => {
    state.allows = () => true;
    await rowsWith(`http://AKIA${'X'.repeat(16)}:aws-secret@${catalog.host}`);
    expect(catalog.requests.at(-1).headers.authorization).toMatch(/^AWS4.*\/execute-api\//);
  });

  test("is made with the environment's keys only for the environment's server", async () => {
    vi.stubEnv('AWS_ACCESS_KEY_ID', 'AKID').stubEnv('AWS_SECRET_ACCESS_KEY', 'aws-secret');
    await expect(rowsWith(catalog.endpoint + SIGNING)).rejects.toThrow('no keys to sign');
    expect(catalog.requests).toEqual([]);
    vi.stubEnv('AWS_ENDPOINT_URL', catalog.endpoint);
    expect(await rowsWith(catalog.endpoint + SIGNING)).toEqual([['7']]);
  });

  test.each([
    ['https://glue.eu-west-3.amazonaws.com', { service: 'glue', region: 'eu-west-3' }],
    ['https://s3tables.us-east-1.amazonaws.com', { service: 's3tables', region: 'us-east-1' }],
    ['https://glue.eu-west-3.amazonaws.com.example.com', undefined],
    ['https://abc.execute-api.eu-west-3.amazonaws.com', undefined],
  ])('is told by the name %s', (url, expected) => expect(awsCatalogOf(new URL(url))).toEqual(expected));
});

describe('the address that a configuration gives', () => {
  const TOKEN = `${catalog.endpoint}/api?token=first`;

  test('gets the login on the same server', async () => {
    state.overrides = { uri: `${catalog.endpoint}/moved/`, prefix: 'p' };
    expect(await rowsWith(TOKEN)).toEqual([['7']]);
    const expected = { url: '/moved/v1/p/namespaces/db/tables/t', headers: { authorization: 'Bearer first' } };
    expect(catalog.requests.at(-1)).toMatchObject(expected);
  });

  test('on another server gets only a login of its own', async () => {
    Object.assign(state, { overrides: { uri: other.endpoint }, allows: ({ headers }) => headers.authorization });
    const ofStatement = newContext({ access: { connections: [], storeSecrets: { bearerToken: 'first' } } });
    for (const context of [contextWith(TOKEN), ofStatement])
      await expect(open(context)).rejects.toMatchObject({ hint: `Save an HTTP connection for ${other.endpoint}.` });
    expect(await rowsWith(TOKEN, `${other.endpoint}?token=second`)).toEqual([['7']]);
    expect(other.requests.map(({ headers }) => headers.authorization)).toEqual([undefined, undefined, 'Bearer second']);
  });
});

describe("a statement's keys", () => {
  const storeSecrets = { ...s3.secrets, sessionToken: 'typed', sas: 'sig=typed' };
  const withKeys = (...connections) => newContext({ access: { connections, storeSecrets } });
  async function statIn(location, context) {
    const opened = await openCatalog(LOCATION, {}, context);
    state.location = location;
    return tableInCatalog(opened, await opened.get(opened.tableRoute, loadedTableSchema)).open(`${location}/a.avro`);
  }
  beforeEach(() => void vi.stubEnv('AWS_ENDPOINT_URL', s3.endpoint));

  test("go to the environment's server, not to the endpoint that the catalog gives", async () => {
    state.vended = { 's3.endpoint': other.endpoint };
    expect(await sourceRows(await open(withKeys()))).toEqual([['7']]);
    expect(s3.requests.at(-1).headers['x-amz-security-token']).toBe('typed');
    expect(other.requests).toEqual([]);
  });

  test.each(['s3://HOST/b/t', 'gs://HOST/b/t', 'az://HOST/account/c/t', 'abfs://c@HOST/t'])(
    'do not follow the catalog to %s',
    async (location) => {
      await expect(statIn(location.replace('HOST', other.host), withKeys())).rejects.toMatchObject({
        code: 'access_denied',
        message: expect.stringContaining(`files on ${other.host}`),
      });
      expect(other.requests).toEqual([]);
    },
  );

  test('do not follow it to the server of a saved connection, or to a web server', async () => {
    const connection = { kind: 's3', name: 'partner', url: 's3://theirs/', endpoint: other.endpoint };
    await expect(statIn('s3://theirs/t', withKeys({ connection, secrets: {} }))).rejects.toThrow('not entered for');
    expect(other.requests).toEqual([]);
    other.intercept = (_, response) => response.writeHead(404).end();
    await expect(statIn(`${other.endpoint}/t`, withKeys())).rejects.toMatchObject({ code: 'not_found' });
    expect(JSON.stringify(other.requests)).not.toMatch(/typed|authorization/);
  });
});

describe('credentials that the catalog hands out', () => {
  const sessionOf = ({ headers }) => headers['x-amz-security-token'];

  test('are renewed when the store refuses them in the middle of a file', async () => {
    const source = await open(contextWith());
    s3.intercept = (request, response) =>
      request.method === 'GET' &&
      sessionOf(request) === 'session-1' &&
      response.writeHead(400).end('<Error><Code>ExpiredToken</Code></Error>');
    expect(await sourceRows(source)).toEqual([['7']]);
    expect(state.loads).toBe(2);
  });

  test('are renewed before they expire', async () => {
    state.vended = { 's3.session-token-expires-at-ms': String(Date.now() + 60_000) };
    const source = await open(contextWith());
    s3.requests.length = 0;
    vi.setSystemTime(Date.now() + 58_000);
    expect(await sourceRows(source)).toEqual([['7']]);
    expect(sessionOf(s3.requests[0])).toBe('session-2');
  });

  test('are asked for once more, and no oftener, when the store keeps refusing', async () => {
    const source = await open(contextWith());
    s3.intercept = (_, response) => response.writeHead(403).end();
    for (const _ of [1, 2]) await expect(sourceRows(source)).rejects.toMatchObject({ code: 'access_denied' });
    expect(state.loads).toBe(2);
  });
});
