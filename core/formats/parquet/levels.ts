/** The levels of a page that is being written, which say where its NULLs are and where its lists begin. */

import { selectValues } from '../../codec/block.ts';
import { ByteSink } from '../../codec/byte-sink.ts';
import type { Vector } from '../../codec/vector.ts';
import { bareType, type ChType, isNullable } from '../../model/ch-type.ts';
import type { Column } from '../../model/column.ts';
import { bitsFor, packedRun, repeatedRun } from './bit-packing.ts';
import { sizeOf } from './page-compressor.ts';

const FIRST_CAPACITY = 1 << 8;

/** Rows `start .. end`. */
export interface Stretch {
  vector: Vector;
  start: number;
  end: number;
}

export interface Levels {
  /** One for each value, each NULL and each empty list. */
  readonly entries: number;
  /** The entries that have no value. */
  readonly blanks: number;
  /** What they weigh, where a row may have any number. */
  readonly bytes: number;
  /** The values of these rows, among which may be NULLs. */
  valuesOf(rows: Stretch): Stretch;
  add(rows: Stretch): void;
  /** Ends the page. What it gives lasts until the next `add`. */
  take(): Uint8Array[];
}

/** A column's type, and then that of the items of each of its lists. */
export function nestedTypes(type: ChType): ChType[] {
  const bare = bareType(type);
  return bare.kind === 'Array' ? [type, ...nestedTypes(bare.item)] : [type];
}

function afterLength(run: Uint8Array[]): Uint8Array[] {
  const size = Buffer.allocUnsafe(4);
  size.writeUInt32LE(sizeOf(run));
  return [size, ...run];
}

function unexpectedNull({ name }: Column): Error {
  return new Error(`The column "${name}" is required, and was given a NULL.`);
}

/** Appends a byte for each row, 1 for a value and 0 for NULL, and counts the NULLs. */
function appendLevels(nulls: Uint8Array, start: number, end: number, out: ByteSink): number {
  out.reserve(end - start);
  const { bytes, offset } = out;
  let values = 0;
  for (let row = start; row < end; row++) {
    const level = Number(nulls[row] === 0);
    bytes[offset + row - start] = level;
    values += level;
  }
  out.offset += end - start;
  return end - start - values;
}

class FlatLevels implements Levels {
  entries = 0;
  blanks = 0;
  readonly bytes = 0;
  private readonly column: Column;
  /** One for each row, as far as the last vector that has `nulls`. */
  private readonly definitions = new ByteSink(FIRST_CAPACITY);

  constructor(column: Column) {
    this.column = column;
  }

  valuesOf(rows: Stretch): Stretch {
    return rows;
  }

  add({ vector: { nulls }, start, end }: Stretch): void {
    if (nulls !== null) {
      this.fill();
      this.blanks += appendLevels(nulls, start, end, this.definitions);
    }
    this.entries += end - start;
  }

  take(): Uint8Array[] {
    const { column, definitions, entries, blanks } = this;
    if (blanks > 0 && !isNullable(column.type)) throw unexpectedNull(column);
    if (blanks > 0) this.fill();
    const run = blanks > 0 ? packedRun(definitions, 1, 1) : repeatedRun(1, entries);
    definitions.offset = this.entries = this.blanks = 0;
    return isNullable(column.type) ? afterLength(run) : [];
  }

  private fill(): void {
    this.definitions.repeat(1, this.entries - this.definitions.offset);
  }
}

/** The items of the lists that are not NULL. They are copied only if they do not follow one another. */
function itemsOf({ vector, start, end }: Stretch, type: ChType): Stretch {
  const { nulls, starts, ends } = vector;
  const items = vector.children[0]!;
  let [first, count, isWhole] = [0, 0, true];
  for (let row = start; row < end; row++) {
    if ((nulls !== null && nulls[row] !== 0) || starts[row] === ends[row]) continue;
    if (count === 0) first = starts[row]!;
    if (starts[row] !== first + count) isWhole = false;
    count += ends[row]! - starts[row]!;
  }
  if (isWhole) return { vector: items, start: first, end: first + count };
  const places = new Uint32Array(count);
  for (let row = start, at = 0; row < end; row++)
    if (nulls === null || nulls[row] === 0)
      for (let item = starts[row]!; item < ends[row]!; item++) places[at++] = item;
  return { vector: selectValues(items, type, places), start: 0, end: count };
}

/**
 * An entry's repetition is the depth of the list that it continues, or zero if it begins a row. Its definition counts,
 * on the way down to it, the optional things that are not NULL and the lists that are not empty.
 */
class ListLevels implements Levels {
  blanks = 0;
  private readonly column: Column;
  private readonly itemTypes: ChType[];
  /** By depth: 1 where there may be a NULL. */
  private readonly optional: number[];
  /** Both in 16 bits each. */
  private readonly repetitions = new ByteSink(FIRST_CAPACITY);
  private readonly definitions = new ByteSink(FIRST_CAPACITY);

  constructor(column: Column, types: ChType[]) {
    this.column = column;
    this.itemTypes = types.slice(1);
    this.optional = types.map((type) => Number(isNullable(type)));
  }

  get entries(): number {
    return this.definitions.offset / 2;
  }

  get bytes(): number {
    return this.definitions.offset;
  }

  valuesOf(rows: Stretch): Stretch {
    return this.itemTypes.reduce(itemsOf, rows);
  }

  add({ vector, start, end }: Stretch): void {
    this.addRange(vector, start, end, 0, 0, 0);
  }

  take(): Uint8Array[] {
    const { repetitions, definitions, itemTypes, optional } = this;
    const defined = optional.reduce((sum, one) => sum + one, itemTypes.length);
    const runs = [packedRun(repetitions, 2, bitsFor(itemTypes.length)), packedRun(definitions, 2, bitsFor(defined))];
    repetitions.offset = definitions.offset = this.blanks = 0;
    return runs.flatMap(afterLength);
  }

  /** Of the rows, or of the items of one list. `first` is the repetition of the first, and `above` the definition so far. */
  private addRange(vector: Vector, start: number, end: number, depth: number, first: number, above: number): void {
    const { nulls, starts, ends, children } = vector;
    const present = above + this.optional[depth]!;
    const isLeaf = depth === this.itemTypes.length;
    for (let at = start, repetition = first; at < end; at++, repetition = depth) {
      const isNull = nulls !== null && nulls[at] !== 0;
      if (isNull && present === above) throw unexpectedNull(this.column);
      if (isNull || isLeaf || starts[at] === ends[at]) {
        this.addEntry(repetition, isNull ? above : present);
        if (isNull || !isLeaf) this.blanks++;
      } else this.addRange(children[0]!, starts[at]!, ends[at]!, depth + 1, repetition, present + 1);
    }
  }

  private addEntry(repetition: number, definition: number): void {
    const { repetitions, definitions } = this;
    repetitions.reserve(2);
    definitions.reserve(2);
    repetitions.view.setUint16(repetitions.offset, repetition, true);
    definitions.view.setUint16(definitions.offset, definition, true);
    repetitions.offset += 2;
    definitions.offset += 2;
  }
}

export function levelsFor(column: Column): Levels {
  const types = nestedTypes(column.type);
  return types.length === 1 ? new FlatLevels(column) : new ListLevels(column, types);
}
