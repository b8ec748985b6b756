import fc from 'fast-check';
import { expect, test } from 'vitest';
import { ByteSink } from '../../../core/codec/byte-sink.ts';
import { Shapes } from '../../../core/codec/shapes.ts';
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
