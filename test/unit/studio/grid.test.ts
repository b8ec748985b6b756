import fc from 'fast-check';
import { expect, test } from 'vitest';
import { parsePgType } from '../../../core/mapping/pg-types.ts';
import { SluiceError } from '../../../core/model/errors.ts';
import { CellText, showControls } from '../../../renderer/grid/cell-text.tsx';
import { copyCells } from '../../../renderer/grid/copy-cells.ts';
import { copiedText } from '../../../renderer/grid/copy-formats.ts';
import { jsonMembers } from '../../../renderer/grid/json-text.ts';
import { PageCache } from '../../../renderer/grid/page-cache.ts';
import { pgNestAsJson } from '../../../renderer/grid/pg-json.ts';
import { duckdb } from '../../support/duckdb.ts';
import { freshFolder } from '../../support/folder.ts';

const SEEDED = { seed: 21, numRuns: 200 };
const folder = freshFolder();
const HEADINGS = [{ name: 'a' }, { name: 'b' }];
const awkward = fc.option(fc.string({ unit: fc.constantFrom(...'=+-@",;\t\n\'\\ 1aé<|'), maxLength: 6 }), { freq: 8 });
const someRows = fc.array(fc.tuple(awkward, awkward), { minLength: 1 });

test.each([
  ['CSV', ','],
  ['TSV', '\t'],
])('DuckDB reads copied %s as the values, with an apostrophe before what could be a formula', async (format, delim) => {
  const rows = fc.sample(someRows, SEEDED).flat();
  const { plain, guarded } = copiedText(format, HEADINGS, rows);
  const read = await duckdb(`FROM read_csv('${folder.write(`copied.${format}`, `${plain}\n`)}', delim = '${delim}',
    header = true, quote = '"', escape = '"', all_varchar = true, allow_quoted_nulls = false)`);
  const cells = rows.flat();
  const changed = read.flat().flatMap((value, at) => (value === cells[at] ? [] : [[value, `'${cells[at]}`]]));
  expect(read).toHaveLength(rows.length);
  expect(changed).toHaveLength(guarded);
  for (const [value, expected] of changed) expect(value).toBe(expected);
  expect(read.flat().filter((value) => /^\s*[=+\-@]/.test(value) && !/^[+-][\d,]+$/.test(value))).toEqual([]);
});

test('copied JSON parses to the values, and keeps every digit of a number', () => {
  fc.assert(
    fc.property(someRows, (rows) => {
      expect(JSON.parse(copiedText('JSON', HEADINGS, rows).plain)).toEqual(rows.map(([a, b]) => ({ a, b })));
    }),
    SEEDED,
  );
  const { plain } = copiedText('JSON', [{ name: 'n', kind: 'number' }], [['12345678901234567890.10'], ['NaN']]);
  expect(plain).toBe('[\n  {"n": 12345678901234567890.10},\n  {"n": "NaN"}\n]');
});

test('the members of a JSON object are those that a parser finds', () => {
  fc.assert(
    fc.property(fc.dictionary(fc.string(), fc.jsonValue()), fc.constantFrom(0, 2), (object, indent) => {
      const text = JSON.stringify(object, null, indent);
      const members = jsonMembers(text).map((member) => [JSON.parse(member.key), JSON.parse(member.text)]);
      expect(members).toEqual(Object.entries(JSON.parse(text)));
    }),
    SEEDED,
  );
});

test.each([
  ['{{1,NULL},{NaN,12345678901234567890.10}}', 'numeric[]', '[[1,null],["NaN",12345678901234567890.10]]'],
  [String.raw`{1,"NULL","","a,{b}","\"\\"}`, 'text[]', String.raw`["1","NULL","","a,{b}","\"\\"]`],
  [String.raw`{"{\"a\": 1.10}",7}`, 'jsonb[]', '[{"a": 1.10},7]'],
  ['[0:1]={1,2}', 'integer[]', undefined],
])('the array %s is a tree of its elements, unless that would hide its bounds', (literal, type, json) => {
  expect(pgNestAsJson(literal, parsePgType(type))).toBe(json);
});

test('a control character is spelled out, and turns no text around', () => {
  const value = 'a\rb\u202ec\r\n\td\u0000';
  expect(CellText({ value })).toBe(String.raw`a\rb\u202ec↵⇥d\u0000`);
  expect(showControls(value)).toBe('a\\rb\\u202ec\r\n\td\\u0000');
});

test('a copy whose rows go away says that nothing was copied', async () => {
  const rows = { reach: () => Promise.reject(new SluiceError('cancelled', 'The view has changed.', '')) };
  const copy = copyCells(rows, [0, 9], [{ index: 0 }], 'cells', new AbortController().signal);
  await expect(copy).rejects.toThrow('Nothing was copied');
});

test.each([
  ['cells', '50,000'],
  ['TSV', '50,000'],
  ['CSV', '1,000,000'],
])('a copy as %s of more than %s cells is refused before they are read', async (format, most) => {
  const rows = { reach: async (row) => row + 1 };
  const copy = copyCells(rows, [0, 500_001], [{ index: 0 }, { index: 1 }], format, new AbortController().signal);
  await expect(copy).rejects.toMatchObject({
    message: expect.stringContaining(`more than ${most} cells`),
    hint: expect.stringContaining('export'),
  });
});

test('pages that were scrolled past are not fetched, and those seen long ago are forgotten', async () => {
  let fetched = 0;
  async function fetch({ start, count, columns }) {
    fetched++;
    return Array.from({ length: count }, (_, at) => columns.map((column) => `${start + at} ${column}`));
  }
  const cache = new PageCache(1000, fetch, () => {});
  const show = (row) => cache.show([row, row + 30], [0, 500, 501], Number.POSITIVE_INFINITY);
  const settled = () => new Promise((resolve) => setImmediate(resolve));

  for (let row = 0; row <= 1_000_000; row += 1000) show(row);
  await settled();
  expect(fetched).toBeLessThan(10);
  expect([cache.cell(1_000_000, 0), cache.cell(1_000_029, 501)]).toEqual(['1000000 0', '1000029 501']);

  for (let row = 0; row < 30_000; row += 1000) await settled(show(row));
  expect([cache.cell(29_000, 500), cache.cell(1_000_000, 0)]).toEqual(['29000 500', undefined]);
});
