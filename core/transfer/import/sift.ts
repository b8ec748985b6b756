import type { SluiceError } from '../../model/errors.ts';
import { serverFieldsOf } from '../../postgres/errors.ts';
import { isRowError } from './copy-batches.ts';
import { type Load, NO_ROWS, type Tally } from './load.ts';
import { merge } from './merge.ts';
import { NUMBER, type Stage } from './stage.ts';

const FIRST_STRIDE = 1024;
const LONGEST_STRIDE = 65_536;
const FOREIGN_KEY_VIOLATION = '23503';

/** Merges staged rows a range at a time, narrowing a range that fails down to the rows at fault. */
export class Sieve {
  readonly tally: Tally = { ...NO_ROWS, verified: true };
  private readonly load: Load;
  private readonly stage: Stage;
  private readonly refuse: (number: number, error: SluiceError) => void;
  /** Rows that point to a row of the same table, which may come later in the source. */
  private waiting = new Map<number, SluiceError>();

  constructor(load: Load, stage: Stage, refuse: (number: number, error: SluiceError) => void) {
    this.load = load;
    this.stage = stage;
    this.refuse = refuse;
  }

  async run(end: number, first: string[]): Promise<Tally> {
    await this.load.session.script([
      ...first,
      `CREATE INDEX ON ${this.stage.sql} (${NUMBER})`,
      `ANALYZE ${this.stage.sql} (${NUMBER})`,
    ]);
    for (let from = 0, stride = FIRST_STRIDE; from < end; ) {
      const to = Math.min(from + stride, end);
      const clean = await this.sift(from, to);
      stride = clean ? Math.min(stride * 2, LONGEST_STRIDE) : Math.max(stride >> 1, 1);
      from = to;
      this.load.context.progress({ rows: from, totalRows: end });
    }
    await this.retryWaiting();
    return this.tally;
  }

  private async sift(from: number, to: number): Promise<boolean> {
    const error = await this.attempt(`${NUMBER} >= ${from} AND ${NUMBER} < ${to}`);
    if (!error) return true;
    if (to - from > 1) {
      const middle = Math.floor((from + to) / 2);
      await this.sift(from, middle);
      await this.sift(middle, to);
    } else if (
      this.load.destination.existing?.referencesItself &&
      serverFieldsOf(error)?.code === FOREIGN_KEY_VIOLATION
    ) {
      this.waiting.set(from, error);
    } else this.refuse(from, error);
    return false;
  }

  /** First together, for rows that point to each other; then singly, last first, for as long as that helps. */
  private async retryWaiting(): Promise<void> {
    for (let before = Number.POSITIVE_INFINITY; this.waiting.size > 0 && this.waiting.size < before; ) {
      const numbers = [...this.waiting.keys()].sort((a, b) => b - a);
      if (!(await this.attempt(`${NUMBER} IN (${numbers.join(', ')})`))) return;
      before = numbers.length;
      this.waiting = new Map();
      for (const number of numbers) await this.sift(number, number + 1);
    }
    for (const [number, error] of [...this.waiting].reverse()) this.refuse(number, error);
  }

  private async attempt(condition: string): Promise<SluiceError | undefined> {
    const { session } = this.load;
    const { statements, tally } = merge(this.load, this.stage, condition);
    try {
      const done = tally(
        (await session.script(['SAVEPOINT sluice_range', ...statements, 'RELEASE sluice_range'])).slice(1),
      );
      for (const kind of ['inserted', 'updated', 'skipped'] as const) this.tally[kind] += done[kind];
      this.tally.verified &&= done.verified;
      return undefined;
    } catch (error) {
      if (!isRowError(error)) throw error;
      await session.script(['ROLLBACK TO sluice_range', 'RELEASE sluice_range']);
      return error;
    }
  }
}
