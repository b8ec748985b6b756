import { textTraits } from '../../codec/cell-traits.ts';
import { splitAmount } from '../../codec/number/amount.ts';
import { Trait } from '../../codec/traits.ts';
import { MISSING_VALUE } from '../../codec/validator.ts';
import { columnNames, snakeCase } from '../../mapping/names.ts';
import { type Advice, advice, option } from '../../model/advice.ts';
import { chFamily } from '../../model/ch-family.ts';
import { SluiceError } from '../../model/errors.ts';
import { resolveFormat } from '../../model/formats.ts';
import type { Dialect } from '../../model/job-spec.ts';
import type { FileRequest } from '../source.ts';
import { declaredFields } from '../structure.ts';
import { ambiguous } from './errors.ts';

/** `likely`: text above text, which nothing shows to be data. `unsure`: its cells point both ways. */
type HeaderVerdict = 'header' | 'likely' | 'data' | 'unsure';

/** How many of a file's first rows are examined to find where its table begins. */
export const HEAD_ROWS = 100;
const MAX_TITLE_ROWS = 30;
const SHOWN_CHARACTERS = 60;
const BODY_ROWS = 50;
const PERIOD = /^(?:19|20)\d\d(?:$|[-/]\d\d?(?:$|[-/]))|^\d\d?[-/.]\d\d?[-/.](?:20)?\d\d$/;
const ADDRESS = /^[^\s@]+@[\w-]+(?:\.[\w-]+)+$|^\w+:\/\//;

/** One of a file's first rows. Blank rows are left out. */
export interface SampleRow {
  line: number;
  cells: string[];
  afterBlank: boolean;
}

/** Where the table begins among the sample's rows, and whether that row is a header. */
export interface TableStart {
  index: number;
  verdict: HeaderVerdict;
}

export interface HeaderOptions extends Dialect {
  /** The places of columns that the structure gives numbers or dates, and so cannot hold a name. */
  typedPlaces?: number[];
}

/** The user's dialect, with what the format and the structure say of the header. */
export function headerOptions({ format, spec }: FileRequest): HeaderOptions {
  const { dialect = {} } = spec;
  if (dialect.header === false && dialect.headerRows) {
    const hint = advice`Leave out ${option('header-rows')} or ${option('header', 'false')}.`;
    throw new SluiceError('invalid_option', 'A file without a header has no header rows.', hint);
  }
  const fields = declaredFields(spec);
  const given: HeaderOptions = {
    ...dialect,
    header: dialect.header ?? (dialect.headerRows || resolveFormat(format).header ? true : undefined),
    names: fields?.map((field) => field.name) ?? dialect.names,
    typedPlaces: fields?.flatMap(({ type }, place) => (chFamily(type) === 'string' ? [] : [place])),
  };
  // An option that is present but undefined would hide a format's default.
  return Object.fromEntries(Object.entries(given).filter(([, value]) => value !== undefined));
}

export function isBlank(cell: string | undefined): boolean {
  return cell === undefined || cell.trim() === '';
}

/** The names to write where no quotes set them off. A reader would skip a blank line, and take the next for the header. */
export function visibleHeader(names: string[]): string[] {
  return names.every(isBlank) ? columnNames(names.length) : names;
}

function isValue(cell: string | undefined): cell is string {
  return !isBlank(cell) && !MISSING_VALUE.test(cell!.trim());
}

/** `(5.00)` is an amount, and `(1)` as likely a name. */
export function isTyped(cell: string): boolean {
  if (!(textTraits(cell) & Trait.text)) return true;
  const { currency, numeral = '' } = splitAmount(cell) ?? {};
  return currency !== undefined || /[.,]/.test(numeral);
}

/** As `£000` and `2024 USD` do, above values that have no currency. */
function namesUnit(cell: string, below: string[]): boolean {
  const hasCurrency = (text: string): boolean => splitAmount(text)?.currency !== undefined;
  return hasCurrency(cell) && !/\d[.,]\d/.test(cell) && below.length > 0 && !below.some(hasCurrency);
}

