/** The target of a job of several tables: one connection, one transaction, one reading of the catalog. */

import { MAX_NAME_BYTES } from '../../../codec/text/rules.ts';
import { clipName, quoteLiteral, quoteName } from '../../../mapping/names.ts';
import { type Advice, advice, option } from '../../../model/advice.ts';
import type { Definitions } from '../../../model/definitions.ts';
import { type Fix, SluiceError } from '../../../model/errors.ts';
import { parseTableTarget, type SchemaLoad, type TableLoad } from '../../../model/job.ts';
import { deletesRows } from '../../../model/job-options.ts';
import type { TableTarget } from '../../../model/job-spec.ts';
import type { ServerFacts } from '../../../model/pg-type.ts';
import { exactPattern } from '../../../model/table-choice.ts';
import { parseTableName, spellTableName } from '../../../model/table-name.ts';
import { eachTable, FACTS_LOOKUP, lookUp, relationLookup, serverFacts } from '../../../postgres/catalog.ts';
import type { Restore } from '../../../postgres/definitions/restore.ts';
import type { Session } from '../../../postgres/session.ts';
import { traitsLookup } from '../../../postgres/table-traits.ts';
import { lockTables, Transaction } from '../../../postgres/transaction.ts';
import type { TableSet } from '../../table-set.ts';
import { beginLoad } from '../commit.ts';
import { withDeferredReference } from '../deletion.ts';
import { advanceSequences, SOLE_WRITER } from '../existing-table.ts';
import { runJobSql, untestedJobSql } from '../job-sql.ts';
import type { LoadContext } from '../plan.ts';
import { isRowError, withHint } from '../row-errors.ts';
import type { FinishedLoad, Pace, RejectsDraft, SharedLoad } from '../shared-load.ts';
import { findTargetTable, limitsLookup, offerModes, type TargetTable, targetTableOf } from '../target-table.ts';
import { deferKeys } from './deferral.ts';
import { assertHeirsComeAlong, countRows, emptyTogether } from './emptying.ts';
import { findLinks, type LinkedTable, loadOrder } from './links.ts';
import { analyzeTables } from './statistics.ts';

type Job = Pick<SchemaLoad, 'target' | 'check' | 'tables' | 'excludeTables'>;

/** The job's schema, or else the first of the search path. */
async function findSchema(session: Session, given: string | undefined): Promise<{ name?: string; exists: boolean }> {
  if (given !== undefined && clipName(given) !== given) {
    const hint = advice`Give ${option('schema')} a shorter one.`;
    throw new SluiceError('limit_exceeded', `The name "${given}" is longer than ${MAX_NAME_BYTES} bytes.`, hint);
  }
  const name = given === undefined ? 'current_schema()' : quoteLiteral(given);
  const { rows } = await session.run(`SELECT nspname FROM pg_namespace WHERE nspname::text = ${name}`);
  return { name: rows[0]?.[0] ?? given, exists: rows.length > 0 };
}

async function lockAll(session: Session, all: LinkedTable[], { target }: Job): Promise<void> {
  const tables = all.filter(({ lockable }) => lockable);
  const { mode, replaceWhere } = target;
  const lock =
    mode === 'replace' && !replaceWhere ? 'ACCESS EXCLUSIVE' : deletesRows(target) ? SOLE_WRITER : 'ROW EXCLUSIVE';
  if (tables.length === 0) return;
  if (lock === 'ACCESS EXCLUSIVE')
    session.context.log({
      level: 'warn',
      origin: 'job',
      message: 'Readers of the tables will wait until the job ends.',
    });
  await lockTables(session, tables, `LOCK ${tables.map(({ sql }) => sql).join(', ')} IN ${lock} MODE`);
}

async function planDefinitions(
  session: Session,
  definitions: Definitions,
  schema: string,
  job: Job,
  passedOver: string[],
): Promise<Restore> {
  const { mode = 'create', replaceWhere, onlyNew } = job.target;
  const excludeTables = [
    ...(job.excludeTables ?? []),
    ...passedOver.map((table) => exactPattern(parseTableName(table).name)),
  ];
  const { planRestore } = await import('../../../postgres/definitions/restore.ts');
  const choice = { tables: job.tables, excludeTables };
  const keepsRows = mode === 'replace' && (replaceWhere || onlyNew);
  return planRestore(session, definitions, { schema, mode: keepsRows ? 'append' : mode, choice, check: job.check });
}

