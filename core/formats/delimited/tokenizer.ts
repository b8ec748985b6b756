import {
  BACKSLASH,
  bytesBelow,
  bytesEqual,
  CR,
  firstFound,
  isSpace,
  LF,
  QUOTE,
  SPACE,
  WORD_BYTES,
  wordOf,
} from '../../codec/ascii.ts';
import { type Advice, advice, option } from '../../model/advice.ts';
import { counted } from '../../model/counted.ts';
import { MAX_ROW_BYTES } from '../text/errors.ts';
import type { Grid, Tokenizer } from '../text/grid.ts';
import type { TextWindow } from '../text/window.ts';
import { marksOf, type Punctuation } from './dialect.ts';
import { areEscapes, areQuotesText, Sign, signsIn, type Unescape, unescaper } from './escapes.ts';
import { BEYOND_WIDTHS, NO_PUNCTUATION, splitterFor } from './fixed-width.ts';
import type { DelimitedLayout } from './layout.ts';
import { NullSpellings } from './nulls.ts';
import { type RowCount, rowCountIn } from './printout.ts';
import { ESCAPED, INCOMPLETE, QUOTE_HINT, QUOTED, Splitter, unclosedQuote } from './splitter.ts';

export const NOT_PLAIN = -1;

/** Finds both line ends, and the tab and a few rare control codes with them. */
const PAST_LINE_ENDS = wordOf(CR + 1);

/** The first place from `start` on that has one of two bytes, or a control code up to CR. */
function nextStop(view: DataView, start: number, one: number, other: number): number {
  for (let at = start; ; at = (at + WORD_BYTES) | 0) {
    const word = view.getInt32(at, true);
    const found = bytesEqual(word, one) | bytesEqual(word, other) | bytesBelow(word, PAST_LINE_ENDS);
    if (found !== 0) return (at + firstFound(found)) | 0;
  }
}

/** Splits the usual row straight into a grid: one line with a cell for each column, and with no escapes but `""` and `\N`. */
export class PlainRows {
  private readonly delimiter: number;
  private readonly quote: number;
  private readonly escape: number;
  private readonly doubles: boolean;
  private readonly nulls: NullSpellings;
  private readonly unescape: Unescape;
  /** The grid's places of the row's cells that have doubled quotes. */
  private readonly escaped: number[] = [];

  constructor(punctuation: Punctuation, nulls: NullSpellings, unescapeCell: Unescape) {
    const marks = marksOf(punctuation);
    this.delimiter = Buffer.byteLength(punctuation.delimiter) === 1 ? marks.delimiter : -1;
    this.quote = marks.quote;
    // A line feed stops the scan anyway.
    this.escape = marks.escape < 0 ? LF : marks.escape;
    this.doubles = punctuation.escape !== 'none';
    this.nulls = nulls;
    this.unescape = unescapeCell;
  }

  /** Sets the cells of the grid's next row, and gives the start of the record after it, or `NOT_PLAIN`. */
  split(input: TextWindow, from: number, grid: Grid): number {
    const { bytes, view, end: windowEnd } = input;
    const { delimiter, quote, escaped, nulls: spellings } = this;
    if (delimiter < 0 || grid.names.length === 0) return NOT_PLAIN;
    const { starts, ends, nulls, capacity } = grid;
    const delimiters = wordOf(delimiter);
    const quotes = wordOf(quote);
    const escapes = wordOf(this.escape);
    const last = (grid.rows + (grid.names.length - 1) * capacity) | 0;
    let filled = false;
    let escapedCells = 0;
    let at = from | 0;
    for (let place = grid.rows | 0, column = 0; ; place = (place + capacity) | 0, column++) {
      const first = bytes[at]!;
      const quoted = first === quote;
      const start = quoted ? at + 1 : at;
      let end = nextStop(view, start, quoted ? quotes : delimiters, escapes);
      if (quoted) {
        const firstStop = end;
        while (bytes[end] === quote && bytes[end + 1] === quote && this.doubles)
          end = nextStop(view, end + 2, quotes, escapes);
        if (bytes[end] !== quote) return NOT_PLAIN;
        if (end !== firstStop) escaped[escapedCells++] = place;
      }
      if (first === BACKSLASH && end === start && spellings.has(bytes, start, start + 2, false, column)) end += 2;
      filled ||= end > start && bytes[start]! > SPACE;
      starts[place] = start;
      ends[place] = end;
      nulls[place] = spellings.has(bytes, start, end, quoted, column) ? 1 : 0;
      at = quoted ? end + 1 : end;
      if (place >= last) break;
      if (bytes[at++] !== delimiter) return NOT_PLAIN;
    }
    if (bytes[at] === CR) at++;
    if (!filled || bytes[at] !== LF || at >= windowEnd) return NOT_PLAIN;
    // Only now, since it changes the bytes, and a row that is not plain is split again.
    for (let cell = 0; cell < escapedCells; cell++) {
      const place = escaped[cell]!;
      if (nulls[place] === 0) ends[place] = this.unescape(input, starts[place]!, ends[place]!, true);
    }
    return at + 1;
  }
}

