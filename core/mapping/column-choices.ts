/**
 * Resolves what a job says about its columns, the same way for every source and target: which of them go, under what
 * names, in what order or into which columns of an existing table, and with what type, nullability and accepted loss.
 * The planners add the types that the user left open.
 */

import { advice, option } from '../model/advice.ts';
import { bareType, type ChField, type ChType, isNullable, nullable } from '../model/ch-type.ts';
import { parseStructure } from '../model/ch-type-text.ts';
import { type ErrorReport, reportOf, SluiceError } from '../model/errors.ts';
import type { MappingSpec } from '../model/job-spec.ts';
import type { ColumnChoice } from '../model/option-values.ts';
import { columnNames, distinctNames, listNames, matchNames, snakeCase, spelledAsIn } from './names.ts';

interface Named {
  name: string;
}

/** A column of an existing table. */
interface Fillable extends Named {
  hasDefault?: boolean;
  identity?: string;
  generated?: boolean;
}

export interface TableToFill<Target> extends Named {
  columns: Target[];
  /** The columns to fill, as in `COPY t (a, b)`. */
  listed?: string[];
  /** A source with names fills it by these alone: not by the order of its structure, nor as a new table would spell them. */
  byOwnNames?: boolean;
}

interface ChoiceRequest<Type, Target> {
  source: { columns: (Named & { declared?: ChType; text?: unknown })[]; named: boolean };
  mapping?: MappingSpec;
  /** Reads the name of one of the target's types. It throws if the text names none. */
  parseType(text: string): Type;
  /** Of a file to write. */
  structure?: string;
  /** Of a new table. */
  key?: string[];
  indexes?: string[][];
  /** Set for a target that cannot hold every name. */
  nameLimits?: { tidy(name: string): string; reserved: string[]; bytes: number };
  existing?: TableToFill<Target>;
}

/** All that a job says about one source column. */
export interface ChosenColumn<Type, Target = never> {
  include: boolean;
  /** Its name in the target. */
  name: string;
  /** Orders the columns of a file. A structure may list them in another order than the source. */
  position: number;
  /** Absent where the source decides. */
  nullable?: boolean;
  /** The type that the mapping gives it. */
  type?: Type;
  /** The type that the target's structure gives it. */
  structureType?: ChType;
  allowLoss: boolean;
  /** The column of the existing table that it fills. */
  target?: Target;
  /** The user has not left it out, and the existing table has no place for it. */
  extra: boolean;
}

/** The type that a planner gives a column unasked. */
export interface Suggestion<Type> {
  type: Type;
  /** Set when the type is not the documented default. */
  reason?: string;
}

/** A type that the window offers for a column. */
export interface TypeChoice {
  type: string;
  group: 'default' | 'additional' | 'server' | 'other';
  note?: string;
}

export const EMPTY_SOURCE: ErrorReport = {
  code: 'column_mismatch',
  message: 'The source is empty: it has no rows and no column names.',
  hint: advice`Check the file, and ${option('skip-rows')} or ${option('sheet')}.`,
};

/**
 * The columns that a name stands for: all that have exactly it, or else the nearest. Choices that shape a column take
 * one each while there are enough, so `id` and `ID` find `id` and `i_d`. A new name is no spelling of an old one.
 */
function finderAmong<T extends Named>(columns: T[], choices: ColumnChoice[] = []): (name: string) => T[] {
  const byName = Map.groupBy(columns, ({ name }) => name);
  const names = [...new Set(choices.map(({ source }) => source))];
  const apart = matchNames(names, columns);
  function nearest(name: string): T | undefined {
    const shapes = choices.some(({ source, allowLoss: _, ...rest }) => source === name && Object.keys(rest).length > 0);
    const own = shapes && apart[names.indexOf(name)];
    if (own) return own;
    return choices.some((choice) => choice.name === name) ? undefined : matchNames([name], columns)[0];
  }
  return (name) => byName.get(name) ?? [nearest(name)].filter((column) => column !== undefined);
}

/** For each column, the choices that are about it as one. Where they differ, the later wins. */
function mergeChoices<T>(choices: ColumnChoice[], subjectsOf: (choice: ColumnChoice) => T[]): Map<T, ColumnChoice> {
  const merged = new Map<T, ColumnChoice>();
  for (const choice of choices)
    for (const column of subjectsOf(choice)) merged.set(column, { ...merged.get(column), ...choice });
  return merged;
}

