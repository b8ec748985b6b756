import { fractionDigits } from '../../model/ch-family.ts';
import { bareType, type ChType } from '../../model/ch-type.ts';
import type { PgBaseType } from '../../model/pg-type.ts';
import { type DecodeContext, type Decoder, fixed } from '../cell-decoder.ts';
import { type CellWriter, type EncodeContext, openField } from '../cell-writer.ts';
import { countReader } from '../integers.ts';
import { spellDecimal } from '../number/print.ts';
import { type Printer, printAscii } from '../printer.ts';
import { outOfRange } from '../rules.ts';
import type { Respell } from '../type-codec.ts';
import {
  intervalFields,
  NANO_DIGITS,
  PG_DIGITS,
  type Span,
  secondsCutter,
  spanRule,
  UNIT_SPANS,
  unitRule,
} from './rules.ts';

/** An `interval` is 64 bits of microseconds, then 32 of days and 32 of months. */

const signed = (view: DataView, at: number): bigint => BigInt(view.getInt32(at, true));
const unsigned = (view: DataView, at: number): bigint => BigInt(view.getUint32(at, true));

/** By their size, the intervals that files store in several parts. */
const PACKED_SPANS: Record<number, (view: DataView, at: number) => Span> = {
  8: (view, at) => ({ months: 0n, days: signed(view, at), nanos: signed(view, at + 4) * 1_000_000n }),
  12: (view, at) => ({
    months: unsigned(view, at),
    days: unsigned(view, at + 4),
    nanos: unsigned(view, at + 8) * 1_000_000n,
  }),
  16: (view, at) => ({ months: signed(view, at), days: signed(view, at + 4), nanos: view.getBigInt64(at + 8, true) }),
};

/** Reads an interval of a vector, or a time as the interval since midnight. */
function spanReader(wrapped: ChType): (view: DataView, row: number) => Span {
  const type = bareType(wrapped);
  if (type.kind === 'FixedString' && type.meaning === 'interval') {
    const read = PACKED_SPANS[type.length]!;
    return (view, row) => read(view, row * type.length);
  }
  const { big } = countReader(type);
  const [part, size] =
    type.kind === 'Interval'
      ? UNIT_SPANS[type.unit]
      : (['nanos', 10n ** BigInt(NANO_DIGITS - fractionDigits(type))] as const);
  return (view, row) => ({ months: 0n, days: 0n, nanos: 0n, [part]: big(view, row) * size });
}

/** Also for an interval into a `time`, which is the microseconds alone. */
export function intervalWriter(source: ChType, target: PgBaseType, { loss }: EncodeContext): CellWriter {
  const read = spanReader(source);
  const applyRule = spanRule(target, loss);
  return ({ view }, row, out) => {
    const { months, days, nanos } = applyRule(read(view, row));
    const at = openField(out, target.name === 'time' ? 8 : 16);
    out.view.setBigInt64(at, nanos / 1000n);
    if (target.name === 'time') return;
    out.view.setInt32(at + 8, Number(days));
    out.view.setInt32(at + 12, Number(months));
  };
}

export function intervalDecoder(target: ChType, { rounding }: DecodeContext): Decoder {
  const countOf = unitRule(target as ChType & { kind: 'Interval' }, rounding);
  return fixed(target, (view, start, _end, out, at) => {
    const [days, months] = [BigInt(view.getInt32(start + 8)), BigInt(view.getInt32(start + 12))];
    out.setBigInt64(at, countOf({ months, days, nanos: view.getBigInt64(start) * 1000n }), true);
  });
}

export function intervalPrinter(type: ChType): Printer {
  const read = spanReader(type);
  return ({ view }, row, out) => {
    const { months, days, nanos } = read(view, row);
    const seconds = spellDecimal(nanos, NANO_DIGITS).replace(/\.?0*$/, '');
    const parts = [months && `${months} months`, days && `${days} days`, nanos && `${seconds} seconds`];
    const text = parts.filter(Boolean).join(' ') || '0 seconds';
    // Under IntervalStyle sql_standard, a leading minus applies to every part that has no sign.
    printAscii(out, text.startsWith('-') ? text.replace(/ (?=\d)/g, ' +') : text);
  };
}

// Text has no parser here: the server reads it, once it is checked and spelled so that no setting can change it.

