/** Figures about all the values of a column. One column is read at a time, and once if its distinct values fit in memory. */

import { hash } from 'node:crypto';
import { stringVector, type Vector, widthOf } from '../codec/vector.ts';
import type { EngineContext } from '../engine/engine.ts';
import { type ColumnFigures, isMeasure, type Profile, type ValueCount, type ValueCounts } from '../model/view.ts';
import type { ComparedColumn } from './compared-column.ts';
import { Histogram } from './histogram.ts';
import { rankOf } from './ranks.ts';
import { Scan } from './scan.ts';
import { SourceRows } from './source-rows.ts';
import { commonestOf, Summary } from './summary.ts';
import { type Counted, ENTRY_BYTES, STRETCH_ROWS, Tally } from './tally.ts';
import type { ReadingRequest } from './viewed-source.ts';

const COMMONEST = 10;
const PROFILE_BARS = 20;
const LISTED_VALUES = 200;
/** What a column's distinct values may take. Past it they are estimated. It is just short of where a tally would double. */
const TALLY_MEMORY = 255 << 20;
/** An estimate goes on to further shares of the values until it rests on so many, or on so many shares. */
const ENOUGH = { values: 10_000, shares: 8 };
/** A digest's size, and the passes over a column that making its digests takes as long as. */
const DIGEST = { bytes: 44, passes: 3 };

/** A column's first pass, which counts its values in lots that each fit in memory. */
interface Lots {
  /** It serves the later passes too. */
  tally: Tally;
  memory: number;
  rows: number;
  summary: Summary;
  /** The distinct values of each lot. */
  sizes: number[];
  /** The only lot, or else the values that led the lots. Then their counts may be too low. */
  counted: Counted;
}

/** It has copies of the values. */
function tallyOf({ type }: ComparedColumn, lists: Counted[]): Tally {
  const tally = new Tally(widthOf(type));
  for (const { values, counts } of lists) tally.add(values, 0, values.length, counts);
  return tally;
}

async function countLots(scan: Scan, column: ComparedColumn, tally: Tally, memory: number): Promise<Lots> {
  const lots: Lots = {
    tally,
    memory,
    rows: 0,
    summary: new Summary(column),
    sizes: [],
    counted: tallyOf(column, []).counted,
  };
  function endLot(isOnly: boolean): void {
    const { counted } = tally;
    lots.summary.add(counted);
    lots.sizes.push(tally.size);
    const leaders = (list: Counted): Counted => commonestOf(column, list, LISTED_VALUES);
    lots.counted = isOnly ? counted : tallyOf(column, [leaders(lots.counted), leaders(counted)]).counted;
  }
  for await (const { rows, vectors } of scan.batches([column])) {
    lots.rows += rows;
    for (let row = 0; row < rows; row += STRETCH_ROWS) {
      if (tally.bytes > memory) {
        endLot(false);
        tally.clear();
      }
      tally.add(vectors[0]!, row, Math.min(rows, row + STRETCH_ROWS));
    }
  }
  endLot(lots.sizes.length === 0);
  return lots;
}

/** The commonest values with their exact counts. That takes another pass if there were several lots. */
async function commonValues(
  scan: Scan,
  column: ComparedColumn,
  lots: Lots,
  most: number,
  histogram?: Histogram,
): Promise<ValueCount[]> {
  let { counted } = lots;
  if (lots.sizes.length === 1) histogram?.add(counted.values, counted.counts);
  else {
    const tally = tallyOf(column, [{ ...counted, counts: counted.counts.map(() => 0) }]);
    tally.isClosed = true;
    for await (const { vectors } of scan.batches([column])) {
      tally.add(vectors[0]!);
      histogram?.add(vectors[0]!);
    }
    counted = tally.counted;
  }
  const { values, counts } = commonestOf(column, counted, most);
  return Array.from(counts, (count, row) => ({ value: column.spell(values, row)!, count }));
}

