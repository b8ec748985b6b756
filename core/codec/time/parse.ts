import type { PgBaseType } from '../../model/pg-type.ts';
import { COLON, LETTER_T, leadingDigits, MINUS, SPACE } from '../ascii.ts';
import { type CellWriter, DECLINED, type EncodeContext, type QuickWriter, quickly, writeNull } from '../cell-writer.ts';
import { setTicks } from '../integers.ts';
import { isMarked, STRING_MARK } from '../json/cell.ts';
import { Trait } from '../traits.ts';
import type { Respell } from '../type-codec.ts';
import { CellValidator } from '../validator.ts';
import type { Vector } from '../vector.ts';
import { daysFromCivil, MICROS_PER_SECOND, PG_EPOCH_DAYS } from './calendar.ts';
import {
  PG_DIGITS,
  pgTimeType,
  SECONDS_PER_DAY,
  secondsCutter,
  type TimeType,
  type TimeValue,
  timeRule,
  utcCounter,
} from './rules.ts';
import { TimeScanner } from './scanner.ts';
import { writePgTime } from './values.ts';

const DATE_BYTES = '2024-01-31'.length;
const TIMESTAMP_BYTES = '2024-01-31 09:30:15'.length;

const FIRST_YEAR = 1900;
const MONTHS = 300 * 12;
/** The first day of each month, counted from PostgreSQL's epoch. */
const MONTH_STARTS = new Int32Array(MONTHS + 1).map(
  (_, index) => daysFromCivil(FIRST_YEAR + Math.floor(index / 12), (index % 12) + 1, 1) - PG_EPOCH_DAYS,
);
const NO_DAY = MONTH_STARTS[0]! - 1;

/** The day that `YYYY-MM-DD` names, or `NO_DAY` for anything else and for a year outside the table. */
function dayAt(source: DataView, start: number): number {
  const middle = source.getInt32(start + 4, true);
  const month = leadingDigits(middle >> 8, 2) - 1;
  const day = leadingDigits(source.getUint16(start + 8, true), 2) - 1;
  const index = (leadingDigits(source.getInt32(start, true), 4) - FIRST_YEAR) * 12 + month;
  if ((middle & 0xff) !== MINUS || middle >> 24 !== MINUS || month >>> 0 > 11 || index >>> 0 >= MONTHS) return NO_DAY;
  const days = MONTH_STARTS[index]! + day;
  return day >= 0 && days < MONTH_STARTS[index + 1]! ? days : NO_DAY;
}

/** The seconds since midnight that `HH:MM:SS` names, or -1. */
function secondAt(source: DataView, start: number): number {
  const middle = source.getInt32(start + 2, true);
  const hour = leadingDigits(source.getUint16(start, true), 2);
  const minute = leadingDigits(middle >> 8, 2);
  const second = leadingDigits(source.getUint16(start + 6, true), 2);
  const isClock = (middle & 0xff) === COLON && middle >> 24 === COLON;
  return isClock && hour >>> 0 < 24 && minute >>> 0 < 60 && second >>> 0 < 60 ? hour * 3600 + minute * 60 + second : -1;
}

function quickDate(validator: CellValidator): QuickWriter {
  const mark = validator.markNeeded(STRING_MARK);
  return ({ bytes, view: source, starts, ends }, row, view, at) => {
    const start = starts[row]! | 0;
    if (ends[row]! - start !== DATE_BYTES || !isMarked(bytes, start, mark)) return DECLINED;
    const day = dayAt(source, start);
    view.setInt32(at, 4);
    view.setInt32(at + 4, day);
    return day === NO_DAY ? DECLINED : at + 8;
  };
}

