import { existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { describe, expect, test, vi } from 'vitest';
import { withSourceFacts } from '../../../core/model/saved-source.ts';
import { spellStatement } from '../../../core/statements/spell.ts';
import { runJob, withWarnings } from '../../../core/transfer/run.ts';
import { currentColumns, sourceFacts } from '../../../core/transfer/saving.ts';
import { testContexts } from '../../support/context.ts';
import { runScript } from '../../support/statements.ts';
import { schemaBench, stateOf } from '../definitions/bench.ts';

const { from, to, folder, define, archive, restore, copy } = await schemaBench();
const context = testContexts();
let count = 0;

/** A folder with a CSV file for each table. Spaces stand for the ends of lines. */
function files(tables) {
  const name = `files${++count}`;
  for (const [table, text] of Object.entries(tables))
    folder.write(`${name}/${table}.csv`, `${text.replaceAll(' ', '\n')}\n`);
  return folder.path(name);
}

function load(tables, schema, { job = {}, own = {}, ...target } = {}) {
  const source = { kind: 'files', locations: [files(tables)] };
  return runJob(
    { version: 1, source, target: { kind: 'schema', db: to.url, schema, ...target }, ...job },
    context(own),
  );
}

const rowsOf = (table) => to.value(`SELECT string_agg(t::text, ' ' ORDER BY t::text) FROM ${table} t`);
const failure = (running) =>
  running.then(
    () => expect.unreachable(),
    (error) => error,
  );

const CHAIN = `CREATE TABLE z (id serial PRIMARY KEY, v text); CREATE TABLE m (id int PRIMARY KEY, z int REFERENCES z);
  CREATE TABLE a (id int PRIMARY KEY, m int REFERENCES m, n int CHECK (n > 0));
  INSERT INTO z (v) VALUES ('old'); INSERT INTO m VALUES (1, 1); INSERT INTO a VALUES (1, 1, 1)`;
const NEW = { z: 'id,v 7,new', m: 'id,z 8,7', a: 'id,m,n 9,8,1' };
const CIRCLE = `CREATE TABLE boss (id int PRIMARY KEY, team int NOT NULL); CREATE TABLE team (id int PRIMARY KEY, boss int NOT NULL);
  INSERT INTO boss VALUES (1, 2); INSERT INTO team VALUES (2, 1);
  ALTER TABLE boss ADD FOREIGN KEY (team) REFERENCES team; ALTER TABLE team ADD FOREIGN KEY (boss) REFERENCES boss`;
const ROUND = { boss: 'id,team 3,4', team: 'id,boss 4,3' };

describe('a bad row in the last of three tables', async () => {
  await define('chain', CHAIN, to);
  const before = await stateOf(to, 'chain');
  const modes = [{ mode: 'append' }, { mode: 'replace' }, { mode: 'upsert' }, { mode: 'upsert', deleteMissing: true }];

  test.each(modes)('leaves all three and their sequence as they were: %j', async (target) => {
    for (const [row, column] of [['10,8,x', 'n'], ['10,8,0'], ['10,99,1']]) {
      const { message, details } = await failure(load({ ...NEW, a: `${NEW.a} ${row}` }, 'chain', target));
      expect(message).toMatch(/chain\.a|"a"/);
      if (column) expect(details).toMatchObject({ table: 'chain.a', row: 2, column });
    }
    expect(await stateOf(to, 'chain')).toEqual(before);
  });

  test('leaves no table, and no schema, where they were to be created', async () => {
    const { code } = await failure(load({ a: 'id 1', b: 'id 1', c: 'id 1 1' }, 'never', { key: ['id'] }));
    expect([code, await to.value("SELECT to_regnamespace('never')")]).toEqual(['duplicate_key', null]);
  });
});

test('a missing schema is created, and each table has its progress and its result', async () => {
  const seen = [];
  const own = { progress: ({ tables }) => tables && seen.push(tables.map(({ state }) => state).join()) };
  const result = await load({ a: 'id 1 2', 'B b': 'v 3' }, 'Fresh One', { own, job: { verify: true } });
  expect(result).toMatchObject({ rows: 3, verified: true, notes: ['Created the schema Fresh One.'] });
  expect(Object.fromEntries(result.tables.map(({ table, rows }) => [table, rows]))).toEqual({
    '"Fresh One".a': 2,
    '"Fresh One"."B b"': 1,
  });
  expect([...new Set(seen)]).toEqual([
    'waiting,waiting',
    'running,waiting',
    'done,waiting',
    'done,running',
    'done,done',
  ]);
  expect(await rowsOf('"Fresh One".a')).toBe('(1) (2)');
});

describe('tables that reference each other', () => {
  test.each([
    ['replace', {}, '(3,4)'],
    ['replace', { replaceWhere: 'id > 0' }, '(3,4)'],
    ['append', {}, '(1,2) (3,4)'],
    ['upsert', {}, '(1,2) (3,4)'],
    ['upsert', { deleteMissing: true }, '(3,4)'],
  ])('in a circle take %s %j, and their keys stay as they were', async (mode, more, rows) => {
    const schema = `circle${++count}`;
    await define(schema, CIRCLE, to);
    const before = await stateOf(to, schema);
    const broken = await failure(load({ boss: 'id,team 3,4 5,6', team: 'id,boss 4,3' }, schema, { mode, ...more }));
    expect([broken.code, await stateOf(to, schema)]).toEqual(['constraint_violation', before]);
    expect((await load(ROUND, schema, { mode, ...more, job: { check: true } })).check.findings).toEqual([]);
    await load(ROUND, schema, { mode, ...more, job: { verify: true } });
    expect([await rowsOf(`${schema}.boss`), (await stateOf(to, schema)).dump]).toEqual([rows, before.dump]);
  });

  test('are replaced by a role that owns none and may only delete, once a key is deferrable', async () => {
    await to.asAdmin(`CREATE SCHEMA theirs; SET search_path = theirs; ${CIRCLE}; GRANT USAGE ON SCHEMA theirs TO tester;
      GRANT SELECT, INSERT, DELETE ON boss, team TO tester`);
    const refused = await failure(load(ROUND, 'theirs', { mode: 'replace' }));
    const [remedy] = /ALTER TABLE .* DEFERRABLE/.exec(JSON.stringify(refused.hint));
    await to.asAdmin(remedy.replaceAll('\\', ''));
    expect(await load(ROUND, 'theirs', { mode: 'replace' })).toMatchObject({ rows: 2, deleted: 2 });
    expect(await rowsOf('theirs.team')).toBe('(4,3)');
  });

  test('are not replaced while a table outside the job points to them', async () => {
    await define('part', CHAIN.replace('REFERENCES m', 'REFERENCES m ON DELETE CASCADE'), to);
    const error = await failure(load(NEW, 'part', { mode: 'replace', job: { excludeTables: ['a'] } }));
    expect(error).toMatchObject({ code: 'table_referenced', message: expect.stringContaining('part.a') });
    expect(await rowsOf('part.a')).toBe('(1,1,1)');
  });

  test('take their own export back, partitions, heirs and empty tables included', async () => {
    await define(
      'own',
      `${CIRCLE}; CREATE TABLE nothing (id int); CREATE TABLE animal (id int); CREATE TABLE a_dog (tail bool) INHERITS (animal);
      CREATE TABLE log (id int PRIMARY KEY, boss int REFERENCES boss) PARTITION BY HASH (id);
      CREATE TABLE log0 PARTITION OF log FOR VALUES WITH (MODULUS 1, REMAINDER 0); ALTER TABLE boss ADD log int REFERENCES log;
      INSERT INTO animal VALUES (1); INSERT INTO a_dog VALUES (2, true); INSERT INTO log VALUES (5, 1); UPDATE boss SET log = 5`,
    );
    const [before, { path }] = [await stateOf(from, 'own'), await archive('own')];
    const again = (more) => restore(path, 'own', { db: from, mode: 'replace', definitions: false, ...more });
    await from.run('INSERT INTO own.nothing VALUES (1); UPDATE own.animal SET id = 9');
    await again();
    expect(await stateOf(from, 'own')).toEqual(before);
    expect((await again({ tables: ['animal'] })).notes).toEqual([expect.stringContaining('were kept')]);
    expect(await stateOf(from, 'own')).toEqual(before);
  });
});

test('Check names each table and its findings, and leaves no trace', async () => {
  await define('checked', CHAIN, to);
  const before = await stateOf(to, 'checked');
  const job = { check: true };
  const result = await load({ ...NEW, m: 'id,z 8,x', a: 'id,m,n 9,8,0' }, 'checked', { mode: 'replace', job });
  expect(result.tables.map(({ table }) => table)).toEqual(['checked.z', 'checked.m', 'checked.a']);
  expect(result.check.findings.map(({ column }) => column)).toEqual(['m.z', 'a.n']);
  expect(JSON.stringify(result.check.untested)).toContain('a_m_fkey');
  expect((await load(NEW, 'unmade', { job })).tables).toHaveLength(3);
  expect([await stateOf(to, 'checked'), await to.value("SELECT to_regnamespace('unmade')")]).toEqual([before, null]);
});

test("the job's SQL runs once, and a table's options hold for each", async () => {
  await define('each', `${CHAIN}; CREATE TABLE runs (n int)`, to);
  const note = 'INSERT INTO each.runs SELECT count(*) FROM each.a';
  const rejects = folder.path('bad.csv');
  const tables = { ...NEW, m: `${NEW.m} x,7`, a: `${NEW.a} 10,8,1.5 11,8,0` };
  const job = { mapping: { columns: [{ source: 'a.n', allowLoss: true }] } };
  const result = await load(tables, 'each', { mode: 'append', before: note, after: note, rejects, job });
  expect(result).toMatchObject({ rows: 4, rejected: 2, changed: { 'a.n': 1 } });
  expect([await rowsOf('each.runs'), await to.value("SELECT nextval('each.z_id_seq')")]).toEqual(['(1) (3)', '8']);
  expect(readFileSync(folder.path('bad.m.csv'), 'utf8')).toContain('"x"');
  expect(existsSync(rejects)).toBe(false);
});

test('no rejects file appears if a later table fails', async () => {
  await define('unrejected', CHAIN, to);
  const target = { mode: 'append', rejects: folder.path('never.csv'), after: 'SELECT 1 / 0' };
  await failure(load({ ...NEW, m: `${NEW.m} x,7` }, 'unrejected', target));
  expect(readdirSync(folder.root).filter((name) => name.includes('never'))).toEqual([]);
});

test('a file without rows does not empty its table', async () => {
  await define('kept', CHAIN, to);
  expect((await failure(load({ ...NEW, a: 'id,m,n' }, 'kept', { mode: 'replace' }))).code).toBe('empty_source');
  expect(await rowsOf('kept.z')).toBe('(1,old)');
});

test('a replace of new files only keeps the tables that have none', async () => {
  const spec = {
    version: 1,
    source: { kind: 'files', locations: [files({ a: 'id 1', b: 'id 2' })] },
    target: { kind: 'schema', db: to.url, schema: 'drops', mode: 'replace', createMissing: true, onlyNew: true },
  };
  expect([(await runJob(spec, context())).rows, (await runJob(spec, context())).rows]).toEqual([2, 0]);
  expect(await rowsOf('drops.b')).toBe('(2)');
});

test('a replace of new files only does not turn back the sequence of a table that it keeps', async () => {
  await define('nightly', 'CREATE TABLE t (id serial); INSERT INTO t DEFAULT VALUES');
  const source = { kind: 'files', locations: [(await archive('nightly')).path] };
  const target = { kind: 'schema', db: to.url, schema: 'nightly', mode: 'replace', definitions: true, onlyNew: true };
  for (const id of ['2', '3']) {
    await runJob({ version: 1, source, target }, context());
    expect(await to.value('INSERT INTO nightly.t DEFAULT VALUES RETURNING id')).toBe(id);
  }
});

test("a saved job keeps how each table's file was read", async () => {
  const path = files({ eu: 'day,n 13/01/2020,"1,5"', us: 'day 01/13/2020' });
  const target = { kind: 'schema', db: to.url, schema: 'read', mode: 'replace', createMissing: true };
  const spec = { version: 1, source: { kind: 'files', locations: [path] }, target };
  const saved = withSourceFacts(spec, await sourceFacts(spec, context()));
  writeFileSync(`${path}/eu.csv`, 'day,n\n02/03/2020,"1,250"\n');
  writeFileSync(`${path}/us.csv`, 'day\n02/03/2020\n');
  await runJob(saved, context());
  expect([await rowsOf('read.eu'), await rowsOf('read.us')]).toEqual(['(2020-03-02,1.250)', '(2020-02-03)']);
});

test('a saved job stops when a file has other columns, or is gone', async () => {
  const path = files({ a: 'id 1', 'b.c': 'id 2' });
  const target = { kind: 'schema', db: to.url, schema: 'saved', mode: 'append', createMissing: true };
  const spec = { version: 1, source: { kind: 'files', locations: [path] }, target };
  const saved = { ...spec, expectedColumns: await currentColumns(spec, context()) };
  expect((await runJob(saved, context())).rows).toBe(2);
  writeFileSync(`${path}/b.c.csv`, 'id,more\n3,4\n');
  expect((await failure(runJob(saved, context()))).details.differences).toEqual(['+ more text']);
  rmSync(`${path}/b.c.csv`);
  expect((await failure(runJob(saved, context()))).details.differences).toEqual(['- "b.c".id text']);
  expect((await runJob({ ...saved, tables: ['a'] }, context())).rows).toBe(1);
});

test('a file that gives other rows than its export wrote is warned of', async () => {
  await define('short', 'CREATE TABLE t AS SELECT generate_series(1, 3) AS id');
  const { path } = await archive('short', { format: 'CSVWithNames' });
  writeFileSync(`${path}t.csv`, 'id\n1\n');
  const spec = {
    version: 1,
    source: { kind: 'files', locations: [path] },
    target: { kind: 'schema', db: to.url, schema: 'short' },
  };
  const { warnings } = await withWarnings(context(), (own) => runJob(spec, own));
  expect(warnings).toEqual(['The export wrote 3 rows of t, and its file gave 1.']);
});

test("statements export and restore a schema, within the user's transaction", async () => {
  await define('said', `${CHAIN}; ${CIRCLE}`);
  const [before, path] = [await stateOf(from, 'said'), folder.path('said')];
  const run = (sql) => runScript(from.url, sql, context());
  await run(`COPY said TO '${path}' (schema); BEGIN; COPY undone FROM '${path}' (schema, definitions); ROLLBACK`);
  expect(await from.value("SELECT to_regnamespace('undone')")).toBeNull();
  const [, , { tag }] = await run(
    `BEGIN; UPDATE said.z SET v = 'x'; COPY said FROM '${path}' (schema, mode replace); COMMIT`,
  );
  expect([tag, await stateOf(from, 'said')]).toEqual(['COPY 5', before]);

  const source = { kind: 'files', locations: [path] };
  const spelled = spellStatement({
    version: 1,
    source,
    target: { kind: 'schema', schema: 'Spelled', definitions: true },
  });
  await run(spelled);
  expect(await stateOf(from, 'Spelled')).toEqual(before);
  expect((await failure(run(spelled))).code).toBe('target_exists');
  const files = { kind: 'files', location: path };
  const exporting = { version: 1, source: { kind: 'database', schema: 'said' }, target: files, tables: ['z'] };
  expect((await failure(run(spellStatement(exporting)))).code).toBe('target_exists');
  expect((await run(spellStatement({ ...exporting, target: { ...files, overwrite: true } })))[0].tag).toBe('COPY 1');
});

describe('a copy', async () => {
  await define(
    'shop',
    `${CHAIN}; ${CIRCLE}; CREATE TYPE mood AS ENUM ('ok'); CREATE TABLE log_1 (m mood); CREATE TABLE log_2 (m mood)`,
  );

  test('reads every table under one snapshot, and is refreshed by replace', async () => {
    const before = await stateOf(from, 'shop');
    const source = { kind: 'database', db: from.url, schema: 'shop' };
    const target = { kind: 'schema', db: to.url, schema: 'staging', before: 'SELECT pg_advisory_xact_lock(19)' };
    await to.run('SELECT pg_advisory_lock(19)');
    const copying = runJob({ version: 1, source, target, verify: true }, context());
    const waits = "SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND objid = 19 AND NOT granted";
    await vi.waitFor(async () => expect(await to.value(waits)).toBe('1'), { timeout: 30_000 });
    await from.run("INSERT INTO shop.log_2 VALUES ('ok'); UPDATE shop.z SET v = 'later'");
    await to.run('SELECT pg_advisory_unlock(19)');
    expect((await copying).verified).toBe(true);
    expect(await stateOf(to, 'staging')).toEqual(before);
    expect((await failure(copy('shop', 'staging'))).code).toBe('target_exists');
    await copy('shop', 'staging', { mode: 'replace' });
    expect(await stateOf(to, 'staging')).toEqual(await stateOf(from, 'shop'));
  });

  test('takes tables by name and pattern, and resumes with the rest', async () => {
    const names = ({ tables }) => tables.filter(({ state }) => state === 'done').map(({ name }) => name);
    expect(names(await copy('shop', 'some', { tables: ['log_*', 'z'], excludeTables: ['log_1'] }))).toEqual([
      'log_2',
      'z',
    ]);
    const source = { kind: 'database', db: from.url, schema: 'shop' };
    const target = { kind: 'schema', db: to.url, schema: 'some', resume: true };
    expect(names(await runJob({ version: 1, source, target }, context()))).toEqual(['a', 'boss', 'log_1', 'm', 'team']);
    expect(await stateOf(to, 'some')).toEqual(await stateOf(from, 'shop'));
  });

  test('without definitions makes a type once for all the tables that have it', async () => {
    await copy('shop', 'plain', { definitions: false, tables: ['log_*'], mapping: { createTypes: true } });
    expect(await to.columnsOf('plain.log_2')).toEqual([expect.stringContaining('mood')]);
  });

  test('stays within one database, but is not made onto itself', async () => {
    for (const mode of ['create', 'replace']) await copy('shop', 'twin', { db: from, mode });
    expect(await stateOf(from, 'twin')).toEqual(await stateOf(from, 'shop'));
    expect((await failure(copy('shop', 'shop', { db: from, mode: 'replace' }))).message).toContain('onto itself');
  });

  test('of a schema without a row does not wipe the target', async () => {
    await define('hollow', 'CREATE TABLE t (id int)');
    await define('full', 'CREATE TABLE t AS SELECT 1 AS id', to);
    expect((await failure(copy('hollow', 'full', { mode: 'replace' }))).code).toBe('empty_source');
    expect(await rowsOf('"full".t')).toBe('(1)');
  });
});

test('analyzes every one of many tables, on the lanes that it is allowed', async () => {
  const tables = Object.fromEntries(Array.from({ length: 10 }, (_, at) => [`t${at}`, `id ${at} 99`]));
  await load(tables, 'numerous', { own: { resources: { lanes: 2 } } });
  expect(await to.value("SELECT count(*) FROM pg_stats WHERE schemaname = 'numerous'")).toBe('10');
});

describe('tables that are read before their turn', () => {
  const many = (odd) => Object.fromEntries([...'abcdefg'].map((name) => [name, odd[name] ?? `id,v 1,${name}`]));

  test('keep their order and their rows, whichever route each takes', async () => {
    const odd = { b: 'id,v', d: `id,v ${Array.from({ length: 40_000 }, (_, id) => `${id},${id}`).join(' ')} 0,late` };
    await define('routes', 'CREATE TABLE f (id int, v tsvector)', to);
    const { tables } = await load(many(odd), 'routes', { mode: 'append', createMissing: true });
    expect(tables.map(({ name, rows }) => name + rows).join()).toBe('a1,b0,c1,d40001,e1,f1,g1');
    const stored = `(${[...'aceg'].map((name) => `TABLE routes.${name}`).join(' UNION ALL ')})`;
    expect([await rowsOf(stored), await rowsOf('routes.f')]).toEqual(['(1,a) (1,c) (1,e) (1,g)', "(1,'f')"]);
  });

  test('leave the error to the first table that has one', async () => {
    const error = await failure(load(many({ b: 'id,v 1,x 1,y', c: 'id,v 1,"open' }), 'first', { key: ['id'] }));
    expect(error).toMatchObject({ code: 'duplicate_key', details: { table: 'first.b', row: 2 } });
    expect(await to.value("SELECT to_regnamespace('first')")).toBeNull();
  });

  test('give the source back to a table that is read again to name its row', async () => {
    const both = 'CREATE TABLE a (id int); CREATE TABLE b (v text)';
    await define(
      'again',
      `${both}; INSERT INTO a VALUES (1), (2); INSERT INTO b SELECT repeat('x', 1000000) FROM generate_series(1, 30); ANALYZE a, b`,
    );
    await define(
      'again',
      `${both}; CREATE TABLE known (id int PRIMARY KEY); INSERT INTO known VALUES (1); ALTER TABLE a ADD FOREIGN KEY (id) REFERENCES known`,
      to,
    );
    const { details } = await failure(copy('again', 'again', { mode: 'append', definitions: false }));
    expect(details).toMatchObject({ table: 'again.a', row: 2 });
  });
});

test('names the very definition that fails, of many that are sent together', async () => {
  const tables = Array.from({ length: 25 }, (_, at) => `CREATE TABLE t${at + 10} (id int PRIMARY KEY)`);
  await define('keyed', tables.join(';'));
  const { path } = await archive('keyed', { format: 'CSVWithNames' });
  writeFileSync(`${path}t32.csv`, 'id\n1\n1\n');
  const { code, message } = await failure(restore(path, 'keyed'));
  expect([code, await to.value("SELECT to_regnamespace('keyed')")]).toEqual(['duplicate_key', null]);
  expect(message).toMatch(
    /The statement was: ALTER TABLE ONLY "keyed"."t32" ADD CONSTRAINT "t32_pkey" PRIMARY KEY \(id\)$/,
  );
});
