/** Questions to the catalog about tables, types and the server, any number of which share one round trip. */

import { qualifiedName, quoteLiteral } from '../mapping/names.ts';
import { builtinType } from '../mapping/pg-types.ts';
import { type Advice, advice, option } from '../model/advice.ts';
import { SluiceError } from '../model/errors.ts';
import type { DatabaseObject } from '../model/listing.ts';
import type { PgColumn, PgRelation, PgType, ServerFacts } from '../model/pg-type.ts';
import { spellTableName, tableNameReadings } from '../model/table-name.ts';
import type { Session } from './session.ts';
import { withSetting } from './transaction.ts';

/** A question to the catalog: a query whose one value is JSON, or NULL, and how to read that. */
export interface Lookup<T> {
  sql: string;
  read(json: string | null): T;
}

export function lookup<Raw, T>(sql: string, read: (raw: Raw) => T): Lookup<T> {
  return { sql, read: (json) => read(JSON.parse(json ?? 'null')) };
}

/** The planner overrates catalog queries, and would spend a second compiling one that runs in milliseconds. */
export function lookupStatements(lookups: Lookup<unknown>[]): string[] {
  const queries = lookups.map(({ sql }) => sql);
  return withSetting('jit', 'off', queries);
}

/** Asks any number of questions in one round trip. */
export async function lookUp<T extends unknown[]>(
  session: Session,
  ...lookups: { [K in keyof T]: Lookup<T[K]> }
): Promise<T> {
  const [, ...outcomes] = await session.script(lookupStatements(lookups));
  return lookups.map(({ read }, index) => read(outcomes[index]!.rows[0]?.[0] ?? null)) as T;
}

export async function lookUpOne<T>(session: Session, question: Lookup<T>): Promise<T> {
  return (await lookUp(session, question))[0];
}

/** SQL for the rows of a query as a JSON array of objects. */
export function jsonRows(query: string): string {
  return `(SELECT coalesce(json_agg(found), '[]') FROM (${query}) found)`;
}

/** A use of a type: a column, a field, an element or a domain's base. */
interface TypeUse {
  oid: number;
  typmod: number;
  dimensions?: number;
}

interface TypeRow extends TypeUse {
  sql: string;
  name: string;
  kind: PgType['kind'];
  labels: string[];
  parts: (TypeUse & { name: string })[];
}

/** The types that `t`, used as `used`, is made of. An array passes its modifier on to its element. */
const TYPE_PARTS = `
  SELECT e.oid::int8, used.typmod, 0 AS dimensions, '' AS name, 0 AS position FROM pg_type e WHERE e.oid = t.typelem AND e.typarray = t.oid
  UNION ALL SELECT t.typbasetype::int8, t.typtypmod, t.typndims, '', 0 WHERE t.typtype = 'd'
  UNION ALL SELECT rngsubtype::int8, -1, 0, '', 0 FROM pg_range WHERE t.typtype IN ('r', 'm') AND t.oid IN (rngtypid, rngmultitypid)
  UNION ALL SELECT atttypid::int8, atttypmod, attndims, attname::text, attnum FROM pg_attribute
    WHERE attrelid = t.typrelid AND attnum > 0 AND NOT attisdropped`;

/** SQL for the TypeRows of the (oid, typmod) pairs that a query gives, and of all that those are made of. */
function typeRows(uses: string): string {
  return jsonRows(`
    WITH RECURSIVE used(oid, typmod) AS (
      SELECT oid::oid, typmod FROM (${uses}) given(oid, typmod)
      UNION SELECT part.oid::oid, part.typmod FROM used JOIN pg_type t USING (oid), LATERAL (${TYPE_PARTS}) part)
    SELECT t.oid::int8, used.typmod, format_type(t.oid, used.typmod) AS sql, t.typname AS name,
      CASE WHEN t.typtype = 'e' THEN 'enum' WHEN t.typtype = 'd' THEN 'domain' WHEN t.typtype = 'c' THEN 'composite'
        WHEN (SELECT typarray FROM pg_type WHERE oid = t.typelem) = t.oid THEN 'array' ELSE 'base' END AS kind,
      ARRAY(SELECT enumlabel FROM pg_enum WHERE enumtypid = t.oid ORDER BY enumsortorder) AS labels,
      ${jsonRows(`${TYPE_PARTS} ORDER BY 5`)} AS parts
    FROM used JOIN pg_type t USING (oid)`);
}

