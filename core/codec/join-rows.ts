/** Copies rows of many blocks into one, which holds nothing else and so can be kept or stored without them. */

import type { ChType } from '../model/ch-type.ts';
import { type Block, joinFixed, type Origin, type SomeValues } from './block.ts';
import { ByteSink } from './byte-sink.ts';
import { layoutOf, Vector } from './vector.ts';

export interface SomeRows {
  block: Block;
  rows: ArrayLike<number>;
}

function joinFlags(parts: SomeValues[], kind: 'nulls' | 'absent', length: number): Uint8Array | null {
  let joined: Uint8Array | null = null;
  let at = 0;
  for (const { vector, rows } of parts) {
    const flags = vector[kind];
    if (flags) {
      joined ??= new Uint8Array(length);
      for (let index = 0; index < rows.length; index++) joined[at + index] = flags[rows[index]!]!;
    }
    at += rows.length;
  }
  return joined;
}

/** Where each string or list begins once they follow one another, and then where the last ends. */
function joinBounds(parts: SomeValues[], length: number): Uint32Array {
  const bounds = new Uint32Array(length + 1);
  let at = 0;
  for (const { vector, rows } of parts) {
    const { starts, ends } = vector;
    for (let index = 0; index < rows.length; index++, at++)
      bounds[at + 1] = bounds[at]! + ends[rows[index]!]! - starts[rows[index]!]!;
  }
  return bounds;
}

function joinStrings(parts: SomeValues[], size: number): Buffer {
  const out = new ByteSink(size);
  for (const { vector, rows } of parts) {
    const { view, starts, ends } = vector;
    for (let index = 0; index < rows.length; index++) out.copy(view, starts[rows[index]!]!, ends[rows[index]!]!);
  }
  return out.bytes;
}

function itemsOf({ vector: { starts, ends, children }, rows }: SomeValues): SomeValues {
  const items: number[] = [];
  for (let index = 0; index < rows.length; index++)
    for (let item = starts[rows[index]!]!; item < ends[rows[index]!]!; item++) items.push(item);
  return { vector: children[0]!, rows: items };
}

function joinValues(parts: SomeValues[], type: ChType, length: number): Vector {
  const layout = layoutOf(type);
  const [nulls, absent] = [joinFlags(parts, 'nulls', length), joinFlags(parts, 'absent', length)];
  if (layout.kind === 'fixed')
    return new Vector(length, { nulls, absent, bytes: joinFixed(parts, layout.width, length) });
  if (layout.kind === 'tuple') {
    const fieldAt = (at: number): SomeValues[] =>
      parts.map(({ vector, rows }) => ({ vector: vector.children[at]!, rows }));
    const children = layout.fields.map((field, at) => joinValues(fieldAt(at), field, length));
    return new Vector(length, { nulls, absent, children });
  }
  const bounds = joinBounds(parts, length);
  const [starts, ends, size] = [bounds.subarray(0, length), bounds.subarray(1), bounds[length]!];
  if (layout.kind === 'string')
    return new Vector(length, { nulls, absent, starts, ends, bytes: joinStrings(parts, size) });
  const children = [joinValues(parts.map(itemsOf), layout.item, size)];
  return new Vector(length, { nulls, absent, starts, ends, children });
}

function joinOrigins(parts: SomeRows[], length: number): Origin | undefined {
  const file = parts[0]!.block.origin?.file;
  if (file === undefined) return undefined;
  const rowNumbers = new Float64Array(length);
  let at = 0;
  for (const { block, rows } of parts) {
    const { firstRow, rowNumbers: own } = block.origin!;
    for (let index = 0; index < rows.length; index++) rowNumbers[at++] = own?.[rows[index]!] ?? firstRow + rows[index]!;
  }
  return { file, firstRow: rowNumbers[0]!, rowNumbers, bytes: 0 };
}

/** The blocks must have the same columns and come from the same file. Each row keeps its number. */
export function joinRows(parts: SomeRows[]): Block {
  const { columns } = parts[0]!.block;
  const length = parts.reduce((sum, { rows }) => sum + rows.length, 0);
  const columnAt = (at: number): SomeValues[] => parts.map(({ block, rows }) => ({ vector: block.vectors[at]!, rows }));
  const vectors = columns.map(({ type }, at) => joinValues(columnAt(at), type, length));
  return { columns, vectors, rows: length, origin: joinOrigins(parts, length) };
}
