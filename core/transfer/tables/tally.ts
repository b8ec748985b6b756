/** The progress and the result of a job of several tables, made of those of each table. */

import { type Advice, advice, sumNotes } from '../../model/advice.ts';
import type { TaskContext } from '../../model/context.ts';
import { type Fix, reportOf, SluiceError } from '../../model/errors.ts';
import {
  type JobResult,
  type Progress,
  type Stage,
  sumChanges,
  sumReadings,
  type TableProgress,
  type TableResult,
} from '../../model/result.ts';

/** A copy of what one table's transfer has to say, with its columns named as the whole job's options name them. */
export function prefixed<T>(data: T, prefix: string): T {
  const rename = (key: string, item: unknown): unknown => {
    if (key === 'column' && typeof item === 'string') return `${prefix}.${item}`;
    if (key === 'changed' && item instanceof Object)
      return Object.fromEntries(Object.entries(item).map(([column, count]) => [`${prefix}.${column}`, count]));
    // Such a fix spells its column within its answers.
    return key === 'fixes' && Array.isArray(item)
      ? (item as Fix[]).filter((fix) => fix.kind !== 'option' || fix.option !== 'read-as')
      : item;
  };
  return JSON.parse(JSON.stringify(data), rename);
}

/** The error of one table's transfer, as the whole job's. Its remedies name a column with the `prefix`. */
export function aboutTable(error: unknown, prefix: string, table: string): unknown {
  if (!(error instanceof SluiceError) || error.code === 'cancelled') return error;
  const report = prefixed(reportOf(error), prefix);
  const details = { ...report.details, column: error.details?.column, table };
  return SluiceError.from({ ...report, message: `${report.message} This is about the table ${table}.`, details });
}

/** Of one table, these would only make the whole job's stage flicker, or say that it commits when it does not. */
const UNSHOWN_STAGES: Stage[] = ['connecting', 'planning', 'committing', 'publishing'];

const COUNTS = ['inserted', 'updated', 'unchanged', 'deleted', 'skipped', 'filtered', 'rejected', 'bytes'] as const;

function waiting({ name, totalRows, bytes }: Omit<TableProgress, 'state' | 'rows'>): TableProgress {
  return { name, state: 'waiting', rows: 0, totalRows, bytes };
}

export class Tally {
  readonly results: TableResult[] = [];
  private tables: TableProgress[];
  private readonly context: TaskContext;
  /** Of the tables that are done. */
  private readonly moved = { rows: 0, bytes: 0 };

  constructor(tables: Parameters<typeof waiting>[0][], context: TaskContext) {
    this.tables = tables.map(waiting);
    this.context = context;
    context.progress({ tables: this.tables });
  }

  /** Runs the transfer of the table at this place, which reports its progress to the function that it is given. */
  async run(at: number, transfer: (progress: TaskContext['progress']) => Promise<JobResult>): Promise<JobResult> {
    const place = `${this.tables[at]!.name}, table ${this.results.length + 1} of ${this.tables.length}`;
    const own = { rows: 0, bytes: 0 };
    const progress = ({ stage, detail, lanes, totalRows, ...counts }: Partial<Progress>): void => {
      // A merge counts the same rows again.
      own.rows = Math.max(own.rows, counts.rows ?? 0);
      own.bytes = Math.max(own.bytes, counts.bytes ?? 0);
      this.update(at, { state: 'running', rows: own.rows, ...(totalRows && { totalRows }) });
      const isKnown = this.tables.every((table) => table.totalRows !== undefined);
      this.context.progress({
        ...(stage && !UNSHOWN_STAGES.includes(stage) && { stage }),
        ...(lanes && { lanes }),
        detail: detail ?? place,
        rows: this.moved.rows + own.rows,
        bytes: this.moved.bytes + own.bytes,
        totalRows: isKnown ? this.tables.reduce((sum, table) => sum + table.totalRows!, 0) : undefined,
        tables: this.tables,
      });
    };
    progress({});
    const started = performance.now();
    const result = await transfer(progress);
    this.moved.rows += result.read;
    this.moved.bytes += own.bytes;
    this.add(at, 'done', { ...result, seconds: Math.round(performance.now() - started) / 1000 });
    return result;
  }

  add(at: number, state: TableResult['state'], result: JobResult): void {
    this.results.push({ ...result, name: this.tables[at]!.name, state });
    this.update(at, { state, rows: result.read || result.rows, totalRows: result.read });
    this.context.progress({ tables: this.tables, rows: this.moved.rows });
  }

  /** Counts are added up, and whatever is said of a table is said with its name. */
  total(): JobResult {
    const done = this.results.filter(({ state }) => state === 'done');
    const results = done.map((result) => prefixed(result, result.name));
    const sum = (field: 'rows' | 'read' | (typeof COUNTS)[number]): number =>
      results.reduce((count, result) => count + (result[field] ?? 0), 0);
    const counts = COUNTS.filter((field) => results.some((result) => result[field] !== undefined));
    const all = <T>(pick: (result: TableResult) => T[] | undefined): T[] | undefined => {
      const items = results.flatMap((result) => pick(result) ?? []);
      return items.length > 0 ? items : undefined;
    };
    const named = (name: string, text: Advice): Advice => advice`${name}: ${text}`;
    const findings = all(({ name, check }) =>
      check?.findings.map((found) => (found.column ? found : { ...found, message: named(name, found.message) })),
    );
    const untested = all(({ name, check }) => check?.untested.map((rule) => advice`in ${name}, ${rule}`));
    const rejects = all(({ name, rejected, rejectsFile }) =>
      rejected && rejectsFile ? [named(name, `The rejected rows are in ${rejectsFile}.`)] : [],
    );
    // One workbook or archive may hold several tables.
    const filesRead = new Map(all(({ filesRead }) => filesRead)?.map((file) => [file.url, file]));
    return {
      rows: sum('rows'),
      read: sum('read'),
      ...Object.fromEntries(counts.map((field) => [field, sum(field)])),
      tables: this.results,
      files: all(({ files }) => files),
      filesRead: filesRead.size > 0 ? [...filesRead.values()] : undefined,
      changed: sumChanges(...results.map(({ changed }) => changed)),
      ...(results.some(({ masked }) => masked) && { masked: results.flatMap(({ masked = [] }) => masked) }),
      readings: sumReadings(...results.map(({ readings }) => readings)),
      altered: all(({ altered }) => altered),
      widened: all(({ widened }) => widened),
      verified: (results.length > 0 && results.every(({ verified }) => verified)) || undefined,
      check: results.some(({ check }) => check) ? { findings: findings ?? [], untested: untested ?? [] } : undefined,
      notes: sumNotes(
        rejects,
        all(({ name, notes }) => notes?.map((note) => named(name, note))),
      ),
    };
  }

  private update(at: number, change: Partial<TableProgress>): void {
    this.tables = this.tables.with(at, { ...this.tables[at]!, ...change });
  }
}
