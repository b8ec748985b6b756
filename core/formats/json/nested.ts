/** Unnests and flattens JSON records before their columns are typed, so that every value is still as the file spells it. */

import { CLOSE_BRACE, CLOSE_BRACKET, COMMA, OPEN_BRACE, OPEN_BRACKET, QUOTE } from '../../codec/ascii.ts';
import { type MalformedRow, selectValues } from '../../codec/block.ts';
import { ByteSink } from '../../codec/byte-sink.ts';
import { STRING_MARK, VALUE_MARK } from '../../codec/json/cell.ts';
import { JsonScanner, NOT_PLAIN, plainNumberEnd, plainStringEnd } from '../../codec/json/scanner.ts';
import { printDigits } from '../../codec/printer.ts';
import { Vector } from '../../codec/vector.ts';
import { cached } from '../../model/cached.ts';
import { NULLABLE_STRING } from '../../model/ch-type.ts';
import { SluiceError } from '../../model/errors.ts';
import type { Nesting } from '../../model/nesting.ts';
import { folded } from '../column-names.ts';
import { layOut, missingList, type NestedLayout, Outline, type OutlineField } from '../nesting/outline.ts';
import {
  type FlatRows,
  faultAt,
  NOT_A_LIST,
  originOf,
  type RecordSplitter,
  type Refuse,
  rowRange,
  Spreader,
  type Values,
} from '../nesting/spread.ts';
import type { TextBlock } from '../text/grid.ts';
import type { DecisionContext, SourceDecision, TextTable } from '../text/source.ts';
import { KeyColumns } from './record.ts';
import { storeValue } from './values.ts';

