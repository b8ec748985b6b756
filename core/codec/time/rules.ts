import { chFamily, fractionDigits } from '../../model/ch-family.ts';
import { bareType, type ChType, type IntervalUnit } from '../../model/ch-type.ts';
import type { FormatTraits } from '../../model/formats.ts';
import type { InputSettings, PgBaseType } from '../../model/pg-type.ts';
import {
  doesNotFit,
  EXACT,
  type Loss,
  losesPrecision,
  mayNotFit,
  mustParse,
  outOfRange,
  spellType,
  type TypeRule,
  type Verdict,
  worstVerdict,
} from '../rules.ts';

/**
 * The rules for dates, times and intervals, whichever way they go and whether they come as text or typed:
 *
 * - A value that is out of range always stops the job.
 * - What the target has no room for is loss, and is cut, never rounded: a time keeps its day, its hour and its second.
 * - An instant and a wall-clock reading become each other in the job's zone. That is loss if there is no way back.
 * - A value counts as one loss, however much of it is lost.
 */

export const SECONDS_PER_DAY = 86_400;
export const PG_DIGITS = 6;
export const NANO_DIGITS = 9;

/** Days count from 1970-01-01. PostgreSQL's begin on 4714-11-24 BC, and end before the years 5874898 and 294277. */
export const FIRST_PG_DAY = -2_440_588;
export const END_OF_PG_DATES = 2_145_042_906;
const END_OF_PG_TIMESTAMPS = 106_762_940;
/** The engine's calendar: from 1900, up to but without 2300. It takes a date beyond for the nearest within. */
export const ENGINE_DAYS = { first: -25_567, end: 120_530 };

/** A `timestamp` is a wall-clock reading, and an `instant` has a zone. */
export type TimeForm = 'date' | 'time' | 'timestamp' | 'instant';

/** What a type of dates, times or timestamps holds, on either side of a conversion. */
export interface TimeType {
  type: PgBaseType | ChType;
  form: TimeForm;
  /** Of the fraction of a second. */
  digits: number;
  /** The first second that it holds, and the first beyond it. */
  first: number;
  end: number;
  /** Set where it holds only part of its last second. */
  lastNanos?: number;
  infinite: boolean;
}

/** A `time` takes 24:00:00 too. */
const ONE_DAY = { first: 0, end: SECONDS_PER_DAY + 1, lastNanos: 0, infinite: false };
const PG_FORMS: Record<string, TimeForm> = {
  date: 'date',
  time: 'time',
  timestamp: 'timestamp',
  timestamptz: 'instant',
};

export function pgTimeType(type: PgBaseType): TimeType {
  const form = PG_FORMS[type.name]!;
  const digits = form === 'date' ? 0 : (type.precision ?? PG_DIGITS);
  if (form === 'time') return { type, form, digits, ...ONE_DAY };
  const end = (form === 'date' ? END_OF_PG_DATES : END_OF_PG_TIMESTAMPS) * SECONDS_PER_DAY;
  return { type, form, digits, first: FIRST_PG_DAY * SECONDS_PER_DAY, end, infinite: true };
}

export function isTimeType(type: ChType): boolean {
  return ['date', 'time', 'timestamp'].includes(chFamily(type));
}

export const isInstant = (type: ChType): boolean => chFamily(type) === 'timestamp' && !isWallClock(type);
const isWallClock = (type: ChType): boolean => bareType(type).meaning === 'zoneless';

export function isUtcZone(name = 'UTC'): boolean {
  return /^(etc\/)?(utc|gmt)$/i.test(name);
}

/** The one after it stands for infinity. */
const LAST_TICK = 2n ** 63n - 2n;

