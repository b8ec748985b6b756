import { readFileSync } from 'node:fs';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import readParquet from '../../../core/formats/parquet/read.ts';
import { writeFile } from '../../../core/formats/registry.ts';
import { bareType } from '../../../core/model/ch-type.ts';
import { localFile } from '../../../core/stores/local.ts';
import { asFlags } from '../../support/advice.ts';
import { duckdb } from '../../support/duckdb.ts';
import { exportBench, failureOf } from '../../support/export.ts';
import { BY_ENGINE, fileReader, formatFixture, rowsIn } from '../../support/file-rows.ts';
import { importer } from '../../support/import.ts';

const { db, folder, context } = await exportBench();
const { open, read } = fileReader(context);
const load = importer(db, context);
const { columnsOf } = db;
let files = 0;

async function parquetOf(query, options = '') {
  const path = folder.path(`${++files}.parquet`);
  await duckdb(`COPY (${query}) TO '${path}' (FORMAT parquet${options && `, ${options}`})`);
  return path;
}

async function rewritten(path, { compression = 'auto', ...target } = {}) {
  const source = await open(path);
  const copy = folder.path(`${++files}.parquet`);
  const { columns } = source.description;
  await writeFile({ path: copy, format: 'Parquet', compression, columns, blocks: source.blocks(), target }, context());
  return copy;
}

const SCALARS = `SELECT * FROM (VALUES
  (DATE '0001-01-01', TIME '00:00:00.000001', TIMESTAMP '0001-01-01 00:00:00', TIMESTAMPTZ '9999-12-31 23:59:59.999999Z',
   '\\xFF\\x00'::BLOB, 'é', '{"a": null}'::JSON, UUID '00112233-4455-6677-8899-aabbccddeeff', -1.10::DECIMAL(38, 2),
   (-128)::TINYINT, 18446744073709551615::UBIGINT, INTERVAL '14 months 3 days 1.5 seconds'),
  (DATE '9999-12-31', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL)
) t(day, time, clock, instant, bytes, text, json, id, amount, tiny, huge, span)`;

describe.each([
  ['by the engine', BY_ENGINE],
  ['by default', {}],
])('a file read %s', (_, given) => {
  test('gives far dates, times, zoneless timestamps and bytes their own types and values', async () => {
    const table = `scalars${++files}`;
    await load(await parquetOf(SCALARS), table, { context: given });
    expect((await columnsOf(table)).slice(0, 8)).toEqual([
      'day date',
      'time time(6) without time zone',
      'clock timestamp(6) without time zone',
      'instant timestamp(6) with time zone',
      'bytes bytea',
      'text text',
      'json jsonb',
      'id uuid',
    ]);
    const first = `0001-01-01|00:00:00.000001|0001-01-01 00:00:00|9999-12-31 23:59:59.999999+00|\\xff00|é|{"a": null}|00112233-4455-6677-8899-aabbccddeeff|-1.10|-128|18446744073709551615|1 year 2 mons 3 days 00:00:01.5`;
    expect(await db.rows(`TABLE ${table}`)).toEqual([first.split('|'), ['9999-12-31', ...Array(11).fill(null)]]);
  });

  test('keeps NULL lists and structs apart from empty ones, beside flat columns and across row groups', async () => {
    const query = `SELECT i, CASE i % 3 WHEN 0 THEN [i, NULL] WHEN 1 THEN [] END AS list,
      CASE WHEN i % 2 = 0 THEN {'a': NULL::INT} END AS struct FROM range(40000) t(i)`;
    const table = `nests${++files}`;
    await load(await parquetOf(query, 'ROW_GROUP_SIZE 25000, COMPRESSION zstd'), table, { context: given });
    const right = `list IS NOT DISTINCT FROM CASE i % 3 WHEN 0 THEN ARRAY[i, NULL] WHEN 1 THEN '{}' END
      AND struct IS NOT DISTINCT FROM CASE WHEN i % 2 = 0 THEN '{"a": null}'::jsonb END`;
    expect(await db.value(`SELECT count(DISTINCT i) FROM ${table} WHERE ${right}`)).toBe('40000');
  });

  test('stops on a damaged page', async () => {
    const bytes = readFileSync(await parquetOf(`SELECT md5(i::TEXT) AS hash FROM range(99) t(i)`, 'COMPRESSION gzip'));
    const path = folder.write(`${++files}.parquet`, bytes.fill(7, 200, 300));
    expect(await failureOf(read(path, { context: given }))).toMatchObject({
      code: 'corrupt_file',
      details: { file: path },
    });
  });
});

