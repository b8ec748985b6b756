import { access, constants, readFile } from 'node:fs/promises';
import { dirname, resolve } from 'node:path';
import writeFileAtomic from 'write-file-atomic';
import { isUrl } from '../../model/address.ts';
import { advice, option } from '../../model/advice.ts';
import { messageOf, reportOf, SluiceError } from '../../model/errors.ts';
import type { JobSpec, TargetAddresses } from '../../model/job-spec.ts';
import type { JobResult } from '../../model/result.ts';
import { Review } from '../../model/review.ts';
import type { ReportRewriter, TransferContext } from '../../postgres/transfer-context.ts';
import { localPathOf, makeFolder, onDisk, unlessAbsent } from '../../stores/local-path.ts';
import { type Outcome, reportPage } from './content.ts';
import { hidesValues } from './hiding.ts';
import { MARK, printHtml, printMarkdown } from './page.ts';

/** Stops before the job does any work if its report could not be written, or would take the place of another file. */
async function pathOfReport(location: string, { target }: JobSpec): Promise<string> {
  const hint = advice`Give ${option('report')} a path such as review.html or review.md.`;
  const refuse = (problem: string): SluiceError => new SluiceError('invalid_option', `The report ${problem}.`, hint);
  if (isUrl(location) && !/^file:/i.test(location)) throw refuse('is written on this computer, and not to a URL');
  if (!/\.(html?|md)$/i.test(location)) throw refuse('needs a name that ends in .html or .md');
  const path = resolve(localPathOf(location));
  const { location: written, rejects }: TargetAddresses = target;
  if ([written, rejects].some((other) => other && resolve(localPathOf(other)) === path))
    throw refuse('has the name of a file that the job writes');
  await onDisk(path, async () => {
    const earlier = await readFile(path).catch(unlessAbsent);
    if (earlier?.length && !earlier.subarray(0, 100).includes(MARK))
      throw new SluiceError('target_exists', `${path} exists, and is not a report of Sluice's.`, hint);
    await makeFolder(dirname(path));
    await access(dirname(path), constants.W_OK);
  });
  return path;
}

/** Runs a job and writes its report, also when it fails. A job that has committed does not fail for want of its report. */
export async function runWithReport<Context extends TransferContext>(
  spec: JobSpec,
  location: string,
  context: Context,
  run: (context: Context) => Promise<JobResult>,
): Promise<JobResult> {
  const path = await pathOfReport(location, spec);
  const { source } = spec;
  // A query may be slow or may change rows, so it is not run once more for its examples.
  const isQuery = source.kind === 'query' || (source.kind === 'database' && source.query !== undefined);
  const review = new Review(!isQuery && !hidesValues(spec));
  const print = /\.md$/i.test(path) ? printMarkdown : printHtml;
  const write = (outcome: Outcome): Promise<void> =>
    writeFileAtomic(path, print(reportPage(spec, review.tables, outcome), context.redact));
  const unwritten = (error: unknown): string => `The report ${path} could not be written: ${messageOf(error)}`;
  const warn = (error: unknown): void => context.log({ level: 'warn', origin: 'job', message: unwritten(error) });

  const result = await run({ ...context, review }).catch(async (error: unknown) => {
    context.onReport?.(path, undefined);
    await write({ error: reportOf(context.signal.reason ?? error) }).catch(warn);
    throw error;
  });
  const isPending = context.session?.status === 'T' && !spec.check && spec.target.kind !== 'files';
  const rewrite: ReportRewriter = (uncommitted) => write({ result, uncommitted }).catch(warn);
  context.onReport?.(path, isPending ? rewrite : undefined);
  return write({ result, uncommitted: isPending ? 'pending' : undefined }).then(
    () => ({ ...result, report: path }),
    (error: unknown) => ({ ...result, notes: [...(result.notes ?? []), unwritten(error)] }),
  );
}
