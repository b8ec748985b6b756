import { readFor, type Source } from '../../formats/source.ts';
import { EMPTY_SOURCE } from '../../mapping/column-choices.ts';
import { describeAlterations } from '../../mapping/import/ddl.ts';
import { planImport } from '../../mapping/import/plan.ts';
import { quoteLiteral } from '../../mapping/names.ts';
import { reviewImport } from '../../mapping/review.ts';
import { importKinds } from '../../mapping/target-kinds.ts';
import { type Advice, advice, option, sumNotes } from '../../model/advice.ts';
import { codeOf, reportOf, SluiceError } from '../../model/errors.ts';
import type { TableLoad } from '../../model/job.ts';
import { deletesRows } from '../../model/job-options.ts';
import { USUAL_SERVER } from '../../model/pg-type.ts';
import type { JobResult } from '../../model/result.ts';
import { spellTableName } from '../../model/table-name.ts';
import { findRelation, withCollations } from '../../postgres/catalog.ts';
import { connect } from '../../postgres/connect.ts';
import { serverFieldsOf } from '../../postgres/errors.ts';
import type { Session } from '../../postgres/session.ts';
import type { TransferContext } from '../../postgres/transfer-context.ts';
import { assertMayEmpty } from '../empty-source.ts';
import { Findings } from '../findings.ts';
import { type EncodingSink, type Sink, type SinkJob, StartOver } from '../sink.ts';
import { beginLoad, endLoad, NO_ROWS } from './commit.ts';
import { deleteWithin, withDeferredReference } from './deletion.ts';
import { loadDirect } from './direct.ts';
import { closesSource, prepareTable, TableChanged } from './existing-table.ts';
import { assertWithinGuards } from './guards.ts';
import { chooseLanes, loadHidden } from './hidden.ts';
import { runJobSql } from './job-sql.ts';
import { type Learned, type LoadContext, type LoadPlan, planColumns, planLoad } from './plan.ts';
import {
  AbsentValue,
  callsForSurvey,
  callsForWidening,
  describeWidening,
  mayReplan,
  UncommonValue,
  widerType,
} from './replanning.ts';
import { inTableTerms, isRowError, withHint, withRemedy } from './row-errors.ts';
import { EncodedRows, openEncoder } from './rows.ts';
import { loadStaged } from './staged/load.ts';
import { mayStage } from './staged/table.ts';
import { findTargetTable, type TargetTable } from './target-table.ts';

/** Up to this many rows are worth loading a second time, only to name the row of an error that came without one. */
const MOST_ROWS_TO_RELOAD = 1_000_000;

const NOTHING_LOADED = { rows: 0, read: 0, ...NO_ROWS, deleted: 0 };

/** What a plain COPY into the table cannot do. */
function needsStaging({ target, table: { existing }, verify, source, marksAbsent, alterations }: LoadPlan): boolean {
  const { mode, where, rejects, keepDuplicate } = target;
  if (mode === 'upsert' || where !== undefined || rejects || keepDuplicate || marksAbsent || target.replaceWhere)
    return true;
  if (!existing) return false;
  const mayReadTarget = (mode === 'replace' || Boolean(alterations?.length)) && source.readsDatabase;
  return existing.rowSecurity || existing.hasRules || existing.kind === 'view' || verify || mayReadTarget;
}

/** A rollback gives back no number that a default or a trigger drew from a sequence, nor what a foreign server took. */
function mayLeaveTraces({ table: { existing }, loaded }: LoadPlan): boolean {
  if (!existing) return false;
  const takesDefault = existing.columns.some(
    ({ name, hasDefault, generated }) => hasDefault && !generated && !loaded.includes(name),
  );
  return takesDefault || existing.divertsRows || existing.rewritesRows;
}

/**
 * People expect a new sequence to number its first rows from its start, and a direct load that began again would have used
 * those numbers up. A staged one draws none until it has read the source. Later loads are not slowed to avoid a gap.
 */
