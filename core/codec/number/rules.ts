import { isNumber } from '../../model/ch-family.ts';
import { bareType, type ChType } from '../../model/ch-type.ts';
import type { PgBaseType } from '../../model/pg-type.ts';
import {
  EXACT,
  type Loss,
  losesPrecision,
  mayNotFit,
  mustParse,
  outOfRange,
  spellType,
  type TypeRule,
  type Verdict,
} from '../rules.ts';

/**
 * The rules for numbers, whichever way they go and whether they come as text or typed:
 *
 * - A value that is out of range once rounded always stops the job. So does one that a float would make zero.
 * - Digits that an integer or a decimal has no room for are loss. Halves go away from zero, as in PostgreSQL; as
 *   there too, a float's halves go to the even integer.
 * - A float is its exact value as an integer, and the shortest digits that identify it as a decimal.
 * - The nearest float of 32 or 64 bits is not loss, though the planners point it out. The nearest BFloat16 is loss.
 * - A number other than 0 and 1 in a boolean is loss, and becomes true.
 */

/** The types that hold a number, on either side of a conversion. */
type NumberType = PgBaseType | ChType;

/** An integer or a decimal, whose values are `least / 10^scale` to `greatest / 10^scale`. The scale may be negative. */
export interface FixedPoint {
  type: NumberType;
  isInteger: boolean;
  scale: number;
  least: bigint;
  greatest: bigint;
}

/** `unscaled / 10^scale`. */
export interface Decimal {
  unscaled: bigint;
  scale: number;
}

/** The types that PostgreSQL sends as an integer. */
export const INTEGER_FORMS = {
  bool: { bits: 8, signed: false },
  int2: { bits: 16, signed: true },
  int4: { bits: 32, signed: true },
  int8: { bits: 64, signed: true },
  oid: { bits: 32, signed: false },
  xid: { bits: 32, signed: false },
  cid: { bits: 32, signed: false },
  xid8: { bits: 64, signed: false },
  oid8: { bits: 64, signed: false },
} as const;
export type IntegerName = keyof typeof INTEGER_FORMS;

function isIntegerName(name: string): name is IntegerName {
  return Object.hasOwn(INTEGER_FORMS, name);
}

const POWERS = Array.from({ length: 80 }, (_, exponent) => 10n ** BigInt(exponent));
const powerOfTen = (exponent: number): bigint => POWERS[exponent] ?? 10n ** BigInt(exponent);

function integer(type: NumberType, { bits, signed }: { bits: number; signed: boolean }): FixedPoint {
  const count = 1n << BigInt(bits);
  const least = signed ? -count / 2n : 0n;
  return { type, isInteger: true, scale: 0, least, greatest: least + count - 1n };
}

function decimal(type: NumberType, precision: number, scale: number): FixedPoint {
  const greatest = powerOfTen(precision) - 1n;
  return { type, isInteger: false, scale, least: -greatest, greatest };
}

function isBoolean(type: NumberType): boolean {
  return type.kind === 'base' ? type.name === 'bool' : type.kind === 'Bool';
}

/** Undefined for a type that is no float. */
export function floatBits(type: NumberType): 16 | 32 | 64 | undefined {
  const name = type.kind === 'base' ? type.name : type.kind;
  if (name === 'float8' || name === 'Float64') return 64;
  if (name === 'float4' || name === 'Float32') return 32;
  return name === 'BFloat16' ? 16 : undefined;
}

/** Whether the type has a fixed scale and range, which floats and a plain `numeric` lack. */
export function isFixedPoint(type: NumberType): boolean {
  return !floatBits(type) && !(type.kind === 'base' && type.name === 'numeric' && type.precision === undefined);
}

/** A boolean is 0 or 1, and a time or an interval is its count of units. */
export function fixedPoint(type: NumberType): FixedPoint {
  if (isBoolean(type)) return integer(type, { bits: 1, signed: false });
  if (type.kind === 'base') {
    return isIntegerName(type.name)
      ? integer(type, INTEGER_FORMS[type.name])
      : decimal(type, type.precision ?? 0, type.scale ?? 0);
  }
  if (type.kind === 'Decimal') return decimal(type, type.precision, type.scale);
  return integer(type, type.kind === 'Int' ? type : INTEGER_FORMS.int8);
}

