import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import pg from 'pg';
import { duckdb } from '../support/duckdb.ts';
import { runOnce, startPostgres } from '../support/postgres-server.ts';
import { duckIntoPsql, sluice } from './commands.ts';
import { definitionOf, MACROS, selectOf } from './data.ts';
import { cpuSeconds, measure } from './measure.ts';

const FORMATS = {
  parquet: 'FORMAT parquet',
  csv: 'FORMAT csv',
  'csv.gz': 'FORMAT csv, COMPRESSION gzip',
  jsonl: 'FORMAT json',
};

/** One PostgreSQL with its default settings, and inputs that are made when first asked for. `keep` is a folder to keep them in. */
export async function openWorkbench(engine, keep) {
  const server = await startPostgres({ settings: { timezone: 'UTC' } });
  await runOnce(server.adminUrl, 'CREATE DATABASE bench OWNER tester');
  const admin = new pg.Client(new URL('/bench', server.adminUrl).href);
  await admin.connect();
  const scratch = mkdtempSync(join(tmpdir(), 'sluice-bench-'));
  const inputs = keep ?? scratch;
  mkdirSync(inputs, { recursive: true });
  await duckdb(`SET TimeZone = 'UTC'; ${MACROS}`);
  const login = {
    PGHOST: '127.0.0.1',
    PGPORT: String(server.port),
    PGUSER: 'tester',
    PGPASSWORD: 'tester-password',
    PGDATABASE: 'bench',
  };
  const env = { ...login, SLUICE_HOME: join(scratch, 'home'), SLUICE_KEYCHAIN: 'none' };
  const tables = new Set();
  const serverPid = Number.parseInt(readFileSync(join(server.data, 'postmaster.pid'), 'utf8'), 10);

  const bench = {
    env,
    port: server.port,
    url: `postgres://tester@127.0.0.1:${server.port}/bench`,
    cleanup: new AsyncDisposableStack(),
    output: (name) => join(scratch, name),
    sql: async (text) => (await admin.query({ text, rowMode: 'array' })).rows,
    serverPid,
    serverCpu: () => cpuSeconds(serverPid),

    async shell(command, more = {}) {
      const before = bench.serverCpu();
      return { ...(await measure(command, { ...env, ...more })), serverCpu: bench.serverCpu() - before };
    },

    /** The path of an input that `make` writes. */
    async made(name, make) {
      const path = join(inputs, name);
      if (!existsSync(path)) await make(path);
      return path;
    },

    file: (table, rows, extension) =>
      bench.made(`${table}-${rows}.${extension}`, (path) =>
        duckdb(`COPY (${selectOf(table, rows)}) TO '${path}' (${FORMATS[extension]})`),
      ),

    /** DuckDB writes no workbook without an extension, so Sluice makes its own input. */
    workbook: (table, rows) =>
      bench.made(`${table}-${rows}.xlsx`, async (path) =>
        bench.shell(sluice(`export '${path}' --table ${await bench.table(table, rows)}`)),
      ),

    /** The name of a table that holds the rows. */
    async table(table, rows) {
      const name = `${table}_${rows}`;
      if (tables.has(name)) return name;
      const load = duckIntoPsql(table, `'${await bench.file(table, rows, 'parquet')}'`, name);
      await bench.shell(load([`CREATE TABLE ${name} (${definitionOf(table)})`], [`VACUUM ANALYZE ${name}`]));
      tables.add(name);
      return name;
    },

    async [Symbol.asyncDispose]() {
      await bench.cleanup.disposeAsync();
      await admin.end();
      await server.stop();
      rmSync(scratch, { recursive: true, force: true });
    },
  };
  await bench.shell(sluice(`settings --engine ${engine}`));
  // A home's first job fills its cache of bytecode.
  const first = sluice(`import '${await bench.file('mixed', 100, 'csv')}' --table first_job`);
  await bench.shell(first);
  return bench;
}