/** The line with which a dump of PostgreSQL's ends its rows. */
const END_OF_DATA = /(?<=^|[^\\]\n)\\\.[\r\n]{0,4}$/;
/** How far a row that cannot be split is followed, to see whether another way of quoting ends it. */
const ALTERNATIVE_BYTES = 1 << 18;
const WIDTH_HINT = advice`Mend the row, or check ${option('delimiter')} and ${option('skip-rows')}. An import can set such rows aside with ${option('rejects')}.`;

/** The other ways of quoting that the options leave open, each with the sign of a row that splits only so. */
function alternativesOf({ question, backslashes, mayBeQuoteless, dialect }: DelimitedLayout): [number, Punctuation][] {
  const alternatives: [number, Punctuation][] = [];
  if (question && backslashes === 'plain' && dialect.quote !== '')
    alternatives.push([Sign.escapedQuotes, { ...dialect, escape: 'backslash' }]);
  if (question === 'others' && backslashes === 'punctuationOnly')
    alternatives.push([Sign.unescapedQuotes, { ...dialect, escape: 'double' }]);
  if (mayBeQuoteless) alternatives.push([Sign.strayQuotes, { ...dialect, quote: '', escape: 'none' }]);
  return alternatives;
}

/** The signs of quotes that could refute how the file is read. */
function slowSignsFor({ dialect, backslashes }: DelimitedLayout): number {
  const hasEscapes = areEscapes(backslashes);
  if (dialect.delimiter !== '\t') return hasEscapes ? Sign.doubledQuotes : 0;
  return hasEscapes ? 0 : Sign.quotes | (dialect.quote === '' ? Sign.doubledQuotes : 0);
}

/** What the tokenizer saw while it split a block, so that no later pass need look. */
export interface Sightings {
  /** Of the backslashes and quotes in the windows so far. */
  signs: number;
  /** By column, how many of the block's cells had backslash escapes. */
  unescaped: number[];
  /** By column, the usual spellings of NULL that its cells may have. Those of malformed rows are among them. */
  met: number[];
}

export class DelimitedTokenizer implements Tokenizer {
  readonly names: string[];
  position: number;
  line: number;
  /** Rows of nothing but separators that were skipped. */
  skipped = 0;
  /** What the file's last line says of its rows. */
  rowCount: RowCount | undefined;
  private signs = 0;
  private scanned: Buffer | undefined;
  private alternatives: [sign: number, Splitter][] | undefined;
  private readonly unescaped: number[] = [];
  private readonly layout: DelimitedLayout;
  private readonly splitter: Splitter;
  private readonly unescape: Unescape;
  private readonly nulls: NullSpellings;
  private readonly plainRows: PlainRows;

  constructor(layout: DelimitedLayout) {
    this.layout = layout;
    this.names = layout.names;
    this.position = layout.start;
    this.line = layout.line;
    this.splitter = splitterFor(layout.dialect, layout.dialect.widths, layout.padded);
    this.unescape = unescaper(layout.dialect, layout.backslashes);
    this.nulls = new NullSpellings(layout.dialect.null, layout.quotesAll && !layout.detectsNulls);
    this.plainRows = new PlainRows(layout.padded ? NO_PUNCTUATION : layout.dialect, this.nulls, this.unescape);
  }

