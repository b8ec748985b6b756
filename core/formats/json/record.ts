import { isUtf8 } from 'node:buffer';
import {
  CLOSE_BRACE,
  CLOSE_BRACKET,
  COLON,
  COMMA,
  hasAt,
  LF,
  OPEN_BRACE,
  OPEN_BRACKET,
  QUOTE,
  WORD_BYTES,
} from '../../codec/ascii.ts';
import { type JsonScanner, NOT_PLAIN, plainNumberEnd, plainStringEnd } from '../../codec/json/scanner.ts';
import { MAX_COLUMNS, notInEncoding } from '../text/errors.ts';
import type { Grid } from '../text/grid.ts';
import { storeValue, stringAt } from './values.ts';

/** `objects` give columns by key and `arrays` by position. Each of `values` is one cell. */
export type RecordShape = 'objects' | 'arrays' | 'values';

/** Not JSON, but what Python and others write for these floats. */
const NON_FINITE = ['NaN', 'Infinity', '-Infinity'].map((word) => Buffer.from(word));

/** Making a template costs as much as reading several records, so one that fails is not replaced at once. */
const MISSES_PER_TEMPLATE = 32;

/**
 * Finds the values of one record at a time: by a `Template` if the record is laid out like the last, and else key by key.
 * It changes no byte before `store`, so a record can be read again.
 */
export class RecordReader {
  /** The values found. Those past the limit of columns share the last place. */
  count = 0;
  /** Why the record, though valid JSON, cannot be a row. */
  problem: string | undefined;

  readonly columns = new Uint32Array(MAX_COLUMNS + 1);
  readonly starts = new Uint32Array(MAX_COLUMNS + 1);
  readonly ends = new Uint32Array(MAX_COLUMNS + 1);
  readonly escaped = new Uint8Array(MAX_COLUMNS + 1);
  /** The last record in which each column occurred. */
  private readonly lastSeen = new Float64Array(MAX_COLUMNS + 1);
  private readonly present = new Uint8Array(MAX_COLUMNS + 1);
  private serial = 0;
  private template: Template | undefined;
  /** The template, if the last record matched it. */
  private matched: Template | undefined;
  private readonly scanner: JsonScanner;
  private readonly shape: RecordShape;
  private readonly keys: KeyColumns;

  constructor(scanner: JsonScanner, shape: RecordShape, keys: KeyColumns) {
    this.scanner = scanner;
    this.shape = shape;
    this.keys = keys;
  }

  /** Gives the position after the record, or a negative one as the scanner does. */
  read(view: DataView, start: number): number {
    const { scanner, template } = this;
    const { lines } = scanner;
    this.problem = undefined;
    this.keys.beginRecord();
    const matchEnd = template ? template.match(scanner, view, start, this) : NO_MATCH;
    this.matched = matchEnd === NO_MATCH ? undefined : template;
    if (this.matched) return matchEnd;
    scanner.lines = lines;
    const end = this.readAny(start);
    const isSound = end >= 0 && !this.problem && this.keys.added.size === 0;
    if (isSound && (!template || this.serial % MISSES_PER_TEMPLATE === 0)) {
      this.template = new Template(view, start, end, this);
    }
    return end;
  }

  private readAny(start: number): number {
    const { scanner, shape } = this;
    this.count = 0;
    this.serial++;
    if (shape === 'values') return this.value(start, 0);
    if (scanner.peek(start) !== (shape === 'objects' ? OPEN_BRACE : OPEN_BRACKET)) {
      this.problem = `the record is not ${shape === 'objects' ? 'an object' : 'an array'}`;
      return scanner.value(start);
    }
    const end = this.members(start, shape === 'objects');
    if (shape === 'arrays' && this.count !== this.keys.names.length) {
      this.problem = `the row has ${this.count} values, not ${this.keys.names.length}`;
    }
    return end;
  }

  store(grid: Grid): void {
    const { bytes } = this.scanner;
    const { count, starts, ends, escaped } = this;
    const { capacity, rows } = grid;
    const columns = this.matched?.columns ?? this.columns;
    for (let index = 0; index < count; index++) {
      const place = (Math.imul(columns[index]!, capacity) + rows) | 0;
      storeValue(grid, place, bytes, starts[index]! | 0, ends[index]! | 0, escaped[index] === 1);
    }
    if (count < grid.names.length) this.markAbsent(grid, columns);
  }

