import { expect, test } from 'vitest';
import { isNativeInstalled } from '../../../core/engine/local/native-package.ts';
import { runJob } from '../../../core/transfer/run.ts';
import { testContexts } from '../../support/context.ts';
import { freshDatabase } from '../../support/database.ts';
import { duckdb } from '../../support/duckdb.ts';
import { freshFolder } from '../../support/folder.ts';

const database = await freshDatabase();
const folder = freshFolder();
const newContext = testContexts();

const RANDOM = {
  flag: 'random() < 0.5',
  small: '(random() * 65000 - 32500)::smallint',
  whole: '(random() * 4e9 - 2e9)::int',
  big: '(random() * 1.8e19 - 9e18)::bigint',
  single: '(random() - 0.5)::real',
  double: "CASE i WHEN 7 THEN 'NaN' ELSE (random() - 0.5) * 1e300 END",
  d9: '(random() * 2e6 - 1e6)::numeric(9,2)',
  d18: '(random() * 2e12 - 1e12)::numeric(18,4)',
  d38: '(random()::numeric * 2e27 - 1e27)::numeric(38,10)',
  day: "date '2000-01-01' + (random() * 1e6 - 5e5)::int",
  clock: "time '00:00' + random() * interval '1 day'",
  zoneless: "timestamp '2000-01-01' + (random() - 0.5) * interval '900 years'",
  instant: "timestamptz '2000-01-01' + (random() - 0.5) * interval '900 years'",
  words: 'repeat(chr(97 + (random() * 2000)::int), (random() * 200)::int)',
  bytes: "decode(md5(random()::text), 'hex')",
  doc: "jsonb_build_object('i', i)",
  token: 'md5(random()::text)::uuid',
  absent: 'NULL::int',
};
const BOUNDED = ['small', 'whole', 'big', 'single', 'double', 'd9', 'd18', 'day', 'zoneless', 'instant', 'words'];

const columns = Object.entries(RANDOM).map(
  ([name, value]) => `CASE WHEN random() < 0.9 OR i = 7 THEN ${value} END AS ${name}`,
);
await database.run(`SELECT setseed(0.27); CREATE TABLE t AS SELECT i, ${columns} FROM generate_series(1, 30000) i;
  ALTER TABLE t ALTER i SET NOT NULL`);

async function written(name, engine, query = 'TABLE t', rowGroupSize = 12_000) {
  const location = folder.path(`${name}.parquet`);
  const context = newContext({ resources: { engine } });
  const target = { kind: 'files', location, rowGroupSize };
  await runJob({ version: 1, source: { kind: 'database', db: database.url, query }, target }, context);
  return { file: `'${location}'`, byEngine: context.logged.some(({ origin }) => origin === 'chdb') };
}

test.skipIf(isNativeInstalled())(
  'DuckDB reads the same types and values from the flat writer as from the engine',
  async () => {
    const [own, engines] = [await written('own', 'auto'), await written('engines', 'wasm')];
    expect([own.byEngine, engines.byEngine]).toEqual([false, true]);
    expect(await duckdb(`DESCRIBE FROM ${own.file}`)).toEqual(await duckdb(`DESCRIBE FROM ${engines.file}`));
    const differing = `(FROM ${own.file} EXCEPT ALL FROM ${engines.file})`;
    expect(await duckdb(`SELECT count(*), (SELECT count(*) FROM ${differing}) FROM ${own.file}`)).toEqual([
      ['30000', '0'],
    ]);
  },
);

test.skipIf(isNativeInstalled())(
  'the bounds of a row group never make a reader skip its least or greatest value',
  async () => {
    const { file } = await written('bounded', 'auto');
    await duckdb(`CREATE TABLE whole AS FROM ${file}`);
    for (const name of BOUNDED) {
      const extremes = await duckdb(
        `SELECT unnest([min(${name}), max(${name})])::text FROM whole GROUP BY (i - 1) // 12000`,
      );
      for (const [value] of extremes) {
        const count = (from) => duckdb(`SELECT count(*) FROM ${from} WHERE ${name} = '${value}'`);
        expect(await count(file), `${name} = ${value}`).toEqual(await count('whole'));
      }
    }
    const stated = `SELECT stats_min_value, stats_max_value FROM parquet_metadata(${file}) WHERE path_in_schema = 'i'`;
    expect(await duckdb(stated)).toEqual([
      ['1', '12000'],
      ['12001', '24000'],
      ['24001', '30000'],
    ]);
  },
);

