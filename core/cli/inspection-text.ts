import prettyBytes from 'pretty-bytes';
import type { Inspection } from '../jobs/worker/source-tasks.ts';
import { listNames } from '../mapping/names.ts';
import { advice, joinAdvice, spellAdvice } from '../model/advice.ts';
import { printChType, withBlobs } from '../model/ch-type-text.ts';
import { escapeControls, escapeLines } from '../model/controls.ts';
import { counted } from '../model/counted.ts';
import type { Explanation, ParquetSummary, SourceDescription } from '../model/inspection.ts';
import { optionsFor, optionsOf } from '../model/job-options.ts';
import { asFlag } from '../model/option-spelling.ts';
import type { ImportColumn } from '../model/plan.ts';
import type { ColumnFigures, Profile } from '../model/view.ts';
import { paint, propertyList, table } from './terminal.ts';

const LONGEST_VALUE = 40;
const SHOWN_ROW_GROUPS = 10;
const SHOWN_COMMONEST = 3;

function section(title: string, body: string): string {
  return `${paint('cyan', title)}\n${body}`;
}

function clipped(value: string | null | undefined): string | null {
  if (value === null) return null;
  return value && value.length > LONGEST_VALUE ? `${value.slice(0, LONGEST_VALUE - 1)}…` : (value ?? '');
}

function overview({ files, format, compression, bytes, rows, dialect, sheets, parquet }: SourceDescription): string {
  const layout = optionsOf({ source: { dialect } }, optionsFor('files', 'table'));
  return propertyList([
    [files.length === 1 ? 'File' : 'Files', files.length === 1 ? files[0]?.url : files.length.toLocaleString('en')],
    ['Format', [format, compression].filter((part) => part && part !== 'none').join(', ')],
    ['Size', bytes === undefined ? undefined : prettyBytes(bytes)],
    ['Rows', rows?.toLocaleString('en')],
    ['Dialect', layout.map(([{ name }, text]) => `${name} ${text === '' ? "''" : text}`).join(' · ')],
    ['Sheets', sheets?.join(', ')],
    ['Written by', parquet?.createdBy],
    ...Object.entries(parquet?.keyValues ?? {}).map(([key, value]): [string, string] => [key, clipped(value) ?? '']),
  ]);
}

interface ColumnSummary extends Pick<ImportColumn, 'name' | 'include' | 'nullable' | 'fit' | 'reason'> {
  type: string;
  targetName: string;
  targetType?: string;
}

/** One column's mapping as plain words. */
export function describeColumn({ source, name, type, nullable, include, fit, reason }: ImportColumn): ColumnSummary {
  const { message, hint } = source.text?.question ?? {};
  const cause = reason ?? message;
  const note = hint && cause === message ? spellAdvice(advice`${cause!} ${hint}`, asFlag) : cause;
  return {
    name: source.name,
    type: printChType(withBlobs(source.type)),
    include,
    targetName: name,
    targetType: type?.sql,
    nullable,
    fit,
    reason: note,
  };
}

function mappingTable(columns: ImportColumn[]): string {
  const rows = columns.map((column) => {
    const { name, type, include, targetName, targetType, nullable, fit, reason = '' } = describeColumn(column);
    const target = `${targetName === name ? '' : `${targetName} `}${targetType}${nullable ? '' : ' NOT NULL'}`;
    return [
      name,
      column.source.text ? 'text' : type,
      include && targetType ? target : '(left out)',
      fit.replaceAll('-', ' '),
      reason,
    ];
  });
  return table(['Column', 'In the file', 'In PostgreSQL', 'Fit', 'Why'], rows);
}

