import type { ChType } from '../model/ch-type.ts';
import type { Block } from './block.ts';
import { layoutOf } from './layout.ts';
import type { Vector } from './vector.ts';

/** Stands for a length, an offset or a separator. */
const CELL_OVERHEAD = 4;

type Scale = (vector: Vector, start: number, end: number) => number;

function scaleOf(type: ChType): Scale {
  const layout = layoutOf(type);
  if (layout.kind === 'fixed') return (_vector, start, end) => (end - start) * layout.width;
  if (layout.kind === 'tuple') {
    const fields = layout.fields.map(scaleOf);
    return ({ children }, start, end) =>
      fields.reduce((sum, weigh, index) => sum + weigh(children[index]!, start, end), 0);
  }
  const item = layout.kind === 'array' ? scaleOf(layout.item) : undefined;
  return ({ starts, ends, children }, start, end) => {
    let sum = (end - start) * CELL_OVERHEAD;
    for (let row = start; row < end; row++) {
      sum += item ? item(children[0]!, starts[row]!, ends[row]!) : ends[row]! - starts[row]!;
    }
    return sum;
  };
}

/** About how many bytes the block's values take before compression. Its buffers may hold other rows too. */
export function weightOf({ columns, vectors, rows }: Block): number {
  return columns.reduce((sum, { type }, index) => sum + scaleOf(type)(vectors[index]!, 0, rows), 0);
}