/** `calendar` is that of the format that is to hold the values. */
export function chTimeType(wrapped: ChType, calendar: FormatTraits['calendar'] = 'infinite'): TimeType {
  const type = bareType(wrapped);
  const digits = fractionDigits(type);
  if (chFamily(type) === 'time') return { type, form: 'time', digits, ...ONE_DAY };
  if (type.kind === 'Date')
    return { type, form: 'date', digits, first: 0, end: 2 ** 16 * SECONDS_PER_DAY, infinite: false };
  const form = type.kind === 'Date32' ? 'date' : isWallClock(type) ? 'timestamp' : 'instant';
  if (type.kind === 'DateTime') return { type, form, digits, first: 0, end: 2 ** 32, infinite: false };
  const whole = { first: FIRST_PG_DAY, end: END_OF_PG_DATES };
  const days = { none: { ...ENGINE_DAYS, first: 0 }, bounded: ENGINE_DAYS, finite: whole, infinite: whole }[calendar];
  const reach = Math.floor(2 ** 63 / 10 ** digits);
  const [first, end] = [
    Math.max(days.first * SECONDS_PER_DAY, -reach),
    Math.min(days.end * SECONDS_PER_DAY, reach + 1),
  ];
  const lastNanos = end > reach ? Number(LAST_TICK % 10n ** BigInt(digits)) * 10 ** (NANO_DIGITS - digits) : undefined;
  return { type, form, digits, first, end, lastNanos, infinite: calendar === 'infinite' };
}

/** One value on its way from a reader to a writer. A column's codec fills the same one for every row. */
export class TimeValue {
  form: TimeForm = 'timestamp';
  /** Infinite for `infinity`, and zero for a time alone. */
  days = 0;
  /** Since midnight. */
  seconds = 0;
  nanos = 0;
  /** Text only: the seconds east of UTC at which it was written. */
  offset = 0;
  /** Text only: there are digits other than zero beyond the nanosecond. */
  finer = false;
  /** Text only: the year had two digits, and was taken to lie in 1970 to 2069. */
  shortYear = false;

  /** Since 1970. */
  get totalSeconds(): number {
    return this.days * SECONDS_PER_DAY + this.seconds;
  }

  set totalSeconds(total: number) {
    this.days = Math.floor(total / SECONDS_PER_DAY);
    this.seconds = total - this.days * SECONDS_PER_DAY;
  }
}

/** Instants and wall-clock readings are both seconds since 1970. */
export interface ZoneRules {
  name: string;
  isUtc: boolean;
  toLocal(instant: number): number;
  toInstant(local: number): number;
  isRepeated(local: number): boolean;
}

interface TimeContext {
  zone: ZoneRules;
  loss: Loss;
  /** For what a coarser type cuts, where that is accepted apart from other loss. */
  rounding?: Loss;
  readings?: { add(how: string): void };
  server?: InputSettings;
}

/** Counts a time without an offset that is read as UTC. Undefined unless psql would read it in another zone. */
export function utcCounter({ zone, readings, server }: TimeContext): (() => void) | undefined {
  const serverZone = server?.timeZone ?? 'UTC';
  if (!zone.isUtc || /^(etc\/)?(utc|uct|gmt[+-]?0?|universal|zulu)$/i.test(serverZone)) return undefined;
  const how = `without an offset, read as UTC and not in the server's zone ${serverZone}`;
  return () => readings?.add(how);
}

/** What a value would lose, and a type that would keep it. */
type Lost = [what: string, betterType: string];

const LOST_OFFSET: Lost = ['its offset', 'timestamptz'];

function toInstant(value: TimeValue, { zone, readings }: TimeContext): Lost | undefined {
  if (zone.isUtc && value.offset === 0) return undefined;
  const written = value.totalSeconds;
  const instant = value.form === 'instant' ? written - value.offset : zone.toInstant(written);
  value.totalSeconds = instant;
  if (value.form === 'instant') return undefined;
  if (zone.toLocal(instant) !== written) return [`its hour, which the clocks skipped in ${zone.name},`, 'timestamp'];
  if (zone.isRepeated(written)) readings?.add(`in an hour that ${zone.name} has twice, read as the later one`);
  return undefined;
}

