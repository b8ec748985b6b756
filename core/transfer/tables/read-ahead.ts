import type { Block } from '../../codec/block.ts';
import type { Source } from '../../formats/source.ts';
import type { TaskContext } from '../../model/context.ts';
import type { JobResult, Progress } from '../../model/result.ts';
import type { TransferContext } from '../../postgres/transfer-context.ts';
import type { Pace } from '../../sinks/postgres/shared-load.ts';

const MOST_AHEAD = 3;
/** How much of a table is written before its turn, which bounds the memory that those ahead take. */
const BYTES_AHEAD = 4 << 20;

type Transfer<Table> = (table: Table, context: TransferContext, pace: Pace) => Promise<JobResult>;

interface Begun {
  turn: PromiseWithResolvers<void>;
  result: Promise<JobResult>;
  isRead: boolean;
  /** Passes on its progress, from what it has reached. */
  reportTo(progress: TaskContext['progress']): void;
}

/**
 * The transfers of a job's tables, in order. Each begins once the one before has read its source, so that the server,
 * the disk and this process work at the same time. Until its turn it reports nothing, not even a failure.
 */
export class ReadAhead<Table> implements AsyncDisposable {
  private readonly tables: Table[];
  private readonly most: number;
  private readonly context: TransferContext;
  private readonly transfer: Transfer<Table>;
  private readonly begun: Begun[] = [];
  private ended = 0;

  /** Unless they `overlap`, each begins only at its turn. */
  constructor(tables: Table[], overlap: boolean, context: TransferContext, transfer: Transfer<Table>) {
    this.tables = tables;
    // A review notes one table at a time.
    this.most = overlap && !context.review ? MOST_AHEAD : 0;
    this.context = context;
    this.transfer = transfer;
  }

  /** Gives the next table its turn. */
  async next(progress: TaskContext['progress']): Promise<JobResult> {
    const current = this.begun[0] ?? this.begin();
    current.reportTo(progress);
    current.turn.resolve();
    this.advance();
    try {
      return await current.result;
    } finally {
      this.begun.shift();
      this.ended++;
    }
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.giveUpFrom(0);
  }

  private advance(): void {
    const { begun, most, ended, tables } = this;
    if (begun.at(-1)?.isRead && begun.length <= most && ended + begun.length < tables.length) this.begin();
  }

  private begin(): Begun {
    const turn = Promise.withResolvers<void>();
    const waited = turn.promise.catch(() => {});
    const unreported: Partial<Progress> = {};
    let report: TaskContext['progress'] = (update) => Object.assign(unreported, update);
    const context: TransferContext = {
      ...this.context,
      progress: (update) => report(update),
      // A query beside another would need an engine of its own.
      engine: () => waited.then(() => this.context.engine()),
    };
    const pace: Pace = {
      turn: turn.promise,
      hasRead: () => {
        own.isRead = true;
        this.advance();
      },
      recall: () => {
        own.isRead = false;
        return this.giveUpFrom(1);
      },
    };
    const own: Begun = {
      turn,
      result: this.transfer(this.tables[this.ended + this.begun.length]!, context, pace),
      isRead: false,
      reportTo(progress) {
        report = progress;
        progress(unreported);
      },
    };
    own.result.catch(() => {});
    this.begun.push(own);
    return own;
  }

  private async giveUpFrom(place: number): Promise<void> {
    const later = this.begun.splice(place);
    for (const { turn } of later) turn.reject(new Error('An earlier table failed.'));
    await Promise.allSettled(later.map(({ result }) => result));
  }
}

/**
 * For a sink that reads its source once, and writes before its turn. The first rows are read while that sink opens, so
 * the server goes on to the next table before a small one is written.
 */
export function readEarly<Rows extends Source>(source: Rows, { turn, hasRead }: Pace): Rows & Disposable {
  const first: Block[] = [];
  const reading = source.blocks()[Symbol.asyncIterator]();
  let isClosed = false;

  /** Says whether there may be more. */
  async function readFirst(): Promise<boolean> {
    for (let bytes = 0; bytes <= BYTES_AHEAD; ) {
      const next = await reading.next();
      if (next.done) {
        if (!isClosed) hasRead();
        return false;
      }
      first.push(next.value);
      bytes += next.value.origin?.bytes ?? 0;
    }
    return true;
  }
  const early = readFirst();
  early.catch(() => {});

  async function* blocks(): AsyncGenerator<Block> {
    const hasMore = await early;
    if (hasMore) await turn;
    while (first.length > 0) yield first.shift()!;
    if (!hasMore) return;
    yield* { [Symbol.asyncIterator]: () => reading };
    hasRead();
  }
  function close(): void {
    isClosed = true;
    // It is not waited for, as it may be waiting for a row.
    reading.return?.(undefined).catch(() => {});
  }
  return { ...source, blocks, [Symbol.dispose]: close };
}
