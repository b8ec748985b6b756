import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { testContexts } from '../../support/context.ts';
import { freshDatabase } from '../../support/database.ts';
import { freshFolder } from '../../support/folder.ts';
import { csvWriter, importer, numberedLines } from '../../support/import.ts';

const db = await freshDatabase();
const load = importer(db, testContexts());
const folder = freshFolder();

const csv = csvWriter(folder);

const ROWS = 40_000;
/** Its last row is past the sample, and past several blocks. */
const endingIn = (last) =>
  csv(
    'n,v',
    numberedLines(ROWS, (n) => `${n},${n < ROWS ? 1 : last}`),
  );
const lacking = folder.write(
  'lacking.jsonl',
  Array.from({ length: ROWS }, (_, at) => `{"n":${at + 1}${at + 1 < ROWS ? ',"v":1' : ''}}\n`).join(''),
);

test.each([
  ['a survey', 'serial', endingIn('NULL'), {}],
  ['a wider type', 'int GENERATED ALWAYS AS IDENTITY', endingIn('3000000000'), { evolve: true }],
  ['a default', 'bigserial', lacking, {}],
])('a new sequence numbers the rows from its start, though the last calls for %s', async (_, type, file, target) => {
  await db.run(`DROP TABLE IF EXISTS t; CREATE TABLE t (id ${type}, n int, v int DEFAULT 7)`);
  await load(file, 't', { target: { mode: 'append', ...target } });
  expect(await db.value('SELECT count(*) FROM t WHERE id = n')).toBe(`${ROWS}`);
});

async function isStaged(file) {
  const messages = [];
  await load(file, 't', { target: { mode: 'append' }, context: { log: ({ message }) => messages.push(message) } });
  return messages.some((message) => message.startsWith('COPY "pg_temp"'));
}

test('so does one that the role may not look at, whose later loads are not staged', async () => {
  await db.run(`DROP TABLE IF EXISTS t; CREATE TABLE t (id int GENERATED ALWAYS AS IDENTITY, n int, v int);
    REVOKE ALL ON SEQUENCE t_id_seq FROM tester`);
  expect(await isStaged(endingIn('NULL'))).toBe(true);
  expect(await db.value('SELECT count(*) FROM t WHERE id = n')).toBe(`${ROWS}`);
  expect(await isStaged(endingIn('1'))).toBe(false);
});

test('so does such a one in a job that replaces several tables', async () => {
  await db.run(`DROP TABLE IF EXISTS t; CREATE TABLE t (id int GENERATED ALWAYS AS IDENTITY, n int, v int);
    REVOKE ALL ON SEQUENCE t_id_seq FROM tester; CREATE TABLE other (n int)`);
  const files = [folder.write('t.csv', readFileSync(endingIn('NULL'))), folder.write('other.csv', 'n\n1\n')];
  await load(files, undefined, { target: { kind: 'schema', mode: 'replace' } });
  expect(await db.value('SELECT count(*) FROM t WHERE id = n')).toBe(`${ROWS}`);
});

test('records that may lack only values without a default are not staged', async () => {
  await db.run('DROP TABLE IF EXISTS t; CREATE TABLE t (id serial, n int, v int)');
  expect(await isStaged(folder.write('few.jsonl', '{"n":1,"v":1}\n{"n":2}\n'))).toBe(false);
});

test('a replace that begins again warns of its lock once', async () => {
  await db.run('DROP TABLE IF EXISTS t; CREATE TABLE t (n int, v int)');
  const messages = [];
  const context = { log: ({ message }) => messages.push(message) };
  await load(endingIn('NULL'), 't', { target: { mode: 'replace' }, context });
  expect(messages.filter((message) => message.startsWith('Readers of'))).toHaveLength(1);
});
