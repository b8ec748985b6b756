import { isBlank, isTyped } from '../header.ts';
import type { TextInput } from '../input.ts';
import { type Place, rowsFrom } from './sample.ts';
import type { Punctuation } from './splitter.ts';

/** What databases write. Words such as `NA` are also real values, so they are only offered. */
const SPELLINGS = ['\\N', 'NULL'];
const SAMPLE_CELLS = 100_000;

/**
 * A spelling stands for NULL if it occurs bare in a column whose other cells are all numbers, dates
 * and the like, or all in quotes. An empty cell is then an empty string, unless such a column has one.
 */
export function detectNulls(input: TextInput, from: Place, punctuation: Punctuation): string[] {
  const present = SPELLINGS.filter((spelling) => input.bytes.includes(spelling, from.start));
  if (present.length === 0) return [''];
  const bare: Set<string>[] = [];
  const freeText = new Set<number>();
  let seen = 0;
  for (const { cells, quoted } of rowsFrom(input, from, punctuation)) {
    for (const [column, cell] of cells.entries()) {
      bare[column] ??= new Set();
      if (quoted[column] || freeText.has(column)) continue;
      if (cell === '' || present.includes(cell)) bare[column].add(cell);
      else if (!isBlank(cell) && !isTyped(cell)) freeText.add(column);
    }
    seen += cells.length;
    if (seen > SAMPLE_CELLS) break;
  }
  const shown = bare.flatMap((spellings, column) => (freeText.has(column) ? [] : [...spellings]));
  const found = ['', ...present].filter((spelling) => shown.includes(spelling));
  return found.length > 0 ? found : [''];
}
