import { readFileSync } from 'node:fs';
import { pathToFileURL } from 'node:url';
import { beforeEach, describe, expect, test, vi } from 'vitest';
import { testContexts } from '../../support/context.ts';
import { freshDatabase } from '../../support/database.ts';
import { duckdb } from '../../support/duckdb.ts';
import { freshFolder } from '../../support/folder.ts';
import { runScript } from '../../support/statements.ts';
import { startS3 } from '../../support/store-servers.ts';

/** The examples in chdb_hook's manual, against files of the same shape. */

const db = await freshDatabase();
const folder = freshFolder();
const s3 = await startS3({ buckets: ['datasets-documentation', 'chdb-lakedata-public'] });
const context = testContexts();
for (const [name, value] of Object.entries(s3.env)) vi.stubEnv(name, value);

const run = (sql) => runScript(db.url, sql, context({ access: { connections: [], allowedEndpoints: ['127.0.0.1'] } }));
const tags = async (sql) => (await run(sql)).map(({ tag }) => tag);
const columnsOf = async (table) => (await db.columnsOf(table)).join(', ');

async function putParquet(key, query) {
  await duckdb(`COPY (${query}) TO '${folder.path('made.parquet')}'`);
  await s3.put(key, readFileSync(folder.path('made.parquet')));
}

const BUCKET = 'datasets-documentation/my-test-bucket-768';
for (const prefix of ['some', 'another']) {
  for (const file of [1, 2, 3, 4])
    await s3.put(`${BUCKET}/${prefix}_prefix/some_file_${file}.csv`, '1,2,3\n3,2,1\n4,5,6\n');
}
const REVIEWS = 'datasets-documentation/amazon_reviews/amazon_reviews_2015.snappy.parquet';
await putParquet(REVIEWS, "SELECT 16455::USMALLINT review_date, 'US' marketplace, 5::UTINYINT star_rating, true vine");
const TIMES = 'CREATE TABLE times (id INT NOT NULL, months INT NOT NULL, days INT NOT NULL)';

beforeEach(() => db.run('DROP TABLE IF EXISTS times, reviews, logs, users, events, stamps'));

test('the synopsis loads 18 rows from six files', async () => {
  const script = `LOAD 'chdb_hook'; ${TIMES}; COPY times FROM 's3://${BUCKET}/{some,another}_prefix/some_file_{1..3}.csv';`;
  expect(await tags(script)).toEqual(['LOAD', 'CREATE TABLE', 'COPY 18']);
  expect(await db.rows('SELECT count(*), sum(id), sum(days) FROM times')).toEqual([['18', '48', '60']]);
});

test('a table with a primary key is loaded from one file', async () => {
  await run(`CREATE TABLE times (id INT PRIMARY KEY, months INT NOT NULL, days INT NOT NULL);
    COPY times FROM 's3://${BUCKET}/some_prefix/some_file_1.csv';`);
  expect(await db.value("SELECT string_agg(times::text, '' ORDER BY id) FROM times")).toBe('(1,2,3)(3,2,1)(4,5,6)');
});

test('a structure gives the written file its types, and missing folders are made', async () => {
  await db.run(`CREATE TABLE users (id int, name text, age smallint, attributes jsonb);
    INSERT INTO users VALUES (1, 'Ada', 36, '{"a": 1}'), (2, 'Bo', NULL, '{}')`);
  const path = folder.path('new/folder/users.parquet');
  const copy = `COPY users TO '${pathToFileURL(path)}' (structure 'id Int64, name String, age Nullable(UInt8), attributes JSON');`;
  expect(await tags(copy + copy)).toEqual(['COPY 2', 'COPY 2']);
  expect(
    await duckdb(`SELECT typeof(id), name, typeof(age), age, attributes->>'a' FROM '${path}' ORDER BY id`),
  ).toEqual([
    ['BIGINT', 'Ada', 'UTINYINT', 36, '1'],
    ['BIGINT', 'Bo', 'UTINYINT', null, null],
  ]);
});

test('a format overrides the name of the file', async () => {
  await db.run('CREATE TABLE users (user_id bigint, username text)');
  const path = folder.path('users.data');
  await duckdb(`COPY (SELECT 7 user_id, 'ada' username) TO '${path}' (FORMAT parquet)`);
  expect(await tags(`COPY "users" FROM '${pathToFileURL(path)}' (format 'Parquet');`)).toEqual(['COPY 1']);
  expect(await db.rows('TABLE users')).toEqual([['7', 'ada']]);
});

