import { isUtf8 } from 'node:buffer';
import { CLOSE_BRACE, CLOSE_BRACKET, COMMA, hasAt, OPEN_BRACE, OPEN_BRACKET } from '../../../codec/parse/ascii.ts';
import type { JsonScanner } from '../../../codec/parse/json-scanner.ts';
import type { Grid } from '../grid.ts';
import { notInEncoding } from '../input.ts';
import { MAX_COLUMNS } from '../limits.ts';
import { storeValue } from './cells.ts';
import { stringAt } from './members.ts';

/** `objects` give columns by key and `arrays` by position. Each of `values` is one cell. */
export type RecordShape = 'objects' | 'arrays' | 'values';

/** Not JSON, but what Python and others write for these floats. */
const NON_FINITE = ['NaN', 'Infinity', '-Infinity'].map((word) => Buffer.from(word));
const RECENT_KEYS = 1024;
const NO_KEY = Buffer.alloc(0);

/** Finds the values of one record at a time. It changes no byte before `store`, so a record can be read again. */
export class RecordReader {
  /** A new array whenever a record brings new keys. */
  names: string[];
  /** The values found. Those past the limit of columns share the last place. */
  count = 0;
  /** Why the record, though valid JSON, cannot be a row. */
  problem: string | undefined;
  /** The record's keys that are not among `names` yet. */
  readonly newKeys = new Map<string, number>();

  private readonly columns = new Uint32Array(MAX_COLUMNS + 1);
  private readonly starts = new Uint32Array(MAX_COLUMNS + 1);
  private readonly ends = new Uint32Array(MAX_COLUMNS + 1);
  private readonly escaped = new Uint8Array(MAX_COLUMNS + 1);
  private readonly byName: Map<string, number>;
  /** Each column's key as last spelled, and the column that followed it, shifted by one. Most records repeat both. */
  private readonly spellings: Buffer[] = Array.from({ length: MAX_COLUMNS + 1 }, () => NO_KEY);
  private readonly successors = new Uint32Array(MAX_COLUMNS + 2);
  private readonly recent = new Uint16Array(RECENT_KEYS);
  /** The last record in which each column occurred. */
  private readonly lastSeen = new Float64Array(MAX_COLUMNS + 1);
  private serial = 0;
  private readonly scanner: JsonScanner;
  private readonly shape: RecordShape;
  private readonly file: string;

  constructor(scanner: JsonScanner, shape: RecordShape, names: string[], file: string) {
    this.scanner = scanner;
    this.shape = shape;
    this.names = names;
    this.file = file;
    this.byName = new Map(names.map((name, column) => [name, column]));
  }

  /** Gives the position after the record, or a negative one as the scanner does. */
  read(start: number): number {
    const { scanner, shape } = this;
    this.count = 0;
    this.problem = undefined;
    this.serial++;
    if (this.newKeys.size > 0) this.newKeys.clear();
    if (shape === 'values') return this.value(start, 0);
    if (scanner.peek(start) !== (shape === 'objects' ? OPEN_BRACE : OPEN_BRACKET)) {
      this.problem = `the record is not ${shape === 'objects' ? 'an object' : 'an array'}`;
      return scanner.value(start);
    }
    const end = this.members(start, shape === 'objects');
    if (shape === 'arrays' && this.count !== this.names.length) {
      this.problem = `the row has ${this.count} values, not ${this.names.length}`;
    }
    return end;
  }

  adoptNewKeys(): void {
    for (const [name, column] of this.newKeys) this.byName.set(name, column);
    this.names = [...this.names, ...this.newKeys.keys()];
  }

  store(grid: Grid): void {
    const { bytes } = this.scanner;
    for (let index = 0; index < this.count; index++) {
      const place = this.columns[index]! * grid.capacity + grid.rows;
      storeValue(grid, place, bytes, this.starts[index]!, this.ends[index]!, this.escaped[index] === 1);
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
    const { scanner, count } = this;
    const previous = count === 0 ? 0 : this.columns[Math.min(count - 1, MAX_COLUMNS)]! + 1;
    let column = this.successors[previous]!;
    const spelling = this.spellings[column]!;
    let end = start + spelling.length;
    if (spelling === NO_KEY || !hasAt(scanner.bytes, start, spelling)) {
      end = scanner.string(start);
      if (end < 0) return end;
      column = this.recentColumn(start, end);
      this.successors[previous] = column;
    }
    if (this.lastSeen[column] === this.serial) {
      this.problem = `the key ${scanner.bytes.toString('utf8', start, end)} occurs twice`;
    }
    this.lastSeen[column] = this.serial;
    const at = scanner.colon(end);
    return at < 0 ? at : this.value(at, column);
  }

  /** Spares records whose keys come and go the making of a string for each. */
  private recentColumn(start: number, end: number): number {
    const { bytes } = this.scanner;
    let hash = 0;
    for (let at = start; at < end; at++) hash = (hash * 31 + bytes[at]!) % RECENT_KEYS;
    const spelling = this.spellings[this.recent[hash]!]!;
    if (spelling === NO_KEY || !hasAt(bytes, start, spelling)) this.recent[hash] = this.columnOf(start, end);
    return this.recent[hash]!;
  }

  private columnOf(start: number, end: number): number {
    const { bytes } = this.scanner;
    const name = stringAt(bytes, start, end);
    const known = this.byName.get(name);
    if (known !== undefined) {
      if (this.spellings[known] === NO_KEY) this.spellings[known] = Buffer.from(bytes.subarray(start, end));
      return known;
    }
    if (!isUtf8(bytes.subarray(start, end))) throw notInEncoding(this.file);
    const column = this.newKeys.get(name) ?? Math.min(this.names.length + this.newKeys.size, MAX_COLUMNS);
    if (this.newKeys.size <= MAX_COLUMNS) this.newKeys.set(name, column);
    return column;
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
