import { type Block, selectValues } from '../codec/block.ts';
import { type RowTest, rowsWhere } from '../codec/conditions.ts';
import { type EngineContext, queryBlocks } from '../engine/engine.ts';
import type { ChType } from '../model/ch-type.ts';
import type { Coverage, ViewFilter } from '../model/view.ts';
import { type InputBlock, streamedTable } from '../sources/query/engine-tables.ts';
import { columnsNamed } from '../sources/query/shape-steps.ts';
import { type ComparedColumn, compared } from './compared-column.ts';
import { testOf } from './filters.ts';
import type { SourceRows } from './source-rows.ts';
import type { PlacedBlock } from './stored-rows.ts';

/** Some rows, with a vector for each column that was asked for. */
export interface Batch extends InputBlock {
  /** Each row's position in the source. */
  positions(): Float64Array;
}

export function keepRows(batch: Batch, columns: ComparedColumn[], kept: Uint32Array): Batch {
  if (kept.length === batch.rows) return batch;
  return {
    rows: kept.length,
    vectors: batch.vectors.map((vector, at) => selectValues(vector, columns[at]!.type, kept)),
    positions() {
      const all = batch.positions();
      return new Float64Array(kept.length).map((_, at) => all[kept[at]!]!);
    },
  };
}

/** Finding a column's type may take a read of it, which one scan does for all later ones. */
const comparedColumns = new WeakMap<object, ComparedColumn>();

/** Passes over all the rows that some filters keep, for one piece of work. */
export class Scan {
  readonly context: EngineContext;
  readonly filters: ViewFilter[];
  private readonly source: SourceRows;
  private tests: RowTest[] = [];
  /** The part of the work that is under way, from 0 to 1, and the rows that it has read of those that it expects. */
  private step = { from: 0, to: 1, passes: 1, rows: 0 };

  private constructor(source: SourceRows, filters: ViewFilter[], context: EngineContext) {
    this.source = source;
    this.filters = filters;
    this.context = context;
  }

  static async of(source: SourceRows, filters: ViewFilter[], context: EngineContext): Promise<Scan> {
    await source.settle(context);
    const scan = new Scan(source, filters, context);
    scan.tests = await Array.fromAsync(filters, async (filter) => testOf(filter, await scan.column(filter.column)));
    return scan;
  }

  get names(): string[] {
    return this.source.columns.map(({ name }) => name);
  }

  coverage(rows: number): Coverage {
    const { malformed, rowSecurity } = this.source;
    return { rows, filters: this.filters, malformed, ...(rowSecurity && { rowSecurity }) };
  }

  /** For progress: what follows is one of so many `parts` of the work, and takes about so many passes. */
  expect(passes: number, part = 0, parts = 1): void {
    this.step = { from: part / parts, to: (part + 1) / parts, passes, rows: 0 };
  }

  async column(name: string): Promise<ComparedColumn> {
    const { columns } = this.source;
    const [source] = columnsNamed([name], columns, 'look at');
    const description = { columns, named: true, format: '', files: [] };
    const column =
      comparedColumns.get(source!) ?? (await compared(source!, { description, blocks: () => this.blocks([name]) }));
    comparedColumns.set(source!, column);
    return column;
  }

  async *batches(columns: ComparedColumn[]): AsyncGenerator<Batch> {
    const names = [...columns.map(({ name }) => name), ...this.filters.map(({ column }) => column)];
    for await (const block of this.blocks([...new Set(names)])) {
      const { rows, first } = block;
      this.advance(rows);
      const tests = this.tests.map((test) => test(block));
      const kept = tests.length > 0 ? rowsWhere(rows, (row) => tests.every((test) => test(row))) : undefined;
      if (kept?.length === 0) continue;
      const vectors = columns.map((column) => column.vectorOf(block));
      const batch = { rows, vectors, positions: () => new Float64Array(rows).map((_, row) => first + row) };
      yield kept ? keepRows(batch, columns, kept) : batch;
    }
  }

  /** Runs SQL over `{rows:Table}`, whose columns are `c0`, `c1` and so on. */
  query(sql: string, types: ChType[], rows: AsyncIterable<InputBlock>): AsyncGenerator<Block> {
    const columns = types.map((type, at) => ({ name: `c${at}`, type }));
    return queryBlocks({ sql, tables: { rows: streamedTable(columns, rows) } }, this.context);
  }

  private async *blocks(names: string[]): AsyncGenerator<PlacedBlock> {
    const { stored } = this.source;
    for await (const block of stored.read(0, stored.rows, names)) {
      this.context.signal.throwIfAborted();
      yield block;
    }
  }

  private advance(rows: number): void {
    const { step } = this;
    const totalRows = this.source.stored.rows;
    step.rows += rows;
    const share = step.from + (step.to - step.from) * Math.min(1, step.rows / (step.passes * totalRows));
    this.context.progress({ stage: 'scanning', rows: Math.floor(share * totalRows), totalRows });
  }
}
