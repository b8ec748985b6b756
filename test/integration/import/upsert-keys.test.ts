import { randomBytes } from 'node:crypto';
import { expect, onTestFinished, test } from 'vitest';
import { saying } from '../../support/advice.ts';
import { testContexts } from '../../support/context.ts';
import { freshDatabase } from '../../support/database.ts';
import { freshFolder } from '../../support/folder.ts';
import { csvWriter, importer, numberedLines } from '../../support/import.ts';
import { runOnce } from '../../support/postgres-server.ts';
import { runScript } from '../../support/statements.ts';

const db = await freshDatabase();
const newContext = testContexts();
const load = importer(db, newContext);
const folder = freshFolder();
const csv = csvWriter(folder);
const all = (table) => db.rows(`SELECT * FROM ${table} ORDER BY 1, 2`);
const upsert = (options = {}) => ({ target: { mode: 'upsert', ...options } });
const version = Number(await db.value('SHOW server_version_num'));
const hasIcu = Boolean(await db.value("SELECT 1 FROM pg_collation WHERE collprovider = 'i' LIMIT 1"));
const stamped = (table) =>
  `CREATE TRIGGER stamp BEFORE INSERT OR UPDATE ON ${table} FOR EACH ROW EXECUTE FUNCTION pass()`;

await db.run("CREATE FUNCTION pass() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NEW; END'");
if (hasIcu)
  await db.run("CREATE COLLATION caseless (provider = icu, locale = 'und-u-ks-level2', deterministic = false)");

test.each([
  ['with', stamped('hidden_with')],
  ['without', ''],
])('a row that an UPDATE policy hides stops the job or is rejected, %s a trigger', async (name, trigger) => {
  const table = `hidden_${name}`;
  await db.asAdmin(`CREATE TABLE ${table} (id int PRIMARY KEY, v text); INSERT INTO ${table} VALUES (1, 'old'), (2, 'old');
    ALTER TABLE ${table} ENABLE ROW LEVEL SECURITY; GRANT ALL ON ${table} TO tester; CREATE POLICY reads ON ${table} FOR SELECT USING (true);
    CREATE POLICY adds ON ${table} FOR INSERT WITH CHECK (true); CREATE POLICY edits ON ${table} FOR UPDATE USING (id = 1); ${trigger}`);
  const file = csv('id,v', '1,new', '2,new');
  await expect(load(file, table, upsert())).rejects.toMatchObject({
    message: expect.stringContaining('row-level security'),
    details: { row: 2 },
  });
  expect(await load(file, table, upsert({ rejects: folder.path(`${table}.csv`) }))).toMatchObject({
    updated: 1,
    rejected: 1,
    skipped: 0,
  });
});

test.each([
  ['adds a key', "INSERT INTO raced VALUES (2, 'theirs')", true],
  ['adds a key', "INSERT INTO raced VALUES (2, 'theirs')", false],
  ['deletes a key', 'DELETE FROM raced WHERE id = 1', true],
  ['deletes a key', 'DELETE FROM raced WHERE id = 1', false],
])('loses no row when another session %s meanwhile: %s, trigger %s', async (_, change, hasTrigger) => {
  await db.run(`DROP TABLE IF EXISTS raced; CREATE TABLE raced (id int PRIMARY KEY, v text); INSERT INTO raced VALUES (1, 'old');
    ${hasTrigger ? stamped('raced') : ''}`);
  await db.run(`BEGIN; SELECT FROM raced FOR UPDATE; ${change}`);
  const job = load(csv('id,v', '1,mine', '2,mine'), 'raced', upsert());
  const waiting = "SELECT FROM pg_stat_activity WHERE wait_event_type = 'Lock' AND datname = current_database()";
  await expect.poll(async () => (await runOnce(db.url, waiting)).rowCount, { timeout: 20_000 }).toBe(1);
  await db.run('COMMIT');
  expect(await job).toMatchObject({ rows: 2, skipped: 0 });
  expect(await all('raced')).toEqual([
    ['1', 'mine'],
    ['2', 'mine'],
  ]);
});

test('counts as skipped the rows that a trigger does skip', async () => {
  await db.run(`CREATE TABLE same (id int PRIMARY KEY, v text); INSERT INTO same VALUES (1, 'a'), (2, 'b');
    CREATE FUNCTION pass_over() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END';
    CREATE TRIGGER same BEFORE UPDATE ON same FOR EACH ROW WHEN (NEW.v = 'x') EXECUTE FUNCTION pass_over()`);
  expect(await load(csv('id,v', '1,x', '2,c', '3,d'), 'same', upsert())).toMatchObject({
    skipped: 1,
    updated: 1,
    inserted: 1,
  });
});

