import { Vector } from '../vector.ts';
import { CellList, type Decoder, type Rules } from './cells.ts';
import { doesNotFit } from './faults.ts';

/**
 * An array is three 32-bit words (its dimensions, a flag, the element type), a size and a lower bound
 * for each dimension, and then its elements as fields, in row order. An empty one has no dimensions.
 */

const HEADER_BYTES = 12;

function dimensionsAt(cells: Vector, row: number): number {
  return cells.isNull(row) ? 0 : cells.view.getInt32(cells.starts[row]!);
}

function sizeAt({ view, starts }: Vector, row: number, level: number): number {
  return view.getInt32(starts[row]! + HEADER_BYTES + level * 8);
}

/** How many lists there are at each level, the outermost first. */
function countLevels(cells: Vector, depth: number, { loss }: Rules): number[] {
  const counts = [cells.length, ...Array<number>(depth).fill(0)];
  for (let row = 0; row < cells.length; row++) {
    const dimensions = dimensionsAt(cells, row);
    if (dimensions === 0) continue;
    if (dimensions !== depth) throw doesNotFit(`has ${dimensions} dimensions where the file's type has ${depth}`);
    let shifted = false;
    for (let level = 0, count = 1; level < depth; level++) {
      count *= sizeAt(cells, row, level);
      counts[level + 1]! += count;
      shifted ||= cells.view.getInt32(cells.starts[row]! + HEADER_BYTES + level * 8 + 4) !== 1;
    }
    if (shifted) loss.accept('has subscripts that do not start at 1, which a list cannot keep');
  }
  return counts;
}

/** The `count` lists of one level, whose items are in `items`. */
function listsAt(cells: Vector, level: number, count: number, items: Vector): Vector {
  const starts = new Uint32Array(count);
  const ends = new Uint32Array(count);
  for (let row = 0, list = 0, item = 0; row < cells.length; row++) {
    const empty = dimensionsAt(cells, row) === 0;
    let lists = empty && level > 0 ? 0 : 1;
    for (let outer = 0; outer < level && !empty; outer++) lists *= sizeAt(cells, row, outer);
    const size = empty ? 0 : sizeAt(cells, row, level);
    for (; lists > 0; lists--, list++) {
      starts[list] = item;
      item += size;
      ends[list] = item;
    }
  }
  return new Vector(count, { nulls: level === 0 ? cells.nulls : null, starts, ends, children: [items] });
}

/** The elements of all the arrays, one after another. */
export function elementsOf(cells: Vector): Vector {
  const { view, starts, ends } = cells;
  let count = 0;
  for (let row = 0; row < cells.length; row++) {
    const dimensions = dimensionsAt(cells, row);
    let size = Math.sign(dimensions);
    for (let level = 0; level < dimensions; level++) size *= sizeAt(cells, row, level);
    count += size;
  }
  const elements = new CellList(cells.bytes, count);
  for (let row = 0, index = 0; row < cells.length; row++) {
    const end = ends[row]!;
    let at = starts[row]! + HEADER_BYTES + dimensionsAt(cells, row) * 8;
    while (at < end) at = elements.field(index++, view, at);
  }
  return elements.finish();
}

export function arrayDecoder(depth: number, element: Decoder, rules: Rules): Decoder {
  return (cells) => {
    const counts = countLevels(cells, depth, rules);
    let vector = element(elementsOf(cells));
    for (let level = depth - 1; level >= 0; level--) vector = listsAt(cells, level, counts[level]!, vector);
    return vector;
  };
}
