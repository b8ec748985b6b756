import { bareType, type ChField, type ChType, type GeoName } from '../model/ch-type.ts';
import type { PgType } from '../model/pg-type.ts';
import { isNumber, pgFamily } from './families.ts';
import { withoutDomains } from './pg-types.ts';

const GEO_ITEMS: Record<Exclude<GeoName, 'Point'>, GeoName> = {
  Ring: 'Point',
  LineString: 'Point',
  MultiLineString: 'LineString',
  Polygon: 'Ring',
  MultiPolygon: 'Polygon',
};

const COORDINATE: ChField = { name: '', type: { kind: 'Float64' } };

/** The type of the items, for a type whose values are lists. */
export function itemOf(wrapped: ChType): ChType | undefined {
  const type = bareType(wrapped);
  switch (type.kind) {
    case 'Array':
      return type.item;
    case 'Nested':
      return { kind: 'Tuple', fields: type.fields };
    case 'Map':
      return { kind: 'Tuple', fields: (['key', 'value'] as const).map((name) => ({ name, type: type[name] })) };
    case 'Geo':
      return type.name === 'Point' ? undefined : { kind: 'Geo', name: GEO_ITEMS[type.name] };
    default:
      return undefined;
  }
}

/** The fields, for a type whose values are records. */
export function fieldsOf(wrapped: ChType): ChField[] | undefined {
  const type = bareType(wrapped);
  if (type.kind === 'Tuple') return type.fields;
  return type.kind === 'Geo' && type.name === 'Point' ? [COORDINATE, COORDINATE] : undefined;
}

/** The types directly inside a list or a record. */
export function partsOf(type: ChType): ChType[] {
  const item = itemOf(type);
  return item ? [item] : (fieldsOf(type) ?? []).map((field) => field.type);
}

/** Point, Ring and LineString: the geo types that are one value in PostgreSQL. */
export function isFigure(wrapped: ChType): boolean {
  const type = bareType(wrapped);
  return type.kind === 'Geo' && ['Point', 'Ring', 'LineString'].includes(type.name);
}

type Shape = (type: ChType) => boolean;

const recordOf =
  (...shapes: Shape[]): Shape =>
  (type) => {
    const fields = fieldsOf(type);
    return fields?.length === shapes.length && fields.every((field, index) => shapes[index]!(field.type));
  };
const point = recordOf(isNumber, isNumber);
const points: Shape = (type) => point(itemOf(type) ?? { kind: 'Nothing' });

const GEOMETRIC_SHAPES: Record<string, Shape> = {
  point,
  lseg: points,
  path: points,
  polygon: points,
  box: recordOf(point, point),
  circle: recordOf(point, isNumber),
  line: recordOf(isNumber, isNumber, isNumber),
};

/** Whether the source's values are laid out as those of a geometric type are, whatever the source calls them. */
export function hasShapeOf(source: ChType, declared: PgType): boolean {
  const target = withoutDomains(declared);
  return target.kind === 'base' && pgFamily(target) === 'geometric' && GEOMETRIC_SHAPES[target.name]!(source);
}

/** How a nested value lies in an array. */
export interface Arrangement {
  /** How many levels of lists become dimensions. */
  levels: number;
  /** What is found below them. */
  leaf: ChType;
  /** Set when the leaf is a record whose fields make one more dimension. */
  spread?: ChField[];
}

export function arrange(source: ChType, element: PgType, dimensions: number): Arrangement {
  const family = pgFamily(element);
  const isElement = (type: ChType, levels: number): boolean => {
    if (family === 'geometric') return hasShapeOf(type, element);
    if (family === 'json' || family === 'array') return levels >= Math.max(dimensions, 1);
    return isFigure(type) && family === 'text';
  };
  let levels = 0;
  let leaf = source;
  for (let item = itemOf(leaf); item && !isElement(leaf, levels); item = itemOf(leaf)) {
    leaf = item;
    levels++;
  }
  const whole = levels > 0 && (family === 'composite' || isElement(leaf, levels));
  return { levels, leaf, spread: whole ? undefined : fieldsOf(leaf) };
}

/** The type with each type directly inside it replaced. */
export function mapParts(type: ChType, map: (part: ChType, index: number) => ChType): ChType {
  if ('inner' in type) return { ...type, inner: map(type.inner, 0) };
  if ('fields' in type)
    return { ...type, fields: type.fields.map((field, at) => ({ ...field, type: map(field.type, at) })) };
  if (type.kind === 'Map') return { ...type, key: map(type.key, 0), value: map(type.value, 1) };
  return type.kind === 'Array' ? { ...type, item: map(type.item, 0) } : type;
}

/** The type with every type in it changed, innermost first. */
export function mapDeep(type: ChType, change: (type: ChType) => ChType): ChType {
  return change(mapParts(type, (part) => mapDeep(part, change)));
}

/** Whether the type, or any type in it, passes the test. */
export function holds(type: ChType, test: (type: ChType) => boolean): boolean {
  return test(bareType(type)) || partsOf(type).some((part) => holds(part, test));
}
