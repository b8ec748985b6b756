import type { Source } from '../../formats/source.ts';
import { widenedFor } from '../../mapping/import/widening.ts';
import { type ErrorReport, SluiceError } from '../../model/errors.ts';
import type { ColumnChoice } from '../../model/option-values.ts';
import type { ImportColumn, ImportPlan } from '../../model/plan.ts';
import type { JobResult } from '../../model/result.ts';
import { AbsentValues } from './absent-values.ts';
import type { LoadPlan } from './plan.ts';

/** A plan may rest on a sample of the source. These are the signs, met while loading, that it needs another. */

/** Thrown when a block has a column that the sample lacked, and that the table may want. */
export class LateColumn extends Error {}

/** Thrown at the first row that lacks a value where NULL will not do, so that other loads pay nothing for such rows. */
export class AbsentValue extends Error {}

/** Thrown at the first range or `tsvector` that only the server can judge. */
export class UncommonValue extends Error {}

/** Whether a late row could call for another plan: by its value, or by lacking one. */
export function mayReplan(plan: LoadPlan, { survey, description: { files, columns } }: Source): boolean {
  if (survey || plan.alterations) return true;
  const mayLackValues = files.length > 1 || columns.some(({ text }) => text?.json);
  return mayLackValues && new AbsentValues(plan).names.length > 0;
}

function inferredColumnOf({ details }: ErrorReport, plan: ImportPlan): ImportColumn | undefined {
  return plan.columns.find((column) => column.inferred && column.source.name === details?.column);
}

function suggestsSurvey(error: ErrorReport, plan: ImportPlan): boolean {
  if (error.code === 'ambiguous') return error.details?.row !== undefined;
  const ofValue = ['value_does_not_fit', 'value_would_change', 'unsupported_type'].includes(error.code);
  return ofValue && inferredColumnOf(error, plan) !== undefined;
}

/** Whether the error may come of a plan that rested on a sample, so that reading everything first could avoid it. */
export function callsForSurvey(error: unknown, plan: ImportPlan): boolean {
  return error instanceof SluiceError ? suggestsSurvey(error, plan) : error instanceof LateColumn;
}

/** The type that an inferred column should have had, as a value that it refuses shows. */
export function widerType(error: ErrorReport, plan: ImportPlan): ColumnChoice | undefined {
  const column = inferredColumnOf(error, plan);
  const type = error.details?.betterType;
  return column && typeof type === 'string' && type !== column.type?.sql
    ? { source: column.source.name, type }
    : undefined;
}

/** Whether the value would fit a wider type that the table's column may evolve to. */
export function callsForWidening({ code, details = {} }: ErrorReport, plan: ImportPlan): boolean {
  const { column, value = '', fitting, problem } = details;
  if (!plan.alterations || typeof fitting !== 'string' || !code.startsWith('value_')) return false;
  const { type, added } = plan.columns.find(({ source }) => source.name === column) ?? {};
  if (!type || added) return false;
  const refusal = { fitting, problem: String(problem) };
  // The report may have only the start of the text.
  if (type.kind === 'base' && type.name === 'varchar') return refusal.problem.includes(type.sql);
  return widenedFor(type, value, refusal) !== undefined;
}

/** A value that a better plan would take is neither a reject nor a finding. */
export function throwIfPlanTooNarrow(faults: ErrorReport[], plan: ImportPlan, source: Source): void {
  const fault = faults.find(
    (fault) =>
      (source.survey && suggestsSurvey(fault, plan)) || widerType(fault, plan) || callsForWidening(fault, plan),
  );
  if (fault) throw SluiceError.from(fault);
}

/** How the plan that worked differs from the first. */
export function describeWidening(
  first: ImportPlan,
  last: ImportPlan,
): Pick<JobResult, 'widened'> & { lateColumns: string[] } {
  const before = new Map(first.columns.map((column) => [column.source.name, column.type?.sql]));
  const widened: NonNullable<JobResult['widened']> = [];
  const lateColumns: string[] = [];
  const altered = new Set(last.alterations?.map(({ column }) => column));
  for (const { source, name, type, include } of last.columns) {
    if (!include || !type || altered.has(name)) continue;
    const from = before.get(source.name);
    if (from === undefined) lateColumns.push(`The column "${name}" first appears late in the source.`);
    else if (from !== type.sql) widened.push({ column: name, from, to: type.sql });
  }
  return { widened: widened.length > 0 ? widened : undefined, lateColumns };
}
