import { ByteSink } from '../../../codec/byte-sink.ts';
import type { Vector, VectorParts } from '../../../codec/vector.ts';

/** In place of a value's index: the slot has none. */
export const BLANK = -1;

/** Consecutive slots whose values are in one page or dictionary, at `picks`. */
export interface Picked {
  values: Vector;
  picks: Int32Array;
}

export function gatherBlanks(parts: Picked[], rows: number): Uint8Array {
  const blanks = new Uint8Array(rows);
  let row = 0;
  for (const { picks } of parts) for (let at = 0; at < picks.length; at++) blanks[row++] = picks[at]! >>> 31;
  return blanks;
}

function copyFixed({ view: from }: Vector, picks: Int32Array, width: number, into: DataView, start: number): void {
  for (let at = 0, place = start; at < picks.length; at++, place += width) {
    const source = picks[at]! * width;
    if (source < 0) continue;
    let done = 0;
    for (; done + 4 <= width; done += 4) into.setInt32(place + done, from.getInt32(source + done, true), true);
    for (; done < width; done++) into.setUint8(place + done, from.getUint8(source + done));
  }
}

export function gatherFixed(parts: Picked[], rows: number, width: number): VectorParts {
  const into = new DataView(new ArrayBuffer(rows * width));
  let row = 0;
  for (const { values, picks } of parts) {
    copyFixed(values, picks, width, into, row * width);
    row += picks.length;
  }
  return { bytes: Buffer.from(into.buffer) };
}

/** Strings that all lie in one page or dictionary stay there. */
export function gatherStrings(parts: Picked[], rows: number): VectorParts {
  const starts = new Uint32Array(rows);
  const ends = new Uint32Array(rows);
  const out = parts.every(({ values }) => values === parts[0]!.values) ? undefined : new ByteSink(rows * 16);
  let row = 0;
  for (const { values, picks } of parts) {
    for (let at = 0; at < picks.length; at++, row++) {
      const pick = picks[at]!;
      if (pick === BLANK) continue;
      starts[row] = out ? out.offset : values.starts[pick]!;
      out?.copy(values.view, values.starts[pick]!, values.ends[pick]!);
      ends[row] = out ? out.offset : values.ends[pick]!;
    }
  }
  return { starts, ends, bytes: out ? out.bytes.subarray(0, out.offset) : parts[0]?.values.bytes };
}
