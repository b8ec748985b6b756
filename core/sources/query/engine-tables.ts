/** The tables of rows that Sluice gives the engine, and the columns that it takes back. */

import type { Block } from '../../codec/block.ts';
import { writeNative } from '../../codec/native.ts';
import { Vector } from '../../codec/vector.ts';
import {
  type EngineContext,
  type EngineQuery,
  type EngineSettings,
  type EngineTable,
  queryText,
} from '../../engine/engine.ts';
import { collectGarbage } from '../../engine/garbage.ts';
import { withNullability } from '../../mapping/column-choices.ts';
import { fromEngineType, toEngineType } from '../../mapping/engine-types.ts';
import { holds, itemOf, mapDeep } from '../../model/ch-nesting.ts';
import { bareType, type ChType, isNullable } from '../../model/ch-type.ts';
import { parseChType, printChType, printStructure } from '../../model/ch-type-text.ts';
import type { Column } from '../../model/column.ts';
import type { TaskContext } from '../../model/context.ts';
import { codeOf } from '../../model/errors.ts';
import { spool } from '../../stores/local.ts';
import { withMeanings } from './meanings.ts';

export const QUERY_SETTINGS: EngineSettings = {
  // A row without a partner would get zeros and empty strings.
  join_use_nulls: 1,
  date_time_overflow_behavior: 'throw',
  // Lets a filter spell a timestamp as ISO 8601 does, with its zone.
  cast_string_to_date_time_mode: 'best_effort',
  flatten_nested: 0,
  // A cast of NULL is NULL.
  cast_keep_nullable: 1,
  // JSON_VALUE would give the empty string for a key that is missing.
  function_json_value_return_type_allow_nullable: 1,
  // The first day of a month before 1970 would wrap.
  enable_extended_results_for_datetime_functions: 1,
};

export function limited(query: EngineQuery, limit: number | undefined): EngineQuery {
  return limit === undefined ? query : { ...query, sql: `${query.sql} LIMIT ${limit}` };
}

/** Rows on their way into the engine. */
export type InputBlock = Pick<Block, 'vectors' | 'rows'>;
type InputBlocks = AsyncIterable<InputBlock> | Iterable<InputBlock>;

export function engineColumns(columns: Column[]): Column[] {
  return columns.map(({ name, type }) => ({ name, type: toEngineType(type) }));
}

/** The Float64 values of a column of Sluice's own, such as row numbers. */
export function numberVector(values: Float64Array): Vector {
  return new Vector(values.length, { bytes: Buffer.from(values.buffer, values.byteOffset, values.byteLength) });
}

export function numbersOf({ length, view }: Vector): Float64Array {
  const values = new Float64Array(length);
  for (let row = 0; row < length; row++) values[row] = view.getFloat64(row * 8, true);
  return values;
}

async function* nativeBytes(columns: Column[], blocks: InputBlocks): AsyncGenerator<Buffer> {
  for await (const { vectors, rows } of blocks) if (rows > 0) yield writeNative({ columns, vectors, rows });
}

/** A table that the engine can read once. Without rows, it serves to describe or explain a query. */
export function streamedTable(given: Column[], blocks: InputBlocks = []): EngineTable {
  const columns = engineColumns(given);
  return { kind: 'stream', format: 'Native', structure: printStructure(columns), bytes: nativeBytes(columns, blocks) };
}

const LARGE_TABLE = 64 << 20;

/** A table in a scratch file. The engine can read it often, and need not run beside a query that makes the rows. */
export async function spooledTable(given: Column[], blocks: InputBlocks, context: TaskContext): Promise<EngineTable> {
  const columns = engineColumns(given);
  const file = await spool('the rows of a query', nativeBytes(columns, blocks), context);
  // While the engine grows, this thread only waits, and so would keep all that the reading has left.
  if (file.size > LARGE_TABLE) collectGarbage();
  return file.size === 0
    ? streamedTable(given)
    : { kind: 'file', file, format: 'Native', structure: printStructure(columns) };
}

/**
 * A result column that has the name and type of an input keeps what its file said of it. A column without
 * an alias is named after its expression, and so by the SQL as it was `written`.
 */
async function describeQuery(
  query: EngineQuery,
  inputs: Column[],
  context: EngineContext,
  written = query.sql,
): Promise<Column[]> {
  const byName = new Map(inputs.map((column) => [column.name, column]));
  const describe = (sql: string): Promise<(string | null)[][]> =>
    queryText(context, { ...query, sql: `DESCRIBE (${sql})` });
  const rows = await describe(query.sql).catch(async (error: unknown) => {
    // A mistake is best told in the user's own words.
    if (codeOf(error) === 'engine_error' && written !== query.sql) await describe(written);
    throw error;
  });
  // The engine refuses some SQL that is valid once it is rewritten, such as `toInt32OrNull` of a number.
  const named = written === query.sql ? rows : await describe(written).catch(() => rows);
  return rows.map(([, spelledType], at) => {
    const name = named[at]?.[0] ?? '';
    const type = parseChType(spelledType ?? '');
    const input = byName.get(name) ?? byName.get(name.slice(name.indexOf('.') + 1));
    const isKept = input && printChType(bareType(toEngineType(input.type))) === printChType(bareType(type));
    if (!isKept) return { name, type: fromEngineType(type) };
    const mayBeNull = isNullable(type) || (itemOf(type) !== undefined && isNullable(input.type));
    return { name, type: withNullability(bareType(input.type), mayBeNull), reason: input.reason, text: input.text };
  });
}

const isDecimal = ({ kind }: ChType): boolean => kind === 'Decimal';

/** The column as it would be had its values been longer. */
function lengthened(column: Column): Column {
  const longer = (part: ChType): ChType =>
    part.kind === 'Decimal' ? { ...part, precision: 76, scale: part.scale + 1 } : part;
  return column.measuredScale ? { ...column, type: mapDeep(column.type, longer) } : column;
}

/**
 * The columns of the query that `queryOver` makes of the inputs, without rows. A decimal's scale counts as measured
 * if longer inputs give it another type. A cast fixes the scale, so it is left alone.
 */
export async function resultColumns(
  queryOver: (retyped: (input: Column) => Column) => EngineQuery,
  inputs: Column[],
  context: EngineContext,
  written?: string,
): Promise<Column[]> {
  const query = queryOver((input) => input);
  const result = await withMeanings(
    await describeQuery(query, inputs, context, written),
    inputs,
    (retyped, rewrite) => {
      const probe = queryOver(retyped);
      // An outer join's NULLs say nothing of where a value comes from.
      const settings = { ...probe.settings, join_use_nulls: 0 };
      return describeQuery({ ...probe, sql: rewrite(probe.sql), settings }, [], context).then(
        (columns) => columns.map(({ type }) => type),
        () => undefined,
      );
    },
  );
  if (!inputs.some((input) => input.measuredScale) || !result.some(({ type }) => holds(type, isDecimal))) return result;
  // The engine refuses a scale that has grown past its largest.
  const other = await describeQuery(queryOver(lengthened), inputs, context).catch(() => undefined);
  return result.map((column, at) => {
    const isFixed = other && printChType(other[at]!.type) === printChType(column.type);
    return !isFixed && holds(column.type, isDecimal) ? { ...column, measuredScale: true } : column;
  });
}
