import type { DateOrder } from '../../model/column.ts';
import { COLON, isDigit, LETTER_T, LETTER_Z, MINUS, PLUS, POINT, SPACE, ZERO } from '../ascii.ts';
import { INFINITY, POWERS_OF_TEN } from '../number/numeral.ts';
import { Shapes } from '../shapes.ts';
import { Trait } from '../traits.ts';
import { daysFromCivil, daysInMonth } from './calendar.ts';
import { FIRST_PG_DAY, NANO_DIGITS, SECONDS_PER_DAY, TimeValue } from './rules.ts';

/** The sizes are those of its three numbers, in digits. A month's name takes the place of the second. */
interface DateForm {
  kind: 'numeric' | 'dotted' | 'compact' | 'named';
  sizes: [number, number, number];
  namedMonth: number;
}

interface ClockForm {
  /** Where its hour, minute, second, fraction and the three parts of its offset begin among a cell's digits, and end. */
  bounds: number[];
  half: string | undefined;
  sign: string | undefined;
  namesUtc: boolean;
  isSignAfterHalf: boolean;
}

/** What all the cells of one shape have in common. */
interface Form {
  date?: DateForm;
  clock?: ClockForm;
  isBeforeChrist?: boolean;
  isShortClock?: boolean;
  infinity?: number;
}

type Digits = Shapes<Form | undefined>;
type Fields = [year: number, yearSize: number, month: number, day: number, traits: number];

const MONTHS = 'january february march april may june july august september october november december'.split(' ');
const MONTH_NUMBERS = new Map(
  MONTHS.flatMap((month, at) => [month, month.slice(0, 3)].map((name): [string, number] => [name, at + 1])),
).set('sept', 9);
export const CENTURY_PIVOT = 70;

const WEEKDAY = /^(?:mon|tue|wed|thu|fri|sat|sun|(?:mon|tues|wednes|thurs|fri|satur|sun)day),? /i;
const ERA = / (BC|AD)$/i;
const BEFORE_CLOCK = /(?:T|,? +)(?=\d\d?:)/i;
const NUMERIC = /^(\d{1,7})([-/.])(\d\d?)\2(\d{1,4})$/;
const COMPACT = /^\d{8}$/;
/** Not `8-Jan1999`, in which PostgreSQL sees the year 999. */
const DAY_THEN_NAME =
  /^(?!\d+[-/][a-z]+\d)(?<day>\d\d?)(?:st|nd|rd|th|\.)?[-/ ]?(?<name>[a-z]{3,9})\.?,?[-/ ]?(?<year>\d{4}|\d\d)$/i;
const NAME_THEN_DAY = /^(?<name>[a-z]{3,9})\.?[-/ ](?<day>\d\d?)(?:st|nd|rd|th)?(?:, ?|[-/ ])(?<year>\d{4})$/i;
const CLOCK =
  /^(\d\d?):(\d\d)(?::(\d\d)(?:[.,](\d+))?)?(?:\s?([ap])\.?m\b\.?)?(?:\s?(z|utc|gmt)?(?:([+-])(\d\d)(?::?(\d\d)(?::(\d\d))?)?)?)?$/i;

/** Zero for a word that is no English month. */
export function monthNamed(word: string): number {
  return MONTH_NUMBERS.get(word.toLowerCase()) ?? 0;
}

function dateForm(text: string): DateForm | undefined {
  const [, first, separator, second, third] = NUMERIC.exec(text) ?? [];
  const kind = separator === '.' ? 'dotted' : 'numeric';
  if (first) return { kind, sizes: [first.length, second!.length, third!.length], namedMonth: 0 };
  if (COMPACT.test(text)) return { kind: 'compact', sizes: [4, 2, 2], namedMonth: 0 };
  const { day, name, year } = (DAY_THEN_NAME.exec(text) ?? NAME_THEN_DAY.exec(text))?.groups ?? {};
  return name ? { kind: 'named', sizes: [day!.length, 0, year!.length], namedMonth: monthNamed(name) } : undefined;
}

/** `from` is the number of digits before it. */
function clockForm(text: string, from: number): ClockForm | undefined {
  const [, hour, minute, second, fraction, half, utc, sign, ...offset] = CLOCK.exec(text) ?? [];
  if (hour === undefined) return undefined;
  const bounds = [from];
  for (const part of [hour, minute, second, fraction, ...offset]) bounds.push(bounds.at(-1)! + (part?.length ?? 0));
  const isSignAfterHalf = half !== undefined && /m[+-]/i.test(text);
  return { bounds, half: half?.toLowerCase(), sign, namesUtc: utc !== undefined, isSignAfterHalf };
}

