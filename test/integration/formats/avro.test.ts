import { readFileSync } from 'node:fs';
import { pipeline } from 'node:stream/promises';
import { crc32, deflateRawSync, zstdCompressSync } from 'node:zlib';
import avsc from 'avsc';
import fc from 'fast-check';
import { snappyCompress } from 'hyparquet-writer/src/snappy.js';
import { expect, test } from 'vitest';
import { BIG_LONG } from '../../../core/formats/iceberg/avro.ts';
import { failureOf } from '../../support/export.ts';
import { BY_ENGINE, sourceRows } from '../../support/file-rows.ts';
import { formatBench } from '../../support/format-bench.ts';

const { db, folder, save, loadLike, open, read } = await formatBench();

test('another reader sees NULL lists, text, bytes and logical types in a written file', async () => {
  const { path } = await save(
    "SELECT list, 'a' AS text, '\\xff'::bytea AS bytes, time '00:00:01' AS time FROM edges",
    '.avro',
  );
  const records = await avsc.createFileDecoder(path).toArray();
  const rest = { text: 'a', bytes: Buffer.of(255), time: 1_000_000 };
  expect(records.map((record) => ({ ...record }))).toEqual([
    { list: [1, null], ...rest },
    { list: null, ...rest },
  ]);
  expect(readFileSync(path, 'latin1')).toContain('time-micros');
});

test("another writer's NULL lists and maps, times and local timestamps arrive", async () => {
  const fields = Object.entries({
    list: ['null', { type: 'array', items: ['null', { type: 'map', values: 'bytes' }] }],
    time: { type: 'int', logicalType: 'time-millis' },
    clock: { type: 'long', logicalType: 'local-timestamp-micros' },
  }).map(([name, type]) => ({ name, type }));
  const encoder = new avsc.streams.BlockEncoder({ type: 'record', name: 'row', fields });
  const records = [[{ k: Buffer.of(1) }, null, {}], null, []].map((list) => ({ list, time: 1500, clock: 1 }));
  const bytes = await pipeline(records, encoder, (chunks) => Array.fromAsync(chunks));
  const rows = await read(folder.write('theirs.avro', Buffer.concat(bytes)));
  expect(rows.map(([list]) => list)).toEqual(['[{"k":"\\\\x01"},null,{}]', null, '[]']);
  expect(rows[0].slice(1)).toEqual(['00:00:01.500', expect.stringMatching(/^1970-01-01.00:00:00.000001$/)]);
});

test('far dates come back, and a name that Avro forbids stops', async () => {
  expect(await db.rows(`TABLE ${await loadLike('edges', (await save('edges', '.avro')).path)}`)).toEqual(
    await db.rows('TABLE edges'),
  );
  expect((await failureOf(save('SELECT 1 AS "a b"', '.avro'))).details).toEqual({ column: 'a b' });
});

const SYNC = Buffer.alloc(16, 7);
const encoded = (type, value) => avsc.Type.forSchema(type).toBuffer(value);
const hex = (digits) => Buffer.from(digits.replaceAll(' ', ''), 'hex');
const record = (name, fields, rest = {}) => ({
  type: 'record',
  name,
  fields: Object.entries(fields).map(([name, type]) => ({ name, type })),
  ...rest,
});
const NO_ENGINE = { context: { engine: () => expect.unreachable('The engine was started.') } };

const PACK = {
  null: (bytes) => bytes,
  deflate: deflateRawSync,
  zstandard: zstdCompressSync,
  snappy: (bytes) => Buffer.concat([snappyCompress(bytes), hex(crc32(bytes).toString(16).padStart(8, '0'))]),
};

/** Each block is its count of records and their bytes. */
function container(fields, blocks, codec = 'null', pack = PACK[codec]) {
  const meta = { 'avro.schema': JSON.stringify(record('row', fields)), 'avro.codec': codec };
  const body = blocks.flatMap(([rows, bytes]) => [encoded('int', rows), encoded('bytes', pack(bytes)), SYNC]);
  const head = [Buffer.from('Obj\x01'), encoded({ type: 'map', values: 'string' }, meta), SYNC];
  return folder.write(`${crypto.randomUUID()}.avro`, Buffer.concat([...head, ...body]));
}

