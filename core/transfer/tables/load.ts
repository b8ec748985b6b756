/** One job that fills several tables: the import of a folder or a workbook, and the copy of a schema. */

import { findClickHouse } from '../../clickhouse/login.ts';
import { type Advice, advice, option, sumNotes } from '../../model/advice.ts';
import { counted } from '../../model/counted.ts';
import { SluiceError } from '../../model/errors.ts';
import type { SchemaLoad } from '../../model/job.ts';
import { appliesDefinitions, deletesRows, isSet, optionsFor } from '../../model/job-options.ts';
import type { OptionName } from '../../model/options.ts';
import type { JobResult } from '../../model/result.ts';
import { assertSameTables } from '../../model/saved-source.ts';
import { isChosen } from '../../model/table-choice.ts';
import { parseTableName } from '../../model/table-name.ts';
import { connect } from '../../postgres/connect.ts';
import type { Session } from '../../postgres/session.ts';
import type { TransferContext } from '../../postgres/transfer-context.ts';
import { assertMayEmpty } from '../../sinks/empty-source.ts';
import { postgresTables } from '../../sinks/postgres/several/table-set.ts';
import { sweepStores } from '../../stores/sweep.ts';
import { transferTable } from '../one-table.ts';
import { ReadAhead } from './read-ahead.ts';
import type { SourceTable, SourceTables } from './source-tables.ts';
import { jobOfTable, tableOf, targetOf } from './table-job.ts';
import { aboutTable, Tally } from './tally.ts';

/** The options that shape a new table, which its definition does instead. */
const SHAPING: OptionName[] = ['index', 'storage', 'access-method', 'snake-case', 'into'];

const UNRUN_DEFINITIONS = 'the rows of new tables against their definitions, which Check shows and does not run';

function assertSuitsDefinitions(job: SchemaLoad): void {
  const shaping = job.target.mode === 'upsert' ? SHAPING : [...SHAPING, 'key', 'keep-duplicate'];
  const other = optionsFor(job.source.kind, 'schema').find((each) => shaping.includes(each.id) && isSet(job, each));
  if (!other) return;
  const message = `The option ${other.name} does not go with definitions, which say what each table is.`;
  const hint = advice`Leave out ${option(other.id)}, or use ${option('definitions', 'false')}.`;
  throw new SluiceError('invalid_option', message, hint, { option: other.name });
}

async function openSourceTables(
  job: SchemaLoad,
  target: Session | undefined,
  context: TransferContext,
): Promise<SourceTables> {
  const { source } = job;
  const withDefinitions = appliesDefinitions(job, target === undefined);
  if (withDefinitions) assertSuitsDefinitions(job);
  return source.kind === 'files'
    ? (await import('./file-tables.ts')).fileTables({ ...job, source }, withDefinitions, context)
    : (await import('./copied-tables.ts')).copiedTables({ ...job, source }, withDefinitions, target, context);
}

/** A file that a saved job had, and that is gone, would leave its table stale without a word. */
function assertNoneLost(job: SchemaLoad, names: string[]): void {
  const [present, isWanted] = [new Set(names), isChosen(job)];
  const lost = job.expectedColumns?.filter((column) => {
    const { name } = parseTableName(/^("([^"]|"")*"|[^.]*)/.exec(column.name)![0]);
    return isWanted(name) && !present.has(name);
  });
  assertSameTables(lost ?? [], []);
}

/** The file may have been edited on purpose, or else be cut short or misread. */
function warnOfOtherCount({ name, source, totalRows }: SourceTable, read: number, { log }: TransferContext): void {
  if (source.kind !== 'files' || source.shape || totalRows === undefined || totalRows === read) return;
  const message = `The export wrote ${counted(totalRows, 'row')} of ${name}, and its file gave ${read.toLocaleString('en')}.`;
  log({ level: 'warn', origin: 'store', message });
}

/** A second load would fail on the first one's table, or delete its rows. */
function assertFilledOnce({ target }: SchemaLoad, byTable: Map<string, SourceTable[]>): void {
  const adds = (target.mode ?? 'create') !== 'create' && !deletesRows(target);
  const [repeated] = [...byTable].find(([, sources]) => sources.length > 1) ?? [];
  if (adds || repeated === undefined) return;
  const hint = advice`Give each source a table of its own, or use ${option('mode', 'append')}.`;
  throw new SluiceError('invalid_option', `The job would fill ${repeated} twice.`, hint);
}

