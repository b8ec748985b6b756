import { availableParallelism } from 'node:os';
import { setImmediate as nextTurn } from 'node:timers/promises';
import type { RowBatch } from '../../codec/row-decoder.ts';
import { Zone } from '../../codec/time/zone.ts';
import { quoteLiteral } from '../../mapping/names.ts';
import type { TaskContext } from '../../model/context.ts';
import { messageOf, SluiceError } from '../../model/errors.ts';
import { CopyRows, ReadAheadLimit } from '../../postgres/copy-out.ts';
import { serverFieldsOf } from '../../postgres/errors.ts';
import type { Session } from '../../postgres/session.ts';
import { Transaction } from '../../postgres/transaction.ts';

const BEGIN = 'BEGIN ISOLATION LEVEL REPEATABLE READ';
const START = 'sluice_read';

/** Text forms that read back the same anywhere, and rows in the order in which they are stored. */
const READ_SETTINGS = {
  DateStyle: 'ISO',
  IntervalStyle: 'postgres',
  bytea_output: 'hex',
  array_nulls: 'on',
  synchronize_seqscans: 'off',
  jit: 'off',
};

/** TRUNCATE, and an ALTER TABLE that rewrites, give a table a new file in which an older snapshot sees no rows. */
const REWRITTEN = `SELECT l.relation::regclass FROM pg_locks l LEFT JOIN pg_class c ON c.oid = l.relation
  WHERE l.pid = pg_backend_pid() AND l.locktype = 'relation' AND CASE WHEN c.oid IS NULL
    THEN (pg_identify_object('pg_class'::regclass, l.relation, 0)).type = 'table' AND pg_partition_root(l.relation) IS NULL
    ELSE c.relkind = 'r' AND c.relfilenode NOT IN (0, pg_relation_filenode(c.oid)) END`;

/** Such a database holds any bytes. The server would refuse one that is not UTF-8 without saying where, so Sluice looks. */
const RAW_TEXT = `SELECT set_config('client_encoding', 'SQL_ASCII', true) WHERE current_setting('server_encoding') = 'SQL_ASCII'`;

/** A function reads its tables only once it runs, and then holds their locks. */
const ROW_SECURED = `SELECT relname FROM pg_locks JOIN pg_class c ON c.oid = relation
  WHERE pid = pg_backend_pid() AND relrowsecurity AND row_security_active(c.oid)`;

interface SnapshotOptions {
  /** Tables to lock before the snapshot is taken, as SQL. */
  tables: string[];
  timezone: string | undefined;
  /** True in the user's session, where a query may write and other connections would not see what this one does. */
  borrowed: boolean;
}

function lock(tables: string[], wait: boolean): string[] {
  return tables.length === 0 ? [] : [`LOCK TABLE ${tables.join(', ')} IN ACCESS SHARE MODE${wait ? '' : ' NOWAIT'}`];
}

/** PostgreSQL reads a bare offset as POSIX does, with the sign the other way round. */
function serverZone(timezone: string | undefined): string {
  return new Zone(timezone).name.replace(/^[+-]/, (sign) => (sign === '+' ? '-' : '+'));
}

/** One moment of a database, which any number of statements and connections read. */
export class Snapshot {
  readonly session: Session;
  /** The reads that are under way. They hold their connections until they are abandoned. */
  readonly reads = new Set<CopyRows>();
  /** True when text arrives as it is stored, in no known encoding. */
  readonly rawText: boolean;
  /** `server_version_num`. */
  readonly serverVersion: number;
  private readonly transaction: Transaction;
  private readonly settings: Record<string, string>;
  private readonly locked: boolean;
  private readonly id: string | undefined;
  private over = false;

  private constructor(transaction: Transaction, settings: Record<string, string>, locked: boolean) {
    this.session = transaction.session;
    this.transaction = transaction;
    this.rawText = transaction.outcomes[0]!.rows.length > 0;
    this.settings = this.rawText ? { ...settings, client_encoding: 'SQL_ASCII' } : settings;
    this.locked = locked;
    this.serverVersion = Number(transaction.outcomes[1]!.rows[0]![0]);
    this.id = transaction.outcomes[2]?.rows[0]?.[0] ?? undefined;
  }

  static async take(session: Session, { tables, timezone, borrowed }: SnapshotOptions): Promise<Snapshot> {
    const shared = !borrowed && !session.server.playground;
    const settings =
      borrowed && timezone === undefined ? READ_SETTINGS : { ...READ_SETTINGS, TimeZone: serverZone(timezone) };
    const transaction = await Transaction.begin(session, {
      opening: [borrowed ? BEGIN : `${BEGIN} READ ONLY`, 'SET LOCAL statement_timeout = 0', ...lock(tables, true)],
      settings,
      first: [
        RAW_TEXT,
        'SHOW server_version_num',
        ...(shared ? ['SELECT pg_export_snapshot()'] : []),
        `SAVEPOINT ${START}`,
      ],
    });
    return new Snapshot(transaction, settings, tables.length > 0);
  }

  /** Whether the server is known to print instants in UTC. */
  get inUtc(): boolean {
    return this.settings.TimeZone !== undefined && new Zone(this.settings.TimeZone).isUtc;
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
    if (!this.over && !this.session.closed)
      await this.session.scriptDespiteCancel([`ROLLBACK TO ${START}`]).catch(() => {});
  }

