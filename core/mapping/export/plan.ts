/** Plans an export: each PostgreSQL column's type in a file, and how it gets there. */

import { isUtcZone } from '../../codec/time/rules.ts';
import { chFamily } from '../../model/ch-family.ts';
import { bareType, type ChType, nullableIf } from '../../model/ch-type.ts';
import { parseChType, printChType } from '../../model/ch-type-text.ts';
import { traitsOf } from '../../model/formats.ts';
import type { PgColumn, PgType } from '../../model/pg-type.ts';
import type { ExportColumn, ExportPlan } from '../../model/plan.ts';
import { type AskedType, askedType, chooseColumns } from '../column-choices.ts';
import { noChType, type TargetLayout } from '../conversion.ts';
import { type FixedColumn, fixedColumn, isSameType, mayTakeType, widensTo } from '../fixed-columns.ts';
import { type Measure, probesOf, sampleMeasure, sampleRisk } from './measure.ts';
import { type Route, routeOf } from './route.ts';
import { type ChTypeRules, defaultChType } from './types.ts';

export interface ExportRequest extends TargetLayout {
  columns: PgColumn[];
  /** By the position of the column. Without it, the plan shows what the declared types suggest. */
  measured?: Measure[];
  /** Some rows as PostgreSQL prints them, for a plan that is shown before anything is measured. */
  samples?: (string | null)[][];
}

export interface RoutedColumn extends ExportColumn, AskedType {
  /** Orders the columns in the file. */
  position: number;
  /** Absent when the fit is `not-possible`. */
  route?: Route;
  /** For the job's result, where the values forced a type that another export of the same table may not have. */
  note?: string;
  /** The user has given it a type other than text, so it is no longer of the source's. */
  isRetyped: boolean;
  measure?: Measure;
}

interface RoutedPlan extends ExportPlan {
  columns: RoutedColumn[];
}

type Outcome = Pick<RoutedColumn, 'type' | 'fit' | 'reason' | 'route' | 'note'>;

function defaultRoute(from: PgType, mayBeNull: boolean, rules: ChTypeRules, measure?: Measure): Outcome {
  const routeTo = (type: ChType): Route | undefined =>
    routeOf(from, nullableIf(mayBeNull, type), rules.traits, mayBeNull);
  const usual = defaultChType(from, rules, measure);
  const usualRoute = routeTo(usual.type);
  const route = usualRoute ?? routeTo({ kind: 'String' })!;
  const reason = usualRoute ? usual.reason : 'Values nested like these are written as PostgreSQL prints them.';
  return { type: route.type, fit: 'exact', reason, route };
}

/** With a note where the measured values call for another type than the declared one would get. */
function measuredRoute({ name, type, nullable }: PgColumn, rules: ChTypeRules, measure: Measure | undefined): Outcome {
  const outcome = defaultRoute(type, nullable, rules, measure);
  if (!measure || rules.traits.tightDecimals) return outcome;
  const [spelled, usual] = [outcome, defaultRoute(type, nullable, rules)].map((each) =>
    printChType(bareType(each.type)),
  );
  return spelled === usual ? outcome : { ...outcome, note: `"${name}" is written as ${spelled}. ${outcome.reason}` };
}

function askedRoute({ type, nullable }: PgColumn, asked: ChType, { traits }: ChTypeRules): Outcome {
  const route = routeOf(type, asked, traits, nullable);
  if (route) return { type: route.type, fit: 'exact', ...route.risk, route };
  const reason = `${type.sql} cannot be written to ${traits.name} as ${printChType(asked)}.`;
  return { type: asked, fit: 'not-possible', reason };
}

/** The column in the type that a folder has for it, where it would get another and may take that one. */
function askedByFolder(column: PgColumn, theirs: Omit<FixedColumn, 'name'>, rules: ChTypeRules): ChType | undefined {
  const { type: fixed } = theirs;
  if (!fixed) return undefined;
  const own = defaultRoute(column.type, column.nullable, rules).type;
  const isSettled = isSameType(own, fixed) && probesOf('', column.type, rules.traits, { parts: [] }).length === 0;
  const keepsOwn = isSettled || widensTo(theirs, own) || !mayTakeType(own, fixed);
  return keepsOwn ? undefined : nullableIf(column.nullable, fixed);
}

/** It never throws: what stops the job is in `problems`. */
export function planExport(request: ExportRequest): RoutedPlan {
  const { format, structure, mapping, measured, samples = [], tightDecimals, keepsZeros, fixed } = request;
  const { columns: chosen, problems } = chooseColumns({
    source: { columns: request.columns, named: true },
    mapping,
    parseType: parseChType,
    structure,
  });
  const traits = traitsOf(format, tightDecimals);
  const rules = { traits, utc: isUtcZone(mapping?.timezone), keepsZeros };
  const columns = request.columns.map((source, index): RoutedColumn => {
    const { choices, theirs } = fixedColumn(fixed, chosen[index]!);
    const { include, name, allowLoss, position, nullable = source.nullable } = choices;
    const column = { ...source, name, nullable };
    const { asked = askedByFolder(column, theirs, rules), allowRounding } = askedType(choices, source.nullable);
    const chosenType = choices.type ?? choices.structureType;
    const values = samples.flatMap((row) => row[index] ?? []);
    const outcome = asked
      ? askedRoute(column, asked, rules)
      : measuredRoute(column, rules, measured?.[index] ?? sampleMeasure(source.type, values, traits));
    if (include && !outcome.route) problems.push(noChType(source.name, outcome.reason));
    return {
      ...{ source, include, name, position, allowLoss, asked, allowRounding },
      isRetyped: chosenType !== undefined && chFamily(chosenType) !== 'string',
      measure: measured?.[index],
      ...outcome,
      ...(outcome.route && sampleRisk(source.type, bareType(outcome.type), values, traits)),
      nullable: outcome.route?.wire.nullable ?? nullable,
    };
  });
  return { columns, problems };
}