test.skipIf(!hasIcu).each([
  ['column', 'name text COLLATE caseless UNIQUE, v int)'],
  ['index', 'name text, v int); CREATE UNIQUE INDEX ON cased (name COLLATE caseless)'],
])('compares keys by the collation of the %s', async (_, definition) => {
  await db.run(
    `DROP TABLE IF EXISTS cased; CREATE TABLE cased (${definition}; INSERT INTO cased VALUES ('ann', 0); ${stamped('cased')}`,
  );
  const file = csv('name,v', 'Ann,1', 'ANN,2');
  await expect(load(file, 'cased', upsert({ key: ['name'] }))).rejects.toMatchObject({
    code: 'duplicate_key',
    details: { rows: [1, 2] },
  });
  await load(file, 'cased', upsert({ key: ['name'], keepDuplicate: 'last' }));
  expect(await all('cased')).toEqual([['ann', '2']]);
});

test.skipIf(!hasIcu)("--where compares by the column's collation", async () => {
  await db.run('CREATE TABLE chosen (name text COLLATE caseless, v int)');
  await load(csv('name,v', 'ANN,1', 'Bob,2'), 'chosen', { target: { mode: 'append', where: "name = 'ann'" } });
  expect(await all('chosen')).toEqual([['ANN', '1']]);
});

test('a row without a key is refused, found by Check, or rejected, and never added', async () => {
  await db.run('CREATE TABLE keyless (a int, b int, v text, UNIQUE (a, b))');
  const [file, key] = [csv('a,b,v', '1,1,x', '1,,y'), ['a', 'b']];
  await expect(load(file, 'keyless', upsert({ key }))).rejects.toMatchObject({
    code: 'constraint_violation',
    details: { row: 2, column: 'b' },
  });
  expect((await load(file, 'keyless', { ...upsert({ key }), check: true })).check.findings).toMatchObject([
    { column: 'b', count: 1 },
  ]);
  expect(await load(file, 'keyless', upsert({ key, rejects: folder.path('keyless.csv') }))).toMatchObject({
    rows: 1,
    rejected: 1,
  });
  expect(await all('keyless')).toEqual([['1', '1', 'x']]);
});

test.skipIf(version < 150000)('NULL matches NULL where the index says so', async () => {
  await db.run('CREATE TABLE nulls (a int, b varchar(3), v text, UNIQUE NULLS NOT DISTINCT (a, b))');
  const job = upsert({ key: ['a', 'b'] });
  await load(csv('a,b,v', '1,,old', '1,"",old', ',,old'), 'nulls', job);
  expect(await load(csv('a,b,v', '1,,new', ',,new', ',x,new'), 'nulls', job)).toMatchObject({
    updated: 2,
    inserted: 1,
  });
  expect(await all('nulls')).toEqual([
    ['1', '', 'old'],
    ['1', null, 'new'],
    [null, 'x', 'new'],
    [null, null, 'new'],
  ]);
  await expect(load(csv('a,b,v', '1,,p', '1,,q'), 'nulls', job)).rejects.toMatchObject({ details: { rows: [1, 2] } });
});

test.skipIf(version < 150000)('finds keys with NULLs by the index while it looks for rejects', async () => {
  await db.run(`CREATE TABLE probed (a int, b int, n int CHECK (n > 0), UNIQUE NULLS NOT DISTINCT (a, b));
    INSERT INTO probed SELECT nullif(b % 2, 0), b, 1 FROM generate_series(1, 20000) b; ANALYZE probed`);
  const file = csv(
    'a,b,n',
    '1,,2',
    numberedLines(64, (b) => `${b % 2 || ''},${b},${b % 4 ? 2 : -1}`),
  );
  const options = `(mode 'upsert', key (a, b), rejects '${folder.path('probed.csv')}')`;
  const [, copied, scans] = await runScript(
    db.url,
    `BEGIN; COPY probed FROM '${file}' ${options}; SELECT pg_stat_get_xact_numscans('probed'::regclass); COMMIT`,
    newContext(),
  );
  expect(copied.job).toMatchObject({ updated: 48, inserted: 1, rejected: 16 });
  expect(Number(scans.rows[0][0])).toBeLessThan(4);
});

test.each(['serial', 'int GENERATED ALWAYS AS IDENTITY'])(
  'a %s column that the source lacks is drawn for new rows, unless it is the key',
  async (type) => {
    await db.run(`DROP TABLE IF EXISTS drawn; CREATE TABLE drawn (id ${type} PRIMARY KEY, code text UNIQUE);
      INSERT INTO drawn (code) VALUES ('a')`);
    const file = csv('code', 'a', 'b');
    await expect(load(file, 'drawn', upsert())).rejects.toMatchObject({ hint: saying(/^Use --key code\.$/) });
    await load(file, 'drawn', upsert({ key: ['code'] }));
    expect(await all('drawn')).toEqual([
      ['1', 'a'],
      ['2', 'b'],
    ]);
  },
);

