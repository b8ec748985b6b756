import fc from 'fast-check';
import { expect, test } from 'vitest';
import { unpackRuns } from '../../../core/formats/parquet/bit-packing.ts';

const varint = (number) => (number < 128 ? [number] : [(number & 127) | 128, ...varint(number >> 7)]);
const littleEndian = (big, size) => Array.from({ length: size }, (_, at) => Number((big >> BigInt(at * 8)) & 255n));

/** A run's bytes and its numbers, by the format's description. */
function runOf(bits) {
  const number = fc.bigInt(0n, 2n ** BigInt(bits) - 1n);
  const repeated = fc.tuple(number, fc.nat(200)).map(([value, count]) => ({
    bytes: [...varint(count * 2), ...littleEndian(value, Math.ceil(bits / 8))],
    numbers: Array(count).fill(value),
  }));
  const packed = fc.array(fc.array(number, { minLength: 8, maxLength: 8 })).map((groups) => {
    const whole = groups.flat().reduceRight((sum, value) => (sum << BigInt(bits)) | value, 0n);
    return {
      bytes: [...varint(groups.length * 2 + 1), ...littleEndian(whole, groups.length * bits)],
      numbers: groups.flat(),
    };
  });
  return fc.oneof(repeated, packed);
}

function unpacked(bytes, bits, count) {
  const into = new Int32Array(count);
  // Bytes that follow the runs must not show.
  unpackRuns(Buffer.from([...bytes, 255, 255, 255, 255, 255]).subarray(0, bytes.length), bits, into);
  return Array.from(into, (value) => BigInt(value >>> 0));
}

test('runs of any width give their numbers, as many as are asked for and no more than there are', () => {
  for (let bits = 1; bits <= 32; bits++) {
    const property = fc.property(fc.array(runOf(bits), { maxLength: 4 }), fc.nat(7), (runs, unused) => {
      const [bytes, numbers] = [runs.flatMap((run) => run.bytes), runs.flatMap((run) => run.numbers)];
      const count = Math.max(0, numbers.length - unused);
      expect(unpacked(bytes, bits, count)).toEqual(numbers.slice(0, count));
      expect(() => unpacked(bytes, bits, numbers.length + 1)).toThrow('too short');
    });
    fc.assert(property, { seed: bits, numRuns: 15 });
  }
});

test('the last group need not be padded', () => {
  expect(unpacked([3, 7, 9], 8, 2)).toEqual([7n, 9n]);
});

test.each([
  ['a packed run that is cut', [3, 1, 2], 3, 'too short'],
  ['a packed run that claims more groups than there are', [5, 1], 1, 'too short'],
  ['a repeated number that is cut', [16, 1], 9, 'too short'],
  ['a repeated number beyond its width', [16, 2], 1, 'more bits'],
  ['a repeated number of two bytes beyond its width', [16, 0, 2], 9, 'more bits'],
  ['a header that is cut', [0x81], 1, 'too short'],
  ['a width that no number has', [16, 0, 0, 0, 0, 0], 33, '33 bits'],
])('%s is damage', (_, bytes, bits, problem) => {
  expect(() => unpacked(bytes, bits, 8)).toThrow(problem);
});
