/** A view's filters and sort as part of a job's source. */

import { quoteChTable } from '../clickhouse/catalog.ts';
import { findClickHouse } from '../clickhouse/login.ts';
import type { Ordinal } from '../codec/integers.ts';
import { qualifiedName, quoteLiteral, quoteName } from '../mapping/names.ts';
import { chFamily, fractionDigits } from '../model/ch-family.ts';
import { quoteChName, quoteChString } from '../model/ch-type-text.ts';
import { SluiceError } from '../model/errors.ts';
import { type DatabaseRows, parseRows } from '../model/job.ts';
import type { SourceSpec } from '../model/job-spec.ts';
import type { Arrangement, ViewFilter } from '../model/view.ts';
import { connect } from '../postgres/connect.ts';
import { queryOf } from '../postgres/preview.ts';
import { isAcrossRows, shapeSql } from '../sources/query/shape-steps.ts';
import { bracketed } from '../sources/query/sql-text.ts';
import type { ComparedColumn } from './compared-column.ts';
import { boundsOf, type FilterOf, folded, ordinalsOf } from './filters.ts';
import { rankOf } from './ranks.ts';
import { isFiniteOrdinal } from './scale.ts';
import type { Scan } from './scan.ts';

/** How one kind of SQL says what a view means. */
interface SqlDialect {
  name(column: ComparedColumn): string;
  /** What `text` is compared with, in a column that has no scale. */
  shown(column: ComparedColumn): string;
  text(value: string, column: ComparedColumn): string;
  ordinal(value: Ordinal, column: ComparedColumn): string;
  contains(text: string, column: ComparedColumn): string;
  isNull(column: ComparedColumn, not: boolean): string;
  isNaN(column: ComparedColumn): string;
  sortKey(column: ComparedColumn, direction: string): string;
}

function inexpressible({ name }: ComparedColumn): never {
  throw new SluiceError(
    'unsupported',
    `The view goes by how column "${name}" is shown, and a job’s SQL sees it otherwise.`,
    'Take this column out of the view’s filters and sort, or filter it in another way.',
    { column: name },
  );
}

const LAST_CASED_LETTER = 0x1e943;

/** SQL's `lower` is left to know only ASCII. These are the other letters that are folded to the text's, and what to. */
function otherCases(text: string): [from: string, to: string] | undefined {
  const wanted = new Set([...folded(text)].filter((letter) => letter > '~'));
  if (wanted.size === 0) return undefined;
  const letters = Array.from({ length: LAST_CASED_LETTER }, (_, code) => String.fromCodePoint(code));
  const from = letters.filter((letter) => !wanted.has(letter) && wanted.has(folded(letter))).join('');
  return from ? [from, folded(from)] : undefined;
}

/** A brace could begin one of the job's variables, or one of the engine's parameters. */
const withoutBraces = (quoted: string): string => quoted.replaceAll('{', '\\x7B');
const chText = (value: string): string => withoutBraces(quoteChString(value));

/** Sluice compares the constants of a job's own SQL exactly. A server has to be told their types. */
function clickHouse(isServer: boolean): SqlDialect {
  const name = (column: ComparedColumn): string => withoutBraces(quoteChName(column.name));
  const shown = (column: ComparedColumn): string =>
    ['nested', 'interval'].includes(chFamily(column.source.type)) || column.kind === 'nested'
      ? inexpressible(column)
      : name(column);
  return {
    name,
    shown,
    text: (value, { kind, source }) =>
      kind === 'bytes' && !source.text ? `unhex(${chText(value.slice(2))})` : chText(value),
    ordinal(value, { kind, scale }) {
      const text = scale!.print(value);
      if (kind === 'timestamp' && isServer)
        return `parseDateTime64BestEffort('${text}', ${fractionDigits(scale!.type)}, 'UTC')`;
      if (scale!.type.kind === 'Decimal' && isServer) return `toDecimal256('${text}', ${scale!.type.scale})`;
      if (scale!.type.kind === 'Float32' && isServer) return `toFloat32(${text})`;
      return kind === 'number' || kind === 'boolean' ? text.replace('Infinity', 'inf') : chText(text);
    },
    contains(text, column) {
      const { kind, source, scale } = column;
      const isAsShown = kind === 'text' || kind === 'json' || (scale ?? source).type.kind === 'Int';
      if (!isAsShown && !(source.text?.inferred ?? chFamily(source.type)).match(/uuid|inet/)) inexpressible(column);
      const lowered = `lower(toString(${name(column)}))`;
      const letters = otherCases(text)?.map(chText);
      const searched = letters ? `translateUTF8(toValidUTF8(${lowered}), ${letters.join(', ')})` : lowered;
      return `position(${searched}, ${chText(folded(text))}) > 0`;
    },
    isNull: (column, not) => `${shown(column)} IS ${not ? 'NOT ' : ''}NULL`,
    isNaN: (column) => (column.scale!.isFloat ? `isNaN(${name(column)})` : inexpressible(column)),
    sortKey: (column, direction) =>
      `${isServer && column.scale?.isFloat ? `isNaN(${name(column)})${direction}, ` : ''}${shown(column)}${direction}`,
  };
}

