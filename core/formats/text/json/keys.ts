import { isUtf8 } from 'node:buffer';
import { COLON } from '../../../codec/parse/ascii.ts';
import type { JsonScanner } from '../../../codec/parse/json-scanner.ts';
import { notInEncoding } from '../input.ts';
import { MAX_COLUMNS } from '../limits.ts';
import { stringAt } from './members.ts';

const RECENT_KEYS = 1024;
const WORD = 4;

/** A key as the file spells it, with its quotes and its colon. */
interface Spelling {
  view: DataView;
  size: number;
  column: number;
  /** The key that came after it last time. Most records repeat the order of the one before. */
  next: Spelling | undefined;
}

function viewOf(bytes: Buffer): DataView {
  return new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
}

function isSpelled(view: DataView, start: number, { view: key, size }: Spelling): boolean {
  if (start + size > view.byteLength) return false;
  const last = size - WORD;
  for (let at = 0; at < last; at += WORD) if (view.getInt32(start + at, true) !== key.getInt32(at, true)) return false;
  return view.getInt32(start + last, true) === key.getInt32(last, true);
}

/** Tells the column of each key, mostly without making a string of it. */
export class Keys {
  /** A new array whenever keys are adopted. */
  names: string[];
  /** The current record's keys that are not among `names` yet. Those past the limit share the last column. */
  readonly added = new Map<string, number>();
  /** Of the key just read. */
  column = 0;
  private readonly byName: Map<string, number>;
  private readonly recent: (Spelling | undefined)[] = Array.from({ length: RECENT_KEYS });
  private readonly opening: Spelling = { view: viewOf(Buffer.alloc(0)), size: 0, column: 0, next: undefined };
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
      if (column >= this.names.length || size < WORD || scanner.peek(end) !== COLON) return scanner.colon(end);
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
