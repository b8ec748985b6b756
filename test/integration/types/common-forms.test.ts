import fc from 'fast-check';
import { expect, test } from 'vitest';
import { testContexts } from '../../support/context.ts';
import { freshDatabase } from '../../support/database.ts';
import { freshFolder } from '../../support/folder.ts';
import { csvWriter, importer, numberedLines } from '../../support/import.ts';
import { fieldOf, nearlyCommonCells } from './common-cells.ts';

const RUNS = Number(process.env.SLUICE_CELLS ?? 120);
const db = await freshDatabase();
const load = importer(db, testContexts());
const csv = csvWriter(freshFolder());

test.each([
  ['int4range', ['empty', '', '(,)', '[,]', '[-2147483648,2147483647)', '("1","5"]', '[3,3)']],
  ['int8range', ['[-9223372036854775808,9007199254740993]']],
  ['numrange', ['(1.500,1234.567]', '[-0.0,123456789012345678901234567890.10)']],
  ['daterange', ['[2024-01-01,infinity]', '("0044-03-15 BC",)']],
  ['tsrange', ['(-infinity,"2024-01-01 01:02:03.000004")']],
  ['tstzrange', ['["2024-01-01 00:00:00+05:30",)', '[2024-01-01 09:00,2024-01-02)']],
  ['tsvector', ['', "a:1A 'it''s':2,16383", "'\\\\':1C,2B 'a' 'ab' 'é表':3D", "it's"]],
])('the common form of %s is stored and counted as its text is', async (type, common) => {
  const stored = (value) =>
    db.client.query(`SELECT $1::${type}::text AS text, pg_column_size($1::${type}) AS size`, [value]).then(
      ({ rows }) => rows[0],
      () => undefined,
    );
  for (const text of [...common, ...fc.sample(nearlyCommonCells(type), { seed: 3, numRuns: RUNS })]) {
    const binary = await fieldOf(text, type, true);
    const value = binary && (await stored(binary.value));
    if (common.includes(text)) expect(value, text).toBeDefined();
    if (!value) continue;
    const spelled = await fieldOf(text, type, false);
    expect([value, binary.readings], text).toEqual([await stored(spelled.value?.toString()), spelled.readings]);
  }
});

const rowsThen = (last) =>
  csv(
    'id,span,words',
    numberedLines(20_000, (id) => `${id},"[${id},${id + 1}]",a b:2`),
    last,
  );

async function loadLogged(file) {
  await db.run('DROP TABLE IF EXISTS t; CREATE TABLE t (id int, span int4range, words tsvector)');
  const logged = [];
  const context = { log: ({ message }) => logged.push(message) };
  const result = await load(file, 't', { target: { mode: 'append' }, context });
  return { rows: result.rows, staged: logged.some((sql) => sql.startsWith('COPY "pg_temp"')) };
}

test.each([
  ['0,"[1,2)",a b', false],
  ['0," [1, 2)",a b', true],
  ['0,"[1,2)",b a a', true],
])('with a last row of %s, whether the rows are staged is %s', async (last, staged) => {
  expect(await loadLogged(rowsThen(last))).toEqual({ rows: 20_001, staged });
  expect(await db.rows('SELECT span, words, (SELECT count(*) FROM t) FROM t WHERE id < 2 ORDER BY id')).toEqual([
    ['[1,2)', "'a' 'b'", '20001'],
    ['[1,3)', "'a' 'b':2", '20001'],
  ]);
});

test.each([
  ['an identity', 'int GENERATED ALWAYS AS IDENTITY', ''],
  ['a default', "text DEFAULT '0' || nextval('numbers')", ''],
  ['a trigger', 'int', 'CREATE TRIGGER numbering BEFORE INSERT ON n FOR EACH ROW EXECUTE FUNCTION numbering()'],
])('a range that only the server reads costs %s no numbers', async (_, type, trigger) => {
  await db.run(`DROP TABLE IF EXISTS n; DROP SEQUENCE IF EXISTS numbers; CREATE SEQUENCE numbers;
    CREATE OR REPLACE FUNCTION numbering() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN NEW.number = nextval('numbers'); RETURN NEW; END$$;
    CREATE TABLE n (number ${type}, id int, span int4range, words tsvector); ${trigger}`);
  // The server has taken some blocks by the time the last is read.
  const spans = csv(
    'id,span,words',
    numberedLines(2000, (id) => `${id},"[1,2)",${'a'.repeat(1500)}`),
    '0,"[1, 2)",a',
  );
  await load(spans, 'n', { target: { mode: 'append' } });
  expect(await db.rows('SELECT min(number::int), max(number::int) FROM n')).toEqual([['1', '2001']]);
});

test.each([
  ['0,"[2,1)",a', 'span', 'value_does_not_fit'],
  ['0,"[1.0,2)",a', 'span', 'value_does_not_fit'],
  ['0,"[1,2)",a:20000', 'words', 'value_would_change'],
])('the row %s stops the job with its place', async (row, column, code) => {
  await expect(loadLogged(csv('id,span,words', '1,empty,a', row))).rejects.toMatchObject({
    code,
    details: { row: 2, column },
  });
  expect(await db.value('SELECT count(*) FROM t')).toBe('0');
});
