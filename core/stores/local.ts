import fs, { constants, createReadStream, createWriteStream, type Stats } from 'node:fs';
import {
  access,
  chmod,
  link,
  mkdir,
  open,
  readdir,
  realpath,
  rename,
  rm,
  rmdir,
  stat,
  writeFile,
} from 'node:fs/promises';
import { basename, dirname, join, resolve } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { promisify } from 'node:util';
import { cached } from '../model/cached.ts';
import type { TaskContext } from '../model/context.ts';
import { codeOf, SluiceError } from '../model/errors.ts';
import type { Entry, Listing } from '../model/listing.ts';
import { recordLeftover } from './journal.ts';
import { fileSystemError, localPathOf, makeFolder, onceReleased, onDisk, unlessAbsent } from './local-path.ts';
import { naturalOrder } from './location.ts';
import {
  type FileDraft,
  type ScanEntry,
  type Store,
  type StoredFile,
  type StoreOptions,
  sourceChanged,
  targetExists,
  targetIsFolder,
} from './store.ts';

const CHUNK_BYTES = 1 << 20;
const PAGE_SIZE = 1000;

export default function localStore(_: StoreOptions, context: TaskContext): Store {
  const at = <T>(location: string, work: (path: string) => Promise<T>): Promise<T> =>
    onDisk(location, () => work(localPathOf(location)));
  return {
    list: (location, cursor) => at(location, (path) => listFolder(resolve(path), cursor)),
    async *scan(folder, { deep }): AsyncIterable<ScanEntry> {
      const root = resolve(localPathOf(folder));
      for await (const { path, isFolder } of scanFolder(root, deep)) {
        yield { path, open: isFolder ? undefined : () => localFile(join(root, path)) };
      }
    },
    stat: (location) => at(location, (path) => statPath(path, context)),
    draft: (location, { overwrite }) => at(location, (path) => localDraft(path, overwrite, context)),
    createsExclusively: async () => true,
    remove: (location) => at(location, removePath),
  };
}

/** A new name for a temporary file, which goes when the task ends. */
export async function scratchPath(context: TaskContext): Promise<string> {
  return join(await context.scratch(), crypto.randomUUID());
}

/** A draft for a target that cannot be renamed into place: it is written in scratch, then sent. */
export async function scratchDraft(send: (path: string) => Promise<void>, context: TaskContext): Promise<FileDraft> {
  const path = await scratchPath(context);
  const discard = (): Promise<void> => rm(path, { force: true });
  return { path, publish: () => send(path).then(discard), discard };
}

// Each asynchronous call costs more than a small file's bytes do, so only those that may wait for the disk are.
const openDescriptor = promisify(fs.open);
const readDescriptor = promisify(fs.read);

