import { readFileSync } from 'node:fs';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { COLUMN_READINGS } from '../../../core/model/read-as.ts';
import { withSourceFacts } from '../../../core/model/saved-source.ts';
import { runJob } from '../../../core/transfer/run.ts';
import { sourceFacts } from '../../../core/transfer/saving.ts';
import { asFlags, saying } from '../../support/advice.ts';
import { duckdb } from '../../support/duckdb.ts';
import { importer } from '../../support/import.ts';
import { runScript } from '../../support/statements.ts';
import { textBench } from '../../support/text-import.ts';

const { database, folder, context, run } = await textBench();
const load = importer(database, context);

const readAs = (...texts) => texts.flatMap((text) => COLUMN_READINGS.read(text, []));
const reading = (...texts) => ({ source: { readAs: readAs(...texts) } });
const quoted = (cell) => `"${cell.replaceAll('"', '""')}"`;
/** A file whose column `v` has these cells. */
const csv = (cells) => `id,v\n${cells.map((cell, at) => `${at + 1},${quoted(cell)}\n`).join('')}`;
const valuesOf = ({ rows }) => rows.map(([, value]) => value);
const typeOf = async ({ table }) => (await database.columnsOf(table))[1].slice(2);
const offered = ({ fixes }) => fixes.filter(({ option }) => option === 'read-as').flatMap(({ answers }) => answers);
/** Enough rows to put what follows them beyond the sample. */
const many = (line) => `${line}\n`.repeat(40_000);

const STATEMENT = ['$1,234.50', '(45.00)', '-$3.00', '12.50-', '7'];
const AMOUNTS = ['1234.50', '-45.00', '-3.00', '-12.50', '7'];
const [ZONED, ZONELESS] = ['timestamp with time zone', 'timestamp without time zone'];

// biome-ignore format: one case to a line
test.each([
  ['money', STATEMENT, 'numeric', AMOUNTS],
  ['money', ['1.234 €', '(5,50 €)', ' € - ', ''], 'numeric', ['1234', '-5.50', '0', null]],
  ['money', ['$1,234', '$12,000'], 'numeric', ['1234', '12000']],
  ['money', ['$3.499', '$3.50'], 'numeric', ['3.499', '3.50']],
  ['money', ['R$ 1.234,50'], 'numeric', ['1234.50']],
  ['money', ['$1,234', '$0,50'], 'numeric', ['1.234', '0.50']],
  ['money', ['₹1,23,456.50', '₹ 5'], 'numeric', ['123456.50', '5']],
  ['percent', ['15%', '-0.5 %', '(1,250.5%)', '100%'], 'numeric', ['0.15', '-0.005', '-12.505', '1.00']],
  ['money', ['$0.125', '$1\u202f234.50', '-$0.00', '1.5e3', '$007.10'], 'numeric', ['0.125', '1234.50', '0.00', '1500', '7.10']],
  ['percent', ['12,5 %'], 'numeric', ['0.125']],
  ['epoch-s', ['1704448800', '-0.25'], ZONED, ['2024-01-05 10:00:00+00', '1969-12-31 23:59:59.75+00']],
  ['epoch-ms', ['1704448800123'], ZONED, ['2024-01-05 10:00:00.123+00']],
  ['epoch-ms', ['-1', '-1000', '5', '1e12'], ZONED, ['1969-12-31 23:59:59.999+00', '1969-12-31 23:59:59+00', '1970-01-01 00:00:00.005+00', '2001-09-09 01:46:40+00']],
  ['epoch-us', ['1704448800123456'], ZONED, ['2024-01-05 10:00:00.123456+00']],
  ['epoch-ns', ['1704448800123456000'], ZONED, ['2024-01-05 10:00:00.123456+00']],
  ['excel-date', ['45296', '59', '61'], 'date', ['2024-01-05', '1900-02-28', '1900-03-01']],
  ['excel-date', ['45296', '45296.354166666664'], ZONELESS, ['2024-01-05 00:00:00', '2024-01-05 08:30:00']],
  ['excel-date:1904', ['43834'], 'date', ['2024-01-05']],
  ['date:DD-MON-YY HH.MI.SS.FF AM', ['05-JAN-24 01.30.00.000000 PM', '31-DEC-99 12.00.00.5 AM'], ZONELESS, ['2024-01-05 13:30:00', '1999-12-31 00:00:00.5']],
  ['date:DD/MM/YY from 1930', ['5/1/30', '05/01/29'], 'date', ['1930-01-05', '2029-01-05']],
  ['date:YYYY年DDD 00:00', ['2024年366 00:00', '2023年60 00:00'], 'date', ['2024-12-31', '2023-03-01']],
  ['YYYYMMDD', ['20240105'], 'date', ['2024-01-05']],
  ['date:%a, %d %b %Y %H:%M:%S %z', ['Fri, 05 Jan 2024 11:00:00 +0100'], ZONED, ['2024-01-05 10:00:00+00']],
  ['date:M/d/yyyy HH:mm', ['1/5/2024 9:30'], ZONELESS, ['2024-01-05 09:30:00']],
  ['date:HH24MI', ['0930'], 'time without time zone', ['09:30:00']],
  ['boolean:ja/nein', ['ja', 'Nein', ''], 'boolean', ['t', 'f', null]],
  ['excel-text', ['="02134"', '="12"', '="a""b"', '7'], 'text', ['02134', '12', 'a"b', '7']],
  ['trim', ['  Ann ', 'Bob\u00a0'], 'text', ['Ann', 'Bob']],
  ['null:NA', ['4', 'NA'], 'bigint', ['4', null]],
  ['date:YYYYMMDD,v:null:0,v:excel-text,v:trim', [' ="20240105"', '="0" '], 'date', ['2024-01-05', null]],
])('%s reads %j', async (name, cells, type, values) => {
  const loaded = await run('csv', csv(cells), undefined, reading(`v:${name}`));
  expect(loaded.outcome.message).toBeUndefined();
  expect(valuesOf(loaded)).toEqual(values);
  expect(await typeOf(loaded)).toBe(type);
  expect(loaded.said).not.toEqual([]);
});

