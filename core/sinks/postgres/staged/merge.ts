import { quoteLiteral, quoteName } from '../../../mapping/names.ts';
import { counted } from '../../../model/counted.ts';
import { spellTableName } from '../../../model/table-name.ts';
import { lookUpOne } from '../../../postgres/catalog.ts';
import { defaultsLookup } from '../../../postgres/table-traits.ts';
import { withSetting } from '../../../postgres/transaction.ts';
import type { RowCounts } from '../commit.ts';
import { advanceSequences } from '../existing-table.ts';
import { type LoadContext, type LoadPlan, updatedAsGiven } from '../plan.ts';
import { ROW_NUMBER, type StagingTable } from './table.ts';
import { type Comparison, chooseComparison, compareAfterwards, compareReturned, returningChecksums } from './verify.ts';

const FEWEST_ROWS_A_STEP = 10_000;
const MOST_STEPS = 50;
/** The planner's usual cost is that of a disk, and has it scan a whole table to update one row in a hundred. */
const CACHED_PAGE_COST = '1.1';

/** Another session added or deleted a key between the two statements of an upsert. */
export class ConcurrentChange extends Error {}

/** What a merge did with its rows, and whether each statement was seen to store them as they were staged. */
export type Merged = Pick<RowCounts, 'inserted' | 'updated' | 'skipped'> & { verified: boolean };

/** Wraps the SQL of a value that is computed once for each row as it is written, so that it reports progress. */
type Meter = (value: string) => string;

/** One thing that is done with some of the staged rows. */
interface Step {
  counts: 'inserted' | 'updated' | 'skipped';
  /** What follows FROM to give those rows, as `source`. */
  rows: string;
  /** The statement that writes them to the table, as `target`, with the columns that then hold their values. */
  write?: { sql: string; columns: string[] };
}

interface MergeOptions {
  /** SQL that holds where a row of the table has a staged row's key. */
  matches: string;
  /** By column, SQL for what a new row takes in place of a value that it lacks. */
  defaults: Map<string, string>;
  byRange: boolean;
}

/** Gives the defaults that rows with absent values need, and readies the sequences that those draw from. */
export async function prepareDefaults(
  { table }: LoadPlan,
  stage: StagingTable,
  context: LoadContext,
): Promise<Map<string, string>> {
  if (!stage.absent) return new Map();
  // A row that draws a number must not get one that another row of the source brings.
  await advanceSequences(table, [...stage.absent.seen], `${stage.rows()} source`, context);
  return lookUpOne(context.session, defaultsLookup(spellTableName(table)));
}

/**
 * Moves staged rows into the table. An upsert is an UPDATE and an INSERT. ON CONFLICT would demand every NOT NULL
 * column even of a row that exists, and would draw a number from each sequence for it.
 */
export class Merge {
  private readonly plan: LoadPlan;
  private readonly stage: StagingTable;
  private readonly context: LoadContext;
  private readonly table: string;
  private readonly options: MergeOptions;
  private readonly comparison: Comparison;
  /**
   * Whether an upsert first locks and lists the rows whose key it finds. Every other row is then inserted or refused,
   * so that a row which the counts lack can only be a trigger's doing.
   */
  private readonly listsMatches: boolean;

  constructor(plan: LoadPlan, stage: StagingTable, options: MergeOptions, context: LoadContext) {
    const { sql, existing } = plan.table;
    this.plan = plan;
    this.stage = stage;
    this.context = context;
    this.table = `${sql} AS target`;
    this.options = options;
    this.comparison = chooseComparison(plan, context.borrowed);
    this.listsMatches =
      plan.target.mode === 'upsert' && (options.byRange || existing!.divertsRows || this.comparison === 'afterwards');
  }

  /**
   * Merges all `count` staged rows, and runs the statements `after` in the same round trip. `wasCompared` says that the
   * table's rows have just been read.
   */
  async all(count: number, after: string[], wasCompared: boolean): Promise<Merged> {
    if (count === 0 && this.plan.target.mode === 'upsert') {
      // Even a statement that writes no row would fire the table's statement triggers.
      return { inserted: 0, updated: 0, skipped: 0, verified: true };
    }
    const around = wasCompared ? withSetting('random_page_cost', CACHED_PAGE_COST, []) : [];
    const done = await this.allWithProgress(count, around.slice(0, 1), [...around.slice(1), ...after]);
    const isShort = done.inserted + done.updated + done.skipped !== count;
    if (isShort && this.plan.target.mode === 'upsert' && !this.listsMatches) throw new ConcurrentChange();
    return done;
  }

  /** Merges the staged rows whose number meets a condition, in one round trip with the statements `before` and `after`. */
  async some(condition: string, before: string[], after: string[], meter: Meter = (value) => value): Promise<Merged> {
    const source = `${this.stage.rows(condition)} source`;
    const first = this.listsMatches ? [...before, this.listMatches(source)] : before;
    const isUpsert = this.plan.target.mode === 'upsert';
    const steps = isUpsert ? this.upsert(source, condition, meter) : [this.insert(source, meter)];
    const returns = this.comparison === 'returned';
    const statements = steps.flatMap(({ rows, write }) => {
      if (!write) return [`SELECT count(*) FROM ${rows}`];
      return returns ? returningChecksums(rows, write.sql, write.columns) : [write.sql];
    });
    const results = (await this.context.session.script([...first, ...statements, ...after])).slice(first.length);
    const merged = { inserted: 0, updated: 0, skipped: 0, verified: returns };
    for (const { counts, write } of steps) {
      const expected = write && returns ? results.shift()!.rows[0]! : undefined;
      const { rows, count } = results.shift()!;
      merged[counts] = Number(rows[0]?.[0] ?? count);
      if (write && expected && !compareReturned(expected, rows[0]!, write.columns)) merged.verified = false;
    }
    return merged;
  }