function pinned(path: string, found: Stats): StoredFile {
  function assertSame(now: Stats | undefined): void {
    if (now?.size !== found.size || now.mtimeMs !== found.mtimeMs || now.ino !== found.ino) throw sourceChanged(path);
  }
  const assertUnchanged = async (): Promise<void> => assertSame(await stat(path).catch(unlessAbsent));

  async function read(start: number, end: number): Promise<Buffer> {
    const bytes = Buffer.allocUnsafe(Math.max(0, Math.min(end, found.size) - start));
    const descriptor = await openDescriptor(path, 'r').catch(unlessAbsent);
    if (descriptor === undefined) throw sourceChanged(path);
    try {
      for (let filled = 0; filled < bytes.length; ) {
        const size = Math.min(bytes.length - filled, 1 << 30);
        const { bytesRead } = await readDescriptor(descriptor, bytes, filled, size, start + filled);
        if (bytesRead === 0) throw sourceChanged(path);
        filled += bytesRead;
      }
      assertSame(fs.fstatSync(descriptor));
      return bytes;
    } finally {
      fs.closeSync(descriptor);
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
    modified: Math.round(found.mtimeMs),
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
  return { ...(await localFile(path)), url, modified: undefined };
}

/** By task, which its `scratch` stands for: a pipe gives its bytes once, however often the task opens it. */
const spooledPipes = new WeakMap<TaskContext['scratch'], Map<string, Promise<StoredFile>>>();

async function statPath(path: string, context: TaskContext): Promise<StoredFile | undefined> {
  const pipes = cached(spooledPipes, context.scratch, () => new Map());
  if (path === '-' || path === '/dev/stdin') return cached(pipes, '-', () => spool('-', process.stdin, context));
  const found = await stat(path).catch(unlessAbsent);
  if (!found || found.isDirectory()) return undefined;
  if (found.isFile()) return pinned(resolve(path), found);
  if (found.isFIFO()) return cached(pipes, path, () => spool(path, createReadStream(path), context));
  throw new SluiceError('invalid_location', `${path} is a device, not a file.`, 'Name a file, a folder or a pipe.');
}

interface Child {
  path: string;
  isFolder: boolean;
}

/** A folder's files and folders, without devices and pipes. */
async function childrenOf(folder: string): Promise<Child[]> {
  const children = (await readdir(folder, { withFileTypes: true })).map(async (entry): Promise<Child[]> => {
    // A broken link counts as a file, so that a job which would read it says that it is missing.
    const target = entry.isSymbolicLink() ? await stat(join(folder, entry.name)).catch(() => undefined) : entry;
    const isFolder = target?.isDirectory() ?? false;
    return isFolder || !target || target.isFile() ? [{ path: entry.name, isFolder }] : [];
  });
  return (await Promise.all(children)).flat();
}

/** A deep scan follows links, but enters no folder twice and none whose name begins with a dot. */
async function* scanFolder(folder: string, deep: boolean, seen = new Set<string>()): AsyncIterable<Child> {
  const real = await onDisk(folder, () => realpath(folder).catch(unlessAbsent));
  if (real === undefined || seen.has(real)) return;
  seen.add(real);
  for (const child of (await onDisk(folder, () => childrenOf(folder).catch(unlessAbsent))) ?? []) {
    if (!deep || !child.isFolder) yield child;
    else if (!child.path.startsWith('.')) {
      for await (const { path } of scanFolder(join(folder, child.path), deep, seen)) {
        yield { path: `${child.path}/${path}`, isFolder: false };
      }
    }
  }
}

function breadcrumbsOf(path: string): Listing['breadcrumbs'] {
  const parent = dirname(path);
  return parent === path
    ? [{ name: path, url: path }]
    : [...breadcrumbsOf(parent), { name: basename(path), url: path }];
}

async function entryOf(folder: string, { path: name, isFolder }: Child): Promise<Entry> {
  const url = join(folder, name);
  const found = await stat(url).catch(() => undefined);
  const modified = found && Math.round(found.mtimeMs);
  return isFolder ? { kind: 'folder', name, url, modified } : { kind: 'file', name, url, modified, bytes: found?.size };
}

/** Kept so that paging through a large folder reads and sorts it once. */
let paged: { folder: string; children: Child[] } | undefined;

async function listFolder(folder: string, cursor: string | undefined): Promise<Listing> {
  if ((await stat(folder)).isFile()) {
    const entry = await entryOf(dirname(folder), { path: basename(folder), isFolder: false });
    return { url: folder, entries: [entry], breadcrumbs: breadcrumbsOf(folder) };
  }
  const children =
    (cursor && paged?.folder === folder && paged.children) ||
    (await childrenOf(folder))
      .filter(({ path }) => !path.startsWith('.'))
      .sort((left, right) => Number(right.isFolder) - Number(left.isFolder) || naturalOrder(left.path, right.path));
  const start = Number(cursor ?? 0);
  const end = start + PAGE_SIZE;
  if (end < children.length) paged = { folder, children };
  return {
    url: folder,
    entries: await Promise.all(children.slice(start, end).map((child) => entryOf(folder, child))),
    breadcrumbs: breadcrumbsOf(folder),
    cursor: end < children.length ? String(end) : undefined,
  };
}

async function nearestFolder(path: string): Promise<string> {
  const parent = dirname(path);
  const found = await (parent === path ? stat(parent) : stat(parent).catch(unlessAbsent));
  if (!found) return nearestFolder(parent);
  if (found.isDirectory()) return parent;
  throw new SluiceError('invalid_location', `${parent} is a file, not a folder.`, 'Choose another place to write.');
}

/** The old file is given up only once the new one is on the disk, and its permissions carry over. */
async function replace(draft: string, target: string): Promise<void> {
  const old = await stat(target).catch(unlessAbsent);
  if (old) {
    const handle = await onceReleased(() => open(draft, 'r+'));
    await handle.datasync().finally(() => handle.close());
    await chmod(draft, old.mode);
  }
  await onceReleased(() => rename(draft, target));
}

/** A hard link fails if the name is taken. On a file system without links, an empty file claims the name. */
async function create(draft: string, target: string): Promise<void> {
  try {
    await link(draft, target).catch(async (error: unknown) => {
      if (codeOf(error) === 'EEXIST' || codeOf(error) === 'ENOENT') throw error;
      await writeFile(target, '', { flag: 'wx' });
      await onceReleased(() => rename(draft, target)).catch((failure: unknown) =>
        rm(target).then(() => Promise.reject(failure)),
      );
    });
  } catch (error) {
    throw codeOf(error) === 'EEXIST' ? targetExists(target) : error;
  }
}

/** A reader that has had enough, as `head` has, is no failure. */
function unlessPipeClosed(error: unknown): void {
  if (codeOf(error) !== 'EPIPE') throw error;
}

async function toStandardOutput(path: string): Promise<void> {
  const written = (chunk: Buffer): Promise<Error | null | undefined> =>
    new Promise((done) => process.stdout.write(chunk, done));
  process.stdout.on('error', () => undefined);
  for await (const chunk of createReadStream(path, { highWaterMark: CHUNK_BYTES })) {
    const error = await written(chunk);
    if (error) return unlessPipeClosed(error);
  }
}

async function localDraft(location: string, overwrite: boolean, context: TaskContext): Promise<FileDraft> {
  if (location === '-' || location === '/dev/stdout') return scratchDraft(toStandardOutput, context);
  const existing = await stat(location).catch(unlessAbsent);
  if (existing?.isDirectory() || location.endsWith('/')) throw targetIsFolder(location);
  if (existing && !existing.isFile()) {
    const send = (path: string): Promise<void> =>
      onDisk(location, () => pipeline(createReadStream(path), createWriteStream(location)).catch(unlessPipeClosed));
    return scratchDraft(send, context);
  }
  if (existing && !overwrite) throw targetExists(resolve(location));
  if (existing) await access(location, constants.W_OK);

  // Missing folders are made only on publishing. The private folder hides the draft from other users.
  const target = existing ? await realpath(location) : resolve(location);
  const folder = join(await nearestFolder(target), `.sluice-${crypto.randomUUID()}`);
  const forget = await recordLeftover({ kind: 'path', path: folder }, context);
  const path = join(folder, 'draft');
  // A folder that will not go stays in the journal for a later sweep, and does not fail an export that is in place.
  const discard = (): Promise<void> =>
    onceReleased(() => rm(folder, { recursive: true, force: true })).then(forget, () => undefined);
  await mkdir(folder, { mode: 0o700 }).catch((error: unknown) => forget().then(() => Promise.reject(error)));

  async function publish(): Promise<void> {
    await makeFolder(dirname(target));
    await (overwrite ? replace : create)(path, target);
    await discard();
  }
  return { path, publish: () => onDisk(target, publish), discard };
}

/** Removes a file, and the `key=value` folders that this leaves empty. */
async function removePath(path: string): Promise<void> {
  await rm(path, { force: true });
  for (let folder = dirname(path); basename(folder).includes('='); folder = dirname(folder)) {
    await rmdir(folder).catch(() => undefined);
  }
}