/** Each is SQL that PostgreSQL and DuckDB read alike, with whether its chunk keeps a dictionary. */
const TEXTS = {
  constant: ["''", true],
  short: ["substr('aab', 1 + i % 2, i % 4)", true],
  alike: ["repeat('a', (i % 3 * 8 + i % 2 * 5)::int) || i % 5 || repeat('a', (i % 4 % 3)::int)", true],
  gappy: ["CASE WHEN i % 7 > 0 AND i < 140000 THEN 'é' || i % 300 END", true],
  early: ["CASE WHEN i <= 131072 THEN 'v' || i % 3 END", true],
  late: ["CASE WHEN i > 139000 THEN 'v' || i % 2 END", true],
  most: ["'' || (i - i % 2) % 8192", true],
  outgrown: ["CASE WHEN i % 11 > 0 THEN 'v' || CASE WHEN i < 146000 THEN i % 5 ELSE i END END", true],
  long: ["CASE WHEN i = 99999 THEN repeat('z', 200000) ELSE 'a' END", true],
  unique_: ["CASE WHEN i % 5 > 0 THEN 'u' || i END", false],
  none: ['NULL::text', false],
};

test.skipIf(isNativeInstalled())('text that repeats goes by a dictionary, until that is full', async () => {
  const selected = Object.entries(TEXTS).map(([name, [sql]]) => `${sql} AS ${name}`);
  const query = `SELECT i, ${selected} FROM generate_series(1, 152003) numbers(i)`;
  const { file } = await written('texts', 'auto', query, 200_000);
  const differing = `(FROM ${file} EXCEPT ALL ${query})`;
  expect(await duckdb(`SELECT count(*), (SELECT count(*) FROM ${differing}) FROM ${file}`)).toEqual([['152003', '0']]);

  const chunks = `SELECT path_in_schema, dictionary_page_offset IS NOT NULL, stats_min_value, left(stats_max_value, 9)
    FROM parquet_metadata(${file}) WHERE column_id > 0`;
  const expected = Object.entries(TEXTS).map(
    ([name, [, kept]], at) => `SELECT ${at} AS place, '${name}', ${kept}, min(${name}), left(max(${name}), 9) FROM q`,
  );
  expect(await duckdb(chunks)).toEqual(
    await duckdb(`WITH q AS (${query}) SELECT * EXCLUDE (place) FROM (${expected.join(' UNION ALL ')}) ORDER BY place`),
  );

  const [location, again] = [folder.path('texts.parquet'), folder.path('again.parquet')];
  const target = { kind: 'files', location: again };
  await runJob({ version: 1, source: { kind: 'files', locations: [location] }, target, verify: true }, newContext());
  expect(await duckdb(`SELECT count(*) FROM (${query} EXCEPT ALL FROM '${again}')`)).toEqual([['0']]);
});

const NUMBERS = {
  small: ['(i // 2 % 200 - 100)::smallint', true],
  gappy: ['CASE WHEN i % 7 > 0 THEN i // 3 % 4096 END::int', true],
  alike: ['(i % 5)::bigint * 4294967296 - i % 3', true],
  floats: ["(ARRAY['0', '-0', '1.5', '-2.5'])[1 + i % 4]::float8", true],
  prices: ['((i % 90 - 45) * 0.25)::numeric(10,2)', true],
  days: ["date '1969-12-25' + (i % 30)::int", true],
  outgrown: ['CASE WHEN i % 11 > 0 THEN CASE WHEN i < 19000 THEN i % 5 ELSE -i END END::int', true],
  seldom: ['(i - i // 4)::int', false],
  unique_: ['i::bigint', false],
};

