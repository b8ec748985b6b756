import type { ByteSink } from '../byte-sink.ts';
import type { Vector } from '../vector.ts';
import { writeNull } from '../wire/fields.ts';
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

/** V8 inlines only so much into one function. */
const GROUP_FIELDS = 4;
/** Code for more fields than this takes long to compile, and outgrows the processor's cache. */
const MOST_COMPILED = 128;

let serial = 0;

function fieldSource({ index, value, refuseNull }: FieldWriter, id: number, room: number): string {
  const onNull = refuseNull ? `fields[${id}].refuseNull();` : 'view.setInt32(at, -1); at += 4;';
  if (index < 0) return onNull;
  return `
    vector = vectors[${index}];
    if (vector.nulls !== null && vector.nulls[row] !== 0) { ${onNull} }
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

/** Does in a loop what `compile` spells out. */
function loopOver(fields: FieldWriter[]): RowWriter {
  const indexes = Int32Array.from(fields, ({ index }) => index);
  const quicks = fields.map(({ value }) => value.quick);
  return (vectors, row, out) => {
    for (let id = 0; id < indexes.length; id++) {
      const vector = indexes[id]! < 0 ? undefined : vectors[indexes[id]!];
      out.reserve(QUICK_ROOM);
      if (vector === undefined || vector.isNull(row)) {
        fields[id]!.refuseNull?.();
        writeNull(out);
        continue;
      }
      const end = quicks[id]?.(vector, row, out.view, out.offset) ?? DECLINED;
      if (end === DECLINED) fields[id]!.value(vector, row, out);
      else out.offset = end;
    }
  };
}

/** Functions that, called in order, write a row's fields. */
export function compileFields(fields: FieldWriter[]): RowWriter[] {
  if (fields.length > MOST_COMPILED) return [loopOver(fields)];
  return Array.from({ length: Math.ceil(fields.length / GROUP_FIELDS) }, (_, group) =>
    compile(fields.slice(group * GROUP_FIELDS, (group + 1) * GROUP_FIELDS)),
  );
}
