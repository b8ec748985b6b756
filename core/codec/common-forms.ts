import { builtinType, parsePgType, withoutDomains } from '../mapping/pg-types.ts';
import { bareType, type ChType } from '../model/ch-type.ts';
import type { PgBaseType, PgType } from '../model/pg-type.ts';
import {
  APOSTROPHE,
  BACKSLASH,
  CLOSE_BRACKET,
  CLOSE_PAREN,
  COLON,
  COMMA,
  isDigit,
  MINUS,
  OPEN_BRACKET,
  OPEN_PAREN,
  POINT,
  QUOTE,
  SPACE,
  ZERO,
} from './ascii.ts';
import type { ByteSink } from './byte-sink.ts';
import { type CellWriter, closeField, type EncodeContext, openField, StringCell } from './cell-writer.ts';
import { binaryWriter } from './encoder.ts';
import { boundTypeOf } from './nested/literal.ts';
import { contentWriter, STRING } from './nested/parse.ts';
import { doesNotFit } from './rules.ts';
import { blankAsNull } from './text/encode.ts';
import { isValidText } from './text/encoding.ts';
import { LAST_POSITION, MOST_POSITIONS } from './text/respell.ts';

/**
 * Binary forms for ranges and `tsvector` spelled as PostgreSQL prints them, which spare a load its staging table. The
 * server stays the judge of every other spelling: after a fault here, the job starts over and sends the column as text.
 */

function leaveToServer(): never {
  doesNotFit('is for the server to read');
}

/** A range is a byte of these flags, then a field for each bound that it has. */
const RANGE = { empty: 1, hasLower: 2, hasUpper: 4, noLower: 8, noUpper: 16 };
const NUMBER_BOUNDS = new Map([
  ['int4range', 'integer'],
  ['int8range', 'bigint'],
  ['numrange', 'numeric'],
]);
const LONGEST_NUMBER = 100;
const BOUND_STOPS = Uint8Array.from({ length: 256 }, (_, byte) =>
  Number(',"\\()[]'.includes(String.fromCharCode(byte))),
);

/** Takes only digits, with a minus and a point where the type has them. A cell may have more, but a bound may not. */
function numberWriter(type: string, context: EncodeContext): CellWriter {
  const typing = { inferred: 'text', decimalMark: '.' } as const;
  const write = binaryWriter(STRING, parsePgType(type), { ...context, typing, spelled: true, readings: undefined })!;
  const mostPoints = type === 'numeric' ? 1 : 0;
  return (vector, row, out) => {
    const { bytes } = vector;
    const [start, end] = [vector.starts[row]!, vector.ends[row]!];
    let points = 0;
    for (let at = bytes[start] === MINUS ? start + 1 : start; at < end; at++)
      if (!isDigit(bytes[at]!) && (bytes[at] !== POINT || ++points > mostPoints)) leaveToServer();
    if (end - start > LONGEST_NUMBER || !isDigit(bytes[end - 1]!)) leaveToServer();
    write(vector, row, out);
  };
}

function rangeWriter(bound: CellWriter): CellWriter {
  const cell = new StringCell();

  /** Writes the bound at `from`, if there is one, and gives its end. */
  function writeBound(bytes: Buffer, from: number, last: number, out: ByteSink): number {
    const quotes = bytes[from] === QUOTE ? 1 : 0;
    let end = from + quotes;
    while (end < last && BOUND_STOPS[bytes[end]!] === 0) end++;
    if (end === from) return end;
    if (quotes === 1 && (bytes[end] !== QUOTE || end === from + 1)) leaveToServer();
    const field = out.offset;
    bound(cell.over(bytes, from + quotes, end), 0, out);
    return out.view.getInt32(field) < 0 ? leaveToServer() : end + quotes;
  }

  function writeBounds(bytes: Buffer, first: number, last: number, out: ByteSink): number {
    const [open, close] = [bytes[first], bytes[last]];
    if ((open !== OPEN_BRACKET && open !== OPEN_PAREN) || (close !== CLOSE_BRACKET && close !== CLOSE_PAREN))
      return bytes.toString('latin1', first, last + 1) === 'empty' ? RANGE.empty : leaveToServer();
    const comma = writeBound(bytes, first + 1, last, out);
    if (bytes[comma] !== COMMA || writeBound(bytes, comma + 1, last, out) !== last) leaveToServer();
    const lower = comma === first + 1 ? RANGE.noLower : open === OPEN_BRACKET ? RANGE.hasLower : 0;
    return lower | (comma + 1 === last ? RANGE.noUpper : close === CLOSE_BRACKET ? RANGE.hasUpper : 0);
  }

  return ({ bytes, starts, ends }, row, out) => {
    const start = openField(out, 1);
    const flags = writeBounds(bytes, starts[row]!, ends[row]! - 1, out);
    out.bytes[start] = flags;
    closeField(out, start);
  };
}

