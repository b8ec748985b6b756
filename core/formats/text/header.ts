import { textTraits } from '../../codec/parse/cell-traits.ts';
import { MISSING_VALUE } from '../../codec/parse/gate.ts';
import { Trait } from '../../codec/parse/traits.ts';
import { snakeCase } from '../../mapping/sql-names.ts';

/** `likely`: text above text, which nothing shows to be data. `unsure`: its cells point both ways. */
export type Verdict = 'header' | 'likely' | 'data' | 'unsure';

/** What the target or the structure says of the columns. */
export interface Expected {
  names?: string[];
  /** The places of columns that hold numbers or dates, and so cannot hold a name. */
  typedPlaces?: number[];
}

const BODY_ROWS = 50;
const PERIOD = /^(?:19|20)\d\d(?:$|[-/]\d\d?(?:$|[-/]))|^\d\d?[-/.]\d\d?[-/.](?:20)?\d\d$/;
const ADDRESS = /^[^\s@]+@[\w-]+(?:\.[\w-]+)+$|^\w+:\/\//;

export function isBlank(cell: string | undefined): boolean {
  return cell === undefined || cell.trim() === '';
}

function isValue(cell: string | undefined): cell is string {
  return !isBlank(cell) && !MISSING_VALUE.test(cell!.trim());
}

export function isTyped(cell: string): boolean {
  return !(textTraits(cell) & Trait.text);
}

function mostly(cells: string[], test: (cell: string) => boolean): boolean {
  return cells.filter(test).length * 2 > cells.length;
}

function matchesOf(row: string[], names: string[]): number {
  const wanted = new Set(names.map((name) => snakeCase(name) || name));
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

function judgeText(row: string[], body: string[][]): Verdict {
  const others = body.filter((other) => other.some((cell, index) => cell !== row[index]));
  const recurs = (cell: string, index: number): boolean => others.some((other) => other[index] === cell);
  const isData = (cell: string, index: number): boolean =>
    !isBlank(cell) && (ADDRESS.test(cell) || recurs(cell, index));
  // A row that is data by one cell alone may as well be a header whose word also occurs as a value.
  const signs = row.filter(isData).length;
  if (signs === 0) return 'likely';
  return signs > 1 || row.some((cell) => ADDRESS.test(cell)) ? 'data' : 'unsure';
}

/** Weighs whether `row` names the columns of the rows below it. */
export function judgeHeader(row: string[], below: string[][], { names, typedPlaces }: Expected): Verdict {
  const matches = names ? matchesOf(row, names) : 0;
  if (matches * 2 > row.length) return 'header';
  const body = below.slice(0, BODY_ROWS);
  const columns = row.map((_, index) => body.map((other) => other[index]).filter(isValue));
  const filled = [...row.keys()].filter((index) => isValue(row[index]));
  const typed = filled.filter((index) => isTyped(row[index]!));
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

/** Names for `width` columns: the header's, with `c3` for a blank one and `a_2` for a repeat. */
export function columnNames(width: number, header: string[] = []): string[] {
  const wanted = Array.from({ length: width }, (_, index) => header[index]?.trim() ?? '');
  const used = new Set(wanted);
  const seen = new Set(['']);
  const repeats = new Map<string, number>();
  return wanted.map((name, index) => {
    if (!seen.has(name)) return seen.add(name) && name;
    const stem = name || `c${index + 1}`;
    let candidate = stem;
    for (let count = repeats.get(stem) ?? 2; used.has(candidate); repeats.set(stem, ++count))
      candidate = `${stem}_${count}`;
    used.add(candidate);
    return candidate;
  });
}