/** An offset is lost unless it is UTC's or the zone's own. A date or a time then stays as it was written. */
function toWallClock(value: TimeValue, form: TimeForm, { zone }: TimeContext): Lost | undefined {
  if (value.offset !== 0 && form !== 'timestamp') return form === 'time' ? ['its offset', 'timetz'] : LOST_OFFSET;
  if (value.form !== 'instant' || (zone.isUtc && value.offset === 0)) return undefined;
  const instant = value.totalSeconds - value.offset;
  const local = zone.toLocal(instant);
  value.totalSeconds = local;
  if (value.offset !== 0 && local - instant !== value.offset) return LOST_OFFSET;
  if (form !== 'timestamp' || zone.toInstant(local) === instant) return undefined;
  return [`its place in an hour that ${zone.name} has twice,`, 'timestamptz'];
}

/** Formats without a type for a time of day store it on 1970-01-01, so that date is no loss. */
function dropPart(value: TimeValue, form: TimeForm): Lost | undefined {
  const whole = value.form === 'instant' ? 'timestamptz' : 'timestamp';
  if (form === 'time' && value.days !== 0) {
    value.days = 0;
    return ['its date', whole];
  }
  if (form !== 'date' || (value.seconds === 0 && value.nanos === 0 && !value.finer)) return undefined;
  value.seconds = value.nanos = 0;
  return ['its time of day', whole];
}

/** Gives the function that makes a value one of the target's, in place, or stops the job. */
export function timeRule(target: TimeType, context: TimeContext): (value: TimeValue) => void {
  const { type, form, digits, first, end, lastNanos = Infinity, infinite } = target;
  const { loss, rounding = loss } = context;
  const name = spellType(type);
  const step = 10 ** (NANO_DIGITS - digits);
  const countUtc = form === 'instant' ? utcCounter(context) : undefined;
  const cutDigits = `has finer digits than the ${digits} that ${name} keeps`;
  const finestType = type.kind === 'base' ? type.name : 'text';
  return (value) => {
    if (!Number.isFinite(value.days)) return infinite ? undefined : doesNotFit(`is not a value of ${name}`, 'text');
    const moved = form === 'instant' ? toInstant(value, context) : toWallClock(value, form, context);
    const dropped = dropPart(value, form);
    const { totalSeconds, nanos, finer } = value;
    if (totalSeconds < first || totalSeconds >= end || (totalSeconds === end - 1 && nanos > lastNanos))
      outOfRange(type, form === 'time' ? 'interval' : 'text');
    value.nanos -= nanos % step;
    const lost = dropped ?? moved;
    if (value.shortYear) loss.accept('has a two-digit year, which would be put in 1970 to 2069', 'text');
    else if (lost) (moved ? loss : rounding).accept(`would lose ${lost[0]} in ${name}`, lost[1]);
    else if (finer || value.nanos !== nanos) rounding.accept(cutDigits, finer || nanos % 1000 ? 'text' : finestType);
    if (value.form !== 'instant') countUtc?.();
  };
}

/** An interval in the three parts that PostgreSQL keeps apart. */
export interface Span {
  months: bigint;
  days: bigint;
  nanos: bigint;
}

const SECOND = 1_000_000_000n;
const DAY = BigInt(SECONDS_PER_DAY) * SECOND;

/** The part that each unit counts, and how many of that part it is. */
export const UNIT_SPANS: Record<IntervalUnit, [part: keyof Span, size: bigint]> = {
  Nanosecond: ['nanos', 1n],
  Microsecond: ['nanos', 1000n],
  Millisecond: ['nanos', 1_000_000n],
  Second: ['nanos', SECOND],
  Minute: ['nanos', 60n * SECOND],
  Hour: ['nanos', 3600n * SECOND],
  Day: ['days', 1n],
  Week: ['days', 7n],
  Month: ['months', 1n],
  Quarter: ['months', 3n],
  Year: ['months', 12n],
};

