import { chFamily } from '../../model/ch-family.ts';
import type { ChType } from '../../model/ch-type.ts';
import type { PgBaseType, PgType } from '../../model/pg-type.ts';
import { SPACE } from '../ascii.ts';
import type { ByteSink } from '../byte-sink.ts';
import {
  type CellWriter,
  closeField,
  DECLINED,
  type EncodeContext,
  openField,
  QUICK_ROOM,
  type QuickWriter,
  quickly,
  writeNull,
} from '../cell-writer.ts';
import { textPrinter } from '../print.ts';
import type { Printer } from '../printer.ts';
import { doesNotFit } from '../rules.ts';
import { BLANK_AS_NULL } from '../validator.ts';
import { checkText, isValidText } from './encoding.ts';
import { fitLength, notALabel, safeSize } from './rules.ts';
import { overStrings } from './strings.ts';

export const writeBytes: CellWriter = ({ view, starts, ends }, row, out) => {
  out.int32(ends[row]! - starts[row]!);
  out.copy(view, starts[row]!, ends[row]!);
};

/** Takes valid text of up to `limit` bytes. It sees while copying whether every byte is ASCII and none is NUL. */
function quickText(limit: number, { serverHas }: EncodeContext): QuickWriter {
  return ({ bytes, view: source, starts, ends }, row, view, at) => {
    const from = starts[row]! | 0;
    const size = (ends[row]! - from) | 0;
    if (size > limit) return DECLINED;
    // The bytes `first .. last` need a closer look. Taking one from a NUL sets its top bit, which those beyond ASCII have already.
    let first = size;
    let last = 0;
    if (size < 4) {
      for (let done = 0; done < size; done++) {
        const byte = source.getUint8(from + done);
        view.setUint8(at + 4 + done, byte);
        if (((byte | (byte - 1)) & 0x80) === 0) continue;
        first = 0;
        last = size;
      }
    } else {
      for (let done = 0; done < size; done += 4) {
        // The last word overlaps the one before it.
        const place = Math.min(done, size - 4);
        const word = source.getInt32(from + place, true);
        view.setInt32(at + 4 + place, word, true);
        if (((word | (word - 0x01010101)) & 0x80808080) === 0) continue;
        first = Math.min(first, place);
        last = place + 4;
      }
    }
    view.setInt32(at, size);
    return last === 0 || isValidText(bytes, from + first, from + last, serverHas) ? at + 4 + size : DECLINED;
  };
}

/** Writes what `print` gives as a field of valid text. */
export function printedText(print: Printer, context: EncodeContext): CellWriter {
  return (vector, row, out) => {
    const start = openField(out, 0);
    print(vector, row, out);
    checkText(out, start, context);
    closeField(out, start);
  };
}

/** Any value as a field of valid text. */
export function plainText(source: ChType, context: EncodeContext): CellWriter {
  const isText = chFamily(source) === 'string' && source.meaning !== 'wkb';
  const write = printedText(textPrinter(isText ? { ...source, meaning: undefined } : source), context);
  if (source.kind !== 'FixedString' || source.meaning === 'interval') return write;
  return (vector, row, out) => {
    if (vector.bytes[(row + 1) * source.length - 1] === 0)
      context.readings?.add('read without the NUL bytes that pad them');
    write(vector, row, out);
  };
}

export function textTypeWriter(source: ChType, target: PgBaseType, context: EncodeContext): CellWriter {
  const write = plainText(source, context);
  const limit = safeSize(target);
  const careful: CellWriter = (vector, row, out) => {
    const start = out.offset + 4;
    write(vector, row, out);
    if (out.offset - start <= limit) return;
    out.offset = fitLength(out.bytes, start, out.offset, target, context.loss);
    closeField(out, start);
  };
  if (source.kind !== 'String' || source.meaning === 'wkb') return careful;
  return quickly(quickText(Math.min(limit, QUICK_ROOM - 4), context), careful);
}

/** An enum's binary form is its label. */
export function enumWriter(
  source: ChType,
  target: Extract<PgType, { kind: 'enum' }>,
  context: EncodeContext,
): CellWriter {
  const write = plainText(source, context);
  const labels = new Set(target.labels);
  return (vector, row, out) => {
    const start = out.offset;
    write(vector, row, out);
    const label = out.bytes.toString('utf8', start + 4, out.offset);
    if (labels.has(label)) return;
    if (label !== '' || !context.spelled) notALabel(target);
    out.offset = start;
    context.readings?.add(BLANK_AS_NULL);
    writeNull(out);
  };
}

const BYTE_ESCAPES = /\\(\\|[0-3][0-7]{2})?/g;

function writeHex(digits: string, out: ByteSink): void {
  const at = openField(out, digits.length >> 1);
  if (out.bytes.write(digits, at, 'hex') * 2 !== digits.length)
    doesNotFit('begins with \\x but is not hexadecimal', 'text');
}

function writeUnescaped(text: string, out: ByteSink): void {
  const plain = text.replace(BYTE_ESCAPES, (_, escaped?: string) => {
    if (!escaped) doesNotFit('has a backslash that begins neither \\\\ nor three octal digits', 'text');
    return escaped === '\\' ? escaped : String.fromCharCode(Number.parseInt(escaped, 8));
  });
  const at = openField(out, plain.length);
  out.bytes.write(plain, at, 'latin1');
}

/** A text file spells bytes as PostgreSQL does: in hexadecimal after `\x`, or as themselves with `\\` and `\001`. */
function spelledBytesWriter({ readings }: EncodeContext): CellWriter {
  return (vector, row, out) => {
    const text = vector.bytes.toString('latin1', vector.starts[row], vector.ends[row]);
    if (text.startsWith('\\x')) return writeHex(text.slice(2), out);
    if (!text.includes('\\')) return writeBytes(vector, row, out);
    writeUnescaped(text, out);
    readings?.add("read with bytea's backslash escapes");
  };
}

export function byteaWriter(source: ChType, context: EncodeContext): CellWriter {
  return overStrings(source, true, context.spelled ? spelledBytesWriter(context) : writeBytes);
}

/** An empty cell, or one of spaces alone, is NULL in a type that is not text. */
export function blankAsNull(write: CellWriter, { readings }: EncodeContext): CellWriter {
  return (vector, row, out) => {
    const end = vector.ends[row]!;
    let at = vector.starts[row]!;
    while (at < end && vector.bytes[at] === SPACE) at++;
    if (at < end) return write(vector, row, out);
    readings?.add(BLANK_AS_NULL);
    writeNull(out);
  };
}
