/**
 * Comparisons as PostgreSQL and DuckDB make them. The engine takes 4.35 for a float, cuts a constant to the
 * column's digits and years, reads February 30 as March 2, and orders NaN and UUIDs in a way of its own.
 */

import { spellDecimal } from '../../../codec/number/print.ts';
import { limitsOf, scaled } from '../../../codec/number/rules.ts';
import { isTimeType, SECONDS_PER_DAY } from '../../../codec/time/rules.ts';
import { TimeScanner } from '../../../codec/time/scanner.ts';
import { Zone } from '../../../codec/time/zone.ts';
import { Trait } from '../../../codec/traits.ts';
import { toStringSql } from '../../../engine/printing.ts';
import { chFamily, fractionDigits } from '../../../model/ch-family.ts';
import { fieldsOf } from '../../../model/ch-nesting.ts';
import { bareType, type ChType } from '../../../model/ch-type.ts';
import { printChType, quoteChString } from '../../../model/ch-type-text.ts';
import { SluiceError } from '../../../model/errors.ts';
import { castTo, secondsIn } from './conversions.ts';
import type { Comparator, Operand } from './expressions.ts';

/** One side of a comparison. A literal has no type. */
export type Side = Pick<Operand, 'sql' | 'literal' | 'column'> & { type?: ChType; items?: Side[] };

export const MIRRORED: Record<Comparator, Comparator> = {
  '=': '=',
  '!=': '!=',
  '<': '>',
  '<=': '>=',
  '>': '<',
  '>=': '<=',
};
const TICK_NAMES = ['Second', 'Milli', 'Micro', 'Nano'];
export const NOT_FINITE = /^[+-]?(nan|inf(inity)?)$/i;
const NANO = 10n ** 9n;
/** The engine's times end at 999:59:59. */
const LONGEST_TIME = 3_599_999n * NANO;
const DATED = Trait.date | Trait.timestamp | Trait.zoned;

/** A type whose values are whole numbers of some unit. */
interface Scale {
  /** The greatest value that is not above the literal, and whether it is the literal. */
  floor(text: string): { value: bigint; exact: boolean } | undefined;
  limits: [bigint, bigint];
  spell(value: bigint): string;
}

function floorOf(amount: bigint, unit: bigint): { value: bigint; exact: boolean } {
  const rest = ((amount % unit) + unit) % unit;
  return { value: (amount - rest) / unit, exact: rest === 0n };
}

/** More places than any type has. */
const FINEST = 100;
const INFINITE = 1n << 300n;

const decimalText = (value: bigint, scale: number): string => `'${spellDecimal(value, scale)}'`;

function numberScale(type: ChType): Scale {
  const scale = fractionDigits(type);
  return {
    floor(text) {
      // Beyond every limit, and NaN is the greatest of numbers.
      if (NOT_FINITE.test(text)) return { value: /^-i/i.test(text) ? -INFINITE : INFINITE, exact: false };
      const fine = scaled(text.trim(), scale + FINEST);
      const floor = fine && floorOf(fine.value, 10n ** BigInt(FINEST));
      return floor && { ...floor, exact: floor.exact && fine.exact };
    },
    limits: limitsOf(type),
    spell: (value) =>
      type.kind === 'Int' && type.bits <= 64 ? String(value) : castTo(decimalText(value, scale), type),
  };
}

/** Nanoseconds since 1970, or since midnight for a time. */
function nanosOf(text: string, type: ChType): bigint | undefined {
  const moment = new TimeScanner();
  const bytes = Buffer.from(text.replace(/^(\d{4})(\d\d)(\d\d)$/, '$1-$2-$3'));
  const traits = moment.scan(bytes, 0, bytes.length);
  const isTime = chFamily(type) === 'time';
  if (!isTime && traits === Trait.infinite) return BigInt(Math.sign(moment.days)) * INFINITE;
  if (!isTime && /^\d{9,10}(\.\d+)?$/.test(text)) return scaled(text, 9)?.value;
  const isRead = isTime ? traits & (Trait.time | Trait.shortClock) && !moment.hasOffset : traits & DATED;
  if (!isRead || traits & Trait.eitherOrder || moment.shortYear) return undefined;
  const zone = 'zone' in type && !moment.hasOffset ? new Zone(type.zone) : undefined;
  const seconds = zone ? zone.toInstant(moment.totalSeconds) : moment.totalSeconds - moment.offset;
  return BigInt(seconds) * NANO + BigInt(moment.nanos);
}

