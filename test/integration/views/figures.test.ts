import { describe, expect, test, vi } from 'vitest';
import { profileOf } from '../../../core/views/profile.ts';
import { Scan } from '../../../core/views/scan.ts';
import { SourceRows } from '../../../core/views/source-rows.ts';
import { freshDatabase } from '../../support/database.ts';
import { duckdb } from '../../support/duckdb.ts';
import { freshFolder } from '../../support/folder.ts';
import { fileSource, viewBench } from '../../support/views.ts';

/** More than one row group, and more than one chunk of a spool. */
const ROWS = 4200;
const folder = freshFolder();
const db = await freshDatabase();
const { newContext, openView } = viewBench();

await duckdb(`SET TimeZone = 'UTC'; CREATE TABLE t AS SELECT
  i::int AS id,
  9007199254740000 + (i * 7 % 1009)::bigint AS big,
  CASE WHEN i % 11 > 0 THEN ((hash(i, 2) % 200000)::int - 50000) * 0.01 END::decimal(9, 2) AS price,
  CASE i % 500 WHEN 1 THEN 'NaN'::double WHEN 2 THEN 'Infinity'::double WHEN 3 THEN NULL ELSE (hash(i, 3) % 9973)::double / 7 - 300 END AS ratio,
  CASE WHEN i = 77 THEN DATE 'infinity' WHEN i % 13 > 0 THEN DATE '1890-01-01' + (hash(i, 4) % 50000)::int END AS day,
  TIMESTAMP '2024-01-01' + to_microseconds((hash(i, 5) % 8000000000000)::bigint) AS seen,
  ['Zürich', 'ÉVORA', 'it''s {input:Table} \${x} \\', '', NULL, 'lisbon', 'Zürich'][1 + (hash(i, 6) % 7)::int] AS "the ""city""",
  CASE WHEN i % 7 > 0 THEN i % 3 = 0 END AS paid
  FROM range(${ROWS}) r(i)`);
const CITY = 'the "city"';
const city = '"the ""city"""';
await duckdb(`COPY t TO '${folder.path('t.parquet')}' (ROW_GROUP_SIZE 2048); COPY t TO '${folder.path('t.csv')}'`);
await db.run(
  `CREATE TABLE t (id int, big bigint, price numeric(9, 2), ratio float8, day date, seen timestamp, ${city} text, paid bool)`,
);
const columns = await duckdb('SELECT list(COLUMNS(*)::varchar ORDER BY id) FROM t');
await db.rows(
  'INSERT INTO t SELECT * FROM unnest($1::int[], $2::bigint[], $3::numeric[], $4::float8[], $5::date[], $6::timestamp[], $7::text[], $8::bool[])',
  columns[0],
);

const SOURCES = {
  Parquet: fileSource(folder.path('t.parquet')),
  CSV: fileSource(folder.path('t.csv')),
  table: { kind: 'database', db: db.url, table: 't' },
};
const idsOf = async (where, order = 'id') =>
  (await duckdb(`SELECT id::varchar FROM t WHERE ${where} ORDER BY ${order}, id`)).flat();
const numbers = async (sql) =>
  (await duckdb(sql)).map((row) => row.map((cell) => (cell === null ? null : Number(cell))));
const closeTo = (value) => expect.closeTo(value, 6);

const FILTERS = [
  [{ kind: 'range', column: 'price', min: '-0.005', below: '100' }, 'price >= 0 AND price < 100'],
  [{ kind: 'range', column: 'big', min: '9007199254740993', max: '9007199254740993' }, 'big = 9007199254740993'],
  [{ kind: 'range', column: 'ratio', min: '1100.5' }, 'ratio >= 1100.5 AND NOT isnan(ratio)'],
  [{ kind: 'range', column: 'day', min: '1950-01-01', max: '1960-06-30' }, "day BETWEEN '1950-01-01' AND '1960-06-30'"],
  [{ kind: 'range', column: 'seen', below: '2024-01-09 12:00:00.5' }, "seen < '2024-01-09 12:00:00.5'"],
  [
    { kind: 'values', column: CITY, values: [`it's {input:Table} \${x} \\`, null] },
    `${city} LIKE 'it%' OR ${city} IS NULL`,
  ],
  [
    { kind: 'values', column: CITY, values: ['Zürich', '', 'lisbon', 'ÉVORA'], not: true },
    `${city} LIKE 'it%' OR ${city} IS NULL`,
  ],
  [{ kind: 'values', column: 'ratio', values: ['NaN', 'Infinity'] }, 'NOT isfinite(ratio)'],
  [{ kind: 'values', column: 'paid', values: ['false', null], not: true }, 'paid'],
  [{ kind: 'contains', column: CITY, text: 'évo' }, `${city} = 'ÉVORA'`],
  [{ kind: 'null', column: 'price' }, 'price IS NULL'],
];

