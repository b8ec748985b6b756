import { expect, test } from 'vitest';
import { tableOpener } from '../../../core/sources/open.ts';
import { openQuerySource } from '../../../core/sources/query/query-source.ts';
import { openShapedSource } from '../../../core/sources/query/shaped-source.ts';
import { testContexts } from '../../support/context.ts';
import { duckdb } from '../../support/duckdb.ts';
import { affordable } from '../../support/emulation.ts';
import { BY_ENGINE, sourceRows } from '../../support/file-rows.ts';
import { freshFolder } from '../../support/folder.ts';
import { field, icebergTable } from '../../support/iceberg-table.ts';

const newContext = testContexts();
const folder = freshFolder();

const uuid = (first, last) => `'${first}0000000-0000-4000-${last}000-0000000000ff'`;

/** A type, its values, and constants that lie between or beyond them. */
const TYPES = [
  ['boolean', ['false', 'true']],
  ['tinyint', ['-128', '-1', '127'], ['383', '-1.5']],
  ['uinteger', ['0', '7', '4294967295'], ['-1', '4294967303', '7.0']],
  ['bigint', ['-9223372036854775808', '9007199254740992', '9007199254740993'], ['9007199254740992.5']],
  ['ubigint', ['1', '9223372036854775808', '18446744073709551615'], ['18446744073709551616']],
  ['decimal(6,2)', ['-0.07', '4.35', '9.99', '19.99'], ['4.351', '-0.071', '100000']],
  ['decimal(18,2)', ['1234567890123456.01', '1234567890123456.02'], ['4']],
  ['decimal(38,30)', ['0.1', '0.100000000000000000000000000001', '99999999'], ['5']],
  ['float', ['-0.0', '0.1', '16777216', "'nan'"], ['0']],
  ['double', ["'-inf'", '1.7091', '1e300', "'nan'"], ['100']],
  ['varchar', ["''", "'Zoo'", "'a'", "'é'"], ["'b'"]],
  ['date', ["'1900-01-01'", "'1969-12-31'", "'2024-02-29'", "'2299-12-31'"], ["'9999-12-31'", "'0001-01-01'"]],
  ['date', ["'0001-01-01'", "'1900-01-01'", "'2299-12-31'", "'9999-12-31'"], ["TIMESTAMP '2299-12-31 10:00:00'"]],
  ['timestamp', ["'0001-01-01 00:00:00'", "'1969-12-31 23:59:59.999999'", "'9999-12-31 23:59:59'"], ["'1970-01-01'"]],
  ['timestamp_ms', ["'2024-01-01 10:00:00.001'", "'2024-01-01 10:00'"], ["TIMESTAMP '2024-01-01 10:00:00.0015'"]],
  ['timestamp_ns', ["'2024-01-01 10:00:00.000000001'", "'2024-01-01 10:00:00.000000002'"]],
  ['timestamptz', ["'2024-11-03T01:30:00-04:00'", "'2024-11-03 06:30:00Z'"], ["'2024-11-03 11:00:00+05:30'"]],
  ['time', ["'00:10:00'", "'10:00'", "'23:59:59.999999'"], ["'10:00:00.5'"]],
  ['uuid', [uuid(1, 'f'), uuid(2, 8), uuid('f', 1)], [uuid(3, 0)]],
];

function conditionsOn(values, others = []) {
  const constants = [...values, ...others];
  return [
    ...constants.flatMap((constant) => ['=', '<>', '<', '<=', '>', '>='].map((sign) => `v ${sign} ${constant}`)),
    ...constants.flatMap((constant) => [`${constant} < v`, `NOT v < ${constant}`, `v IS DISTINCT FROM ${constant}`]),
    ...['', 'NOT '].flatMap((not) => [
      `v ${not}IN (${constants.slice(1)})`,
      `v ${not}IN (${values[0]})`,
      `v ${not}IN (${values[0]}, NULL)`,
      `v ${not}BETWEEN ${values[0]} AND ${constants.at(-1)}`,
      `v IS ${not}NULL`,
    ]),
    `CASE v WHEN ${values[1]} THEN true ELSE false END`,
    // DuckDB compares a record's quoted constant as text.
    ...(values[1].includes("'") ? [] : [`(id, v) IN ((1, ${values[1]}), (0, ${values[1]})) AND v IS NOT NULL`]),
  ];
}

