import { readdir, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { SluiceError } from '../model/errors.ts';
import type { JobSpec } from '../model/job.ts';
import { withoutSecrets } from '../model/job-secrets.ts';
import { onDisk } from '../stores/local-path.ts';
import { readJobFile } from './job-file.ts';

/** What some file system refuses in a name, and the sign that escapes it. */
const UNSAFE = /[\p{Cc}<>:"/\\|?*%]|^\./gu;

export function savedJobPath(home: string, name: string): string {
  if (name.trim() === '') throw new SluiceError('invalid_option', 'A saved job needs a name.', 'Enter one.');
  const escaped = name.replace(UNSAFE, (sign) => `%${sign.charCodeAt(0).toString(16).padStart(2, '0')}`);
  return join(home, 'jobs', `${escaped}.sluice`);
}

/** The one job of a file, fit to be shown. */
export async function openJob(path: string): Promise<JobSpec> {
  const [spec, ...others] = await readJobFile(path);
  if (spec && others.length === 0) return withoutSecrets(spec);
  throw new SluiceError('unsupported', `${path} holds several jobs.`, 'Run them with `sluice run`.');
}

/** The jobs that were saved in the window. A file that cannot be opened is passed over. */
export async function listSavedJobs(home: string): Promise<{ name: string; path: string; spec: JobSpec }[]> {
  const files = await readdir(join(home, 'jobs')).catch(() => []);
  const opening = files.sort().flatMap((file) => {
    const name = /^(.+)\.sluice$/s
      .exec(file)?.[1]
      ?.replace(/%([\da-f]{2})/g, (_, hex) => String.fromCharCode(Number(`0x${hex}`)));
    const path = join(home, 'jobs', file);
    return name ? [openJob(path).then((spec) => ({ name, path, spec }))] : [];
  });
  return (await Promise.allSettled(opening)).flatMap((job) => (job.status === 'fulfilled' ? [job.value] : []));
}

export function removeSavedJob(home: string, name: string): Promise<void> {
  const path = savedJobPath(home, name);
  return onDisk(path, () => rm(path));
}
