import { type DataReader, type FileMetaData, parquetMetadata } from 'hyparquet';
import { deserializeTCompactProtocol } from 'hyparquet/src/thrift.js';
import { SluiceError } from '../../model/errors.ts';
import type { StoredFile } from '../../stores/store.ts';
import { damaged } from '../damage.ts';

/** A file ends with its footer, the footer's length in four bytes, and `PAR1`. */
const TRAILER = 8;

/** Enough for most footers, so that one request fetches them. */
const FIRST_READ = 1 << 16;

/** A Thrift struct as it is stored, by field number. The numbers are those of parquet.thrift. */
export interface Thrift {
  [field: `field_${number}`]: unknown;
}

export interface Footer {
  metadata: FileMetaData;
  /** The footer and its trailer. */
  bytes: Buffer;
}

export function readerOf(bytes: Uint8Array): DataReader {
  return { view: new DataView(bytes.buffer, bytes.byteOffset, bytes.length), offset: 0 };
}

async function footerBytes(file: StoredFile): Promise<Buffer> {
  if (file.size < TRAILER) throw new Error(file.size === 0 ? 'it is empty' : 'it is too short');
  const tail = await file.read(Math.max(0, file.size - FIRST_READ), file.size);
  const magic = tail.toString('latin1', tail.length - 4);
  if (magic === 'PARE') {
    throw new SluiceError('unsupported', `${file.url} is encrypted.`, 'Decrypt it with the tool that wrote it.');
  }
  const size = tail.readUInt32LE(tail.length - TRAILER) + TRAILER;
  if (magic !== 'PAR1' || size > file.size) throw new Error('it does not end with a Parquet footer');
  if (size <= tail.length) return Buffer.from(tail.subarray(-size));
  return Buffer.concat([await file.read(file.size - size, file.size - tail.length), tail]);
}

export async function readFooter(file: StoredFile): Promise<Footer> {
  try {
    const bytes = await footerBytes(file);
    return { bytes, metadata: parquetMetadata(bytes, { geoparquet: false }) };
  } catch (error) {
    throw damaged(file.url, 'Parquet', error);
  }
}

/** The footer with nothing interpreted, for where hyparquet's reading of it would round or drop something. */
export function thriftOf({ bytes }: Footer): Thrift {
  return deserializeTCompactProtocol(readerOf(bytes));
}

/** Each row group's ColumnMetaData structs. */
export function chunksOf(footer: Thrift): Thrift[][] {
  return (footer.field_4 as Thrift[]).map((group) =>
    (group.field_1 as Thrift[]).map((chunk) => chunk.field_3 as Thrift),
  );
}