/** Undefined unless it is blank, or one of the usual spellings of a date, a time or both. */
function formOf(shape: string): Form | undefined {
  const text = shape.trim();
  if (text === '') return {};
  if (INFINITY.test(text))
    return { infinity: text.startsWith('-') ? Number.NEGATIVE_INFINITY : Number.POSITIVE_INFINITY };
  const [dateText = '', clockText, more] = text.replace(WEEKDAY, '').replace(ERA, '').split(BEFORE_CLOCK);
  const date = more === undefined ? dateForm(dateText) : undefined;
  if (!date) {
    const clock = clockForm(text, 0);
    return clock && { clock, isShortClock: /^\d:\d\d$/.test(text) };
  }
  const isBeforeChrist = / BC$/i.test(text);
  if (!clockText) return { date, isBeforeChrist };
  const clock = clockForm(clockText, date.sizes[0] + date.sizes[1] + date.sizes[2]);
  return clock && { date, isBeforeChrist, clock };
}

function dateFields({ kind, sizes, namedMonth }: DateForm, digits: Digits, order: DateOrder | undefined): Fields {
  const [aSize, bSize, cSize] = sizes;
  const a = digits.numberAt(0, aSize);
  const b = digits.numberAt(aSize, aSize + bSize);
  const c = digits.numberAt(aSize + bSize, aSize + bSize + cSize);
  if (kind === 'named') return [c, cSize, namedMonth, a, 0];
  if (kind === 'compact') return [a, aSize, b, c, Trait.code];
  if (aSize > 2 || (order === 'ymd' && cSize <= 2)) {
    const likeVersion = kind === 'dotted' && bSize + cSize < 4;
    return [a, aSize, b, cSize > 2 ? 0 : c, likeVersion ? Trait.code : 0];
  }
  // With a short year, even 25/04/24 could be 2025-04-24.
  if (cSize === 2 && order === undefined) return [c, cSize, Math.min(a, b), Math.max(a, b), Trait.eitherOrder];
  if (a > 12) return [c, cSize, b, a, Trait.dayFirst];
  if (b > 12) return [c, cSize, a, b, Trait.monthFirst];
  const traits = a === b ? 0 : Trait.eitherOrder;
  return order === 'mdy' ? [c, cSize, a, b, traits] : [c, cSize, b, a, traits];
}

const MAX_LENGTH = 80;
const MAX_OFFSET = 16 * 3600;

/** Two digits as a number, or a negative one. */
function pair(bytes: Buffer, at: number): number {
  const tens = bytes[at]! - ZERO;
  const units = bytes[at + 1]! - ZERO;
  return tens >>> 0 > 9 || units >>> 0 > 9 ? -10_000 : tens * 10 + units;
}

/** Reads a date, a time of day, or both. */
export class TimeScanner extends TimeValue {
  hasOffset = false;
  /** The offset is joined to a word such as `UTC` or `PM`. PostgreSQL takes both for a zone, in which a plus means west. */
  afterWord = false;
  private readonly order: DateOrder | undefined;
  private readonly digits: Digits = new Shapes(formOf);

  /** Without an `order`, `03/04/2024` is read day first, and its traits say that this is a guess. */
  constructor(order?: DateOrder) {
    super();
    this.order = order;
  }

  /** Gives the cell's traits. */
  scan(bytes: Buffer, start: number, end: number): number {
    const traits = this.scanIso(bytes, start, end);
    if (traits !== 0) return traits;
    return end - start > MAX_LENGTH ? Trait.text : this.scanSpelledOut(this.digits.read(bytes, start, end));
  }

  private reset(): void {
    this.days = 0;
    this.seconds = 0;
    this.nanos = 0;
    this.offset = 0;
    this.finer = false;
    this.hasOffset = false;
    this.afterWord = false;
    this.shortYear = false;
  }

  /** The spellings that programs write, without making a string. Gives zero for any other. */
  private scanIso(bytes: Buffer, start: number, end: number): number {
    this.reset();
    if (end - start < 10 || bytes[start + 4] !== MINUS || bytes[start + 7] !== MINUS) {
      return this.scanIsoClock(bytes, start, end) && !this.hasOffset ? Trait.time : 0;
    }
    const year = pair(bytes, start) * 100 + pair(bytes, start + 2);
    const month = pair(bytes, start + 5);
    const day = pair(bytes, start + 8);
    if (year < 1 || month < 1 || month > 12 || day < 1 || day > daysInMonth(year, month)) return 0;
    this.days = daysFromCivil(year, month, day);
    if (end - start === 10) return Trait.date;
    const between = bytes[start + 10];
    if ((between !== SPACE && between !== LETTER_T) || !this.scanIsoClock(bytes, start + 11, end)) return 0;
    return this.hasOffset ? Trait.zoned : Trait.timestamp;
  }

  private scanIsoClock(bytes: Buffer, start: number, end: number): boolean {
    if (end - start < 8 || bytes[start + 2] !== COLON || bytes[start + 5] !== COLON) return false;
    const hour = pair(bytes, start);
    const minute = pair(bytes, start + 3);
    const second = pair(bytes, start + 6);
    if ((hour | minute | second) < 0 || hour > 23 || minute > 59 || second > 59) return false;
    this.seconds = hour * 3600 + minute * 60 + second;
    return this.scanAfterSeconds(bytes, start + 8, end);
  }

