/** Charts of all the rows. Sluice puts each row in its bucket, by the comparisons that filters use, and the engine aggregates. */

import { rowsWhere } from '../codec/conditions.ts';
import type { Ordinal } from '../codec/integers.ts';
import type { Vector } from '../codec/vector.ts';
import { fractionDigits } from '../model/ch-family.ts';
import type { ChType } from '../model/ch-type.ts';
import {
  type Aggregate,
  type Chart,
  type ChartData,
  type ChartSpec,
  type DensityAxis,
  type LeftOut,
  type LinePoint,
  MOST_POINTS,
  MOST_SERIES,
  type Rest,
  USUAL_BARS,
} from '../model/chart.ts';
import { SluiceError } from '../model/errors.ts';
import { type InputBlock, numberVector } from '../sources/query/engine-tables.ts';
import { bucketAt, bucketsOf } from './buckets.ts';
import type { ComparedColumn } from './compared-column.ts';
import { scaleFor } from './filters.ts';
import { type Extent, edgeLabel, Histogram } from './histogram.ts';
import { isFiniteOrdinal } from './scale.ts';
import { type Batch, keepRows, type Scan } from './scan.ts';

const HISTOGRAM_BARS = 50;
const LINE_POINTS = 500;
const DENSITY_CELLS = { x: 100, y: 60 };
const FLOAT: ChType = { kind: 'Float64' };

type SpecOf<Kind extends ChartSpec['kind']> = Extract<ChartSpec, { kind: Kind }>;

/** The rows that have a finite value on every axis. A batch has the axes' vectors, and then the category's. */
class Plotted {
  /** Of the last pass. */
  rows = 0;
  leftOut: LeftOut = { nulls: 0, notFinite: 0 };
  readonly scan: Scan;
  readonly axes: ComparedColumn[];
  private readonly columns: ComparedColumn[];

  constructor(scan: Scan, axes: ComparedColumn[], category?: ComparedColumn) {
    for (const axis of axes) scaleFor(axis, 'be an axis');
    this.scan = scan;
    this.axes = axes;
    this.columns = category ? [...axes, category] : axes;
  }

  async *batches(): AsyncGenerator<Batch> {
    const leftOut = { nulls: 0, notFinite: 0 };
    this.rows = 0;
    this.leftOut = leftOut;
    const scales = this.axes.map(({ scale }) => scale!);
    for await (const batch of this.scan.batches(this.columns)) {
      const { vectors } = batch;
      const kept = rowsWhere(batch.rows, (row) => {
        let reason: keyof LeftOut | undefined;
        for (let axis = 0; axis < scales.length && reason !== 'nulls'; axis++) {
          if (vectors[axis]!.isNull(row)) reason = 'nulls';
          else if (!isFiniteOrdinal(scales[axis]!.at(vectors[axis]!, row))) reason = 'notFinite';
        }
        if (reason) leftOut[reason]++;
        return !reason;
      });
      this.rows += kept.length;
      if (kept.length > 0) yield keepRows(batch, this.columns, kept);
    }
  }

  /** Each axis's least and greatest value. `visit` sees the batches too. */
  async extents(visit?: (batch: Batch) => void): Promise<Extent[]> {
    const extents = this.axes.map((): Extent => ({ min: Infinity, max: -Infinity }));
    for await (const batch of this.batches()) {
      for (const [axis, extent] of extents.entries()) {
        const { at } = this.axes[axis]!.scale!;
        for (let row = 0; row < batch.rows; row++) {
          const value = at(batch.vectors[axis]!, row);
          if (value < extent.min) extent.min = value;
          if (value > extent.max) extent.max = value;
        }
      }
      visit?.(batch);
    }
    return extents;
  }

  chart(data: ChartData): Chart {
    const { rows, leftOut } = this;
    return { ...data, ...this.scan.coverage(rows + leftOut.nulls + leftOut.notFinite), leftOut };
  }
}

/** The axis that is aggregated, and its place in a batch. */
interface Measured {
  aggregate: Aggregate;
  column: ComparedColumn;
  at: number;
}

async function measured(scan: Scan, y: SpecOf<'bar'>['y'], at: number): Promise<Measured | undefined> {
  if (!y) return undefined;
  const column = await scan.column(y.column);
  if (column.kind === 'number') return { aggregate: y.aggregate, column, at };
  const message = `Column "${y.column}" does not hold numbers, so it has no ${y.aggregate}.`;
  throw new SluiceError('invalid_option', message, 'Choose another column, or count the rows.', { column: y.column });
}

