/** The ClickHouse type that a column gets by default in a format, and the ones to offer. */

import { chFamily } from '../../model/ch-family.ts';
import { type ChType, INTERVAL_UNITS, nullable, nullableIf } from '../../model/ch-type.ts';
import { parseChType, spellChoice } from '../../model/ch-type-text.ts';
import { type FormatTraits, traitsOf } from '../../model/formats.ts';
import type { PgColumn, PgType } from '../../model/pg-type.ts';
import type { Suggestion, TypeChoice } from '../column-choices.ts';
import { nearestIcebergType } from '../iceberg-types.ts';
import { declaredDigits, documentedChType } from '../pg-to-ch.ts';
import { losesZeros, type Measure } from './measure.ts';
import { routeOf } from './route.ts';

/** Its type has no Nullable. */
type Choice = Suggestion<ChType>;

export interface ChTypeRules {
  traits: FormatTraits;
  /** Whether the job's zone is UTC, so that a `timestamp` keeps its reading. */
  utc: boolean;
  /** As in `TargetLayout`. */
  keepsZeros?: boolean;
}

const STRING: ChType = { kind: 'String' };
export const USUAL_DIGITS = 38;
/** Of those 38 digits, it leaves 20 before the point, which hold any 64-bit integer. */
const USUAL_SCALE = 18;

const AS_PRINTED = 'so the values are written as PostgreSQL prints them.';

function asText(why: string): Choice {
  return { type: STRING, reason: `${why}, ${AS_PRINTED}` };
}

/**
 * The decimal of this precision for a `numeric` that declares none so small, if it holds their digits before and after
 * the point. Its scale follows the values only where it must: readers cast every file to the first one's scale.
 */
export function decimalFor(
  whole: number,
  needed: number,
  precision: number,
  declared = USUAL_SCALE,
): Choice | undefined {
  if (whole + needed > precision) return undefined;
  const usual = precision > USUAL_DIGITS ? USUAL_DIGITS : Math.min(declared, USUAL_SCALE);
  const scale = Math.min(Math.max(usual, needed), precision - whole);
  const need = scale > usual ? `${needed} digits after the point` : `${whole} digits before the point`;
  const reason = `A value has ${need}. Read this file apart from those with the usual scale of ${usual}, or cast them alike.`;
  return { type: { kind: 'Decimal', precision, scale }, reason: scale === usual ? undefined : reason };
}

function numericType(type: PgType, { traits, keepsZeros }: ChTypeRules, measure?: Measure): Choice {
  const declared = declaredDigits(type);
  if (declared && declared.precision <= traits.decimalDigits) return { type: { kind: 'Decimal', ...declared } };
  if (traits.decimalDigits === 0) return asText(`${traits.name} has no decimals`);
  if (traits.spellsNumbers) {
    const meaning = traits.embedsJson ? 'json' : undefined;
    return { type: { kind: 'String', meaning }, reason: 'Each value is written with its own digits.' };
  }
  const { largest = '0', scale: measuredScale = '0' } = measure ?? {};
  if (!/^\d/.test(largest)) return asText('The column holds NaN or an infinity, which no decimal does');
  const whole = largest.replace(/^0|\..*/g, '').length;
  const scale = Number(measuredScale);
  const { name, decimalDigits: precision } = traits;
  const decimal = decimalFor(whole, scale, precision, declared?.scale);
  if (!decimal) return asText(`The values need ${whole + scale} digits, and readers of ${name} keep ${precision}`);
  if (traits.tightDecimals) return { type: measure?.scale ? { kind: 'Decimal', precision, scale } : decimal.type };
  if (keepsZeros && measure && !declared && (!traits.recordsTypes || losesZeros(measure)))
    return asText(`A decimal in ${name} would not give each number back with the zeros at its end`);
  if (decimal.reason || precision > USUAL_DIGITS) return decimal;
  const reason = `Readers of ${name} keep ${precision} digits. The scale differs only if a value needs it, and the result then says so.`;
  return { ...decimal, reason };
}

/** Why the format cannot hold a documented type, if it cannot. */
function lackOf(type: ChType, { times, calendar, uuids, shapes }: FormatTraits): string | false {
  const family = chFamily(type);
  return (
    (family === 'time' && !times && 'has no type for a time of day') ||
    ((family === 'date' || family === 'timestamp') && calendar === 'none' && 'does not keep every date and time') ||
    (family === 'uuid' && !uuids && 'has no type for a UUID') ||
    (family === 'nested' && !shapes && 'has no geometric types')
  );
}

