import type { Block } from '../../codec/block.ts';
import { type ChType, nullable } from '../../model/ch-type.ts';
import { SluiceError } from '../../model/errors.ts';
import type { StoredFile } from '../../stores/store.ts';
import type { Scalar } from '../scalars.ts';

/** A column, or a part of one. A list has its item as the one child, and a map its pair. */
export interface LakeField {
  name: string;
  type: ChType;
  children: LakeField[];
  /** What tells the field in a data file, whatever it was named when the file was written. */
  id?: number;
  /** Its names in files without ids. Undefined when those cannot be known. */
  storedNames?: string[];
  /** Its value in files that were written before it was added. */
  initial?: Scalar;
}

/** Tells which rows of a file's blocks are deleted. */
export interface Deletes {
  /** Columns that must lead every block that `isDeleted` is given. */
  fields: LakeField[];
  isDeleted(block: Block, row: number): boolean;
}

export interface DataFile {
  /** Without secrets. */
  url: string;
  bytes: number;
  rows?: number;
  /** Values that hold throughout the file, and may be stored nowhere else. */
  partition: Map<LakeField, Scalar>;
  /** No value of the field lies outside these. NULL where that is not known. */
  bounds?(field: LakeField): [Scalar, Scalar];
  open(): Promise<StoredFile>;
  deletes?(): Promise<Deletes>;
}

/** One snapshot of a table. */
export interface LakeTable {
  format: 'Iceberg' | 'DeltaLake';
  fields: LakeField[];
  files: DataFile[];
  notes: string[];
}

export function optionalIf(isOptional: boolean, type: ChType): ChType {
  return isOptional ? nullable(type) : type;
}

export type Shape = Pick<LakeField, 'type' | 'children'>;

export function structOf(children: LakeField[]): Shape {
  return { type: { kind: 'Tuple', fields: children.map(({ name, type }) => ({ name, type })) }, children };
}

export function listOf(item: LakeField): Shape {
  return { type: { kind: 'Array', item: item.type }, children: [item] };
}

export function mapOf(key: LakeField, value: LakeField): Shape {
  return {
    type: { kind: 'Map', key: key.type, value: value.type },
    children: [{ name: 'pair', ...structOf([key, value]) }],
  };
}

/** For what Sluice could only read wrongly. */
export function refusal(table: string, feature: string): SluiceError {
  return new SluiceError(
    'unsupported',
    `${table} uses ${feature}, which Sluice does not read.`,
    'Rewrite the table without it, or export it to Parquet with the engine that wrote it.',
    { file: table },
  );
}