function typeResolver(rows: TypeRow[]): (use: TypeUse) => PgType {
  const byUse = new Map(rows.map((row) => [`${row.oid} ${row.typmod}`, row]));
  return function resolve({ oid, typmod, dimensions }: TypeUse): PgType {
    const { kind, sql, name, labels, parts } = byUse.get(`${oid} ${typmod}`)!;
    switch (kind) {
      case 'array':
        return { kind, sql, oid, element: resolve(parts[0]!), dimensions: dimensions || 1 };
      case 'enum':
        return { kind, sql, oid, labels };
      case 'domain':
        return { kind, sql, oid, base: resolve(parts[0]!) };
      case 'composite':
        return { kind, sql, oid, fields: parts.map((part) => ({ name: part.name, type: resolve(part) })) };
      case 'base':
        return builtinType(oid, typmod) ?? { kind, sql, oid, name, ...(parts[0] && { subtype: resolve(parts[0]) }) };
    }
  };
}

const IS_RELATION = "c.relkind IN ('r', 'p', 'v', 'm', 'f')";
export const IS_USERS = "n.nspname !~ '^pg_' AND n.nspname <> 'information_schema'";

/** SQL for a collation's name, unless it is the one that the type has anyway. */
function ownCollation(collation: string, type: string): string {
  return `nullif(${collation}, (SELECT typcollation FROM pg_type WHERE oid = ${type}))::regcollation::text`;
}

const FIELDS = `SELECT attname AS name, format_type(atttypid, atttypmod) AS type,
  ${ownCollation('attcollation', 'atttypid')} AS collation, col_description(attrelid, attnum) AS comment
  FROM pg_attribute WHERE attrelid = t.typrelid AND attnum > 0 AND NOT attisdropped ORDER BY attnum`;

const CHECKS = `SELECT conname AS name, pg_get_constraintdef(oid) AS definition, convalidated AS valid,
  obj_description(oid, 'pg_constraint') AS comment FROM pg_constraint WHERE contypid = t.oid AND contype = 'c' ORDER BY conname`;

const extensionOf = (catalog: string, oid: string): string =>
  `(SELECT e.refobjid FROM pg_depend e WHERE e.classid = ${catalog} AND e.objid = ${oid} AND e.deptype = 'e')`;

/** Nothing is recorded as depending on what is built in, and the extension of the base type comes with that type. */
const USES_OBJECTS = `EXISTS (SELECT FROM pg_depend d
  WHERE (d.classid, d.objid) IN (SELECT 'pg_constraint'::regclass, oid FROM pg_constraint WHERE contypid = t.oid
      UNION ALL SELECT 'pg_type'::regclass, t.oid WHERE t.typdefaultbin IS NOT NULL)
    AND d.refobjid NOT IN (t.oid, t.typnamespace, t.typcollation)
    AND (${extensionOf('d.refclassid', 'd.refobjid')} = ${extensionOf("'pg_type'::regclass", 't.typbasetype')}) IS NOT TRUE)`;

/**
 * SQL for the enums, domains and composite types among the OIDs that a query gives, and among all that those are made of. Each
 * comes after the ones that it needs. Those of an extension, and the row types of tables, are left out.
 */
