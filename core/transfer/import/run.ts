import type { Source } from '../../formats/source.ts';
import { planImport } from '../../mapping/plan-import.ts';
import { EMPTY_SOURCE } from '../../mapping/plan-problems.ts';
import { snakeCase } from '../../mapping/sql-names.ts';
import { reportOf, SluiceError } from '../../model/errors.ts';
import type { JobSpec } from '../../model/job.ts';
import type { ColumnChoice } from '../../model/mapping-spec.ts';
import type { ImportPlan } from '../../model/plan.ts';
import type { JobResult } from '../../model/result.ts';
import { spellTableName } from '../../model/table-name.ts';
import type { TableTarget } from '../../model/table-target.ts';
import { connect } from '../../postgres/connect.ts';
import type { Session } from '../../postgres/session.ts';
import type { TransferContext } from '../context.ts';
import { attemptLoad } from './attempt.ts';
import { checkLoad } from './check.ts';
import { findDestination } from './destination.ts';
import type { Load } from './load.ts';
import { assertOptionsFitMode, assertPossible, resolveKey } from './preflight.ts';
import { callsForSurvey, describeWidening, widerType } from './widening.ts';

type Job = Pick<Load, 'spec' | 'target' | 'destination' | 'key' | 'context'> & { session(): Promise<Session> };

function plan({ spec, target, destination }: Job, source: Source, widened: ColumnChoice[]): ImportPlan {
  const { server, existing } = destination;
  const mapping = { ...spec.mapping, columns: [...(spec.mapping?.columns ?? []), ...widened] };
  return planImport({
    source: source.description,
    target: { ...target, table: spellTableName(destination) },
    mapping,
    existing,
    server,
  });
}

/** What the user might not expect of the plan, and has not asked for. */
function planNotes({ columns }: ImportPlan): string[] {
  return columns.flatMap(({ name, source, include, inferred, match, reason }) => {
    const question = include && inferred ? source.text?.question : undefined;
    if (question) return [`"${name}" was loaded as text. ${question.message}`];
    return match === 'matched' && !include && reason ? [`"${name}": ${reason}`] : [];
  });
}

/** A name such as `c7` says little to someone who knows the table, and a first row that fails may be a header. */
function inTableTerms(error: unknown, { plan: { columns }, source: { description } }: Load): unknown {
  if (!(error instanceof SluiceError)) return error;
  const { code, message, hint, details } = error;
  const column = columns.find(({ source, match }) => match === 'matched' && source.name === details?.column);
  if (!column || snakeCase(column.name) === snakeCase(column.source.name)) return error;
  const named = message.replace(`column "${column.source.name}"`, (said) => `${said} ("${column.name}" in the table)`);
  const header = !description.named && details?.line === 1 ? 'If line 1 is a header, use --header. ' : '';
  return new SluiceError(code, named, header + hint, details);
}

async function survey(source: Source, context: TransferContext): Promise<Source> {
  context.progress({ stage: 'surveying', rows: 0, bytes: 0, detail: undefined });
  return { ...(await source.survey!()), survey: undefined };
}

/** Plans and loads, and does so again from the start whenever a late value or column shows the plan to be too narrow. */
async function loadUntilItFits(job: Job, opened: Source): Promise<JobResult> {
  const { spec, target, context } = job;
  const widened: ColumnChoice[] = [];
  let source = target.structureOnly && opened.survey ? await survey(opened, context) : opened;
  let first: ImportPlan | undefined;
  for (;;) {
    const load: Load = { ...job, source, plan: plan(job, source, widened), session: await job.session(), notes: [] };
    first ??= load.plan;
    if (load.plan.problems[0] && !spec.check) throw SluiceError.from(load.plan.problems[0]);
    assertPossible(load);
    try {
      const result = await (spec.check ? checkLoad(load) : attemptLoad(load));
      const widening = describeWidening(first, load.plan);
      const notes = [
        ...new Set([...(source.description.notes ?? []), ...planNotes(load.plan), ...widening.notes, ...load.notes]),
      ];
      return {
        ...result,
        ...widening,
        table: spellTableName(job.destination),
        notes: notes.length > 0 ? notes : undefined,
      };
    } catch (error) {
      const wider = widerType(reportOf(error), load.plan);
      if (source.survey && callsForSurvey(error, load.plan)) source = await survey(source, context);
      else if (wider) widened.push(wider);
      else throw inTableTerms(error, load);
    }
  }
}

/** A file without a single byte of data adds no rows, but is no reason to create or to empty a table. */
function loadNothing({ target, destination }: Job): JobResult {
  const table = spellTableName(destination);
  if (target.mode === 'append' || target.mode === 'upsert')
    return { rows: 0, read: 0, table, notes: ['The source is empty.'] };
  throw SluiceError.from(EMPTY_SOURCE);
}

/** Loads a source into a PostgreSQL table. It connects and reads the catalog while the source opens. */
export async function runImport(spec: JobSpec, opening: Promise<Source>, context: TransferContext): Promise<JobResult> {
  const target = spec.target as TableTarget;
  assertOptionsFitMode(target);
  const startEngine = (source: Source): unknown => source.usesEngine && context.engine();
  opening.then(startEngine).catch(() => {});

  context.progress({ stage: 'connecting' });
  await using opened = new AsyncDisposableStack();
  let current = context.session ?? opened.use(await connect(target.db, context));
  const destination = await findDestination(current, target);
  // The server may end a session that is idle while a slow source opens or is surveyed.
  async function session(): Promise<Session> {
    if (current.closed && !context.session) current = opened.use(await current.server.connect(context));
    return current;
  }
  context.progress({ stage: 'planning' });
  const job = { spec, target, destination, key: resolveKey(target, destination), context, session };
  const source = await opening;
  return source.description.columns.length === 0 ? loadNothing(job) : await loadUntilItFits(job, source);
}
