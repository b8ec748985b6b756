/** Conditions on rows that Sluice tests itself: the filters of the window's grid, and a job's simple ones. */

import type { Block } from './block.ts';
import type { Ordinal } from './integers.ts';
import type { Vector } from './vector.ts';

export type Comparable = Ordinal | string;

/** How a condition reads a column. */
export interface TestedColumn {
  name: string;
  vectorOf(block: Block): Vector;
  /** Of a row that is not NULL. */
  at(vector: Vector, row: number): Comparable | null;
}

/** `min` and `max` are inside, and `above` and `below` are not. */
export type Ends = Partial<Record<'min' | 'max' | 'above' | 'below', Comparable>>;

/** A row meets it or does not: there is no third truth value. Neither NULL nor NaN is in a range, but each may be among values. */
export type Condition =
  | { kind: 'all' | 'any'; parts: Condition[] }
  | { kind: 'range'; column: TestedColumn; ends: Ends }
  | { kind: 'values'; column: TestedColumn; values: Set<Comparable | null>; not: boolean };

type OnColumn = Extract<Condition, { column: TestedColumn }>;

export type RowTest = (block: Block) => (row: number) => boolean;

/** The rows, of so many, that pass the test. */
export function rowsWhere(rows: number, test: (row: number) => boolean): Uint32Array {
  const kept = new Uint32Array(rows);
  let count = 0;
  for (let row = 0; row < rows; row++) if (test(row)) kept[count++] = row;
  return kept.subarray(0, count);
}

/** Whether the range has something in common with `least ..= greatest`. */
function overlaps({ min, max, above, below }: Ends, least: Comparable, greatest: Comparable): boolean {
  return (
    (min === undefined || greatest >= min) &&
    (max === undefined || least <= max) &&
    (above === undefined || greatest > above) &&
    (below === undefined || least < below)
  );
}

export function rowTest(condition: Condition, block: Block): ReturnType<RowTest> {
  if ('parts' in condition) {
    const tests = condition.parts.map((part) => rowTest(part, block));
    const deciding = condition.kind === 'any';
    return (row) => {
      for (const test of tests) if (test(row) === deciding) return deciding;
      return !deciding;
    };
  }
  const { at, vectorOf } = condition.column;
  const vector = vectorOf(block);
  if (condition.kind === 'values') {
    const { values, not } = condition;
    return (row) => values.has(vector.isNull(row) ? null : at(vector, row)) !== not;
  }
  const { ends } = condition;
  return (row) => {
    const value = vector.isNull(row) ? null : at(vector, row);
    return value !== null && overlaps(ends, value, value);
  };
}

export function nullCondition(column: Omit<TestedColumn, 'at'>, not: boolean): Condition {
  return { kind: 'values', column: { ...column, at: () => 0 }, values: new Set([null]), not };
}

/** The parts of a condition that test a column. */
export function termsIn(condition: Condition): OnColumn[] {
  return 'parts' in condition ? condition.parts.flatMap(termsIn) : [condition];
}

/** What a file's metadata says of a column in some rows. */
export interface ColumnStatistics {
  /** Each holds one value, and none of the column's lies outside them. */
  bounds?: [least: Vector, greatest: Vector];
  lacksNulls?: boolean;
  lacksValues?: boolean;
  lacks?(value: Comparable): boolean;
}

/** False only if the statistics show that no row meets the condition. */
export function mayHold(condition: Condition, statisticsOf: (column: string) => ColumnStatistics): boolean {
  if ('parts' in condition)
    return condition.parts[condition.kind === 'all' ? 'every' : 'some']((part) => mayHold(part, statisticsOf));
  const { name, at } = condition.column;
  const { bounds = [], lacksNulls, lacksValues, lacks } = statisticsOf(name);
  const [min, max] = bounds.map((bound) => (bound.isNull(0) ? undefined : (at(bound, 0) ?? undefined)));
  // Some writers have ordered signed values as unsigned ones, which shows in bounds that are the wrong way round.
  const isBounded = min !== undefined && max !== undefined && min <= max;
  if (condition.kind === 'range') return !lacksValues && (!isBounded || overlaps(condition.ends, min, max));
  const { values, not } = condition;
  if (!lacksNulls && values.has(null) !== not) return true;
  if (lacksValues) return false;
  if (not) return !(isBounded && min === max && values.has(min));
  return values
    .values()
    .some((value) => value !== null && (!isBounded || overlaps({ min, max }, value, value)) && !lacks?.(value));
}
