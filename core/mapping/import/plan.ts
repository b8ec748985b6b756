/** Plans an import: each source column's place and type in a PostgreSQL table. */

import { EXACT } from '../../codec/rules.ts';
import { MAX_NAME_BYTES } from '../../codec/text/rules.ts';
import { advice, columnOption, option } from '../../model/advice.ts';
import { isNumber } from '../../model/ch-family.ts';
import { isNullable } from '../../model/ch-type.ts';
import type { Column } from '../../model/column.ts';
import type { ErrorReport, Fix } from '../../model/errors.ts';
import type { SourceDescription } from '../../model/inspection.ts';
import type { MappingSpec, TableTarget } from '../../model/job-spec.ts';
import { isChildColumn } from '../../model/nesting.ts';
import { readingAdvice, readingFix } from '../../model/option-spelling.ts';
import { MAPPING_OPTIONS } from '../../model/options.ts';
import type { PgColumn, PgRelation, PgType, ServerFacts } from '../../model/pg-type.ts';
import type { ImportColumn, ImportPlan } from '../../model/plan.ts';
import { EPOCHS } from '../../model/read-as.ts';
import { parseTableName } from '../../model/table-name.ts';
import type { UserType } from '../../model/user-type.ts';
import { type ChosenColumn, chooseColumns } from '../column-choices.ts';
import { pgFamily } from '../families.ts';
import { unsupportedPart } from '../fit.ts';
import { distinctNames, listNames, matchNames, qualifiedName, snakeCase } from '../names.ts';
import { nameParts, parsePgType } from '../pg-types.ts';
import { originTypeFinder } from './origin-types.ts';
import { rejectsLayout } from './rejects-file.ts';
import { columnFit, declaresLoss, type PgTypeRules, type SuggestedPgType, suggestPgType } from './types.ts';
import { withPassage } from './verbatim.ts';

export interface ImportRequest {
  source: Pick<SourceDescription, 'columns' | 'named' | 'primaryKey'> & Partial<Pick<SourceDescription, 'files'>>;
  target: TableTarget;
  mapping?: MappingSpec;
  /** The table to fill. Without it, the plan is for a new one. */
  existing?: PgRelation & { collations?: [column: string, collation: string][] };
  /** For a job that may evolve its table: by the table's names, the wider types that the source's values call for. */
  widened?: ReadonlyMap<string, PgType>;
  server: ServerFacts;
}

type Chosen = ChosenColumn<PgType, PgColumn>;

const MAX_COLUMNS = 1600;

const NAME_LIMITS = {
  tidy: (name: string) => name.replaceAll('\0', '').trim(),
  reserved: ['tableoid', 'xmin', 'cmin', 'xmax', 'cmax', 'ctid'],
  bytes: MAX_NAME_BYTES,
};

function withFit(
  source: Column,
  { allowLoss }: Chosen,
  { type, reason: why, isOwn }: SuggestedPgType,
): Pick<ImportColumn, 'type' | 'fit' | 'reason' | 'allowLoss'> {
  const unsupported = unsupportedPart(source.type);
  if (unsupported)
    return { fit: 'not-possible', reason: `PostgreSQL has no type for ${unsupported}.`, allowLoss: false };
  const { fit, reason } = isOwn ? EXACT : columnFit(source, type);
  return {
    type,
    fit,
    reason: [why, reason].filter(Boolean).join(' ') || undefined,
    allowLoss: allowLoss || declaresLoss(source, type),
  };
}

/** Names composite types after their table and column, as `trips_driver_address`. */
function compositeMaker({ target, server }: ImportRequest, newTypes: UserType[]): PgTypeRules['composite'] {
  const { schema, name: table } = parseTableName(target.table);
  const taken = server.types.map((type) => nameParts(type.sql).at(-1) ?? '');
  return (path, fields) => {
    const wanted = snakeCase([table, ...path].join('_')) || 'record';
    const name = distinctNames([wanted], [table, ...taken, ...newTypes.map((type) => type.name)])[0]!;
    const sql = qualifiedName({ schema, name });
    const spelled = fields.map((field) => ({ name: field.name, type: field.type.sql }));
    newTypes.push({ kind: 'composite', schema: schema ?? '', name, sql, fields: spelled });
    return { kind: 'composite', sql, oid: 0, fields };
  };
}

/** A copied column that keeps its type keeps its collation, if the target has one of that name. */
function keptCollation(
  { name, collation }: Column,
  { isOwn, notes = [] }: SuggestedPgType,
  { collations }: ServerFacts,
): Pick<ImportColumn, 'collation' | 'notes'> {
  if (!collation || !isOwn || !collations) return {};
  if (collations.includes(collation)) return { collation };
  return {
    notes: [
      ...notes,
      `This database lacks the collation ${collation}, so "${name}" sorts and compares by the default one.`,
    ],
  };
}

