import fc from 'fast-check';
import { expect, test } from 'vitest';
import { ByteSink } from '../../../core/codec/byte-sink.ts';
import { isJsonDocument } from '../../../core/codec/json/scanner.ts';
import { ValueFault } from '../../../core/codec/rules.ts';
import { stringVector } from '../../../core/codec/vector.ts';
import { parsePgType } from '../../../core/mapping/pg-types.ts';
import { parseChType, parseStructure } from '../../../core/model/ch-type-text.ts';
import { SluiceError } from '../../../core/model/errors.ts';
import { openText, readText } from '../../support/text-file.ts';
import { textParser } from '../../support/text-parser.ts';

const seed = 20_240_131;
const pieces = (units, maxLength) => fc.string({ unit: fc.constantFrom(...units), maxLength });
const awkward = pieces([...'ab1 ,;|\t"\'\\\n\ré😀', '\r\n', 'NULL', '\\N'], 6);

const tables = fc
  .integer({ min: 1, max: 4 })
  .chain((width) => fc.array(fc.array(fc.option(awkward), { minLength: width, maxLength: width }), { minLength: 1 }))
  .map((rows) => rows.map((row, index) => [String(index + 1), ...row]));

const dialects = fc.record({
  delimiter: fc.constantFrom(',', ';', '\t', '|'),
  lineEnd: fc.constantFrom('\n', '\r\n', '\r'),
  lastLineEnd: fc.boolean(),
  preamble: fc.constantFrom('', '\ufeff', 'Report\n\n'),
  escape: fc.constantFrom('double', 'backslash'),
  nullWord: fc.constantFrom('', 'NA'),
  quoteText: fc.boolean(),
});