export function userTypeRows(oids: string): string {
  const types = `WITH RECURSIVE used(oid, typmod, depth) AS (
      SELECT oid::oid, -1, 0 FROM (${oids}) given(oid)
      UNION SELECT part.oid::oid, -1, depth + 1 FROM used JOIN pg_type t USING (oid), LATERAL (${TYPE_PARTS}) part)
    SELECT n.nspname AS schema, t.typname AS name, format_type(t.oid, NULL) AS sql, obj_description(t.oid, 'pg_type') AS comment,
      CASE t.typtype WHEN 'e' THEN 'enum' WHEN 'd' THEN 'domain' ELSE 'composite' END AS kind,
      CASE t.typtype WHEN 'e' THEN ARRAY(SELECT enumlabel FROM pg_enum WHERE enumtypid = t.oid ORDER BY enumsortorder) END AS labels,
      CASE t.typtype WHEN 'c' THEN ${jsonRows(FIELDS)} END AS fields,
      CASE t.typtype WHEN 'd' THEN format_type(t.typbasetype, t.typtypmod) END AS base,
      CASE t.typtype WHEN 'd' THEN ${ownCollation('t.typcollation', 't.typbasetype')} END AS collation,
      CASE t.typtype WHEN 'd' THEN t.typnotnull END AS "notNull",
      CASE t.typtype WHEN 'd' THEN ${jsonRows(CHECKS)} END AS checks,
      CASE t.typtype WHEN 'd' THEN nullif(${USES_OBJECTS}, false) END AS "usesObjects",
      pg_get_expr(t.typdefaultbin, 0) AS "default"
    FROM (SELECT oid, max(depth) AS depth FROM used GROUP BY oid) needed JOIN pg_type t USING (oid) JOIN pg_namespace n ON n.oid = t.typnamespace
    WHERE ${IS_USERS} AND (t.typtype IN ('e', 'd') OR (SELECT relkind FROM pg_class WHERE oid = t.typrelid) = 'c')
      AND NOT EXISTS (SELECT FROM pg_depend WHERE classid = 'pg_type'::regclass AND objid = t.oid AND deptype = 'e')
    ORDER BY depth DESC, 1, 2`;
  return `json_strip_nulls(${jsonRows(types)})`;
}

/** Starts the names of the tables that jobs fill out of sight. */
export const HIDDEN_PREFIX = '_sluice_';
/** A schema's record of the files that its tables have had, and the view through which roles reach it. */
export const FILE_RECORD = { table: `${HIDDEN_PREFIX}loaded_files`, view: `${HIDDEN_PREFIX}my_loaded_files` };
/** Of `pg_class c`. */
export const IS_HIDDEN = `c.relname ~ '^(${HIDDEN_PREFIX}[0-9a-f]{16}|${FILE_RECORD.table}$|${FILE_RECORD.view}$)'`;

/** As SQL. */
export function fileRecordExists(schema: string): string {
  return `EXISTS (SELECT FROM pg_class JOIN pg_namespace n ON n.oid = relnamespace WHERE nspname = ${quoteLiteral(schema)} AND relname = '${FILE_RECORD.table}')`;
}

/** Asking for a table's real size waits for its lock. */
const MEASURABLE = `m.relkind IN ('r', 'm')
  AND NOT m.oid = ANY (ARRAY(SELECT relation FROM pg_locks WHERE mode = 'AccessExclusiveLock' AND relation > 0))`;
/** The share of its rows or pages by which a table may have changed before its statistics count for nothing. */
const STALE_SHARE = 0.2;
/** An ANALYZE of listed columns counts the rows, and leaves those that were added before it among the changes. */
const FEW_CHANGES = `m.reltuples >= 0 AND m.reltuples * ${STALE_SHARE} >= least(pg_stat_get_mod_since_analyze(m.oid),
  abs(pg_stat_get_live_tuples(m.oid) - m.reltuples) + pg_stat_get_tuples_updated(m.oid) + pg_stat_get_tuples_deleted(m.oid))`;

/**
 * Tables with their sizes, partitions and children included. A row count is given only while the statistics are fresh.
 * Unless `thorough`, a table that the server has counted few changes of is not opened, which keeps a long list quick.
 */
