import { shapesOf } from '../../codec/geometry/rules.ts';
import { floatBits } from '../../codec/number/rules.ts';
import { textExportFit } from '../../codec/text/rules.ts';
import { TEXT_CAST_GUARDS } from '../../codec/time/rules.ts';
import { type ChFamily, chFamily } from '../../model/ch-family.ts';
import { fieldsOf, isFigure, itemOf } from '../../model/ch-nesting.ts';
import { bareType, type ChField, type ChType, isNullable, nullable } from '../../model/ch-type.ts';
import { printChType } from '../../model/ch-type-text.ts';
import type { FormatTraits } from '../../model/formats.ts';
import type { PgType } from '../../model/pg-type.ts';
import type { Fit } from '../../model/plan.ts';
import { isWireName, pgFamily, typeRule, type WireName } from '../families.ts';
import { quoteName } from '../names.ts';
import { parsePgType, withoutDomains } from '../pg-types.ts';

/** What the server sends for a column, and what each part of it becomes. */
export type Wire = {
  /** Whether the file can say that this part is NULL. */
  nullable: boolean;
} & (
  | { kind: 'scalar'; from: WireName; to: ChType }
  | { kind: 'array'; depth: number; element: Wire }
  | { kind: 'record'; fields: Wire[] }
  /** A record of two fields: the text of a value that the SQL could not reshape unchanged, and the value. */
  | { kind: 'guarded'; problem: string; isLoss: boolean; inner: Wire }
);

/** Wraps an SQL expression in another. */
type Select = (sql: string) => string;

/** How a PostgreSQL value gets to a ClickHouse type. */
export interface Route {
  /** The type in the file. */
  type: ChType;
  wire: Wire;
  /** Turns the value into what `wire` describes. Absent when it travels as it is. */
  select?: Select;
  /** Does the same to every element of an array, where one cast can. */
  selectAll?: Select;
  /** Why some values may not arrive unchanged. */
  risk?: { fit: 'may-not-fit' | 'loses-precision'; reason: string };
}

function selectOf(route: Route): Select {
  return route.select ?? ((sql) => sql);
}

/** `IS NULL` would also be true of a composite whose fields are all NULL. */
function unlessNull(sql: string, value: string): string {
  return `CASE WHEN num_nulls(${sql}) = 0 THEN ${value} END`;
}

/**
 * Lets the codec name the row of a value that does not meet `condition`. Such a value stops the job, and is not
 * reshaped, unless what becomes of it `isLoss` that can be accepted.
 */
function guarded(route: Route, condition: Select, problem: string, isLoss = false): Route {
  const { wire, type, risk } = route;
  const reshaped = selectOf(route);
  const value: Select = isLoss ? reshaped : (sql) => `CASE WHEN ${condition(sql)} THEN ${reshaped(sql)} END`;
  return {
    type,
    wire: { kind: 'guarded', nullable: wire.nullable, problem, isLoss, inner: { ...wire, nullable: true } },
    select: (sql) => unlessNull(sql, `ROW(CASE WHEN NOT (${condition(sql)}) THEN ${sql}::text END, ${value(sql)})`),
    risk,
  };
}

/** For each family of targets, the type to which the server casts text, so that the codec can read it. */
const READ_AS: Record<ChFamily, (to: ChType) => WireName | undefined> = {
  number: (to) => (to.kind === 'Bool' ? 'bool' : 'numeric'),
  float: (to) => (floatBits(to) === 32 ? 'float4' : 'float8'),
  string: () => 'text',
  date: () => 'timestamptz',
  timestamp: () => 'timestamptz',
  time: () => 'time',
  interval: () => 'interval',
  uuid: () => 'uuid',
  inet: () => 'inet',
  nested: (to) => shapesOf(to)[0],
  nothing: () => undefined,
  unsupported: () => undefined,
};

/** What the rule of `wire` says of values that are sent as it. They keep their modifiers unless they were cast. */
function exportFit(from: PgType, wire: WireName, to: ChType): Fit | undefined {
  if (from.kind === 'enum' && wire === 'text') return textExportFit(from, to);
  const sent = from.kind === 'base' && from.name === wire ? from : parsePgType(wire);
  return sent.kind === 'base' ? typeRule(sent)?.exportFit?.(sent, to) : undefined;
}

function riskOf(fit: Fit, from: PgType, to: ChType): Route['risk'] {
  if (fit === 'loses-precision') return { fit, reason: `${printChType(to)} is coarser than ${from.sql}.` };
  return fit === 'may-not-fit'
    ? { fit, reason: `${printChType(to)} does not hold every value of ${from.sql}.` }
    : undefined;
}

