/** Numbers, dates and times as places on a line, exactly. */

import { vectorConverter } from '../codec/convert.ts';
import { conversionContext } from '../codec/convert-blocks.ts';
import { countReader, type Ordinal, ordinal, ordinalReader, setBig } from '../codec/integers.ts';
import { floatReader, spellDecimal, spellSingle } from '../codec/number/print.ts';
import { valueSpeller } from '../codec/preview.ts';
import { ValueFault } from '../codec/rules.ts';
import { textTimeReader } from '../codec/time/parse.ts';
import { chTimeType, isInstant, isTimeType, SECONDS_PER_DAY } from '../codec/time/rules.ts';
import { stringVector, Vector, widthOf } from '../codec/vector.ts';
import { parsePgType } from '../mapping/pg-types.ts';
import { chFamily, fractionDigits, timestampType } from '../model/ch-family.ts';
import { bareType, type ChType, NULLABLE_STRING, nullable } from '../model/ch-type.ts';
import type { Column } from '../model/column.ts';
import { SluiceError } from '../model/errors.ts';
import type { PgBaseType } from '../model/pg-type.ts';

export function isFiniteOrdinal(value: Ordinal): boolean {
  return typeof value === 'bigint' || Number.isFinite(value);
}

export function floorDivide(dividend: bigint, divisor: bigint): bigint {
  return (dividend < 0n ? dividend - divisor + 1n : dividend) / divisor;
}

/** The ordinals on either side of a value, which are one where the type holds it. */
interface Bound {
  floor: Ordinal;
  ceiling: Ordinal;
}

export interface Scale {
  /** The column's type, and the Float64 or the integer as which the engine gets it. */
  type: ChType;
  carried: ChType;
  isFloat: boolean;
  /** The engine's test of a `carried` value, where there can be a NaN. */
  isNaN?(sql: string): string;
  /** A vector of `type` as one of `carried`. */
  carry(vector: Vector): Vector;
  /** Of a vector of `carried`. */
  at(vector: Vector, row: number): Ordinal;
  /** Takes the column's own spelling, and ISO 8601. */
  parse(text: string): Bound;
  /** With a decimal point, whatever the column's own mark. */
  print(value: Ordinal): string;
  /** On a chart's axis. */
  place(value: Ordinal): number;
}

const DECIMAL_DIGITS = 76;
/** How much finer than its column a bound may be. */
const FINER_DIGITS = 20;

function parser(column: Column, what: string, parse: (cell: Vector) => Bound | undefined): Scale['parse'] {
  return (text) => {
    try {
      const bound = parse(stringVector([text.trim()]));
      if (bound) return bound;
    } catch (fault) {
      if (!(fault instanceof ValueFault)) throw fault;
    }
    const message = `Column "${column.name}" cannot be compared with "${text}".`;
    throw new SluiceError('invalid_option', message, `Give ${what}.`, { column: column.name });
  };
}

function spellingOf({ name, text }: Column): ReturnType<typeof conversionContext> {
  const typing = { inferred: 'text', dateOrder: text?.dateOrder, decimalMark: text?.decimalMark };
  return conversionContext({ name, type: NULLABLE_STRING, text: typing });
}

function converted(cell: Vector, to: ChType, column: Column): Vector | undefined {
  const vector = vectorConverter(NULLABLE_STRING, nullable(to), spellingOf(column))!(cell);
  return vector.isNull(0) ? undefined : vector;
}

function between(count: bigint, unit: bigint): Bound {
  return { floor: ordinal(floorDivide(count, unit)), ceiling: ordinal(-floorDivide(-count, unit)) };
}

function floatScale(column: Column, type: ChType): Scale {
  const read = floatReader(type);
  const isDouble = type.kind === 'Float64';
  return {
    type,
    carried: { kind: 'Float64' },
    isFloat: true,
    isNaN: (sql) => `isNaN(${sql})`,
    carry({ length, view, nulls }) {
      const values = new Float64Array(length);
      for (let row = 0; row < length; row++) {
        // The engine groups by bits, which differ between the two zeros and among NaNs.
        const value = read(view, row) + 0;
        values[row] = Number.isNaN(value) ? Number.NaN : value;
      }
      return new Vector(length, { nulls, bytes: Buffer.from(values.buffer) });
    },
    at: ({ view }, row) => view.getFloat64(row * 8, true),
    parse: parser(column, 'a number', (cell) => {
      const value = converted(cell, { kind: 'Float64' }, column)?.view.getFloat64(0, true);
      if (value === undefined) return undefined;
      const nearest = (isDouble ? value : Math.fround(value)) + 0;
      return { floor: nearest, ceiling: nearest };
    }),
    print: (value) => (isDouble ? String(value) : spellSingle(Number(value))),
    place: Number,
  };
}

