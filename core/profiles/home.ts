import { join, resolve } from 'node:path';
import envPaths from 'env-paths';

/** The folder for settings, saved connections, history, the journal and the playground. */
export function sluiceHome(): string {
  return resolve(process.env.SLUICE_HOME || envPaths('sluice', { suffix: '' }).data);
}

/** Where compiled code is kept, by Node.js and by Sluice's launcher. */
export function compileCacheFolder(): string {
  return process.env.NODE_COMPILE_CACHE || join(sluiceHome(), 'compile-cache');
}
