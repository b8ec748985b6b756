import { quoteLiteral } from '../../mapping/sql-names.ts';
import { SluiceError } from '../../model/errors.ts';
import type { Session } from '../../postgres/session.ts';
import { Transaction } from '../../postgres/transaction.ts';

const BEGIN = 'BEGIN ISOLATION LEVEL REPEATABLE READ';
const START = 'sluice_read';

/** Text forms that read back the same anywhere, and rows in the order in which they are stored. */
const READING = {
  DateStyle: 'ISO',
  IntervalStyle: 'postgres',
  bytea_output: 'hex',
  synchronize_seqscans: 'off',
  jit: 'off',
};

/** TRUNCATE, and an ALTER TABLE that rewrites, give a table a new file in which an older snapshot sees no rows. */
const REWRITTEN = `SELECT l.relation::regclass FROM pg_locks l LEFT JOIN pg_class c ON c.oid = l.relation
  WHERE l.pid = pg_backend_pid() AND l.locktype = 'relation' AND pg_relation_filenode(l.relation) IS NOT NULL
    AND (c.oid IS NULL OR c.relkind = 'r' AND c.relfilenode NOT IN (0, pg_relation_filenode(c.oid)))`;

export interface SnapshotOptions {
  /** Tables to lock before the snapshot is taken, as SQL. */
  tables: string[];
  timezone: string | undefined;
  /** True in the user's session, where a query may write and other connections would not see what this one does. */
  borrowed: boolean;
}

function lock(tables: string[], wait: boolean): string[] {
  return tables.length === 0 ? [] : [`LOCK TABLE ${tables.join(', ')} IN ACCESS SHARE MODE${wait ? '' : ' NOWAIT'}`];
}

/** One moment of a database, which any number of statements and connections read. */
export class Snapshot {
  readonly session: Session;
  private readonly transaction: Transaction;
  private readonly settings: Record<string, string>;
  private readonly id: string | undefined;

  private constructor(transaction: Transaction, settings: Record<string, string>, id: string | undefined) {
    this.session = transaction.session;
    this.transaction = transaction;
    this.settings = settings;
    this.id = id;
  }

  static async take(session: Session, { tables, timezone = 'UTC', borrowed }: SnapshotOptions): Promise<Snapshot> {
    const shared = !borrowed && !session.server.playground;
    const settings = { ...READING, TimeZone: timezone };
    const transaction = await Transaction.begin(session, {
      opening: [borrowed ? BEGIN : `${BEGIN} READ ONLY`, 'SET LOCAL statement_timeout = 0', ...lock(tables, true)],
      settings,
      first: [...(shared ? ['SELECT pg_export_snapshot()'] : []), `SAVEPOINT ${START}`],
    });
    return new Snapshot(transaction, settings, transaction.outcomes[0]?.rows[0]?.[0] ?? undefined);
  }

  get shared(): boolean {
    return this.id !== undefined;
  }

  /**
   * Brings another connection into the snapshot. It fails rather than wait for a lock, since it would be
   * behind someone who is waiting for this very export.
   */
  async admit(lane: Session, tables: string[]): Promise<void> {
    const opening = [`${BEGIN} READ ONLY`, `SET TRANSACTION SNAPSHOT ${quoteLiteral(this.id ?? '')}`];
    await Transaction.begin(lane, { opening: [...opening, ...lock(tables, false)], settings: this.settings });
  }

  /** Undoes what has been run so far, and recovers from a statement that failed or was cancelled. */
  async rewind(): Promise<void> {
    if (!this.session.closed) await this.session.conclude([`ROLLBACK TO ${START}`]).catch(() => {});
  }

  /** For tables that could not be locked beforehand, such as those of a query. Call it once they have been read. */
  async assertIntact(): Promise<void> {
    const table = (await this.session.run(REWRITTEN)).rows[0]?.[0];
    if (!table) return;
    const message = `${table} was emptied or rewritten just as the export began.`;
    throw new SluiceError('source_changed', message, 'Nothing was written. Run the job again.');
  }

  commit(): Promise<void> {
    return this.transaction.commit();
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.transaction.rollback();
  }
}