/** The least and greatest value, without its decimal point. */
export function limitsOf(type: NumberType): [bigint, bigint] {
  const { least, greatest } = fixedPoint(type);
  return [least, greatest];
}

/** The least and greatest whole part of the type's values. */
export function wholeRange(type: NumberType): [bigint, bigint] {
  const { least, greatest, scale } = fixedPoint(type.kind === 'base' ? type : bareType(type));
  const unit = powerOfTen(Math.abs(scale));
  return scale < 0 ? [least * unit, greatest * unit] : [least / unit, greatest / unit];
}

const DECIMAL_NOTATION = /^([+-]?(?=\.?\d)\d*)(?:\.(\d*))?(?:e([+-]?\d{1,4}))?$/i;

/** Undefined for NaN, the infinities and anything else that is not in decimal notation. */
export function parseDecimal(text: string): Decimal | undefined {
  const [, whole, fraction = '', exponent = '0'] = DECIMAL_NOTATION.exec(text) ?? [];
  return whole === undefined
    ? undefined
    : { unscaled: BigInt(whole + fraction), scale: fraction.length - Number(exponent) };
}

/** The number times `10^wanted`, with halves rounded away from zero. */
export function rescale({ unscaled, scale }: Decimal, wanted: number): { value: bigint; exact: boolean } {
  if (scale === wanted) return { value: unscaled, exact: true };
  const unit = powerOfTen(Math.abs(scale - wanted));
  if (scale < wanted) return { value: unscaled * unit, exact: true };
  const rest = unscaled % unit;
  return { value: unscaled / unit + (2n * rest) / unit, exact: rest === 0n };
}

/** Does that for a number in decimal notation. */
export function scaled(text: string, wanted: number): ReturnType<typeof rescale> | undefined {
  const number = parseDecimal(text);
  return number && rescale(number, wanted);
}

/** Range comes before loss, so that nobody is asked to accept a loss that would not help. */
function checkRounded(value: bigint, exact: boolean, target: FixedPoint, loss: Loss, exactType: string): bigint {
  if (value < target.least || value > target.greatest) {
    outOfRange(target.type, target.isInteger && exact && BigInt.asIntN(64, value) === value ? 'bigint' : 'numeric');
  }
  if (!exact) loss.accept(`would be rounded by ${spellType(target.type)}`, exactType);
  return value;
}

/** The number as the target holds it: times `10^scale`. */
export function toFixedPoint(number: Decimal, target: FixedPoint, loss: Loss): bigint {
  const { value, exact } = rescale(number, target.scale);
  return checkRounded(value, exact, target, loss, 'numeric');
}

export function floatToInteger(float: number, target: FixedPoint, loss: Loss): bigint {
  if (!Number.isFinite(float)) outOfRange(target.type, 'double precision');
  const nearest = Math.round(float);
  const whole = nearest - float === 0.5 && nearest % 2 !== 0 ? nearest - 1 : nearest;
  return checkRounded(BigInt(whole), whole === float, target, loss, 'double precision');
}

export function toBoolean(whole: number, loss: Loss): boolean {
  if (whole !== 0 && whole !== 1) loss.accept('is neither 0 nor 1, and would become true', 'numeric');
  return whole !== 0;
}

/** Gives back `float`, which is the nearest to a finite number other than zero, if that is within the target's range. */
export function checkFloat(float: number, target: NumberType, betterType = 'numeric'): number {
  return float === 0 || !Number.isFinite(float) ? outOfRange(target, betterType) : float;
}

/** A double's own NaN, infinities and zeros stay as they are. */
export function doubleToSingle(double: number, target: NumberType): number {
  const single = Math.fround(double);
  return single === double || Number.isNaN(double) ? single : checkFloat(single, target, 'double precision');
}

