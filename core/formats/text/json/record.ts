import { CLOSE_BRACE, CLOSE_BRACKET, COMMA, hasAt, OPEN_BRACE, OPEN_BRACKET } from '../../../codec/parse/ascii.ts';
import type { JsonScanner } from '../../../codec/parse/json-scanner.ts';
import type { Grid } from '../grid.ts';
import { MAX_COLUMNS } from '../limits.ts';
import { storeValue } from './cells.ts';
import type { Keys } from './keys.ts';

/** `objects` give columns by key and `arrays` by position. Each of `values` is one cell. */
export type RecordShape = 'objects' | 'arrays' | 'values';

/** Not JSON, but what Python and others write for these floats. */
const NON_FINITE = ['NaN', 'Infinity', '-Infinity'].map((word) => Buffer.from(word));

/** Finds the values of one record at a time. It changes no byte before `store`, so a record can be read again. */
export class RecordReader {
  /** The values found. Those past the limit of columns share the last place. */
  private count = 0;
  /** Why the record, though valid JSON, cannot be a row. */
  problem: string | undefined;

  private readonly columns = new Uint32Array(MAX_COLUMNS + 1);
  private readonly starts = new Uint32Array(MAX_COLUMNS + 1);
  private readonly ends = new Uint32Array(MAX_COLUMNS + 1);
  private readonly escaped = new Uint8Array(MAX_COLUMNS + 1);
  /** The last record in which each column occurred. */
  private readonly lastSeen = new Float64Array(MAX_COLUMNS + 1);
  private serial = 0;
  private readonly scanner: JsonScanner;
  private readonly shape: RecordShape;
  private readonly keys: Keys;

  constructor(scanner: JsonScanner, shape: RecordShape, keys: Keys) {
    this.scanner = scanner;
    this.shape = shape;
    this.keys = keys;
  }

  /** Gives the position after the record, or a negative one as the scanner does. */
  read(start: number): number {
    const { scanner, shape } = this;
    this.count = 0;
    this.problem = undefined;
    this.serial++;
    this.keys.beginRecord();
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