/** The server skips punctuation around it. */
const BARE_NUMBER_AT_END = /(?<![\d.:/]|\d-)(\d+(?:\.\d*)?|\.\d+)[^\w.:/+-]*$/;
const MINUTES_AND_SECONDS = /(?<![\d:.])\d+:\d+(?![\d:.])/;
/** A minus, a first part with its unit, and further parts of which none has a sign. */
const ONE_MINUS = /^[\s@]*-\s*[\d.:]+(?:-\d+)?(?![\d.:])[^\d+-]+\d(?:[^+-]|(?<=\d)-)*$/;
const AMOUNT = /(?<![\d.])(\d*)(?:\.(\d*))?(?<=[\d.])\s*([a-z]+)/gi;
/** The server works from the right, and a clock overwrites what a fraction of a day has added to the time. */
const FRACTION_AFTER_CLOCK = /^[^:]*:[\d:.]+\s.*\.\d/s;

/** By the spellings of a unit: how many months, days or microseconds it has, and whether they are counted in 32 bits. */
const UNITS: [spellings: RegExp, size: bigint, narrow: boolean][] = [
  [/^(y|yrs?|years?)$/i, 12n, true],
  [/^dec/i, 120n, true],
  [/^(c|cent.*)$/i, 1200n, true],
  [/^(mils?|millenn.*)$/i, 12_000n, true],
  [/^(ms|msec.*|millis.*)$/i, 1000n, false],
  [/^(us|usec.*|micros.*)$/i, 1n, false],
];
const WEEKS = /^(w|weeks?)$/i;
const INT32_END = 2n ** 31n;
/** A whole amount of up to five digits fits in every unit. */
const FRACTION_OR_LARGE_AMOUNT = /(\.\d*|\d{6})\s*[a-z]/i;

/** For an interval that ends at a field: the units and the clock that it can hold. */
const HELD: Record<string, [units: string, clock: string]> = {
  year: ['year', '00:00:00'],
  month: ['year|mon|month', '00:00:00'],
  day: ['year|mon|month|day', '00:00:00'],
  hour: ['year|mon|month|day|hour', '\\d+:00:00'],
  minute: ['year|mon|month|day|hour|minute', '\\d+:\\d\\d(:00)?'],
};

/** Whether an amount has a fraction that the server would round. Older releases also wrap one that is too large. */
function hasRoundedAmount(text: string, target: PgBaseType): boolean {
  if (!FRACTION_OR_LARGE_AMOUNT.test(text)) return false;
  return [...text.matchAll(AMOUNT)].some(([, whole = '', fraction = '', unit = '']) => {
    const [, size = 0n, narrow] = UNITS.find(([spellings]) => spellings.test(unit)) ?? [];
    if (BigInt(whole) * (narrow ? size : WEEKS.test(unit) ? 7n : 0n) >= INT32_END) outOfRange(target, 'text');
    return (BigInt(fraction) * size) % 10n ** BigInt(fraction.length) !== 0n;
  });
}

/**
 * A column's fields give `5` its unit, and make `03:45` minutes and seconds. A cast does not heed them,
 * so they are spelled out. Outside a record the server is then asked what the fields would cut.
 */
export function intervalRespeller(target: PgBaseType, inRecord: boolean, context: EncodeContext): Respell {
  const { first, last } = intervalFields(target);
  const digits = target.precision ?? PG_DIGITS;
  const held = inRecord && last ? HELD[last] : undefined;
  const fits = held && new RegExp(`^([+-]?\\d+ (${held[0]})s? ?)*([+-]?${held[1]})?$`);
  const fineDigits = new RegExp(`\\.\\d{${inRecord ? digits : PG_DIGITS}}\\d*[1-9]`);
  const cutSeconds = secondsCutter(digits);
  const { loss, readings, server } = context;
  return (given) => {
    const isIso = given.startsWith('P');
    let text = given;
    if (last && !isIso) text = text.replace(BARE_NUMBER_AT_END, `$1 ${last}`);
    if (first === 'minute' && !isIso) text = text.replace(MINUTES_AND_SECONDS, '0:$&');
    const whole = text;
    text = cutSeconds(text);
    const isCut =
      text !== whole || fineDigits.test(text) || FRACTION_AFTER_CLOCK.test(text) || (fits && !fits.test(text.trim()));
    const hasOneMinus = ONE_MINUS.test(text);
    if (hasRoundedAmount(text, target) || isCut) loss.accept(`has more detail than ${target.sql} keeps`, 'text');
    else if (hasOneMinus && server?.intervalStyle === 'sql_standard')
      loss.accept("has one minus, which the server's IntervalStyle would apply to every part", 'text');
    else if (hasOneMinus) readings?.add('read with the minus applying to the first part alone');
    return text;
  };
}