/** Integers and decimals are added exactly, and only their total is rounded. */
function aggregateSql({ aggregate, column: { scale } }: Measured, name: string): string {
  const { isFloat, carried, type } = scale!;
  const wide = carried.kind === 'Int' && carried.bits > 64 ? 'toInt256' : 'toInt128';
  const sum = isFloat ? `sumKahan(${name})` : `toFloat64(sum(${wide}(${name})))`;
  const sql = { sum, avg: `${sum} / count()`, min: `min(${name})`, max: `max(${name})` }[aggregate];
  return `assumeNotNull(toFloat64(${sql}))${isFloat ? '' : ` / 1e${fractionDigits(type)}`}`;
}

interface Key {
  type: ChType;
  of(batch: Batch): Vector;
}

/** A group's keys are row `row` of their vectors. */
interface Group {
  keys: Vector[];
  row: number;
  rows: number;
  value: number;
}

const numberAt = ({ view }: Vector, row: number): number => view.getFloat64(row * 8, true);

function tooGreat(column: string): SluiceError {
  const message = `The values of "${column}" add up to more than a 64-bit float holds.`;
  return new SluiceError('limit_exceeded', message, 'Filter the greatest of them out.', { column });
}

/** In the order of their keys, unless the greatest value is to come first. */
async function* groups(plotted: Plotted, keys: Key[], y?: Measured, greatestFirst = false): AsyncGenerator<Group> {
  const names = keys.map((_, at) => `c${at}`).join(', ');
  const value = y ? aggregateSql(y, `c${keys.length}`) : 'n';
  const order = greatestFirst ? `value DESC, ${names}` : names;
  const sql = `SELECT ${names}, toFloat64(count()) AS n, ${value} AS value FROM {rows:Table} GROUP BY ${names} ORDER BY ${order}`;
  const inputs = [...keys, ...(y ? [vectorKey(y.column, y.at)] : [])];
  async function* rows(): AsyncGenerator<InputBlock> {
    for await (const batch of plotted.batches())
      yield { rows: batch.rows, vectors: inputs.map((input) => input.of(batch)) };
  }
  const types = inputs.map(({ type }) => type);
  for await (const { vectors, rows: count } of plotted.scan.query(sql, types, rows())) {
    const [sizes, values] = vectors.slice(keys.length);
    for (let row = 0; row < count; row++) {
      const value = numberAt(values!, row);
      if (!Number.isFinite(value)) throw tooGreat(y!.column.name);
      yield { keys: vectors, row, rows: numberAt(sizes!, row), value };
    }
  }
}

function vectorKey({ type }: ComparedColumn, at: number): Key {
  return { type, of: ({ vectors }) => vectors[at]! };
}

function numberKey(at: number, numberOf: (vector: Vector, row: number) => number): Key {
  return {
    type: FLOAT,
    of({ rows, vectors }) {
      const numbers = new Float64Array(rows);
      for (let row = 0; row < rows; row++) numbers[row] = numberOf(vectors[at]!, row);
      return numberVector(numbers);
    },
  };
}

/** The bucket of the first axis. */
function bucketKey({ scale }: ComparedColumn, starts: Ordinal[]): Key {
  return numberKey(0, (vector, row) => bucketAt(starts, scale!.at(vector, row)));
}

/** The first so many groups of a category, and a count of the others. */
async function leading(all: AsyncIterable<Group>, most: number): Promise<{ first: Group[]; rest: Rest }> {
  const first: Group[] = [];
  const rest = { groups: 0, rows: 0 };
  for await (const group of all) {
    if (first.length < most) first.push(group);
    else {
      rest.groups++;
      rest.rows += group.rows;
    }
  }
  return { first, rest };
}

async function barChart(scan: Scan, spec: SpecOf<'bar'>): Promise<Chart> {
  const x = await scan.column(spec.x);
  const y = await measured(scan, spec.y, 0);
  const plotted = new Plotted(scan, y ? [y.column] : [], x);
  const { first, rest } = await leading(groups(plotted, [vectorKey(x, y ? 1 : 0)], y, true), spec.bars ?? USUAL_BARS);
  const bars = first.map(({ keys, row, rows, value }) => {
    const label = x.spell(keys[0]!, row);
    return { label, value, rows, filter: { kind: 'values' as const, column: x.name, values: [label] } };
  });
  return plotted.chart({ kind: 'bar', bars, rest });
}

