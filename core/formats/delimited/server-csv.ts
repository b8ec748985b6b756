import { BACKSLASH, COLON, LETTER_T, LETTER_Z, LF, PLUS, POINT, QUOTE, SPACE, ZERO } from '../../codec/ascii.ts';
import type { Block } from '../../codec/block.ts';
import { ByteSink } from '../../codec/byte-sink.ts';
import { printAscii } from '../../codec/printer.ts';
import type { RowBatch } from '../../codec/row-decoder.ts';
import { Vector } from '../../codec/vector.ts';
import { chFamily } from '../../model/ch-family.ts';
import { bareType } from '../../model/ch-type.ts';
import type { Column } from '../../model/column.ts';
import { LINES } from '../text/print-rows.ts';
import { quotesOnlyText, type WrittenDialect } from './dialect.ts';
import { type CellQuoter, cellQuoter } from './write.ts';

/**
 * PostgreSQL's own CSV is nearly what Sluice writes, and several connections print it at once where Sluice has one thread.
 * This respells what differs: booleans, times, NULL, and text that the server leaves without quotes.
 */

const LETTER_SMALL_T = 0x74;
const [PLAIN, TEXT, BOOL, TIME, TIMESTAMP] = [0, 1, 2, 3, 4];
/** The most that respelling adds to a cell: `.000000Z`. */
const GROWTH = 8;
/** No spelling of NULL that text could be taken for is longer. */
const LONGEST_WORD = 4;

/** Like those that follow, it appends the cell at `start` to room that is reserved, and says where the cell ends. */
function copyPlain(line: Buffer, start: number, delimiter: number, out: ByteSink): number {
  const { bytes } = out;
  let to = out.offset;
  let at = start;
  for (let byte = line[at]!; byte !== delimiter && byte !== LF; byte = line[++at]!) bytes[to++] = byte;
  out.offset = to;
  return at;
}

function copyQuoted(line: Buffer, start: number, out: ByteSink): number {
  const { bytes } = out;
  let to = out.offset;
  let at = start;
  for (let open = false; open || line[at] === QUOTE; at++) {
    bytes[to++] = line[at]!;
    if (line[at] === QUOTE) open = !open;
  }
  out.offset = to;
  return at;
}

function copyBool(line: Buffer, at: number, out: ByteSink): number {
  const isTrue = line[at] === LETTER_SMALL_T;
  // The letters of `true`, or of `fals` and then `e`.
  out.view.setUint32(out.offset, isTrue ? 0x74727565 : 0x66616c73);
  out.bytes[out.offset + 4] = 0x65;
  out.offset += isTrue ? 4 : 5;
  return at + 1;
}

/** `2026-08-28 12:00:00.5+00 BC` becomes `2026-08-28T12:00:00.500000Z BC`. An infinity has no clock. */
function copyClock(line: Buffer, start: number, delimiter: number, dated: boolean, out: ByteSink): number {
  const { bytes } = out;
  let to = out.offset;
  let at = start;
  if (dated) {
    if (line[at + 1]! > COLON) return copyPlain(line, at, delimiter, out);
    while (line[at] !== SPACE) bytes[to++] = line[at++]!;
    bytes[to++] = LETTER_T;
    at++;
  }
  for (const end = at + 8; at < end; ) bytes[to++] = line[at++]!;
  if (line[at] === POINT) at++;
  bytes[to++] = POINT;
  for (const end = to + 6; to < end; ) bytes[to++] = line[at]! >= ZERO && line[at]! < COLON ? line[at++]! : ZERO;
  if (dated) bytes[to++] = LETTER_Z;
  out.offset = to;
  return copyPlain(line, line[at] === PLUS ? at + 3 : at, delimiter, out);
}

function kindOf({ type }: Column): number {
  const kinds: Record<string, number> = { string: TEXT, time: TIME, timestamp: TIMESTAMP };
  return bareType(type).kind === 'Bool' ? BOOL : (kinds[chFamily(type)] ?? PLAIN);
}

/** Whether the server can print in this dialect. */
export function suitsServer(dialect: WrittenDialect): boolean {
  const isRespelled = dialect.decimalMark !== '.' || dialect.spreadsheet || dialect.encoding || dialect.timezone;
  return !isRespelled && quotesOnlyText(dialect) && dialect.quote === '"' && dialect.escape === 'double';
}

export interface PrintedColumn extends Column {
  /** An array's text is between braces, and has quotes in it if it has anything else that would need them. */
  isArray: boolean;
}

/** For rows that the server printed in UTC, with the dialect's delimiter and nothing for NULL. */
export function lineDecoder(columns: PrintedColumn[], dialect: WrittenDialect): (batch: RowBatch) => Block {
  const differs = (column: PrintedColumn): boolean =>
    dialect.null !== '' || (kindOf(column) !== PLAIN && !column.isArray);
  // After the last column that may differ, the rest of a line is copied whole.
  const kinds = Uint8Array.from(columns.slice(0, columns.findLastIndex(differs) + 1), kindOf);
  const quoters: CellQuoter[] = columns.map(({ name }) => cellQuoter(dialect, name));
  const delimiter = dialect.delimiter.charCodeAt(0);

  function copyText(line: Buffer, start: number, column: number, out: ByteSink): number {
    const { bytes, offset: first } = out;
    let to = first;
    let at = start;
    let hasBackslash = false;
    for (let byte = line[at]!; byte !== delimiter && byte !== LF; byte = line[++at]!) {
      bytes[to++] = byte;
      if (byte === BACKSLASH) hasBackslash = true;
    }
    out.offset = to;
    if (hasBackslash || at - start <= LONGEST_WORD || line[start]! <= SPACE || line[at - 1]! <= SPACE) {
      quoters[column]!(out, first);
    }
    return at;
  }

  function copyCells(line: Buffer, start: number, out: ByteSink): number {
    let at = start;
    for (let column = 0; column < kinds.length; column++) {
      const kind = kinds[column];
      const first = line[at];
      if (first === delimiter || first === LF) printAscii(out, dialect.null);
      else if (kind === PLAIN) at = copyPlain(line, at, delimiter, out);
      else if (kind === TEXT) at = first === QUOTE ? copyQuoted(line, at, out) : copyText(line, at, column, out);
      else if (kind === BOOL) at = copyBool(line, at, out);
      else at = copyClock(line, at, delimiter, kind === TIMESTAMP, out);
      out.bytes[out.offset++] = line[at++]!;
    }
    return at;
  }

  return ({ bytes, starts }) => {
    const out = new ByteSink(bytes.length + starts.length * kinds.length * GROWTH + GROWTH);
    const offsets = new Uint32Array(starts.length + 1);
    const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
    for (let row = 0; row < starts.length; row++) {
      // Each line follows the length of its message, which counts itself.
      const message = starts[row]! - 4;
      out.copy(view, copyCells(bytes, starts[row]!, out), message + view.getInt32(message));
      offsets[row + 1] = out.offset;
    }
    const lines = { bytes: out.bytes, starts: offsets.subarray(0, -1), ends: offsets.subarray(1) };
    return { columns: LINES, vectors: [new Vector(starts.length, lines)], rows: starts.length };
  };
}
