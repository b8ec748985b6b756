import { bareType, type ChType } from '../model/ch-type.ts';
import type { PgType } from '../model/pg-type.ts';
import { chFamily, pgFamily } from './families.ts';

/** Types that a format without them stores as the integer that stands for each value. */
const COUNTED = ['Interval', 'Date', 'Date32', 'DateTime', 'Time', 'Enum', 'IPv4'];

/**
 * The type in the user's structure, where the source holds only its numbers or its bytes: a count of
 * days for an IntervalDay, or sixteen bytes for an Int128. Otherwise undefined, and the values speak for themselves.
 */
export function storedAs(wrapped: ChType, declared: ChType | undefined, target: PgType): ChType | undefined {
  if (!declared) return undefined;
  const [source, meant] = [bareType(wrapped), bareType(declared)];
  if (source.kind === 'Int') return COUNTED.includes(meant.kind) && pgFamily(target) !== 'integer' ? meant : undefined;
  if (source.kind !== 'FixedString')
    return chFamily(source) === 'string' && meant.kind === 'Interval' && pgFamily(target) === 'interval'
      ? meant
      : undefined;
  const width = meant.kind === 'IPv6' ? 16 : meant.kind === 'Int' && meant.bits > 64 ? meant.bits / 8 : 0;
  return width === source.length && pgFamily(target) !== 'bytea' ? meant : undefined;
}
