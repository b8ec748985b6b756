import { execFileSync } from 'node:child_process';
import { afterAll, expect, test } from 'vitest';
import { describeQuery, findRelation, listObjects, serverFacts } from '../../../core/postgres/catalog.ts';
import { connect } from '../../../core/postgres/connect.ts';
import { previewDatabase } from '../../../core/postgres/preview.ts';
import { recordLeftover } from '../../../core/stores/journal.ts';
import { testContexts } from '../../support/context.ts';
import { freshDatabase } from '../../support/database.ts';

const db = await freshDatabase();
const newContext = testContexts();
const session = await connect(db.url, newContext());
afterAll(() => session.close());

await db.run(`CREATE SCHEMA "My shop"; CREATE TYPE "My shop".state AS ENUM ('new', 'done'); CREATE DOMAIN price AS numeric(8,2);
  CREATE TYPE item AS (cost price, state "My shop".state);
  CREATE TABLE "My shop"."a.b" (gone text, n integer GENERATED ALWAYS AS IDENTITY, code varchar(3), items item[][], PRIMARY KEY (code, n));
  ALTER TABLE "My shop"."a.b" DROP gone; INSERT INTO "My shop"."a.b" (code) VALUES ('x'), (''); CREATE VIEW plain AS SELECT 1 AS one`);

test('describes a table down to the parts of its types', async () => {
  const fields = [
    { name: 'cost', type: { kind: 'domain', base: { name: 'numeric', precision: 8, scale: 2 } } },
    { name: 'state', type: { kind: 'enum', sql: '"My shop".state', labels: ['new', 'done'] } },
  ];
  expect(await findRelation(session, 'My shop."a.b"')).toMatchObject({
    primaryKey: ['code', 'n'],
    columns: [
      { name: 'n', identity: 'always', nullable: false, hasDefault: true },
      { name: 'code', type: { length: 3 } },
      { name: 'items', nullable: true, type: { kind: 'array', dimensions: 2, element: { kind: 'composite', fields } } },
    ],
  });
  expect((await serverFacts(session)).types.map(({ sql }) => sql)).toEqual(['item', 'price', '"My shop".state']);
});

test('lists tables under names that find them again, without waiting for a lock', async () => {
  await db.run('BEGIN; LOCK "My shop"."a.b"');
  const objects = await listObjects(session);
  await db.run('COMMIT');
  expect(objects.map(({ table, kind }) => [table, kind])).toEqual([
    ['"My shop"."a.b"', 'table'],
    ['public.plain', 'view'],
  ]);
  expect((await findRelation(session, objects[0].table)).bytes).toBeGreaterThan(0);
});

test('describes a query without running it', async () => {
  const columns = await describeQuery(session, 'SELECT (1 / (n - 1))::numeric(4,1) AS ratio FROM "My shop"."a.b";');
  expect(columns.map(({ name, type }) => [name, type.sql])).toEqual([['ratio', 'numeric(4,1)']]);
});

test('a preview gives the first rows, and cannot change anything', async () => {
  const preview = (source) => previewDatabase(session, { kind: 'database', ...source }, 2);
  expect((await preview({ table: '"My shop"."a.b"' })).rows).toEqual([
    ['1', 'x', null],
    ['2', '', null],
  ]);
  expect((await preview({ query: 'SELECT generate_series(1, 1000000000);' })).rows).toEqual([['1'], ['2']]);
  for (const query of ['DELETE FROM "My shop"."a.b" RETURNING n', 'SELECT 1; COMMIT; DELETE FROM "My shop"."a.b"']) {
    await expect(preview({ query })).rejects.toMatchObject({ code: 'database_error' });
  }
  expect(await db.value('SELECT count(*) FROM "My shop"."a.b"')).toBe('2');
});

test('connecting drops the hidden tables that the journal lists for a dead process, and no others', async () => {
  const context = newContext();
  const [dead, running, unlisted] = ['a', 'b', 'c'].map((digit) => `_sluice_${digit.repeat(16)}`);
  for (const name of [dead, running, unlisted]) await db.run(`CREATE TABLE ${name} ()`);
  const leftover = (name) => ({ kind: 'table', database: session.server.address, table: `"public"."${name}"` });
  await recordLeftover(leftover(running), context);
  const journal = new URL('../../../core/stores/journal.ts', import.meta.url);
  const record = `await (await import('${journal}')).recordLeftover(${JSON.stringify(leftover(dead))}, ${JSON.stringify({ home: context.home })})`;
  execFileSync(process.execPath, ['--input-type=module', '--eval', record]);
  await (await connect(db.url, context)).close();
  expect(await db.rows("SELECT relname FROM pg_class WHERE relname ~ '^_sluice' ORDER BY 1")).toEqual([
    [running],
    [unlisted],
  ]);
});
