/** One job that fills a table from records, and a child table from each of their lists, in one transaction. */

import { qualifiedName, quoteName } from '../../mapping/names.ts';
import { type Advice, advice, option, sumNotes } from '../../model/advice.ts';
import { counted } from '../../model/counted.ts';
import { reportOf, SluiceError } from '../../model/errors.ts';
import { formatTakes, resolveFormat } from '../../model/formats.ts';
import { type Job, parseTableTarget, type TableLoad } from '../../model/job.ts';
import { isSet, optionsFor } from '../../model/job-options.ts';
import type { FileSource, JobSpec, MappingSpec } from '../../model/job-spec.ts';
import { isWithin, type NestedSource } from '../../model/nesting.ts';
import type { ColumnChoice } from '../../model/option-values.ts';
import type { OptionName } from '../../model/options.ts';
import type { ImportColumn } from '../../model/plan.ts';
import { type JobResult, sumChanges, sumReadings } from '../../model/result.ts';
import { parseTableName, spellTableName } from '../../model/table-name.ts';
import { findRelation, lookUp, lookup } from '../../postgres/catalog.ts';
import { connect } from '../../postgres/connect.ts';
import type { Session } from '../../postgres/session.ts';
import { lockTables } from '../../postgres/transaction.ts';
import type { TransferContext } from '../../postgres/transfer-context.ts';
import { assertMayEmpty } from '../../sinks/empty-source.ts';
import { analyze } from '../../sinks/postgres/analyze.ts';
import { beginLoad } from '../../sinks/postgres/commit.ts';
import { planColumns } from '../../sinks/postgres/plan.ts';
import { findTargetTable, offerModes, type TargetTable, truncates } from '../../sinks/postgres/target-table.ts';
import { sourceFor, whileOpen } from '../../sources/open.ts';
import { prefixed } from './tally.ts';

type Load = Job<NestedSource, TableLoad>;
type RunLoad = (job: Load, context: TransferContext) => Promise<JobResult>;

/** The table's options that load every record and nothing else. Any other could leave a child without its parent. */
const WITH_CHILDREN: OptionName[] = [
  'child',
  'mode',
  'create-missing',
  'evolve',
  'key',
  'allow-empty',
  'columns',
  'max-rejects',
  'index',
  'storage',
  'access-method',
  'structure-only',
];
const OWNERS = 'pg_temp.sluice_parents';

/** A column of the parent's key, and the child's column that holds it. */
interface Link {
  parent: ImportColumn;
  /** What the child's source calls it, and so the mapping. */
  name: string;
  column: string;
}

interface Child {
  list: string;
  table: TargetTable;
  target: TableLoad;
  links: Link[];
  choices: ColumnChoice[];
}

function assertSuits(spec: JobSpec, { source, target }: Job<Job['source'], TableLoad>): void {
  if (source.kind !== 'files') {
    const hint = advice`Leave out ${option('child')}.`;
    throw new SluiceError('invalid_option', 'Child tables are filled from the lists in JSON or Parquet files.', hint);
  }
  const other = optionsFor('files', 'table').find(
    (each) =>
      isSet(spec, each) &&
      (each.group === 'table'
        ? !WITH_CHILDREN.includes(each.id) && !(each.id === 'on-conflict' && target.onConflict !== 'skip')
        : each.path.includes('shape') || each.id === 'unnest' || each.id === 'structure'),
  );
  if (!other) return;
  const message = `The option ${other.name} does not apply to a job with child tables, which loads every record whole.`;
  const hint = advice`Leave out ${option(other.id)}, or load each table in a job of its own with ${option('unnest')}.`;
  throw new SluiceError('invalid_option', message, hint, { option: other.name });
}

/** What is said of `items.qty` is said of the column `qty` in the child table of `items`. */
function withinList<T>(entries: T[] | undefined, field: keyof T, list: string): T[] {
  return (entries ?? []).flatMap((entry) => {
    const name = String(entry[field]);
    return isWithin(name, list) ? [{ ...entry, [field]: name.slice(list.length + 1) || list.split('.').at(-1) }] : [];
  });
}

