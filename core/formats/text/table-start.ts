import { SluiceError } from '../../model/errors.ts';
import type { Dialect } from '../../model/file-options.ts';
import type { FileRequest } from '../source.ts';
import { declaredFields } from '../structure.ts';
import { isBlank, isTyped, judgeHeader, type Verdict } from './header.ts';

const MAX_TITLE_ROWS = 30;
const SHOWN_CHARACTERS = 60;

/** One of a file's first rows. Blank rows are left out. */
export interface SampleRow {
  line: number;
  cells: string[];
  afterBlank: boolean;
}

/** Where the table begins among the sample's rows, and whether that row is a header. */
export interface TableStart {
  index: number;
  verdict: Verdict;
}

/** The user's dialect, with what the format's name and the structure say of the header. */
export function givenDialect({ format, spec }: FileRequest): Dialect {
  const { dialect = {} } = spec;
  return {
    ...dialect,
    header: dialect.header ?? (format.includes('WithNames') || undefined),
    names: declaredFields(spec)?.map((field) => field.name) ?? dialect.names,
  };
}

function filledCells({ cells }: SampleRow): number {
  return cells.filter((cell) => !isBlank(cell)).length;
}

function judge(rows: SampleRow[], index: number, names: string[] | undefined): Verdict {
  const below = rows.slice(index + 1).map((row) => row.cells);
  return judgeHeader(rows[index]?.cells ?? [], below, names);
}

/** Whether the rows above `index` are unlike rows of the table, and so are titles, comments or `Key:,value` notes. */
function followsTitles(rows: SampleRow[], index: number): boolean {
  const head = rows[index]!;
  const filled = filledCells(head);
  const above = rows.slice(0, index);
  const isSparse = (row: SampleRow): boolean => row.cells.length !== head.cells.length || filledCells(row) < filled;
  const next = rows[index + 1];
  if (filled < 2 || (next && next.cells.length < filled)) return false;
  if (above.every(isSparse)) return true;
  const isNote = (row: SampleRow): boolean => filledCells(row) <= 2 && !isTyped(row.cells[0]!);
  return (
    head.afterBlank && above.every((row) => isSparse(row) || isNote(row)) && judge(above, 0, undefined) !== 'header'
  );
}

/**
 * Rows are passed over only for a row that shows itself to be a header. Above text alone, where no
 * row can, they must be lone cells set off by a blank line, or comments.
 */
export function findTableStart(rows: SampleRow[], { header, skipRows, names }: Dialect): TableStart {
  const last = skipRows === undefined && header !== false ? Math.min(MAX_TITLE_ROWS, rows.length - 1) : 0;
  for (let index = last; index > 0; index--) {
    if (!followsTitles(rows, index)) continue;
    const verdict = judge(rows, index, names);
    const above = rows.slice(0, index);
    const setOff = rows[index]!.afterBlank && above.every((row) => filledCells(row) === 1);
    const commented = above.every((row) => row.cells[0]!.startsWith('#'));
    if (verdict === 'header' || (verdict === 'likely' && (setOff || commented))) return { index, verdict };
  }
  if (header !== undefined) return { index: 0, verdict: header ? 'header' : 'data' };
  return { index: 0, verdict: rows.length === 0 ? 'data' : judge(rows, 0, names) };
}

function shown({ cells }: SampleRow): string {
  const text = cells.filter((cell) => !isBlank(cell)).join(', ');
  return JSON.stringify(text.length > SHOWN_CHARACTERS ? `${text.slice(0, SHOWN_CHARACTERS)}…` : text);
}

/** Says what was decided that the user did not ask for, or throws if the first row may be either. */
export function describeStart(
  file: string,
  rows: SampleRow[],
  { index, verdict }: TableStart,
  given: Dialect,
): string[] {
  const first = rows[index];
  if (!first) return [];
  if (verdict === 'unsure') {
    throw new SluiceError(
      'ambiguous',
      `${file}, line ${first.line}: ${shown(first)} may be a header or a row of data.`,
      'Say which with --header or --no-header.',
      { file, line: first.line, fixes: [{ kind: 'option', option: 'header', answers: ['true', 'false'] }] },
    );
  }
  const notes = rows.slice(0, index).map((row) => `Skipped line ${row.line}, above the header: ${shown(row)}.`);
  if (verdict === 'likely') notes.push(`Took line ${first.line} for the header. If it is data, use --no-header.`);
  if (verdict === 'data' && given.header === undefined) {
    notes.push(`Found no header, so line ${first.line} is data. If it is a header, use --header.`);
  }
  const last = rows.at(-1)!;
  if (last !== first && /^(?:grand )?totals?:?$/i.test(last.cells.find((cell) => !isBlank(cell)) ?? '')) {
    notes.push(`Line ${last.line} looks like a row of totals, and is read as data: ${shown(last)}.`);
  }
  return notes;
}
