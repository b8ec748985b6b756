import { pipeline } from 'node:stream/promises';
import fc from 'fast-check';
import { from as copyFrom } from 'pg-copy-streams';
import { expect, test } from 'vitest';
import { ByteSink } from '../../../core/codec/byte-sink.ts';
import { storeDecimal } from '../../../core/codec/number/numeric.ts';
import { previewRows } from '../../../core/codec/preview.ts';
import { RowEncoder } from '../../../core/codec/row-encoder.ts';
import { Zone } from '../../../core/codec/time/zone.ts';
import { stringVector, Vector } from '../../../core/codec/vector.ts';
import { BUILTINS, builtinType, parsePgType } from '../../../core/mapping/pg-types.ts';
import { parseChType } from '../../../core/model/ch-type-text.ts';
import { freshDatabase, onThisServer } from '../../support/database.ts';

const database = await freshDatabase();
const sample = (arbitrary, numRuns = 400) => fc.sample(arbitrary, { seed: 7, numRuns });

function integers(values, width) {
  const bytes = Buffer.alloc(values.length * width);
  for (const [row, value] of values.entries())
    for (let at = 0; at < width; at++) bytes[row * width + at] = Number((value >> BigInt(at * 8)) & 0xffn);
  return new Vector(values.length, { bytes });
}

const blockOf = (type, ...vectors) => ({
  columns: vectors.map((_, at) => ({ name: `c${at}`, type: parseChType(type) })),
  vectors,
  rows: vectors[0].length,
});

async function encode(block, target, { allowLoss = false, encodingCheck = 'fail' } = {}) {
  const planned = { include: true, nullable: true, allowLoss, type: parsePgType(target) };
  const columns = block.columns.map((source) => ({ ...planned, source, name: source.name }));
  const encoder = await RowEncoder.open(
    { columns },
    { encoding: 'UTF8', rowNumbers: true, mapping: { encodingCheck } },
  );
  const out = new ByteSink(16);
  const faults = new Map();
  encoder.encode(block, out, (reports, row) => faults.set(row, reports));
  return { bytes: out.take(), faults, changed: encoder.changed() };
}

/** The values that the encoder let through, as PostgreSQL prints them. */
async function received(bytes, target) {
  await database.run(`DROP TABLE IF EXISTS t; CREATE TABLE t (v ${target}, n bigint)`);
  const header = Buffer.concat([Buffer.from('PGCOPY\n\xff\r\n\0', 'latin1'), Buffer.alloc(8)]);
  await pipeline([header, bytes], database.client.query(copyFrom('COPY t FROM STDIN (FORMAT binary)')));
  return (await database.rows('SELECT v FROM t ORDER BY n')).flat();
}

const computed = async (expression, values) =>
  (
    await database.rows(`SELECT ${expression} FROM unnest($1::text[]) WITH ORDINALITY AS given(x, n) ORDER BY n`, [
      values.map(String),
    ])
  ).flat();

const ofDigits = (digits) =>
  fc.integer({ min: 1, max: digits }).chain((size) => fc.bigInt(1n - 10n ** BigInt(size), 10n ** BigInt(size) - 1n));
const atScale = (scale) => `(x || 'e-${scale}')::numeric`;
const ticksAfter1970 = (perSecond) =>
  `timestamptz '1970-01-01Z' + div(x::numeric, ${perSecond * 86_400}) * interval '24 hours' + mod(x::numeric, ${perSecond * 86_400}) * ${1e6 / perSecond} * interval '1 microsecond'`;