/** The engine never learns that a count is a decimal or a time, so none is past its calendar. */
function counts(type: ChType): Pick<Scale, 'type' | 'carried' | 'isFloat' | 'carry' | 'at'> {
  const read = ordinalReader(type);
  const signed = type.kind === 'Int' ? type.signed : !['Bool', 'Date', 'DateTime'].includes(type.kind);
  return {
    type,
    carried: { kind: 'Int', bits: (widthOf(type) * 8) as 8, signed },
    isFloat: false,
    carry: (vector) => vector,
    at: ({ view }, row) => read(view, row),
  };
}

function booleanScale(column: Column, type: ChType): Scale {
  return {
    ...counts(type),
    parse: parser(column, 'true or false', (cell) => {
      const vector = converted(cell, type, column);
      return vector && between(BigInt(vector.bytes[0]!), 1n);
    }),
    print: (value) => String(value !== 0),
    place: Number,
  };
}

function numberScale(column: Column, type: ChType): Scale {
  const digits = fractionDigits(type);
  const finer = widthOf(type) < 32 ? FINER_DIGITS : 0;
  const wide: ChType = { kind: 'Decimal', precision: DECIMAL_DIGITS, scale: digits + finer };
  return {
    ...counts(type),
    parse: parser(column, 'a number', (cell) => {
      const vector = converted(cell, wide, column);
      return vector && between(countReader(wide).big(vector.view, 0), 10n ** BigInt(finer));
    }),
    print: (value) => spellDecimal(BigInt(value), digits),
    place: (value) => Number(`${value}e-${digits}`),
  };
}

export const NANOS_PER_SECOND = 1_000_000_000n;

export function nanosPerUnit(type: ChType): bigint {
  const perSecond = 10n ** BigInt(fractionDigits(type));
  return chFamily(type) === 'date' ? BigInt(SECONDS_PER_DAY) * NANOS_PER_SECOND : NANOS_PER_SECOND / perSecond;
}

function spellCount(count: bigint, type: ChType): string {
  const vector = new Vector(1, { bytes: Buffer.alloc(widthOf(type)) });
  setBig(vector.view, 0, widthOf(type), count);
  return valueSpeller(type)(vector, 0)!;
}

function timeScale(column: Column, type: ChType): Scale {
  const { at, ...rest } = counts(type);
  const { form, infinite } = chTimeType(type);
  const unit = nanosPerUnit(type);
  const greatest = ordinal(2n ** BigInt(widthOf(type) * 8 - 1) - 1n);
  const least = -greatest;
  // Comparing a number with a bigint is slow, and no number reaches such a limit.
  const isWide = typeof greatest === 'bigint';
  const read = textTimeReader(parsePgType(form === 'time' ? 'time' : 'timestamptz') as PgBaseType, spellingOf(column));
  const inSeconds: ChType = form === 'time' ? { kind: 'Time64', precision: 0 } : timestampType(0, isInstant(type));
  const example = { time: 'a time, such as 14:30:00', date: 'a date, such as 2024-12-31' }[form as string];
  return {
    ...rest,
    at(vector, row) {
      const value = at(vector, row);
      if (!infinite || (isWide && typeof value === 'number') || (value < greatest && value > least)) return value;
      return value > 0 ? Number.POSITIVE_INFINITY : Number.NEGATIVE_INFINITY;
    },
    parse: parser(column, example ?? 'a date and perhaps a time, such as 2024-12-31 14:30:00', (cell) => {
      const value = read(cell, 0);
      if (!value || !Number.isFinite(value.days)) return value && { floor: value.days, ceiling: value.days };
      const seconds = value.totalSeconds - (form === 'instant' && value.form === 'instant' ? value.offset : 0);
      return between(BigInt(seconds) * NANOS_PER_SECOND + BigInt(value.nanos), unit);
    }),
    print(value) {
      if (!isFiniteOrdinal(value)) return value > 0 ? 'infinity' : '-infinity';
      if (form === 'date') return spellCount(BigInt(value), { kind: 'Date32' });
      const nanos = BigInt(value) * unit;
      const isWhole = nanos % NANOS_PER_SECOND === 0n;
      return isWhole ? spellCount(nanos / NANOS_PER_SECOND, inSeconds) : spellCount(BigInt(value), type);
    },
    place: (value) => Number(`${BigInt(value) * unit}e-6`),
  };
}

/** `wrapped` is the type of the column's values, which in a text file is not that of its cells. */
export function scaleOf(column: Column, wrapped: ChType): Scale | undefined {
  const type = bareType(wrapped);
  if (type.kind === 'Bool') return booleanScale(column, type);
  if (isTimeType(type)) return timeScale(column, type);
  if (chFamily(type) === 'float') return floatScale(column, type);
  return chFamily(type) === 'number' ? numberScale(column, type) : undefined;
}
