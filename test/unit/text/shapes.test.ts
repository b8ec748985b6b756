import fc from 'fast-check';
import { expect, test } from 'vitest';
import { ByteSink } from '../../../core/codec/byte-sink.ts';
import { cellTraits } from '../../../core/codec/cell-traits.ts';
import { findRepeats } from '../../../core/codec/number/repeats.ts';
import { Shapes } from '../../../core/codec/shapes.ts';
import { Trait } from '../../../core/codec/traits.ts';
import { stringVector } from '../../../core/codec/vector.ts';
import { Cell } from '../../../core/formats/readings/cell.ts';

const read = (shapes, text) => shapes.read(Buffer.from(`9${text}9`), 1, 1 + Buffer.byteLength(text));

test('a rule is applied once to the cells that differ only in their digits', () => {
  const asked = [];
  const shapes = new Shapes((shape) => asked.push(shape));
  for (const text of ['$10.50', '$99.00', '€10.50', '$07.25', '$100.5']) read(shapes, text);
  expect(asked).toEqual(['$11.11', '€11.11', '$111.1']);
});

test('a cell gets the meaning of its own shape, and its own digits, whatever came before it', () => {
  const shapes = new Shapes((shape) => Buffer.from(shape));
  // `Aa` and `BB` have the same hash.
  const parts = fc.array(fc.constantFrom('Aa', 'BB', '0', '7', '€', '-', '1234567890'.repeat(7)), { maxLength: 8 });
  fc.assert(
    fc.property(parts, (chosen) => {
      const [text, out] = [chosen.join(''), new ByteSink(8)];
      shapes.print(out, read(shapes, text));
      expect(out.take().toString()).toBe(text);
    }),
    { seed: 22, numRuns: 2000 },
  );
});

test('a cell is trimmed of just the characters that a string is', () => {
  const texts = Array.from({ length: 0x10000 }, (_, code) => String.fromCharCode(code).toWellFormed()).map(
    (character) => `${character} a${character}`,
  );
  const [vector, cell] = [stringVector(texts), new Cell()];
  const differing = texts.filter((text, row) => {
    cell.over(vector, vector.starts[row], vector.ends[row]).trim();
    return cell.text() !== text.trim();
  });
  expect(differing).toEqual([]);
});

const traitsOf = (text) => cellTraits(Buffer.from(text), 0, Buffer.byteLength(text));

test('a cell that is marked as a repeat has the traits and the digits of an earlier one', () => {
  const part = fc.constantFrom('0', '1', '9', '255', '999', '.', '.', ',', '-', 'e', ' ', ':', '°', 'true');
  const cells = fc
    .sample(fc.array(part, { maxLength: 7 }), { seed: 22, numRuns: 30_000 })
    .map((parts) => parts.join(''));
  const met = new Set();
  let count = 0;
  for (const texts of Map.groupBy(cells, (text) => `${text.length} ${text.search(/\D/)}`).values()) {
    const repeats = findRepeats(stringVector(texts));
    for (const [row, text] of texts.entries()) {
      const shown = `${traitsOf(text)} ${text.replace(/[1-9]\d*|(?<=[.,])\d+/g, (digits) => '#'.repeat(digits.length))}`;
      if (repeats[row]) expect(met.has(shown), text).toBe(true);
      met.add(shown);
      count += repeats[row];
    }
    met.clear();
  }
  expect(count).toBeGreaterThan(2000);
});

test('a long fraction that ends in a zero is no repeat of one that does not', () => {
  const texts = ['1.2345678901', '1.2345678900', '2.2345678902', '2.5000000000', 'text to end the vector'];
  expect([...findRepeats(stringVector(texts))]).toEqual([0, 0, 1, 1, 0]);
});

test('a long fraction is taken for a printed double just if the double needs all of its digits', () => {
  const numbers = fc.tuple(fc.bigInt(10n ** 15n, 10n ** 17n - 1n), fc.integer({ min: 10, max: 24 }));
  const texts = fc.sample(numbers, { seed: 22, numRuns: 10_000, unbiased: true }).flatMap(([digits, scale]) =>
    [digits, digits / 10n + 10n ** 15n].map((each) => {
      const padded = String(each).padStart(scale + 1, '0');
      return `${padded.slice(0, -scale)}.${padded.slice(-scale)}`;
    }),
  );
  const significant = (text) => text.replace(/e.*|\./g, '').replace(/^0+/, '');
  const wrong = texts.filter((text) => {
    const traits = traitsOf(text);
    const isPrinted = significant(Number(text).toExponential()) === significant(text);
    return (
      isPrinted !== Boolean(traits & Trait.longFraction) ||
      !(isPrinted || traits & (Trait.spareDigit | Trait.beyondDouble))
    );
  });
  expect(wrong).toEqual([]);
});

test('a number of 16 or 17 digits is beyond a double just if no double is printed so', () => {
  const numbers = fc.tuple(fc.bigInt(10n ** 15n, 10n ** 17n - 1n), fc.integer({ min: 1, max: 22 }));
  const edges = [10n ** 15n, 10n ** 16n, 10n ** 16n + 1n, 10n ** 16n - 1n, 10n ** 17n - 1n].flatMap((digits) =>
    Array.from({ length: 22 }, (_, scale) => [digits, scale + 1]),
  );
  const wrong = [...edges, ...fc.sample(numbers, { seed: 22, numRuns: 20_000, unbiased: true })].filter(
    ([digits, scale]) => {
      const text = `${digits}e-${scale}`;
      const printings = [undefined, String(digits).length - 1].map((decimals) => Number(text).toExponential(decimals));
      const survives = printings.some((printed) => printed.replace(/\.|e.*/g, '') === String(digits));
      return survives === Boolean(traitsOf(text) & Trait.beyondDouble);
    },
  );
  expect(wrong).toEqual([]);
});
