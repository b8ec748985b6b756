import { fractionDigits } from '../../model/ch-family.ts';
import type { ChType } from '../../model/ch-type.ts';
import { COLON, LETTER_T, LETTER_Z, MINUS, PLUS, POINT, ZERO } from '../ascii.ts';
import type { ByteSink } from '../byte-sink.ts';
import { type Printer, printAscii, printDigits } from '../printer.ts';
import type { BinaryPrinter } from '../type-codec.ts';
import { civilFromDays } from './calendar.ts';
import { NANO_DIGITS, PG_DIGITS, SECONDS_PER_DAY, type TimeForm, type TimeValue } from './rules.ts';
import { pgTimeReader, vectorTimeReader } from './values.ts';
import type { Zone } from './zone.ts';

/** A separator, then two digits. */
function printPair(out: ByteSink, separator: number, value: number): void {
  out.reserve(3);
  const tens = (value / 10) | 0;
  out.bytes[out.offset++] = separator;
  out.bytes[out.offset++] = ZERO + tens;
  out.bytes[out.offset++] = ZERO + value - tens * 10;
}

/** Gives what must follow the whole value: PostgreSQL reads early years by their era, not by a sign. */
export function printDate(out: ByteSink, days: number): string {
  const { year, month, day } = civilFromDays(days);
  printDigits(out, year > 0 ? year : 1 - year, 4);
  printPair(out, MINUS, month);
  printPair(out, MINUS, day);
  return year > 0 ? '' : ' BC';
}

export function printClock(out: ByteSink, seconds: number, fraction: number, digits: number): void {
  const hours = Math.floor(seconds / 3600);
  const rest = (seconds - hours * 3600) | 0;
  printDigits(out, hours, 2);
  printPair(out, COLON, (rest / 60) | 0);
  printPair(out, COLON, rest % 60);
  if (digits === 0) return;
  out.byte(POINT);
  printDigits(out, fraction, digits);
}

/** ISO 8601, in UTC. A wall-clock reading has no `Z`. `unit` is the nanoseconds in the last of the `digits`. */
function printTime(out: ByteSink, { form, days, seconds, nanos }: TimeValue, digits: number, unit: number): void {
  const fraction = nanos / unit;
  if (!Number.isFinite(days)) printAscii(out, days > 0 ? 'infinity' : '-infinity');
  else if (form !== 'time') {
    const era = printDate(out, days);
    if (form !== 'date') {
      out.byte(LETTER_T);
      printClock(out, seconds, fraction, digits);
    }
    if (form === 'instant') out.byte(LETTER_Z);
    printAscii(out, era);
  } else if (seconds >= 0) printClock(out, seconds, fraction, digits);
  else {
    out.byte(MINUS);
    printClock(out, -seconds - Math.sign(fraction), fraction && 10 ** digits - fraction, digits);
  }
}

export function timePrinter(type: ChType): Printer {
  const read = vectorTimeReader(type);
  const digits = fractionDigits(type);
  const unit = 10 ** (NANO_DIGITS - digits);
  return ({ view }, row, out) => printTime(out, read(view, row), digits, unit);
}

/** Prints an instant as the zone's clocks show it, with their offset. ISO 8601 has no offset with seconds, so such a time stays in UTC. */
export function zonedPrinter(type: ChType, zone: Zone): Printer {
  const read = vectorTimeReader(type);
  const digits = fractionDigits(type);
  const unit = 10 ** (NANO_DIGITS - digits);
  return ({ view }, row, out) => {
    const value = read(view, row);
    const { form, days, seconds, nanos } = value;
    const offset =
      form === 'instant' && Number.isFinite(days) ? zone.offsetAt(days * SECONDS_PER_DAY + seconds) : undefined;
    if (offset === undefined || offset % 60 !== 0) return printTime(out, value, digits, unit);
    const carried = Math.floor((seconds + offset) / SECONDS_PER_DAY);
    const era = printDate(out, days + carried);
    out.byte(LETTER_T);
    printClock(out, seconds + offset - carried * SECONDS_PER_DAY, nanos / unit, digits);
    printPair(out, offset < 0 ? MINUS : PLUS, Math.floor(Math.abs(offset) / 3600));
    printPair(out, COLON, (Math.abs(offset) / 60) % 60);
    printAscii(out, era);
  };
}

export function pgTimePrinter(form: TimeForm): BinaryPrinter {
  const read = pgTimeReader(form);
  return (view, at, out) => printTime(out, read(view, at), PG_DIGITS, 1000);
}
