import { MAX_NAME_BYTES } from '../../codec/text/rules.ts';
import { clipName, qualifiedName, quoteLiteral } from '../../mapping/names.ts';
import { advice, option } from '../../model/advice.ts';
import { type ErrorDetails, SluiceError } from '../../model/errors.ts';
import type { TableLoad } from '../../model/job.ts';
import type { LoadMode } from '../../model/options.ts';
import type { PgRelation, ServerFacts } from '../../model/pg-type.ts';
import { parseTableName, spellTableName } from '../../model/table-name.ts';
import {
  FACTS_LOOKUP,
  type Lookup,
  lookUp,
  lookup,
  noSuchTable,
  relationLookup,
  relationOid,
} from '../../postgres/catalog.ts';
import type { Session } from '../../postgres/session.ts';
import { type TableTraits, traitsLookup, type UniqueIndex } from '../../postgres/table-traits.ts';

export type ExistingTable = PgRelation & TableTraits;

/** What this role may do in the database. */
interface RoleLimits {
  freeConnections: number;
  /** Whether a publication would pick up a hidden table. */
  publishesNewTables: boolean;
  readOnly: boolean;
  mayUseTemporary: boolean;
  mayUsePlpgsql: boolean;
  /** Those that exist of the named schema and the default one, in that order. */
  schemas: { name: string; mayCreate: boolean }[];
}

/** The table that a job fills, and all that the catalog says about it. */
export interface TargetTable {
  schema: string;
  name: string;
  /** The qualified name, as SQL. */
  sql: string;
  existing?: ExistingTable;
  server: ServerFacts;
  limits: RoleLimits;
}

const OLDEST_VERSION = 140000;
const LOOKS_LIKE_SCHEMA = /^[\p{L}\p{N}_$]+\.|^"/u;

/** TRUNCATE would take the rows that policies hide from this role, too. */
export function mayTruncate({ kind, rowSecurity, tablePrivileges }: ExistingTable): boolean {
  return (kind === 'table' || kind === 'partitioned') && !rowSecurity && tablePrivileges.includes('TRUNCATE');
}

/** Whether a job empties the table with TRUNCATE. */
export function truncates({ mode, replaceWhere }: TableLoad, table: ExistingTable): boolean {
  return mode === 'replace' && !replaceWhere && mayTruncate(table);
}

export function maySeeRows({ columnPrivileges }: ExistingTable): boolean {
  return columnPrivileges.SELECT.length > 0;
}

export function indexOfKey(key: string[], table: ExistingTable | undefined): UniqueIndex | undefined {
  return table?.uniqueIndexes.find(({ columns }) => columns.every(({ name }) => key.includes(name)));
}

/** The details of an error that another mode would avoid. */
export function offerModes(...answers: LoadMode[]): ErrorDetails {
  return { fixes: [{ kind: 'option', option: 'mode', answers }] };
}

export function limitsLookup(schema = ''): Lookup<RoleLimits> {
  const spare = (limit: string, sharing: string): string =>
    `${limit} - (SELECT count(*) FROM pg_stat_activity WHERE ${sharing})`;
  const sql = `SELECT to_json(limits) FROM (SELECT
    least(${spare("current_setting('max_connections')::int - current_setting('superuser_reserved_connections')::int", 'datid IS NOT NULL')},
      ${spare('(SELECT nullif(rolconnlimit, -1) FROM pg_roles WHERE rolname = session_user)', 'usename = session_user')}) AS "freeConnections",
    EXISTS (SELECT FROM pg_publication WHERE puballtables)
      OR EXISTS (SELECT FROM pg_depend WHERE classid = to_regclass('pg_catalog.pg_publication_namespace')) AS "publishesNewTables",
    current_setting('transaction_read_only')::bool AS "readOnly",
    has_database_privilege(current_database(), 'TEMPORARY') AS "mayUseTemporary",
    EXISTS (SELECT FROM pg_language WHERE lanname = 'plpgsql' AND has_language_privilege(oid, 'USAGE')) AS "mayUsePlpgsql",
    ARRAY(SELECT json_build_object('name', nspname, 'mayCreate', has_schema_privilege(oid, 'CREATE')) FROM pg_namespace
      WHERE nspname::text IN (${quoteLiteral(schema)}, current_schema()) ORDER BY nspname = current_schema()) AS schemas) limits`;
  return lookup(sql, (limits: RoleLimits) => limits);
}

