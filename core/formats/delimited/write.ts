import { BACKSLASH, COMMA, CR, isDigit, LF, POINT, SPACE } from '../../codec/ascii.ts';
import type { Block } from '../../codec/block.ts';
import { ByteSink } from '../../codec/byte-sink.ts';
import { textPrinter } from '../../codec/print.ts';
import { type Printer, printAscii } from '../../codec/printer.ts';
import { zonedPrinter } from '../../codec/time/print.ts';
import { Zone } from '../../codec/time/zone.ts';
import type { EngineContext } from '../../engine/engine.ts';
import { advice, option } from '../../model/advice.ts';
import { chFamily } from '../../model/ch-family.ts';
import { bareType } from '../../model/ch-type.ts';
import type { Column } from '../../model/column.ts';
import { type ErrorDetails, type Fix, SluiceError } from '../../model/errors.ts';
import { writeCompressed } from '../compression.ts';
import { visibleHeader } from '../text/header.ts';
import { headerRows, printRows } from '../text/print-rows.ts';
import type { WriteRequest } from '../writer.ts';
import {
  byteSet,
  ESCAPES,
  marksOf,
  quotesOnlyText,
  USUAL_SPELLINGS,
  WordList,
  type WrittenDialect,
  writtenDialect,
} from './dialect.ts';
import type { OutputEncoding } from './encoding.ts';
import { guardFormula } from './formulas.ts';

/** Quotes or escapes what was printed from `start` on, so that it reads back as one cell with the same value. */
export type CellQuoter = (out: ByteSink, start: number) => void;

const TAB = 0x09;
const BYTE_ORDER_MARK = Buffer.from('\ufeff');
const SHOWN_BYTES = 200;
/** The families whose text may hold any character. */
const FREE_TEXT = ['string', 'nested', 'interval'];
const SEMICOLON = 0x3b;
/** By a byte that has an escape of its own, the letter that follows the backslash. */
const ESCAPE_LETTERS: Record<number, number> = Object.fromEntries(
  Object.entries(ESCAPES).flatMap(([letter, meant]) =>
    '\t\n\r\0'.includes(meant) ? [[meant.charCodeAt(0), letter.charCodeAt(0)]] : [],
  ),
);

export default function writeDelimited(request: WriteRequest, context: EngineContext): Promise<void> {
  return writeCompressed(delimitedBytes(request), request, context);
}

export async function* delimitedBytes(request: Omit<WriteRequest, 'path'>): AsyncGenerator<Uint8Array> {
  const dialect = writtenDialect(request);
  if (dialect.encoding === undefined) {
    if (dialect.spreadsheet) yield BYTE_ORDER_MARK;
    return yield* utf8Bytes(request, dialect);
  }
  const encoding = (await import('./encoding.ts')).outputEncoding(dialect.encoding);
  const blocks = inEncoding(request, dialect, encoding);
  if (encoding.needsMark) yield encoding.encode(BYTE_ORDER_MARK);
  for await (const chunk of utf8Bytes({ ...request, blocks }, dialect)) yield encoding.encode(chunk);
}

/** Each chunk is whole lines. */
async function* utf8Bytes(request: Omit<WriteRequest, 'path'>, dialect: WrittenDialect): AsyncGenerator<Buffer> {
  const { columns, blocks } = request;
  for (const words of headerRows(request, dialect.header)) yield headerLine(words, dialect);
  const cells = columns.map((column, index) => cellPrinter(column, dialect, markAfter(index, columns.length, dialect)));
  yield* printRows(blocks, cells);
}