/** DuckDB too passes over NaN by a file's statistics, so it judges a table of its own. */
let tables = 0;
async function tableOf(type, values) {
  const name = `t${++tables}`;
  const rows = [...values, 'NULL'].map((value, id) => `(${id}, (${value})::${type})`);
  await duckdb(`SET TimeZone = 'UTC'; CREATE TABLE ${name} AS FROM (VALUES ${rows}) t(id, v)`);
  const expected = async (condition) =>
    (await duckdb(`SELECT id::text FROM ${name} WHERE ${condition} ORDER BY id`)).flat();
  return { name, expected };
}

const idsOf = async (opening) => [...new Set((await sourceRows(await opening)).flat())].sort();
const shaped = (location, shape, overrides?) =>
  openShapedSource({ kind: 'files', locations: [location], shape }, newContext(overrides));
const queried = (sql) => openQuerySource({ kind: 'query', sql }, tableOpener(newContext()), newContext());

test.each(TYPES)('conditions on a %s column of %s hold where they do in DuckDB', async (type, values, others) => {
  const { name, expected } = await tableOf(type, values);
  // Each value fills a row group, so that the statistics decide.
  const [plain, grouped] = [folder.path(`${name}.parquet`), folder.path(`${name}-groups.parquet`)];
  await duckdb(`COPY ${name} TO '${plain}'`);
  await duckdb(
    `COPY (SELECT id, v, range AS n FROM ${name}, range(2048) ORDER BY id, n) TO '${grouped}' (ROW_GROUP_SIZE 2048)`,
  );
  const all = conditionsOn(values, Array.isArray(others) ? others : []);

  const conditions = affordable(all, 11, tables);
  const computed = conditions.map((condition, at) => ({ name: `c${at}`, expression: `if(${condition}, 'yes', 'no')` }));
  const orderBy = [{ column: 'v', descending: true }];
  const answers = await sourceRows(await shaped(plain, { select: ['id'], computed, orderBy }));
  const sorted = await duckdb(`SELECT id::text FROM ${name} ORDER BY v DESC NULLS LAST`);
  expect(answers.map(([id]) => [id])).toEqual(sorted);
  for (const [at, condition] of conditions.entries()) {
    const ids = answers.filter((row) => row[at + 1] === 'yes').map(([id]) => id);
    expect(ids.sort(), condition).toEqual(await expected(condition));
  }

  // Seven is prime to the number of operators, so each is pushed down with some constant.
  const pushed = [...all.filter((each) => /^v IN /.test(each)), ...all.filter((_, at) => at % 7 === 0)];
  for (const condition of affordable(pushed, Number.POSITIVE_INFINITY)) {
    const filter = `n = 0 AND ${condition}`;
    for (const overrides of [{}, BY_ENGINE])
      expect(await idsOf(shaped(grouped, { select: ['id'], filter }, overrides)), filter).toEqual(
        await expected(condition),
      );
  }
  for (const condition of affordable(
    all.filter((_, at) => at % 19 === 0),
    19,
    tables,
  )) {
    const sql = `SELECT DISTINCT id FROM '${grouped}' WHERE ${condition}`;
    expect(await idsOf(queried(sql)), sql).toEqual(await expected(condition));
  }
});

test.each(TYPES.filter(([type]) => /double|uuid/.test(type)))(
  'a query orders a %s as DuckDB does',
  async (type, values) => {
    const { name } = await tableOf(type, values);
    const path = folder.path(`${name}.parquet`);
    await duckdb(`COPY ${name} TO '${path}'`);
    const queries = [
      'SELECT id FROM t ORDER BY v DESC',
      'SELECT id FROM t ORDER BY v NULLS FIRST',
      'SELECT id FROM (SELECT id, v AS w FROM t ORDER BY 2 DESC LIMIT 1)',
      'SELECT row_number() OVER (ORDER BY v DESC) FROM t ORDER BY id',
      'SELECT id FROM t WHERE v = (SELECT min(v) FROM t) OR v = (SELECT max(v) FROM t) ORDER BY id',
    ];
    for (const sql of affordable(queries, 4)) {
      const expected = await duckdb(`WITH t AS (FROM ${name}) SELECT COLUMNS(*)::text FROM (${sql})`);
      expect(await sourceRows(await queried(`WITH t AS (SELECT * FROM '${path}') ${sql}`)), sql).toEqual(expected);
    }
  },
);

