/** What is done to a file's rows once they are read: computed columns, a filter and a sort. */

import {
  type Block,
  estimateBytes,
  type MalformedRow,
  nullVector,
  selectRows,
  selectValues,
  sliceRows,
} from '../../codec/block.ts';
import { type Condition, rowsWhere, rowTest } from '../../codec/conditions.ts';
import { blockConverter, ConversionCounts, withAbsent } from '../../codec/convert-blocks.ts';
import { Vector } from '../../codec/vector.ts';
import type { EngineContext, EngineQuery } from '../../engine/engine.ts';
import { namesEngine } from '../../engine/local/native-package.ts';
import type { Source } from '../../formats/source.ts';
import { listNames } from '../../mapping/names.ts';
import { memoized } from '../../model/cached.ts';
import type { ChType } from '../../model/ch-type.ts';
import { quoteChName } from '../../model/ch-type-text.ts';
import type { Column } from '../../model/column.ts';
import { reportOf, SluiceError, tooManyRejects } from '../../model/errors.ts';
import type { MappingSpec, Shape } from '../../model/job-spec.ts';
import {
  type InputBlock,
  limited,
  numbersOf,
  numberVector,
  QUERY_SETTINGS,
  resultColumns,
  spooledTable,
  streamedTable,
} from './engine-tables.ts';
import { exactOrder } from './exact/comparisons.ts';
import { comparedAsText, exactSql } from './exact/rewrite.ts';
import { type FailingRow, failingRows, mayBeRowFault } from './failing-rows.ts';
import { fromPassThrough, passThroughType, toPassThrough } from './pass-through.ts';
import { simpleFilter } from './simple-filter.ts';
import { type QueryOptions, type SqlInputs, sqlInputs } from './sql-inputs.ts';
import { bracketed, isWord, mentioned, tokensOf } from './sql-text.ts';

export interface Steps {
  inputs: SqlInputs;
  computed: Column[];
  /** For each computed column, the places among the inputs of those that it is made from. */
  origins: number[][];
  /** `expression AS name`, for each computed column. */
  expressions: string[];
  /** Empty, or the WHERE clause. */
  where: string;
  /** Set in its place where a simple filter is the only step, so that the engine is not needed. */
  condition?: Condition;
  orderBy: string[];
  /** True when a row's values depend on other rows. */
  acrossRows: boolean;
  /** True then, and when the rows are sorted. */
  needsAllRows: boolean;
  mapping?: MappingSpec;
  /** What typing the inputs has done to them. */
  counts: ConversionCounts;
  /** As in `ReadOptions`. */
  maxRejects?: number;
}

/** Numbers the rows that go into the engine. */
const POSITION: Column = { name: '_sluice_position', type: { kind: 'Float64' } };

const ACROSS_ROWS = /^(over|rowNumberInAllBlocks|rowNumberInBlock|neighbor|running[A-Z]\w+)$/i;

/** Whether a row's values depend on other rows. */
export const isAcrossRows = (sql: string): boolean => tokensOf(sql).some((token) => isWord(token, ACROSS_ROWS));

export function columnsNamed(names: string[], columns: Column[], role: string): Column[] {
  const byName = new Map(columns.map((column) => [column.name, column]));
  return names.map((name) => {
    const column = byName.get(name);
    if (column) return column;
    const hint = `Its columns are ${listNames([...byName.keys()])}.`;
    throw new SluiceError('column_mismatch', `The source has no column "${name}" to ${role}.`, hint, { column: name });
  });
}

/** All the SQL of a shape, to be searched for names. */
export function shapeSql({ computed = [], filter = '', orderBy = [] }: Shape): string {
  return [
    ...computed.map(({ expression }) => expression),
    filter,
    ...orderBy.map(({ column }) => quoteChName(column)),
  ].join('\n;');
}