/** `${` would begin one of the job's variables. */
function pgQuoted(text: string, quote: (text: string) => string): string {
  if (!text.includes('${')) return quote(text);
  const mark = quote('')[0]!;
  return `U&${mark}${text
    .replaceAll(mark, mark + mark)
    .replaceAll('\\', '\\\\')
    .replaceAll('{', '\\007B')}${mark}`;
}

const pgName = ({ name }: ComparedColumn): string => pgQuoted(name, quoteName);
const pgText = (value: string): string => pgQuoted(value, quoteLiteral);
const isPlainText = ({ source: { pgType } }: ComparedColumn): boolean =>
  pgType?.kind === 'base' && ['text', 'varchar'].includes(pgType.name);
/** A cast to text spells some types otherwise than the server prints them, and a collation may take `a` for `A`. */
const pgShown = (column: ComparedColumn): string =>
  `${isPlainText(column) ? pgName(column) : `CASE WHEN num_nulls(${pgName(column)}) = 0 THEN concat(${pgName(column)}) END`} COLLATE "C"`;

const POSTGRES: SqlDialect = {
  name: pgName,
  shown: pgShown,
  text: pgText,
  ordinal(value, { kind, scale }) {
    const isBare = kind === 'boolean' || (kind === 'number' && !scale!.isFloat && isFiniteOrdinal(value));
    return isBare ? scale!.print(value) : pgText(scale!.print(value));
  },
  contains(text, column) {
    const lowered = `lower(${pgShown(column)})`;
    const letters = otherCases(text)?.map(pgText);
    return `strpos(${letters ? `translate(${lowered}, ${letters.join(', ')})` : lowered}, ${pgText(folded(text))}) > 0`;
  },
  // IS NULL holds for a record of NULLs too.
  isNull: (column, not) =>
    column.source.pgType?.kind === 'composite'
      ? `num_nulls(${pgName(column)}) = ${not ? 0 : 1}`
      : `${pgName(column)} IS ${not ? 'NOT ' : ''}NULL`,
  isNaN: (column) => `${pgName(column)} = 'NaN'`,
  sortKey: (column, direction) =>
    `${column.scale || rankOf(column.source) ? pgName(column) : pgShown(column)}${direction && `${direction} NULLS LAST`}`,
};

function rangeSql(filter: FilterOf<'range'>, column: ComparedColumn, sql: SqlDialect): string {
  const { min, max, below } = boundsOf(filter, column);
  const ends = [['>=', min] as const, ['<=', max] as const, ['<', below] as const];
  const terms = ends.flatMap(([operator, value]) =>
    value === undefined ? [] : `${sql.name(column)} ${operator} ${sql.ordinal(value, column)}`,
  );
  if (column.scale!.isNaN && max === undefined && below === undefined) terms.push(`NOT (${sql.isNaN(column)})`);
  return terms.join(' AND ') || sql.isNull(column, true);
}

function valuesSql(filter: FilterOf<'values'>, column: ComparedColumn, sql: SqlDialect): string {
  const { scale } = column;
  const ordinals = scale ? ordinalsOf(filter, scale) : [];
  const listed = scale
    ? ordinals.filter((value) => !Number.isNaN(value)).map((value) => sql.ordinal(value, column))
    : filter.values.flatMap((value) => (value === null ? [] : sql.text(value, column)));
  const terms = [
    ...(listed.length > 0 ? [`${scale ? sql.name(column) : sql.shown(column)} IN (${listed.join(', ')})`] : []),
    ...(ordinals.includes(Number.NaN) ? [sql.isNaN(column)] : []),
  ];
  const among = terms.join(' OR ') || 'false';
  const { not = false } = filter;
  const keepsNull = filter.values.includes(null) !== not;
  if (keepsNull) return `(${not ? `NOT (${among})` : among} OR ${sql.isNull(column, false)})`;
  if (not) return `NOT (${among}) AND ${sql.isNull(column, true)}`;
  return terms.length > 1 ? `(${among})` : among;
}

