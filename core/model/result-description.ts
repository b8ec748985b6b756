import prettyBytes from 'pretty-bytes';
import prettyMilliseconds from 'pretty-ms';
import { type Advice, advice } from './advice.ts';
import { counted, inDigits } from './counted.ts';
import type { ErrorReport } from './errors.ts';
import type { Finding, JobResult, RowChange, TableResult } from './result.ts';

export type Figure = [label: string, value: string];

export interface Remark {
  text: Advice;
  /** Rows or values did not arrive as the source has them. */
  caution?: boolean;
}

/**
 * A result in words, for every door to draw. The totals come in two forms, of which a door shows one: `figures`, or
 * `headline` with `totals`. Every door shows `remarks`, `tables`, `findings`, `changes` and `sql`.
 */
export interface ResultDescription {
  /** `failed` is a check that found problems; `partial`, a job that set rows aside. */
  verdict: 'passed' | 'partial' | 'failed';
  figures: Figure[];
  headline: string;
  totals: string[];
  remarks: Remark[];
  /** A line for each table of a job that has several. */
  tables: Figure[];
  findings: Finding[];
  /** Examples of what a checked job would change. */
  changes: RowChange[];
  /** What a checked job would run to rebuild definitions. */
  sql?: string;
}

/** What one field adds. A figure always comes with its words, so that neither form of the totals can lack it. */
type Part =
  | { figure: Figure; inHeadline: string }
  | { figure: Figure; inTally: string }
  | { figure: Figure; sentence: string }
  | { remarks: Remark[]; findings?: Finding[] };

type Fields = Required<JobResult>;
type Describer<Value> = (value: Value, result: JobResult) => Part | false;

export const REWRITE_WARNING = 'This rewrites the whole table, which others can neither read nor write meanwhile.';

const plainly = (texts: Advice[]): Remark[] => texts.map((text) => ({ text }));

/** Unless some rows went another way, the number read and the number inserted only repeat the headline. */
function isItemised({ read, rows, updated, unchanged, deleted, skipped, filtered, rejected }: JobResult): boolean {
  return read !== rows || Boolean(updated || unchanged || deleted || skipped || filtered || rejected);
}

/** `foreseen` labels the figure after Check. */
function tally(label: string, foreseen = label): Describer<number> {
  return (count, result) =>
    count > 0 &&
    (isItemised(result) || result.check?.examples !== undefined) && {
      figure: [result.check ? foreseen : label, inDigits(count)],
      inTally: `${inDigits(count)} ${(result.check ? foreseen : label).toLowerCase()}`,
    };
}

function verbOf({ check, table, tables, files = [] }: JobResult): string {
  if (check) return 'Checked';
  return (table ?? tables) !== undefined && files.length === 0 ? 'Imported' : 'Wrote';
}

