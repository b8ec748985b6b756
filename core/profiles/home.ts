import { resolve } from 'node:path';
import envPaths from 'env-paths';

/** The folder for settings, saved connections, history, the journal and the playground. */
export function sluiceHome(): string {
  return resolve(process.env.SLUICE_HOME || envPaths('sluice', { suffix: '' }).data);
}