/** A query of these expressions over the columns, without rows. The subquery hides `_file` and its like, which would be a scratch file's. */
export function emptyQuery(selected: string[], where: string, columns: Column[]): EngineQuery {
  return {
    sql: `SELECT ${[POSITION.name, ...selected].join(', ')} FROM (SELECT * FROM {input:Table}) ${where}`,
    tables: { input: streamedTable([POSITION, ...columns]) },
    settings: QUERY_SETTINGS,
  };
}

function sortKey({ name, type }: Column, descending = false): string {
  const [sql, direction] = [quoteChName(name), descending ? 'DESC' : 'ASC'];
  return `${exactOrder({ sql, type }, direction) ?? sql} ${direction}`;
}

/** An expression may read inputs by way of other computed columns. */
function originsOf(wanted: NonNullable<Shape['computed']>, inputs: Column[]): number[][] {
  return wanted.map((column) => {
    const reached = new Set([column]);
    for (const { expression } of reached) for (const other of mentioned(expression, wanted)) reached.add(other);
    const sql = [...reached].map(({ expression }) => expression).join('\n;');
    return mentioned(sql, inputs).map((input) => inputs.indexOf(input));
  });
}

export const onlyFilters = ({ computed, orderBy }: Shape): boolean => !computed?.length && !orderBy?.length;

const NO_SQL = {
  computed: [],
  origins: [],
  expressions: [],
  where: '',
  orderBy: [],
  acrossRows: false,
  needsAllRows: false,
};

export async function planSteps(
  shape: Shape,
  source: Source,
  options: QueryOptions,
  context: EngineContext,
): Promise<Steps> {
  const { computed: wanted = [], filter, orderBy = [] } = shape;
  const sql = shapeSql(shape);
  const aliases = wanted.map(({ name }) => name);
  const inputs = await sqlInputs(source, mentioned(sql, source.description.columns), sql, options, aliases);
  const common = { inputs, mapping: options.mapping, counts: new ConversionCounts() };
  const comparable = inputs.columns.filter((column) => !inputs.asText.includes(column));
  const condition = filter && onlyFilters(shape) && !namesEngine(context) && simpleFilter(filter, comparable);
  if (condition) return { ...common, ...NO_SQL, condition };
  const clausesOf = (parts: string[]): [expressions: string[], where: string] => [
    wanted.map(({ name }, at) => `${parts[at]} AS ${quoteChName(name)}`),
    filter ? `WHERE ${parts.at(-1)}` : '',
  ];
  const written = [...wanted.map(({ expression }) => expression), ...(filter ? [filter] : [])].map(bracketed);
  const queryOf = (parts: string[]): EngineQuery => emptyQuery(...clausesOf(parts), inputs.columns);
  const [expressions, where] = clausesOf((await exactSql(written, queryOf, context, inputs.asText)).parts);
  const [, ...computed] =
    wanted.length === 0
      ? []
      : await resultColumns(
          (retyped) => emptyQuery(expressions, where, inputs.columns.map(retyped)),
          inputs.columns,
          context,
        );
  const keys = columnsNamed(
    orderBy.map(({ column }) => column),
    [...source.description.columns, ...inputs.columns, ...computed],
    'sort by',
  );
  const unordered = keys.find((key) => inputs.asText.includes(key));
  if (unordered) throw comparedAsText(unordered);
  const acrossRows = isAcrossRows(sql);
  return {
    ...common,
    computed,
    origins: originsOf(wanted, inputs.columns),
    expressions,
    where,
    orderBy: keys.map((key, at) => sortKey(key, orderBy[at]!.descending)),
    acrossRows,
    needsAllRows: orderBy.length > 0 || acrossRows,
  };
}

/** A query has a cost of its own, so each takes twice as many blocks as the last, up to these. */
const BATCH_ROWS = 1 << 18;
const BATCH_BYTES = 32 << 20;

function range(first: number, length: number): Float64Array {
  const values = new Float64Array(length);
  for (let row = 0; row < length; row++) values[row] = first + row;
  return values;
}

