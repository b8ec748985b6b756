import type { ColumnMetaData, RowGroup } from 'hyparquet';
import pLimit from 'p-limit';
import { BLOCK_ROWS, rowsFitting } from '../../codec/block-size.ts';
import { ByteSink } from '../../codec/byte-sink.ts';
import { Vector, type VectorParts, widthOf } from '../../codec/vector.ts';
import { isNullable } from '../../model/ch-type.ts';
import { orDamaged } from '../../stores/damage.ts';
import type { StoredFile } from '../../stores/store.ts';
import type { ParquetField } from './footer.ts';
import { chunkRange, type DataPage, pagesOf, type ReadBytes } from './pages.ts';
import { type Leaf, leavesOf, type SchemaNode } from './schema.ts';

/** In place of a value's index: the slot has none. */
const BLANK = -1;

/** Consecutive slots whose values are in one page or dictionary, at `picks`. */
interface Picked {
  values: Vector;
  picks: Int32Array;
}

function gatherBlanks(parts: Picked[], rows: number): Uint8Array {
  const blanks = new Uint8Array(rows);
  let row = 0;
  for (const { picks } of parts) for (let at = 0; at < picks.length; at++) blanks[row++] = picks[at]! >>> 31;
  return blanks;
}

/** A pass for each word of the values is quicker than a short loop for each value. */
function copyFixed({ view: from }: Vector, picks: Int32Array, width: number, into: DataView, start: number): void {
  for (let done = 0, size = 0; done < width; done += size) {
    size = width - done >= 8 ? 8 : width - done >= 4 ? 4 : 1;
    for (let at = 0, place = start + done; at < picks.length; at++, place += width) {
      if (picks[at] === BLANK) continue;
      const source = picks[at]! * width + done;
      if (size === 8) into.setBigInt64(place, from.getBigInt64(source, true), true);
      else if (size === 4) into.setInt32(place, from.getInt32(source, true), true);
      else into.setUint8(place, from.getUint8(source));
    }
  }
}

function gatherFixed(parts: Picked[], rows: number, width: number): VectorParts {
  const into = new DataView(new ArrayBuffer(rows * width));
  let row = 0;
  for (const { values, picks } of parts) {
    copyFixed(values, picks, width, into, row * width);
    row += picks.length;
  }
  return { bytes: Buffer.from(into.buffer) };
}

/** Leaves out most of a page that holds the strings of many blocks, since a block's bytes may be copied to a thread. */
function narrowed(starts: Uint32Array, ends: Uint32Array, bytes: Buffer | undefined): VectorParts {
  if (!bytes || bytes.length < starts.length * 8) return { starts, ends, bytes };
  let [from, to] = [bytes.length, 0];
  for (let row = 0; row < starts.length; row++) {
    if (ends[row] === 0) continue;
    from = Math.min(from, starts[row]!);
    to = Math.max(to, ends[row]!);
  }
  if ((to - from) * 2 > bytes.length) return { starts, ends, bytes };
  for (let row = 0; row < starts.length; row++) {
    if (ends[row] === 0) continue;
    starts[row]! -= from;
    ends[row]! -= from;
  }
  return { starts, ends, bytes: bytes.subarray(from, to) };
}

/** Strings that all lie in one page or dictionary stay there. */
function gatherStrings(parts: Picked[], rows: number): VectorParts {
  const starts = new Uint32Array(rows);
  const ends = new Uint32Array(rows);
  const out = parts.every(({ values }) => values === parts[0]!.values) ? undefined : new ByteSink(rows * 16);
  let row = 0;
  for (const { values, picks } of parts) {
    for (let at = 0; at < picks.length; at++, row++) {
      const pick = picks[at]!;
      if (pick === BLANK) continue;
      starts[row] = out ? out.offset : values.starts[pick]!;
      out?.copy(values.view, values.starts[pick]!, values.ends[pick]!);
      ends[row] = out ? out.offset : values.ends[pick]!;
    }
  }
  if (out) return { starts, ends, bytes: out.bytes.subarray(0, out.offset) };
  return narrowed(starts, ends, parts[0]?.values.bytes);
}

/** Some whole rows of one leaf: the levels of their entries, and a value or a blank for each of the leaf's slots. */
interface LeafRows {
  definitions: Uint8Array;
  repetitions: Uint8Array;
  vector: Vector;
}

/** Consecutive entries of one page. */
interface PageRun {
  page: DataPage;
  start: number;
  end: number;
}

function levelsOf(runs: PageRun[], kind: 'definitions' | 'repetitions'): Uint8Array {
  const entries = runs.reduce((sum, { start, end }) => sum + end - start, 0);
  return Buffer.concat(
    runs.map(({ page, start, end }) => page[kind].subarray(start, end)),
    entries,
  );
}

