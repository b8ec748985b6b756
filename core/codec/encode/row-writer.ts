import type { ByteSink } from '../byte-sink.ts';
import type { CellWriter } from '../cell.ts';
import type { Vector } from '../vector.ts';

/** One field of a COPY row. */
export interface FieldWriter {
  /** Its place among a block's vectors, or -1 if the block lacks it. */
  index: number;
  value: CellWriter;
  null(out: ByteSink): void;
}

export type RowWriter = (vectors: Vector[], row: number, out: ByteSink) => void;

/** V8 inlines only so much into one function, and takes time over each function. */
const FEWEST_FIELDS = 3;
const MOST_FIELDS = 64;
const USUAL_GROUPS = 16;

let serial = 0;

/**
 * A call site that only ever meets one codec lets V8 inline it, so each field gets its own. The
 * source holds nothing but numbers; the serial keeps V8 from sharing one compiled copy.
 */
function compile(fields: FieldWriter[]): RowWriter {
  const constants = fields.map((_, at) => `const value${at} = fields[${at}].value, null${at} = fields[${at}].null;`);
  const steps = fields.map(({ index }, at) =>
    index < 0
      ? `null${at}(out);`
      : `vector = vectors[${index}];
         if (vector.nulls !== null && vector.nulls[row] !== 0) null${at}(out); else value${at}(vector, row, out);`,
  );
  const source = `${constants.join('\n')} return function writeFields${serial++}(vectors, row, out) { let vector; ${steps.join('\n')} };`;
  return new Function('fields', source)(fields);
}

/** Functions that, called in order, write a row's fields. */
export function compileFields(fields: FieldWriter[]): RowWriter[] {
  const size = Math.min(Math.max(Math.ceil(fields.length / USUAL_GROUPS), FEWEST_FIELDS), MOST_FIELDS);
  return Array.from({ length: Math.ceil(fields.length / size) }, (_, group) =>
    compile(fields.slice(group * size, (group + 1) * size)),
  );
}
