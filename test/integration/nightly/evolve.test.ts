import { expect, test } from 'vitest';
import { describeResult } from '../../../core/model/result-description.ts';
import { runJob } from '../../../core/transfer/run.ts';
import { testContexts } from '../../support/context.ts';
import { freshDatabase } from '../../support/database.ts';
import { duckdb } from '../../support/duckdb.ts';
import { freshFolder } from '../../support/folder.ts';
import { csvWriter, importer, numberedLines } from '../../support/import.ts';

const db = await freshDatabase();
const folder = freshFolder();
const csv = csvWriter(folder);
const newContext = testContexts();
const load = importer(db, newContext);
const evolve = (path, table, target = {}, job = {}) =>
  load(path, table, { ...job, target: { mode: 'append', evolve: true, ...target } });
const rowsOf = async (table) => (await db.rows(`SELECT t::text FROM ${table} t ORDER BY 1`)).flat();

test.each(['append', 'upsert', 'replace'])('%s adds and widens columns, as Check said it would', async (mode) => {
  const table = `t_${mode}`;
  await db.run(`CREATE TABLE ${table} (id smallint PRIMARY KEY, n bigint, price numeric(4,2), code varchar(2) COLLATE "C",
    at timestamp(0), fits integer, kept text); INSERT INTO ${table} VALUES (1, 5, 1.5, 'a', '2026-01-01', 1, 'k')`);
  const long = 'é'.repeat(300);
  const path = csv(
    'id,n,price,code,at,fits,"x""y"',
    '70000,1.25,123.456,abc,2026-01-02 03:04:05.5,2,true',
    `8,2,1,${long},,3,`,
  );
  const before = await db.columnsOf(table);
  const checked = await evolve(path, table, { mode }, { check: true });
  expect(checked.check.findings).toEqual([]);
  expect(checked.altered.filter(({ rewrites }) => rewrites).map(({ column }) => column)).toEqual(['id', 'n']);
  expect(describeResult(checked).remarks[0].text).toBe(
    `Would run: ALTER TABLE "public"."${table}" ADD COLUMN "x""y" boolean;`,
  );
  expect(await db.columnsOf(table)).toEqual(before);

  expect((await evolve(path, table, { mode }, { verify: true })).altered).toEqual(checked.altered);
  expect((await db.columnsOf(table)).join()).toBe(
    'id integer,n numeric,price numeric,code character varying(300),at timestamp(6) without time zone,fits integer,kept text,x"y boolean',
  );
  expect(await rowsOf(table)).toEqual([
    ...(mode === 'replace' ? [] : ['(1,5,1.50,a,"2026-01-01 00:00:00",1,k,)']),
    '(70000,1.25,123.456,abc,"2026-01-02 03:04:05.5",2,,t)',
    `(8,2,1,${long},,3,,)`,
  ]);
  expect(await db.value(`SELECT collation for (code) FROM ${table}`)).toBe('"C"');
});

test.each([
  ['smallint[]', '{1}', '{2,70000,NULL}', 'bigint[]'],
  ['integer[][]', '{{1}}', '{{9000000000},{1.5}}', 'numeric[]'],
  ['numeric(3,1)[]', '{1.0}', '{1.5,123.456}', 'numeric[]'],
  ['varchar(2)[]', '{a}', '{a,abc}', 'character varying[]'],
  ['time(1)[]', '{01:00:00}', '{01:02:03.5,01:02:03.25}', 'time(6) without time zone[]'],
])('%s that holds %s takes %s as %s', async (type, old, value, wider) => {
  await db.run(`DROP TABLE IF EXISTS lists; CREATE TABLE lists (v ${type}); INSERT INTO lists VALUES ('${old}')`);
  const storage = () => db.value("SELECT pg_relation_filenode('lists')");
  const before = await storage();
  const { altered } = await evolve(csv('v', `"${value}"`), 'lists');
  expect(await db.columnsOf('lists')).toEqual([`v ${wider}`]);
  expect((await db.rows('SELECT v::text FROM lists')).flat()).toEqual([old, value]);
  expect(altered[0].rewrites).toBe((await storage()) !== before);
});

test('a list of a Parquet file widens its column, and a text that is no list is a reject', async () => {
  await db.run('CREATE TABLE tags (n integer[], v varchar(2)[])');
  const path = folder.path('tags.parquet');
  await duckdb(`COPY (FROM (VALUES ([1, 9000000000], '{ab}'), ([2], '{"never closed')) t(n, v)) TO '${path}'`);
  expect(await evolve(path, 'tags', { rejects: folder.path('tags.csv') })).toMatchObject({ rows: 1, rejected: 1 });
  expect(await db.columnsOf('tags')).toEqual(['n bigint[]', 'v character varying(2)[]']);
  expect(await rowsOf('tags')).toEqual(['("{1,9000000000}",{ab})']);
});

