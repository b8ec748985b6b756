import { bareType, INTERVAL_UNITS } from '../../model/ch-type.ts';
import { parseChType } from '../../model/ch-type-parser.ts';
import { printChType } from '../../model/ch-type-printer.ts';
import type { PgColumn } from '../../model/pg-type.ts';
import { chooseType } from './default-type.ts';
import { traitsOf } from './format-traits.ts';
import { routeOf } from './route.ts';

interface ExportChoice {
  type: string;
  group: 'default' | 'additional' | 'other';
  note?: string;
}

const CANDIDATES = [
  ...['String', 'JSON', 'Bool', 'Int8', 'Int16', 'Int32', 'Int64', 'UInt8', 'UInt16', 'UInt32', 'UInt64'],
  ...['Float32', 'Float64', 'Decimal(18, 2)', 'Decimal(38, 9)', 'UUID', 'IPv4', 'IPv6', 'Date32', 'DateTime'],
  ...["DateTime64(3, 'UTC')", "DateTime64(6, 'UTC')", "DateTime64(9, 'UTC')", 'Time64(3)', 'Time64(6)'],
  ...INTERVAL_UNITS.map((unit) => `Interval${unit}`),
  ...['Array(Nullable(String))', 'Map(String, Nullable(String))'],
];

/** The types that the window offers for a column. `additional` ones hold every value. */
export function exportChoices(column: PgColumn, format: string): ExportChoice[] {
  const traits = traitsOf(format);
  const chosen = chooseType(column.type, { traits, utc: true }, undefined);
  const usual = printChType(bareType(chosen.type));
  const others = CANDIDATES.filter((type) => type !== usual).flatMap((type): ExportChoice[] => {
    const route = routeOf(column.type, parseChType(type), traits);
    if (!route) return [];
    const parsed = route.select !== undefined && type !== 'String';
    return [{ type, group: route.risk || parsed ? 'other' : 'additional', note: route.risk?.reason }];
  });
  return [{ type: usual, group: 'default', note: chosen.reason }, ...others];
}
