import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, describe, expect, test } from 'vitest';
import { runJob } from '../../../core/transfer/run.ts';
import { saying } from '../../support/advice.ts';
import { exportBench, failureOf } from '../../support/export.ts';
import { startCatalog } from '../../support/iceberg-catalog.ts';
import { dataFilesOf, duckRows, metadataOf } from '../../support/iceberg-readers.ts';
import { startS3 } from '../../support/store-servers.ts';

const { db, folder, context, save } = await exportBench();
const [catalog, s3] = await Promise.all([startCatalog(folder.root), startS3()]);
afterEach(() => {
  catalog.intercept = catalog.config = s3.intercept = undefined;
});

const row = (id, more = '') => `SELECT ${id} AS id, 1 AS part${more}`;
const write = (from, name, options = {}) => save(from, name, { format: 'Iceberg', ...options });
const idsIn = async (name) => (await duckRows(folder.path(name), 'SELECT id::int FROM t ORDER BY 1')).flat();
const filesIn = (name) => ['data', 'metadata'].flatMap((below) => readdirSync(join(folder.path(name), below)));
const journal = () => readdirSync(join(context().home, 'journal'));

describe.each([
  ['a folder', (name) => name],
  ['a REST catalog', (name) => catalog.urlOf(name)],
])('in %s', (kind, locationOf) => {
  let count = 0;
  const fresh = () => `${kind.replaceAll(' ', '-')}-${++count}`;

  /** Runs `rival` from start to end after the job has read its rows, and before it commits. */
  async function overtaken(name, from, options, rival) {
    let pending: Promise<unknown> | undefined;
    await db.run('SELECT pg_advisory_lock(1)');
    const held = `SELECT *, pg_advisory_xact_lock_shared(1)::text AS held FROM (${from}) given`;
    const mapping = { columns: [{ source: 'held', include: false }] };
    const progress = ({ stage }) => {
      if (stage === 'copying') pending ??= rival().finally(() => db.run('SELECT pg_advisory_unlock(1)'));
    };
    return write(held, locationOf(name), { ...options, mapping, given: { progress } }).finally(() => pending);
  }

  test('two writers that race 50 appends, from before the table exists, lose none', async () => {
    const name = fresh();
    const target = {
      kind: 'files',
      location: locationOf(name).replace(/^(?!http)/, `${folder.root}/`),
      format: 'Iceberg',
      append: true,
    };
    const own = context();
    const writer = async (first) => {
      for (let id = first; id < 50; id += 2)
        await runJob(
          { version: 1, source: { kind: 'files', locations: [folder.write(`${id}.csv`, `id\n${id}\n`)] }, target },
          own,
        );
    };
    await Promise.all([writer(0), writer(1)]);
    expect(own.logged.some(({ message }) => message.includes('came first'))).toBe(true);
    expect(await idsIn(name)).toEqual([...Array(50).keys()]);
    const { snapshots } = metadataOf(folder.path(name));
    expect(snapshots.slice(1).map((each) => each['parent-snapshot-id'])).toEqual(
      snapshots.slice(0, -1).map((each) => each['snapshot-id']),
    );
    expect(snapshots.at(-1).summary['total-records']).toBe('50');
    // A data file, a manifest, a list and the metadata for each, and nothing of the attempts that lost.
    expect(filesIn(name).filter((file) => !file.includes('hint'))).toHaveLength(200);
    if (kind === 'a folder') expect(readFileSync(folder.path(`${name}/metadata/version-hint.text`), 'utf8')).toBe('50');
  });

  test.each([
    ['an overwrite by an append', { overwrite: true }, '', {}],
    ['an overwrite of partitions by an append', { overwritePartitions: true }, '', {}],
    ['a new column by another', { append: true, evolve: true }, ', 1 AS ours', { evolve: true }],
  ])('the overtaking of %s is reported, and leaves nothing of the job', async (_, options, ours, theirs) => {
    const name = fresh();
    await write(row(1), locationOf(name), { partitionBy: ['part'] });
    const rival = () => write(row(2, ours && ', 1 AS theirs'), locationOf(name), { append: true, ...theirs });
    expect(await failureOf(overtaken(name, row(3, ours), options, rival))).toMatchObject({ code: 'target_changed' });
    expect(await idsIn(name)).toEqual([1, 2]);
    expect(readdirSync(folder.path(`${name}/data`))).toHaveLength(2);
  });

  test('an append goes on after a column was added, and a table that another job made is not replaced', async () => {
    const name = fresh();
    expect(await failureOf(overtaken(name, row(9), {}, () => write(row(1), locationOf(name))))).toMatchObject({
      code: 'target_changed',
    });
    await overtaken(name, row(3), { append: true }, () =>
      write(row(2, ', 1 AS theirs'), locationOf(name), { append: true, evolve: true }),
    );
    expect(await idsIn(name)).toEqual([1, 2, 3]);
    expect(metadataOf(folder.path(name))['current-schema-id']).toBe(1);
  });

  test('of two runs with one cursor, only one adds the rows', async () => {
    const name = fresh();
    const table = `log${count}_${kind.length}`;
    await db.run(`CREATE TABLE ${table} AS ${row(1)}`);
    const run = () => write(table, locationOf(name), { cursor: 'id' });
    await run();
    await db.run(`INSERT INTO ${table} ${row(2)}`);
    const outcomes = await Promise.allSettled([run(), run()]);
    // The slower one either loses the race, or starts late enough to find nothing new.
    expect(['0,1', '1,target_changed']).toContain(
      `${outcomes.map(({ value, reason }) => value?.rows ?? reason.code).sort()}`,
    );
    expect(await idsIn(name)).toEqual([1, 2]);
  });
});

