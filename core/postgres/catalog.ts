import { qualifiedName, quoteLiteral } from '../mapping/sql-names.ts';
import { SluiceError } from '../model/errors.ts';
import type { DatabaseObject } from '../model/listing.ts';
import type { PgColumn, PgRelation, ServerFacts } from '../model/pg-type.ts';
import { spellTableName, tableNameReadings } from '../model/table-name.ts';
import { type TypeRow, type TypeUse, typeResolver, typeRows } from './catalog-types.ts';
import { jsonRows, type Lookup, lookUp, lookup } from './lookup.ts';
import type { Session } from './session.ts';

const IS_RELATION = "c.relkind IN ('r', 'p', 'v', 'm', 'f')";
const IS_USERS = "n.nspname !~ '^pg_' AND n.nspname <> 'information_schema'";
/** Starts the names of the tables that jobs fill out of sight. */
export const HIDDEN_PREFIX = '_sluice_';

/** Sizes come from the statistics where there are any, since asking for the real size waits for the table's lock. */
const SUMMARY = `n.nspname AS schema, c.relname AS name,
  CASE c.relkind WHEN 'r' THEN 'table' WHEN 'p' THEN 'partitioned' WHEN 'v' THEN 'view'
    WHEN 'm' THEN 'materialized' ELSE 'foreign' END AS kind,
  CASE WHEN c.reltuples >= 0 THEN c.reltuples::int8 END AS "estimatedRows",
  CASE WHEN c.reltuples >= 0 THEN current_setting('block_size')::int8
    * (c.relpages + coalesce((SELECT relpages FROM pg_class WHERE oid = c.reltoastrelid), 0))
    WHEN c.relkind IN ('r', 'm') AND NOT c.oid = ANY (ARRAY(SELECT relation FROM pg_locks WHERE mode = 'AccessExclusiveLock' AND relation > 0))
    THEN pg_table_size(c.oid) END AS bytes`;

/** SQL for the OID of the table or view that a job's `table` means, or NULL. */
export function relationOid(table: string): string {
  // The server would cut a long name short and find another table, hence the comparison.
  const readings = tableNameReadings(table).map(
    (reading, rank) => `(${rank}, to_regclass(${quoteLiteral(qualifiedName(reading))}), ${quoteLiteral(reading.name)})`,
  );
  return `(SELECT c.oid FROM (VALUES ${readings.join(', ')}) reading(rank, oid, name)
    JOIN pg_class c ON c.oid = reading.oid AND c.relname::text = reading.name WHERE ${IS_RELATION} ORDER BY rank LIMIT 1)`;
}

type ColumnRow = TypeUse & Omit<PgColumn, 'type'>;
type RelationRow = Omit<PgRelation, 'columns'> & { columns: ColumnRow[]; types: TypeRow[] };

export function relationLookup(table: string): Lookup<PgRelation | undefined> {
  const attributes = 'FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped';
  const columns = `SELECT attname AS name, atttypid::int8 AS oid, atttypmod AS typmod, attndims AS dimensions,
    NOT attnotnull AS nullable, atthasdef OR attidentity <> '' OR (SELECT typdefault IS NOT NULL FROM pg_type WHERE oid = atttypid) AS "hasDefault",
    CASE attidentity WHEN 'a' THEN 'always' WHEN 'd' THEN 'default' END AS identity,
    nullif(attgenerated <> '', false) AS generated ${attributes} ORDER BY attnum`;
  const sql = `SELECT json_strip_nulls(to_json(relation)) FROM (SELECT c.oid::int8, ${SUMMARY},
    ARRAY(SELECT attname FROM pg_constraint, unnest(conkey) WITH ORDINALITY key(attnum, position), pg_attribute a
      WHERE conrelid = c.oid AND contype = 'p' AND attrelid = c.oid AND a.attnum = key.attnum ORDER BY position) AS "primaryKey",
    ${jsonRows(columns)} AS columns, ${typeRows(`SELECT atttypid, atttypmod ${attributes}`)} AS types
    FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace WHERE c.oid = ${relationOid(table)}) relation`;
  return lookup(sql, (row: RelationRow | null) => {
    if (!row) return undefined;
    const { types, columns, ...relation } = row;
    const resolve = typeResolver(types);
    const toColumn = ({ oid, typmod, dimensions, ...column }: ColumnRow): PgColumn => ({
      ...column,
      type: resolve({ oid, typmod, dimensions }),
    });
    return { ...relation, columns: columns.map(toColumn) };
  });
}