/** Those of the names under which the user has accepted loss. */
export function lossAcceptedIn(names: string[], { columns: choices = [], allowLoss }: MappingSpec = {}): Set<string> {
  const columns = [...new Set(names)].map((name) => ({ name }));
  const find = finderAmong(columns, choices);
  const chosen = mergeChoices(choices, ({ source }) => find(source).map(({ name }) => name));
  return new Set(names.filter((name) => chosen.get(name)?.allowLoss ?? allowLoss));
}

/** A column while its place in the target is being found. */
interface Candidate<Target = unknown> extends Omit<ChosenColumn<never, Target>, 'allowLoss'> {
  source: Named;
  /** The name that the user gave it. */
  renamed?: string;
}

/** Undefined for a structure that leaves the columns to Sluice. */
export function structureFields(structure = 'auto'): ChField[] | undefined {
  return /^\s*(auto)?\s*$/i.test(structure) ? undefined : parseStructure(structure);
}

/** Each column's place in the structure, or -1: by name when every field names a column, and otherwise by position. */
function positionsIn(fields: ChField[], columns: Named[]): number[] {
  const byName = new Map(fields.map(({ name }, position) => [name, position]));
  const named = columns.map(({ name }) => byName.get(name) ?? -1);
  const found = named.filter((position) => position >= 0);
  if (found.length === fields.length && new Set(found).size === fields.length) return named;
  if (fields.length === columns.length) return [...columns.keys()];
  throw new SluiceError(
    'column_mismatch',
    `The structure has ${fields.length} columns and the source has ${columns.length}.`,
    advice`Give ${option('structure')} one entry for each column, or use only the source's own names in it.`,
  );
}

/** A name that the source repeats gets a number, but one that the user typed must stay as typed. */
function nameClashes(included: Candidate[]): ErrorReport[] {
  return [...Map.groupBy(included, ({ name }) => name)].flatMap(([name, namesakes]): ErrorReport[] => {
    const column = namesakes.find(({ renamed }) => renamed !== undefined)?.source.name;
    const sources = new Set(namesakes.map(({ source }) => source.name));
    if (column === undefined || sources.size < 2) return [];
    const message = `${listNames([...sources])} would have the same name, "${name}".`;
    return [{ code: 'invalid_option', message, hint: 'Rename one, or leave it out.', details: { column } }];
  });
}

function unknownKeys(keys: string[], names: string[]): ErrorReport[] {
  const unknown = keys.filter((name) => !names.includes(name));
  if (unknown.length === 0 || names.length === 0) return [];
  const message = `A key or an index names ${listNames(unknown)}, which the new table will not have.`;
  const hint = advice`Give ${option('key')} or ${option('index')} some of ${listNames(names)}.`;
  return [{ code: 'invalid_option', message, hint }];
}

/** A source without names that has too few columns may have skipped one with a default. */
function unclearOrder(count: number, targets: Fillable[], table: string): ErrorReport[] {
  const optional = targets.slice(0, count).find((column) => column.hasDefault || column.identity);
  if (count >= targets.length || !optional) return [];
  const message = `The source has no column names and fewer columns than ${table}, so it may or may not hold "${optional.name}".`;
  const hint = advice`Name the columns to fill, in order, with ${option('columns')}, or pick them in the mapping.`;
  return [{ code: 'ambiguous', message, hint }];
}

/** The table's columns by the source's names, if its header is the table's own, in which a reader renames " " or "a ". */
function byOwnHeader<Target extends Named>(
  { columns: read }: ChoiceRequest<unknown, Target>['source'],
  columns: Target[],
): Map<string, Target> | undefined {
  const names = columnNames(
    columns.length,
    columns.map(({ name }) => name),
  );
  const isOwn = read.length === names.length && read.every(({ name, text }, at) => text && name === names[at]);
  return isOwn ? new Map(names.map((name, at) => [name, columns[at]!])) : undefined;
}

/**
 * Gives each candidate its `target`, and tells what stops the job. A renamed column takes the table's column of that
 * name. The others go by name if they have names, or else in order.
 */