function save(rows, { delimiter, lineEnd, lastLineEnd, preamble, escape: style, nullWord, quoteText }) {
  const spell = (cell) => {
    if (cell === null) return nullWord;
    if (!quoteText && /^[ab1é😀][ab1é😀 "]*$/u.test(cell)) return cell;
    return `"${style === 'double' ? cell.replaceAll('"', '""') : cell.replace(/["\\]/g, '\\$&')}"`;
  };
  const lines = rows.map(([first, ...cells]) => [first, ...cells.map(spell)].join(delimiter));
  const header = rows[0].map((_, index) => `column ${index}`).join(delimiter);
  return preamble + [header, ...lines].join(lineEnd) + (lastLineEnd ? lineEnd : '');
}

test('random tables in random dialects read back equal', async () => {
  const property = fc.asyncProperty(tables, dialects, async (rows, dialect) => {
    // Escapes and words for NULL cannot always be told from the text, so they are given. The rest is detected.
    const given = { quote: '"', escape: dialect.escape, null: [dialect.nullWord] };
    const read = await readText('a.csv', save(rows, dialect), given);
    expect(read).toMatchObject({ rows, malformed: [], named: true, dialect: { delimiter: dialect.delimiter } });
  });
  await fc.assert(property, { seed, numRuns: 500 });
});

test('random JSON records read back equal', async () => {
  const records = fc.array(
    fc.dictionary(fc.constantFrom('a', 'b', 'é"', 'a b'), fc.jsonValue({ stringUnit: 'binary' })),
  );
  const property = fc.asyncProperty(records, fc.boolean(), async (values, asLines) => {
    const text = asLines ? values.map((value) => JSON.stringify(value)).join('\n') : JSON.stringify(values);
    const { names, rows } = await readText('a.jsonl', text);
    const spell = (value = null) => (value === null || typeof value === 'string' ? value : JSON.stringify(value));
    const filled = rows.map((row) => names.map((_, column) => row[column] ?? null));
    expect(filled).toEqual(values.map((value) => names.map((name) => spell(value[name]))));
  });
  await fc.assert(property, { seed, numRuns: 200 });
});

test.each([
  ['a.csv', (pad) => `a,b\r\n1,x\r\n2,y\r\n3,${pad}\r\n`, '4,"é""\r\n"\r\n5,\r\n'],
  ['a.json', (pad) => `{"r":[{"a":"${pad}"},`, '{"a":"\\ud83d\\ude00"},\n{"a":-1e5,"b":NaN}],"n":1}'],
])('%s reads the same wherever a chunk ends', async (name, head, tail) => {
  const [first, rest] = [Buffer.from(head('x'.repeat(2 ** 19))), Buffer.from(tail)];
  const ending = async (chunks) => {
    const { rows, lines, malformed } = await readText(name, chunks);
    return [rows.slice(-2), lines, malformed];
  };
  const whole = await ending([Buffer.concat([first, rest])]);
  for (let cut = 0; cut < rest.length; cut++) {
    expect(await ending([Buffer.concat([first, rest.subarray(0, cut)]), rest.subarray(cut)])).toEqual(whole);
  }
});

const SPELLINGS = (
  '|1|-0|007|+1|12E3|1e-7|1.5|1,5|1.234|1,234|1.234.567|1,234.5|1 234|.5|5.|NaN|-inf|infinity|9223372036854775808|' +
  '0.12345678901234567891|1e999|true|t|2024-01-31|03/04/2024|25/04/2024|04/25/2024|3/4/24|20240131|3:16|10:00:00|' +
  '24:00|2024-01-31 10:00|2024-01-31T10:00:00Z|n/a| 12 |123e4567-e89b-12d3-a456-426614174000'
).split('|');

function write(type, options, vector, row) {
  const out = new ByteSink(64);
  textParser(type, options)?.(vector, row, out);
  return out.take();
}

test('an inferred type takes every cell from which it was inferred', async () => {
  const columns = fc.array(fc.constantFrom(...SPELLINGS), { minLength: 1, maxLength: 3 });
  const kinds = fc.constantFrom(',', ';', 'json');
  const property = fc.asyncProperty(columns, kinds, async (cells, kind) => {
    const asJson = (cell) => (isJsonDocument(Buffer.from(cell), 0, cell.length) ? cell : `"${cell}"`);
    const source = await (kind === 'json'
      ? openText('a.json', `[${cells.map(asJson)}]`)
      : openText('a.csv', cells.map((cell) => `"${cell}"\n`).join(''), { header: false, delimiter: kind }));
    const typing = source.description.columns[0].text;
    const [{ vectors }] = await Array.fromAsync(source.blocks());
    for (const row of cells.keys())
      expect(() => write(typing.inferred, { typing, inferred: true }, vectors[0], row)).not.toThrow();
  });
  await fc.assert(property, { seed, numRuns: 3000 });
});

test('a decimal is read as the nearest double', () => {
  const decimals = fc.tuple(fc.bigInt(-(10n ** 25n), 10n ** 25n), fc.integer({ min: -30, max: 30 }), fc.nat(12));
  const property = fc.property(decimals, ([digits, exponent, cut]) => {
    const text = `${digits / 10n ** BigInt(cut)}e${exponent}`;
    expect(write('float8', {}, stringVector([text]), 0).readDoubleBE(4)).toBe(Number(text));
  });
  fc.assert(property, { seed, numRuns: 10_000 });
});

/** `digits / 10^scale`, without an exponent. */
const spelled = (digits, scale) =>
  String(digits)
    .padStart(scale + 1, '0')
    .replace(new RegExp(`(?=\\d{${scale}}$)`), scale > 0 ? '.' : '');

const written = (type, texts) => {
  const [parse, vector, out] = [textParser(type, {}), stringVector(texts), new ByteSink(64)];
  return texts.map((_, row) => {
    parse(vector, row, out);
    return out.take().subarray(4);
  });
};

/** The decimals of up to 24 digits at and around the midpoint between `below` and the next float, each with its side of it. */
function aroundMidpoint(below, exponent) {
  const [numerator, denominator] = [2n * below + 1n, 2n ** BigInt(1 - exponent)];
  return Array.from({ length: 26 }, (_, scale) => scale).flatMap((scale) => {
    const scaled = numerator * 10n ** BigInt(scale);
    const digits = scaled / denominator;
    if (digits < below * 16n || digits >= 10n ** 24n) return [];
    const sideOf = (each) => Math.sign(Number(each * denominator - scaled));
    return [digits - 1n, digits, digits + 1n].map((each) => ({ text: spelled(each, scale), side: sideOf(each) }));
  });
}

const floats = (bits, exponents) =>
  fc.sample(fc.tuple(fc.bigInt(2n ** (bits - 1n), 2n ** bits - 1n), exponents), {
    seed,
    numRuns: 1500,
    unbiased: true,
  });

test('so is one without an exponent, as a double is printed and near a tie between two', () => {
  const texts = floats(53n, fc.integer({ min: -70, max: 0 })).flatMap(([below, exponent]) => [
    String(-Number(below) * 2 ** exponent),
    (Number(below) * 2 ** exponent).toPrecision(17),
    ...aroundMidpoint(below, exponent).map(({ text }) => text),
  ]);
  const doubles = written('float8', texts);
  expect(texts.filter((text, row) => doubles[row].readDoubleBE() !== Number(text))).toEqual([]);
});

test('a decimal near a tie between two floats of 32 bits is not rounded twice', () => {
  const cases = floats(24n, fc.integer({ min: -40, max: 0 })).flatMap(([below, exponent]) =>
    aroundMidpoint(below, exponent).map(({ text, side }) => {
      const isUp = side === 0 ? below % 2n === 1n : side > 0;
      return { text, nearest: (Number(below) + Number(isUp)) * 2 ** exponent };
    }),
  );
  const singles = written(
    'float4',
    cases.map(({ text }) => text),
  );
  expect(cases.filter(({ nearest }, row) => singles[row].readFloatBE() !== nearest)).toEqual([]);
  expect(cases.some(({ text, nearest }) => Math.fround(Number(text)) !== nearest)).toBe(true);
});

test('every bigint keeps its digits, and the next integers are refused', () => {
  const edges = [2n ** 53n, 10n ** 18n, 9_223_372n * 10n ** 12n, 2n ** 62n, 2n ** 63n - 2n].flatMap((edge) =>
    [edge - 1n, edge, edge + 1n].flatMap((each) => [each, -each, -each - 1n]),
  );
  const random = fc.sample(fc.bigInt(-(2n ** 63n), 2n ** 63n - 1n), { seed, numRuns: 3000, unbiased: true });
  const values = [...edges, ...random.map((value, at) => value >> BigInt(at % 16))];
  for (const spell of [String, (value) => ` ${value}`])
    expect(written('int8', values.map(spell)).map((field) => field.readBigInt64BE())).toEqual(values);
  for (const beyond of [2n ** 63n, -(2n ** 63n) - 1n, 2n ** 64n + 5n])
    expect(() => written('int8', [String(beyond), '0'])).toThrow(ValueFault);
});

const JSON_PIECES = [...'{}[]",: \n\\01-.e', 'true', 'null', '"a"', '\\u00', '"meta"', '"data"'];

test('the JSON scanner accepts what JSON.parse does', () => {
  const property = fc.property(pieces(JSON_PIECES, 6), (text) => {
    const parses = ((): boolean => {
      try {
        return JSON.parse(text) !== undefined;
      } catch {
        return false;
      }
    })();
    expect(isJsonDocument(Buffer.from(`${text}1`), 0, text.length)).toBe(parses);
  });
  fc.assert(property, { seed, numRuns: 5000 });
});

async function survives(work) {
  const outcome = await Promise.try(work).catch((error) => error);
  if (!(outcome instanceof SluiceError || outcome instanceof ValueFault)) expect(outcome).not.toBeInstanceOf(Error);
}

test.each([
  ['text', [...'a1,;|\t"\'\\\n\r #\0', 'sep=', '\\N', 'String'], ['CSV', 'TSV', 'TSVRaw', 'CSVWithNamesAndTypes']],
  ['JSON', JSON_PIECES, ['JSON', 'JSONEachRow']],
])('any %s gives rows or a coded error', async (_, units, formats) => {
  const texts = fc.string({ unit: fc.constantFrom(...units), maxLength: 30, size: 'max' });
  const property = fc.asyncProperty(texts, fc.constantFrom(...formats), (text, format) =>
    survives(() => readText('data', text, { format })),
  );
  await fc.assert(property, { seed, numRuns: 2500 });
});

test('any cell gives a value or a fault', async () => {
  const types = fc.constantFrom(
    ...'bool int2 int8 float4 numeric numeric(5,2) date time(0) timestamptz uuid'.split(' '),
  );
  const cells = pieces([...'0 19+-.,:/eTZ', '2024-01-31', '10:00', '999999999', ' BC', 'Jan', 'inf', 'PM'], 8);
  const property = fc.asyncProperty(types, cells, (type, cell) =>
    survives(() => write(type, {}, stringVector([cell]), 0)),
  );
  await fc.assert(property, { seed, numRuns: 5000 });
});

test('any type or structure parses or gives a coded error', async () => {
  const words =
    'Array( Tuple( Map( Nullable( Decimal( Enum8( DateTime64( JSON( Int8 String a 1 -1 ) , = \' ` " \\ NULL';
  const property = fc.asyncProperty(pieces([...words.split(' '), ' '], 10), async (text) => {
    for (const parse of [parseChType, parseStructure, parsePgType]) await survives(() => parse(text));
  });
  await fc.assert(property, { seed, numRuns: 2000 });
});
