import type { Duplex } from 'node:stream';
import type pg from 'pg';
import { ByteSink, release } from '../codec/byte-sink.ts';
import type { RowBatch } from '../codec/row-decoder.ts';
import { SluiceError } from '../model/errors.ts';
import type { Session } from './session.ts';

/**
 * A message is a letter, a 32-bit length and a body. The server sends each row as one CopyData message. In
 * binary that is a 16-bit count of fields, then the fields. A header precedes the first, and a count of -1 is the end.
 */
const [COPY_DATA, COPY_DONE, ERROR] = [0x64, 0x63, 0x45];
const COPY_HEADER_BYTES = 19;

const READ_AHEAD_BYTES = { first: 2 << 20, most: 12 << 20 };

/**
 * A connection stops being read when this much waits for the consumer. It grows each time that the consumer has to wait,
 * so one that is slower than the server costs little memory. The statements of one read share it.
 */
export class ReadAheadLimit {
  bytes = READ_AHEAD_BYTES.first;
  private hasBegun = false;

  begin(): void {
    this.hasBegun = true;
  }

  grow(): void {
    if (this.hasBegun) this.bytes = Math.min(this.bytes * 2, READ_AHEAD_BYTES.most);
  }
}

type DataListener = (bytes: Buffer) => void;

/** A batch that has waited is old to the garbage collector, which would free it only with a full collection. Its copy dies young. */
function renewed({ bytes, starts }: RowBatch): RowBatch {
  const copy = Buffer.allocUnsafeSlow(bytes.length);
  copy.set(bytes);
  release(bytes);
  return { bytes: copy, starts };
}

/**
 * The rows of one `COPY … TO STDOUT`, which starts as soon as the session is free.
 * It reads the socket itself, since `pg` and `pg-copy-streams` both make an object of every row.
 */
export class CopyRows implements pg.Submittable {
  private readonly session: Session;
  private readonly batchBytes: number;
  private readonly binary: boolean;
  private readonly limit: ReadAheadLimit;
  private readonly answered = Promise.withResolvers<void>();
  private readonly ready: RowBatch[] = [];
  /** It has no room until the statement starts, nor after it ends. */
  private readonly sink = new ByteSink(0);
  /** Settles, and never fails, once the session is free again. */
  readonly ended: Promise<void>;
  private sql: string;
  private socket: Duplex | undefined;
  private driver: DataListener | undefined;
  private starts: number[] = [];
  private scanned = 0;
  private header = COPY_HEADER_BYTES;
  private rows = 0;
  private abandoned: Promise<unknown> | undefined;
  private outcome: { error?: unknown } | undefined;
  private wake = (): void => {};

  constructor(session: Session, sql: string, batchBytes: number, binary = true, limit = new ReadAheadLimit()) {
    this.limit = limit;
    this.binary = binary;
    this.session = session;
    this.sql = sql;
    this.batchBytes = batchBytes;
    const send = (): Promise<void> => session.client.query(this).answered.promise;
    this.ended = session.runCustom(sql, send).then(
      () => this.end({}),
      (error: unknown) => this.end({ error }),
    );
  }

  async *batches(): AsyncGenerator<RowBatch> {
    while (true) {
      if (this.outcome && 'error' in this.outcome) throw this.outcome.error;
      if (this.abandoned) throw new SluiceError('cancelled', 'The read was stopped.', 'The target is as it was.');
      const batch = this.ready.shift();
      if (batch) {
        this.limit.begin();
        if (this.waiting() < this.limit.bytes) this.socket?.resume();
        yield renewed(batch);
      } else if (this.outcome) return;
      else {
        this.limit.grow();
        await new Promise<void>((wake) => Object.assign(this, { wake }));
      }
    }
  }

  /** Drops what is left, and cancels the statement if it is running. That fails the transaction. */
  abandon(): Promise<unknown> {
    this.sql = 'SELECT';
    this.ready.length = 0;
    this.socket?.resume();
    this.abandoned ??= Promise.all([this.socket && this.session.interrupt(), this.ended]);
    return this.abandoned;
  }

  submit(connection: pg.Connection): void {
    if (!this.abandoned) {
      this.sink.reserve(this.batchBytes + (this.batchBytes >> 3));
      this.socket = connection.stream;
      this.driver = this.socket.listeners('data')[0] as DataListener;
      this.socket.on('data', this.receive).off('data', this.driver);
    }
    connection.query(this.sql);
  }

  handleRowDescription(): void {}

  handleDataRow(): void {}

  handleCommandComplete({ text }: { text: string }): void {
    if (this.abandoned || text === `COPY ${this.rows}`) return;
    const message = `The server answered "${text}", but ${this.rows} rows arrived.`;
    this.answered.reject(new SluiceError('verify_failed', message, 'Nothing was written. Run the job again.'));
  }

  handleReadyForQuery(): void {
    this.answered.resolve();
  }

  handleError(error: Error): void {
    this.answered.reject(error);
  }

  private readonly receive = (chunk: Buffer): void => {
    const { sink } = this;
    sink.append(chunk);
    // Node reads a socket into a new buffer each time.
    if (chunk.length === chunk.buffer.byteLength) release(chunk);
    const { bytes, view, offset: filled } = sink;
    let at = this.scanned;
    while (at + 5 <= filled) {
      const next = at + 1 + view.getInt32(at + 1);
      if (next > filled) break;
      if (bytes[at] === COPY_DATA && !this.binary) this.starts.push(at + 5);
      else if (bytes[at] === COPY_DATA) {
        const row = at + 5 + this.header;
        this.header = 0;
        if (row < next && view.getInt16(row) >= 0) this.starts.push(row + 2);
      } else if (bytes[at] === COPY_DONE || bytes[at] === ERROR) {
        this.handBack(at);
        return;
      } else this.driver?.(bytes.subarray(at, next));
      at = next;
    }
    this.scanned = at;
    if (at >= this.batchBytes) sink.append(this.cut(at));
  };

  /** Queues the rows before `end`, and gives the bytes after it. */
  private cut(end: number): Buffer {
    const bytes = this.sink.take();
    const starts = new Uint32Array(this.starts);
    if (starts.length > 0 && !this.abandoned) this.ready.push({ bytes: bytes.subarray(0, end), starts });
    this.rows += starts.length;
    this.starts = [];
    this.scanned = 0;
    if (this.waiting() >= this.limit.bytes) this.socket?.pause();
    this.wake();
    return Buffer.from(bytes.subarray(end));
  }

  /** Lets `pg` read on from the message at `at`. */
  private handBack(at: number): void {
    const { socket, driver } = this;
    this.socket = undefined;
    socket?.on('data', driver!).off('data', this.receive).resume();
    const rest = this.cut(at);
    release(this.sink.bytes);
    driver?.(rest);
  }

  private waiting(): number {
    return this.ready.reduce((total, batch) => total + batch.bytes.length, 0);
  }

  private end(outcome: { error?: unknown }): void {
    this.socket = undefined;
    this.outcome = outcome;
    this.wake();
  }
}
