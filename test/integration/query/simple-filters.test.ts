import { mkdirSync, readFileSync } from 'node:fs';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { previewRows } from '../../../core/codec/preview.ts';
import { openFiles } from '../../../core/sources/files/source.ts';
import { tableOpener } from '../../../core/sources/open.ts';
import { explain } from '../../../core/sources/query/explain.ts';
import { openShapedSource } from '../../../core/sources/query/shaped-source.ts';
import { simpleFilter } from '../../../core/sources/query/simple-filter.ts';
import { runJob } from '../../../core/transfer/run.ts';
import { onNative, testContexts } from '../../support/context.ts';
import { duckdb } from '../../support/duckdb.ts';
import { BY_ENGINE, rowsIn, sourceRows } from '../../support/file-rows.ts';
import { freshFolder } from '../../support/folder.ts';
import { files } from '../../support/query.ts';

const newContext = testContexts();
const folder = freshFolder();
const NO_ENGINE = { engine: () => Promise.reject(new Error('The engine was asked for.')) };
const RUNS = Number(process.env.SLUICE_FILTER_RUNS ?? 1);

const words = (text) => text.split(/ +(?=(?:[^']*'[^']*')*[^']*$)/).map((word) => word.replace('~', ' '));
const uuid = (first, last) => `'${first}0000000-0000-4000-${last}000-0000000000ff'`;
const NUMBERS = "0 -0 1 -1 0.5 -0.5 1e2 1e40 -1e40 '7' 'nan' '-inf'";
const FLOATS = "0 -0.0 0.1 1e2 -7 '0.1' 'inf' '-Infinity'";
const MOMENTS = "'1970-01-01' DATE~'2024-02-29' TIMESTAMP~'2024-02-29 10:00:00.0015' '2024-02-29 15:30:00+05:30'";

/** A type for DuckDB or none, the same for a structure, its values, and literals between or beyond them. */
const TYPES = [
  ['boolean', 'Bool', 'false true', '0 1'],
  ['tinyint', 'Int8', '-128 -1 0 127', `${NUMBERS} 383 127.5 -128.5`],
  ['usmallint', 'UInt16', '0 7 65535', `${NUMBERS} 65543`],
  ['integer', 'Int32', '-2147483648 0 7 2147483647', `${NUMBERS} 4294967303`],
  ['uinteger', 'UInt32', '0 7 2147483648 4294967295', `${NUMBERS} 4294967303 7.0`],
  ['bigint', 'Int64', '-9223372036854775808 7 9007199254740992 9007199254740993', `${NUMBERS} 9007199254740992.5`],
  ['ubigint', 'UInt64', '1 9223372036854775808 18446744073709551615', `${NUMBERS} 18446744073709551616`],
  ['', 'Int128', '-170141183460469231731687303715884105728 -1 18446744073709551616', NUMBERS],
  ['', 'UInt256', `0 7 ${2n ** 256n - 1n}`, NUMBERS],
  ['decimal(6,2)', 'Decimal(6,2)', '-9999.99 -0.07 0 4.35 9999.99', `${NUMBERS} 4.351 -0.071 9999.991`],
  ['decimal(18,2)', 'Decimal(18,2)', '-1 1234567890123456.01 1234567890123456.02', `${NUMBERS} 1234567890123456.015`],
  ['decimal(38,30)', 'Decimal(38,30)', '-1 0.1 0.100000000000000000000000000001 99999999', NUMBERS],
  ['', 'Decimal(76,2)', `-${'9'.repeat(74)}.99 0.5 7`, NUMBERS],
  ['float', 'Float32', "'-inf' '-0.0' 0.1 16777216 3.4028234e38 'nan'", `${FLOATS} 16777216.5 0.10000000001`],
  ['double', 'Float64', "'-0.0' 0 1.7091 1.7976931348623157e308 'inf' 'nan'", `${FLOATS} 1.7091000000000003`],
  ['varchar', 'String', "'' 'Zoo' 'a' 'a ' 'ab' 'it''s' 'é' '\uffee' '😀'", "'b' 'abc' 'A' 'null'"],
  ['date', 'Date32', "'1900-01-01' '1969-12-31' '2024-02-29' '2299-12-31'", `${MOMENTS} '9999-12-31' 'infinity'`],
  ['', 'Date', "'1970-01-01' '2024-02-29' '2149-06-06'", `${MOMENTS} '1969-12-31' '9999-12-31' '-infinity'`],
  ['', 'DateTime', "'1970-01-01 00:00:00' '2024-02-29 10:00:00' '2106-02-07 06:28:15'", `${MOMENTS} '1969-12-31'`],
  ['', "DateTime('Asia/Kolkata')", "'2024-02-29 10:00:00' '2024-02-29 15:30:00'", MOMENTS],
  ['timestamp_ms', 'DateTime64(3)', "'2024-02-29 10:00:00' '2024-02-29 10:00:00.001'", `${MOMENTS} '1709200800'`],
  ['timestamp', '', "'-infinity' '0001-01-01' '1969-12-31 23:59:59.999999' '9999-12-31' 'infinity'", MOMENTS],
  ['timestamp_ns', 'DateTime64(9)', "'2024-02-29 10:00:00.000000001' '2262-01-01 00:00:00'", `${MOMENTS} '9999-12-31'`],
  ['timestamptz', "DateTime64(6,'Asia/Kolkata')", "'2024-02-29T05:00:00-05:00' '2024-02-29 10:00:01Z'", MOMENTS],
  ['time', 'Time64(6)', "'00:00:00' '10:00:00' '23:59:59.999999'", "'10:00' '10:00:00.0000005'"],
  ['uuid', 'UUID', `${uuid(1, 'f')} ${uuid(2, 8)} ${uuid('f', 1)}`, `${uuid(3, 0)} ${uuid('F', 1)}`],
].map(([duck, declared, values, others], at) => ({
  name: `v${at}`,
  duck,
  declared,
  values: [...words(values), 'NULL'],
  literals: [...words(values), ...words(others)],
}));

function predicatesOn({ name, duck, literals }) {
  const literal = fc.constantFrom(...literals);
  // NaN and UUIDs have an order only in the engine.
  const end = fc.constantFrom(...literals.filter((each) => each !== "'nan'" || !/float|double/.test(duck)));
  const [not, order] = [fc.constantFrom('', 'NOT '), fc.constantFrom('<', '<=', '>', '>=')];
  const spelled = (...parts) =>
    fc.tuple(...parts.map((part) => (typeof part === 'string' ? fc.constant(part) : part))).map((all) => all.join(' '));
  const list = fc.array(literal, { minLength: 1, maxLength: 4 });
  const ordered = [
    spelled(name, order, end),
    spelled(end, order, name),
    spelled(name, not, 'BETWEEN', end, 'and', end),
  ];
  return fc.oneof(
    spelled(`"${name}"`, fc.constantFrom('=', '==', '!=', '<>'), literal),
    spelled(name, not, 'IN (', list, ')'),
    spelled(name, 'is', not, 'null'),
    ...(duck === 'uuid' ? [] : ordered),
    ...(duck === 'boolean' ? [fc.constant(name)] : []),
  );
}

/** Some for each type, and some that join types. */
function filtersOn(types, seed) {
  const { filter } = fc.letrec((tie) => ({
    filter: fc.oneof(
      { maxDepth: 3 },
      fc.oneof(...types.map(predicatesOn)),
      tie('filter').map((inner) => `NOT ${inner}`),
      tie('filter').map((inner) => `not (${inner})`),
      fc.tuple(tie('filter'), fc.constantFrom('AND', 'OR'), tie('filter')).map((parts) => parts.join(' ')),
    ),
  }));
  const ofTypes = types.flatMap((type, at) => fc.sample(predicatesOn(type), { seed: seed * 100 + at, numRuns: 6 }));
  return [...ofTypes.map((each, at) => (at % 3 ? each : `NOT ${each}`)), ...fc.sample(filter, { seed, numRuns: 25 })];
}

const ROWS = 10;
const valueAt = ({ values }, id) => values[id % values.length];
const shaped = (spec, shape, overrides) => openShapedSource({ ...spec, shape }, newContext(overrides));

/** For each filter, the ids of the rows for which the engine finds it true. */
async function judgedByEngine(spec, filters) {
  const computed = filters.map((filter, at) => ({ name: `c${at}`, expression: `if(${filter}, 'yes', 'no')` }));
  const answers = await sourceRows(await shaped(spec, { select: ['id'], computed }));
  return filters.map((_, at) => answers.filter((row) => row[at + 1] === 'yes').map(([id]) => id));
}

const inParquet = TYPES.filter(({ duck }) => duck);
const [plain, grouped] = [folder.path('plain.parquet'), folder.path('grouped.parquet')];
const tuples = Array.from(
  { length: ROWS },
  (_, id) => `(${id}, ${inParquet.map((type) => `(${valueAt(type, id)})::${type.duck}`)})`,
);
await duckdb(`SET TimeZone = 'UTC'; CREATE TABLE typed AS FROM (VALUES ${tuples}) t(id, ${inParquet.map(({ name }) => name)});
  COPY typed TO '${plain}';
  COPY (SELECT typed.*, range AS n FROM typed, range(1024) ORDER BY id, n) TO '${grouped}' (ROW_GROUP_SIZE 2048)`);

describe.each(Array.from({ length: RUNS }, (_, run) => run + 1))('random simple filters, of seed %i,', (seed) => {
  test("keep the engine's rows of Parquet, whatever row groups they skip", async () => {
    const filters = filtersOn(inParquet, seed);
    const expected = await judgedByEngine(files(plain), filters);
    const { views, description } = await openFiles(files(grouped), newContext(NO_ENGINE));
    for (const [at, filter] of filters.entries()) {
      const condition = simpleFilter(`n = 5 AND (${filter})`, description.columns);
      expect(condition, filter).toBeDefined();
      expect((await rowsIn(views[0].where(condition, { columns: ['id'] }))).flat(), filter).toEqual(expected[at]);
    }
  });

  test("keep the engine's rows of text", async () => {
    const types = TYPES.filter(({ declared }) => declared);
    const cell = (value) => (value === 'NULL' ? '' : value.replace(/^'(.*)'$/, '"$1"').replace("''", "'"));
    const lines = Array.from({ length: ROWS }, (_, id) => [id, ...types.map((type) => cell(valueAt(type, id)))]);
    const path = folder.write('typed.csv', `id,${types.map(({ name }) => name)}\n${lines.join('\n')}\n`);
    const structure = `id Int32, ${types.map(({ name, declared }) => `${name} Nullable(${declared})`)}`;
    const spec = { ...files(path), structure };
    const filters = filtersOn(types, seed);
    const expected = await judgedByEngine(spec, filters);
    for (const [at, filter] of filters.entries()) {
      const source = await shaped(spec, { select: ['id'], filter }, NO_ENGINE);
      expect((await sourceRows(source)).flat(), filter).toEqual(expected[at]);
    }
  });
});

/** All that a job learns of a source. */
async function outcome(spec, shape, overrides) {
  const source = await shaped(spec, shape, overrides);
  const blocks = await Array.fromAsync(source.blocks({}));
  const rows = blocks.flatMap((block) => {
    const { file, firstRow, rowNumbers, lines } = block.origin;
    const absent = (at) => block.vectors.map((vector) => vector.absent?.[at] ?? 0);
    return previewRows(block).map((row, at) => [file, rowNumbers?.[at] ?? firstRow + at, lines?.[at], row, absent(at)]);
  });
  const malformed = blocks.flatMap((block) => block.malformed ?? []);
  return { rows, malformed, description: source.description, readings: source.readings(), notes: source.notes?.() };
}

const nested = folder.path('nested.parquet');
await duckdb(`COPY (SELECT range AS n, range * 7919 % 1000 AS r, 'k' || range % 3 * 2 AS k, if(range % 3 = 0, NULL, [range]) AS list
  FROM range(50000)) TO '${nested}' (ROW_GROUP_SIZE 20480)`);
mkdirSync(folder.path('several'));
folder.write('several/a.csv', 'id,day,price\n1,25/04/2024,9.5\n2,"03/05/2024",10.25\n3\n4,03/04/2024,\n');
folder.write('several/b.csv', 'id,day\n5,26/04/2024\n');
mkdirSync(folder.path('many'));
for (let part = 0; part < 20; part++)
  await duckdb(
    `COPY (SELECT range AS n FROM range(${part * 3}, ${part * 3 + 3})) TO '${folder.path(`many/${part}.parquet`)}'`,
  );
const events = folder.write('events.jsonl', '{"id":1,"runningTotal":"a"}\n{"id":2}\n{"id":3,"runningTotal":null}\n');

test.each([
  [nested, { filter: 'r < 3 AND n > 100' }],
  [nested, { filter: 'n BETWEEN 20470 AND 20490', select: ['list', 'k'], limit: 15 }],
  [nested, { filter: 'n > 49990', select: ['n'] }],
  [folder.path('several/*.csv'), { filter: "day > '2024-04-10' AND (price IS NULL OR price > 9.6)" }],
  [folder.path('many/*.parquet'), { filter: 'n IN (1, 2, 58) OR n BETWEEN 20 AND 25' }],
  [events, { filter: 'id > 1' }],
])('without the engine, %s with %j gives the same rows, places, types and reports', async (path, shape) => {
  const own = await outcome(files(path), shape, onNative ? {} : NO_ENGINE);
  expect(own.rows).not.toEqual([]);
  expect(own).toEqual(await outcome(files(path), shape, BY_ENGINE));
});

test('more files than keep their parsed footers give all their rows, again and again', async () => {
  const source = await openFiles(files(folder.path('many/*.parquet')), newContext());
  const expected = Array.from({ length: 60 }, (_, n) => [String(n)]);
  expect([await sourceRows(source), await sourceRows(source)]).toEqual([expected, expected]);
  expect(await sourceRows(source, { start: 58 })).toEqual(expected.slice(58));
});

test('a column whose name is like that of a function across rows is filtered as any other', async () => {
  const source = await shaped(files(events), { filter: 'runningTotal IS NULL', select: ['id'] }, NO_ENGINE);
  expect(await sourceRows(source)).toEqual([['2'], ['3']]);
});

test.skipIf(onNative).each([
  ["k = 'k1'", 0],
  ["k IN ('k1', 'k2')", 3],
  ['n < 5 OR n > 49000', 2],
  ['NOT n >= 5', 1],
  ['n IS NULL', 0],
])('%s reads %i row groups, and no more than the engine would', async (filter, read) => {
  const groups = async (overrides) =>
    (await explain(files(nested, { filter }), tableOpener(newContext()), newContext(overrides))).rowGroups.read;
  expect(await groups({})).toBe(read);
  expect(await groups(BY_ENGINE)).toBeGreaterThanOrEqual(read);
});

test.each([
  'id = 1 -- one\r OR id = 2',
  'id = 1 # one\u2028 OR id = 2',
  'id = 1 /* /* */ OR id = 2 -- */',
  'id = 3 /* /* */ OR id = 2 /*/ */ */ AND id = 2 // two\n OR id = 1',
])('the comments of %j end where those of the engine do', async (filter) => {
  for (const overrides of [NO_ENGINE, BY_ENGINE])
    expect(await sourceRows(await shaped(files(events), { filter, select: ['id'] }, overrides))).toEqual([['1']]);
});

/** An Arrow schema whose first field is a category. */
const CATEGORY =
  '/////5AAAAAQAAAAAAAKAAwABgAFAAgACgAAAAABBAAEAAAAvP///wQAAAABAAAAFAAAABAAGAAIAAYABwAMABAAFAAQAAAAAAABBRQAAABAAAAAHAAAAAQAAAAAAAAAAQAAAGsAAAAIAAgAAAAEAAgAAAAMAAAACAAMAAgABwAIAAAAAAAAAQgAAAAEAAQABAAAAAAAAAA=';

test.each([
  ['parquet-cpp version 1.5.1-SNAPSHOT', 'd > 5', 1],
  ['parquet-cpp-arrow version 10.0.1', "k > 'm'", 1],
  ['parquet-cpp-arrow version 10.0.1', "k LIKE 'z%'", 1],
  ['parquet-cpp-arrow version 10.0.1', 'd > 5', 0],
  ['parquet-cpp-arrow version 12.0.0', "k > 'm'", 0],
])('where the bounds of %s are too narrow, %s finds %i rows', async (writer, filter, count) => {
  await duckdb(`COPY (FROM (VALUES ('aaaa', 1::decimal(30)), ('zzzz', 2054847098)) t(k, d))
    TO '${folder.path('stated.parquet')}' (KV_METADATA {'ARROW:schema': '${CATEGORY}'})`);
  const stated = readFileSync(folder.path('stated.parquet'), 'latin1');
  // The greater decimal has the bytes of the greater text.
  const footer = stated
    .slice(stated.indexOf('duckdb_schema'))
    .replaceAll('\0zzzz', '\0\0\0\0\x02')
    .replaceAll('zzzz', 'bbbb')
    .replace(/DuckDB version [^)]*\)/, (own) => writer.padEnd(own.length));
  const path = folder.write('misstated.parquet', Buffer.from(stated.slice(0, -footer.length) + footer, 'latin1'));
  expect(await sourceRows(await shaped(files(path), { filter }))).toHaveLength(count);
});

test.skipIf(onNative)("Sluice's own bounds take in a long text that cannot be cut and rounded up", async () => {
  const [last, location] = ['\u{10ffff}'.repeat(80), folder.path('last.parquet')];
  const source = files(folder.write('last.csv', `id,k\n1,a\n2,${last}\n`));
  await runJob({ version: 1, source, target: { kind: 'files', location } }, newContext(NO_ENGINE));
  const filter = `k = '${last}'`;
  expect(await sourceRows(await shaped(files(location), { filter, select: ['id'] }))).toEqual([['2']]);
});

test('anything else is left to the engine', async () => {
  const { columns } = (await openFiles(files(plain), newContext())).description;
  const others = [
    ...[
      'id',
      'id = NULL',
      'id IN (1, NULL)',
      'id IN ()',
      'id = v3',
      'id + 1 = 2',
      'id = 1 + 1',
      'id = 1 = 1',
      'ID = 1',
    ],
    ...[
      '(id) = 1',
      '(id = 1',
      'id = 1)',
      'id NOT',
      'id = 1 /* /* */',
      'id = 0x1',
      "id = 'one'",
      'id = true',
      "id = DATE '2024-01-01'",
      '',
    ],
    ...['v13 = 16777217', 'v13 < 1e39', 'v14 > 1e-320', "v14 < 'nan'", "v14 = ''", 'v15 = 1', "v15 = '\\x41'"],
    ...["v16 = '2024-02-30'", 'v16 > 5', `v25 < ${uuid(1, 8)}`, `${'NOT '.repeat(5000)}id = 1`],
  ];
  expect(others.filter((filter) => simpleFilter(filter, columns))).toEqual([]);
});
