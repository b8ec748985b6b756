import fc from 'fast-check';
import { expect, test } from 'vitest';
import { detectLayout } from '../../../core/formats/delimited/layout.ts';
import { splitRanges, takeSplitRanges } from '../../../core/formats/delimited/threads.ts';
import { DelimitedTokenizer } from '../../../core/formats/delimited/tokenizer.ts';
import { tokenize } from '../../../core/formats/text/grid.ts';
import { TextWindow, windowBytes } from '../../../core/formats/text/window.ts';

const PIECES = [
  'a',
  '1',
  '',
  ' ',
  'NULL',
  '\\N',
  'é',
  '"q"',
  '"a""b"',
  '"x\ny"',
  '"1,2\n3,4\n"',
  'a\\tb',
  'a\\\nb',
  '"open',
  'a"b',
  '\\.',
];

const file = fc.record({
  dialect: fc.constantFrom(
    { delimiter: ',' },
    { delimiter: '\t' },
    { delimiter: ',', escape: 'backslash' },
    { delimiter: '\t', escape: 'backslash' },
    { delimiter: ';', quote: '', emptyRows: 'keep' },
  ),
  width: fc.integer({ min: 1, max: 3 }),
  end: fc.constantFrom('\n', '\r\n'),
  // Most files have only the first pieces, which no dialect finds malformed.
  pieces: fc.constantFrom(7, 11, 13, PIECES.length),
  picks: fc.array(fc.nat(), { minLength: 30, maxLength: 120 }),
  ending: fc.constantFrom('', '\n', '\n\n', '\n\\.\n', '\n(3 rows)\n\n'),
  cuts: fc.array(fc.boolean(), { minLength: 7, maxLength: 7 }),
});

/** All that a pass learns from the ranges, each of which `split` may have split beforehand. */
async function pass(layout, texts, split?) {
  async function* ranges() {
    for (const [at, text] of texts.entries()) {
      const [parts, isLast] = [[Buffer.from(text)], at === texts.length - 1];
      const moved = [windowBytes(parts).buffer];
      yield { parts, size: parts[0].length, storedBytes: 0, isLast, split: !isLast && split?.({ moved }) };
    }
  }
  const input = new TextWindow('f.csv', ranges());
  const tokenizer = new DelimitedTokenizer(layout);
  const seen = { rows: [], malformed: [], unescaped: [0, 0, 0], met: [0, 0, 0], signs: 0 };
  async function* counting(cursor) {
    for await (const block of takeSplitRanges(input, tokenizer, cursor)) {
      splitBlocks++;
      yield block;
    }
  }
  try {
    for await (const { vectors, rows, origin, malformed = [] } of tokenize(input, tokenizer, counting)) {
      for (let row = 0; row < rows; row++) {
        const cells = vectors.map((vector) => (vector.isNull(row) ? null : vector.text(row)));
        seen.rows.push([origin.rowNumbers?.[row] ?? origin.firstRow + row, origin.lines[row], ...cells]);
      }
      seen.malformed.push(...malformed.map(({ error }) => error.message));
      const { signs, unescaped, met } = tokenizer.takeSightings();
      seen.signs = signs;
      seen.unescaped = seen.unescaped.map((count, column) => count + (unescaped[column] ?? 0));
      seen.met = seen.met.map((words, column) => words | met[column]);
    }
  } catch (error) {
    return error.message;
  }
  return { ...seen, skipped: tokenizer.skipped, rowCount: tokenizer.rowCount?.text };
}

let splitBlocks = 0;

test('ranges that were split apart from each other give what one tokenizer does', async () => {
  const property = fc.asyncProperty(file, async ({ dialect, width, end, pieces, picks, ending, cuts }) => {
    const header = `${['p', 'q', 'r'].slice(0, width).join(dialect.delimiter)}${end}`;
    const cells = picks.slice(picks.length % width).map((pick) => PIECES[pick % pieces]);
    const body = cells.map((cell, at) => (at === 0 ? '' : at % width ? dialect.delimiter : end) + cell).join('');
    const texts = [header];
    for (const [at, line] of `${body}${ending}`.split(/(?<=\n)/).entries())
      texts.push((at === 0 || cuts[at % cuts.length] ? '' : texts.pop()) + line);

    const head = new TextWindow('f.csv');
    head.show(windowBytes([Buffer.from(header)]));
    head.done = true;
    const layout = detectLayout(head, { format: 'CSVWithNames', spec: { dialect } }, true);
    const step = await splitRanges.open(layout);
    const split = (input) => {
      try {
        return step(input);
      } catch {}
    };
    expect(await pass(layout, texts, split)).toEqual(await pass(layout, texts));
  });
  await fc.assert(property, { seed: 22, numRuns: 300 });
  expect(splitBlocks).toBeGreaterThan(1000);
});
