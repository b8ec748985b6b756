import fc from 'fast-check';
import { expect, test } from 'vitest';
import { inDigits } from '../../core/model/counted.ts';

test('digits are grouped as Intl groups them', () => {
  const eighths = fc.integer().map((n) => n / 8);
  const amounts = fc.sample(fc.oneof(fc.integer({ min: -2000, max: 2000 }), fc.maxSafeInteger(), eighths), {
    numRuns: 300,
    seed: 1,
  });
  expect(amounts.map(inDigits)).toEqual(amounts.map((amount) => amount.toLocaleString('en')));
});
