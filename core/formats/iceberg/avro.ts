/** The Avro containers in which a table lists its files. */

import { randomBytes } from 'node:crypto';
import { deflateRawSync } from 'node:zlib';
import avro from 'avsc';
import type { z } from 'zod';
import { damaged } from '../../stores/damage.ts';
import type { StoredFile } from '../../stores/store.ts';
import { AVRO_CODECS, type AvroCodec } from '../avro/codecs.ts';
import { bytesOf } from '../lake/table.ts';

const SYNC_BYTES = 16;

/** The library's own long is a float, which would round ids and timestamps. */
export const BIG_LONG = avro.types.LongType.__with({
  fromBuffer: (bytes: Buffer) => bytes.readBigInt64LE(),
  toBuffer: (value: bigint) => Buffer.from(BigInt64Array.of(value).buffer),
  fromJSON: BigInt,
  toJSON: Number,
  isValid: (value: unknown) => typeof value === 'bigint',
  compare: (left: bigint, right: bigint) => Number(left - right),
});

function bigLongs(schema: avro.Schema): avro.Type | undefined {
  return schema === 'long' || (typeof schema === 'object' && 'type' in schema && schema.type === 'long')
    ? BIG_LONG
    : undefined;
}

/** A partition field may be named in any script, and the library takes only ASCII names. */
function asciiNames(key: string, value: unknown): unknown {
  return key === 'name' && typeof value === 'string'
    ? value.replace(/[^\w.]/g, (letter) => `_${letter.charCodeAt(0)}`)
    : value;
}

function avroType(schema: unknown): avro.Type {
  return avro.Type.forSchema(JSON.parse(JSON.stringify(schema), asciiNames), { typeHook: bigLongs });
}

function codec(decompress: AvroCodec): avro.Codec {
  return (block, done) => {
    Promise.try(decompress, block).then((bytes) => done(null, bytes), done);
  };
}

const CODECS = Object.fromEntries([...AVRO_CODECS].map(([name, decompress]) => [name, codec(decompress)]));

/** Every record of an Avro container, and the keys of its header. */
export async function readManifestFile<T>(
  file: StoredFile,
  schema: z.ZodType<T>,
): Promise<{ records: T[]; header: Record<string, Buffer> }> {
  const bytes = await bytesOf(file);
  const decoder = new avro.streams.BlockDecoder({ codecs: CODECS, parseHook: avroType });
  let header: { meta: Record<string, Buffer>; sync: Buffer } | undefined;
  decoder.on('metadata', (_type, _codec, found) => (header = found));
  try {
    const records: T[] = [];
    for await (const record of decoder.end(bytes)) records.push(schema.parse(record));
    // The library takes a file that was cut short for one that has ended.
    if (!header?.sync.equals(bytes.subarray(-SYNC_BYTES))) throw new Error('it ends inside a block');
    return { records, header: header.meta };
  } catch (error) {
    throw damaged(file.url, 'an Iceberg manifest', error);
  }
}

const SYNC = { type: 'fixed', name: 'sync', size: SYNC_BYTES };
const RECORDS_PER_BLOCK = 1000;

function framing(fields: Record<string, unknown>): avro.Type {
  return avroType({
    type: 'record',
    name: 'frame',
    fields: Object.entries(fields).map(([name, type]) => ({ name, type })),
  });
}

const HEADER = framing({ meta: { type: 'map', values: 'bytes' }, sync: SYNC });
const BLOCK = framing({ count: 'long', data: 'bytes', sync: SYNC });

/** The library's own encoder would restate the schema without the field ids, by which readers go. */
export function manifestFileBytes(schema: object, records: object[], header: Record<string, string | Buffer>): Buffer {
  const [type, sync] = [avroType(schema), randomBytes(SYNC_BYTES)];
  const keys = Object.entries({ ...header, 'avro.schema': JSON.stringify(schema), 'avro.codec': 'deflate' });
  const meta = Object.fromEntries(keys.map(([key, value]) => [key, Buffer.from(value)]));
  const parts = [Buffer.from('Obj\x01'), HEADER.toBuffer({ meta, sync })];
  for (let at = 0; at < records.length; at += RECORDS_PER_BLOCK) {
    const encoded = records.slice(at, at + RECORDS_PER_BLOCK).map((record) => type.toBuffer(record));
    parts.push(BLOCK.toBuffer({ count: BigInt(encoded.length), data: deflateRawSync(Buffer.concat(encoded)), sync }));
  }
  return Buffer.concat(parts);
}