test.each([
  ['Decimal(9, 3)', 4, ofDigits(9), 'numeric', atScale(3)],
  ['Decimal(18, 1)', 8, ofDigits(18), 'numeric', atScale(1)],
  ['Decimal(38, 22)', 16, ofDigits(38), 'numeric', atScale(22)],
  ['Decimal(76, 0)', 32, ofDigits(76), 'numeric', atScale(0)],
  ['Decimal(76, 41)', 32, ofDigits(76), 'numeric(80,44)', `${atScale(41)}::numeric(80,44)`],
  ['Int128', 16, fc.bigInt(-(2n ** 127n), 2n ** 127n - 1n), 'numeric', atScale(0)],
  ['UInt64', 8, fc.bigInt(0n, 2n ** 64n - 1n), 'numeric(20)', atScale(0)],
  ['UInt256', 32, fc.bigInt(0n, 2n ** 256n - 1n), 'numeric', atScale(0)],
  ['Decimal(38, 6)', 16, ofDigits(38), 'float8', `${atScale(6)}::float8`],
  ['Date32', 4, fc.bigInt(-2_440_588n, 2_145_042_905n), 'date', "date '1970-01-01' + x::int"],
  ['Date32', 4, fc.bigInt(-800_000n, 50_000n), 'date', "date '1970-01-01' + x::int"],
  ['DateTime64(6)', 8, ofDigits(17), 'timestamptz', ticksAfter1970(1e6)],
  ['DateTime64(3)', 8, ofDigits(14), 'timestamptz', ticksAfter1970(1e3)],
])(
  'random values of %s are encoded and printed as PostgreSQL computes them (%#)',
  async (type, width, arbitrary, target, expression) => {
    const values = sample(arbitrary);
    const block = blockOf(type, integers(values, width));
    const expected = await computed(expression, values);
    expect(await received((await encode(block, target)).bytes, target)).toEqual(expected);
    expect(await computed(`x::${target}`, previewRows(block).flat())).toEqual(expected);
  },
);

test.each([0, 1, 2, 3, 10])(
  'a wide decimal of scale %i fits its column up to the last digit, and no further',
  async (scale) => {
    const limit = 10n ** 30n;
    const values = [limit - 1n, 1n - limit, -(2n ** 64n), limit, -limit];
    const target = `numeric(31,${scale + 1})`;
    const { bytes, faults } = await encode(blockOf(`Decimal(38, ${scale})`, integers(values, 16)), target);
    expect([...faults.keys()]).toEqual([3, 4]);
    expect(await received(bytes, target)).toEqual(await computed(`${atScale(scale)}::${target}`, values.slice(0, 3)));
  },
);

test.each([
  [18, 3, 8],
  [38, 10, 16],
  [38, 0, 16],
  [76, 41, 32],
])("the server's numerics are stored as Decimal(%i, %i)", async (precision, scale, width) => {
  const most = 10n ** BigInt(precision) - 1n;
  const round = sample(ofDigits(5), 50).map((value, at) => value * 10n ** BigInt((at * 7) % (precision - 5)));
  const values = [most, -most, -(2n ** 56n), ...round, ...sample(ofDigits(precision))];
  const out = Buffer.alloc(values.length * width);
  const viewOf = ({ buffer, byteOffset, length }) => new DataView(buffer, byteOffset, length);
  for (const [row, hex] of (await computed(`encode(numeric_send(${atScale(scale)}), 'hex')`, values)).entries())
    storeDecimal(viewOf(Buffer.from(hex, 'hex')), 0, { precision, scale, width }, viewOf(out), row * width);
  expect(out).toEqual(integers(values, width).bytes);
});

test('random decimals are rounded as PostgreSQL rounds them, and each change is counted', async () => {
  const values = sample(ofDigits(30)).map((value, at) => (at % 2 ? value : value * 10_000n));
  const { bytes, changed } = await encode(blockOf('Decimal(38, 6)', integers(values, 16)), 'numeric(40,2)', {
    allowLoss: true,
  });
  expect(await received(bytes, 'numeric(40,2)')).toEqual(await computed(`round(${atScale(6)}, 2)`, values));
  expect(changed).toEqual({ c0: values.filter((value) => value % 10_000n !== 0n).length });
});

test('random bytes pass as text exactly when they are UTF-8 without a NUL', async () => {
  const piece = fc.oneof(
    { weight: 6, arbitrary: fc.string({ unit: 'binary', maxLength: 30 }).map((text) => Buffer.from(text)) },
    fc
      .array(fc.constantFrom(0, 0x80, 0xbf, 0xc0, 0xc2, 0xe0, 0x9f, 0xa0, 0xed, 0xf0, 0xf4, 0x90), { maxLength: 4 })
      .map((bytes) => Buffer.from(bytes)),
  );
  const values = sample(fc.array(piece, { maxLength: 5 }), 2000).map((pieces) => Buffer.concat(pieces));
  let offset = 0;
  const ends = Uint32Array.from(values, ({ length }) => (offset = offset + length));
  const starts = ends.map((end, row) => end - values[row].length);
  const block = blockOf('String', new Vector(values.length, { bytes: Buffer.concat(values), starts, ends }));
  const valid = values.filter((bytes) => !bytes.includes(0) && Buffer.from(bytes.toString()).equals(bytes));
  expect(await received((await encode(block, 'text')).bytes, 'text')).toEqual(valid.map(String));
  const repaired = await encode(block, 'text', { encodingCheck: 'remove' });
  expect(await received(repaired.bytes, 'text')).toHaveLength(values.length);
  expect(repaired.changed).toEqual({ c0: values.length - valid.length });
});