/** By the last field of an `interval day` or the like: the steps in which it keeps each part. Zero keeps nothing. */
const FIELD_STEPS: Record<string, Span> = {
  year: { months: 12n, days: 0n, nanos: 0n },
  month: { months: 1n, days: 0n, nanos: 0n },
  day: { months: 1n, days: 1n, nanos: 0n },
  hour: { months: 1n, days: 1n, nanos: 3600n * SECOND },
  minute: { months: 1n, days: 1n, nanos: 60n * SECOND },
};

/** The fields that an interval's type names, as in `interval day to hour`. */
export function intervalFields({ sql }: PgBaseType): { first?: string; last?: string } {
  const [, first, last] = /^interval (?:(\w+) to )?(\w+)/.exec(sql) ?? [];
  return { first, last };
}

const cut = (amount: bigint, step: bigint): bigint => (step === 0n ? 0n : amount - (amount % step));

/** Gives the function that cuts an interval to what an `interval` or a `time` keeps, or stops the job. */
export function spanRule(target: PgBaseType, loss: Loss): (span: Span) => Span {
  const second = { months: 1n, days: 1n, nanos: 10n ** BigInt(NANO_DIGITS - (target.precision ?? PG_DIGITS)) };
  const steps = FIELD_STEPS[intervalFields(target).last ?? ''] ?? second;
  return (span) => {
    const [months, days, nanos] = [
      cut(span.months, steps.months),
      cut(span.days, steps.days),
      cut(span.nanos, steps.nanos),
    ];
    const micros = nanos / 1000n;
    const fits =
      target.name === 'time'
        ? months === 0n && days === 0n && span.nanos >= 0n && span.nanos <= DAY
        : BigInt.asIntN(32, months) === months &&
          BigInt.asIntN(32, days) === days &&
          BigInt.asIntN(64, micros) === micros;
    if (!fits) outOfRange(target, 'text');
    if (months !== span.months || days !== span.days || nanos !== span.nanos)
      loss.accept(`is finer than ${target.sql} keeps`, 'text');
    return { months, days, nanos };
  };
}

/** Does that for a count of units. A day is 24 hours, as when PostgreSQL compares intervals; a month is no number of days. */
export function unitRule(target: ChType & { kind: 'Interval' }, loss: Loss): (span: Span) => bigint {
  const [part, size] = UNIT_SPANS[target.unit];
  const unit = part === 'days' ? size * DAY : size;
  const problem = `is not a whole number of ${target.unit.toLowerCase()}s`;
  return ({ months, days, nanos }) => {
    const [amount, other] = part === 'months' ? [months, days * DAY + nanos] : [days * DAY + nanos, months];
    if (other !== 0n) doesNotFit(problem);
    const count = amount / unit;
    if (BigInt.asIntN(64, count) !== count) outOfRange(target);
    if (count * unit !== amount) loss.accept(problem);
    return count;
  };
}

/** A fraction of a second: after a clock's colon, or before its unit or the end. */
const SECOND_FRACTIONS = /(?<=:\d+\.)\d+|(?<=\.)\d+(?=\s*s(?:ec(?:ond)?s?)?\b)|(?<=^[^P].*\.|^\.)\d+(?=\s*$)/gis;

/** Cuts text that the server will read, and would round. Text that loses nothing stays as it is. */
export function secondsCutter(digits: number): (text: string) => string {
  // This is far quicker to look for than the fractions of seconds are.
  const anyFineFraction = new RegExp(`\\.\\d{${digits}}0*[1-9]`);
  const cut = (fraction: string): string =>
    /[1-9]/.test(fraction.slice(digits)) ? fraction.slice(0, digits) || '0' : fraction;
  return (text) => (anyFineFraction.test(text) ? text.replace(SECOND_FRACTIONS, cut) : text);
}

/** A condition in SQL that text must meet for the server to read it unchanged. */
interface CastGuard {
  holds(text: string): string;
  problem: string;
  isLoss?: boolean;
}

