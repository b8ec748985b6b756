/** Which rows of an upsert the table has already, so that they need no write. */

import { pgFamily } from '../../../mapping/families.ts';
import { quoteName } from '../../../mapping/names.ts';
import { withoutDomains } from '../../../mapping/pg-types.ts';
import type { PgType } from '../../../model/pg-type.ts';
import { type LoadContext, type LoadPlan, ONE_SPELLING } from '../plan.ts';
import { ROW_NUMBER, type StagingTable } from './table.ts';

/** SQL for a stored value and a staged one. */
type Pair = [string, string];

function bytesDiffer(pairs: Pair[]): string {
  const records = [0, 1].map((side) => `ROW(${pairs.map((pair) => pair[side]).join(', ')})`);
  return `NOT pg_catalog.record_image_eq(${records.join(', ')})`;
}

/** For a type whose `=` tells what the bytes would, in far less time than building two records takes. */
function valuesDiffer(type: PgType, [stored, staged]: Pair): string | undefined {
  if (type.kind !== 'base') return undefined;
  const bytewise = pgFamily(type) === 'text' ? '::text COLLATE "C"' : '';
  const distinct = `${stored}${bytewise} IS DISTINCT FROM ${staged}${bytewise}`;
  if (ONE_SPELLING.test(type.name) || (type.name === 'numeric' && type.precision !== undefined)) return distinct;
  if (type.name !== 'float4' && type.name !== 'float8') return undefined;
  // Both have a sign that `=` does not see.
  return `${distinct} OR (${stored} = '0' OR ${stored} = 'NaN') AND ${bytesDiffer([[stored, staged]])}`;
}

/**
 * SQL that holds where the staged row, `source`, would leave these columns of the stored row, `target`, as they are.
 * It goes by the stored bytes: `=` is missing for json, and takes 1.0 for 1.00, a day for 24 hours and, in citext, a for A.
 */
export function storesSame(stage: StagingTable, names: string[]): string {
  const differences: string[] = [];
  const others: Pair[] = [];
  for (const { name, type: declared } of stage.fields.filter(({ name }) => names.includes(name))) {
    const type = withoutDomains(declared);
    const [stored, staged] = ['target', 'source'].map((row) => `${row}.${quoteName(name)}::${type.sql}`) as Pair;
    const lacks = stage.lacks(name);
    const pair: Pair = [stored, lacks ? `CASE WHEN ${lacks} THEN ${stored} ELSE ${staged} END` : staged];
    const difference = valuesDiffer(type, pair);
    if (difference) differences.push(difference);
    else others.push(pair);
  }
  if (others.length > 0) differences.push(bytesDiffer(others));
  return differences.length > 0 ? `((${differences.join(' OR ')}) IS NOT TRUE)` : 'true';
}

interface Comparing {
  /** How many rows the staging table has. */
  count: number;
  /** What follows FROM to give the table's rows. */
  stored: string;
  /** SQL that holds where a row of the table has a staged row's key. */
  matches: string;
  /** Leaves alone the rows that are listed as duplicates. */
  sparesDuplicates?: boolean;
}

/** Takes the rows that would change nothing out of the staging table, and gives their number. */
export async function removeUnchanged(
  { target, table: { existing }, key, updated }: LoadPlan,
  stage: StagingTable,
  { count, stored, matches, sparesDuplicates }: Comparing,
  { session, notes }: LoadContext,
): Promise<number> {
  if (target.mode !== 'upsert' || target.onConflict !== 'update') return 0;
  const readable = new Set(existing!.columnPrivileges.SELECT);
  if (!existing!.tablePrivileges.includes('SELECT') && !updated.every((name) => readable.has(name))) {
    notes.push(`The role lacks SELECT on columns of ${existing!.name}, so rows are updated even where they are equal.`);
    return 0;
  }
  const differs = `NOT EXISTS (SELECT FROM ${stored} target WHERE ${matches} AND ${storesSame(stage, updated)})`;
  const isDuplicate = `${ROW_NUMBER} IN (SELECT ${ROW_NUMBER} FROM ${stage.duplicates})`;
  // Joined by OR, neither could be planned as a join.
  const conditions =
    sparesDuplicates && target.keepDuplicate ? [`${stage.isKept} AND ${differs}`, isDuplicate] : [differs];
  return count - (await stage.narrow(session, conditions, key));
}
