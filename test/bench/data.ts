/** The benchmark's tables, as DuckDB expressions of the row number `i`. `r(n)` is a seeded random integer. */
const SEED = 20_270_101;

export const MACROS = `CREATE MACRO mix(i, n) AS (hash(i, n, ${SEED}) >> 1)::BIGINT`;
const r = (n) => `mix(i, ${n})`;
const pick = (n, words) => `[${words.map((word) => `'${word}'`)}][1 + ${r(n)} % ${words.length}]`;
const sometimes = (n, expression) => `CASE WHEN ${r(n)} % 10 > 0 THEN ${expression} END`;
const moment = (n) => `make_timestamp(1600000000000000 + ${r(n)} % 100000000 * 1000000)`;
const decimal = (n, units, type) => `((${r(n)} % ${units})::DECIMAL(18, 0) * 0.01)::${type}`;
const ID = ['id', 'bigint', 'i'];

/** Each column is its name, its PostgreSQL type and its expression. */
export const TABLES = {
  mixed: [
    ID,
    ['customer', 'integer', `(${r(1)} % 1000000)::INT`],
    ['quantity', 'smallint', `(${r(2)} % 100)::SMALLINT`],
    ['zone', 'integer', sometimes(3, `(${r(4)} % 265)::INT`)],
    ['account', 'bigint', `${r(5)} % 10000000000`],
    ['distance', 'double precision', `(${r(6)} % 100000) / 1000`],
    ['score', 'real', `((${r(7)} % 1000) / 8)::FLOAT`],
    ['fare', 'numeric(10,2)', decimal(8, 50000, 'DECIMAL(10, 2)')],
    ['tip', 'numeric(10,2)', sometimes(9, decimal(10, 2000, 'DECIMAL(10, 2)'))],
    ['paid', 'boolean', `${r(11)} % 4 > 0`],
    ['day', 'date', `DATE '2020-01-01' + (${r(12)} % 2000)::INT`],
    ['pickup', 'timestamptz', `${moment(13)}::TIMESTAMPTZ`],
    ['dropoff', 'timestamp', moment(14)],
    ['status', 'text', pick(15, ['new', 'paid', 'shipped', 'returned'])],
    ['city', 'text', pick(16, ['Lisbon', 'São Paulo', 'Zürich', 'Kraków', 'Osaka', 'Nairobi', 'Quito'])],
    ['email', 'text', `'user' || ${r(17)} % 1000000 || '@example.com'`],
    [
      'note',
      'text',
      sometimes(18, `${pick(19, ['Leave at the door', 'Call first, then ring', 'Fragile', 'No receipt'])}`),
    ],
    ['token', 'uuid', `md5(${r(20)}::TEXT)::UUID`],
  ],
  /** Harder to read: doubles of 17 digits, doubled quotes, and text that seldom repeats. */
  orders: [
    ID,
    ['sku', 'varchar(24)', `'SKU-' || upper(substr(md5(${r(31)}::TEXT), 1, 12))`],
    ['quantity', 'integer', `(${r(32)} % 100)::INT`],
    ['country', 'char(2)', pick(33, ['US', 'DE', 'FR', 'JP', 'BR', 'IN'])],
    ['fare', 'numeric(18,4)', `((${r(34)} % 900000000)::DECIMAL(18, 0) * 0.0001)::DECIMAL(18, 4)`],
    ['lat', 'double precision', `${r(35)} / 9223372036854775807 * 180 - 90`],
    ['lon', 'double precision', sometimes(36, `${r(37)} / 9223372036854775807 * 360 - 180`)],
    ['gift', 'boolean', sometimes(38, `${r(39)} % 7 = 0`)],
    ['day', 'date', `DATE '1960-01-01' + (${r(40)} % 20000)::INT`],
    ['created', 'timestamptz', `make_timestamp(1700000000000000 + i * 1234567 + ${r(41)} % 1000000)::TIMESTAMPTZ`],
    ['status', 'text', pick(42, ['open', 'packed', 'sent', 'lost'])],
    ['city', 'text', `'Stadt ' || ${r(43)} % 9000`],
    ['email', 'text', `substr(md5(${r(44)}::TEXT), 1, 9) || '@example.org'`],
    [
      'note',
      'text',
      sometimes(45, `'Größe ' || ${r(46)} % 60 || ', "' || repeat('lorem ', (${r(47)} % 9)::INT) || '"'`),
    ],
    ['parent', 'bigint', sometimes(48, r(49))],
    ['floor', 'smallint', `(${r(50)} % 40 - 3)::SMALLINT`],
  ],
  text: [ID, ['body', 'text', `repeat(md5(${r(1)}::TEXT) || ' ', 20 + ${r(2)} % 30)`]],
  huge: [ID, ['body', 'text', `repeat(md5(${r(1)}::TEXT), 160000)`]],
  arrays: [
    ID,
    ['counts', 'integer[]', `list_transform(range(${r(1)} % 12), lambda x: (mix(i, x) % 1000)::INT)`],
    ['tags', 'text[]', `list_transform(range(${r(2)} % 5), lambda x: 'tag' || mix(i, x) % 50)`],
  ],
  structs: [ID, ['place', 'jsonb', `{'x': ${r(1)} % 1000, 'name': 'p' || ${r(2)} % 99, 'sizes': [${r(3)} % 9, 4]}`]],
  decimals: [
    ID,
    ...[1, 2, 3, 4].map((n) => [
      `d${n}`,
      'numeric(38,10)',
      `(${r(n)} || '.' || ${r(n + 4)} % 10000000000)::DECIMAL(38, 10)`,
    ]),
  ],
  jsonb: [
    ID,
    [
      'doc',
      'jsonb',
      `json_object('user', ${r(1)} % 9999, 'path', '/p/' || ${r(2)} % 500, 'tags', ['a', 'b'], 'ok', true)`,
    ],
  ],
  ranges: [
    ID,
    ['span', 'int8range', `'[' || i || ',' || i + 1 + ${r(1)} % 99 || ')'`],
    ['words', 'tsvector', `'w' || ${r(2)} % 99 || ' x' || ${r(3)} % 99`],
  ],
  wide: [ID, ...Array.from({ length: 999 }, (_, n) => [`c${n}`, 'integer', `(${r(n)} % 1000)::INT`])],
};

/** The table of the suites `main` and `jobs`. */
export const RACED_TABLE = process.env.SLUICE_BENCH_TABLE ?? 'mixed';

export function definitionOf(table) {
  return TABLES[table].map(([name, type]) => `${name} ${type}`).join(', ');
}

export function selectOf(table, rows) {
  return `SELECT ${TABLES[table].map(([name, , expression]) => `${expression} AS ${name}`)} FROM range(${rows}) numbers(i)`;
}
