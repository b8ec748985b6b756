import { quoteLiteral } from '../mapping/sql-names.ts';
import type { Outcome } from './exchange.ts';
import type { Session } from './session.ts';

/** A job takes as long as it takes, waits for its source between statements, and needs every digit of a float. */
const JOB_SETTINGS = {
  statement_timeout: '0',
  idle_in_transaction_session_timeout: '0',
  transaction_timeout: '0',
  extra_float_digits: '3',
  client_encoding: 'UTF8',
};

/** Makes the server notice a killed client in the middle of a long statement. Only Linux is sure to have it. */
const WATCH_CLIENT =
  "SELECT set_config('client_connection_check_interval', '500', true) WHERE version() ~ '-linux-' AND current_setting('server_version_num')::int >= 140000";
const SAVEPOINT = 'sluice_job';

interface TransactionOptions {
  /** Replaces `BEGIN`, for an isolation level or a snapshot. Inside the user's transaction it does not apply. */
  opening?: string[];
  /** For this transaction alone, so that a pooler can hand the connection on. */
  settings?: Record<string, string>;
  /** Statements to run in the same round trip. */
  first?: string[];
}

/** Sets those of the settings that this release has, and gives their former values. */
function setLocally(settings: [string, string][]): string {
  const pairs = settings.map((pair) => `(${pair.map(quoteLiteral).join(', ')})`).join(', ');
  return `SELECT name, current_setting(name), set_config(name, value, true) FROM (VALUES ${pairs}) setting(name, value) WHERE current_setting(name, true) IS NOT NULL`;
}

/** Statements for one script, with one before and one after them that change a setting and put it back. */
export function withSetting(name: string, value: string, statements: string[]): string[] {
  return [
    `SELECT set_config('sluice.former', current_setting('${name}'), true), set_config('${name}', '${value}', true)`,
    ...statements,
    `SELECT set_config('${name}', current_setting('sluice.former'), true)`,
  ];
}

/**
 * A job's transaction, or a savepoint where the user's own is open. Declare it with `await using`:
 * whatever is not committed by then is rolled back.
 */
export class Transaction {
  readonly session: Session;
  /** True inside the user's transaction, where committing only releases the savepoint. */
  readonly nested: boolean;
  /** The outcomes of the `first` statements. */
  outcomes: Outcome[] = [];
  private formerSettings: [string, string][] = [];
  private open = true;

  private constructor(session: Session) {
    this.session = session;
    this.nested = session.status !== 'I';
  }

  static async begin(
    session: Session,
    { opening = ['BEGIN'], settings, first = [] }: TransactionOptions = {},
  ): Promise<Transaction> {
    const transaction = new Transaction(session);
    const start = transaction.nested ? [`SAVEPOINT ${SAVEPOINT}`] : [...opening, WATCH_CLIENT];
    try {
      const outcomes = await session.script([
        ...start,
        setLocally(Object.entries({ ...JOB_SETTINGS, ...settings })),
        ...first,
      ]);
      transaction.formerSettings = outcomes[start.length]!.rows.map(([name, value]) => [name!, value!]);
      transaction.outcomes = outcomes.slice(start.length + 1);
      return transaction;
    } catch (error) {
      await transaction.rollback();
      throw error;
    }
  }

  /** Once it is sent, a commit is not cancelled. */
  async commit(): Promise<void> {
    this.session.context.signal.throwIfAborted();
    await this.session.conclude(this.nested ? [setLocally(this.formerSettings), `RELEASE ${SAVEPOINT}`] : ['COMMIT']);
    this.open = false;
  }

  /** Never fails: if the connection is gone, the server has rolled back. */
  async rollback(): Promise<void> {
    if (!this.open || this.session.closed || this.session.status === 'I') return;
    this.open = false;
    const statements = this.nested ? [`ROLLBACK TO ${SAVEPOINT}`, `RELEASE ${SAVEPOINT}`] : ['ROLLBACK'];
    await this.session.conclude(statements).catch(() => {});
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.rollback();
  }
}
