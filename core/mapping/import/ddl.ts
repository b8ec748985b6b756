/** The statements that create a planned table. `table` is SQL throughout: already quoted. */

import type { TableTarget } from '../../model/job-spec.ts';
import type { PgType } from '../../model/pg-type.ts';
import type { Alteration, ImportPlan } from '../../model/plan.ts';
import type { Altered } from '../../model/result.ts';
import { quoteLiteral, quoteName } from '../names.ts';
import { userTypeStatements } from '../user-type-ddl.ts';
import { rewritesTable } from './widening.ts';

const columnList = (names: readonly string[]): string => `(${names.map(quoteName).join(', ')})`;
const collated = (type: PgType, collation: string | undefined): string =>
  type.sql + (collation ? ` COLLATE ${collation}` : '');
const indented = (lines: string[]): string => `(\n  ${lines.join(',\n  ')}\n)`;

export function createTypeStatements({ newTypes }: ImportPlan): string[] {
  return newTypes.flatMap((type) => userTypeStatements(type, type.sql));
}

export function commentStatements({ columns }: ImportPlan, table: string): string[] {
  return columns.flatMap(({ include, name, comment }) =>
    include && comment ? `COMMENT ON COLUMN ${table}.${quoteName(name)} IS ${quoteLiteral(comment)}` : [],
  );
}

export function columnDefinitions({ columns }: ImportPlan): string[] {
  return columns.flatMap(({ include, name, type, collation, nullable }) =>
    include && type ? [`${quoteName(name)} ${collated(type, collation)}${nullable ? '' : ' NOT NULL'}`] : [],
  );
}

const primaryKey = ({ key }: ImportPlan): string[] => (key.length > 0 ? [`PRIMARY KEY ${columnList(key)}`] : []);

const createIndexes = ({ indexes }: ImportPlan, table: string): string[] =>
  indexes.map((columns) => `CREATE INDEX ON ${table} ${columnList(columns)}`);

/** A load is quicker when the key and the indexes are built after it. */
export function indexStatements(plan: ImportPlan, table: string): string[] {
  return [...primaryKey(plan).map((key) => `ALTER TABLE ${table} ADD ${key}`), ...createIndexes(plan, table)];
}

export function createTableStatement(
  plan: ImportPlan,
  table: string,
  { storage = {}, accessMethod }: Pick<TableTarget, 'storage' | 'accessMethod'>,
  constraints: string[] = [],
): string {
  const parameters = Object.entries(storage).map(
    ([name, value]) => `${name.toLowerCase().split('.').map(quoteName).join('.')} = ${quoteLiteral(value)}`,
  );
  return [
    `CREATE TABLE ${table} ${indented([...columnDefinitions(plan), ...constraints])}`,
    ...(accessMethod ? [`USING ${quoteName(accessMethod)}`] : []),
    ...(parameters.length > 0 ? [`WITH (${parameters.join(', ')})`] : []),
  ].join(' ');
}

function alterAction({ column, type, from, collation }: Alteration): string {
  if (!from) return `ADD COLUMN ${quoteName(column)} ${collated(type, collation)}`;
  return `ALTER COLUMN ${quoteName(column)} TYPE ${collated(type, collation)}`;
}

export function alterStatement(table: string, alterations: Alteration[]): string {
  return `ALTER TABLE ${table} ${alterations.map(alterAction).join(', ')}`;
}

/** For people, each as a statement of its own. */
export function describeAlterations(table: string, alterations: Alteration[]): Altered[] {
  return alterations.map((each) => ({
    column: each.column,
    statement: alterStatement(table, [each]),
    rewrites: each.from !== undefined && rewritesTable(each.from),
  }));
}

/** The new table as it will stand when the job is done, for people to read. */
export function planDdl(plan: ImportPlan, table: string, target: TableTarget): string {
  return [
    ...createTypeStatements(plan),
    createTableStatement(plan, table, target, primaryKey(plan)),
    ...createIndexes(plan, table),
    ...commentStatements(plan, table),
  ]
    .map((statement) => `${statement};`)
    .join('\n\n');
}