function newColumn(source: Column, chosen: Chosen, rules: PgTypeRules, server: ServerFacts): ImportColumn {
  const { declared, pgOrigin } = source;
  const mayBeNull = declared ? isNullable(declared) : isNullable(source.type) || Boolean(pgOrigin?.nullable);
  const { include, name, type, nullable = mayBeNull } = chosen;
  const choice: SuggestedPgType = type ? { type } : suggestPgType(source, rules, name);
  const inferred = !type && !declared && !source.text?.fixed && !choice.isOwn;
  const said = {
    comment: pgOrigin?.comment,
    notes: choice.notes,
    lacksType: choice.lacksType,
    ...keptCollation(source, choice, server),
  };
  return { source, include, name, nullable, match: 'new', inferred, ...said, ...withFit(source, chosen, choice) };
}

/** The source's primary key, if the new table has its columns whole. Rows that are appended run after run may repeat it. */
function sourceKey({ source, target }: ImportRequest, columns: ImportColumn[]): string[] {
  const kept = (source.primaryKey ?? []).map((name) => columns.find((column) => column.source.name === name));
  const isWhole = kept.every(
    (column) => column?.include && !column.nullable && (!column.allowLoss || column.fit === 'exact'),
  );
  return isWhole && target.mode !== 'append' ? kept.map((column) => column!.name) : [];
}

function existingColumn(source: Column, chosen: Chosen): ImportColumn {
  const { include, name, target, extra } = chosen;
  const column = { source, include, name, inferred: false };
  if (!target) {
    const reason = extra ? 'The table has no such column.' : undefined;
    return { ...column, match: 'extra', nullable: true, fit: 'not-possible', reason, allowLoss: false };
  }
  return {
    ...column,
    match: 'matched',
    nullable: target.nullable,
    ...withFit(source, chosen, { type: target.type }),
    ...(target.generated && { reason: 'The table computes this column, so it is not loaded.' }),
  };
}

function noPgType({ source, reason, match, type }: ImportColumn, fromFiles: boolean): ErrorReport {
  const { name } = source;
  const mayCountTime = fromFiles && isNumber(source.type) && type && ['date', 'timestamp'].includes(pgFamily(type));
  const readings = [...EPOCHS, 'excel-date', 'date:YYYYMMDD'];
  const asTime = mayCountTime ? advice` If the numbers count time, use ${readingAdvice(name, readings)}.` : '';
  const asString = unsupportedPart(source.type) !== undefined;
  const remedy = asString
    ? advice`Read it as text: give it the type String in ${option('structure')}`
    : match === 'new'
      ? advice`Pick another type, as with ${columnOption('map', name, 'text')}`
      : "Change the table's column, or convert the values with a computed column";
  const asText: Fix[] = asString || match !== 'new' ? [] : [{ kind: 'type', column: name, type: 'text' }];
  return {
    code: 'unsupported_type',
    message: `Column "${name}": ${reason}`,
    hint: advice`${remedy}, or leave it out with ${columnOption('exclude', name)}.${asTime}`,
    details: { column: name, fixes: [...(mayCountTime ? [readingFix(name, readings)] : []), ...asText] },
  };
}

/** What would keep a job from running again on the table that it has created for being missing. */
function unrepeatable({ mode, columns: listed }: TableTarget, key: string[], names: string[]): ErrorReport[] {
  if (mode === 'upsert' && key.length === 0) {
    const hint = advice`Name its primary key with ${option('key')}.`;
    return [{ code: 'invalid_option', message: 'A table that is created for an upsert needs a key.', hint }];
  }
  if (
    !listed ||
    (listed.length === names.length &&
      matchNames(
        names,
        listed.map((name) => ({ name })),
      ).every(Boolean))
  )
    return [];
  const message = `The new table would have the columns ${listNames(names)}, and not those that the job lists.`;
  const hint = advice`Leave out ${option('columns')}, and name the columns with ${option('map', 'column=name')} or ${option('structure')}.`;
  return [{ code: 'invalid_option', message, hint }];
}

/** A rejects file loads as its source would: its own columns stay out, and the others have their old names. */
function withoutRejectColumns(request: ImportRequest): ImportRequest {
  const { source, mapping, existing } = request;
  const layout = rejectsLayout(source.columns, existing);
  if (!layout) return request;
  const columns = [
    ...layout.added.map((name) => ({ source: name, include: false })),
    ...layout.own.flatMap(([inFile, name]) => (inFile === name ? [] : { source: inFile, name })),
    ...(mapping?.columns ?? []),
  ];
  return { ...request, source: { ...source, named: !layout.unnamed }, mapping: { ...mapping, columns } };
}