/** The job without what it says of the children's columns. */
function parentLoad(job: Load): Load {
  const { source, mapping, target } = job;
  const isOwn = (column: string): boolean => !target.children?.some(({ list }) => isWithin(column, list));
  return {
    ...job,
    source: {
      ...source,
      readAs: source.readAs?.filter(({ column }) => isOwn(column)),
    },
    mapping: { ...mapping, columns: mapping.columns?.filter(({ source }) => isOwn(source)) },
  };
}

function childError(error: unknown, { list, table }: Child): unknown {
  if (!(error instanceof SluiceError) || error.code === 'cancelled') return error;
  const report = prefixed(reportOf(error), list);
  return SluiceError.from({
    ...report,
    message: `${report.message} This is about ${table.name}, the child table for "${list}".`,
  });
}

/** The child's foreign key to the parent, as pairs of the parent's column and its own, if it has just one. */
async function foreignKey(
  session: Session,
  parent: TargetTable,
  child: TargetTable,
): Promise<[string, string][] | undefined> {
  if (!parent.existing || !child.existing) return undefined;
  const name = (table: string, number: string): string =>
    `(SELECT attname FROM pg_attribute WHERE attrelid = ${table} AND attnum = ${number})`;
  const sql = `SELECT to_json(ARRAY(SELECT (SELECT json_agg(json_build_array(${name('confrelid', 'theirs')}, ${name('conrelid', 'own')})) FROM unnest(confkey, conkey) pair(theirs, own))
    FROM pg_constraint WHERE contype = 'f' AND conrelid = ${child.existing.oid} AND confrelid = ${parent.existing.oid}))`;
  const [keys] = await lookUp(
    session,
    lookup(sql, (found: [string, string][][]) => found),
  );
  return keys.length === 1 ? keys[0] : undefined;
}

function noKey(table: string, columns: ImportColumn[], exists: boolean): SluiceError {
  const message = `Child tables are joined to ${table} by its key, and it has none.`;
  if (exists) return new SluiceError('invalid_option', message, 'Give the table a primary key.');
  const answers = columns
    .map(({ name }) => name)
    .filter((name) => /(^|_)(id|key|no|number|code)$/i.test(name))
    .slice(0, 3);
  const hint = advice`Name the columns that tell its rows apart with ${option('key')}.`;
  return new SluiceError('invalid_option', message, hint, { fixes: [{ kind: 'option', option: 'key', answers }] });
}

/** Finds each child's table, and the columns that join it to the parent. */
async function planChildren(
  job: Load,
  { columns: allChoices }: MappingSpec,
  parent: TargetTable,
  context: TransferContext & { session: Session },
): Promise<Child[]> {
  const { session } = context;
  const opener = sourceFor(job.source, context);
  const description = await whileOpen(opener.open({}), async (source) => (await source).description);
  if (!formatTakes(resolveFormat(description.format), 'read', 'unnest'))
    throw new SluiceError(
      'invalid_option',
      `${description.format} has no lists to fill child tables from.`,
      advice`Leave out ${option('child')}.`,
    );
  const plan = planColumns({ ...job, source: opener.traits }, parent, description);
  const isEmpty = description.columns.length === 0;
  if (!isEmpty && !parent.existing && plan.problems[0]) throw SluiceError.from(plan.problems[0]);
  const key = parent.existing ? (job.target.key?.length ? job.target.key : parent.existing.primaryKey) : plan.key;

  const children: Child[] = [];
  for (const { list, table: given } of job.target.children ?? []) {
    const { schema = parent.schema, name } =
      given === undefined ? { name: `${parent.name}_${list.replaceAll('.', '_')}` } : parseTableName(given);
    const { db, mode, createMissing, evolve, storage, accessMethod, structureOnly } = job.target;
    const target = parseTableTarget({
      kind: 'table',
      db,
      table: spellTableName({ schema, name }),
      mode,
      createMissing,
      evolve,
      storage,
      accessMethod,
      structureOnly,
    });
    const table = await findTargetTable(session, target);
    if ([parent, ...children.map((child) => child.table)].some(({ sql }) => sql === table.sql))
      throw new SluiceError(
        'invalid_option',
        `The job would fill ${table.name} twice.`,
        advice`Give each ${option('child')} a table of its own.`,
      );
    const choices = withinList(
      allChoices?.filter(({ source, include }) => source !== list || include !== false),
      'source',
      list,
    );
    const pairs =
      (await foreignKey(session, parent, table)) ??
      key.map((column) => [column, /^_?id$/i.test(column) ? `${parent.name}_id` : column]);
    if (pairs.length === 0 && !isEmpty) throw noKey(parent.name, plan.columns, parent.existing !== undefined);
    const links = (isEmpty ? [] : pairs).map(([theirs, own]): Link => {
      const column = plan.columns.find((each) => each.include && each.name === theirs);
      if (column)
        return { parent: column, name: own!, column: choices.find(({ source }) => source === own)?.name ?? own! };
      const message = `The source lacks "${theirs}", the key that joins ${table.name} to ${parent.name}.`;
      throw new SluiceError('column_mismatch', message, advice`Pair a column with it, using ${option('map')}.`, {
        column: theirs,
      });
    });
    children.push({ list, table, target, links, choices });
  }
  return children;
}