async function maySkipFirstNumbers(plan: LoadPlan, source: Source, session: Session): Promise<boolean> {
  const { table, loaded, shared } = plan;
  const drawn = table.existing?.sequences.filter(({ column }) => !loaded.includes(column)) ?? [];
  if (drawn.length === 0 || !mayReplan(plan, source) || !mayStage(table)) return false;
  await shared?.pace?.turn;
  // A table that this job has locked has no known size.
  const mayBeEmpty = table.existing!.estimatedRows === 0 || table.existing!.bytes === undefined;
  // A role may fill an identity column without the right to look at its sequence.
  const isUnused = `CASE WHEN has_sequence_privilege(seqrelid, 'SELECT, USAGE') THEN pg_sequence_last_value(seqrelid) IS NULL
    ELSE ${mayBeEmpty} END`;
  const names = drawn.map(({ sequence }) => quoteLiteral(sequence)).join(', ');
  const { rows } = await session.run(
    `SELECT ${isUnused} FROM pg_sequence WHERE seqrelid::regclass::text IN (${names})`,
  );
  return rows.some(([value]) => value === 't');
}

/** Not where the source may differ when it is read again, nor for Verify, since the server stores `[1,2]` as `[1,3)`. */
function tryingCommonForms(plan: LoadPlan): LoadPlan {
  const { sendsText, verify, source, table, columns } = plan;
  if (sendsText || verify || !source.repeatable || table.server.encoding !== 'UTF8' || mayLeaveTraces(plan))
    return plan;
  return { ...plan, columns: columns.map((column) => ({ ...column, triesCommonForm: true })) };
}

/** Loads the source by the quickest route that the plan allows: staged, hidden or direct. */
async function loadRows(plan: LoadPlan, source: Source, context: LoadContext): Promise<JobResult> {
  const encoder = await openEncoder(tryingCommonForms(plan), { numbered: false });
  const convertsOnServer = encoder.columns.some((column) => column.cast || column.guard);
  const pace = plan.shared?.pace;
  if (convertsOnServer || needsStaging(plan) || (await maySkipFirstNumbers(plan, source, context.session))) {
    await pace?.turn;
    return loadStaged(plan, source, context);
  }
  const rows = new EncodedRows(plan, source, encoder, context);
  // The next table's plan must know of the types that this one makes.
  if (pace && plan.isSmallMember && plan.newTypes.length === 0) rows.readAhead(pace.hasRead);
  await pace?.turn.catch((error: unknown) => rows.stop().then(() => Promise.reject(error)));
  const lanes = chooseLanes(plan, source.description, context);
  context.progress({ stage: 'copying', lanes });
  try {
    return await (lanes > 1 ? loadHidden(plan, rows, lanes, context) : loadDirect(plan, rows, context));
  } catch (caught) {
    // The source may have to be read again.
    if (pace) await rows.stop().then(pace.recall);
    const column = caught instanceof SluiceError && caught.details?.column;
    if (encoder.columns.some(({ isTentative, planned }) => isTentative && planned.source.name === column))
      throw new UncommonValue();
    if (!isRowError(caught)) throw caught;
    const error = withRemedy(caught, plan);
    if (error.details?.row !== undefined) throw error;
    // Foreign keys are checked, and a new key is built, after the last row. Only a staged load can tell which it was.
    if (rows.read > MOST_ROWS_TO_RELOAD) {
      const hint = advice`${error.hint} To learn the row, run the job with ${option('rejects', 'FILE')} ${option('max-rejects', '0')}.`;
      throw withHint(error, hint);
    }
    return loadStaged(plan, source, context).catch((second) => {
      throw codeOf(second) === error.code || context.signal.aborted ? second : error;
    });
  }
}

