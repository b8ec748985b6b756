import { type Block, selectRows, selectValues } from '../../codec/block.ts';
import { type Condition, rowsWhere, rowTest, termsIn } from '../../codec/conditions.ts';
import { valueSpeller } from '../../codec/preview.ts';
import type { Vector } from '../../codec/vector.ts';
import { type EngineContext, type EngineSettings, queryBlocks } from '../../engine/engine.ts';
import { ROW_NUMBER, ROW_ORIGIN } from '../../engine/remote/rows-by-file.ts';
import { quoteChName } from '../../model/ch-type-text.ts';
import type { Column } from '../../model/column.ts';
import { messageOf, SluiceError } from '../../model/errors.ts';
import { damaged } from '../../stores/damage.ts';
import type { ReadOptions } from '../source.ts';
import { equalRun } from '../vectors.ts';
import { PARQUET_SETTINGS, suitsEngine, suitsSql, tableOf } from './engine-columns.ts';
import type { ParquetField, ParquetFile } from './footer.ts';
import { PageReader } from './page-reader.ts';
import { groupsMeeting } from './statistics.ts';
import { pageBlocks } from './threads.ts';

const LONGEST_SHOWN = 100;

/** Passes on the engine's blocks of these flat fields, each once the file's pages have given the same values. */
async function* confirmedByPages(
  blocks: AsyncIterable<Block>,
  parquet: ParquetFile,
  fields: ParquetField[],
): AsyncGenerator<Block> {
  const { file } = parquet;
  const pages = new PageReader(parquet, fields);
  const equalRuns = fields.map(({ column }) => equalRun(column.type));
  let first = 0;
  for await (const block of blocks) {
    for (let done = 0; done < block.rows; ) {
      const { rows, vectors } = await pages.read(first + done, block.rows - done);
      for (const [index, { column }] of fields.entries()) {
        const [own, engine] = [vectors[index]!, block.vectors[index]!];
        const at = equalRuns[index]!(own, 0, engine, done, rows);
        if (at === rows) continue;
        const spell = valueSpeller(column.type, LONGEST_SHOWN);
        const row = first + done + at + 1;
        throw new SluiceError(
          'verify_failed',
          `The two readers of ${file.url} disagree on row ${row}, column "${column.name}": the engine reads ${spell(engine, done + at) ?? 'NULL'}, and Sluice ${spell(own, at) ?? 'NULL'}.`,
          'The target is as it was. Check the value with the tool that wrote the file, and have it write plain encoding.',
          { file: file.url, row, column: column.name },
        );
      }
      done += rows;
    }
    first += block.rows;
    yield block;
  }
}

/** A version 2 page of nothing but NULLs may have no bytes to decompress, which the engine takes for damage. */
const EMPTY_PAGE = /Malformed snappy|Cannot decompress|Unexpected end of (compressed )?data/i;

/** The columns that are read first, by the engine or for a condition, and the reader of the others if there are any. */
type Readers = { leading: ParquetField[]; pages: PageReader | undefined };

/** One pass over some of a file's columns. */
export class ParquetRows {
  private readonly parquet: ParquetFile;
  private readonly fields: ParquetField[];
  private readonly columns: Column[];
  private readonly options: ReadOptions;
  private readonly context: EngineContext;

  constructor(parquet: ParquetFile, options: ReadOptions, context: EngineContext) {
    const wanted = options.columns && new Set(options.columns);
    this.parquet = parquet;
    this.fields = parquet.fields.filter(({ column }) => wanted?.has(column.name) ?? true);
    this.columns = this.fields.map((field) => field.column);
    this.options = options;
    this.context = context;
  }

  /** Rows `start .. end`, without the engine. */
  async *fromPages(start: number, end: number): AsyncGenerator<Block> {
    for await (const { first, rows, vectors } of pageBlocks(this.parquet, this.fields, { start, end }, this.context))
      yield this.block(vectors, first, rows);
  }

  /** Every row: the columns that suit the engine from it, and the others from their pages. Verify takes all from both. */
  async *fromEngine(): AsyncGenerator<Block> {
    const { parquet } = this;
    const readers = this.readers();
    const ofEngine = readers.leading;
    if (ofEngine.length === 0 || parquet.rows === 0) return yield* this.fromPages(0, parquet.rows);
    const blocks = (await this.sharedRows()) ?? this.query('SELECT * FROM {source:Table}', ofEngine);
    let row = 0;
    try {
      for await (const block of this.context.verifying ? confirmedByPages(blocks, parquet, ofEngine) : blocks) {
        const numbers = new Float64Array(block.rows);
        for (let at = 0; at < block.rows; at++) numbers[at] = row + at;
        yield* this.complete(block, numbers, readers);
        row += block.rows;
      }
    } catch (error) {
      if (!EMPTY_PAGE.test(messageOf(error))) throw error;
      return yield* this.fromPages(row, parquet.rows);
    }
    if (row !== parquet.rows)
      throw damaged(parquet.file.url, 'Parquet', `${row} of its ${parquet.rows} rows were read`);
  }

