import { copyFileSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { resultText } from '../../../core/cli/report-text.ts';
import { saying } from '../../support/advice.ts';
import { failureOf } from '../../support/export.ts';
import { contentsOf, dumpOf, schemaBench, stateOf } from './bench.ts';

const { from, to, folder, define, archive, restore, copy } = await schemaBench();
const FILE = '_definitions.sluice.json';

const namesIn = async (schema, kinds = 'rpS') =>
  (
    await to.rows(
      'SELECT relname FROM pg_class WHERE relnamespace = to_regnamespace($1) AND strpos($2, relkind::text) > 0 ORDER BY 1',
      [schema, kinds],
    )
  ).flat();
const constraintsOf = async (table) =>
  (
    await to.rows("SELECT conname FROM pg_constraint WHERE conrelid = $1::regclass AND contype <> 'n' ORDER BY 1", [
      table,
    ])
  ).flat();

function edit(path, change) {
  const definitions = JSON.parse(readFileSync(path + FILE, 'utf8'));
  change(definitions);
  writeFileSync(path + FILE, JSON.stringify(definitions));
}

describe('the stored form', async () => {
  await define(
    'small',
    "CREATE TABLE t (id serial PRIMARY KEY, a text DEFAULT 'x'); INSERT INTO t (a) VALUES ('a'), ('b')",
  );

  test('is applied only when asked for', async () => {
    const result = await restore((await archive('small')).path, 'plain', { definitions: undefined });
    expect(result.definitions).toBeUndefined();
    expect(await namesIn('plain')).toEqual(['t']);
    expect(await to.value('SELECT count(*) FROM pg_attrdef WHERE adrelid = $1::regclass', ['plain.t'])).toBe('0');
  });

  test('goes with files of any format', async () => {
    await restore((await archive('small', { format: 'CSVWithNames' })).path, 'from_csv');
    expect(await stateOf(to, 'from_csv')).toEqual(await stateOf(from, 'small'));
  });

  test.each([
    ['Parquet', ['even']],
    ['Avro', []],
  ])("in %s gives back the zeros at a numeric's end", async (format, decimals) => {
    const schema = `zeros_${format}`;
    await define(
      schema,
      `CREATE TYPE pair AS (n numeric, k int); CREATE TABLE t (even numeric, a numeric, l numeric[], p pair);
      INSERT INTO t VALUES (1.50, 1.50, '{1.0,1}', '(1.50,1)'), (2.25, 2.5, NULL, '(2.5,1)')`,
    );
    const { path, notes } = await archive(schema, { format });
    await restore(path, schema);
    expect(await contentsOf(to, schema)).toEqual(await contentsOf(from, schema));
    const asText = notes.map(
      (note) => /"(\w+)" is written as .*zeros/.exec(JSON.stringify(note).replaceAll('\\', ''))?.[1],
    );
    expect(['even', 'a', 'l', 'p'].filter((name) => !asText.includes(name))).toEqual(decimals);
  });

  test.each(['CSV', 'TSV', 'XLSX', 'Native'])(
    'in %s has names that a header would lose, and empty tables',
    async (format) => {
      const schema = `spaces_${format}`;
      await define(
        schema,
        `CREATE TABLE lone AS SELECT 'x' AS " "; CREATE TABLE empty (" " int);
      CREATE TABLE alike AS SELECT 1 AS "a ", 2 AS a, 3 AS " ", 4 AS c3`,
      );
      await restore((await archive(schema, { format })).path, schema);
      expect(await contentsOf(to, schema)).toEqual(await contentsOf(from, schema));
    },
  );

  test('stops at a value with a remedy that such a job takes', async () => {
    await define('nulls', "CREATE TABLE a (n int); CREATE TABLE b AS SELECT 'null'::jsonb AS j");
    const error = await failureOf(archive('nulls', { format: 'JSONEachRow' }));
    expect(error).toMatchObject({ hint: saying('--exclude-tables b '), details: { fixes: [] } });
  });

  test('of version 1 opens', async () => {
    folder.write('stored/orders.csv', 'id,state,price,doubled\n7,paid,1.50,3.00\n');
    copyFileSync('test/fixtures/stored/definitions-v1.json', folder.path(`stored/${FILE}`));
    await restore(folder.path('stored'), 'stored');
    await to.run('INSERT INTO stored.orders (price) VALUES (2)');
    expect(await to.rows('SELECT *, tableoid::regclass FROM stored.orders ORDER BY id')).toEqual([
      ['7', 'paid', '1.50', '3.00', 'stored.orders_early'],
      ['8', 'open', '2.00', '4.00', 'stored.orders_early'],
    ]);
    expect(await namesIn('stored', 'I')).toEqual(['orders_open', 'orders_pkey']);
  });

  test.each([
    ['is missing', (path) => rmSync(path + FILE), `has no ${FILE}`],
    ['is cut short', (path) => writeFileSync(path + FILE, '{"version": 1'), 'is damaged'],
    ['is of a later version', (path) => edit(path, (all) => Object.assign(all, { version: 2 })), 'a later release'],
    [
      'has a table without a file',
      (path) => edit(path, ({ tables }) => tables.push({ ...tables[0], name: 'gone' })),
      'no file for it',
    ],
    [
      'has two statements in one',
      (path) =>
        edit(path, ({ tables }) => Object.assign(tables[0].constraints[0], { definition: 'UNIQUE (id); COMMIT' })),
      'multiple commands',
    ],
    [
      'has a key that the rows break',
      (path) => edit(path, ({ tables }) => Object.assign(tables[0].constraints[0], { definition: 'CHECK (id > 1)' })),
      't_pkey',
    ],
  ])('stops the job, with nothing made, if it %s', async (_, spoil, words) => {
    const { path } = await archive('small');
    spoil(path);
    expect((await failureOf(restore(path, 'spoiled'))).message).toContain(words);
    expect(await to.value("SELECT to_regnamespace('spoiled')")).toBe(null);
  });

  test('is shown by Check, in the text and in the report, and none of it runs', async () => {
    await to.run('CREATE SEQUENCE witness');
    const { path } = await archive('small');
    const definition = "CHECK (nextval('public.witness') > 0)";
    edit(path, ({ tables }) => Object.assign(tables[0].constraints[0], { kind: 'check', definition }));
    const report = folder.path('report.md');
    const result = await restore(path, 'unrun', { check: true, report });
    expect(resultText(result)).toContain(definition);
    expect(readFileSync(report, 'utf8')).toContain(definition);
    expect(await to.value('SELECT is_called FROM witness')).toBe('f');
  });
});

describe('what is left out', async () => {
  const TWICE = "CREATE FUNCTION twice(int) RETURNS int IMMUTABLE LANGUAGE sql AS 'SELECT 2 * $1'";
  await define(
    'rich',
    `${TWICE}; CREATE EXTENSION citext;
    CREATE FUNCTION touch() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NEW; END';
    CREATE TABLE plain (id int); INSERT INTO plain VALUES (1);
    CREATE TABLE needy (id int CHECK (twice(id) > 0), mail citext); INSERT INTO needy VALUES (1, 'A');
    CREATE VIEW seen AS TABLE plain; CREATE MATERIALIZED VIEW kept AS TABLE plain;
    CREATE TRIGGER touched BEFORE UPDATE ON plain FOR EACH ROW EXECUTE FUNCTION touch();
    CREATE POLICY mine ON plain USING (true); GRANT SELECT ON plain TO PUBLIC`,
  );

  test('is listed by name, by an export and by a copy', async () => {
    const leftOut = [
      'extension citext',
      'function rich.touch()',
      'function rich.twice(integer)',
      'materialized view rich.kept',
      'view rich.seen',
      'grants to PUBLIC on rich.plain',
      'policy mine on rich.plain',
      'trigger touched on rich.plain',
    ];
    expect((await archive('rich')).definitions).toEqual({ leftOut });
    const result = await copy('rich', 'poor', { excludeTables: ['needy'] });
    expect(resultText(result)).toContain(`Left out of the definitions: ${leftOut.join('; ')}.`);
  });

  test('stops a table that needs it before any row moves, until the target has it', async () => {
    const rows = [];
    const error = await failureOf(copy('rich', 'needs', { given: { progress: (now) => rows.push(now.rows ?? 0) } }));
    expect(error.message).toBe(
      'The table needs.needy needs the function needs.twice and the extension citext, which the target lacks.',
    );
    expect(Math.max(...rows)).toBe(0);
    expect(await to.value("SELECT to_regnamespace('needs')")).toBe(null);

    await define('needs', `${TWICE}; CREATE EXTENSION citext SCHEMA public`, to);
    await copy('rich', 'needs');
    expect(await to.value("SELECT id FROM needs.needy WHERE mail = 'a'")).toBe('1');
  });

  test('stops as early for a function of the right name and other arguments', async () => {
    await define('unlike', "CREATE FUNCTION twice(date) RETURNS int IMMUTABLE LANGUAGE sql AS 'SELECT 2'", to);
    await define('indexed', `${TWICE}; CREATE TABLE t AS SELECT 1 AS id; CREATE INDEX ON t (twice(id))`);
    const rows = [];
    const error = await failureOf(
      copy('indexed', 'unlike', { given: { progress: (now) => rows.push(now.rows ?? 0) } }),
    );
    expect(error.message).toContain('twice(integer) does not exist');
    expect(Math.max(...rows)).toBe(0);
  });
});

describe('some of the tables', async () => {
  await define(
    'family',
    `CREATE TYPE used AS ENUM ('a'); CREATE TYPE other AS ENUM ('b');
    CREATE TABLE owners (id serial PRIMARY KEY, o other); INSERT INTO owners (o) VALUES ('b');
    CREATE TABLE animals (id serial, owner int REFERENCES owners, u used CHECK (u IS NOT NULL));
    CREATE TABLE cats (lives int) INHERITS (animals);
    INSERT INTO animals (owner, u) VALUES (1, 'a'); INSERT INTO cats (u, lives) VALUES ('a', 9)`,
  );

  test('come with the types that they use, and without a key to a table that stays behind', async () => {
    const { definitions } = await restore((await archive('family')).path, 'some', { tables: ['animals'] });
    expect(await namesIn('some')).toEqual(['animals', 'animals_id_seq']);
    expect(await to.rows('SELECT to_regtype(\'"some".used\'), to_regtype(\'"some".other\')')).toEqual([
      ['"some".used', null],
    ]);
    expect(await to.rows('TABLE "some".animals')).toEqual([['1', '1', 'a']]);
    expect(definitions.leftOut).toEqual([
      'foreign key animals_owner_fkey on family.animals, since family.owners is not among the tables',
    ]);
  });

  test('a child without its parent has as its own what it inherited', async () => {
    const { definitions } = await copy('family', 'orphan', { tables: ['cats'] });
    expect(await to.rows("INSERT INTO orphan.cats (u) VALUES ('a') RETURNING id")).toEqual([['3']]);
    expect(await constraintsOf('orphan.cats')).toEqual(['animals_u_check']);
    expect(definitions.leftOut).toEqual(['the link of family.cats to its parent family.animals']);
  });

  test('a child keeps a check that its parent lost with a column', async () => {
    await define(
      'shed',
      'CREATE TABLE up (a int CONSTRAINT positive CHECK (a > 0), b int); CREATE TABLE down () INHERITS (up); ALTER TABLE ONLY up DROP a',
    );
    await copy('shed', 'shed');
    expect(await constraintsOf('shed.down')).toEqual(['positive']);
  });

  test('a refresh does not turn back a sequence that a table outside the job draws from', async () => {
    await copy('family', 'shared');
    await to.run("INSERT INTO shared.cats (u) VALUES ('a'), ('a')");
    await copy('family', 'shared', { mode: 'replace', excludeTables: ['cats'] });
    expect((await contentsOf(to, 'shared')).animals_id_seq).toBe('5');
    expect(await to.value('SELECT count(*) FROM shared.cats')).toBe('3');
  });
});

describe('a refresh after the source has changed', () => {
  const TABLES = `CREATE TYPE state AS ENUM ('a'); CREATE TABLE up (id serial PRIMARY KEY, s state);
    CREATE TABLE down (up int REFERENCES up); CREATE TABLE apart (id int);
    INSERT INTO up (s) VALUES ('a'); INSERT INTO down VALUES (1)`;

  test('makes again what differs, and what points to it', async () => {
    await define('moving', TABLES);
    await copy('moving', 'moving');
    await from.run("ALTER TYPE moving.state ADD VALUE 'b' BEFORE 'a'");
    await from.run("ALTER TABLE moving.up ADD n int DEFAULT 4; INSERT INTO moving.up (s) VALUES ('b')");
    const { definitions } = await copy('moving', 'moving', { mode: 'replace' });
    expect(definitions.rebuilt).toEqual(['moving.down', 'moving.state', 'moving.up']);
    expect(await stateOf(to, 'moving')).toEqual(await stateOf(from, 'moving'));
  });

  test("keeps a table that one of the target's views stands on, and says so", async () => {
    await define('viewed', TABLES);
    await copy('viewed', 'viewed');
    await to.run('CREATE VIEW viewed.mine AS TABLE viewed.up');
    await from.run("CREATE INDEX ON viewed.up (s); INSERT INTO viewed.up (s) VALUES ('a')");
    const { definitions } = await copy('viewed', 'viewed', { mode: 'replace' });
    expect(definitions.differing).toEqual([{ name: 'viewed.up', reason: 'view viewed.mine depends on it' }]);
    expect(await to.value('SELECT count(*) FROM viewed.mine')).toBe('2');
  });

  test('keeps a table that has a column, a constraint or a parent of its own, and says why if the rows then do not fit', async () => {
    await define('added', `${TABLES}; CREATE TABLE heir () INHERITS (apart)`);
    await copy('added', 'added');
    await to.run(
      "ALTER TABLE added.up ADD note text DEFAULT 'n'; ALTER TABLE added.down ADD CONSTRAINT once UNIQUE (up)",
    );
    await from.run("COMMENT ON TABLE added.heir IS 'Changed'");
    const before = await dumpOf(to, 'added');
    const { definitions } = await copy('added', 'added', { mode: 'replace', excludeTables: ['apart'] });
    expect(definitions.differing).toEqual([
      { name: 'added.down', reason: 'it would lose constraint once' },
      { name: 'added.heir', reason: 'it would lose its parent apart' },
      { name: 'added.up', reason: 'it would lose column note' },
    ]);
    await from.run('ALTER TABLE added.down ADD n int');
    const { hint } = await failureOf(copy('added', 'added', { mode: 'replace' }));
    expect(JSON.stringify(hint)).toContain('since it would lose constraint once');
    expect(await dumpOf(to, 'added')).toBe(before);
  });

  test('gives a table that it makes again the plain indexes that only the target had', async () => {
    await define(
      'tuned',
      'CREATE TABLE t (id int) PARTITION BY LIST (id); CREATE TABLE p PARTITION OF t DEFAULT; INSERT INTO t VALUES (1)',
    );
    await copy('tuned', 'tuned');
    const indexes = 'CREATE INDEX whole ON tuned.t (id); CREATE INDEX part ON tuned.p ((id + 1))';
    await to.run(indexes);
    await from.run('ALTER TABLE tuned.t ADD n int');
    expect((await copy('tuned', 'tuned', { mode: 'replace' })).definitions.rebuilt).toEqual(['tuned.t']);
    await from.run(indexes);
    expect(await stateOf(to, 'tuned')).toEqual(await stateOf(from, 'tuned'));
  });

  test("does not put the rows through the source's triggers a second time, but through the target's own", async () => {
    const sql = `CREATE TABLE log (id serial PRIMARY KEY); CREATE TABLE t (n int) PARTITION BY LIST (n); CREATE TABLE p PARTITION OF t DEFAULT;
      CREATE FUNCTION bump() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN INSERT INTO fired.log DEFAULT VALUES; NEW.n = NEW.n + 1; RETURN NEW; END';
      CREATE TRIGGER shared BEFORE INSERT ON t FOR EACH ROW EXECUTE FUNCTION bump(); INSERT INTO t VALUES (1)`;
    for (const db of [from, to]) await define('fired', sql, db);
    const { definitions, notes } = await copy('fired', 'fired', { mode: 'replace' });
    expect([definitions.unfired, notes]).toEqual([['shared on fired.t'], undefined]);
    expect(await stateOf(to, 'fired')).toEqual(await stateOf(from, 'fired'));

    await to.run("ALTER TRIGGER shared ON fired.t RENAME TO own; SELECT setval('fired.log_id_seq', 7)");
    expect((await copy('fired', 'fired', { mode: 'replace' })).notes[0]).toContain('fired.t ran');
    expect(await to.rows("SELECT n, nextval('fired.log_id_seq') FROM fired.t")).toEqual([['3', '9']]);
  });

  test('that fails leaves tables, types and sequences as they were', async () => {
    await define('failing', TABLES);
    await copy('failing', 'failing');
    await to.run("SELECT setval('failing.up_id_seq', 50)");
    const before = await stateOf(to, 'failing');
    await from.run('ALTER TABLE failing.apart ADD n int');
    await failureOf(copy('failing', 'failing', { mode: 'replace', after: ['SELECT 1 / 0'] }));
    expect(await stateOf(to, 'failing')).toEqual(before);
  });
});

describe('names', () => {
  test("of the schema's own objects may be those of PostgreSQL's", async () => {
    await define(
      'shadows',
      `CREATE TYPE point AS (x int); CREATE DOMAIN text AS int; CREATE TABLE pg_class (p shadows.point, q pg_catalog.point,
      t shadows.text, u pg_catalog.text DEFAULT 'u'); INSERT INTO shadows.pg_class VALUES (ROW(1), '(1,2)', 3)`,
    );
    await copy('shadows', 'shaded');
    expect(await stateOf(to, 'shaded')).toEqual(await stateOf(from, 'shadows'));
  });

  test('in other schemas stay there, but for partitions, which come into a schema of another name', async () => {
    await define('common', "CREATE TYPE size AS ENUM ('s')");
    await define(
      'spread',
      `CREATE TABLE t (id int PRIMARY KEY, s common.size) PARTITION BY LIST (id);
      CREATE TABLE common.part PARTITION OF t DEFAULT; INSERT INTO t VALUES (1, 's')`,
    );
    await copy('spread', 'gathered');
    expect(await to.rows('SELECT tableoid::regclass, pg_typeof(s) FROM gathered.t')).toEqual([
      ['gathered.part', 'common.size'],
    ]);
    await copy('spread', 'spread');
    for (const schema of ['spread', 'common']) expect(await dumpOf(to, schema)).toBe(await dumpOf(from, schema));
  });

  test.each(
    [
      ['a table', 'CREATE TABLE t ()', 'The table crowded0.t already exists.'],
      ['a type that differs', "CREATE TYPE e AS ENUM ('z')", 'The type crowded1.e exists with another definition.'],
      [
        "another table's sequence",
        'CREATE TABLE t (id serial); ALTER TABLE t RENAME TO old',
        'The sequence crowded2.t_id_seq exists, and belongs to the table old.',
      ],
    ].map((each, at) => [...each, `crowded${at}`]),
  )('that %s has in the target stop the job', async (_, sql, message, schema) => {
    await define(schema, "CREATE TYPE e AS ENUM ('a'); CREATE TABLE t (id serial, e e)");
    await define(schema, sql, to);
    expect(await failureOf(copy(schema, schema))).toMatchObject({ code: 'target_exists', message });
  });
});
