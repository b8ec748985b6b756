import { Vector } from '../vector.ts';
import { ABSENT, CellList, type Decoder } from './cells.ts';
import { doesNotFit } from './faults.ts';

/** A record is a 32-bit count, and then for each field its type in 32 bits and the field. */
export function fieldsOf(cells: Vector, count: number): Vector[] {
  const { length, view, bytes } = cells;
  const places = cells.starts.map((start) => start + 4);
  return Array.from({ length: count }, () => {
    const field = new CellList(bytes, length);
    for (let row = 0; row < length; row++) {
      if (cells.isNull(row)) field.none(row, ABSENT);
      else places[row] = field.field(row, view, places[row]! + 4);
    }
    return field.finish();
  });
}

export function recordDecoder(fields: Decoder[]): Decoder {
  return (cells) => {
    const children = fieldsOf(cells, fields.length).map((field, index) => fields[index]!(field));
    return new Vector(cells.length, { nulls: cells.nulls, children });
  };
}

/** A record of two fields: the text of a value that was refused, or else the value. */
export function guardedDecoder(problem: string, inner: Decoder): Decoder {
  return (cells) => {
    const [refused, values] = fieldsOf(cells, 2) as [Vector, Vector];
    for (let row = 0; row < cells.length; row++) {
      if (!refused.isNull(row)) throw doesNotFit(problem);
    }
    return inner(values);
  };
}