  /** For tables that could not be locked beforehand, such as those of a query. Call it once they have been read. */
  async assertIntact(): Promise<void> {
    const table = this.locked ? undefined : (await this.session.run(REWRITTEN)).rows[0]?.[0];
    if (!table) return;
    const message = `${table} was emptied or rewritten just as the export began.`;
    throw new SluiceError('source_changed', message, 'Nothing was written. Run the job again.');
  }

  /** The table whose row-level security applies to a query, or to a view that it reads. Call it before the query is run. */
  async policyOn(select: string): Promise<string | undefined> {
    await this.session.run('SET LOCAL row_security = off');
    const refusal = await this.session.run(`EXPLAIN ${select}`).then(() => undefined, serverFieldsOf);
    await this.rewind();
    // Where it is a privilege that is missing, the read will say so.
    return refusal?.code === '42501'
      ? (/["«„»]\s?(.+?)\s?["»“«][^"»“«]*$/.exec(refusal.message)?.[1] ?? 'a table')
      : undefined;
  }

  /** Likewise for a table that the query's functions have read. The user's session may hold locks from before. */
  async policyEncountered(): Promise<string | undefined> {
    return this.locked || this.transaction.nested
      ? undefined
      : ((await this.session.run(ROW_SECURED)).rows[0]?.[0] ?? undefined);
  }

  commit(): Promise<void> {
    this.over = true;
    return this.transaction.commit();
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.over = true;
    await Promise.all([...this.reads].map((read) => read.abandon()));
    await this.transaction.rollback();
  }
}

const MOST_LANES = 4;
/** One range runs while the next waits its turn, so that a lane is never idle. */
const RANGES_PER_LANE = 2;

/**
 * In binary the server takes a kilobyte for each field, and frees them after each row. Past about a hundred fields, glibc hands
 * that memory back to the system every time, which makes the read five times slower. It stops once it has freed a larger piece.
 */
const KEEP_ROW_MEMORY = `SELECT octet_length(repeat(repeat(' ', 4096), 1024))`;
const MANY_FIELDS = 64;

interface RangeRead {
  /** One COPY statement for each range. */
  statements: string[];
  tables: string[];
  batchBytes: number;
  binary: boolean;
  /** Of each row. */
  fields: number;
  /** Hears how many lanes there are, whenever one joins. */
  onLanes(count: number): void;
}

async function prepareLane(lane: Session, { binary, fields, statements }: RangeRead): Promise<void> {
  if (binary && fields > MANY_FIELDS && statements.length > 1) await lane.run(KEEP_ROW_MEMORY);
}

/** Connections that join a read when they can. None is waited for: the server or its pooler may have none to spare. */
class ExtraLanes {
  readonly joined: Session[] = [];
  private readonly opened: Session[] = [];
  private readonly over = new AbortController();

  async open(snapshot: Snapshot, read: RangeRead, context: TaskContext): Promise<void> {
    const signal = AbortSignal.any([context.signal, this.over.signal]);
    try {
      const lane = await snapshot.session.server.connect({ ...context, signal });
      this.opened.push(lane);
      if (signal.aborted) return await lane.close();
      await snapshot.admit(lane, read.tables);
      await prepareLane(lane, read);
      read.onLanes(this.joined.push(lane) + 1);
    } catch (error) {
      if (!signal.aborted)
        context.log({ level: 'info', origin: 'job', message: `One lane fewer: ${messageOf(error)}` });
    }
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.over.abort();
    await Promise.all(this.opened.map((lane) => lane.close()));
  }
}

/** Reads the ranges side by side and gives their rows in order. */
export async function* readRanges(snapshot: Snapshot, read: RangeRead, context: TaskContext): AsyncGenerator<RowBatch> {
  const wanted = snapshot.shared ? (context.resources.lanes ?? Math.min(MOST_LANES, availableParallelism())) : 1;
  await using extra = new ExtraLanes();
  for (let lane = 1; lane < Math.min(wanted, read.statements.length); lane++) void extra.open(snapshot, read, context);
  await prepareLane(snapshot.session, read);

  const started: { lane: Session; copy: CopyRows }[] = [];
  const limit = new ReadAheadLimit();
  let next = 0;
  const startMore = (): void => {
    for (let depth = 0; depth < RANGES_PER_LANE; depth++) {
      for (const lane of [snapshot.session, ...extra.joined]) {
        if (next === read.statements.length || started.filter((each) => each.lane === lane).length > depth) continue;
        const copy = new CopyRows(lane, read.statements[next++]!, read.batchBytes, read.binary, limit);
        started.push({ lane, copy });
        snapshot.reads.add(copy);
      }
    }
  };
  try {
    for (startMore(); started[0]; startMore()) {
      for await (const batch of started[0].copy.batches()) {
        context.signal.throwIfAborted();
        startMore();
        yield batch;
        // Sockets are read only between turns of the event loop, and the server waits while they are full.
        await nextTurn();
      }
      snapshot.reads.delete(started[0].copy);
      started.shift();
    }
  } finally {
    await Promise.all(started.map(({ copy }) => copy.abandon()));
    for (const { copy } of started) snapshot.reads.delete(copy);
    if (started.length > 0) await snapshot.rewind();
  }
}