/** The tables refer to one another, so they can only be emptied together. */
async function emptyAll(tables: TargetTable[], target: TableLoad, session: Session): Promise<void> {
  const existing = tables.flatMap((table) => table.existing ?? []);
  if (existing.length === 0) return;
  const names = existing.map(qualifiedName).join(', ');
  const { rows } = await session.run(
    `SELECT oid::regclass::text FROM pg_class WHERE oid IN (${existing.map(({ oid }) => oid)})`,
  );
  const upsert = advice`Use ${option('mode', 'upsert')}, which replaces the children of the rows that it loads.`;
  for (const table of existing) {
    const others = table.referencedBy.filter((name) => !rows.flat().includes(name));
    if (others.length > 0) {
      const message = `${table.name} cannot be replaced, since foreign keys of ${others.join(', ')} reference it.`;
      throw new SluiceError('table_referenced', message, upsert, offerModes('upsert'));
    }
    if (!truncates(target, table))
      throw new SluiceError(
        'permission_denied',
        `Replacing tables together takes TRUNCATE, which the role may not run on ${table.name}.`,
        upsert,
        offerModes('upsert'),
      );
    await lockTables(session, [table], `LOCK ${qualifiedName(table)} IN ACCESS EXCLUSIVE MODE`);
  }
  await session.script([`TRUNCATE ${names}`]);
}

/** The job that loads a child's rows or, for `owners`, the keys of their parents. */
function childLoad(
  job: Load,
  { list, links, choices, table, target }: Child,
  of: 'child' | 'owners',
  types: Map<string, string> = new Map(),
): Load {
  const keys = links.map(({ parent, name }) => ({ source: parent.source.name, name }));
  const ofKeys = links.map(({ parent, name, column }) => ({
    source: name,
    name: column,
    type: types.get(parent.name) ?? parent.type?.sql,
    nullable: false,
    allowLoss: parent.allowLoss,
  }));
  const readAs = [
    ...keys.flatMap(({ source, name }) =>
      (job.source.readAs ?? []).flatMap((each) => (each.column === source ? { ...each, column: name } : [])),
    ),
    ...(of === 'child' ? withinList(job.source.readAs, 'column', list) : []),
  ];
  const position = job.source.positionColumn?.slice(0, 1) ?? [];
  const columns = links.map(({ column }) => column);
  const keyed = position.length > 0 ? { key: [...columns, ...position] } : { indexes: [columns] };
  const filling =
    of === 'owners'
      ? { kind: 'table' as const, table: OWNERS, mode: 'append' as const }
      : table.existing
        ? { ...target, mode: 'append' as const }
        : { ...target, mode: 'create' as const, ...keyed };
  return {
    ...job,
    source: { ...job.source, fileColumn: undefined, readAs, part: { of, lists: [list], keys } },
    target: parseTableTarget(filling),
    mapping:
      of === 'owners'
        ? { ...job.mapping, columns: ofKeys, ignoreExtra: true }
        : { ...job.mapping, columns: [...ofKeys, ...choices] },
    expectedColumns: undefined,
  };
}

