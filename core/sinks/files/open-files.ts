import type { Block } from '../../codec/block.ts';
import type { EngineContext } from '../../engine/engine.ts';
import type { FolderRows, OpenPartitions } from './grouping.ts';
import type { DraftWriter, Output } from './output.ts';

/** Each holds a compressed row group, and a page for each column. */
const MOST_FILES = 8;
const MOST_COLUMNS = 400;

/** The engine writes one file at a time, and a file that comes out too large is written again from rows that were kept. */
export async function mostOpenFiles(
  request: DraftWriter['request'],
  { format, target }: Output,
  context: EngineContext,
): Promise<number> {
  if (format.name !== 'Parquet' || !target.partitionBy?.length || target.maxFileSize !== undefined) return 0;
  const { ownSchema } = await import('../../formats/parquet/write.ts');
  return ownSchema(request, context) ? Math.min(MOST_FILES, Math.floor(MOST_COLUMNS / request.columns.length)) : 0;
}

/** Writes the blocks to a new file in a folder. */
type FolderWriter<T> = (folder: string, blocks: AsyncIterable<Block>) => Promise<T>;

/** One file for each of a few partitions, all written as the rows come. */
export class OpenFiles<T> implements OpenPartitions, AsyncDisposable {
  readonly most: number;
  private readonly write: FolderWriter<T>;
  private readonly files = new Map<string, { input: WritableStreamDefaultWriter<Block>; written: Promise<T> }>();

  constructor(most: number, write: FolderWriter<T>) {
    this.most = most;
    this.write = write;
  }

  async take({ folder, block }: FolderRows): Promise<void> {
    let file = this.files.get(folder);
    if (!file) {
      let fail = (_: unknown): void => {};
      const { readable, writable } = new TransformStream<Block, Block>({
        start(controller) {
          fail = (error) => controller.error(error);
        },
      });
      file = { input: writable.getWriter(), written: this.write(folder, readable.values({ preventCancel: true })) };
      file.written.catch(fail);
      this.files.set(folder, file);
    }
    await file.input.write(block);
  }

  /** Ends the files, and gives each once it is whole. */
  async *end(): AsyncGenerator<T> {
    // A writer that has failed says so below.
    for (const { input } of this.files.values()) input.close().catch(() => {});
    for (const { written } of this.files.values()) yield await written;
  }

  /** Stops the writers that are left, so that their drafts can be removed. */
  async [Symbol.asyncDispose](): Promise<void> {
    await Promise.allSettled([...this.files.values()].flatMap(({ input, written }) => [input.abort(), written]));
  }
}
