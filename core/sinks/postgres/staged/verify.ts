import { quoteName } from '../../../mapping/names.ts';
import { rowsDiffer, valuesDiffer } from '../../checksums.ts';
import { type LoadContext, type LoadPlan, updatedAsGiven } from '../plan.ts';
import { VERIFY_HINT } from '../verify.ts';
import { ROW_NUMBER, type StagingTable } from './table.ts';

/** When Verify can learn what the table stored: as each statement returns it, by reading it afterwards, or not at all. */
export type Comparison = 'returned' | 'afterwards' | 'none';

/** Each column has its own seed, so that equal values in two columns do not cancel in their row's hash. */
function hashOf(table: string, name: string, seed: number): string {
  return `coalesce(hashtextextended(${table}${quoteName(name)}::text COLLATE "C", ${seed}), 0)`;
}

const joined = (hashes: string[]): string => hashes.join(' # ') || '0';

/**
 * RETURNING comes before AFTER triggers, does not go with rules, cannot tell which values a row lacked, and refuses a
 * row that a policy lets the role write but not read.
 */
export function chooseComparison(
  { verify, table: { existing }, marksAbsent }: LoadPlan,
  borrowed: boolean,
): Comparison {
  if (!verify) return 'none';
  if (!existing || !(existing.rewritesRows || existing.rowSecurity || marksAbsent)) return 'returned';
  const readable = ['table', 'partitioned'].includes(existing.kind) && existing.tablePrivileges.includes('SELECT');
  // In the user's session, deferred triggers may have yet to run.
  return readable && !(borrowed && existing.hasDeferred) ? 'afterwards' : 'none';
}

/** Two statements: the checksums of the rows that are about to be written, then those of the rows as `write` returns them. */
export function returningChecksums(rows: string, write: string, columns: string[]): string[] {
  const names = columns.map((_, at) => `hash${at}`);
  const hashes = (table: string): string =>
    columns.map((name, at) => `${hashOf(table, name, at)} AS ${names[at]}`).join(', ');
  const sums = `count(*), ${names.map((name) => `sum(${name})`).join(', ')}, sum(hashint8(${joined(names)}))`;
  return [
    // The offset keeps each value from being hashed twice.
    `SELECT ${sums} FROM (SELECT ${hashes('')} FROM ${rows} OFFSET 0) hashed`,
    `WITH written AS (${write} RETURNING ${hashes('target.')}) SELECT ${sums} FROM written`,
  ];
}

/** Reads the two rows of `returningChecksums`. False if a trigger took rows away, which leaves nothing to compare. */
export function compareReturned(expected: unknown[], returned: unknown[], columns: string[]): boolean {
  if (expected[0] !== returned[0]) return false;
  const differing = columns.filter((_, index) => expected[index + 1] !== returned[index + 1]);
  if (differing.length > 0) throw valuesDiffer(differing, VERIFY_HINT);
  if (expected.at(-1) !== returned.at(-1)) throw rowsDiffer(VERIFY_HINT);
  return true;
}

/** Columns whose values must be found together, in the staged rows that meet a condition. */
interface Sought {
  columns: string[];
  where: string;
}

/**
 * Looks for every row that was written among the row versions that this job made. The staging table must hold only
 * the rows that were merged. Of those whose key was found, the columns `updated` were written.
 */
export async function compareAfterwards(
  plan: LoadPlan,
  stage: StagingTable,
  written: number,
  { session, progress }: LoadContext,
): Promise<boolean> {
  progress({ stage: 'verifying' });
  const { table, target, updated } = plan;
  const names = stage.fields.map(({ name }) => name);
  const isUpsert = target.mode === 'upsert';
  const staged = `${stage.rows()} source${isUpsert ? ` LEFT JOIN ${stage.matched} matched USING (${ROW_NUMBER})` : ''}`;
  // The staging table was filled after all that the user's transaction wrote earlier, and before the table was.
  const isNew = `age(target.xmin) <= (SELECT age(xmin) FROM ${stage.sql} LIMIT 1)`;
  function findLost(sought: Sought[]): string {
    const hash = (prefix: string, { columns }: Sought): string =>
      joined(columns.map((name) => hashOf(prefix, name, names.indexOf(name))));
    const cells = (hashes: string[]): string =>
      `unnest(ARRAY[${hashes.join(', ')}]::int8[]) WITH ORDINALITY cell(hash, place)`;
    const expected = cells(sought.map((each) => `CASE WHEN ${each.where} THEN ${hash('source.', each)} END`));
    return `SELECT DISTINCT place FROM (SELECT cell.* FROM ${staged}, ${expected} WHERE cell.hash IS NOT NULL
      EXCEPT ALL SELECT cell.* FROM ${table.sql} target, ${cells(sought.map((each) => hash('target.', each)))} WHERE ${isNew}) lost ORDER BY 1`;
  }

  const isInserted = isUpsert ? `matched.${ROW_NUMBER} IS NULL` : 'true';
  const alone = (name: string): Sought => ({
    columns: [name],
    where: `${updated.includes(name) ? 'true' : isInserted} AND NOT ${stage.lacks(name) ?? 'false'}`,
  });
  const inEveryRow = (columns: string[]): string[] => columns.filter((name) => !stage.lacks(name));
  const updates = isUpsert && updated.length > 0;
  const rows: Sought[] = [
    { columns: inEveryRow(names), where: isInserted },
    ...(updates ? [{ columns: inEveryRow(updatedAsGiven(plan)), where: `NOT ${isInserted}` }] : []),
    ...names.filter((name) => stage.lacks(name)).map(alone),
  ];
  const [stored, lost] = await session.script([
    `SELECT count(*) FROM ${table.sql} target WHERE ${isNew}`,
    findLost(rows),
  ]);
  if (Number(stored!.rows[0]![0]) < written) return false;
  if (lost!.rows.length === 0) return true;
  const [byColumn] = await session.script([findLost(names.map(alone))]);
  const differing = byColumn!.rows.map(([place]) => names[Number(place) - 1]!);
  throw differing.length > 0 ? valuesDiffer(differing, VERIFY_HINT) : rowsDiffer(VERIFY_HINT);
}