function digestsOf(strings: Vector): Vector {
  const { length, bytes, starts, ends } = strings;
  const digest = (row: number): string => hash('sha256', bytes.subarray(starts[row], ends[row]), 'base64');
  return stringVector(Array.from({ length }, (_, row) => (strings.isNull(row) ? null : digest(row))));
}

/** Each pass counts a share of the values. The first usually gives the estimate, and only all of them prove a key. */
async function distinctValues(
  scan: Scan,
  column: ComparedColumn,
  { tally, memory, rows, sizes }: Lots,
): Promise<{ distinct: number; key: boolean }> {
  const most = sizes.reduce((sum, size) => sum + size);
  let key = most === rows && rows > 0;
  if (sizes.length === 1) return { distinct: most, key };
  // Long strings would take a pass for each lot, where their digests fit in one.
  const digestParts = Math.ceil((most * (ENTRY_BYTES + DIGEST.bytes)) / memory);
  const byDigest = key && !column.scale && digestParts * DIGEST.passes <= sizes.length;
  const parts = byDigest ? digestParts : sizes.length + 1;
  let [part, found] = [0, 0];
  for (; part < parts && (key || (found < ENOUGH.values && part < ENOUGH.shares)); part++) {
    tally.clear({ part, parts });
    for await (const { vectors } of scan.batches([column])) tally.add(byDigest ? digestsOf(vectors[0]!) : vectors[0]!);
    found += tally.size;
    key &&= tally.counted.counts.every((count) => count === 1);
  }
  const least = sizes.reduce((greatest, size) => Math.max(greatest, size));
  return { distinct: Math.max(least, Math.min(most, Math.round((found * parts) / part))), key };
}

async function figuresOf(scan: Scan, column: ComparedColumn, lots: Lots): Promise<ColumnFigures> {
  const { name, kind, scale, source } = column;
  const { rows, summary, sizes } = lots;
  const histogram = isMeasure(kind) && scale ? new Histogram(column, summary.extent, PROFILE_BARS) : undefined;
  const commonest = await commonValues(scan, column, lots, COMMONEST, histogram);
  const { distinct, key } = await distinctValues(scan, column, lots);
  const { min, max } = ['json', 'nested', 'other'].includes(kind) || rankOf(source) ? {} : summary.ends;
  return {
    ...{ name, kind, nulls: rows - summary.values },
    empty: kind === 'text' ? summary.empty : undefined,
    notFinite: histogram && summary.notFinite,
    distinct,
    estimated: !key && (sizes.length > 1 || column.isRounded),
    ...{ min, max, lengths: summary.lengths, commonest, histogram: histogram?.bars ?? [], key },
  };
}

export async function profileOf(scan: Scan, names = scan.names, memory = TALLY_MEMORY): Promise<Profile> {
  const columns: ColumnFigures[] = [];
  let rows = 0;
  for (const [at, name] of names.entries()) {
    const column = await scan.column(name);
    scan.context.progress({ stage: 'scanning', detail: name });
    scan.expect(1, at, names.length);
    using tally = new Tally(widthOf(column.type));
    const lots = await countLots(scan, column, tally, memory);
    rows = lots.rows;
    columns.push(await figuresOf(scan, column, lots));
  }
  return { ...scan.coverage(rows), columns };
}

export async function valuesOf(scan: Scan, name: string): Promise<ValueCounts> {
  const column = await scan.column(name);
  scan.expect(1);
  using tally = new Tally(widthOf(column.type));
  const lots = await countLots(scan, column, tally, TALLY_MEMORY);
  const commonest = await commonValues(scan, column, lots, LISTED_VALUES);
  const nulls = lots.rows - lots.summary.values;
  const values = [...commonest, ...(nulls > 0 ? [{ value: null, count: nulls }] : [])];
  return {
    values: values.sort((a, b) => b.count - a.count),
    more: lots.sizes.length > 1 || lots.sizes[0]! > commonest.length,
  };
}

/** Of a source that no view has open. */
export async function profileSource(request: ReadingRequest, context: EngineContext): Promise<Profile> {
  await using rows = await SourceRows.open(request, context, true);
  return await profileOf(await Scan.of(rows, [], context));
}
