/**
 * Splits ranges of a file on other threads. Each range is taken to begin with a record, and its blocks are used only if the
 * range before it has then ended with one.
 */

import type { TaskContext } from '../../model/context.ts';
import { shareWithThreads } from '../../threads/share.ts';
import { type PackedVectors, packVectors, unpackVectors } from '../../threads/vectors.ts';
import type { Parcel, ThreadWork } from '../../threads/work.ts';
import { RowCursor, type TextBlock } from '../text/grid.ts';
import { type TextRange, TextWindow, windowBytes } from '../text/window.ts';
import type { DelimitedLayout } from './layout.ts';
import { DelimitedTokenizer, type Sightings } from './tokenizer.ts';

/** The vectors are those of all the blocks. Lines are counted from 0. */
interface Split extends PackedVectors, Pick<DelimitedTokenizer, 'line' | 'skipped'> {
  blocks: { lines: Float64Array; sightings: Sightings }[];
}

type SplitRange = TextRange & { split?: Split };

/** Declines a range with a malformed row, or with more than whole records. */
export const splitRanges: ThreadWork<DelimitedLayout, Parcel, Split> = {
  name: 'split-text',
  async open(layout) {
    const cursor = new RowCursor();
    const input = new TextWindow('');
    return ({ moved }) => {
      input.show(Buffer.from(moved[0]!));
      const tokenizer = new DelimitedTokenizer({ ...layout, start: 0, line: 0 });
      const blocks = [
        ...cursor.blocksIn(input, tokenizer).map((block) => ({ ...block, sightings: tokenizer.takeSightings() })),
      ];
      if (tokenizer.position !== input.end || blocks.length === 0 || blocks.some(({ malformed }) => malformed)) return;
      return {
        ...packVectors(blocks.flatMap(({ vectors }) => vectors)),
        blocks: blocks.map(({ origin, sightings }) => ({ lines: origin!.lines!, sightings })),
        line: tokenizer.line,
        skipped: tokenizer.skipped,
      };
    };
  },
};

export async function* splitOnThreads(
  ranges: AsyncIterable<TextRange>,
  layout: DelimitedLayout,
  context: TaskContext,
): AsyncGenerator<SplitRange> {
  const shared = shareWithThreads(
    ranges,
    {
      work: splitRanges,
      setup: layout,
      bytesOf: ({ size, isLast }) => (isLast ? 0 : size),
      inputOf: ({ parts }) => ({ moved: [windowBytes(parts).buffer] }),
    },
    context,
  );
  for await (const [range, split] of shared) yield { ...range, split };
}

/** For a tokenizer at the end of its window: the blocks of the next ranges, as far as threads have split them. */
export async function* takeSplitRanges(
  input: TextWindow<SplitRange>,
  tokenizer: DelimitedTokenizer,
  cursor: RowCursor,
): AsyncGenerator<TextBlock> {
  const { names } = tokenizer;
  for (let range = await input.peek(); range.split; range = await input.peek()) {
    input.skip();
    const vectors = unpackVectors(range.split);
    for (const [at, { lines, sightings }] of range.split.blocks.entries()) {
      const rows = lines.length;
      for (let row = 0; row < rows; row++) lines[row]! += tokenizer.line;
      const origin = { file: input.url, firstRow: cursor.nextRow, lines, bytes: at === 0 ? range.storedBytes : 0 };
      cursor.nextRow += rows;
      tokenizer.addSightings(sightings);
      yield { names, vectors: vectors.slice(at * names.length, (at + 1) * names.length), rows, origin };
    }
    tokenizer.follow(range.split);
  }
}
