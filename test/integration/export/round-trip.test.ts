import fc from 'fast-check';
import { expect, test } from 'vitest';
import { duckdb } from '../../support/duckdb.ts';
import { exportBench } from '../../support/export.ts';
import { BY_ENGINE } from '../../support/file-rows.ts';

const { db, save, loadLike } = await exportBench();
await db.run(`CREATE TYPE mood AS ENUM ('', 'NULL', 'a b'); CREATE TYPE pair AS (n numeric, t text)`);

const rarely = (usual, ...odd) =>
  fc.oneof({ weight: 30, arbitrary: usual }, { weight: 1, arbitrary: fc.constantFrom(...odd) });
const integer = (bits) => fc.bigInt({ min: -(2n ** (bits - 1n)), max: 2n ** (bits - 1n) - 1n }).map(String);
const digits = (most) => fc.stringMatching(new RegExp(`^[0-9]{0,${most}}$`));
const decimal = (whole, scale) =>
  fc
    .tuple(fc.constantFrom('', '-'), digits(whole), digits(scale))
    .map(([sign, before, after]) => `${sign}0${before}.${after}`);
const float = (numbers) => numbers.map((value) => (Object.is(value, -0) ? '-0' : String(value)));
const text = fc.oneof(
  fc.string({ unit: fc.constantFrom(...'a,"\'\\{}() \t\r\nN') }),
  fc.string({ unit: 'binary' }).map((value) => value.replaceAll('\0', '')),
  fc.constantFrom('', 'NULL', 'null', '\\N', '007', 'true'),
);
const moment = fc.date({ min: new Date('0001-01-01Z'), max: new Date('9999-12-31Z'), noInvalidDate: true });
const stamp = fc.tuple(moment, digits(3)).map(([date, micros]) => date.toISOString().replace('Z', micros));
const quoted = (value) => `"${value.replace(/["\\]/g, '\\$&')}"`;

const TYPES = {
  boolean: fc.boolean().map(String),
  smallint: integer(16n),
  integer: integer(32n),
  bigint: integer(64n),
  real: float(fc.float()),
  'double precision': float(fc.double()),
  numeric: rarely(decimal(22, 18), 'NaN', 'Infinity'),
  'numeric(9,2)': rarely(decimal(7, 2), 'NaN'),
  'numeric(18,7)': decimal(11, 7),
  'numeric(38,21)': decimal(17, 21),
  'numeric(70,5)': decimal(65, 5),
  text: text,
  bytea: fc.uint8Array().map((bytes) => `\\x${Buffer.from(bytes).toString('hex')}`),
  date: rarely(
    moment.map((date) => date.toISOString().slice(0, 10)),
    'infinity',
  ),
  time: stamp.map((value) => value.slice(11)),
  timestamp: rarely(stamp, '-infinity'),
  timestamptz: stamp,
  interval: fc
    .tuple(integer(16n), integer(16n), integer(32n))
    .map(([a, b, c]) => `${a} months ${b} days ${c} microseconds`),
  uuid: fc.uuid(),
  jsonb: fc
    .oneof(text, fc.integer(), fc.dictionary(text, fc.option(text), { maxKeys: 2 }))
    .map((value) => JSON.stringify(value)),
  inet: fc.oneof(fc.ipV4(), fc.ipV6()),
  mood: fc.constantFrom('', 'NULL', 'a b'),
  pair: fc
    .tuple(fc.option(decimal(5, 3)), fc.option(text))
    .map(([n, t]) => `(${n ?? ''},${t === null ? '' : quoted(t)})`),
};
const ROWS = 8;

const column = fc.tuple(fc.constantFrom(...Object.keys(TYPES)), fc.boolean()).chain(([type, isArray]) => {
  const value = TYPES[type];
  const list = fc.array(fc.option(value.map(quoted), { nil: 'NULL' }), { maxLength: 3 }).map((items) => `{${items}}`);
  const values = fc.array(fc.option(isArray ? list : value, { freq: 10 }), { minLength: ROWS, maxLength: ROWS });
  return fc.record({ type: fc.constant(type), isArray: fc.constant(isArray), values });
});

/** The ballast puts the end of a block after every third row. */
async function createTable(columns) {
  const selected = columns.map(
    ({ type, isArray }, index) => `($${index + 1}::text[])[id]::${type}${isArray ? '[]' : ''} AS c${index}`,
  );
  await db.run('DROP TABLE IF EXISTS sample');
  await db.rows(
    `CREATE TABLE sample AS SELECT id, ${selected}, repeat('x', 360000) AS ballast FROM generate_series(1, ${ROWS}) id`,
    columns.map(({ values }) => values),
  );
}

/** A decimal has one scale for a whole column, so numerics compare by value. */
async function differences(copy, columns) {
  const compared = columns.map(({ type }, index) => (/^(numeric|pair)$/.test(type) ? `c${index}` : `c${index}::text`));
  const rows = (table) => `SELECT id, ${compared}, length(ballast) FROM ${table}`;
  return db.rows(`(${rows('sample')} EXCEPT ALL ${rows(copy)}) UNION ALL (${rows(copy)} EXCEPT ALL ${rows('sample')})`);
}

/** PostgreSQL parses what DuckDB prints, and compares it with the value that it has. */
async function expectDuckDbToAgree(path, columns) {
  for (const [index, { type, isArray }] of columns.entries()) {
    if (type === 'pair') continue;
    const name = `c${index}`;
    const print = (value) => (type === 'bytea' ? `'\\x' || hex(${value})` : `${value}::VARCHAR`);
    const read = await duckdb(
      `SELECT ${isArray ? `[${print('v')} FOR v IN ${name}]` : print(name)} FROM '${path}' ORDER BY id`,
    );
    const parsed = isArray ? `$1::text[]::${type}[]` : `$1::text::${type}`;
    for (const [row, [value]] of read.entries()) {
      const same = await db.value(`SELECT ${parsed} IS NOT DISTINCT FROM ${name} FROM sample WHERE id = ${row + 1}`, [
        value,
      ]);
      expect([type, value, same]).toEqual([type, value, 't']);
    }
  }
}

test.each(['.parquet', '.arrow', '.csv', '.jsonl'])(
  'random tables come back equal from %s, or are refused by name',
  async (extension) => {
    let returned = 0;
    const roundTrip = async (columns) => {
      await createTable(columns);
      const file = await save('sample', extension).catch((error) => error);
      if (file instanceof Error) {
        const { row, column: name } = file.details ?? {};
        const refused = columns[Number(name?.slice(1))]?.values[row - 1];
        if (refused === undefined) throw file;
        expect(refused).toMatch(/NaN|infinity/);
        return;
      }
      expect(await differences(await loadLike('sample', file.path), columns)).toEqual([]);
      if (extension === '.parquet') {
        expect(await differences(await loadLike('sample', file.path, {}, BY_ENGINE), columns)).toEqual([]);
        await expectDuckDbToAgree(file.path, columns);
      }
      returned++;
    };
    const tables = fc.array(column, { minLength: 2, maxLength: 7 });
    await fc.assert(fc.asyncProperty(tables, roundTrip), {
      seed: 20_260_828,
      numRuns: Number(process.env.SLUICE_PROPERTY_RUNS ?? 14),
      endOnFailure: true,
    });
    expect(returned).toBeGreaterThan(2);
  },
);
