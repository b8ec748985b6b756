import type { WireName } from '../../mapping/export/wire.ts';
import { Vector } from '../vector.ts';
import { type Decoder, type Rules, swapped } from './cells.ts';

/**
 * Geometric values are doubles. A `point` has two, a `line` or `circle` three, an `lseg` or `box` four.
 * A `polygon` is a count and then points; a `path` has a byte before that, which says if it is closed.
 */

const POINT_BYTES = 16;
const doubles = swapped(8);

/** The double `index` places into each cell. */
function coordinate(cells: Vector, index: number): Vector {
  const starts = cells.starts.map((start) => start + index * 8);
  return new Vector(cells.length, { ...doubles(new Vector(cells.length, { ...cells, starts })), nulls: null });
}

function point(cells: Vector, index: number): Vector {
  return new Vector(cells.length, { children: [coordinate(cells, index), coordinate(cells, index + 1)] });
}

const FIELDS: Partial<Record<WireName, (cells: Vector) => Vector[]>> = {
  point: (cells) => point(cells, 0).children,
  box: (cells) => [point(cells, 0), point(cells, 2)],
  circle: (cells) => [point(cells, 0), coordinate(cells, 2)],
  line: (cells) => [0, 1, 2].map((index) => coordinate(cells, index)),
};

function isSamePoint(view: DataView, one: number, other: number): boolean {
  return [0, 8].every((axis) => {
    const [first, second] = [view.getFloat64(one + axis), view.getFloat64(other + axis)];
    return first === second || Object.is(first, second);
  });
}

function pointLists(from: WireName, { loss }: Rules): Decoder {
  const header = from === 'path' ? 5 : from === 'polygon' ? 4 : 0;
  return (cells) => {
    const { length, nulls, view, bytes } = cells;
    const starts = new Uint32Array(length);
    const ends = new Uint32Array(length);
    const places: number[] = [];
    for (let row = 0; row < length; row++) {
      starts[row] = places.length;
      const first = cells.starts[row]! + header;
      const last = cells.ends[row]! - POINT_BYTES;
      for (let at = first; at <= last; at += POINT_BYTES) places.push(at);
      if (from === 'path' && !cells.isNull(row)) {
        if (view.getUint8(cells.starts[row]!) === 1) places.push(first);
        else if (last > first && isSamePoint(view, first, last)) {
          loss.accept('is an open path that ends where it starts, so it would read as a closed one');
        }
      }
      ends[row] = places.length;
    }
    const points = point(new Vector(places.length, { bytes, starts: Uint32Array.from(places) }), 0);
    return new Vector(length, { nulls, starts, ends, children: [points] });
  };
}

export function shapeDecoder(from: WireName, rules: Rules): Decoder {
  const fields = FIELDS[from];
  if (!fields) return pointLists(from, rules);
  return (cells) => new Vector(cells.length, { nulls: cells.nulls, children: fields(cells) });
}
