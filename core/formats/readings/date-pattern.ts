/** Dates and times by a pattern, as PostgreSQL's and Oracle's `to_date` or C's `strptime` spell one. */

import { SPACE } from '../../codec/ascii.ts';
import type { ByteSink } from '../../codec/byte-sink.ts';
import type { ReadingCounter } from '../../codec/readings.ts';
import { doesNotFit } from '../../codec/rules.ts';
import { Shapes } from '../../codec/shapes.ts';
import { daysFromCivil, daysInMonth } from '../../codec/time/calendar.ts';
import { printClock, printDate } from '../../codec/time/print.ts';
import { CENTURY_PIVOT, monthNamed } from '../../codec/time/scanner.ts';
import { BadOptionText } from '../../model/option-values.ts';
import type { Cell } from './cell.ts';

// biome-ignore format: a list
const PARTS = [
  'year', 'month', 'day', 'yearDay', 'weekday', 'hour', 'minute', 'second', 'fraction', 'half', 'offset',
] as const;

type Part = (typeof PARTS)[number];

interface Field {
  part: Part;
  /** The fewest and the most digits of a number. Next to another number it must have the most. */
  digits?: [number, number];
  /** What anything but a number looks like. */
  form?: string;
}

const WORD = '[a-z]{3,9}';
const OFFSET: Field = { part: 'offset', form: String.raw`Z|UTC|GMT|[-+]\d\d(?::?\d\d)?` };

/** A name comes before those that it begins with. */
const FIELDS: Record<string, Field> = {
  YYYY: { part: 'year', digits: [4, 4] },
  YY: { part: 'year', digits: [2, 2] },
  RR: { part: 'year', digits: [2, 2] },
  MONTH: { part: 'month', form: WORD },
  MON: { part: 'month', form: WORD },
  MMMM: { part: 'month', form: WORD },
  MMM: { part: 'month', form: WORD },
  MM: { part: 'month', digits: [1, 2] },
  DDD: { part: 'yearDay', digits: [1, 3] },
  DD: { part: 'day', digits: [1, 2] },
  DAY: { part: 'weekday', form: WORD },
  DY: { part: 'weekday', form: WORD },
  HH24: { part: 'hour', digits: [1, 2] },
  HH12: { part: 'hour', digits: [1, 2] },
  HH: { part: 'hour', digits: [1, 2] },
  MI: { part: 'minute', digits: [2, 2] },
  SS: { part: 'second', digits: [2, 2] },
  MS: { part: 'fraction', digits: [1, 3] },
  US: { part: 'fraction', digits: [1, 6] },
  ...Object.fromEntries(
    [1, 2, 3, 4, 5, 6, 7, 8, 9].map((most) => [`FF${most}`, { part: 'fraction', digits: [1, most] }]),
  ),
  FF: { part: 'fraction', digits: [1, 9] },
  AM: { part: 'half', form: String.raw`[ap]\.?m\.?` },
  PM: { part: 'half', form: String.raw`[ap]\.?m\.?` },
  'TZH:TZM': OFFSET,
  TZH: OFFSET,
  OF: OFFSET,
  Z: OFFSET,
  M: { part: 'month', digits: [1, 2] },
  D: { part: 'day', digits: [1, 2] },
};

// biome-ignore format: a table
const STRPTIME: Record<string, string> = {
  '%Y': 'YYYY', '%y': 'YY', '%m': 'MM', '%b': 'MON', '%B': 'MONTH', '%d': 'DD', '%e': 'DD', '%j': 'DDD', '%a': 'DY',
  '%A': 'DAY', '%H': 'HH24', '%I': 'HH12', '%M': 'MI', '%S': 'SS', '%f': 'FF', '%p': 'AM', '%z': 'OF',
};

const TOKEN = new RegExp(`${Object.keys(FIELDS).join('|')}|%[a-z]|"[^"]*"|\\s+|.`, 'gis');
const FIRST_YEAR = /\s+from\s+(\d{4})$/i;
/** Oracle's `RR`. */
const ROUNDED_FROM = 1950;
const LONGEST = 100;
const WEEKDAYS = 'thursday friday saturday sunday monday tuesday wednesday'.split(' ');