test('a cursor whose snapshot has expired stops, says so, and goes on after the remedy that it names', async () => {
  await db.run(`CREATE TABLE expiring AS ${row(1)}`);
  const run = (options?) => write('expiring', 'expiring', { cursor: 'id', ...options });
  await run();
  // As another engine leaves it when it has compacted the table and expired all but its own snapshot.
  const metadata = join(folder.path('expiring'), 'metadata');
  const path = join(
    metadata,
    readdirSync(metadata).findLast((name) => name.endsWith('.metadata.json')),
  );
  const compacted = readFileSync(path, 'utf8').replace(
    /"engine-name":\s*"sluice",\s*"sluice.cursor":\s*"(\\.|[^"])*"/,
    '"engine-name":"spark"',
  );
  writeFileSync(path, compacted);

  await db.run(`INSERT INTO expiring ${row(2)}`);
  expect(await failureOf(run())).toMatchObject({
    message: expect.stringContaining('that snapshot has expired'),
    hint: saying("--overwrite, which replaces the table's rows"),
  });
  await run({ overwrite: true });
  await db.run(`INSERT INTO expiring ${row(3)}`);
  expect((await run()).rows).toBe(1);
  expect(await idsIn('expiring')).toEqual([1, 2, 3]);
});

describe('a catalog', () => {
  const isCommit = ({ method, url }) => method === 'POST' && !url.endsWith('/tables');

  /** Has `handle` deal with the next commits in place of the catalog. It is given the function that makes one. */
  function onCommits(times, handle) {
    catalog.intercept = async (request, response) => {
      if (!isCommit(request) || times-- <= 0) return false;
      await handle(await catalog.receive(request), response);
      return true;
    };
  }

  test('has the last word on field ids, needs no format, and evolves its table', async () => {
    await save(row(1), catalog.urlOf('ids'), { partitionBy: ['part'] });
    await save(row(2, ', 1 AS more'), catalog.urlOf('ids'), { overwrite: true, evolve: true, partitionBy: ['more'] });
    const [file] = await dataFilesOf(folder.path('ids'));
    expect(file.value_counts.map(({ key }) => key)).toEqual([11, 12, 13]);
    expect(metadataOf(folder.path('ids'))).toMatchObject({ 'current-schema-id': 1, 'default-spec-id': 1 });
    expect(await failureOf(write(row(1), catalog.urlOf('ids', 'other')))).toMatchObject({ code: 'not_found' });
  });

  test.each([
    ['is made and not answered', (commit, response) => commit() && response.destroy()],
    ['is made and answered with 504', (commit, response) => commit() && response.writeHead(504).end()],
    ['is neither made nor answered', (_, response) => response.destroy()],
  ])('a commit that %s is in the table once', async (name, handle) => {
    const table = name.replaceAll(' ', '-');
    for (const id of [1, 2]) {
      onCommits(1, handle);
      await write(row(id), catalog.urlOf(table), { append: true });
    }
    expect(await idsIn(table)).toEqual([1, 2]);
  });

  test('a commit that stays unanswered is reported as unknown, and its files are there when it arrives', async () => {
    await write(row(1), catalog.urlOf('late'));
    let arrive: () => unknown;
    onCommits(99, (commit, response) => {
      arrive = commit;
      response.destroy();
    });
    const error = await failureOf(write(row(2), catalog.urlOf('late'), { append: true }));
    expect([error.code, await idsIn('late'), journal()]).toEqual(['commit_unknown', [1], []]);
    arrive();
    expect(await idsIn('late')).toEqual([1, 2]);
    expect(metadataOf(folder.path('late'))['current-snapshot-id']).toBe(error.details.snapshot);
  });

  test('a refused commit leaves no file, and a cancel does not cut off one that is on its way', async () => {
    onCommits(1, (_, response) => response.writeHead(403).end());
    expect(await failureOf(write(row(1), catalog.urlOf('denied')))).toMatchObject({ code: 'access_denied' });
    expect([filesIn('denied'), journal()]).toEqual([[], []]);

    const cancel = new AbortController();
    onCommits(1, (commit, response) => {
      cancel.abort();
      commit();
      response.destroy();
    });
    expect(await write(row(1), catalog.urlOf('denied'), { given: { signal: cancel.signal } })).toMatchObject({
      rows: 1,
    });
    expect(await idsIn('denied')).toEqual([1]);
  });
});

