import { quoteLiteral, quoteName } from '../../../mapping/names.ts';
import { withoutDomains } from '../../../mapping/pg-types.ts';
import { SluiceError } from '../../../model/errors.ts';
import { serverFieldsOf } from '../../../postgres/errors.ts';
import type { Session } from '../../../postgres/session.ts';
import type { LoadPlan } from '../plan.ts';
import { GIVE_A_KEY, KEEP_ONE } from '../row-errors.ts';
import { describePosition, type RowFault } from '../row-origins.ts';
import { indexOfKey } from '../target-table.ts';
import { ROW_NUMBER, type StagedFaults, type StagingTable } from './table.ts';

/** One column of the key, compared as its unique index compares it. */
interface KeyColumn {
  name: string;
  /** The staged value, as SQL. */
  staged: string;
  nullsEqual: boolean;
  /** SQL that holds where a staged row has no value here that could equal another. */
  isMissing: string;
  /** What an index of the staging table takes for it, if such an index would compare it in the same way. */
  entry?: string;
}

/** Each row costs one look into the index for each pattern of NULLs. */
const MOST_INDEX_PROBES = 64;
const LEAST_CORRELATION = 0.9;
/** A key is repeated or is more than an index can hold, or the role may not read `pg_stats`. */
const INDEX_REFUSALS = /^(23505|54|42501)/;

/** The keys of the staged rows: which are missing, which are repeated, and how they are matched with the table's. */
export class StagedKeys {
  private readonly session: Session;
  private readonly plan: LoadPlan;
  private readonly stage: StagingTable;
  private readonly columns: KeyColumn[];
  /** The key's values, and what follows FROM to give the rows that have them all. */
  private readonly values: string;
  private readonly keyedRows: string;

  constructor(session: Session, plan: LoadPlan, stage: StagingTable) {
    this.session = session;
    this.plan = plan;
    this.stage = stage;
    const index = indexOfKey(plan.key, plan.table.existing);
    this.columns = plan.key.map((name) => {
      const indexed = index?.columns.find((column) => column.name === name);
      // A column that the key has beyond its index tells no rows apart, so a NULL there is a value like any other.
      const nullsEqual = index !== undefined && (index.nullsEqual || !indexed);
      const value = `source.${quoteName(name)}`;
      const staged = indexed?.collation ? `${value} COLLATE ${indexed.collation}` : value;
      const isMissing = nullsEqual ? (stage.lacks(name) ?? 'false') : `num_nulls(${value}) = 1`;
      const field = stage.fields.find((each) => each.name === name);
      const collation = indexed?.collation ?? stage.collations.get(name);
      const mayIndex = field && !field.cast && !nullsEqual;
      const entry = mayIndex ? `(${field.raw})${collation ? ` COLLATE ${collation}` : ''}` : undefined;
      return { name, staged, nullsEqual, isMissing, entry };
    });
    this.values = this.columns.map(({ staged }) => staged).join(', ');
    this.keyedRows = `${stage.rows()} source WHERE NOT (${this.columns.map(({ isMissing }) => isMissing).join(' OR ')})`;
  }

  /** Rows that an upsert could never match, and would add again on every run. */
  async findMissing(limit: number): Promise<StagedFaults> {
    const { stage } = this;
    const { key, target, table, columns } = this.plan;
    const mayLack = columns.some(
      ({ name, nullable }) => key.includes(name) && (nullable || stage.absent?.names.includes(name)),
    );
    if (target.mode !== 'upsert' || !(mayLack || table.existing?.divertsRows)) return { count: 0, examples: [] };
    const tests = this.columns.map(({ isMissing }) => isMissing);
    const { rows } = await this.session.run(
      `SELECT ${ROW_NUMBER}, array_position(ARRAY[${tests.join(', ')}], true), count(*) OVER () FROM ${stage.rows()} source WHERE ${tests.join(' OR ')} ORDER BY 1 LIMIT ${limit}`,
    );
    const examples = rows.map(([number, place]): RowFault => {
      const position = stage.origins.locate(Number(number));
      const column = stage.fields.find(({ name }) => name === key[Number(place) - 1])!.source;
      const message = `${describePosition(position, column)}: the key has no value, so the row can match no other and every run would add it again.`;
      const details = { ...position, column };
      return { number: Number(number), error: { code: 'constraint_violation', message, hint: GIVE_A_KEY, details } };
    });
    return { count: Number(rows[0]?.[2] ?? 0), examples };
  }

  /** How many keys the source repeats, and the error that tells of the first. */
  async findRepeated(): Promise<{ count: number; error: SluiceError } | undefined> {
    const { values, keyedRows } = this;
    const { rows } = await this.session.run(
      `SELECT min(${ROW_NUMBER}), max(${ROW_NUMBER}), concat_ws(', ', ${values}), count(*) OVER () FROM ${keyedRows} GROUP BY ${values} HAVING count(*) > 1 ORDER BY 1 LIMIT 1`,
    );
    if (!rows[0]) return undefined;
    const [first, last, value, count] = rows[0] as [string, string, string, string];
    const positions = [first, last].map((number) => this.stage.origins.locate(Number(number)));
    const both = positions.map((position) => describePosition(position)).join(' and at ');
    const message = `The key (${this.plan.key.join(', ')}) = (${value}) is both at ${both}.`;
    const details = { ...positions[1], rows: positions.map(({ row }) => row), value, fixes: KEEP_ONE.fixes };
    return { count: Number(count), error: new SluiceError('duplicate_key', message, KEEP_ONE.hint, details) };
  }

