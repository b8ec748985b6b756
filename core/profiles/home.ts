import { join, resolve } from 'node:path';
import { inAccountHome } from '../stores/account.ts';

/** Where the system keeps a program's data. */
function usualHome(): string | undefined {
  const { LOCALAPPDATA, XDG_DATA_HOME } = process.env;
  if (process.platform === 'darwin') return inAccountHome('Library', 'Application Support', 'sluice');
  const isWindows = process.platform === 'win32';
  const data = isWindows
    ? LOCALAPPDATA || inAccountHome('AppData', 'Local')
    : XDG_DATA_HOME || inAccountHome('.local', 'share');
  return data && join(data, 'sluice', isWindows ? 'Data' : '');
}

/** The folder for settings, saved connections, history, the journal and the playground. An account may have none. */
export function sluiceHome(): string | undefined {
  const home = process.env.SLUICE_HOME || usualHome();
  return home && resolve(home);
}

/** Where compiled code is kept, by Node.js and by Sluice's launcher. */
export function compileCacheFolder(): string | undefined {
  const home = sluiceHome();
  return process.env.NODE_COMPILE_CACHE || (home && join(home, 'compile-cache'));
}
