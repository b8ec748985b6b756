import { crc32, inflateRawSync, zstdDecompressSync } from 'node:zlib';
import { bunzip2 } from '../../stores/compression/decompress.ts';
import { unsnapPiece } from '../../stores/compression/snappy.ts';

const LARGEST_BLOCK = 1 << 30;
const LIMITS = { maxOutputLength: LARGEST_BLOCK, chunkSize: 1 << 16 };

/** Avro ends a Snappy block with the checksum of its plain bytes. */
function unsnapBlock(block: Buffer): Buffer {
  const plain = unsnapPiece(block.subarray(0, -4), LARGEST_BLOCK);
  if (crc32(plain) !== block.readUInt32BE(block.length - 4)) throw new Error('a block fails its checksum');
  return plain;
}

async function bunzipBlock(block: Buffer): Promise<Buffer> {
  const pieces: Buffer[] = [];
  let size = 0;
  for await (const piece of bunzip2([block])) {
    size += piece.length;
    if (size > LARGEST_BLOCK) throw new Error('a block unpacks to more than 1 GiB');
    pieces.push(piece);
  }
  return Buffer.concat(pieces);
}

export type AvroCodec = (block: Buffer) => Buffer | Promise<Buffer>;

/** By the name in a file's header, what unpacks its blocks. */
export const AVRO_CODECS = new Map<string, AvroCodec>([
  ['null', (block) => block],
  ['deflate', (block) => inflateRawSync(block, LIMITS)],
  ['zstandard', (block) => zstdDecompressSync(block, LIMITS)],
  ['snappy', unsnapBlock],
  ['bzip2', bunzipBlock],
]);