  fill(input: TextWindow, grid: Grid): boolean {
    const { splitter } = this;
    const { question, mayBeQuoteless, dialect } = this.layout;
    // Once for each window, before any of its cells is unescaped in place.
    if ((question || mayBeQuoteless) && input.bytes !== this.scanned)
      this.signs |= signsIn(input, this.position, dialect.delimiter, slowSignsFor(this.layout) & ~this.signs);
    this.scanned = input.bytes;
    for (const end = this.endOfRows(input); this.position < end; ) {
      if (grid.records === grid.capacity) return false;
      if (this.takePlain(input, grid)) continue;
      const next = splitter.split(input, this.position);
      const settled = next !== INCOMPLETE || input.end - this.position > MAX_ROW_BYTES;
      if (settled && (splitter.problem || splitter.count !== this.names.length)) {
        const skipped = this.skipIfQuotedOtherwise(input, grid);
        if (skipped === INCOMPLETE) break;
        if (skipped) continue;
      }
      if (splitter.problem === 'unclosed' && settled)
        throw unclosedQuote(input.url, this.line + splitter.breaksBeforeQuote);
      if (next === INCOMPLETE) break;
      this.take(input, grid);
      this.position = next;
      this.line += splitter.breaks + 1;
    }
    return true;
  }

  takeSightings(): Sightings {
    return { signs: this.signs, unescaped: this.unescaped.splice(0), met: this.nulls.met.splice(0) };
  }

  /** Goes on as if it had split the records that another has, which began on line 0. */
  follow({ line, skipped }: Pick<DelimitedTokenizer, 'line' | 'skipped'>): void {
    this.line += line;
    this.skipped += skipped;
  }

  /** Adds the sightings of another tokenizer, for the next block. */
  addSightings({ signs, unescaped, met }: Sightings): void {
    this.signs |= signs;
    for (const [column, count] of unescaped.entries())
      if (count) this.unescaped[column] = (this.unescaped[column] ?? 0) + count;
    for (const [column, words] of met.entries())
      if (words) this.nulls.met[column] = (this.nulls.met[column] ?? 0) | words;
  }

  /**
   * Skips a row that only another way of quoting splits, and notes its sign, which will have the source read again
   * in that way. Reading goes on, since later rows may hold evidence against it.
   */
  private skipIfQuotedOtherwise(input: TextWindow, grid: Grid): boolean | typeof INCOMPLETE {
    const { problem, textEnd } = this.splitter;
    if (problem !== 'unclosed' && !input.bytes.subarray(this.position, textEnd).includes(QUOTE)) return false;
    this.alternatives ??= alternativesOf(this.layout).map(([sign, punctuation]) => [sign, new Splitter(punctuation)]);
    for (const [sign, alternative] of this.alternatives) {
      const next = alternative.split(input, this.position);
      if (next === INCOMPLETE && input.end - this.position < ALTERNATIVE_BYTES) return INCOMPLETE;
      if (next === INCOMPLETE || alternative.problem || alternative.count !== this.names.length) continue;
      const text = input.bytes.toString('utf8', this.position, alternative.textEnd);
      const shown = sign === Sign.strayQuotes ? this.signOfLooseQuote() : text.includes('\\"') ? sign : 0;
      if (!shown) continue;
      this.signs |= shown;
      grid.addMalformed(this.line, text, 'its quotes are not like those of the other rows', QUOTE_HINT);
      this.position = next;
      this.line += alternative.breaks + 1;
      return true;
    }
    return false;
  }

  /** None for a quote that is left open among quoted cells, so that the error names its line. */
  private signOfLooseQuote(): number {
    const { problem } = this.splitter;
    if (problem === 'stray') return Sign.strayQuotes;
    return problem && areQuotesText(this.signs | Sign.unclosedQuotes) ? Sign.unclosedQuotes : 0;
  }