  /** The rows that meet a condition, which lets the engine pass over row groups and pages by their statistics. */
  async *where(condition: string, limit: number | undefined): AsyncGenerator<Block> {
    if (this.parquet.rows === 0) return;
    const readers = this.readers();
    const ofEngine = readers.leading;
    const selected = [...ofEngine.map(({ column }) => quoteChName(column.name)), ROW_NUMBER];
    const rest = limit === undefined ? '' : ` LIMIT ${limit}`;
    const sql = `SELECT ${selected.join(', ')} FROM (SELECT *, _row_number FROM {source:Table}) WHERE (${condition}\n)${rest}`;
    const blocks = (await this.sharedRows(condition)) ?? this.query(sql, this.knownTo(ofEngine), { max_threads: 1 });
    for await (const block of blocks) {
      const { view } = block.vectors.at(-1)!;
      const numbers = Float64Array.from({ length: block.rows }, (_, at) => view.getFloat64(at * 8, true));
      yield* this.complete(block, numbers, readers);
    }
  }

  /** The same without the engine. The other columns are decoded only from the first row of a block that stays to the last. */
  async *meeting(condition: Condition, limit = Number.POSITIVE_INFINITY): AsyncGenerator<Block> {
    const names = new Set(termsIn(condition).map(({ column }) => column.name));
    const tested = this.parquet.fields.filter(({ column }) => names.has(column.name));
    const columns = tested.map(({ column }) => column);
    const pages = new PageReader(this.parquet, tested);
    const readers = this.readers(tested);
    let missing = limit;
    for await (const { start, end } of groupsMeeting(this.parquet, condition)) {
      for (let row = start; row < end; ) {
        this.context.signal.throwIfAborted();
        const block = { columns, ...(await pages.read(row, end - row)) };
        const kept = rowsWhere(block.rows, rowTest(condition, block)).subarray(0, missing);
        const numbers = new Float64Array(kept);
        for (let at = 0; at < numbers.length; at++) numbers[at]! += row;
        yield* this.complete(kept.length < block.rows ? selectRows(block, kept) : block, numbers, readers);
        row += block.rows;
        missing -= kept.length;
        if (missing === 0) return;
      }
    }
  }

  /** What a cluster is asked in place of `fromEngine` or `where`. It has no subquery, so that the nodes get the condition. */
  sharedQuery(condition: string | undefined): { sql: string; structure: string | undefined } | undefined {
    const ofEngine = this.ofEngine();
    if (this.parquet.rows === 0 || (ofEngine.length === 0 && !condition)) return undefined;
    const selected = [...ofEngine.map(({ column }) => quoteChName(column.name)), ROW_ORIGIN];
    const sql = `SELECT ${selected.join(', ')} FROM {source:Table}${condition ? ` WHERE (${condition}\n)` : ''}`;
    return { sql, structure: tableOf(this.parquet, condition ? this.knownTo(ofEngine) : ofEngine).structure };
  }

  private async sharedRows(condition?: string): Promise<AsyncIterable<Block> | undefined> {
    const { columns, shared } = this.options;
    return shared?.rowsOf(this.parquet.file, this.parquet.rows, { columns, condition });
  }

  /** The fields that are selected, and those that a condition may name. */
  private knownTo(ofEngine: ParquetField[]): ParquetField[] {
    return this.parquet.fields.filter((field) => ofEngine.includes(field) || suitsSql(field, this.parquet));
  }

  private ofEngine(): ParquetField[] {
    return this.fields.filter((field) => suitsEngine(field, this.parquet));
  }

  private readers(leading = this.ofEngine()): Readers {
    const others = this.fields.filter((field) => !leading.includes(field));
    return { leading, pages: others.length > 0 ? new PageReader(this.parquet, others) : undefined };
  }

  private query(sql: string, fields: ParquetField[], settings?: EngineSettings): AsyncIterable<Block> {
    const tables = { source: tableOf(this.parquet, fields) };
    return queryBlocks({ sql, tables, settings: { ...PARQUET_SETTINGS, ...settings } }, this.context);
  }

  /** Adds the other columns to a block of the leading ones, whose rows are at `numbers` in the file. */
  private async *complete(block: Block, numbers: Float64Array, { leading, pages }: Readers): AsyncGenerator<Block> {
    const places = new Map(leading.map((field, at) => [field, at]));
    for (let done = 0; done < block.rows; ) {
      const first = numbers[done]!;
      const span = numbers.at(-1)! + 1 - first;
      const rest = (await pages?.read(first, span)) ?? { rows: span, vectors: [] };
      let end = done;
      while (end < block.rows && numbers[end]! < first + rest.rows) end++;
      const taken = numbers.subarray(done, end);
      const [inRest, inBlock] = [new Uint32Array(taken.length), new Uint32Array(taken.length)];
      for (let at = 0; at < taken.length; at++) {
        inRest[at] = taken[at]! - first;
        inBlock[at] = done + at;
      }
      const restVectors = rest.vectors.values();
      const vectors = this.fields.map((field) => {
        const place = places.get(field);
        const vector = place === undefined ? restVectors.next().value! : block.vectors[place]!;
        if (vector.length === taken.length) return vector;
        return selectValues(vector, field.column.type, place === undefined ? inRest : inBlock);
      });
      const rowNumbers = taken.length < rest.rows ? taken.map((row) => row + 1) : undefined;
      yield this.block(vectors, first, taken.length, rowNumbers);
      done = end;
    }
  }

  private block(vectors: Vector[], first: number, rows: number, rowNumbers?: Float64Array): Block {
    const { file, rows: total } = this.parquet;
    const bytesBefore = (row: number): number => Math.round((file.size * row) / total);
    const bytes = bytesBefore(first + rows) - bytesBefore(first);
    return { columns: this.columns, vectors, rows, origin: { file: file.url, firstRow: first + 1, rowNumbers, bytes } };
  }
}