async function lineChart(scan: Scan, spec: SpecOf<'line'>): Promise<Chart> {
  const x = await scan.column(spec.x);
  const y = await measured(scan, spec.y, 1);
  const series = spec.series === undefined ? undefined : await scan.column(spec.series);
  const plotted = new Plotted(scan, y ? [x, y.column] : [x], series);
  const scale = x.scale!;
  scan.expect(series ? 3 : 2);
  const values = new Set<Ordinal>();
  const [extent] = await plotted.extents(({ rows, vectors }) => {
    for (let row = 0; row < rows && values.size <= LINE_POINTS; row++) values.add(scale.at(vectors[0]!, row));
  });
  const buckets = values.size > LINE_POINTS ? bucketsOf(scale, extent!.min, extent!.max, LINE_POINTS) : undefined;
  const starts = buckets?.edges.slice(0, -1) ?? [...values].sort((a, b) => (a < b ? -1 : 1));

  const keys = [bucketKey(x, starts)];
  let lines: { name?: string | null; points: LinePoint[] }[] = [{ points: [] }];
  let rest = { groups: 0, rows: 0 };
  if (series) {
    const at = plotted.axes.length;
    const found = await leading(groups(plotted, [vectorKey(series, at)], undefined, true), MOST_SERIES);
    const names = found.first.map((group) => series.spell(group.keys[0]!, group.row));
    keys.push(numberKey(at, (vector, row) => names.indexOf(series.spell(vector, row))));
    lines = names.map((name) => ({ name, points: [] }));
    rest = found.rest;
  }
  for await (const { keys: found, row, rows, value } of groups(plotted, keys, y)) {
    const start = starts[numberAt(found[0]!, row)]!;
    const point = { x: scale.place(start), label: edgeLabel(x, start), y: value, rows };
    lines[series ? numberAt(found[1]!, row) : 0]?.points.push(point);
  }
  return plotted.chart({ kind: 'line', xKind: x.kind, bucket: buckets?.width, series: lines, rest });
}

async function scatterChart(scan: Scan, spec: SpecOf<'scatter'>): Promise<Chart> {
  const [x, y] = [await scan.column(spec.x), await scan.column(spec.y)];
  const plotted = new Plotted(scan, [x, y]);
  const placeOf = ({ scale }: ComparedColumn, vector: Vector, row: number): number =>
    scale!.place(scale!.at(vector, row));
  scan.expect(2);
  const points: [number, number][] = [];
  const extents = await plotted.extents(({ rows, vectors }) => {
    for (let row = 0; row < rows && points.length < MOST_POINTS; row++)
      points.push([placeOf(x, vectors[0]!, row), placeOf(y, vectors[1]!, row)]);
  });
  const kinds = { xKind: x.kind, yKind: y.kind };
  if (plotted.rows <= MOST_POINTS) return plotted.chart({ kind: 'scatter', ...kinds, points });

  function grid({ scale }: ComparedColumn, at: number, most: number): { axis: DensityAxis; key: Key } {
    const { min, max } = extents[at]!;
    // Cells of whole units each have room for as many values, so that no stripes appear.
    const span = scale!.isFloat ? 0 : Number(BigInt(max) - BigInt(min)) + 1;
    const step = scale!.isFloat ? Number(max) / most - Number(min) / most || 1 : Math.ceil(span / most);
    const cells = scale!.isFloat ? (min === max ? 1 : most) : Math.ceil(span / step);
    const offset = (value: Ordinal): number =>
      typeof value === 'bigint' || typeof min === 'bigint' ? Number(BigInt(value) - BigInt(min)) : value - min;
    return {
      axis: { start: scale!.place(min), step: scale!.place(scale!.isFloat ? step : BigInt(step)), cells },
      key: numberKey(at, (vector, row) => Math.min(cells - 1, Math.floor(offset(scale!.at(vector, row)) / step))),
    };
  }
  const [across, up] = [grid(x, 0, DENSITY_CELLS.x), grid(y, 1, DENSITY_CELLS.y)];
  const cells = await Array.fromAsync(
    groups(plotted, [across.key, up.key]),
    ({ keys, row, rows }): [number, number, number] => [numberAt(keys[0]!, row), numberAt(keys[1]!, row), rows],
  );
  return plotted.chart({ kind: 'density', ...kinds, x: across.axis, y: up.axis, cells });
}

async function histogramChart(scan: Scan, spec: SpecOf<'histogram'>): Promise<Chart> {
  scan.expect(2);
  const x = await scan.column(spec.x);
  const plotted = new Plotted(scan, [x]);
  const [extent] = await plotted.extents();
  const histogram = new Histogram(x, extent!, HISTOGRAM_BARS);
  for await (const { vectors } of scan.batches([x])) histogram.add(vectors[0]!);
  return plotted.chart({ kind: 'histogram', xKind: x.kind, bars: histogram.bars });
}

export async function chartOf(scan: Scan, spec: ChartSpec): Promise<Chart> {
  switch (spec.kind) {
    case 'bar':
      return barChart(scan, spec);
    case 'line':
      return lineChart(scan, spec);
    case 'scatter':
      return scatterChart(scan, spec);
    case 'histogram':
      return histogramChart(scan, spec);
  }
}
