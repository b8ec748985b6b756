import { ByteSink } from '../../../codec/byte-sink.ts';
import { layoutOf } from '../../../codec/layout.ts';
import { Vector } from '../../../codec/vector.ts';
import { isNullable } from '../../../model/ch-type.ts';
import type { Leaf } from '../schema.ts';
import type { Page } from './chunk.ts';

/** Some whole rows of one leaf: the levels of their entries, and a value or a blank for each of the leaf's slots. */
export interface LeafRows {
  definitions: Uint8Array;
  repetitions: Uint8Array;
  vector: Vector;
}

/** Consecutive entries of one page. */
interface Run {
  page: Page;
  start: number;
  end: number;
}

function levelsOf(runs: Run[], kind: 'definitions' | 'repetitions'): Uint8Array {
  const entries = runs.reduce((sum, { start, end }) => sum + end - start, 0);
  return Buffer.concat(
    runs.map(({ page, start, end }) => page[kind].subarray(start, end)),
    entries,
  );
}

/** Hands out one column chunk by rows, whatever its pages. */
export class LeafReader {
  private readonly leaf: Leaf;
  private readonly pages: AsyncIterator<Page, undefined>;
  /** Zero for strings. */
  private readonly width: number;
  private page: Page | undefined;
  private entry = 0;
  /** The page whose values are being copied, and how many of them have been. */
  private copying: Page | undefined;
  private copied = 0;
  private rowBytes = 0;

  constructor(leaf: Leaf, pages: AsyncIterator<Page, undefined>) {
    const layout = layoutOf(leaf.type);
    this.leaf = leaf;
    this.pages = pages;
    this.width = layout.kind === 'fixed' ? layout.width : 0;
  }

  /** About how many bytes each of the next rows will take. */
  async bytesPerRow(): Promise<number> {
    await this.current();
    return this.rowBytes;
  }

  async take(rows: number): Promise<LeafRows> {
    const runs = await this.runsOf(rows);
    const definitions = levelsOf(runs, 'definitions');
    return { definitions, repetitions: levelsOf(runs, 'repetitions'), vector: this.vectorOf(runs, definitions) };
  }

  private async current(): Promise<Page | undefined> {
    if (this.page && this.entry < this.page.entries) return this.page;
    this.page = (await this.pages.next()).value;
    this.entry = 0;
    if (this.page) this.rowBytes = this.weigh(this.page);
    return this.page;
  }

  /** A dictionary lets a small page stand for any number of bytes, so its strings are counted one by one. */
  private weigh({ entries, repetitions, values, indexes }: Page): number {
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
  private async runsOf(rows: number): Promise<Run[]> {
    const runs: Run[] = [];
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

  private vectorOf(runs: Run[], definitions: Uint8Array): Vector {
    const { width } = this;
    const { defined, slot } = this.leaf;
    const blanks = new Uint8Array(definitions.length);
    const bounds = new Uint32Array(width === 0 ? definitions.length + 1 : 0);
    const out = new ByteSink(definitions.length * (width || 16));
    let entry = 0;
    let rows = 0;
    for (const { page, start, end } of runs) {
      const { values, indexes } = page;
      let next = page === this.copying ? this.copied : 0;
      if (width > 0 && !indexes && values.length === page.entries) {
        // With a value for every entry, the run is a stretch of the page.
        out.copy(values.view, start * width, end * width);
        entry += end - start;
        rows += end - start;
        continue;
      }
      for (const last = entry + end - start; entry < last; entry++) {
        const level = definitions[entry]!;
        if (level < slot.definition) continue;
        if (level < defined) {
          blanks[rows] = 1;
          for (let byte = 0; byte < width; byte++) out.byte(0);
        } else {
          const at = indexes ? indexes[next++]! : next++;
          if (!(at < values.length)) throw new Error('a page refers to a value that is not there');
          if (width === 0) out.copy(values.view, values.starts[at]!, values.ends[at]!);
          else out.copy(values.view, at * width, at * width + width);
        }
        if (width === 0) bounds[rows + 1] = out.offset;
        rows++;
      }
      this.copying = page;
      this.copied = next;
    }
    return new Vector(rows, {
      nulls: isNullable(this.leaf.type) ? blanks.subarray(0, rows) : null,
      bytes: out.bytes.subarray(0, out.offset),
      starts: bounds.subarray(0, rows),
      ends: bounds.subarray(1, rows + 1),
    });
  }
}