const OWN_TYPES = `SELECT t.oid::int8, -1 AS typmod FROM pg_type t JOIN pg_namespace n ON n.oid = t.typnamespace
  WHERE ${IS_USERS} AND t.typisdefined AND t.typtype <> 'p' AND t.typarray <> 0
    AND (t.typrelid = 0 OR (SELECT relkind FROM pg_class WHERE oid = t.typrelid) = 'c') ORDER BY t.typname`;

export const FACTS_LOOKUP: Lookup<ServerFacts> = lookup(
  `SELECT json_build_object('version', current_setting('server_version_num')::int,
    'encoding', current_setting('server_encoding'),
    'accessMethods', ARRAY(SELECT amname FROM pg_am WHERE amtype = 't' ORDER BY 1),
    'own', ${jsonRows(OWN_TYPES)}, 'types', ${typeRows(OWN_TYPES)})`,
  ({ own, types, ...facts }: Omit<ServerFacts, 'types'> & { own: TypeUse[]; types: TypeRow[] }) => ({
    ...facts,
    types: own.map(typeResolver(types)),
  }),
);

export const OBJECTS_LOOKUP: Lookup<DatabaseObject[]> = lookup(
  `SELECT json_strip_nulls(${jsonRows(`SELECT ${SUMMARY} FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
    WHERE ${IS_RELATION} AND ${IS_USERS} AND NOT c.relispartition AND has_schema_privilege(n.oid, 'USAGE')
      AND c.relname !~ '^${HIDDEN_PREFIX}[0-9a-f]{16}' ORDER BY 1, 2`)})`,
  (rows: Omit<DatabaseObject, 'table'>[]) => rows.map((row) => ({ ...row, table: spellTableName(row) })),
);

export async function serverFacts(session: Session): Promise<ServerFacts> {
  return (await lookUp(session, FACTS_LOOKUP))[0];
}

export async function listObjects(session: Session): Promise<DatabaseObject[]> {
  return (await lookUp(session, OBJECTS_LOOKUP))[0];
}

export async function findRelation(session: Session, table: string): Promise<PgRelation | undefined> {
  return (await lookUp(session, relationLookup(table)))[0];
}

export function noSuchTable(
  table: string,
  hint = 'Check the name. Write schema.table for another schema.',
): SluiceError {
  return new SluiceError('not_found', `The table ${table} does not exist.`, hint);
}

/** The columns that a query gives. It is not run. */
export async function describeQuery(session: Session, sql: string): Promise<PgColumn[]> {
  const fields = await session.describe(sql);
  if (!fields?.length) {
    throw new SluiceError('invalid_statement', 'The statement gives no columns.', 'Give --query one SELECT.', {
      query: sql,
    });
  }
  const uses = fields.map(({ dataTypeID, dataTypeModifier, tableID, columnID }, position) =>
    [position, dataTypeID, dataTypeModifier, tableID, columnID].join(', '),
  );
  const given = `(VALUES (${uses.join('), (')})) field(position, oid, typmod, relation, number)`;
  const dimensions = `ARRAY(SELECT coalesce(attndims, 0) FROM ${given}
    LEFT JOIN pg_attribute ON attrelid = relation::oid AND attnum = number ORDER BY position)`;
  const found = lookup(
    `SELECT json_build_array(${typeRows(`SELECT oid, typmod FROM ${given}`)}, ${dimensions})`,
    ([types, declared]: [TypeRow[], number[]]) => {
      const resolve = typeResolver(types);
      return fields.map(({ name, dataTypeID: oid, dataTypeModifier: typmod }, index) => ({
        name,
        type: resolve({ oid, typmod, dimensions: declared[index] }),
        nullable: true,
        hasDefault: false,
      }));
    },
  );
  return (await lookUp(session, found))[0];
}
