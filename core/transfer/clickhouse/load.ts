import { describeColumns, onServer, quoteChTable } from '../../clickhouse/catalog.ts';
import { connectClickHouse } from '../../clickhouse/login.ts';
import type { EngineContext } from '../../engine/engine.ts';
import type { ClickHouseLogin } from '../../engine/remote/client.ts';
import type { Source } from '../../formats/source.ts';
import { printStructure, quoteChName } from '../../model/ch-type-printer.ts';
import type { Column } from '../../model/column.ts';
import { SluiceError } from '../../model/errors.ts';
import type { JobSpec } from '../../model/job.ts';
import type { MappingSpec } from '../../model/mapping-spec.ts';
import { type JobResult, sumChanges } from '../../model/result.ts';
import type { TableTarget } from '../../model/table-target.ts';
import { conform } from '../export/conform.ts';
import { checkReader, type Reader } from '../export/table-export.ts';
import { mappingInto, newColumns } from './columns.ts';
import { Stage } from './stage.ts';

function tableTargetOf({ target, verify }: JobSpec): TableTarget {
  const table = target as TableTarget;
  const { mode, where, rejects, indexes, storage, accessMethod } = table;
  const options = {
    'mode upsert': mode === 'upsert',
    where,
    rejects,
    index: indexes,
    storage,
    'access-method': accessMethod,
    verify,
  };
  const [option] = Object.entries(options).find(([, value]) => value) ?? [];
  if (!option) return table;
  throw new SluiceError(
    'unsupported',
    `--${option} is for PostgreSQL tables, and this one is in ClickHouse.`,
    'Leave it out.',
  );
}

/** The columns of the table that is to be changed; undefined when one is to be created. */
async function existingColumns(
  { table, mode = 'create' }: TableTarget,
  context: EngineContext,
): Promise<Column[] | undefined> {
  if (mode !== 'create') return describeColumns(quoteChTable(table), context);
  const { length } = await describeColumns(quoteChTable(table), context).catch((error: unknown) => {
    if (error instanceof SluiceError && error.code === 'not_found') return [];
    throw error;
  });
  if (length === 0) return undefined;
  throw new SluiceError(
    'target_exists',
    `The table ${table} exists.`,
    'Use --mode append or --mode replace, or another name.',
  );
}

/**
 * Loads a ClickHouse table. ClickHouse has no transactions, so the rows go to a stage first, and one
 * statement publishes them: a rename or an exchange, which are atomic, or an INSERT on the server, which is not.
 */
export async function loadClickHouse(
  login: ClickHouseLogin,
  spec: JobSpec,
  opening: Promise<Source>,
  context: EngineContext,
): Promise<JobResult> {
  const target = tableTargetOf(spec);
  const { table, mode = 'create', key = [] } = target;
  await using server = await connectClickHouse(login, context);
  const existing = await existingColumns(target, onServer(server, context));
  const opened = await opening;
  const source = (await opened.survey?.()) ?? opened;
  const read = (mapping?: MappingSpec): Promise<Reader> => conform(source, { format: 'Native', mapping });
  const wanted = existing ?? newColumns((await read(spec.mapping)).description.columns, key);
  const reader = await read(mappingInto(wanted, source.description, spec.mapping ?? {}));
  if (spec.check) return checkReader(reader, context);

  const { columns } = reader.description;
  const names = columns.map(({ name }) => quoteChName(name)).join(', ');
  const destination = quoteChTable(table);
  await using stage = new Stage(table, server, context);
  const definition = `(${printStructure(columns)}) ENGINE = MergeTree ORDER BY tuple(${key.map(quoteChName).join(', ')})`;
  await stage.create(definition);
  const rows = target.structureOnly ? 0 : await stage.fill(names, reader.blocks());

  context.progress({ stage: 'committing' });
  if (mode === 'create') await stage.run(`RENAME TABLE ${stage.name} TO ${destination}`);
  else if (mode === 'append')
    await stage.run(`INSERT INTO ${destination} (${names}) SELECT ${names} FROM ${stage.name}`);
  else {
    // The twin has the table's engine, which may merge rows as they arrive, so rows are counted before it.
    await using twin = new Stage(table, server, context);
    await twin.create(`AS ${destination}`);
    await twin.run(`INSERT INTO ${twin.name} (${names}) SELECT ${names} FROM ${stage.name}`);
    await twin.run(`EXCHANGE TABLES ${twin.name} AND ${destination}`);
  }
  const changed = sumChanges(reader.changed);
  return { rows, read: rows, inserted: rows, table, changed };
}