function conditionOf(filter: ViewFilter, column: ComparedColumn, sql: SqlDialect): string {
  switch (filter.kind) {
    case 'range':
      return rangeSql(filter, column, sql);
    case 'values':
      return valuesSql(filter, column, sql);
    case 'contains':
      return sql.contains(filter.text, column);
    case 'null':
      return sql.isNull(column, filter.not ?? false);
  }
}

async function clausesOf(scan: Scan, sort: Arrangement['sort'], sql: SqlDialect): Promise<[string, string]> {
  const exact = (column: ComparedColumn): ComparedColumn => (column.isRounded ? inexpressible(column) : column);
  const conditions = await Array.fromAsync(scan.filters, async (filter) => {
    const column = await scan.column(filter.column);
    return conditionOf(filter, filter.kind === 'range' || filter.kind === 'values' ? exact(column) : column, sql);
  });
  const keys = await Array.fromAsync(sort, async ({ column, descending }) =>
    sql.sortKey(exact(await scan.column(column)), descending ? ' DESC' : ''),
  );
  return [conditions.join(' AND '), keys.join(', ')];
}

function selecting(select: string, [where, order]: [string, string]): string {
  return [select, where && `WHERE ${where}`, order && `ORDER BY ${order}`].filter(Boolean).join('\n');
}

const QUERY_END = /;(\s*--[^\n'"]*(?=\n|$))*$/;

/** What follows FROM. */
async function relationOf(rows: DatabaseRows, isClickHouse: boolean, { names, context }: Scan): Promise<string> {
  // The line break ends a trailing comment.
  const subquery = rows.query && `(${rows.query.trim().replace(QUERY_END, '')}\n) AS viewed`;
  if (isClickHouse) return subquery ?? quoteChTable(rows.table!);
  await using session = await connect(rows.db, context);
  const { relation, columns } = await queryOf(session, rows);
  if (relation) return qualifiedName(relation);
  // A join may give two columns one name, which the view has told apart.
  const isRenamed = columns.some(({ name }, at) => name !== names[at]);
  return isRenamed ? `${subquery}(${names.map((name) => pgQuoted(name, quoteName)).join(', ')})` : subquery!;
}

/** The source that has just the rows that the scan's filters keep, in this order. */
export async function jobSource(source: SourceSpec, scan: Scan, sort: Arrangement['sort']): Promise<SourceSpec> {
  if (source.kind === 'database') {
    const isClickHouse = findClickHouse(source.db, scan.context.access) !== undefined;
    const clauses = await clausesOf(scan, sort, isClickHouse ? clickHouse(true) : POSTGRES);
    const from = await relationOf(parseRows(source), isClickHouse, scan);
    return { kind: 'database', db: source.db, query: selecting(`SELECT * FROM ${from}`, clauses) };
  }
  const clauses = await clausesOf(scan, sort, clickHouse(false));
  if (source.kind === 'query') return { ...source, sql: selecting(`SELECT * FROM ${bracketed(source.sql)}`, clauses) };
  const { shape = {} } = source;
  if (shape.limit !== undefined) {
    const message = 'A job filters and sorts its rows before it applies its limit, and the view did so afterwards.';
    throw new SluiceError('unsupported', message, 'Take the limit off first.');
  }
  if (scan.filters.length > 0 && isAcrossRows(shapeSql(shape))) {
    const message = 'A computed column depends on other rows, so a filter in the job would change its values.';
    throw new SluiceError('unsupported', message, 'Compute the column in a query, whose result can be filtered.');
  }
  const [own, added] = [shape.filter?.trim(), clauses[0]];
  const filter = own && added ? `${bracketed(own)} AND ${added}` : own || added || undefined;
  const orderBy = [
    ...sort,
    ...(shape.orderBy ?? []).filter((key) => !sort.some(({ column }) => column === key.column)),
  ];
  return { ...source, shape: { ...shape, filter, orderBy: orderBy.length > 0 ? orderBy : undefined } };
}
