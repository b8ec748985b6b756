import { SECONDS_PER_DAY } from '../../../codec/wire/calendar.ts';
import type { DecimalMark } from '../../../model/column.ts';
import type { Sheet } from './sheets.ts';
import { type Cell, Digits, type Workbook } from './workbook.ts';

const DAY = SECONDS_PER_DAY * 1000;
/** Excel counts a 29 February 1900 that never was, so earlier serial numbers are a day out. */
const PHANTOM_LEAP_DAY = 60;
/** Before this, a date may be a time of day alone, or a day out. */
const FIRST_SURE_DATE = Date.UTC(1904, 0, 2);

export type CellText = string | null;

/** A sheet's number is a double, and `1.1` is saved as `1.1000000000000001`. Integers keep every digit. */
function numberText({ text }: Digits, mark: DecimalMark): string {
  const value = Number(text);
  return /^-?\d+$/.test(text) || !Number.isFinite(value) ? text : String(value).replace('.', mark);
}

function clockText(days: number): string {
  const milliseconds = Math.round(Math.abs(days) * DAY);
  const hours = String(Math.floor(milliseconds / 3_600_000)).padStart(2, '0');
  return (days < 0 ? '-' : '') + hours + new Date(milliseconds % DAY).toISOString().slice(13, 23).replace('.000', '');
}

/** `date` is the library's reading, which is cut to the millisecond below. */
function dateText(date: Date, serial: number | undefined): string {
  if (serial !== undefined && serial >= 0 && serial < 1) return clockText(serial);
  let time = date.getTime();
  if (serial !== undefined) {
    const sinceMidnight = Math.round((serial - Math.floor(serial)) * DAY);
    time = Math.round((time - sinceMidnight) / DAY) * DAY + sinceMidnight;
    if (serial >= 1 && serial < PHANTOM_LEAP_DAY && date.getUTCFullYear() <= 1900) time += DAY;
  }
  if (!(Math.abs(time) < 8.64e15)) return String(serial);
  return new Date(time)
    .toISOString()
    .replace(/T00:00:00\.000Z$|(?:\.000)?Z$/, '')
    .replace('T', ' ');
}

function needsSerial(cell: Cell): boolean {
  return (
    cell instanceof Date &&
    (cell.getTime() % DAY !== 0 || cell.getTime() < FIRST_SURE_DATE || cell.getUTCFullYear() > 9999)
  );
}

/** A sheet's cells as a text file would spell them. */
export async function sheetText(workbook: Workbook, { name, cells }: Sheet, mark: DecimalMark): Promise<CellText[][]> {
  const inexact = workbook.elapsed.size > 0 || cells.some((row) => row.some(needsSerial));
  const serials = inexact ? await workbook.serials(name) : undefined;
  return cells.map((row, line) =>
    row.map((cell, column) => {
      const other = serials?.[line]?.[column];
      if (cell instanceof Digits) return other instanceof Date ? clockText(Number(cell.text)) : numberText(cell, mark);
      if (cell instanceof Date) return dateText(cell, other instanceof Digits ? Number(other.text) : undefined);
      return cell === null ? null : String(cell);
    }),
  );
}
