/** A job as the pipeline sees it: the stored form, parsed once, so that no part has to ask what is set. */

import { isMisplacedLogin } from './address.ts';
import { type Advice, advice, option } from './advice.ts';
import { SluiceError } from './errors.ts';
import { checkOptions, FOR_POSTGRES, fieldAt, optionGroup, optionsFor } from './job-options.ts';
import {
  type DatabaseSource,
  type FileSource,
  type FileTarget,
  isWholeSchema,
  type JobSpec,
  type MappingSpec,
  type SchemaTarget,
  type SourceSpec,
  type TableTarget,
  type TargetAddresses,
} from './job-spec.ts';
import type { NestedSource } from './nesting.ts';
import { type LoadMode, TABLE_OPTIONS, type ValueOf } from './options.ts';

type OneOf<Field extends string> = { kind: 'database'; db?: string } & Record<Field, string> &
  Partial<Record<Exclude<'table' | 'query' | 'schema', Field>, undefined>>;

type DatabaseTable = OneOf<'table'>;
type DatabaseQuery = OneOf<'query'>;
type DatabaseSchema = OneOf<'schema'>;
export type DatabaseRows = DatabaseTable | DatabaseQuery;

/** ClickHouse SQL that the engine runs over files and database tables, each known by a name. */
interface NamedQuery {
  kind: 'query';
  sql: string;
  tables: Record<string, FileSource | DatabaseRows>;
}

/** A source that gives one set of rows. */
export type RowSource = NestedSource | DatabaseRows | NamedQuery;

type AppliesIn<Entry, Mode> = Entry extends { modes: readonly (infer Modes)[] }
  ? Mode extends Modes
    ? true
    : false
  : true;
type Entries = typeof TABLE_OPTIONS;

/** The names of the table's options that have a value in this mode, whatever the job says. */
type Resolved<Mode> = {
  [Name in keyof Entries]: [AppliesIn<Entries[Name], Mode>, Entries[Name]] extends [true, { default: unknown }]
    ? Name
    : never;
}[keyof Entries];

/** A table target with the options of its mode, defaults filled in. Those of other modes are undefined. */
export type TableLoad<Mode extends LoadMode = LoadMode> = {
  [M in Mode]: Pick<TableTarget, 'kind' | 'db' | 'table'> & { mode: M } & {
    [Name in Exclude<Resolved<M>, 'mode'> as Entries[Name]['field']]: ValueOf<Entries[Name]>;
  } & {
    [Name in Exclude<keyof Entries, Resolved<M>> as Entries[Name]['field']]?: AppliesIn<Entries[Name], M> extends true
      ? ValueOf<Entries[Name]>
      : undefined;
  };
}[Mode] & {
  /** Set if a missing table is to be created: the load that does so. */
  creation?: TableLoad;
};

export interface Job<Source = RowSource, Target = TableLoad | Exclude<JobSpec['target'], TableTarget | SchemaTarget>>
  extends Omit<JobSpec, 'source' | 'target'> {
  source: Source;
  target: Target;
  mapping: MappingSpec;
  check: boolean;
  verify: boolean;
  /** A note on each option that the stored job has and cannot use. */
  ignored: Advice[];
}

/** Every table of a schema, each to a file of its own. */
export type SchemaExport = Job<DatabaseSchema, FileTarget>;

/** Each file, sheet or table of the source into a table of its own, in one transaction. */
export type SchemaLoad = Job<FileSource | DatabaseSchema, SchemaTarget>;

export type AnyJob = Job | SchemaExport | SchemaLoad;

export function isSchemaExport(job: AnyJob): job is SchemaExport {
  return job.target.kind === 'files' && isWholeSchema(job.source);
}

export function isSchemaLoad(job: AnyJob): job is SchemaLoad {
  return job.target.kind === 'schema';
}

export function hasSeveralTables(job: AnyJob): job is SchemaExport | SchemaLoad {
  return isSchemaExport(job) || isSchemaLoad(job);
}

export function parseRows({ db, table, query, schema }: DatabaseSource): DatabaseRows {
  if (schema === undefined && table !== undefined && query === undefined) return { kind: 'database', db, table };
  if (schema === undefined && query !== undefined && table === undefined) return { kind: 'database', db, query };
  throw new SluiceError(
    'invalid_option',
    'A database source is one table or one query, or one schema that goes to files or to a schema.',
    'Give just one of them.',
  );
}

function parseSchema(source: SourceSpec): DatabaseSchema | undefined {
  if (!isWholeSchema(source) || source.table || source.query) return undefined;
  return { kind: 'database', db: source.db, schema: source.schema };
}

export function parseSource(source: SourceSpec): RowSource {
  if (source.kind !== 'query') return source.kind === 'files' ? source : parseRows(source);
  const tables = Object.entries(source.tables ?? {}).map(([name, table]) => [
    name,
    table.kind === 'files' ? table : parseRows(table),
  ]);
  return { ...source, tables: Object.fromEntries(tables) };
}

/** The lists that fill child tables are no columns of the job's own table. */
function withoutChildren(source: RowSource, { children = [] }: TableTarget): RowSource {
  if (source.kind !== 'files' || children.length === 0) return source;
  return { ...source, part: { of: 'parent', lists: children.map(({ list }) => list) } };
}

