import type { Dirent } from 'node:fs';
import { readdir, realpath, stat } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import type { Entry, Listing } from '../model/listing.ts';
import { onDisk, unlessAbsent } from './local-path.ts';
import { naturalOrder } from './location.ts';

const PAGE_SIZE = 1000;

interface Child {
  path: string;
  isFolder: boolean;
}

async function childOf(folder: string, entry: Dirent): Promise<Child[]> {
  // A broken link counts as a file, so that a job which would read it says that it is missing.
  const target = entry.isSymbolicLink() ? await stat(join(folder, entry.name)).catch(() => undefined) : entry;
  const isFolder = target?.isDirectory() ?? false;
  return isFolder || !target || target.isFile() ? [{ path: entry.name, isFolder }] : [];
}

async function childrenOf(folder: string): Promise<Child[]> {
  const entries = await readdir(folder, { withFileTypes: true });
  return (await Promise.all(entries.map((entry) => childOf(folder, entry)))).flat();
}

/** A deep scan follows links, but enters no folder twice and none whose name begins with a dot. */
export async function* scanFolder(folder: string, deep: boolean, seen = new Set<string>()): AsyncIterable<Child> {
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

async function visibleChildren(folder: string): Promise<Child[]> {
  return (await childrenOf(folder))
    .filter(({ path }) => !path.startsWith('.'))
    .sort((left, right) => Number(right.isFolder) - Number(left.isFolder) || naturalOrder(left.path, right.path));
}

/** Kept so that paging through a large folder reads and sorts it once. */
let paged: { folder: string; children: Child[] } | undefined;

export async function listFolder(folder: string, cursor: string | undefined): Promise<Listing> {
  if ((await stat(folder)).isFile()) {
    const entry = await entryOf(dirname(folder), { path: basename(folder), isFolder: false });
    return { url: folder, entries: [entry], breadcrumbs: breadcrumbsOf(folder) };
  }
  const children = cursor && paged?.folder === folder ? paged.children : await visibleChildren(folder);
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
