/** Cuts a scale into ranges whose edges are round: 0.5, 20, a quarter of an hour, a month. */

import { type Ordinal, ordinal } from '../codec/integers.ts';
import { civilFromDays, daysFromCivil } from '../codec/time/calendar.ts';
import { isTimeType, SECONDS_PER_DAY } from '../codec/time/rules.ts';
import { counted } from '../model/counted.ts';
import { floorDivide, NANOS_PER_SECOND, nanosPerUnit, type Scale } from './scale.ts';

export interface Buckets {
  /** Where each begins, and then where the last one ends. They rise, and the first is no greater than any value. */
  edges: Ordinal[];
  /** Absent where a bucket has room for one value. */
  width?: string;
}

/** Among buckets that begin at `starts`, of which the first is no greater than the value. */
export function bucketAt(starts: Ordinal[], value: Ordinal): number {
  let bucket = 0;
  // It has no branch that depends on the value, which the processor would often guess wrongly.
  for (let left = starts.length; left > 1; left -= left >> 1)
    bucket += (left >> 1) * Number(starts[bucket + (left >> 1)]! <= value);
  return bucket;
}

function* roundSteps(): Generator<bigint, never> {
  for (let power = 1n; ; power *= 10n) yield* [power, 2n * power, 5n * power];
}

/** The multiples of a step from the last at or before `min` to the first past `max`, if they are few enough. */
function multiples(min: bigint, max: bigint, step: bigint, most: number, origin = 0n): bigint[] | undefined {
  const first = floorDivide(min - origin, step);
  const count = floorDivide(max - origin, step) - first + 1n;
  if (count > most) return undefined;
  return Array.from({ length: Number(count) + 1 }, (_, at) => (first + BigInt(at)) * step + origin);
}

function roundMultiples(min: bigint, max: bigint, most: number): { step: bigint; edges: bigint[] } {
  for (const step of roundSteps()) {
    const edges = multiples(min, max, step, most);
    if (edges) return { step, edges };
  }
  throw new Error('The steps have no end.');
}

function floatBuckets(scale: Scale, min: number, max: number, most: number): Buckets {
  const span = max / 2 - min / 2 || Math.abs(min) || 1;
  const least = Math.max(Math.abs(min), Math.abs(max)) * 1e-14;
  const exponent = Math.max(-300, Math.floor(Math.log10(Math.max(span / most, least))));
  const count = (value: number): bigint => BigInt(Math.floor(value / 10 ** exponent));
  const float = (units: bigint): number => {
    const value = Number(`${units}e${exponent}`);
    return scale.type.kind === 'Float64' ? value : Math.fround(value);
  };
  // Dividing may have rounded either end into the bucket beside its own.
  const [low, high] = [count(min), count(max)];
  const first = float(low + 1n) <= min ? low + 1n : float(low) > min ? low - 1n : low;
  const { step, edges } = roundMultiples(first, float(high + 1n) <= max ? high + 1n : high, most);
  const [start, end] = [float(edges[0]!), float(edges.at(-1)!)];
  const inner = new Set(edges.map(float).filter((edge) => edge > min && edge <= max));
  return {
    edges: [
      Number.isFinite(start) ? Math.min(start, min) : min,
      ...inner,
      Number.isFinite(end) ? Math.max(end, max) : max,
    ],
    width: `${Number(`${step}e${exponent}`)}`,
  };
}

const DAY = BigInt(SECONDS_PER_DAY) * NANOS_PER_SECOND;
const FIRST_MONDAY = 4n * DAY;
const FRACTIONS = [1, 2, 5, 10, 20, 50, 100, 200, 500];
const CLOCK_STEPS: [unit: string, nanos: bigint, counts: number[]][] = [
  ['nanosecond', 1n, FRACTIONS],
  ['microsecond', 1000n, FRACTIONS],
  ['millisecond', 1_000_000n, FRACTIONS],
  ['second', NANOS_PER_SECOND, [1, 2, 5, 10, 15, 30]],
  ['minute', 60n * NANOS_PER_SECOND, [1, 2, 5, 10, 15, 30]],
  ['hour', 3600n * NANOS_PER_SECOND, [1, 2, 3, 6, 12]],
  ['day', DAY, [1, 2]],
  ['week', 7n * DAY, [1]],
];

/** In nanoseconds, of which a value has a multiple of `unit`. */
function timeBuckets(min: bigint, max: bigint, unit: bigint, most: number): { edges: bigint[]; width?: string } {
  for (const [name, nanos, counts] of CLOCK_STEPS) {
    for (const count of counts) {
      const step = nanos * BigInt(count);
      const edges = step % unit === 0n && multiples(min, max, step, most, name === 'week' ? FIRST_MONDAY : 0n);
      if (edges) return { edges, width: step === unit ? undefined : counted(count, name) };
    }
  }
  const [first, last] = [min, max].map((nanos) => {
    const { year, month } = civilFromDays(Number(floorDivide(nanos, DAY)));
    return BigInt(year * 12 + month - 1);
  }) as [bigint, bigint];
  const startOf = (months: bigint): bigint => {
    const year = floorDivide(months, 12n);
    return BigInt(daysFromCivil(Number(year), Number(months - year * 12n) + 1, 1)) * DAY;
  };
  for (const count of [1, 3, 6]) {
    const months = multiples(first, last, BigInt(count), most);
    if (months) return { edges: months.map(startOf), width: counted(count, 'month') };
  }
  const { step, edges } = roundMultiples(floorDivide(first, 12n), floorDivide(last, 12n), most);
  return { edges: edges.map((year) => startOf(year * 12n)), width: counted(Number(step), 'year') };
}

/** At most `most` buckets, which is at least 2, for the finite values from `min` to `max`. */
export function bucketsOf(scale: Scale, min: Ordinal, max: Ordinal, most: number): Buckets {
  if (scale.isFloat) return floatBuckets(scale, Number(min), Number(max), most);
  if (isTimeType(scale.type)) {
    const unit = nanosPerUnit(scale.type);
    const { edges, width } = timeBuckets(BigInt(min) * unit, BigInt(max) * unit, unit, most);
    return { edges: edges.map((nanos) => ordinal(nanos / unit)), width };
  }
  const { step, edges } = roundMultiples(BigInt(min), BigInt(max), most);
  return { edges: edges.map(ordinal), width: step === 1n ? undefined : String(scale.place(step)) };
}