export function parseTableTarget(target: TableTarget): TableLoad {
  const { kind, db, table, mode = TABLE_OPTIONS.mode.default } = target;
  const fieldsIn = (each: LoadMode): [string | undefined, unknown][] =>
    optionGroup('table')
      .filter(({ modes }) => modes?.includes(each) ?? true)
      .map((option) => [option.field, fieldAt(target, option.path) ?? structuredClone(option.default)]);
  const load = { kind, db, table, ...Object.fromEntries(fieldsIn(mode)) } as TableLoad;
  if (!load.createMissing) return load;
  return { ...load, creation: { ...load, ...Object.fromEntries(fieldsIn('create')), mode: 'create' } as TableLoad };
}

type LoadOptions = TableTarget | SchemaTarget;

/** A file that is recorded as loaded is never read again, so all of it must be loaded. */
function assertLoadsWholeFiles({ onlyNew, structureOnly }: LoadOptions, source: SourceSpec): void {
  const isLimited = source.kind === 'files' && source.shape?.limit !== undefined;
  if (!onlyNew || !(isLimited || structureOnly)) return;
  const other = isLimited ? 'limit' : 'structure-only';
  throw new SluiceError(
    'invalid_option',
    `The option only-new does not go with ${other}: files would be recorded as loaded without their rows.`,
    advice`Leave out ${option(other)} or ${option('only-new')}.`,
  );
}

/** A mirror takes any row that it does not see for one that is gone. */
function assertHidesNoRows(source: SourceSpec, target: LoadOptions): void {
  if (!target.deleteMissing) return;
  const inputs = source.kind === 'query' ? Object.values(source.tables ?? {}) : [source];
  const hiding = {
    'only-new': target.onlyNew,
    limit: inputs.some((input) => input.kind === 'files' && input.shape?.limit !== undefined),
    rejects: target.rejects,
  };
  const name = Object.entries(hiding).find(([, isSet]) => isSet)?.[0];
  if (!name) return;
  throw new SluiceError(
    'invalid_option',
    `The options delete-missing and ${name} do not go together: the rows that ${name} keeps from the job would be deleted from the table.`,
    advice`Leave out ${{ parts: [{ option: name }] }}, or ${option('delete-missing')}.`,
    { option: name },
  );
}

/** A cursor gives each row once, so every row that it gives must be loaded, and none taken for all that there are. */
function assertSuitsCursor({ cursor, structureOnly, deleteMissing, replaceWhere }: LoadOptions): void {
  const clashing = { 'structure-only': structureOnly, 'delete-missing': deleteMissing, 'replace-where': replaceWhere };
  const name = Object.entries(clashing).find(([, isSet]) => isSet)?.[0];
  if (cursor === undefined || !name) return;
  throw new SluiceError(
    'invalid_option',
    `The options cursor and ${name} do not go together: the table would lack rows that the cursor has passed.`,
    advice`Leave out ${{ parts: [{ option: name }] }}, or ${option('cursor')}.`,
    { option: name },
  );
}

/** A blank condition, as from a variable that a shell did not have, must not come to mean the whole table. */
function assertScopeIsStated({ deleteMissing, where, replaceWhere }: LoadOptions): void {
  if ((deleteMissing ? where : replaceWhere)?.trim() !== '') return;
  const [name, verb] = deleteMissing ? (['where', 'mirror'] as const) : (['replace-where', 'replace'] as const);
  throw new SluiceError(
    'invalid_option',
    `The slice to ${verb} has no condition.`,
    advice`Give ${option(name)} one, or leave it out to ${verb} the whole table.`,
  );
}

/** A table of such a name would show the password to everyone who can list tables. */
function assertNamesNoLogin({ source, target }: JobSpec): void {
  const ends: TargetAddresses[] = source.kind === 'database' ? [source, target] : [target];
  const field = (['table', 'schema'] as const).find((each) => ends.some((end) => isMisplacedLogin(end[each] ?? '')));
  if (!field) return;
  const message = `A connection string with a password was given as the name of a ${field}.`;
  throw new SluiceError('invalid_option', message, `Give it as the database, and the ${field} by its name.`);
}

/** Refuses an option that the job has no use for. Only the saved connections can say whether a `db` is in ClickHouse. */
export function parseJob(spec: JobSpec, isClickHouse: (db: string | undefined) => boolean, typed?: string[]): AnyJob {
  const { source, target, mapping = {}, check = false, verify = false } = spec;
  assertNamesNoLogin(spec);
  const inClickHouse = target.kind !== 'files' && isClickHouse(target.db);
  const ignored = checkOptions(spec, optionsFor(source.kind, target.kind), { inClickHouse }, typed);
  const rest = { ...spec, mapping, check, verify, ignored };
  if (target.kind !== 'files') {
    if (inClickHouse && target.mode === 'upsert')
      throw new SluiceError(
        'unsupported',
        `The mode upsert ${FOR_POSTGRES}.`,
        advice`Choose another ${option('mode')}.`,
      );
    assertLoadsWholeFiles(target, source);
    assertHidesNoRows(source, target);
    assertSuitsCursor(target);
    assertScopeIsStated(target);
  }
  if (target.kind === 'table')
    return { ...rest, source: withoutChildren(parseSource(source), target), target: parseTableTarget(target) };
  const schema = parseSchema(source);
  if (target.kind === 'files')
    return schema ? { ...rest, source: schema, target } : { ...rest, source: parseSource(source), target };
  const tables = source.kind === 'files' ? source : schema;
  if (tables) return { ...rest, source: tables, target };
  const message = 'A schema is filled from files or from another schema, and this source is one set of rows.';
  throw new SluiceError('invalid_option', message, advice`Name its ${option('table')}.`);
}
