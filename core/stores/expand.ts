import pLimit from 'p-limit';
import type { TaskContext } from '../model/context.ts';
import { SluiceError } from '../model/errors.ts';
import type { FileSource } from '../model/source-spec.ts';
import { filesInFolder } from './folder-files.ts';
import { localPathOf } from './local-path.ts';
import { shownLocation, splitQuery, storeKindOf } from './location.ts';
import { filesMatching } from './matching-files.ts';
import { storeFor } from './open.ts';
import type { Store, StoredFile } from './store.ts';
import { notFound } from './store-errors.ts';
import { expandBraces, expandLists, literalPrefix } from './wildcard.ts';

const CONCURRENT_LOOKUPS = 8;

function nothingMatches(location: string): SluiceError {
  const shown = shownLocation(location);
  const hint =
    'A wildcard must match the whole path; * stops at a slash and ** does not. `sluice ls` shows what is there.';
  return new SluiceError('not_found', `No file matches ${shown}.`, hint, { file: shown });
}

/** Looks up several at a time, and starts no more after a failure. */
async function gather(names: string[], find: (name: string) => Promise<StoredFile[]>): Promise<StoredFile[]> {
  const limit = pLimit(CONCURRENT_LOOKUPS);
  return (await limit.map(names, find).finally(limit.clearQueue)).flat();
}

async function exactly(store: Store, location: string, spec: FileSource, context: TaskContext): Promise<StoredFile[]> {
  const file = await store.stat(location);
  return file ? [file] : filesInFolder(store, location, spec.recursive ?? true, context);
}

/** A store that cannot list has braces alone, and each name that they spell must exist. */
function expandUnlisted(store: Store, location: string): Promise<StoredFile[]> {
  const [path, query] = splitQuery(location);
  const [, origin = '', pattern = ''] = /^(\w+:\/\/[^/]*)(.*)$/s.exec(path) ?? [];
  return gather(expandBraces(pattern), async (name) => {
    const file = await store.stat(origin + name + query);
    if (!file) throw notFound(shownLocation(origin + name));
    return [file];
  });
}

async function expandLocation(written: string, spec: FileSource, context: TaskContext): Promise<StoredFile[]> {
  const store = await storeFor(written, spec, context);
  if (!store.scan) return expandUnlisted(store, written);
  const location = storeKindOf(written) === 'local' ? localPathOf(written) : written;
  const [path, query] = splitQuery(location);

  // What really has this name wins over what the name would match.
  const literal = await exactly(store, location, spec, context);
  if (literal.length > 0) return literal;
  const patterns = expandLists(path);
  if (patterns[0] === path && literalPrefix(path) === path) throw await nothingAt(store, location);

  const files = await gather(patterns, async (pattern) => {
    const found = await (literalPrefix(pattern) === pattern
      ? exactly(store, pattern + query, spec, context)
      : filesMatching(store, pattern, query, context));
    // `*.{csv,tsv}` need not find both kinds, but `{north,south}.csv` names two files.
    if (found.length === 0 && !/[*?]/.test(pattern)) throw nothingMatches(pattern);
    return found;
  });
  if (files.length === 0) throw nothingMatches(location);
  return [...new Map(files.map((file) => [file.url, file])).values()];
}

async function nothingAt(store: Store, location: string): Promise<SluiceError> {
  const shown = shownLocation(location);
  const listing = await store.list(location).catch(() => undefined);
  if (!listing) return notFound(shown);
  const hint = 'Names that begin with _ or . are passed over. Add /** to name the files of every folder below.';
  return new SluiceError('not_found', `The folder ${shown} holds no file to read.`, hint, { file: shown });
}

/** The files that a source names, each pinned to its present version. Never empty. */
export function expand(spec: FileSource, context: TaskContext): Promise<StoredFile[]> {
  return gather(spec.locations, (location) => expandLocation(location, spec, context));
}