/** Whether the double lies just halfway between two floats of 32 bits. */
export function isBetweenSingles(double: number): boolean {
  const single = Math.fround(double);
  const other = 2 * double - single;
  return single !== double && Number.isFinite(single) && Math.fround(other) === other;
}

/**
 * The float of 32 bits that is nearest to a decimal, whose nearest double is given. Rounding twice goes wrong where
 * the double lies just halfway between two floats, and only then are the decimal's `digits` asked for.
 */
export function nearestSingle(double: number, digits: () => string): number {
  const single = Math.fround(double);
  if (!isBetweenSingles(double)) return single;
  const other = 2 * double - single;
  const significant = (text: string): string => text.replace(/e.*|\D/g, '').replace(/^0+|0+$/g, '');
  const [written, halfway] = [significant(digits()), significant(double.toExponential(100))];
  if (written === halfway) return single;
  return written > halfway === Math.abs(other) > Math.abs(single) ? other : single;
}

/** How many decimal digits always come back from a float of so many bits. */
export const FLOAT_DIGITS = { 16: 2, 32: 6, 64: 15 };

function numberFit(source: NumberType, target: NumberType): Verdict | undefined {
  const name = spellType(target);
  const from = isFixedPoint(source) ? fixedPoint(source) : undefined;
  const bits = floatBits(target);
  if (bits) {
    const exact = from
      ? String(from.greatest).length - Math.min(from.scale, 0) <= FLOAT_DIGITS[bits]
      : (floatBits(source) ?? Infinity) <= bits;
    return exact ? EXACT : losesPrecision(`Each value becomes the nearest ${name}.`);
  }
  if (!isFixedPoint(target)) return EXACT;
  const { isInteger, scale, greatest: limit } = fixedPoint(target);
  if (!from || from.scale > scale) {
    if (isBoolean(target)) return undefined;
    return losesPrecision(isInteger ? `${name} keeps no fraction.` : `${name} keeps ${scale} digits after the point.`);
  }
  const [least] = wholeRange(source);
  const [floor, ceiling] = wholeRange(target);
  if (least >= floor && rescale({ unscaled: from.greatest, scale: from.scale }, scale).value <= limit) return EXACT;
  if (isBoolean(target)) return losesPrecision('Only 0 and 1 are booleans; any other number would become true.');
  return mayNotFit(
    isInteger
      ? `${name} holds ${floor} to ${ceiling}.`
      : `${name} holds ${String(limit).length - scale} digits before the point.`,
  );
}

const anyNumber = {
  importFit: (source, target) => (isNumber(source) ? numberFit(source, target) : undefined),
  exportFit: (source, target) => (isNumber(target) ? numberFit(source, target)?.fit : undefined),
} satisfies Partial<TypeRule>;

/** An integer may also be the count of an interval's units, and a `bigint` that of a time's ticks. */
const anyInteger = {
  family: 'integer',
  importFit(source, target) {
    if (isNumber(source) || source.kind === 'Interval') return numberFit(source, target);
    if (target.name !== 'int8' || !('precision' in source)) return undefined;
    return { fit: 'exact', reason: `Each value becomes its count of ticks, ${10 ** source.precision} to a second.` };
  },
  exportFit: (source, target) =>
    isNumber(target) || target.kind === 'Interval' ? numberFit(source, target)?.fit : undefined,
} as const satisfies TypeRule;

export const NUMBER_TYPES = {
  bool: { family: 'bool', ...anyNumber },
  int2: anyInteger,
  int4: anyInteger,
  int8: anyInteger,
  oid: anyInteger,
  xid8: anyInteger,
  oid8: anyInteger,
  xid: { family: 'integer', importFit: anyInteger.importFit },
  cid: { family: 'integer', importFit: anyInteger.importFit },
  float4: { family: 'float', ...anyNumber },
  float8: { family: 'float', ...anyNumber },
  numeric: {
    family: 'numeric',
    importFit: anyNumber.importFit,
    exportFit: (source, target) => (target.kind === 'String' ? 'exact' : anyNumber.exportFit(source, target)),
  },
  money: { family: 'other', importFit: (_source, target) => mustParse(target) },
} as const satisfies Record<string, TypeRule>;
