import fc from 'fast-check';
import { expect, test } from 'vitest';
import { exportBench } from '../../support/export.ts';

const { db, save, loadLike } = await exportBench();

const UNITS = [...'ab1 ,;|\t"\'\\\n\r#', 'NULL', '\\N', '\\n', '2024-01-31'];
const cell = fc.option(fc.string({ unit: fc.constantFrom(...UNITS), maxLength: 3 }), { freq: 3 });
const tables = fc.sample(
  fc
    .integer({ min: 1, max: 3 })
    .chain((width) => fc.array(fc.array(cell, { minLength: width, maxLength: width }), { minLength: 1 })),
  { seed: 11, numRuns: 12 },
);

for (const [index, rows] of tables.entries()) {
  await db.run(`CREATE TABLE t${index} (${rows[0].map((_, column) => `word_${column} text`)})`);
  for (const row of rows) await db.rows(`INSERT INTO t${index} VALUES (${row.map((_, at) => `$${at + 1}`)})`, row);
}

test.each([
  ['.csv', undefined],
  ['.tsv', undefined],
  ['.tsv', 'TSVWithNames'],
  ['.jsonl', undefined],
])('awkward text exported as %s (%s) imports unchanged with no other option', async (extension, format) => {
  for (const [index, rows] of tables.entries()) {
    const { path } = await save(`t${index}`, extension, { format });
    expect(await db.rows(`SELECT * FROM ${await loadLike(`t${index}`, path, { format })}`)).toEqual(rows);
  }
});

test('a workbook of typed values and awkward text imports unchanged', async () => {
  await db.run(`CREATE TABLE typed AS SELECT * FROM (VALUES
    (1, 9007199254740993, 1.234::float8, date '1900-01-01', timestamp '2024-01-31 23:59:59.999', time '10:30', true, ''),
    (2, -1, 1e-7, '2024-02-29', '1999-12-31 00:00:00.123456', '00:00', false, E'=1+1\\r\\n_x000D_'),
    (3, NULL, NULL, NULL, NULL, NULL, NULL, NULL)) AS v (id, big, ratio, day, at, clock, flag, word)`);
  const copy = await loadLike('typed', (await save('typed', '.xlsx')).path);
  expect(await db.rows(`SELECT * FROM ${copy}`)).toEqual(await db.rows('SELECT * FROM typed'));
});
