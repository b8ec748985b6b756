import type { ByteSink } from '../byte-sink.ts';
import type { Vector } from '../vector.ts';
import { DECLINED, QUICK_ROOM, type SplitWriter } from './quick.ts';

/** One field of a COPY row. */
export interface FieldWriter {
  /** Its place among a block's vectors, or -1 if the block lacks it. */
  index: number;
  value: SplitWriter;
  /** Absent when the column takes NULL. */
  refuseNull?(): never;
}

export type RowWriter = (vectors: Vector[], row: number, out: ByteSink) => void;

/** V8 inlines only so much into one function, and takes time over each function. */
const FEWEST_FIELDS = 4;
const MOST_FIELDS = 32;
const USUAL_GROUPS = 32;

let serial = 0;

function fieldSource({ index, value, refuseNull }: FieldWriter, id: number, room: number): string {
  const writeNull = refuseNull ? `fields[${id}].refuseNull();` : 'view.setInt32(at, -1); at += 4;';
  if (index < 0) return writeNull;
  return `
    vector = vectors[${index}];
    if (vector.nulls !== null && vector.nulls[row] !== 0) { ${writeNull} }
    ${value.quick ? `else if ((end = quick${id}(vector, row, view, at)) !== ${DECLINED}) at = end;` : ''}
    else {
      out.offset = at;
      value${id}(vector, row, out);
      out.reserve(${room});
      view = out.view;
      at = out.offset;
    }`;
}

/**
 * A call site that only ever meets one codec lets V8 inline it, so each field gets its own. The
 * source holds nothing but numbers; the serial keeps V8 from sharing one compiled copy.
 */
function compile(fields: FieldWriter[]): RowWriter {
  const room = fields.length * QUICK_ROOM;
  const source = `
    ${fields.map((_, id) => `const value${id} = fields[${id}].value, quick${id} = value${id}.quick;`).join('\n')}
    return function writeFields${serial++}(vectors, row, out) {
      out.reserve(${room});
      let view = out.view, at = out.offset, vector, end;
      ${fields.map((field, id) => fieldSource(field, id, room)).join('\n')}
      out.offset = at;
    };`;
  return new Function('fields', source)(fields);
}

/** Functions that, called in order, write a row's fields. */
export function compileFields(fields: FieldWriter[]): RowWriter[] {
  const size = Math.min(Math.max(Math.ceil(fields.length / USUAL_GROUPS), FEWEST_FIELDS), MOST_FIELDS);
  return Array.from({ length: Math.ceil(fields.length / size) }, (_, group) =>
    compile(fields.slice(group * size, (group + 1) * size)),
  );
}