const TO_THE_MICROSECOND: CastGuard = {
  holds: (text) => `${text} !~ '[.][0-9]{6}0*[1-9]'`,
  problem: 'has digits finer than PostgreSQL can read',
};
const CLOCK_ALONE: CastGuard = {
  holds: (text) => `${text} ~* '^ *(1970-01-01)?[ t]?[0-9:.]+ *([ap]m)? *(z|utc|gmt|[+-]00(:?00)?)? *$'`,
  problem: 'has a date or a zone, which a time would drop',
  isLoss: true,
};
/** Text with a zone of its own is let through. Other text must come back from the job's zone as it went in. */
const NOT_SKIPPED: CastGuard = {
  holds: (text) =>
    `current_setting('TimeZone') = 'UTC' OR ${text} ~ ':[0-9:.]+ *[+-]' OR
     ${text}::timestamptz <> ${text}::timestamp::timestamptz OR ${text}::timestamptz::timestamp = ${text}::timestamp`,
  problem: "is in an hour that the clocks skipped in the job's zone",
  isLoss: true,
};

/** For an export of text, by the type to which the server casts it. */
export const TEXT_CAST_GUARDS: Partial<Record<string, CastGuard[]>> = {
  time: [CLOCK_ALONE, TO_THE_MICROSECOND],
  timestamptz: [NOT_SKIPPED, TO_THE_MICROSECOND],
  interval: [TO_THE_MICROSECOND],
};

function digitsFit(digits: number, target: PgBaseType | ChType, kept: number): Verdict {
  return digits > kept ? losesPrecision(`${spellType(target)} keeps ${kept} digits of a second.`) : EXACT;
}

/** 64 bits of microseconds end in the year 294247. A type that reaches so far is taken to hold any date. */
const FAR_ENOUGH = Math.floor(2 ** 63 / 10 ** PG_DIGITS);

function timeFit(source: TimeType, target: TimeType): Verdict | undefined {
  if (source.form === 'time' ? target.form !== 'time' : source.form === 'date' && target.form === 'time')
    return undefined;
  if (target.form === 'date' && source.form !== 'date') return losesPrecision('A date drops the time of day.');
  if (target.form === 'time' && source.form !== 'time') return losesPrecision('A time drops the date.');
  const isNarrow = target.form !== 'time' && target.end < FAR_ENOUGH;
  const range = isNarrow ? mayNotFit(`${spellType(target.type)} does not hold every date.`) : EXACT;
  return worstVerdict([digitsFit(source.digits, target.type, target.digits), range]);
}

function spanFit(source: ChType, target: PgBaseType): Verdict {
  if ((intervalFields(target).last ?? '') in FIELD_STEPS) return losesPrecision(`${target.sql} drops finer units.`);
  const range = target.name === 'time' ? mayNotFit('A time lies between 0 and 24 hours.') : EXACT;
  return worstVerdict([digitsFit(fractionDigits(source), target, target.precision ?? PG_DIGITS), range]);
}

const RULE = {
  importFit(source, target) {
    if (chFamily(source) === 'interval' && target.name === 'time') return spanFit(source, target);
    return isTimeType(source) ? timeFit(chTimeType(source), pgTimeType(target)) : undefined;
  },
  exportFit: (source, target) =>
    isTimeType(target) ? timeFit(pgTimeType(source), chTimeType(target))?.fit : undefined,
} satisfies Partial<TypeRule>;

export const TIME_TYPES = {
  date: { family: 'date', ...RULE },
  timestamp: { family: 'timestamp', ...RULE },
  timestamptz: { family: 'timestamp', ...RULE },
  time: { family: 'time', ...RULE },
  timetz: {
    family: 'other',
    importFit: (source, target) => (chFamily(source) === 'time' ? mustParse(target) : undefined),
  },
  interval: {
    family: 'interval',
    importFit: (source, target) =>
      ['time', 'interval'].includes(chFamily(source)) ? spanFit(source, target) : undefined,
    exportFit(_source, target) {
      if (target.kind !== 'Interval') return undefined;
      return fractionDigits(target) < PG_DIGITS ? 'loses-precision' : 'may-not-fit';
    },
  },
} as const satisfies Record<string, TypeRule>;
