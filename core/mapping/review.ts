/** Each planner's columns as people review them. */

import { type ChType, isNullable } from '../model/ch-type.ts';
import { spellChoice } from '../model/ch-type-text.ts';
import type { Column } from '../model/column.ts';
import type { TableTarget } from '../model/job-spec.ts';
import type { ExportColumn, ImportColumn, ImportPlan } from '../model/plan.ts';
import type { MappedColumn, ReviewedTable } from '../model/review.ts';
import type { ConvertedColumn } from './conversion.ts';
import { describeAlterations, planDdl } from './import/ddl.ts';

function sourceTypeOf({ type, declared, text, pgType }: Column): string {
  if (pgType) return pgType.sql;
  return text && !declared ? text.inferred : spellChoice(declared ?? type);
}

export function reviewImportColumn(column: ImportColumn, key: string[]): MappedColumn {
  const { source, type, match, include, name, nullable, fit, reason, allowLoss } = column;
  return {
    ...{ include, name, nullable, fit, reason, allowLoss },
    source: source.name,
    sourceType: sourceTypeOf(source),
    type: type?.sql,
    key: match !== 'extra' && key.includes(name),
    extra: match === 'extra',
  };
}

/** `table.sql` is its quoted name. */
export function reviewImport(
  plan: ImportPlan,
  table: { sql: string; existing?: object },
  target: TableTarget,
): ReviewedTable {
  const altering = describeAlterations(table.sql, plan.alterations ?? []).map(({ statement }) => `${statement};`);
  return {
    columns: plan.columns.map((column) => reviewImportColumn(column, plan.key)),
    missing: plan.missing.map(({ name }) => name),
    ddl: table.existing ? altering.join('\n') : planDdl(plan, table.sql, target),
  };
}

export function reviewExport({
  source,
  type,
  include,
  name,
  nullable,
  fit,
  reason,
  allowLoss,
}: ExportColumn): MappedColumn {
  return {
    ...{ include, name, nullable, fit, reason, allowLoss },
    source: source.name,
    sourceType: source.type.sql,
    type: spellChoice(type),
    key: false,
  };
}

/** How a column fares in another type than `usual`, which is the one that holds it. */
export function conversionFit(type: string, usual: string, { text }: Column): Pick<MappedColumn, 'fit' | 'reason'> {
  // BLOB only marks a typed source's strings, while it reads a text file's as `bytea` does.
  const onlyMarks = !text && type.replaceAll('BLOB', 'String') === usual;
  if (type === usual || onlyMarks || (type === 'String' && usual !== 'BLOB')) return { fit: 'exact' };
  return { fit: 'may-not-fit', reason: 'Each value is converted, and one that would change stops the job.' };
}

/** `written` is the type that the column was given, if it is included. */
export function reviewConversion(column: ConvertedColumn, written: ChType | undefined): MappedColumn {
  const { source, include, name, allowLoss, asked } = column;
  const type = written && spellChoice(written);
  return {
    ...{ include, name, allowLoss, type },
    ...(asked && type
      ? conversionFit(type, sourceTypeOf(source), source)
      : { fit: 'exact', reason: source.text?.reason ?? source.reason }),
    source: source.name,
    sourceType: sourceTypeOf(source),
    nullable: isNullable(written ?? source.type),
    key: false,
  };
}
