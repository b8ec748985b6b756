import type { Block } from '../codec/block.ts';
import { ByteSink } from '../codec/byte-sink.ts';
import type { ColumnCounts } from '../codec/readings.ts';
import { type EncoderSetup, RowEncoder } from '../codec/row-encoder.ts';
import { wholeRowsOf } from '../codec/verbatim.ts';
import type { TaskContext } from '../model/context.ts';
import { shareWithThreads } from './share.ts';
import { blockUnpacker, bytesToPack, type PackedBlock, packBlock } from './vectors.ts';
import type { Parcel, ThreadWork } from './work.ts';

interface Setup extends EncoderSetup {
  /** Only the values are judged, and no bytes come back. */
  discards: boolean;
}

interface Rows extends PackedBlock {
  firstNumber: number;
}

interface Encoded extends Parcel {
  size: number;
  counts: ColumnCounts[];
}

export const encodeRows: ThreadWork<Setup, Rows, Encoded> = {
  name: 'encode-rows',
  async open({ plan, options, discards }) {
    const encoder = await RowEncoder.open(plan, options);
    const unpack = blockUnpacker();
    const out = new ByteSink();
    return (input) => {
      // A block that was declined has left some of both.
      out.offset = 0;
      encoder.takeCounts();
      encoder.encode(unpack(input), out, undefined, input.firstNumber);
      const size = discards ? 0 : out.offset;
      return { size, counts: encoder.takeCounts(), moved: discards ? [] : [out.take().buffer as ArrayBuffer] };
    };
  },
};

/**
 * Gives each block with its rows as `encoder` would write them, where a thread has done so and met no fault. The encoder has
 * then counted its readings and losses. Rows are numbered from zero.
 */
export async function* encodedOnThreads(
  blocks: AsyncIterable<Block>,
  encoder: RowEncoder,
  { discards = false, busyCores, depth }: { discards?: boolean; busyCores: number; depth?: number },
  context: TaskContext,
): AsyncGenerator<[Block, Buffer?]> {
  async function* numbered(): AsyncGenerator<{ block: Block; firstNumber: number }> {
    let firstNumber = 0;
    for await (const block of blocks) {
      yield { block, firstNumber };
      firstNumber += block.rows;
    }
  }
  const shared = shareWithThreads(
    numbered(),
    {
      work: encodeRows,
      setup: { ...encoder.setup, discards },
      busyCores,
      depth,
      bytesOf: ({ block }) => (wholeRowsOf(block) ? 0 : bytesToPack(block)),
      inputOf: ({ block, firstNumber }) => ({ ...packBlock(block), firstNumber }),
    },
    context,
  );
  for await (const [{ block }, encoded] of shared) {
    if (!encoded || !encoder.addCounts(encoded.counts)) yield [block];
    else yield [block, discards ? Buffer.alloc(0) : Buffer.from(encoded.moved[0]!, 0, encoded.size)];
  }
}
