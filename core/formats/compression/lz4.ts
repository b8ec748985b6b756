import { ByteQueue } from './byte-queue.ts';

const FRAME = 0x184d2204;
const SKIPPABLE_FRAME = 0x184d2a5;
const LARGEST_BLOCK = 4 << 20;

const BLOCK_CHECKSUMS = 0x10;
const CONTENT_SIZE = 0x08;
const CONTENT_CHECKSUM = 0x04;
const DICTIONARY_ID = 0x01;

/** After the magic number: flags, the rest of the header, blocks that each begin with their size, and a size of zero. */
async function* frame(queue: ByteQueue): AsyncGenerator<Buffer> {
  const flags = await queue.take(1);
  const sizeIf = (flag: number, size: number): number => (flags[0]! & flag ? size : 0);
  yield Buffer.concat([flags, await queue.take(2 + sizeIf(CONTENT_SIZE, 8) + sizeIf(DICTIONARY_ID, 4))]);
  for (let size = -1; size !== 0; ) {
    const header = await queue.take(4);
    size = header.readUInt32LE();
    const stored = size & 0x7fffffff;
    if (stored > LARGEST_BLOCK) throw new Error('a block is larger than the format allows');
    const checksum = sizeIf(size === 0 ? CONTENT_CHECKSUM : BLOCK_CHECKSUMS, 4);
    yield Buffer.concat([header, await queue.take(stored + checksum)]);
  }
}

/** Passes an LZ4 file on, and throws if it ends inside a frame: the engine would take that for the end of the data. */
export async function* wholeLz4Frames(chunks: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  await using queue = new ByteQueue(chunks);
  do {
    const magic = await queue.take(4);
    if (magic.readUInt32LE() === FRAME) {
      yield magic;
      yield* frame(queue);
    } else if (magic.readUInt32LE() >>> 4 === SKIPPABLE_FRAME) {
      await queue.take((await queue.take(4)).readUInt32LE());
    } else {
      throw new Error('no LZ4 frame begins here');
    }
  } while (!(await queue.atEnd()));
}