/** For a source without a single byte of data. */
async function loadNothing(plan: LoadPlan, source: Source, context: LoadContext): Promise<JobResult> {
  const {
    target,
    table: { existing },
  } = plan;
  if (plan.check) return (await import('./check.ts')).checkNothing(plan, context);
  await plan.shared?.pace?.turn;
  await using transaction = await beginLoad(context.session, []);
  const emptied = await prepareTable(plan, source, context);
  const deletion = existing && target.deleteMissing ? await deleteWithin(existing, target, context) : emptied;
  const result = { ...NOTHING_LOADED, ...deletion };
  assertWithinGuards(target, result);
  await endLoad(transaction, plan, context);
  if (!(existing && deletesRows(target))) context.notes.push('The source is empty.');
  return result;
}

/** What the user might not expect of the plan, and has not asked for. */
function planNotes({ columns, target, table }: LoadPlan): Advice[] {
  const emptiesAll = target.mode === 'replace' && target.where !== undefined && !target.replaceWhere;
  const whole = advice`A replace empties the whole of ${table.name}, and ${option('where')} only chooses the rows to load. To replace just the rows that meet a condition, use ${option('replace-where')}.`;
  const ofColumns = columns.flatMap(({ name, source, include, inferred, match, reason, notes }) => {
    if (include && notes?.length) return notes;
    const question = include && inferred ? source.text?.question : undefined;
    if (question) return [advice`"${name}" was loaded as text. ${question.message} ${question.hint}`];
    return match === 'matched' && !include && reason ? [`"${name}": ${reason}`] : [];
  });
  return emptiesAll ? [whole, ...ofColumns] : ofColumns;
}

async function survey(source: Source, context: TransferContext): Promise<Source> {
  context.progress({ stage: 'surveying', rows: 0, bytes: 0, detail: undefined });
  return { ...(await source.survey!()), survey: undefined };
}

/** Of two runs that both found their table missing, the slower fails to create it or its types. */
async function wasCreatedMeanwhile(error: unknown, { target, table }: LoadPlan, session: Session): Promise<boolean> {
  const isClash = /^(23505|42P07|42710)$/.test(serverFieldsOf(error)?.code ?? '');
  if (!isClash || !target.createMissing || table.existing) return false;
  return (await findRelation(session, target.table)) !== undefined;
}