/** The steps over a table of `POSITION`, the `carried` columns and the inputs. Without one, it serves to explain them. */
export function stepsQuery(
  { inputs, expressions, where, orderBy }: Steps,
  input = streamedTable([POSITION, ...inputs.columns]),
  carried: Column[] = [],
): EngineQuery {
  const selected = [...expressions, POSITION.name, ...carried.map(({ name }) => name)].join(', ');
  const sql = `SELECT ${selected} FROM {input:Table} ${where} ORDER BY ${[...orderBy, POSITION.name].join(', ')}`;
  return { sql, tables: { input }, settings: QUERY_SETTINGS };
}

async function* batchesOf(blocks: AsyncIterable<Block>): AsyncGenerator<Block[]> {
  let batch: Block[] = [];
  let [rows, bytes, wanted] = [0, 0, 1];
  for await (const block of blocks) {
    batch.push(block);
    rows += block.rows;
    bytes += estimateBytes(block);
    if (batch.length < wanted && rows < BATCH_ROWS && bytes < BATCH_BYTES) continue;
    yield batch;
    [batch, rows, bytes, wanted] = [[], 0, 0, batch.length * 2];
  }
  if (batch.length > 0) yield batch;
}

/** For each computed column, the rows whose records lack a column that it is made from. */
function lackingRows({ vectors, rows }: Block, { origins }: Steps): (Uint8Array | null)[] {
  return origins.map((places) => {
    const masks = places.flatMap((place) => vectors[place]!.absent ?? []);
    if (masks.length === 0) return null;
    return masks.reduce((all, mask) => all.map((lacks, row) => lacks | mask[row]!), new Uint8Array(rows));
  });
}

/** A computed value is absent where it is NULL for lack of an input. */
function absentWhere(vector: Vector, lacks: Uint8Array | null): Vector {
  const absent = lacks && vector.nulls?.map((isNull, row) => isNull && lacks[row]!);
  return absent ? withAbsent(vector, absent) : vector;
}

/** For blocks of the inputs, the engine gives the computed values and the positions of the rows that stay. */
async function runSteps(typed: Block[], steps: Steps, context: EngineContext): Promise<Block[]> {
  let position = 0;
  const numbered = typed.map(({ rows, vectors }) => {
    position += rows;
    return { rows, vectors: [numberVector(range(position - rows, rows)), ...vectors] };
  });
  const query = stepsQuery(steps, streamedTable([POSITION, ...steps.inputs.columns], numbered));
  return Array.fromAsync((await context.engine()).query(query, context));
}

/** Moves the failing rows, as the file had them, to the block's malformed ones. */
function setAside(block: Block, failing: FailingRow[] = []): Block {
  if (failing.length === 0) return block;
  const gone = new Set(failing.map(({ row }) => row));
  const malformed = failing.map(({ row, error }) => ({
    error: reportOf(error),
    text: error.details?.value ?? '',
    cells: sliceRows(block, row, row + 1),
  }));
  const kept = range(0, block.rows).filter((row) => !gone.has(row));
  return { ...selectRows(block, kept), malformed: [...(block.malformed ?? []), ...malformed] };
}

interface EvaluatedBatch {
  batch: Block[];
  /** The same rows, as the expressions read them. */
  typed: Block[];
  results: Block[];
}