/** In the order in which they are shown. A field of `JobResult` that is missing here does not compile. */
const DESCRIBERS: { [Field in keyof Fields]: Describer<Fields[Field]> } = {
  rows: (rows, result) => ({
    figure: [result.check ? 'Rows read' : 'Rows', inDigits(rows)],
    inHeadline: `${verbOf(result)} ${counted(rows, 'row')}`,
  }),
  read: (read, result) => !(result.check && read === result.rows) && tally('Read')(read, result),
  inserted: tally('Inserted', 'To insert'),
  updated: tally('Updated', 'To update'),
  unchanged: tally('Unchanged'),
  deleted: tally('Deleted', 'To delete'),
  skipped: tally('Skipped', 'To skip'),
  filtered: tally('Filtered'),
  rejected: tally('Rejected', 'To reject'),
  table: (table, { check, files = [] }) => ({
    figure: ['Table', table],
    inHeadline: `${check ? 'against' : files.length > 0 ? 'of' : 'into'} ${table}`,
  }),
  tables: (tables, { check, files = [] }) => {
    const { length } = tables.filter(({ state }) => state === 'done');
    return {
      figure: ['Tables', inDigits(length)],
      inHeadline: `${files.length > 0 || check ? 'of' : 'into'} ${counted(length, 'table')}`,
    };
  },
  lakeTable: (url) => ({ figure: ['Table', url], inHeadline: `to the table ${url}` }),
  files: (files, { check, table, lakeTable }) => {
    if (files.length === 0 && (check || (table ?? lakeTable) !== undefined)) return false;
    if (lakeTable)
      return { figure: ['Files', inDigits(files.length)], inHeadline: `as ${counted(files.length, 'file')}` };
    if (files.length !== 1)
      return { figure: ['Files', inDigits(files.length)], inHeadline: `to ${counted(files.length, 'file')}` };
    const place = files[0]!.url.replace(/^-$/, 'standard output');
    return { figure: ['File', place], inHeadline: `to ${place}` };
  },
  bytes: (bytes) => bytes > 0 && { figure: ['Size', prettyBytes(bytes)], inHeadline: `(${prettyBytes(bytes)})` },
  seconds: (seconds) => {
    const time = prettyMilliseconds(seconds * 1000);
    return { figure: ['Time', time], inHeadline: `in ${time}` };
  },
  lanes: (lanes) => lanes > 1 && { figure: ['Lanes', inDigits(lanes)], inHeadline: `on ${lanes} lanes` },
  filesRead: ({ length }) =>
    length > 1 && { figure: ['Files read', inDigits(length)], sentence: `Read ${counted(length, 'file')}.` },
  verified: (verified) =>
    verified && { figure: ['Checksums', 'Verified'], sentence: 'The checksums of source and target agree.' },
  snapshot: (id) => ({ figure: ['Snapshot', id], sentence: `Committed the snapshot ${id}.` }),
  cursor: ({ column, value }, { check }) => ({
    figure: ['Cursor', value],
    sentence: `The cursor ${column} ${check ? 'would be' : 'is'} at ${value}.`,
  }),
  altered: (altered, { check }) => ({
    remarks: altered.flatMap(({ statement, rewrites }) => [
      { text: `${check ? 'Would run' : 'Ran'}: ${statement};` },
      ...(rewrites && check ? [{ text: REWRITE_WARNING, caution: true }] : []),
    ]),
  }),
  definitions: ({ leftOut, rebuilt = [], differing = [], unfired = [] }, { check }) => ({
    remarks: [
      ...(rebuilt.length > 0
        ? [
            {
              text: `${check ? 'Would be made' : 'Made'} again, as the definitions have changed: ${rebuilt.join(', ')}.`,
              caution: true,
            },
          ]
        : []),
      ...differing.map(({ name, reason }) => ({
        text: `${name} differs from its definition and stays as it is, since ${reason}.`,
        caution: true,
      })),
      ...(unfired.length > 0
        ? [
            {
              text: `Triggers that ${check ? 'would' : 'did'} not fire, since the source has them too: ${unfired.join('; ')}.`,
            },
          ]
        : []),
      ...(leftOut.length > 0 ? [{ text: `Left out of the definitions: ${leftOut.join('; ')}.` }] : []),
    ],
  }),
  children: (children, { check }) => ({
    remarks: plainly(
      children.map(
        ({ table, rows }) =>
          `${check ? 'Checked' : 'Imported'} ${counted(rows, 'row')} ${check ? 'against' : 'into'} the child table ${table}.`,
      ),
    ),
  }),
  rejectsFile: (file, { rejected }) =>
    Boolean(rejected) && { remarks: [{ text: `The rejected rows are in ${file}.`, caution: true }] },
  warnings: (warnings) => ({ remarks: warnings.map((text) => ({ text, caution: true })) }),
  changed: (changed) => ({
    remarks: Object.entries(changed).map(([column, count]) => ({
      text: `Accepted loss changed ${counted(count, 'value')} in ${column}.`,
      caution: true,
    })),
  }),
  readings: (readings) => ({
    remarks: plainly(
      readings.map(({ column, how, count }) => `${counted(count, 'value')}${column ? ` in ${column}` : ''} ${how}.`),
    ),
  }),
  masked: (masked) => {
    const named = masked.filter(({ because }) => !because).map((each) => `${each.column} (${each.kind})`);
    const others = masked.flatMap((each) =>
      each.because ? `Also masked ${each.column} (${each.kind}), as ${each.because}.` : [],
    );
    return { remarks: plainly([...(named.length > 0 ? [`Masked ${named.join(', ')}.`] : []), ...others]) };
  },
  widened: (widened) => ({
    remarks: plainly(widened.map(({ column, from, to }) => `${column} was widened from ${from} to ${to}.`)),
  }),
  check: ({ findings, untested }) => ({
    findings,
    remarks: plainly(untested.map((rule) => advice`Not tested: ${rule}`)),
  }),
  report: (path) => ({ remarks: plainly([`The report is ${path}.`]) }),
  notes: (notes) => ({ remarks: plainly(notes) }),
};

