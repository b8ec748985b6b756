import { createWriteStream } from 'node:fs';
import type { Transform } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import zlib from 'node:zlib';
import { copyTable, type EngineContext, type EngineSettings } from '../engine/engine.ts';
import { advice, option } from '../model/advice.ts';
import { SluiceError } from '../model/errors.ts';
import { type Compression, resolveFormat } from '../model/formats.ts';
import { decompress } from '../stores/compression/decompress.ts';
import { ZLIB_CHUNKS } from '../stores/compression/inflate.ts';
import { writeCheckedLz4 } from '../stores/compression/lz4.ts';
import { spool } from '../stores/local.ts';
import type { StoredFile } from '../stores/store.ts';
import type { FileRequest } from './source.ts';
import type { WriteRequest } from './writer.ts';

type CompressRequest = Pick<WriteRequest, 'path' | 'compression' | 'target'>;

/** Each chunk as a RowBinary String: its length in LEB128, padded to five bytes, then the chunk. */
async function* asStrings(bytes: AsyncIterable<Uint8Array>): AsyncGenerator<Uint8Array> {
  for await (const chunk of bytes) {
    const length = [0, 7, 14, 21, 28].map((shift) => ((chunk.length >>> shift) & 0x7f) | (shift < 28 ? 0x80 : 0));
    yield Buffer.concat([Buffer.from(length), chunk]);
  }
}

async function compressInEngine(
  bytes: AsyncIterable<Uint8Array>,
  { path, compression, target }: CompressRequest,
  context: EngineContext,
): Promise<void> {
  const structure = 'chunk String';
  const rows = { kind: 'stream', bytes: asStrings(bytes), format: 'RowBinary', structure } as const;
  const file = { kind: 'output', path, format: 'RawBLOB', structure, compression } as const;
  await copyTable(rows, file, { max_block_size: 4, ...levelSetting(target.compressionLevel) }, context);
}

/** Brotli's default, 11, writes less than a megabyte a second. */
const BROTLI_LEVEL = 4;

const ZLIB_WRITERS: Record<string, (level: number | undefined) => Transform> = {
  gzip: (level) => zlib.createGzip({ ...ZLIB_CHUNKS, level }),
  brotli: (level = BROTLI_LEVEL) =>
    zlib.createBrotliCompress({ ...ZLIB_CHUNKS, params: { [zlib.constants.BROTLI_PARAM_QUALITY]: level } }),
  zstd: (level = zlib.constants.ZSTD_CLEVEL_DEFAULT) =>
    zlib.createZstdCompress({
      ...ZLIB_CHUNKS,
      params: { [zlib.constants.ZSTD_c_compressionLevel]: level, [zlib.constants.ZSTD_c_checksumFlag]: 1 },
    }),
};

const LEVELS: Record<string, [least: number, most: number]> = {
  gzip: [1, 9],
  brotli: [0, 11],
  zstd: [1, 22],
  xz: [0, 9],
  lz4: [1, 12],
};

function assertLevel(compression: string, level: number | undefined): void {
  const range = LEVELS[compression];
  if (level === undefined || (range && level >= range[0] && level <= range[1])) return;
  throw new SluiceError(
    'invalid_option',
    `The compression ${compression} has no level ${level}.`,
    range
      ? advice`Give ${option('compression-level')} ${range[0]} to ${range[1]}.`
      : advice`Leave out ${option('compression-level')}.`,
  );
}

/** Writes the bytes to the request's path, compressed as it asks. `auto` is no compression. */
export async function writeCompressed(
  bytes: AsyncIterable<Uint8Array>,
  request: CompressRequest,
  context: EngineContext,
): Promise<void> {
  const { path, compression, target } = request;
  const level = target.compressionLevel;
  assertLevel(compression === 'auto' ? 'none' : compression, level);
  if (compression === 'bz2') {
    throw new SluiceError(
      'unsupported',
      'Sluice reads bz2 but cannot write it.',
      advice`Use ${option('compression', 'xz')}, zstd or gzip.`,
    );
  }
  if (compression === 'xz') return compressInEngine(bytes, request, context);
  if (compression === 'lz4') return writeCheckedLz4(bytes, path, (plain) => compressInEngine(plain, request, context));
  const source = compression === 'snappy' ? (await import('../stores/compression/snappy.ts')).snap(bytes) : bytes;
  const deflater = ZLIB_WRITERS[compression]?.(level);
  const out = createWriteStream(path, { flags: 'wx', highWaterMark: 1 << 20 });
  const options = { signal: context.signal };
  await (deflater ? pipeline(source, deflater, out, options) : pipeline(source, out, options));
}

/** The file as one that can be read at any offset. A compressed one is first unpacked into the task's folder. */
export async function unpacked({ file, compression }: FileRequest, context: EngineContext): Promise<StoredFile> {
  return compression === 'none' ? file : spool(file.url, decompress(file, compression, context), context);
}

/** The codec to use inside a file of a format that has codecs. */
export function codecFor(
  { format, compression, target }: Omit<WriteRequest, 'path' | 'blocks'>,
  usual: Compression,
): Compression {
  const { codecs = [] } = resolveFormat(format);
  const codec = compression === 'auto' ? usual : codecs.find((each) => each === compression);
  if (!codec) {
    throw new SluiceError(
      'unsupported',
      `${format} has no ${compression} codec.`,
      advice`For this format ${option('compression')} takes ${codecs.join(', ')}.`,
    );
  }
  assertLevel(codec, target.compressionLevel);
  return codec;
}

export function levelSetting(level: number | undefined): EngineSettings {
  return level === undefined ? {} : { output_format_compression_level: level };
}