  /**
   * Tries to build a unique index on the keys, which is the server's quickest proof that none is repeated. False proves
   * nothing. Rows that are in the order of their keys keep the index, and are then joined without a sort or a hash. For
   * others the planner would choose it too, and read a page for each row.
   */
  async indexAsUnique(): Promise<boolean> {
    const { session, stage } = this;
    const entries = this.columns.map(({ entry }) => entry);
    if (entries.includes(undefined)) return false;
    const create = `CREATE UNIQUE INDEX ON ${stage.sql} (${entries.join(', ')})`;
    const built = await session.script(['SAVEPOINT sluice_keys', create, this.askIfInOrder()]).catch((error) => {
      if (!INDEX_REFUSALS.test(serverFieldsOf(error)?.code ?? '')) throw error;
      return undefined;
    });
    const keeps = built?.at(-1)?.rows[0]?.[0] === 't';
    await session.script([...(keeps ? [] : ['ROLLBACK TO sluice_keys']), 'RELEASE sluice_keys']);
    return built !== undefined;
  }

  /** By the statistics of the key's first column, which tell only if it has many values. The table may have none. */
  private askIfInOrder(): string {
    const { table, key } = this.plan;
    const statistics = (name: string): string =>
      `SELECT FROM pg_stats WHERE tablename = ${quoteLiteral(name)} AND attname = ${quoteLiteral(key[0]!)}`;
    const inOrder = `abs(correlation) > ${LEAST_CORRELATION}`;
    return `SELECT EXISTS (${statistics(this.stage.name)} AND n_distinct < 0 AND ${inOrder})
      AND NOT EXISTS (${statistics(table.name)} AND schemaname = ${quoteLiteral(table.schema)} AND NOT ${inOrder})`;
  }

  /**
   * Leaves one row for each key, or stops. Gives the number of the others. They are removed or, with `listsOthers`,
   * listed in the order in which they would take the place of a row that the table refuses.
   */
  async keepOneOfEach(listsOthers: boolean): Promise<number> {
    const { stage } = this;
    const { keepDuplicate } = this.plan.target;
    if (this.columns.length === 0) return 0;
    if (!keepDuplicate) {
      const repeated = (await this.indexAsUnique()) ? undefined : await this.findRepeated();
      if (repeated) throw repeated.error;
      return 0;
    }
    if (!listsOthers) return this.removeRepeats(keepDuplicate);
    return (await this.session.run(`INSERT INTO ${stage.duplicates} SELECT * FROM ${this.repeats(keepDuplicate)}`))
      .count;
  }

  async removeRepeats(keep: 'first' | 'last'): Promise<number> {
    if (this.columns.length === 0) return 0;
    return (await this.session.run(this.stage.remove(`SELECT ${ROW_NUMBER} FROM ${this.repeats(keep)}`))).count;
  }

  /** What follows FROM to give the numbers of all the rows of each key but one, each with the one that it stands behind. */
  private repeats(keep: 'first' | 'last'): string {
    const order = `PARTITION BY ${this.values} ORDER BY ${ROW_NUMBER} ${keep === 'last' ? 'DESC' : 'ASC'}`;
    return `(SELECT ${ROW_NUMBER}, lag(${ROW_NUMBER}) OVER (${order}) AS behind FROM ${this.keyedRows}) ranked WHERE behind IS NOT NULL`;
  }

  /**
   * SQL that holds where a row of the table, `target`, has the key of a staged row, `source`. IS NOT DISTINCT FROM would
   * compare every row with every other, so NULLs are matched in a form that can be hashed or, for work that takes
   * `few` rows at a time, in one that the index can answer.
   */
  async matchCondition(few: boolean): Promise<string> {
    const { columns, stage } = this;
    const patterns = await this.nullPatterns();
    function match(nulls: boolean[], withNulls: (stored: string, column: KeyColumn) => string): string {
      const conditions = columns.map((column, place) => {
        const stored = `target.${quoteName(column.name)}`;
        return nulls[place] ? withNulls(stored, column) : `${stored} = ${column.staged}`;
      });
      return conditions.join(' AND ');
    }
    if (few && patterns.length > 0 && patterns.length <= MOST_INDEX_PROBES) {
      const bothNull = (stored: string, { staged }: KeyColumn): string => `${stored} IS NULL AND ${staged} IS NULL`;
      return `(${patterns.map((nulls) => match(nulls, bothNull)).join(' OR ')})`;
    }
    const anyNulls = columns.map((_, place) => patterns.some((nulls) => nulls[place]));
    return match(anyNulls, (stored, { name, staged }) => {
      const { sql } = withoutDomains(stage.fields.find((field) => field.name === name)!.type);
      // Arrays take NULLs as equal.
      return `ARRAY[(${stored})::${sql}] = ARRAY[(${staged})::${sql}] AND (${stored} IS NULL) = (${staged} IS NULL)`;
    });
  }

  /** The ways in which the staged keys hold NULLs that match: for each, whether each column of the key is NULL. */
  private async nullPatterns(): Promise<boolean[][]> {
    if (!this.columns.some(({ nullsEqual }) => nullsEqual)) return [];
    const tests = this.columns.map(({ staged, nullsEqual }) => (nullsEqual ? `${staged} IS NULL` : 'false'));
    const { rows } = await this.session.run(`SELECT DISTINCT ${tests.join(', ')} FROM ${this.stage.rows()} source`);
    return rows.map((row) => row.map((isNull) => isNull === 't'));
  }
}