function rowGroupSections({ rowGroups }: ParquetSummary, all: boolean): string[] {
  const listed = all ? rowGroups : rowGroups.slice(0, SHOWN_ROW_GROUPS);
  const sizes = listed.map(({ rows, bytes }, index) => [
    String(index + 1),
    rows.toLocaleString('en'),
    prettyBytes(bytes),
  ]);
  const statistics = (all ? rowGroups : rowGroups.slice(0, 1)).map(({ chunks }, index) => {
    const rows = chunks.map(({ path, codec, compressedBytes, uncompressedBytes, nulls, min, max }) => [
      path,
      codec,
      ...[compressedBytes, uncompressedBytes].map((bytes) => prettyBytes(bytes)),
      nulls?.toLocaleString('en') ?? '',
      ...[min, max].map(clipped),
    ]);
    return section(
      `Row group ${index + 1}`,
      table(['Column', 'Codec', 'Stored', 'Unpacked', 'Nulls', 'Min', 'Max'], rows),
    );
  });
  const more = !all && rowGroups.length > 1 ? ['--row-groups shows the statistics of every row group.'] : [];
  return [
    section(counted(rowGroups.length, 'row group'), table(['Group', 'Rows', 'Size'], sizes)),
    ...statistics,
    ...more,
  ];
}

export function inspectionText({ description, plan, sampled, rows }: Inspection, allRowGroups: boolean): string {
  const { columns, parquet, notes = [] } = description;
  const remarks = [
    ...notes,
    ...(sampled ? ['The types rest on the first rows. An import widens one if a later value calls for it.'] : []),
    ...plan.missing.map(({ name }) => `The source lacks the table's column ${name}.`),
    ...plan.problems.map(({ message, hint }) => joinAdvice([message, hint])),
  ];
  const preview = (): string =>
    table(
      columns.map(({ name }) => name),
      rows.map((row) => row.map(clipped)),
    );
  const sections = [
    overview(description),
    section(counted(columns.length, 'column'), mappingTable(plan.columns)),
    remarks.map((remark) => escapeControls(spellAdvice(remark, asFlag))).join('\n'),
    ...(parquet ? rowGroupSections(parquet, allRowGroups) : []),
    rows.length > 0 && section(`First ${counted(rows.length, 'row')}`, preview()),
  ];
  return sections.filter(Boolean).join('\n\n');
}

const figure = (count: number | undefined): string => count?.toLocaleString('en') ?? '';

function figureCells(column: ColumnFigures): (string | null)[] {
  const { name, nulls, empty, notFinite, distinct, estimated, min, max, lengths, histogram } = column;
  const tallest = Math.max(...histogram.map(({ count }) => count));
  const bars = histogram.map(({ count }) => ' ▁▂▃▄▅▆▇█'[Math.ceil((count / tallest) * 8)]).join('');
  return [
    name,
    figure(nulls),
    figure(empty),
    `${estimated ? 'about ' : ''}${figure(distinct)}`,
    clipped(min),
    clipped(max),
    lengths ? `${figure(lengths.min)} to ${figure(lengths.max)}, mean ${lengths.mean.toFixed(1)}` : '',
    notFinite ? `${bars} and ${figure(notFinite)} not finite` : bars,
  ];
}

export function profileText({ rows, malformed, columns }: Profile): string {
  const headings = ['Column', 'Nulls', 'Empty', 'Distinct', 'Min', 'Max', 'Length', 'Histogram'];
  const keys = columns.filter(({ key }) => key).map(({ name }) => name);
  const facts = propertyList([
    ['Could be a key', keys.length > 0 ? listNames(keys) : 'no column'],
    ['Left out', malformed > 0 ? counted(malformed, 'malformed row') : undefined],
  ]);
  const repeated = columns.flatMap(({ name, commonest }) =>
    commonest
      .filter(({ count }) => count > 1)
      .slice(0, SHOWN_COMMONEST)
      .map(({ value, count }, at) => [at === 0 ? name : '', value === '' ? '""' : clipped(value), figure(count)]),
  );
  const sections = [
    section(`Profile of all ${counted(rows, 'row')}`, `${table(headings, columns.map(figureCells))}\n\n${facts}`),
    repeated.length > 0 && section('Commonest values', table(['Column', 'Value', 'Rows'], repeated)),
  ];
  return sections.filter(Boolean).join('\n\n');
}

export function explanationText({ plan, files, rowGroups, columns }: Explanation): string {
  const summary = propertyList([
    ['Files read', `${files.read} of ${files.total}`],
    ['Row groups read', rowGroups && `${rowGroups.read} of ${rowGroups.total}`],
    ['Columns read', columns.read.join(', ')],
    ['Columns skipped', columns.skipped.join(', ')],
  ]);
  return section('Plan', `${escapeLines(plan)}\n\n${summary}`);
}
