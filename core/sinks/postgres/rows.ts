import type { Block, MalformedRow } from '../../codec/block.ts';
import { ByteSink, release } from '../../codec/byte-sink.ts';
import { RowEncoder } from '../../codec/row-encoder.ts';
import type { Source } from '../../formats/source.ts';
import { rejectsLayout } from '../../mapping/import/rejects-file.ts';
import { passagesOf } from '../../mapping/import/verbatim.ts';
import { qualifiedName, quoteName } from '../../mapping/names.ts';
import type { Column } from '../../model/column.ts';
import type { TaskContext } from '../../model/context.ts';
import { type ErrorReport, SluiceError } from '../../model/errors.ts';
import type { SourceDescription } from '../../model/inspection.ts';
import type { RowLimit } from '../../model/option-values.ts';
import type { ImportColumn } from '../../model/plan.ts';
import { serverFieldsOf } from '../../postgres/errors.ts';
import type { Session } from '../../postgres/session.ts';
import { encodedOnThreads } from '../../threads/encode-rows.ts';
import { AbsentValues, misspelledColumnError } from './absent-values.ts';
import type { LoadPlan } from './plan.ts';
import { AbsentValue, LateColumn, throwIfPlanTooNarrow } from './replanning.ts';
import { isRowError } from './row-errors.ts';
import { atPosition, RowOrigins } from './row-origins.ts';
import { CopyChecksums, type ReadBack } from './verify.ts';

/** The signature, 32 bits of flags and the 32-bit length of an extension that is not there. */
const HEADER = Buffer.from('PGCOPY\n\xff\r\n\0\0\0\0\0\0\0\0\0', 'latin1');
const TRAILER = Buffer.from([0xff, 0xff]);

/** The server may be on this computer, and a thread that took its core would slow the job. */
export const SERVER_CORES = 1;

/** A block as binary COPY rows. */
export interface CopyBatch {
  bytes: Buffer;
  /** The bytes are the block's own, as they came. */
  isShared: boolean;
  rows: number;
  /** The number, as `RowOrigins` counts them, of the block's first row. */
  firstNumber: number;
  /** The block's rows that were left out, in order. */
  omitted: number[];
  /** For every row of the block, the marks of the values that it lacks. */
  absent?: Uint8Array;
}

/** Takes the rows that cannot be loaded, which otherwise stop the job. */
export interface BadRowHandler {
  /** Passes on the source's blocks, where they are to be judged by more than the columns that are sent. */
  judged?(blocks: AsyncIterable<Block>): AsyncIterable<Block>;
  /** Sees every block before it is encoded. */
  addBlock(block: Block): Promise<void> | void;
  addMalformed(row: MalformedRow): void;
  /** `row` is the place in the block of a row whose values do not fit. */
  addUnfit(faults: ErrorReport[], block: Block, row: number): void;
}

/** A table that COPY fills. */
export interface CopyTarget {
  schema: string;
  name: string;
  /** The table's columns, each with the source's name for it. Without them, they are the encoder's. */
  columns?: { name: string; source?: string }[];
  /** For a table that this transaction has created or emptied: spares the server a later rewrite of every page. */
  freeze?: boolean;
  /** A batch's bytes as the table takes them, where that is not as they were encoded. */
  reshape?(batch: CopyBatch): Buffer;
  /** What follows FROM to give the columns as they were encoded, where the table itself does not. */
  asEncoded?: string;
}

/** For the plan's columns, or some of them. `numbered` ends each row with its number, as a staging table needs. */
export function openEncoder(
  plan: LoadPlan,
  { numbered, only = () => true }: { numbered: boolean; only?(column: ImportColumn): boolean },
): Promise<RowEncoder> {
  const { target, table, mapping } = plan;
  // A filter may yet drop a row with a NULL, a trigger may fill in the value, and an absent one is not NULL at all.
  const serverJudgesNulls = target.where !== undefined || Boolean(table.existing?.divertsRows);
  const mayBeAbsent = plan.marksAbsent ? new AbsentValues(plan).names : [];
  const columns = plan.columns.map((column) => ({
    ...column,
    include: column.include && only(column),
    nullable: column.nullable || serverJudgesNulls || mayBeAbsent.includes(column.name),
  }));
  const { encoding, settings } = table.server;
  return RowEncoder.open(
    { columns },
    { mapping, encoding, settings, rowNumbers: numbered, fewRows: plan.isSmallMember },
  );
}

type Sent = Omit<CopyBatch, 'bytes' | 'isShared' | 'absent'>;