  private markAbsent(grid: Grid, columns: Uint32Array): void {
    const { present } = this;
    for (let index = 0; index < this.count; index++) present[columns[index]!] = 1;
    for (let column = 0; column < grid.names.length; column++) {
      if (present[column] === 0) grid.markAbsent(column);
      present[column] = 0;
    }
  }

  private members(start: number, keyed: boolean): number {
    const { scanner } = this;
    const close = keyed ? CLOSE_BRACE : CLOSE_BRACKET;
    let at = scanner.space(start + 1);
    if (scanner.peek(at) === close) return at + 1;
    for (;;) {
      at = keyed ? this.member(at) : this.value(at, this.count);
      if (at < 0) return at;
      at = scanner.space(at);
      if (scanner.peek(at) !== COMMA) return scanner.peek(at) === close ? at + 1 : ~at;
      at = scanner.space(at + 1);
    }
  }

  private member(start: number): number {
    const at = this.keys.read(this.scanner, start);
    if (at < 0) return at;
    const { column } = this.keys;
    if (this.lastSeen[column] === this.serial) {
      this.problem ??= `the key ${JSON.stringify(this.keys.nameOf(column))} occurs twice`;
    }
    this.lastSeen[column] = this.serial;
    return this.value(at, column);
  }

  private nonFinite(start: number): number | undefined {
    const word = NON_FINITE.find((each) => hasAt(this.scanner.bytes, start, each));
    return word && start + word.length;
  }

  private value(start: number, column: number): number {
    const { scanner } = this;
    const index = Math.min(this.count++, MAX_COLUMNS);
    scanner.escaped = false;
    let end = scanner.value(start);
    if (end < 0) end = this.nonFinite(start) ?? end;
    this.columns[index] = column;
    this.starts[index] = start;
    this.ends[index] = end;
    this.escaped[index] = scanner.escaped ? 1 : 0;
    return end;
  }
}

const RECENT_KEYS = 1024;

/** A key as the file spells it, with its quotes and its colon. */
interface KeyBytes {
  view: DataView;
  size: number;
  column: number;
  /** The key that came after it last time. Most records repeat the order of the one before. */
  next: KeyBytes | undefined;
}

function viewOf(bytes: Buffer): DataView {
  return new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
}

function isSpelled(view: DataView, start: number, { view: key, size }: KeyBytes): boolean {
  if (start + size > view.byteLength) return false;
  const last = size - WORD_BYTES;
  for (let at = 0; at < last; at += WORD_BYTES)
    if (view.getInt32(start + at, true) !== key.getInt32(at, true)) return false;
  return view.getInt32(start + last, true) === key.getInt32(last, true);
}

/** Tells the column of each key, mostly without making a string of it. */
export class KeyColumns {
  /** A new array whenever keys are adopted. */
  names: string[];
  /** The current record's keys that are not among `names` yet. Those past the limit share the last column. */
  readonly added = new Map<string, number>();
  /** Of the key just read. */
  column = 0;
  private readonly byName: Map<string, number>;
  private readonly recent: (KeyBytes | undefined)[] = Array.from({ length: RECENT_KEYS });
  private readonly opening: KeyBytes = { view: viewOf(Buffer.alloc(0)), size: 0, column: 0, next: undefined };
  private window = this.opening.view;
  private previous = this.opening;
  private readonly file: string;

  constructor(names: string[], file: string) {
    this.names = names;
    this.file = file;
    this.byName = new Map(names.map((name, column) => [name, column]));
  }

  /** Keys are compared four bytes at a time, through a view of the scanner's bytes. */
  over(bytes: Buffer): void {
    this.window = viewOf(bytes);
  }

  beginRecord(): void {
    this.previous = this.opening;
    if (this.added.size > 0) this.added.clear();
  }

  nameOf(column: number): string | undefined {
    return this.names[column] ?? [...this.added.keys()][column - this.names.length];
  }

  adoptAdded(): void {
    for (const [name, column] of this.added) this.byName.set(name, column);
    this.names = [...this.names, ...this.added.keys()];
  }