  private takePlain(input: TextWindow, grid: Grid): boolean {
    const next = this.plainRows.split(input, this.position, grid);
    if (next === NOT_PLAIN) return false;
    grid.addRow(this.line++);
    this.position = next;
    return true;
  }

  /** With one column a blank line is a NULL, except at the very end of a file that may have been padded. */
  private endOfRows(input: TextWindow): number {
    const { bytes, end } = input;
    this.rowCount = this.layout.dialect.skipFooter === 0 ? undefined : rowCountIn(input);
    if (this.rowCount) return this.rowCount.start;
    const last = areEscapes(this.layout.backslashes) ? bytes.toString('latin1', Math.max(end - 8, 0), end) : '';
    let at = end - (END_OF_DATA.exec(last)?.[0].length ?? 0);
    if (this.names.length !== 1 || this.layout.dialect.emptyRows === 'keep') return at;
    while (at > this.position && (bytes[at - 1] === LF || bytes[at - 1] === CR)) at--;
    return at;
  }

  private take(input: TextWindow, grid: Grid): void {
    const { bytes } = input;
    const { splitter, layout } = this;
    const { count } = splitter;
    const width = this.names.length;
    if (splitter.problem) {
      this.refuse(bytes, grid, 'text follows the quote that closes a cell', QUOTE_HINT);
    } else if (width !== 1 && (count !== width || layout.dialect.emptyRows === 'skip') && this.isBlankFrom(bytes, 0)) {
      if (count > 1) this.skipped++;
    } else if (count === width || (count > width && count <= width + layout.spare && this.isBlankFrom(bytes, width))) {
      this.store(input, grid);
    } else if (layout.dialect.widths) {
      this.refuse(bytes, grid, BEYOND_WIDTHS, advice`Check ${option('widths')}, and ${option('encoding')}.`);
    } else {
      this.refuse(bytes, grid, `the row has ${counted(count, 'cell')}, not ${width}`, WIDTH_HINT);
    }
  }

  private refuse(bytes: Buffer, grid: Grid, problem: string, hint: Advice): void {
    grid.addMalformed(this.line, bytes.toString('utf8', this.position, this.splitter.textEnd), problem, hint);
  }

  /** Whether the cells from `first` on hold only space. `""` is a value, unless every cell has quotes. */
  private isBlankFrom(bytes: Buffer, first: number): boolean {
    const { starts, ends, flags, count } = this.splitter;
    for (let cell = first; cell < Math.min(count, starts.length); cell++) {
      if (flags[cell] !== 0 && !this.layout.quotesAll) return false;
      for (let at = starts[cell]!; at < ends[cell]!; at++) if (!isSpace(bytes[at]!)) return false;
    }
    return true;
  }

  private store(input: TextWindow, grid: Grid): void {
    const { starts, ends, flags } = this.splitter;
    const width = this.names.length;
    for (let cell = 0, place = grid.rows; cell < width; cell++, place += grid.capacity) {
      const start = starts[cell]!;
      const end = ends[cell]!;
      const flag = flags[cell]!;
      const quoted = (flag & QUOTED) !== 0;
      const isNull = this.nulls.has(input.bytes, start, end, quoted, cell);
      grid.nulls[place] = isNull ? 1 : 0;
      grid.starts[place] = start;
      grid.ends[place] = !isNull && flag & ESCAPED ? this.unescapeCell(input, cell) : end;
    }
    grid.addRow(this.line);
  }

  private unescapeCell(input: TextWindow, cell: number): number {
    const { starts, ends, flags } = this.splitter;
    const [start, end, quoted] = [starts[cell]!, ends[cell]!, (flags[cell]! & QUOTED) !== 0];
    const hasBackslash =
      this.layout.dialect.escape === 'backslash' && (!quoted || input.bytes.subarray(start, end).includes(BACKSLASH));
    const newEnd = this.unescape(input, start, end, quoted);
    if (hasBackslash && newEnd < end) this.unescaped[cell] = (this.unescaped[cell] ?? 0) + 1;
    return newEnd;
  }
}
