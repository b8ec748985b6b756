/** Parses the cells of a text source into numbers, times and the like on the pool's threads. */

import type { Block } from '../codec/block.ts';
import { blockConverter, type ColumnConversion, ConversionCounts } from '../codec/convert-blocks.ts';
import type { ColumnCounts } from '../codec/readings.ts';
import { type Vector, widthOf } from '../codec/vector.ts';
import { DecimalMeasures } from '../formats/column-types.ts';
import type { TaskContext } from '../model/context.ts';
import type { MappingSpec } from '../model/job-spec.ts';
import { shareWithThreads } from '../threads/share.ts';
import {
  blockUnpacker,
  bytesToPack,
  type PackedBlock,
  type PackedVectors,
  packBlock,
  packVectors,
  unpackVectors,
} from '../threads/vectors.ts';
import type { ThreadWork } from '../threads/work.ts';

interface Setup {
  conversions: ColumnConversion[];
  mapping: MappingSpec | undefined;
  /** The columns whose decimals are to be measured. */
  measured: string[];
}

interface Parsed extends PackedVectors {
  counts: ColumnCounts[];
  digits: DecimalMeasures['digits'];
}

/** Text that stays text would only be copied there and back. */
function isParsed({ from, to }: ColumnConversion): boolean {
  return from.text !== undefined && widthOf(to.type) > 0;
}

export const parseCells: ThreadWork<Setup, PackedBlock, Parsed> = {
  name: 'parse-cells',
  async open({ conversions, mapping, measured }) {
    const counts = new ConversionCounts();
    const { convertColumns } = blockConverter(conversions, { ...mapping, counts });
    const unpack = blockUnpacker();
    return (input) => {
      const block = unpack(input);
      const measures = new DecimalMeasures(measured, mapping);
      measures.add(block);
      // A block that was declined has left some.
      counts.take();
      const vectors = convertColumns(block, isParsed);
      return { ...packVectors(vectors), counts: counts.take(), digits: measures.digits };
    };
  },
};

interface Conversions extends Omit<Setup, 'measured'> {
  counts: ConversionCounts;
  measures?: DecimalMeasures;
}

/**
 * Gives each block with the vectors that a thread has made of it without a fault, by their places among the conversions.
 * Their readings and losses are then counted. Every block is measured.
 */
export async function* parsedOnThreads(
  blocks: AsyncIterable<Block>,
  { conversions, mapping, counts, measures }: Conversions,
  context: TaskContext,
): AsyncGenerator<[Block, (Vector | undefined)[]?]> {
  const parsesAny = conversions.some(isParsed);
  const sharing = {
    work: parseCells,
    setup: { conversions, mapping, measured: [...(measures?.digits.keys() ?? [])] },
    bytesOf: (block: Block) => (parsesAny ? bytesToPack(block) : 0),
    inputOf: packBlock,
  };
  for await (const [block, parsed] of shareWithThreads(blocks, sharing, context)) {
    if (parsed && counts.add(parsed.counts)) {
      measures?.merge(parsed.digits);
      const vectors = unpackVectors(parsed).values();
      yield [block, conversions.map((conversion) => (isParsed(conversion) ? vectors.next().value : undefined))];
    } else {
      measures?.add(block);
      yield [block];
    }
  }
}
