import { createReadStream } from 'node:fs';
import type { Block } from '../../codec/block.ts';
import { layoutOf } from '../../codec/layout.ts';
import { readNative } from '../../codec/native/read.ts';
import type { Vector } from '../../codec/vector.ts';
import type { EngineContext } from '../../engine/engine.ts';
import { partsOf } from '../../mapping/nesting.ts';
import { bareType, type ChField, type ChType } from '../../model/ch-type.ts';
import { printStructure } from '../../model/ch-type-printer.ts';
import { localFile } from '../../stores/local.ts';
import { cannotHold } from './admit.ts';
import { READ_SETTINGS } from './format-settings.ts';
import { withPlainDates } from './reading.ts';

type Equality = (a: Vector, rowA: number, b: Vector, rowB: number) => boolean;

function sameBytes(a: Buffer, startA: number, b: Buffer, startB: number, size: number): boolean {
  for (let at = 0; at < size; at++) if (a[startA + at] !== b[startB + at]) return false;
  return true;
}

function contentEquality(type: ChType): Equality {
  const layout = layoutOf(type);
  const parts = partsOf(type).map(equalityOf);
  const { kind } = bareType(type);
  // The engine respells JSON, and a NaN has many bit patterns.
  if (kind === 'JSON') return () => true;
  if (kind === 'Float32')
    return (a, i, b, j) => Object.is(a.view.getFloat32(i * 4, true), b.view.getFloat32(j * 4, true));
  if (kind === 'Float64')
    return (a, i, b, j) => Object.is(a.view.getFloat64(i * 8, true), b.view.getFloat64(j * 8, true));
  if (layout.kind === 'fixed')
    return (a, i, b, j) => sameBytes(a.bytes, i * layout.width, b.bytes, j * layout.width, layout.width);
  if (layout.kind === 'tuple')
    return (a, i, b, j) => parts.every((equal, at) => equal(a.children[at]!, i, b.children[at]!, j));
  return (a, i, b, j) => {
    const size = a.ends[i]! - a.starts[i]!;
    if (size !== b.ends[j]! - b.starts[j]!) return false;
    if (layout.kind === 'string') return sameBytes(a.bytes, a.starts[i]!, b.bytes, b.starts[j]!, size);
    for (let at = 0; at < size; at++) {
      if (!parts[0]!(a.children[0]!, a.starts[i]! + at, b.children[0]!, b.starts[j]! + at)) return false;
    }
    return true;
  };
}

function equalityOf(type: ChType): Equality {
  const equal = contentEquality(type);
  return (a, i, b, j) => (a.isNull(i) || b.isNull(j) ? a.isNull(i) && b.isNull(j) : equal(a, i, b, j));
}

/**
 * Reads a written file back and stops at the first value that is not the one in `sent`, a Native
 * file. No table says all that each format drops, so this finds out. Gives the number of rows read.
 */
export async function readBack(
  { path, format, sent }: { path: string; format: string; sent: string },
  fields: ChField[],
  context: EngineContext,
): Promise<number> {
  const structure = printStructure(format === 'ORC' ? withPlainDates(fields) : fields);
  const written = { kind: 'file', file: await localFile(path), format, structure } as const;
  const equalities = fields.map(({ type }) => equalityOf(type));
  await using originals = readNative(createReadStream(sent, { highWaterMark: 1 << 22 }));
  let original: Block | undefined;
  let [rowsBefore, row, read] = [0, 0, 0];
  const query = { sql: 'SELECT * FROM {written:Table}', tables: { written }, settings: READ_SETTINGS };
  for await (const block of (await context.engine()).query(query, context)) {
    for (let at = 0; at < block.rows; at++, row++) {
      if (row === (original?.rows ?? 0))
        [original, rowsBefore, row] = [(await originals.next()).value, rowsBefore + row, 0];
      if (!original) return read + block.rows;
      for (let column = 0; column < fields.length; column++) {
        const vector = original.vectors[column]!;
        if (equalities[column]!(vector, row, block.vectors[column]!, at)) continue;
        throw cannotHold(format, fields[column]!, vector, row, rowsBefore);
      }
    }
    read += block.rows;
  }
  return read;
}
