import { bareType, type ChType } from '../model/ch-type.ts';
import type { PgType } from '../model/pg-type.ts';
import { pgFamily } from './families.ts';

/** Types that a format without them stores as the integer that stands for each value. */
const COUNTED = ['Interval', 'Date', 'Date32', 'DateTime', 'Time', 'Enum', 'IPv4'];

/** The size of a type that such a format stores as plain bytes, or 0. */
function rawWidth(type: ChType): number {
  if (type.kind === 'IPv6') return 16;
  return type.kind === 'Int' && type.bits > 64 ? type.bits / 8 : 0;
}

/**
 * The type in the user's structure, where the source holds only its numbers or its bytes: a count of
 * days for an IntervalDay, or sixteen bytes for an Int128. Otherwise undefined, and the values speak for themselves.
 */
export function storedAs(wrapped: ChType, declared: ChType | undefined, target: PgType): ChType | undefined {
  if (!declared) return undefined;
  const [source, meant] = [bareType(wrapped), bareType(declared)];
  if (source.kind === 'Int') return COUNTED.includes(meant.kind) && pgFamily(target) !== 'integer' ? meant : undefined;
  if (source.kind === 'String') return meant.kind === 'Interval' && pgFamily(target) === 'interval' ? meant : undefined;
  const isRaw = source.kind === 'FixedString' && source.length === rawWidth(meant);
  return isRaw && pgFamily(target) !== 'bytea' ? meant : undefined;
}
