import { duckIntoPsql, psql } from './commands.ts';
import { RACED_TABLE } from './data.ts';
import { exportRace, importRace, psqlCopy } from './races.ts';

const table = RACED_TABLE;
const DUCK = 'DuckDB into `psql \\copy`';
const PSQL = '`psql \\copy`';

/** The jobs that Sluice has targets for: how many times as fast as the peer it should be, on each engine. */
export const MAIN = [
  {
    job: 'Parquet → new table',
    peer: DUCK,
    target: { native: 3, wasm: 3 },
    throughDoors: true,
    race: async (bench, rows) => importRace(bench, { table, path: await bench.file(table, rows, 'parquet') }),
  },
  {
    job: 'Parquet → new table',
    peer: `${PSQL} of a ready binary file`,
    target: { native: 1.1, wasm: 0.8 },
    async race(bench, rows) {
      const write = async (path) => bench.shell(psql(`\\copy ${await bench.table(table, rows)} TO '${path}' BINARY`));
      const peer = psqlCopy(`'${await bench.made(`${table}-${rows}.copy`, write)}' BINARY`);
      return importRace(bench, { table, path: await bench.file(table, rows, 'parquet'), peer });
    },
  },
  {
    job: 'Parquet → table with a primary key',
    peer: DUCK,
    target: { native: 1.8, wasm: 1.5 },
    race: async (bench, rows) =>
      importRace(bench, { table, path: await bench.file(table, rows, 'parquet'), existing: ', PRIMARY KEY (id)' }),
  },
  {
    job: 'CSV → existing table',
    peer: PSQL,
    target: { native: 2, wasm: 2 },
    throughDoors: true,
    async race(bench, rows) {
      const path = await bench.file(table, rows, 'csv');
      return importRace(bench, { table, path, existing: '', peer: psqlCopy(`'${path}' CSV HEADER`) });
    },
  },
  {
    job: 'JSON lines → new table',
    peer: DUCK,
    target: { native: 2, wasm: 1 },
    async race(bench, rows) {
      const path = await bench.file(table, rows, 'jsonl');
      return importRace(bench, { table, path, peer: duckIntoPsql(table, `read_json('${path}')`) });
    },
  },
  {
    job: 'table → Parquet',
    peer: `${PSQL} into DuckDB`,
    target: { native: 2.5, wasm: 2.5 },
    throughDoors: true,
    race: (bench, rows) => exportRace(bench, { table, rows, extension: 'parquet' }),
  },
  {
    job: 'table → CSV',
    peer: PSQL,
    target: { native: 1.2, wasm: 1 },
    race: (bench, rows) => exportRace(bench, { table, rows, extension: 'csv' }),
  },
];