/** The number of the row that a lane sent as its `line`th. */
function numberOfLine(sent: Sent[], line: number): number | undefined {
  let offset = line - 1;
  for (const { rows, firstNumber, omitted } of sent) {
    if (offset < rows) return firstNumber + omitted.reduce((row, left) => (left <= row ? row + 1 : row), offset);
    offset -= rows;
  }
  return undefined;
}

/** One reading of the source as binary COPY rows, which any number of connections may share. */
export class EncodedRows {
  readonly source: Source;
  readonly encoder: RowEncoder;
  readonly origins = new RowOrigins();
  /** Set when the rows are marked with the values that they lack. */
  readonly absent: AbsentValues | undefined;
  /** Rows that the source gave, malformed ones included. */
  read = 0;
  sent = 0;
  private readonly plan: LoadPlan;
  private readonly context: TaskContext;
  private readonly checksums: CopyChecksums | undefined;
  private readonly batches: AsyncGenerator<CopyBatch, undefined>;
  private first: Promise<IteratorResult<CopyBatch, undefined>> | undefined;
  private onEnd: (() => void) | undefined;

  constructor(plan: LoadPlan, source: Source, encoder: RowEncoder, context: TaskContext, badRows?: BadRowHandler) {
    this.plan = plan;
    this.source = source;
    this.encoder = encoder;
    this.context = context;
    this.absent = plan.marksAbsent ? new AbsentValues(plan) : undefined;
    this.checksums = plan.verify && !plan.check ? new CopyChecksums(encoder) : undefined;
    this.batches = oneAhead(this.encode(badRows));
  }

  /** Begins before the one connection that will take the rows is free. `onEnd` hears when all of them are encoded. */
  readAhead(onEnd: () => void): void {
    this.onEnd = onEnd;
    this.first = this.batches.next();
    this.first.catch(() => {});
  }

  /** Sends batches down one connection until none is left, and gives the server's count of the rows that it stored. */
  async copyInto(session: Session, table: CopyTarget): Promise<number> {
    const batches = this.first ? resumed(this.first, this.batches) : this.batches;
    const sent: Sent[] = [];
    let sending: CopyBatch | undefined;
    // A batch waits for the server long enough to grow old, and dead ones would pile up until a full collection.
    const onSent = (): void => {
      if (sending && !sending.isShared) release(sending.bytes);
    };
    async function* chunks(): AsyncGenerator<Buffer> {
      yield HEADER;
      for await (const batch of batches) {
        const { rows, firstNumber, omitted } = batch;
        sent.push({ rows, firstNumber, omitted });
        sending = batch;
        if (rows > 0) yield table.reshape?.(batch) ?? batch.bytes;
        sending = undefined;
      }
      yield TRAILER;
    }
    const columns =
      table.columns ?? this.encoder.columns.map(({ name, planned }) => ({ name, source: planned.source.name }));
    const names = columns.map(({ name }) => quoteName(name)).join(', ');
    const sql = `COPY ${qualifiedName(table)} (${names}) FROM STDIN (FORMAT binary${table.freeze ? ', FREEZE' : ''})`;
    try {
      return await session.copyIn(sql, chunks(), onSent);
    } catch (error) {
      if (!isRowError(error)) throw error;
      // The error's context ends, in the server's language, like `COPY trips, line 18, column fare`.
      const { where = '', column: refused } = serverFieldsOf(error) ?? {};
      const ending = where.slice(where.lastIndexOf('COPY ')).split(table.name).slice(1).join(table.name);
      const number = numberOfLine(sent, Number(/\d+/.exec(ending)?.[0]));
      if (number === undefined) throw error;
      const named = columns.filter(({ name }) => name === refused || ending.endsWith(` ${name}`));
      const [column] = named.sort((a, b) => b.name.length - a.name.length);
      throw atPosition(error, this.origins.locate(number), column?.source);
    }
  }

  /** Reads to the end and sends nothing. */
  async drain(): Promise<void> {
    for await (const _ of this.batches);
  }

  /** Ends the reading early, for every connection. */
  async stop(): Promise<void> {
    await this.batches.return(undefined).catch(() => {});
  }

  /** If the job verifies: reads back a table that holds these rows alone, and compares it with what was sent. */
  verifyArrival(session: Session, table: CopyTarget): Promise<boolean> {
    return this.verifyBy((read) => read(session, table.asEncoded ?? qualifiedName(table)));
  }

  async verifyBy(readBack: ReadBack): Promise<boolean> {
    if (!this.checksums) return false;
    this.context.progress({ stage: 'verifying' });
    await this.checksums.assertStored(readBack, this.context.review);
    return true;
  }

