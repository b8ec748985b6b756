import { z } from 'zod';
import type { FixedColumn } from '../mapping/fixed-columns.ts';
import type { ChType } from '../model/ch-type.ts';
import { type Chart, chartSpecSchema } from '../model/chart.ts';
import type { CommandId } from '../model/commands.ts';
import { type Connection, connectionSchema, secretsSchema } from '../model/connection.ts';
import type { CursorValue } from '../model/cursor-place.ts';
import type { DefinitionsResult } from '../model/definitions.ts';
import type { ErrorReport } from '../model/errors.ts';
import type { Explanation, LakeSnapshot, PreviewRows, ReadingTrial, SourceDescription } from '../model/inspection.ts';
import type { ConsoleState, JobRecord, LogLine, SavedJob, TranscriptEntry } from '../model/job-record.ts';
import {
  databaseSourceSchema,
  type JobSpec,
  jobSpecSchema,
  type SourceSpec,
  sourceSpecSchema,
} from '../model/job-spec.ts';
import type { DatabaseObject, Entry, Listing, Overwrite, StoreChoice } from '../model/listing.ts';
import type { LoadedFiles } from '../model/loaded-files.ts';
import type { MaskedColumn } from '../model/masks.ts';
import type { PgColumn, PgRelation, ServerFacts } from '../model/pg-type.ts';
import { MOST_TRIED, readingSchema } from '../model/read-as.ts';
import type { Progress, TableProgress } from '../model/result.ts';
import { type MappedColumn, savedMappingSchema } from '../model/review.ts';
import { type Settings, settingsSchema } from '../model/settings.ts';
import {
  arrangementSchema,
  type CellPlace,
  MOST_VIEW_ROWS,
  type Profile,
  type ValueCounts,
  VIEW_WORKS,
  type ViewState,
  type ViewWork,
} from '../model/view.ts';

const nothing = z.strictObject({});
const byId = z.strictObject({ id: z.string() });
const byName = z.strictObject({ name: z.string() });
const byPlace = z.strictObject({ location: z.string(), connection: z.string().optional() });
const bySpec = z.strictObject({ spec: jobSpecSchema });
const byDb = z.strictObject({ db: z.string() });
const byTable = z.strictObject({ db: z.string().optional(), table: z.string() });
const bySource = z.strictObject({ source: sourceSpecSchema });
/** `pgTypes` says that the target holds every value of PostgreSQL's types. */
const byReading = bySource.extend({
  pgTypes: z.boolean().optional(),
  /** Leaves out markers and partial downloads. */
  delivered: z.boolean().optional(),
  kinds: z.array(z.tuple([z.string(), z.enum(['text', 'typed', 'json'])])).optional(),
});
/** A view is known by a name that the window makes up. */
const byView = z.strictObject({ view: z.string() });
/** `replaces` names the saved connection being edited: a secret that is left out keeps its stored value. */
const withSecrets = z.strictObject({
  connection: connectionSchema,
  secrets: secretsSchema,
  replaces: z.string().optional(),
});