/** What the definitions would do to the target as it is now. Nothing is locked or run. */
export async function previewRestore(session: Session, job: Job, definitions: Definitions): Promise<Restore['result']> {
  const schema = (await findSchema(session, job.target.schema)).name ?? definitions.schema;
  const tables = definitions.tables.map(({ name }) => spellTableName({ schema, name }));
  const passedOver = job.target.resume ? [...(await findLinks(session, tables)).keys()] : [];
  return (await planDefinitions(session, definitions, schema, { ...job, check: true }, passedOver)).result;
}

const TABLES_NAMED = 10;

function naming(tables: string[]): string {
  const more = tables.length > TABLES_NAMED ? ` and ${tables.length - TABLES_NAMED} more` : '';
  return `The table${tables.length > 1 ? 's' : ''} ${tables.slice(0, TABLES_NAMED).join(', ')}${more}`;
}

function assertNoneInTheWay({ target: { mode = 'create', resume } }: Job, existing: string[]): void {
  if (mode !== 'create' || resume || existing.length === 0) return;
  const hint = advice`Choose another schema, or use ${option('mode')} replace, append or upsert. ${option('resume')} loads only the other tables.`;
  const message = `${naming(existing)} already exist${existing.length > 1 ? '' : 's'}.`;
  throw new SluiceError('target_exists', message, hint, offerModes('replace', 'append', 'upsert'));
}

function assertNoneMissing({ target: { mode = 'create', createMissing } }: Job, missing: string[]): void {
  if (mode === 'create' || createMissing || missing.length === 0) return;
  const hint = advice`Check the schema's name, or make what is missing with ${option('create-missing')}.`;
  const fixes: Fix[] = [{ kind: 'option', option: 'create-missing', answers: ['true'] }];
  throw new SluiceError('not_found', `${naming(missing)} do${missing.length > 1 ? '' : 'es'} not exist.`, hint, {
    fixes,
  });
}

/** The load of a table that the definitions make, which has neither rows nor keys yet. */
function intoDefined(target: TableTarget, check: boolean, existed: boolean): TableLoad {
  if (check) return parseTableTarget({ ...target, mode: 'create', createMissing: false, key: undefined });
  const mode = target.mode === 'replace' ? 'replace' : 'append';
  return parseTableTarget({ ...target, mode, allowEmpty: target.allowEmpty || !existed });
}

/** A sequence that is `positioned` stands where the source's does, even if that is behind the rows. */
async function moveSequences(
  { table, loaded }: FinishedLoad,
  positioned: Set<string> | undefined,
  context: Pick<LoadContext, 'session' | 'notes'>,
): Promise<void> {
  // Those beneath a view were moved while its rows were staged.
  if (!table.existing || table.existing.kind === 'view') return;
  const own = table.existing.sequences.filter(({ sequence }) => !positioned?.has(parseTableName(sequence).name));
  const columns = loaded.filter((name) => own.some(({ column }) => column === name));
  await advanceSequences(table, columns, table.sql, context);
}

/**
 * Begins the job's transaction, and gets every table ready for its rows: made, locked, emptied. Check only reads, apart
 * from a missing schema, which it makes for the while.
 */
