import { describe, expect, test } from 'vitest';
import { planExport } from '../../../core/mapping/export/plan.ts';
import { PG_TO_CH } from '../../../core/mapping/pg-to-ch.ts';
import { parsePgType } from '../../../core/mapping/pg-types.ts';
import { bareType } from '../../../core/model/ch-type.ts';
import { parseChType, printChType } from '../../../core/model/ch-type-text.ts';
import { duckdb } from '../../support/duckdb.ts';
import { exportBench } from '../../support/export.ts';

const { db, context, save, loadLike } = await exportBench();

const same = (duck, ...values) => ({
  duck,
  values: values.map((value) => (Array.isArray(value) ? value : [value, value])),
});
const POINT = 'STRUCT(x DOUBLE, y DOUBLE)';
const at = (x, y) => `{'x': ${x}, 'y': ${y}}`;

/** For each row of the table: the type that DuckDB sees, and values as PostgreSQL takes and DuckDB prints them. */
const CASES = {
  boolean: same('BOOLEAN', 'true', 'false'),
  smallint: same('SMALLINT', '-32768', '32767', '0'),
  integer: same('INTEGER', '-2147483648', '2147483647'),
  bigint: same('BIGINT', '-9223372036854775808', '9223372036854775807'),
  oid: same('UINTEGER', '0', '4294967295'),
  xid8: same('UBIGINT', '3', '18446744073709551615'),
  oid8: { ...same('UBIGINT', '0', '18446744073709551615'), playground: true },
  real: same('FLOAT', '3.4028235e+38', '1e-45', ['NaN', 'nan'], ['-Infinity', '-inf'], ['-0', '-0.0'], '0.1'),
  'double precision': same('DOUBLE', '1.7976931348623157e+308', '5e-324', ['NaN', 'nan'], ['Infinity', 'inf'], '0.1'),
  numeric: same(
    'DECIMAL(38,4)',
    '-9999999999999999999999999999999999.9999',
    '0.0001',
    '0.1234',
    '10000000000000000.0000',
  ),
  'numeric(P,S)': {
    ...same('DECIMAL(12,6)', '999999.999999', '-0.000001', '10000.000000'),
    sql: 'numeric(12,6)',
    chdb: 'Decimal(12,6)',
  },
  text: same('VARCHAR', '', ' a,"b"\t\\N\r\n', 'NULL', 'NA', 'pad ', '\\N', '𝄞 é', '=1+1'),
  bytea: same('BLOB', ['\\x', ''], ['\\x00ff41', '\\x00\\xFFA']),
  date: same('DATE', ['4714-11-24 BC', '4714-11-24 (BC)'], '0001-01-01', '1969-12-31', '9999-12-31', '5874897-12-31'),
  time: same('TIME', '00:00:00', '23:59:59.999999', '24:00:00'),
  timestamp: same(
    'TIMESTAMP',
    ['4714-11-24 00:00:00 BC', '4714-11-24 (BC) 00:00:00'],
    '1969-12-31 23:59:59.999999',
    '294246-12-31 23:59:59.999999',
  ),
  timestamptz: same('TIMESTAMP WITH TIME ZONE', '1969-12-31 23:59:59.000001+00', [
    '2026-08-28 12:00:00+09',
    '2026-08-28 03:00:00+00',
  ]),
  interval: same('VARCHAR', '178000000 years', '-1 years -2 mons +3 days -04:05:06.000007'),
  uuid: same('UUID', '00112233-4455-6677-8899-aabbccddeeff', 'ffffffff-ffff-ffff-ffff-ffffffffffff'),
  json: same('JSON', '{"b": 1.10,  "a": null, "b": 2}', '"text"', '[]'),
  jsonb: same('JSON', '{"a": null, "big": 12345678901234567890.120}', '"7"', '7'),
  inet: same('VARCHAR', '10.0.0.1', '10.0.0.1/8', '2001:db8::1'),
  point: same(POINT, ['(1.5,-2)', at(1.5, '-2.0')], ['(NaN,Infinity)', at('nan', 'inf')]),
  lseg: same(`${POINT}[]`, ['[(0.5,1.5),(0.5,1.5)]', `[${at(0.5, 1.5)}, ${at(0.5, 1.5)}]`]),
  path: same(
    `${POINT}[]`,
    ['[(0.5,1.5),(2.5,3.5)]', `[${at(0.5, 1.5)}, ${at(2.5, 3.5)}]`],
    ['((0.5,1.5),(2.5,3.5))', `[${at(0.5, 1.5)}, ${at(2.5, 3.5)}, ${at(0.5, 1.5)}]`],
  ),
  polygon: same(`${POINT}[]`, [
    '((0.5,1.5),(2.5,3.5),(4.5,0.5))',
    `[${at(0.5, 1.5)}, ${at(2.5, 3.5)}, ${at(4.5, 0.5)}]`,
  ]),
  box: same(`STRUCT(high ${POINT}, low ${POINT})`, [
    '((0.5,3.5),(2.5,1.5))',
    `{'high': ${at(2.5, 3.5)}, 'low': ${at(0.5, 1.5)}}`,
  ]),
  circle: same(`STRUCT(center ${POINT}, radius DOUBLE)`, [
    '<(0.5,1.5),2.5>',
    `{'center': ${at(0.5, 1.5)}, 'radius': 2.5}`,
  ]),
  line: same('STRUCT(a DOUBLE, b DOUBLE, c DOUBLE)', ['{0.5,1.5,2.5}', "{'a': 0.5, 'b': 1.5, 'c': 2.5}"]),
};

