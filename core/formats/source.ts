import type { Block } from '../codec/block.ts';
import type { Condition } from '../codec/conditions.ts';
import type { Vector } from '../codec/vector.ts';
import type { EngineContext, EngineSettings, EngineTable } from '../engine/engine.ts';
import type { TargetLayout } from '../mapping/conversion.ts';
import type { TargetKinds } from '../mapping/target-kinds.ts';
import type { Advice } from '../model/advice.ts';
import type { Cursor, CursorPlace } from '../model/cursor-place.ts';
import type { ErrorReport } from '../model/errors.ts';
import type { ParquetSummary, SourceDescription } from '../model/inspection.ts';
import type { FileSource } from '../model/job-spec.ts';
import type { JobResult } from '../model/result.ts';
import type { ReviewedTable } from '../model/review.ts';
import type { StoredFile } from '../stores/store.ts';
import type { WrittenDialect } from './delimited/dialect.ts';

export interface ReadOptions {
  /** The columns that are needed. A source may give others too. */
  columns?: string[];
  /** How many rows to pass over first. Only a source that `seeks` may be given it. */
  start?: number;
  /** How many rows are needed. A source may give more. */
  limit?: number;
  /** How many rows whose expressions fail may be given as malformed. Without it the first ends the read. */
  maxRejects?: number;
  /** A survey will follow, which need not read again what this read has seen. The read may fail at a row that calls for another type. */
  surveying?: boolean;
  /** Set by a source of several files, for each of them. */
  shared?: SharedRead;
  /** Of the columns that have a `sender`, those to give as it sends them. */
  verbatim?: string[];
  /** Of the same columns, the arrays and records to give as it prints them, which any value survives. */
  printed?: string[];
}

/** Some columns of the rows that meet a ClickHouse condition. */
export interface Selection {
  columns?: string[];
  condition?: string;
}

/** One query that reads several files for one pass over them. */
export interface SharedRead {
  /** The engine's blocks of a file of so many rows, with each row's number last. Undefined if the file must ask for itself. */
  rowsOf(file: StoredFile, rows: number, selection: Selection): Promise<AsyncIterable<Block> | undefined>;
}

/**
 * What a sink wants of its rows, known from the job alone. A source honours what it can and ignores the rest, so
 * neither end needs to know the other.
 */
export interface Wants {
  /** The columns that the sink will store. A source that can produce them itself is a `ConvertedSource`. */
  layout?: TargetLayout;
  /** Only a writer of delimited text in this style will see the blocks, so they may be its finished lines. */
  lines?: WrittenDialect;
  /** The sink holds every value of PostgreSQL's types, and wants to know a column's own. */
  pgTypes?: boolean;
  /** NULL in place of a key that a record lacks would erase a value. */
  keepsAbsent?: boolean;
  /** Only the rows that meet a PostgreSQL condition. A source that cannot honour it refuses, as it does a cursor. */
  where?: string;
  /** Only the rows that the sink has not had. */
  cursor?: Cursor;
}

/** All that a sink knows of the other end. */
export interface SourceTraits {
  /** A second read gives the same rows in the same order. */
  repeatable: boolean;
  /** It may be reading the very table that the job writes. */
  readsDatabase: boolean;
}

/** How one file, or to a cluster several, appears to the engine, for queries that push their filter down into it. */
export interface EngineView {
  /** Has the description's columns for which `reads` holds. */
  table: EngineTable;
  /**
   * Whether the engine's own reader gives this column exactly, and SQL sees it with its true type. Only such
   * columns may be named in `where`, or read through `table`.
   */
  reads(column: string): boolean;
  settings: EngineSettings;
  /** A cluster will read it, together with the source's other files. */
  isShared?: boolean;
  /** Of a view that only a server can read: the views of its files. */
  members?: EngineView[];
  /**
   * The rows that meet a condition, exactly as `blocks` gives them and with their own row numbers. One in ClickHouse's
   * SQL is the engine's to test, and any other is not.
   */
  where(condition: string | Condition, options?: ReadOptions): AsyncIterable<Block>;
}

/** One data file of a lake's table. */
export interface SourcePart {
  /** What the manifests say of each column's values, spelled as previews spell them. */
  bounds(): Map<string, { min: string; max: string }>;
  /** The file alone, with its deletes applied. */
  source: Source;
}

