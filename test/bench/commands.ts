import { fileURLToPath } from 'node:url';
import { postgresProgram } from '../support/postgres-server.ts';
import { TABLES } from './data.ts';

export const quoted = (text) => `'${text.replaceAll("'", `'\\''`)}'`;
const script = (path) => `${quoted(process.execPath)} ${quoted(fileURLToPath(new URL(path, import.meta.url)))}`;

export const PROGRAM = fileURLToPath(new URL('../../dist/sluice.js', import.meta.url));

/** Shell commands for the contestants. They find the server through the `PG*` variables. */
export const sluice = (words, program = PROGRAM) => `${quoted(process.execPath)} ${quoted(program)} ${words} --json`;
export const psql = (...commands) =>
  `${postgresProgram('psql')} -X -q -v ON_ERROR_STOP=1 ${commands.map((command) => `-c ${quoted(command)}`).join(' ')}`;
export const duck = (sql) => `${script('duckdb-peer.ts')} ${quoted(`SET TimeZone = 'UTC'; ${sql}`)}`;

export const duckInto = (query) => duck(`COPY (${query}) TO '/dev/stdout' (FORMAT csv, HEADER false)`);

/** How DuckDB must spell a column for PostgreSQL's CSV. */
function spelled([name, type]) {
  if (type.endsWith('[]')) return `'{' || array_to_string(${name}, ',') || '}'`;
  return type === 'jsonb' ? `to_json(${name})` : name;
}

export function duckIntoPsql(table, from, into = 't') {
  const read = duckInto(`SELECT ${TABLES[table].map(spelled)} FROM ${from}`);
  return (before = [], after = []) => `${read} | ${psql(...before, `\\copy ${into} FROM pstdin CSV`, ...after)}`;
}