describe('S3', () => {
  const given = { access: { connections: [{ connection: s3.connection, secrets: s3.secrets }] } };
  const toBucket = (from, name, options = {}) =>
    write(from, `s3://lake/${name}`, { connection: 'lake', given, ...options });
  const keyOf = ({ url }) => decodeURIComponent(url.slice(1).split('?')[0]);

  /** The test server ignores the condition, so this keeps it. */
  async function refusingTakenKeys(request, response) {
    if (request.headers['if-none-match'] !== '*' || !(await s3.get(keyOf(request)))) return false;
    request.resume();
    response.writeHead(412).end('<Error><Code>PreconditionFailed</Code></Error>');
    return true;
  }

  test("a catalog's table is written with the keys that it hands out, which are renewed when they are refused", async () => {
    let [issued, oldest] = [0, 0];
    const sessions = new Set();
    catalog.config = () => ({
      ...{ 's3.endpoint': s3.endpoint, 's3.access-key-id': 'S3RVER', 's3.secret-access-key': 'vended' },
      's3.session-token': String(++issued),
    });
    s3.intercept = (request, response) => {
      const session = request.headers['x-amz-security-token'];
      sessions.add(session);
      if (session >= oldest) return false;
      request.resume();
      return response.writeHead(400).end('<Error><Code>ExpiredToken</Code></Error>');
    };
    const location = catalog.urlOf('s3-vended');
    await write(row(1), location, { partitionBy: ['id'], verify: true });
    const progress = ({ stage }) => {
      if (stage === 'copying') oldest ||= issued + 1;
    };
    await write(row(2), location, { append: true, given: { progress } });
    await write('SELECT 1 AS id, 5 AS part', location, { overwritePartitions: true });

    const target = { kind: 'files', location: folder.path('vended.csv') };
    await runJob({ version: 1, source: { kind: 'files', locations: [location] }, target }, context());
    expect(readFileSync(target.location, 'utf8').trim().split(/\r?\n/).slice(1).sort()).toEqual(['1,5', '2,1']);
    expect([sessions.has(undefined), sessions.has(String(oldest - 1)), journal()]).toEqual([false, true, []]);
  });

  test('a server that ignores If-None-Match takes a new table, and is refused by name for one that exists', async () => {
    await toBucket(row(1), 'lax');
    expect(JSON.parse(await s3.get('lake/lax/metadata/v1.metadata.json')).location).toBe('s3://lake/lax');
    const error = await failureOf(toBucket(row(2), 'lax', { append: true }));
    expect(error).toMatchObject({ code: 'unsupported', message: expect.stringContaining('If-None-Match') });
    expect(await s3.get('lake/lax/metadata/v2.metadata.json')).toBeUndefined();
  });

  test('one that honours it takes appends, even when the answer to the commit is lost', async () => {
    await toBucket(row(1), 'strict');
    s3.intercept = async (request, response) => {
      if (await refusingTakenKeys(request, response)) return true;
      if (request.method !== 'PUT' || !keyOf(request).endsWith('v2.metadata.json')) return false;
      await s3.put(keyOf(request), Buffer.concat(await request.toArray()));
      return response.destroy();
    };
    await toBucket(row(2), 'strict', { append: true });
    const source = { kind: 'files', locations: ['s3://lake/strict'], connection: 'lake' };
    const target = { kind: 'files', location: folder.path('strict.csv') };
    await runJob({ version: 1, source, target }, context(given));
    expect(readFileSync(target.location, 'utf8')).toMatch(/^.*\n1,1\r?\n2,1\r?\n$/s);
    expect(String(await s3.get('lake/strict/metadata/version-hint.text'))).toBe('2');
  });
});