// biome-ignore format: one case to a line
test.each([
  ['money', ['$1', '(-$2)']],
  ['money', ['$1', 'PHP7']],
  ['money', ['1', '5 M€']],
  ['money', ['1', '10K$']],
  ['money', ['1', '50￠']],
  ['money', ['$1', '$1,23.45']],
  ['percent', ['15%', '0.15']],
  ['epoch-s', ['0', '1704448800000']],
  ['excel-date', ['1', '60']],
  ['date:YYYYMMDD', ['20240105', '20230229']],
  ['date:DDMMYYYY', ['05012024', '5012024']],
  ['date:DY DD.MM.YYYY', ['Fri 05.01.2024', 'Mon 05.01.2024']],
  ['boolean:ja/nein', ['ja', 'true']],
  ['excel-text', ['="1"', '=A1']],
])('%s stops at the last of %j, by name', async (name, cells) => {
  const { outcome, rows } = await run('csv', csv(cells), undefined, reading(`v:${name}`));
  expect(outcome).toMatchObject({ code: 'value_does_not_fit', details: { row: 2, line: 3, column: 'v', value: cells[1] } });
  expect(rows).toEqual([]);
});

test.each([
  [['w:money'], 'column_mismatch', 'no column "w"'],
  [['v:money', 'v:percent'], 'invalid_option', 'both as money and as percent'],
  [['v:date:DD.MM'], 'invalid_option', 'needs a field for the year'],
  [['v:boolean:ja'], 'invalid_option', 'the word for false'],
])('%j is refused', async (texts, code, words) => {
  const { outcome } = await run('csv', csv(['1']), undefined, reading(...texts));
  expect(outcome).toMatchObject({ code, message: expect.stringContaining(words) });
});