  /** Whether the table was found to hold the values of the `expected` rows that were to be written. */
  async verify({ inserted, updated, verified }: Merged, expected: number): Promise<boolean> {
    if (this.comparison !== 'afterwards') return this.comparison === 'returned' && verified;
    return inserted + updated === expected && compareAfterwards(this.plan, this.stage, expected, this.context);
  }

  /**
   * PostgreSQL tells nothing of a running INSERT or UPDATE, and several smaller ones would be slower, so every so many
   * rows one value sends a notice.
   */
  private async allWithProgress(rows: number, before: string[], after: string[]): Promise<Merged> {
    const { session, progress } = this.context;
    const step = Math.max(FEWEST_ROWS_A_STEP, Math.ceil(rows / MOST_STEPS));
    if (rows <= step || !this.plan.table.limits.mayUsePlpgsql) return this.some('true', before, after);
    const notice = `Merged ${counted(step, 'more row')}.`;
    const notify = `${this.stage.nameFor('notify')}()`;
    const body = `BEGIN RAISE INFO ${quoteLiteral(notice)}; RETURN true; END`;
    const create = `CREATE FUNCTION ${notify} RETURNS boolean LANGUAGE plpgsql AS ${quoteLiteral(body)}`;
    const meter: Meter = (value) => `CASE WHEN ${ROW_NUMBER} % ${step} < ${step - 1} OR ${notify} THEN ${value} END`;
    const { onNotice } = session;
    let done = 0;
    session.onNotice = (severity, message) => {
      if (message !== notice) return onNotice?.(severity, message);
      done = Math.min(done + step, rows);
      progress({ rows: done, totalRows: rows });
    };
    try {
      return await this.some('true', [create, ...before], [...after, `DROP FUNCTION ${notify}`], meter);
    } finally {
      session.onNotice = onNotice;
    }
  }

  /** The lock applies the UPDATE policies too, so a row that they hide is not found. */
  private listMatches(source: string): string {
    const lock = this.plan.updated.length > 0 ? ' FOR NO KEY UPDATE OF target' : '';
    return `INSERT INTO ${this.stage.matched} SELECT ${ROW_NUMBER} FROM ${source}, ${this.table} WHERE ${this.options.matches}${lock}`;
  }

  /** The staged value or, in a row that lacks it, `otherwise`. */
  private valueOf(name: string, otherwise: string | undefined): string {
    const value = `source.${quoteName(name)}`;
    const lacks = this.stage.lacks(name);
    return lacks && otherwise ? `CASE WHEN ${lacks} THEN ${otherwise} ELSE ${value} END` : value;
  }

  private insert(rows: string, meter: Meter): Step {
    const { defaults } = this.options;
    const columns = this.stage.fields.map(({ name }) => name);
    const [first, ...others] = columns.map((name) => this.valueOf(name, defaults.get(name)));
    // Defaults such as a serial column's then follow the order of the source.
    const usesDefaults = defaults.size > 0 || this.plan.missing.some((column) => column.hasDefault);
    const sql = `INSERT INTO ${this.table} (${columns.map(quoteName).join(', ')}) OVERRIDING SYSTEM VALUE SELECT ${[meter(first!), ...others].join(', ')} FROM ${rows}${usesDefaults ? ` ORDER BY ${ROW_NUMBER}` : ''}`;
    return { counts: 'inserted', rows, write: { sql, columns } };
  }

  private upsert(source: string, condition: string, meter: Meter): Step[] {
    const { table, listsMatches } = this;
    const { matches, byRange } = this.options;
    const { updated } = this.plan;
    const exists = listsMatches
      ? `EXISTS (SELECT FROM ${this.stage.matched} matched WHERE matched.${ROW_NUMBER} = source.${ROW_NUMBER} AND ${condition})`
      : `EXISTS (SELECT FROM ${table} WHERE ${matches})`;
    const assignments = updated.map((name, place) => {
      const value = this.valueOf(name, `target.${quoteName(name)}`);
      return `${quoteName(name)} = ${place === 0 ? meter(value) : value}`;
    });
    const sql = `UPDATE ${table} SET ${assignments.join(', ')} FROM ${source} WHERE ${matches}${listsMatches ? ` AND ${exists}` : ''}`;
    const rows = `${source} WHERE ${exists}`;
    const found: Step =
      updated.length > 0
        ? { counts: 'updated', rows, write: { sql, columns: updatedAsGiven(this.plan) } }
        : { counts: 'skipped', rows };
    const added = this.insert(`${source} WHERE NOT ${exists}`, meter);
    // An updated row may point to a new one. Otherwise UPDATE goes first, as it may free a value that a new row takes.
    return byRange && this.plan.table.existing?.selfReferences.length ? [added, found] : [found, added];
  }
}
