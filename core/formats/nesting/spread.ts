/** Turns a block of nested records into flat rows: objects into their fields, and lists into a row for each element. */

import { estimateBytes, gather, nullVector, type Origin, selectValues } from '../../codec/block.ts';
import { rowsFitting } from '../../codec/block-size.ts';
import { Vector } from '../../codec/vector.ts';
import { type Advice, advice, option } from '../../model/advice.ts';
import { type ChType, nullable } from '../../model/ch-type.ts';
import { type ErrorCode, type ErrorReport, SluiceError } from '../../model/errors.ts';
import { type Nesting, namedLists, parentKeys } from '../../model/nesting.ts';
import { rowsPerBlock } from '../text/grid.ts';
import { isNeeded, type Outline, type OutlineField } from './outline.ts';

/** One field's values in some rows. */
export interface Values {
  type: ChType;
  vector: Vector;
}

/** Stops the job at one of the rows that are being split. */
export type Refuse = (row: number, problem: string, hint: Advice) => never;

/** How a kind of file holds objects and lists. */
export interface RecordSplitter {
  /** Whether any of the values needs a column, as they stand. */
  hasValues(values: Values): boolean;
  /** The fields of the values that are objects, and what is left of the others. Undefined if none is an object. */
  fields(
    values: Values,
    field: OutlineField,
    refuse: Refuse,
  ): { fields: Map<string, Values>; rest: Values } | undefined;
  /** The elements of all the lists. Those of row `i` are at `starts[i] .. ends[i]`. */
  elements(
    values: Values,
    field: OutlineField,
    refuse: Refuse,
  ): { items: Values; starts: Uint32Array; ends: Uint32Array };
}

/** Flat rows, and where they came from. */
export interface FlatRows {
  /** By the id of their field. */
  values: Map<string, Values>;
  /** For each list, counted from 1. Zero is for a parent without elements. */
  positions: Uint32Array[];
  /** For each row, the row of the block that it came from. */
  records: Uint32Array;
}

export const NOT_A_LIST = advice`Give ${option('unnest')} or ${option('child')} a column that holds lists. ${option('flatten')} makes columns of an object.`;

/** An error that names the file and the row of one of a block's records. */
export function faultAt(
  origin: Origin | undefined,
  record: number,
  problem: string,
  hint: Advice,
  code: ErrorCode = 'malformed_row',
): ErrorReport {
  const [file, line] = [origin?.file, origin?.lines?.[record]];
  const row = origin?.rowNumbers?.[record] ?? (origin?.firstRow ?? 1) + record;
  const message = `${file}, ${line ? `line ${line} (row ${row})` : `row ${row}`}: ${problem}.`;
  return { code, message, hint, details: { file, row, line } };
}

/** Each flat row keeps the number and the line of its record. */
export function originOf(origin: Origin | undefined, { records }: FlatRows, isFirst: boolean): Origin | undefined {
  if (!origin) return undefined;
  const rowNumbers = new Float64Array(records.length);
  const lines = origin.lines && new Float64Array(records.length);
  for (let row = 0; row < records.length; row++) {
    const record = records[row]!;
    rowNumbers[row] = origin.rowNumbers?.[record] ?? origin.firstRow + record;
    if (lines) lines[row] = origin.lines![record]!;
  }
  return { ...origin, rowNumbers, lines, bytes: isFirst ? origin.bytes : 0 };
}

export function rowRange(start: number, end: number): Uint32Array {
  const rows = new Uint32Array(end - start);
  for (let at = 0; at < rows.length; at++) rows[at] = start + at;
  return rows;
}

function pick(numbers: Uint32Array, rows: Uint32Array): Uint32Array {
  return gather(numbers, rows, new Uint32Array(rows.length));
}

export function selectFlatRows({ values, positions, records }: FlatRows, rows: Uint32Array): FlatRows {
  return {
    values: new Map(
      values.entries().map(([id, { type, vector }]) => [id, { type, vector: selectValues(vector, type, rows) }]),
    ),
    positions: positions.map((each) => pick(each, rows)),
    records: pick(records, rows),
  };
}

/** Elements that are taken together, each with its parent's row and its position. */
type Run = Record<'parents' | 'items' | 'positions', Uint32Array>;

/** A long list is cut into runs, as each of its rows repeats the parent's values. */
function* runsOf(starts: Uint32Array, ends: Uint32Array, most: number, keepsEmpty: boolean): Generator<Run> {
  let [row, done] = [0, 0];
  do {
    const [parents, items, positions] = [new Uint32Array(most), new Uint32Array(most), new Uint32Array(most)];
    let size = 0;
    while (row < starts.length && size < most) {
      const count = ends[row]! - starts[row]!;
      if (count > 0 || keepsEmpty) {
        parents[size] = row;
        items[size] = count > 0 ? starts[row]! + done : 0;
        positions[size++] = count > 0 ? ++done : 0;
      }
      if (done < count) continue;
      row++;
      done = 0;
    }
    yield {
      parents: parents.subarray(0, size),
      items: items.subarray(0, size),
      positions: positions.subarray(0, size),
    };
  } while (row < starts.length);
}

/** A parent without elements has NULL for one, unless its record lacks the list. */
function elementsOf(run: Run, { type, vector }: Values, list: Vector, keepsEmpty: boolean): Values {
  const { length } = run.items;
  const chosen = vector.length > 0 ? selectValues(vector, type, run.items) : nullVector(type, length);
  if (!keepsEmpty) return { type, vector: chosen };
  const nulls = chosen.nulls ?? new Uint8Array(length);
  const absent = list.absent && new Uint8Array(length);
  for (let row = 0; row < length; row++) {
    if (run.positions[row] === 0) nulls[row] = 1;
    if (absent) absent[row] = list.absent![run.parents[row]!]!;
  }
  return { type: nullable(type), vector: new Vector(length, { ...chosen, nulls, absent }) };
}

