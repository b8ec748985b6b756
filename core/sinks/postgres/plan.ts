import { planImport } from '../../mapping/import/plan.ts';
import { upsertKey } from '../../mapping/import/upsert-key.ts';
import { listNames } from '../../mapping/names.ts';
import { withoutDomains } from '../../mapping/pg-types.ts';
import { type Advice, advice, option } from '../../model/advice.ts';
import { SluiceError } from '../../model/errors.ts';
import type { SourceDescription } from '../../model/inspection.ts';
import type { TableLoad } from '../../model/job.ts';
import { deletesRows } from '../../model/job-options.ts';
import type { ColumnChoice } from '../../model/option-values.ts';
import type { PgType } from '../../model/pg-type.ts';
import type { ImportPlan } from '../../model/plan.ts';
import { spellTableName } from '../../model/table-name.ts';
import type { Session } from '../../postgres/session.ts';
import type { Transaction } from '../../postgres/transaction.ts';
import type { TransferContext } from '../../postgres/transfer-context.ts';
import { assertMayEmpty } from '../empty-source.ts';
import type { SinkJob } from '../sink.ts';
import type { SharedLoad } from './shared-load.ts';
import { type ExistingTable, indexOfKey, maySeeRows, offerModes, type TargetTable, truncates } from './target-table.ts';

/** Types whose equal values have equal bytes, unless a collation says otherwise. */
export const ONE_SPELLING = /^(int[248]|text|varchar|uuid|date|time|timestamp|timestamptz|bool|bytea)$/;
const SMALL = { rows: 20_000, bytes: 2 << 20 };

/** What earlier attempts at a load found out about its source. */
export interface Learned {
  /** For inferred columns whose type refused a value. */
  readonly widerTypes: ColumnChoice[];
  /** For columns of a table that may evolve, by their names there. */
  readonly widened?: ReadonlyMap<string, PgType>;
  /** A row lacked a value where that is not the same as NULL, so each row must say which values it lacks. */
  readonly marksAbsent: boolean;
  /** A range or a `tsvector` was not in its common form, so such columns must travel as text. */
  readonly sendsText?: boolean;
}

/** All that is decided before a row moves. A source or a table that proves it wrong leads to a new plan. */
export interface LoadPlan
  extends Readonly<SinkJob<TableLoad>>,
    Readonly<ImportPlan>,
    Pick<Learned, 'marksAbsent' | 'sendsText'> {
  readonly table: TargetTable;
  /** The columns that the source fills. These and the next two are as the table spells them. */
  readonly loaded: string[];
  /** The columns that an upsert matches on, or a new table's primary key. */
  readonly key: string[];
  /** The columns that an upsert sets in the rows that exist. */
  readonly updated: string[];
  /** A small table among several. They share one row loop, which the first has warmed. */
  readonly isSmallMember: boolean;
}

/** Where one attempt runs, and whom it tells. */
export interface LoadContext extends TransferContext {
  session: Session;
  /** The session is the user's own, and may be inside their transaction. */
  borrowed: boolean;
  /** The transaction in which the user's SQL ran before the load. The load commits it. */
  outer?: Transaction;
  /** Takes what the result should mention. */
  notes: Advice[];
  /** Set for a job that loads only new files, or the rows past a cursor. */
  record?: LoadRecord;
}

/** What a table has had, which chose the job's rows and commits with them. */
export interface LoadRecord {
  /** Waits for any other such run on the table to end. */
  awaitTurn(session: Session): Promise<void>;
  /** Starts the job over if another run has changed the record. */
  assertCurrent(session: Session): Promise<void>;
  commitWithRows(session: Session): Promise<void>;
}

export function planColumns(
  { target, mapping }: SinkJob<TableLoad>,
  table: TargetTable,
  source: SourceDescription,
  { widerTypes = [], widened }: Partial<Learned> = {},
): ImportPlan {
  const { key, indexes } = (!table.existing && target.creation) || target;
  return planImport({
    source,
    target: { ...target, key, indexes, table: spellTableName(table) },
    mapping: { ...mapping, columns: [...(mapping?.columns ?? []), ...widerTypes] },
    existing: table.existing,
    widened,
    server: table.server,
  });
}

/** Whether equal values of a key's column may be stored differently, as 1.0 and 1.00 are. A mirror takes the source's spelling. */
function hasSpellings(table: ExistingTable, key: string[], name: string): boolean {
  const column = table.columns.find((each) => each.name === name);
  const type = column && withoutDomains(column.type);
  const hasCollation =
    table.collations.some(([each]) => each === name) ||
    indexOfKey(key, table)?.columns.some((each) => each.name === name && each.collation);
  const isPlain = type?.kind === 'enum' || (type?.kind === 'base' && ONE_SPELLING.test(type.name));
  return Boolean(hasCollation) || !isPlain;
}

/** The columns in which a row that an upsert has updated holds just what the source gave. */
export function updatedAsGiven({ table: { existing }, key, updated }: LoadPlan): string[] {
  return [...key.filter((name) => !updated.includes(name) && !hasSpellings(existing!, key, name)), ...updated];
}