/** The type that the file gets for the one asked for, which has the same values. */
function writtenType(from: WireName, to: ChType, traits: FormatTraits): ChType {
  if (to.kind === 'Interval' && !traits.intervals) return { kind: 'Int', bits: 64, signed: true };
  if (to.meaning === 'binary' && !traits.binary) return { ...to, meaning: undefined };
  return from === 'bytea' ? { ...to, meaning: to.meaning ?? 'binary' } : to;
}

/** A PostGIS function, which lives in the schema of the type and may be outside the search path. */
export function postgisCall(geometry: PgType, name: string, sql: string): string {
  return `${geometry.sql.replace(/"?geometry"?(\(.*\))?$/, '')}${name}(${sql})`;
}

type Selects = Pick<Route, 'select' | 'selectAll'>;

function cast(name: string): Selects {
  return { select: (sql) => `${sql}::${name}`, selectAll: (sql) => `${sql}::${name}[]` };
}

/** A cast of `inet` to text would add a mask that its output function leaves out. */
const INET_AS_TEXT: Selects = {
  select: (sql) => `abbrev(${sql})`,
  selectAll: (sql) => `${sql}::text::text[]`,
};

/** `to` has no Nullable. Undefined when there is no such conversion. */
function scalarRoute(from: PgType, to: ChType, nullable: boolean, traits: FormatTraits): Route | undefined {
  // The engine's JSON type would drop nulls and refuse all but objects; as text the same document loses nothing.
  if (to.kind === 'JSON') return scalarRoute(from, { kind: 'String', meaning: 'json' }, nullable, traits);
  if (chFamily(to) === 'time' && !traits.times) return undefined;
  const name = from.kind === 'base' ? from.name : from.kind === 'enum' ? 'text' : from.kind;
  const isText = pgFamily(from) === 'text';
  const isEnum = from.kind === 'enum';
  const via = (wire: WireName, selects?: Selects): Route | undefined => {
    const fit = exportFit(from, wire, to);
    if (!fit) return undefined;
    // The server may be unable to read text as another type.
    const mayBeRefused = fit === 'exact' && isText && wire !== name && wire !== 'text';
    return {
      type: writtenType(wire, to, traits),
      wire: { kind: 'scalar', nullable, from: wire, to },
      risk: riskOf(mayBeRefused ? 'may-not-fit' : fit, from, to),
      ...selects,
    };
  };

  if (to.meaning === 'wkb') return via('bytea', { select: (sql) => postgisCall(from, 'ST_AsBinary', sql) });
  if (to.meaning === 'json' && pgFamily(from) !== 'json' && name !== 'numeric')
    return isText || isEnum ? via('text', cast('text')) : via('json', { select: (sql) => `to_json(${sql})` });
  const direct = isWireName(name) && (name !== 'bytea' || traits.binary) && via(name);
  if (direct) return direct;
  const readAs = READ_AS[chFamily(to)](to);
  if (readAs === 'text') return via('text', name === 'inet' ? INET_AS_TEXT : cast('text'));
  if (name === 'money') return via('numeric', cast('numeric'));
  const route = isText && readAs ? via(readAs, cast(readAs)) : undefined;
  const guards = (readAs && TEXT_CAST_GUARDS[readAs]) ?? [];
  return route && guards.reduce((inner, { holds, problem, isLoss }) => guarded(inner, holds, problem, isLoss), route);
}

type ArrayType = PgType & { kind: 'array' };
type TupleType = ChType & { fields: ChField[] };

/** The type asked for, without its wrappers. */
interface Target {
  type: ChType;
  nullable: boolean;
  traits: FormatTraits;
}

/** What a list is a list of. The points of a path do not count: PostgreSQL has no array of them. */
function elementOf(type: ChType): ChType | undefined {
  return isFigure(type) ? undefined : itemOf(type);
}

/** The list with `item` in place of what lies `depth` levels down. */
function withItem(list: ChType, depth: number, item: ChType): ChType {
  if (depth === 0) return item;
  if (list.kind === 'Array') return { kind: 'Array', item: withItem(bareType(list.item), depth - 1, item) };
  const pair = bareType(item);
  if (pair.kind !== 'Tuple' || list.kind === 'Geo') return list;
  if (list.kind === 'Map') return { kind: 'Map', key: pair.fields[0]!.type, value: pair.fields[1]!.type };
  return { kind: 'Array', item };
}

/** A tuple from parts of one value: `part(sql, index)` picks each. */
function tupleRoute(types: PgType[], part: (sql: string, index: number) => string, target: Target): Route | undefined {
  const { fields } = target.type as TupleType;
  const routes = fields.flatMap((field, index) => routeOf(types[index]!, field.type, target.traits) ?? []);
  if (routes.length < fields.length) return undefined;
  return {
    type: { kind: 'Tuple', fields: fields.map(({ name }, index) => ({ name, type: routes[index]!.type })) },
    wire: { kind: 'record', nullable: target.nullable, fields: routes.map((route) => route.wire) },
    select: (sql) => `ROW(${routes.map((route, index) => selectOf(route)(part(sql, index))).join(', ')})`,
    risk: routes.find((route) => route.risk)?.risk,
  };
}

