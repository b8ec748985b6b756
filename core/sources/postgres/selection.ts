import type { RowBatch } from '../../codec/row-decoder.ts';
import { qualifiedName, quoteLiteral, quoteName } from '../../mapping/names.ts';
import { advice, option } from '../../model/advice.ts';
import { SluiceError } from '../../model/errors.ts';
import type { MaskedColumn } from '../../model/masks.ts';
import type { PgColumn, PgRelation } from '../../model/pg-type.ts';
import { spellTableName } from '../../model/table-name.ts';
import {
  describeQuery,
  eachTable,
  type Lookup,
  lookUp,
  lookup,
  noSuchTable,
  relationLookup,
  relationOid,
  type TableReference,
} from '../../postgres/catalog.ts';
import { pageRanges } from '../../postgres/page-ranges.ts';
import type { Session } from '../../postgres/session.ts';

/** One field of the rows of a binary COPY. */
export interface FieldToRead {
  column: string;
  /** SQL for the column's value, and for the field. */
  reference: string;
  sql: string;
  /** The name of the field's type, if that may not be the column's own. */
  sentAs?: string;
}

/** What to ask the server for in place of the fields, and how its answer becomes them. */
export interface MaskedRead {
  expressions: string[];
  mask(batch: RowBatch): RowBatch;
}

/** The rows that an export reads: a table or a query. */
export interface SelectedRows {
  /** For messages. */
  name: string;
  /** A table's. */
  oid?: number;
  columns: PgColumn[];
  /** SQL for each column's value. */
  references: string[];
  /** A SELECT of these expressions. `rest` is a WHERE, an ORDER BY or a LIMIT. */
  select(expressions: string[], rest?: string): string;
  /** WHERE clauses that share out the rows, in order. */
  ranges: string[];
  /** What another lane must lock to read a range. */
  tables: string[];
  /** Throws unless the role may read these columns. */
  assertReadable(columns: PgColumn[]): void;
  /** The columns that the role may not read. */
  denied?: string[];
  /** Known to be beyond the reach of row-level security. */
  isUnrestricted?: boolean;
  /** A table's primary key. */
  key?: string[];
  /** Rows of tables that inherit from it are among its own, and may repeat that key. */
  hasHeirs?: boolean;
  /** SQL for the ID of the transaction that wrote a row, where rows have one. */
  writer?: string;
  estimatedRows?: number;
  /** Whoever reads rows that have masks must do so through `read`. */
  masks?: { columns: MaskedColumn[]; read(fields: FieldToRead[]): MaskedRead };
  /** For the job's result. */
  notes?: string[];
}

/** Small enough that a lane can read a whole range ahead of the writer. */
const RANGE_BYTES = 8 << 20;
/** The planner looks at every partition for every range, so many partitions call for fewer ranges. */
const CHEAP_PARTITIONS = 64;

interface Storage {
  role: string;
  readable: boolean;
  rowSecurity: boolean;
  denied: string[];
  /** Whether every row has a place in a heap, by which a range can be read. */
  heap: boolean;
  parts: number;
  pages: number;
  bytes: number;
  rows: number;
}

function storageLookup(table: TableReference, only: boolean): Lookup<Storage> {
  const sql = `WITH RECURSIVE root AS (SELECT oid, relkind FROM pg_class WHERE oid = ${relationOid(table)}),
    tree(oid) AS (SELECT oid FROM root UNION SELECT inhrelid FROM pg_inherits JOIN tree ON inhparent = tree.oid, root
      WHERE relkind = 'p' OR ${!only})
    SELECT json_build_object('role', current_user, 'readable', (SELECT has_table_privilege(oid, 'SELECT') FROM root),
      'rowSecurity', (SELECT row_security_active(oid) FROM root),
      'denied', ARRAY(SELECT attname FROM pg_attribute, root WHERE attrelid = root.oid AND attnum > 0
        AND NOT attisdropped AND NOT has_column_privilege(attrelid, attnum, 'SELECT')),
      'heap', bool_and(relkind IN ('r', 'm') AND relam = (SELECT oid FROM pg_am WHERE amname = 'heap')),
      'parts', count(*), 'pages', max(pg_relation_size(oid)) / current_setting('block_size')::int,
      'bytes', sum(pg_table_size(oid)), 'rows', sum(greatest(reltuples, 0)::int8))
    FROM tree JOIN pg_class USING (oid) WHERE relkind <> 'p'`;
  return lookup(sql, (storage: Storage) => storage);
}