function mostly(cells: string[], test: (cell: string) => boolean): boolean {
  return cells.filter(test).length * 2 > cells.length;
}

function matchesOf(row: string[], names: string[]): number {
  const wanted = new Set([...names, ...columnNames(names.length, names)].map((name) => snakeCase(name) || name));
  return row.filter((cell) => wanted.has(snakeCase(cell) || cell)).length;
}

/** Whether the row's numbers and dates name columns: years or days over other values, or pandas' `,0,1,2`. */
function namesPeriods(row: string[], typed: number[], columns: string[][]): boolean {
  if (row.length > 2 && row.every((cell, index) => cell === (index === 0 ? '' : String(index - 1)))) return true;
  const isPeriod = (cell: string): boolean => PERIOD.test(cell.trim());
  return (
    new Set(typed.map((index) => row[index])).size === typed.length &&
    typed.every((index) => isPeriod(row[index]!) && columns[index]!.length > 0 && !columns[index]!.some(isPeriod))
  );
}

function judgeText(row: string[], body: string[][]): HeaderVerdict {
  const others = body.filter((other) => other.some((cell, index) => cell !== row[index]));
  const recurs = (cell: string, index: number): boolean => others.some((other) => other[index] === cell);
  const isData = (cell: string, index: number): boolean =>
    !isBlank(cell) && (ADDRESS.test(cell) || recurs(cell, index));
  // A row that is data by one cell alone may as well be a header whose word also occurs as a value.
  const signs = row.filter(isData).length;
  if (signs === 0) return 'likely';
  return signs > 1 || row.some((cell) => ADDRESS.test(cell)) ? 'data' : 'unsure';
}

/** Weighs whether the row `at` names the columns of the rows below it. */
function judgeHeader(rows: SampleRow[], at: number, { names, typedPlaces }: HeaderOptions): HeaderVerdict {
  const row = rows[at]!.cells;
  const matches = names ? matchesOf(row, names) : 0;
  if (matches * 2 > row.length) return 'header';
  const body = rows.slice(at + 1, at + 1 + BODY_ROWS).map(({ cells }) => cells);
  const columns = row.map((_, index) => body.map((other) => other[index]).filter(isValue));
  const filled = [...row.keys()].filter((index) => isValue(row[index]));
  const typed = filled.filter((index) => isTyped(row[index]!) && !namesUnit(row[index]!, columns[index]!));
  // A cell that starts with a digit is more likely a mistyped value than a name.
  const labels = filled.filter(
    (index) => !typed.includes(index) && !/^\s*-?\d/.test(row[index]!) && mostly(columns[index]!, isTyped),
  );
  if (names && matches === 0) {
    return typed.length === 0 && labels.some((index) => typedPlaces?.includes(index)) ? 'header' : 'data';
  }
  if (typed.length === 0) return labels.length > 0 || matches > 0 ? 'header' : judgeText(row, body);
  if (namesPeriods(row, typed, columns)) return typed.length > 1 || labels.length > 0 ? 'header' : 'unsure';
  if (labels.length > typed.length) return 'header';
  return labels.length === 0 ? 'data' : 'unsure';
}

function filledCells({ cells }: SampleRow): number {
  return cells.filter((cell) => !isBlank(cell)).length;
}

function isComment({ cells }: SampleRow): boolean {
  return /^#[ #]/.test(cells[0]!) && cells.slice(1).every((cell) => isBlank(cell) || cell.startsWith(' '));
}

