import { expect, test } from 'vitest';
import { connect } from '../../../core/postgres/connect.ts';
import { runJob } from '../../../core/transfer/run.ts';
import { testContexts } from '../../support/context.ts';
import { freshDatabase } from '../../support/database.ts';
import { duckdb } from '../../support/duckdb.ts';
import { freshFolder } from '../../support/folder.ts';
import { csvWriter, importer, numberedLines } from '../../support/import.ts';

const db = await freshDatabase();
const newContext = testContexts();
const load = importer(db, newContext);
const folder = freshFolder();
const csv = csvWriter(folder);
const all = (table) => db.rows(`SELECT * FROM ${table} ORDER BY 1`);
const append = { target: { mode: 'append' } };

test('fills and replaces a partitioned table, and names a row that has no partition', async () => {
  await db.run(`CREATE TABLE parts (id integer PRIMARY KEY, v text) PARTITION BY RANGE (id);
    CREATE TABLE low PARTITION OF parts FOR VALUES FROM (0) TO (10); CREATE TABLE high PARTITION OF parts FOR VALUES FROM (10) TO (20)`);
  await load(csv('id,v', '2,a', '12,b'), 'parts', append);
  await load(csv('id,v', '1,a', '11,b'), 'parts', { target: { mode: 'replace' } });
  await load(csv('id,v', '1,c', '13,d'), 'parts', { target: { mode: 'upsert' }, verify: true });
  expect([await all('low'), await all('high')]).toEqual([
    [['1', 'c']],
    [
      ['11', 'b'],
      ['13', 'd'],
    ],
  ]);
  await expect(load(csv('id,v', '3,a', '30,b'), 'parts', append)).rejects.toMatchObject({
    code: 'constraint_violation',
    details: { row: 2, line: 3 },
  });
});

test('counts the rows that a trigger routes to a child table, and does not fail', async () => {
  await db.run(`CREATE TABLE events (id integer); CREATE TABLE events_1 () INHERITS (events);
    CREATE FUNCTION route() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN INSERT INTO events_1 VALUES (NEW.*); RETURN NULL; END';
    CREATE TRIGGER route BEFORE INSERT ON events FOR EACH ROW EXECUTE FUNCTION route()`);
  expect(await load(csv('id', '1', '2'), 'events', append)).toMatchObject({
    read: 2,
    skipped: 2,
    notes: [expect.stringContaining('trigger')],
  });
  expect(await load(csv('id', '3'), 'events', { target: { mode: 'replace' }, verify: true })).toMatchObject({
    verified: false,
  });
  expect(await all('events_1')).toEqual([['3']]);
});

test('leaves defaults and generated columns to the table, and moves overtaken sequences forward only', async () => {
  await db.run(`CREATE TABLE items (id integer GENERATED ALWAYS AS IDENTITY, n serial, far serial,
    twice integer GENERATED ALWAYS AS (id * 2) STORED, unit text DEFAULT 'kg'); ALTER SEQUENCE items_far_seq RESTART WITH 900`);
  await load(csv('id,n,far,twice', '40,1,5,0'), 'items', append);
  await load(csv('id,n,far,twice', '50,7,6,0'), 'items', { target: { mode: 'append', where: 'true' } });
  await db.run('INSERT INTO items DEFAULT VALUES');
  expect(await all('items')).toEqual([
    ['40', '1', '5', '80', 'kg'],
    ['50', '7', '6', '100', 'kg'],
    ['51', '8', '900', '102', 'kg'],
  ]);
});

test('lets a trigger fill a column that must not be NULL', async () => {
  await db.run(`CREATE TABLE filled (id integer, v text NOT NULL);
    CREATE FUNCTION fill() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN NEW.v := coalesce(NEW.v, 'none'); RETURN NEW; END$$;
    CREATE TRIGGER fill BEFORE INSERT ON filled FOR EACH ROW EXECUTE FUNCTION fill()`);
  await load(csv('id,v', '1,'), 'filled', append);
  expect(await all('filled')).toEqual([['1', 'none']]);
});

