import { INTERVAL_UNITS } from '../../../core/model/ch-type.ts';

// One case for each row of the table. `values` are ClickHouse literals, each with what PostgreSQL must
// print for it. `into` has the same for each additional target: [the row's name for it, a real type, values].

const same = (...values) => values.map((value) => [`'${value}'`, String(value)]);

function identifiers(greatest, spell = String) {
  const values = [0, greatest].map((value) => [`'${spell(value)}'`, String(value)]);
  return ['xid8', 'oid8'].map((name) => [name, name, values]);
}

const BOOLEAN = [
  [
    'boolean',
    'boolean',
    [
      ['0', 'f'],
      ['1', 't'],
    ],
  ],
];
const UINT64 = 2n ** 64n - 1n;

function integer(bits, signed, postgres, into = []) {
  const size = 2n ** BigInt(bits);
  const values = signed ? same(-size / 2n, -1, 0, size / 2n - 1n) : same(0, size / 2n, size - 1n);
  return { type: `${signed ? '' : 'U'}Int${bits}`, postgres, values, into };
}

function decimal(type, precision, scale) {
  const greatest = `${'9'.repeat(precision - scale)}.${'9'.repeat(scale)}`;
  const whole = precision - scale >= 20 ? UINT64 : 10n ** BigInt(precision - scale) - 1n;
  return {
    type,
    postgres: `numeric(${precision},${scale})`,
    values: same(greatest, `-${greatest}`, `0.${'0'.repeat(scale)}`, `-0.${'0'.repeat(scale - 1)}1`),
    into: identifiers(whole),
  };
}

const enumeration = (bits) => ({
  type: `Enum${bits}('new' = -${2 ** (bits - 1)}, 'dône' = ${2 ** (bits - 1) - 1})`,
  postgres: 'text',
  values: same('new', 'dône'),
  into: [
    ['bytea', 'bytea', [["'new'", '\\x6e6577']]],
    ['input-compatible types', 'status', same('new', 'dône')],
  ],
});

const INTERVALS = {
  Nanosecond: [
    ['9223372036854775000', '2562047:47:16.854775'],
    ['-1000', '-00:00:00.000001'],
  ],
  Microsecond: [
    ['9223372036854775807', '2562047788:00:54.775807'],
    ['-1', '-00:00:00.000001'],
  ],
  Millisecond: [
    ['9223372036854775', '2562047788:00:54.775'],
    ['-1', '-00:00:00.001'],
  ],
  Second: [
    ['9223372036854', '2562047788:00:54'],
    ['-1', '-00:00:01'],
  ],
  Minute: [
    ['153722867280', '2562047788:00:00'],
    ['-1', '-00:01:00'],
  ],
  Hour: [
    ['2562047788', '2562047788:00:00'],
    ['-25', '-25:00:00'],
  ],
  Day: [
    ['2147483647', '2147483647 days'],
    ['-2147483648', '-2147483648 days'],
  ],
  Week: [
    ['306783378', '2147483646 days'],
    ['-1', '-7 days'],
  ],
  Month: [
    ['2147483647', '178956970 years 7 mons'],
    ['-1', '-1 mons'],
  ],
  Quarter: [
    ['715827882', '178956970 years 6 mons'],
    ['-1', '-3 mons'],
  ],
  Year: [
    ['178956970', '178956970 years'],
    ['-1', '-1 years'],
  ],
};

const COUNTS = Object.entries({ smallint: 15n, integer: 31n, bigint: 63n }).map(([name, bits]) => [
  name,
  name,
  [2n ** bits - 1n, -(2n ** bits)].map((count) => [String(count), String(count)]),
]);

const TRIANGLE = '[(0, 0), (1, 0), (0, 1.5)]';
const AS_POLYGON = '((0,0),(1,0),(0,1.5))';
const SEGMENT = [['lseg', 'lseg', [['[(1, 2), (3, 4)]', '[(1,2),(3,4)]']]]];

const rowsOfPairs = (literal, json) => [
  ['composite[]', 'pair[]', [[literal, '{"(1,2)","(3,)"}']]],
  ['T[][]', 'bigint[][]', [[literal, '{{1,2},{3,NULL}}']]],
  ['text', 'text', [[literal, '{{1,2},{3,NULL}}']]],
  ['jsonb', 'jsonb', [[literal, json]]],
];

export const TYPES = `
  CREATE TYPE status AS ENUM ('new', 'dône');
  CREATE TYPE pair AS (a integer, b bigint)`;

