import zlib from 'node:zlib';
import { decompressLz4Raw } from 'hyparquet-compressors';
import { bareType, type ChField, type ChType, isNullable, nullable } from '../../model/ch-type.ts';
import { SluiceError } from '../../model/errors.ts';
import type { StoredFile } from '../../stores/store.ts';
import { unsnapPiece } from '../compression/snappy.ts';
import { damaged } from '../damage.ts';
import { mapParts } from './type-parts.ts';

// A file ends with a footer, a postscript and the postscript's length in one byte. Both are
// Protocol Buffers, numbered as in orc_proto.proto. The footer lists the types depth first.

const BINARY = 8;
const TIMESTAMP = 9;
const CONTAINERS = [10, 11];

/** By the postscript's number for each. */
const INFLATERS: Record<number, (chunk: Buffer, most: number) => Uint8Array> = {
  1: (chunk) => zlib.inflateRawSync(chunk),
  2: unsnapPiece,
  4: decompressLz4Raw,
  5: (chunk) => zlib.zstdDecompressSync(chunk),
};

/** The values of a message's fields, by their number. Fixed-width ones are passed over. */
function fieldsIn(bytes: Buffer): (field: number) => (number | Buffer)[] {
  const fields: (number | Buffer)[][] = [];
  let at = 0;
  function varint(): number {
    let value = 0;
    for (let scale = 1, byte = 0x80; byte >= 0x80; scale *= 0x80) {
      byte = bytes.readUInt8(at++);
      value += (byte & 0x7f) * scale;
    }
    return value;
  }
  // A zero is no field's tag: it is the padding that LZ4's output may have.
  while (at < bytes.length && bytes[at] !== 0) {
    const tag = varint();
    const size = [0, 8, (tag & 7) === 2 ? varint() : 0, 0, 0, 4][tag & 7] ?? 0;
    fields[tag >> 3] ??= [];
    fields[tag >> 3]!.push((tag & 7) === 0 ? varint() : bytes.subarray(at, at + size));
    at += size;
  }
  return (field) => fields[field] ?? [];
}

/** Each chunk has three bytes of length, of which the lowest bit marks one that is stored as it is. */
function inflated(stored: Buffer, codec: number, blockSize: number): Buffer {
  if (codec === 0) return stored;
  const chunks: Uint8Array[] = [];
  for (let at = 0; at < stored.length; ) {
    const header = stored.readUIntLE(at, 3);
    const chunk = stored.subarray(at + 3, at + 3 + (header >> 1));
    chunks.push(header & 1 ? chunk : INFLATERS[codec]!(chunk, blockSize));
    at += 3 + chunk.length;
  }
  return Buffer.concat(chunks);
}

async function readTypes(file: StoredFile): Promise<{ kind: number; hasNull: boolean }[]> {
  const tail = await file.read(Math.max(0, file.size - 256), file.size);
  const size = tail.readUInt8(tail.length - 1) + 1;
  const postscript = fieldsIn(tail.subarray(-size, -1));
  const [length, codec, blockSize] = [1, 2, 3].map((field) => Number(postscript(field)[0] ?? 0)) as [
    number,
    number,
    number,
  ];
  if (length === 0 || length > file.size - size) throw new Error('it does not end with a footer');
  const footer = fieldsIn(inflated(await file.read(file.size - size - length, file.size - size), codec, blockSize));
  const first = (message: number | Buffer | undefined, field: number): unknown =>
    message && fieldsIn(message as Buffer)(field)[0];
  return footer(4).map((type, at) => ({ kind: Number(first(type, 1) ?? 0), hasNull: first(footer(7)[at], 10) !== 0 }));
}

function nullListError(column: string, file: string): SluiceError {
  return new SluiceError(
    'value_would_change',
    `The column "${column}" of ${file} holds NULL lists or maps, which the engine reads from ORC as empty ones.`,
    'To accept that, give the column its Array or Map type in --structure. Parquet, Arrow and Avro keep the two apart.',
    { file, column },
  );
}

/** Corrects the engine's columns by the footer. Those that it would misread come with the error to stop on. */
export async function refineOrc(file: StoredFile, found: ChField[]): Promise<(ChField & { refusal?: SluiceError })[]> {
  const types = await readTypes(file).catch((error: unknown) => Promise.reject(damaged(file.url, 'ORC', error)));
  let next = 1;
  return found.map(({ name, type }) => {
    let refusal: SluiceError | undefined;
    function refine(wrapped: ChType): ChType {
      const { kind = 0, hasNull } = types[next++] ?? {};
      if (CONTAINERS.includes(kind) && hasNull) refusal = nullListError(name, file.url);
      const meaning = kind === BINARY ? 'binary' : kind === TIMESTAMP ? 'zoneless' : undefined;
      const refined: ChType = { ...mapParts(bareType(wrapped), refine), meaning };
      return isNullable(wrapped) ? nullable(refined) : refined;
    }
    return { name, type: refine(type), refusal };
  });
}
