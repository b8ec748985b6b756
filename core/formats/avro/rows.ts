/** The rows of an Avro file. After its header come parts: a count of records, a size, so many bytes, and a marker. */

import type { Block } from '../../codec/block.ts';
import { BLOCK_BYTES, BLOCK_ROWS } from '../../codec/block-size.ts';
import type { Column } from '../../model/column.ts';
import type { TaskContext } from '../../model/context.ts';
import { ByteQueue } from '../../stores/compression/byte-queue.ts';
import { damaged } from '../../stores/damage.ts';
import type { StoredFile } from '../../stores/store.ts';
import { AVRO_CODECS } from './codecs.ts';
import type { AvroHeader } from './header.ts';
import type { AvroNode } from './schema.ts';
import { AvroInput, decoderOf, type ValueDecoder } from './values.ts';

/** One of the file's own blocks, unpacked. */
interface Part {
  rows: number;
  bytes: Buffer;
  /** What it took in the file. */
  stored: number;
}

/** Two numbers of 64 bits take at most so many bytes. */
const LONGEST_HEAD = 20;

async function* partsOf(file: StoredFile, { size, sync, codec }: AvroHeader): AsyncGenerator<Part> {
  await using queue = new ByteQueue(file.stream());
  await queue.skip(size);
  while (!(await queue.atEnd())) {
    const head = Buffer.alloc(LONGEST_HEAD);
    for (let at = 0, numbers = 0; numbers < 2 && at < head.length; at++) {
      head[at] = (await queue.take(1))[0]!;
      if (head[at]! < 0x80) numbers++;
    }
    const input = new AvroInput(head);
    const [rows, length] = [input.int(), input.int()];
    if (rows < 0 || length < 0 || length > file.size) throw new Error('a block has an impossible size');
    const packed = await queue.take(length);
    if (!sync.equals(await queue.take(sync.length))) throw new Error('a block does not end with its marker');
    yield { rows, bytes: await AVRO_CODECS.get(codec)!(packed), stored: input.at + length + sync.length };
  }
}

/** Writers make parts of some kilobytes, so that many go to a block. */
async function* gathered(parts: AsyncIterable<Part>, mostRows: number): AsyncGenerator<Part[]> {
  let [batch, rows, bytes] = [[] as Part[], 0, 0];
  for await (const part of parts) {
    if (batch.length > 0 && (rows + part.rows > mostRows || bytes + part.bytes.length > BLOCK_BYTES)) {
      yield batch;
      [batch, rows, bytes] = [[], 0, 0];
    }
    batch.push(part);
    rows += part.rows;
    bytes += part.bytes.length;
  }
  if (batch.length > 0) yield batch;
}

/** Gives the records as one block, or those of a large part as several. */
function* decoded(parts: Part[], record: ValueDecoder): Generator<Pick<Block, 'vectors' | 'rows'>> {
  let input = new AvroInput(parts.length === 1 ? parts[0]!.bytes : Buffer.concat(parts.map(({ bytes }) => bytes)));
  let [rows, end] = [0, 0];
  const block = (): Pick<Block, 'vectors' | 'rows'> => ({
    vectors: record.take(rows, input.bytes.subarray(0, input.at)).children,
    rows,
  });
  for (const part of parts) {
    for (let left = part.rows; left > 0; left--) {
      if (rows === BLOCK_ROWS || input.at > BLOCK_BYTES) {
        yield block();
        [rows, end, input] = [0, end - input.at, new AvroInput(input.bytes.subarray(input.at))];
      }
      record.read(input);
      rows++;
    }
    end += part.bytes.length;
    if (input.at !== end) throw new Error('the records of a block do not end where it does');
  }
  if (rows > 0) yield block();
}

export async function* avroBlocks(
  { file, header, root, columns }: { file: StoredFile; header: AvroHeader; root: AvroNode; columns: Column[] },
  limit: number | undefined,
  context: TaskContext,
): AsyncGenerator<Block> {
  let firstRow = 1;
  try {
    const record = decoderOf(root);
    for await (const parts of gathered(partsOf(file, header), Math.min(limit ?? BLOCK_ROWS, BLOCK_ROWS))) {
      const sum = (key: 'rows' | 'stored'): number => parts.reduce((total, part) => total + part[key], 0);
      for (const { vectors, rows } of decoded(parts, record)) {
        context.signal.throwIfAborted();
        const bytes = Math.round((sum('stored') * rows) / sum('rows'));
        yield { columns, vectors, rows, origin: { file: file.url, firstRow, bytes } };
        firstRow += rows;
        if (limit !== undefined && firstRow > limit) return;
      }
    }
  } catch (error) {
    context.signal.throwIfAborted();
    throw damaged(file.url, 'Avro', error);
  }
}
