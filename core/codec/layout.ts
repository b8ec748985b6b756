import type { ChType, GeoName } from '../model/ch-type.ts';
import { SluiceError } from '../model/errors.ts';

/** How a type's values lie in a Vector. */
export type Layout =
  | { kind: 'fixed'; width: number }
  | { kind: 'string' }
  | { kind: 'array'; item: ChType }
  | { kind: 'tuple'; fields: ChType[] };

const GEO_ITEMS: Record<Exclude<GeoName, 'Point'>, GeoName> = {
  Ring: 'Point',
  LineString: 'Point',
  MultiLineString: 'LineString',
  Polygon: 'Ring',
  MultiPolygon: 'Polygon',
};

const WIDTHS = {
  Bool: 1,
  Nothing: 1,
  BFloat16: 2,
  Date: 2,
  Float32: 4,
  Date32: 4,
  DateTime: 4,
  Time: 4,
  IPv4: 4,
  Float64: 8,
  DateTime64: 8,
  Time64: 8,
  Interval: 8,
  UUID: 16,
  IPv6: 16,
} as const;

function decimalWidth(precision: number): number {
  if (precision <= 9) return 4;
  if (precision <= 18) return 8;
  return precision <= 38 ? 16 : 32;
}

/** Looks through Nullable and the other wrappers. */
export function layoutOf(type: ChType): Layout {
  switch (type.kind) {
    case 'Nullable':
    case 'LowCardinality':
    case 'SimpleAggregateFunction':
      return layoutOf(type.inner);
    case 'String':
    case 'JSON':
      return { kind: 'string' };
    case 'Int':
    case 'Enum':
      return { kind: 'fixed', width: type.bits / 8 };
    case 'Decimal':
      return { kind: 'fixed', width: decimalWidth(type.precision) };
    case 'FixedString':
      return { kind: 'fixed', width: type.length };
    case 'Array':
      return { kind: 'array', item: type.item };
    case 'Nested':
      return { kind: 'array', item: { kind: 'Tuple', fields: type.fields } };
    case 'Map':
      return {
        kind: 'array',
        item: {
          kind: 'Tuple',
          fields: [
            { name: 'key', type: type.key },
            { name: 'value', type: type.value },
          ],
        },
      };
    case 'Tuple':
      return { kind: 'tuple', fields: type.fields.map((field) => field.type) };
    case 'Geo':
      if (type.name === 'Point') return { kind: 'tuple', fields: [{ kind: 'Float64' }, { kind: 'Float64' }] };
      return { kind: 'array', item: { kind: 'Geo', name: GEO_ITEMS[type.name] } };
    case 'Unsupported':
      throw new SluiceError(
        'unsupported_type',
        `The type ${type.text} has no PostgreSQL counterpart.`,
        'Read it as text: give the column the type String in --structure, or wrap it in toString() in a query.',
      );
    default:
      return { kind: 'fixed', width: WIDTHS[type.kind] };
  }
}
