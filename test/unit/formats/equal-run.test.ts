import { expect, test } from 'vitest';
import { stringVector, Vector } from '../../../core/codec/vector.ts';
import { equalRun } from '../../../core/formats/vectors.ts';
import { parseChType } from '../../../core/model/ch-type-text.ts';

const ints = (values, nulls?) =>
  new Vector(values.length, {
    bytes: Buffer.from(Int32Array.from(values).buffer),
    nulls: nulls && Uint8Array.from(nulls),
  });

test.each([
  ['equal values', ints([9, 1, 0, 3], [1, 0, 0, 0]), 3],
  ['a last value that differs', ints([9, 1, 0, 4]), 2],
  ['a NULL over the same bytes', ints([9, 1, 0, 3], [0, 0, 1, 0]), 1],
])('a run of equal numbers ends in the right place with %s', (_, other, count) => {
  expect(equalRun(parseChType('Nullable(Int32)'))(ints([1, 0, 3]), 0, other, 1, 3)).toBe(count);
});

test('what lies under two NULLs is not compared, and every byte of a text is', () => {
  expect(equalRun(parseChType('Nullable(Int32)'))(ints([1], [1]), 0, ints([2], [1]), 0, 1)).toBe(1);
  const run = (other) => equalRun(parseChType('String'))(stringVector(['abcdef']), 0, stringVector([other]), 0, 1);
  expect(['abcdef', 'Xbcdef', 'abcXef', 'abcdeX', 'abcde'].map(run)).toEqual([1, 0, 0, 0, 0]);
});
