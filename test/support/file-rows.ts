import { fileURLToPath } from 'node:url';
import { previewRows } from '../../core/codec/print/preview.ts';
import { isNativeInstalled } from '../../core/engine/local.ts';
import { openFiles } from '../../core/formats/open-files.ts';

const engine = process.env.SLUICE_ENGINE ?? 'auto';
export const onNative = engine === 'native' || (engine === 'auto' && isNativeInstalled());

/** Makes the engine read even a small Parquet file. */
export const BY_ENGINE = { resources: { engine: onNative ? 'native' : 'wasm' } };

export const formatFixture = (name) => fileURLToPath(new URL(`../fixtures/formats/${name}`, import.meta.url));

export async function rowsIn(blocks) {
  const rows = [];
  for await (const block of blocks) rows.push(...previewRows(block));
  return rows;
}

/** Gives functions that open files, and that read them into rows of text, without a database. */
export function fileReader(newContext) {
  const open = (locations, { context, ...options } = {}) =>
    openFiles({ kind: 'files', locations: [locations].flat(), ...options }, newContext(context));
  return { open, read: async (locations, options?) => rowsIn((await open(locations, options)).blocks()) };
}

/** Gives a function that lists a table's columns as `name type`. */
export function columnLister(db) {
  const sql = `SELECT attname || ' ' || format_type(atttypid, atttypmod) FROM pg_attribute
    WHERE attrelid = $1::regclass AND attnum > 0 ORDER BY attnum`;
  return async (table) => (await db.rows(sql, [table])).flat();
}