/** Hands out one column chunk by rows, whatever its pages. */
class LeafReader {
  private readonly leaf: Leaf;
  private readonly pages: AsyncIterator<DataPage, undefined>;
  /** Zero for strings. */
  private readonly width: number;
  private page: DataPage | undefined;
  private entry = 0;
  /** The page whose values are being picked, and how many of them have been. */
  private picking: DataPage | undefined;
  private picked = 0;
  private rowBytes = 0;
  /** Rows that are still to be passed over. */
  private skipping = 0;

  constructor(leaf: Leaf, chunk: ColumnMetaData, read: ReadBytes) {
    this.leaf = leaf;
    this.pages = pagesOf(leaf, chunk, read, (entries) => {
      const isSkipped = entries <= this.skipping;
      if (isSkipped) this.skipping -= entries;
      return isSkipped;
    });
    this.width = widthOf(leaf.type);
  }

  /** Only where each row is one entry does a page's header say how many rows it has. */
  async skip(rows: number): Promise<void> {
    if (this.leaf.slot.repetition > 0) {
      for (let left = rows; left > 0; left -= BLOCK_ROWS)
        for (const run of await this.runsOf(Math.min(left, BLOCK_ROWS))) this.pick(run);
      return;
    }
    for (this.skipping = rows; this.skipping > 0; ) {
      const page = await this.current();
      if (!page) throw new Error('a column has fewer rows than its row group');
      const end = Math.min(page.entries, this.entry + this.skipping);
      // It finds the value at which the rest of the page begins.
      this.pick({ page, start: this.entry, end });
      this.skipping -= end - this.entry;
      this.entry = end;
    }
  }

  /** About how many bytes each of the next rows will take. */
  async bytesPerRow(): Promise<number> {
    await this.current();
    return this.rowBytes;
  }

  async take(rows: number): Promise<LeafRows> {
    const runs = await this.runsOf(rows);
    const definitions = levelsOf(runs, 'definitions');
    return { definitions, repetitions: levelsOf(runs, 'repetitions'), vector: this.vectorOf(runs) };
  }

  private async current(): Promise<DataPage | undefined> {
    if (this.page && this.entry < this.page.entries) return this.page;
    this.page = (await this.pages.next()).value;
    this.entry = 0;
    if (this.page) this.rowBytes = this.averageRowBytes(this.page);
    return this.page;
  }

  /** A dictionary lets a small page stand for any number of bytes, so its strings are counted one by one. */
  private averageRowBytes({ entries, repetitions, values, indexes }: DataPage): number {
    let bytes = entries * (this.width || 8);
    if (this.width === 0 && !indexes) bytes += values.bytes.length;
    if (this.width === 0 && indexes) {
      for (let at = 0; at < indexes.length; at++) bytes += values.ends[indexes[at]!]! - values.starts[indexes[at]!]!;
    }
    let rows = entries;
    for (let at = 0; at < repetitions.length; at++) if (repetitions[at] !== 0) rows--;
    return bytes / Math.max(rows, 1) || 0;
  }

  /** A row begins at repetition level zero, and may go on into the next page. */
  private async runsOf(rows: number): Promise<PageRun[]> {
    const runs: PageRun[] = [];
    const repeated = this.leaf.slot.repetition > 0;
    let missing = rows;
    for (let page = await this.current(); page; page = await this.current()) {
      const { entries, repetitions } = page;
      let end = this.entry;
      if (repeated) {
        for (; end < entries && (repetitions[end] !== 0 || missing > 0); end++) if (repetitions[end] === 0) missing--;
      } else {
        end = Math.min(entries, end + missing);
        missing -= end - this.entry;
      }
      runs.push({ page, start: this.entry, end });
      this.entry = end;
      if (end < entries || (missing === 0 && !repeated)) break;
    }
    if (missing > 0) throw new Error('a column has fewer rows than its row group');
    return runs;
  }

  private vectorOf(runs: PageRun[]): Vector {
    const { width } = this;
    const [only] = runs.length === 1 ? runs : [];
    // With a value for every entry, the rows are a stretch of the page.
    if (width > 0 && only && !only.page.indexes && only.page.present === only.page.entries) {
      const { page, start, end } = only;
      return new Vector(end - start, { bytes: page.values.bytes.subarray(start * width, end * width) });
    }
    const parts = runs.map((run) => this.pick(run));
    const rows = parts.reduce((sum, { picks }) => sum + picks.length, 0);
    const hasBlanks = isNullable(this.leaf.type) && runs.some(({ page }) => page.present < page.entries);
    return new Vector(rows, {
      nulls: hasBlanks ? gatherBlanks(parts, rows) : null,
      ...(width > 0 ? gatherFixed(parts, rows, width) : gatherStrings(parts, rows)),
    });
  }