test('nanoseconds stop the import until their loss is accepted', async () => {
  const path = await parquetOf(
    `SELECT * FROM (VALUES (TIMESTAMP_NS '2024-01-01'), ('2024-01-01 00:00:00.0000001')) t(moment)`,
  );
  expect(await failureOf(load(path, 'nanos'))).toMatchObject({
    code: 'value_would_change',
    details: { row: 2, column: 'moment' },
  });
  expect((await load(path, 'nanos', { mapping: { allowLoss: true } })).changed).toEqual({ moment: 1 });
});

test('a ragged list becomes jsonb in a new table, and stops at an array column', async () => {
  const path = await parquetOf('SELECT [[1, 2], [3]] AS grid');
  await load(path, 'ragged');
  expect(await db.rows('SELECT pg_typeof(grid), grid FROM ragged')).toEqual([['jsonb', '[[1, 2], [3]]']]);
  await db.run('CREATE TABLE square (grid int[])');
  const error = await failureOf(load(path, 'square', { target: { mode: 'append' } }));
  expect(error.details).toMatchObject({ row: 1, column: 'grid' });
});

test('INT96 keeps far dates, and keeps nanoseconds when the structure asks for them', async () => {
  const path = formatFixture('int96.parquet');
  expect(await failureOf(read(path))).toMatchObject({ code: 'value_would_change', details: { column: 'fine' } });
  expect((await read(path, { structure: 'far Nullable(DateTime64(6)), fine Nullable(DateTime64(9))' }))[0]).toEqual([
    '9999-12-31T00:00:00.000000Z',
    '1970-01-01T00:00:00.000000001Z',
  ]);
});

test.each([
  ['is empty', () => ''],
  ['is cut short', (bytes) => bytes.subarray(0, -20)],
  ['has a footer of nonsense', (bytes) => bytes.fill(0xff, 4, bytes.length - 8)],
])('a file that %s is reported as damaged', async (_, spoil) => {
  const path = folder.write(`${++files}.parquet`, spoil(readFileSync(await parquetOf('SELECT 1 AS a'))));
  expect(await failureOf(open(path))).toMatchObject({ code: 'corrupt_file', details: { file: path } });
});

test.each([
  ['take the place of its indexes', 0, 200],
  ['are no levels', 6, 2],
])('a page whose levels %s is reported as damaged', async (_, at, byte) => {
  const bytes = readFileSync(await parquetOf('SELECT (i % 3)::TEXT FROM range(99) t(i)', 'COMPRESSION uncompressed'));
  // Their length, then one run of 99 ones.
  bytes[bytes.indexOf('03000000c60101', 'hex') + at] = byte;
  const path = folder.write(`${++files}.parquet`, bytes);
  const preview = open(path).then((source) => rowsIn(source.blocks({ limit: 99 })));
  expect(await failureOf(preview)).toMatchObject({ code: 'corrupt_file', details: { file: path } });
});

test('a preview reads the footer and one row group, and starts no engine', async () => {
  const file = await localFile(
    await parquetOf('SELECT md5(i::TEXT) AS hash FROM range(50000) t(i)', 'ROW_GROUP_SIZE 5000'),
  );
  let fetched = 0;
  const counted = async (start, end) => {
    fetched += end - start;
    return file.read(start, end);
  };
  const request = { file: { ...file, read: counted }, format: 'Parquet', compression: 'none', spec: {} };
  const source = await readParquet(request, context({ engine: undefined }));
  expect(await rowsIn(source.blocks({ limit: 100 }))).toHaveLength(100);
  expect(fetched).toBeLessThan(file.size / 5);
});

test('long values come in blocks of bounded size', async () => {
  const source = await open(await parquetOf(`SELECT i, repeat(i::TEXT, 3000000) AS long FROM range(10) t(i)`));
  const blocks = await Array.fromAsync(source.blocks());
  expect(Math.max(...blocks.map(({ rows }) => rows))).toBeLessThanOrEqual(3);
  const rows = blocks.flatMap(({ vectors: [numbers, texts], rows }) =>
    Array.from({ length: rows }, (_, row) => texts.text(row) === String(numbers.bytes[row * 8]).repeat(3e6)),
  );
  expect(rows).toEqual(Array(10).fill(true));
});