/** About how many bytes the largest row takes, of those that a list repeats. */
function bytesPerRow({ values, records }: FlatRows, starts: Uint32Array, ends: Uint32Array): number {
  let longest = 0;
  for (let row = 1; row < starts.length; row++)
    if (ends[row]! - starts[row]! > ends[longest]! - starts[longest]!) longest = row;
  const weigh = (each: Map<string, Values>, rows: number): number => {
    const all = [...each.values()];
    return estimateBytes({
      columns: all.map(({ type }) => ({ name: '', type })),
      vectors: all.map(({ vector }) => vector),
      rows,
    });
  };
  if (records.length === 0) return 0;
  const ofLongest = selectFlatRows({ values, records, positions: [] }, Uint32Array.of(longest));
  return Math.max(weigh(values, records.length) / records.length, weigh(ofLongest.values, 1));
}

/** Spreads blocks, and adds the fields that it meets to an outline. */
export class Spreader {
  private readonly nesting: Nesting;
  private readonly outline: Outline;
  private readonly splitter: RecordSplitter;
  private origin: Origin | undefined;

  constructor(nesting: Nesting, outline: Outline, splitter: RecordSplitter) {
    this.nesting = nesting;
    this.outline = outline;
    this.splitter = splitter;
  }

  /** `columns` have the values of these `records` of a block. It gives at least one set of rows, which may be empty. */
  *spread(columns: Map<string, Values>, records: Uint32Array, origin: Origin | undefined): Generator<FlatRows> {
    this.origin = origin;
    const rows: FlatRows = { values: new Map(), positions: [], records };
    for (const [key, values] of columns) this.place(rows, this.outline.field(key), values);
    const { part } = this.nesting;
    for (const flat of part?.of === 'owners' ? [this.owners(rows, part.lists[0])] : this.unnest(rows)) {
      for (const { source } of parentKeys(this.nesting) ?? []) this.assertKey(flat, source);
      yield flat;
    }
  }

  private refuser({ records }: FlatRows): Refuse {
    return (row, problem, hint) => {
      throw SluiceError.from(faultAt(this.origin, records[row]!, problem, hint));
    };
  }

  private find({ values }: FlatRows, path: string): OutlineField | undefined {
    return this.outline.fields.values().find((field) => field.path === path && values.has(field.id));
  }

  /** Adds the values to the rows. Objects are split if the job flattens, if they are elements, or if they hold a list of the job's. */
  private place(rows: FlatRows, field: OutlineField, values: Values, areElements = false): void {
    const { nesting, outline, splitter } = this;
    const { path } = field;
    if (!isNeeded(path, nesting)) return;
    const waiting = namedLists(nesting).slice(rows.positions.length);
    rows.values.set(field.id, values);
    if (waiting.includes(path)) return;
    const leadsOn = [...waiting, ...(parentKeys(nesting) ?? []).map(({ source }) => source)];
    const opens = areElements || nesting.flatten || leadsOn.some((inner) => inner.startsWith(`${path}.`));
    const { fields = [], rest = values } = (opens && splitter.fields(values, field, this.refuser(rows))) || {};
    rows.values.set(field.id, rest);
    if (!field.hasValues && splitter.hasValues(rest)) outline.sawValues(field);
    for (const [key, inner] of fields) this.place(rows, outline.field(key, field), inner);
  }

  private *unnest(rows: FlatRows): Generator<FlatRows> {
    const path = this.nesting.lists[rows.positions.length];
    if (path === undefined) return yield rows;
    const keepsEmpty = !this.nesting.part;
    const field = this.find(rows, path);
    if (!field) {
      const kept = keepsEmpty ? rows : selectFlatRows(rows, new Uint32Array(0));
      return yield* this.unnest({ ...kept, positions: [...kept.positions, new Uint32Array(kept.records.length)] });
    }
    const list = rows.values.get(field.id)!;
    rows.values.delete(field.id);
    const { items, starts, ends } = this.splitter.elements(list, field, this.refuser(rows));
    const most = Math.min(
      rowsFitting(bytesPerRow(rows, starts, ends)),
      rowsPerBlock(this.outline.fields.size),
      items.vector.length + starts.length,
    );
    for (const run of runsOf(starts, ends, most, keepsEmpty)) {
      const repeated = selectFlatRows(rows, run.parents);
      repeated.positions.push(run.positions);
      this.place(repeated, field, elementsOf(run, items, list.vector, keepsEmpty), true);
      yield* this.unnest(repeated);
    }
  }

  private owners(rows: FlatRows, path: string): FlatRows {
    const field = this.find(rows, path);
    const list = field && rows.values.get(field.id)!.vector;
    return selectFlatRows(
      rows,
      rowRange(0, rows.records.length).filter((row) => list && !list.absent?.[row]),
    );
  }

  /** The table may give such a parent a key by default, which its children could not know. */
  private assertKey(rows: FlatRows, path: string): void {
    const field = this.find(rows, path);
    const row = field ? (rows.values.get(field.id)!.vector.nulls?.findIndex(Boolean) ?? -1) : 0;
    if (row < 0 || rows.records.length === 0) return;
    const problem = `the record has no "${path}", so nothing joins its elements to it`;
    throw SluiceError.from(
      faultAt(
        this.origin,
        rows.records[row]!,
        problem,
        'Give every record its key. The name of a folder or a file cannot stand for it.',
        'constraint_violation',
      ),
    );
  }
}
