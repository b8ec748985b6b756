import { cached } from '../model/cached.ts';
import type { Reading } from '../model/result.ts';
import type { Loss } from './rules.ts';

interface CountedReadings {
  currency: string | undefined;
  counts: [how: string, values: number][];
}

/** Counts the values of one column that were read in another way than the plain one. */
export class ReadingCounter {
  /** What one value adds. The row loop changes it while it goes through a faulty row again. */
  weight = 1;
  /** That of the first amount that names one. */
  currency: string | undefined;
  private readonly counts = new Map<string, { count: number }>();

  /** `how` is worded as in a `Reading`. */
  add(how: string, values = 1): void {
    const known = this.counts.get(how);
    if (known) known.count += values * this.weight;
    else this.counts.set(how, { count: values * this.weight });
  }

  /** Gives what was counted, and starts again. */
  take(): CountedReadings {
    const counts = [...this.counts].map(([how, { count }]): [string, number] => [how, count]);
    const taken = { currency: this.currency, counts };
    this.currency = undefined;
    this.counts.clear();
    return taken;
  }

  list(column: string): Reading[] {
    return [...this.counts].map(([how, { count }]) => ({ column, how, count }));
  }
}

/** A counter for each column. */
export class Readings {
  private readonly counters = new Map<string, ReadingCounter>();

  of(column: string): ReadingCounter {
    return cached(this.counters, column, () => new ReadingCounter());
  }

  list(): Reading[] {
    return [...this.counters].flatMap(([column, counter]) => counter.list(column));
  }
}

/** What one column's codec counts in. */
export interface ColumnCounters {
  loss: Loss;
  readings: ReadingCounter;
}

/** What they have counted, for another thread. */
export interface ColumnCounts extends CountedReadings {
  /** Among the columns. */
  place: number;
  losses: number;
}

/** Gives what was counted, and starts again. */
export function takeCounts(columns: ColumnCounters[]): ColumnCounts[] {
  return columns.flatMap(({ loss, readings }, place) => {
    const counts = { place, losses: loss.count, ...readings.take() };
    loss.count = 0;
    return counts.losses > 0 || counts.counts.length > 0 ? [counts] : [];
  });
}

/** Adds another thread's counts of the next rows. Adds nothing, and gives false, if those have another currency. */
export function addCounts(columns: ColumnCounters[], all: ColumnCounts[]): boolean {
  const agrees = ({ place, currency }: ColumnCounts): boolean =>
    !currency || currency === (columns[place]!.readings.currency ?? currency);
  if (!all.every(agrees)) return false;
  for (const { place, losses, currency, counts } of all) {
    const { loss, readings } = columns[place]!;
    loss.count += losses;
    readings.currency ??= currency;
    for (const [how, values] of counts) readings.add(how, values);
  }
  return true;
}
