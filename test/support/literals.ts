import { runJob } from '../../core/transfer/run.ts';

/** A source of the columns `n`, which counts from 1, and `v`, which has each ClickHouse literal as `type`. */
export function literalSource(type, literals) {
  const rows = literals.map((literal, index) => `SELECT toInt32(${index + 1}) AS n, CAST(${literal} AS ${type}) AS v`);
  return { kind: 'query', sql: `SELECT * FROM (${rows.join(' UNION ALL ')}) ORDER BY n` };
}

/**
 * Gives a function that loads a source of the columns `n` and `v` into a table of its own, where `v`
 * is of `column`'s type or, without one, of the default type. It answers with `v` as PostgreSQL prints it.
 */
export function columnLoader({ url, rows }, newContext) {
  let tables = 0;
  return async (source, column?, { target = {}, ...job } = {}) => {
    const table = `loaded_${++tables}`;
    if (column) await rows(`CREATE TABLE ${table} (n integer, v ${column})`);
    const mode = column ? 'append' : 'create';
    const result = await runJob(
      { version: 1, source, target: { kind: 'table', db: url, table, mode, ...target }, ...job },
      newContext(),
    );
    const [[type]] = await rows(
      `SELECT format_type(atttypid, atttypmod) FROM pg_attribute WHERE attrelid = '${table}'::regclass AND attname = 'v'`,
    );
    return { ...result, type, values: (await rows(`SELECT v FROM ${table} ORDER BY n`)).flat() };
  };
}
