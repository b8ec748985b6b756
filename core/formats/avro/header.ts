import avsc from 'avsc';
import { orDamaged } from '../../stores/damage.ts';
import type { StoredFile } from '../../stores/store.ts';
import type { KeyValues } from '../annotations/annotate.ts';
import { SPARK_TYPE } from '../annotations/spark.ts';

const LONGEST_HEADER = 1 << 24;
const CHUNK_BYTES = 1 << 22;

const HEADER = avsc.Type.forSchema({
  type: 'record',
  name: 'Header',
  fields: [
    { name: 'magic', type: { type: 'fixed', name: 'Magic', size: 4 } },
    { name: 'meta', type: { type: 'map', values: 'bytes' } },
    { name: 'sync', type: { type: 'fixed', name: 'Sync', size: 16 } },
  ],
});

export interface AvroField {
  name: string;
  type: AvroSchema;
}

export interface AvroDefinition {
  type: string;
  name?: string;
  namespace?: string;
  logicalType?: string;
  precision?: number;
  scale?: number;
  size?: number;
  symbols?: string[];
  [SPARK_TYPE]?: string;
  fields?: AvroField[];
  items?: AvroSchema;
  values?: AvroSchema;
}

/** A name, a union or a definition. */
export type AvroSchema = string | AvroSchema[] | AvroDefinition;

export interface AvroHeader {
  /** In bytes. */
  size: number;
  /** The marker that ends the header and each block. */
  sync: Buffer;
  codec: string;
  schema: AvroSchema;
  metadata: KeyValues;
  /** Whether the file ends as a block does. The engine takes the blocks that are whole for all that there are. */
  isWhole: boolean;
  /** The same file under another schema, which must be encoded alike. */
  withSchema(schema: AvroSchema): StoredFile;
}

/** A file whose first `replaced` bytes are `head` instead. */
function withHead(file: StoredFile, head: Buffer, replaced: number): StoredFile {
  const shift = replaced - head.length;
  const size = file.size - shift;
  async function read(start: number, end: number): Promise<Buffer> {
    const rest =
      end > head.length ? await file.read(Math.max(start, head.length) + shift, end + shift) : Buffer.alloc(0);
    return start < head.length ? Buffer.concat([head.subarray(start, end), rest]) : rest;
  }
  async function* stream(): AsyncGenerator<Buffer> {
    for (let at = 0; at < size; at += CHUNK_BYTES) yield read(at, Math.min(size, at + CHUNK_BYTES));
  }
  return { url: file.url, size, read, stream };
}

async function decodeHeader(file: StoredFile, size: number): Promise<ReturnType<typeof HEADER.decode>> {
  const bytes = await file.read(0, Math.min(size, file.size));
  if (bytes.toString('latin1', 0, 4) !== 'Obj\x01') throw new Error('it does not begin as such a file does');
  const header = HEADER.decode(bytes);
  if (header.offset >= 0) return header;
  if (size >= Math.min(file.size, LONGEST_HEADER)) throw new Error('its header does not end');
  return decodeHeader(file, size * 16);
}

export function readAvroHeader(file: StoredFile): Promise<AvroHeader> {
  return orDamaged(file.url, 'Avro', async () => {
    const { value, offset } = await decodeHeader(file, 1 << 16);
    return {
      size: offset,
      sync: value.sync,
      codec: String(value.meta['avro.codec'] ?? 'null'),
      schema: JSON.parse(value.meta['avro.schema']),
      metadata: new Map(Object.entries(value.meta).map(([key, bytes]) => [key, String(bytes)])),
      isWhole: (await file.read(file.size - value.sync.length, file.size)).equals(value.sync),
      withSchema(schema) {
        const meta = { ...value.meta, 'avro.schema': Buffer.from(JSON.stringify(schema)) };
        return withHead(file, HEADER.toBuffer({ ...value, meta }), offset);
      },
    };
  });
}
