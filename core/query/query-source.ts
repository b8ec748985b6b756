import type { EngineContext } from '../engine/engine.ts';
import { numbered } from '../formats/numbered.ts';
import type { Source } from '../formats/source.ts';
import { sumChanges } from '../model/result.ts';
import type { QuerySource } from '../model/source-spec.ts';
import { describeResult } from './engine-types.ts';
import { withNamedFiles } from './named-files.ts';
import { bindQuery, openTables, type TableOpener } from './query-tables.ts';
import type { QueryOptions } from './typed-source.ts';

/** The result of ClickHouse SQL over files and database tables. The query runs each time that its rows are read. */
export async function openQuery(
  given: QuerySource,
  open: TableOpener,
  context: EngineContext,
  options: QueryOptions = {},
): Promise<Source> {
  await using opening = new AsyncDisposableStack();
  const spec = withNamedFiles(given);
  const tables = await openTables(spec, open, options, opening);
  const inputs = tables.flatMap(({ source }) => source.description.columns);
  const columns = await describeResult(await bindQuery(spec.sql, tables, context), inputs, context);
  const held = opening.move();
  return {
    description: {
      columns,
      named: true,
      format: 'Query',
      files: tables.flatMap(({ source }) => source.description.files),
    },
    usesEngine: true,
    inputChanges: () => sumChanges(...tables.map(({ source }) => source.inputChanges?.())),
    close: () => held.disposeAsync(),
    async *blocks({ limit } = {}) {
      const query = await bindQuery(spec.sql, tables, context, { withRows: true });
      const sql = limit === undefined ? query.sql : `${query.sql} LIMIT ${limit}`;
      for await (const block of numbered({ ...query, sql }, "the query's result", context)) yield { ...block, columns };
    },
  };
}