/** Connects and finds the table. Checking and writing differ only in what is done with each plan. */
async function openTable(job: SinkJob<TableLoad>, context: TransferContext): Promise<EncodingSink> {
  const { target } = job;
  const borrowed = context.session !== undefined;
  context.progress({ stage: 'connecting' });
  await using opening = new AsyncDisposableStack();
  let session = context.session ?? opening.use(await connect(target.db, context));
  // The user's SQL may make or alter the table, so it runs before the table is looked at.
  const outer = target.before && !job.check ? opening.use(await beginLoad(session, [])) : undefined;
  if (outer) await runJobSql(session, target, 'before');
  const found = await (job.shared?.findTable() ?? findTargetTable(session, target));
  const fileRecord = target.onlyNew
    ? await (await import('./file-record.ts')).TableFileRecord.open(session, found, target)
    : undefined;
  const { cursor: column } = target;
  const cursorRecord = column
    ? await (await import('./cursor-record.ts')).openCursorRecord(session, found, target)
    : undefined;
  context.progress({ stage: 'planning' });
  const held = opening.move();

  const warned = new Set<string>();
  /** A load that begins again has given its warnings already. */
  const log: TransferContext['log'] = (entry) => {
    if (entry.level === 'warn' && entry.origin === 'job') {
      if (warned.has(entry.message)) return;
      warned.add(entry.message);
    }
    context.log(entry);
  };

  /** The server may end a session that is idle while a slow source opens or is surveyed. */
  async function liveSession(): Promise<Session> {
    if (session.closed && !borrowed && !outer) session = held.use(await session.server.connect(context));
    return session;
  }

  /** The table, with all that a plan for this source must know of its server. */
  async function tableFor({ description }: Source): Promise<TargetTable> {
    const mayAddColumns = !found.existing || target.evolve;
    if (!mayAddColumns || !description.columns.some(({ collation }) => collation)) return found;
    await job.shared?.pace?.turn;
    return { ...found, server: await withCollations(await liveSession(), found.server) };
  }

  /** Plans and runs, and starts again whenever the source or the table turns out not to be as planned. */
  async function run(carryOut: typeof loadRows, opened: Source, table: TargetTable): Promise<JobResult> {
    let source = await readFor(opened, (description) => importKinds(planColumns(job, table, description)));
    if (target.structureOnly && source.survey) source = await survey(source, context);
    let learned: Learned = { widerTypes: [], marksAbsent: false };
    let first: LoadPlan | undefined;
    const record = fileRecord ?? cursorRecord?.movingTo(opened.place);
    for (;;) {
      const isEmpty = source.description.columns.length === 0;
      if (isEmpty && target.mode === 'create') throw SluiceError.from(EMPTY_SOURCE);
      if (isEmpty) assertMayEmpty(target);
      const plan = planLoad(job, table, source.description, learned);
      first ??= plan;
      context.review?.note({ target: spellTableName(table), ...reviewImport(plan, table, plan.target) });
      const own: LoadContext = { ...context, log, session: await liveSession(), borrowed, outer, notes: [], record };
      try {
        const result = await (isEmpty ? loadNothing : carryOut)(plan, source, own);
        const { widened, lateColumns } = describeWidening(first, plan);
        const notes = sumNotes(source.description.notes, planNotes(plan), lateColumns, own.notes);
        const altered = plan.alterations?.length ? describeAlterations(table.sql, plan.alterations) : undefined;
        return { ...result, altered, widened, table: spellTableName(table), notes };
      } catch (error) {
        if (error instanceof TableChanged && !closesSource(plan))
          return run(carryOut, opened, { ...table, existing: error.table });
        if (await wasCreatedMeanwhile(error, plan, session)) throw new StartOver();
        const wider = widerType(reportOf(error), plan);
        if (error instanceof AbsentValue) learned = { ...learned, marksAbsent: true };
        else if (error instanceof UncommonValue) learned = { ...learned, sendsText: true };
        else if (source.survey && callsForSurvey(error, plan)) source = await survey(source, context);
        else if (wider) learned = { ...learned, widerTypes: [...learned.widerTypes, wider] };
        else if (callsForWidening(reportOf(error), plan)) {
          if (source.survey) source = await survey(source, context);
          const replanned = planLoad(job, table, source.description, learned);
          const more = await (await import('./evolution.ts')).measureColumns(replanned, source, context);
          if (more.size === 0) throw inTableTerms(error, plan, source.description);
          learned = { ...learned, widened: new Map([...(learned.widened ?? []), ...more]) };
        } else throw inTableTerms(withDeferredReference(error, target), plan, source.description);
      }
    }
  }

  return {
    check: async (source) => run((await import('./check.ts')).checkLoad, source, await tableFor(source)),
    write: async (source) => run(loadRows, source, await tableFor(source)),
    fileRecord,
    wants: column ? { cursor: { column, place: cursorRecord?.place } } : undefined,
    idleResult: () => ({ ...(job.check && new Findings().result(0)), ...NOTHING_LOADED, table: spellTableName(found) }),
    [Symbol.asyncDispose]: () => held.disposeAsync(),
  };
}

export function postgresSink(job: SinkJob<TableLoad>, context: TransferContext): Sink {
  const { target, mapping } = job;
  return {
    wants: { pgTypes: true, keepsAbsent: target.mode === 'upsert' },
    // The source cannot open until the table's record has said which files or rows are new.
    connects: !target.onlyNew && !target.cursor,
    open: () => openTable(job, context),
    async likelyKinds() {
      const isNew = target.mode === 'create';
      await using session = isNew ? undefined : await connect(target.db, context).catch(() => undefined);
      const existing = session && (await findRelation(session, target.table));
      if (!isNew && !existing) return undefined;
      return (source) => importKinds(planImport({ source, target, mapping, existing, server: USUAL_SERVER }));
    },
  };
}
