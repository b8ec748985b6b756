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

export function definitionOf(table) {
  return TABLES[table].map(([name, type]) => `${name} ${type}`).join(', ');
}

export function selectOf(table, rows) {
  return `SELECT ${TABLES[table].map(([name, , expression]) => `${expression} AS ${name}`)} FROM range(${rows}) numbers(i)`;
}