function placeInTable<Target extends Fillable>(
  included: Candidate<Target>[],
  { name: table, columns, listed, byOwnNames }: TableToFill<Target>,
  { source, mapping }: ChoiceRequest<unknown, Target>,
): ErrorReport[] {
  const problems: ErrorReport[] = [];
  function findAll(names: string[], among: Target[]): (Target | undefined)[] {
    const found = matchNames(names, among);
    for (const name of names.filter((_, at) => !found[at])) {
      const message = `The table ${table} has no column "${name}", or it is named twice.`;
      const hint = `Its columns are ${columns.map((column) => column.name).join(', ')}.`;
      problems.push({ code: 'column_mismatch', message, hint });
    }
    return found;
  }

  const fillable = listed ? findAll(listed, columns).filter((column) => column !== undefined) : columns;
  const newNames = included.flatMap(({ renamed }) => renamed ?? []);
  const pairs = findAll(newNames, fillable);
  const open = fillable.filter((column) => !pairs.includes(column));
  const header = byOwnHeader(source, columns);
  const waiting = included.flatMap(({ source: own, name, renamed }) => {
    const ownName = header?.get(own.name)?.name ?? own.name;
    return renamed === undefined ? [byOwnNames ? ownName : [ownName, name]] : [];
  });
  const byName = matchNames(waiting, open);
  const inOrder = waiting.length === open.length ? open : open.filter((column) => !column.generated);

  const found = byName.filter(Boolean).length;
  const hasStructure = source.columns.some(({ declared }) => declared);
  const listRenames = listed !== undefined && found === 0 && waiting.length === open.length;
  const goesByName = source.named && (byOwnNames || !hasStructure) && !listRenames;
  if (!goesByName && !hasStructure && !listed) problems.push(...unclearOrder(waiting.length, inOrder, table));
  // Once all the listed columns are found, the rest are not wanted.
  const dropsExtra = mapping?.ignoreExtra || (goesByName && listed !== undefined && found === open.length);

  const [nextPair, nextOpen] = [pairs.values(), (goesByName ? byName : inOrder).values()];
  for (const candidate of included) {
    const target = (candidate.renamed === undefined ? nextOpen : nextPair).next().value;
    candidate.target = target;
    candidate.extra = !target;
    candidate.include = target ? !target.generated : !dropsExtra;
  }
  return problems;
}

export function extraColumns(names: string[], file?: string): ErrorReport {
  return {
    code: 'column_mismatch',
    message: `The table has no place for ${listNames(names)}${file ? ` of ${file}` : ''}.`,
    hint: advice`Leave such columns out with ${option('ignore-extra')}, or send one to a column of the table with ${option('map', 'column=name')}.`,
    details: {
      file,
      column: names[0],
      columns: names,
      fixes: [{ kind: 'option', option: 'ignore-extra', answers: ['true'] }],
    },
  };
}

function nothingMatches(names: string[]): ErrorReport {
  return {
    code: 'column_mismatch',
    message: `The table has none of the source's columns: ${listNames(names)}.`,
    hint: advice`Pair the columns with ${option('map', 'column=name')}. If the file has no header, use ${option('header', 'false')}.`,
    details: { column: names[0], columns: names, fixes: [{ kind: 'option', option: 'header', answers: ['false'] }] },
  };
}

/** What is wrong with the set of columns that goes into the target. */
function selectionProblems(columns: ChosenColumn<unknown, unknown>[], intoTable: boolean): ErrorReport[] {
  const included = columns.filter(({ include }) => include);
  const extra = included.filter((column) => column.extra).map(({ name }) => name);
  if (extra.length > 0) return [extra.length === included.length ? nothingMatches(extra) : extraColumns(extra)];
  if (included.length > 0) return [];
  const hint = intoTable
    ? advice`Include a column. If the names differ from those of the table, check ${option('header')} or pair them with ${option('map')}.`
    : 'Include a column.';
  return [{ code: 'column_mismatch', message: 'No column of the source goes into the target.', hint }];
}

function unknownColumns(unknown: string[], columns: Named[]): ErrorReport {
  return {
    code: 'column_mismatch',
    message: `The mapping names ${listNames(unknown)}, which the source lacks.`,
    hint: advice`Name a column of the source in ${option('map')}, ${option('exclude')} and ${option('allow-loss')}. Its columns are ${listNames(columns.map(({ name }) => name))}.`,
    details: { unknownColumns: unknown },
  };
}

interface ChosenColumns<Type, Target> {
  /** One for each of the source's. */
  columns: ChosenColumn<Type, Target>[];
  /** As a new table spells their columns. */
  key: string[];
  indexes: string[][];
  problems: ErrorReport[];
}