const logical = (type, logicalType, rest = {}) => ({ type, logicalType, ...rest });
const bytesOf = (minLength, maxLength) => fc.uint8Array({ minLength, maxLength }).map((bytes) => Buffer.from(bytes));
const anyLong = fc.bigInt(-(2n ** 63n), 2n ** 63n - 1n);
const symbols = (count) => Array.from({ length: count }, (_, at) => `s${at}`);
const optional = (values) => fc.option(values, { freq: 3 });
const point = fc.record({ x: optional(fc.integer()), tags: fc.array(fc.string(), { maxLength: 2 }) });

/** A column's schema, and its values. */
const EVERY_TYPE = {
  flag: ['boolean', fc.boolean()],
  int: [['int'], fc.integer()],
  long: [['long', 'null'], optional(anyLong)],
  float: ['float', fc.float()],
  double: [['null', 'double'], optional(fc.double())],
  text: [['null', 'string'], optional(fc.string({ unit: 'grapheme' }))],
  bytes: ['bytes', bytesOf(0, 200)],
  day: [logical('int', 'date'), fc.integer({ min: -700_000, max: 2_000_000 })],
  time: [logical('int', 'time-millis'), fc.nat(86_399_999)],
  instant: [logical('long', 'timestamp-micros'), fc.bigInt(-(2n ** 55n), 2n ** 55n)],
  clock: [logical('long', 'local-timestamp-nanos'), anyLong],
  key: [['null', logical('string', 'uuid')], optional(fc.uuid())],
  price: [logical('bytes', 'decimal', { precision: 9, scale: 2 }), bytesOf(1, 3)],
  wide: [logical('bytes', 'decimal', { precision: 76 }), bytesOf(1, 31)],
  sum: [logical('fixed', 'decimal', { name: 'sum', size: 15, precision: 35, scale: 5 }), bytesOf(15, 15)],
  span: [logical('fixed', 'duration', { name: 'span', size: 12 }), bytesOf(12, 12)],
  pair: [{ type: 'fixed', name: 'pair', size: 2 }, bytesOf(2, 2)],
  few: [['null', { type: 'enum', name: 'few', symbols: symbols(127) }], optional(fc.constantFrom(...symbols(127)))],
  many: [{ type: 'enum', name: 'many', symbols: symbols(300) }, fc.constantFrom(...symbols(300))],
  point: [['null', record('point', { x: ['null', 'int'], tags: { type: 'array', items: 'string' } })], optional(point)],
  path: [['null', { type: 'array', items: ['null', 'point'] }], optional(fc.array(optional(point), { maxLength: 3 }))],
  counts: [{ type: 'map', values: ['null', 'long'] }, fc.dictionary(fc.stringMatching(/^k.?$/), optional(anyLong))],
};

test.each(Object.keys(PACK))('Sluice and the engine agree on every type, packed as %s', async (codec) => {
  const part = (at) => Object.fromEntries(Object.entries(EVERY_TYPE).map(([name, column]) => [name, column[at]]));
  const typeHook = (schema) => (schema === 'long' || schema.type === 'long' ? BIG_LONG : undefined);
  const type = avsc.Type.forSchema(record('row', part(0)), { typeHook, wrapUnions: false });
  const blocks = fc.sample(fc.array(fc.record(part(1)), { minLength: 1 }), { seed: codec.length, numRuns: 25 });
  const bytes = blocks.map((rows) => [rows.length, Buffer.concat(rows.map((row) => type.toBuffer(row)))]);
  const path = container(part(0), bytes, codec);
  const [own, engine] = [await open(path, NO_ENGINE), await open(path, { context: BY_ENGINE })];
  expect(engine.usesEngine).toBe(true);
  expect(own.description).toEqual(engine.description);
  const rows = await sourceRows(own);
  expect(rows).toEqual(await sourceRows(engine));
  expect(rows.map((row) => row[2])).toEqual(blocks.flat().map(({ long }) => long?.toString() ?? null));
});

test('blocks of any size keep their rows and their numbers, and a limit reads no further', async () => {
  const [texts, string] = [symbols(40_000), avsc.Type.forSchema('string')];
  const block = (start, end) => [
    end - start,
    Buffer.concat(texts.slice(start, end).map((text) => string.toBuffer(text))),
  ];
  const source = await open(
    container({ text: 'string' }, [block(0, 5), block(5, 5), block(5, 39_000), block(39_000, 40_000)]),
    NO_ENGINE,
  );
  const blocks = await Array.fromAsync(source.blocks());
  expect(blocks.flatMap(({ rows, vectors }) => Array.from({ length: rows }, (_, row) => vectors[0].text(row)))).toEqual(
    texts,
  );
  expect(
    blocks.map(({ origin, vectors }) => [`s${origin.firstRow - 1}`, vectors[0].text(0)]).filter(([a, b]) => a !== b),
  ).toEqual([]);
  expect(Math.max(...blocks.map(({ rows }) => rows))).toBe(16_384);
  expect(await sourceRows(source, { limit: 3 })).toHaveLength(5);
});

