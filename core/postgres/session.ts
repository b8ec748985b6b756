import { pipeline } from 'node:stream/promises';
import type pg from 'pg';
import { from as copyFrom } from 'pg-copy-streams';
import type { TaskContext } from '../model/context.ts';
import { SluiceError } from '../model/errors.ts';
import { statementError } from './errors.ts';
import {
  Exchange,
  type QueryResult,
  type Request,
  type ResultField,
  type RowLimits,
  STATEMENT_SEPARATOR,
} from './exchange.ts';

/** How long a cancelled statement may go on before its connection is cut. */
const CANCEL_GRACE_MS = 1000;

interface Logged {
  sql: string;
  params?: (string | null)[];
}

/** A session's server, and how to reach it again. */
export interface Server {
  /** Names the server, database and role, without a secret. */
  readonly address: string;
  readonly playground: boolean;
  connect(context: TaskContext): Promise<Session>;
  /** Asks the server to cancel what the client's backend is doing. */
  cancel(client: pg.Client): Promise<void>;
}

/**
 * One connection. Calls run one after another, and each is logged, fails with a coded error, and is
 * cancelled on the server when the context's signal aborts.
 */
export class Session {
  readonly client: pg.Client;
  readonly server: Server;
  /** The task that the session works for. A console's session passes from task to task. */
  context: TaskContext;
  /** Hears the server's notices and warnings, which are logged too. */
  onNotice: ((severity: string, message: string) => void) | undefined;
  private readonly release: () => unknown;
  private queue: Promise<unknown> = Promise.resolve();
  private idle = Promise.withResolvers<void>();
  /** Why the connection ended. */
  private ending: unknown;

  constructor(client: pg.Client, server: Server, context: TaskContext, release: () => unknown) {
    this.client = client;
    this.server = server;
    this.context = context;
    this.release = release;
    client.connection.on('readyForQuery', () => this.idle.resolve());
    client.on('error', (error) => this.ended(error));
    client.on('end', () => this.ended(new Error('it was closed')));
    client.on('notice', ({ severity = 'NOTICE', message = '' }) => {
      this.context.log({ level: 'info', origin: 'postgres', message: `${severity}: ${message}` });
      this.onNotice?.(severity, message);
    });
  }

  /** Idle, in a transaction, or in a transaction that has failed. */
  get status(): 'I' | 'T' | 'E' {
    return this.client.getTransactionStatus() ?? 'I';
  }

  get closed(): boolean {
    return this.ending !== undefined;
  }

  /** Runs exactly one statement, so `sql` may hold a user's SQL. */
  async run(sql: string, params: (string | null)[] = [], limits?: RowLimits): Promise<QueryResult> {
    return (await this.exchange({ kind: 'statement', sql, params }, true, limits))[0]!;
  }

  /** As `run` for each, in one round trip and one transaction. An error's `query` is the statement that failed. */
  async runEach(each: string[]): Promise<void> {
    const exchange = new Exchange({ kind: 'statements', each });
    await this.perform({ sql: each.join(STATEMENT_SEPARATOR) }, true, () =>
      this.client.query(exchange).done.catch((error: unknown) => {
        throw statementError(error, each[exchange.completed] ?? '');
      }),
    );
  }

  /** Runs Sluice's own statements in one round trip. */
  script(statements: string[]): Promise<QueryResult[]> {
    return this.exchange({ kind: 'script', sql: statements.join(STATEMENT_SEPARATOR) }, true);
  }

  /** A `script` that runs even when the task is cancelled: a commit, a rollback or a clean-up. */
  scriptDespiteCancel(statements: string[]): Promise<QueryResult[]> {
    return this.exchange({ kind: 'script', sql: statements.join(STATEMENT_SEPARATOR) }, false);
  }

  async describe(sql: string): Promise<ResultField[] | undefined> {
    return (await this.exchange({ kind: 'describe', sql }, true))[0]!.fields;
  }

  /**
   * Runs `COPY … FROM STDIN` and gives the server's row count. If `chunks` throws, so does this. `onSent` is called before
   * a chunk is asked for, if all those before it have left this process.
   */
  async copyIn(
    sql: string,
    chunks: AsyncIterable<Uint8Array> | Iterable<Uint8Array>,
    onSent?: () => void,
  ): Promise<number> {
    const stream = copyFrom(sql, { highWaterMark: 1 << 20 });
    const { connection } = this.client;
    let failure: { error: unknown } | undefined;
    async function* watched(): AsyncGenerator<Uint8Array> {
      try {
        for await (const chunk of chunks) {
          yield chunk;
          if (stream.writableLength === 0 && connection.stream.writableLength === 0) onSent?.();
        }
      } catch (error) {
        failure = { error };
        throw new Error('The job stopped.');
      }
    }
    try {
      await this.runCustom(sql, () => pipeline(watched(), this.client.query(stream)));
    } catch (error) {
      throw failure ? failure.error : error;
    }
    return stream.rowCount;
  }

  /** Runs, in its turn, a statement that `send` submits to `client` itself. */
  runCustom<T>(sql: string, send: () => Promise<T>): Promise<T> {
    return this.perform({ sql }, true, send);
  }

  /** Cancels the running statement, and cuts the connection if that does not end it. */
  async interrupt(): Promise<void> {
    const cut = setTimeout(() => this.client.connection.stream.destroy(), CANCEL_GRACE_MS);
    await Promise.all([this.server.cancel(this.client), this.idle.promise.then(() => clearTimeout(cut))]);
  }

  /** Ends the connection. The server rolls back what is not committed. */
  async close(): Promise<void> {
    if (!this.closed) void this.client.end();
    this.ended(new Error('it was closed'));
    await this.release();
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  private ended(reason: unknown): void {
    this.ending ??= reason;
    this.idle.resolve();
  }

  private exchange(request: Request & Logged, cancellable: boolean, limits?: RowLimits): Promise<QueryResult[]> {
    return this.perform(request, cancellable, () => this.client.query(new Exchange(request, limits)).done);
  }

  private perform<T>(logged: Logged, cancellable: boolean, send: () => Promise<T>): Promise<T> {
    const result = this.queue.then(() => this.roundTrip(logged, cancellable ? this.context.signal : undefined, send));
    this.queue = result.catch(() => {});
    return result;
  }

  private async roundTrip<T>(
    { sql, params }: Logged,
    signal: AbortSignal | undefined,
    send: () => Promise<T>,
  ): Promise<T> {
    signal?.throwIfAborted();
    if (this.closed) throw statementError(this.ending, sql);
    const bound = params?.length
      ? Object.fromEntries(params.map((value, at) => [`$${at + 1}`, value ?? 'NULL']))
      : undefined;
    const started = performance.now();
    let interrupted: Promise<void> | undefined;
    const onAbort = (): void => {
      interrupted = this.interrupt();
    };
    signal?.addEventListener('abort', onAbort);
    this.idle = Promise.withResolvers();
    try {
      return await send();
    } catch (error) {
      signal?.throwIfAborted();
      throw error instanceof SluiceError ? error : statementError(error, sql);
    } finally {
      // An error comes before the transaction status, and a late cancel must not strike the next statement.
      await this.idle.promise;
      signal?.removeEventListener('abort', onAbort);
      await interrupted;
      const milliseconds = Math.round(performance.now() - started);
      this.context.log({ level: 'debug', origin: 'postgres', message: sql, params: bound, milliseconds });
    }
  }
}