test.each(['UNIQUE (place) DEFERRABLE', 'EXCLUDE (place WITH =) INITIALLY DEFERRED'])(
  'rows that swap values under %s are not blamed for another row',
  async (constraint) => {
    await db.run(`DROP TABLE IF EXISTS ranks; CREATE TABLE ranks (id int PRIMARY KEY, place int CHECK (place > 0), ${constraint});
      INSERT INTO ranks VALUES (1, 1), (2, 2), (3, 3)`);
    const file = csv('id,place', '1,2', '3,-1', '2,1');
    await expect(load(file, 'ranks', upsert())).rejects.toMatchObject({ details: { row: 2 } });
    await load(file, 'ranks', upsert({ rejects: folder.path('ranks.csv') }));
    expect((await all('ranks')).map(([, place]) => place)).toEqual(['2', '1', '3']);
  },
);

test('updates rows to point to new ones in a few statements', async () => {
  await db.run(
    'CREATE TABLE staff (id int PRIMARY KEY, boss int REFERENCES staff); INSERT INTO staff SELECT generate_series(1, 200)',
  );
  let statements = 0;
  const file = csv(
    'id,boss',
    numberedLines(200, (id) => `${id},${-id}\n${-id},`),
  );
  const result = await load(file, 'staff', { ...upsert(), context: { log: () => statements++ } });
  expect(result).toMatchObject({ updated: 200, inserted: 200 });
  expect(statements).toBeLessThan(40);
});

test('an append to a partition moves the identity of the table above', async () => {
  await db.run(`CREATE TABLE whole (v text, id int GENERATED BY DEFAULT AS IDENTITY) PARTITION BY RANGE (id);
    CREATE TABLE part PARTITION OF whole DEFAULT`);
  await load(csv('id,v', '40,a'), 'part', { target: { mode: 'append' } });
  expect(await db.value('INSERT INTO whole DEFAULT VALUES RETURNING id')).toBe('41');
});

test.each(['serial', 'int GENERATED BY DEFAULT AS IDENTITY'])(
  'an append through views moves the sequence of a %s column',
  async (type) => {
    await db.run(`DROP TABLE IF EXISTS base CASCADE; CREATE TABLE base (v text, id ${type});
    CREATE VIEW renamed AS SELECT id AS code, v FROM base WHERE id < 10; CREATE VIEW top AS SELECT v, code FROM renamed`);
    await load(csv('code,v', '40,a'), 'top', { target: { mode: 'append' } });
    expect(await db.value('INSERT INTO base DEFAULT VALUES RETURNING id')).toBe('41');
  },
);

test('shows progress while it updates and while it inserts', async () => {
  await db.run(
    "CREATE TABLE big (id int PRIMARY KEY, v text); INSERT INTO big SELECT generate_series(1, 20000), 'old'",
  );
  const seen = [];
  let stage = '';
  function progress(update) {
    stage = update.stage ?? stage;
    if (stage === 'merging' && update.rows !== undefined) seen.push(update.rows);
  }
  await load(
    csv(
      'id,v',
      numberedLines(45_000, (id) => `${id},v${id}`),
    ),
    'big',
    { ...upsert(), context: { progress } },
  );
  expect(seen).toEqual([0, 10_000, 20_000, 30_000, 40_000, 45_000]);
  expect(await db.value("SELECT count(*) FROM big WHERE v = 'v' || id")).toBe('45000');
});

test('sets unchanged rows aside among converted values, repeated keys and a row that the table refuses', async () => {
  await db.run(`CREATE TABLE sifted (id int PRIMARY KEY, staged int4range, source text CHECK (source <> 'bad'));
    INSERT INTO sifted SELECT n, '[1,3)', 'old' FROM generate_series(1, 4) n`);
  const lines = [
    '1,"[1,2]",old',
    '2,"[1,9)",old',
    '3,"[1,3)",old',
    '3,"[1,3)",new',
    '4,"[1,3)",new',
    '4,"[1,3)",bad',
    '5,,new',
  ];
  const file = csv('id,staged,source', ...lines);
  await expect(load(file, 'sifted', upsert())).rejects.toMatchObject({
    code: 'duplicate_key',
    details: { rows: [3, 4] },
  });
  const result = await load(file, 'sifted', upsert({ keepDuplicate: 'last', rejects: folder.path('sifted.csv') }));
  expect(result).toMatchObject({ unchanged: 1, updated: 3, inserted: 1, skipped: 1, rejected: 1 });
  expect(await db.value("SELECT string_agg(concat(id, staged, source), ' ' ORDER BY id) FROM sifted")).toBe(
    '1[1,3)old 2[1,9)old 3[1,3)new 4[1,3)new 5new',
  );
});