/** Everything that the window may ask, with the schema of its parameters. */
export const requestSchemas = {
  'app.info': nothing,
  /** Holds a text in memory until Sluice closes. Without `text`, forgets it. */
  'app.keep': z.strictObject({ key: z.string(), text: z.string().optional() }),
  'app.recall': z.strictObject({ key: z.string() }),
  'settings.get': nothing,
  'settings.update': settingsSchema,
  'connections.list': nothing,
  /** Which of its stored secrets an edit of a connection would keep. Only their names are told. */
  'connections.secrets': z.strictObject({ connection: connectionSchema, replaces: z.string() }),
  'connections.save': withSecrets,
  'connections.test': withSecrets,
  /** Saves the connection that a URL or an Airflow JSON document describes. */
  'connections.import': z.strictObject({ name: z.string().optional(), text: z.string() }),
  'connections.remove': byName,
  'files.list': byPlace.extend({ cursor: z.string().optional() }),
  'files.match': byPlace,
  /** For each file of this computer, a text that changes when the file does. */
  'files.versions': z.strictObject({ paths: z.array(z.string()).max(100) }),
  /** The connection that a location would be reached through. */
  'files.connection': byPlace,
  /** What overwriting an export's target would remove, and what it would leave. */
  'files.overwrite': bySpec,
  /** The Iceberg table that an export would write to, if there is one. */
  'files.iceberg': byPlace,
  'source.columns': bySpec,
  /** Every table that a job of several could take from its source. */
  'source.tables': bySource,
  /** The columns that the job would mask. It fails as the job would, if a mask does not fit. */
  'source.masks': bySpec,
  'source.preview': byReading.extend({ rows: z.int().min(1).max(10_000) }),
  'source.explain': bySource,
  /** What each list of readings would make of the first values of a column, for which the source names none. */
  'source.tryReadings': bySource.extend({ column: z.string(), lists: z.array(z.array(readingSchema)).max(MOST_TRIED) }),
  /** The types that the source's columns would have in a file of this format. */
  'source.fileTypes': byReading.extend({ format: z.string(), tightDecimals: z.boolean().optional() }),
  /** Starts with every row, in the source's order. Later states come as events. */
  'view.open': byReading.extend(byView.shape),
  'view.close': byView,
  /** Replaces the filters and the sort. */
  'view.arrange': byView.extend(arrangementSchema.shape),
  /** Waits for rows that have not been read yet, and gives fewer only at the end. `columns` are places among the view's. */
  'view.rows': byView.extend({
    start: z.int().min(0),
    count: z.int().min(1).max(MOST_VIEW_ROWS),
    columns: z.array(z.int().min(0)).optional(),
    whole: z.boolean().optional(),
  }),
  /** Answers once the rows are counted. */
  'view.count': byView,
  /** The nearest cell past `from` that contains the text, whatever the case. It goes round the end. */
  'view.find': byView.extend({
    text: z.string().min(1),
    from: z.strictObject({ row: z.int().min(0), column: z.string() }).optional(),
    backwards: z.boolean().optional(),
    columns: z.array(z.int().min(0)).optional(),
  }),
  /** A column's commonest values, among the rows that the other columns' filters keep. */
  'view.values': byView.extend({ column: z.string(), containing: z.string().optional() }),
  /** Where the row of a finding or an error is. For one that was malformed, the next is given, unless `exact`. */
  'view.locate': byView.extend({ file: z.string().optional(), row: z.int().min(1), exact: z.boolean().optional() }),
  /** The source that has just the view's rows, in its order. */
  'view.source': byView,
  /** Of the rows that the filters keep. */
  'view.profile': byView.extend({ columns: z.array(z.string()).optional() }),
  'view.chart': byView.extend({ chart: chartSpecSchema }),
  /** Whatever waits for this work fails as `cancelled`. */
  'view.cancel': byView.extend({ work: z.enum(VIEW_WORKS) }),
  'database.objects': byDb,
  'database.facts': byDb,
  /** The SQL by which a job would rebuild definitions in its target. None of it is run. */
  'database.definitions': bySpec,
  'database.table': byDb.extend({ table: z.string() }),
  /** The files that the table's record has, newest first. A table that does not exist has had none. */
  'database.loadedFiles': byTable.extend({ limit: z.int().min(0).optional() }),
  'database.forgetFiles': byTable.extend({ files: z.array(z.string()).min(1) }),
  'database.preview': z.strictObject({ source: databaseSourceSchema, rows: z.int().min(1).max(10_000) }),
  'jobs.start': bySpec,
  /** Runs a past job again, with the secrets that its record lacks if the host still has them. */
  'jobs.again': byId,
  /** Makes a past job, and the saved job that it came from, expect the columns that its source has now. */
  'jobs.acceptColumns': byId,
  'jobs.cancel': byId,
  /** Forgets the jobs that have ended. */
  'jobs.clear': nothing,
  /** Running, queued and past jobs, newest first. */
  'jobs.list': nothing,
  'jobs.log': byId,
  /** Where the job's cursor stands in its target. */
  'jobs.cursor': bySpec,
  'jobs.spell': z.strictObject({ spec: jobSpecSchema, as: z.enum(['command', 'statement']) }),
  'saved.list': nothing,
  'saved.save': byName.extend({ spec: jobSpecSchema, mapping: savedMappingSchema.optional() }),
  /** The line that has a scheduler run a saved job every night. */
  'saved.cron': byName,
  'saved.open': z.strictObject({ path: z.string() }),
  /** The mapping that was on show when the job was saved. */
  'saved.mapping': z.strictObject({ path: z.string() }),
  'saved.remove': byName,
  /** The names of the saved jobs that use a connection. */
  'saved.using': byName,
  'console.list': nothing,
  'console.run': byDb.extend({ sql: z.string() }),
  'console.cancel': byDb,
} as const;

