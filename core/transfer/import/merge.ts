import { quoteName } from '../../mapping/sql-names.ts';
import type { Outcome } from '../../postgres/exchange.ts';
import { type Load, NO_ROWS, type Tally } from './load.ts';
import { NUMBER, type Stage } from './stage.ts';
import { checksumsDiffer } from './verify.ts';

/** One thing that is done with some of the staged rows. */
interface Step {
  counts: 'inserted' | 'updated' | 'skipped';
  /** What follows FROM to give those rows, as `source`. */
  rows: string;
  /** The statement that writes them to the table, as `target`, with the columns that it fills. */
  write?: { sql: string; columns: string[] };
}

/** An identity that is GENERATED ALWAYS can be given to a new row only. */
export function updatableColumns({ destination, key }: Load, loaded: string[]): string[] {
  const fixed =
    destination.existing?.columns.filter((column) => column.identity === 'always').map((column) => column.name) ?? [];
  return loaded.filter((name) => !key.includes(name) && !fixed.includes(name));
}

/**
 * An upsert is an UPDATE and an INSERT. ON CONFLICT would demand every NOT NULL column even of a row
 * that exists, and would draw a number from each sequence for it.
 */
function steps(load: Load, stage: Stage, condition: string): Step[] {
  const { destination, target, key, plan } = load;
  const table = `${destination.sql} AS target`;
  const source = `${stage.rows(condition)} source`;
  const columns = stage.fields.map((field) => field.name);
  const list = columns.map(quoteName).join(', ');
  // Defaults such as a serial column's then follow the order of the source.
  const order = plan.missing.some((column) => column.hasDefault) ? ` ORDER BY ${NUMBER}` : '';
  const insert = (rows: string): Step => ({
    counts: 'inserted',
    rows,
    write: {
      sql: `INSERT INTO ${table} (${list}) OVERRIDING SYSTEM VALUE SELECT ${list} FROM ${rows}${order}`,
      columns,
    },
  });
  if (target.mode !== 'upsert') return [insert(source)];

  const matches = key.map((name) => `target.${quoteName(name)} = source.${quoteName(name)}`).join(' AND ');
  const exists = `EXISTS (SELECT FROM ${table} WHERE ${matches})`;
  const changing = target.onConflict === 'skip' ? [] : updatableColumns(load, columns);
  const assignments = changing.map((name) => `${quoteName(name)} = source.${quoteName(name)}`).join(', ');
  const update = { sql: `UPDATE ${table} SET ${assignments} FROM ${source} WHERE ${matches}`, columns: changing };
  const rows = `${source} WHERE ${exists}`;
  return [
    changing.length > 0 ? { counts: 'updated', rows, write: update } : { counts: 'skipped', rows },
    insert(`${source} WHERE NOT ${exists}`),
  ];
}

/** For Verify: the checksums of the rows that are about to be written, then those of the rows as the table took them. */
function verifying(rows: string, { sql, columns }: NonNullable<Step['write']>): string[] {
  const names = columns.map(quoteName);
  const sums = `count(*), ${names.map((name) => `sum(hashtextextended(${name}::text COLLATE "C", 0))`).join(', ')}`;
  const returning = names.map((name) => `target.${name}`).join(', ');
  return [`SELECT ${sums} FROM ${rows}`, `WITH written AS (${sql} RETURNING ${returning}) SELECT ${sums} FROM written`];
}

interface Merge {
  statements: string[];
  /** Reads the outcomes of the statements. */
  tally(outcomes: Outcome[]): Tally;
}

/** Moves the staged rows that meet a condition into the table. */
export function merge(load: Load, stage: Stage, condition: string): Merge {
  const all = steps(load, stage, condition);
  const verifies = Boolean(load.spec.verify) && !load.destination.existing?.hasRules;
  const statements = all.flatMap(({ rows, write }) => {
    if (!write) return [`SELECT count(*) FROM ${rows}`];
    return verifies ? verifying(rows, write) : [write.sql];
  });
  function tally(outcomes: Outcome[]): Tally {
    const rest = outcomes.values();
    const result = { ...NO_ROWS, verified: verifies };
    for (const { counts, write } of all) {
      const expected = write && verifies ? rest.next().value!.rows[0]! : undefined;
      const { rows, count } = rest.next().value!;
      result[counts] = Number(rows[0]?.[0] ?? count);
      if (!write || !expected) continue;
      // A trigger that takes rows away leaves nothing to compare them with.
      if (expected[0] !== rows[0]![0]) result.verified = false;
      const differing = write.columns.filter((_, index) => expected[index + 1] !== rows[0]![index + 1]);
      if (result.verified && differing.length > 0) throw checksumsDiffer(differing);
    }
    return result;
  }
  return { statements, tally };
}