describe('money', () => {
  test('goes into a number column with no option, and is counted', async () => {
    const loaded = await run('csv', csv(STATEMENT), 'id int, v numeric');
    expect(valuesOf(loaded)).toEqual(AMOUNTS);
    expect(loaded.said).toEqual([
      '1 v read as a number with thousands separators',
      '2 v in brackets or with a minus at the end, read as negative',
      '2 v read as an amount of money in $',
    ]);
    expect(valuesOf(await run('csv', csv(['$1,234', '($5.00)']), 'id int, v int'))).toEqual(['1234', '-5']);
    expect(valuesOf(await run('csv', csv(['1.234 €', '€ 0,5']), 'id int, v real'))).toEqual(['1234', '0.5']);
  });

  test.each([
    ['two currencies', [csv(['$1.50', '€2.50'])]],
    ['two currencies in two files', [csv(['$1.50']), csv(['£2.50'])]],
    ['two decimal marks', [csv(['1.50 €', '2,50 €'])]],
    ['a separator that may be either', [csv(['1.234 €'])]],
    ['a separator that only another column speaks for', ['id,v\n4.0,1.299 €\n']],
    ['what may be pesos', [csv(['$990', '$1.234'])]],
    ['such a separator that no survey saw', [csv([...Array(25).fill('007'), '1.234 €'])]],
  ])('stops at %s, even with rejects', async (_, texts) => {
    const target = { rejects: folder.path('never.csv') };
    expect((await run('csv', texts, 'id int, v numeric', { target })).outcome.code).toBe('ambiguous');
    expect((await run('csv', texts, undefined, { target, ...reading('v:money') })).outcome.code).toBe('ambiguous');
  });

  test('is a value, so a first row that has it is no header', async () => {
    expect(valuesOf(await run('csv', 'Ann,$5.00\nBob,$6.00\n', 'name text, v numeric'))).toEqual(['5.00', '6.00']);
  });

  test('in brackets is no header either, and a unit above plain numbers is one', async () => {
    expect(valuesOf(await run('csv', 'Ann,(5.00)\nBob,6.00\n', 'name text, v numeric'))).toEqual(['-5.00', '6.00']);
    for (const unit of ['£000', '2024 USD', '(1)'])
      expect(valuesOf(await run('csv', `region,${unit}\nN,5\nS,7\n`))).toEqual(['5', '7']);
  });

  test('stays text in a new table, which offers the reading', async () => {
    const loaded = await run('csv', csv(STATEMENT));
    expect(valuesOf(loaded)).toEqual(STATEMENT);
    expect(loaded.outcome.notes).toContainEqual(saying("--read-as 'v:money'"));
  });

  test('keeps its reading and its decimal mark in a saved job', async () => {
    const path = folder.write('saved.csv', csv(['1.234,50 €']));
    const source = { kind: 'files', locations: [path], readAs: readAs('v:money') };
    const spec = { version: 1, source, target: { kind: 'table', db: database.url, table: 'saved' } };
    const saved = withSourceFacts(spec, await sourceFacts(spec, context()));
    folder.write('saved.csv', csv(['2.500 €']));
    await runJob(saved, context());
    expect(await database.value('SELECT v FROM saved')).toBe('2500');
  });
});

test.each([
  ['15%', 'numeric', 'percent', '0.15'],
  ['1704448800', 'timestamptz', 'epoch-s', '2024-01-05 10:00:00+00'],
  ['1704448800000', 'timestamptz', 'epoch-ms', '2024-01-05 10:00:00+00'],
  ['45296', 'date', 'excel-date', '2024-01-05'],
  ['05-JAN-24 01.30.00.000000 PM', 'timestamp', 'date:DD-MON-YY HH.MI.SS.FF AM', '2024-01-05 13:30:00'],
  ['nein', 'boolean', 'boolean:ja/nein', 'f'],
  ['="12"', 'int', 'excel-text', '12'],
  ['  ab', 'varchar(2)', 'trim', 'ab'],
  ['NA', 'int', 'null:NA', null],
])('the refusal of %s by %s offers %s, which loads it', async (cell, type, name, value) => {
  const options = { source: { dialect: { header: true } } };
  const { outcome } = await run('csv', csv([cell]), `id int, v ${type}`, options);
  expect(offered(outcome.details)).toEqual([`v:${name}`]);
  expect(asFlags(outcome.hint)).toContain(`--read-as 'v:${name}'`);
  options.source.readAs = readAs(`v:${name}`);
  expect(valuesOf(await run('csv', csv([cell]), `id int, v ${type}`, options))).toEqual([value]);
});

test("one column's word for NULL is a value in another", async () => {
  expect(await run('csv', 'country,score\nNA,NA\nDE,4\n', undefined, reading('score:null:NA'))).toMatchObject({
    rows: [
      ['NA', null],
      ['DE', '4'],
    ],
    said: ['1 score spelled "NA", read as NULL'],
  });
});