/** Whether the rows above `index` are unlike rows of the table, and so are titles, comments or `Key:,value` notes. */
function followsTitles(rows: SampleRow[], index: number): boolean {
  const head = rows[index]!;
  const width = head.cells.length;
  const filled = filledCells(head);
  const above = rows.slice(0, index);
  const next = rows[index + 1];
  if (filled < 2 || (next && (next.cells.length < filled || filledCells(next) > width))) return false;
  const isTitle = (row: SampleRow): boolean =>
    isComment(row) || (filledCells(row) * 2 <= filled && !isTyped(row.cells.find((cell) => !isBlank(cell)) ?? ''));
  if (above.every(isTitle)) return true;
  const isNote = (row: SampleRow): boolean =>
    row.cells.length !== width || filledCells(row) < filled || (filledCells(row) <= 2 && !isTyped(row.cells[0]!));
  const isTable = (): boolean => filledCells(rows[0]!) > 1 && judgeHeader(above, 0, {}) === 'header';
  return head.afterBlank && above.every(isNote) && !isTable();
}

/**
 * Rows are passed over only for a row that shows itself to be a header. Above text alone, where no
 * row can, they must be comments, or lone cells set off by a blank line.
 */
export function findTableStart(rows: SampleRow[], given: HeaderOptions): TableStart {
  const { header, skipRows } = given;
  const last = skipRows === undefined && header !== false ? Math.min(MAX_TITLE_ROWS, rows.length - 1) : 0;
  let unsure: TableStart | undefined;
  for (let index = last; index > 0; index--) {
    if (!followsTitles(rows, index)) continue;
    const verdict = judgeHeader(rows, index, given);
    if (verdict === 'header') return { index, verdict };
    const above = rows.slice(0, index);
    const lone = above.every((row) => filledCells(row) === 1);
    if (verdict !== 'likely') continue;
    if (above.every(isComment) || (lone && rows[index]!.afterBlank)) return { index, verdict };
    if (lone && filledCells(rows[index]!) > 2 && header === undefined) unsure = { index, verdict: 'unsure' };
  }
  if (header !== undefined) return { index: 0, verdict: header ? 'header' : 'data' };
  return unsure ?? { index: 0, verdict: rows.length === 0 ? 'data' : judgeHeader(rows, 0, given) };
}

export function excerpt({ cells }: Pick<SampleRow, 'cells'>): string {
  const text = cells.filter((cell) => !isBlank(cell)).join(', ');
  return JSON.stringify(text.length > SHOWN_CHARACTERS ? `${text.slice(0, SHOWN_CHARACTERS)}…` : text);
}

/** Says what was decided that the user did not ask for, or throws if the first row may be either. */
export function describeStart(file: string, rows: SampleRow[], start: TableStart, given: Dialect): Advice[] {
  const { index, verdict } = start;
  const first = rows[index];
  if (!first) return [];
  if (verdict === 'unsure') {
    const { line } = rows[0]!;
    const opening = `${file}, line ${line}: ${excerpt(rows[0]!)} may be`;
    if (index === 0) {
      const hint = advice`Say which with ${option('header', 'true')} or ${option('header', 'false')}.`;
      throw ambiguous(`${opening} a header or a row of data.`, hint, 'header', ['true', 'false'], { file, line });
    }
    const skip = String(first.line - 1);
    const hint = advice`Use ${option('skip-rows', skip)} if the table begins on line ${first.line}, or ${option('skip-rows', '0')}.`;
    const message = `${opening} a title above the table, or its first row.`;
    throw ambiguous(message, hint, 'skip-rows', [skip, '0'], { file, line });
  }
  const titles = rows.slice(0, index);
  const notes: Advice[] = titles.map((row) => `Skipped line ${row.line}, above the header: ${excerpt(row)}.`);
  if (verdict === 'likely')
    notes.push(advice`Took line ${first.line} for the header. If it is data, use ${option('header', 'false')}.`);
  if (verdict === 'data' && given.header === undefined) {
    const remedy = option('header', 'true');
    notes.push(advice`Found no header, so line ${first.line} is data. If it is a header, use ${remedy}.`);
  }
  return notes;
}