/** Passes the blocks on, and stops at the first character that the encoding lacks. */
function inEncoding(
  request: Omit<WriteRequest, 'path'>,
  dialect: WrittenDialect,
  encoding: OutputEncoding,
): AsyncGenerator<Block> {
  const out = new ByteSink();
  const lacked = (): string | undefined => encoding.lacks(out.bytes, 0, out.offset);
  function refusal(subject: string, place: ErrorDetails = {}): SluiceError {
    const [character, value] = [lacked()!, out.bytes.toString('utf8', 0, Math.min(out.offset, SHOWN_BYTES))];
    const code = character.codePointAt(0)!.toString(16).toUpperCase().padStart(4, '0');
    const message = `${subject} "${value}" has "${character}" (U+${code}), which ${dialect.encoding} lacks.`;
    const hint = advice`Write the file with ${option('encoding', 'utf-8')}, which has every character, or change the text.`;
    const fixes: Fix[] = [{ kind: 'option', option: 'encoding', answers: ['utf-8'] }];
    return new SluiceError('value_would_change', message, hint, { ...place, value, fixes });
  }
  for (const word of [dialect.delimiter, dialect.null, ...headerRows(request, dialect.header).flat()]) {
    out.offset = 0;
    out.text(word);
    if (lacked()) throw refusal('The name or mark');
  }
  const texts = request.columns.flatMap(({ name, type }, at) =>
    FREE_TEXT.includes(chFamily(type)) ? { name, at, print: textPrinter(type) } : [],
  );
  return (async function* () {
    let firstRow = 1;
    for await (const block of request.blocks) {
      const { vectors, origin } = block;
      for (let row = 0; row < block.rows; row++) {
        for (const { name, at, print } of texts) {
          out.offset = 0;
          if (!vectors[at]!.isNull(row)) print(vectors[at]!, row, out);
          if (!lacked()) continue;
          const number = origin?.rowNumbers?.[row] ?? (origin?.firstRow ?? firstRow) + row;
          const where = `${origin?.file ? `${origin.file}, row` : 'Row'} ${number}, column "${name}":`;
          throw refusal(where, { file: origin?.file, row: number, column: name });
        }
      }
      firstRow += block.rows;
      yield block;
    }
  })();
}

function markAfter(index: number, width: number, { delimiter, spreadsheet }: WrittenDialect): string {
  if (index < width - 1) return delimiter;
  return spreadsheet ? '\r\n' : '\n';
}

/** UTF-8 as a string of one character for each byte, which `printAscii` copies. */
function asBytes(text: string): string {
  return Buffer.from(text).toString('latin1');
}

function holdsNumbers({ type, numerals }: Column): boolean {
  return numerals || ['number', 'float'].includes(chFamily(type));
}

/** Prints a value as the dialect spells it, before any guard or quotes. Values within an array or a record stay as PostgreSQL reads them. */
export function valuePrinter(column: Column, { decimalMark, timezone }: WrittenDialect): Printer {
  if (timezone && chFamily(column.type) === 'timestamp') return zonedPrinter(bareType(column.type), new Zone(timezone));
  const print = textPrinter(column.type);
  if (decimalMark === '.' || !holdsNumbers(column)) return print;
  return (vector, row, out) => {
    const start = out.offset;
    print(vector, row, out);
    const { bytes, offset: end } = out;
    out.offset = start;
    // A number that was kept as text may have commas between its thousands, which would now mark decimals.
    for (let at = start; at < end; at++)
      if (bytes[at] !== COMMA) bytes[out.offset++] = bytes[at] === POINT ? COMMA : bytes[at]!;
  };
}

/** A negative number is no formula, though `-Infinity` would be taken for one. */
function guarded(print: Printer, isNumber: boolean): Printer {
  return (vector, row, out) => {
    const start = out.offset;
    print(vector, row, out);
    if (!isNumber || !isDigit(out.bytes[out.offset - 1]!)) guardFormula(out, start);
  };
}

function cellPrinter(column: Column, dialect: WrittenDialect, following: string): Printer {
  const plain = valuePrinter(column, dialect);
  const print = dialect.spreadsheet ? guarded(plain, holdsNumbers(column)) : plain;
  const free = FREE_TEXT.includes(chFamily(column.type)) || (dialect.spreadsheet && dialect.quote === "'");
  const quoteCell = free || !quotesOnlyText(dialect) ? cellQuoter(dialect, column.name) : undefined;
  const [none, after] = [asBytes(dialect.null), asBytes(following)];
  const afterByte = after.length === 1 ? after.charCodeAt(0) : -1;
  return (vector, row, out) => {
    const start = out.offset;
    if (vector.isNull(row)) printAscii(out, none);
    else {
      print(vector, row, out);
      quoteCell?.(out, start);
    }
    if (afterByte >= 0) out.byte(afterByte);
    else printAscii(out, after);
  };
}