function planInto(request: ImportRequest): ImportPlan {
  const { target, existing, server } = request;
  const { source, mapping } = withoutRejectColumns(request);
  const {
    columns: chosen,
    key: givenKey,
    indexes,
    problems,
  } = chooseColumns({
    source,
    mapping,
    parseType: (text) => parsePgType(text, server.types),
    key: target.key,
    indexes: target.indexes,
    nameLimits: NAME_LIMITS,
    existing: existing && { ...existing, listed: target.columns },
  });
  const newTypes: UserType[] = [];
  const { schema } = parseTableName(target.table);
  // A column that is left out must not create a type.
  const originType = originTypeFinder({ server, schema, createTypes: false });
  const forLeftOut: PgTypeRules = { serverTypes: server.types, originType };
  const rules: PgTypeRules = {
    ...forLeftOut,
    nested: mapping?.nested ?? MAPPING_OPTIONS.nested.default,
    composite: compositeMaker(request, newTypes),
    originType: originTypeFinder({ server, schema, createTypes: mapping?.createTypes, created: newTypes }),
  };
  const columns = source.columns.map((column, index): ImportColumn => {
    const choice = chosen[index]!;
    const planned = existing
      ? existingColumn(column, choice)
      : newColumn(column, choice, choice.include ? rules : forLeftOut, server);
    return withPassage(planned, server, Boolean(target.rejects));
  });
  const key = existing || givenKey.length > 0 ? givenKey : sourceKey(request, columns);

  const loaded = columns.filter(({ include }) => include);
  problems.push(
    ...loaded
      .filter(({ match, fit }) => match !== 'extra' && fit === 'not-possible')
      .map((column) => noPgType(column, Boolean(source.files?.length))),
  );
  if (loaded.length > MAX_COLUMNS) {
    const message = `The source has ${loaded.length} columns, and a table holds at most ${MAX_COLUMNS}.`;
    problems.push({ code: 'limit_exceeded', message, hint: advice`Leave some out with ${option('exclude')}.` });
  }
  if (target.createMissing && !existing)
    problems.push(
      ...unrepeatable(
        target,
        key,
        loaded.map(({ name }) => name),
      ),
    );
  const filled = new Set(chosen.map((column) => column.target));
  const missing = existing?.columns.filter((column) => !filled.has(column) && !column.generated) ?? [];
  return { columns, key, indexes, missing, newTypes, problems };
}

/** A plan for a new table of just those columns that the existing one has no place for. */
function planAdditions(request: ImportRequest, { columns }: ImportPlan): ImportPlan {
  const { source, target, mapping } = request;
  // A source that shares no name with the table is more likely the wrong file, or one without a header.
  const mayAdd = source.named && !target.columns && columns.some(({ match }) => match === 'matched');
  const others = columns.filter(({ include, match }) => !(mayAdd && include && match === 'extra'));
  const leftOut = others.map((column) => ({ source: column.source.name, include: false }));
  return planInto({
    ...request,
    existing: undefined,
    target: { kind: 'table', table: target.table },
    mapping: { ...mapping, columns: [...(mapping?.columns ?? []), ...leftOut] },
  });
}

/** Plans for the table as it will be once it has gained the source's new columns and the wider types. */
function planEvolved(request: ImportRequest, table: NonNullable<ImportRequest['existing']>): ImportPlan {
  const { mapping, widened } = request;
  const asItIs = planInto(request);
  if (table.kind !== 'table' && table.kind !== 'partitioned') {
    const hint = advice`Load the table behind it, or leave out ${option('evolve')}.`;
    const message = `${table.name} is no ordinary table, so its columns cannot evolve.`;
    return { ...asItIs, problems: [{ code: 'unsupported', message, hint }, ...asItIs.problems] };
  }
  const additions = planAdditions(request, asItIs);
  const taken = new Set(table.columns.map(({ name }) => name));
  const added = additions.columns.filter(({ include, type, name }) => include && type && !taken.has(name));
  const columns = [
    ...table.columns.map((column) => ({ ...column, type: widened?.get(column.name) ?? column.type })),
    ...added.map(({ name, type }) => ({ name, type: type!, nullable: true, hasDefault: false })),
  ];
  const pairs = added.map(({ source, name }) => ({ source: source.name, name }));
  const plan = planInto({
    ...request,
    existing: { ...table, columns },
    mapping: { ...mapping, columns: [...(mapping?.columns ?? []), ...pairs] },
  });
  const collations = new Map(table.collations);
  const extra = new Set(asItIs.columns.flatMap(({ match, source }) => (match === 'extra' ? source.name : [])));
  return {
    ...plan,
    // The rows that the table has will hold NULL in a new column.
    columns: additions.columns.map((column, at) =>
      added.includes(column) ? { ...column, match: 'matched', nullable: true, added: true } : plan.columns[at]!,
    ),
    alterations: [
      ...added.map(({ name, type, collation }) => ({ column: name, type: type!, collation })),
      ...table.columns.flatMap(({ name, type: from }) => {
        const type = widened?.get(name);
        return type ? { column: name, type, from, collation: collations.get(name) } : [];
      }),
    ],
    newTypes: additions.newTypes,
    problems: [...additions.problems.filter(({ details }) => extra.has(details?.column ?? '')), ...plan.problems],
  };
}

/** It never throws: what stops the job is in `problems`. */
export function planImport(given: ImportRequest): ImportPlan {
  const columns = given.mapping?.columns?.filter(({ source }) => !isChildColumn(source, given.target));
  const request = { ...given, mapping: { ...given.mapping, columns } };
  return request.existing && request.target.evolve ? planEvolved(request, request.existing) : planInto(request);
}
