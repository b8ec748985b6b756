import { isUtf8 } from 'node:buffer';
import fc from 'fast-check';
import { expect, test, vi } from 'vitest';
import { ByteSink } from '../../../core/codec/byte-sink.ts';
import { DECLINED, QUICK_ROOM } from '../../../core/codec/cell-writer.ts';
import { binaryWriter } from '../../../core/codec/encoder.ts';
import { STRING_MARK, VALUE_MARK } from '../../../core/codec/json/cell.ts';
import { FlatList } from '../../../core/codec/nested/literal.ts';
import { compileFields } from '../../../core/codec/row-encoder.ts';
import { Loss } from '../../../core/codec/rules.ts';
import { Zone } from '../../../core/codec/time/zone.ts';
import { Trait } from '../../../core/codec/traits.ts';
import { stringVector, Vector } from '../../../core/codec/vector.ts';
import { NOT_PLAIN, PlainRows } from '../../../core/formats/delimited/tokenizer.ts';
import { NO_MATCH, Template } from '../../../core/formats/json/record.ts';
import { parsePgType } from '../../../core/mapping/pg-types.ts';
import { readText } from '../../support/text-file.ts';
import { textParser } from '../../support/text-parser.ts';

// A writer is then its careful part alone, with the quick one beside it.
vi.mock('../../../core/codec/cell-writer.ts', async (original) => ({
  ...(await original()),
  quickly: (quick, careful = () => {}) => Object.assign(careful, { quick }),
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
const longFraction = joined(digits(3), pick('.'), digits(24));
const numbers = joined(
  pick('', '-'),
  mostly(fc.oneof(joined(fc.oneof(digits(3), digits(20)), fraction), longFraction), pick(...EDGES)),
);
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
  after: pick('', '1234', ':00,true'),
  typing: fc.option(
    fc.record({
      json: fc.boolean(),
      decimalMark: pick(undefined, '.', ','),
      dateOrder: pick(undefined, 'dmy', 'ymd'),
      traits: pick(0, Trait.pointMayGroup, Trait.byComma, Trait.jsonString, Trait.jsonValue),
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
  const property = fc.property(
    pick(...types.split(' ')),
    cells,
    settings,
    (type, cell, { mark, after, ...options }) => {
      const bytes = Buffer.concat([Buffer.from(mark ? [mark] : []), Buffer.from(cell + after)]);
      const vector = new Vector(1, {
        bytes,
        starts: Uint32Array.of(mark ? 1 : 0),
        ends: Uint32Array.of(bytes.length - after.length),
      });
      const write = textParser(type, options);
      const [quick, careful] = [new ByteSink(QUICK_ROOM), new ByteSink(QUICK_ROOM)];
      quick.offset = write.quick(vector, 0, quick.view, 0);
      if (quick.offset === DECLINED) return;
      taken++;
      write(vector, 0, careful);
      expect(quick.take().toString('hex')).toBe(careful.take().toString('hex'));
    },
  );
  fc.assert(property, { seed, numRuns: 5000 });
  expect(taken).toBeGreaterThan(200);
});

test('the quick writer of text takes just what is UTF-8 without a NUL, wherever the odd bytes are', () => {
  const { quick } = textParser('text', {});
  const whole = pick('a', 'bc', 'defg', 'lorem ipsum', 'é', '€', '😀').map((text) => Buffer.from(text));
  const broken = pick([0], [0x80], [0xc3], [0xe2, 0x82], [0xed, 0xa0, 0x80], [0xff]).map((bytes) => Buffer.from(bytes));
  const property = fc.property(fc.array(mostly(whole, broken), { maxLength: 8 }), (parts) => {
    const cell = Buffer.concat(parts);
    // The neighbours would complete a character at either end.
    const bytes = Buffer.from([0xc3, ...cell, 0xa9]);
    const vector = new Vector(1, { bytes, starts: Uint32Array.of(1), ends: Uint32Array.of(cell.length + 1) });
    const out = new ByteSink(QUICK_ROOM);
    const end = quick(vector, 0, out.view, 0);
    expect(end).toBe(isUtf8(cell) && !cell.includes(0) ? 4 + cell.length : DECLINED);
    if (end !== DECLINED) expect(out.bytes.subarray(4, end).equals(cell)).toBe(true);
  });
  fc.assert(property, { seed, numRuns: 3000 });
});

const readFile = ([name, text, options]) => readText(name, text, options);

/** Asserts that inputs give the same while `method` of `reader` declines everything, and that it took much. */
async function assertAlike(inputs, work, reader, method, declined) {
  const read = (input) => Promise.try(work, input).catch((error) => error);
  let taken = 0;
  const property = fc.asyncProperty(inputs, async (input) => {
    const spy = vi.spyOn(reader.prototype, method);
    const quickly = await read(input);
    taken += spy.mock.results.filter(({ value }) => value !== declined).length;
    spy.mockReturnValue(declined);
    const carefully = await read(input);
    spy.mockRestore();
    expect(quickly).toEqual(carefully);
  });
  await fc.assert(property, { seed, numRuns: 1000 });
  expect(taken).toBeGreaterThan(200);
}

test('plain rows are split as any other would be', async () => {
  const usual = pick('', ' ', '1', 'NA', '"NA"', '""', '"1"', 'é text of words', '"a,b"', '5" disk');
  const doubled = pick('"a""b"', '""""', '"""a, b"""', '"some words """" and more"');
  const cell = mostly(
    fc.oneof(usual, usual, doubled),
    pick('"a\nb"', '\\N', 'a\\,b', '"a\\"b"', '"a" ', 'a\tb', '\x01'),
  );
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
  await assertAlike(files, readFile, PlainRows, 'split', NOT_PLAIN);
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
  await assertAlike(files, readFile, Template, 'match', NO_MATCH);
});

const writerFor = (type) =>
  binaryWriter({ kind: 'String' }, parsePgType(type), { zone: new Zone(), loss: new Loss(false), spelled: true });

test('flat lists are written as any other would be', async () => {
  const item = mostly(
    pick('1', '-20', '"3"', 'NULL', 'null'),
    pick('"NULL"', '""', 'é', '"a, b}"', 'a b', 'a:b', "'a'", '"\\n"', '{1}', '[1]'),
  );
  const lists = fc
    .tuple(pick('{}', '[]'), fc.array(item, { maxLength: 4 }), pick(',', ', '))
    .map(([[open, close], items, comma]) => open + items.join(comma) + close);
  const inputs = fc.tuple(pick('int4[]', 'text[]', 'text[][]', 'bytea[]'), damaged(lists, [...'",\\ }]():']));
  const write = ([type, text]) => {
    const out = new ByteSink(64);
    writerFor(type)(stringVector([text]), 0, out);
    return out.take().toString('hex');
  };
  await assertAlike(inputs, write, FlatList, 'split', false);
});

test('a very wide row is written as its fields are in narrow ones', () => {
  const vectors = [stringVector(['12345']), stringVector(['+7']), stringVector([null]), stringVector(['é'.repeat(99)])];
  const fields = ['int4', 'int8', 'date', 'text'].map((type, index) => ({ index, value: writerFor(type) }));
  const narrow = [...fields, { ...fields[0], index: 2 }];
  const wide = Array(200).fill(narrow).flat();
  const write = (row) => {
    const out = new ByteSink(8);
    for (const group of compileFields(row)) group(vectors, 0, out);
    return out.take().toString('hex');
  };
  expect(write(wide)).toBe(write(narrow).repeat(200));
  expect(() => write([...wide, { ...fields[2], refuseNull: () => expect.unreachable('refused') }])).toThrow('refused');
});