/** Takes the ISO timestamps that need no time zone's rules and lose no digits. */
function quickTimestamp(to: TimeType, validator: CellValidator, context: EncodeContext): QuickWriter {
  const scanner = new TimeScanner();
  const [zoned, inUtc] = [to.form === 'instant', context.zone.isUtc];
  const step = 10 ** (PG_DIGITS - to.digits);
  const countUtc = zoned ? utcCounter(context) : undefined;
  const mark = validator.markNeeded(STRING_MARK);
  const takesOffsets = (zoned || inUtc) && validator.passes(Trait.zoned, STRING_MARK);
  const takesClocks = (!zoned || inUtc) && validator.passes(Trait.timestamp, STRING_MARK);
  return ({ bytes, view: source, starts, ends }, row, view, at) => {
    const start = starts[row]! | 0;
    const end = ends[row]! | 0;
    if (end - start < TIMESTAMP_BYTES || !isMarked(bytes, start, mark)) return DECLINED;
    const day = dayAt(source, start);
    const between = bytes[start + DATE_BYTES];
    const second = secondAt(source, start + DATE_BYTES + 1);
    if (day === NO_DAY || second < 0 || (between !== SPACE && between !== LETTER_T)) return DECLINED;
    if (!scanner.scanAfterSeconds(bytes, start + TIMESTAMP_BYTES, end)) return DECLINED;
    const { offset, hasOffset } = scanner;
    const micros = (scanner.nanos / 1000) | 0;
    if (!(hasOffset ? takesOffsets : takesClocks) || (offset !== 0 && !zoned)) return DECLINED;
    if (step !== 1 && micros % step !== 0) return DECLINED;
    if (!hasOffset) countUtc?.();
    view.setInt32(at, 8);
    setTicks(view, at + 4, day * SECONDS_PER_DAY + second - offset, micros, MICROS_PER_SECOND);
    return at + 12;
  };
}

const TIME_ALONE = Trait.time | Trait.shortClock;

function validatorOf(target: PgBaseType, context: EncodeContext): CellValidator {
  return new CellValidator(target, context, target.name === 'time' ? Trait.date | Trait.infinite : TIME_ALONE);
}

/** Reads the cells that a column of `target` takes, and gives undefined for a blank one. */
export function textTimeReader(
  target: PgBaseType,
  context: EncodeContext,
): (vector: Vector, row: number) => TimeValue | undefined {
  const validator = validatorOf(target, context);
  const scanner = new TimeScanner(context.typing?.dateOrder);
  const readings = target.name === 'timestamptz' ? context.readings : undefined;
  return (vector, row) => {
    const traits = validator.admit(scanner.scan(vector.bytes, vector.starts[row]!, vector.ends[row]!), vector, row);
    if (traits === 0) return undefined;
    if (scanner.afterWord) readings?.add('with an offset after UTC, GMT, AM or PM, read with a plus for east');
    scanner.form = traits & TIME_ALONE ? 'time' : scanner.hasOffset ? 'instant' : 'timestamp';
    return scanner;
  };
}

/** Writes text cells as a `date`, a `time` or a timestamp. */
export function timeParser(target: PgBaseType, context: EncodeContext): CellWriter {
  const to = pgTimeType(target);
  const read = textTimeReader(target, context);
  const applyRule = timeRule(to, context);
  const write: CellWriter = (vector, row, out) => {
    const value = read(vector, row);
    if (!value) return writeNull(out);
    applyRule(value);
    writePgTime(out, value, to.form);
  };
  if (to.form === 'time') return write;
  const validator = validatorOf(target, context);
  return quickly(to.form === 'date' ? quickDate(validator) : quickTimestamp(to, validator, context), write);
}

/** A number or a month before the clock, a year after it, or a leap second. */
const MORE_THAN_A_CLOCK = /^[^:]*[\da-z][\sT]+\d+:|^[^:]*:[\d:.]+\s(.*\s)?\d+([-/.]\d+)*(\s|$)|:60/is;
/** The server skips stray punctuation. */
const NO_OFFSET = /^t?[^a-z+-]*([ap]m[^a-z+-]*)?$/i;

/** A `timetz` is left to the server, which would drop a date and round a fraction without a word. */
export function zonedTimeRespeller({ sql, precision = PG_DIGITS }: PgBaseType, context: EncodeContext): Respell {
  const fineDigits = new RegExp(`\\d\\.\\d{${precision}}\\d*[1-9]`);
  const countUtc = utcCounter(context);
  const cutSeconds = secondsCutter(precision);
  return (text) => {
    if (fineDigits.test(text) || MORE_THAN_A_CLOCK.test(text))
      context.loss.accept(`has more detail than ${sql} keeps`, 'text');
    if (NO_OFFSET.test(text)) countUtc?.();
    return text.includes(':') ? cutSeconds(text) : text;
  };
}