test('the result says which century each two-digit year got', async () => {
  const { said } = await run('csv', csv(['05-JAN-24', '05-JAN-85']), undefined, reading('v:date:DD-MON-YY'));
  expect(said).toEqual([
    '1 v with a two-digit year, put in the 1900s, as one of 1970 to 2069',
    '1 v with a two-digit year, put in the 2000s, as one of 1970 to 2069',
    '2 v read by the pattern DD-MON-YY',
  ]);
});

test('nanoseconds are cut only with consent', async () => {
  const [text, options] = [csv(['1704448800123456789']), reading('v:epoch-ns')];
  expect((await run('csv', text, undefined, options)).outcome.code).toBe('value_would_change');
  const cut = await run('csv', text, undefined, { ...options, mapping: { allowLoss: true } });
  expect([valuesOf(cut), cut.outcome.changed]).toEqual([['2024-01-05 10:00:00.123456+00'], { v: 1 }]);
});

test('Check finds what does not fit, and rejects keep the values as they were written', async () => {
  const [text, columns] = ['id,v\n1,15%\n2,much\nx,20%\n4,N/A\n', 'id int, v numeric'];
  const { findings } = (await run('csv', text, columns, { check: true, ...reading('v:percent') })).outcome.check;
  expect(findings).toMatchObject([{ column: 'v', count: 2 }, { column: 'id' }]);
  expect(offered(findings[0])).toEqual(['v:null:N/A']);
  const rejects = folder.path('rejects.csv');
  const loaded = await run('csv', text, columns, { target: { rejects }, ...reading('v:percent') });
  expect(loaded).toMatchObject({ rows: [['1', '0.15']], outcome: { rejected: 3 } });
  expect(readFileSync(rejects, 'utf8')).toContain('"x","20%"');
});

test('a value beyond the sample is read as it would be within it', async () => {
  const pad = 'x'.repeat(30);
  const text = `day,pad\n${many(`45296,${pad}`)}45296.5,${pad}\n`;
  const days = await run('csv', text, undefined, reading('day:excel-date'));
  expect([days.rows[0][0], days.rows.at(-1)[0]]).toEqual(['2024-01-05 00:00:00', '2024-01-05 12:00:00']);
  const late = await run('jsonl', `${many(`{"n":1,"pad":"${pad}"}`)}{"n":{"$numberLong":"2"}}\n`, 'n int, pad text');
  expect(late.rows.at(-1)[0]).toBe('2');
});

test('a statement takes readings, and a text column gets the plain spelling', async () => {
  const path = folder.write('copied.csv', 'cost,rate\n"$1,234.50",5%\n');
  const copy = `COPY copied FROM '${path}' (read_as 'cost:money, rate:percent')`;
  await runScript(database.url, `CREATE TABLE copied (cost text, rate text); ${copy}`, context());
  expect(await database.rows('TABLE copied')).toEqual([['1234.50', '0.05']]);
});

test('a structure names the column', async () => {
  const source = { structure: 'id Int32, share Decimal(5, 3)', readAs: readAs('share:percent') };
  expect(valuesOf(await run('csv', '1,12.5%\n', undefined, { source }))).toEqual(['0.125']);
});

test('typed columns are read too, into a table and into a file, and a filter sees what was read', async () => {
  const path = folder.path('typed.parquet');
  await duckdb(
    `COPY (FROM (VALUES (1704448800123, 20240105, -999, '$5.50'), (0, 19700101, 7, '$1')) t(at_ms, day, n, cost)) TO '${path}'`,
  );
  const source = { readAs: readAs('at_ms:epoch-ms,day:date:YYYYMMDD,n:null:-999,cost:money') };
  await load(path, 'typed', { source });
  expect(await database.rows('TABLE typed')).toEqual([
    ['2024-01-05 10:00:00.123+00', '2024-01-05', null, '5.50'],
    ['1970-01-01 00:00:00+00', '1970-01-01', '7', '1'],
  ]);
  const unread = await load(path, 'typed', { target: { mode: 'append' } }).catch((error) => error);
  expect(offered(unread.details)).toContain('at_ms:epoch-ms');

  const location = folder.path('read.parquet');
  const files = { kind: 'files', locations: [path], ...source, shape: { filter: "day > '2000-01-01'" } };
  const { readings } = await runJob({ version: 1, source: files, target: { kind: 'files', location } }, context());
  expect(await duckdb(`SELECT epoch_ms(at_ms), typeof(day), n, cost = 5.5 FROM '${location}'`)).toEqual([
    ['1704448800123', 'DATE', null, true],
  ]);
  expect(readings).toContainEqual({ column: 'at_ms', how: 'read as milliseconds since 1970', count: 2 });
});

