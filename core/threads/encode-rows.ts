import { deserialize, serialize } from 'node:v8';
import type { Block } from '../codec/block.ts';
import { ByteSink } from '../codec/byte-sink.ts';
import { type ColumnCounts, type EncoderSetup, RowEncoder } from '../codec/row-encoder.ts';
import { wholeRowsOf } from '../codec/verbatim.ts';
import { cachedAmong, memoized } from '../model/cached.ts';
import type { Column } from '../model/column.ts';
import type { TaskContext } from '../model/context.ts';
import { shareWithThreads } from './share.ts';
import { type PackedVectors, packedBytes, packVectors, unpackVectors } from './vectors.ts';
import type { Parcel, ThreadWork } from './work.ts';

const KEPT_SCHEMAS = 32;

interface Setup extends EncoderSetup {
  /** Only the values are judged, and no bytes come back. */
  discards: boolean;
}

interface Rows extends PackedVectors {
  /** Serialized, so that a thread knows them again. */
  columns: string;
  rows: number;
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
    const schemas = new Map<string, Column[]>();
    const out = new ByteSink();
    return (input) => {
      const { rows, firstNumber } = input;
      const parse = (): Column[] => deserialize(Buffer.from(input.columns, 'latin1'));
      const columns = cachedAmong(KEPT_SCHEMAS, schemas, input.columns, parse);
      // A block that was declined has left some of both.
      out.offset = 0;
      encoder.takeCounts();
      encoder.encode({ columns, vectors: unpackVectors(input), rows }, out, undefined, firstNumber);
      const size = discards ? 0 : out.offset;
      return { size, counts: encoder.takeCounts(), moved: discards ? [] : [out.take().buffer as ArrayBuffer] };
    };
  },
};

const serialized = memoized((columns: Column[]) => serialize(columns).toString('latin1'));

/**
 * Gives each block with its rows as `encoder` would write them, where a thread has done so and met no fault. The encoder has
 * then counted its readings and losses. Rows are numbered from zero.
 */
export async function* encodedOnThreads(
  blocks: AsyncIterable<Block>,
  encoder: RowEncoder,
  { discards = false, busyCores }: { discards?: boolean; busyCores: number },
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
      bytesOf: ({ block }) => (block.rows === 0 || wholeRowsOf(block) ? 0 : packedBytes(block.vectors)),
      inputOf: ({ block: { columns, vectors, rows }, firstNumber }) => ({
        ...packVectors(vectors),
        columns: serialized(columns),
        rows,
        firstNumber,
      }),
    },
    context,
  );
  for await (const [{ block }, encoded] of shared) {
    if (!encoded || !encoder.addCounts(encoded.counts)) yield [block];
    else yield [block, discards ? Buffer.alloc(0) : Buffer.from(encoded.moved[0]!, 0, encoded.size)];
  }
}