const long = (value) => Buffer.from(BigInt64Array.of(BigInt(value)).buffer);
const int = (value) => Buffer.from(Int32Array.of(value).buffer);

test.each([
  ['decimal(18,2)', 'decimal(18, 2)', { 4.35: long(435).reverse(), 19.99: long(1999).reverse() }, ['4.351']],
  ['bigint', 'long', { '9007199254740992': long(2n ** 53n), '9007199254740993': long(2n ** 53n + 1n) }, ['0.5']],
  ['date', 'date', { "'2299-12-31'": int(120_529), "'9999-12-31'": int(2_932_896) }, ["'3000-01-01'"]],
  [
    'timestamp',
    'timestamp',
    { "'1970-01-01'": long(0), "'9999-12-31'": long(253_402_214_400_000_000n) },
    ["'3000-01-01'"],
  ],
  ['varchar', 'string', { "'Zoo'": Buffer.from('Zoo'), "'é'": Buffer.from('é') }, ["'a'"]],
])("the bounds of a lake's %s column rule out no row that DuckDB finds", async (type, lakeType, bounds, others) => {
  const values = Object.keys(bounds);
  const { name, expected } = await tableOf(type, values);
  const lake = icebergTable(folder.path(name), [field(1, 'id', 'int'), field(2, 'v', lakeType)]);
  const parts = [];
  for (const [id, bound] of [...Object.values(bounds), undefined].entries()) {
    const ends = bound && { lower: { 2: bound }, upper: { 2: bound } };
    parts.push(await lake.file(`FROM ${name} WHERE id = ${id}`, '{id: 1, v: 2}', ends));
  }
  await lake.commit(...parts);
  const filters = conditionsOn(values, others).filter((each) => /^v (=|<|>=|IN|BETWEEN) /.test(each));
  for (const filter of affordable(filters, filters.length, tables))
    expect(await idsOf(shaped(lake.root, { select: ['id'], filter })), filter).toEqual(await expected(filter));
});

test('columns of different types compare by their values', async () => {
  const path = folder.path('pairs.parquet');
  await duckdb(`COPY (SELECT 1 AS id, 0.1::decimal(38,30) AS exact, 0.1::double AS float, 'nan'::double AS odd,
    DATE '9999-12-31' AS day, TIMESTAMP '2299-12-31 10:00' AS moment, ${uuid(1, 'f')}::uuid AS low, ${uuid(2, 8)}::uuid AS high) TO '${path}'`);
  const filter = 'exact = float AND odd > float AND odd = odd AND day > moment AND low < high';
  expect(await idsOf(shaped(path, { select: ['id'], filter }))).toEqual(['1']);
});

test.each(["day = '2024-02-30'", "day IN ('03/04/2024')", "price < 'cheap'"])('%s is refused', async (filter) => {
  const path = folder.write('refused.csv', 'day,price\n2024-03-01,1.5\n');
  await expect(shaped(path, { filter })).rejects.toMatchObject({ code: 'invalid_option' });
});

test('dates that stay text for an infinity among them are not compared or sorted as text', async () => {
  const path = folder.write('endless.csv', 'id,day\n1,25/04/2024\n2,infinity\n');
  for (const shape of [{ filter: "day > '2024-05-01'" }, { orderBy: [{ column: 'day' }] }])
    await expect(shaped(path, shape)).rejects.toMatchObject({ code: 'unsupported', details: { column: 'day' } });
  for (const rest of ["WHERE day IN ('2024-04-25')", 'ORDER BY day', 'HAVING max(day) IS NULL'])
    await expect(queried(`SELECT 1 FROM '${path}' ${rest}`)).rejects.toMatchObject({ code: 'unsupported' });
  expect(await idsOf(shaped(path, { select: ['id'], filter: "day != 'infinity'" }))).toEqual(['1']);
});