function withUntested({ check }: JobResult, hasUnrun: boolean, more: Advice[] = []): JobResult['check'] {
  const untested = [...(check?.untested ?? []), ...(hasUnrun ? [UNRUN_DEFINITIONS] : []), ...more];
  return { findings: check?.findings ?? [], untested };
}

export async function runSchemaLoad(job: SchemaLoad, given: TransferContext): Promise<JobResult> {
  const { db, structureOnly } = job.target;
  given.progress({ stage: 'connecting' });
  await using held = new AsyncDisposableStack();
  const login = findClickHouse(db, given.access);
  const session = login ? undefined : (given.session ?? held.use(await connect(db, given)));
  // An option for reading need not suit every file.
  const context = { ...given, session, typedOptions: [] };
  await using source = await openSourceTables(job, session, context);
  const names = source.tables.map(({ name }) => name);
  const byTable = Map.groupBy(source.tables, (rows) => tableOf(job, rows));
  assertFilledOnce(job, byTable);
  assertNoneLost(job, names);
  const targets = new Map([...byTable].map(([table, [first]]) => [table, targetOf(job, table, first!)]));
  await using set = login
    ? await (await import('../../sinks/clickhouse/table-set.ts')).clickHouseTables(login, job, targets, context)
    : await postgresTables(session!, job, targets, source.definitions, {
        ...context,
        borrowed: given.session !== undefined,
      });

  const loaded = new Set(set.order);
  const loads = [...targets.keys().filter((table) => !loaded.has(table)), ...set.order].flatMap((table) =>
    byTable.get(table)!.map((rows) => ({ table, rows })),
  );
  const tally = new Tally(
    loads.map(({ rows }) => rows),
    context,
  );
  const hasRows = ({ table }: (typeof loads)[number]): boolean =>
    loaded.has(table) && !(structureOnly && set.member(table).isDefined);
  // A second load of a table plans by what the first has made of it, and one of new files by the table's record.
  const overlap = byTable.size === loads.length && !job.target.onlyNew && !session?.server.playground;
  const swept = sweepStores(context);
  await using transfers = new ReadAhead(loads.filter(hasRows), overlap, context, ({ table, rows }, ofTable, pace) => {
    const { target, shared } = set.member(table, pace);
    return transferTable(jobOfTable(job, rows, target, names), ofTable, { source: rows.opener, shared, swept });
  });
  const written = new Map<string, number>();
  let hasUnrun = false;
  for (const [at, load] of loads.entries()) {
    const { table, rows } = load;
    if (!hasRows(load)) {
      tally.add(at, loaded.has(table) ? 'done' : 'passedOver', { table, rows: 0, read: 0 });
      continue;
    }
    const isStandIn = job.check && set.member(table).isDefined;
    hasUnrun ||= Boolean(isStandIn);
    const result = await tally.run(at, async (progress) => {
      const done = await transfers.next(progress).catch((error: unknown) => {
        throw aboutTable(set.explain(error, table), rows.name, table);
      });
      // Its remarks would be about types that the table is not going to have.
      return isStandIn ? { ...done, notes: undefined, widened: undefined } : done;
    });
    if (!structureOnly && !job.target.onlyNew) warnOfOtherCount(rows, result.read, context);
    written.set(table, (written.get(table) ?? 0) + result.rows + (result.deleted ?? 0));
  }
  await Promise.all([source[Symbol.asyncDispose](), swept]);

  const total = tally.total();
  if (total.read === 0 && total.deleted && !job.check)
    assertMayEmpty({ ...job.target, kind: 'table', table: 'every table' }, 'No table of the source has a row');
  const { notes, definitions, untested } = await set.finish(written).catch((error: unknown) => {
    throw set.explain(error);
  });
  return {
    ...total,
    definitions,
    check: job.check ? withUntested(total, hasUnrun, untested) : undefined,
    notes: sumNotes(notes, total.notes),
  };
}
