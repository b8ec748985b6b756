import { existsSync, readFileSync } from 'node:fs';
import { afterEach, describe, expect, test } from 'vitest';
import { testContexts } from '../../support/context.ts';
import { freshDatabase } from '../../support/database.ts';
import { duckdb } from '../../support/duckdb.ts';
import { freshFolder } from '../../support/folder.ts';
import { csvWriter, importer, numberedLines } from '../../support/import.ts';
import { startProxy } from '../../support/tcp-proxy.ts';

const db = await freshDatabase();
const proxy = await startProxy(db.url);
const load = importer(db, testContexts());
const folder = freshFolder();
const csv = csvWriter(folder);
const count = (table) => db.value(`SELECT count(*) FROM ${table}`);
const rejected = (file, columns) =>
  duckdb(
    `SELECT ${columns} FROM read_csv('${file}', all_varchar = true, allow_quoted_nulls = false) ORDER BY source_row::int`,
  );

afterEach(() => {
  proxy.intercept = undefined;
});

describe('rejects', () => {
  test('of a million rows with 100 bad ones, commits 999,900 and writes exactly those 100', async () => {
    await db.run('CREATE TABLE million (id integer NOT NULL, amount numeric(8,2) CHECK (amount >= 0))');
    const faults = ['n/a', '1.239', '-05.0', '1,extra'];
    const badAmount = (id) => (id % 10_000 === 7 ? faults[Math.floor(id / 10_000) % 4] : undefined);
    const file = csv(
      'id,amount',
      numberedLines(1_000_000, (id) => `${id},${badAmount(id) ?? '1.5'}`),
    );
    const rejects = folder.path('million-rejects.csv');
    expect(await load(file, 'million', { target: { mode: 'append', rejects } })).toMatchObject({
      rows: 999_900,
      read: 1_000_000,
      rejected: 100,
    });
    expect(await db.rows('SELECT count(DISTINCT id), count(*) FILTER (WHERE id % 10000 = 7) FROM million')).toEqual([
      ['999900', '0'],
    ]);
    const expected = Array.from({ length: 100 }, (_, index) => index * 10_000 + 7).map((id) => [
      file,
      `${id}`,
      `${id + 1}`,
      `${id},${badAmount(id)}`,
    ]);
    expect(
      await rejected(rejects, "source_file, source_row, source_line, coalesce(exact_record, id || ',' || amount)"),
    ).toEqual(expected);
  });

  test('sets aside rows for keys, domains and input functions, but not a row whose parent comes later', async () => {
    await db.run(`CREATE DOMAIN short AS text CHECK (length(VALUE) < 3);
      CREATE TABLE tree (id integer PRIMARY KEY, parent integer REFERENCES tree, tag short, span int4range); INSERT INTO tree VALUES (9)`);
    const file = csv(
      'id,parent,tag,span',
      '1,2,a,',
      '009,,a,',
      '3,77,a,',
      '4,,long,',
      '5,,a,oops',
      '2,6,a,empty',
      '6,,a,',
    );
    const rejects = folder.path('tree-rejects.csv');
    expect(await load(file, 'tree', { target: { mode: 'append', rejects } })).toMatchObject({ rows: 3, rejected: 4 });
    expect(await rejected(rejects, 'id, reject_reason')).toEqual([
      ['009', expect.stringContaining('tree_pkey')],
      ['3', expect.stringContaining('tree_parent_fkey')],
      ['4', expect.stringContaining('short_check')],
      ['5', expect.stringContaining('int4range')],
    ]);
  });

  test('writes no cell that a spreadsheet would run, and keeps the exact values beside it', async () => {
    await db.run('CREATE TABLE formulas (n integer, note text)');
    const rejects = folder.path('formula-rejects.csv');
    await load(csv('n,note', '1,ok', '=1+1,-3', 'x,""'), 'formulas', { target: { mode: 'append', rejects } });
    expect(await rejected(rejects, 'n, note, exact_record')).toEqual([
      ["'=1+1", '-3', '{"n":"=1+1","note":"-3"}'],
      ['x', '', null],
    ]);
  });

  test('gives the original values of a filtered source too', async () => {
    await db.run('CREATE TABLE shaped (id integer CHECK (id <> 7))');
    const rejects = folder.path('shaped-rejects.csv');
    const source = { shape: { orderBy: [{ column: 'id', descending: true }] } };
    expect(
      await load(csv('id', '6', '7', '8', '9'), 'shaped', { source, target: { mode: 'append', rejects } }),
    ).toMatchObject({ rows: 3 });
    expect(await rejected(rejects, 'id')).toEqual([['7']]);
  });

  test.each([['x'], ['-1']])(
    'stops past the limit on values like %s, with the table and the file unwritten',
    async (value) => {
      await db.run('CREATE TABLE IF NOT EXISTS limited (n integer CHECK (n > 0))');
      const target = { mode: 'append', rejects: folder.path('limited.csv'), maxRejects: 2 };
      await expect(
        load(csv('n', '1', value, value, value), 'limited', { source: { dialect: { header: true } }, target }),
      ).rejects.toMatchObject({ code: 'too_many_rejects' });
      expect([await count('limited'), existsSync(target.rejects)]).toEqual(['0', false]);
    },
  );

  test('neither empties a table nor takes an open question for a bad row', async () => {
    await db.run("CREATE TABLE days AS SELECT 1 AS id, date '2020-01-01' AS day");
    const target = { mode: 'replace', rejects: folder.path('days.csv') };
    await expect(load(csv('id,day', '1,2023-02-30'), 'days', { target })).rejects.toMatchObject({
      code: 'too_many_rejects',
    });
    await expect(load(csv('id,day', '1,', '2,03/04/2024'), 'days', { target })).rejects.toMatchObject({
      code: 'ambiguous',
    });
    expect(await db.rows('TABLE days')).toEqual([['1', '2020-01-01']]);
  });

  test('replaces an earlier rejects file, and no other file', async () => {
    await db.run('CREATE TABLE careful (n integer)');
    const [file, rejects] = [csv('n', '1', 'x'), folder.path('again.csv')];
    const source = { dialect: { header: true } };
    await load(file, 'careful', { source, target: { mode: 'append', rejects } });
    await load(csv('n', '1'), 'careful', { target: { mode: 'append', rejects } });
    expect(await rejected(rejects, 'n')).toEqual([]);
    await expect(load(file, 'careful', { source, target: { mode: 'append', rejects: file } })).rejects.toMatchObject({
      code: 'target_exists',
    });
    expect(readFileSync(file, 'utf8')).toBe('n\n1\nx\n');
  });
});