export function summaries(thorough: boolean, more = ''): string {
  const measure = (size: string): string =>
    `CASE WHEN ${thorough ? '' : `NOT (${FEW_CHANGES}) AND `}${MEASURABLE} THEN ${size}(m.oid) END`;
  return `SELECT n.nspname AS schema, c.relname AS name,
    CASE c.relkind WHEN 'r' THEN 'table' WHEN 'p' THEN 'partitioned' WHEN 'v' THEN 'view'
      WHEN 'm' THEN 'materialized' ELSE 'foreign' END AS kind, size.*${more}
    FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace, LATERAL (
      WITH RECURSIVE family AS (SELECT c.oid UNION SELECT inhrelid FROM pg_inherits JOIN family ON inhparent = family.oid)
      SELECT CASE WHEN every(rows IS NOT NULL) THEN sum(rows) END AS "estimatedRows",
        CASE WHEN every(bytes IS NOT NULL) THEN sum(bytes) END AS bytes
      FROM (SELECT CASE WHEN pages = 0 THEN 0
            WHEN ${FEW_CHANGES} AND coalesce(abs(pages - m.relpages), 0) <= m.relpages * ${STALE_SHARE} THEN m.reltuples::int8 END AS rows,
          coalesce(${measure('pg_table_size')}, CASE WHEN ${FEW_CHANGES}
            THEN block * (m.relpages + coalesce((SELECT relpages FROM pg_class WHERE oid = m.reltoastrelid), 0)) END) AS bytes
        FROM family, LATERAL (SELECT * FROM pg_class WHERE oid = family.oid AND relkind <> 'p' OFFSET 0) m,
          CAST(current_setting('block_size') AS int8) block, LATERAL (SELECT ${measure('pg_relation_size')} / block AS pages) file) member) size`;
}

/** Of `pg_index`: an index by which a key names at most one row of the whole table. */
export const IS_UNIQUE_KEY = 'indisunique AND indisvalid AND indpred IS NULL AND indexprs IS NULL';
/** The key columns of a row of `pg_index`, as `a` and in order, for a FROM clause. */
export const INDEX_COLUMNS = `generate_series(0, indnkeyatts - 1) place
  JOIN pg_attribute a ON a.attrelid = indrelid AND a.attnum = indkey[place] ORDER BY place`;

/** A table as a job names it, or SQL for its OID. */
export type TableReference = string | { oid: string };

/** SQL for the OID of the table or view that is meant, or NULL. */
export function relationOid(table: TableReference): string {
  return typeof table === 'string' ? `(SELECT oid FROM (${relationOids([table])}) named)` : table.oid;
}

/** A query for the `oid` of each of these tables that exists, and its `place` among them, from 1. */
export function relationOids(tables: string[]): string {
  const readings = tables.flatMap((table, at) =>
    tableNameReadings(table).map(
      (reading, rank) =>
        `(${at + 1}, ${rank}, to_regclass(${quoteLiteral(qualifiedName(reading))}), ${quoteLiteral(reading.name)})`,
    ),
  );
  // The server would cut a long name short and find another table, hence the comparison.
  return `SELECT DISTINCT ON (place) place, c.oid FROM (VALUES ${readings.join(', ')}) reading(place, rank, oid, name)
    JOIN pg_class c ON c.oid = reading.oid AND c.relname::text = reading.name WHERE ${IS_RELATION} ORDER BY place, rank`;
}

/** One question about each of these tables. The server plans it once, which is most of what a catalog query costs. */
export function eachTable<T>(oids: number[], ask: (table: TableReference) => Lookup<T>): Lookup<T[]> {
  const { sql, read } = ask({ oid: 'each_table.oid' });
  const all = `SELECT to_json(ARRAY(SELECT (${sql})::text
    FROM unnest('{${oids.join(',')}}'::oid[]) WITH ORDINALITY each_table(oid, place) ORDER BY place))`;
  return lookup(all, (answers: (string | null)[]) => answers.map(read));
}

type ColumnRow = TypeUse & Omit<PgColumn, 'type'>;
type RelationRow = Omit<PgRelation, 'columns'> & { columns: ColumnRow[]; types: TypeRow[] };