test("random arrays are read from PostgreSQL's spelling and from JSON", async () => {
  const item = fc.option(fc.string({ unit: fc.constantFrom(...'a "\\,{}[]():\'é\n', 'NULL'), maxLength: 5 }));
  const documents = sample(fc.array(item, { maxLength: 4 })).map((items) => JSON.stringify(items));
  const literals = await computed('ARRAY(SELECT json_array_elements_text(x::json))', documents);
  for (const cells of [literals, documents]) {
    expect(await received((await encode(blockOf('String', stringVector(cells)), 'text[]')).bytes, 'text[]')).toEqual(
      literals,
    );
  }
});

test('a faulty row is left out with a report for each cell at fault, and its accepted changes are not counted', async () => {
  const columns = [
    ['1.25', '1.25'],
    ['x', '1'],
    ['1.25', '1'],
    ['1000', '1'],
  ].map(stringVector);
  const { faults, changed } = await encode(blockOf('String', ...columns), 'numeric(3,1)', { allowLoss: true });
  expect([...faults].map(([row, reports]) => [row, reports.map(({ details }) => details.column)])).toEqual([
    [0, ['c1', 'c3']],
  ]);
  expect(changed).toEqual({ c0: 1 });
});

test.each(['America/New_York', 'Australia/Lord_Howe', 'Asia/Kathmandu'])(
  'clock readings in %s agree with PostgreSQL around every change',
  async (name) => {
    const zone = new Zone(name);
    const start = Date.UTC(2026, 0, 1) / 1000;
    const seconds = [
      ...Array.from({ length: 17_520 }, (_, at) => start + at * 1800),
      ...sample(fc.integer({ min: 1e8, max: 2e9 })),
    ];
    const epochOf = async (value) => (await computed(`extract(epoch FROM ${value})`, seconds)).map(Number);
    expect(seconds.map((each) => zone.toLocal(each))).toEqual(
      await epochOf(`to_timestamp(x::int) AT TIME ZONE '${name}'`),
    );
    expect(seconds.map((each) => zone.toInstant(each))).toEqual(
      await epochOf(`to_timestamp(x::int) AT TIME ZONE 'UTC' AT TIME ZONE '${name}'`),
    );
  },
);

test('type names parse to what the catalog makes of them', async () => {
  const modified = [
    'DECIMAL(10, 2)',
    'numeric(5,-2)',
    'numeric(7)',
    'varchar(9)',
    'char',
    'char(3)[]',
    '"char"',
    'bit varying(4)',
    'bit',
    'int []',
  ].concat([
    'timestamp(3) with time zone',
    'timetz(0)',
    'interval(2)',
    'interval day to second(3)',
    'interval year to month',
    'interval hour',
  ]);
  const spellings = [
    ...BUILTINS.filter(({ name }) => name !== 'oid8').flatMap(({ name }) => [name, `${name}[]`]),
    ...onThisServer(modified),
  ];
  await database.run(`CREATE TABLE spelled (${spellings.map((type, at) => `c${at} ${type}`)})`);
  const catalog = await database.rows(`SELECT atttypid, atttypmod, format_type(atttypid, atttypmod) FROM pg_attribute
    WHERE attrelid = 'spelled'::regclass AND attnum > 0 ORDER BY attnum`);
  const parsed = spellings.map((type) => parsePgType(type));
  expect(parsed.map(({ oid, sql }) => [String(oid), sql])).toEqual(catalog.map(([oid, , sql]) => [oid, sql]));
  expect(catalog.map(([oid, typmod]) => builtinType(Number(oid), Number(typmod)))).toEqual(parsed);
});