/** A row whose expressions fail ends the read, unless the job takes rejects. */
async function* evaluateBatches(
  blocks: AsyncIterable<Block>,
  steps: Steps,
  context: EngineContext,
): AsyncGenerator<EvaluatedBatch> {
  const readInputs = steps.inputs.reader(steps.counts);
  const run = (typed: Block[]): Promise<Block[]> => runSteps(typed, steps, context);
  const { maxRejects } = steps;
  let rejected = 0;
  for await (const batch of batchesOf(blocks)) {
    const typed = batch.map(readInputs);
    const results = await run(typed).catch((error: unknown) =>
      mayBeRowFault(error) ? undefined : Promise.reject(error),
    );
    if (results) {
      yield { batch, typed, results };
      continue;
    }
    const failing: FailingRow[] = [];
    for await (const found of failingRows(typed, run)) {
      if (maxRejects === undefined) throw found.error;
      if (++rejected > maxRejects) throw tooManyRejects(maxRejects, reportOf(found.error));
      failing.push(found);
    }
    const byBlock = Map.groupBy(failing, ({ block }) => block);
    const without = (all: Block[]): Block[] => all.map((block, at) => setAside(block, byBlock.get(at)));
    const rest = without(typed);
    yield { batch: without(batch), typed: rest, results: await run(rest) };
  }
}

/** The blocks as they were, with the rows whose expressions fail set aside. */
async function* passingRows(blocks: AsyncIterable<Block>, steps: Steps, context: EngineContext): AsyncGenerator<Block> {
  const trial = { ...steps, orderBy: [], counts: new ConversionCounts() };
  for await (const { batch } of evaluateBatches(blocks, trial, context)) yield* batch;
}

/** The engine sees only the columns that the expressions read, and gives the positions of the rows that stay. */
async function* applyRowByRow(
  blocks: AsyncIterable<Block>,
  steps: Steps,
  context: EngineContext,
): AsyncGenerator<Block> {
  const { computed } = steps;
  const joined = memoized((own: Column[]) => [...own, ...computed]);
  const join = (block: Block, rows: ArrayLike<number>, values: Vector[]): Block => {
    const kept = selectRows(block, rows);
    return { ...kept, columns: joined(block.columns), vectors: [...kept.vectors, ...values] };
  };
  const noValues = computed.map(({ type }) => nullVector(type, 0));
  for await (const { batch, typed, results } of evaluateBatches(blocks, steps, context)) {
    const firsts = [0];
    for (const { rows } of batch) firsts.push(firsts.at(-1)! + rows);
    const positions = results.map(({ vectors }) => numbersOf(vectors[computed.length]!));
    for (const [index, block] of batch.entries()) {
      const lacking = lackingRows(typed[index]!, steps);
      let rest = block;
      for (const [at, result] of results.entries()) {
        const from = positions[at]!.findIndex((position) => position >= firsts[index]!);
        const to = positions[at]!.findLastIndex((position) => position < firsts[index + 1]!) + 1;
        if (from < 0 || to <= from) continue;
        const rows = positions[at]!.subarray(from, to).map((position) => position - firsts[index]!);
        const values = computed.map(({ type }, column) => {
          const lacks = lacking[column];
          const vector = selectValues(result.vectors[column]!, type, range(from, to - from));
          return absentWhere(vector, lacks ? Uint8Array.from(rows, (row) => lacks[row]!) : null);
        });
        yield join(rest, rows, values);
        rest = { ...block, malformed: undefined, origin: block.origin && { ...block.origin, bytes: 0 } };
      }
      // A block that loses all of its rows still counts as read, and may have malformed ones to report.
      if (rest === block) yield join(block, [], noValues);
    }
  }
}

async function* applyCondition(
  blocks: AsyncIterable<Block>,
  condition: Condition,
  steps: Steps,
): AsyncGenerator<Block> {
  const readInputs = steps.inputs.reader(steps.counts);
  for await (const block of blocks) {
    const kept = rowsWhere(block.rows, rowTest(condition, readInputs(block)));
    yield kept.length < block.rows ? selectRows(block, kept) : block;
  }
}

const ROW: Column = { name: '_sluice_row', type: POSITION.type };
const LINE: Column = { name: '_sluice_line', type: POSITION.type };