describe('Extended JSON', () => {
  const OID = '507f1f77bcf86cd799439011';
  const ID = '00112233-4455-6677-8899-aabbccddeeff';
  const binary = (hex, subType) => ({ $binary: { base64: Buffer.from(hex, 'hex').toString('base64'), subType } });
  // biome-ignore format: one column to a line
  const COLUMNS = [
    [[{ $oid: OID }, null], 'text', [OID, null]],
    [[{ $date: '2024-01-05T10:00:00.5Z' }, { $date: { $numberLong: '-1000' } }], ZONED, ['2024-01-05 10:00:00.5+00', '1969-12-31 23:59:59+00']],
    [[{ $numberLong: '9007199254740993' }, 5], 'bigint', ['9007199254740993', '5']],
    [[{ $numberDouble: '-Infinity' }, { $numberInt: '1' }], 'double precision', ['-Infinity', '1']],
    [[{ $numberDecimal: '10' }, { $numberDecimal: '1E+3' }], 'numeric', ['10', '1000']],
    [[binary('00ff', '00'), { $binary: 'AQ==', $type: '00' }], 'bytea', ['\\x00ff', '\\x01']],
    [[binary(ID.replaceAll('-', ''), '04'), { $uuid: ID }], 'uuid', [ID, ID]],
    [[{ $oid: OID }, { a: 1 }], 'jsonb', [`{"$oid": "${OID}"}`, '{"a": 1}']],
    [[{ $timestamp: { t: 1, i: 2 } }, null], 'jsonb', ['{"$timestamp": {"i": 2, "t": 1}}', null]],
  ];

  test('a wrapper is removed only if nothing of it is lost', async () => {
    const { rows } = await run('jsonl', '{"a":{"$date":1704448800000.00001},"b":{ "$symbol" : "a \\/ b" }}\n');
    expect(rows).toEqual([['{"$date": 1704448800000.00001}', 'a / b']]);
    const { outcome } = await run('jsonl', '{"a":{"$numberInt":"1","$numberInt":"2"}}\n', 'a int');
    expect(outcome.code).toBe('value_does_not_fit');
  });

  test('wrappers give their types, where a whole column has one', async () => {
    const record = (row) => JSON.stringify(Object.fromEntries(COLUMNS.map(([cells], at) => [`c${at}`, cells[row]])));
    const { rows, table, said } = await run('jsonl', [record(0), record(1)]);
    expect(rows).toEqual([0, 1].map((row) => COLUMNS.map(([, , values]) => values[row])));
    expect(await database.columnsOf(table)).toEqual(COLUMNS.map(([, type], at) => `c${at} ${type}`));
    expect(said).toContain('2 c1 read without their Extended JSON wrappers');
  });

  test('a document beyond the sample of another file keeps them too', async () => {
    const texts = [`{"v":{"$oid":"${OID}"}}`, `${many(`{"pad":"${'x'.repeat(30)}"}`)}{"v":{"a":1}}`];
    const { rows } = await run('jsonl', texts, 'v text, pad text');
    expect(rows.flatMap(([v]) => v ?? [])).toEqual([`{"$oid":"${OID}"}`, '{"a":1}']);
  });

  test('an export of them is verified as it was written', async () => {
    const query = `SELECT 1 AS id, '{"$oid": "${OID}"}'::jsonb AS v`;
    const [source, target] = [
      { kind: 'database', db: database.url, query },
      { kind: 'files', location: folder.path('kept.jsonl') },
    ];
    expect(await runJob({ version: 1, source, target, verify: true }, context())).toMatchObject({ verified: true });
  });

  test('a jsonb column and the reading plain keep them', async () => {
    const text = JSON.stringify({ v: { $oid: OID } });
    const kept = { rows: [[`{"$oid": "${OID}"}`]], said: [] };
    expect(await run('jsonl', text, 'v jsonb')).toMatchObject(kept);
    expect(await run('jsonl', text, undefined, reading('v:plain'))).toMatchObject(kept);
  });
});

