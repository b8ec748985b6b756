import { stat } from 'node:fs/promises';
import { type Block, countingRows } from '../../codec/block.ts';
import type { EngineContext } from '../../engine/engine.ts';
import { prefersEngine } from '../../engine/local/native-package.ts';
import { writtenDialect } from '../../formats/delimited/dialect.ts';
import { writeFile } from '../../formats/registry.ts';
import type { Source, Wants } from '../../formats/source.ts';
import { partitionKey } from '../../mapping/partition-keys.ts';
import { conversionKinds } from '../../mapping/target-kinds.ts';
import { type Advice, sumNotes } from '../../model/advice.ts';
import type { Column } from '../../model/column.ts';
import { codeOf, SluiceError } from '../../model/errors.ts';
import { extendsFolder } from '../../model/job-options.ts';
import type { FileTarget } from '../../model/job-spec.ts';
import type { JobResult } from '../../model/result.ts';
import type { TransferContext } from '../../postgres/transfer-context.ts';
import { type BlockSink, type Sink, type SinkJob, withProgress } from '../sink.ts';
import { assertOneWayToWrite, extending } from './additions.ts';
import { exportIn, openFolder, overwriteNotes } from './folder.ts';
import { accessFolder } from './folder-access.ts';
import { openOneFile } from './one-file.ts';
import { mostOpenFiles } from './open-files.ts';
import { type DraftWriter, type FileDestination, type Output, outputOf } from './output.ts';

/** A sink that writes files, which `open` claims a place for. */
export function outputSink(
  job: SinkJob<FileTarget>,
  context: TransferContext,
  open: (output: Output) => Promise<BlockSink>,
): Sink {
  assertOneWayToWrite(job.target);
  const output = outputOf(job, context);
  return {
    wants: wantsOf(output),
    connects: false,
    likelyKinds: async () => (description) => conversionKinds(description, output.layout),
    open: () => open(output),
  };
}

/** One file, or a folder of them, in any format that Sluice writes. */
export function filesSink(job: SinkJob<FileTarget>, context: TransferContext): Sink {
  return outputSink(job, context, async (output) => {
    const notes = await overwriteNotes(output, context);
    return { ...(await openOutput(output, job.check, context)), notes };
  });
}

export function wantsOf({ layout, format, target, timezone, verify }: Output): Wants & Pick<Output, 'layout'> {
  // Verify and partitioning look at values.
  const takesLines = format.delimited && !verify && !target.partitionBy?.length;
  const lines = takesLines ? writtenDialect({ format: format.name, target, timezone }) : undefined;
  return { layout, lines, where: target.where };
}

export function startEngine({ format: { engineWrites } }: Output, context: EngineContext): void {
  // The engine starts while the source opens. A failure shows when it is used.
  if (engineWrites === 'ifPreferred' ? prefersEngine(context) : engineWrites) context.engine().catch(() => {});
}

/** Claims the location, unless the job only checks. Either way, a folder that is added to has its say in the columns and the rows. */
export async function openOutput(output: Output, check: boolean, context: EngineContext): Promise<BlockSink> {
  const { target } = output;
  if (!check) startEngine(output, context);
  const folder = output.several && (!check || extendsFolder(target)) ? await accessFolder(output, context) : undefined;
  const found = folder && (await exportIn(folder, target));
  const earlier =
    folder && found && extendsFolder(target) ? await extending(folder, found, output, context) : undefined;
  let destination = check ? undefined : folder ? openFolder(folder, found, output) : await openOneFile(output, context);
  const layout = { ...output.layout, fixed: earlier?.fixed };

  function assertTakes(columns: Column[]): Advice[] {
    for (const key of target.partitionBy ?? []) partitionKey(columns, key);
    return earlier?.assertTakes(columns) ?? [];
  }
  async function reset(): Promise<void> {
    await destination!.discard();
    destination = await openOneFile(output, context);
  }
  return {
    layout,
    // A folder's files are published one by one, and standard output may be written as the rows come.
    reset: folder || target.location === '-' ? undefined : reset,
    wants: {
      layout,
      cursor: target.cursor === undefined ? undefined : { column: target.cursor, place: earlier?.place },
    },
    assertTakes: (_, columns) => void assertTakes(columns),
    async write(source) {
      const added = assertTakes(source.description.columns);
      const result = await writeFiles(source, destination!, output, context);
      return { ...result, notes: sumNotes(result.rows > 0 ? added : [], result.notes) };
    },
    [Symbol.asyncDispose]: async () => destination?.discard(),
  };
}

/** Fills the destination with the source's rows, verifies them if the job asks for it, and publishes them. */
export function writeFiles(
  source: Source,
  destination: FileDestination,
  output: Output,
  context: EngineContext,
): Promise<JobResult> {
  return write(source, destination, output, context).catch((error: unknown) => {
    // After a cancel, every stage fails in a way of its own. But one that may have published must say so.
    if (codeOf(error) !== 'commit_unknown') context.signal.throwIfAborted();
    throw error;
  });
}

async function write(
  source: Source,
  destination: FileDestination,
  output: Output,
  context: EngineContext,
): Promise<JobResult> {
  const { columns } = source.description;
  const verifier = output.verify ? (await import('./verify.ts')).verifierFor(columns, output, context) : undefined;
  const request = {
    format: output.format.name,
    compression: output.compression,
    columns,
    target: output.target,
    timezone: output.timezone,
    iceberg: output.iceberg,
  };
  const writer: DraftWriter = {
    request,
    mostOpen: await mostOpenFiles(request, output, context),
    async write(path, blocks) {
      const tally = { rows: 0 };
      await writeFile({ ...request, blocks: countingRows(blocks, tally), path }, context);
      return { ...tally, bytes: (await stat(path)).size };
    },
    accept: async (path) => verifier?.readBack(path),
  };
  const read = { rows: 0 };
  const blocks = withProgress(source, read, context);
  // The server gets to work while the engine is still starting.
  const first = await blocks.next();
  async function* all(): AsyncGenerator<Block> {
    if (!first.done) yield first.value;
    yield* blocks;
  }
  // A writer that failed leaves the source open. Closing it is not waited for, as it may be waiting for a row.
  const files = await destination.fill(all(), writer).finally(() => void blocks.return(undefined).catch(() => {}));
  const total = (field: 'rows' | 'bytes'): number => files.reduce((sum, file) => sum + file[field], 0);
  const rows = total('rows');
  if (rows !== read.rows) {
    const message = `${read.rows} rows were read but ${rows} written.`;
    throw new SluiceError('verify_failed', message, 'The target is as it was. Run the job again.');
  }
  await verifier?.compareWith(source);
  await output.turn;
  context.signal.throwIfAborted();
  context.progress({ stage: 'publishing' });
  await destination.publish(source.place);
  const verified = output.verify || undefined;
  return { rows, read: rows, files, bytes: total('bytes'), verified, notes: destination.notes };
}
