import { readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { runJob } from '../../../core/transfer/run.ts';
import { asFlags, saying } from '../../support/advice.ts';
import { testContexts } from '../../support/context.ts';
import { freshDatabase, onThisServer } from '../../support/database.ts';
import { duckdb } from '../../support/duckdb.ts';
import { freshFolder } from '../../support/folder.ts';
import { columnLoader, literalSource } from '../../support/literals.ts';

const newContext = testContexts();
const folder = freshFolder();
const database = await freshDatabase();
await database.run(`
  CREATE TYPE status AS ENUM ('new', 'done');
  CREATE DOMAIN price AS numeric(5,2) CHECK (VALUE >= 0);
  CREATE DOMAIN prices AS price[];
  CREATE TYPE item AS (id integer, name text, tags text[]);
  CREATE TYPE lease AS (term interval day);
  CREATE TYPE label AS (key text, value bigint);
  CREATE TYPE host AS (address inet, load numeric(3,1), ports integer[], fee money)`);
const load = columnLoader(database, newContext);

let files = 0;
const fileOf = (extension, content, rest = {}) => ({
  kind: 'files',
  locations: [folder.write(`${++files}.${extension}`, content)],
  ...rest,
});
const csv = (cell, rest = {}) =>
  fileOf('csv', `n,v\n1,"${cell.replaceAll('"', '""')}"\n`, { dialect: { header: true, delimiter: ',' }, ...rest });
const json = (...values) => fileOf('jsonl', values.map((value, index) => `{"n":${index + 1},"v":${value}}\n`).join(''));
const typed = (type, ...literals) => literalSource(type, literals);
const declared = (type, cell) => csv(cell, { structure: `n Int32, v ${type}` });
const LOSS = { mapping: { allowLoss: true } };

describe('a value that the column holds as it is', () => {
  test.each(
    onThisServer([
      ['bigint', typed('Decimal(20, 2)', "'12.00'"), '12'],
      ['bigint', typed('Float64', '9007199254740992'), '9007199254740992'],
      ['integer', typed('Bool', 'true'), '1'],
      ['oid', typed('Int64', '4294967295'), '4294967295'],
      ['numeric', typed('Float32', '0.1'), '0.1'],
      ['numeric', typed('Float64', '1e21'), '1000000000000000000000'],
      ['numeric', typed('Float64', '-inf'), '-Infinity'],
      ['numeric(5,-2)', typed('Int32', '1234500'), '1234500'],
      ['numeric(5,2)', typed('Decimal(10, 4)', "'1.2300'"), '1.23'],
      ['double precision', typed('Decimal(38, 30)', "'0.1'"), '0.1'],
      ['money', typed('Decimal(10, 3)', "'-1234.500'"), '-$1,234.50'],
      ['money', csv('$1,234.50'), '$1,234.50'],
      ['bit(4)', typed('UInt8', '10'), '1010'],
      ['text', typed("DateTime64(9, 'UTC')", "'2024-01-01 00:00:00.123456789'"), '2024-01-01T00:00:00.123456789Z'],
      ['text', typed('IPv6', "'2001:db8::1'"), '2001:db8::1'],
      ['text', typed('Tuple(String, Array(String))', `('a "b"', ['x,y'])`), '("a \\"b\\"","{\\"x,y\\"}")'],
      ['varchar(2)', typed('String', "'日本'"), '日本'],
      ['date', typed('DateTime', "'2024-02-29 00:00:00'"), '2024-02-29'],
      ['timestamp', typed('Date32', "'1900-01-01'"), '1900-01-01 00:00:00'],
      ['interval', typed('Time', "'-30:00:01'"), '-30:00:01'],
      ['interval', declared('IntervalDay', '3'), '3 days'],
      ['timetz', typed('Time64(3)', "'01:02:03.5'"), '01:02:03.5+00'],
      ['tsvector', typed('String', "'b a'"), "'a' 'b'"],
      ['price', typed('Decimal(9, 2)', "'1.5'"), '1.50'],
      ['prices', typed('Array(Float64)', '[1.5]'), '{1.50}'],
      ['status[]', typed('Array(String)', "['new', 'done']"), '{new,done}'],
      ['int4range[]', typed('Array(Nullable(String))', "['[1,2)', NULL]"), '{"[1,2)",NULL}'],
      ['point[]', typed('Ring', '[(1, 2), (3, 4)]'), '{"(1,2)","(3,4)"}'],
      ['jsonb[]', typed('Array(Array(Int8))', '[[1], [2, 3]]'), '{[1],"[2, 3]"}'],
      ['item[]', typed('Array(Tuple(Int8, String, Array(String)))', "[(1, 'a b', ['x'])]"), '{"(1,\\"a b\\",{x})"}'],
      [
        'host',
        typed('Tuple(String, Float64, Array(Int16), String)', "('10.0.0.1', 1.5, [80, 443], '$2')"),
        '(10.0.0.1,1.5,"{80,443}",$2.00)',
      ],
      ['host[]', json('[{"address":"::1","ports":[]},null]'), '{"(::1,,{},)",NULL}'],
      ['integer[]', csv('{{1,NULL},{ 3 ,"4"}}'), '{{1,NULL},{3,4}}'],
      ['integer[]', csv('[0:1]={1,2}'), '[0:1]={1,2}'],
      ['text[]', csv('{"a\\"b","",NULL,"NULL",c d,"{x}"}'), '{"a\\"b","",NULL,"NULL","c d","{x}"}'],
      [
        'text[]',
        json('["a\\n\\u00e9\\ud83d\\ude42", null, "null", 1.10, {"k":[1]}]'),
        '{"a\né🙂",NULL,"null",1.10,"{\\"k\\":[1]}"}',
      ],
      ['jsonb[]', json('["a", [1], null]'), '{"\\"a\\"",[1],NULL}'],
      ['box[]', csv('{(3,4),(1,2);(1,1),(0,0)}'), '{(3,4),(1,2);(1,1),(0,0)}'],
      ['bytea[]', csv('{"\\\\x00ff"}'), '{"\\\\x00ff"}'],
      ['item', csv('(1,"a ""b"", c","{x,y}")'), '(1,"a ""b"", c","{x,y}")'],
      ['item', csv('(,"",)'), '(,"",)'],
      ['item', json('{"tags":["x"],"id":1}'), '(1,,{x})'],
      ['label[]', json('{"a":1,"b":2}'), '{"(a,1)","(b,2)"}'],
      ['text[][]', declared('Map(String, Int64)', "{'a':1,'b':2}"), '{{a,1},{b,2}}'],
      ['text[]', declared('Tuple(String, Int8)', "('it\\'s',5)"), "{it's,5}"],
      ['jsonb', json('"123"'), '"123"'],
      ['json', json('{"a":"\\u0000","a":2}'), '{"a":"\\u0000","a":2}'],
      ['inet', csv(' '), null],
      ['xid8', csv('18446744073709551615'), '18446744073709551615'],
      ['lease', csv('("1 mon 2 days")'), '("1 mon 2 days")'],
      ['tstzrange', csv('["2024-01-02 10:00:00.5-05",)'), '["2024-01-02 15:00:00.5+00",)'],
      ['datemultirange', csv('{[2024-01-01 00:00,2024-01-03)}'), '{[2024-01-01,2024-01-03)}'],
    ]),
  )('arrives unchanged in %s (%#)', async (column, source, printed) => {
    const { values, changed } = await load(source, column);
    expect(values).toEqual([printed]);
    expect(changed ?? {}).toEqual({});
  });
});

test.each([
  ['tsvector', 'a:x'],
  ['regclass', 'nowhere'],
])('a value that %s refuses with an error of an unusual class is still named', async (column, value) => {
  await expect(load(csv(value), column)).rejects.toMatchObject({
    code: 'value_does_not_fit',
    details: { row: 1, column: 'v', value },
  });
});

describe('a value that the column would change', () => {
  test.each(
    onThisServer([
      ['integer', typed('Decimal(9, 1)', "'-2.5'"), '-3'],
      ['integer', typed('Float64', '2.5'), '2'],
      ['boolean', typed('Int8', '5'), 't'],
      ['numeric(5,2)', typed('Decimal(9, 3)', "'1.235'"), '1.24'],
      ['numeric(5,2)', typed('Float64', '1.239'), '1.24'],
      ['numeric(5,-2)', typed('Int32', '150'), '200'],
      ['price', typed('Decimal(9, 3)', "'1.239'"), '1.24'],
      ['numeric(5,2)[]', csv('{1.239}'), '{1.24}'],
      ['money', typed('Decimal(9, 3)', "'1.239'"), '$1.24'],
      ['money', csv('$1.239'), '$1.24'],
      ['money[]', csv('{1.239}'), '{$1.24}'],
      ['host', csv('(::1,1.25,,)'), '(::1,1.3,,)'],
      ['host', csv('(::1,,,1.239)'), '(::1,,,$1.24)'],
      ['varchar(2)', typed('String', "'ab  '"), 'ab'],
      ['"char"', csv('ab'), 'a'],
      ['bit(4)', csv('10'), '1000'],
      ['date', typed('DateTime', "'2024-02-29 10:00:00'"), '2024-02-29'],
      ['time', typed('DateTime', "'2024-02-29 10:00:00'"), '10:00:00'],
      ['timestamptz', typed('DateTime64(9)', "'2024-01-01 00:00:00.123456789'"), '2024-01-01 00:00:00.123456+00'],
      ['timestamptz(0)', typed('DateTime64(3)', "'2024-01-01 00:00:00.999'"), '2024-01-01 00:00:00+00'],
      ['interval', typed('IntervalNanosecond', '1999'), '00:00:00.000001'],
      ['interval day', typed('IntervalHour', '25'), '00:00:00'],
      ['interval day', csv('1 day 02:00'), '1 day'],
      ['interval', csv('0.0000014 seconds'), '00:00:00.000001'],
      ['lease', csv('(1 day 02:00)'), '("1 day")'],
      ['timetz', csv('2024-01-01 01:00:00+02'), '01:00:00+02'],
      ['timetz(0)', csv('01:00:00.4+02'), '01:00:00+02'],
      ['daterange', csv('[2024-01-01 10:00,2024-01-03)'), '[2024-01-01,2024-01-03)'],
      ['tsrange', csv('[2024-01-01 10:00+02,)'), '["2024-01-01 08:00:00",)'],
      ['jsonb', json('{"a":{"k":1,"\\u006b":2}}'), '{"a": {"k": 2}}'],
      ['jsonb', typed('Map(String, Int8)', "map('a', 1, 'a', 2)"), '{"a": 2}'],
    ]),
  )('stops the job for %s until the loss is accepted, and is then counted (%#)', async (column, source, printed) => {
    await expect(load(source, column)).rejects.toMatchObject({
      code: 'value_would_change',
      hint: saying('--allow-loss'),
      details: { row: 1, column: 'v' },
    });
    expect(await load(source, column, LOSS)).toMatchObject({ values: [printed], changed: { v: 1 } });
  });

  test('is accepted by a coarser type in a structure, but only as far as that type', async () => {
    expect(await load(declared('Decimal(5, 2)', '1.239'))).toMatchObject({
      type: 'numeric(5,2)',
      values: ['1.24'],
      changed: { v: 1 },
    });
    await expect(load(declared('Decimal(9, 3)', '1.239'), 'numeric(5,2)')).rejects.toMatchObject({
      code: 'value_would_change',
    });
    await expect(load(declared('String', '1.239'), 'numeric(5,2)')).rejects.toMatchObject({
      code: 'value_would_change',
    });
  });
});

describe('a value that the column cannot hold', () => {
  test.each([
    ['integer', typed('Int64', '2147483648')],
    ['bigint', typed('UInt64', '9223372036854775808')],
    ['xid8', typed('Int128', '-1')],
    ['xid8', csv('none')],
    ['oid', csv('-1')],
    ['integer', typed('Float64', 'nan')],
    ['real', typed('Float64', '1e300')],
    ['real', typed('Float64', '1e-300')],
    ['numeric(5,2)', typed('Decimal(9, 3)', "'999.999'")],
    ['varchar(2)', typed('String', "'abc'")],
    ['name', typed('String', `'${'a'.repeat(64)}'`)],
    ['time', typed('Time', "'24:00:01'")],
    ['time', typed('Time64(3)', "'-00:00:00.001'")],
    ['interval', typed('IntervalYear', '178956971')],
    ['status', typed('String', "'lost'")],
    ['lseg', typed('LineString', '[(1, 2)]')],
    ['polygon', typed('Ring', '[]')],
    ['integer[]', typed('Array(Array(Int8))', '[[1, 2], [3]]')],
    ['integer[]', typed('Array(Array(Int8))', '[[], []]')],
    ['integer[]', json('[[1], null]')],
    ['integer[]', csv('{1,,2}')],
    ['text[]', csv('{"a}')],
    ['item', json('{"id":1,"colour":"red"}')],
    ['item', csv('(1,a)')],
    ['jsonb', csv('{"a":}')],
    ['bytea', csv('\\x0g')],
  ])('stops the job for %s even when loss is accepted (%#)', async (column, source) => {
    await expect(load(source, column, LOSS)).rejects.toMatchObject({
      code: 'value_does_not_fit',
      details: { row: 1, column: 'v' },
    });
  });

  test('is named with its file, row, line, column, value and remedy', async () => {
    const source = fileOf('csv', 'n,v\n1,"a\nb"\n2,abcdef\n');
    const error = await load(source, undefined, { mapping: { columns: [{ source: 'v', type: 'varchar(3)' }] } }).catch(
      (thrown) => thrown,
    );
    expect(error.message).toBe(
      `${source.locations[0]}, row 2 (line 4), column "v": the value "abcdef" is too long for character varying(3).`,
    );
    expect(asFlags(error.hint)).toContain("--map 'v:text'");
  });

  test('makes a new column jsonb when it is a ragged list', async () => {
    expect(await load(typed('Array(Array(Int8))', '[[1]]', '[[1, 2], [3]]'))).toMatchObject({
      type: 'jsonb',
      values: ['[[1]]', '[[1, 2], [3]]'],
    });
  });
});

test.each(['Variant(Int8, String)', 'Dynamic'])('%s is refused with an offer of String', async (type) => {
  await expect(load(typed(type, "'a'"))).rejects.toMatchObject({
    code: 'unsupported_type',
    hint: saying('String'),
  });
});

describe('a Parquet file', () => {
  async function parquet(value, rest = {}) {
    const path = folder.path(`${++files}.parquet`);
    await duckdb(`COPY (SELECT 1 AS n, ${value} AS v) TO '${path}'`);
    return { kind: 'files', locations: [path], ...rest };
  }

  test.each([
    ['3', 'IntervalWeek', '21 days'],
    ['19782', 'Date', '2024-02-29'],
    ['3232235778', 'IPv4', '192.168.1.2'],
    ['2', "Enum8('new' = 1, 'done' = 2)", 'done'],
  ])('may hold the integer %s for what its structure calls %s', async (value, type, printed) => {
    expect((await load(await parquet(value, { structure: `n Int32, v ${type}` }))).values).toEqual([printed]);
  });

  test('stops at an integer that its structure would wrap', async () => {
    await expect(load(await parquet('70000', { structure: 'n Int32, v Date' }))).rejects.toMatchObject({
      code: 'value_does_not_fit',
    });
  });

  test.each([
    ["DATE '-infinity'", '-infinity'],
    ["TIMESTAMP 'infinity'", 'infinity'],
    ["TIMESTAMPTZ '-infinity'", '-infinity'],
    ["INTERVAL '1 month 2 days 3 milliseconds'", '1 mon 2 days 00:00:00.003'],
  ])('keeps %s', async (value, printed) => {
    expect((await load(await parquet(value))).values).toEqual([printed]);
  });
});

describe('structs as composite types', () => {
  const source = typed('Array(Tuple(id Int32, homeAddress Tuple(zip String)))', "[(1, tuple('007'))]");
  const mapping = { nested: 'composite' };

  test('are named after the table and the column', async () => {
    const { type, values, table } = await load(source, undefined, { mapping });
    const name = table.split('.').at(-1);
    expect([type, values]).toEqual([`${name}_v[]`, ['{"(1,\\"(007)\\")"}']]);
    expect(await database.value(`SELECT pg_typeof(v[1]."homeAddress") FROM ${table}`)).toBe(`${name}_v_home_address`);
  });

  test('are not left behind by a job that fails', async () => {
    const failing = typed('Tuple(a String)', "tuple(unhex('ff'))");
    const job = { version: 1, source: failing, target: { kind: 'table', db: database.url, table: 'doomed' }, mapping };
    await expect(runJob(job, newContext())).rejects.toMatchObject({ code: 'invalid_encoding' });
    expect(await database.value("SELECT count(*) FROM pg_type WHERE typname LIKE 'doomed%'")).toBe('0');
  });
});

describe("the job's time zone", () => {
  const inNewYork = { mapping: { timezone: 'America/New_York' } };

  test('gives an instant its wall-clock reading, and a date its midnight', async () => {
    const instants = typed('DateTime', "'2026-01-28 12:00:00'", "'2026-08-28 12:00:00'");
    expect((await load(instants, 'timestamp', inNewYork)).values).toEqual([
      '2026-01-28 07:00:00',
      '2026-08-28 08:00:00',
    ]);
    expect((await load(instants, 'timestamp')).values).toEqual(['2026-01-28 12:00:00', '2026-08-28 12:00:00']);
    expect((await load(typed('Date', "'2026-08-28'"), 'timestamptz', inNewYork)).values).toEqual([
      '2026-08-28 04:00:00+00',
    ]);
  });

  test('stops at an instant that its reading would not give back', async () => {
    await expect(load(typed('DateTime', "'2026-11-01 05:30:00'"), 'timestamp', inNewYork)).rejects.toMatchObject({
      code: 'value_would_change',
    });
  });
});

describe('text that is not UTF-8, converted', () => {
  const latin = Buffer.from('n,v\n1,plain\n2,un café noir\n', 'latin1');
  async function convert(source, extension, job = {}) {
    const location = folder.path(`${++files}.${extension}`);
    return {
      location,
      ...(await runJob({ version: 1, source, target: { kind: 'files', location }, ...job }, newContext())),
    };
  }
  const textsIn = async ({ location }) => (await duckdb(`SELECT v FROM '${location}'`)).flat();

  test.each(['parquet', 'xlsx', 'jsonl', 'tsv'])('stops before its bytes pass for text in %s', async (extension) => {
    await expect(convert(fileOf('csv', latin), extension)).rejects.toMatchObject({
      code: 'invalid_encoding',
      hint: saying('--encoding, such as windows-1252'),
      details: { row: 2, column: 'v' },
    });
  });

  const BAD = "unhex('5cff00')";
  const stopped = (source, extension, job?) => convert(source, extension, job).then(JSON.stringify, (error) => error);
  const following = ({ details }) => ({ mapping: { columns: [{ source: 'v', type: details.fixes[0].type }] } });

  test.each(['xlsx', 'arrow', 'avro'])("stops a query's string in %s", async (extension) => {
    const error = await stopped(typed('String', "'é'", BAD), extension);
    expect(error).toMatchObject({ code: 'invalid_encoding', details: { row: 2, column: 'v' } });
  });

  test.each([
    ['String', "'a'", BAD, 'v'],
    ['Map(String, Array(String))', "map('k', ['a', 'b'])", `map('k', [${BAD}])`, 'map_values(v)[1][1]'],
    ['Tuple(a Int8, b String)', "(1, 'a')", `(2, ${BAD})`, 'v.b'],
  ])('names the row of a %s, and the type that keeps its bytes', async (type, good, bad, path) => {
    const error = await stopped(typed(type, good, bad), 'parquet');
    expect(error).toMatchObject({ code: 'invalid_encoding', hint: saying('BLOB'), details: { row: 2, column: 'v' } });
    const { location } = await convert(typed(type, good, bad), 'parquet', following(error));
    expect(await duckdb(`SELECT typeof(${path}), hex(${path}) FROM '${location}' OFFSET 1`)).toEqual([
      ['BLOB', '5CFF00'],
    ]);
  });

  const binaryFile = async () => {
    const path = folder.path(`${++files}.parquet`);
    await duckdb(`COPY (SELECT b, [b] AS l, {p: b, q: 'z'} AS s, IF(b = 'A', NULL, '[1]')::JSON AS j, 'é' AS t
      FROM (VALUES ('\\xFF'::BLOB), ('A'::BLOB)) v(b)) TO '${path}'`);
    return { kind: 'files', locations: [path] };
  };

  test('is spelled as in a CSV where the format has no place for bytes', async () => {
    const source = await binaryFile();
    const bson = readFileSync((await convert(source, 'bson', { verify: true })).location, 'latin1');
    expect(bson.match(/\\x\w\w/g)).toEqual([...Array(3).fill('\\xff'), ...Array(3).fill('\\x41')]);
    expect(readFileSync((await convert(source, 'xml')).location, 'utf8')).toContain('<b>\\xff</b>');
  });

  test('is marked as bytes wherever a query puts it, and text that is made of it is not', async () => {
    const sql = `SELECT f.b AS x, l AS m, s.p AS p, [f.b] AS a, ifNull(f.b, '') AS n, substring(f.b, 1, 1) AS u,
      hex(f.b) AS b, j AS k, t AS w FROM f`;
    const { location } = await convert({ kind: 'query', sql, tables: { f: await binaryFile() } }, 'parquet');
    const types = (await duckdb(`DESCRIBE FROM '${location}'`)).map(([, type]) => type);
    expect(types.join(' ')).toBe('BLOB BLOB[] BLOB BLOB[] BLOB BLOB VARCHAR JSON VARCHAR');
    expect(await duckdb(`SELECT hex(x), b FROM '${location}' LIMIT 1`)).toEqual([['FF', 'FF']]);
  });

  test('stays bytes under its own name, where a document that a function may have spoiled becomes text', async () => {
    const sql = `SELECT if(t = '', '', f.b) AS b, substring(f.j, 1, 2) AS j, ifNull(f.j, '{}') AS k,
      ifNull(f.j, 'none') AS n, reverse(f.j) AS r FROM f LIMIT 1`;
    const { location } = await convert({ kind: 'query', sql, tables: { f: await binaryFile() } }, 'jsonl');
    expect(JSON.parse(readFileSync(location, 'utf8'))).toEqual({ b: '\\xff', j: '[1', k: [1], n: '[1]', r: ']1[' });
  });

  test('goes by where its values come from, and not by its name or by other columns', async () => {
    const tables = { f: await binaryFile(), g: fileOf('csv', 'n,t\n1,x\n', { structure: 'n Int32, t BLOB' }) };
    const rowOf = async (sql) => {
      const { location } = await convert({ kind: 'query', sql, tables }, 'jsonl');
      return JSON.parse(readFileSync(location, 'utf8').split('\n')[0]);
    };
    const first = '(SELECT * FROM f WHERE j IS NOT NULL) AS f';
    expect(await rowOf(`SELECT f.t, g.t AS u, f.t AS b FROM ${first}, g`)).toEqual({ t: 'é', u: '\\x78', b: 'é' });
    const choices = `if(t = '', '', f.b) AS b, CASE WHEN t = '' THEN '{}' ELSE f.j END AS j, toString(1) AS n`;
    expect(await rowOf(`SELECT ${choices} FROM ${first}`)).toEqual({ b: '\\xff', j: [1], n: '1' });
    const parts = `f.j AS k, JSONExtractString(f.j, 1) AS j, if(t = '', t, f.j) AS m`;
    expect(await rowOf(`SELECT ${parts} FROM ${first}`)).toEqual({ k: [1], j: '1', m: '[1]' });
  });

  test('stops at a document that is none before it breaks a JSON file', async () => {
    const source = { kind: 'query', sql: 'SELECT assumeNotNull(j) AS v FROM f', tables: { f: await binaryFile() } };
    const error = await stopped(source, 'jsonl');
    expect(error).toMatchObject({ code: 'value_does_not_fit', hint: saying("--map 'v:String'"), details: { row: 2 } });
    const { location } = await convert(source, 'jsonl', { mapping: { columns: [{ source: 'v', type: 'String' }] } });
    expect(readFileSync(location, 'utf8')).toBe('{"v":"[1]"}\n{"v":""}\n');
  });

  test('is marked as bytes by BLOB in a structure', async () => {
    const source = { ...(await binaryFile()), structure: 'b BLOB, t BLOB' };
    const { location } = await convert(source, 'parquet');
    expect(await duckdb(`SELECT typeof(b), typeof(t), hex(t) FROM '${location}' LIMIT 1`)).toEqual([
      ['BLOB', 'BLOB', 'C3A9'],
    ]);
  });

  test('passes into a format that writes none of it', async () => {
    const target = { kind: 'files', location: folder.path('digest'), format: 'Hash' };
    expect((await runJob({ version: 1, source: typed('String', BAD), target }, newContext())).rows).toBe(1);
  });

  test('stops at cells that are UTF-8 only when they are joined', async () => {
    const error = await stopped(typed('FixedString(1)', "unhex('c3')", "unhex('a9')"), 'json');
    expect(error).toMatchObject({ code: 'invalid_encoding', details: { row: 1 } });
  });

  test('stops a FixedString only where it is not stored as bytes', async () => {
    const source = typed('FixedString(3)', BAD);
    const { location } = await convert(source, 'parquet');
    expect(await duckdb(`SELECT hex(v) FROM '${location}'`)).toEqual([['5CFF00']]);
    expect(await textsIn(await convert(source, 'csv', following(await stopped(source, 'csv'))))).toEqual(['\\x5cff00']);
  });

  test("judges a typed file's strings, but none of a row that is left out", async () => {
    const { location } = await convert(typed('Array(String)', "['a', 'b']", `[${BAD}]`, "['c']"), 'native');
    const source = { kind: 'files', locations: [location] };
    const { check } = await convert(source, 'jsonl', { check: true });
    expect(check.findings).toMatchObject([{ code: 'invalid_encoding', count: 1 }]);
    expect((await stopped(source, 'jsonl')).details).toMatchObject({ file: location, row: 2 });
    expect((await convert({ ...source, shape: { limit: 1 } }, 'jsonl')).rows).toBe(1);
    const repaired = await convert(source, 'jsonl', { mapping: { encodingCheck: 'truncate' } });
    expect(await duckdb(`SELECT v[1] FROM '${repaired.location}'`)).toEqual([['a'], ['\\'], ['c']]);
  });

  test('is found by Check, and is written by either remedy', async () => {
    const { check } = await convert(fileOf('csv', latin), 'parquet', { check: true });
    expect(check.findings).toMatchObject([{ code: 'invalid_encoding' }]);
    const named = await convert(fileOf('csv', latin, { dialect: { encoding: 'windows-1252' } }), 'parquet');
    expect(await textsIn(named)).toEqual(['plain', 'un café noir']);
    const repaired = await convert(fileOf('csv', latin), 'parquet', { mapping: { encodingCheck: 'replace' } });
    expect([repaired.changed, await textsIn(repaired)]).toEqual([{ v: 1 }, ['plain', 'un caf� noir']]);
  });

  test('keeps a NUL, which a file can hold', async () => {
    expect(await textsIn(await convert(json('"é\\u0000b"'), 'parquet'))).toEqual(['é\0b']);
  });
});

describe('encoding_check', async () => {
  const latin = columnLoader(await freshDatabase({ encoding: 'LATIN1' }), newContext);
  const long = 'x'.repeat(200);
  const broken = typed(
    'String',
    "'fine é'",
    "concat('a', unhex('ff'), 'b', unhex('00'), 'c')",
    `concat('${long}', unhex('eda080'), 'd')`,
  );
  const documents = typed(
    'Tuple(k String, l String)',
    "(concat('a', unhex('ff'), 'b'), concat('c', unhex('00'), 'd'))",
  );
  const foreign = typed('String', "'é'", "'a€é日b'");

  test.each([
    [load, broken, 'text', 2],
    [load, documents, 'jsonb', 1],
    [load, json('{"a":"\\ud800"}'), 'jsonb', 1],
    [latin, foreign, 'text', 2],
    [latin, json('{"a":"\\u20ac"}'), 'jsonb', 1],
  ])('stops by default (%#)', async (into, source, column, row) => {
    await expect(into(source, column)).rejects.toMatchObject({
      code: 'invalid_encoding',
      hint: saying('--encoding-check'),
      details: { row, column: 'v' },
    });
  });

  test.each([
    ['remove', ['abc', `${long}d`], '{"k": "ab", "l": "cd"}', 'aéb'],
    ['replace', ['a�b�c', `${long}���d`], '{"k": "a�b", "l": "c�d"}', 'aéb'],
    ['truncate', ['a', long], '{"k": "a", "l": "c"}', 'a'],
  ])('%s repairs text and JSON, and counts the values', async (encodingCheck, texts, document, inLatin) => {
    const job = { mapping: { encodingCheck } };
    expect(await load(broken, 'text', job)).toMatchObject({ values: ['fine é', ...texts], changed: { v: 2 } });
    expect(await load(documents, 'jsonb', job)).toMatchObject({ values: [document], changed: { v: 1 } });
    expect(await latin(foreign, 'text', job)).toMatchObject({ values: ['é', inLatin], changed: { v: 1 } });
  });
});
