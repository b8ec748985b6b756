import { describeAlterations, planDdl } from '../../core/mapping/import/ddl.ts';
import { type ImportRequest, planImport } from '../../core/mapping/import/plan.ts';
import { defaultPgType, pgTypeChoices } from '../../core/mapping/import/types.ts';
import { upsertKey } from '../../core/mapping/import/upsert-key.ts';
import { widenedFor } from '../../core/mapping/import/widening.ts';
import { qualifiedName } from '../../core/mapping/names.ts';
import { documentedChType } from '../../core/mapping/pg-to-ch.ts';
import { parsePgType } from '../../core/mapping/pg-types.ts';
import { reviewImportColumn } from '../../core/mapping/review.ts';
import { mapDeep } from '../../core/model/ch-nesting.ts';
import type { ChType } from '../../core/model/ch-type.ts';
import { type ErrorReport, reportOf } from '../../core/model/errors.ts';
import type { PreviewRows } from '../../core/model/inspection.ts';
import type { TableTarget } from '../../core/model/job-spec.ts';
import { type LoadMode, TABLE_OPTIONS } from '../../core/model/options.ts';
import type { PgRelation, PgType } from '../../core/model/pg-type.ts';
import type { ImportColumn, ImportPlan } from '../../core/model/plan.ts';
import { parseTableName } from '../../core/model/table-name.ts';
import { shortPgType } from '../text/types.ts';
import type { Contents } from '../workspace/use-contents.ts';
import type { Mapping, MappingRow } from './mapping.ts';

/** `found` is the name of the table, if it exists. `filling` are the modes that its database has for such a table. */
export function modeProblems(
  { table, mode = TABLE_OPTIONS.mode.default, createMissing }: TableTarget,
  found: string | undefined,
  filling: LoadMode[],
): ErrorReport[] {
  const otherModes = (...answers: string[]): ErrorReport['details'] => ({
    fixes: [{ kind: 'option', option: 'mode', answers }],
  });
  if (found && mode === 'create') {
    const message = `${found} exists. Pick another name, or load into it:`;
    return [{ code: 'target_exists', message, hint: '', details: otherModes(...filling) }];
  }
  if (!found && mode !== 'create' && !createMissing) {
    return [{ code: 'not_found', message: `There is no table ${table} yet.`, hint: '', details: otherModes('create') }];
  }
  return [];
}

function keyOf(
  target: TableTarget,
  existing: PgRelation | undefined,
  plan: ImportPlan,
): { key: string[]; problem?: ErrorReport } {
  if (!existing || target.mode !== 'upsert') return { key: existing ? (target.key ?? []) : plan.key };
  const loaded = plan.columns.filter(({ include }) => include).map(({ name }) => name);
  try {
    return { key: upsertKey(target, existing, loaded) };
  } catch (error) {
    return { key: target.key ?? existing.primaryKey, problem: reportOf(error) };
  }
}

function structureTypeOf({ source, type, inferred }: ImportColumn): ChType {
  const own = type && (source.text || !inferred) ? documentedChType(type) : source.type;
  // String and FixedString would make a column of text.
  const item = type?.kind === 'array' ? type.element : type;
  const asBytes = (part: ChType): ChType =>
    part.kind === 'String' || part.kind === 'FixedString' ? { kind: 'String', meaning: 'binary' } : part;
  return item?.kind === 'base' && item.name === 'bytea' ? mapDeep(own, asBytes) : own;
}

/** Columns that a PostgreSQL table has no place for can be added to it. */
function offeringToEvolve(problem: ErrorReport): ErrorReport {
  const { fixes = [] } = problem.details ?? {};
  if (!fixes.some((fix) => fix.kind === 'option' && fix.option === 'ignore-extra')) return problem;
  return {
    ...problem,
    details: { ...problem.details, fixes: [...fixes, { kind: 'option', option: 'evolve', answers: ['true'] }] },
  };
}

/** The wider types that the previewed values call for. A preview shows a decimal comma as it is written. */
function widenedBy(rows: PreviewRows, { columns }: ImportPlan): Map<string, PgType> {
  const widened = new Map<string, PgType>();
  for (const [at, { include, added, allowLoss, name, type, source }] of columns.entries()) {
    if (!include || added || allowLoss || !type || source.text?.decimalMark === ',') continue;
    for (const cells of rows) {
      const wider = widenedFor(widened.get(name) ?? type, cells[at] ?? '');
      if (wider) widened.set(name, wider);
    }
  }
  return widened;
}

export function importMapping(
  request: Omit<ImportRequest, 'existing'>,
  found: PgRelation | null,
  { headings, rows: samples }: Contents,
): Mapping {
  const { target, mapping, server } = request;
  const { mode = TABLE_OPTIONS.mode.default } = target;
  const existing = found && mode !== 'create' ? found : undefined;
  const first = planImport({ ...request, existing });
  const plan = first.alterations ? planImport({ ...request, existing, widened: widenedBy(samples, first) }) : first;
  const { key, problem } = keyOf(target, existing, plan);

  const rows = plan.columns.map(
    (column, index): MappingRow => ({
      ...reviewImportColumn(column, key),
      index,
      sourceType: headings[index]!.type,
      type: column.type && shortPgType(column.type.sql),
      fixes: column.lacksType ? [{ kind: 'option', option: 'create-types', answers: ['true'] }] : undefined,
    }),
  );
  const common = {
    rows,
    problems: [
      ...modeProblems(target, found ? `${found.schema}.${found.name}` : undefined, ['append', 'replace', 'upsert']),
      ...plan.problems.map((each) => (plan.alterations ? each : offeringToEvolve(each))),
      ...(problem ? [problem] : []),
    ],
    uniqueKeys: mode === 'upsert' ? existing?.uniqueKeys : undefined,
    key: mode === 'create' || mode === 'upsert' || (target.createMissing && !existing) ? key : undefined,
    structureType: ({ index }: MappingRow): ChType => structureTypeOf(plan.columns[index]!),
  };
  if (existing) {
    const columns = [...existing.columns, ...plan.columns.filter(({ added }) => added)].map(({ name }) => name);
    const altered = plan.alterations && describeAlterations(qualifiedName(existing), plan.alterations);
    return { ...common, existing: { columns, missing: plan.missing }, altered };
  }
  return {
    ...common,
    namesUnder: (other) => planImport({ ...request, mapping: other }).columns.map(({ name }) => name),
    ddl: () => planDdl(plan, qualifiedName(parseTableName(target.table)), target),
    types: {
      choices: ({ index }) =>
        pgTypeChoices(plan.columns[index]!.source, server, mapping).map((choice) => ({
          ...choice,
          type: shortPgType(choice.type),
        })),
      parse: (text) => shortPgType(parsePgType(text, server.types).sql),
      fromStructure: (type) => defaultPgType(type, { serverTypes: server.types }).type.sql,
    },
  };
}
