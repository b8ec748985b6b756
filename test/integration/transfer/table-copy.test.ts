import { readFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { runJob } from '../../../core/transfer/run.ts';
import { asFlags } from '../../support/advice.ts';
import { freshDatabase } from '../../support/database.ts';
import { exportBench, failureOf } from '../../support/export.ts';
import { importer } from '../../support/import.ts';

const { db, folder, context, save } = await exportBench();
const [other, latin] = [await freshDatabase(), await freshDatabase({ encoding: 'LATIN1' })];
await db.run(`
  CREATE TYPE stage AS ENUM ('packed', 'sent');
  CREATE DOMAIN zip AS varchar(5) DEFAULT '0' CHECK (VALUE ~ '^\\d+$');
  CREATE TYPE stay AS (until date, price numeric);
  CREATE TABLE parcels (depot int, id int, stage stage, zip zip, stay stay, due timestamptz(3), weight numeric,
    PRIMARY KEY (id, depot));
  INSERT INTO parcels VALUES (1, 1, 'sent', '01234', '(infinity,NaN)', '-infinity', 'NaN'),
    (1, 2, NULL, NULL, '(2024-02-29,1.50)', '2024-02-29 12:00:00.123Z', 1.50), (2, 1, 'packed', '7', NULL, NULL, 1e30)`);
const ROWS = await db.rows('TABLE parcels');

function copy(table, { from = { table: 'parcels' }, target = {}, to = other, ...job } = {}) {
  const ends = {
    source: { kind: 'database', db: db.url, ...from },
    target: { kind: 'table', db: to.url, table, ...target },
  };
  return runJob({ version: 1, ...ends, ...job }, context());
}
const rowsOf = (table) => other.rows(`SELECT * FROM ${table} ORDER BY depot, id`);
const keyOf = (table) =>
  other.value("SELECT pg_get_constraintdef(oid) FROM pg_constraint WHERE conrelid = $1::regclass AND contype = 'p'", [
    table,
  ]);
const notesOf = ({ notes = [] }) => notes.map(asFlags).join('\n');

it('a copy keeps the collations that the target has, and names one that it lacks', async () => {
  const caseless = "CREATE COLLATION caseless (provider = icu, locale = 'und-u-ks-level2', deterministic = false)";
  await other.run(caseless);
  await db.run(`${caseless}; CREATE COLLATION ours FROM "C";
    CREATE TABLE words (a text COLLATE caseless PRIMARY KEY, b varchar(3)[] COLLATE "POSIX", c text COLLATE ours, d text, e text COLLATE "C");
    INSERT INTO words VALUES ('Ab', '{x}', 'c', 'd', '1')`);
  const mapping = { columns: [{ source: 'e', type: 'integer' }] };
  const result = await copy('words', { from: { table: 'words' }, mapping, verify: true });
  const collations = await other.rows(
    "SELECT attcollation::regcollation::text FROM pg_attribute WHERE attrelid = 'words'::regclass AND attnum > 0 ORDER BY attnum",
  );
  expect(collations.flat()).toEqual(['caseless', '"POSIX"', '"default"', '"default"', '-']);
  expect(await other.value("SELECT a FROM words WHERE a = 'aB'")).toBe('Ab');
  expect(notesOf(result)).toContain('lacks the collation ours, so "c"');
});

it("a copy asks for the target's collations only if a column has its own", async () => {
  await db.run('CREATE TABLE plain (a text); CREATE TABLE sorted (a text COLLATE "C")');
  async function asks(table) {
    const own = context();
    const ends = { source: { kind: 'database', db: db.url, table }, target: { kind: 'table', db: other.url, table } };
    await runJob({ version: 1, ...ends }, own);
    return own.logged.some(({ message }) => message.includes('FROM pg_collation WHERE collencoding'));
  }
  expect([await asks('plain'), await asks('sorted')]).toEqual([false, true]);
});

describe('a copy of one table', async () => {
  const query = 'SELECT id, stage, zip FROM parcels';
  const declined = await copy('declined', { from: { query }, mapping: { createTypes: false } });
  const checked = await copy('parcels', { check: true });
  const typeAfterCheck = await other.value("SELECT to_regtype('stage')");
  const first = await copy('parcels', { verify: true });

  it('has its types, which it creates, its primary key and every value', async () => {
    expect(first).toMatchObject({ rows: 3, verified: true });
    expect(await other.columnsOf('parcels')).toEqual(await db.columnsOf('parcels'));
    expect(await keyOf('parcels')).toBe('PRIMARY KEY (id, depot)');
    expect(await rowsOf('parcels')).toEqual(ROWS);
    await expect(other.run("SELECT 'x'::zip")).rejects.toThrow('zip_check');
  });

  it('creates no type in Check, nor when told not to', async () => {
    expect([checked.read, typeAfterCheck]).toEqual([3, null]);
    expect(await other.columnsOf('declined')).toEqual(['id integer', 'stage text', 'zip character varying(5)']);
    expect(notesOf(declined)).toContain('This database lacks the enum stage');
  });

  it("falls back from a domain that needs one of the source's functions", async () => {
    for (const each of [db, other]) await each.asAdmin('CREATE EXTENSION citext');
    await db.run(`CREATE FUNCTION is_odd(int) RETURNS bool LANGUAGE sql AS 'SELECT $1 % 2 = 1';
      CREATE DOMAIN odd AS int CHECK (is_odd(VALUE)); CREATE DOMAIN email AS citext DEFAULT '@' CHECK (VALUE ~ '@');
      CREATE TABLE odds AS SELECT 1::odd AS n, 'a@b'::email AS e`);
    expect(notesOf(await copy('odds', { from: { table: 'odds' } }))).toMatch(/lacks the domain odd.*is_odd/s);
    expect(await other.columnsOf('odds')).toEqual(['n integer', 'e email']);
  });

  it('has no key that its rows might break, and takes one that is given', async () => {
    await db.run(`CREATE TABLE parent (id int PRIMARY KEY); CREATE TABLE heir () INHERITS (parent);
      INSERT INTO parent VALUES (1); INSERT INTO heir VALUES (1)`);
    await copy('family', { from: { table: 'parent' } });
    await copy('partial', { mapping: { columns: [{ source: 'depot', include: false }] } });
    await copy('log', { target: { mode: 'append', createMissing: true } });
    await copy('rekeyed', { target: { key: ['weight'] }, mapping: { columns: [{ source: 'id', name: 'number' }] } });
    expect(await Array.fromAsync(['family', 'partial', 'log', 'rekeyed'], keyOf)).toEqual([
      ...Array(3).fill(undefined),
      'PRIMARY KEY (weight)',
    ]);
  });

  it('upserts by that key, into a table that it has created', async () => {
    const upsert = () => copy('merged', { target: { mode: 'upsert', createMissing: true }, verify: true });
    await upsert();
    await other.run(
      "UPDATE merged SET weight = 0, due = now() WHERE zip = '01234'; DELETE FROM merged WHERE depot = 2",
    );
    expect(await upsert()).toMatchObject({ inserted: 1, updated: 1, unchanged: 1 });
    expect(await rowsOf('merged')).toEqual(ROWS);
  });

  it('fills a table of another order and of other types', async () => {
    await other.run(`CREATE TYPE visit AS (until timestamp, price float8);
      CREATE TABLE wider (weight float8, due timestamptz, stay visit, zip text, stage text, id int8, depot int)`);
    await copy('wider', { target: { mode: 'append' }, verify: true });
    expect((await rowsOf('wider'))[0]).toEqual(['NaN', '-infinity', '(infinity,NaN)', '01234', 'sent', '1', '1']);
  });

  it('pairs the fields of composite types by name where only their order differs, as an import does', async () => {
    await db.run(`CREATE TYPE spot AS (lat int, lon int); CREATE TYPE stop AS (at spot, name text);
      CREATE TABLE stops AS SELECT '(1,2)'::spot AS spot, ARRAY['("(3,4)",a)'::stop] AS stops`);
    await other.run(`CREATE TYPE spot AS (lon int, lat int); CREATE TYPE stop AS (at spot, name text);
      CREATE TABLE stops (spot spot, stops stop[])`);
    const target = { mode: 'append' };
    await copy('stops', { from: { table: 'stops' }, target });
    await importer(other, context)((await save('stops', '.parquet')).path, 'stops', { target });
    expect((await other.rows('SELECT (spot).lat, stops[1].at.lat FROM stops')).join(' ')).toBe('1,3 1,3');
  });

  it('stops at a value that a narrower type would change, or a NULL that is refused, and names the row', async () => {
    await other.run(`CREATE TABLE coarse (LIKE parcels); ALTER TABLE coarse ALTER due TYPE timestamptz(0);
      CREATE TABLE strict (LIKE parcels); ALTER TABLE strict ALTER stay SET NOT NULL`);
    const stop = async (table) => (await failureOf(copy(table, { target: { mode: 'append' } }))).details;
    expect(await stop('coarse')).toMatchObject({ row: 2, column: 'due' });
    expect(await stop('strict')).toMatchObject({ row: 3, column: 'stay' });
  });

  it("names the row that the table's constraint refuses, and sets it aside in a form that loads", async () => {
    await other.run("CREATE TABLE picky (LIKE parcels, CONSTRAINT fussy CHECK (zip <> '01234'))");
    const [append, rejects] = [{ mode: 'append' }, folder.path('rejects.csv')];
    expect((await failureOf(copy('picky', { target: append }))).details).toMatchObject({ row: 1 });
    expect(await copy('picky', { target: { ...append, rejects } })).toMatchObject({ rows: 2, rejected: 1 });
    await other.run('ALTER TABLE picky DROP CONSTRAINT fussy');
    await importer(other, context)(rejects, 'picky', { target: append });
    expect(await rowsOf('picky')).toEqual(ROWS);
  });

  it('has examples in its report as PostgreSQL prints them', async () => {
    const report = folder.path('report.html');
    await copy('reported', { report });
    expect(readFileSync(report, 'utf8')).toContain('(infinity,NaN)');
  });

  it('names a character that the encoding of the target lacks', async () => {
    const error = await failureOf(copy('t', { from: { query: "SELECT ARRAY['é', '日'] AS words" }, to: latin }));
    expect(error).toMatchObject({ code: 'invalid_encoding', details: { row: 1, column: 'words' } });
  });
});
