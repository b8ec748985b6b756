import { readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { queryText } from '../../../core/engine/engine.ts';
import { SluiceError } from '../../../core/model/errors.ts';
import { FORMATS, findFormat } from '../../../core/model/formats.ts';
import { runJob } from '../../../core/transfer/run.ts';
import { asFlags, saying } from '../../support/advice.ts';
import { onNative } from '../../support/context.ts';
import { duckdb } from '../../support/duckdb.ts';
import { failureOf } from '../../support/export.ts';
import { formatFixture } from '../../support/file-rows.ts';
import { formatBench, NO_NATIVE } from '../../support/format-bench.ts';

const { db, folder, context, save, loadLike, open, read, engineFile } = await formatBench();

test('the catalogue knows every format that the engine lists', async () => {
  const names = (await queryText(context(), { sql: 'SELECT name FROM system.formats' })).flat();
  expect(names.length).toBeGreaterThan(90);
  expect(names.filter((name) => !findFormat(name))).toEqual([]);
});

describe('every format that only the engine writes', () => {
  const text = (names) => names.split(' ').map((name) => `${name} Nullable(String)`);
  const structures = {
    sample: [
      'id Int32, flag Nullable(Bool), big Nullable(Int64), ratio Nullable(Float64), amount Nullable(Decimal(12, 2))',
      ...text('name bytes day clock instant time key doc'),
      'list Array(Nullable(Int32))',
    ].join(),
    words: 'word Nullable(String)',
    numbers: 'n Float64',
  };
  /** These hold one column, one row or one kind of value, or give the text `NULL` a meaning. */
  const LIMITED = /Npy|LineAsString|RawBLOB|ProtobufSingle|GeoJSON|Values|Strings/;
  const formats = FORMATS.filter(
    ({ reader, engineWrites, nativeOnly }) => engineWrites && reader && (onNative || !nativeOnly),
  );

  test.each(formats)('$name gives a table back equal, or stops with a cause', async ({ name: format, types }) => {
    for (const [table, structure] of Object.entries(structures)) {
      const options = types === 'structure' || format === 'Values' ? { format, structure } : { format };
      const dialect = format.startsWith('Protobuf') ? { null: [''] } : undefined;
      const outcome = await save(table, '.data', options)
        .then(({ path }) => loadLike(table, path, { ...options, dialect }))
        .then(
          (copy) => db.rows(`TABLE ${copy}`),
          (error) => error,
        );
      if (outcome instanceof SluiceError && LIMITED.test(format)) expect(outcome.code).not.toBe('internal');
      else expect(outcome).toEqual(await db.rows(`TABLE ${table}`));
    }
  });
});

test.for(['Native', 'BSONEachRow', 'ORC'])('%s stops at a NULL array', async (format, { skip }) => {
  skip(format === 'ORC' && !onNative, NO_NATIVE);
  const error = await failureOf(save('SELECT list FROM edges', '.data', { format }));
  expect(error).toMatchObject({ details: { column: 'list', row: 2 } });
});

test('a format that the WebAssembly engine lacks says so', async ({ skip }) => {
  skip(onNative, 'The native engine has every format.');
  for (const attempt of [() => open(formatFixture('zstd.orc')), () => save('sample', '.orc')]) {
    expect(await failureOf(attempt())).toMatchObject({
      code: 'unsupported',
      hint: saying('--engine'),
    });
  }
});

test.each(['.arrow', '.arrows', '.avro', '.native', '.bson'])(
  'a %s file that is cut short stops',
  async (extension) => {
    const bytes = readFileSync((await save('SELECT md5(n::text) FROM generate_series(1, 3000) n', extension)).path);
    const path = folder.write(`cut${extension}`, bytes.subarray(0, bytes.length / 2 - 3));
    expect((await failureOf(read(path))).code).toBe('corrupt_file');
  },
);

test.each(['.parquet', '.arrow', '.arrows', '.avro'])('a %s file without rows keeps its columns', async (extension) => {
  const { path } = await save('SELECT id, list FROM sample WHERE false', extension);
  expect((await open(path)).description.columns.map(({ name }) => name)).toEqual(['id', 'list']);
  expect(await read(path)).toEqual([]);
});

test.each(['TSKV', 'Markdown'])('%s has the whole exponent of a float, or the job stops', async (format) => {
  const job = save('SELECT 1e300::float8 AS n', '.data', { format });
  if (onNative) expect((await job).text()).toContain('1e300');
  else expect((await failureOf(job)).details).toMatchObject({ column: 'n', row: 1 });
});

test('a table for people has every row and the whole of each value', async () => {
  const query = `SELECT repeat('x', CASE n WHEN 1 THEN 20000 END) AS long, n FROM generate_series(1, 1200) n`;
  const text = (await save(query, '.txt', { format: 'Vertical' })).text();
  expect([text.includes('x'.repeat(20000)), text.match(/^n: /gm).length]).toEqual([true, 1200]);
});

describe('a conversion that the engine writes as text', async () => {
  const source = { kind: 'files', locations: [folder.path('spellings.parquet')] };
  await duckdb(`COPY (SELECT [1, NULL] AS l, ['a''b', '"/\\' || chr(9) || chr(27), 'é'] AS t, {p: 1.50, q: DATE '2020-01-01'} AS s,
    MAP {1: [1e15, 1e30, 'nan']::double[]} AS m, 1e30::double AS f, 0.1::float AS r, 1.50 AS d, INTERVAL 3 DAY AS i) TO '${source.locations[0]}'`);
  const convert = (format, job) =>
    runJob(
      { version: 1, source, target: { kind: 'files', location: folder.path(format), format, overwrite: true }, ...job },
      context(),
    );

  test.each(['TSKV', 'CustomSeparated', 'JSONStringsEachRow', 'JSONColumns', 'BSONEachRow'])(
    'is verified in %s, and has its decimals and intervals as they print',
    async (format) => {
      expect((await convert(format, { verify: true })).verified).toBe(true);
      expect((await read(folder.path(format), { format }))[0].slice(-2)).toEqual(['1.50', '3 days']);
    },
  );

  test('stops at a decimal that BSON would hold without its point', async () => {
    const mapping = { columns: [{ source: 'd', type: 'Decimal(5, 2)' }] };
    expect(await failureOf(convert('BSON', { mapping }))).toMatchObject({
      code: 'value_would_change',
      details: { column: 'd' },
    });
  });
});

describe('types that only the engine has', async () => {
  const columns = `toInt128(-5) AS wide, toIPv4('200.2.3.4') AS ip, CAST('b' AS Enum8('a' = 1, 'b' = 5)) AS choice,
    toBFloat16(1.5) AS half, toDateTime('2100-01-01 00:00:00') AS late, toDateTime64('2020-01-01 00:00:00.12', 2) AS cents,
    [toDateTime64('1969-12-31 23:59:59.999999999', 9)] AS nanos`;
  const own = { kind: 'files', locations: [await engineFile('own.native', 'Native', `SELECT ${columns}`)] };
  const spans = { kind: 'files', locations: [folder.path('spans.parquet')] };
  await duckdb(`COPY (SELECT INTERVAL 3 DAY AS i) TO '${spans.locations[0]}'`);

  test.each(['.parquet', '.arrow', '.avro'])('keep their meaning in %s', async (extension) => {
    const { path } = await save(own, extension, { verify: true });
    expect((await save({ kind: 'files', locations: [path] }, '.csv', { dialect: { header: false } })).text()).toBe(
      '-5,200.2.3.4,b,1.5,2100-01-01T00:00:00.000Z,2020-01-01T00:00:00.120Z,{1969-12-31T23:59:59.999999999Z}\n',
    );
  });

  test.each(['.parquet', '.arrow', '.avro', '.native'])('an interval stays one in %s', async (extension) => {
    const { path, readings = [] } = await save(spans, extension);
    expect([await read(path), readings]).toEqual([[['3 days']], []]);
  });

  test('a DateTime that is asked for stops where Avro would make it negative', async () => {
    const mapping = { columns: [{ source: 'late', type: 'DateTime' }] };
    expect(await failureOf(save(own, '.avro', { mapping }))).toMatchObject({ details: { column: 'late' } });
  });
});

describe('text stays text', () => {
  test('in Markdown', async () => {
    const { text } = await save(`SELECT 'a|b <i> *x* snake_case' AS "h|i"`, '.md');
    expect(text()).toBe('| h&#124;i |\n|:-|\n| a&#124;b &#60;i> &#42;x&#42; snake_case |\n');
  });

  test('in XML, which has no control characters and one spelling of NULL', async () => {
    expect((await save(`SELECT E'é]]>\\r' AS a`, '.xml')).text()).toContain('<a>é]]&#62;&#13;</a>');
    for (const text of ['chr(1)', "'\\N'"])
      expect(await failureOf(save(`SELECT ${text} AS a`, '.xml'))).toMatchObject({ code: 'value_would_change' });
  });

  test('in the names of SQL and BSON', async () => {
    expect((await save('SELECT 1 AS "a`b"', '.sql')).text()).toContain('(`a``b`)');
    expect((await save('SELECT 1 AS "a/b"', '.bson')).text()).toContain('\x10a/b\0');
    expect(await failureOf(save('SELECT 1 AS "a""b"', '.bson'))).toMatchObject({ code: 'unsupported' });
  });
});

test.each(['native', 'tskv'])('a .%s file without rows is read beside one that has some', async (extension) => {
  folder.write(`some0.${extension}`, '');
  folder.write(`some1.${extension}`, readFileSync((await save('SELECT 7 AS n', `.${extension}`)).path));
  expect(await read(folder.path(`some*.${extension}`))).toEqual([['7']]);
});

test.each(['JSONColumns', 'JSONCompactColumns', 'JSONObjectEachRow'])('%s without rows loads', async (format) => {
  const { path } = await save('SELECT * FROM words LIMIT 0', `no-rows-${format}`, { format });
  expect(await db.rows(`SELECT * FROM ${await loadLike('words', path, { format })}`)).toEqual([]);
});

test('a value that does not fit the files of a folder is not offered another type', async () => {
  const append = (name, text) =>
    save({ kind: 'files', locations: [folder.write(name, text)] }, 'nights/', { format: 'Parquet', append: true });
  await append('first.csv', 'c\n1e-60\n1e60\n');
  expect((await failureOf(append('second.csv', 'c\nabc\n'))).hint).toEqual(saying('write to another place'));
});

test('Values refuses to be verified before it is written', async () => {
  expect((await failureOf(save('SELECT 1 AS n', '.values', { verify: true }))).message).toContain('cannot be verified');
});

test('lines are read as they are', async () => {
  const path = folder.write('lines.log', 'a\\tb\t"c"\n\n007\n');
  expect(await read(path, { format: 'LineAsString' })).toEqual([['a\\tb\t"c"'], [''], ['007']]);
});

test('a file without a telling name is recognised by its first bytes, or asks for the format', async () => {
  for (const format of ['Parquet', 'Arrow', 'Avro']) {
    expect((await open((await save('SELECT 1 AS a', '.dat', { format })).path)).description.format).toBe(format);
  }
  expect(asFlags((await failureOf(open(folder.write('plain.dat', 'a,b\n1,2\n')))).hint)).toContain('--format');
});