/** Stops, before any data moves, a job that could not finish. */
export function planLoad(
  job: SinkJob<TableLoad>,
  table: TargetTable,
  source: SourceDescription,
  learned: Learned,
): LoadPlan {
  const planned = planColumns(job, table, source, learned);
  const target = (!table.existing && job.target.creation) || job.target;
  if (planned.columns.length === 0) assertMayEmpty(target);
  else if (planned.problems[0] && !job.check) throw SluiceError.from(planned.problems[0]);
  const loaded = planned.columns.filter(({ include, match }) => include && match !== 'extra').map(({ name }) => name);
  const key =
    target.mode === 'upsert' && planned.columns.length > 0 ? upsertKey(target, table.existing!, loaded) : planned.key;
  // An identity that is GENERATED ALWAYS can be given to a new row only.
  const fixed = table.existing?.columns.filter(({ identity }) => identity === 'always').map(({ name }) => name) ?? [];
  const isSet = (name: string): boolean =>
    !key.includes(name) || Boolean(target.deleteMissing && table.existing && hasSpellings(table.existing, key, name));
  const updated = target.onConflict === 'update' ? loaded.filter((name) => isSet(name) && !fixed.includes(name)) : [];
  const isSmall =
    source.rows === undefined ? (source.bytes ?? Number.POSITIVE_INFINITY) <= SMALL.bytes : source.rows <= SMALL.rows;
  const isSmallMember = isSmall && job.shared !== undefined;
  const { marksAbsent, sendsText } = learned;
  const plan = { ...job, ...planned, target, table, loaded, key, updated, marksAbsent, sendsText, isSmallMember };
  assertPossible(plan);
  return plan;
}

function assertPossible(plan: LoadPlan): void {
  const { existing, limits, server } = plan.table;
  const { accessMethod, mode } = plan.target;
  if (limits.readOnly && !plan.check) {
    const hint = 'Connect to the primary server, in a read-write transaction.';
    throw new SluiceError('permission_denied', 'The connection is read-only.', hint);
  }
  if (accessMethod && !server.accessMethods.includes(accessMethod)) {
    const hint = advice`Give ${option('access-method')} one of ${listNames(server.accessMethods)}.`;
    throw new SluiceError('invalid_option', `The server has no access method "${accessMethod}".`, hint);
  }
  if (!existing) return;
  if (existing.kind === 'materialized') {
    const hint = 'Load the table that it reads, then refresh it.';
    throw new SluiceError('unsupported', `${existing.name} is a materialized view.`, hint);
  }
  if (plan.alterations?.length && !existing.isOwned) {
    const message = `The source needs ${listNames(plan.alterations.map(({ column }) => column))} added or widened, and only the owner of ${existing.name} may alter it.`;
    throw new SluiceError('permission_denied', message, 'Connect as the owner, or have the table altered.');
  }
  if (mode === 'replace') assertReplaceable(existing, plan.shared?.together);
  const missing = missingPrivileges(plan, existing);
  if (missing.length > 0) {
    const hint = "Ask the table's owner to GRANT that, or connect as another role.";
    throw new SluiceError('permission_denied', `The role lacks ${missing.join(', and ')}.`, hint);
  }
}

export function assertReplaceable(table: ExistingTable, together?: SharedLoad['together']): void {
  const { name, kind, rowSecurity, hasDeletePolicy } = table;
  const referencedBy = table.referencedBy.filter((other) => !together?.has(other));
  if (kind === 'view') {
    const hint = advice`Replace the table behind it, or use ${option('mode', 'append')}.`;
    throw new SluiceError('unsupported', `${name} is a view, so it cannot be replaced.`, hint, offerModes('append'));
  }
  if (referencedBy.length > 0) {
    const message = `${name} cannot be replaced, since foreign keys of ${referencedBy.join(', ')} reference it.`;
    const hint = advice`Use ${option('mode', 'upsert')}, which keeps the rows that others point to${together ? ', or replace those tables in the same job' : ''}.`;
    throw new SluiceError('table_referenced', message, hint, offerModes('upsert'));
  }
  if (rowSecurity && !hasDeletePolicy) {
    const message = `${name} cannot be replaced, since no row-level security policy lets the role delete its rows.`;
    const hint = advice`Ask the table's owner for a DELETE policy, or use ${option('mode', 'append')}.`;
    throw new SluiceError('permission_denied', message, hint);
  }
}

function missingPrivileges({ columns, target, loaded, key, verify }: LoadPlan, table: ExistingTable): string[] {
  const needs = {
    INSERT: loaded,
    UPDATE: target.onConflict === 'update' ? loaded.filter((name) => !key.includes(name)) : [],
    SELECT: verify ? loaded : key,
  };
  const added = columns.flatMap((column) => (column.added ? column.name : []));
  const onColumns = (['INSERT', 'UPDATE', 'SELECT'] as const).flatMap((privilege) => {
    const granted = new Set([...table.columnPrivileges[privilege], ...added]);
    const lacking = needs[privilege].filter((name) => !granted.has(name));
    return lacking.length > 0
      ? [`${privilege}${granted.size > 0 ? ` (${listNames(lacking)})` : ''} on ${table.name}`]
      : [];
  });
  const deletes = deletesRows(target) && !truncates(target, table);
  const isWhole = target.mode === 'replace' && !target.replaceWhere;
  const mayDelete = !deletes || table.tablePrivileges.includes('DELETE');
  // Only by looking can the job tell that a policy, a rule or a trigger kept no row.
  const mustLook =
    (deletes && (!isWhole || table.rowSecurity || table.guardsDeletes)) || target.maxShrink !== undefined;
  const mayLook = target.deleteMissing ? table.tablePrivileges.includes('SELECT') : maySeeRows(table);
  const sequences = table.sequences.filter(({ column, mayUse }) => !mayUse && !loaded.includes(column));
  const lacking = [
    ...onColumns,
    ...(mayDelete ? [] : [`${table.rowSecurity || !isWhole ? 'DELETE' : 'TRUNCATE or DELETE'} on ${table.name}`]),
    ...(mustLook && !mayLook ? [`SELECT on ${table.name}`] : []),
    ...sequences.map(({ sequence }) => `USAGE on the sequence ${sequence}`),
  ];
  return [...new Set(lacking)];
}
