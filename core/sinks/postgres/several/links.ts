/** How the tables of one job depend on one another, and the order of loading that follows. */

import { jsonRows, lookUpOne, lookup, relationOids } from '../../../postgres/catalog.ts';
import type { Session } from '../../../postgres/session.ts';

export interface Reference {
  name: string;
  /** The table or partition that has the foreign key, as SQL, and its schema. */
  table: string;
  schema: string;
  /** The table that it points to, and those of which that is a partition. */
  to: number[];
  deferrable: boolean;
  deferred: boolean;
  /** Whether deleting a row that it points to does more than wait to be checked. */
  actsOnDelete: boolean;
  isOwned: boolean;
}

/** The little that must be known of a table before it is locked. */
export interface LinkedTable {
  oid: number;
  name: string;
  sql: string;
  /** The table and its partitions, as the catalog names them. */
  parts: string[];
  /** Whether LOCK takes the table, and nothing else, in any mode. */
  lockable: boolean;
  readable: boolean;
  /** Whether an INSERT sets off a trigger or a rule. */
  reactsToInserts: boolean;
  /** The tables that inherit from it, at any depth. */
  heirs: { oid: number; sql: string; inSchema: boolean }[];
  references: Reference[];
}

const PARTS = '(SELECT c.oid UNION SELECT relid::oid FROM pg_partition_tree(c.oid))';

const REFERENCES = `SELECT conname AS name, conrelid::regclass::text AS table, nspname AS schema,
    ARRAY(SELECT confrelid::int8 UNION SELECT relid::oid::int8 FROM pg_partition_ancestors(confrelid)) AS to,
    condeferrable AS deferrable, condeferred AS deferred, confdeltype <> 'a' AS "actsOnDelete",
    pg_has_role(own.relowner, 'USAGE') AS "isOwned"
  FROM ${PARTS} part JOIN pg_class own USING (oid) JOIN pg_constraint ON conrelid = own.oid JOIN pg_namespace n ON n.oid = connamespace
  WHERE contype = 'f' AND conparentid = 0 ORDER BY 2, 1`;

const REACTS_TO_INSERTS = `EXISTS (SELECT FROM pg_rewrite WHERE ev_class = c.oid AND ev_type = '3')
  OR EXISTS (SELECT FROM pg_trigger WHERE tgrelid IN ${PARTS} AND NOT tgisinternal AND tgenabled IN ('O', 'A') AND tgtype & 4 <> 0)`;

const HEIRS = `WITH RECURSIVE below(oid) AS (SELECT c.oid WHERE c.relkind = 'r' AND c.relhassubclass
    UNION SELECT inhrelid FROM pg_inherits JOIN below ON inhparent = oid)
  SELECT oid::int8, oid::regclass::text AS sql, relnamespace = c.relnamespace AND relkind = 'r' AS "inSchema"
  FROM below JOIN pg_class USING (oid) WHERE oid <> c.oid ORDER BY 2`;

/** By the job's name for each, those of the tables that exist. */
export async function findLinks(session: Session, tables: string[]): Promise<Map<string, LinkedTable>> {
  if (tables.length === 0) return new Map();
  const query = `SELECT place, c.oid::int8, relname AS name, c.oid::regclass::text AS sql,
      ARRAY(SELECT oid::regclass::text FROM ${PARTS} part) AS parts,
      relkind IN ('r', 'p') AND has_table_privilege(c.oid, 'UPDATE, DELETE, TRUNCATE') AS lockable,
      has_any_column_privilege(c.oid, 'SELECT') AS readable, ${REACTS_TO_INSERTS} AS "reactsToInserts",
      ${jsonRows(HEIRS)} AS heirs, ${jsonRows(REFERENCES)} AS references
    FROM (${relationOids(tables)}) listed JOIN pg_class c USING (oid) ORDER BY place`;
  const byName = (rows: (LinkedTable & { place: number })[]): Map<string, LinkedTable> =>
    new Map(rows.map(({ place, ...table }) => [tables[place - 1]!, table]));
  return lookUpOne(session, lookup(`SELECT ${jsonRows(query)}`, byName));
}

/** Each item after those that it needs, and otherwise as they come. A circle is cut where it closes. */
function afterNeeds<T>(items: T[], needsOf: (item: T) => T[]): T[] {
  const waiting = new Set(items);
  const ordered: T[] = [];
  function visit(item: T): void {
    if (!waiting.delete(item)) return;
    for (const need of needsOf(item)) visit(need);
    ordered.push(item);
  }
  for (const item of items) visit(item);
  return ordered;
}

/** Each table after those that it points to or inherits from. Where it can, a circle is cut at a key that is deferrable. */
export function loadOrder(tables: string[], links: Map<string, LinkedTable>): string[] {
  const names = Map.groupBy(links.keys(), (table) => links.get(table)!.oid);
  const ancestors = Map.groupBy(
    [...links.values()].flatMap(({ oid, heirs }) => heirs.map((heir) => ({ heir: heir.oid, oid }))),
    ({ heir }) => heir,
  );
  const needs = (counts: (key: Reference) => boolean) => (table: string) => {
    const { oid = 0, references = [] } = links.get(table) ?? {};
    const oids = [
      ...(ancestors.get(oid) ?? []).map((each) => each.oid),
      ...references.filter(counts).flatMap(({ to }) => to),
    ];
    return oids.flatMap((each) => (each === oid ? [] : (names.get(each) ?? [])));
  };
  return afterNeeds(
    afterNeeds(
      tables,
      needs(() => true),
    ),
    needs(({ deferrable }) => !deferrable),
  );
}