function partOf<Field extends keyof Fields>(field: Field, result: JobResult): Part | false {
  const value = result[field] as Fields[Field] | undefined;
  return value !== undefined && DESCRIBERS[field](value, result);
}

export function verdictOf({ check, rejected }: JobResult): ResultDescription['verdict'] {
  if (check?.findings.length) return 'failed';
  return rejected ? 'partial' : 'passed';
}

function describeTable(result: TableResult): Figure {
  const { name, table = name, state, rows, bytes, check } = result;
  if (state === 'passedOver') return [table, 'passed over, as it exists'];
  const problems = check?.findings.length ? `, ${counted(check.findings.length, 'problem')}` : '';
  return [table, `${counted(rows, 'row')}${bytes ? ` (${prettyBytes(bytes)})` : ''}${problems}`];
}

export function describeResult(result: JobResult): ResultDescription {
  const parts = (Object.keys(DESCRIBERS) as (keyof Fields)[]).flatMap((field) => partOf(field, result) || []);
  const headline = parts.flatMap((part) => ('inHeadline' in part ? part.inHeadline : [])).join(' ');
  const tallies = parts.flatMap((part) => ('inTally' in part ? part.inTally : []));
  return {
    verdict: verdictOf(result),
    figures: parts.flatMap((part) => ('figure' in part ? [part.figure] : [])),
    headline: `${headline}${result.check ? '; nothing was written' : ''}.`,
    totals: [
      ...(tallies.length > 0 ? [`Rows: ${tallies.join(', ')}.`] : []),
      ...parts.flatMap((part) => ('sentence' in part ? part.sentence : [])),
    ],
    remarks: parts.flatMap((part) => ('remarks' in part ? part.remarks : [])),
    tables: (result.tables ?? []).map(describeTable),
    findings: parts.flatMap((part) => ('remarks' in part && part.findings) || []),
    changes: result.check?.examples ?? [],
    sql: result.definitions?.statements?.map((statement) => `${statement};`).join('\n'),
  };
}

/** Whether a person should read the result, though the job may have ended well. */
export function needsAttention(result: JobResult): boolean {
  const { verdict, remarks } = describeResult(result);
  return verdict !== 'passed' || remarks.some(({ caution }) => caution);
}

/** What a finding is about, and then a line for each of its examples. */
export function describeFinding({ column, count, examples }: Finding): { subject: string; examples: string[] } {
  return {
    subject: column === undefined ? counted(count, 'row') : `${column}, ${counted(count, 'value')}`,
    examples: examples.map(({ file, row, value }) => `${file ? `${file}, ` : ''}row ${row}: ${value}`),
  };
}

/** What Check says that a job would do to its table, in one sentence. */
export function describeForecast({ inserted, updated = 0, unchanged = 0, deleted = 0 }: JobResult): string | undefined {
  if (inserted === undefined) return undefined;
  const counts = { 'to insert': inserted, 'to update': updated, unchanged, 'to delete': deleted };
  return `Rows: ${Object.entries(counts)
    .map(([label, count]) => `${inDigits(count)} ${label}`)
    .join(', ')}.`;
}

const CHANGE_VERBS: Record<RowChange['change'], string> = { inserted: 'insert', updated: 'update', deleted: 'delete' };

/** What would be done, and to which row: by its key, or else by its place in the source. */
export function describeChange({ change, key, row }: RowChange): { verb: string; subject: string } {
  const byKey = key.map(({ column, value }) => `${column} = ${value ?? 'NULL'}`).join(', ');
  return { verb: CHANGE_VERBS[change], subject: byKey || (row === undefined ? 'a row' : `row ${row}`) };
}

export function changeLine(change: RowChange): string {
  const { verb, subject } = describeChange(change);
  const spell = (value: string | null): string => (value === null ? 'NULL' : JSON.stringify(value));
  const values = change.values.map(
    (cell) =>
      `${cell.column} ${[cell.old, cell.new]
        .filter((value) => value !== undefined)
        .map(spell)
        .join(' -> ')}`,
  );
  return `${verb} ${subject}${values.length > 0 ? `: ${values.join(', ')}` : ''}`;
}

/** Findings are what would stop the job, so a check that has any has failed. */
export function checkFailure({ check }: JobResult): ErrorReport | undefined {
  if (!check?.findings.length) return undefined;
  const message = `Check found ${counted(check.findings.length, 'problem')} that would stop the job.`;
  return { code: 'check_failed', message, hint: 'Correct the data, or use an option that a finding names.' };
}
