import { mapParts } from '../../mapping/nesting.ts';
import type { ChType } from '../../model/ch-type.ts';
import { printChType } from '../../model/ch-type-printer.ts';
import type { Block } from '../block.ts';
import { ByteSink } from '../byte-sink.ts';
import { layoutOf } from '../layout.ts';
import { selectValues } from '../select.ts';
import type { Vector } from '../vector.ts';

/** The type as a Native block carries it: dictionaries expanded, and JSON as its text. The engine casts them back. */
function carriedType(type: ChType): ChType {
  if (type.kind === 'LowCardinality' || type.kind === 'SimpleAggregateFunction') return carriedType(type.inner);
  return type.kind === 'JSON' ? { kind: 'String' } : mapParts(type, carriedType);
}

function writeVarint(value: number, out: ByteSink): void {
  let rest = value;
  for (; rest >= 0x80; rest >>>= 7) out.byte((rest & 0x7f) | 0x80);
  out.byte(rest);
}

function writeText(text: string, out: ByteSink): void {
  writeVarint(Buffer.byteLength(text), out);
  out.text(text);
}

function writeStrings({ view, starts, ends }: Vector, rows: number, out: ByteSink): void {
  for (let row = 0; row < rows; row++) {
    writeVarint(ends[row]! - starts[row]!, out);
    out.copy(view, starts[row]!, ends[row]!);
  }
}

function writeArrays({ starts, ends, children }: Vector, item: ChType, rows: number, out: ByteSink): void {
  out.reserve(rows * 8);
  let total = 0;
  let inOrder = true;
  for (let row = 0; row < rows; row++, out.offset += 8) {
    inOrder &&= starts[row] === total || starts[row] === ends[row];
    total += ends[row]! - starts[row]!;
    out.view.setUint32(out.offset, total, true);
    out.view.setUint32(out.offset + 4, 0);
  }
  let items = children[0]!;
  if (!inOrder) {
    const wanted = new Uint32Array(total);
    for (let row = 0, next = 0; row < rows; row++)
      for (let at = starts[row]!; at < ends[row]!; at++) wanted[next++] = at;
    items = selectValues(items, item, wanted);
  }
  writeValues(items, item, total, out);
}

function writeValues(vector: Vector, type: ChType, rows: number, out: ByteSink): void {
  if (type.kind === 'Nullable') out.append(vector.nulls?.subarray(0, rows) ?? new Uint8Array(rows));
  const layout = layoutOf(type);
  if (layout.kind === 'fixed') out.append(vector.bytes.subarray(0, rows * layout.width));
  else if (layout.kind === 'string') writeStrings(vector, rows, out);
  else if (layout.kind === 'array') writeArrays(vector, layout.item, rows, out);
  else if (layout.fields.length === 0) out.append(new Uint8Array(rows));
  else for (const [index, field] of layout.fields.entries()) writeValues(vector.children[index]!, field, rows, out);
}

function byteSize(vector: Vector): number {
  return vector.children.reduce((size, child) => size + byteSize(child), vector.bytes.length + vector.length * 2);
}

/** One Native block. The columns' types must be ones that ClickHouse has: no Nullable around an Array or a Map. */
export function writeNative({ columns, vectors, rows }: Block): Buffer {
  const out = new ByteSink(
    Math.min(
      vectors.reduce((size, vector) => size + byteSize(vector) + 256, 32),
      1 << 24,
    ),
  );
  writeVarint(columns.length, out);
  writeVarint(rows, out);
  for (const [index, column] of columns.entries()) {
    const type = carriedType(column.type);
    writeText(column.name, out);
    writeText(printChType(type), out);
    writeValues(vectors[index]!, type, rows, out);
  }
  return out.bytes.subarray(0, out.offset);
}
