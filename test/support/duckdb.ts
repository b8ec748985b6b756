import { DuckDBInstance } from '@duckdb/node-api';

async function openDuckDb() {
  const instance = await DuckDBInstance.create(':memory:', { autoinstall_known_extensions: 'false' });
  return instance.connect();
}

let shared: ReturnType<typeof openDuckDb> | undefined;

/** The independent reader. Rows come back as arrays of JSON values, with wide numbers as strings. */
export async function duckdb(sql, values?) {
  shared ??= openDuckDb();
  return (await (await shared).runAndReadAll(sql, values)).getRowsJson();
}