/** By column. */
export type CellViews = ReadonlyMap<string, (cells: Vector) => Vector>;

/** Rows that can be read any number of times: one file, many files, a query or a table. */
export interface Source {
  description: SourceDescription;
  /**
   * Each block names its own columns. They may be fewer than the description's or of narrower types
   * (files differ), or more (a JSON key that the sample lacked).
   */
  blocks(options?: ReadOptions): AsyncIterable<Block>;
  /** The description has the number of rows, and a read can `start` at any of them without reading those before. */
  seeks?: boolean;
  /**
   * Set when the description rests on a sample: reads everything and gives the source as it really is.
   * With `soFar` it may read nothing, and give the source with all that a `surveying` read has seen as its sample.
   */
  survey?(extent?: 'soFar'): Promise<Source>;
  /** Set when the target's types may bear on how values are read: gives the source as it is read for them. */
  forTarget?(kinds: TargetKinds): Promise<Source>;
  /** Set when types are inferred: gives the source with the types that some columns' cells show through these views. */
  typedAs?(views: CellViews): Promise<Source>;
  /** Set on each of several files that must agree on how they are read before they are joined. */
  unite?(files: Source[], joiner: Joiner): Promise<Source>;
  /** In the order of the files. Set when the files are Parquet and their columns are exactly the description's. */
  views?: EngineView[];
  /** In the order of the description's files. */
  parts?: SourcePart[];
  /** Reading every row will need the engine, so a job does well to start it while it plans. */
  usesEngine?: boolean;
  /** A Parquet file's metadata. It takes work, so of many files only the first is asked. */
  summarize?(): ParquetSummary;
  /** By column, how many values an accepted loss changed before they reached the blocks, in the last read. */
  inputChanges?(): JobResult['changed'];
  /** The readings other than the plain one that the source itself applied, in the last read. */
  readings?(): JobResult['readings'];
  /** What the result must say of the last read, such as rows that a policy hid. */
  notes?(): Advice[] | undefined;
  /** The columns whose values are not the originals. */
  masked?: JobResult['masked'];
  /** Where the cursor stands once these rows are stored. The sink publishes it with them. */
  place?: CursorPlace;
  /** Called once the rows have reached their target, for a source whose query may have changed rows. */
  commit?(): Promise<void>;
  close?(): Promise<void>;
}

/** Stops the job or, in Check, takes note. */
export type OnFault = (report: ErrorReport) => void;

/** A source whose every block has the columns and types of a sink's layout. */
export interface ConvertedSource extends Source {
  /** Reports every value that would stop the job, and gives the number of rows. */
  check(onFault: OnFault): Promise<number>;
  /** How each column came by its type. */
  review: ReviewedTable;
  /** How many connections the last read used. */
  lanes?(): number;
}

export function isConverted(source: Source): source is ConvertedSource {
  return 'check' in source;
}

/** The source as it is read with its target's types as evidence. */
export async function readFor(
  source: Source,
  kindsOf: (description: SourceDescription) => TargetKinds,
): Promise<Source> {
  const kinds = source.forTarget && kindsOf(source.description);
  return kinds?.size ? source.forTarget!(kinds) : source;
}

/** For a read that starts at a row of many files: those that it needs, and where it starts in the first of them. */
export function filesFrom<File>(
  files: File[],
  rowsOf: (file: File) => number,
  row = 0,
): { files: File[]; start: number } {
  let [at, start] = [0, row];
  for (; start > 0 && at < files.length && start >= rowsOf(files[at]!); at++) start -= rowsOf(files[at]!);
  return { files: files.slice(at), start };
}

/** Makes one source of its files. */
export interface Joiner {
  join(files: Source[]): Source;
  /** How many files may be read at once. */
  concurrency: number;
}

export interface FileRequest {
  file: StoredFile;
  /** A name from the format catalogue. */
  format: string;
  /** Resolved: never `auto`. */
  compression: string;
  spec: FileSource;
  /** The source has other files too. */
  several?: boolean;
  /** Which sheet to read, where so many of the workbook's are asked for. */
  sheet?: { name: string; among: number };
}

/** Opens one file of a format. */
export type FileReader = (request: FileRequest, context: EngineContext) => Promise<Source>;
