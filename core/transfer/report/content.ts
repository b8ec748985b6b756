/** What a job's report says. */

import { type Advice, spellAdvice } from '../../model/advice.ts';
import { counted } from '../../model/counted.ts';
import type { ErrorReport } from '../../model/errors.ts';
import { optionsFor, optionsOf } from '../../model/job-options.ts';
import type { TranscriptEntry } from '../../model/job-record.ts';
import { withoutSecrets } from '../../model/job-secrets.ts';
import type { JobSpec, SourceSpec, TargetAddresses } from '../../model/job-spec.ts';
import { asFlag, spellFixes } from '../../model/option-spelling.ts';
import type { Finding, JobResult } from '../../model/result.ts';
import { changeLine, describeFinding, describeResult } from '../../model/result-description.ts';
import { fitText, type MappedColumn, type ReviewedTable } from '../../model/review.ts';
import { errorWithoutValues, hidesValues, resultWithoutValues, tableWithoutValues } from './hiding.ts';
import type { Line, Page, PageBlock, Span } from './page.ts';

type Uncommitted = TranscriptEntry['uncommitted'];

export type Outcome = { uncommitted?: Uncommitted } & (
  | { result: JobResult; error?: undefined }
  | { error: ErrorReport; result?: undefined }
);

/** In place of a statement's headline: a verdict, and what follows "a transaction". */
const FATES: Record<NonNullable<Uncommitted>, [verdict: Span, ending: string]> = {
  pending: [{ tone: 'caution', text: 'Not committed' }, 'that was still open when this was written'],
  rolledBack: [{ tone: 'danger', text: 'Rolled back' }, 'that did not keep them. The figures below were undone'],
  unknown: [{ tone: 'caution', text: 'Not known to be committed' }, 'whose end Sluice did not see'],
};

const LONGEST_EXAMPLE = 60;
const MOST_LOCATIONS = 10;
const MOST_FILES = 100;

const code = (text: string | null): Span => ({ code: text });
const words = (text: Advice): string => spellAdvice(text, asFlag);
const heading = (text: Line, level: 2 | 3 = 2): PageBlock => ({ kind: 'heading', level, text });
const paragraph = (text: Line): PageBlock => ({ kind: 'paragraph', text });
const list = (items: Line[]): PageBlock[] => (items.length > 0 ? [{ kind: 'list', items }] : []);
const joined = (spans: Span[], between = ', '): Span[] =>
  spans.flatMap((span, at) => (at > 0 ? [between, span] : [span]));

function example(value: string | null): Span {
  return code(value && value.length > LONGEST_EXAMPLE ? `${value.slice(0, LONGEST_EXAMPLE).toWellFormed()}…` : value);
}

function inDatabase(db: string | undefined): Span[] {
  return db ? [' in ', code(db)] : [];
}

function sourceLine(source: SourceSpec): Span[] {
  if (source.kind === 'files') {
    const more = source.locations.length - MOST_LOCATIONS;
    return [...joined(source.locations.slice(0, MOST_LOCATIONS).map(code)), more > 0 ? ` and ${more} more` : ''];
  }
  if (source.kind === 'query') {
    const tables = Object.entries(source.tables ?? {});
    return ['A query', ...tables.flatMap(([name, table]) => ['; ', code(name), ' is ', ...sourceLine(table)])];
  }
  const what = source.table ? [code(source.table)] : source.schema ? ['The schema ', code(source.schema)] : ['A query'];
  return [...what, ...inDatabase(source.db)];
}

function targetLine({ location, table, schema, db }: TargetAddresses): Span[] {
  if (location) return [code(location)];
  return [...(table ? [code(table)] : schema ? ['The schema ', code(schema)] : ['Tables']), ...inDatabase(db)];
}

/** The options that the mapping's table shows are not repeated. */
function jobBlocks(spec: JobSpec): PageBlock[] {
  const { source, target } = spec;
  const options = optionsFor(source.kind, target.kind).filter(
    ({ field, id }) => field && !['report', 'expect'].includes(id),
  );
  const flags = optionsOf(spec, options).map(([{ name }, value]) => code(asFlag({ option: name, value })));
  const pairs: [string, Line][] = [
    ['Source', sourceLine(source)],
    ['Target', targetLine(target)],
    ['Options', flags.length > 0 ? joined(flags, ' ') : 'None'],
    ['Written', `${new Date().toISOString().slice(0, 16).replace('T', ' ')} UTC`],
  ];
  const sql = source.kind === 'query' ? source.sql : source.kind === 'database' ? source.query : undefined;
  return [{ kind: 'properties', pairs }, ...(sql ? [{ kind: 'sql' as const, text: sql }] : [])];
}

function errorBlocks({ code: errorCode, message, hint, details = {} }: ErrorReport): PageBlock[] {
  const { file, row, column } = details;
  const places = Object.entries({ File: file, Row: row, Column: column }).filter(([, place]) => place !== undefined);
  return [
    paragraph([{ tone: 'danger', text: 'The job stopped' }, ' with ', code(errorCode), '. ', message]),
    ...(hint ? [paragraph(words(hint))] : []),
    { kind: 'properties', pairs: places.map(([name, place]) => [name, code(String(place))]) },
  ];
}

function findingRow(finding: Finding): Line[] {
  const { column, message, examples, fixes } = finding;
  const places = examples.map(({ file, row, value }): Span[] => [
    `row ${row}`,
    ...(file && examples.some((other) => other.file !== file) ? [' of ', code(file)] : []),
    ': ',
    example(value),
  ]);
  return [
    column === undefined ? '' : code(column),
    describeFinding({ ...finding, column: undefined }).subject,
    words(message),
    places.flatMap((place, at) => (at > 0 ? [', ', ...place] : place)),
    fixes.length > 0 ? code(spellFixes(fixes, asFlag)) : '',
  ];
}

