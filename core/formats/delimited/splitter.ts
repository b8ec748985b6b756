import { CR, hasAt, LF, SPACE } from '../../codec/ascii.ts';
import { advice, option } from '../../model/advice.ts';
import { SluiceError } from '../../model/errors.ts';
import { MAX_COLUMNS } from '../text/errors.ts';
import type { TextWindow } from '../text/window.ts';
import { byteSet, marksOf, type Punctuation } from './dialect.ts';

export const QUOTED = 1;
export const ESCAPED = 2;

/** What `split` gives for a record that goes on past the window. */
export const INCOMPLETE = -1;

/**
 * - `stray`: text follows a closing quote, all on one line.
 * - `unclosed`: a quote runs over a line end and never closes properly, so the next record's start is unknown.
 */
export type QuoteProblem = 'stray' | 'unclosed';

export const QUOTE_HINT = advice`If quotes are plain text in this file, use ${option('quote', '')}; if it writes them as \\", use ${option('escape', 'backslash')}.`;

export function unclosedQuote(file: string, line: number): SluiceError {
  const message = `${file}, line ${line}: a quote opens here and does not close at the end of a cell.`;
  return new SluiceError('malformed_row', message, advice`Close the quote. ${QUOTE_HINT}`, { file, line });
}

/** Finds the cells of one record at a time. It changes no byte, so a record can be split again in a larger window. */
export class Splitter {
  /** The cells, without their quotes. Those past the limit of columns are counted, and share the last place. */
  readonly starts = new Uint32Array(MAX_COLUMNS + 1);
  readonly ends = new Uint32Array(MAX_COLUMNS + 1);
  readonly flags = new Uint8Array(MAX_COLUMNS + 1);
  count = 0;
  /** Line ends inside the record. */
  breaks = 0;
  /** Where the record ends, before its line end. */
  textEnd = 0;
  /** Also set for an incomplete record that ends within quotes. */
  problem: QuoteProblem | undefined;
  /** How many line ends of the record come before the quote at fault. */
  breaksBeforeQuote = 0;

  private readonly delimiter: Buffer;
  /** The delimiter ends in a space, which a row may leave out. */
  private readonly spaced: boolean;
  private readonly quote: number;
  private readonly escape: number;
  private readonly doubles: boolean;
  private readonly plainStops: Uint8Array;
  private readonly quotedStops: Uint8Array;

  constructor(punctuation: Punctuation) {
    this.spaced = /^\S+ $/.test(punctuation.delimiter);
    this.delimiter = Buffer.from(this.spaced ? punctuation.delimiter.trim() : punctuation.delimiter);
    const marks = marksOf(punctuation);
    this.quote = marks.quote;
    this.escape = marks.escape;
    this.doubles = punctuation.escape !== 'none';
    this.plainStops = byteSet(LF, CR, this.delimiter[0]!, this.escape);
    this.quotedStops = byteSet(LF, CR, this.quote, this.escape);
  }

  /** Splits the record at `start`, and gives the start of the next. */
  split(input: TextWindow, start: number): number {
    const { bytes } = input;
    const { starts, ends, flags, plainStops, quote } = this;
    const simple = this.delimiter.length === 1 && !this.spaced ? this.delimiter[0]! : -1;
    this.breaks = 0;
    this.problem = undefined;
    for (let at = start, count = 0; ; count++) {
      const cell = Math.min(count, MAX_COLUMNS);
      let byte = bytes[at]!;
      if (byte === quote) {
        at = this.quoted(input, at, cell);
        if (at === INCOMPLETE) return INCOMPLETE;
        byte = bytes[at]!;
      } else {
        starts[cell] = at;
        flags[cell] = 0;
        while (plainStops[byte] === 0) byte = bytes[++at]!;
        if (byte !== simple && byte !== LF) {
          at = this.restOfPlain(input, at, cell);
          byte = bytes[at]!;
        }
        ends[cell] = at;
      }
      if (byte === simple) at++;
      else if (byte === LF || byte === CR) return this.endRecord(input, at, count + 1);
      else at = this.pastDelimiter(bytes, at);
    }
  }

  protected endRecord({ bytes, end, done }: TextWindow, at: number, count: number): number {
    this.count = count;
    this.textEnd = at;
    const next = bytes[at] === CR && bytes[at + 1] === LF ? at + 2 : at + 1;
    if (next <= end) return next;
    return done ? end : INCOMPLETE;
  }

  private pastDelimiter(bytes: Buffer, at: number): number {
    const after = at + this.delimiter.length;
    return this.spaced && bytes[after] === SPACE ? after + 1 : after;
  }

  private endsCell(bytes: Buffer, at: number): boolean {
    return bytes[at] === LF || bytes[at] === CR || hasAt(bytes, at, this.delimiter);
  }

  /** Goes on past escapes, and past bytes that only begin like the delimiter. */
  private restOfPlain({ bytes, end }: TextWindow, from: number, cell: number): number {
    const { plainStops } = this;
    let at = from;
    while (!this.endsCell(bytes, at)) {
      if (bytes[at++] === this.escape && at < end) {
        this.flags[cell] = ESCAPED;
        if (bytes[at++] === LF) this.breaks++;
      }
      while (plainStops[bytes[at]!] === 0) at++;
    }
    return at;
  }

  /** Gives the place of the delimiter or line end after the quoted cell that opens at `open`. */
  private quoted(input: TextWindow, open: number, cell: number): number {
    const { bytes, end } = input;
    const { quotedStops, quote, breaks } = this;
    let flags = QUOTED;
    let at = open + 1;
    for (; ; at++) {
      let byte = bytes[at]!;
      while (quotedStops[byte] === 0) byte = bytes[++at]!;
      if (at === end) {
        this.noteProblem('unclosed', breaks);
        return input.done ? end : INCOMPLETE;
      }
      if (byte === quote && !(this.doubles && bytes[at + 1] === quote)) break;
      if (byte === quote || (byte === this.escape && at + 1 < end)) {
        flags |= ESCAPED;
        byte = bytes[++at]!;
      }
      if (byte === LF || (byte === CR && bytes[at + 1] !== LF)) this.breaks++;
    }
    this.starts[cell] = open + 1;
    this.ends[cell] = at++;
    this.flags[cell] = flags;
    while (bytes[at] === SPACE && !this.endsCell(bytes, at)) at++;
    if (this.endsCell(bytes, at)) return at;
    this.noteProblem(this.breaks > breaks ? 'unclosed' : 'stray', breaks);
    return this.restOfPlain(input, at, cell);
  }

  private noteProblem(problem: QuoteProblem, breaks: number): void {
    if (this.problem === 'unclosed') return;
    this.problem = problem;
    this.breaksBeforeQuote = breaks;
  }
}
