import type { EngineContext } from '../../engine/engine.ts';
import { columnOf, depthFirst } from '../../formats/iceberg/fields.ts';
import { listSnapshots } from '../../formats/iceberg/metadata.ts';
import type { Source } from '../../formats/source.ts';
import type { FixedColumn } from '../../mapping/fixed-columns.ts';
import { advice, option } from '../../model/advice.ts';
import type { Column } from '../../model/column.ts';
import type { Cursor, CursorPlace } from '../../model/cursor-place.ts';
import { SluiceError } from '../../model/errors.ts';
import { ICEBERG_CATALOG_ROUTE, resolveFormat } from '../../model/formats.ts';
import type { LakeSnapshot } from '../../model/inspection.ts';
import { isIncremental } from '../../model/job-options.ts';
import type { FileTarget } from '../../model/job-spec.ts';
import type { JobResult } from '../../model/result.ts';
import type { TransferContext } from '../../postgres/transfer-context.ts';
import { splitQuery } from '../../stores/location.ts';
import { detailsOf } from '../../stores/request.ts';
import { OVERWRITE_FIX } from '../../stores/store.ts';
import type { Output } from '../files/output.ts';
import { outputSink, startEngine, writeFiles } from '../files/sink.ts';
import type { BlockSink, Sink, SinkJob } from '../sink.ts';
import { catalogKeeper } from './catalog-keeper.ts';
import { firstSchema } from './columns.ts';
import { lostRace } from './commit.ts';
import { planTable, type TablePlan, tableDestination } from './destination.ts';
import { folderKeeper } from './folder-keeper.ts';
import { bindSpec, firstSpec, partitioner } from './partitions.ts';
import { asFields, checkFields } from './rows.ts';
import { placeOf } from './snapshot.ts';
import { cannotWrite, type Keeper, type Schema, type Spec, type Table } from './table.ts';

/** A cancel must not cut off a commit, nor the look that settles it. */
function keeperOf(target: FileTarget, context: EngineContext): Promise<Keeper> {
  const open = ICEBERG_CATALOG_ROUTE.test(splitQuery(target.location)[0]) ? catalogKeeper : folderKeeper;
  return open(target, { ...context, signal: new AbortController().signal });
}

export async function placeInTable(target: FileTarget, context: EngineContext): Promise<CursorPlace | undefined> {
  const keeper = await keeperOf(target, context);
  const table = await keeper.load();
  return table && placeOf(table, keeper.url);
}

function fixedColumnsOf({ schema }: Table): FixedColumn[] {
  return schema.fields.map((field) => ({ ...columnOf(field), required: field.required }));
}

/** The table as the window shows it before a job. Null where there is none yet. */
export async function describeTable(
  place: Pick<FileTarget, 'location' | 'connection'>,
  context: EngineContext,
): Promise<{ columns: FixedColumn[]; snapshots: LakeSnapshot[] } | null> {
  const table = await (await keeperOf({ kind: 'files', ...place }, context)).load();
  if (!table) return null;
  const { snapshots, refs, 'current-snapshot-id': currentId } = table.document;
  return {
    columns: fixedColumnsOf(table),
    snapshots: listSnapshots({ snapshots: snapshots ?? [], currentId, refs: Object.entries(refs ?? {}) }),
  };
}

function assertMayChange(table: Table, target: FileTarget, url: string): void {
  if (table.document.properties?.['encryption.key-id']) throw cannotWrite(url, 'its files are encrypted');
  if (target.overwrite || isIncremental(target)) return;
  throw new SluiceError(
    'target_exists',
    `The table ${url} already exists.`,
    advice`Pass ${option('append')} to add rows, or ${option('overwrite')} to replace them. Its earlier snapshots stay either way.`,
    { file: url, fixes: [{ kind: 'option', option: 'append', answers: ['true'] }, OVERWRITE_FIX] },
  );
}

function cursorFor(
  table: Table | undefined,
  { cursor: column, overwrite }: FileTarget,
  url: string,
): Cursor | undefined {
  if (column === undefined) return undefined;
  if (!table?.current || overwrite) return { column };
  const place = placeOf(table, url);
  if (place || table.current.summary?.['total-records'] === '0') return { column, place };
  throw new SluiceError(
    'target_exists',
    `The table ${url} has rows, and no snapshot that says how far a cursor had come. They were written without one, or that snapshot has expired.`,
    advice`Run the job once with ${option('overwrite')}, which replaces the table's rows with all that the source has now. To keep rows that the source no longer has, export to a new table instead.`,
    { file: url },
  );
}

async function openTable(output: Output, check: boolean, context: EngineContext): Promise<BlockSink> {
  const { target } = output;
  const keeper = await keeperOf(target, context);
  const { url } = keeper;
  const found = await keeper.load();
  if (found) assertMayChange(found, target, url);
  await keeper.assertWritable(found, check);
  const cursor = cursorFor(found, target, url);
  const ofFiles = { ...output, format: resolveFormat('Parquet') };
  if (!check) startEngine(ofFiles, context);
  const fixed = found && fixedColumnsOf(found).map((column) => ({ ...column, widens: target.evolve }));
  const layout = { ...output.layout, fixed };
  const held = new AsyncDisposableStack();

  function firstLayout(columns: Column[]): [Schema, Spec] {
    if (target.overwritePartitions && !target.partitionBy?.length)
      throw new SluiceError(
        'invalid_option',
        'The export has no partitions to replace.',
        advice`Give ${option('partition-by')}, or use ${option('overwrite')}.`,
      );
    const schema = firstSchema(columns);
    return [schema, firstSpec(target.partitionBy, schema)];
  }

  /** A catalog refuses to stage a table that another writer has just made. An append can go on with that one. */
  async function stage(columns: Column[]): Promise<Table> {
    try {
      return await keeper.stage(...firstLayout(columns));
    } catch (error) {
      if (detailsOf(error).status !== 409) throw error;
      const made = target.append && !cursor ? await keeper.load() : undefined;
      if (!made) throw lostRace(url, 'created');
      return made;
    }
  }

  /** For Check, which stages no table. */
  function likelyPlan(columns: Column[]): Pick<TablePlan, 'fields' | 'partition'> {
    if (found) return planTable(found, columns, target, url);
    const [schema, spec] = firstLayout(columns);
    return { fields: schema.fields, partition: bindSpec(spec, schema, schema.fields, url) };
  }

  async function write(source: Source): Promise<JobResult> {
    const { columns } = source.description;
    const base = found ?? (await stage(columns));
    const plan = planTable(base, columns, target, url);
    const destination = held.adopt(tableDestination(keeper, base, plan, target, context), (each) => each.discard());
    const iceberg = {
      fieldIds: depthFirst(plan.fields).map(({ id }) => id),
      schema: JSON.stringify({ ...plan.schema, fields: plan.fields }),
    };
    const result = await writeFiles(asFields(source, plan.fields), destination, { ...ofFiles, iceberg }, context);
    return { ...result, lakeTable: url, snapshot: destination.snapshot };
  }

  return {
    layout,
    wants: { layout, cursor },
    assertTakes: (_, columns) => void likelyPlan(columns),
    checkValues(source, onFault) {
      const { fields, partition } = likelyPlan(source.description.columns);
      return checkFields(source, fields, partitioner(partition).nameOf, onFault);
    },
    write,
    [Symbol.asyncDispose]: () => held.disposeAsync(),
  };
}

/** An Iceberg table, in a folder or in a REST catalog. */
export function icebergSink(job: SinkJob<FileTarget>, context: TransferContext): Sink {
  return outputSink(job, context, (output) => openTable(output, job.check, context));
}