test.each([
  ['a check', 'v integer CHECK (v < 5)', { code: 'constraint_violation' }],
  ['a domain', 'v small', { code: 'constraint_violation', details: { column: 'V' } }],
  ['a foreign key', 'v integer REFERENCES known', { code: 'constraint_violation' }],
  ['a deferred foreign key', 'v integer REFERENCES known INITIALLY DEFERRED', { code: 'constraint_violation' }],
  ['an input function', 'v bit(1)', { code: 'value_does_not_fit', details: { column: 'V', value: '7' } }],
])('names the file and row that %s refuses', async (name, column, expected) => {
  await db.run(`CREATE TABLE IF NOT EXISTS known AS SELECT 1 AS id; DROP DOMAIN IF EXISTS small CASCADE; CREATE DOMAIN small AS integer CHECK (VALUE < 5);
    DO 'BEGIN ALTER TABLE known ADD PRIMARY KEY (id); EXCEPTION WHEN OTHERS THEN END'; CREATE TABLE "${name}, line 9" (note text, ${column})`);
  const files = [
    csv(
      'note,V',
      numberedLines(20_000, () => 'x,1'),
    ),
    csv('note,V', '"two\nlines",1', 'x,7', 'x,1'),
  ];
  const error = await load(files, `${name}, line 9`, append).catch((thrown) => thrown);
  expect(error).toMatchObject(expected);
  expect(error).toMatchObject({
    message: expect.stringContaining(`${files[1]}, row 2 (line 4)`),
    details: { file: files[1], row: 2, line: 4 },
  });
  expect(await all(`"${name}, line 9"`)).toEqual([]);
});

test('obeys row-level security, and replaces only the rows that the role sees', async () => {
  await db.asAdmin(`CREATE TABLE tenants (id integer PRIMARY KEY, owner text); INSERT INTO tenants VALUES (1, 'other'), (2, 'tester');
    ALTER TABLE tenants ENABLE ROW LEVEL SECURITY; CREATE POLICY own ON tenants USING (owner = current_user); GRANT ALL ON tenants TO tester`);
  await load(csv('id,owner', '3,tester'), 'tenants', { target: { mode: 'replace' } });
  await expect(load(csv('id,owner', '4,tester', '5,other'), 'tenants', append)).rejects.toMatchObject({
    code: 'constraint_violation',
    details: { row: 2 },
  });
  expect((await db.asAdmin('SELECT id FROM tenants ORDER BY 1')).rows).toEqual([{ id: 1 }, { id: 3 }]);
});

test('loads through a view', async () => {
  await db.run('CREATE TABLE under (id integer, hidden text); CREATE VIEW over AS SELECT id FROM under');
  expect(await load(csv('id', '1'), 'over', append)).toMatchObject({ rows: 1 });
  expect(await all('under')).toEqual([['1', null]]);
});

test.each([
  ['append', 'SELECT', 'INSERT on guarded'],
  ['append', 'INSERT (id)', 'INSERT ("v") on guarded'],
  ['append', 'INSERT', 'USAGE on the sequence guarded_n_seq'],
  ['upsert', 'INSERT, SELECT', 'UPDATE on guarded'],
  ['replace', 'INSERT', 'TRUNCATE or DELETE on guarded'],
])('for %s with only %s, names what is missing before any data moves', async (mode, granted, missing) => {
  await db.asAdmin(
    `DROP TABLE IF EXISTS guarded; CREATE TABLE guarded (id integer PRIMARY KEY, v text, n serial); GRANT ${granted} ON guarded TO tester`,
  );
  const logged = [];
  await expect(
    load(csv('id,v', '1,a'), 'guarded', { target: { mode }, context: { log: (entry) => logged.push(entry.message) } }),
  ).rejects.toMatchObject({
    code: 'permission_denied',
    message: expect.stringContaining(missing),
  });
  expect(logged.filter((sql) => /^(BEGIN|COPY)/.test(sql))).toEqual([]);
});

test('stages in an unlogged table for a role without temporary tables', async () => {
  const name = new URL(db.url).pathname.slice(1);
  await db.run(
    `CREATE TABLE notemp (id integer PRIMARY KEY, r int4range); REVOKE TEMPORARY ON DATABASE ${name} FROM PUBLIC, tester`,
  );
  const result = await load(csv('id,r', '1,empty', '2,bad'), 'notemp', {
    target: { mode: 'upsert', rejects: folder.path('notemp.csv') },
  });
  await db.run(`GRANT TEMPORARY ON DATABASE ${name} TO tester`);
  expect(result).toMatchObject({ rows: 1, rejected: 1 });
  expect(await db.value("SELECT count(*) FROM pg_class WHERE relname ~ 'sluice'")).toBe('0');
});

test('names the privileges that a stage needs', async () => {
  const name = new URL(db.url).pathname.slice(1);
  await db.asAdmin(`CREATE SCHEMA theirs; CREATE TABLE theirs.t (id int PRIMARY KEY); GRANT USAGE ON SCHEMA theirs TO tester;
    GRANT ALL ON theirs.t TO tester; REVOKE TEMPORARY ON DATABASE ${name} FROM PUBLIC, tester`);
  const error = await load(csv('id', '1'), 'theirs.t', { target: { mode: 'upsert' } }).catch((failure) => failure);
  await db.run(`GRANT TEMPORARY ON DATABASE ${name} TO tester`);
  expect(error).toMatchObject({ code: 'permission_denied', message: expect.stringMatching(/TEMPORARY.*CREATE/) });
});

