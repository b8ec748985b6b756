import { readFile } from 'node:fs/promises';
import { packageFile } from '../model/programs.ts';

export async function appVersion(): Promise<string> {
  return JSON.parse(await readFile(packageFile('package.json'), 'utf8')).version;
}
