/** Each job against itself on a tenth of the rows. It should take at most 11 times as long, in at most 1.2 times the memory. */
import { exportRace, importRace } from './races.ts';

const target = { native: 1 / 11, wasm: 1 / 11 };
/** One 5 MB row for this many of `--rows`. */
const ROWS_PER_HUGE_ROW = 12_500;
/** A sheet holds about a million rows, so it gets one for this many of `--rows`. */
const ROWS_PER_SHEET_ROW = 10;

function scaled(job, make) {
  async function race(bench, rows) {
    const [large, small] = [await make(bench, rows), await make(bench, rows / 10)];
    return { reset: large.reset, sluice: large.sluice, peer: small.sluice };
  }
  return { job, peer: 'a tenth of the rows', target, race };
}

const into =
  (table, extension, divisor = 1) =>
  async (bench, rows) =>
    importRace(bench, { table, path: await bench.file(table, Math.ceil(rows / divisor), extension) });
const out =
  (table, extension, divisor = 1) =>
  (bench, rows) =>
    exportRace(bench, { table, extension, rows: Math.ceil(rows / divisor) });

async function workbookIn(bench, rows) {
  return importRace(bench, {
    table: 'mixed',
    path: await bench.workbook('mixed', Math.ceil(rows / ROWS_PER_SHEET_ROW)),
  });
}

export const SCALE = [
  scaled('Parquet → new table', into('mixed', 'parquet')),
  scaled('CSV → new table, types inferred', into('mixed', 'csv')),
  scaled('table → Parquet', out('mixed', 'parquet')),
  scaled('table → CSV', out('mixed', 'csv')),
  scaled('workbook → new table', workbookIn),
  scaled('table → workbook', out('mixed', 'xlsx', ROWS_PER_SHEET_ROW)),
  scaled('5 MB rows, Parquet → new table', into('huge', 'parquet', ROWS_PER_HUGE_ROW)),
  scaled('5 MB rows, CSV → new table', into('huge', 'csv', ROWS_PER_HUGE_ROW)),
  scaled('5 MB rows, table → Parquet', out('huge', 'parquet', ROWS_PER_HUGE_ROW)),
];