  /** Reads a key and its colon. Gives the start of the value, or a negative position as the scanner does. */
  read(scanner: JsonScanner, start: number): number {
    const expected = this.previous.next;
    if (expected === undefined || !isSpelled(this.window, start, expected)) return this.readUnexpected(scanner, start);
    this.previous = expected;
    this.column = expected.column;
    return scanner.space(start + expected.size);
  }

  private readUnexpected(scanner: JsonScanner, start: number): number {
    const { bytes } = scanner;
    const end = scanner.string(start);
    if (end < 0) return end;
    let hash = 0;
    for (let at = start; at < end; at++) hash = (hash * 31 + bytes[at]!) % RECENT_KEYS;
    let spelling = this.recent[hash];
    if (spelling === undefined || !isSpelled(this.window, start, spelling)) {
      const column = this.columnOf(bytes, start, end);
      this.column = column;
      const size = end + 1 - start;
      if (column >= this.names.length || size < WORD_BYTES || scanner.peek(end) !== COLON) return scanner.colon(end);
      spelling = { view: viewOf(Buffer.from(bytes.subarray(start, end + 1))), size, column, next: undefined };
      this.recent[hash] = spelling;
    }
    this.previous.next = spelling;
    return this.read(scanner, start);
  }

  private columnOf(bytes: Buffer, start: number, end: number): number {
    const name = stringAt(bytes, start, end);
    const known = this.byName.get(name) ?? this.added.get(name);
    if (known !== undefined) return known;
    if (!isUtf8(bytes.subarray(start, end))) throw notInEncoding(this.file);
    const column = Math.min(this.names.length + this.added.size, MAX_COLUMNS);
    if (this.added.size <= MAX_COLUMNS) this.added.set(name, column);
    return column;
  }
}

export const NO_MATCH = -1;

/**
 * The gaps between the values of a sound record: its brackets, keys, commas and spaces. Another record with
 * the very same gaps has the same columns in the same order, so only its values need to be read.
 */
export class Template {
  /** The column of each value. */
  readonly columns: Uint32Array;
  /** Per gap: its size, its whole words, the word that it ends in, and the mask of its bytes in that word. */
  private readonly gaps: Int32Array;
  private readonly lines: number;

  constructor(view: DataView, start: number, end: number, { count, starts, ends, columns }: RecordReader) {
    const gaps: number[] = [];
    let lines = 0;
    for (let index = 0; index <= count; index++) {
      const from = index === 0 ? start : ends[index - 1]!;
      const size = (index === count ? end : starts[index]!) - from;
      const mask = (1 << (8 * (size % WORD_BYTES))) - 1;
      gaps.push(size);
      for (let at = 0; at <= size; at += WORD_BYTES) gaps.push(view.getInt32(from + at, true));
      gaps.push(mask);
      for (let at = 0; at < size; at++) if (view.getUint8(from + at) === LF) lines++;
    }
    this.columns = columns.slice(0, count);
    this.gaps = Int32Array.from(gaps);
    this.lines = lines;
  }

  /** Finds the values of the record at `start`, and gives its end or `NO_MATCH`. */
  match(scanner: JsonScanner, view: DataView, start: number, values: RecordReader): number {
    const { gaps } = this;
    const { starts, ends, escaped } = values;
    const count = this.columns.length;
    const limit = scanner.end | 0;
    let next = 0;
    let at = start | 0;
    for (let index = 0; ; index++) {
      const gapEnd = (at + gaps[next++]!) | 0;
      for (; at + WORD_BYTES <= gapEnd; at = (at + WORD_BYTES) | 0) {
        if (view.getInt32(at, true) !== gaps[next++]) return NO_MATCH;
      }
      if ((view.getInt32(at, true) ^ gaps[next++]!) & gaps[next++]!) return NO_MATCH;
      at = gapEnd;
      if (index === count) break;
      starts[index] = at;
      let end = view.getUint8(at) === QUOTE ? plainStringEnd(view, at, limit) : plainNumberEnd(view, at, limit);
      scanner.escaped = false;
      if (end === NOT_PLAIN) end = scanner.value(at);
      if (end < 0) return NO_MATCH;
      escaped[index] = scanner.escaped ? 1 : 0;
      ends[index] = end;
      at = end;
    }
    values.count = count;
    scanner.lines += this.lines;
    return at;
  }
}
