/** Rows that can be read at any position, and their cells as the grid shows them. */

import { isUtf8 } from 'node:buffer';
import { type Block, nullVector } from '../codec/block.ts';
import { ByteSink } from '../codec/byte-sink.ts';
import { valuePrinter, valueSpeller } from '../codec/preview.ts';
import { layoutOf, stringVector, Vector } from '../codec/vector.ts';
import type { Source } from '../formats/source.ts';
import { cachedAmong, memoized } from '../model/cached.ts';
import { holdsBytes } from '../model/ch-family.ts';
import { NULLABLE_STRING } from '../model/ch-type.ts';
import type { Column } from '../model/column.ts';
import type { PreviewRows } from '../model/inspection.ts';
import { SHOWN_CELL, shownCell } from '../model/view.ts';

export interface PlacedBlock extends Block {
  /** The position of its first row among the source's, from 0. */
  first: number;
}

export interface StoredRows {
  readonly rows: number;
  /** Passing over this many rows costs about as much as starting a new read. */
  readonly stride: number;
  /** Blocks that cover `start .. end`, and perhaps rows on either side. A block may lack a column, or have others. */
  read(start: number, end: number, columns: string[]): AsyncIterable<PlacedBlock>;
  /** The same for a few rows, whose neighbours may be asked for next. */
  readPage?: StoredRows['read'];
}

/** Getting to a row costs far more than the rows after it, so the pages of one screen share a read of this many. */
const WINDOW_ROWS = 1024;
const KEPT_WINDOWS = 8;
/** Longer rows are not kept. */
const SHORT_ROW = 8192;

/** The rows of a source that `seeks`, where they are. */
export function rowsInPlace(source: Source): StoredRows {
  const { rows = 0, bytes = 0 } = source.description;
  const windows = new Map<string, Promise<PlacedBlock[]>>();

  async function* readExactly(start: number, end: number, columns: string[]): AsyncGenerator<PlacedBlock> {
    let first = start;
    if (start >= end) return;
    for await (const block of source.blocks({ start, limit: end - start, columns })) {
      yield { ...block, first };
      first += block.rows;
      if (first >= end) return;
    }
  }

  async function* readPage(start: number, end: number, columns: string[]): AsyncGenerator<PlacedBlock> {
    const first = start - (start % WINDOW_ROWS);
    if (end > first + WINDOW_ROWS || bytes > rows * SHORT_ROW) return yield* readExactly(start, end, columns);
    const key = JSON.stringify([first, columns]);
    const read = (): Promise<PlacedBlock[]> =>
      Array.fromAsync(readExactly(first, Math.min(rows, first + WINDOW_ROWS), columns));
    yield* await cachedAmong(KEPT_WINDOWS, windows, key, read).catch((error: unknown) => {
      windows.delete(key);
      throw error;
    });
  }

  return { rows, stride: 1 << 16, read: readExactly, readPage };
}

const placesIn = memoized((columns: Column[]) => new Map(columns.map(({ name }, at) => [name, at])));

/** A column that the block's file lacks is NULL. */
export function columnIn(block: Block, name: string): { column: Column; vector: Vector } {
  const at = placesIn(block.columns).get(name);
  return at === undefined
    ? { column: { name, type: NULLABLE_STRING }, vector: nullVector(NULLABLE_STRING, block.rows) }
    : { column: block.columns[at]!, vector: block.vectors[at]! };
}

export function cellsOf(block: Block, name: string, limit?: number): (row: number) => string | null {
  const { column, vector } = columnIn(block, name);
  const spell = valueSpeller(column.type, limit);
  return (row) => spell(vector, row);
}

/** Whether a cell is shown as the very bytes that its vector holds. */
export function isPlainText({ type }: Column): boolean {
  return layoutOf(type).kind === 'string' && !holdsBytes(type);
}

/** Room for a UUID. */
const SHORT_CELL = 40;

/** The column's cells as Strings. */
export function textOf(block: Block, name: string): Vector {
  const { column, vector } = columnIn(block, name);
  if (isPlainText(column)) return vector;
  const { rows } = block;
  const print = valuePrinter(column.type);
  const sink = new ByteSink(rows * SHORT_CELL);
  const bounds = new Uint32Array(rows + 1);
  for (let row = 0; row < rows; row++) {
    if (!vector.isNull(row)) print(vector, row, sink);
    bounds[row + 1] = sink.offset;
  }
  const bytes = sink.bytes.subarray(0, sink.offset);
  const cells = new Vector(rows, {
    bytes,
    starts: bounds.subarray(0, rows),
    ends: bounds.subarray(1),
    nulls: vector.nulls,
  });
  return isUtf8(bytes) ? cells : mapText(cells, String);
}

export function mapText(cells: Vector, change: (text: string) => string): Vector {
  return stringVector(
    Array.from({ length: cells.length }, (_, row) => (cells.isNull(row) ? null : change(cells.text(row)))),
  );
}

/** The rows at these positions, in that order. Those that lie close together are read together. */
export async function gatherRows(
  stored: StoredRows,
  positions: Float64Array,
  columns: string[],
  whole: boolean,
): Promise<PreviewRows> {
  const order = [...positions.keys()].sort((a, b) => positions[a]! - positions[b]!);
  const positionOf = (at: number): number => positions[order[at]!]!;
  const rows: PreviewRows = [];
  for (let next = 0; next < order.length; ) {
    let last = next;
    while (last + 1 < order.length && positionOf(last + 1) - positionOf(last) < stored.stride) last++;
    const range = [positionOf(next), positionOf(last) + 1, columns] as const;
    for await (const block of stored.readPage?.(...range) ?? stored.read(...range)) {
      const cells = columns.map((name) => cellsOf(block, name, whole ? undefined : 4 * SHOWN_CELL));
      for (; next < order.length && positionOf(next) < block.first + block.rows; next++) {
        const values = cells.map((cell) => cell(positionOf(next) - block.first));
        rows[order[next]!] = whole ? values : values.map(shownCell);
      }
    }
    if (next <= last) throw new Error('The source gave fewer rows than it had counted.');
  }
  return rows;
}
