import type { EngineContext, EngineQuery } from './engine.ts';

/** A small result as text. Every selected column must be a String, or Nullable of one. */
export async function queryText(context: EngineContext, query: EngineQuery): Promise<(string | null)[][]> {
  const engine = await context.engine();
  const rows: (string | null)[][] = [];
  for await (const block of engine.query(query, context)) {
    for (let row = 0; row < block.rows; row++) {
      rows.push(block.vectors.map((vector) => (vector.isNull(row) ? null : vector.text(row))));
    }
  }
  return rows;
}
