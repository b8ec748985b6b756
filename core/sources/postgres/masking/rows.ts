/** Masks rows of binary COPY as they leave the connection, before anything else has read them. */

import { isUtf8 } from 'node:buffer';
import { ByteSink } from '../../../codec/byte-sink.ts';
import { Dictionary } from '../../../codec/dictionary.ts';
import type { RowBatch } from '../../../codec/row-decoder.ts';
import type { MaskValues } from './values.ts';

function integerForm(bytes: number): (text: string, sink: ByteSink) => void {
  return (text, sink) => {
    sink.reserve(bytes);
    if (bytes === 8) sink.view.setBigInt64(sink.offset, BigInt(text));
    else sink.bytes.writeIntBE(Number(text), sink.offset, bytes);
    sink.offset += bytes;
  };
}

/** How a masked value is written as the server would send it. */
const BINARY_FORMS = {
  text: (text: string, sink: ByteSink) => sink.text(text),
  int2: integerForm(2),
  int4: integerForm(4),
  int8: integerForm(8),
  uuid: (text: string, sink: ByteSink) => sink.append(Buffer.from(text.replaceAll('-', ''), 'hex')),
  bytea: (text: string, sink: ByteSink) => sink.append(Buffer.from(text.slice(2), 'hex')),
};
export type BinaryForm = keyof typeof BINARY_FORMS;

/** A field that the server sends as text, and that is passed on masked and in a binary form. */
export interface MaskedField {
  mask: MaskValues;
  form: BinaryForm;
}

/** A database in SQL_ASCII holds any bytes, which must not all come to be the one replacement character. */
function textAt(bytes: Buffer, start: number, end: number): string {
  const text = bytes.toString('utf8', start, end);
  return text.includes('\ufffd') && !isUtf8(bytes.subarray(start, end)) ? bytes.toString('latin1', start, end) : text;
}

/** How many originals of a field are remembered from one batch to the next, and their bytes. */
const REMEMBERED = { entries: 1 << 15, bytes: 1 << 20 };
const UNLIMITED = { entries: Infinity, bytes: Infinity };

/** A field's recent originals, so that one which recurs is masked once. */
class MaskMemo {
  private readonly field: MaskedField;
  private originals = new Dictionary(UNLIMITED);
  private readonly masked = new ByteSink();
  /** Where each entry begins in `masked`, and then where the last one ends. */
  private bounds = [0];
  private waiting: string[] = [];

  constructor(field: MaskedField) {
    this.field = field;
  }

  entryOf(bytes: Buffer, view: DataView, start: number, end: number): number {
    const known = this.originals.offsets.length;
    const entry = this.originals.entryOf(view, start, end);
    if (entry === known) this.waiting.push(textAt(bytes, start, end));
    return entry;
  }

  /** After it, the new entries can be written. */
  maskNew(): void {
    const write = BINARY_FORMS[this.field.form];
    for (const text of this.field.mask(this.waiting)) {
      write(text, this.masked);
      this.bounds.push(this.masked.offset);
    }
    this.waiting = [];
  }

  write(entry: number, sink: ByteSink): void {
    const start = this.bounds[entry]!;
    const end = this.bounds[entry + 1]!;
    sink.int32(end - start);
    sink.copy(this.masked.view, start, end);
  }

  forgetIfFull(): void {
    const bytes = Math.max(this.originals.values.offset, this.masked.offset);
    if (this.bounds.length <= REMEMBERED.entries && bytes <= REMEMBERED.bytes) return;
    this.originals = new Dictionary(UNLIMITED);
    this.masked.offset = 0;
    this.bounds = [0];
  }
}

/** `fields` has an entry for each field of a row. Each row is written with its count of fields, as it came. */
export function rowMasker(fields: (MaskedField | undefined)[]): (batch: RowBatch) => RowBatch {
  const memos = fields.map((field) => field && new MaskMemo(field));
  const used = memos.filter((memo) => memo !== undefined);
  return ({ bytes, starts }) => {
    const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
    // For each row: where each masked field is and its entry, and then where the row ends.
    const found = new Int32Array(starts.length * (used.length * 2 + 1));
    let next = 0;
    for (let at of starts) {
      for (let field = 0; field < memos.length; field++) {
        const length = view.getInt32(at);
        const memo = memos[field];
        if (memo) {
          found[next++] = at;
          found[next++] = length < 0 ? -1 : memo.entryOf(bytes, view, at + 4, at + 4 + length);
        }
        at += 4 + Math.max(length, 0);
      }
      found[next++] = at;
    }
    for (const memo of used) memo.maskNew();

    const sink = new ByteSink(Math.ceil(bytes.length * 1.25));
    next = 0;
    const maskedStarts = starts.map((start) => {
      const maskedStart = sink.offset + 2;
      let copied = start - 2;
      for (const memo of used) {
        const at = found[next++]!;
        const entry = found[next++]!;
        if (entry < 0) continue;
        sink.copy(view, copied, at);
        memo.write(entry, sink);
        copied = at + 4 + view.getInt32(at);
      }
      sink.copy(view, copied, found[next++]!);
      return maskedStart;
    });
    for (const memo of used) memo.forgetIfFull();
    return { bytes: sink.bytes.subarray(0, sink.offset), starts: maskedStarts };
  };
}