/** Both are within the server's limits, which it reports otherwise for the binary form. */
const LONGEST_LEXEME = 2000;
const LONGEST_TSVECTOR = 1 << 18;
/** The weights run from A, which is 3, to D, and take the top two bits of a position. */
const LETTER_D = 0x44;

/** Whether the lexeme at `first` sorts before that at `second`. Each ends in a NUL. */
function precedes(bytes: Buffer, first: number, second: number): boolean {
  let at = 0;
  while (bytes[first + at] === bytes[second + at] && bytes[first + at] !== 0) at++;
  return bytes[first + at]! < bytes[second + at]!;
}

/** Appends the lexeme at `from` and a NUL, and gives its end. */
function writeLexeme(bytes: Buffer, from: number, end: number, out: ByteSink): number {
  const { bytes: written, offset: start } = out;
  let at = from;
  let to = start;
  if (bytes[at] === APOSTROPHE) {
    for (at++; ; written[to++] = bytes[at++]!) {
      if (at >= end) leaveToServer();
      if (bytes[at] === BACKSLASH) at++;
      else if (bytes[at] === APOSTROPHE && (++at === end || bytes[at] !== APOSTROPHE)) break;
    }
    if (!isValidText(written, start, to)) leaveToServer();
  } else {
    for (; at < end && bytes[at] !== SPACE && bytes[at] !== COLON; written[to++] = bytes[at++]!)
      if (bytes[at]! < SPACE || bytes[at]! > 0x7e || bytes[at] === BACKSLASH) leaveToServer();
  }
  if (to === start || to - start > LONGEST_LEXEME) leaveToServer();
  written[to] = 0;
  out.offset = to + 1;
  return at;
}

/** Appends the count of the positions at `from` and then each, and gives their end. */
function writePositions(bytes: Buffer, from: number, end: number, out: ByteSink): number {
  const { view, offset: start } = out;
  let at = from;
  let count = 0;
  for (let last = 0; at < end && bytes[at] === (count === 0 ? COLON : COMMA); ) {
    let position = 0;
    for (at++; at < end && isDigit(bytes[at]!); at++) position = position * 10 + bytes[at]! - ZERO;
    if (position <= last || position > LAST_POSITION || ++count > MOST_POSITIONS) leaveToServer();
    const weight = at < end && (LETTER_D - bytes[at]!) >>> 0 < 4 ? LETTER_D - bytes[at++]! : 0;
    view.setUint16(start + count * 2, (weight << 14) | position);
    last = position;
  }
  view.setUint16(start, count);
  out.offset = start + 2 + count * 2;
  return at;
}

/** A count of lexemes, then each with its positions. Both must be in order and without repeats. */
const writeTsvector: CellWriter = ({ bytes, starts, ends }, row, out) => {
  const end = ends[row]!;
  const size = end - starts[row]!;
  if (size > LONGEST_TSVECTOR) leaveToServer();
  const start = openField(out, 4);
  // At the most, each letter is a lexeme and each space its NUL and its count.
  out.reserve(2 * size + 4);
  let count = 0;
  for (let at = starts[row]!, previous = 0; at < end; count++) {
    const lexeme = out.offset;
    at = writePositions(bytes, writeLexeme(bytes, at, end, out), end, out);
    if ((at < end && bytes[at++] !== SPACE) || (count > 0 && !precedes(out.bytes, previous, lexeme))) leaveToServer();
    previous = lexeme;
  }
  out.view.setInt32(start, count);
  closeField(out, start);
};

function boundWriter(range: PgBaseType, context: EncodeContext): CellWriter | undefined {
  const number = NUMBER_BOUNDS.get(range.name);
  if (number) return numberWriter(number, context);
  const time = range.name.endsWith('multirange') ? undefined : boundTypeOf(range);
  return time && contentWriter(time, context, binaryWriter);
}

/** For a database in UTF-8, whose lexemes sort as they do here. Undefined for other types, and for a user's own ranges. */
export function commonFormWriter(wrapped: ChType, declared: PgType, context: EncodeContext): CellWriter | undefined {
  const [source, target] = [bareType(wrapped), withoutDomains(declared)];
  if (source.kind !== 'String' || source.meaning === 'wkb' || target.kind !== 'base' || !builtinType(target.oid))
    return undefined;
  if (target.name === 'tsvector') return writeTsvector;
  const bound = boundWriter(target, { ...context, inferred: false });
  return bound && blankAsNull(rangeWriter(bound), context);
}