/** Each part means nothing without the one that it names. */
const NEEDS: Partial<Record<Part, Part>> = {
  month: 'year',
  day: 'month',
  yearDay: 'year',
  weekday: 'day',
  minute: 'hour',
  second: 'minute',
  fraction: 'second',
  half: 'hour',
  offset: 'hour',
};

function refuse(problem: string): never {
  throw new BadOptionText(problem);
}

function literal(token: string): string {
  if (/^\s+$/.test(token)) return '\\s+';
  if (/^(%[a-z]|[a-su-z])$/i.test(token))
    refuse(`has "${token}", which is no field. Put other letters in double quotes`);
  return token.replace(/^"(.*)"$/s, '$1').replace(/[^\w\s]/g, '\\$&');
}

/** Java and spreadsheets write minutes as `mm`, which is no month where it follows an hour. */
function withMinutes(tokens: string[]): string[] {
  const followsHour = (at: number): boolean =>
    FIELDS[tokens.slice(0, at).findLast((token) => FIELDS[token]) ?? '']?.part === 'hour';
  return tokens.map((token, at) => (token === 'MM' && followsHour(at) && !tokens.includes('MI') ? 'MI' : token));
}

function checkParts(tokens: string[], parts: Part[]): void {
  const twice = parts.find((part, at) => parts.indexOf(part) !== at);
  if (twice) refuse(`has the ${twice} twice`);
  const lone = parts.find((part) => NEEDS[part] && !parts.includes(NEEDS[part]));
  if (lone) refuse(`needs a field for the ${NEEDS[lone]}`);
  if (!parts.includes('year') && (!parts.includes('hour') || parts.includes('offset')))
    refuse('needs a field for the year');
  if (parts.includes('yearDay') && parts.includes('month')) refuse('has both a month and a day of the year');
  if (tokens.includes(parts.includes('half') ? 'HH24' : 'HH12')) refuse('must have AM with HH12, and not with HH24');
}

/** Where a part's digits are among those of a cell. A word has none. */
interface Place {
  from: number;
  to: number;
}

/** What all the cells of one shape have in common. */
interface Layout extends Record<Part, Place | undefined> {
  /** From 1, or zero for a word that is no month. January stands in where the pattern has none. */
  namedMonth: number;
  /** Among `WEEKDAYS`, or -1. */
  namedWeekday: number;
  isAfternoon: boolean;
  /** These two as ISO 8601 spells them. */
  fractionText: Buffer;
  offsetText: Buffer;
}

function layoutOf({ input, groups = {}, indices }: RegExpExecArray): Layout {
  const digitsBefore = (at: number): number => input.slice(0, at).replace(/\D/g, '').length;
  const places = PARTS.map((part) => {
    const [from, to] = indices!.groups![part]?.map(digitsBefore) ?? [];
    return [part, from === undefined ? undefined : { from, to }];
  });
  const { month = 'january', weekday = '', half = '', fraction, offset = '' } = groups;
  return {
    ...Object.fromEntries(places),
    namedMonth: monthNamed(month),
    namedWeekday: WEEKDAYS.findIndex((name) => name.startsWith(weekday.toLowerCase())),
    isAfternoon: /^p/i.test(half),
    fractionText: Buffer.from(fraction ? `.${fraction}` : ''),
    offsetText: Buffer.from(offset.replace(/^[a-z]+$/i, 'Z').replace(/(\d\d)(\d\d)$/, '$1:$2')),
  };
}

type Digits = Shapes<Layout | undefined>;

function numberOf(digits: Digits, place: Place | undefined, otherwise = 0): number {
  return place && place.to > place.from ? digits.numberAt(place.from, place.to) : otherwise;
}

/** Since 1970. Undefined for a day that the calendar lacks. */
function daysOf(digits: Digits, layout: Layout, year: number): number | undefined {
  const month = numberOf(digits, layout.month, layout.namedMonth);
  const day = numberOf(digits, layout.yearDay ?? layout.day, 1);
  const lastDay = layout.yearDay ? 337 + daysInMonth(year, 2) : daysInMonth(year, month);
  if (year < 1 || month < 1 || month > 12 || day < 1 || day > lastDay) return undefined;
  const days = daysFromCivil(year, month, day);
  if (layout.weekday && ((days % 7) + 7) % 7 !== layout.namedWeekday)
    doesNotFit('names another day of the week than its date has');
  return days;
}

