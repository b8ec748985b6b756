import type { Ordinal } from '../codec/integers.ts';
import type { Vector } from '../codec/vector.ts';
import type { HistogramBar } from '../model/view.ts';
import { bucketAt, bucketsOf } from './buckets.ts';
import type { ComparedColumn } from './compared-column.ts';
import { isFiniteOrdinal } from './scale.ts';

/** The least and the greatest finite value. While there is none, `min` is the greater. */
export interface Extent {
  min: Ordinal;
  max: Ordinal;
}

/** An edge that is a midnight is known by its date. */
export function edgeLabel(column: ComparedColumn, edge: Ordinal): string {
  return column.spellOrdinal(edge).replace(/T00:00:00Z?/, '');
}

/** Counts a column's finite values in at most `most` bars. */
export class Histogram {
  private readonly column: ComparedColumn;
  private readonly extent: Extent;
  private readonly edges: Ordinal[];
  private readonly hasWidth: boolean;
  private readonly counts: Float64Array;

  constructor(column: ComparedColumn, extent: Extent, most: number) {
    const { min, max } = extent;
    const buckets = min <= max ? bucketsOf(column.scale!, min, max, most) : undefined;
    this.column = column;
    this.extent = extent;
    this.edges = buckets?.edges ?? [];
    this.hasWidth = Boolean(buckets?.width);
    this.counts = new Float64Array(this.edges.length);
  }

  /** Each row counts once, or as `weights` says. */
  add(vector: Vector, weights?: Float64Array): void {
    const { at } = this.column.scale!;
    const { counts } = this;
    const starts = this.edges.slice(0, -1);
    for (let row = 0; row < vector.length; row++) {
      if (vector.isNull(row)) continue;
      const value = at(vector, row);
      if (isFiniteOrdinal(value)) counts[bucketAt(starts, value)]! += weights ? weights[row]! : 1;
    }
  }

  /** The outer bars' filters end at the column's own least and greatest value, since its type may not hold their edges. */
  get bars(): HistogramBar[] {
    const { column: x, edges, extent } = this;
    return edges.slice(1).map((end, at) => {
      const start = edges[at]!;
      const upper = at === edges.length - 2 ? { max: x.spellOrdinal(extent.max) } : { below: x.spellOrdinal(end) };
      return {
        label: this.hasWidth ? `${edgeLabel(x, start)} to under ${edgeLabel(x, end)}` : edgeLabel(x, start),
        from: x.scale!.place(start),
        to: x.scale!.place(end),
        count: this.counts[at]!,
        filter: { kind: 'range', column: x.name, min: x.spellOrdinal(at === 0 ? extent.min : start), ...upper },
      };
    });
  }
}