export type SourceTable = Pick<TableProgress, 'name' | 'totalRows' | 'bytes'>;

export interface Replies {
  'app.info': {
    version: string;
    engine: string;
    platform: string;
    user: string;
    places: Entry[];
    sample: string;
    keychain: boolean;
  };
  'app.keep': null;
  'app.recall': string | null;
  'settings.get': Settings;
  'settings.update': Settings;
  'connections.list': Connection[];
  'connections.secrets': { kept: string[]; dropped: string[] };
  'connections.save': Connection[];
  'connections.test': { message: string };
  'connections.import': Connection;
  'connections.remove': Connection[];
  'files.list': Listing;
  'files.match': { entries: Entry[]; count: number; bytes: number };
  'files.versions': string[];
  'files.connection': StoreChoice;
  'files.overwrite': Overwrite;
  'files.iceberg': { columns: FixedColumn[]; snapshots: LakeSnapshot[] } | null;
  'source.columns': NonNullable<JobSpec['expectedColumns']> | null;
  'source.tables': SourceTable[];
  'source.masks': MaskedColumn[];
  'source.preview': { description: SourceDescription; rows: PreviewRows };
  'source.explain': Explanation;
  'source.tryReadings': ReadingTrial[];
  'source.fileTypes': ChType[];
  'view.open': ViewState;
  'view.close': null;
  'view.arrange': ViewState;
  'view.rows': { version: number; rows: PreviewRows };
  'view.count': ViewState;
  'view.find': CellPlace | null;
  'view.values': ValueCounts;
  'view.locate': number | null;
  'view.source': SourceSpec;
  'view.profile': Profile;
  'view.chart': Chart;
  'view.cancel': null;
  'database.objects': DatabaseObject[];
  'database.facts': ServerFacts;
  'database.definitions': DefinitionsResult;
  'database.table': PgRelation | null;
  'database.loadedFiles': LoadedFiles;
  'database.forgetFiles': { forgotten: number };
  'database.preview': { columns: PgColumn[]; rows: PreviewRows };
  'jobs.start': JobRecord;
  'jobs.again': JobRecord;
  'jobs.acceptColumns': { expectedColumns: JobSpec['expectedColumns']; isSaved: boolean };
  'jobs.cancel': null;
  'jobs.clear': null;
  'jobs.list': JobRecord[];
  'jobs.log': LogLine[];
  'jobs.cursor': CursorValue | null;
  'jobs.spell': string;
  'saved.list': SavedJob[];
  'saved.save': { path: string; note?: string };
  'saved.cron': string;
  'saved.open': JobSpec;
  'saved.mapping': MappedColumn[] | null;
  'saved.remove': null;
  'saved.using': string[];
  'console.list': ConsoleState[];
  'console.run': { results: TranscriptEntry[]; error?: ErrorReport };
  'console.cancel': null;
}

export type StudioEvent =
  | { kind: 'job'; job: JobRecord }
  | { kind: 'log'; lines: LogLine[] }
  | { kind: 'console'; console: ConsoleState }
  | { kind: 'settings'; settings: Settings }
  | { kind: 'view'; view: string; state: ViewState }
  | { kind: 'viewProgress'; view: string; work: ViewWork; progress: Progress }
  /** The saved connections have changed. */
  | { kind: 'connections' }
  /** From the application menu. */
  | { kind: 'command'; command: CommandId }
  /** From the operating system: a file that was opened with Sluice. */
  | { kind: 'open'; path: string };

export type Method = keyof typeof requestSchemas;
export type Params<M extends Method> = z.input<(typeof requestSchemas)[M]>;
export type Reply<M extends Method> = { value: Replies[M] } | { error: ErrorReport };

/** What carries the contract: Electron's preload exposes one as `window.sluice`; a browser makes one from a WebSocket. */
export interface Bridge {
  send<M extends Method>(method: M, params: Params<M>): Promise<Reply<M>>;
  listen(listener: (event: StudioEvent) => void): () => void;
  /** What only the desktop can do. */
  desktop?: {
    chooseFiles(): Promise<string[]>;
    chooseSavePath(suggested: string): Promise<string | null>;
    pathOf(file: File): string;
    showFile(path: string): Promise<void>;
  };
}