/** Since midnight. Undefined for a time that no clock shows. */
function secondsOf(digits: Digits, layout: Layout): number | undefined {
  const hour = numberOf(digits, layout.hour);
  const minute = numberOf(digits, layout.minute);
  const second = numberOf(digits, layout.second);
  if ((layout.half ? hour < 1 || hour > 12 : hour > 23) || minute > 59 || second > 59) return undefined;
  const hours = layout.half ? (hour % 12) + (layout.isAfternoon ? 12 : 0) : hour;
  return hours * 3600 + minute * 60 + second;
}

export interface DatePattern {
  type: 'date' | 'time' | 'timestamp' | 'timestamptz';
  /** For one read. What it gives appends a value in ISO 8601. */
  start(readings: ReadingCounter): (cell: Cell, out: ByteSink) => void;
}

/** `from 1930` at the end says where the hundred years of a two-digit year begin. Throws `BadOptionText`. */
export function compileDatePattern(given: string): DatePattern {
  if (given.length > LONGEST) refuse(`is longer than ${LONGEST} characters`);
  const pattern = given.trim().replace(FIRST_YEAR, '');
  const written = pattern.match(TOKEN) ?? [];
  const tokens = withMinutes(written.map((token) => STRPTIME[token] ?? token.toUpperCase()));
  const fields = tokens.map((token): Field | undefined => FIELDS[token]);
  const parts = fields.flatMap((field) => field?.part ?? []);
  const sources = fields.map((field, at) => {
    if (!field) return literal(written[at]!);
    const [fewest, most] = field.digits ?? [];
    const isPacked = field.part !== 'fraction' && (fields[at - 1]?.digits || fields[at + 1]?.digits);
    return `(?<${field.part}>${field.form ?? `\\d{${isPacked ? most : fewest},${most}}`})`;
  });
  checkParts(tokens, parts);
  const expression = new RegExp(`^${sources.join('')}$`, 'di');
  const hasLiteralDigits = written.some((token, at) => !fields[at] && /\d/.test(token));
  const stated = FIRST_YEAR.exec(given.trim())?.[1];
  if (stated && !tokens.includes('YY') && !tokens.includes('RR'))
    refuse(`has no two-digit year to count from ${stated}`);
  const firstYear = Number(stated ?? (tokens.includes('RR') ? ROUNDED_FROM : 1900 + CENTURY_PIVOT));
  const [hasDate, hasClock] = [parts.includes('year'), parts.includes('hour')];
  const moment = parts.includes('offset') ? 'timestamptz' : 'timestamp';

  const how = `read by the pattern ${pattern}`;
  const firstCentury = Math.floor(firstYear / 100);
  const centuries = [firstCentury, firstCentury + 1].map(
    (century) => `with a two-digit year, put in the ${century * 100}s, as one of ${firstYear} to ${firstYear + 99}`,
  );

  function layoutOfShape(shape: string): Layout | undefined {
    const match = shape.length <= LONGEST && expression.exec(shape);
    return match ? layoutOf(match) : undefined;
  }

  function start(readings: ReadingCounter): ReturnType<DatePattern['start']> {
    const digits = new Shapes(layoutOfShape, hasLiteralDigits);
    return ({ bytes, start, end }, out) => {
      const layout = digits.read(bytes, start, end) ?? doesNotFit(`does not have the pattern ${pattern}`);
      const isShort = layout.year !== undefined && layout.year.to - layout.year.from === 2;
      const writtenYear = numberOf(digits, layout.year);
      const year = isShort ? firstYear + ((writtenYear + 10_000 - firstYear) % 100) : writtenYear;
      const days = hasDate ? daysOf(digits, layout, year) : 0;
      const seconds = hasClock ? secondsOf(digits, layout) : 0;
      if (days === undefined || seconds === undefined) doesNotFit(`is no real date or time by the pattern ${pattern}`);
      readings.add(how);
      if (isShort) readings.add(centuries[Math.floor(year / 100) - firstCentury]!);
      if (hasDate) printDate(out, days);
      if (!hasClock) return;
      if (hasDate) out.byte(SPACE);
      printClock(out, seconds, 0, 0);
      if (layout.fraction) digits.print(out, layout.fractionText, layout.fraction.from);
      if (layout.offset) digits.print(out, layout.offsetText, layout.offset.from);
    };
  }
  return { type: hasDate && hasClock ? moment : hasDate ? 'date' : 'time', start };
}