test.each([
  ['bigint', 'abc'],
  ['integer[]', '{abc}'],
  ['real', '1e300'],
  ['char(2)', 'abc'],
  ['date', '2026-01-01 10:00'],
])('%s does not change for %s, and the failed job adds no column', async (type, value) => {
  await db.run(`DROP TABLE IF EXISTS fixed; CREATE TABLE fixed (v ${type})`);
  const before = await db.columnsOf('fixed');
  await expect(evolve(csv('v,more', `${value},1`), 'fixed')).rejects.toMatchObject({ details: { column: 'v' } });
  expect(await db.columnsOf('fixed')).toEqual(before);
});

test('late keys and late values evolve the table, and are not rejects', async () => {
  await db.run('CREATE TABLE late (id integer)');
  const lines = numberedLines(30_000, (id) => `{"id":${id},"v":${id}}`);
  const path = folder.write('late.jsonl', `${lines}\n{"id":9000000000,"v":"word","more":1.5}\n{"id":"bad"}\n`);
  expect(await evolve(path, 'late', { rejects: folder.path('bad.csv') })).toMatchObject({ rows: 30_001, rejected: 1 });
  expect((await db.columnsOf('late')).map((column) => column.split(' ')[0])).toEqual(['id', 'v', 'more']);
  expect(await db.value('SELECT max(id) FROM late')).toBe('9000000000');
});

test('the mapping decides what is added, and a source that shares no name adds nothing', async () => {
  await db.run('CREATE TABLE mapped (id integer)');
  await expect(evolve(csv('a,b', '1,2'), 'mapped')).rejects.toMatchObject({ code: 'column_mismatch' });
  const columns = [
    { source: 'a', name: 'amount', type: 'numeric(5,1)' },
    { source: 'b', include: false },
  ];
  const night = () =>
    evolve(csv('ID,a,b,Due Day', '1,2,3,2026-01-01'), 'mapped', {}, { mapping: { columns, snakeCase: true } });
  await night();
  expect((await night()).altered).toBeUndefined();
  expect(await db.columnsOf('mapped')).toEqual(['id integer', 'amount numeric(5,1)', 'due_day date']);
});

test.each(['serial', 'integer GENERATED BY DEFAULT AS IDENTITY'])(
  'the sequence of a widened %s goes on',
  async (type) => {
    await db.run(`DROP TABLE IF EXISTS drawn; CREATE TABLE drawn (id ${type})`);
    await evolve(csv('id', '5000000000'), 'drawn');
    expect(await db.value('INSERT INTO drawn DEFAULT VALUES RETURNING id')).toBe('5000000001');
  },
);

test('names what keeps a column from being widened', async () => {
  await db.run('CREATE TABLE seen (id integer); CREATE VIEW sight AS TABLE seen');
  await expect(evolve(csv('id', '0.5'), 'seen')).rejects.toThrow(/cannot be altered.*view sight/);
  await db.asAdmin('CREATE TABLE theirs (id integer); GRANT ALL ON theirs TO tester');
  await expect(evolve(csv('id,v', '1,2'), 'theirs')).rejects.toThrow('only the owner');
  expect((await evolve(csv('id', '1'), 'theirs')).rows).toBe(1);
});

test('a copy may evolve the very table that it reads', async () => {
  await db.run('CREATE TABLE own (id integer); INSERT INTO own VALUES (1)');
  const source = { kind: 'database', db: db.url, query: 'SELECT id * 5000000000 AS id, true AS big FROM own' };
  const target = { kind: 'table', db: db.url, table: 'own', mode: 'append', evolve: true };
  await runJob({ version: 1, source, target }, newContext());
  expect(await rowsOf('own')).toEqual(['(1,)', '(5000000000,t)']);
});

test('saved columns let through what may evolve, and nothing else', async () => {
  await db.run('CREATE TABLE saved (id integer)');
  const path = folder.path('saved.parquet');
  await duckdb(`COPY (SELECT 9000000000 AS id, 'x' AS more) TO '${path}'`);
  const expecting = (...pairs) => ({ expectedColumns: pairs.map(([name, type]) => ({ name, type })) });
  for (const job of [expecting(['id', 'String']), expecting(['id', 'Int64'], ['gone', 'String'])])
    await expect(evolve(path, 'saved', {}, job)).rejects.toMatchObject({ code: 'source_changed' });
  await evolve(path, 'saved', {}, expecting(['id', 'Int32']));
  expect(await db.columnsOf('saved')).toEqual(['id bigint', 'more text']);
});