test.skipIf(isNativeInstalled())('numbers that repeat go by a dictionary, and keep every bit', async () => {
  const selected = Object.entries(NUMBERS).map(([name, [sql]]) => `${sql} AS ${name}`);
  const query = `SELECT i, ${selected} FROM generate_series(1, 29003) numbers(i)`;
  const { file } = await written('numbers', 'auto', query.replaceAll('//', '/'), 30_000);
  const asText = (from) => duckdb(`SELECT columns(*)::text FROM ${from} ORDER BY i`);
  expect(await asText(file)).toEqual(await asText(`(${query})`));

  const chunks = `SELECT dictionary_page_offset IS NOT NULL, stats_min_value, stats_max_value
    FROM parquet_metadata(${file}) WHERE column_id > 0`;
  const expected = Object.entries(NUMBERS).map(([name, [, kept]]) =>
    duckdb(`SELECT ${kept}, min(${name})::text, max(${name})::text FROM (${query})`),
  );
  expect(await duckdb(chunks)).toEqual((await Promise.all(expected)).flat());
});

const lists = Object.keys(RANDOM).map(
  (name) => `CASE WHEN i % 9 > 0 THEN (ARRAY[${name}, NULL, lag(${name}) OVER w, ${name}])[1:i % 5] END AS ${name}`,
);
const grid = 'CASE WHEN i % 4 > 0 THEN (ARRAY[[i, NULL, 1], [2, i % 3, 4]])[1:i % 3][1:1 + i % 5] END AS grid';
const LISTS = `SELECT i, i % 3 AS part, ${lists}, ${grid}, ARRAY['t' || i % 5, 't' || CASE WHEN i > 5000 THEN i END] AS tags
  FROM t WHERE i < 10000 WINDOW w AS (ORDER BY i)`;

test.skipIf(isNativeInstalled())('lists of every type are as the engine writes them, whole or in parts', async () => {
  const [own, engines] = [await written('lists', 'auto', LISTS), await written('engine-lists', 'wasm', LISTS)];
  expect([own.byEngine, engines.byEngine]).toEqual([false, true]);
  const schemaOf = ({ file }) =>
    duckdb(`SELECT name, type, repetition_type, num_children FROM parquet_schema(${file})`);
  expect(await schemaOf(own)).toEqual(await schemaOf(engines));
  expect(await duckdb(`DESCRIBE FROM ${own.file}`)).toEqual(await duckdb(`DESCRIBE FROM ${engines.file}`));

  // A partition's lists do not follow one another, and Verify reads them with Sluice's own reader.
  const target = { kind: 'files', location: `${folder.path('parts')}/`, partitionBy: ['part'], rowGroupSize: 700 };
  const source = { kind: 'files', locations: [folder.path('lists.parquet')] };
  await runJob({ version: 1, source, target, verify: true }, newContext());
  for (const file of [own.file, `'${target.location}*/*.parquet'`]) {
    const differing = `(FROM ${engines.file} EXCEPT ALL FROM read_parquet(${file}, hive_partitioning = false))`;
    const counts = `SELECT count(*), (SELECT count(*) FROM ${differing}) FROM ${file}`;
    expect(await duckdb(counts)).toEqual([['9999', '0']]);
  }
});

test('a page may hold nothing but empty lists, or one long list', async () => {
  const list = "CASE WHEN i = 290000 THEN array_fill('a'::text, ARRAY[400000]) ELSE '{}' END";
  const query = `SELECT ${list} AS late, '{}'::int[] AS never FROM generate_series(1, 300000) i`;
  const { file } = await written('sparse', 'auto', query, 300_000);
  const counts =
    "count(late), max(len(late)), sum(len(list_filter(late, lambda x: x = 'a'))), count(never), max(len(never))";
  expect(await duckdb(`SELECT ${counts} FROM ${file}`)).toEqual([['300000', '400000', '400000', '300000', '0']]);
});

test('no rows give a file with columns alone', async () => {
  const { file } = await written('empty', 'auto', 'SELECT i, words FROM t WHERE false');
  expect(await duckdb(`SELECT count(i), count(words) FROM ${file}`)).toEqual([['0', '0']]);
});