/** It never throws: what stops the job is in `problems`. */
export function chooseColumns<Type, Target extends Fillable = never>(
  request: ChoiceRequest<Type, Target>,
): ChosenColumns<Type, Target> {
  const { source, mapping = {}, structure, nameLimits, existing } = request;
  const { columns: choices = [] } = mapping;
  const problems: ErrorReport[] = [];
  /** A mistake in the type of a column that is left out stops nothing. */
  function attempt<T>(work: () => T, column?: Named & { include: boolean }): T | undefined {
    try {
      return work();
    } catch (error) {
      if (column?.include !== false)
        problems.push({ ...reportOf(error), ...(column && { details: { column: column.name } }) });
      return undefined;
    }
  }

  // First, which columns go and what a new target would call them.
  const inSource = finderAmong(source.columns, choices);
  const bySourceName = mergeChoices(choices, (choice) => inSource(choice.source));
  const fields = attempt(() => structureFields(structure));
  const positions = fields && attempt(() => positionsIn(fields, source.columns));
  const candidates = source.columns.map((column, index): Candidate<Target> => {
    const { include = true, name: renamed } = bySourceName.get(column) ?? {};
    const position = positions?.[index] ?? index;
    const field = positions && fields[position];
    const spelled = renamed ?? field?.name ?? (mapping.snakeCase ? snakeCase(column.name) : column.name);
    const name = nameLimits ? nameLimits.tidy(spelled) || `c${index + 1}` : spelled || column.name;
    const structureType = field?.type;
    return { source: column, include: include && position >= 0, renamed, name, position, structureType, extra: false };
  });
  const included = candidates.filter(({ include }) => include);
  if (!existing) problems.push(...nameClashes(included));
  const names = distinctNames(
    included.map(({ name }) => name),
    nameLimits?.reserved,
    nameLimits?.bytes ?? Number.POSITIVE_INFINITY,
  );
  for (const [at, candidate] of included.entries()) candidate.name = names[at]!;

  // Then their places in an existing table, which gives them its own names, or in a new one's key and indexes.
  const key = existing ? [] : spelledAsIn(included, request.key);
  const indexes = request.indexes?.map((index) => spelledAsIn(included, index)) ?? [];
  if (existing) {
    problems.push(...placeInTable(included, existing, request));
    for (const candidate of candidates) candidate.name = (candidate.target ?? candidate.source).name;
  } else problems.push(...unknownKeys([...key, ...indexes.flat()], names));

  // Last, the rest of each choice, which may name its column as the target does if it has not decided that name.
  const inTarget = finderAmong(included.filter(({ include }) => include));
  const unknown = new Set<string>();
  const merged = mergeChoices(choices, ({ source: name, ...choice }) => {
    const own = inSource(name);
    const mayNameTarget = own.length === 0 && choice.name === undefined && choice.include === undefined;
    const subjects = mayNameTarget ? inTarget(name).map((column) => column.source) : own;
    if (subjects.length === 0) unknown.add(name);
    return subjects;
  });
  const columns = candidates.map(({ source: column, renamed: _, ...placed }) => {
    const { type: text, nullable, allowLoss = mapping.allowLoss ?? false } = merged.get(column) ?? {};
    const type =
      text === undefined || existing
        ? undefined
        : attempt(() => request.parseType(text), { name: column.name, include: placed.include });
    return { ...placed, type, allowLoss, nullable: key.includes(placed.name) ? false : nullable };
  });
  if (unknown.size > 0) problems.unshift(unknownColumns([...unknown], source.columns));
  problems.push(...selectionProblems(columns, existing !== undefined));
  return { columns, key, indexes, problems: columns.length === 0 ? [EMPTY_SOURCE] : problems };
}

/** The type with or without its Nullable. Undefined leaves it as it is. */
export function withNullability(type: ChType, mayBeNull: boolean | undefined): ChType {
  if (mayBeNull === undefined || mayBeNull === isNullable(type)) return type;
  return mayBeNull ? nullable(type) : bareType(type);
}

/** What the user asked of a column whose target has ClickHouse's types. */
export interface AskedType {
  /** Absent when the type is left to Sluice. */
  asked?: ChType;
  /** A coarser type in a structure accepts rounding, but no other loss. */
  allowRounding: boolean;
}

/** A structure spells a type in full. A type from the mapping takes NULL if the source does. */
export function askedType(column: ChosenColumn<ChType, unknown>, nullInSource: boolean): AskedType {
  const { type, structureType, nullable: mayBeNull, allowLoss } = column;
  if (type) return { asked: withNullability(type, mayBeNull ?? (nullInSource || undefined)), allowRounding: allowLoss };
  return {
    asked: structureType && withNullability(structureType, mayBeNull),
    allowRounding: allowLoss || structureType !== undefined,
  };
}
