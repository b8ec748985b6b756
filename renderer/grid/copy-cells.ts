import { counted } from '../../core/model/counted.ts';
import { codeOf, SluiceError } from '../../core/model/errors.ts';
import type { PreviewRows } from '../../core/model/inspection.ts';
import { formatCount } from '../text/quantities.ts';
import { toast } from '../ui/toast.tsx';
import type { PlacedColumn } from './column-layout.ts';
import { type CopyFormat, copiedText } from './copy-formats.ts';
import type { GridRows, Span } from './grid-rows.ts';

const MOST_CELLS = 1_000_000;
/** These go as HTML too, or a spreadsheet would read 007 as 7. The window stands still while the browser parses it. */
const MOST_SPREADSHEET_CELLS = 50_000;
const MOST_CHARACTERS = 50_000_000;

function tooMuch(limit: string): SluiceError {
  const hint = 'Select less, or export the rows to a file. For a spreadsheet, export a workbook.';
  return new SluiceError('limit_exceeded', `Nothing was copied: the selection has more than ${limit}.`, hint);
}

async function readCells(
  rows: GridRows,
  [start, end]: Span,
  columns: PlacedColumn[],
  mostCells: number,
  signal: AbortSignal,
): Promise<PreviewRows> {
  const mostRows = Math.floor(mostCells / columns.length);
  const last = Math.min(end, await rows.reach(Math.min(end - 1, start + mostRows), signal));
  if (last - start > mostRows) throw tooMuch(`${formatCount(mostCells)} cells`);

  const cells: PreviewRows = [];
  let characters = 0;
  const indexes = columns.map(({ index }) => index);
  for await (const some of rows.whole([start, last], indexes, signal)) {
    for (const row of some) {
      for (const value of row) characters += value?.length ?? 0;
      cells.push(row);
    }
    if (characters > MOST_CHARACTERS) throw tooMuch(`${formatCount(MOST_CHARACTERS)} characters`);
  }
  return cells;
}

/** Copies all of these cells, or none. The span may end past the last row, where that is not known yet. */
export async function copyCells(
  rows: GridRows,
  span: Span,
  columns: PlacedColumn[],
  format: CopyFormat,
  signal: AbortSignal,
): Promise<void> {
  const mostCells = format === 'cells' || format === 'TSV' ? MOST_SPREADSHEET_CELLS : MOST_CELLS;
  const cells = await readCells(rows, span, columns, mostCells, signal).catch((error: unknown) => {
    if (signal.aborted || codeOf(error) !== 'cancelled') throw error;
    throw new SluiceError('source_changed', 'Nothing was copied: the rows changed meanwhile.', 'Copy them again.');
  });
  signal.throwIfAborted();

  const headings = columns.map(({ heading }) => heading);
  const { plain, html, guarded } = copiedText(format, headings, cells);
  await navigator.clipboard.write([new ClipboardItem({ 'text/plain': plain, ...(html && { 'text/html': html }) })]);
  const what = counted(cells.length * columns.length, 'cell') + (format === 'cells' ? '' : ` as ${format}`);
  const guard = `. In plain text, an apostrophe keeps ${counted(guarded, 'value')} from running as a formula`;
  toast(`Copied ${what}${guarded > 0 ? guard : ''}`);
}