  /** Where the value of each of a run's slots is. An entry that stands for an empty or NULL list has no slot. */
  private pick({ page, start, end }: PageRun): Picked {
    const { values, indexes, definitions, present, entries } = page;
    const { defined } = this.leaf;
    const slotted = this.leaf.slot.definition;
    if (indexes && present === entries) return { values, picks: indexes.subarray(start, end) };
    const picks = new Int32Array(end - start);
    let next = present === entries ? start : page === this.picking ? this.picked : 0;
    let rows = 0;
    for (let entry = start; entry < end; entry++) {
      const definition = present === entries ? defined : definitions[entry]!;
      // All ones, as BLANK is, without a value. Scattered NULLs would have the processor guess a branch wrong.
      const blank = (definition - defined) >> 31;
      picks[rows] = (indexes && next < present ? indexes[next]! : next) | blank;
      next += 1 + blank;
      rows += Number(definition >= slotted);
    }
    this.picking = page;
    this.picked = next;
    return { values, picks: picks.subarray(0, rows) };
  }
}

/**
 * Builds a node's vector. The levels of any leaf below a list or a struct say where each of its
 * values begins, whether it is NULL and how many items it has, which keeps NULL apart from empty.
 */
function assemble(node: SchemaNode, leaves: Map<number, LeafRows>): Vector {
  const rowsOf = (leaf: Leaf): LeafRows => leaves.get(leaf.index)!;
  if (node.kind === 'leaf') return rowsOf(node).vector;
  const { definitions, repetitions } = rowsOf(leavesOf(node)[0]!);
  const { slot, defined } = node;
  const nulls = new Uint8Array(definitions.length);
  const bounds = new Uint32Array(definitions.length + 1);
  let rows = 0;
  let items = 0;
  for (let entry = 0; entry < definitions.length; entry++) {
    const definition = definitions[entry]!;
    const repetition = repetitions[entry]!;
    if (definition >= slot.definition && repetition <= slot.repetition) nulls[rows++] = definition < defined ? 1 : 0;
    if (definition > defined && repetition <= slot.repetition + 1) items++;
    bounds[rows] = items;
  }
  const children = node.children.map((child) => assemble(child, leaves));
  if (children.some((child) => child.length !== (node.kind === 'list' ? items : rows))) {
    throw new Error('the fields of a nested column disagree about its shape');
  }
  return new Vector(rows, {
    nulls: isNullable(node.type) ? nulls.subarray(0, rows) : null,
    children,
    ...(node.kind === 'list' && { starts: bounds.subarray(0, rows), ends: bounds.subarray(1, rows + 1) }),
  });
}

/** Chunks that lie within this many bytes are fetched with one request. */
const ONE_REQUEST = 4 << 20;
const REQUESTS = 8;

type FileBytes = Pick<StoredFile, 'url' | 'size' | 'read'>;

export async function bytesWithin(file: FileBytes, ranges: { start: number; end: number }[]): Promise<ReadBytes> {
  const first = ranges.reduce((least, { start }) => Math.min(least, start), file.size);
  const last = ranges.reduce((most, { end }) => Math.max(most, end), first);
  if (first < 0 || last > file.size) throw new Error('a column lies outside the file');
  if (last - first > ONE_REQUEST) {
    const limit = pLimit(REQUESTS);
    return (start, end) => limit(() => file.read(start, end));
  }
  const bytes = last > first ? await file.read(first, last) : Buffer.alloc(0);
  return async (start, end) => bytes.subarray(start - first, end - first);
}

/** Reads some columns of a file from its pages, without the engine. It only moves forward. */
export class PageReader {
  private readonly file: FileBytes;
  private readonly groups: Iterator<RowGroup, undefined>;
  private readonly nodes: SchemaNode[];
  private readonly leaves: Leaf[];
  private readers: LeafReader[] = [];
  private row = 0;
  private groupEnd = 0;

  constructor({ file, groups }: { file: FileBytes; groups: RowGroup[] }, fields: ParquetField[]) {
    this.file = file;
    this.groups = groups.values();
    this.nodes = fields.map(({ node }) => node);
    this.leaves = this.nodes.flatMap(leavesOf);
  }

  /** Rows from `first` on, counted from 0: at least one and at most `most`, as many as suit a block. */
  read(first: number, most: number): Promise<{ rows: number; vectors: Vector[] }> {
    return orDamaged(this.file.url, 'Parquet', async () => {
      if (first >= this.groupEnd) await this.enterGroupOf(first);
      if (this.row < first) await Promise.all(this.readers.map((reader) => reader.skip(first - this.row)));
      this.row = Math.max(this.row, first);
      return this.next(Math.min(most, this.groupEnd - first));
    });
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
    const read = await bytesWithin(this.file, chunks.map(chunkRange));
    this.readers = this.leaves.map((leaf, at) => new LeafReader(leaf, chunks[at]!, read));
  }
}