function rangesOf({ readable, heap, parts, pages, bytes }: Storage): string[] {
  // A role that may read only some columns may not read `ctid`.
  if (!readable || !heap) return [''];
  const step = Math.ceil(pages / Math.ceil(bytes / RANGE_BYTES / Math.ceil(parts / CHEAP_PARTITIONS)));
  return pageRanges(pages, step);
}

/**
 * The table as LOCK TABLE takes it, if this role can lock it. For any other, and for a view, it waits
 * for whoever is rewriting the rows, which must be over before the snapshot is taken.
 */
export async function lockableTable(session: Session, table: string): Promise<string[]> {
  const { rows } = await session.run(`SELECT oid::regclass, relkind IN ('r', 'p') AND has_table_privilege(oid, 'SELECT')
    FROM pg_class WHERE oid = ${relationOid(table)}`);
  const [name, lockable] = rows[0] ?? [];
  if (!name) throw noSuchTable(table);
  if (lockable === 't') return [name];
  await session.describe(`SELECT FROM ${name}`);
  return [];
}

export function mayNotRead(role: string, table: string, what = 'the table'): SluiceError {
  return new SluiceError(
    'permission_denied',
    `The role ${role} lacks the SELECT privilege on ${what} ${table}.`,
    `Have the owner run: GRANT SELECT ON ${table} TO ${quoteName(role)}.`,
  );
}

interface TableScope {
  /** Leaves out the rows of tables that inherit from this one. Partitions are always read. */
  only: boolean;
  withGenerated: boolean;
  /** Tables that inherit from this one and whose rows are read in spite of `only`. */
  adopted?: { oid: number; name: string }[];
  /** The user's condition on the rows. */
  where?: string;
}

/** Describing takes one statement, so a condition that passes cannot end the one that it is put in. */
async function assertValidCondition(session: Session, from: string, where: string): Promise<void> {
  await session.describe(`SELECT FROM ${from} WHERE (\n${where}\n)`).catch((error: unknown) => {
    if (!(error instanceof SluiceError) || error.code !== 'database_error') throw error;
    const hint = advice`${option('where')} takes a PostgreSQL condition on the source's columns.`;
    throw new SluiceError('invalid_option', `The condition is not valid: ${error.message}`, hint, error.details);
  });
}

export async function selectTable(session: Session, table: string, scope: TableScope): Promise<SelectedRows> {
  const [relation, storage] = await lookUp(session, relationLookup(table), storageLookup(table, scope.only));
  if (!relation) throw noSuchTable(table);
  return selectionOf(session, relation, storage, scope);
}

/** By OID, the rows of each of these tables, which are locked. It reads the catalog once for them all. */
export async function selectTables(
  session: Session,
  oids: number[],
  adopted: Map<number, TableScope['adopted']>,
): Promise<Map<number, SelectedRows>> {
  const [relations, storages] = await lookUp(
    session,
    eachTable(oids, relationLookup),
    eachTable(oids, (table) => storageLookup(table, true)),
  );
  const selections = new Map<number, SelectedRows>();
  for (const [at, oid] of oids.entries()) {
    const relation = relations[at];
    if (!relation)
      throw new SluiceError(
        'source_changed',
        'A table was dropped and made again just as the job began.',
        'Nothing was written. Run the job again.',
      );
    const scope = { only: true, withGenerated: true, adopted: adopted.get(oid) };
    selections.set(oid, await selectionOf(session, relation, storages[at]!, scope));
  }
  return selections;
}