export function relationLookup(table: TableReference): Lookup<PgRelation | undefined> {
  const attributes = 'FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped';
  const columns = `SELECT attname AS name, atttypid::int8 AS oid, atttypmod AS typmod, attndims AS dimensions,
    NOT attnotnull AS nullable, atthasdef OR attidentity <> '' OR (SELECT typdefault IS NOT NULL FROM pg_type WHERE oid = atttypid) AS "hasDefault",
    CASE attidentity WHEN 'a' THEN 'always' WHEN 'd' THEN 'default' END AS identity,
    nullif(attgenerated <> '', false) AS generated, col_description(attrelid, attnum) AS comment,
    ${ownCollation('attcollation', 'atttypid')} AS collation ${attributes} ORDER BY attnum`;
  const key = `ARRAY(SELECT attname FROM ${INDEX_COLUMNS})`;
  const details = `, c.oid::int8,
    coalesce((SELECT ${key} FROM pg_index WHERE indrelid = c.oid AND indisprimary), '{}') AS "primaryKey",
    ARRAY(SELECT to_json(names) FROM (SELECT ${key} AS names, indisprimary FROM pg_index WHERE indrelid = c.oid AND ${IS_UNIQUE_KEY}) keys
      GROUP BY names ORDER BY bool_or(indisprimary) DESC, names) AS "uniqueKeys",
    ${jsonRows(columns)} AS columns, ${typeRows(`SELECT atttypid, atttypmod ${attributes}`)} AS types`;
  const sql = `SELECT json_strip_nulls(to_json(relation)) FROM (${summaries(true, details)} WHERE c.oid = ${relationOid(table)}) relation`;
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
    'settings', json_build_object('moneyExample', 1.5::money::text, 'moneyScale', scale(1.5::money::numeric),
      'intervalStyle', current_setting('IntervalStyle'), 'arrayNulls', current_setting('array_nulls')::boolean,
      'timeZone', current_setting('TimeZone')),
    'userTypes', ${userTypeRows(`SELECT oid FROM (${OWN_TYPES}) own`)},
    'own', ${jsonRows(OWN_TYPES)}, 'types', ${typeRows(OWN_TYPES)})`,
  ({ own, types, ...facts }: Omit<ServerFacts, 'types'> & { own: TypeUse[]; types: TypeRow[] }) => ({
    ...facts,
    types: own.map(typeResolver(types)),
  }),
);

/** A server has about a thousand, so they are no part of the facts that every load asks for. */
const COLLATIONS_LOOKUP: Lookup<string[]> = lookup(
  `SELECT to_json(ARRAY(SELECT CASE collnamespace WHEN 'pg_catalog'::regnamespace THEN quote_ident(collname) ELSE oid::regcollation::text END
    FROM pg_collation WHERE collencoding IN (-1, pg_char_to_encoding(getdatabaseencoding())) AND has_schema_privilege(collnamespace, 'USAGE')
      AND (collencoding <> -1 OR getdatabaseencoding() <> 'SQL_ASCII' OR collprovider <> 'i')))`,
  (names: string[]) => names,
);

export const OBJECTS_LOOKUP: Lookup<DatabaseObject[]> = lookup(
  `SELECT json_strip_nulls(${jsonRows(`${summaries(false)}
    WHERE ${IS_RELATION} AND ${IS_USERS} AND NOT c.relispartition AND has_schema_privilege(n.oid, 'USAGE')
      AND NOT ${IS_HIDDEN} ORDER BY 1, 2`)})`,
  (rows: Omit<DatabaseObject, 'table'>[]) => rows.map((row) => ({ ...row, table: spellTableName(row) })),
);

export function serverFacts(session: Session): Promise<ServerFacts> {
  return lookUpOne(session, FACTS_LOOKUP);
}

export async function withCollations(session: Session, facts: ServerFacts): Promise<ServerFacts> {
  return { ...facts, collations: await lookUpOne(session, COLLATIONS_LOOKUP) };
}

export function listObjects(session: Session): Promise<DatabaseObject[]> {
  return lookUpOne(session, OBJECTS_LOOKUP);
}

export function findRelation(session: Session, table: string): Promise<PgRelation | undefined> {
  return lookUpOne(session, relationLookup(table));
}

export function noSuchTable(
  table: string,
  hint: Advice = 'Check the name. Write schema.table for another schema.',
): SluiceError {
  return new SluiceError('not_found', `The table ${table} does not exist.`, hint);
}

/** The columns that a query gives. It is not run. */
export async function describeQuery(session: Session, sql: string): Promise<PgColumn[]> {
  const fields = await session.describe(sql);
  if (!fields?.length) {
    const hint = advice`Give ${option('query')} one SELECT.`;
    throw new SluiceError('invalid_statement', 'The statement gives no columns.', hint, { query: sql });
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
  return lookUpOne(session, found);
}