function resultBlocks(result: JobResult, uncommitted: Uncommitted): PageBlock[] {
  const { headline, totals, remarks, tables, findings, changes, sql } = describeResult(result);
  const { check, verified, files = [] } = result;
  const unverified = check || verified ? [] : ['No checksums were compared. The option --verify compares them.'];
  const fate = uncommitted && FATES[uncommitted];
  const blocks = [
    paragraph(
      fate ? [fate[0], `. The statement loaded ${counted(result.rows, 'row')} in a transaction ${fate[1]}.`] : headline,
    ),
    ...list([...totals, ...unverified, ...remarks.map(({ text }) => words(text))]),
    ...(changes.length > 0
      ? [heading('Examples of what would change', 3), ...list(changes.map((change) => code(changeLine(change))))]
      : []),
  ];
  if (sql) blocks.push(heading('SQL of the definitions', 3), { kind: 'sql', text: sql });
  if (tables.length > 0) {
    const rows = tables.map(([name, outcome]) => [code(name), outcome]);
    blocks.push(heading('Tables', 3), { kind: 'table', header: ['Table', 'Outcome'], rows });
  } else if (files.length > 1) {
    const rows = files
      .slice(0, MOST_FILES)
      .map(({ url, rows, bytes }) => [code(url), rows.toLocaleString('en'), bytes.toLocaleString('en')]);
    blocks.push(heading(files.length > MOST_FILES ? `The first ${MOST_FILES} files` : 'Files', 3), {
      kind: 'table',
      header: ['File', 'Rows', 'Bytes'],
      rows,
    });
  }
  if (!check) return blocks;
  const header = ['Column', 'Found in', 'Problem', 'Examples', 'Remedy'];
  return [
    ...blocks,
    heading('Findings'),
    findings.length > 0
      ? { kind: 'table', header, rows: findings.map(findingRow) }
      : paragraph({ tone: 'good', text: 'Check found nothing that would stop the job.' }),
  ];
}

function fitSpan(column: MappedColumn): Span {
  const text = fitText(column);
  if (!column.include) return text;
  return { text, tone: column.fit === 'exact' ? 'good' : column.fit === 'not-possible' ? 'danger' : 'caution' };
}

function targetType({ include, type, nullable, key }: MappedColumn): Line {
  return include && type ? [code(type), key ? ', key' : nullable ? '' : ', not NULL'] : '';
}

function mappingBlocks(table: ReviewedTable, isOneOfSeveral: boolean): PageBlock[] {
  const { source, target, columns, missing = [], ddl, examples, checksums, rows } = table;
  if (!columns) return [];
  const cells: [string, ((column: MappedColumn) => Line) | undefined][] = [
    ['Source column', (column) => code(column.source)],
    ['Source type', (column) => code(column.sourceType)],
    ['Target column', ({ include, extra, name }) => (include && !extra ? code(name) : '')],
    ['Target type', targetType],
    ['Fit', fitSpan],
    ['Reason', ({ reason }) => reason ?? ''],
    [
      'Accepted loss',
      ({ include, allowLoss }) => (include && allowLoss ? { tone: 'caution', text: 'accepted' } : 'no'),
    ],
    [
      'Examples',
      examples &&
        ((column) => joined((column.include && examples.values.get(column[examples.by])?.map(example)) || [])),
    ],
    [
      'Checksum',
      checksums && (({ include, name }) => (include && checksums.has(name) ? code(checksums.get(name)!) : '')),
    ],
  ];
  const shown = cells.flatMap(([title, of]) => (of ? [{ title, of }] : []));
  const ends = [source, target].filter((name) => name !== undefined).map(code);
  return [
    heading(isOneOfSeveral ? joined(ends, ' → ') : 'Mapping'),
    ...(isOneOfSeveral && rows !== undefined ? [paragraph(`${counted(rows, 'row')}.`)] : []),
    {
      kind: 'table',
      header: shown.map(({ title }) => title),
      rows: columns.map((column) => shown.map(({ of }) => of(column))),
    },
    ...(missing.length > 0
      ? [paragraph(['The source lacks ', ...joined(missing.map(code)), '. New rows take the default there.'])]
      : []),
    ...(ddl ? [heading('DDL', 3), { kind: 'sql' as const, text: ddl }] : []),
  ];
}

function titleOf({ source, target, check, name }: JobSpec): string {
  const [toFiles, fromDatabase] = [target.kind === 'files', source.kind === 'database'];
  const kind = toFiles ? (fromDatabase ? 'Export' : 'Conversion') : fromDatabase ? 'Copy' : 'Import';
  const title = check ? `Check of ${/^[EI]/.test(kind) ? 'an' : 'a'} ${kind.toLowerCase()}` : kind;
  return name ? `${title}: ${name}` : title;
}

export function reportPage(job: JobSpec, tables: ReviewedTable[], { result, error, uncommitted }: Outcome): Page {
  const spec = withoutSecrets(job);
  const hidden = hidesValues(spec);
  // Check makes no table from its definitions, and so plans one that the job would not make.
  const planned = result?.definitions?.statements ? tables.map(({ ddl, ...table }) => table) : tables;
  const shown = hidden ? planned.map(tableWithoutValues) : planned;
  return {
    title: titleOf(spec),
    blocks: [
      ...jobBlocks(spec),
      ...(hidden ? [paragraph('Values are left out of this report.')] : []),
      heading('Outcome'),
      ...(result
        ? resultBlocks(hidden ? resultWithoutValues(result) : result, uncommitted)
        : errorBlocks(hidden ? errorWithoutValues(error) : error)),
      ...shown.flatMap((table) => mappingBlocks(table, tables.length > 1)),
    ],
  };
}