test('a filter gives exact rows with their own numbers', async () => {
  const query = `SELECT i, DATE '9999-12-31' AS day, CASE WHEN i % 2 = 0 THEN [i] END AS list FROM range(30000) t(i)`;
  const { views } = await open(await parquetOf(query, 'ROW_GROUP_SIZE 10000'));
  expect(['i', 'day', 'list'].map(views[0].reads)).toEqual([true, false, false]);
  const blocks = await Array.fromAsync(views[0].where('i IN (3, 8, 29998)'));
  expect(await rowsIn(blocks)).toEqual([
    ['3', '9999-12-31', null],
    ['8', '9999-12-31', '[8]'],
    ['29998', '9999-12-31', '[29998]'],
  ]);
  expect(blocks.flatMap(({ origin }) => [...(origin.rowNumbers ?? [origin.firstRow])])).toEqual([4, 9, 29999]);
});

test('the summary spells statistics exactly', async () => {
  const path = await parquetOf(`SELECT unnest([12345678901234567890.12, -1.10, NULL])::DECIMAL(30, 2) AS amount`);
  const { schema, rowGroups } = (await open(path)).description.parquet;
  expect(schema).toMatchObject([{ name: 'amount', logical: 'DECIMAL(30, 2)' }]);
  expect(rowGroups).toMatchObject([{ rows: 3, chunks: [{ nulls: 1, min: '-1.10', max: '12345678901234567890.12' }] }]);
});

describe('a written file', () => {
  test('has the types and values for DuckDB that the original has', async () => {
    const path = await parquetOf(SCALARS);
    const copy = await rewritten(path);
    for (const verb of ['DESCRIBE', ''])
      expect(await duckdb(`${verb} FROM '${copy}'`)).toEqual(await duckdb(`${verb} FROM '${path}'`));
  });

  test('has the codec and the row groups that were asked for', async () => {
    const copy = await rewritten(await parquetOf('FROM range(2500)'), { compression: 'gzip', rowGroupSize: 1000 });
    const groups = await duckdb(`SELECT compression, row_group_num_rows::INT FROM parquet_metadata('${copy}')`);
    expect(groups.map(([codec]) => codec)).toEqual(['GZIP', 'GZIP', 'GZIP']);
    expect(Math.max(...groups.map(([, rows]) => rows))).toBeLessThanOrEqual(1000);
    expect(asFlags((await failureOf(rewritten(copy, { compression: 'xz' }))).hint)).toContain('zstd');
  });

  test('keeps geometry and its reference system', async () => {
    const geo =
      '{"version":"1.1.0","primary_column":"shape","columns":{"shape":{"encoding":"WKB","geometry_types":[]}}}';
    const point = `unhex('0101000000000000000000F03F0000000000000040')`;
    const copy = await rewritten(await parquetOf(`SELECT ${point} AS shape`, `KV_METADATA {geo: '${geo}'}`));
    expect(bareType((await open(copy)).description.columns[0].type)).toMatchObject({ meaning: 'wkb', srid: 4326 });
    expect(await duckdb(`SELECT shape::TEXT FROM '${copy}'`)).toEqual([['POINT (1 2)']]);
  });

  const { shape } = fc.letrec((tie) => ({
    shape: fc.oneof(
      { maxDepth: 4 },
      fc.constantFrom(
        { type: 'INT', values: fc.integer() },
        { type: 'TEXT', values: fc.stringMatching(/^[a-z]{0,3}$/).map((text) => `'${text}'`) },
      ),
      tie('shape').map((item) => ({
        type: `${item.type}[]`,
        values: fc.array(orNull(item), { maxLength: 3 }).map((items) => `[${items}]`),
      })),
      fc.tuple(tie('shape'), tie('shape')).map(([a, b]) => ({
        type: `STRUCT(a ${a.type}, b ${b.type})`,
        values: fc.tuple(orNull(a), orNull(b)).map(([x, y]) => `{'a': ${x}, 'b': ${y}}`),
      })),
      tie('shape').map((value) => ({
        type: `MAP(TEXT, ${value.type})`,
        values: fc
          .array(orNull(value), { maxLength: 2 })
          .map((all) => `MAP {${all.map((each, at) => `'k${at}': ${each}`)}}`),
      })),
    ),
  }));
  const orNull = ({ type, values }) =>
    fc.option(values, { nil: 'NULL', freq: 3 }).map((value) => `(${value})::${type}`);

  test('keeps NULL apart from empty at every depth of random nests', async () => {
    const rows = shape.chain((each) => fc.array(orNull(each), { minLength: 1, maxLength: 8 }));
    const property = fc.asyncProperty(rows, async (values) => {
      const path = await parquetOf(`FROM (VALUES ${values.map((value) => `(${value})`)}) t(nest)`);
      expect(await duckdb(`FROM '${await rewritten(path)}'`)).toEqual(await duckdb(`FROM '${path}'`));
    });
    await fc.assert(property, { seed: 7, numRuns: 30, endOnFailure: true });
  });
});