export const CASES = {
  'Array(T)': {
    type: 'Array(Array(Nullable(String)))',
    postgres: 'text[]',
    values: [
      ['[]', '{}'],
      [`[['a"b', NULL], ['', 'NULL']]`, '{{"a\\"b",NULL},{"","NULL"}}'],
    ],
    into: [['jsonb', 'jsonb', [["[['a'], [], [NULL, 'b']]", '[["a"], [], [null, "b"]]']]]],
  },
  BFloat16: {
    postgres: 'real',
    values: [
      ['1.5', '1.5'],
      ['-3.3895314e38', '-3.3895314e+38'],
      ['nan', 'NaN'],
    ],
  },
  Bool: {
    postgres: 'boolean',
    values: [
      ['true', 't'],
      ['false', 'f'],
    ],
  },
  Date: { postgres: 'date', values: same('1970-01-01', '2149-06-06') },
  Date32: { postgres: 'date', values: same('1900-01-01', '2299-12-31') },
  DateTime: {
    postgres: 'timestamp with time zone',
    values: [
      ['0', '1970-01-01 00:00:00+00'],
      ['4294967295', '2106-02-07 06:28:15+00'],
    ],
    into: [['time', 'time', [['86399', '23:59:59']]]],
  },
  'DateTime64(P)': {
    type: "DateTime64(9, 'Asia/Tokyo')",
    postgres: 'timestamp(6) with time zone',
    values: [
      ["'1900-01-01 09:00:00.000001'", '1900-01-01 00:00:00.000001+00'],
      ["'1970-01-01 08:59:59.999999'", '1969-12-31 23:59:59.999999+00'],
      ["'2262-04-12 08:47:16.854775'", '2262-04-11 23:47:16.854775+00'],
    ],
    into: [
      ['time', 'time', [["'1970-01-01 10:00:00.5'", '01:00:00.5']]],
      ['bigint', 'bigint', [["'2024-01-01 09:00:00.123456789'", '1704067200123456789']]],
    ],
  },
  'Decimal(P,S)': decimal('Decimal(12, 5)', 12, 5),
  'Decimal32(S)': decimal('Decimal32(2)', 9, 2),
  'Decimal64(S)': decimal('Decimal64(7)', 18, 7),
  'Decimal128(S)': decimal('Decimal128(4)', 38, 4),
  'Decimal256(S)': decimal('Decimal256(37)', 76, 37),
  Enum8: enumeration(8),
  Enum16: enumeration(16),
  'FixedString(N)': {
    type: 'FixedString(4)',
    postgres: 'text',
    values: same('', 'a', 'éé'),
    into: [
      ['bytea', 'bytea', [["'a'", '\\x61000000']]],
      ['input-compatible types', 'integer', same(12)],
    ],
  },
  Float32: {
    postgres: 'real',
    values: [
      ['3.4028235e38', '3.4028235e+38'],
      ['1e-45', '1e-45'],
      ['-0.0', '-0'],
      ['-inf', '-Infinity'],
      ['nan', 'NaN'],
    ],
  },
  Float64: {
    postgres: 'double precision',
    values: [
      ['1.7976931348623157e308', '1.7976931348623157e+308'],
      ['0.1', '0.1'],
      ['inf', 'Infinity'],
      ['nan', 'NaN'],
    ],
  },
  IPv4: { postgres: 'inet', values: same('0.0.0.0', '192.168.1.2', '255.255.255.255') },
  IPv6: { postgres: 'inet', values: same('::', '2001:db8::1', 'ffff:ffff:ffff:ffff:ffff:ffff:ffff:ffff') },
  Int8: integer(8, true, 'smallint', BOOLEAN),
  Int16: integer(16, true, 'smallint', BOOLEAN),
  Int32: integer(32, true, 'integer'),
  Int64: integer(64, true, 'bigint'),
  Int128: integer(128, true, 'numeric(39,0)', identifiers(UINT64)),
  Int256: integer(256, true, 'numeric(77,0)', identifiers(UINT64)),
  ...Object.fromEntries(
    INTERVAL_UNITS.map((unit) => [`Interval${unit}`, { postgres: 'interval', values: INTERVALS[unit], into: COUNTS }]),
  ),
  JSON: {
    postgres: 'jsonb',
    values: [
      [`'{"b":[1,2],"a":{"c":"é"}}'`, '{"a": {"c": "é"}, "b": [1, 2]}'],
      ["'{}'", '{}'],
    ],
    into: [
      ['json', 'json', same('{"a":1}')],
      ['text', 'text', same('{"a":1}')],
      ['bytea', 'bytea', [["'{}'", '\\x7b7d']]],
      ['input-compatible types', 'xml', same('{"a":1}')],
    ],
  },
  LineString: {
    postgres: 'path',
    values: [
      [TRIANGLE, '[(0,0),(1,0),(0,1.5)]'],
      ['[(0, 0), (1, 0), (0, 1.5), (0, 0)]', AS_POLYGON],
    ],
    into: SEGMENT,
  },
  'LowCardinality(T)': {
    type: 'LowCardinality(Nullable(String))',
    postgres: 'text',
    values: [...same('a', '', 'a'), ['NULL', null]],
  },
  'Map(K,V)': {
    type: 'Map(String, Nullable(Int64))',
    postgres: 'text[]',
    values: [
      ["map('a', 1, 'b', NULL)", '{{a,1},{b,NULL}}'],
      ['map()', '{}'],
    ],
    into: rowsOfPairs("map('1', 2, '3', NULL)", '{"1": 2, "3": null}'),
  },
  MultiLineString: {
    postgres: 'path[]',
    values: [
      ['[[(1, 2), (3, 4)], [(5, 6)]]', '{"[(1,2),(3,4)]","[(5,6)]"}'],
      ['[]', '{}'],
    ],
  },
  MultiPolygon: {
    postgres: 'polygon[]',
    values: [[`[[${TRIANGLE}], [${TRIANGLE}]]`, `{{"${AS_POLYGON}"},{"${AS_POLYGON}"}}`]],
  },
  'Nested(…)': {
    type: 'Nested(a Int32, b Nullable(Int64))',
    postgres: 'text[]',
    values: [
      ['[(1, 2), (3, NULL)]', '{{1,2},{3,NULL}}'],
      ['[]', '{}'],
    ],
    into: rowsOfPairs('[(1, 2), (3, NULL)]', '[{"a": 1, "b": 2}, {"a": 3, "b": null}]'),
  },
  'Nullable(T)': {
    type: 'Nullable(Int32)',
    postgres: 'integer',
    values: [
      ['0', '0'],
      ['NULL', null],
    ],
  },
  Point: { postgres: 'point', values: [['(1.5, -1.7976931348623157e308)', '(1.5,-1.7976931348623157e+308)']] },
  Polygon: { postgres: 'polygon[]', values: [[`[${TRIANGLE}, [(9, 9)]]`, `{"${AS_POLYGON}","((9,9))"}`]] },
  Ring: { postgres: 'polygon', values: [[TRIANGLE, AS_POLYGON]], into: SEGMENT },
  'SimpleAggregateFunction(f,T)': {
    type: 'SimpleAggregateFunction(sum, Int64)',
    postgres: 'bigint',
    values: [['-5', '-5']],
  },
  String: {
    postgres: 'text',
    values: same('', ' a\tb ', '日本語 🙂', 'é'.repeat(500)),
    into: [
      [
        'bytea',
        'bytea',
        [
          ["unhex('00ff')", '\\x00ff'],
          ["'\\\\x41'", '\\x5c783431'],
        ],
      ],
      ['input-compatible types', 'int4range', same('[1,5)', 'empty')],
    ],
  },
  Time: { postgres: 'time without time zone', values: same('00:00:00', '24:00:00') },
  'Time64(P)': {
    type: 'Time64(9)',
    postgres: 'time(6) without time zone',
    values: same('00:00:00', '23:59:59.999999', '24:00:00'),
    into: [['bigint', 'bigint', [["'00:00:01.000000001'", '1000000001']]]],
  },
  'Tuple(…)': {
    type: 'Tuple(a Int8, b Nullable(Float64))',
    postgres: 'text[]',
    values: [
      ['(1, 2.5)', '{1,2.5}'],
      ['(-128, NULL)', '{-128,NULL}'],
    ],
    into: [
      [
        'composite',
        'pair',
        [
          ['(1, 2)', '(1,2)'],
          ['(1, NULL)', '(1,)'],
        ],
      ],
      ['T[]', 'numeric[]', [['(1, 2.5)', '{1,2.5}']]],
      ['text', 'text', [['(1, 2.5)', '(1,2.5)']]],
      ['jsonb', 'jsonb', [['(1, nan)', '{"a": 1, "b": "NaN"}']]],
      ['box', 'box', [['((3, 4), (1, 2))', '(3,4),(1,2)']], 'Tuple(high Point, low Point)'],
      ['circle', 'circle', [['((1, 2), 3)', '<(1,2),3>']], 'Tuple(center Point, radius Float64)'],
      ['line', 'line', [['(1, 2, 3)', '{1,2,3}']], 'Tuple(a Float64, b Float64, c Float64)'],
    ],
  },
  UInt8: integer(8, false, 'smallint', BOOLEAN),
  UInt16: integer(16, false, 'integer'),
  UInt32: integer(32, false, 'bigint'),
  UInt64: integer(64, false, 'numeric(20,0)', identifiers(UINT64)),
  UInt128: integer(128, false, 'numeric(39,0)', identifiers(UINT64)),
  UInt256: integer(256, false, 'numeric(78,0)', identifiers(UINT64)),
  UUID: {
    postgres: 'uuid',
    values: same('00000000-0000-0000-0000-000000000000', 'f1234567-89ab-cdef-0123-456789abcdef'),
  },
};
