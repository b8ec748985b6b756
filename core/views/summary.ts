/** What a profile gathers from a column's distinct values, which may come in several lots. */

import { isAscii } from 'node:buffer';
import { selectValues } from '../codec/block.ts';
import type { Vector } from '../codec/vector.ts';
import { type ColumnFigures, shownCell } from '../model/view.ts';
import type { ComparedColumn } from './compared-column.ts';
import type { Extent } from './histogram.ts';
import { isFiniteOrdinal, type Scale } from './scale.ts';
import type { Counted } from './tally.ts';

/** A list ends with the value that takes it past this. */
const LISTED_BYTES = 4_000_000;

/** By their bytes. */
function compareStrings({ bytes, starts, ends }: Vector, a: number, b: number): number {
  const startA = starts[a]!;
  const startB = starts[b]!;
  const sizeA = ends[a]! - startA;
  const sizeB = ends[b]! - startB;
  for (let at = 0; at < sizeA && at < sizeB; at++)
    if (bytes[startA + at] !== bytes[startB + at]) return bytes[startA + at]! - bytes[startB + at]!;
  return sizeA - sizeB;
}

/** NaN is the greatest. */
function comparePlaces({ at }: Scale, values: Vector, a: number, b: number): number {
  const first = at(values, a);
  const second = at(values, b);
  return first < second ? -1 : first > second ? 1 : Number(Number.isNaN(first)) - Number(Number.isNaN(second));
}

/** The first so many by their counts, and among equals the least. */
export function commonestOf({ scale, type }: ComparedColumn, { values, counts }: Counted, most: number): Counted {
  const order = (a: number, b: number): number =>
    counts[b]! - counts[a]! || (scale ? comparePlaces(scale, values, a, b) : compareStrings(values, a, b));
  const best: number[] = [];
  let last = -1;
  for (let entry = 0; entry < counts.length; entry++) {
    if (last >= 0 && order(entry, last) > 0) continue;
    if (best.push(entry) < most * 2) continue;
    best.sort(order).length = most;
    last = best[most - 1]!;
  }
  const listed: number[] = [];
  let bytes = 0;
  for (const entry of best.sort(order).slice(0, most)) {
    if (bytes > LISTED_BYTES) break;
    listed.push(entry);
    if (!scale) bytes += values.ends[entry]! - values.starts[entry]!;
  }
  return { values: selectValues(values, type, listed), counts: Float64Array.from(listed, (entry) => counts[entry]!) };
}

function charactersIn(bytes: Buffer, start: number, end: number): number {
  let characters = 0;
  for (let at = start; at < end; at++) if ((bytes[at]! & 0xc0) !== 0x80) characters++;
  return characters;
}

export class Summary {
  /** The rows that are not NULL. */
  values = 0;
  notFinite = 0;
  empty = 0;
  readonly extent: Extent = { min: Infinity, max: -Infinity };
  private readonly column: ComparedColumn;
  private readonly infinities = new Set<number>();
  private readonly sizes = { min: Infinity, max: 0, sum: 0 };
  /** The least and the greatest. */
  private texts: Buffer[] = [];

  constructor(column: ComparedColumn) {
    this.column = column;
  }

  add(counted: Counted): void {
    const { scale } = this.column;
    if (scale) this.addPlaces(scale, counted);
    else if (counted.counts.length > 0) this.addTexts(counted);
  }

  /** NaN is neither. */
  get ends(): Pick<ColumnFigures, 'min' | 'max'> {
    const { column, extent, infinities, texts } = this;
    const places = [
      ...(infinities.has(-Infinity) ? [-Infinity] : []),
      ...(extent.min <= extent.max ? [extent.min, extent.max] : []),
      ...(infinities.has(Infinity) ? [Infinity] : []),
    ];
    const shown = (column.scale ? places.map(column.spellOrdinal) : texts.map(String)).map((text) => shownCell(text)!);
    return { min: shown[0], max: shown.at(-1) };
  }

  get lengths(): ColumnFigures['lengths'] {
    const { min, max, sum } = this.sizes;
    return min <= max ? { min, max, mean: sum / this.values } : undefined;
  }

  private addPlaces({ at }: Scale, { values, counts }: Counted): void {
    let { min, max } = this.extent;
    let rows = 0;
    for (let entry = 0; entry < counts.length; entry++) {
      const value = at(values, entry);
      rows += counts[entry]!;
      if (isFiniteOrdinal(value)) {
        if (value < min) min = value;
        if (value > max) max = value;
      } else {
        this.infinities.add(Number(value));
        this.notFinite += counts[entry]!;
      }
    }
    this.values += rows;
    Object.assign(this.extent, { min, max });
  }

  private addTexts({ values, counts }: Counted): void {
    const { bytes, starts, ends } = values;
    const { sizes } = this;
    const isHex = this.column.kind === 'bytes';
    const isPlain = isAscii(bytes);
    let least = 0;
    let greatest = 0;
    for (let entry = 0; entry < counts.length; entry++) {
      const size = ends[entry]! - starts[entry]!;
      const length = isHex ? size / 2 - 1 : isPlain ? size : charactersIn(bytes, starts[entry]!, ends[entry]!);
      this.values += counts[entry]!;
      if (size === 0) this.empty += counts[entry]!;
      if (length < sizes.min) sizes.min = length;
      if (length > sizes.max) sizes.max = length;
      sizes.sum += length * counts[entry]!;
      if (compareStrings(values, entry, least) < 0) least = entry;
      else if (compareStrings(values, entry, greatest) > 0) greatest = entry;
    }
    const copies = [least, greatest].map((entry) => Buffer.from(bytes.subarray(starts[entry], ends[entry])));
    const sorted = [...this.texts, ...copies].sort(Buffer.compare);
    this.texts = [sorted[0]!, sorted.at(-1)!];
  }
}
