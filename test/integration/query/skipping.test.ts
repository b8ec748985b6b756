import { rmSync } from 'node:fs';
import { basename, join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { openFiles } from '../../../core/sources/files/source.ts';
import { tableOpener } from '../../../core/sources/open.ts';
import { explain } from '../../../core/sources/query/explain.ts';
import { pruneParts } from '../../../core/sources/query/prune-parts.ts';
import { localFile } from '../../../core/stores/local.ts';
import { onNative } from '../../support/context.ts';
import { duckdb } from '../../support/duckdb.ts';
import { field, icebergTable } from '../../support/iceberg-table.ts';
import { files, query, queryBench } from '../../support/query.ts';

const { newContext, folder, sorted, load } = await queryBench();

const explained = (source) => explain(source, tableOpener(newContext()), newContext());

describe('a filter on a sorted Parquet file', () => {
  const shape = { filter: 'n >= 92000 AND r = 0', select: ['n', 'h'] };

  test('imports the rows that DuckDB finds', async () => {
    expect((await load(files(sorted, shape))).values).toEqual(
      await duckdb(`SELECT n, h FROM '${sorted}' WHERE ${shape.filter} ORDER BY n`),
    );
  });

  test.each([
    ['n >= 92000', onNative ? /ReadFromFile/ : /without the engine/],
    ['n >= 91000 + 1000', /ReadFromFile/],
  ])('%s is explained with the row groups and columns that it skips', async (filter, plan) => {
    expect(await explained(files(sorted, { filter, select: ['r'] }))).toEqual({
      plan: expect.stringMatching(plan),
      files: { read: 1, total: 1 },
      rowGroups: { read: 2, total: 10 },
      columns: { read: ['n', 'r'], skipped: ['h'] },
    });
    expect((await explained(files(sorted, { filter: 'r = 3' }))).rowGroups).toEqual({ read: 10, total: 10 });
    expect(await explained(files(sorted, { filter: 'n < 0' }))).toMatchObject({
      files: { read: 0 },
      rowGroups: { read: 0 },
    });
  });

  test('never needs the bytes of the groups that it skips', async () => {
    const file = await localFile(sorted);
    const bytes = await file.read(0, file.size);
    const [[start]] = await duckdb(
      `SELECT min(data_page_offset) FROM parquet_metadata('${sorted}') WHERE row_group_id = 8`,
    );
    const blanked = folder.write('blanked.parquet', Buffer.from(bytes).fill(0xff, 4, Number(start)));
    expect((await load(files(blanked, shape))).rows).toBe(1486);
    await expect(load(files(blanked, { filter: 'n >= 80000' }))).rejects.toThrow();
  });
});

describe('a query', () => {
  test.each([
    ['SELECT r, count(*) FROM t WHERE n >= 92000 GROUP BY r', { read: 2, total: 10 }],
    ['SELECT r AS n FROM t WHERE n >= 92000', undefined],
    ['SELECT r + 1 k FROM t WHERE k > 3', undefined],
  ])('%s is explained with the row groups %j', async (sql, rowGroups) => {
    expect((await explained(query(sql, { t: files(sorted) }))).rowGroups).toEqual(rowGroups);
  });

  test('is explained with the columns that it reads', async () => {
    expect(await explained(query('SELECT count(*), max(n * 2) FROM t', { t: files(sorted) }))).toMatchObject({
      plan: expect.stringContaining('Aggregating'),
      columns: { read: ['t.n'], skipped: ['t.h', 't.r'] },
    });
  });
});

test.each([
  ['n > 25', [2, 3]],
  ['n <= 10 AND r = 1', [0, 1, 3]],
  ['n = 15', [1, 3]],
  ['n BETWEEN 9 AND 5 + 5 AND r > 0', [0, 1, 3]],
  ["h >= 'c'", [2, 3]],
  ['n > 25 OR r = 1', [0, 1, 2, 3]],
  ['n > r', [0, 1, 2, 3]],
  ['n <> 15', [0, 1, 2, 3]],
  ['n > 25 = 0', [0, 1, 2, 3]],
])("the bounds of a lake's files leave, for %s, the files %j", async (filter, kept) => {
  const { columns } = (await openFiles(files(sorted), newContext())).description;
  const ranges = [
    [0, 9, 'a'],
    [10, 19, 'b'],
    [20, 29, 'c'],
  ].map(
    ([min, max, letter]) =>
      new Map([
        ['n', { min: `${min}`, max: `${max}` }],
        ['h', { min: letter, max: `${letter}z` }],
      ]),
  );
  const parts = [...ranges, new Map()].map((bounds) => ({ bounds: () => bounds }));
  expect((await pruneParts(parts, filter, columns, newContext())).map((part) => parts.indexOf(part))).toEqual(kept);
});

test('a filter on an Iceberg table opens only the files whose bounds allow it', async () => {
  const table = icebergTable(folder.path('lake'), [field(1, 'id', 'long')]);
  const bound = (value) => ({ 1: Buffer.from(BigInt64Array.of(BigInt(value)).buffer) });
  const fileOf = (from) =>
    table.file(`SELECT range AS id FROM range(${from}, ${from + 10})`, '{id: 1}', {
      lower: bound(from),
      upper: bound(from + 9),
    });
  const [early, late] = [await fileOf(0), await fileOf(10)];
  await table.commit(early, late);
  rmSync(join(table.root, 'data', basename(early.file_path)));
  const source = files(table.root, { filter: 'id > 17' });
  expect((await explained(source)).files).toEqual({ read: 1, total: 2 });
  expect((await load(source)).values).toEqual([['18'], ['19']]);
});
