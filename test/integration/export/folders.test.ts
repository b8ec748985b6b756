import { globSync, readFileSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { localFile } from '../../../core/stores/local.ts';
import { readManifest } from '../../../core/stores/manifest.ts';
import { runJob } from '../../../core/transfer/run.ts';
import { readLedger } from '../../../core/transfer/tables/folder.ts';
import { saying } from '../../support/advice.ts';
import { duckdb } from '../../support/duckdb.ts';
import { exportBench, failureOf } from '../../support/export.ts';
import { startS3 } from '../../support/store-servers.ts';

const { db, folder, context, save, loadLike } = await exportBench();
const s3 = await startS3({ buckets: ['lake'] });
await db.run(`CREATE TABLE sales AS SELECT n AS id, (ARRAY['north', 'a/b=c%', '..', '', NULL])[n % 5 + 1] AS region,
  md5(n::text) AS note FROM generate_series(1, 20000) n`);

const filesIn = (name) =>
  globSync('**/{,.}*', { cwd: folder.path(name) })
    .filter((path) => statSync(join(folder.path(name), path)).isFile())
    .sort();
const documentIn = (name, file) => JSON.parse(readFileSync(join(folder.path(name), file), 'utf8'));
const listed = (name) => documentIn(name, '_manifest.sluice.json').files.map(({ path }) => path);

describe('files of a maximum size', () => {
  test.each(['Parquet', 'CSVWithNames'])('%s files stay under it and keep the order of the rows', async (format) => {
    const { files, rows } = await save('sales', format, { format, maxFileSize: 150_000, verify: true });
    expect([rows, files.length > 2]).toEqual([20_000, true]);
    expect(files.map(({ url }) => statSync(url).size).filter((size) => size > 150_000)).toEqual([]);
    expect(filesIn(format)).toEqual(['_manifest.sluice.json', ...listed(format)]);
    const ids = await duckdb(`SELECT id::int FROM '${folder.path(format)}/part-*.${files[0].url.split('.').at(-1)}'`);
    expect(ids.flat()).toEqual(Array.from({ length: 20_000 }, (_, row) => row + 1));
  });

  test('a row that is larger still gets a file', async () => {
    const { files } = await save("SELECT repeat('x', 100) FROM generate_series(1, 3)", 'tiny', {
      format: 'CSV',
      maxFileSize: 10,
    });
    expect(files.map(({ rows }) => rows)).toEqual([1, 1, 1]);
  });
});

describe('key=value folders', () => {
  test('of CSV files keep the names of the columns', async () => {
    const { files } = await save('sales', 'csv-regions', { format: 'CSV', partitionBy: ['region'] });
    expect(readFileSync(files[0].url, 'utf8')).toMatch(/^"id","region","note"\n/);
  });

  test('hold one file each, whatever the values, and import again', async () => {
    const { path } = await save('sales', 'regions', { partitionBy: ['region'] });
    expect(listed('regions').map((file) => file.split('/')[0])).toEqual([
      'region=%2E%2E',
      'region=',
      'region=__HIVE_DEFAULT_PARTITION__',
      'region=a%2Fb%3Dc%25',
      'region=north',
    ]);
    const counts = 'SELECT region, min(id)::text, count(*) FROM % GROUP BY 1 ORDER BY 2';
    expect(await duckdb(counts.replace('%', `read_parquet('${path}/*/*.parquet')`))).toEqual(
      await db.rows(counts.replace('%', 'sales')),
    );
    expect(await db.rows(`TABLE ${await loadLike('sales', path)} ORDER BY id`)).toEqual(await db.rows('TABLE sales'));
  });

  test("keep a query's order within each", async () => {
    const query = 'SELECT id % 2 AS odd, id FROM sales WHERE id <= 4 ORDER BY id DESC';
    const { files } = await save(query, 'ordered', { format: 'CSV', dialect: { header: false }, partitionBy: ['odd'] });
    expect(files.map(({ url }) => readFileSync(url, 'utf8'))).toEqual(['0,4\n0,2\n', '1,3\n1,1\n']);
  });

  test('an export without rows still tells its columns', async () => {
    const { files } = await save('SELECT id FROM sales LIMIT 0', 'none', { partitionBy: ['id'] });
    expect(await duckdb(`SELECT count(id)::int FROM '${files[0].url}'`)).toEqual([[0]]);
  });

  test('an unknown key is named', async () => {
    expect((await failureOf(save('sales', 'unknown', { partitionBy: ['year'] }))).code).toBe('column_mismatch');
  });
});

describe('a few large partitions', () => {
  /** 48 MB. The last rows have partitions of their own. */
  const rows = (last = 'n') => `SELECT CASE WHEN n < 4800 THEN n ELSE ${last} END AS id,
    CASE WHEN n > 4780 THEN n ELSE n % 3 END AS key, repeat(md5(n::text), 312) AS note FROM generate_series(1, 4800) n`;

  test('get one file each, with their rows in order', async () => {
    const { files } = await save(rows(), 'few/', { partitionBy: ['key'] });
    expect(files.map((file) => file.rows)).toEqual([1593, 1594, 1593, ...Array(20).fill(1)]);
    expect(filesIn('few')).toEqual(['_manifest.sluice.json', ...listed('few')].sort());
    const read = `SELECT *, lag(id) OVER (PARTITION BY filename ORDER BY file_row_number) AS before
      FROM read_parquet('${folder.path('few')}/*/*.parquet', filename = true, file_row_number = true)`;
    const wrong = 'before >= id OR key NOT IN (id, id % 3) OR note <> repeat(md5(id::text), 312)';
    expect(await duckdb(`SELECT count(DISTINCT id), count(*) FILTER (${wrong}) FROM (${read})`)).toEqual([
      ['4800', '0'],
    ]);
  });

  test('leave nothing when a late row fails', async () => {
    const { message } = await failureOf(save(rows('1 / (n - 4800)'), 'few-failed/', { partitionBy: ['key'] }));
    expect(message).toContain('division by zero');
    expect(globSync(['few-failed', '.sluice-*'], { cwd: folder.path('') })).toEqual([]);
  });
});

describe('a folder that is in use', () => {
  const options = { format: 'CSV', maxFileSize: 200_000 };

  test('is refused; overwriting removes only what the old manifest lists, and a failure removes only its own', async () => {
    folder.write('used/mine.txt', 'keep');
    expect((await failureOf(save('sales', 'used', options))).code).toBe('target_exists');
    await save('sales', 'used', { ...options, overwrite: true });
    const first = filesIn('used');

    const failing = 'SELECT repeat(note, 8), 1 / (id - 19000) FROM sales';
    expect((await failureOf(save(failing, 'used', { ...options, overwrite: true }))).message).toContain('division');
    expect(filesIn('used')).toEqual(first);

    await save('SELECT 1', 'used', { ...options, overwrite: true });
    expect(filesIn('used')).toEqual(['_manifest.sluice.json', 'mine.txt', ...listed('used')]);
    expect([listed('used').length, filesIn('home/journal')]).toEqual([1, []]);
  });

  test('in a bucket, parts go up as they finish and the manifest goes last', async () => {
    const given = { access: { connections: [{ connection: s3.connection, secrets: s3.secrets }] } };
    const { files } = await save('sales', 's3://lake/sales', { ...options, connection: s3.connection.name, given });
    const manifest = JSON.parse(await s3.get('lake/sales/_manifest.sluice.json'));
    expect(manifest.files.map(({ path }) => `s3://lake/sales/${path}`)).toEqual(files.map(({ url }) => url));
    expect((await s3.get(`lake/sales/${manifest.files[0].path}`)).length).toBe(files[0].bytes);
  });
});

describe('a schema', async () => {
  await db.run(`CREATE SCHEMA shop; SET search_path = shop;
    CREATE TABLE "A/b" AS SELECT 1 AS id; CREATE TABLE "a/B" AS SELECT 2 AS id;
    CREATE TABLE events (id int) PARTITION BY LIST (id); CREATE TABLE rest PARTITION OF events DEFAULT; INSERT INTO events VALUES (3);
    CREATE TABLE parent AS SELECT 4 AS id; CREATE TABLE heir () INHERITS (parent); INSERT INTO heir VALUES (5);
    CREATE TABLE zoo AS SELECT 6 AS id, current_date AS fed; CREATE VIEW seen AS TABLE zoo; RESET search_path`);
  const FILES = ['A%2Fb', 'a%2FB~2', 'events', 'heir', 'parent', 'zoo'].map((name) => `${name}.parquet`);
  const idsIn = async (name) =>
    (
      await duckdb(`SELECT id FROM read_parquet('${folder.path(name)}/*.parquet', union_by_name = true) ORDER BY 1`)
    ).flat();

  test('is one file for each table, with every row once, from one snapshot and safe from truncation', async () => {
    let meddling: Promise<unknown> | undefined;
    const meddle = () =>
      db.run('UPDATE shop.zoo SET id = 60').then(() => failureOf(db.run('SET lock_timeout = 1; TRUNCATE shop.zoo')));
    const progress = ({ stage }) => {
      if (stage === 'copying') meddling ??= meddle();
    };
    expect(await save({ schema: 'shop' }, 'shop', { given: { progress } })).toMatchObject({ rows: 6 });
    expect((await meddling).code).toBe('55P03');
    expect(filesIn('shop').filter((name) => name.endsWith('.parquet'))).toEqual(FILES);
    expect(await idsIn('shop')).toEqual([1, 2, 3, 4, 5, 6]);
    expect((await failureOf(save({ schema: 'shop' }, 'shop'))).code).toBe('target_exists');
  });

  test('is retried without redoing finished tables', async () => {
    await db.run("UPDATE shop.zoo SET id = 6, fed = 'infinity'");
    expect((await failureOf(save({ schema: 'shop' }, 'retry'))).message).toContain('shop.zoo');
    expect(documentIn('retry', '_schema.sluice.json').complete).toBe(false);
    await db.run("UPDATE shop.zoo SET fed = '2024-01-01'; UPDATE shop.events SET id = 30");
    const result = await save({ schema: 'shop' }, 'retry');
    expect(result).toMatchObject({ rows: 6, read: 1, notes: [saying('earlier snapshot')] });
    expect(await idsIn('retry')).toEqual([1, 2, 3, 4, 5, 6]);
    await save({ schema: 'shop' }, 'retry', { overwrite: true });
    expect(await idsIn('retry')).toEqual([1, 2, 4, 5, 6, 30]);
  });

  test('publishes nothing of the next table, though it is being written, when one cannot be published', async () => {
    await db.run(`CREATE SCHEMA queue; CREATE TABLE queue.a AS SELECT 1 AS id; CREATE TABLE queue.b AS SELECT 2 AS id;
      CREATE TABLE queue.c AS SELECT id FROM sales; CREATE TABLE queue.d (id int)`);
    const progress = ({ detail }) => {
      if (detail?.startsWith('b,')) folder.write('queue/b.parquet/in-the-way', '');
    };
    await failureOf(save({ schema: 'queue' }, 'queue', { given: { progress } }));
    expect(filesIn('queue')).toEqual(['_schema.sluice.json', 'a.parquet', 'b.parquet/in-the-way']);
    expect([globSync('.sluice-*', { cwd: folder.path('queue') }), filesIn('home/journal')]).toEqual([[], []]);
    rmSync(folder.path('queue/b.parquet'), { recursive: true });
    expect(await save({ schema: 'queue' }, 'queue')).toMatchObject({ rows: 20_002, read: 20_001 });
  });

  test('a manifest of version 1 opens', async () => {
    const { files } = await readManifest(await localFile('test/fixtures/stored/export-manifest-v1.json'));
    expect(files).toEqual([{ path: 'year=2026/part-00001-3f9c1a7be204.parquet', rows: 120, bytes: 4096 }]);
  });

  test('a ledger of version 1 opens', async () => {
    const ledger = await readLedger(await localFile('test/fixtures/stored/schema-export-1.json'));
    expect(ledger).toMatchObject({ complete: false, tables: [{ name: 'orders', rows: 120 }] });
  });
});

describe('from file to file', () => {
  const convert = (from, to, rest = {}) =>
    runJob(
      {
        version: 1,
        source: { kind: 'files', locations: [from] },
        target: { kind: 'files', location: folder.path(to), ...rest.target },
        mapping: rest.mapping,
        check: rest.check,
        verify: rest.verify,
      },
      context(),
    );
  const csv = folder.write(
    'prices.csv',
    'id,price,day,zip\n1,1.5,2024-03-01,00123\n300,10.25,2024-03-02,\n400,2,2024-03-01,94110\n',
  );

  test('text gets the types that its values show, under the mapped names', async () => {
    await convert(csv, 'prices.parquet', {
      verify: true,
      mapping: { columns: [{ source: 'id', name: 'key', type: 'Int16' }] },
    });
    const read = await duckdb(`DESCRIBE FROM '${folder.path('prices.parquet')}'`);
    expect(read.map(([name, type]) => `${name} ${type}`)).toEqual([
      'key SMALLINT',
      'price DECIMAL(38,18)',
      'day DATE',
      'zip VARCHAR',
    ]);
  });

  test('rows in any order are gathered into their partitions', async () => {
    const { files } = await convert(csv, 'days', { target: { partitionBy: ['day'], format: 'JSONEachRow' } });
    expect(files.map(({ url, rows }) => [url.split(/[/\\]/).at(-2), rows])).toEqual([
      ['day=2024-03-01', 2],
      ['day=2024-03-02', 1],
    ]);
  });

  test('a value that does not fit stops the job, and Check counts them all', async () => {
    const mapping = { columns: [{ source: 'id', type: 'UInt8' }] };
    expect(await failureOf(convert(csv, 'narrow.csv', { mapping }))).toMatchObject({
      code: 'value_does_not_fit',
      details: { column: 'id' },
    });
    expect((await convert(csv, 'narrow.csv', { mapping, check: true })).check.findings).toMatchObject([
      { column: 'id', count: 2 },
    ]);
  });
});
