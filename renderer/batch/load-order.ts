import { request } from '../bridge/bridge.ts';
import { isClickHouse } from '../connections/connections-store.ts';

const FOREIGN_KEYS = "SELECT DISTINCT conrelid, confrelid FROM pg_constraint WHERE contype = 'f'";
const MOST_KEYS = 10_000;

/** The tables, each after those that its foreign keys point to. A cycle has no such order, and is cut where it closes. */
export async function parentsFirst(db: string, tables: string[]): Promise<string[]> {
  if (isClickHouse(db)) return tables;
  const source = { kind: 'database', db, query: FOREIGN_KEYS } as const;
  const { rows: keys } = await request('database.preview', { source, rows: MOST_KEYS });
  if (keys.length === 0) return tables;

  const names = new Map<string | null | undefined, string>();
  for (const table of tables) {
    const relation = await request('database.table', { db, table });
    if (relation) names.set(String(relation.oid), table);
  }
  const keysOf = Map.groupBy(keys, ([child]) => names.get(child));
  const seen = new Set<string>();

  function withParents(table: string | undefined): string[] {
    if (table === undefined || seen.has(table)) return [];
    seen.add(table);
    return [...(keysOf.get(table) ?? []).flatMap(([, parent]) => withParents(names.get(parent))), table];
  }
  return tables.flatMap(withParents);
}
