import { expect, test } from 'vitest';
import { ReadAheadLimit } from '../../core/postgres/copy-out.ts';

function megabytesAfterWaits(limit, waits) {
  return Array.from({ length: waits }, () => {
    limit.grow();
    return limit.bytes / 2 ** 20;
  });
}

test('waiting for the first rows does not raise the limit', () => {
  expect(megabytesAfterWaits(new ReadAheadLimit(), 2)).toEqual([2, 2]);
});

test('each later wait doubles the limit, up to 12 MB', () => {
  const limit = new ReadAheadLimit();
  limit.begin();
  expect(megabytesAfterWaits(limit, 4)).toEqual([4, 8, 12, 12]);
});
