import { spawnSync } from 'node:child_process';
import { copyFileSync, cpSync, globSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { hostname } from 'node:os';
import { describe, expect, test } from 'vitest';
import { localFile } from '../../../core/stores/local.ts';
import { readManifest } from '../../../core/stores/manifest.ts';
import { runJob } from '../../../core/transfer/run.ts';
import { saying } from '../../support/advice.ts';
import { duckdb } from '../../support/duckdb.ts';
import { exportBench, failureOf } from '../../support/export.ts';
import { startS3 } from '../../support/store-servers.ts';

const { db, folder, context, save } = await exportBench();
const s3 = await startS3({ buckets: ['lake'] });
await db.run(`CREATE TABLE sales AS SELECT n AS id, timestamptz '2026-01-30 22:00Z' + n * interval '12 hours' AS sold,
  (ARRAY['Paris', 'paris'])[n % 2 + 1] AS city FROM generate_series(1, 6) n`);

const append = (from, name, options = {}) => save(from, name, { append: true, ...options });
const filesIn = (name) => globSync('**/*.*', { cwd: folder.path(name) }).sort();
const manifestPath = (name) => folder.path(`${name}/_manifest.sluice.json`);
const manifestOf = (name) => JSON.parse(readFileSync(manifestPath(name), 'utf8'));
const read = (name, columns = 'id') =>
  duckdb(`SELECT ${columns} FROM read_parquet('${folder.path(name)}/**/*.parquet', union_by_name = true) ORDER BY 1`);
const idsIn = async (name) => (await read(name, 'id::int')).flat();
const convert = (text, name, target = {}, mapping = undefined) => {
  const source = { kind: 'files', locations: [folder.write(`${crypto.randomUUID()}.csv`, text)] };
  const to = { kind: 'files', location: folder.path(name), append: true, ...target };
  return runJob({ version: 1, source, target: to, mapping }, context());
};

describe('appending', () => {
  test('creates the folder, adds files, and writes none for no rows', async () => {
    expect(await append('sales', 'grows', { where: 'false' })).toMatchObject({ rows: 0, files: [] });
    expect(filesIn('grows')).toEqual(['_manifest.sluice.json']);
    await append('sales', 'grows', { where: 'sales.id <= 2 -- the first' });
    await append('SELECT city, sold, id FROM sales', 'grows', { where: 'id > 4', verify: true });
    const before = [filesIn('grows'), manifestOf('grows')];
    await append('sales', 'grows', { where: 'id > 99' });
    expect([filesIn('grows'), manifestOf('grows')]).toEqual(before);
    expect([await idsIn('grows'), before[0].length]).toEqual([[1, 2, 5, 6], 3]);
  });

  test('the first run fixes the types', async () => {
    const fine = '0.12345678901234567890';
    await append(`SELECT 1 AS id, ${fine} AS price, ARRAY[1] AS list, now()::timestamp AS at`, 'typed');
    const next = (id, price, at = 'now()::timestamp') =>
      append(`SELECT ${id} AS id, ${price} AS price, NULL::int[] AS list, ${at} AS at`, 'typed');
    await next('2::bigint', '1.5');
    const types = `SELECT DISTINCT name, type, scale FROM parquet_schema('${folder.path('typed')}/*.parquet') WHERE name IN ('id', 'price')`;
    expect(await duckdb(types)).toHaveLength(2);
    expect(await failureOf(next(3, `${fine}1`))).toMatchObject({ code: 'value_would_change' });
    expect(await failureOf(next(2 ** 40, 1))).toMatchObject({ code: 'value_does_not_fit' });
    expect(await failureOf(next("'3'::text", 1))).toMatchObject({ code: 'column_mismatch', details: { column: 'id' } });
    expect(await failureOf(next(3, 1, 'now()'))).toMatchObject({ code: 'column_mismatch', details: { column: 'at' } });
    expect(await idsIn('typed')).toEqual([1, 2]);
  });

  test('text that shows less than the first file takes its types', async () => {
    await convert('id,zip,price\n1,00123,1.5\n', 'text');
    await convert('price,id,zip\n2,2,94110\n', 'text');
    expect(await duckdb(`SELECT zip, price::float FROM '${folder.path('text')}/*.parquet'`)).toEqual([
      ['00123', 1.5],
      ['94110', 2],
    ]);
    expect(await failureOf(convert('id,zip,price\nx,1,1\n', 'text'))).toMatchObject({ code: 'value_does_not_fit' });
  });

  test('text is not rounded unasked to the doubles of the first file', async () => {
    const next = (value, choice) =>
      convert(`id,n\n2,${value}\n`, 'doubles', {}, choice && { columns: [{ source: 'n', ...choice }] });
    await convert('id,n\n1,-72.98766732038526\n', 'doubles');
    for (const value of ['9007199254740993', '98765432109876.54321'])
      expect(await failureOf(next(value))).toMatchObject({ code: 'value_would_change', details: { row: 1, value } });
    await next('0.500000000000000000');
    expect((await next('9007199254740993', { allowLoss: true })).changed).toEqual({ n: 1 });
    await next('0.25000000000000000001', { type: 'Float64' });
    expect((await read('doubles', 'n')).flat()).toEqual([-72.98766732038526, 0.25, 0.5, 2 ** 53]);
  });

  test('a new column needs evolve, and none may go', async () => {
    await append('SELECT 1 AS id', 'evolves');
    const wider = "SELECT 'x' AS note, 2 AS id";
    expect((await failureOf(append(wider, 'evolves'))).details.fixes).toMatchObject([{ option: 'evolve' }]);
    expect((await append(wider, 'evolves', { check: true })).check.findings).toHaveLength(1);
    expect((await append(wider, 'evolves', { evolve: true })).notes).toEqual([saying('union_by_name')]);
    expect((await failureOf(append('SELECT 3 AS id', 'evolves', { evolve: true }))).details.column).toBe('note');
    expect(await read('evolves', 'id, note')).toEqual([
      [1, null],
      [2, 'x'],
    ]);
  });

  test('to an export with a manifest of version 1', async () => {
    await save('sales', 'old', { partitionBy: ['city'], where: 'id <= 2' });
    writeFileSync(manifestPath('old'), JSON.stringify({ version: 1, files: manifestOf('old').files }));
    const options = { partitionBy: ['city'], where: 'id = 3' };
    expect((await failureOf(append('SELECT id, city FROM sales', 'old', options))).code).toBe('column_mismatch');
    await append('sales', 'old', options);
    expect(await idsIn('old')).toEqual([1, 2, 3]);
  });

  test('a manifest of version 2 opens', async () => {
    const manifest = await readManifest(await localFile('test/fixtures/stored/export-manifest-v2.json'));
    expect(manifest).toMatchObject({ layout: { format: 'Parquet' }, cursor: { column: 'id', value: '2' } });
  });

  test('what would not agree with the folder, or with itself, is refused', async () => {
    await append('sales', 'strict', { format: 'CSV' });
    const refused = [
      {},
      { format: 'CSV', dialect: { delimiter: ';' } },
      { format: 'CSV', partitionBy: ['city'] },
      { format: 'CSV', overwrite: true },
      { format: 'CSV', where: 'true); SELECT (1' },
      { format: 'CSV', append: false, overwritePartitions: true },
      { append: false, overwritePartitions: true, partitionBy: ['city'], cursor: 'id' },
    ];
    for (const options of refused)
      expect((await failureOf(append('sales', 'strict', options))).code).toBe('invalid_option');
    expect((await failureOf(convert('id\n1\n', 'filtered', { where: 'true' }))).code).toBe('invalid_option');
    rmSync(manifestPath('strict'));
    expect((await failureOf(append('sales', 'strict', { format: 'CSV' }))).code).toBe('target_exists');
    expect(filesIn('strict')).toHaveLength(1);
  });
});

describe('partitions', () => {
  test("by day and month follow the job's zone", async () => {
    const mapping = { timezone: 'Asia/Tokyo' };
    await append('sales', 'days', { partitionBy: ['month(sold)', 'day(sold)'], mapping });
    const local = "sold AT TIME ZONE 'Asia/Tokyo'";
    expect(await read('days', 'id::text, sold_month, sold_day::text')).toEqual(
      await db.rows(`SELECT id, to_char(${local}, 'YYYY-MM'), (${local})::date FROM sales ORDER BY 1`),
    );
    const inUtc = append('sales', 'days', { partitionBy: ['month(sold)', 'day(sold)'] });
    expect((await failureOf(inUtc)).message).toContain('Asia/Tokyo');
    expect((await failureOf(append('sales', 'no-days', { partitionBy: ['day(id)'] }))).code).toBe('invalid_option');
  });

  test('only those with rows are replaced', async () => {
    const replace = (where) => save('sales', 'cities', { overwritePartitions: true, partitionBy: ['city'], where });
    await replace('true');
    await replace('id = 3');
    await replace('false');
    expect(await idsIn('cities')).toEqual([2, 3, 4, 6]);
  });

  test('in a bucket, however their names were spelled', async () => {
    const given = { access: { connections: [{ connection: s3.connection, secrets: s3.secrets }] } };
    const options = { overwritePartitions: true, partitionBy: ['city'], connection: s3.connection.name, given };
    await save('sales', 's3://lake/cities', options);
    await save('sales', 's3://lake/cities', { ...options, where: 'id = 3' });
    const { files } = JSON.parse(await s3.get('lake/cities/_manifest.sluice.json'));
    expect(files.map(({ rows }) => rows)).toEqual([3, 1]);
  });
});

describe('after a kill on another computer', () => {
  /** The folder as a job leaves it that is killed just before its manifest. */
  function killed(name, copy) {
    const progress = ({ stage }) =>
      stage === 'publishing' && cpSync(folder.path(name), folder.path(copy), { recursive: true });
    return append('sales', name, { partitionBy: ['city'], given: { progress } });
  }

  test('the next run removes its files, even with no rows of its own', async () => {
    await killed('live', 'first');
    await append('sales', 'first', { partitionBy: ['city'], where: 'id = 1' });
    expect([await idsIn('first'), filesIn('first').length]).toEqual([[1], 2]);

    await killed('live', 'second');
    const { pid } = spawnSync('true');
    writeFileSync(folder.path('second/_claim_1.sluice.json'), JSON.stringify({ version: 1, host: hostname(), pid }));
    copyFileSync(manifestPath('second'), folder.path('second/mine.json'));
    const { notes } = await append('sales', 'second', { partitionBy: ['city'], where: 'false' });
    expect(notes).toEqual([saying('Removed 2 files'), saying('mine.json')]);
    expect([await idsIn('second'), filesIn('second').length]).toEqual([[1, 2, 3, 4, 5, 6], 4]);
  });
});

test('of exports at once, each lands whole or stops', async () => {
  const landed = [];
  for (const round of [0, 10, 20]) {
    const ids = [1, 2, 3].map((id) => round + id);
    const outcomes = await Promise.allSettled(ids.map((id) => append(`SELECT ${id} AS id`, 'raced')));
    const won = ids.filter((_, at) => outcomes[at].status === 'fulfilled');
    expect(outcomes.flatMap(({ reason }) => reason?.code ?? []).filter((code) => code !== 'target_changed')).toEqual(
      [],
    );
    expect(won).not.toEqual([]);
    landed.push(...won);
    expect([await idsIn('raced'), filesIn('raced').length]).toEqual([landed, landed.length + 1]);
  }
});