/** A list says what its parent's children are. A record that lacks the list says nothing, and keeps those that it has. */
async function removeFormerChildren(
  job: Load,
  child: Child,
  load: (job: Load) => Promise<JobResult>,
  session: Session,
): Promise<number> {
  const columns = child.links.map(({ column }) => quoteName(column)).join(', ');
  await session.script([`CREATE TABLE ${OWNERS} AS SELECT ${columns} FROM ${child.table.sql} WITH NO DATA`]);
  await load({ ...childLoad(job, child, 'owners'), verify: false });
  const [, removed] = await session.script([
    `ANALYZE ${OWNERS}`,
    `DELETE FROM ${child.table.sql} WHERE (${columns}) IN (TABLE ${OWNERS})`,
    `DROP TABLE ${OWNERS}`,
  ]);
  return removed!.count;
}

function withChild(total: JobResult, own: JobResult, removed: number): JobResult {
  const widened = [...(total.widened ?? []), ...(own.widened ?? [])];
  const former = removed > 0 ? [`Removed ${counted(removed, 'row')} of ${own.table} that the parents had before.`] : [];
  return {
    ...total,
    children: [...(total.children ?? []), { table: own.table!, rows: own.rows }],
    changed: sumChanges(total.changed, own.changed),
    readings: sumReadings(total.readings, own.readings),
    widened: widened.length > 0 ? widened : undefined,
    verified: total.verified && own.verified,
    check: total.check && {
      findings: [...total.check.findings, ...(own.check?.findings ?? [])],
      untested: [...total.check.untested, ...(own.check?.untested ?? [])],
    },
    notes: sumNotes(total.notes, own.notes, former),
  };
}

export async function loadWithChildren(
  spec: JobSpec,
  given: Job<Job['source'], TableLoad>,
  outer: TransferContext,
  run: RunLoad,
): Promise<JobResult> {
  assertSuits(spec, given);
  const whole = given as Job<FileSource, TableLoad>;
  const { mode } = whole.target;

  outer.progress({ stage: 'connecting' });
  await using held = new AsyncDisposableStack();
  const session = outer.session ?? held.use(await connect(whole.target.db, outer));
  const context = { ...outer, session };
  const load = (job: Load): Promise<JobResult> => run(job, context);
  const loadUnreported = (job: Load): Promise<JobResult> => run(job, { ...context, review: undefined });
  // Each load finds this transaction open, and so only releases a savepoint where it would commit.
  await using transaction = whole.check ? undefined : await beginLoad(session, []);
  const parent = await findTargetTable(session, whole.target);
  const children = await planChildren(parentLoad(whole), whole.mapping, parent, context);

  const tables = [parent, ...children.map(({ table }) => table)];
  const replaces = mode === 'replace' && parent.existing !== undefined;
  if (mode === 'replace' && transaction) await emptyAll(tables, whole.target, session);
  const target = replaces ? parseTableTarget({ ...whole.target, mode: 'append' }) : whole.target;
  let result = await load({ ...parentLoad(whole), target });
  if (replaces && result.read === 0) assertMayEmpty(whole.target);

  // A late value may have widened the key.
  const loaded = await findRelation(session, spellTableName(parent));
  const types = new Map(loaded?.columns.map(({ name, type }) => [name, type.sql]));
  for (const child of children.filter(({ links }) => links.length > 0)) {
    const { list, table, links } = child;
    const hadChildren = transaction && mode === 'upsert' && table.existing;
    try {
      const removed = hadChildren ? await removeFormerChildren(whole, child, loadUnreported, session) : 0;
      result = withChild(result, prefixed(await load(childLoad(whole, child, 'child', types)), list), removed);
    } catch (error) {
      throw childError(error, child);
    }
    if (table.existing || !transaction) continue;
    const [own, theirs] = [
      links.map(({ column }) => quoteName(column)),
      links.map((link) => quoteName(link.parent.name)),
    ];
    await session.script([`ALTER TABLE ${table.sql} ADD FOREIGN KEY (${own}) REFERENCES ${parent.sql} (${theirs})`]);
  }
  if (!transaction) return result;

  context.progress({ stage: 'committing', detail: undefined });
  await transaction.commit();
  if (transaction.nested) return result;
  const notes: Advice[] = [];
  const counts = [result.rows, ...(result.children ?? []).map(({ rows }) => rows)];
  for (const [at, rows] of counts.entries()) await analyze(tables[at]!, rows, { ...context, notes });
  return { ...result, notes: sumNotes(result.notes, notes) };
}