function compositeRoute({ fields }: PgType & { kind: 'composite' }, target: Target): Route | undefined {
  if (target.type.kind !== 'Tuple' || target.type.fields.length !== fields.length) return undefined;
  const types = fields.map((field) => field.type);
  const field = (sql: string, index: number): string => `(${sql}).${quoteName(fields[index]!.name)}`;
  const route = tupleRoute(types, field, target);
  if (!route) return undefined;
  const row = selectOf(route);
  const asItIs = row('') === `ROW(${fields.map((_, index) => field('', index)).join(', ')})`;
  return { ...route, select: asItIs ? undefined : (sql) => unlessNull(sql, row(sql)) };
}

/** A tuple from an array with one element for each field. */
function arrayAsTuple(from: ArrayType, target: Target): Route | undefined {
  const count = (target.type as TupleType).fields.length;
  const route = tupleRoute(Array(count).fill(from.element), (sql, index) => `(${sql})[${index + 1}]`, target);
  const fits: Select = (sql) => `coalesce(array_dims(${sql}) = '[1:${count}]', false)`;
  return route && guarded(route, fits, `does not have exactly ${count} elements`);
}

/** A Map or a list of tuples from a two-dimensional array with one row for each. */
function arrayAsRows(from: ArrayType, item: TupleType, target: Target): Route | undefined {
  const count = item.fields.length;
  const cell = (sql: string, index: number): string => `(${sql})[line][${index + 1}]`;
  const row = tupleRoute(Array(count).fill(from.element), cell, { ...target, type: item, nullable: false });
  if (!row) return undefined;
  const route: Route = {
    type: withItem(target.type, 1, row.type),
    wire: { kind: 'array', nullable: target.nullable, depth: 1, element: row.wire },
    select: (sql) => `ARRAY(SELECT ${selectOf(row)(sql)} FROM generate_subscripts(${sql}, 1) AS line)`,
    risk: row.risk,
  };
  const fits: Select = (sql) => `coalesce(array_dims(${sql}) ~ '^[[]1:[0-9]+][[]1:${count}]$', true)`;
  return guarded(route, fits, `does not have rows of exactly ${count} elements`);
}

function listRoute(item: Route, depth: number, target: Target): Route | undefined {
  const route: Route = {
    type: withItem(target.type, depth, item.type),
    wire: { kind: 'array', nullable: target.nullable, depth, element: item.wire },
    select: item.selectAll,
    risk: item.risk,
  };
  const { select } = item;
  if (!select || item.selectAll) return route;
  if (depth > 1) return undefined;
  return guarded(
    { ...route, select: (sql) => `ARRAY(SELECT ${select('item')} FROM (SELECT unnest(${sql}) AS item) AS items)` },
    (sql) => `coalesce(array_ndims(${sql}) = 1 AND array_lower(${sql}, 1) = 1, true)`,
    'is not a list of one dimension that starts at 1',
  );
}

function arrayRoute(from: ArrayType, target: Target): Route | undefined {
  if (target.type.kind === 'Tuple') return arrayAsTuple(from, target);
  const first = elementOf(target.type);
  for (let depth = 1, item = first; item; depth++, item = elementOf(item)) {
    const route = routeOf(from.element, item, target.traits, target.type.kind === 'Array');
    // Text casts to a geometric type too, but a Map of text pairs is the documented reading.
    if (route && !(route.select && route.wire.kind === 'scalar' && bareType(item).kind === 'Tuple')) {
      return listRoute(route, depth, target);
    }
  }
  const row = first && bareType(first);
  return row?.kind === 'Tuple' ? arrayAsRows(from, row, target) : undefined;
}

/** ClickHouse cannot spell a NULL list, so lists and structs may be NULL wherever the format allows. */
function mayBeNull(to: ChType, traits: FormatTraits, nullInSource: boolean): boolean {
  if (fieldsOf(to)) return traits.nullStructs && nullInSource;
  return itemOf(to) ? traits.nullLists && nullInSource : isNullable(to);
}

/** Undefined when there is no conversion between the two types. */
export function routeOf(source: PgType, to: ChType, traits: FormatTraits, nullInSource = true): Route | undefined {
  const from = withoutDomains(source);
  const target = { type: bareType(to), nullable: mayBeNull(to, traits, nullInSource), traits };
  const route =
    scalarRoute(from, target.type, target.nullable, traits) ??
    (from.kind === 'array' ? arrayRoute(from, target) : undefined) ??
    (from.kind === 'composite' ? compositeRoute(from, target) : undefined);
  return route && { ...route, type: target.nullable ? nullable(route.type) : route.type };
}