test.each([
  ['a list in runs that state their size', { v: { type: 'array', items: 'int' } }, '03 04 02 04 02 06 00', ['[1,2,3]']],
  [
    'a decimal padded with its sign',
    { v: logical('bytes', 'decimal', { precision: 3, scale: 1 }) },
    '0c ffffffffff85',
    ['-12.3'],
  ],
  ['a column of nothing but NULL', { v: 'null', w: ['null'], n: 'int' }, '00 02', [null, null, '1']],
  [
    'one name in two namespaces',
    {
      a: record('a.outer', { v: record('inner', { n: 'int' }) }),
      b: record('inner', { s: 'string' }, { namespace: 'b' }),
      c: record('last', { v: 'inner', w: 'b.inner' }, { namespace: 'a' }),
    },
    '02 0261 04 0262',
    ['{"v":{"n":1}}', '{"s":"a"}', '{"v":{"n":2},"w":{"s":"b"}}'],
  ],
])('%s is read', async (_, fields, digits, row) => {
  expect(await read(container(fields, [[1, hex(digits)]]), NO_ENGINE)).toEqual([row]);
});

test('a union of several types is read as text if the structure says so', async () => {
  const path = container({ v: ['null', 'long', 'string'] }, [[3, hex('00 020e 040261')]]);
  expect(await read(path, { structure: 'v Nullable(String)' })).toEqual([[null], ['7'], ['a']]);
});

test.each([
  ['int', '8080808010', 'too large'],
  ['long', 'ffffffffffffffffff02', 'more than 64 bits'],
  ['long', '80', 'past the end'],
  ['long', '02 02', 'do not end where it does'],
  ['string', '06 61', 'past the end'],
  ['string', '01', 'past the end'],
  ['boolean', '02', 'neither true nor false'],
  [['null', 'int'], '04 02', 'alternative 2'],
  [{ type: 'enum', name: 'e', symbols: ['a'] }, '01', 'alternative -1'],
  [logical('string', 'uuid'), '02 61', 'UUID'],
  [logical('bytes', 'decimal', { precision: 9 }), '0a 0080000000', 'too large'],
  [{ type: 'array', items: 'null' }, 'feffffff0f 00', 'more items'],
])('%j spelled %s is damage', async (v, digits, problem) => {
  const { code, message } = await failureOf(read(container({ v }, [[1, hex(digits)]]), NO_ENGINE));
  expect([code, message]).toEqual(['corrupt_file', expect.stringContaining(problem)]);
});

test.each(['deflate', 'zstandard', 'snappy'])('a %s block that lacks its last byte is damage', async (codec) => {
  const path = container({ v: 'int' }, [[1, hex('02')]], codec, (bytes) => PACK[codec](bytes).subarray(0, -1));
  expect((await failureOf(read(path, NO_ENGINE))).code).toBe('corrupt_file');
});

/** The integers 1 and 2, as Python's `bz2` packs them. */
const BZIP2 = hex('425a68393141592653594cbe7351000000400014002000210082b1772453850904cbe73510');

test('bzip2 blocks are read whichever engine is named, and one that is cut short is damage', async () => {
  const packedAs = (block) =>
    container(
      { v: 'int' },
      [
        [2, block],
        [2, block],
      ],
      'bzip2',
      PACK.null,
    );
  for (const options of [NO_ENGINE, { context: BY_ENGINE }])
    expect((await read(packedAs(BZIP2), options)).flat()).toEqual(['1', '2', '1', '2']);
  expect((await failureOf(read(packedAs(BZIP2.subarray(0, -12)), NO_ENGINE))).code).toBe('corrupt_file');
});

test.each([
  ['xz', 'int'],
  ['bzip2', ['int', 'string']],
])('the codec %s, with a column of %j, is named as what cannot be read', async (codec, v) => {
  const error = await failureOf(read(container({ v }, [[2, BZIP2]], codec, PACK.null), NO_ENGINE));
  expect(error).toMatchObject({ code: 'unsupported', message: expect.stringContaining(`codec "${codec}"`) });
});
