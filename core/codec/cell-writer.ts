import type { ChType } from '../model/ch-type.ts';
import type { TextTyping } from '../model/column.ts';
import type { EncodingCheck } from '../model/job-spec.ts';
import type { InputSettings, PgType } from '../model/pg-type.ts';
import type { ByteSink } from './byte-sink.ts';
import { setInt64 } from './integers.ts';
import type { ReadingCounter } from './readings.ts';
import type { Loss } from './rules.ts';
import type { Zone } from './time/zone.ts';
import { Vector } from './vector.ts';

/** A field of binary COPY is a 32-bit length, or -1 for NULL, then the value, all big-endian. */

/** Appends one value that is not NULL as a field. */
export type CellWriter = (vector: Vector, row: number, out: ByteSink) => void;

/** Whether the database's encoding has a character. */
export type CharacterTest = (character: string) => boolean;

/** All that a column's codecs go by, besides the two types. */
export interface EncodeContext {
  loss: Loss;
  readings?: ReadingCounter;
  zone: Zone;
  encodingCheck: EncodingCheck;
  /** Absent where no server reads the values. */
  server?: InputSettings;
  /** Absent for a database that holds all of Unicode. */
  serverHas?: CharacterTest;
  /** True when Strings spell their values, as the cells of a text file do: `\x00` then means a byte. */
  spelled: boolean;
  typing?: TextTyping;
  /** Sluice chose the type, so a cell that would have led it to another is refused. */
  inferred: boolean;
  /** Nobody asked for the type, so the nearest double is a loss where it is another number. */
  keepsDigits?: boolean;
  /** What the user's structure says that the value is. */
  declared?: ChType;
}

/** Finds the codec for a value inside an array or a composite. */
export type WriterFinder = (source: ChType, target: PgType, context: EncodeContext) => CellWriter | undefined;

/** The most bytes that a quick writer may put. */
export const QUICK_ROOM = 164;
export const DECLINED = -1;

/**
 * Puts the usual values of a type at `at`, as a field, and gives the place after it, or `DECLINED` for
 * a value that needs more care. It has no sink to keep and calls next to nothing, so that V8 can inline
 * a row of them.
 */
export type QuickWriter = (vector: Vector, row: number, view: DataView, at: number) => number;

/** A codec that offers its quick part to the row loop. */
export type SplitWriter = CellWriter & { quick?: QuickWriter };

/** Joins a quick writer to the careful one that takes what it declines. */
export function quickly(quick: QuickWriter, careful?: CellWriter): SplitWriter {
  const write: CellWriter = (vector, row, out) => {
    out.reserve(QUICK_ROOM);
    const end = quick(vector, row, out.view, out.offset);
    if (end === DECLINED) careful?.(vector, row, out);
    else out.offset = end;
  };
  return Object.assign(write, { quick });
}

/** Shows any bytes as row 0 of a String vector, so that a codec for Strings can take them. */
export class StringCell {
  private readonly starts = new Uint32Array(1);
  private readonly ends = new Uint32Array(1);
  private vector = new Vector(1, {});

  over(bytes: Buffer, start: number, end: number): Vector {
    const { starts, ends } = this;
    if (bytes !== this.vector.bytes) this.vector = new Vector(1, { bytes, starts, ends });
    starts[0] = start;
    ends[0] = end;
    return this.vector;
  }
}

export function writeNull(out: ByteSink): void {
  out.int32(-1);
}

/** Appends a field of `size` bytes, and says where they are to go. Read `out.view` after calling it. */
export function openField(out: ByteSink, size: number): number {
  out.reserve(4 + size);
  const at = out.offset;
  out.view.setInt32(at, size);
  out.offset = at + 4 + size;
  return at + 4;
}

/** Ends a field of unknown size that `openField(out, 0)` began at `start`. */
export function closeField(out: ByteSink, start: number): void {
  out.view.setInt32(start - 4, out.offset - start);
}

/** Stores a safe integer that fits `size` bytes. */
export function setInteger(view: DataView, at: number, size: number, value: number): void {
  if (size === 8) setInt64(view, at, value);
  else if (size === 4) view.setInt32(at, value);
  else view.setInt16(at, value);
}

export function writeInteger(out: ByteSink, size: number, value: number): void {
  const at = openField(out, size);
  setInteger(out.view, at, size, value);
}

export function writeBool(out: ByteSink, value: boolean): void {
  const at = openField(out, 1);
  out.view.setUint8(at, value ? 1 : 0);
}

export function writeFloat(out: ByteSink, size: 4 | 8, value: number): void {
  const at = openField(out, size);
  if (size === 8) out.view.setFloat64(at, value);
  else out.view.setFloat32(at, value);
}
