import { mkdir, stat } from 'node:fs/promises';
import { homedir } from 'node:os';
import { sep } from 'node:path';
import pRetry from 'p-retry';
import { codeOf, messageOf, SluiceError } from '../model/errors.ts';
import { notFound } from './store.ts';

function pathOfUrl(url: string): string {
  const path = /^file:\/\/(?:localhost)?(\/.*)$/is.exec(url)?.[1];
  if (path === undefined) {
    const hint = 'Write file:///folder/name with three slashes, or give a plain path.';
    throw new SluiceError('invalid_location', `${url} is not an absolute path.`, hint);
  }
  // Not `fileURLToPath`: here `?` is a wildcard, and `#` or a lone `%` is part of a name.
  const decoded = path.replace(/(%[\da-f]{2})+/gi, (escapes) =>
    Buffer.from(escapes.replaceAll('%', ''), 'hex').toString(),
  );
  return sep === '\\' ? decoded.replace(/^\/(?=[a-z]:)/i, '') : decoded;
}

/** The path that a local location names, with `/` between its names on every system. */
export function localPathOf(location: string): string {
  if (location.includes('\0')) {
    const hint = 'Check how the path was put together.';
    throw new SluiceError('invalid_location', 'The path holds a NUL character.', hint);
  }
  const path = /^file:\/\//i.test(location) ? pathOfUrl(location) : location.replace(/^~(?=$|[/\\])/, homedir);
  return path.replaceAll(sep, '/');
}

/** For `catch`: a missing path gives undefined. */
export function unlessAbsent(error: unknown): undefined {
  if (!['ENOENT', 'ENOTDIR', 'ENAMETOOLONG'].includes(codeOf(error) ?? '')) throw error;
}

/** About ten seconds in all. */
const WHILE_HELD = { retries: 14, minTimeout: 25, maxTimeout: 1000 };

/** On Windows a virus scanner or an indexer opens a file as soon as it is closed, and holds it for a moment. */
export function onceReleased<T>(work: () => Promise<T>): Promise<T> {
  const held = process.platform === 'win32' ? ['EBUSY', 'EPERM', 'EACCES'] : ['EBUSY'];
  return pRetry(work, { ...WHILE_HELD, shouldRetry: ({ error }) => held.includes(codeOf(error) ?? '') });
}

/** Makes a folder and its parents, unless it is there: Windows refuses to make a drive's root even then. */
export async function makeFolder(path: string, mode?: number): Promise<void> {
  if (!(await stat(path).catch(unlessAbsent))) await mkdir(path, { recursive: true, mode });
}

/** Gives a failure of the file system its code and hint. */
export function fileSystemError(error: unknown, path: string): unknown {
  if (!(error instanceof Error && 'syscall' in error)) return error;
  const details = { file: path };
  switch (codeOf(error)) {
    case 'ENOENT':
      return notFound(path);
    case 'EACCES':
    case 'EPERM':
    case 'EROFS':
    case 'EBUSY':
      return new SluiceError(
        'access_denied',
        `The file system refused access to ${path} (${codeOf(error)}).`,
        'Check the permissions of the file and its folder, and that no other program holds it open.',
        details,
      );
    case 'ENOSPC':
    case 'EDQUOT':
      return new SluiceError('disk_full', `There is no room left for ${path}.`, 'Free some space.', details);
    default:
      return new SluiceError('store_failed', `${path}: ${messageOf(error)}`, 'Check the path and its disk.', details);
  }
}

export async function onDisk<T>(path: string, work: () => Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (error) {
    throw fileSystemError(error, path);
  }
}
