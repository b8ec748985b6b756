import { matchNames } from '../../mapping/match-columns.ts';
import { listNames } from '../../mapping/plan-problems.ts';
import { SluiceError } from '../../model/errors.ts';
import type { TableTarget } from '../../model/table-target.ts';
import type { Destination, ExistingTable } from './destination.ts';
import { type Load, loadedNames } from './load.ts';

/** The options that mean something in some modes only, with their flags. */
const MODE_OPTIONS: [keyof TableTarget, string, string[]][] = [
  ['key', '--key', ['create', 'upsert']],
  ['keepDuplicate', '--keep-duplicate', ['create', 'upsert']],
  ['onConflict', '--on-conflict', ['upsert']],
  ['indexes', '--index', ['create']],
  ['storage', '--storage', ['create']],
  ['accessMethod', '--access-method', ['create']],
  ['structureOnly', '--structure-only', ['create']],
];

export function assertOptionsFitMode(target: TableTarget): void {
  for (const [field, flag, modes] of MODE_OPTIONS) {
    const value = target[field];
    const given = typeof value === 'object' ? Object.keys(value).length > 0 : Boolean(value);
    if (given && !modes.includes(target.mode ?? 'create')) {
      throw new SluiceError(
        'invalid_option',
        `${flag} applies to --mode ${modes.join(' and ')} only.`,
        'Leave it out, or change --mode.',
      );
    }
  }
}

export function resolveKey({ key = [], mode }: TableTarget, { existing }: Destination): string[] {
  if (!existing || mode !== 'upsert') return key;
  const found = matchNames(
    key.map((name) => [name]),
    existing.columns,
  );
  const names = key.length > 0 ? found.map((column, index) => column?.name ?? key[index]!) : existing.primaryKey;
  if (existing.uniqueKeys.some((unique) => unique.every((name) => names.includes(name)))) return names;
  const choices = existing.uniqueKeys.map((unique) => `--key ${unique.join(',')}`);
  throw new SluiceError(
    'invalid_option',
    key.length > 0
      ? `No unique index of ${existing.name} covers ${listNames(names)}.`
      : `${existing.name} has no primary key to match rows on.`,
    choices.length > 0
      ? `Use ${choices.join(' or ')}.`
      : 'Create a unique index on the key columns, and name them with --key.',
  );
}

/** TRUNCATE would take the rows that policies hide from this role, too. */
export function mayTruncate({ kind, rowSecurity, tablePrivileges }: ExistingTable): boolean {
  return (kind === 'table' || kind === 'partitioned') && !rowSecurity && tablePrivileges.includes('TRUNCATE');
}

function missingPrivileges({ plan, target, key, spec }: Load, table: ExistingTable): string[] {
  const loaded = loadedNames(plan);
  const updates = target.mode === 'upsert' && target.onConflict !== 'skip';
  const needs = {
    INSERT: loaded,
    UPDATE: updates ? loaded.filter((name) => !key.includes(name)) : [],
    SELECT: spec.verify ? loaded : key,
  };
  const onColumns = (['INSERT', 'UPDATE', 'SELECT'] as const).flatMap((privilege) => {
    const granted = new Set(table.columnPrivileges[privilege]);
    const lacking = needs[privilege].filter((name) => !granted.has(name));
    return lacking.length > 0
      ? [`${privilege}${granted.size > 0 ? ` (${listNames(lacking)})` : ''} on ${table.name}`]
      : [];
  });
  const mayEmpty = target.mode !== 'replace' || mayTruncate(table) || table.tablePrivileges.includes('DELETE');
  const sequences = table.sequences.filter(({ column, mayUse }) => !mayUse && !loaded.includes(column));
  return [
    ...onColumns,
    ...(mayEmpty ? [] : [`${table.rowSecurity ? 'DELETE' : 'TRUNCATE or DELETE'} on ${table.name}`]),
    ...sequences.map(({ sequence }) => `USAGE on the sequence ${sequence}`),
  ];
}

function assertFillable(load: Load, table: ExistingTable): void {
  if (table.kind === 'materialized') {
    throw new SluiceError(
      'unsupported',
      `${table.name} is a materialized view.`,
      'Load the table that it reads, then refresh it.',
    );
  }
  if (load.target.mode === 'replace' && table.kind === 'view') {
    throw new SluiceError(
      'unsupported',
      `${table.name} is a view, so it cannot be replaced.`,
      'Replace the table behind it, or use --mode append.',
    );
  }
  if (load.target.mode === 'replace' && table.referencedBy.length > 0) {
    throw new SluiceError(
      'table_referenced',
      `${table.name} cannot be replaced, since foreign keys of ${table.referencedBy.join(', ')} reference it.`,
      'Use --mode upsert, which keeps the rows that others point to.',
    );
  }
  const loaded = loadedNames(load.plan);
  const absent = load.key.filter((name) => !loaded.includes(name));
  if (absent.length > 0) {
    throw new SluiceError(
      'column_mismatch',
      `The source has no column for the key ${listNames(absent)}.`,
      'Pair one with --map, or choose another --key.',
    );
  }
  const missing = missingPrivileges(load, table);
  if (missing.length > 0) {
    throw new SluiceError(
      'permission_denied',
      `The role lacks ${missing.join(', and ')}.`,
      "Ask the table's owner to GRANT that, or connect as another role.",
    );
  }
}

/** Stops, before any data moves, a job that could not finish. */
export function assertPossible(load: Load): void {
  const { existing, room, server } = load.destination;
  const { accessMethod } = load.target;
  if (room.readOnly && !load.spec.check) {
    throw new SluiceError(
      'permission_denied',
      'The connection is read-only.',
      'Connect to the primary server, in a read-write transaction.',
    );
  }
  if (accessMethod && !server.accessMethods.includes(accessMethod)) {
    throw new SluiceError(
      'invalid_option',
      `The server has no access method "${accessMethod}".`,
      `Give --access-method one of ${listNames(server.accessMethods)}.`,
    );
  }
  if (existing) assertFillable(load, existing);
}
