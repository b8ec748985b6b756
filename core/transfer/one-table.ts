import { sumNotes } from '../model/advice.ts';
import type { Job } from '../model/job.ts';
import { checkReadOptions } from '../model/job-options.ts';
import type { JobResult } from '../model/result.ts';
import { assertNoDrift } from '../model/saved-source.ts';
import type { TransferContext } from '../postgres/transfer-context.ts';
import { sinkFor } from '../sinks/open.ts';
import type { SharedLoad } from '../sinks/postgres/shared-load.ts';
import { StartOver } from '../sinks/sink.ts';
import { type SourceOpener, sourceFor, whileOpen } from '../sources/open.ts';
import { sweepStores } from '../stores/sweep.ts';
import { deliver } from './deliver.ts';
import { columnsToExpect } from './saving.ts';

/** What a job of several tables gives the transfer of one. */
interface Surroundings {
  source?: SourceOpener;
  shared?: SharedLoad;
  swept?: Promise<void>;
}

/** Joins a job's source to its sink, whatever their kinds. */
async function transfer(job: Job, context: TransferContext, { shared, ...given }: Surroundings): Promise<JobResult> {
  const { target, mapping, check, verify } = job;
  const source = given.source ?? sourceFor(job.source, context);
  const sink = await sinkFor({ target, mapping, check, verify, source: source.traits, shared }, context);
  const widens = job.expectedColumns && (await import('../mapping/import/widening.ts')).isWidening;
  if (job.expectedColumns && source.declaredColumns) assertNoDrift(job, await source.declaredColumns(), widens);

  // What a killed job left may be in the way of a sink that opens first. Any other need not wait for the sweep.
  const swept = given.swept ?? sweepStores(context);
  if (!sink.connects) await swept;
  await using held = new AsyncDisposableStack();
  const claimed = sink.connects ? undefined : held.use(await sink.open());
  const chosen =
    claimed?.fileRecord &&
    (await (await import('./new-files.ts')).chooseNewFiles(source.dropFolder!, claimed.fileRecord, check, context));
  if (chosen?.files.length === 0) return { ...claimed!.idleResult!(), filesRead: [], notes: chosen.notes };
  return await whileOpen(
    source.open({ ...sink.wants, ...claimed?.wants, mapping, files: chosen?.files }),
    async (opening) => {
      // The engine starts while the job plans. A failure shows when it is used.
      opening.then(({ usesEngine }) => (usesEngine ? context.engine() : undefined)).catch(() => {});
      const writer = claimed ?? held.use(await sink.open());
      const opened = await opening;
      const ignored = checkReadOptions(job, opened.description.format, context.typedOptions);
      const isQuietDay = chosen && opened.description.columns.length === 0;
      if (!source.declaredColumns && !isQuietDay) assertNoDrift(job, columnsToExpect(opened.description), widens);
      const result = await deliver(opened, writer, check, context);
      await swept;
      const filesRead = opened.description.files.map(({ url, bytes }) => ({ url, bytes }));
      return {
        ...result,
        ...(filesRead.length > 0 && { filesRead }),
        notes: sumNotes(ignored, chosen?.notes, result.notes),
      };
    },
  );
}

export async function transferTable(
  job: Job,
  context: TransferContext,
  surroundings: Surroundings = {},
): Promise<JobResult> {
  const reviewed = context.review?.tables.length ?? 0;
  for (;;) {
    try {
      return await transfer(job, context, surroundings);
    } catch (error) {
      if (!(error instanceof StartOver)) throw error;
      context.review?.tables.splice(reviewed);
    }
  }
}
