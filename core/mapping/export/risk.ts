import type { ChType } from '../../model/ch-type.ts';
import { printChType } from '../../model/ch-type-printer.ts';
import type { PgType } from '../../model/pg-type.ts';
import { INTEGER_RANGES, wholeRange } from '../families.ts';
import { declaredDigits } from './measure.ts';
import type { Route, WireName } from './wire.ts';

const FLOAT_DIGITS = { BFloat16: 2, Float32: 6, Float64: 15 };

function rangeOf(wire: WireName): [bigint, bigint] | undefined {
  return wire === 'bool' ? [0n, 1n] : INTEGER_RANGES[wire];
}

/** How many digits the values may have before and after the point. */
function digitsOf(from: PgType, wire: WireName): { whole: number; scale: number } {
  const range = rangeOf(wire);
  if (range) return { whole: String(range[1]).length, scale: 0 };
  const declared = wire === 'numeric' ? declaredDigits(from) : undefined;
  if (!declared) return { whole: Infinity, scale: Infinity };
  return { whole: declared.precision - declared.scale, scale: declared.scale };
}

function isCoarser(from: PgType, wire: WireName, to: ChType): boolean {
  const { whole, scale } = digitsOf(from, wire);
  const fraction = wire === 'date' ? 0 : ((from.kind === 'base' ? from.precision : undefined) ?? 6);
  switch (to.kind) {
    case 'Int':
      return scale > 0;
    case 'Decimal':
      return scale > to.scale;
    case 'BFloat16':
    case 'Float32':
    case 'Float64':
      if (wire === 'float4') return to.kind === 'BFloat16';
      return wire === 'float8' ? to.kind !== 'Float64' : whole + scale > FLOAT_DIGITS[to.kind];
    case 'Date':
    case 'Date32':
      return wire !== 'date';
    case 'DateTime':
    case 'Time':
      return fraction > 0;
    case 'DateTime64':
    case 'Time64':
      return fraction > to.precision;
    case 'Interval':
      return wire === 'interval' && to.unit !== 'Microsecond' && to.unit !== 'Nanosecond';
    default:
      return false;
  }
}

function isNarrower(from: PgType, wire: WireName, to: ChType): boolean {
  switch (to.kind) {
    case 'Int': {
      const [least, greatest] = wholeRange(to);
      const range = rangeOf(wire);
      return !range || range[0] < least || range[1] > greatest;
    }
    case 'Decimal':
      return digitsOf(from, wire).whole > to.precision - to.scale;
    case 'Bool':
      return wire !== 'bool';
    case 'DateTime64':
      return to.precision > 6;
    case 'Interval':
      return wire === 'interval';
    case 'Enum':
      return from.kind !== 'enum' || from.labels.some((label) => !to.members.some((member) => member.label === label));
    default:
      return ['Date', 'DateTime', 'FixedString', 'IPv4', 'IPv6'].includes(to.kind);
  }
}

/** What may become of values of `from`, sent as `wire`, in the type `to`. */
export function riskOf(from: PgType, wire: WireName, to: ChType): Route['risk'] {
  if (isCoarser(from, wire, to)) {
    return { fit: 'loses-precision', reason: `${printChType(to)} is coarser than ${from.sql}.` };
  }
  if (!isNarrower(from, wire, to)) return undefined;
  return { fit: 'may-not-fit', reason: `${printChType(to)} does not hold every value of ${from.sql}.` };
}