  /** Reads the fraction and the offset that may end an ISO time. */
  scanAfterSeconds(bytes: Buffer, start: number, end: number): boolean {
    this.nanos = 0;
    this.offset = 0;
    this.hasOffset = false;
    let at = start;
    if (at + 1 < end && bytes[at] === POINT && isDigit(bytes[at + 1]!)) {
      let micros = 0;
      let digits = 0;
      for (at++; at < end && digits < 6 && isDigit(bytes[at]!); at++, digits++)
        micros = micros * 10 + bytes[at]! - ZERO;
      for (; digits < 6; digits++) micros *= 10;
      while (at < end && bytes[at] === ZERO) at++;
      this.nanos = micros * 1000;
    }
    return at === end || this.scanIsoOffset(bytes, at, end);
  }

  private scanIsoOffset(bytes: Buffer, start: number, end: number): boolean {
    this.hasOffset = true;
    const sign = bytes[start];
    if (sign === LETTER_Z) return start + 1 === end;
    const long = end - start === 6 && bytes[start + 3] === COLON;
    if ((sign !== PLUS && sign !== MINUS) || (!long && end - start !== 3)) return false;
    const hours = pair(bytes, start + 1);
    const minutes = long ? pair(bytes, start + 4) : 0;
    const size = hours * 3600 + minutes * 60;
    this.offset = sign === MINUS ? 0 - size : size;
    return (hours | minutes) >= 0 && minutes < 60 && size < MAX_OFFSET;
  }

  private scanSpelledOut(form: Form | undefined): number {
    this.reset();
    if (!form) return Trait.text;
    const { date, clock, infinity } = form;
    if (infinity) {
      this.days = infinity;
      return Trait.infinite;
    }
    const traits = date ? this.scanDate(date, form) : 0;
    if (traits === Trait.text || (clock && !this.scanClock(clock))) return Trait.text;
    if (!clock) return date ? traits | Trait.date : 0;
    if (date)
      return traits | (this.hasOffset ? Trait.zoned : Trait.timestamp) | (this.isFinerThanPostgres() ? Trait.code : 0);
    if (this.isFinerThanPostgres() || this.hasOffset) return Trait.time | Trait.code;
    return form.isShortClock ? Trait.shortClock : Trait.time;
  }

  private scanDate(date: DateForm, { isBeforeChrist }: Form): number {
    const [written, yearSize, month, day, traits] = dateFields(date, this.digits, this.order);
    const shortYear = yearSize === 2;
    if (!shortYear && (yearSize < 4 || written === 0)) return Trait.text;
    const century = written < CENTURY_PIVOT ? 2000 : 1900;
    const year = shortYear ? century + written : isBeforeChrist ? 1 - written : written;
    if (month < 1 || month > 12 || day < 1 || day > daysInMonth(year, month)) return Trait.text;
    this.days = daysFromCivil(year, month, day);
    this.shortYear = shortYear;
    const unlikely = shortYear || yearSize > 4 || this.days < FIRST_PG_DAY;
    return traits | (unlikely ? Trait.code : 0);
  }

  private isFinerThanPostgres(): boolean {
    return this.finer || this.nanos % 1000 !== 0;
  }

  private scanClock({ bounds, half, sign, namesUtc, isSignAfterHalf }: ClockForm): boolean {
    const { digits } = this;
    const hour = digits.numberAt(bounds[0]!, bounds[1]!);
    const minute = digits.numberAt(bounds[1]!, bounds[2]!);
    const second = digits.numberAt(bounds[2]!, bounds[3]!);
    const nanoDigits = Math.min(bounds[4]! - bounds[3]!, NANO_DIGITS);
    const offsetMinutes = digits.numberAt(bounds[5]!, bounds[6]!);
    const offsetSeconds = digits.numberAt(bounds[6]!, bounds[7]!);
    const size = digits.numberAt(bounds[4]!, bounds[5]!) * 3600 + offsetMinutes * 60 + offsetSeconds;
    if (half && hour > 12) return false;
    const hours = half ? (hour % 12) + (half === 'p' ? 12 : 0) : hour;
    this.seconds = hours * 3600 + minute * 60 + second;
    this.nanos = (digits.numberAt(bounds[3]!, bounds[3]! + nanoDigits) * POWERS_OF_TEN[NANO_DIGITS - nanoDigits]!) | 0;
    this.finer = digits.numberAt(bounds[3]! + nanoDigits, bounds[4]!) > 0;
    this.hasOffset = namesUtc || sign !== undefined;
    this.offset = sign === '-' ? 0 - size : size;
    this.afterWord = (namesUtc && size !== 0) || isSignAfterHalf;
    const withinDay =
      this.seconds < SECONDS_PER_DAY || (this.seconds === SECONDS_PER_DAY && this.nanos === 0 && !this.finer);
    return withinDay && Math.max(minute, second, offsetMinutes, offsetSeconds) < 60 && size < MAX_OFFSET;
  }
}
