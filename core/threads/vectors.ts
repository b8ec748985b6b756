/** Vectors on their way to another thread. They are copied once, into a buffer that moves, since their own may be shared. */

import { deserialize, serialize } from 'node:v8';
import { type Block, estimateBytes } from '../codec/block.ts';
import { Vector } from '../codec/vector.ts';
import { cached, cachedAmong, memoized } from '../model/cached.ts';
import type { Column } from '../model/column.ts';
import type { Parcel } from './work.ts';

const ALIGNMENT = 8;
const ARRAYS = ['nulls', 'absent', 'bytes', 'starts', 'ends'] as const;

type Values = Uint8Array | Uint32Array;

/** For each of `ARRAYS`, its offset in the buffer and its length, or nothing. */
interface PackedVector {
  length: number;
  places: number[];
  children: PackedVector[];
  written?: PackedVector;
}

export interface PackedVectors extends Parcel {
  vectors: PackedVector[];
}

function arraysOf(vectors: Vector[], found = new Set<Values>()): Set<Values> {
  for (const vector of vectors) {
    for (const name of ARRAYS) if (vector[name]) found.add(vector[name]);
    arraysOf(vector.written ? [...vector.children, vector.written] : vector.children, found);
  }
  return found;
}

const roomFor = ({ byteLength }: Values): number => Math.ceil(byteLength / ALIGNMENT) * ALIGNMENT;

/** It leaves out the arrays in `counted`, and adds its own to those. */
export function packedBytes(vectors: Vector[], counted = new Set<Values>()): number {
  const known = counted.size;
  return [...arraysOf(vectors, counted)].slice(known).reduce((sum, values) => sum + roomFor(values), 0);
}

export function packVectors(vectors: Vector[]): PackedVectors {
  const bytes = Buffer.allocUnsafeSlow(packedBytes(vectors));
  const offsets = new Map<Values, number>();
  let offset = 0;
  for (const values of arraysOf(vectors)) {
    offsets.set(values, offset);
    bytes.set(new Uint8Array(values.buffer, values.byteOffset, values.byteLength), offset);
    offset += roomFor(values);
  }
  const pack = (vector: Vector): PackedVector => ({
    length: vector.length,
    places: ARRAYS.flatMap((name) => (vector[name] ? [offsets.get(vector[name])!, vector[name].length] : [-1, 0])),
    children: vector.children.map(pack),
    ...(vector.written && { written: pack(vector.written) }),
  });
  return { vectors: vectors.map(pack), moved: [bytes.buffer] };
}

/** Vectors that shared their bytes do so again, or the next packing would copy those for each. */
export function unpackVectors({ vectors, moved }: PackedVectors): Vector[] {
  const buffer = moved[0]!;
  const shared = new Map<string, Buffer>();
  const unpack = ({ length, places, children, written }: PackedVector): Vector => {
    const marks = (at: number): Uint8Array | null =>
      places[at]! < 0 ? null : new Uint8Array(buffer, places[at], places[at + 1]);
    return new Vector(length, {
      nulls: marks(0),
      absent: marks(2),
      bytes: cached(shared, `${places[4]} ${places[5]}`, () => Buffer.from(buffer, places[4], places[5])),
      starts: new Uint32Array(buffer, places[6], places[7]),
      ends: new Uint32Array(buffer, places[8], places[9]),
      children: children.map(unpack),
      written: written && unpack(written),
    });
  };
  return vectors.map(unpack);
}

const KEPT_SCHEMAS = 32;
/** What a block's buffers may hold beyond twice its values. */
const SPARE_BYTES = 3 << 20;

/** Zero for a block that is not worth the copy, such as one with a large dictionary that all blocks share. */
export function bytesToPack(block: Block): number {
  const bytes = block.rows > 0 ? packedBytes(block.vectors) : 0;
  return bytes <= SPARE_BYTES || bytes <= SPARE_BYTES + 2 * estimateBytes(block) ? bytes : 0;
}

export interface PackedBlock extends PackedVectors {
  /** Serialized, so that a thread knows them again. */
  columns: string;
  rows: number;
}

const serialized = memoized((columns: Column[]) => serialize(columns).toString('latin1'));

export function packBlock({ columns, vectors, rows }: Block): PackedBlock {
  return { ...packVectors(vectors), columns: serialized(columns), rows };
}

/** Blocks with the same columns get the same array of them, by which codecs are cached. */
export function blockUnpacker(): (packed: PackedBlock) => Block {
  const schemas = new Map<string, Column[]>();
  return (packed) => {
    const parse = (): Column[] => deserialize(Buffer.from(packed.columns, 'latin1'));
    const columns = cachedAmong(KEPT_SCHEMAS, schemas, packed.columns, parse);
    return { columns, vectors: unpackVectors(packed), rows: packed.rows };
  };
}
