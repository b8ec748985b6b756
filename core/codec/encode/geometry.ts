import { fieldsOf, itemOf } from '../../mapping/nesting.ts';
import type { PgBaseType } from '../../mapping/pg-types.ts';
import type { ChType } from '../../model/ch-type.ts';
import type { ByteSink } from '../byte-sink.ts';
import type { CellWriter } from '../cell.ts';
import type { Vector } from '../vector.ts';
import { closeField, openField } from '../wire/fields.ts';
import { floatReader } from '../wire/values.ts';
import { doesNotFit } from './rules.ts';
import { writeBytes } from './strings.ts';

const POINT_BYTES = 16;

/** Appends the numbers of a point, a box, a circle or a line as doubles, in order. */
function coordinates(type: ChType): CellWriter {
  const fields = fieldsOf(type)?.map((field) => coordinates(field.type));
  const read = fields ? undefined : floatReader(type);
  return (vector, row, out) => {
    if (vector.isNull(row)) doesNotFit('has a NULL coordinate', 'text');
    if (fields) for (let index = 0; index < fields.length; index++) fields[index]!(vector.children[index]!, row, out);
    if (!read) return;
    out.reserve(8);
    out.view.setFloat64(out.offset, read(vector.view, row));
    out.offset += 8;
  };
}

function endsWhereItBegan(out: ByteSink, first: number): boolean {
  const last = out.offset - POINT_BYTES;
  return last > first && out.bytes.compare(out.bytes, first, first + POINT_BYTES, last, out.offset) === 0;
}

/** An lseg is its two points. A polygon has a count before its points, and a path a byte for "closed" before that. */
function pointList(source: ChType, point: CellWriter, { name, sql }: PgBaseType): CellWriter {
  const isRing = source.kind === 'Geo' && source.name === 'Ring';
  return ({ starts, ends, children }: Vector, row, out) => {
    const count = ends[row]! - starts[row]!;
    if (name === 'lseg' ? count !== 2 : count === 0) doesNotFit(`has ${count} points, which no ${sql} has`, 'text');
    if (name === 'path') out.byte(Number(isRing));
    if (name !== 'lseg') out.int32(count);
    const first = out.offset;
    for (let at = starts[row]!; at < ends[row]!; at++) point(children[0]!, at, out);
    if (name !== 'path' || isRing || !endsWhereItBegan(out, first)) return;
    out.offset -= POINT_BYTES;
    out.view.setUint8(first - 5, 1);
    out.view.setInt32(first - 4, count - 1);
  };
}

export function geometricWriter(source: ChType, target: PgBaseType): CellWriter {
  const item = itemOf(source);
  const append = item ? pointList(source, coordinates(item), target) : coordinates(source);
  return (vector, row, out) => {
    const start = openField(out, 0);
    append(vector, row, out);
    closeField(out, start);
  };
}

const WKB_HEADER = 5;
const HAS_SRID = 0x20000000;

/** PostGIS receives well-known binary: a byte for the byte order, a word for the kind, and the SRID if that says so. */
export function wkbWriter(srid: number | undefined): CellWriter {
  if (srid === undefined) return writeBytes;
  return (vector, row, out) => {
    const { view } = vector;
    const [from, to] = [vector.starts[row]!, vector.ends[row]!];
    if (to - from < WKB_HEADER) doesNotFit('is not a geometry', 'bytea');
    const littleEndian = view.getUint8(from) === 1;
    const kind = view.getUint32(from + 1, littleEndian);
    if (kind & HAS_SRID) return writeBytes(vector, row, out);
    const start = openField(out, WKB_HEADER + 4);
    out.view.setUint8(start, view.getUint8(from));
    out.view.setUint32(start + 1, kind | HAS_SRID, littleEndian);
    out.view.setUint32(start + WKB_HEADER, srid, littleEndian);
    out.copy(view, from + WKB_HEADER, to);
    closeField(out, start);
  };
}
