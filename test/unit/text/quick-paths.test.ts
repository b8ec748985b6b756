import fc from 'fast-check';
import { expect, test, vi } from 'vitest';
import { ByteSink } from '../../../core/codec/byte-sink.ts';
import { Loss } from '../../../core/codec/cell.ts';
import { DECLINED, QUICK_ROOM } from '../../../core/codec/encode/quick.ts';
import { STRING_MARK, VALUE_MARK } from '../../../core/codec/parse/json-cell.ts';
import { textWriter } from '../../../core/codec/parse/text-writer.ts';
import { Trait } from '../../../core/codec/parse/traits.ts';
import { Vector } from '../../../core/codec/vector.ts';
import { NOT_PLAIN, PlainRows } from '../../../core/formats/text/delimited/plain-rows.ts';
import { NO_MATCH, Template } from '../../../core/formats/text/json/template.ts';
import { parsePgType } from '../../../core/mapping/pg-types.ts';
import { readText } from '../../support/text-file.ts';

// A writer is then its careful part alone, with the quick one beside it.
vi.mock('../../../core/codec/encode/quick.ts', async (original) => ({
  ...(await original()),
  quickly: (quick, careful) => Object.assign(careful, { quick }),
}));

const seed = 20_240_229;
const pick = (...values) => fc.constantFrom(...values);
const joined = (...parts) => fc.tuple(...parts).map((each) => each.join(''));
const digits = (maxLength) => fc.string({ unit: pick(...'0123456789'), minLength: 1, maxLength, size: 'max' });
const mostly = (usual, rare) => fc.oneof({ arbitrary: usual, weight: 6 }, rare);

/** Now and then has one character changed, added or left out. */
function damaged(texts, characters) {
  const change = fc.tuple(texts, fc.nat(), fc.nat(1), pick('', ...characters)).map(([text, place, cut, added]) => {
    const at = place % (text.length + 1);
    return text.slice(0, at) + added + text.slice(at + cut);
  });
  return fc.oneof({ arbitrary: texts, weight: 2 }, change);
}

const EDGES = '32767 32768 2147483647 2147483648 9007199254740993 16777217.0000001 999.99 1000.00 0.000'.split(' ');
const fraction = fc.oneof(pick(''), joined(pick('.'), digits(3)), joined(pick('.'), digits(14)));
const numbers = joined(pick('', '-'), mostly(joined(fc.oneof(digits(3), digits(17)), fraction), pick(...EDGES)));
const two = (max) => fc.nat(max).map((number) => String(number).padStart(2, '0'));
const dates = joined(
  pick('0000', '0001', '1899', '1900', '1969', '2000', '2023', '2024', '2100', '2199', '2200', '9999'),
  pick('-'),
  two(13),
  pick('-'),
  fc.oneof(two(32), pick('28', '29', '30', '31')),
);
const clocks = joined(pick(' ', 'T'), two(24), pick(':'), two(60), pick(':'), two(60), fraction);
const moments = joined(dates, clocks, pick('', '', 'Z', '+00', '-07', '+05:30', '-00:00', '+16', '+0530'));
const uuids = fc.uuid().chain((text) => pick(text, text.toUpperCase()));

const settings = fc.record({
  inferred: fc.boolean(),
  timezone: pick('UTC', 'America/New_York'),
  mark: pick(0, STRING_MARK, VALUE_MARK),
  typing: fc.option(
    fc.record({
      json: fc.boolean(),
      decimalMark: pick(undefined, '.', ','),
      dateOrder: pick(undefined, 'dmy', 'ymd'),
      traits: pick(0, Trait.pointInDoubt, Trait.byComma, Trait.jsonString, Trait.jsonValue),
    }),
    { nil: undefined },
  ),
});

