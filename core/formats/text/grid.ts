import type { Block, MalformedRow } from '../../codec/block.ts';
import { Vector } from '../../codec/vector.ts';
import type { Advice } from '../../model/advice.ts';
import type { ErrorDetails } from '../../model/errors.ts';
import { MAX_ROW_BYTES, rowTooLarge } from './errors.ts';
import type { TextWindow } from './window.ts';

const MAX_CELLS = 1 << 19;
/** Not a power of two, which would put every column's cell of a row in the same cache set. */
const MAX_ROWS = 16_000;
const MIN_ROWS = 200;

/** A block whose columns have names but no types yet. */
export type TextBlock = Omit<Block, 'columns'> & { names: string[] };

export function rowsPerBlock(width: number): number {
  return Math.max(MIN_ROWS, Math.min(MAX_ROWS, Math.floor(MAX_CELLS / (width + 1))));
}

/** Gathers one block's cells as places in a window. Cell `row` of `column` is at `column * capacity + row`. */
export class Grid {
  readonly names: string[];
  capacity: number;
  starts: Uint32Array;
  ends: Uint32Array;
  nulls: Uint8Array;
  rows = 0;
  /** By column. Made only for one that some record lacks. */
  private absent: (Uint8Array | undefined)[] = [];
  private lines: Float64Array;
  private rowNumbers: Float64Array;
  private readonly malformed: MalformedRow[] = [];
  private readonly input: TextWindow;
  private readonly firstRow: number;

  constructor(input: TextWindow, names: string[], firstRow: number, expectedRows: number) {
    this.input = input;
    this.names = names;
    this.firstRow = firstRow;
    const possibleRows = Math.ceil(input.end / (names.length || 1)) + 1;
    this.capacity = Math.min(rowsPerBlock(names.length), expectedRows, possibleRows);
    this.starts = new Uint32Array(names.length * this.capacity);
    this.ends = new Uint32Array(names.length * this.capacity);
    this.nulls = new Uint8Array(names.length * this.capacity).fill(1);
    this.lines = new Float64Array(this.capacity);
    this.rowNumbers = new Float64Array(this.capacity);
  }

  /** The records so far, malformed ones too. */
  get records(): number {
    return this.rows + this.malformed.length;
  }

  /**
   * Makes room in a full grid, unless it is a whole block. Each thread expects its own number of rows, so blocks that ended
   * there would make samples and errors depend on the threads.
   */
  grow(): boolean {
    const { capacity: before, rows, names } = this;
    const capacity = Math.min(rowsPerBlock(names.length), before * 2);
    if (this.records < before || capacity === before) return false;
    function moved<Cells extends Uint8Array | Uint32Array | Float64Array>(from: Cells, to: Cells): Cells {
      for (let at = 0; at * before < from.length; at++)
        to.set(from.subarray(at * before, at * before + rows), at * capacity);
      return to;
    }
    this.capacity = capacity;
    this.starts = moved(this.starts, new Uint32Array(names.length * capacity));
    this.ends = moved(this.ends, new Uint32Array(names.length * capacity));
    this.nulls = moved(this.nulls, new Uint8Array(names.length * capacity).fill(1));
    this.absent = this.absent.map((marks) => marks && moved(marks, new Uint8Array(capacity)));
    this.lines = moved(this.lines, new Float64Array(capacity));
    this.rowNumbers = moved(this.rowNumbers, new Float64Array(capacity));
    return true;
  }

  /** Says that the record being stored lacks a column. */
  markAbsent(column: number): void {
    this.absent[column] ??= new Uint8Array(this.capacity);
    this.absent[column][this.rows] = 1;
  }

  /** Keeps the row whose cells were just set. */
  addRow(line: number): void {
    this.lines[this.rows] = line;
    this.rowNumbers[this.rows] = this.firstRow + this.records;
    this.rows++;
  }

  addMalformed(line: number, text: string, problem: string, hint: Advice): void {
    const details: ErrorDetails = { file: this.input.url, row: this.firstRow + this.records, line };
    const message = `${details.file}, line ${line} (row ${details.row}): ${problem}.`;
    this.malformed.push({ error: { code: 'malformed_row', message, hint, details }, text });
  }

  toBlock(): TextBlock {
    const { rows, names, firstRow, input, malformed } = this;
    const vectors = names.map((_, column) => {
      const [from, to] = [column * this.capacity, column * this.capacity + rows];
      const [starts, ends] = [this.starts.subarray(from, to), this.ends.subarray(from, to)];
      const [nulls, absent] = [this.nulls.subarray(from, to), this.absent[column]?.subarray(0, rows)];
      return new Vector(rows, { bytes: input.bytes, starts, ends, nulls, absent });
    });
    const origin = { file: input.url, firstRow, lines: this.lines.subarray(0, rows), bytes: input.takeStoredBytes() };
    if (malformed.length === 0) return { names, vectors, rows, origin };
    return { names, vectors, rows, malformed, origin: { ...origin, rowNumbers: this.rowNumbers.subarray(0, rows) } };
  }
}

/** Splits a window into records. */
export interface Tokenizer {
  /** The columns as far as they are known. A new array once they change. */
  readonly names: string[];
  /** Where in the window the next record begins, and on which line of the file. */
  position: number;
  readonly line: number;
  /** Adds records to the grid, and says whether it stopped for want of input. */
  fill(input: TextWindow, grid: Grid): boolean;
}

/** How far a pass has come. */
export class RowCursor {
  /** The number of the next record, from 1. */
  nextRow = 1;
  private expectedRows = MAX_ROWS;

  /** The whole records of a window, from the tokenizer's position on. */
  *blocksIn(input: TextWindow, tokenizer: Tokenizer): Generator<TextBlock> {
    for (let needsInput = false; !needsInput; ) {
      const grid = new Grid(input, tokenizer.names, this.nextRow, this.expectedRows);
      const from = tokenizer.position;
      do needsInput = tokenizer.fill(input, grid);
      while (!needsInput && grid.names === tokenizer.names && grid.grow());
      if (grid.records === 0) continue;
      // Unused rows of a grid are memory to clear and to collect, and too few must be copied.
      this.expectedRows = Math.ceil((1.06 * grid.records * input.end) / (tokenizer.position - from)) + 16;
      this.nextRow += grid.records;
      yield grid.toBlock();
    }
  }
}

/**
 * The rest of a file as blocks, from the tokenizer's position on. Where a window ends with a record, `onBoundary` may give
 * the blocks of the ranges that follow, in the tokenizer's place.
 */
export async function* tokenize(
  input: TextWindow,
  tokenizer: Tokenizer,
  onBoundary?: (cursor: RowCursor) => AsyncIterable<TextBlock>,
): AsyncGenerator<TextBlock> {
  while (input.end <= tokenizer.position && !input.done) await input.advance(0);
  for (const cursor = new RowCursor(); ; tokenizer.position = 0) {
    yield* cursor.blocksIn(input, tokenizer);
    if (input.done) return;
    if (input.end - tokenizer.position > MAX_ROW_BYTES) throw rowTooLarge(input.url, tokenizer.line);
    if (onBoundary && tokenizer.position === input.end) yield* onBoundary(cursor);
    await input.advance(tokenizer.position);
  }
}