describe.each(Object.entries(SOURCES))('%s, against DuckDB', (name, source) => {
  const opening = openView(source);

  test('has every row, and knows what each column holds', async () => {
    const { ask, ids } = await opening;
    expect(await ids(5, ROWS - 2)).toEqual([`${ROWS - 2}`, `${ROWS - 1}`]);
    const state = await ask('count');
    expect(state).toMatchObject({ rows: ROWS, counted: true });
    expect(state.columns.map(({ kind }) => kind).join()).toBe(
      'number,number,number,number,date,timestamp,text,boolean',
    );
  });

  test('sorts, with NULL last and NaN above every number', async () => {
    const { arrange, ids } = await opening;
    for (const [sort, order] of [
      [[{ column: 'ratio', descending: true }], 'ratio DESC'],
      [[{ column: 'day', descending: true }], 'day DESC'],
      [[{ column: CITY }, { column: 'big', descending: true }], `${city}, big DESC`],
      [[{ column: 'paid' }, { column: 'price' }], 'paid, price'],
    ]) {
      // A table keeps its rows in an order of its own.
      await arrange([], name === 'table' ? [...sort, { column: 'id' }] : sort);
      expect(await ids()).toEqual(await idsOf('true', order));
    }
  });

  test.each(FILTERS)('filters by %j, and so does the job that is made of it', async (filter, where) => {
    const { arrange, ask, ids } = await opening;
    const expected = await idsOf(where, 'id DESC');
    expect(expected.length).toBeGreaterThan(0);
    await arrange([filter], [{ column: 'id', descending: true }]);
    expect(await ids()).toEqual(expected);
    // A job's SQL refuses to compare dates of a text file if one is infinite.
    if (name === 'CSV' && filter.column === 'day') return;
    const spec = await ask('jobSource');
    expect(JSON.stringify(spec)).not.toContain('${');
    expect(await (await openView(spec)).ids()).toEqual(expected);
  });

  test('counts a column’s values among the rows that the other filters keep', async () => {
    const { arrange, ask } = await opening;
    await arrange([FILTERS[0][0], FILTERS[9][0]]);
    const expected = await duckdb(`SELECT ${city}, count(*)::int FROM t WHERE ${FILTERS[0][1]} GROUP BY 1`);
    const { values, more } = await ask('values', { column: CITY });
    expect(new Map(values.map(({ value, count }) => [value, count]))).toEqual(new Map(expected));
    expect(more).toBe(false);
    expect((await ask('values', { column: CITY, containing: 'LIS' })).values.map(({ value }) => value)).toEqual([
      'lisbon',
    ]);
  });

  test('profiles all the rows, and a bar’s filter keeps the rows that it counted', async () => {
    const { arrange, ask } = await opening;
    await arrange([]);
    const profile = await ask('profile');
    expect(profile.rows).toBe(ROWS);
    for (const column of profile.columns) {
      const c = column.name === CITY ? city : column.name;
      const [[nulls, distinct, top, finite]] = await numbers(`SELECT count(*) - count(${c}), count(DISTINCT ${c}),
        (SELECT max(n) FROM (SELECT count(${c}) n FROM t GROUP BY ${c})), count(${c}) FILTER (${c}::varchar !~ 'nan|inf.*') FROM t`);
      expect(column).toMatchObject({ nulls, distinct, estimated: false, key: distinct === ROWS });
      expect(column.commonest[0].count).toBe(top);
      if (['text', 'boolean'].includes(column.kind)) continue;
      expect(column.histogram.reduce((sum, { count }) => sum + count, 0)).toBe(finite);
      expect(column.notFinite).toBe(ROWS - nulls - finite);
      for (const { filter, count } of [0, 3, -1].map((at) => column.histogram.at(at))) {
        const upper = filter.below ? `< '${filter.below}'` : `<= '${filter.max}'`;
        expect(await numbers(`SELECT count(*) FROM t WHERE ${c} >= '${filter.min}' AND ${c} ${upper}`)).toEqual([
          [count],
        ]);
        expect((await arrange([filter])).rows).toBe(count);
      }
    }
    const [, big, price, ratio, day, , town] = profile.columns;
    const [ends] = await duckdb('SELECT max(big)::varchar, min(price)::varchar, min(day)::varchar FROM t');
    expect([big.max, price.min, day.min, day.max, ratio.max]).toEqual([...ends, 'infinity', 'Infinity']);
    const [[empty, max, mean]] = await numbers(
      `SELECT count(*) FILTER (${city} = ''), max(length(${city})), avg(length(${city})) FROM t`,
    );
    expect(town).toMatchObject({ empty, min: '', max: 'ÉVORA', lengths: { min: 0, max, mean: closeTo(mean) } });
  });

  test('charts all the rows that the filters keep, and says which it left out', async () => {
    const { arrange, ask } = await opening;
    await arrange([{ kind: 'range', column: 'id', min: '1000' }]);
    const chart = (spec) => ask('chart', { chart: spec });
    const from = 'FROM t WHERE id >= 1000';

    const bar = await chart({ kind: 'bar', x: CITY, y: { column: 'price', aggregate: 'sum' }, bars: 4 });
    const sums = await duckdb(
      `SELECT ${city}, sum(price)::double, count(price)::int ${from} GROUP BY 1 ORDER BY 2 DESC`,
    );
    expect(bar.bars.map(({ label, value, rows }) => [label, value, rows])).toEqual(sums.slice(0, 4));
    const [[nulls]] = await numbers(`SELECT count(*) ${from} AND price IS NULL`);
    expect(bar).toMatchObject({
      rows: ROWS - 1000,
      leftOut: { nulls },
      rest: { groups: 2, rows: sums[4][2] + sums[5][2] },
    });

    const line = await chart({ kind: 'line', x: 'day', y: { column: 'ratio', aggregate: 'avg' }, series: 'paid' });
    expect(line.bucket).toBe('6 months');
    expect(line.series.map((each) => each.name)).toEqual(['false', 'true', null]);
    const means =
      await numbers(`SELECT epoch_ms(make_date(year(day), 1 + 6 * (month(day) > 6)::int, 1)), avg(ratio), count(*)
      ${from} AND paid AND isfinite(day) AND isfinite(ratio) GROUP BY 1 ORDER BY 1`);
    expect(line.series[1].points).toMatchObject(means.map(([x, y, rows]) => ({ x, y: closeTo(y), rows })));
    const [[notFinite]] = await numbers(`SELECT count(*) ${from} AND day IS NOT NULL AND NOT isfinite(ratio)`);
    expect(line.leftOut.notFinite).toBe(notFinite);

    await arrange([{ kind: 'range', column: 'id', below: '40' }]);
    expect((await chart({ kind: 'scatter', x: 'id', y: 'price' })).points).toEqual(
      await numbers('SELECT id, price FROM t WHERE id < 40 AND price IS NOT NULL ORDER BY id'),
    );
    expect((await chart({ kind: 'histogram', x: 'id' })).bars.map(({ count }) => count)).toEqual(Array(40).fill(1));

    await arrange([{ kind: 'range', column: 'id', below: '0' }]);
    expect(await chart({ kind: 'line', x: 'seen' })).toMatchObject({ rows: 0, series: [{ points: [] }] });
    expect((await ask('profile', { columns: ['price'] })).columns).toMatchObject([
      { distinct: 0, key: false, min: undefined },
    ]);
  });
});