async function selectionOf(
  session: Session,
  relation: PgRelation,
  storage: Storage,
  scope: TableScope,
): Promise<SelectedRows> {
  const name = spellTableName(relation);
  const { adopted = [], where } = scope;
  const only = scope.only && adopted.length === 0 && relation.kind === 'table';
  const whole = `${only ? 'ONLY ' : ''}${qualifiedName(relation)}`;
  const oids = [`${quoteLiteral(whole)}::regclass::oid`, ...adopted.map(({ oid }) => `${oid}::oid`)];
  const from = adopted.length > 0 ? `(SELECT * FROM ${whole} WHERE tableoid IN (${oids.join(', ')}))` : whole;
  const columns = relation.columns.filter((column) => scope.withGenerated || !column.generated);
  // A condition may name the table. As a join it leaves the WHERE clause to the ranges.
  const alias = where === undefined ? 'source' : quoteName(relation.name);
  if (where !== undefined) await assertValidCondition(session, from, where);
  const rows = `${from} AS ${alias}${where === undefined ? '' : ` JOIN (SELECT) AS sluice_where ON (\n${where}\n)`}`;
  return {
    name,
    oid: relation.oid,
    columns,
    references: columns.map((column) => `${alias}.${quoteName(column.name)}`),
    select: (expressions, rest = '') => `SELECT ${expressions.join(', ')} FROM ${rows} ${rest}`.trimEnd(),
    denied: storage.denied,
    // A view, or a condition, may read other tables.
    isUnrestricted:
      /^(table|partitioned)$/.test(relation.kind) && where === undefined && storage.readable && !storage.rowSecurity,
    key: relation.primaryKey.some((column) => storage.denied.includes(column)) ? [] : relation.primaryKey,
    hasHeirs: relation.kind === 'table' && (storage.parts > 1 || adopted.length > 0),
    writer: storage.readable && storage.heap && adopted.length === 0 ? `${alias}.xmin::text::int8` : undefined,
    ranges: adopted.length > 0 ? [''] : rangesOf(storage),
    tables: relation.kind === 'materialized' ? [] : [whole],
    assertReadable(wanted) {
      const denied = wanted
        .filter((column) => storage.denied.includes(column.name))
        .map((column) => quoteLiteral(column.name));
      if (denied.length === 0) return;
      const some = storage.denied.length < relation.columns.length;
      throw mayNotRead(storage.role, name, some ? `the columns ${denied.join(', ')} of` : undefined);
    },
    estimatedRows: storage.rows || undefined,
    notes: adopted.map(
      (child) =>
        `The rows of ${child.name}, which has no file of its own, are among those of its parent ${name}, in the parent's columns.`,
    ),
  };
}

/** A query is one range, so its ORDER BY holds. */
export async function selectQuery(session: Session, query: string, where?: string): Promise<SelectedRows> {
  const columns = await describeQuery(session, query);
  const whole = `${query.replace(/;(\s|--[^\n'"]*(\n|$))*$/, '')}\n`;
  if (where !== undefined) await assertValidCondition(session, `(${whole}) AS query`, where);
  const body = where === undefined ? whole : `SELECT * FROM (${whole}) AS query WHERE (\n${where}\n)`;
  const names = columns.map((_, index) => `c${index + 1}`);
  const references = names.map((name) => `source.${name}`);
  return {
    name: 'the query',
    columns,
    references,
    select(expressions, rest = '') {
      const listed = expressions.join(', ');
      if (listed === references.join(', ') && rest === '') return body;
      return `WITH source(${names.join(', ')}) AS (${body}) SELECT ${listed} FROM source ${rest}`.trimEnd();
    },
    ranges: [''],
    tables: [],
    assertReadable() {},
  };
}