test('updates every row whose stored bytes differ, even where the values are equal, and no other', async () => {
  await db.run(`CREATE TABLE spelled (id int PRIMARY KEY, name varchar(9) ${hasIcu ? 'COLLATE caseless' : ''}, n int, amount numeric, f float8);
    INSERT INTO spelled SELECT id, 'ann', NULLIF(id, 6) * 0, 1.0, 0 FROM generate_series(1, 7) id; UPDATE spelled SET name = NULL WHERE id = 7`);
  const lines = [
    '1,ann,0,1.0,0',
    '2,ANN,0,1.0,0',
    '3,ann,,1.0,0',
    '4,ann,0,1.00,0',
    '5,ann,0,1.0,-0',
    '6,ann,0,1.0,0',
    '7,,0,1.0,0',
  ];
  expect(await load(csv('id,name,n,amount,f', ...lines), 'spelled', upsert())).toMatchObject({
    unchanged: 2,
    updated: 5,
  });
  expect((await all('spelled')).map((row) => row.join())).toEqual(lines);
});

test.each([
  ['real', ['0', '-0', '1.5', 'NaN', 'Infinity', '']],
  ['float8', ['0', '-0', '1.5', 'NaN', '']],
  ['numeric(5,2)', ['0.00', '1.50', 'NaN', '']],
])('of all pairs of a stored and a new %s, only the equal ones are unchanged', async (type, values) => {
  const pairs = values.flatMap((stored) => values.map((given) => [stored, given]));
  const file = (side) => csv('id,v', ...pairs.map((pair, id) => `${id},${pair[side]}`));
  await db.run(`DROP TABLE IF EXISTS paired; CREATE TABLE paired (id int PRIMARY KEY, v ${type})`);
  await load(file(0), 'paired', upsert());
  expect(await load(file(1), 'paired', upsert())).toMatchObject({ unchanged: values.length });
  expect((await all('paired')).map(([, value]) => value ?? '')).toEqual(pairs.map(([, given]) => given));
});

test('a key that is repeated only in a row that the filter drops, or is too long for an index, is no duplicate', async () => {
  await db.run('CREATE TABLE worded (word text, part int, n int, PRIMARY KEY (word, part))');
  const file = csv('word,part,n', 'a,1,1', 'a,1,0', 'a,2,3', `${randomBytes(9000).toString('hex')},1,4`);
  const result = await load(file, 'worded', upsert({ where: 'n > 0', rejects: folder.path('worded.csv') }));
  expect(result).toMatchObject({ inserted: 2, filtered: 1, rejected: 1 });
});

test.each([
  ['n', (n) => n, true],
  ['n', (n) => (n * 389) % 1009, false],
  ['md5(n::text)', (n) => n, false],
])('joins by an index of the staged keys only if both sides are in order (%#)', async (order, keyOf, keeps) => {
  await db.run(`DROP TABLE IF EXISTS ordered; CREATE TABLE ordered (id int PRIMARY KEY, v text);
    INSERT INTO ordered SELECT n, 'a' FROM generate_series(0, 1009) n ORDER BY ${order}; ANALYZE ordered`);
  const logged = [];
  const context = { log: ({ message }) => logged.push(message) };
  const file = csv(
    'id,v',
    numberedLines(1000, (n) => `${keyOf(n)},${n > 10 ? 'a' : 'b'}`),
  );
  expect(await load(file, 'ordered', { ...upsert(), context })).toMatchObject({ updated: 10, unchanged: 990 });
  expect(logged.includes('RELEASE sluice_keys')).toBe(keeps);
});

test('an upsert needs no right to read pg_stats', async () => {
  await db.run("CREATE TABLE guarded (id int PRIMARY KEY, v text); INSERT INTO guarded VALUES (1, 'a')");
  await db.asAdmin('REVOKE SELECT ON pg_stats FROM PUBLIC');
  onTestFinished(() => db.asAdmin('GRANT SELECT ON pg_stats TO PUBLIC'));
  expect(await load(csv('id,v', '1,b', '2,c'), 'guarded', upsert())).toMatchObject({ updated: 1, inserted: 1 });
  await expect(load(csv('id,v', '3,b', '3,c'), 'guarded', upsert())).rejects.toMatchObject({ code: 'duplicate_key' });
});