test('a scatter of many rows counts them in cells', async () => {
  const many = 'FROM (SELECT id * 3 + i AS id, ratio FROM t, range(3) r(i))';
  await duckdb(`COPY (${many}) TO '${folder.path('many.parquet')}'`);
  const { ask } = await openView(fileSource(folder.path('many.parquet')));
  const { kind, x, y, cells } = await ask('chart', { chart: { kind: 'scatter', x: 'id', y: 'ratio' } });
  expect(kind).toBe('density');
  expect(cells).toEqual(
    await numbers(`SELECT (id - ${x.start}) // ${x.step}, least(floor((ratio - (${y.start})::double) / '${y.step}'::double), ${y.cells - 1}), count(*)
        ${many} WHERE isfinite(ratio) GROUP BY ALL ORDER BY ALL`),
  );
});

test('past its memory a profile estimates the distinct values, and still proves a key', async () => {
  await duckdb(`COPY (SELECT id, least(id, ${ROWS - 2}) AS nearly, if(id % 10 = 0, 'often', id::varchar) AS code FROM t)
    TO '${folder.path('keys.parquet')}'`);
  const context = newContext();
  await using rows = await SourceRows.open({ source: fileSource(folder.path('keys.parquet')) }, context);
  const [id, nearly, code] = (await profileOf(await Scan.of(rows, [], context), undefined, 50_000)).columns;
  expect(id).toMatchObject({ key: true, distinct: ROWS, estimated: false });
  expect(nearly).toMatchObject({ key: false, estimated: true });
  expect(code.commonest[0]).toEqual({ value: 'often', count: ROWS / 10 });
  expect(code.distinct / (ROWS * 0.9)).toBeCloseTo(1, 1);
});

