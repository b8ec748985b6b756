import type { ChType } from '../model/ch-type.ts';
import type { FormatTraits } from '../model/formats.ts';
import type { EncodingCheck } from '../model/job-spec.ts';
import { selectValues } from './block.ts';
import type { Loss } from './rules.ts';
import type { Zone } from './time/zone.ts';
import { Vector, widthOf } from './vector.ts';

/**
 * Converts a column at a time. It takes cells: a vector of strings, each of which is one value as
 * the server sent it. It throws a ValueFault for the first that it cannot convert.
 */
export type Decoder = (cells: Vector) => Vector;

/** What one column's decoder may do. */
export interface DecodeContext {
  traits: FormatTraits;
  /** The zone of a `timestamp`. */
  zone: Zone;
  /** For digits that a coarser type has no room for. */
  rounding: Loss;
  /** For any other change. */
  loss: Loss;
  /** Set when the server does not see to it that text is UTF-8. */
  encodingCheck?: EncodingCheck;
}

/** Marks, in place of 1, a cell that is not NULL itself but has no value: its record is NULL. */
export const ABSENT = 2;

/** Collects cells that lie in one buffer. */
export class CellList {
  private readonly starts: Uint32Array;
  private readonly ends: Uint32Array;
  private nulls: Uint8Array | null = null;
  private readonly bytes: Buffer;

  constructor(bytes: Buffer, length: number) {
    this.bytes = bytes;
    this.starts = new Uint32Array(length);
    this.ends = new Uint32Array(length);
  }

  /** Takes the field at `at` (a 32-bit length, or -1 for NULL, then its bytes) and says where the next begins. */
  field(index: number, view: DataView, at: number): number {
    const size = view.getInt32(at);
    if (size < 0) {
      this.none(index, 1);
      return at + 4;
    }
    this.starts[index] = at + 4;
    this.ends[index] = at + 4 + size;
    return at + 4 + size;
  }

  none(index: number, mark: number): void {
    this.nulls ??= new Uint8Array(this.starts.length);
    this.nulls[index] = mark;
  }

  finish(): Vector {
    const { bytes, starts, ends, nulls } = this;
    return new Vector(starts.length, { bytes, starts, ends, nulls });
  }
}

/** The cells of one column. */
interface CellArrays {
  starts: Uint32Array;
  ends: Uint32Array;
  nulls: Uint8Array;
}

export function cellArrays(rows: number): CellArrays {
  return { starts: new Uint32Array(rows), ends: new Uint32Array(rows), nulls: new Uint8Array(rows) };
}

/**
 * Takes the field (a 32-bit length, or -1 for NULL, then its bytes) at each of `places`, and says whether any is NULL.
 * It has no branch, which scattered NULLs would have the processor guess wrong.
 */
export function findCells(view: DataView, places: Uint32Array, { starts, ends, nulls }: CellArrays): boolean {
  let signs = 0;
  for (let row = 0, rows = places.length; row < rows; row++) {
    const start = places[row]! + 4;
    const size = view.getInt32(start - 4);
    const sign = size >> 31;
    starts[row] = start;
    ends[row] = start + (size & ~sign);
    nulls[row] = sign & 1;
    signs |= sign;
  }
  return signs !== 0;
}

export function cellAt(cells: Vector, row: number): Vector {
  return selectValues(cells, { kind: 'String' }, [row]);
}

/** Converts the value at `view[start .. end]` and stores it at `out[at]`. */
export type Convert = (view: DataView, start: number, end: number, out: DataView, at: number) => void;

function blankVector({ length, nulls }: Vector, width: number): Vector {
  return new Vector(length, { nulls, bytes: Buffer.alloc(length * width) });
}

export function fixed(type: ChType, convert: Convert): Decoder {
  const width = widthOf(type);
  return (cells) => {
    const { length, nulls, view, starts, ends } = cells;
    const vector = blankVector(cells, width);
    const out = vector.view;
    for (let row = 0; row < length; row++) {
      if (nulls === null || nulls[row] === 0) convert(view, starts[row]!, ends[row]!, out, row * width);
    }
    return vector;
  };
}

function swapLongs({ length, nulls, view, starts }: Vector, memory: ArrayBufferLike): void {
  const out = new BigInt64Array(memory);
  for (let row = 0; row < length; row++)
    if (nulls === null || nulls[row] === 0) out[row] = view.getBigInt64(starts[row]!);
}

function swapWords({ length, nulls, view, starts }: Vector, memory: ArrayBufferLike): void {
  const out = new Int32Array(memory);
  for (let row = 0; row < length; row++) if (nulls === null || nulls[row] === 0) out[row] = view.getInt32(starts[row]!);
}

function swapShorts({ length, nulls, view, starts }: Vector, memory: ArrayBufferLike): void {
  const out = new Int16Array(memory);
  for (let row = 0; row < length; row++) if (nulls === null || nulls[row] === 0) out[row] = view.getInt16(starts[row]!);
}

function copyBytes({ length, nulls, view, starts }: Vector, memory: ArrayBufferLike): void {
  const out = new Uint8Array(memory);
  for (let row = 0; row < length; row++) if (nulls === null || nulls[row] === 0) out[row] = view.getUint8(starts[row]!);
}

/** For values whose two forms differ only in the order of their bytes. Each width has its loop, which sees one kind of array. */
export function swapped(width: number): Decoder {
  const swap = width === 8 ? swapLongs : width === 4 ? swapWords : width === 2 ? swapShorts : copyBytes;
  return (cells) => {
    const vector = blankVector(cells, width);
    swap(cells, vector.bytes.buffer);
    return vector;
  };
}
