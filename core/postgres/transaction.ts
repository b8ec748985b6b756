import { setTimeout } from 'node:timers/promises';
import { quoteLiteral } from '../mapping/names.ts';
import type { TaskContext } from '../model/context.ts';
import { codeOf, SluiceError } from '../model/errors.ts';
import type { PgRelation } from '../model/pg-type.ts';
import type { QueryResult } from './exchange.ts';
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
  /** If the connection ends during COMMIT, asks the server on another whether the transaction committed. */
  confirmsCommit?: boolean;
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
  outcomes: QueryResult[] = [];
  private formerSettings: [string, string][] = [];
  private identity: (string | null)[] | undefined;
  private open = true;

  private constructor(session: Session) {
    this.session = session;
    this.nested = session.status !== 'I';
  }

  static async begin(
    session: Session,
    { opening = ['BEGIN'], settings, first = [], confirmsCommit }: TransactionOptions = {},
  ): Promise<Transaction> {
    const transaction = new Transaction(session);
    const start = transaction.nested ? [`SAVEPOINT ${SAVEPOINT}`] : [...opening, WATCH_CLIENT];
    const identifies = confirmsCommit && !transaction.nested;
    try {
      const outcomes = await session.script([
        ...start,
        setLocally(Object.entries({ ...JOB_SETTINGS, ...settings })),
        ...first,
        ...(identifies ? [IDENTIFY_TRANSACTION] : []),
      ]);
      if (identifies) transaction.identity = outcomes.pop()!.rows[0];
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
    const { session, nested, identity } = this;
    session.context.signal.throwIfAborted();
    try {
      await session.scriptDespiteCancel(
        nested ? [setLocally(this.formerSettings), `RELEASE ${SAVEPOINT}`] : ['COMMIT'],
      );
    } catch (error) {
      const mayHaveCommitted = identity && codeOf(error) === 'connection_lost';
      if (!mayHaveCommitted || !(await hasCommitted(session, identity))) throw error;
    }
    this.open = false;
  }

  /** Never fails: if the connection is gone, the server has rolled back. */
  async rollback(): Promise<void> {
    if (!this.open || this.session.closed || this.session.status === 'I') return;
    this.open = false;
    const statements = this.nested ? [`ROLLBACK TO ${SAVEPOINT}`, `RELEASE ${SAVEPOINT}`] : ['ROLLBACK'];
    await this.session.scriptDespiteCancel(statements).catch(() => {});
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.rollback();
  }
}

const OUTCOME_TIMEOUT_MS = 30_000;
const OUTCOME_POLL_MS = 200;
/**
 * Names one unbroken run of one server. After a failover, or a crash, which resets the statistics but may leave the
 * postmaster running, a transaction ID that was never logged is given out again.
 */
const SERVER_RUN =
  "concat(extract(epoch FROM pg_postmaster_start_time()), ' ', extract(epoch FROM pg_stat_get_bgwriter_stat_reset_time()))";

/** Gives the row with which to ask about the open transaction later. */
export const IDENTIFY_TRANSACTION = `SELECT pg_current_xact_id(), ${SERVER_RUN}`;

/** A new connection to the session's server, for what must be done even after a cancel. */
export function reconnect({ server, context }: Session, milliseconds: number): Promise<Session> {
  const detached: TaskContext = { ...context, signal: AbortSignal.timeout(milliseconds) };
  return server.connect(detached);
}

async function askStatus(lost: Session, id: string, run: string): Promise<string | null | undefined> {
  await using session = await reconnect(lost, OUTCOME_TIMEOUT_MS);
  const ask = `SELECT CASE WHEN ${SERVER_RUN} = $2 THEN pg_xact_status($1::xid8) ELSE 'restarted' END`;
  const [status] = (await session.run(ask, [id, run])).rows[0]!;
  if (status === 'in progress') {
    // The old backend may never learn that its client has gone. A commit that has begun still completes.
    await session.run('SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE backend_xid = $1::xid8::xid', [id]);
  }
  return status;
}

function unknownOutcome(reason: string): SluiceError {
  return new SluiceError(
    'commit_unknown',
    `The connection ended during COMMIT, and ${reason}.`,
    'The table is either as it was or complete. Look for the new rows before you run the job again.',
  );
}

/** Whether a transaction committed, for a session whose connection ended during COMMIT. */
export async function hasCommitted(lost: Session, identity: (string | null)[]): Promise<boolean> {
  const [id, run] = identity as [string, string];
  for (const deadline = Date.now() + OUTCOME_TIMEOUT_MS; Date.now() < deadline; await setTimeout(OUTCOME_POLL_MS)) {
    const status = await askStatus(lost, id, run).catch(() => undefined);
    if (status === 'committed' || status === 'aborted') return status === 'committed';
    if (status === 'restarted')
      throw unknownOutcome('the server has since restarted or failed over, so it cannot tell the outcome');
  }
  throw unknownOutcome('the server could not be asked for the outcome');
}

/** Everybody else queues behind a request for an exclusive lock, so each request is short and a pause follows. */
const LOCK_TIMEOUT = '1s';
const LOCK_PAUSE_MS = 700;
const LOCK_ATTEMPTS = 8;

type Lockable = Pick<PgRelation, 'oid' | 'name'>;

/** Names the first of the tables that others hold, and who they are. */
async function describeBlockers(session: Session, tables: Lockable[]): Promise<string> {
  const [, , found] = await session.script([
    'ROLLBACK TO sluice_lock',
    'RELEASE sluice_lock',
    `SELECT DISTINCT place, concat('process ', pid, ' of ' || usename, ' (' || state || ': ' || left(query, 80) || ')')
      FROM pg_locks LEFT JOIN pg_stat_activity USING (pid), unnest('{${tables.map(({ oid }) => oid)}}'::oid[]) WITH ORDINALITY wanted(oid, place)
      WHERE granted AND pid <> pg_backend_pid() AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
        AND (relation = wanted.oid OR relation IN (SELECT inhrelid FROM pg_inherits WHERE inhparent = wanted.oid)) ORDER BY 1 LIMIT 3`,
    'SELECT pg_stat_clear_snapshot()',
  ]);
  const first = found!.rows[0]?.[0] ?? '1';
  const holders = found!.rows.flatMap(([place, holder]) => (place === first ? [holder] : []));
  return `${tables[Number(first) - 1]!.name} is locked by ${holders.join(', ') || 'another session'}`;
}

/** Runs a statement that locks the tables for the open transaction, showing who is in the way meanwhile. */
export async function lockTables(session: Session, tables: Lockable[], statement: string): Promise<void> {
  const { progress, signal } = session.context;
  for (let attempt = 1; ; attempt++) {
    try {
      await session.script([
        'SAVEPOINT sluice_lock',
        ...withSetting('lock_timeout', LOCK_TIMEOUT, [statement]),
        'RELEASE sluice_lock',
      ]);
      return;
    } catch (error) {
      if (codeOf(error) !== 'lock_timeout') throw error;
    }
    const detail = await describeBlockers(session, tables);
    if (attempt === LOCK_ATTEMPTS) {
      throw new SluiceError(
        'lock_timeout',
        `The table ${detail}.`,
        'Let that session finish, or end it, then run the job again.',
      );
    }
    progress({ stage: 'waiting', detail });
    await setTimeout(LOCK_PAUSE_MS, undefined, { signal });
  }
}
