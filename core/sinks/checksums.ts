import { listNames } from '../mapping/names.ts';
import type { Advice } from '../model/advice.ts';
import { SluiceError } from '../model/errors.ts';
import type { Review } from '../model/review.ts';

export function valuesDiffer(columns: string[], hint: Advice): SluiceError {
  const message = `The checksums of source and target differ in ${listNames(columns)}.`;
  return new SluiceError('verify_failed', message, hint, { column: columns[0], columns });
}

/** Each column has the right values, but not in the right rows. `column` is the first that does not go with those before it. */
export function rowsDiffer(hint: Advice, column?: string): SluiceError {
  const which = column === undefined ? '' : `, first between ${listNames([column])} and the columns before it`;
  const message = `Values have changed rows: the checksums of whole rows differ between source and target${which}.`;
  return new SluiceError('verify_failed', message, hint, column === undefined ? {} : { column, columns: [column] });
}

export function mix(hash: number, word: number): number {
  const product = Math.imul(hash ^ word, 0x9e3779b1);
  return product ^ (product >>> 15);
}

/**
 * What Verify compares: the number of rows and, for each column, the sum of its values' hashes and that of the rows'
 * hashes up to it. None depends on the order of the rows. A sink hashes values in whichever form it can read them back.
 */
export class Checksums {
  rows = 0;
  private readonly names: string[];
  /** Two for each column. */
  private readonly sums: Int32Array;
  private readonly rowSums: Int32Array;

  constructor(names: string[]) {
    this.names = names;
    this.sums = new Int32Array(names.length * 2);
    this.rowSums = new Int32Array(names.length);
  }

  /**
   * Takes a value's hash of 32 bits, or the two halves of one of 64. Gives its row's hash so far, which is `before` for the
   * row's next value. That of the first is 0.
   */
  add(column: number, before: number, first: number, second = 0): number {
    const row = mix(before, first);
    this.rowSums[column]! += row;
    this.sums[column * 2]! += first;
    this.sums[column * 2 + 1]! += second;
    return row;
  }

  /** Of the source's checksums: throws unless the target's are the same. */
  assertArrived({ rows, sums, rowSums }: Checksums, hint: Advice, review?: Review): void {
    if (rows !== this.rows)
      throw new SluiceError('verify_failed', `The source has ${this.rows} rows, and the target has ${rows}.`, hint);
    const differing = this.names.filter((_, at) => [at * 2, at * 2 + 1].some((half) => sums[half] !== this.sums[half]));
    if (differing.length > 0) throw valuesDiffer(differing, hint);
    const moved = this.names.find((_, at) => rowSums[at] !== this.rowSums[at]);
    if (moved !== undefined) throw rowsDiffer(hint, moved);
    const digits = (half: number): string => (sums[half]! >>> 0).toString(16).padStart(8, '0');
    review?.note({ checksums: new Map(this.names.map((name, at) => [name, digits(at * 2 + 1) + digits(at * 2)])) });
  }
}