test.each([
  ['int2 int4 int8', numbers],
  ['float4 float8', numbers],
  ['numeric numeric(5,2) numeric(3,0) numeric(2,4) numeric(3,-2) numeric(38,10)', numbers],
  ['date', mostly(dates, moments)],
  ['timestamp timestamptz timestamp(0) timestamptz(3)', mostly(moments, dates)],
  ['bool', pick('true', 'false', 'TRUE', 'False', 't', '0')],
  ['uuid', uuids],
])('what a quick writer of %s takes, the careful one writes alike and without loss', (types, texts) => {
  let taken = 0;
  const cells = damaged(texts, [...'09-+.,:/ egé\0']);
  const property = fc.property(pick(...types.split(' ')), cells, settings, (type, cell, { mark, ...options }) => {
    const bytes = Buffer.concat([Buffer.from(mark ? [mark] : []), Buffer.from(cell)]);
    const vector = new Vector(1, { bytes, starts: Uint32Array.of(mark ? 1 : 0), ends: Uint32Array.of(bytes.length) });
    const write = textWriter(parsePgType(type), { ...options, loss: new Loss(false) });
    const [quick, careful] = [new ByteSink(QUICK_ROOM), new ByteSink(QUICK_ROOM)];
    quick.offset = write.quick(vector, 0, quick.view, 0);
    if (quick.offset === DECLINED) return;
    taken++;
    write(vector, 0, careful);
    expect(quick.take().toString('hex')).toBe(careful.take().toString('hex'));
  });
  fc.assert(property, { seed, numRuns: 5000 });
  expect(taken).toBeGreaterThan(200);
});

/** Asserts that files read the same while `method` of `reader` declines every record, and that it took many. */
async function assertAlike(files, reader, method, declined) {
  const read = ([name, text, options]) => readText(name, text, options).catch((error) => error.message);
  let taken = 0;
  const property = fc.asyncProperty(files, async (file) => {
    const spy = vi.spyOn(reader.prototype, method);
    const quickly = await read(file);
    taken += spy.mock.results.filter(({ value }) => value !== declined).length;
    spy.mockReturnValue(declined);
    const carefully = await read(file);
    spy.mockRestore();
    expect(quickly).toEqual(carefully);
  });
  await fc.assert(property, { seed, numRuns: 1000 });
  expect(taken).toBeGreaterThan(1000);
}

test('plain rows are split as any other would be', async () => {
  const usual = pick('', ' ', '1', 'NA', '"NA"', '""', '"1"', 'é text of words', '"a,b"', '5" disk');
  const cell = mostly(usual, pick('"a""b"', '"a\nb"', '\\N', 'a\\,b', '"a\\"b"', '"a" ', 'a\tb', '\x01'));
  const files = fc.tuple(pick(',', '\t', ' ', '§'), fc.integer({ min: 1, max: 3 })).chain(([delimiter, width]) => {
    const cells = fc.array(cell, { minLength: width, maxLength: width }).map((each) => each.join(delimiter));
    const rows = fc.array(joined(cells, mostly(pick('\n', '\r\n'), pick('\r', '\n\n')))).map((each) => each.join(''));
    const dialect = fc.record({
      delimiter: pick(delimiter),
      header: pick(false),
      quote: pick('"', ''),
      escape: pick('double', 'backslash', 'none'),
      null: pick([''], ['NA'], ['', '\\N']),
      emptyRows: pick('skip', 'keep'),
    });
    return fc.tuple(pick('a.csv'), damaged(rows, [...'",\\\r\n']), dialect);
  });
  await assertAlike(files, PlainRows, 'split', NOT_PLAIN);
});

test('JSON records that match a template are read as any other would be', async () => {
  const usual = pick('0', '12345', '-7', '1.50', '0.5', '1e5', '""', '"é text of words"', '"a\\n"', 'null', 'true');
  const value = mostly(usual, pick('01', '1.', '1.5E', 'NaN', ' 1', '"\t"', '{"a":\n[1]}', '[]'));
  const layouts = pick(
    ['{"a":', ',"long key":', '}'],
    ['{\n "a": ', ',\n "b": ', '\n}'],
    ['[', ',', ']'],
    ['', ',', ''],
  );
  const files = fc.tuple(layouts, fc.boolean()).chain(([[open, between, close], inArray]) => {
    const records = fc.array(
      joined(pick(open), value, mostly(pick(between), pick(',"a":', ',"c":')), value, pick(close)),
    );
    const text = records.map((each) => (inArray ? `[${each}]` : each.join('\n')));
    return fc.tuple(pick(inArray ? 'a.json' : 'a.jsonl'), damaged(text, [...'",:\\}\n a0']));
  });
  await assertAlike(files, Template, 'match', NO_MATCH);
});
