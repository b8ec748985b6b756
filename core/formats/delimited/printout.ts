/** What sqlcmd and psql print around a query's rows: a rule of dashes under the header, and the count of rows. */

import { type Advice, advice, option } from '../../model/advice.ts';
import { counted } from '../../model/counted.ts';
import { SluiceError } from '../../model/errors.ts';
import type { Dialect } from '../../model/job-spec.ts';
import type { SampleRow } from '../text/header.ts';
import type { TextWindow } from '../text/window.ts';

const TAIL_BYTES = 256;
/** sqlcmd sets its count off with a blank line. After psql's rows, a blank line is a row with one NULL. */
const ROW_COUNT =
  /(?<=[\r\n])(?:(?:\r?\n)?(\((\d+) (?:rows?|row\(s\)) affected\))(?:\s+Completion time: \S+)?|(\((\d+) (?:rows?|Zeilen?|lignes?|filas?)\)))\s*$/;

export interface RowCount {
  /** Its place in the window. */
  start: number;
  text: string;
  rows: number;
  /** With those that follow it. */
  lines: number;
}

/** The count with which the window ends, if it does. */
export function rowCountIn({ bytes, end }: TextWindow): RowCount | undefined {
  const from = Math.max(0, end - TAIL_BYTES);
  // A window begins at the start of a line.
  const tail = (from === 0 ? '\n' : '') + bytes.toString('latin1', from, end);
  const match = ROW_COUNT.exec(tail);
  if (!match) return undefined;
  // Between the two bytes of a line end is no start of a line.
  const skipped = match[0].startsWith('\n') && tail[match.index - 1] === '\r' ? 1 : 0;
  const lines = match[0].trim().split('\n').length;
  return {
    start: end - match[0].length + skipped,
    text: match[1] ?? match[3]!,
    rows: Number(match[2] ?? match[4]),
    lines,
  };
}

/** Throws unless the file has as many rows as it says. */
export function checkRowCount(count: RowCount, read: number, width: number, file: string, skipped = 0): Advice {
  const { text, rows } = count;
  if (rows === read) return `Skipped the last line, "${text}", which agrees with the rows that were read.`;
  const lines = String(skipped + count.lines);
  // With one column, the line may as well be a value.
  const asValue = width === 1 ? advice` If the line is a value, use ${option('skip-footer', '0')}.` : '';
  throw new SluiceError(
    'corrupt_file',
    `${file} ends with "${text}", but has ${counted(read, 'row')}.`,
    advice`Rows may be missing, or a value may hold a line break. Export it again, or use ${option('skip-footer', lines)} to load the rows that it has.${asValue}`,
    { file, fixes: [{ kind: 'option', option: 'skip-footer', answers: width === 1 ? [lines, '0'] : [lines] }] },
  );
}

/** psql's `----+------`, which no delimiter splits. */
function isCrossedRule({ cells }: SampleRow): boolean {
  return cells.length === 1 && /^-{2,}(?:\+-{2,})+$/.test(cells[0]!);
}

/** Whether the row underlines the header. Short dashes may as well stand for missing values, so they need more to show it. */
export function isRule(row: SampleRow, header: SampleRow, hasCount: boolean): boolean {
  if (row.line !== header.line + 1) return false;
  if (isCrossedRule(row)) return true;
  const dashes = row.cells.map((cell) => cell.trim());
  if (dashes.length !== header.cells.length || !dashes.every((cell) => /^-+$/.test(cell))) return false;
  const fitsNames = dashes.every((cell, at) => cell.length === [...header.cells[at]!].length);
  return hasCount || dashes.every(({ length }) => length > 2) || (fitsNames && dashes.some(({ length }) => length > 1));
}

/** Whether the program filled each cell with spaces to the width of its dashes. */
export function isPadded(rule: SampleRow, header: SampleRow, body: SampleRow[]): boolean {
  if (isCrossedRule(rule)) return true;
  const isFull = ({ cells }: SampleRow): boolean =>
    cells.every((cell, at) => [...cell].length === rule.cells[at]?.length);
  if (rule.cells.length === 1 && [header, ...body].every(({ cells }) => cells[0]!.startsWith(' '))) return true;
  return isFull(header) && body.every(isFull) && header.cells.some((cell) => cell !== cell.trim());
}

/** sqlcmd's own layout has a space between columns. Where it pads them too, only the dashes show where they are. */
export function dialectOfRule(lines: string[]): Pick<Dialect, 'widths' | 'delimiter'> {
  const rule = lines[1]?.trimEnd() ?? '';
  if (!/^-+(?: -+)+$/.test(rule)) return {};
  const gaps = [...rule.matchAll(/ /g)].map(({ index }) => index);
  const fits = (line: string): boolean => {
    const characters = [...line];
    return gaps.every((gap) => (characters[gap] ?? ' ') === ' ');
  };
  const rows = lines.filter((line) => !ROW_COUNT.test(`\n${line}`) && !line.startsWith('Completion time: '));
  if (rows.every(fits)) return { widths: rule.split(/(?<= )/).map(({ length }) => length) };
  return lines[0]!.trimEnd().replace(/\S/gu, '-') === rule ? { delimiter: ' ' } : {};
}
