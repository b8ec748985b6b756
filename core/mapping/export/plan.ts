import { type ChField, type ChType, nullable } from '../../model/ch-type.ts';
import { parseChType, parseStructure } from '../../model/ch-type-parser.ts';
import { printChType } from '../../model/ch-type-printer.ts';
import { type ErrorReport, reportOf, SluiceError } from '../../model/errors.ts';
import type { ColumnChoice, MappingSpec } from '../../model/mapping-spec.ts';
import type { PgColumn } from '../../model/pg-type.ts';
import type { ExportColumn, ExportPlan } from '../../model/plan.ts';
import { snakeCase } from '../sql-names.ts';
import { chooseType, type Setting } from './default-type.ts';
import { traitsOf } from './format-traits.ts';
import type { Measure } from './measure.ts';
import { routeOf } from './route.ts';
import type { Route } from './wire.ts';

export interface ExportRequest {
  columns: PgColumn[];
  /** A name from the format catalogue. */
  format: string;
  structure?: string;
  mapping?: MappingSpec;
  /** By the position of the column. Without it, the plan shows what the declared types suggest. */
  measured?: (Measure | undefined)[];
}

export interface RoutedColumn extends ExportColumn {
  /** Absent when the fit is `not-possible`. */
  route?: Route;
  /** True when Sluice chose the type, so that measuring the values may change it. */
  inferred: boolean;
  /** Orders the columns in the file. A structure may list them in another order than the source. */
  position: number;
  /** A coarser type in a structure accepts rounding, but no other loss. */
  allowRounding: boolean;
}

export interface RoutedPlan extends ExportPlan {
  columns: RoutedColumn[];
}

const STRING: ChType = { kind: 'String' };

/** Each column's field: by name when every field names a column, and otherwise by position. */
function matchStructure(columns: PgColumn[], fields: ChField[]): (ChField | undefined)[] {
  const byName = new Map(fields.map((field) => [field.name, field]));
  const named = columns.map((column) => byName.get(column.name));
  const found = named.filter(Boolean);
  if (found.length === fields.length && new Set(found).size === fields.length) return named;
  if (fields.length === columns.length) return fields;
  throw new SluiceError(
    'column_mismatch',
    `The structure has ${fields.length} columns and the source has ${columns.length}.`,
    "Give --structure one entry for each column, or use only the source's own names in it.",
  );
}

function defaultRoute(source: PgColumn, setting: Setting, measure?: Measure): { route: Route; reason?: string } {
  const routeTo = (type: ChType): Route | undefined =>
    routeOf(source.type, source.nullable ? nullable(type) : type, setting.traits, source.nullable);
  const { type, reason } = chooseType(source.type, setting, measure);
  const route = routeTo(type);
  if (route) return { route: { ...route, risk: undefined }, reason };
  const text = routeTo(STRING) as Route;
  return { route: text, reason: 'Values nested like these are written as PostgreSQL prints them.' };
}

interface Wishes {
  choice?: ColumnChoice;
  field?: ChField;
  measure?: Measure;
}

function planColumn(
  source: PgColumn,
  { choice, field, measure }: Wishes,
  setting: Setting,
  mapping: MappingSpec,
): RoutedColumn {
  const column = { ...source, nullable: choice?.nullable ?? source.nullable };
  const picked = choice?.type === undefined ? undefined : parseChType(choice.type);
  const asked = picked ? (column.nullable ? nullable(picked) : picked) : field?.type;
  const { route, reason } = asked
    ? { route: routeOf(source.type, asked, setting.traits, column.nullable), reason: undefined }
    : defaultRoute(column, setting, measure);
  const allowLoss = choice?.allowLoss ?? mapping.allowLoss ?? false;
  const impossible =
    asked && `${source.type.sql} cannot be written to ${setting.traits.name} as ${printChType(asked)}.`;
  return {
    source,
    include: choice?.include ?? true,
    name: choice?.name ?? field?.name ?? ((mapping.snakeCase && snakeCase(source.name)) || source.name),
    type: route?.type ?? asked ?? STRING,
    nullable: route?.wire.nullable ?? column.nullable,
    fit: route ? (route.risk?.fit ?? 'exact') : 'not-possible',
    reason: route ? (route.risk?.reason ?? reason) : impossible,
    allowLoss,
    allowRounding: allowLoss || (field !== undefined && picked === undefined),
    inferred: asked === undefined,
    position: 0,
    route,
  };
}

/** A query may give two columns one name, and a file may not. */
function nameApart(columns: RoutedColumn[]): void {
  const taken = new Set(columns.map((column) => column.name));
  const seen = new Set<string>();
  for (const column of columns) {
    const { name } = column;
    for (let count = 2; seen.has(name) && taken.has(column.name); count++) column.name = `${name}_${count}`;
    if (column.name !== name) column.reason ??= `An earlier column is named "${name}".`;
    seen.add(name);
    taken.add(column.name);
  }
}

function problemsOf(included: RoutedColumn[]): ErrorReport[] {
  if (included.length === 0) {
    return [
      { code: 'column_mismatch', message: 'There is no column to export.', hint: 'Include at least one column.' },
    ];
  }
  return included
    .filter((column) => !column.route)
    .map(({ source: { name }, reason }) => ({
      code: 'unsupported_type',
      message: `Column "${name}": ${reason}`,
      hint: `String holds any value: --map '${name}:String'.`,
      details: { column: name, fixes: [{ kind: 'type', column: name, type: 'String' }] },
    }));
}

/** Decides each column's type in the file. What would stop the job is among the problems; it does not throw. */
export function planExport({ columns, format, structure, mapping = {}, measured = [] }: ExportRequest): RoutedPlan {
  const problems: ErrorReport[] = [];
  const attempt = <T>(work: () => T): T | undefined => {
    try {
      return work();
    } catch (error) {
      problems.push(reportOf(error));
      return undefined;
    }
  };
  const setting = { traits: traitsOf(format), utc: /^(etc\/)?(utc|gmt)$/i.test(mapping.timezone ?? 'UTC') };
  const given = structure && structure !== 'auto' ? structure : undefined;
  const listed = given === undefined ? undefined : attempt(() => parseStructure(given));
  const fields = listed && attempt(() => matchStructure(columns, listed));
  const choices = new Map(mapping.columns?.map((choice) => [choice.source, choice]));

  const planned = columns.map((source, index) => {
    const wishes = { choice: choices.get(source.name), field: fields?.[index], measure: measured[index] };
    const column =
      attempt(() => planColumn(source, wishes, setting, mapping)) ??
      ({ ...planColumn(source, {}, setting, mapping), fit: 'not-possible', reason: problems.at(-1)?.message } as const);
    const position = fields ? listed.indexOf(wishes.field as ChField) : index;
    return { ...column, position, include: column.include && position >= 0 };
  });
  for (const column of columns) choices.delete(column.name);
  for (const name of choices.keys()) {
    const hint = 'Name a column of the source in --map, --exclude and --allow-loss.';
    problems.push({ code: 'column_mismatch', message: `The source has no column "${name}".`, hint });
  }
  const included = planned.filter((column) => column.include);
  nameApart(included);
  return { columns: planned, problems: [...problems, ...problemsOf(included)] };
}
