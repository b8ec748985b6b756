import type { Block } from '../codec/block.ts';
import type { EngineContext, EngineQuery } from '../engine/engine.ts';

/** A query's blocks, each knowing its first row. `file` is what errors call the place that they come from. */
export async function* numbered(query: EngineQuery, file: string, context: EngineContext): AsyncGenerator<Block> {
  let firstRow = 1;
  for await (const block of (await context.engine()).query(query, context)) {
    yield { ...block, origin: { file, firstRow, bytes: 0 } };
    firstRow += block.rows;
  }
}