describe('check', () => {
  test('finds every decision in one pass, lists what it could not test, and writes nothing', async () => {
    await db.run(
      'CREATE TABLE checked (id integer PRIMARY KEY, n smallint CHECK (n > 0), price numeric(5,2), span int4range)',
    );
    const file = csv(
      'id,n,price,span,extra',
      '1,70000,1.239,oops,x',
      '2,3000000000,1.5,empty,x',
      '2,1,1.001,nope,x',
      '4,1',
    );
    const { read, check } = await load(file, 'checked', { target: { mode: 'upsert' }, check: true });
    expect(read).toBe(4);
    expect(
      check.findings.map(({ column, code, count, examples }) => [column, code, count, examples.map(({ row }) => row)]),
    ).toEqual([
      ['extra', 'column_mismatch', 1, []],
      [undefined, 'malformed_row', 1, [4]],
      ['n', 'value_does_not_fit', 2, [1, 2]],
      ['price', 'value_would_change', 2, [1, 3]],
      ['span', 'value_does_not_fit', 2, [1, 3]],
      [undefined, 'duplicate_key', 1, [3]],
    ]);
    expect(check.findings[2].message).toMatch(/The type (bigint|numeric) would hold/);
    expect(check.findings[3].fixes).toEqual([{ kind: 'allowLoss', column: 'price' }]);
    expect(check.untested).toContainEqual(expect.stringContaining('CHECK ((n > 0))'));
    expect(await count('checked')).toBe('0');
  });

  test('of a new table reports a widening, not a fault', async () => {
    const result = await load(csv('n', numberedLines(40_000, String), 'x'), 'unmade', { check: true });
    expect(result).toMatchObject({ rows: 40_001, widened: [{ column: 'n', to: 'text' }], check: { findings: [] } });
    expect(await db.value("SELECT to_regclass('unmade')")).toBeNull();
  });
});

