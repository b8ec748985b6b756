import type { CellWriter } from '../cell.ts';
import type { Vector } from '../vector.ts';

/** The most bytes that a quick writer may put. */
export const QUICK_ROOM = 164;
export const DECLINED = -1;

/**
 * Puts the usual values of a type at `at`, as a field, and gives the place after it, or `DECLINED` for
 * a value that needs more care. It has no sink to keep and calls next to nothing, so that V8 can inline
 * a row of them.
 */
export type QuickWriter = (vector: Vector, row: number, view: DataView, at: number) => number;

/** A codec that offers its quick part to the row loop. */
export type SplitWriter = CellWriter & { quick?: QuickWriter };

/** `careful` takes what `quick` declines. */
export function quickly(quick: QuickWriter, careful?: CellWriter): SplitWriter {
  const write: CellWriter = (vector, row, out) => {
    out.reserve(QUICK_ROOM);
    const end = quick(vector, row, out.view, out.offset);
    if (end === DECLINED) careful?.(vector, row, out);
    else out.offset = end;
  };
  return Object.assign(write, { quick });
}