const literal = (text) => (text === undefined ? 'NULL' : `$v$${text}$v$`);
const onServer = Object.entries(CASES).filter(([, { playground }]) => !playground);
const ROWS = [...Array(2 + Math.max(...onServer.map(([, { values }]) => values.length))).keys()];

/** Each type has a column and a column of arrays. A type's last rows are NULL. */
function selectOf(cases) {
  const names = cases.flatMap(([name]) => [`"${name}"`, `"${name}[]"`]);
  const cells = (row) =>
    cases.flatMap(([name, { sql = name, values }]) => {
      const value = `${literal(values[row]?.[0])}::${sql}`;
      const list = row < values.length ? `ARRAY[${value}, NULL]` : row === values.length ? `'{}'` : 'NULL';
      return [value, `${list}::${sql}[]`];
    });
  return `SELECT * FROM (VALUES ${ROWS.map((row) => `(${row}, ${cells(row)})`)}) v(id, ${names})`;
}

await db.run(`CREATE TABLE every AS ${selectOf(onServer)}`);
const parquet = await save('every', 'every.parquet');

test('every row of the PostgreSQL-to-chDB table has a case', () => {
  expect(Object.keys(CASES)).toEqual(PG_TO_CH.map((row) => row.postgres));
});

describe.each(PG_TO_CH)('$postgres', ({ postgres, chdb }) => {
  const each = CASES[postgres];

  test('gets its documented type in a format that holds every type', () => {
    const column = { name: 'v', type: parsePgType(each.sql ?? postgres), nullable: true, hasDefault: false };
    const [planned] = planExport({ columns: [column], format: 'Native' }).columns;
    expect(printChType(bareType(planned.type))).toBe(printChType(parseChType(each.chdb ?? chdb)));
  });

  test('reads in DuckDB with its extreme values, alone and in arrays', async () => {
    const { path } = each.playground
      ? await save({ db: 'playground', query: selectOf([[postgres, each]]) }, '.parquet')
      : parquet;
    const read = await duckdb(`SELECT typeof(v), v::VARCHAR, len(l), l[1] IS NOT DISTINCT FROM v, l[2] IS NULL
      FROM (SELECT id, "${postgres}" v, "${postgres}[]" l FROM '${path}') ORDER BY id`);
    const { duck, values } = each;
    const length = (row) => (row < values.length ? '2' : row === values.length ? '0' : null);
    expect(read).toEqual(ROWS.map((row) => [duck, values[row]?.[1] ?? null, length(row), true, true]));
  });
});

test.each(['.parquet', '.csv', '.tsv', '.jsonl', '.json', '.xlsx'])(
  'every type is verified in a %s file and imports again unchanged',
  async (extension) => {
    const { path, verified } = await save('every', extension, { verify: true });
    expect(verified).toBe(true);
    const copy = await loadLike('every', path);
    expect(await db.rows(`SELECT * FROM ${copy} ORDER BY id`)).toEqual(
      await db.rows('SELECT * FROM every ORDER BY id'),
    );
  },
);

test.each([{}, { delimiter: ';', null: ['NA'] }])(
  "the server's own CSV is respelled as Sluice's, in the dialect %j",
  async (dialect) => {
    const given = context();
    const printed = await save('every', '.csv', { dialect, given: { log: given.log } });
    expect(given.logged.map(({ message }) => message)).toContainEqual(expect.stringContaining('FORMAT csv'));
    const decoded = await save('every', '.csv', { dialect, verify: true });
    // Both spell the least `real` exactly.
    expect(printed.text()).toBe(decoded.text().replace('1.4013e-45', '1e-45'));
  },
);

test.each(['flag, words, n', 'n, words', 'words'])("the server's lines may end as they are: %s", async (columns) => {
  const query = String.raw`SELECT ${columns} FROM (VALUES (true, '{}'::text[], 1), (NULL, NULL, NULL), (false, '{a}', 2),
    (true, ARRAY['\N', ' ', 'a,"b"', E'\n', NULL], NULL), (NULL, '[0:0]={x}', 3)) AS rows(flag, words, n)`;
  await db.run(`CREATE TABLE "${columns}" AS ${query}`);
  const given = context();
  const printed = await save(`"${columns}"`, '.csv', { given: { log: given.log } });
  expect(given.logged.map(({ message }) => message)).toContainEqual(expect.stringContaining('FORMAT csv'));
  expect(printed.text()).toBe((await save(`"${columns}"`, '.csv', { verify: true })).text());
});