test('random numbers and dates that PostgreSQL prints in each reading come back exactly', async () => {
  const cents = fc.bigInt(-(10n ** 22n), 10n ** 22n);
  const micros = fc.bigInt(-62_135_596_800_000_000n, 253_402_300_799_999_999n);
  const millis = fc.bigInt(0n, 3_155_673_599_999n);
  const rows = fc.sample(fc.tuple(cents, micros, millis, fc.boolean()), { seed: 18, numRuns: 400 });
  const moment = (count) =>
    `timestamptz 'epoch' + (div(${count}, 1000000) || ' s ' || mod(${count}, 1000000) || ' us')::interval`;
  await database.run(`CREATE TABLE truth AS SELECT id, c * 0.01 AS n, ${moment('us')} AS t, ${moment('ms * 1000')} AS near, b FROM
    (VALUES ${rows.map((row, id) => `(${id}, ${row[0]}::numeric, ${row[1]}::numeric, ${row[2]}::numeric, ${row[3]})`)}) v(id, c, us, ms, b)`);
  const grouped = "to_char(abs(n), 'FM999,999,999,999,999,999,990.00')";
  const byPattern = (pattern, of, value) => [`date:${pattern}`, `to_char(${of}, '${pattern}')`, value];
  const cases = [
    [
      'money',
      `format(CASE WHEN n >= 0 THEN '$%s' ELSE (ARRAY['($%s)', '-$%s', '%s-', '$-%s'])[id % 4 + 1] END, ${grouped})`,
      'n',
    ],
    ['money', `CASE WHEN n < 0 THEN '-' ELSE '' END || translate(${grouped}, ',.', '.,') || ' €'`, 'n'],
    ['percent', "n || '%'", 'n * 0.01'],
    ['epoch-s', "extract(epoch FROM date_trunc('second', t))::bigint", "date_trunc('second', t)"],
    ['epoch-ms', 'extract(epoch FROM near)::numeric * 1000', 'near'],
    ...[
      ['us', 1],
      ['ns', 1000],
    ].map(([unit, times]) => [
      `epoch-${unit}`,
      `(extract(epoch FROM date_trunc('second', t))::numeric * 1000000 + to_char(t, 'US')::int) * ${times}`,
      't',
    ]),
    ['excel-date', "near::date - date '1899-12-30'", 'near::date'],
    ['excel-date', 'round(extract(epoch FROM near)::numeric / 86400 + 25569, 10)', 'near::timestamp'],
    byPattern('DD-MON-YY HH12.MI.SS.US AM', 'near', 'near::timestamp'),
    byPattern('YYYYMMDD', 't', 't::date'),
    byPattern('YYYY DDD', 't', 't::date'),
    byPattern('Dy, Month DD, YYYY HH24:MI:SS.US OF', 't', 't'),
    ['boolean:ja/nein', "CASE WHEN b THEN 'ja' ELSE 'nein' END", 'b'],
    ['excel-text', `format('="0%s"', abs(n))`, "'0' || abs(n)"],
    ['trim', "' ' || n || '  '", 'n'],
    ['null:NA', "CASE WHEN b THEN 'NA' ELSE n::text END", 'CASE WHEN NOT b THEN n END'],
  ];
  const printed = await database.rows(`SELECT id, ${cases.map(([, print]) => print)} FROM truth`);
  const lines = [['id', ...cases.map((_, at) => `c${at}`)], ...printed].map((cells) => cells.map(quoted).join());
  const source = { readAs: readAs(...cases.map(([name], at) => `c${at}:${name}`)) };
  await load(folder.write('random.csv', lines.join('\n')), 'random', { source });
  const right = cases.map(([, , value], at) => `count(*) FILTER (WHERE c${at} IS NOT DISTINCT FROM (${value}))`);
  expect(await database.rows(`SELECT ${right} FROM truth JOIN random USING (id)`)).toEqual([cases.map(() => '400')]);
});
