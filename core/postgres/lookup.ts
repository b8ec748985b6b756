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
  return withSetting(
    'jit',
    'off',
    lookups.map(({ sql }) => sql),
  );
}

/** Asks any number of questions in one round trip. */
export async function lookUp<T extends unknown[]>(
  session: Session,
  ...lookups: { [K in keyof T]: Lookup<T[K]> }
): Promise<T> {
  const [, ...outcomes] = await session.script(lookupStatements(lookups));
  return lookups.map(({ read }, index) => read(outcomes[index]!.rows[0]?.[0] ?? null)) as T;
}

/** SQL for the rows of a query as a JSON array of objects. */
export function jsonRows(query: string): string {
  return `(SELECT coalesce(json_agg(found), '[]') FROM (${query}) found)`;
}