/** Every row goes through the engine, which also carries the `kept` columns of the source. */
async function* applyToAllRows(
  blocks: AsyncIterable<Block>,
  source: Source,
  kept: Column[],
  steps: Steps,
  limit: number | undefined,
  context: EngineContext,
): AsyncGenerator<Block> {
  const { computed, inputs, mapping } = steps;
  const types = [...computed.map((): ChType => ({ kind: 'Bool' })), ...kept.map(({ type }) => passThroughType(type))];
  const carried = [ROW, LINE, ...types.map((type, index) => ({ name: `_sluice_${index}`, type }))];
  const readInputs = inputs.reader(steps.counts);
  const unchanged = kept.map((column) => ({ from: column, to: column, allowLoss: false }));
  const readKept = blockConverter(unchanged, mapping).convert;
  const malformed: MalformedRow[] = [];
  const mayReject = steps.maxRejects !== undefined && !steps.acrossRows;
  let hasLines = false;

  async function* numbered(): AsyncGenerator<InputBlock> {
    let position = 0;
    for await (const block of mayReject ? passingRows(blocks, steps, context) : blocks) {
      const { origin, rows } = block;
      const places = [
        range(position, rows),
        origin?.rowNumbers ?? range(origin?.firstRow ?? 1, rows),
        origin?.lines ?? new Float64Array(rows),
      ];
      const passed = readKept(block).vectors.map((vector, index) => toPassThrough(vector, kept[index]!));
      const read = readInputs(block);
      const lacking = lackingRows(read, steps).map(
        (lacks) => new Vector(rows, { bytes: lacks ? Buffer.from(lacks) : Buffer.alloc(rows) }),
      );
      for (const row of block.malformed ?? []) malformed.push(row);
      hasLines ||= origin?.lines !== undefined;
      position += rows;
      yield { rows, vectors: [...places.map(numberVector), ...lacking, ...passed, ...read.vectors] };
    }
  }

  const input = await spooledTable([POSITION, ...carried, ...inputs.columns], numbered(), context);
  const { files } = source.description;
  const columns = [...kept, ...computed];
  if (malformed.length > 0)
    yield { columns, vectors: columns.map(({ type }) => nullVector(type, 0)), rows: 0, malformed };
  let firstRow = 1;
  const query = limited(stepsQuery(steps, input, carried), limit);
  for await (const { vectors, rows } of (await context.engine()).query(query, context)) {
    const [, rowNumbers, lines, ...passed] = vectors.slice(computed.length);
    const lacking = passed.splice(0, computed.length);
    const place =
      files.length === 1
        ? { file: files[0]!.url, rowNumbers: numbersOf(rowNumbers!), lines: hasLines ? numbersOf(lines!) : undefined }
        : { file: 'the sorted rows' };
    const values = [
      ...passed.map((vector, index) => fromPassThrough(vector, kept[index]!)),
      ...lacking.map(({ bytes }, index) => absentWhere(vectors[index]!, bytes.includes(1) ? bytes : null)),
    ];
    yield { columns, vectors: values, rows, origin: { ...place, firstRow, bytes: 0 } };
    firstRow += rows;
  }
}

/** The computed columns come last, even after one that they replace. `read` gives the source's blocks, and may be called again. */
export async function* applySteps(
  read: () => AsyncIterable<Block>,
  { source, kept }: { source: Source; kept: Column[] },
  steps: Steps,
  limit: number | undefined,
  context: EngineContext,
): AsyncGenerator<Block> {
  if (steps.condition) return yield* applyCondition(read(), steps.condition, steps);
  if (!steps.needsAllRows) return yield* applyRowByRow(read(), steps, context);
  try {
    yield* applyToAllRows(read(), source, kept, steps, limit, context);
  } catch (error) {
    // Without the sort the same value fails, and its row is known.
    if (mayBeRowFault(error) && error.details?.row === undefined && !steps.acrossRows)
      for await (const _ of applyRowByRow(read(), { ...steps, orderBy: [] }, context));
    throw error;
  }
}
