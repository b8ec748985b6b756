/** Which rows of an upsert the table has already, so that they need no write. */

import { pgFamily } from '../../../mapping/families.ts';
import { quoteName } from '../../../mapping/names.ts';
import { withoutDomains } from '../../../mapping/pg-types.ts';
import { type LoadContext, type LoadPlan, ONE_SPELLING } from '../plan.ts';
import { ROW_NUMBER, type StagingTable } from './table.ts';

/**
 * SQL that holds where the staged row, `source`, would leave these columns of the stored row, `target`, as they are.
 * It compares the stored bytes: `=` is missing for json, and takes 1.0 for 1.00, a day for 24 hours and, in citext, a for A.
 * Where `=` does tell the same, it spares the server building two records.
 */
export function storesSame(stage: StagingTable, names: string[]): string {
  const differences: string[] = [];
  const records: [string[], string[]] = [[], []];
  for (const field of stage.fields.filter(({ name }) => names.includes(name))) {
    const type = withoutDomains(field.type);
    const [stored, given] = ['target', 'source'].map((row) => `${row}.${quoteName(field.name)}::${type.sql}`);
    const lacks = stage.lacks(field.name);
    const staged = lacks ? `CASE WHEN ${lacks} THEN ${stored} ELSE ${given} END` : given;
    if (type.kind === 'base' && ONE_SPELLING.test(type.name)) {
      const bytewise = pgFamily(type) === 'text' ? '::text COLLATE "C"' : '';
      differences.push(`${stored}${bytewise} IS DISTINCT FROM ${staged}${bytewise}`);
    } else {
      records[0].push(stored!);
      records[1].push(staged!);
    }
  }
  if (records[0].length > 0) differences.push(`NOT pg_catalog.record_image_eq(ROW(${records[0]}), ROW(${records[1]}))`);
  return differences.length > 0 ? `((${differences.join(' OR ')}) IS FALSE)` : 'true';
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
