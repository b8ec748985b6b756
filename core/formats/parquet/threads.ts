/** Decodes whole row groups on other threads. The job's own fetches their bytes, since only it can reach the stores. */

import type { ColumnChunk, RowGroup } from 'hyparquet';
import { type Vector, widthOf } from '../../codec/vector.ts';
import type { TaskContext } from '../../model/context.ts';
import { shareWithThreads } from '../../threads/share.ts';
import { type PackedVectors, packedBytes, packVectors, unpackVectors } from '../../threads/vectors.ts';
import type { Parcel, ThreadWork } from '../../threads/work.ts';
import type { ParquetField, ParquetFile } from './footer.ts';
import { bytesWithin, PageReader } from './page-reader.ts';
import { chunkRange } from './pages.ts';
import { type Leaf, leavesOf } from './schema.ts';

/** What a string's start and end take. */
const OFFSET_BYTES = 8;
/** A thread declines a group that outgrows twice its estimate by this much, as strings with a common prefix can. */
const SPARE_BYTES = 2 << 20;

/** A row group whose offsets are those in the buffer that comes with it. */
interface StoredGroup extends Parcel {
  group: RowGroup;
}

/** The vectors are those of all the blocks. */
interface DecodedGroup extends PackedVectors {
  blockRows: number[];
}

const leavesIn = (fields: ParquetField[]): Leaf[] => fields.flatMap(({ node }) => leavesOf(node));

export const decodeGroups: ThreadWork<ParquetField[], StoredGroup, DecodedGroup> = {
  name: 'decode-parquet',
  open:
    async (fields) =>
    async ({ group, moved }) => {
      const bytes = Buffer.from(moved[0]!);
      const file = {
        url: '',
        size: bytes.length,
        read: async (start: number, end: number) => bytes.subarray(start, end),
      };
      const pages = new PageReader({ file, groups: [group] }, fields);
      const blocks: { rows: number; vectors: Vector[] }[] = [];
      const counted = new Set<Uint8Array>();
      let room = SPARE_BYTES + 2 * decodedBytes(group, leavesIn(fields));
      for (let row = 0, end = Number(group.num_rows); row < end; row += blocks.at(-1)!.rows) {
        blocks.push(await pages.read(row, end - row));
        room -= packedBytes(blocks.at(-1)!.vectors, counted);
        if (room < 0) return undefined;
      }
      return { ...packVectors(blocks.flatMap(({ vectors }) => vectors)), blockRows: blocks.map(({ rows }) => rows) };
    },
};

async function fetchGroup({ file }: ParquetFile, group: RowGroup, leaves: Leaf[]): Promise<StoredGroup> {
  const ranges = leaves.map(({ index }) => chunkRange(group.columns[index]!.meta_data!));
  const read = await bytesWithin(file, ranges);
  const chunks = await Promise.all(ranges.map(({ start, end }) => read(start, end)));
  const bytes = Buffer.allocUnsafeSlow(chunks.reduce((size, chunk) => size + chunk.length, 0));
  const columns: ColumnChunk[] = [];
  let offset = 0;
  for (const [at, { index }] of leaves.entries()) {
    const chunk = group.columns[index]!;
    const places = { data_page_offset: BigInt(offset), dictionary_page_offset: undefined };
    columns[index] = { ...chunk, meta_data: { ...chunk.meta_data!, ...places, statistics: undefined } };
    offset += chunks[at]!.copy(bytes, offset);
  }
  return { group: { ...group, columns }, moved: [bytes.buffer] };
}

function decodedBytes({ columns }: RowGroup, leaves: Leaf[]): number {
  return leaves.reduce((sum, { index, type }) => {
    const { num_values: values, total_uncompressed_size: size } = columns[index]!.meta_data!;
    const width = widthOf(type);
    return sum + Number(values) * (width || OFFSET_BYTES) + (width ? 0 : Number(size));
  }, 0);
}

/** Rows `start .. end` of some fields, from their pages, with the first row of each block. */
export async function* pageBlocks(
  parquet: ParquetFile,
  fields: ParquetField[],
  { start, end }: { start: number; end: number },
  context: TaskContext,
): AsyncGenerator<{ first: number; rows: number; vectors: Vector[] }> {
  const leaves = leavesIn(fields);
  function* spans(): Generator<{ group: RowGroup; from: number; to: number }> {
    let first = 0;
    for (const group of parquet.groups) {
      const [from, to] = [Math.max(first, start), Math.min(first + Number(group.num_rows), end)];
      if (from < to) yield { group, from, to };
      first += Number(group.num_rows);
    }
  }
  const shared = shareWithThreads(
    spans(),
    {
      work: decodeGroups,
      setup: fields,
      bytesOf: ({ group, from, to }) => (to - from === Number(group.num_rows) ? decodedBytes(group, leaves) : 0),
      inputOf: ({ group }) => fetchGroup(parquet, group, leaves),
    },
    context,
  );
  const pages = new PageReader(parquet, fields);
  for await (const [{ from, to }, decoded] of shared) {
    const vectors = decoded ? unpackVectors(decoded) : [];
    for (let first = from; first < to; ) {
      context.signal.throwIfAborted();
      const block = decoded
        ? { rows: decoded.blockRows.shift()!, vectors: vectors.splice(0, fields.length) }
        : await pages.read(first, to - first);
      yield { first, ...block };
      first += block.rows;
    }
  }
}