function momentScale(type: ChType): Scale {
  const family = chFamily(type);
  const digits = family === 'time' ? fractionDigits(type) : Math.ceil(fractionDigits(type) / 3) * 3;
  const step = 10n ** BigInt(digits - fractionDigits(type));
  const unit = family === 'date' ? BigInt(SECONDS_PER_DAY) * NANO : 10n ** BigInt(9 - fractionDigits(type));
  const bits = { Date: 16n, DateTime: 32n }[type.kind as string];
  const greatest =
    family === 'time' ? LONGEST_TIME / unit : family === 'date' ? (1n << 31n) - 1n : ((1n << 63n) - 1n) / step;
  return {
    floor(text) {
      const nanos = nanosOf(text, type);
      // A signed count's last values stand for the infinities.
      if (!bits && (nanos === INFINITE || nanos === -INFINITE))
        return { value: (nanos / INFINITE) * greatest, exact: true };
      return nanos === undefined ? undefined : floorOf(nanos, unit);
    },
    limits: bits ? [0n, (1n << bits) - 1n] : [-greatest, greatest],
    spell(value) {
      if (family === 'date') return `toDate32(0) + ${value}`;
      if (type.kind === 'DateTime') return `toDateTime(${value})`;
      if (family === 'time')
        return castTo(`toDecimal64(${decimalText(value, digits)}, ${digits})`, { kind: 'Time64', precision: digits });
      return `fromUnixTimestamp64${TICK_NAMES[digits / 3]}(toInt64(${value * step}))`;
    },
  };
}

export function scaleOf(type: ChType, { kind }: NonNullable<Side['literal']>): Scale | undefined {
  if (type.kind === 'Int' || type.kind === 'Decimal') return kind === 'null' ? undefined : numberScale(type);
  return kind === 'string' && isTimeType(type) ? momentScale(type) : undefined;
}

function notOfType({ column, type }: Side, text: string): SluiceError {
  const subject = column === undefined ? 'an expression' : `column "${column}"`;
  const hint = "Write a number as 1234.5, and a date or a time as '2026-01-31 23:59:00'.";
  const message = `"${text}" cannot be compared with ${subject}, as it is not a value of ${printChType(bareType(type!))}.`;
  return new SluiceError('invalid_option', message, hint, { column, value: text });
}

/** The literal as a constant of the side's type, with the comparator under which that means the same. */
function onScale(left: Side, comparator: Comparator, text: string, scale: Scale): [Comparator, string] {
  const floor = scale.floor(text);
  if (!floor) throw notOfType(left, text);
  const [least, greatest] = scale.limits;
  if (floor.value < least) return [['!=', '>', '>='].includes(comparator) ? '>=' : '<', scale.spell(least)];
  if (floor.exact && floor.value <= greatest) return [comparator, scale.spell(floor.value)];
  // No value equals it, and none is above the greatest.
  const value = floor.value > greatest || ['=', '!='].includes(comparator) ? greatest : floor.value;
  return [['!=', '<', '<='].includes(comparator) ? '<=' : '>', scale.spell(value)];
}

const isFloat = ({ type }: Side): boolean => type !== undefined && chFamily(type) === 'float';

function assertFloat(side: Side, text: string): void {
  if (!scaled(text, 0) && !NOT_FINITE.test(text)) throw notOfType(side, text);
}

function asFloat(side: Side, other: Side): string {
  const { sql, type, literal } = side;
  if (literal && literal.kind !== 'null') {
    assertFloat(other, literal.text);
    return `to${bareType(other.type!).kind === 'Float32' ? 'Float32' : 'Float64'}(${quoteChString(literal.text)})`;
  }
  return type && bareType(type).kind === 'Decimal' ? `toFloat64(${toStringSql(sql, type)})` : sql;
}

/** NaN equals itself and is greater than any number. A file's statistics leave it out, and cannot be applied to this. */
function compareFloats(left: Side, comparator: Comparator, right: Side): string {
  const [a, b] = [asFloat(left, right), asFloat(right, left)];
  return `if(isNaN(${a}) OR isNaN(${b}), isNaN(${a}) ${comparator} isNaN(${b}), (${a}) ${comparator} (${b}))`;
}

/** The seconds since 1970 of a date, or of a timestamp whose days are those of UTC. */
function secondsOf({ sql, type }: Side): string | undefined {
  const bare = type && bareType(type);
  if (bare && chFamily(bare) === 'date') return secondsIn(sql, bare);
  const isUtc = bare?.kind === 'DateTime64' && /^(Etc\/)?UTC$/.test(bare.zone ?? 'UTC');
  return isUtc ? `toDecimal128(${sql}, 9)` : undefined;
}