describe('verify', () => {
  const file = csv(
    'id,word',
    numberedLines(5000, (id) => `${id},word-${id}.`),
  );

  test.each([
    ['create', 1],
    ['create', 2],
    ['append', 1],
    ['upsert', 1],
  ])('fails when one value is corrupted in transit: %s on %i lanes', async (mode, lanes) => {
    const table = `${mode}_${lanes}`;
    if (mode !== 'create') await db.run(`CREATE TABLE ${table} (id integer PRIMARY KEY, word text)`);
    proxy.intercept = ({ bytes, fromClient }) => {
      const at = fromClient ? bytes.indexOf('word-77.') : -1;
      if (at >= 0) bytes.write('W', at);
    };
    const job = { target: { mode, db: proxy.url }, resources: { lanes } };
    await expect(load(file, table, { ...job, verify: true })).rejects.toMatchObject({
      code: 'verify_failed',
      details: { columns: ['word'] },
    });
    // The same damage passes unseen without it.
    await load(file, table, job);
    expect(await db.rows(`SELECT count(*), min(word) FROM ${table}`)).toEqual([['5000', 'Word-77.']]);
  });

  test('fails when two rows exchange a value in transit, and names its column', async () => {
    proxy.intercept = ({ bytes, fromClient }) => {
      const [first, second] = ['word-11.', 'word-12.'].map((word) => bytes.indexOf(word));
      if (!fromClient || first < 0) return;
      bytes.write('word-12.', first);
      bytes.write('word-11.', second);
    };
    await expect(load(file, 'exchanged', { target: { db: proxy.url }, verify: true })).rejects.toMatchObject({
      code: 'verify_failed',
      message: expect.stringContaining('Values have changed rows'),
      details: { columns: ['word'] },
    });
  });

  test('fails when a trigger changes a value', async () => {
    await db.run(`CREATE TABLE shouted (id integer, word text);
      CREATE FUNCTION shout() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.word := upper(NEW.word); RETURN NEW; END';
      CREATE TRIGGER shout BEFORE INSERT ON shouted FOR EACH ROW WHEN (NEW.id = 9) EXECUTE FUNCTION shout()`);
    await expect(load(file, 'shouted', { target: { mode: 'append' }, verify: true })).rejects.toMatchObject({
      code: 'verify_failed',
      details: { columns: ['word'] },
    });
  });

  test('passes for values that the server spells in its own way', async () => {
    await db.run(
      `CREATE TYPE mood AS ENUM ('ok'); CREATE TABLE spelled (n numeric(12,4), c char(5), j jsonb, t json, f real, a numeric(6,2)[], e mood, r daterange, i interval, ip inet, ts timestamp(3))`,
    );
    const row =
      '1.5,ab,"{""b"": 1e2,""a"":[null, ""\\u00e9""]}"," [1] ",NaN,"{1,NULL}",ok,"[2024-01-01,2024-01-02]",1 day,10.0.0.1,2024-01-01 10:00:00.5';
    const values = csv('n,c,j,t,f,a,e,r,i,ip,ts', row, '-0.00,,,,-0,{},,,,,', '10000,,,,,,,,,,');
    expect(await load(values, 'spelled', { target: { mode: 'append' }, verify: true })).toMatchObject({
      rows: 3,
      verified: true,
    });

    const typed = folder.path('typed.parquet');
    await duckdb(`COPY (SELECT (range * 10000)::decimal(38,9) AS d, [range, NULL] AS l, []::int[] AS e, [[1.50]] AS ll, {b: 1, a: 'x'} AS s, uuid() AS u,
      now() AS tz, INTERVAL 3 DAY AS i, TIME '10:00' AS t, 'a'::blob AS b, 18446744073709551615::ubigint AS big FROM range(3)) TO '${typed}'`);
    expect(await load(typed, 'typed', { verify: true })).toMatchObject({ rows: 3, verified: true });
  });
});

describe('a connection lost during COMMIT', () => {
  test.each([
    ['after the server got it', true],
    ['before the server got it', false],
  ])('is resolved by asking the server: %s', async (table, arrives) => {
    await db.run(`CREATE TABLE "${table}" (id integer)`);
    proxy.intercept = ({ bytes, cut }) => {
      if (!bytes.includes('COMMIT\0')) return true;
      proxy.intercept = undefined;
      process.nextTick(cut);
      return arrives;
    };
    const outcome = await load(csv('id', '1'), table, { target: { mode: 'append', db: proxy.url } }).catch(
      (error) => error,
    );
    expect(outcome).toMatchObject(arrives ? { rows: 1 } : { code: 'connection_lost' });
    expect(await count(`"${table}"`)).toBe(arrives ? '1' : '0');
  });
});

test('cancel stops the statement on the server too', async () => {
  await db.run(`CREATE TABLE stuck (id integer); CREATE FUNCTION stall() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_sleep(600); RETURN NULL; END';
    CREATE TRIGGER stall AFTER INSERT ON stuck EXECUTE FUNCTION stall()`);
  const sleepers = () =>
    db.value("SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'PgSleep' AND datname = current_database()");
  const controller = new AbortController();
  const job = load(csv('id', '1'), 'stuck', {
    target: { mode: 'append' },
    context: { signal: controller.signal },
  }).catch((error) => error);
  await expect.poll(sleepers, { timeout: 20_000 }).toBe('1');
  controller.abort();
  expect(await job).toMatchObject({ name: 'AbortError' });
  expect([await sleepers(), await count('stuck')]).toEqual(['0', '0']);
});
