import type { RowGroup } from 'hyparquet';
import pLimit from 'p-limit';
import type { Vector } from '../../../codec/vector.ts';
import type { StoredFile } from '../../../stores/store.ts';
import { rowsFitting } from '../../block-size.ts';
import { damaged } from '../../damage.ts';
import { type Leaf, leavesOf, type Node } from '../schema.ts';
import { assemble } from './assemble.ts';
import { pagesOf, type ReadBytes, rangeOf } from './chunk.ts';
import { LeafReader } from './leaf-reader.ts';

/** Chunks that lie within this many bytes are fetched with one request. */
const ONE_REQUEST = 4 << 20;
const REQUESTS = 8;

/** Reads some columns of a file from its pages, without the engine. It only moves forward. */
export class PageReader {
  private readonly file: StoredFile;
  private readonly groups: Iterator<RowGroup, undefined>;
  private readonly nodes: Node[];
  private readonly leaves: Leaf[];
  private readers: LeafReader[] = [];
  private row = 0;
  private groupEnd = 0;

  constructor(file: StoredFile, groups: RowGroup[], nodes: Node[]) {
    this.file = file;
    this.groups = groups.values();
    this.nodes = nodes;
    this.leaves = nodes.flatMap(leavesOf);
  }

  /** Rows from `first` on, counted from 0: at least one and at most `most`, as many as suit a block. */
  async read(first: number, most: number): Promise<{ rows: number; vectors: Vector[] }> {
    try {
      if (first >= this.groupEnd) await this.enterGroupOf(first);
      while (this.row < first) await this.next(first - this.row);
      return await this.next(Math.min(most, this.groupEnd - first));
    } catch (error) {
      throw damaged(this.file.url, 'Parquet', error);
    }
  }

  private async next(most: number): Promise<{ rows: number; vectors: Vector[] }> {
    const sizes = await Promise.all(this.readers.map((reader) => reader.bytesPerRow()));
    const rows = Math.min(most, rowsFitting(sizes.reduce((sum, size) => sum + size, 0)));
    const taken = await Promise.all(this.readers.map((reader) => reader.take(rows)));
    const leaves = new Map(this.leaves.map((leaf, at) => [leaf.index, taken[at]!]));
    this.row += rows;
    return { rows, vectors: this.nodes.map((node) => assemble(node, leaves)) };
  }

  private async enterGroupOf(row: number): Promise<void> {
    let group: RowGroup | undefined;
    while (!group || row >= this.groupEnd) {
      group = this.groups.next().value;
      if (!group) throw new Error('it has fewer rows than were read');
      this.row = this.groupEnd;
      this.groupEnd += Number(group.num_rows);
    }
    const { columns } = group;
    const chunks = this.leaves.map((leaf) => columns[leaf.index]!.meta_data!);
    const read = await this.bytesWithin(chunks.map(rangeOf));
    this.readers = this.leaves.map((leaf, at) => new LeafReader(leaf, pagesOf(leaf, chunks[at]!, read)));
  }

  private async bytesWithin(ranges: { start: number; end: number }[]): Promise<ReadBytes> {
    const first = ranges.reduce((least, { start }) => Math.min(least, start), this.file.size);
    const last = ranges.reduce((most, { end }) => Math.max(most, end), first);
    if (first < 0 || last > this.file.size) throw new Error('a column lies outside the file');
    if (last - first > ONE_REQUEST) {
      const limit = pLimit(REQUESTS);
      return (start, end) => limit(() => this.file.read(start, end));
    }
    const bytes = last > first ? await this.file.read(first, last) : Buffer.alloc(0);
    return async (start, end) => bytes.subarray(start - first, end - first);
  }
}