test("knows a column without a header by the table's name for it", async () => {
  await db.run('CREATE TABLE priced (id int, price numeric(5,2))');
  const file = csv('1,1.239');
  await expect(load(file, 'priced', append)).rejects.toThrow('column "c2" ("price" in the table)');
  const choosing = (choice) => load(file, 'priced', { ...append, mapping: { columns: [choice] } });
  await expect(choosing({ source: 'id', include: false })).rejects.toMatchObject({ code: 'column_mismatch' });
  expect((await choosing({ source: 'price', allowLoss: true })).changed).toEqual({ price: 1 });
});

test('copies a table with its built-in types, and values that Parquet could not hold', async () => {
  await db.run(`CREATE TABLE original (n numeric, p numeric(5,2), ns numeric[], d date, ts timestamp, tz timestamptz(3),
      ip inet, j json, v varchar(5), span interval, way path);
    INSERT INTO original VALUES (1.10, 'NaN', '{1.10,2}', 'infinity', '-infinity', '0044-03-15 10:00:00.5Z BC', '10.0.0.1/8',
      '{"b":1, "a":1}', 'x', '1 mon', '[(0,0),(1,1),(0,0)]');
    INSERT INTO original (n, d, ts) VALUES (0.123456789, '2024-03-04', '2024-03-10 02:30')`);
  const source = { kind: 'database', db: db.url, table: 'original' };
  const target = { kind: 'table', db: db.url, table: 'twin' };
  await runJob({ version: 1, source, target, mapping: { timezone: 'America/New_York' } }, newContext());
  expect([await db.columnsOf('twin'), await all('twin')]).toEqual([
    await db.columnsOf('original'),
    await all('original'),
  ]);
});

test('leaves no composite type behind when the job fails', async () => {
  const file = folder.path('nested.parquet');
  await duckdb(`COPY (SELECT 1 AS id, {x: range} AS point FROM range(2)) TO '${file}'`);
  const mapping = { nested: 'composite' };
  await expect(
    load(file, 'nested', { mapping, target: { key: ['id'] }, resources: { lanes: 2 } }),
  ).rejects.toMatchObject({ code: 'duplicate_key' });
  expect(await db.value("SELECT count(*) FROM pg_type WHERE typname ~ 'nested'")).toBe('0');
  await load(file, 'nested', { mapping, verify: true });
  expect(await db.rows('SELECT (point).x FROM nested')).toEqual([['0'], ['1']]);
});

test("works inside the user's transaction, which a failure does not end and a rollback undoes", async () => {
  await using session = await connect(db.url, newContext());
  const context = { session };
  await session.script([
    'BEGIN',
    "SET statement_timeout = '77s'",
    'CREATE TEMPORARY TABLE mine (id integer PRIMARY KEY)',
  ]);
  await load(csv('id', '1'), 'mine', { ...append, context });
  await expect(load(csv('id', '2', '1'), 'mine', { ...append, context })).rejects.toMatchObject({
    code: 'duplicate_key',
  });
  await load(csv('id', '1', '3'), 'mine', { target: { mode: 'upsert' }, context });
  expect(await load(csv('id', '1'), 'undone', { resources: { lanes: 2 }, context })).toMatchObject({ lanes: 1 });
  expect(
    (await session.run("SELECT array_agg(id ORDER BY id), current_setting('statement_timeout') FROM mine")).rows,
  ).toEqual([['{1,3}', '77s']]);
  await session.run('ROLLBACK');
  expect(await db.value("SELECT to_regclass('undone')")).toBeNull();
});

test("outlasts the server's statement and idle timeouts", async () => {
  await db.run(`CREATE TABLE slow (id integer); CREATE FUNCTION dawdle() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_sleep(1.2); RETURN NULL; END';
    CREATE TRIGGER dawdle AFTER INSERT ON slow EXECUTE FUNCTION dawdle()`);
  const options = ['statement_timeout=1000', 'idle_in_transaction_session_timeout=300', 'idle_session_timeout=300'].map(
    (setting) => `-c ${setting}`,
  );
  const progress = ({ stage }) => {
    if (stage === 'committing') Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 400);
  };
  const target = { mode: 'append', db: `${db.url}?options=${encodeURIComponent(options.join(' '))}` };
  expect(await load(csv('id', '1'), 'slow', { target, context: { progress } })).toMatchObject({ rows: 1 });
});
