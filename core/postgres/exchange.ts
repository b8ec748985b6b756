import type { Duplex, Writable } from 'node:stream';
import type pg from 'pg';
import type { PreviewRows } from '../model/inspection.ts';

export interface ResultField {
  name: string;
  dataTypeID: number;
  dataTypeModifier: number;
  /** The table and column that the field comes straight from, or zero. */
  tableID: number;
  columnID: number;
}

/** What the server answered to one statement. Values are text, as PostgreSQL prints them. */
export interface QueryResult {
  /** Such as `INSERT 0 18`. */
  tag: string;
  /** The number that ends the tag, or zero. */
  count: number;
  /** Absent for a statement that gives no rows. */
  fields?: ResultField[];
  rows: PreviewRows;
}

/** What becomes of a long result. */
export interface RowLimits {
  /** Rows past this many are counted but not kept. */
  limit?: number;
  /** Takes a `QueryResult` whenever a page of rows has gathered, and holds the server back while it is full. */
  pages?: Writable;
}

const PAGE_CHARACTERS = 1 << 20;

export const STATEMENT_SEPARATOR = ';\n';

export type Request =
  /** Any number of statements. */
  | { kind: 'script'; sql: string }
  /** Exactly one statement, which the server enforces. */
  | { kind: 'statement'; sql: string; params: (string | null)[] }
  /** Exactly one statement in each text. The server runs none after one that fails. */
  | { kind: 'statements'; each: string[] }
  /** The fields of one statement, which is not run. */
  | { kind: 'describe'; sql: string };

/**
 * One round trip, as `pg` lets a caller define it. Its own `Query` drops the command tag, cannot
 * describe a statement without running it, and keeps every row.
 */
export class Exchange implements pg.Submittable {
  private readonly request: Request;
  private readonly limits: RowLimits;
  private characters = 0;
  private socket: Duplex | undefined;
  private readonly settled = Promise.withResolvers<QueryResult[]>();
  private readonly outcomes: QueryResult[] = [];
  private current: QueryResult = { tag: '', count: 0, rows: [] };
  readonly done = this.settled.promise;

  constructor(request: Request, limits: RowLimits = {}) {
    this.request = request;
    this.limits = limits;
  }

  /** How many statements have run to their end. */
  get completed(): number {
    return this.outcomes.length;
  }

  submit(connection: pg.Connection): void {
    const { request } = this;
    this.socket = connection.stream;
    this.limits.pages?.on('drain', () => connection.stream.resume());
    if (request.kind === 'script') {
      connection.query(request.sql);
      return;
    }
    connection.stream.cork();
    for (const text of request.kind === 'statements' ? request.each : [request.sql]) {
      connection.parse({ name: '', text, types: [] }, true);
      if (request.kind === 'describe') connection.describe({ type: 'S' }, true);
      else {
        connection.bind({ values: request.kind === 'statement' ? request.params : [] }, true);
        connection.describe({ type: 'P' }, true);
        connection.execute({}, true);
      }
    }
    connection.sync();
    connection.stream.uncork();
  }

  handleRowDescription({ fields }: { fields: ResultField[] }): void {
    this.current.fields = fields;
  }

  handleDataRow({ fields }: { fields: (string | null)[] }): void {
    const { limit = Number.POSITIVE_INFINITY, pages } = this.limits;
    if (this.current.rows.length < limit) this.current.rows.push(fields);
    if (!pages) return;
    for (const field of fields) this.characters += 8 + (field?.length ?? 0);
    if (this.characters < PAGE_CHARACTERS) return;
    if (!pages.write(this.current)) this.socket?.pause();
    this.current = { ...this.current, rows: [] };
    this.characters = 0;
  }

  /** The lines of a `COPY … TO STDOUT` that a person typed are its rows. */
  handleCopyData({ chunk }: { chunk: Buffer }): void {
    this.handleDataRow({ fields: [chunk.toString().replace(/\n$/, '')] });
  }

  handleCopyInResponse(connection: pg.Connection & { sendCopyFail(reason: string): void }): void {
    connection.sendCopyFail('Name a file or a URL in place of STDIN.');
    // The server ignored the first Sync, which reached it during the copy.
    if (this.request.kind !== 'script') connection.sync();
  }

  handleCommandComplete({ text }: { text: string }): void {
    this.outcomes.push({ ...this.current, tag: text, count: Number(/\d+$/.exec(text)?.[0] ?? 0) });
    this.current = { tag: '', count: 0, rows: [] };
  }

  handleEmptyQuery(): void {}

  handleReadyForQuery(): void {
    this.socket?.resume();
    this.settled.resolve(this.outcomes.length > 0 ? this.outcomes : [this.current]);
  }

  handleError(error: Error): void {
    this.socket?.resume();
    this.settled.reject(error);
  }
}
