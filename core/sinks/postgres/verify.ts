import { release } from '../../codec/byte-sink.ts';
import { lastWord } from '../../codec/dictionary.ts';
import type { RowEncoder } from '../../codec/row-encoder.ts';
import { quoteName } from '../../mapping/names.ts';
import { withoutDomains } from '../../mapping/pg-types.ts';
import type { PgType } from '../../model/pg-type.ts';
import type { Review } from '../../model/review.ts';
import { CopyRows } from '../../postgres/copy-out.ts';
import type { Session } from '../../postgres/session.ts';
import { Checksums, mix } from '../checksums.ts';

/** Hashes a value in binary COPY form, leaving out whatever the server may spell in its own way. */
type Hash = (view: DataView, start: number, end: number) => number;

const SPACE = 0x20;
const NULL_HASH = 0x5bd1e995;
const BATCH_BYTES = 1 << 20;

function viewOf({ buffer, byteOffset, length }: Buffer): DataView {
  return new DataView(buffer, byteOffset, length);
}

const hashBytes: Hash = (view, start, end) => {
  let hash = mix(1, end - start);
  for (let at = start; at < end - 4; at += 4) hash = mix(hash, view.getInt32(at, true));
  return mix(mix(hash, lastWord(view, start, end)), 0);
};

/** Digit count, weight, sign and scale, then digits of base 10,000. The scale and zero digits do not alter the value. */
const hashNumeric: Hash = (view, start, end) => {
  let hash = 1;
  for (let at = start + 8, weight = view.getInt16(start + 2); at < end; at += 2, weight--) {
    const digit = view.getUint16(at);
    if (digit !== 0) hash = mix(mix(hash, weight), digit);
  }
  const sign = view.getUint16(start + 4);
  return mix(hash, hash === 1 && sign === 0x4000 ? 0 : sign);
};

const hashPadded: Hash = (view, start, end) => {
  let last = end;
  while (last > start && view.getUint8(last - 1) === SPACE) last--;
  return hashBytes(view, start, last);
};

function hashJson(value: unknown): number {
  if (Array.isArray(value)) return value.reduce((hash: number, item) => mix(hash, hashJson(item)), 2);
  if (typeof value === 'object' && value)
    return Object.entries(value).reduce((sum, entry) => (sum + hashJson(entry)) | 0, 3);
  const text = Buffer.from(`${typeof value}${value}`);
  return hashBytes(viewOf(text), 0, text.length);
}

/** A version byte, then text whose spacing and key order the server does not keep. */
const hashJsonb: Hash = (view, start, end) => {
  try {
    return hashJson(JSON.parse(Buffer.from(view.buffer, view.byteOffset + start + 1, end - start - 1).toString()));
  } catch {
    // The server refuses such a value, and says why.
    return 0;
  }
};

/** Hashes fields, each with a 32-bit length and, before that, `gap` bytes to pass over. */
function hashFields(view: DataView, start: number, end: number, gap: number, hashes: Hash[], seed: number): number {
  let hash = seed;
  for (let at = start, index = 0; at < end; index++) {
    const length = view.getInt32(at + gap);
    const from = at + gap + 4;
    at = from + Math.max(length, 0);
    hash = mix(hash, length < 0 ? NULL_HASH : hashes[index % hashes.length]!(view, from, at));
  }
  return hash;
}

function hashOf(declared: PgType): Hash {
  const type = withoutDomains(declared);
  if (type.kind === 'composite') {
    // A field count, then each field's type and value.
    const fields = type.fields.map((field) => hashOf(field.type));
    return (view, start, end) => hashFields(view, start + 4, end, 4, fields, 1);
  }
  if (type.kind === 'array') {
    // The number of dimensions, flags and the element type, then each dimension's size and lower bound.
    const element = [hashOf(type.element)];
    return (view, start, end) => {
      const items = start + 12 + view.getInt32(start) * 8;
      return items === end ? 1 : hashFields(view, items, end, 0, element, hashBytes(view, start + 12, items));
    };
  }
  const special: Record<string, Hash> = { numeric: hashNumeric, bpchar: hashPadded, jsonb: hashJsonb };
  return (type.kind === 'base' && special[type.name]) || hashBytes;
}

export const VERIFY_HINT =
  'Nothing was committed. Either a trigger changes these values, or they were damaged on the way: run the job again.';

/** Reads a table in any number of parts, which may be read at once. `from` is what follows FROM. */
export type ReadBack = (read: (session: Session, from: string) => Promise<void>) => Promise<void>;

/** The checksums of an encoder's binary COPY rows. */
export class CopyChecksums {
  private readonly encoder: RowEncoder;
  private readonly hashes: Hash[];
  private readonly sums: Checksums;

  constructor(encoder: RowEncoder) {
    this.encoder = encoder;
    this.hashes = encoder.columns.map(({ travels }) => hashOf(travels));
    this.sums = new Checksums(encoder.columns.map(({ name }) => name));
  }

  /** Takes whole rows. */
  addRows(bytes: Buffer): void {
    const view = viewOf(bytes);
    for (let at = 0; at < bytes.length; ) at = this.addRow(view, at);
  }

  /** The parts that are read must together give the rows that were added. */
  async assertStored(readBack: ReadBack, review?: Review): Promise<void> {
    const names = this.encoder.columns.map(({ name }) => quoteName(name));
    const stored = new CopyChecksums(this.encoder);
    await readBack(async (session, from) => {
      const sql = `COPY (SELECT ${names.join(', ')} FROM ${from}) TO STDOUT (FORMAT binary)`;
      for await (const { bytes, starts } of new CopyRows(session, sql, BATCH_BYTES).batches()) {
        const view = viewOf(bytes);
        for (const start of starts) stored.addRow(view, start - 2);
        release(bytes);
      }
    });
    this.sums.assertArrived(stored.sums, VERIFY_HINT, review);
  }

  /** Gives the row's end. Fields past the known columns are passed over. */
  private addRow(view: DataView, start: number): number {
    const { hashes, sums } = this;
    let at = start + 2;
    let row = 0;
    for (let index = 0, fields = view.getInt16(start); index < fields; index++) {
      const length = view.getInt32(at);
      const from = at + 4;
      at = from + Math.max(length, 0);
      const hash = hashes[index];
      if (!hash) continue;
      // Called by its name, the usual one is inlined.
      const value = length < 0 ? NULL_HASH : hash === hashBytes ? hashBytes(view, from, at) : hash(view, from, at);
      row = sums.add(index, row, value);
    }
    sums.rows++;
    return at;
  }
}
