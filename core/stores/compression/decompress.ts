import { PassThrough, Readable } from 'node:stream';
import { codeOf, messageOf } from '../../model/errors.ts';
import { damaged } from '../damage.ts';
import type { StoreContext } from '../engine.ts';
import type { StoredFile } from '../store.ts';
import { INFLATERS } from './inflate.ts';
import { wholeLz4Frames } from './lz4.ts';

/** To the engine a stream of bytes is a RowBinary table of one UInt8 column, whose blocks are those bytes. */
async function* decompressInEngine(
  bytes: AsyncIterable<Uint8Array>,
  compression: string,
  context: StoreContext,
): AsyncGenerator<Buffer> {
  const packed = { kind: 'stream', bytes, format: 'RowBinary', structure: 'byte UInt8', compression } as const;
  const settings = { max_block_size: 1 << 20, max_threads: 1 };
  const query = { sql: 'SELECT * FROM {packed:Table}', tables: { packed }, settings };
  const engine = await context.engine?.();
  if (!engine) throw new Error(`there is no engine to unpack ${compression}`);
  for await (const block of engine.query(query, context)) yield block.vectors[0]!.bytes;
}

/** The library's stream is of the old kind, which cannot be iterated and passes no errors along. */
export async function* bunzip2(chunks: AsyncIterable<Buffer> | Buffer[]): AsyncGenerator<Buffer> {
  const { default: unbzip2 } = await import('unbzip2-stream');
  const source = Readable.from(chunks);
  const plain = new PassThrough();
  const fail = (error: Error): void => void plain.destroy(error);
  source.on('error', fail).pipe(unbzip2()).on('error', fail).pipe(plain);
  try {
    yield* plain;
  } finally {
    source.destroy();
  }
}

/** Even nothing takes some bytes to pack, so a file without any is one whose writing failed. */
async function* notEmpty(chunks: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  let size = 0;
  for await (const chunk of chunks) {
    size += chunk.length;
    yield chunk;
  }
  if (size === 0) throw new Error('it has no bytes');
}

export async function* decompressBytes(
  packed: AsyncIterable<Buffer>,
  compression: string,
  context: StoreContext,
): AsyncGenerator<Buffer> {
  switch (compression) {
    case 'gzip':
    case 'brotli':
    case 'zstd':
      return yield* INFLATERS[compression](packed);
    case 'bz2':
      return yield* bunzip2(packed);
    case 'snappy':
      return yield* (await import('./snappy.ts')).unsnap(packed);
    case 'lz4':
      return yield* decompressInEngine(wholeLz4Frames(packed), compression, context);
    default:
      return yield* decompressInEngine(packed, compression, context);
  }
}

/** The file's bytes as they were before compression. A file that is cut short or damaged throws. */
export async function* decompress(
  file: StoredFile,
  compression: string,
  context: StoreContext,
): AsyncGenerator<Buffer> {
  if (compression === 'none') return yield* file.stream();
  try {
    yield* decompressBytes(notEmpty(file.stream()), compression, context);
  } catch (error) {
    throw damaged(file.url, compression, codeOf(error) === 'engine_error' ? messageOf(error) : error);
  }
}