export async function postgresTables(
  session: Session,
  job: Job,
  targets: Map<string, TableTarget>,
  definitions: Definitions | undefined,
  { progress, signal, borrowed }: Pick<LoadContext, 'progress' | 'signal' | 'borrowed'>,
): Promise<TableSet> {
  const { target: whole, check } = job;
  const notes: Advice[] = [];
  const steps = { session, notes, progress };
  await using opening = new AsyncDisposableStack();
  progress({ stage: 'planning' });
  const transaction = check ? undefined : opening.use(await beginLoad(session, []));
  if (!check) await runJobSql(session, whole, 'before');

  const schema = await findSchema(session, whole.schema);
  const before = await findLinks(session, [...targets.keys()]);
  assertNoneInTheWay(job, [...before.keys()]);
  const passedOver = whole.resume ? [...before.keys()] : [];
  const tables = [...targets.keys()].filter((table) => !(whole.resume && before.has(table)));
  // A load of new files waits for its turn before it locks, and empties its table only if there are any.
  const locks = !check && !whole.onlyNew && (whole.mode ?? 'create') !== 'create';
  const replacesAll = whole.mode === 'replace' && !whole.replaceWhere && !whole.onlyNew;
  if (locks) await lockAll(session, [...before.values()], job);
  const held = replacesAll && !check ? await countRows(session, [...before.values()]) : undefined;

  const restore =
    definitions && tables.length > 0
      ? await planDefinitions(session, definitions, schema.name ?? definitions.schema, job, passedOver)
      : undefined;
  const isDefined = (table: string): boolean => restore?.created.has(parseTableName(table).name) ?? false;
  const missing = tables.filter((table) => !before.has(table) && !isDefined(table));
  assertNoneMissing(job, missing);
  const missingSchema = schema.exists ? undefined : schema.name;
  if (missingSchema !== undefined) notes.push(`${check ? 'Would create' : 'Created'} the schema ${missingSchema}.`);
  const createSchema = missingSchema === undefined ? [] : [`CREATE SCHEMA ${quoteName(missingSchema)}`];
  if (restore && !check) await restore.before();
  else if (missingSchema !== undefined && !check) await session.script(createSchema);
  else if (missingSchema !== undefined) opening.use(await Transaction.begin(session, { first: createSchema }));

  const found = restore && !check ? await findLinks(session, tables) : before;
  const links = new Map([...found].filter(([table]) => tables.includes(table)));
  const order = loadOrder(tables, links);
  const linked = order.flatMap((table) => links.get(table) ?? []);
  const members = new Set(linked.flatMap(({ parts }) => parts));
  const deletesByTable = deletesRows(whole) && !replacesAll;
  if (deletesByTable) assertHeirsComeAlong(linked, members);
  const deferral = check ? undefined : await deferKeys(session, linked, deletesByTable && !whole.onlyNew);
  // A slice may go while rows point to it only if their keys can wait, and would take nothing along.
  const mayWait = ({ references }: LinkedTable): boolean =>
    Boolean(whole.replaceWhere) && !references.some((key) => key.actsOnDelete);
  const together =
    whole.mode === 'replace' && !replacesAll ? new Set(linked.filter(mayWait).flatMap(({ parts }) => parts)) : members;

  const loads = new Map(
    order.map((table) => {
      const target = targets.get(table)!;
      return [table, isDefined(table) ? intoDefined(target, check, before.has(table)) : parseTableTarget(target)];
    }),
  );
  const described = await describeTables(session, loads, (table) =>
    check && isDefined(table) ? undefined : links.get(table),
  );
  const replaced = order.flatMap((table) => {
    const { existing } = described.get(table)!;
    return existing && !isDefined(table) ? [{ existing, linked: links.get(table)!, target: loads.get(table)! }] : [];
  });
  if (held)
    await emptyTogether(replaced, together, steps).catch((error: unknown) => {
      throw deferral!.explain(error);
    });

  function preparedOf(table: string): SharedLoad['prepared'] {
    const former = before.get(table);
    if (held) return { deleted: former ? held.get(former.oid) : 0 };
    return isDefined(table) || (locks && former?.lockable && !whole.replaceWhere) ? {} : undefined;
  }

  const plans: FinishedLoad[] = [];
  const rejected: RejectsDraft[] = [];
  const triggered = linked.flatMap(({ sql, reactsToInserts }) => (reactsToInserts ? sql : []));
  if (held && triggered.length > 0)
    notes.push(
      `Triggers or rules of ${triggered.join(', ')} ran for the rows, and may have changed them or added others.`,
    );
  // A trigger may add rows beyond the source's position.
  const positioned = new Set(
    triggered.length > 0 ? [] : definitions?.sequences.flatMap(({ name, position }) => (position ? name : [])),
  );
  let server: ServerFacts | undefined;
  let hasNewTypes = false;
  async function findTable(table: string, target: TableLoad, pace: Pace | undefined): Promise<TargetTable> {
    const known = described.get(table);
    // A second load of a table sees what the first has made of it. One that gives up before its turn has made nothing.
    if (!known) return findTargetTable(session, target);
    Promise.resolve(pace?.turn).then(
      () => described.delete(table),
      () => {},
    );
    if (hasNewTypes) server = await serverFacts(session);
    hasNewTypes = false;
    return { ...known, server: server ?? known.server };
  }

  const closing = opening.move();
  return {
    order,
    member(table, pace) {
      const target = loads.get(table)!;
      const shared: SharedLoad = {
        findTable: () => findTable(table, target, pace),
        pace,
        prepared: preparedOf(table),
        together,
        loaded(plan) {
          plans.push(plan);
          hasNewTypes ||= plan.newTypes.length > 0;
        },
        adopt: (rejects) => rejected.push(closing.use(rejects)),
      };
      return { target, shared, isDefined: isDefined(table) };
    },
    explain(error, table) {
      const reason = table && restore?.whyKept(parseTableName(table).name);
      if (!(reason && error instanceof SluiceError && (error.code === 'column_mismatch' || isRowError(error))))
        return deferral?.explain(error) ?? error;
      const hint = advice`${error.hint} The table differs from its definition, and is not made again since ${reason}. Alter it, or drop it.`;
      return withHint(error, hint);
    },
    async finish(written) {
      const result = { notes, definitions: restore?.result };
      if (!transaction) return { ...result, untested: untestedJobSql(whole) };
      // Inside the user's transaction, their own deferred constraints are theirs to have checked.
      if (!transaction.nested || deferral!.waits || restore)
        await session.script(['SET CONSTRAINTS ALL IMMEDIATE', ...deferral!.undo]).catch((error: unknown) => {
          throw withDeferredReference(error, whole);
        });
      if (restore) progress({ stage: 'indexing', detail: undefined });
      await restore?.after();
      for (const load of plans)
        await moveSequences(load, replacesAll || isDefined(load.target.table) ? positioned : undefined, steps);
      await runJobSql(session, whole, 'after');
      for (const rejects of rejected) await rejects.publish(notes);
      signal.throwIfAborted();
      progress({ stage: 'committing', detail: undefined });
      await transaction.commit();
      const filled = new Map(transaction.nested ? [] : plans.map(({ target, table }) => [target.table, table]));
      // The user's SQL may have given this session another role, which a new connection would lack.
      const alone = borrowed || Boolean(whole.before?.length || whole.after?.length);
      await analyzeTables(
        [...filled].map(([name, table]) => [table, written.get(name) ?? 0]),
        alone,
        steps,
      );
      return result;
    },
    [Symbol.asyncDispose]: () => closing.disposeAsync(),
  };
}

/** Takes one round trip. */
async function describeTables(
  session: Session,
  loads: Map<string, TableLoad>,
  linkOf: (table: string) => LinkedTable | undefined,
): Promise<Map<string, TargetTable>> {
  const oids = [...loads.keys()].flatMap((table) => linkOf(table)?.oid ?? []);
  const schemas = [...new Set(loads.keys().map((table) => parseTableName(table).schema))];
  const [server, relations, traits, ...limits] = await lookUp(
    session,
    FACTS_LOOKUP,
    eachTable(oids, relationLookup),
    eachTable(oids, traitsLookup),
    ...schemas.map((schema) => limitsLookup(schema)),
  );
  const existing = new Map(
    relations.flatMap((relation, at) => (relation ? [[oids[at], { ...relation, ...traits[at]! }]] : [])),
  );
  return new Map(
    [...loads].map(([table, target]) => {
      const database = { server, limits: limits[schemas.indexOf(parseTableName(table).schema)]! };
      return [table, targetTableOf(target, existing.get(linkOf(table)?.oid), database)];
    }),
  );
}