/** Names are always quoted, which tells a reader that a program wrote the file, and that an empty row is a row. */
function headerLine(given: string[], dialect: WrittenDialect): Buffer {
  const words = marksOf(dialect).quote < 0 ? visibleHeader(given) : given;
  const out = new ByteSink();
  for (const [index, word] of words.entries()) {
    const start = out.offset;
    out.text(word);
    if (dialect.spreadsheet) guardFormula(out, start);
    cellQuoter(dialect, word, true)(out, start);
    out.text(markAfter(index, words.length, dialect));
  }
  return out.take();
}

function holdsAny(table: Uint8Array, bytes: Buffer, start: number, end: number): boolean {
  let found = 0;
  for (let at = start; at < end; at++) found |= table[bytes[at]!]!;
  return found !== 0;
}

/** Puts `mark` before each byte of the table, and `quote` around the whole, in place and from the back. */
function escapeInPlace(out: ByteSink, start: number, table: Uint8Array, mark: number, quote: number): void {
  const end = out.offset;
  let added = quote < 0 ? 0 : 2;
  for (let at = start; at < end; at++) added += table[out.bytes[at]!]!;
  out.reserve(added);
  const { bytes } = out;
  let to = end + added;
  out.offset = to;
  if (quote >= 0) bytes[--to] = quote;
  for (let at = end - 1; at >= start; at--) {
    const byte = bytes[at]!;
    if (table[byte] === 0) bytes[--to] = byte;
    else {
      bytes[--to] = ESCAPE_LETTERS[byte] ?? byte;
      bytes[--to] = mark;
    }
  }
  if (quote >= 0) bytes[start] = quote;
}

/** `always` quotes even what needs no quotes, where the dialect has any. */
export function cellQuoter(dialect: WrittenDialect, column: string, always = false): CellQuoter {
  const marks = marksOf(dialect);
  const { quote } = marks;
  const breaks = [LF, CR, marks.delimiter];
  const backslash = dialect.escape === 'backslash';
  // Where there are quotes, they also guard the words that a reader might detect, and that other programs take for NULL.
  const nullWords = new WordList(quote < 0 ? [dialect.null] : [...USUAL_SPELLINGS, 'null', dialect.null]);
  const refuse = (out: ByteSink, start: number): never => {
    const value = out.bytes.toString('utf8', start, Math.min(out.offset, start + SHOWN_BYTES));
    const message = `Column "${column}": without quotes, the value "${value}" would not read back as it is.`;
    const hint = advice`Write CSV, or choose another ${option('delimiter')} or ${option('null')}.`;
    throw new SluiceError('value_would_change', message, hint, { column, value });
  };

  if (quote < 0) {
    const special = byteSet(...breaks, ...(backslash ? [BACKSLASH, TAB, 0] : []));
    return (out, start) => {
      if (holdsAny(special, out.bytes, start, out.offset)) {
        if (backslash) escapeInPlace(out, start, special, BACKSLASH, quote);
        else refuse(out, start);
      }
      if (nullWords.indexOf(out.bytes, start, out.offset) >= 0) refuse(out, start);
    };
  }
  // A spreadsheet may split at the separator of its own locale, and a formula must not begin a cell there either.
  const special = byteSet(...breaks, quote, BACKSLASH, ...(dialect.spreadsheet ? [SEMICOLON, TAB] : []));
  const inner = byteSet(quote, marks.escape);
  return (out, start) => {
    const { bytes, offset: end } = out;
    const padded = bytes[start]! <= SPACE || bytes[end - 1]! <= SPACE;
    if (!always && !padded && !holdsAny(special, bytes, start, end) && nullWords.indexOf(bytes, start, end) < 0) return;
    if (dialect.escape === 'none' && holdsAny(inner, bytes, start, end)) refuse(out, start);
    escapeInPlace(out, start, inner, backslash ? BACKSLASH : quote, quote);
  };
}
