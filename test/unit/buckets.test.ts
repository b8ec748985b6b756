import fc from 'fast-check';
import { expect, test } from 'vitest';
import { ordinal } from '../../core/codec/integers.ts';
import { parseChType } from '../../core/model/ch-type-text.ts';
import { bucketsOf } from '../../core/views/buckets.ts';
import { scaleOf } from '../../core/views/scale.ts';

const FINITE = { noNaN: true, noDefaultInfinity: true };
const counts = (min, max) => fc.bigInt({ min, max }).map(ordinal);
const scaleFor = (text) => scaleOf({ name: 'x', type: parseChType(text) }, parseChType(text));

const VALUES = {
  Float64: fc.oneof(
    fc.double(FINITE),
    fc.integer({ min: -999, max: 999 }).map((n) => n / 10),
  ),
  Float32: fc.float(FINITE),
  Int8: counts(-128n, 127n),
  UInt64: counts(0n, 2n ** 64n - 1n),
  'Decimal(38, 10)': counts(1n - 10n ** 38n, 10n ** 38n - 1n),
  Date32: counts(-800_000n, 3_000_000n),
  "DateTime64(9, 'UTC')": counts(2n - 2n ** 63n, 2n ** 63n - 2n),
  'Time64(6)': counts(0n, 86_400_000_000n),
};

test.each(Object.entries(VALUES))('buckets of %s cover the values, and a filter can name each edge', (type, values) => {
  const scale = scaleFor(type);
  const covers = (a, b, most) => {
    const [min, max] = (a < b ? [a, b] : [b, a]).map((value) => (value === 0 ? 0 : value));
    const { edges } = bucketsOf(scale, min, max, most);
    expect(edges.length - 1).toBeLessThanOrEqual(most);
    expect(edges[0] <= min && edges.at(-1) >= max).toBe(true);
    const named = [min, ...edges.slice(1, -1)];
    expect(named.every((edge, at) => at === 0 || (edge > named[at - 1] && edge <= max))).toBe(true);
    for (const edge of [...named, max]) expect(scale.parse(scale.print(edge))).toEqual({ floor: edge, ceiling: edge });
  };
  fc.assert(fc.property(values, values, fc.constantFrom(20, 50), covers), { seed: 21, numRuns: 150 });
});

test.each([
  ['Float64', '0.1', '0.7', ['0.1', '0.2', '0.3', '0.4', '0.5', '0.6', '0.7', '0.8'], '0.1'],
  [
    'Date32',
    '2023-11-20',
    '2024-02-29',
    ['2023-11-01', '2023-12-01', '2024-01-01', '2024-02-01', '2024-03-01'],
    '1 month',
  ],
  [
    'Date32',
    '2024-01-03',
    '2024-01-22',
    ['2024-01-01', '2024-01-08', '2024-01-15', '2024-01-22', '2024-01-29'],
    '1 week',
  ],
])('the edges of %s from %s to %s are round', (type, from, to, expected, step) => {
  const scale = scaleFor(type);
  const { edges, width } = bucketsOf(scale, scale.parse(from).floor, scale.parse(to).floor, 8);
  expect([edges.map(scale.print), width]).toEqual([expected, step]);
});