  private async *encode(badRows: BadRowHandler | undefined): AsyncGenerator<CopyBatch, undefined> {
    const { plan, source, context } = this;
    if (plan.target.structureOnly && !plan.check) return;
    const out = new ByteSink();
    const blocks = readBlocks(plan, source, context);
    const read = badRows?.judged
      ? unencoded(badRows.judged(blocks))
      : encodedOnThreads(blocks, this.encoder, { busyCores: SERVER_CORES }, context);
    for await (const [block, encoded] of read) {
      for (const malformed of block.malformed ?? []) {
        if (!badRows) throw SluiceError.from(malformed.error);
        badRows.addMalformed(malformed);
      }
      this.read += block.rows + (block.malformed?.length ?? 0);
      if (block.rows === 0) continue;
      await badRows?.addBlock(block);
      const omitted: number[] = [];
      const omit = (faults: ErrorReport[], row: number): void => {
        throwIfPlanTooNarrow(faults, plan, source);
        omitted.push(row);
        badRows?.addUnfit(faults, block, row);
      };
      const firstNumber = this.origins.add(block);
      const whole = encoded ?? this.encoder.alreadyEncoded(block);
      const rows = whole ? block.rows : this.encoder.encode(block, out, badRows && omit, firstNumber);
      const bytes = whole ?? out.take();
      this.sent += rows;
      this.checksums?.addRows(bytes);
      yield {
        bytes,
        isShared: !encoded && Boolean(whole),
        rows,
        firstNumber,
        omitted,
        absent: this.absent?.mark(block),
      };
    }
    this.onEnd?.();
  }
}

async function* resumed<T>(first: Promise<IteratorResult<T, undefined>>, rest: AsyncIterable<T>): AsyncGenerator<T> {
  const { done, value } = await first;
  if (done) return;
  yield value;
  yield* rest;
}

/** The threads are left to the encoder that judges the rows, which has more to do. */
async function* unencoded(blocks: AsyncIterable<Block>): AsyncGenerator<[Block, Buffer?]> {
  for await (const block of blocks) yield [block];
}

/** Makes the next batch while the server works through the last. */
async function* oneAhead(batches: AsyncGenerator<CopyBatch, undefined>): AsyncGenerator<CopyBatch, undefined> {
  try {
    for (let next = batches.next(), current = await next; !current.done; current = await next) {
      next = batches.next();
      next.catch(() => {});
      yield current.value;
    }
  } finally {
    await batches.return(undefined);
  }
}

/** A percentage can be judged only once every row has been read. */
export function limitWhileReading(maxRejects: RowLimit): number {
  return typeof maxRejects === 'number' ? maxRejects : Number.MAX_SAFE_INTEGER;
}

/** Set if the source is a rejects file: gives each of its blocks as the rows that it stands for. */
export async function menderFor(
  { table }: LoadPlan,
  { columns }: SourceDescription,
): Promise<((block: Block) => Block) | undefined> {
  const layout = rejectsLayout(columns, table.existing);
  if (!layout) return undefined;
  const { mendedRows } = await import('./mended-rows.ts');
  return (block) => mendedRows(block, layout);
}

/** The source's blocks, with progress reported, until one shows that the plan will not do. */
async function* readBlocks(plan: LoadPlan, source: Source, context: TaskContext): AsyncGenerator<Block> {
  const { table, target } = plan;
  const { description } = source;
  const planned = new Set(plan.columns.map((column) => column.source.name));
  const wantsLateColumns =
    source.survey !== undefined && (!table.existing || plan.missing.length > 0 || plan.check || target.evolve);
  // A reject is written with all of its values, and a late column must be seen.
  const columns =
    target.rejects || source.survey
      ? undefined
      : plan.columns.filter((column) => column.include).map((column) => column.source.name);
  const unmarked = plan.marksAbsent ? undefined : new AbsentValues(plan);
  let known: Column[] | undefined;
  let rows = 0;
  let bytes = 0;
  context.progress({ rows, bytes, totalRows: description.rows, totalBytes: description.bytes });
  const maxRejects = target.rejects ? limitWhileReading(target.maxRejects) : undefined;
  const mended = await menderFor(plan, description);
  for await (const read of source.blocks({ columns, maxRejects, ...passagesOf(plan.columns) })) {
    const block = mended ? mended(read) : read;
    context.signal.throwIfAborted();
    if (block.columns !== known && block.rows > 0) {
      if (wantsLateColumns && block.columns.some(({ name }) => !planned.has(name))) throw new LateColumn();
      const misspelled = misspelledColumnError(block, plan);
      // The file may have the column after all, further on.
      if (misspelled) throw source.survey ? new LateColumn() : misspelled;
      known = block.columns;
    }
    if (unmarked?.occurIn(block)) throw new AbsentValue();
    rows += block.rows;
    bytes += block.origin?.bytes ?? 0;
    context.progress({ rows, bytes });
    yield block;
  }
}