describe('CREATE TABLE', () => {
  test.each([
    ['structure_from', '0'],
    ['copy_from', '1'],
    ['definition_from', '0'],
    ['load_from', '1'],
  ])('%s derives the columns and loads %s rows', async (option, rows) => {
    const script = `CREATE TABLE reviews () WITH (encoding_check = 'replace', ${option} = 's3://${REVIEWS}');`;
    expect(await tags(script)).toEqual(['CREATE TABLE']);
    expect(await columnsOf('reviews')).toBe(
      'review_date integer, marketplace text, star_rating smallint, vine boolean',
    );
    expect(await db.value('SELECT count(*) FROM reviews')).toBe(rows);
  });

  test('with columns of its own, copy_from only copies', async () => {
    await run(`${TIMES} WITH (copy_from = 's3://${BUCKET}/some_prefix/some_file_1.csv');`);
    expect(await db.rows('SELECT count(*), sum(months) FROM times')).toEqual([['3', '9']]);
  });

  test('PostgreSQL keeps the storage parameters that remain', async () => {
    await s3.put('chdb-lakedata-public/logs/logs-2026-08-26.csv', 'level,message\ninfo,up\n');
    await run(`CREATE TABLE logs () WITH (copy_from = 's3://chdb-lakedata-public/logs/logs-2026-08-26.csv',
      format = 'CSVWithNames', timeout = 60000, fillfactor = 90);`);
    expect(await db.rows('TABLE logs')).toEqual([['info', 'up']]);
    expect(await db.value("SELECT reloptions FROM pg_class WHERE relname = 'logs'")).toBe('{fillfactor=90}');
  });

  test('a bytea column keeps the bytes', async () => {
    const key = 'chdb-lakedata-public/logs/logs-2026-08-26.parquet';
    await putParquet(key, "SELECT 18446744073709551615::UBIGINT req_id, '\\x00\\xFF'::BLOB resource");
    await run(`CREATE TABLE logs (req_id numeric(20,0), resource bytea) WITH (copy_from = 's3://${key}');`);
    expect(await db.rows('TABLE logs')).toEqual([['18446744073709551615', '\\x00ff']]);
  });
});

describe('nested values', async () => {
  const key = 'chdb-lakedata-public/examples/events.parquet';
  await putParquet(
    key,
    `SELECT 'done' status, {'x': 1, 'y': 2} point, MAP {'a': 1::BIGINT, 'b': 2} labels, [{'id': 5, 'name': 'x y'}] items`,
  );

  test('the manual type mappings fill enums and composites', async () => {
    await run(`CREATE TYPE event_status AS ENUM ('new', 'done');
      CREATE TYPE event_point AS (x integer, y integer);
      CREATE TYPE event_label AS (key text, value bigint);
      CREATE TYPE event_item AS (id integer, name text);
      CREATE TABLE events (status event_status, point event_point, labels event_label[], items event_item[]);
      COPY events FROM 's3://${key}' (structure $$
        status Enum8('new' = 1, 'done' = 2),
        point  Tuple(Int32, Int32),
        labels Map(String, Int64),
        items  Array(Tuple(id Int32, name String))
      $$);
      COPY events FROM 's3://${key}' (structure 'auto');`);
    const row = ['done', '2', '{"(a,1)","(b,2)"}', 'x y'];
    expect(await db.rows('SELECT status, (point).y, labels, items[1].name FROM events')).toEqual([row, row]);
  });

  test('derived columns are text arrays', async () => {
    await run(`CREATE TABLE events () WITH (copy_from = 's3://${key}')`);
    expect(await db.rows('TABLE events')).toEqual([['done', '{1,2}', '{{a,1},{b,2}}', '{{5,"x y"}}']]);
  });
});

describe('timestamps in text', () => {
  async function written(zone, options) {
    const path = folder.path('stamps.tsv');
    await run(`SET timezone = '${zone}'; COPY stamps TO '${pathToFileURL(path)}' (format 'TSV' ${options})`);
    return readFileSync(path, 'utf8').trimEnd().split('\n');
  }
  const JAPAN = ", structure $$at DateTime64(3 'Japan')$$";

  test("a timestamptz is written in UTC, at the structure's precision", async () => {
    await db.run(`CREATE TABLE stamps (at timestamptz NOT NULL); INSERT INTO stamps VALUES
      ('2026-08-28T12:00:00Z'), ('2026-08-28T11:00:00 America/Los_Angeles'), ('2026-08-28T10:00:00.723923 Asia/Tokyo')`);
    expect(await written('Japan', '')).toEqual([
      '2026-08-28T12:00:00.000000Z',
      '2026-08-28T18:00:00.000000Z',
      '2026-08-28T01:00:00.723923Z',
    ]);
    expect(await written('UTC', JAPAN)).toEqual([
      '2026-08-28T12:00:00.000Z',
      '2026-08-28T18:00:00.000Z',
      '2026-08-28T01:00:00.723Z',
    ]);
  });

  test.each([
    ['UTC', '12'],
    ['America/Los_Angeles', '19'],
    ['America/New_York', '16'],
    ['Japan', '03'],
  ])('a timestamp at noon in %s is written as %s:00 UTC', async (zone, hour) => {
    await db.run("CREATE TABLE stamps (at timestamp NOT NULL); INSERT INTO stamps VALUES ('2026-08-28T12:00:00')");
    expect(await written(zone, '')).toEqual([`2026-08-28T${hour}:00:00.000000Z`]);
    expect(await written(zone, JAPAN)).toEqual([`2026-08-28T${hour}:00:00.000Z`]);
  });
});
