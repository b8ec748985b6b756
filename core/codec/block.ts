import { partsOf } from '../model/ch-nesting.ts';
import type { ChType } from '../model/ch-type.ts';
import type { Column } from '../model/column.ts';
import type { ErrorReport } from '../model/errors.ts';
import { ByteSink } from './byte-sink.ts';
import { layoutOf, Vector, widthOf } from './vector.ts';

/** Where a block's rows came from, for errors, rejects and progress. */
export interface Origin {
  file: string;
  /** The data row of the block's first row, counted from 1 within the file. */
  firstRow: number;
  /** Each row's number, where they do not follow one another. */
  rowNumbers?: Float64Array;
  /** The line on which each row of a text file begins. */
  lines?: Float64Array;
  /** How many of the stored file's bytes this block accounts for. */
  bytes: number;
}

/** A record that could not be split into cells, or for which an expression failed. It is not among the block's rows. */
export interface MalformedRow {
  error: ErrorReport;
  text: string;
  /** The row alone, where it has cells. */
  cells?: Block;
}

/** Some thousands of rows, by column: the unit that every stage takes and gives. */
export interface Block {
  /** The same array for as long as the schema stays the same, so that codecs can be cached by it. */
  columns: Column[];
  vectors: Vector[];
  rows: number;
  origin?: Origin;
  malformed?: MalformedRow[];
}

/** Passes the blocks on, and adds their rows to the tally. */
export async function* countingRows(
  blocks: AsyncIterable<Block> | Iterable<Block>,
  tally: { rows: number },
): AsyncGenerator<Block> {
  for await (const block of blocks) {
    tally.rows += block.rows;
    yield block;
  }
}

export function gather<T extends Uint8Array | Uint32Array | Float64Array>(
  from: T,
  rows: ArrayLike<number>,
  into: T,
): T {
  for (let index = 0; index < rows.length; index++) into[index] = from[rows[index]!]!;
  return into;
}

export interface SomeValues {
  vector: Vector;
  rows: ArrayLike<number>;
}

export function joinFixed(parts: SomeValues[], width: number, length: number): Buffer {
  const { bytes, view: out } = new ByteSink(length * width);
  let at = 0;
  for (const { vector, rows } of parts) {
    const { view } = vector;
    const count = rows.length;
    // A pass for each word of the values is quicker than a short loop for each value.
    let done = 0;
    for (; done + 8 <= width; done += 8) {
      for (let index = 0, to = at + done; index < count; index++, to += width)
        out.setBigInt64(to, view.getBigInt64(rows[index]! * width + done, true), true);
    }
    for (; done + 4 <= width; done += 4) {
      for (let index = 0, to = at + done; index < count; index++, to += width)
        out.setInt32(to, view.getInt32(rows[index]! * width + done, true), true);
    }
    for (; done < width; done++) {
      for (let index = 0, to = at + done; index < count; index++, to += width)
        out.setUint8(to, view.getUint8(rows[index]! * width + done));
    }
    at += count * width;
  }
  return bytes;
}

/** The vector's values at `rows`, in that order. Strings and array items are shared, not copied. */
export function selectValues(vector: Vector, type: ChType, rows: ArrayLike<number>): Vector {
  const { length } = rows;
  const layout = layoutOf(type);
  const nulls = vector.nulls && gather(vector.nulls, rows, new Uint8Array(length));
  const absent = vector.absent && gather(vector.absent, rows, new Uint8Array(length));
  if (layout.kind === 'tuple') {
    const children = layout.fields.map((field, index) => selectValues(vector.children[index]!, field, rows));
    return new Vector(length, { nulls, absent, children });
  }
  if (layout.kind === 'fixed')
    return new Vector(length, { nulls, absent, bytes: joinFixed([{ vector, rows }], layout.width, length) });
  const starts = gather(vector.starts, rows, new Uint32Array(length));
  const ends = gather(vector.ends, rows, new Uint32Array(length));
  const written = vector.written && selectValues(vector.written, type, rows);
  return new Vector(length, { nulls, absent, starts, ends, bytes: vector.bytes, children: vector.children, written });
}

/** The block's rows at `rows`, each still knowing where it came from. */
export function selectRows(block: Block, rows: ArrayLike<number>): Block {
  const { columns, origin } = block;
  const vectors = block.vectors.map((vector, index) => selectValues(vector, columns[index]!.type, rows));
  const rowNumbers = new Float64Array(rows.length);
  for (let at = 0; origin && at < rows.length; at++)
    rowNumbers[at] = origin.rowNumbers?.[rows[at]!] ?? origin.firstRow + rows[at]!;
  return {
    ...block,
    vectors,
    rows: rows.length,
    origin: origin && {
      ...origin,
      rowNumbers,
      lines: origin.lines && gather(origin.lines, rows, new Float64Array(rows.length)),
    },
  };
}

/** The block's rows `start .. end`. */
export function sliceRows(block: Block, start: number, end: number): Block {
  return selectRows(
    block,
    new Uint32Array(end - start).map((_, index) => start + index),
  );
}

/** Stands for a length, an offset or a separator. */
const CELL_OVERHEAD = 4;

type Scale = (vector: Vector, start: number, end: number) => number;

function scaleOf(type: ChType): Scale {
  const layout = layoutOf(type);
  if (layout.kind === 'fixed') return (_vector, start, end) => (end - start) * layout.width;
  if (layout.kind === 'tuple') {
    const fields = layout.fields.map(scaleOf);
    return ({ children }, start, end) =>
      fields.reduce((sum, weigh, index) => sum + weigh(children[index]!, start, end), 0);
  }
  const item = layout.kind === 'array' ? scaleOf(layout.item) : undefined;
  return ({ starts, ends, children }, start, end) => {
    let sum = (end - start) * CELL_OVERHEAD;
    for (let row = start; row < end; row++) {
      sum += item ? item(children[0]!, starts[row]!, ends[row]!) : ends[row]! - starts[row]!;
    }
    return sum;
  };
}

/** About how many bytes the block's values take before compression. Its buffers may hold other rows too. */
export function estimateBytes({ columns, vectors, rows }: Block): number {
  return columns.reduce((sum, { type }, index) => sum + scaleOf(type)(vectors[index]!, 0, rows), 0);
}

export function nullVector(type: ChType, length: number): Vector {
  const layout = layoutOf(type);
  const children = partsOf(type).map((part) => nullVector(part, layout.kind === 'tuple' ? length : 0));
  const bytes = Buffer.alloc(widthOf(type) * length);
  const offsets = new Uint32Array(length);
  return new Vector(length, { nulls: new Uint8Array(length).fill(1), bytes, starts: offsets, ends: offsets, children });
}
