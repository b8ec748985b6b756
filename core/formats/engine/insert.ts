import type { Block } from '../../codec/block.ts';
import { writeNative } from '../../codec/native/write.ts';
import type { EngineSettings } from '../../engine/engine.ts';
import type { Column } from '../../model/column.ts';
import { SluiceError } from '../../model/errors.ts';

/** Blocks pass through as they come. The engine would gather a million rows, however long, before writing any. */
export const INSERT_SETTINGS: EngineSettings = {
  min_insert_block_size_rows: 0,
  min_insert_block_size_bytes: 0,
  max_insert_threads: 1,
  flatten_nested: 0,
};

/** Blocks as a Native stream of `columns`, counted as they pass. */
export class NativeFeed implements AsyncIterable<Buffer> {
  private readonly blocks: AsyncIterable<Block>;
  private readonly columns: Column[];
  private readonly carry: (block: Block, rowsBefore: number) => Block['vectors'];
  private rows = 0;
  private ended = false;

  constructor(blocks: AsyncIterable<Block>, columns: Column[], carry: NativeFeed['carry']) {
    this.blocks = blocks;
    this.columns = columns;
    this.carry = carry;
  }

  async *[Symbol.asyncIterator](): AsyncGenerator<Buffer> {
    for await (const block of this.blocks) {
      if (block.rows === 0) continue;
      yield writeNative({ columns: this.columns, vectors: this.carry(block, this.rows), rows: block.rows });
      this.rows += block.rows;
    }
    this.ended = true;
  }

  /** To the engine, a stream that breaks off looks like one that ends. */
  assertWritten(rows = this.rows): void {
    if (this.ended && rows === this.rows) return;
    throw new SluiceError(
      'verify_failed',
      `The engine wrote ${rows} rows of ${this.ended ? '' : 'more than '}${this.rows}.`,
      'Nothing was published. Run the job again, or choose another --format or --engine.',
    );
  }
}
