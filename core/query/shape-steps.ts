import type { Block, MalformedRow } from '../codec/block.ts';
import { selectRows, selectValues } from '../codec/select.ts';
import type { Vector } from '../codec/vector.ts';
import { weightOf } from '../codec/weight.ts';
import type { EngineContext } from '../engine/engine.ts';
import { nullVector } from '../formats/null-vector.ts';
import { memoized } from '../model/cached.ts';
import type { Column } from '../model/column.ts';
import { conformer } from './conform.ts';
import { QUERY_SETTINGS } from './engine-types.ts';
import { numbersOf, numberVector, spooledTable, streamedTable } from './inputs.ts';
import { seal, sealedType, unseal } from './sealed.ts';
import { POSITION, type ShapePlan, type Steps } from './shape-plan.ts';

/** A query has a cost of its own, so each takes twice as many blocks as the last, up to these. */
const BATCH_ROWS = 1 << 18;
const BATCH_BYTES = 32 << 20;

function counting(first: number, length: number): Float64Array {
  const values = new Float64Array(length);
  for (let row = 0; row < length; row++) values[row] = first + row;
  return values;
}

export function stepsSql({ expressions, where, orderBy }: Steps, carried: Column[] = [], limit?: number): string {
  const selected = [...expressions, POSITION.name, ...carried.map(({ name }) => name)];
  const order = [...orderBy, POSITION.name].join(', ');
  return `SELECT ${selected.join(', ')} FROM {input:Table} ${where} ORDER BY ${order}${limit === undefined ? '' : ` LIMIT ${limit}`}`;
}

async function* batchesOf(blocks: AsyncIterable<Block>): AsyncGenerator<Block[]> {
  let batch: Block[] = [];
  let [rows, bytes, wanted] = [0, 0, 1];
  for await (const block of blocks) {
    batch.push(block);
    rows += block.rows;
    bytes += weightOf(block);
    if (batch.length < wanted && rows < BATCH_ROWS && bytes < BATCH_BYTES) continue;
    yield batch;
    [batch, rows, bytes, wanted] = [[], 0, 0, batch.length * 2];
  }
  if (batch.length > 0) yield batch;
}

/** Adds the computed columns after a block's own, without those that they replace. */
function joiner({ computed }: Steps): (block: Block, values: Vector[]) => Block {
  const replaced = new Set(computed.map(({ name }) => name));
  const joined = memoized((own: Column[]) => [...own.filter(({ name }) => !replaced.has(name)), ...computed]);
  return (block, values) => {
    const kept = block.vectors.filter((_, index) => !replaced.has(block.columns[index]!.name));
    return { ...block, columns: joined(block.columns), vectors: [...kept, ...values] };
  };
}

/** The engine sees only the columns that the expressions read, and answers with the rows that stay. */
export async function* applyRowByRow(
  blocks: AsyncIterable<Block>,
  steps: Steps,
  context: EngineContext,
): AsyncGenerator<Block> {
  const { computed, inputs } = steps;
  const conform = conformer(inputs, steps.mapping, steps.changes);
  const join = joiner(steps);
  for await (const batch of batchesOf(blocks)) {
    const firsts = [0];
    const fed = batch.map((block) => {
      firsts.push(firsts.at(-1)! + block.rows);
      return {
        rows: block.rows,
        vectors: [numberVector(counting(firsts.at(-2)!, block.rows)), ...steps.guard(conform(block)).vectors],
      };
    });
    const query = {
      sql: stepsSql(steps),
      tables: { input: streamedTable([POSITION, ...inputs], fed) },
      settings: QUERY_SETTINGS,
    };
    const answers = await Array.fromAsync((await context.engine()).query(query, context));
    const positions = answers.map(({ vectors }) => numbersOf(vectors[computed.length]!));
    for (const [index, block] of batch.entries()) {
      let rest = block;
      for (const [at, answer] of answers.entries()) {
        const from = positions[at]!.findIndex((position) => position >= firsts[index]!);
        const to = positions[at]!.findLastIndex((position) => position < firsts[index + 1]!) + 1;
        if (from < 0 || to <= from) continue;
        const rows = positions[at]!.subarray(from, to).map((position) => position - firsts[index]!);
        const values = computed.map(({ type }, column) =>
          selectValues(answer.vectors[column]!, type, counting(from, to - from)),
        );
        yield join(selectRows(rest, rows), values);
        rest = { ...block, malformed: undefined, origin: block.origin && { ...block.origin, bytes: 0 } };
      }
      // A block that loses all of its rows still counts as read, and may have malformed ones to report.
      if (rest === block)
        yield join(
          selectRows(block, []),
          computed.map(({ type }) => nullVector(type, 0)),
        );
    }
  }
}

const ROW: Column = { name: '_sluice_row', type: POSITION.type };
const LINE: Column = { name: '_sluice_line', type: POSITION.type };

/** Every row goes through the engine, with the source's own columns sealed. */
export async function* applyToAllRows(
  blocks: AsyncIterable<Block>,
  { source, kept }: ShapePlan,
  steps: Steps,
  limit: number | undefined,
  context: EngineContext,
): AsyncGenerator<Block> {
  const { computed, inputs, mapping } = steps;
  const carried = [ROW, LINE, ...kept.map(({ type }, index) => ({ name: `_sluice_${index}`, type: sealedType(type) }))];
  const [typed, own] = [conformer(inputs, mapping, steps.changes), conformer(kept, mapping)];
  const malformed: MalformedRow[] = [];
  let hasLines = false;

  async function* fed(): AsyncGenerator<Pick<Block, 'vectors' | 'rows'>> {
    let position = 0;
    for await (const block of blocks) {
      const { origin, rows } = block;
      const places = [
        counting(position, rows),
        origin?.rowNumbers ?? counting(origin?.firstRow ?? 1, rows),
        origin?.lines ?? new Float64Array(rows),
      ];
      const sealed = own(block).vectors.map((vector, index) => seal(vector, kept[index]!));
      for (const row of block.malformed ?? []) malformed.push(row);
      hasLines ||= origin?.lines !== undefined;
      position += rows;
      yield { rows, vectors: [...places.map(numberVector), ...sealed, ...steps.guard(typed(block)).vectors] };
    }
  }

  const input = await spooledTable([POSITION, ...carried, ...inputs], fed(), context);
  const { files } = source.description;
  const columns = [...kept, ...computed];
  if (malformed.length > 0)
    yield { columns, vectors: columns.map(({ type }) => nullVector(type, 0)), rows: 0, malformed };
  let firstRow = 1;
  const query = { sql: stepsSql(steps, carried, limit), tables: { input }, settings: QUERY_SETTINGS };
  for await (const { vectors, rows } of (await context.engine()).query(query, context)) {
    const [, rowNumbers, lines, ...sealed] = vectors.slice(computed.length);
    const place =
      files.length === 1
        ? { file: files[0]!.url, rowNumbers: numbersOf(rowNumbers!), lines: hasLines ? numbersOf(lines!) : undefined }
        : { file: 'the sorted rows' };
    const values = [
      ...sealed.map((vector, index) => unseal(vector, kept[index]!)),
      ...vectors.slice(0, computed.length),
    ];
    yield { columns, vectors: values, rows, origin: { ...place, firstRow, bytes: 0 } };
    firstRow += rows;
  }
}