/** Before a dot stands a schema, unless there is no such schema and the text does not look like one's name. */
function nameNewTable(table: string, { schemas }: RoleLimits): { schema: string; name: string } {
  const parsed = parseTableName(table);
  const named = schemas.find(({ name }) => name === parsed.schema);
  if (!named && parsed.schema !== undefined && LOOKS_LIKE_SCHEMA.test(table)) {
    const hint = advice`Create the schema first. If the dot is part of the table's name, write ${option('table', spellTableName({ name: table }))}.`;
    throw new SluiceError('not_found', `The schema "${parsed.schema}" does not exist.`, hint);
  }
  const schema = named ?? schemas[0];
  const name = named || parsed.schema === undefined ? parsed.name : table;
  const qualify = advice`Write ${option('table', 'schema.table')}`;
  if (!schema)
    throw new SluiceError('not_found', 'The search path has no schema for a new table.', advice`${qualify}.`);
  if (!schema.mayCreate) {
    const message = `The role lacks the CREATE privilege on the schema ${schema.name}.`;
    const hint = advice`${qualify} for another schema, or have CREATE ON SCHEMA ${schema.name} granted.`;
    throw new SluiceError('permission_denied', message, hint);
  }
  if (clipName(name) !== name) {
    const hint = advice`Give ${option('table')} a shorter one.`;
    throw new SluiceError('limit_exceeded', `The name "${name}" is longer than ${MAX_NAME_BYTES} bytes.`, hint);
  }
  return { schema: schema.name, name };
}

function alreadyExists(table: ExistingTable): SluiceError {
  const modes: LoadMode[] = ['append'];
  if (table.kind !== 'view' && table.referencedBy.length === 0) modes.push('replace');
  if (table.uniqueKeys.length > 0) modes.push('upsert');
  const hint = advice`Choose another name, or use ${option('mode')} ${modes.join(' or ')}.`;
  return new SluiceError(
    'target_exists',
    `The table ${spellTableName(table)} already exists.`,
    hint,
    offerModes(...modes),
  );
}

/** What holds for every table of a database. */
export type TargetDatabase = Pick<TargetTable, 'server' | 'limits'>;

/** The table for this load, given what the catalog has of it. */
export function targetTableOf(
  { table, mode, createMissing }: TableLoad,
  existing: ExistingTable | undefined,
  { server, limits }: TargetDatabase,
): TargetTable {
  if (server.version < OLDEST_VERSION) {
    const hint = 'Sluice needs PostgreSQL 14 or later.';
    throw new SluiceError('unsupported', 'The server is older than PostgreSQL 14.', hint);
  }
  if (existing && mode === 'create') throw alreadyExists(existing);
  if (!existing && mode !== 'create' && !createMissing) {
    const { code, message } = noSuchTable(table);
    const hint = advice`Check the name, or make the table with ${option('mode', 'create')}.`;
    throw new SluiceError(code, message, hint, offerModes('create'));
  }
  const { schema, name } = existing ?? nameNewTable(table, limits);
  return { schema, name, sql: qualifiedName({ schema, name }), existing, server, limits };
}

/** Takes one round trip. A table that is to be new is described only if it exists, which spares the server some planning. */
export async function findTargetTable(session: Session, target: TableLoad): Promise<TargetTable> {
  const { table } = target;
  const ofDatabase = [FACTS_LOOKUP, limitsLookup(parseTableName(table).schema)] as const;
  if (target.mode === 'create') {
    const existence = lookup(`SELECT to_json(${relationOid(table)} IS NOT NULL)`, (exists: boolean) => exists);
    const [server, limits, exists] = await lookUp(session, ...ofDatabase, existence);
    if (!exists) return targetTableOf(target, undefined, { server, limits });
  }
  const [server, limits, relation, traits] = await lookUp(
    session,
    ...ofDatabase,
    relationLookup(table),
    traitsLookup(table),
  );
  return targetTableOf(target, relation && traits ? { ...relation, ...traits } : undefined, { server, limits });
}
