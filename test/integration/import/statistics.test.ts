import { expect, test } from 'vitest';
import { testContexts } from '../../support/context.ts';
import { freshDatabase } from '../../support/database.ts';
import { freshFolder } from '../../support/folder.ts';
import { csvWriter, importer } from '../../support/import.ts';

const db = await freshDatabase();
const load = importer(db, testContexts());
const lines = Array.from({ length: 3000 }, (_, id) => `${id},${id % 2 ? 'odd' : 'even'}`);
const file = csvWriter(freshFolder())('id,Odd or even', ...lines);
const COLUMNS = '(id int, "Odd or even" text)';
const append = { target: { mode: 'append' } };

/** A full sample gives the histogram 101 bounds. */
const bounds = (table) =>
  db.value(`SELECT max(cardinality(histogram_bounds)) FROM pg_stats WHERE tablename = '${table}' AND attname = 'id'`);

test('gives a first load statistics from a small sample, and leaves autovacuum its reason to take a full one', async () => {
  await db.run(`CREATE TABLE sampled ${COLUMNS}`);
  await load(file, 'sampled', append);
  const seen = `SELECT reltuples, n_distinct FROM pg_class JOIN pg_stats ON tablename = relname
    WHERE relname = 'sampled' AND attname = 'Odd or even'`;
  expect(await db.rows(seen)).toEqual([['3000', '2']]);
  const state = async () =>
    db.value(`SELECT autoanalyze_count > 0 OR (n_mod_since_analyze = 3000 AND ${await bounds('sampled')} = 4)
      FROM pg_stat_user_tables WHERE relname = 'sampled'`);
  await expect.poll(state).toBe('t');

  await load(file, 'sampled', append);
  expect(await bounds('sampled')).toBe('101');
});

test.each([
  ['unvacuumed', `${COLUMNS} WITH (autovacuum_enabled = off)`],
  ['parted', `${COLUMNS} PARTITION BY RANGE (id); CREATE TABLE rest PARTITION OF parted DEFAULT`],
  ['parent', `${COLUMNS}; CREATE TABLE heir () INHERITS (parent)`],
  ['indexed', `${COLUMNS}; CREATE INDEX ON indexed ((id + 1))`],
])('takes a full sample at once of the %s table', async (table, definition) => {
  await db.run(`CREATE TABLE ${table} ${definition}`);
  await load(file, table, append);
  expect(await bounds(table)).toBe('101');
});