test('a key of long strings is proved in three passes, however many lots they fill', async () => {
  await duckdb(`COPY (SELECT repeat('x', 2000) || id AS body, repeat('x', 2000) || id % ${ROWS - 1} AS nearly FROM t)
    TO '${folder.path('long.parquet')}'`);
  const context = newContext();
  await using rows = await SourceRows.open({ source: fileSource(folder.path('long.parquet')) }, context);
  const scan = await Scan.of(rows, [], context);
  const passes = vi.spyOn(scan, 'batches');
  expect((await profileOf(scan, undefined, 500_000)).columns).toMatchObject([
    { key: true, distinct: ROWS },
    { key: false, distinct: ROWS - 1 },
  ]);
  expect(passes).toHaveBeenCalledTimes(6);
});

test.each(Object.keys(SOURCES))(
  'past its memory a profile of %s has every other figure, and true counts',
  async (name) => {
    const context = newContext();
    await using rows = await SourceRows.open({ source: SOURCES[name] }, context, true);
    const scan = await Scan.of(rows, [], context);
    const [whole, inLots] = [await profileOf(scan), await profileOf(scan, undefined, 100)];
    for (const [at, { distinct, estimated, commonest, ...exact }] of inLots.columns.entries()) {
      expect(whole.columns[at]).toMatchObject(exact);
      expect(estimated).toBe(!exact.key);
      if (distinct > 100) expect(distinct / whole.columns[at].distinct).toBeCloseTo(1, 1);
      const c = exact.name === CITY ? city : exact.name;
      for (const { value, count } of commonest.slice(0, 2))
        expect(await numbers(`SELECT count(*) FROM t WHERE ${c} = $$${value}$$`)).toEqual([[count]]);
    }
  },
);

test('a profile lists the least of the values that are equally common', async () => {
  const { ask } = await openView(SOURCES.Parquet);
  for (const { name, commonest } of (await ask('profile', { columns: ['big', 'price', CITY] })).columns) {
    const c = name === CITY ? city : name;
    const sql = `SELECT ${c}::varchar, count(${c})::int n FROM t GROUP BY ${c} HAVING n > 0 ORDER BY n DESC, t.${c} LIMIT 10`;
    expect(commonest.map(({ value, count }) => [value, count])).toEqual(await duckdb(sql));
  }
});