/** Every key that some row has takes memory in all the rows that are split together. */
const RECORDS_AT_ONCE = 4096;
/** Among the NULL flags of a field: the value was an object, and has gone into the fields below. */
const WAS_OBJECT = 2;
const DOLLAR = 0x24;
/** MongoDB spells one value as such an object. */
const WRAPPER =
  /^\{\s*"\$(oid|date|number(Int|Long|Double|Decimal)|binary|uuid|symbol|code|timestamp|regularExpression)"/;
const LONGEST_WRAPPER = 96;

type Places = Record<'starts' | 'ends', Uint32Array> & Record<'nulls' | 'absent', Uint8Array>;

function opensWith(vector: Vector, row: number, mark: number): boolean {
  const start = vector.starts[row]!;
  return !vector.isNull(row) && vector.bytes[start] === mark && vector.bytes[start - 1] === VALUE_MARK;
}

function isWrapper(bytes: Buffer, firstKey: number, end: number): boolean {
  return WRAPPER.test(`{${bytes.toString('latin1', firstKey, Math.min(end, firstKey + LONGEST_WRAPPER))}`);
}

/** The cells of a key that the values do not have. A `null` stands for all that is below it, and the rest lack the key. */
function placesBelow(outer: Vector): Places {
  const { length } = outer;
  const absent = new Uint8Array(length);
  for (let row = 0; row < length; row++) absent[row] = outer.nulls?.[row] === 1 ? (outer.absent?.[row] ?? 0) : 1;
  return {
    starts: new Uint32Array(length),
    ends: new Uint32Array(length),
    nulls: new Uint8Array(length).fill(1),
    absent,
  };
}

function cellsOf(bytes: Buffer, { absent, ...places }: Omit<Places, 'absent'> & Partial<Places>): Values {
  const vector = new Vector(places.starts.length, { ...places, bytes, absent: absent?.includes(1) ? absent : null });
  return { type: NULLABLE_STRING, vector };
}

/** The tokenizer has checked the JSON. Cells are made in place, as it makes its own. */
class JsonSplitter implements RecordSplitter {
  private readonly scanner = new JsonScanner();
  private readonly keys = new Map<OutlineField, KeyColumns>();
  private readonly outline: Outline;

  constructor(outline: Outline) {
    this.outline = outline;
  }

  hasValues({ vector }: Values): boolean {
    for (let row = 0; row < vector.length; row++)
      if (!vector.isNull(row) && this.firstMember(vector, row) !== CLOSE_BRACE) return true;
    return false;
  }

  /** The first byte within an object. Undefined for any other value. */
  private firstMember(vector: Vector, row: number): number | undefined {
    if (!opensWith(vector, row, OPEN_BRACE)) return undefined;
    const { bytes } = vector;
    const first = this.scanner.over(bytes, vector.ends[row]!).space(vector.starts[row]! + 1);
    return bytes[first + 1] === DOLLAR && isWrapper(bytes, first, vector.ends[row]!) ? undefined : bytes[first];
  }

  fields({ vector }: Values, field: OutlineField, refuse: Refuse): ReturnType<RecordSplitter['fields']> {
    const { scanner, outline } = this;
    const { bytes, starts } = vector;
    const keys = cached(this.keys, field, () => new KeyColumns([], outline.file));
    keys.over(bytes);
    const columns: (Places | undefined)[] = [];
    let split: Uint8Array | undefined;
    for (let row = 0; row < vector.length; row++) {
      if (bytes[starts[row]!] !== OPEN_BRACE || (this.firstMember(vector, row) ?? CLOSE_BRACE) === CLOSE_BRACE)
        continue;
      split ??= vector.nulls?.slice() ?? new Uint8Array(vector.length);
      split[row] = WAS_OBJECT;
      keys.beginRecord();
      // The bytes after the object let its last value be read in whole words.
      scanner.end = bytes.length;
      for (let at = starts[row]!; bytes[at] !== CLOSE_BRACE; ) {
        const start = keys.read(scanner, scanner.space(at + 1));
        const { column } = keys;
        if (!columns[column]) {
          outline.field(keys.nameOf(column)!, field);
          columns[column] = placesBelow(vector);
        }
        const places = columns[column];
        if (places.absent[row] === 0)
          refuse(
            row,
            `the key ${JSON.stringify(keys.nameOf(column))} occurs twice in "${field.path}"`,
            'Mend the record.',
          );
        places.absent[row] = 0;
        at = this.store(places, row, start);
      }
      if (keys.added.size > 0) keys.adoptAdded();
    }
    if (!split) return undefined;
    const fields = columns.flatMap((places, column): [string, Values][] =>
      places ? [[keys.names[column]!, cellsOf(bytes, places)]] : [],
    );
    return {
      fields: new Map(fields),
      rest: { type: NULLABLE_STRING, vector: new Vector(vector.length, { ...vector, nulls: split }) },
    };
  }

  /** Makes a cell of the value at `start`, and gives the place of the comma or the bracket after it. */
  private store(places: Omit<Places, 'absent'>, place: number, start: number): number {
    const { scanner } = this;
    const { bytes, view, end: limit } = scanner;
    scanner.escaped = false;
    let end = bytes[start] === QUOTE ? plainStringEnd(view, start, limit) : plainNumberEnd(view, start, limit);
    if (end === NOT_PLAIN) end = scanner.value(start);
    storeValue(places, place, bytes, start, end, scanner.escaped);
    return scanner.space(end);
  }

  elements({ vector }: Values, { path }: OutlineField, refuse: Refuse): ReturnType<RecordSplitter['elements']> {
    const { scanner } = this;
    const { bytes, length } = vector;
    const bounds = new Uint32Array(length + 1);
    let places = listPlaces(length + 1);
    let count = 0;
    for (let row = 0; row < length; bounds[++row] = count) {
      if (vector.isNull(row)) continue;
      if (!opensWith(vector, row, OPEN_BRACKET)) refuse(row, `"${path}" is not a list`, NOT_A_LIST);
      let start = scanner.over(bytes, vector.ends[row]!).space(vector.starts[row]! + 1);
      while (bytes[start] !== CLOSE_BRACKET) {
        if (count === places.starts.length) places = listPlaces(count * 2, places);
        const after = this.store(places, count++, start);
        start = bytes[after] === COMMA ? scanner.space(after + 1) : after;
      }
    }
    const { starts, ends, nulls } = places;
    const items = cellsOf(bytes, {
      starts: starts.subarray(0, count),
      ends: ends.subarray(0, count),
      nulls: nulls.subarray(0, count),
    });
    return { items, starts: bounds.subarray(0, -1), ends: bounds.subarray(1) };
  }
}

function listPlaces(size: number, filled?: Omit<Places, 'absent'>): Omit<Places, 'absent'> {
  const places = { starts: new Uint32Array(size), ends: new Uint32Array(size), nulls: new Uint8Array(size).fill(1) };
  if (filled) for (const part of ['starts', 'ends', 'nulls'] as const) places[part].set(filled[part]);
  return places;
}

function positionCells(positions: Uint32Array): Vector {
  const places = listPlaces(positions.length);
  const out = new ByteSink(positions.length * 4 + 16);
  for (let row = 0; row < positions.length; row++) {
    if (positions[row] === 0) continue;
    out.byte(VALUE_MARK);
    places.starts[row] = out.offset;
    printDigits(out, positions[row]!);
    places.ends[row] = out.offset;
    places.nulls[row] = 0;
  }
  // Cells are read a word at a time.
  out.int32(0);
  return cellsOf(out.bytes, places).vector;
}

function fieldCells({ id, parent }: OutlineField, { values, records }: FlatRows): Vector {
  const own = values.get(id)?.vector;
  if (own)
    return own.nulls?.includes(WAS_OBJECT) ? new Vector(own.length, { ...own, nulls: own.nulls.map(Math.sign) }) : own;
  let outer = parent;
  while (outer && !values.has(outer.id)) outer = outer.parent;
  const { length } = records;
  const found = outer && values.get(outer.id)!;
  const places = found ? placesBelow(found.vector) : { ...listPlaces(length), absent: new Uint8Array(length).fill(1) };
  return cellsOf(Buffer.alloc(0), places).vector;
}

function recordText({ names, vectors }: TextBlock, row: number): string {
  const members = vectors.flatMap((vector, at) => {
    if (vector.absent?.[row]) return [];
    const isString = vector.bytes[vector.starts[row]! - 1] === STRING_MARK;
    const value = vector.isNull(row) ? 'null' : isString ? JSON.stringify(vector.text(row)) : vector.text(row);
    return `${JSON.stringify(names[at])}:${value}`;
  });
  return `{${members}}`;
}

/** A record with something else in place of its list is malformed, so that an import can set it aside. */
function soundRecords(block: TextBlock, list: string | undefined): { records: Uint32Array; malformed: MalformedRow[] } {
  const vector = block.vectors[block.names.indexOf(list!)];
  const malformed = [...(block.malformed ?? [])];
  const records = rowRange(0, block.rows).filter((row) => {
    if (!vector || vector.isNull(row) || opensWith(vector, row, OPEN_BRACKET)) return true;
    malformed.push({
      error: faultAt(block.origin, row, `"${list}" is not a list`, NOT_A_LIST),
      text: recordText(block, row),
    });
    return false;
  });
  return { records, malformed };
}

interface NestedTable extends TextTable {
  records: TextTable;
  /** Grows with every read, and is shared by the tables that read the same records. */
  outline: Outline;
  layout: NestedLayout;
}

function tableOf(records: TextTable, outline: Outline, layout: NestedLayout, nesting: Nesting): NestedTable {
  const { columns } = layout;
  const names = columns.map(({ name }) => name);
  const declaredOf = (field?: OutlineField) =>
    field && !field.parent && !nesting.lists.includes(field.path)
      ? records.declared?.[records.names.indexOf(field.path)]
      : undefined;

  function* flatBlocks(block: TextBlock, spreader: Spreader): Generator<TextBlock> {
    const sound = soundRecords(block, nesting.lists[0]);
    let isFirst = true;
    for (let from = 0; isFirst || from < sound.records.length; from += RECORDS_AT_ONCE) {
      const some = sound.records.subarray(from, from + RECORDS_AT_ONCE);
      const type = NULLABLE_STRING;
      const cells = block.names.map((name, at): [string, Values] => [
        name,
        { type, vector: selectValues(block.vectors[at]!, type, some) },
      ]);
      for (const rows of spreader.spread(new Map(cells), some, block.origin)) {
        const vectors = columns.map(({ field, position }) =>
          field ? fieldCells(field, rows) : positionCells(rows.positions[position]!),
        );
        const malformed = isFirst && sound.malformed.length > 0 ? sound.malformed : undefined;
        yield { names, vectors, rows: rows.records.length, origin: originOf(block.origin, rows, isFirst), malformed };
        isFirst = false;
      }
    }
  }

  return {
    names,
    named: records.named || nesting.lists.length > 0,
    declared: records.declared && columns.map(({ field }) => declaredOf(field)),
    json: true,
    dialect: records.dialect,
    notes: [...records.notes, ...layout.notes],
    records,
    outline,
    layout,
    async *read() {
      const spreader = new Spreader(nesting, outline, new JsonSplitter(outline));
      for await (const block of records.read(records.names)) yield* flatBlocks(block, spreader);
    },
    decide: (tables: NestedTable[], context) => decide(tables, context, nesting),
  };
}

function spellingOf({ columns }: NestedLayout): string {
  return JSON.stringify(columns.map(({ name, field }) => [name, field?.id]));
}

/** Without the columns that the file spells in another case, so that the source can take the two for one. */
function asSpelledIn({ fields }: Outline, layout: NestedLayout): NestedLayout {
  const paths = new Set(fields.values().map(({ path }) => folded(path)));
  const columns = layout.columns.filter(
    ({ field }) => !field || fields.has(field.id) || !paths.has(folded(field.path)),
  );
  return { ...layout, columns };
}

/** The columns are those of all the files, as a name depends on what other fields there are. */
async function decide(given: NestedTable[], context: DecisionContext, nesting: Nesting): Promise<SourceDecision> {
  const inner = given.map(({ records }) => records);
  const { tables: records, needsAllRows } = (await inner[0]!.decide?.(inner, context)) ?? { tables: inner };
  if (needsAllRows) return { tables: given, needsAllRows };
  if (records.some((table, at) => table !== inner[at]))
    return {
      tables: given.map((table, at) =>
        records[at] === inner[at] ? table : withNestedJson(records[at]!, table.outline.file, nesting),
      ),
    };

  const outlines = given.map(({ outline }) => outline);
  const missing = outlines.some(({ fields }) => fields.size > 0) && missingList(outlines, nesting);
  if (missing && context.complete) throw missing;
  if (missing) return { tables: given, needsAllRows: true };
  const layout = outlines.some(({ fields }) => fields.size > 0) ? layOut(outlines, nesting) : NO_COLUMNS;
  const confirmed = outlines.map(({ changes }) => changes);
  return {
    tables: given.map((table) => {
      const own = asSpelledIn(table.outline, layout);
      return spellingOf(table.layout) === spellingOf(own) ? table : tableOf(table.records, table.outline, own, nesting);
    }),
    confirm({ origin }, at) {
      if (outlines[at]!.changes === confirmed[at]) return;
      if (spellingOf(asSpelledIn(outlines[at]!, layOut(outlines, nesting))) !== spellingOf(given[at]!.layout)) {
        const [file, row] = [origin!.file, origin!.rowNumbers?.[0] ?? origin!.firstRow];
        const message = `${file} has fields from row ${row} on that its first rows lack.`;
        throw new SluiceError(
          'ambiguous',
          message,
          'An import or a conversion reads all of the file, and finds them.',
          { file, row },
        );
      }
      confirmed[at] = outlines[at]!.changes;
    },
  };
}

const NO_COLUMNS: NestedLayout = { columns: [], notes: [] };

/** It has no columns until a first read has shown the fields, and the files of the source have agreed on them. */
export function withNestedJson(records: TextTable, file: string, nesting: Nesting): TextTable {
  return tableOf(records, new Outline(file), NO_COLUMNS, nesting);
}
