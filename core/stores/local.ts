import { createReadStream, createWriteStream, type Stats } from 'node:fs';
import { open, rm, rmdir, stat } from 'node:fs/promises';
import { basename, dirname, join, resolve } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { cached } from '../model/cached.ts';
import type { TaskContext } from '../model/context.ts';
import { SluiceError } from '../model/errors.ts';
import { localDraft } from './local-draft.ts';
import { listFolder, scanFolder } from './local-folder.ts';
import { fileSystemError, localPathOf, onDisk, unlessAbsent } from './local-path.ts';
import { scratchPath } from './scratch.ts';
import type { Found, Store, StoredFile } from './store.ts';
import { sourceChanged } from './store-errors.ts';

const CHUNK_BYTES = 1 << 20;

function pinned(path: string, found: Stats): StoredFile {
  function assertSame(now: Stats | undefined): void {
    if (now?.size !== found.size || now.mtimeMs !== found.mtimeMs || now.ino !== found.ino) throw sourceChanged(path);
  }
  const assertUnchanged = async (): Promise<void> => assertSame(await stat(path).catch(unlessAbsent));

  async function read(start: number, end: number): Promise<Buffer> {
    const bytes = Buffer.allocUnsafe(Math.max(0, Math.min(end, found.size) - start));
    const handle = await open(path).catch(unlessAbsent);
    if (!handle) throw sourceChanged(path);
    try {
      for (let filled = 0; filled < bytes.length; ) {
        const { bytesRead } = await handle.read(
          bytes,
          filled,
          Math.min(bytes.length - filled, 1 << 30),
          start + filled,
        );
        if (bytesRead === 0) throw sourceChanged(path);
        filled += bytesRead;
      }
      assertSame(await handle.stat());
      return bytes;
    } finally {
      await handle.close();
    }
  }

  async function* stream(): AsyncIterable<Buffer> {
    try {
      await assertUnchanged();
      if (found.size > 0) yield* createReadStream(path, { highWaterMark: CHUNK_BYTES, end: found.size - 1 });
      await assertUnchanged();
    } catch (error) {
      throw fileSystemError(error, path);
    }
  }

  return {
    url: path,
    localPath: path,
    size: found.size,
    read: (start, end) => onDisk(path, () => read(start, end)),
    stream,
    assertUnchanged,
  };
}

/** A regular file of this computer, pinned as it is now. */
export function localFile(path: string): Promise<StoredFile> {
  return onDisk(path, async () => pinned(resolve(path), await stat(path)));
}

/** Keeps bytes that can be read only once in a scratch file, which can be read at will. */
export async function spool(url: string, bytes: AsyncIterable<Buffer>, context: TaskContext): Promise<StoredFile> {
  const path = await scratchPath(context);
  await pipeline(bytes, createWriteStream(path, { mode: 0o600 }), { signal: context.signal });
  return { ...(await localFile(path)), url };
}

/** By task, which its signal stands for: a pipe gives its bytes once, however often the task opens it. */
const spooledPipes = new WeakMap<AbortSignal, Map<string, Promise<StoredFile>>>();

function spoolPipe(url: string, bytes: () => AsyncIterable<Buffer>, context: TaskContext): Promise<StoredFile> {
  const pipes = cached(spooledPipes, context.signal, () => new Map());
  return cached(pipes, url, () => spool(url, bytes(), context));
}

async function statPath(path: string, context: TaskContext): Promise<StoredFile | undefined> {
  if (path === '-' || path === '/dev/stdin') return spoolPipe('-', () => process.stdin, context);
  const found = await stat(path).catch(unlessAbsent);
  if (!found || found.isDirectory()) return undefined;
  if (found.isFile()) return pinned(resolve(path), found);
  if (found.isFIFO()) return spoolPipe(path, () => createReadStream(path), context);
  throw new SluiceError('invalid_location', `${path} is a device, not a file.`, 'Name a file, a folder or a pipe.');
}

/** Removes a file, and the `key=value` folders that this leaves empty. */
async function removePath(path: string): Promise<void> {
  await rm(path, { force: true });
  for (let folder = dirname(path); basename(folder).includes('='); folder = dirname(folder)) {
    await rmdir(folder).catch(() => undefined);
  }
}

export function localStore(context: TaskContext): Store {
  const at = <T>(location: string, work: (path: string) => Promise<T>): Promise<T> =>
    onDisk(location, () => work(localPathOf(location)));
  return {
    list: (location, cursor) => at(location, (path) => listFolder(resolve(path), cursor)),
    async *scan(folder, { deep }): AsyncIterable<Found> {
      const root = resolve(localPathOf(folder));
      for await (const { path, isFolder } of scanFolder(root, deep)) {
        yield { path, open: isFolder ? undefined : () => localFile(join(root, path)) };
      }
    },
    stat: (location) => at(location, (path) => statPath(path, context)),
    draft: (location, { overwrite }) => at(location, (path) => localDraft(path, overwrite, context)),
    remove: (location) => at(location, removePath),
  };
}
