import type { SchemaElement } from 'hyparquet';
import type { ByteSink } from '../../../codec/byte-sink.ts';
import type { Vector } from '../../../codec/vector.ts';
import { resized } from '../../numbers.ts';

/** Appends the values of rows `start .. end` that are not NULL. A width of zero means strings, each after its length. */
export function appendValues(vector: Vector, start: number, end: number, width: number, out: ByteSink): void {
  const { nulls, view, starts, ends } = vector;
  if (width === 0) {
    for (let row = start; row < end; row++) {
      if (nulls !== null && nulls[row] !== 0) continue;
      out.reserve(4);
      out.view.setInt32(out.offset, ends[row]! - starts[row]!, true);
      out.offset += 4;
      out.copy(view, starts[row]!, ends[row]!);
    }
    return;
  }
  let run = start;
  for (let row = start; nulls !== null && row < end; row++) {
    if (nulls[row] === 0) continue;
    out.copy(view, run * width, row * width);
    run = row + 1;
  }
  out.copy(view, run * width, end * width);
}

function packBits(flags: Buffer): Buffer {
  const bits = Buffer.alloc((flags.length + 7) >> 3);
  for (let at = 0; at < flags.length; at++) if (flags[at] !== 0) bits[at >> 3]! |= 1 << (at & 7);
  return bits;
}

/** Sixteen little-endian bytes become big-endian ones. A UUID is two such halves, and stays in their order. */
function bigEndian(values: Buffer, isUuid: boolean): Buffer {
  const halves = new Uint32Array(values.swap64().buffer, values.byteOffset, values.length / 4);
  for (let at = 0; !isUuid && at < halves.length; at += 4) {
    [halves[at], halves[at + 2]] = [halves[at + 2]!, halves[at]!];
    [halves[at + 1], halves[at + 3]] = [halves[at + 3]!, halves[at + 1]!];
  }
  return values;
}

/** Turns what `appendValues` gathered into Parquet's plain encoding. It may change `values`. */
export function plainValues(values: Buffer, width: number, { type, logical_type }: SchemaElement): Buffer {
  if (type === 'BOOLEAN') return packBits(values);
  if (type === 'INT32') return resized(values, width, 4, true);
  return type === 'FIXED_LEN_BYTE_ARRAY' ? bigEndian(values, logical_type?.type === 'UUID') : values;
}