function compareRecords(left: Side, right: Side): string | undefined {
  const fields = left.type && fieldsOf(left.type);
  if (!fields || fields.length !== right.items?.length) return undefined;
  const pairs = fields.map(
    ({ type }, at) => [{ sql: `tupleElement(${left.sql}, ${at + 1})`, type }, right.items![at]!] as const,
  );
  const exact = pairs.map(([field, item]) => exactComparison(field, '=', item));
  if (exact.every((sql) => sql === undefined)) return undefined;
  return pairs.map(([field, item], at) => `(${exact[at] ?? `${field.sql} = (${item.sql})`})`).join(' AND ');
}

/** Undefined where the engine's own comparison is right. */
export function exactComparison(left: Side, comparator: Comparator, right: Side): string | undefined {
  if (!left.type) return right.type && exactComparison(right, MIRRORED[comparator], left);
  const type = bareType(left.type);
  const scale = right.literal && scaleOf(type, right.literal);
  if (scale) {
    const [adjusted, constant] = onScale(left, comparator, right.literal!.text, scale);
    return adjusted === comparator && constant === right.sql ? undefined : `(${left.sql}) ${adjusted} ${constant}`;
  }
  const isNumeric = (side: Side): boolean => !side.type || ['number', 'float'].includes(chFamily(side.type));
  if ([left, right].some(isFloat) && [left, right].every(isNumeric)) return compareFloats(left, comparator, right);
  if (type.kind === 'UUID' && !['=', '!='].includes(comparator))
    return `toString(${left.sql}) ${comparator} toString(toUUID(${right.sql}))`;
  if (chFamily(type) === 'nested') {
    const same = ['=', '!='].includes(comparator) ? compareRecords(left, right) : undefined;
    return same && comparator === '!=' ? `NOT (${same})` : same;
  }
  const [a, b] = [secondsOf(left), secondsOf(right)];
  const differ =
    right.type && (chFamily(type) !== chFamily(right.type) || fractionDigits(type) !== fractionDigits(right.type));
  return a && b && differ ? `${a} ${comparator} ${b}` : undefined;
}

/** The keys that sort by a side, each but the last with its direction. Undefined where the engine's own order is right. */
export function exactOrder({ sql, type }: Side, direction: string): string | undefined {
  const family = type && chFamily(type);
  if (family === 'uuid') return `toString(${sql})`;
  // The engine puts NaN next to NULL.
  const isNextToLeast = /desc/i.test(direction) !== /first/i.test(direction);
  return family === 'float' && isNextToLeast ? `isNaN(${sql}) ${direction}, ${sql}` : undefined;
}

/** Adding zero makes -0 into 0. */
export function floatOf(text: string, type: ChType): number {
  const value = Number(text.replace(/inf(inity)?/i, 'Infinity'));
  return (type.kind === 'Float32' ? Math.fround(value) : value) + 0;
}

/** A list of constants, which unlike a chain of comparisons is quick at any length. */
function amongFloats(left: Side, type: ChType, texts: string[]): string {
  const values = texts.map((text) => {
    assertFloat(left, text);
    return floatOf(text, type);
  });
  const listed = values.map((value) => value.toExponential().replace('Infinity', 'inf'));
  return `if(isNaN(${left.sql}), ${Number(values.some(Number.isNaN))}, toFloat64(${left.sql}) + 0 IN (${listed.join(', ')}))`;
}

/** `left IN (items)`. Undefined where the engine's own is right. */
export function exactMembership(left: Side, items: Side[]): string | undefined {
  const type = left.type && bareType(left.type);
  if (!type || (fieldsOf(type) && !items[0]?.items)) return undefined;
  const texts = items.flatMap(({ literal }) => (literal && literal.kind !== 'null' ? [literal.text] : []));
  if (isFloat(left) && texts.length === items.length) return amongFloats(left, type, texts);
  const constants: string[] = [];
  const others: string[] = [];
  // In a list the engine reads a decimal's text itself, far sooner than it works out a cast.
  const asListed = type.kind === 'Decimal' && { spell: (value: bigint) => decimalText(value, type.scale) };
  for (const item of items) {
    const own = item.literal && scaleOf(type, item.literal);
    const scale = own && { ...own, ...asListed };
    const [comparator, constant] = scale ? onScale(left, '=', item.literal!.text, scale) : [];
    // The engine passes over a NULL in the list, which makes NOT IN true.
    const test =
      item.literal?.kind === 'null' ? 'NULL' : comparator === '=' ? undefined : exactComparison(left, '=', item);
    if (test) others.push(`(${test})`);
    else constants.push(constant ?? item.sql);
  }
  if (others.length === 0 && constants.every((constant, at) => constant === items[at]!.sql)) return undefined;
  return [...(constants.length > 0 ? [`(${left.sql}) IN (${constants.join(', ')})`] : []), ...others].join(' OR ');
}
