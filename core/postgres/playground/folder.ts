import { existsSync, mkdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import writeFileAtomic from 'write-file-atomic';
import { SluiceError } from '../../model/errors.ts';

/** Raised when the folder's layout changes, or PGlite moves to a PostgreSQL that cannot open the old data. */
const VERSION = 1;

export function playgroundFolder(home: string): string {
  return join(home, 'playground');
}

const markerOf = (folder: string): string => join(folder, 'playground.json');

function readMarker(folder: string): { version?: unknown; ready?: unknown } | undefined {
  if (!existsSync(markerOf(folder))) return undefined;
  try {
    return { ...JSON.parse(readFileSync(markerOf(folder), 'utf8')) };
  } catch {
    return {};
  }
}

export function assertOpenable(folder: string): void {
  const marker = readMarker(folder);
  if (marker === undefined || marker.version === VERSION) return;
  throw new SluiceError(
    'invalid_job',
    `The playground in ${folder} is damaged, or was made by another release of Sluice.`,
    'Open it with that release, or move the folder away to start an empty playground.',
  );
}

/** Opens the data folder with `open`. One whose creation was cut short holds nothing of the user's, and is made again. */
export async function openDataFolder<T>(folder: string, open: (data: string) => Promise<T>): Promise<T> {
  const data = join(folder, 'data');
  const mark = (ready: boolean): void =>
    writeFileAtomic.sync(markerOf(folder), JSON.stringify({ version: VERSION, ready }));
  if (readMarker(folder)?.ready === false) rmSync(data, { recursive: true, force: true });
  if (existsSync(data)) return open(data);
  mark(false);
  mkdirSync(data);
  const opened = await open(data);
  mark(true);
  return opened;
}
