import type { Dialect } from '../../../model/file-options.ts';
import { columnNames, isBlank } from '../header.ts';
import { MAX_COLUMNS, tooManyColumns } from '../limits.ts';
import { describeStart, findTableStart, type SampleRow, SKIPPED_ROWS } from '../table-start.ts';
import type { CellText } from './cell-text.ts';

const SAMPLE_ROWS = 100;

interface SheetRow {
  /** The row's number in the sheet. */
  line: number;
  cells: CellText[];
}

/** The table on a sheet. */
export interface SheetTable {
  names: string[];
  /** Each column's place in a row's cells. */
  places: number[];
  rows: SheetRow[];
  header: boolean;
  skipRows: number;
  notes: string[];
}

function sampleOf(rows: SheetRow[]): SampleRow[] {
  return rows.slice(0, SAMPLE_ROWS).map(({ line, cells }, index) => ({
    line,
    cells: cells.map((cell) => cell ?? ''),
    afterBlank: index > 0 && rows[index - 1]!.line < line - 1,
  }));
}

/** The columns that hold anything. Without a header a column is known by its place, so one between others stays. */
function placesOf(rows: SheetRow[], header: boolean): number[] {
  const all = [...(rows[0]?.cells.keys() ?? [])];
  const used = all.filter((place) => rows.some(({ cells }) => cells[place] !== null));
  return header ? used : all.slice(used[0], (used.at(-1) ?? -1) + 1);
}

export function findTable(file: string, text: CellText[][], given: Dialect): SheetTable {
  const all = text.map((cells, index): SheetRow => ({ line: index + 1, cells })).slice(given.skipRows);
  const filled = all.filter(({ cells }) => !cells.every((cell) => isBlank(cell ?? '')));
  const sample = sampleOf(filled);
  const start = findTableStart(sample, given);
  const notes = describeStart(file, sample, start, given);
  const table = filled.slice(start.index);
  const firstLine = table[0]?.line ?? 1;
  const head = start.verdict === 'data' ? undefined : table[0];
  const places = placesOf(table, head !== undefined);
  if (places.length > MAX_COLUMNS) throw tooManyColumns(file, firstLine);

  const isData = ({ line }: SheetRow): boolean => line >= (head ? firstLine + 1 : firstLine);
  const [everyRow, filledRows] = [all.filter(isData), table.filter(isData)];
  const keep = given.emptyRows === 'keep';
  if (!keep && everyRow.length > filledRows.length) notes.push(SKIPPED_ROWS);
  return {
    names: columnNames(places.length, head && places.map((place) => head.cells[place] ?? '')),
    places,
    rows: keep ? everyRow : filledRows,
    header: head !== undefined,
    skipRows: start.index > 0 ? firstLine - 1 : (given.skipRows ?? 0),
    notes,
  };
}