function baseType(type: PgType & { kind: 'base' }, rules: ChTypeRules, measure?: Measure): Choice {
  const { traits } = rules;
  if (type.name === 'numeric') return numericType(type, rules, measure);
  if (type.name === 'json' || type.name === 'jsonb') return { type: { kind: 'String', meaning: 'json' } };
  if (type.name === 'bytea' && !traits.binary) return asText(`${traits.name} cannot hold raw bytes`);
  if (type.name === 'geometry' && traits.geometry) {
    const srid = Number(measure?.srid ?? 0);
    if (srid + Number(measure?.leastSrid ?? 0) !== 0) return asText('GeoParquet has one SRID for a column');
    const reason = 'Written as well-known binary, for GeoParquet.';
    return { type: { kind: 'String', meaning: 'wkb', srid: srid || undefined }, reason };
  }
  const documented = documentedChType(type);
  const lack = lackOf(documented, traits);
  if (lack) return asText(`${traits.name} ${lack}`);
  if (type.name !== 'timestamp' || !traits.zoneless || !rules.utc) return { type: documented };
  return { type: { ...documented, meaning: 'zoneless' }, reason: 'Marked as having no time zone.' };
}

/** GeoParquet describes only whole columns, so a geometry inside one would lose its SRID. */
function forParts(rules: ChTypeRules): ChTypeRules {
  return { ...rules, traits: { ...rules.traits, geometry: false } };
}

function arrayType(type: PgType & { kind: 'array' }, rules: ChTypeRules, measure?: Measure): Choice {
  const { traits } = rules;
  if (!traits.lists) return asText(`${traits.name} has no lists`);
  if (measure?.shifted === '1') return asText('An array has subscripts that do not start at 1');
  const depth = Number(measure?.deepest ?? Math.max(type.dimensions, 1));
  if (-Number(measure?.shallowest ?? -depth) !== depth)
    return asText('The arrays differ in their number of dimensions');
  const item = defaultChType(type.element, forParts(rules), measure?.parts[0]);
  let chosen = nullableIf(traits.nullItems, item.type);
  for (let level = 0; level < depth; level++) chosen = { kind: 'Array', item: chosen };
  const deeper = depth !== Math.max(type.dimensions, 1) ? `The arrays have ${depth} dimensions.` : undefined;
  return { type: chosen, reason: item.reason ?? deeper };
}

function compositeType(type: PgType & { kind: 'composite' }, rules: ChTypeRules, measure?: Measure): Choice {
  if (!rules.traits.structs || type.fields.length === 0) return { type: STRING };
  const choices = type.fields.map((field, at) => defaultChType(field.type, forParts(rules), measure?.parts[at]));
  const fields = type.fields.map(({ name }, at) => ({ name, type: nullable(choices[at]!.type) }));
  const whyText = choices.find((choice) => choice.reason?.endsWith(AS_PRINTED))?.reason;
  return { type: { kind: 'Tuple', fields }, reason: whyText ?? 'A struct keeps the names and types of the fields.' };
}

/** The documented type, unless the format or the measured values call for another that loses nothing. */
export function defaultChType(type: PgType, rules: ChTypeRules, measure?: Measure): Choice {
  switch (type.kind) {
    case 'base': {
      const choice = baseType(type, rules, measure);
      return rules.traits.icebergTypes ? { ...choice, type: nearestIcebergType(choice.type) } : choice;
    }
    case 'domain':
      return defaultChType(type.base, rules, measure);
    case 'enum':
      return { type: STRING };
    case 'array':
      return arrayType(type, rules, measure);
    case 'composite':
      return compositeType(type, rules, measure);
  }
}

const CANDIDATES = [
  ...['String', 'JSON', 'Bool', 'Int8', 'Int16', 'Int32', 'Int64', 'UInt8', 'UInt16', 'UInt32', 'UInt64'],
  ...['Float32', 'Float64', 'Decimal(18, 2)', 'Decimal(38, 9)', 'UUID', 'IPv4', 'IPv6', 'Date32', 'DateTime'],
  ...["DateTime64(3, 'UTC')", "DateTime64(6, 'UTC')", "DateTime64(9, 'UTC')", 'Time64(3)', 'Time64(6)'],
  ...INTERVAL_UNITS.map((unit) => `Interval${unit}`),
  ...['Array(Nullable(String))', 'Map(String, Nullable(String))'],
];

/** The types that the window offers for a column. `additional` ones hold every value. */
export function chTypeChoices(column: PgColumn, format: string): TypeChoice[] {
  const traits = traitsOf(format);
  const chosen = defaultChType(column.type, { traits, utc: true });
  const usual = spellChoice(routeOf(column.type, chosen.type, traits)?.type ?? chosen.type);
  const others = CANDIDATES.filter((type) => type !== usual).flatMap((type): TypeChoice[] => {
    const route = routeOf(column.type, parseChType(type), traits);
    if (!route || (usual.includes('BLOB') && spellChoice(route.type) === usual)) return [];
    const parsed = route.select !== undefined && type !== 'String';
    return [{ type, group: route.risk || parsed ? 'other' : 'additional', note: route.risk?.reason }];
  });
  return [{ type: usual, group: 'default', note: chosen.reason }, ...others];
}
