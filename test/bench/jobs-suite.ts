/** The other things that people do, each against what they would type instead. */
import { duckdb } from '../support/duckdb.ts';
import { postgresProgram } from '../support/postgres-server.ts';
import { duck, duckIntoPsql, psql, quoted, sluice } from './commands.ts';
import { definitionOf, RACED_TABLE, TABLES } from './data.ts';
import { fileDigest, importRace, psqlIntoDuck, remove, tableDigest } from './races.ts';

const table = RACED_TABLE;
const DUCK = 'DuckDB into `psql \\copy`';
const TABLE_ROWS = 5000;
export const TABLES_ROWS = 200 * TABLE_ROWS;
const SHEET_ROWS = 200_000;

function job(job, peer, goal, race, more = {}) {
  return { job, peer, target: { native: goal, wasm: goal }, race, throughDoors: true, ...more };
}

const create = (constraints = '') => `CREATE TABLE t (${definitionOf(table)}${constraints})`;

async function copy(bench, rows) {
  const source = await bench.table(table, rows);
  return {
    reset: () => bench.shell(psql('DROP TABLE IF EXISTS t', create())),
    sluice: sluice(`copy --from-db ${bench.url} --from-table ${source} --table t --mode append`),
    peer: `${psql(`\\copy ${source} TO pstdout BINARY`)} | ${psql('\\copy t FROM pstdin BINARY')}`,
    digest: tableDigest(bench, table),
  };
}

/** The peer ends with the statements `after`. */
export async function upsert(bench, rows, after = []) {
  const [source, path] = [await bench.table(table, rows), await bench.file(table, rows, 'csv')];
  const names = TABLES[table].map(([name]) => name);
  const of = (row) => `(${names.map((name) => `${row}.${name}`)})`;
  const merge = `INSERT INTO t SELECT stage.* FROM stage LEFT JOIN t USING (id) WHERE ${of('stage')} IS DISTINCT FROM ${of('t')}
    ON CONFLICT (id) DO UPDATE SET (${names}) = ${of('excluded')}`;
  const fill = [`INSERT INTO t TABLE ${source}`, 'UPDATE t SET quantity = -1 WHERE id % 100 = 0'];
  return {
    reset: () => bench.shell(psql('DROP TABLE IF EXISTS t', create(', PRIMARY KEY (id)'), ...fill, 'VACUUM ANALYZE t')),
    sluice: sluice(`import '${path}' --table t --mode upsert`),
    peer: psql('CREATE TEMP TABLE stage (LIKE t)', `\\copy stage FROM '${path}' CSV HEADER`, merge, ...after),
    digest: tableDigest(bench, table),
  };
}

async function filter(bench, rows) {
  const path = await bench.file(table, rows, 'parquet');
  const peer = duckIntoPsql(table, `'${path}' WHERE quantity < 50`);
  return importRace(bench, { table, path, flags: "--filter 'quantity < 50'", peer });
}

async function partitioned(bench, rows) {
  const source = await bench.table(table, rows);
  const folder = bench.output('parts');
  return {
    reset: remove(folder),
    sluice: sluice(`export '${folder}/' --table ${source} --partition-by status`),
    peer: psqlIntoDuck(table, source, `'${folder}' (FORMAT parquet, PARTITION_BY status)`),
    digest: fileDigest(table, `read_parquet('${folder}/*/*.parquet', hive_partitioning = true)`),
  };
}

async function convert(bench, rows) {
  const [csv, path] = [await bench.file(table, rows, 'csv'), bench.output('out.parquet')];
  return {
    reset: remove(path),
    sluice: sluice(`convert '${csv}' '${path}'`),
    peer: duck(`COPY (FROM '${csv}') TO '${path}' (FORMAT parquet)`),
    // The two infer other types for a column of fractions.
    digest: async () => String(await duckdb(`SELECT count(*), sum(hash(id, email, day, note)) FROM '${path}'`)),
  };
}

async function groupBy(bench, rows) {
  const [parquet, path] = [await bench.file(table, rows, 'parquet'), bench.output('groups.csv')];
  const sql = `SELECT city, status, count(*) AS trips, sum(fare) AS fares FROM '${parquet}' GROUP BY city, status`;
  return {
    reset: remove(path),
    sluice: sluice(`query ${quoted(sql)} --to '${path}'`),
    peer: duck(`COPY (${sql}) TO '${path}'`),
    digest: async () => String(await duckdb(`FROM '${path}' ORDER BY ALL`)),
  };
}

