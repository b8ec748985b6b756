/**
 * Brings the rows of each partition together, in their order, so that files can be written one at a time. Rows are dealt
 * into a fixed number of piles, which go to a scratch file as memory fills. A pile of several partitions is dealt again.
 * A sink that can keep a few files open gets the rows of a few partitions as they come, and no scratch file is needed.
 */

import { type Block, estimateBytes, selectRows } from '../../codec/block.ts';
import { BLOCK_ROWS } from '../../codec/block-size.ts';
import { joinRows, type SomeRows } from '../../codec/join-rows.ts';
import { BlockSpool } from '../../formats/block-spool.ts';
import { advice, option } from '../../model/advice.ts';
import type { TaskContext } from '../../model/context.ts';
import { SluiceError } from '../../model/errors.ts';

/** Names the partition of a row. */
export type PartitionNamer = (block: Block, row: number) => string;

/** Rows that belong in one partition. A folder's is named by its path, which is empty or ends with a slash. */
export interface FolderRows {
  folder: string;
  block: Block;
}

/** Takes the rows of several partitions by turns. */
export interface OpenPartitions {
  most: number;
  take(rows: FolderRows): Promise<void>;
}

const MOST_PARTITIONS = 20_000;
const JOINED_BYTES = 2 << 20;
/** For each pile. */
const SPOOLED_BYTES = 1 << 20;

const LIMITS = {
  piles: 128,
  memoryBytes: 32 << 20,
  /** Past the greater of these two the partitions get the rows so far, and begin new files for the rest. */
  scratchBytes: 2 ** 31,
  scratchBytesPerPartition: 64 << 20,
};

interface Pile {
  /** Of its first row. */
  partition: number;
  isMixed: boolean;
  /** The rows that are not in the scratch file yet. */
  held: (SomeRows & { bytes: number })[];
}

/** Takes the pile's rows out of memory, in blocks of the usual size. */
function* takeHeld(pile: Pile): Generator<Block> {
  let parts: SomeRows[] = [];
  let [rows, bytes] = [0, 0];
  const held = pile.held.splice(0);
  for (const [at, part] of held.entries()) {
    parts.push(part);
    rows += part.rows.length;
    bytes += part.bytes;
    const next = held[at + 1];
    const hasRoom = next && rows + next.rows.length <= BLOCK_ROWS && bytes + next.bytes <= JOINED_BYTES;
    if (hasRoom && next.block.origin?.file === part.block.origin?.file) continue;
    yield joinRows(parts);
    [parts, rows, bytes] = [[], 0, 0];
  }
}

function tooManyPartitions(): SluiceError {
  const hint = advice`Give ${option('partition-by')} columns with fewer distinct values.`;
  return new SluiceError('limit_exceeded', `The export would have more than ${MOST_PARTITIONS} partitions.`, hint);
}

/** The blocks must all have the same columns. Rows that `open` takes are not given, nor any others of their partitions. */
export async function* partition(
  source: AsyncIterable<Block>,
  folderOf: PartitionNamer | undefined,
  context: TaskContext,
  limits = LIMITS,
  open?: OpenPartitions,
): AsyncGenerator<FolderRows> {
  const folders: string[] = [];
  const numbers = new Map<string, number>();
  /** So many of the first partitions go to `open`. */
  let opened = 0;

  function addPartition(folder: string): number {
    if (folders.length === MOST_PARTITIONS) throw tooManyPartitions();
    numbers.set(folder, folders.length);
    return folders.push(folder) - 1;
  }

  /** A partition's pile is one digit of its number: that whose unit is `unit`. Gives the weight that the piles gain. */
  function deal(block: Block, piles: Pile[], unit: number, passed: number[][]): number {
    const shares: number[][] = [];
    for (let row = 0; row < block.rows; row++) {
      const folder = folderOf!(block, row);
      const partition = numbers.get(folder) ?? addPartition(folder);
      if (partition < opened) {
        passed[partition]!.push(row);
        continue;
      }
      const at = Math.floor(partition / unit) % limits.piles;
      piles[at] ??= { partition, isMixed: false, held: [] };
      if (piles[at].partition !== partition) piles[at].isMixed = true;
      shares[at] ??= [];
      shares[at].push(row);
    }
    if (shares.length === 0) return 0;
    const bytes = estimateBytes(block) + block.rows * 8;
    shares.forEach((rows, at) => void piles[at]!.held.push({ block, rows, bytes: (bytes * rows.length) / block.rows }));
    return bytes;
  }

  async function* grouped(blocks: AsyncIterable<Block>, unit: number): AsyncGenerator<FolderRows> {
    const piles: Pile[] = [];
    let spool: BlockSpool | undefined;
    let heldBytes = 0;

    async function* rowsOf(at: number): AsyncGenerator<Block> {
      if (spool) yield* spool.blocks(at);
      yield* takeHeld(piles[at]!);
    }

    async function* drain(): AsyncGenerator<FolderRows> {
      const folderAt = (at: number): string => folders[piles[at]!.partition]!;
      const used = [...piles.keys()].filter((at) => piles[at]);
      for (const at of used.sort((a, b) => (folderAt(a) < folderAt(b) ? -1 : 1))) {
        if (piles[at]!.isMixed) yield* grouped(rowsOf(at), unit * limits.piles);
        else {
          for await (const block of rowsOf(at)) {
            context.signal.throwIfAborted();
            yield { folder: folderAt(at), block };
          }
        }
      }
      piles.length = 0;
      await spool?.remove();
      spool = undefined;
    }

    for await (const block of blocks) {
      const passed = Array.from({ length: opened }, (): number[] => []);
      heldBytes += deal(block, piles, unit, passed);
      for (const [partition, rows] of passed.entries())
        if (rows.length > 0) await open!.take({ folder: folders[partition]!, block: selectRows(block, rows) });
      // Once rows go to the scratch file anyway, they go while they are in the processor's cache.
      if (heldBytes < Math.min(limits.memoryBytes, spool ? piles.length * SPOOLED_BYTES : Infinity)) continue;
      heldBytes = 0;
      if (open && folders.length <= open.most) {
        for await (const rows of drain()) await open.take(rows);
        opened = folders.length;
        continue;
      }
      spool ??= await BlockSpool.open(context);
      for (const [at, pile] of piles.entries())
        for (const joined of pile ? takeHeld(pile) : []) await spool.add(joined, at);
      if (spool.bytes >= Math.max(limits.scratchBytes, folders.length * limits.scratchBytesPerPartition))
        yield* drain();
    }
    yield* drain();
  }

  if (folderOf) yield* grouped(source, 1);
  else for await (const block of source) if (block.rows > 0) yield { folder: '', block };
}
