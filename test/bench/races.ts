/** The kinds of race. A race has Sluice's command, a peer's, a reset before each, and a digest of what each made. */
import { rmSync, statSync } from 'node:fs';
import { duckdb } from '../support/duckdb.ts';
import { duck, duckIntoPsql, psql, sluice } from './commands.ts';
import { definitionOf, TABLES } from './data.ts';

const DUCK_TYPES = { jsonb: 'JSON', int8range: 'TEXT', tsvector: 'TEXT' };

/** Inference may choose a wider type than the peer is told, so values are compared as the table's types. */
export function digestOf(bench, typed, from = 't') {
  const columns = typed.map(([name, type]) => `${name}::${type}`);
  return async () =>
    String(
      await bench
        .sql(`SELECT count(*), sum(hash_record_extended(ROW(${columns}), 0)::numeric) FROM ${from}`)
        .catch(() =>
          bench.sql(`SELECT count(*), sum(hashtextextended(ROW(${columns})::text, 0)::numeric) FROM ${from}`),
        ),
    );
}

export const tableDigest = (bench, table) => digestOf(bench, TABLES[table]);

export const remove = (path) => () => rmSync(path, { recursive: true, force: true });

/** An import into the table `t`, which exists beforehand if `existing` gives its constraints. */
export function importRace(bench, { table, path, existing, flags = '', peer = duckIntoPsql(table, `'${path}'`) }) {
  const create = `CREATE TABLE t (${definitionOf(table)}${existing ?? ''})`;
  const isNew = existing === undefined;
  return {
    reset: () => bench.shell(psql('DROP TABLE IF EXISTS t CASCADE', ...(isNew ? [] : [create]))),
    sluice: sluice(`import '${path}' --table t ${isNew ? '' : '--mode append'} ${flags}`),
    peer: peer(isNew ? [create] : []),
    digest: tableDigest(bench, table),
  };
}

export const psqlCopy = (from) => (before) => psql(...before, `\\copy t FROM ${from}`);

const duckTypes = (table) =>
  TABLES[table].map(([name, type]) => [name, type.endsWith('[]') ? 'TEXT' : (DUCK_TYPES[type] ?? type)]);

function csvColumns(table) {
  const columns = duckTypes(table).map(([name, type]) => `'${name}': '${type}'`);
  return `columns = {${columns}}, auto_detect = false, max_line_size = ${table === 'huge' ? 8e6 : 2e6}`;
}

/** `to` is the target of DuckDB's COPY, with its options. */
export function psqlIntoDuck(table, source, to) {
  const write = duck(`COPY (FROM read_csv('/dev/stdin', ${csvColumns(table)})) TO ${to}`);
  return `${psql(`\\copy ${source} TO pstdout CSV`)} | ${write}`;
}

export function fileDigest(table, from) {
  const columns = duckTypes(table).map(([name, type]) => `${name}::${type}`);
  return async () => String(await duckdb(`SELECT count(*), sum(hash(${columns})) FROM ${from}`));
}

export async function exportRace(bench, { table, rows, extension }) {
  const source = await bench.table(table, rows);
  const path = bench.output(`out.${extension}`);
  const isCsv = extension === 'csv';
  return {
    reset: remove(path),
    sluice: sluice(`export '${path}' --table ${source}`),
    peer: isCsv
      ? psql(`\\copy ${source} TO '${path}' CSV HEADER`)
      : psqlIntoDuck(table, source, `'${path}' (FORMAT parquet)`),
    digest: fileDigest(table, isCsv ? `read_csv('${path}', header = true, ${csvColumns(table)})` : `'${path}'`),
    size: () => statSync(path).size,
  };
}