/** The schema `many`, the commands that save it to a folder, and the query for its digest. Few rows make two tables. */
export async function manyTables(bench, rows) {
  const count = Math.max(2, Math.floor(rows / TABLE_ROWS));
  const source = await bench.table(table, Math.ceil(rows / count));
  const tables = Array.from({ length: count }, (_, at) => `many.t${at}`);
  const made = tables.map(
    (name) => `CREATE TABLE ${name} AS TABLE ${source}; ALTER TABLE ${name} ADD PRIMARY KEY (id)`,
  );
  await bench.shell(psql('DROP SCHEMA IF EXISTS many CASCADE', 'CREATE SCHEMA many', ...made));
  const [archive, dump] = ['archive', 'dump'].map(bench.output);
  const hashes = tables.map((name) => `SELECT hash_record_extended(t, 0) AS hash FROM ${name} t`);
  return {
    ...{ archive, dump },
    digest: `SELECT count(*), sum(hash) FROM (${hashes.join(' UNION ALL ')}) hashes`,
    saving: {
      reset: (side) => remove(side === 'sluice' ? archive : dump)(),
      sluice: sluice(`export '${archive}/' --schema many`),
      peer: `${postgresProgram('pg_dump')} -Fd -j2 -n many -f '${dump}'`,
    },
  };
}

const save = async (bench, rows) => (await manyTables(bench, rows)).saving;

async function restore(bench, rows) {
  const { archive, dump, digest, saving } = await manyTables(bench, rows);
  for (const side of ['sluice', 'peer']) {
    saving.reset(side);
    await bench.shell(saving[side]);
  }
  return {
    reset: () => bench.shell(psql('DROP SCHEMA IF EXISTS many CASCADE')),
    sluice: sluice(`import '${archive}/' --schema many --definitions`),
    peer: `${postgresProgram('pg_restore')} -j2 -d bench '${dump}'`,
    digest: async () => String(await bench.sql(digest)),
  };
}

/** The same words for this build and for the `--baseline`, which has a home of its own. */
function againstBaseline(bench, words) {
  const peer = bench.baseline && `SLUICE_HOME='${bench.output('baseline')}' ${sluice(words, bench.baseline)}`;
  return { sluice: sluice(words), peer };
}

async function workbookIn(bench, rows) {
  const path = await bench.workbook(table, rows);
  return { ...importRace(bench, { table, path }), ...againstBaseline(bench, `import '${path}' --table t`) };
}

async function workbookOut(bench, rows) {
  const path = bench.output('out.xlsx');
  const back = importRace(bench, { table, path });
  return {
    reset: remove(path),
    ...againstBaseline(bench, `export '${path}' --table ${await bench.table(table, rows)}`),
    async digest() {
      await back.reset();
      await bench.shell(back.sluice);
      return back.digest();
    },
  };
}

/** Needs Linux's `taskset`. */
const check = (extension) => async (bench, rows) => {
  const command = sluice(`import '${await bench.file(table, rows, extension)}' --table t --mode append --check`);
  return {
    reset: () => bench.shell(psql('DROP TABLE IF EXISTS t', create())),
    command,
    sluice: `taskset -c 0,1 ${command}`,
    peer: `taskset -c 0 ${command}`,
  };
};

async function tiny(bench) {
  const { reset, sluice } = importRace(bench, { table, path: await bench.file(table, 100, 'csv') });
  return { reset, sluice, peer: `${quoted(process.execPath)} -e 0` };
}

export const JOBS = [
  job('`copy` of a table', 'binary `psql \\copy` into another', 1, copy),
  job('upsert of a CSV, 1% changed', '`psql \\copy` to a stage, and the changed rows', 2, upsert),
  job('Parquet with `--filter`, half the rows', DUCK, 1.5, filter),
  job('export with `--partition-by`, 4 values', '`psql \\copy` into DuckDB', 2, partitioned),
  job('`convert` CSV → Parquet', 'DuckDB', 0.75, convert),
  job('a group-by query of Parquet', 'DuckDB', 1, groupBy),
  job('200 tables of 5,000 rows, out', '`pg_dump -Fd -j2`', 1, save, { rows: TABLES_ROWS, shortName: 'a schema, out' }),
  job('200 tables of 5,000 rows, in', '`pg_restore -j2`', 1, restore, { rows: TABLES_ROWS, shortName: 'a schema, in' }),
  job('Check of a CSV, on two cores', 'itself on one', 1.7, check('csv'), { shortName: 'Check of a CSV' }),
  job('Check of Parquet, on two cores', 'itself on one', 1.7, check('parquet'), { shortName: 'Check of Parquet' }),
  job('100 rows of CSV', '`node -e 0`', 0.33, tiny, { throughDoors: false }),
  job('a workbook of 200,000 rows, out', 'the `--baseline`', 3, workbookOut, {
    shortName: 'a workbook, out',
    rows: SHEET_ROWS,
    needsBaseline: true,
  }),
  job('a workbook of 200,000 rows, in', 'the `--baseline`', 3, workbookIn, {
    shortName: 'a workbook, in',
    rows: SHEET_ROWS,
    needsBaseline: true,
  }),
];
