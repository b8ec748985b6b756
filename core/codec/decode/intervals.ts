import type { ChType, IntervalUnit } from '../../model/ch-type.ts';
import { type Decoder, fixed, type Rules } from './cells.ts';
import { doesNotFit, outOfRange } from './faults.ts';

/** An `interval` is 64 bits of microseconds, then 32 of days and 32 of months. */

const MONTHS: Partial<Record<IntervalUnit, bigint>> = { Month: 1n, Quarter: 3n, Year: 12n };
const DAY = 86_400_000_000_000n;
const NANOSECONDS: Partial<Record<IntervalUnit, bigint>> = {
  Nanosecond: 1n,
  Microsecond: 1000n,
  Millisecond: 1_000_000n,
  Second: 1_000_000_000n,
  Minute: DAY / 1440n,
  Hour: DAY / 24n,
  Day: DAY,
  Week: DAY * 7n,
};

/** A count of units. A day is 24 hours, as when PostgreSQL compares intervals; a month is no number of days. */
export function intervalDecoder(to: ChType & { kind: 'Interval' }, { rounding }: Rules): Decoder {
  const inMonths = to.unit in MONTHS;
  const unit = (MONTHS[to.unit] ?? NANOSECONDS[to.unit]) as bigint;
  const problem = `is not a whole number of ${to.unit.toLowerCase()}s`;
  return fixed(to, (view, start, _end, out, at) => {
    const nanoseconds = view.getBigInt64(start) * 1000n + BigInt(view.getInt32(start + 8)) * DAY;
    const months = BigInt(view.getInt32(start + 12));
    if ((inMonths ? nanoseconds : months) !== 0n) throw doesNotFit(problem);
    const amount = inMonths ? months : nanoseconds;
    const count = amount / unit;
    if (BigInt.asIntN(64, count) !== count) throw outOfRange(to);
    if (count * unit !== amount) rounding.accept(problem);
    out.setBigInt64(at, count, true);
  });
}
