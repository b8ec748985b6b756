import { randomBytes } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import pLimit from 'p-limit';
import { type Advice, advice, option } from '../../model/advice.ts';
import type { TaskContext } from '../../model/context.ts';
import { counted } from '../../model/counted.ts';
import { codeOf, messageOf, SluiceError } from '../../model/errors.ts';
import { extendsFolder, isIncremental } from '../../model/job-options.ts';
import type { FileTarget } from '../../model/job-spec.ts';
import type { FileTally, Overwrite } from '../../model/listing.ts';
import { isHidden } from '../../stores/expand.ts';
import { recordLeftover } from '../../stores/journal.ts';
import { childLocation, shownLocation } from '../../stores/location.ts';
import { MANIFEST_NAME, type Manifest } from '../../stores/manifest.ts';
import { fullLocation, storeFor, storeKindOf } from '../../stores/registry.ts';
import { type FileDraft, logWarning, OVERWRITE_FIX, type Store } from '../../stores/store.ts';
import { removeUnlisted } from '../../stores/sweep.ts';
import {
  begunNote,
  exportToExtend,
  filesKept,
  findUnlisted,
  folderLayout,
  lastPartNumber,
  unlistedNotes,
} from './additions.ts';
import { claimFolder, lostFolder } from './claim.ts';
import { CLUTTER, type FolderAccess, manifestIn, openFolderStore, publishJson } from './folder-access.ts';
import { partition } from './grouping.ts';
import { OpenFiles } from './open-files.ts';
import type { FileDestination, Output } from './output.ts';
import { folderNamer, type NextFile, splitIntoFiles } from './splitting.ts';

const REMOVALS_AT_ONCE = 8;

export async function assertEmpty(store: Store, location: string): Promise<void> {
  for await (const { path } of store.scan?.(location, { deep: true }) ?? []) {
    if (CLUTTER.test(path)) continue;
    const file = shownLocation(location);
    throw new SluiceError(
      'target_exists',
      `The folder ${file} is not empty.`,
      advice`Choose an empty folder, or pass ${option('overwrite')}, which replaces an earlier export's files and leaves others alone.`,
      { file, fixes: [OVERWRITE_FIX] },
    );
  }
}

/** The files of the export that is in a folder. */
async function listedIn(store: Store, folder: string): Promise<string[]> {
  return (await manifestIn(store, folder))?.files.map(({ path }) => path) ?? [];
}

/** The folders on this computer whose spelling a new file might be given. An empty one counts too. */
async function subfolders(store: Store, location: string, depth: number, parent = ''): Promise<string[]> {
  if (depth === 0 || storeKindOf(location) !== 'local') return [];
  const found: string[] = [];
  for await (const { path, open } of store.scan?.(childLocation(location, parent), { deep: false }) ?? []) {
    const folder = `${parent}${path.replace(/\/$/, '')}/`;
    if (!open) found.push(folder, ...(await subfolders(store, location, depth - 1, folder)));
  }
  return found;
}

/** The export that a job finds in its folder, and replaces or adds to. */
export async function exportIn(folder: FolderAccess, target: FileTarget): Promise<Manifest | undefined> {
  if (extendsFolder(target)) return exportToExtend(folder);
  if (target.overwrite) return manifestIn(folder.store, folder.location);
  await assertEmpty(folder.store, folder.location);
  return undefined;
}

/** Replaces the manifest, unless another job has since `found` was read. */
async function publishManifest(
  folder: FolderAccess,
  manifest: Manifest,
  found: Manifest | undefined,
  target: FileTarget,
): Promise<void> {
  const { store, location } = folder;
  const replaces = isIncremental(target) || target.overwrite;
  if (!replaces) return publishJson(store, folder.at(MANIFEST_NAME), manifest, false);
  // A role that may not list can overwrite, but neither add to a folder nor see a claim.
  await using claim = await claimFolder(folder).catch((error: unknown) =>
    codeOf(error) === 'access_denied' && !isIncremental(target) ? undefined : Promise.reject(error),
  );
  if (!isDeepStrictEqual(await manifestIn(store, location), found)) throw lostFolder(folder.shown);
  await claim?.assertHeld();
  await publishJson(store, folder.at(MANIFEST_NAME), manifest, Boolean(found || target.overwrite));
}

/**
 * A folder of files. Each is published as it is finished, under a name that no other job has. The manifest,
 * which is written last, makes them the export; whichever files it then does not list, old or new, are removed.
 *
 * Of jobs that began with the same manifest only one can replace it. So that one may remove the files of all others,
 * without knowing whether they were killed or are still running.
 */
export function openFolder(folder: FolderAccess, found: Manifest | undefined, output: Output): FileDestination {
  const { store, context, location, at } = folder;
  const { target } = output;
  const { partitionBy = [], maxFileSize } = target;
  const earlier = extendsFolder(target) ? found : undefined;

  const job = randomBytes(6).toString('hex');
  const files: Manifest['files'] = [];
  let layout: Manifest['layout'];
  const drafts = new Set<FileDraft>();
  /** The files that may have to go, each with the way to take it out of the journal. */
  const provisional = new Map<string, () => Promise<void>>();
  const notes: Advice[] = [];
  let stage: 'writing' | 'publishing' | 'published' = 'writing';
  let removeNote: (() => Promise<void>) | undefined;
  let upload = Promise.resolve();

  /** Marks a file for removal unless the manifest, as it is when this job ends or dies, lists it. */
  async function markProvisional(path: string): Promise<void> {
    provisional.set(path, await recordLeftover(folder.leftover(path, fullLocation), context));
  }

  return {
    notes,
    async fill(blocks, writer) {
      const { columns } = writer.request;
      layout = folderLayout(columns, output);
      const existing = await subfolders(store, location, partitionBy.length);
      const before = lastPartNumber(earlier?.files ?? []);
      let begun = 0;
      let noting: Promise<void> | undefined;

      /** Gives the step that verifies and publishes the file. */
      async function writePart(below: string, writeTo: NextFile['writeTo']): Promise<() => Promise<void>> {
        const place = begun++;
        if (!found && isIncremental(target)) {
          noting ??= folder.leaveNote(begunNote(job), { version: 1 }).then((remove) => {
            removeNote = remove;
          });
          await noting;
        }
        const path = `${below}part-${String(before + place + 1).padStart(5, '0')}-${job}.${output.extension}`;
        const draft = await store.draft(at(path), { overwrite: false });
        drafts.add(draft);
        files[place] = { path, ...(await writeTo(draft.path)) };
        return async () => {
          await writer.accept(draft.path);
          await Promise.all([upload, markProvisional(path)]);
          upload = draft.publish().then(() => void drafts.delete(draft));
          upload.catch(() => {});
        };
      }

      await using open = new OpenFiles(writer.mostOpen, (below, rows) =>
        writePart(below, (path) => writer.write(path, rows)),
      );
      const pieces = partition(blocks, folderNamer(columns, output, existing), context, undefined, open);
      for await (const { folder: below, isEmpty, writeTo } of splitIntoFiles(pieces, writer, maxFileSize)) {
        if (isEmpty && (isIncremental(target) || begun > 0)) break;
        const publish = await writePart(below, writeTo);
        await publish();
      }
      for await (const publish of open.end()) await publish();
      await upload;
      return files.map(({ path, ...sizes }) => ({ url: shownLocation(at(path)), ...sizes }));
    },
    async publish(place) {
      const unlisted = isIncremental(target) ? await findUnlisted(folder, found) : { strays: [], foreign: [] };
      const strays = unlisted.strays.filter((path) => !provisional.has(path) && path !== begunNote(job));
      notes.push(...unlistedNotes({ strays, foreign: target.overwrite ? [] : unlisted.foreign }, folder.shown));
      if (earlier && files.length + strays.length === 0) return;

      const kept = new Set(filesKept(earlier?.files ?? [], files, output));
      const manifest: Manifest = {
        version: 2,
        job,
        layout: files.length > 0 ? layout : earlier?.layout,
        files: [...kept, ...files],
        cursor: place ?? earlier?.cursor,
      };
      stage = 'publishing';
      for (const file of found?.files ?? []) if (!kept.has(file)) await markProvisional(file.path);
      await publishManifest(folder, manifest, found, target);
      for (const { path } of files) {
        await provisional.get(path)?.();
        provisional.delete(path);
      }
      for (const path of strays) provisional.set(path, async () => {});
      stage = 'published';
    },
    /** Runs to its end even after a cancel. What it cannot remove stays in the journal. */
    async discard() {
      await upload.catch(() => {});
      await Promise.allSettled([...drafts].map((draft) => draft.discard()));
      const uncancelled = { ...context, signal: new AbortController().signal };
      let isClean = true;
      await pLimit(REMOVALS_AT_ONCE).map(provisional, ([path, forget]) => {
        const leftover = folder.leftover(path);
        // While the manifest is on its way, only the store can say which files it lists.
        return removeUnlisted(stage === 'publishing' ? leftover : { ...leftover, listing: undefined }, uncancelled)
          .then(forget)
          .catch((error: unknown) => {
            isClean = false;
            logWarning(
              context,
              `${shownLocation(at(path))} is no part of the export, and could not be removed: ${messageOf(error)}`,
            );
          });
      });
      if (isClean) await removeNote?.();
    },
  };
}

/** What an export writes within its folder: one file, or a folder with a manifest. A folder is empty or ends with a slash. */
export type Slot = { file: string } | { folder: string };

const EXAMPLES = 3;

function tally(paths: string[]): FileTally {
  return { count: paths.length, examples: paths.sort().slice(0, EXAMPLES) };
}

/** Undefined for an export to one file, which has no folder. */
const ownSlots = ({ several }: Output): Slot[] | undefined => (several ? [{ folder: '' }] : undefined);

export async function surveyOverwrite(
  output: Output,
  context: TaskContext,
  slots = ownSlots(output),
): Promise<Overwrite> {
  const { location } = output.target;
  // A table's earlier snapshots keep their files.
  if (output.format.metadata) return { removed: tally([]), kept: tally([]) };
  if (!slots) {
    const store = location === '-' ? undefined : await storeFor(location, output.target, context);
    const file = store?.scan && (await store.stat(location));
    return { removed: tally(file ? [file.url] : []), kept: tally([]) };
  }
  const store = await openFolderStore(output, context);
  const replaced = new Set<string>();
  for (const slot of slots) {
    if ('file' in slot) replaced.add(slot.file);
    else
      for (const path of await listedIn(store, childLocation(location, slot.folder))) replaced.add(slot.folder + path);
  }
  const [removed, kept]: [string[], string[]] = [[], []];
  for await (const { path } of store.scan?.(location, { deep: true }) ?? []) {
    if (replaced.has(path)) removed.push(path);
    else if (!isHidden(path) && !CLUTTER.test(path)) kept.push(path);
  }
  return { removed: tally(removed), kept: tally(kept) };
}

/** For the result of a job, or of its Check, that overwrites a folder in which other files stay. */
export async function overwriteNotes(
  output: Output,
  context: TaskContext,
  slots = ownSlots(output),
): Promise<Advice[]> {
  if (!output.target.overwrite || !slots) return [];
  const folder = shownLocation(output.target.location);
  const survey = await surveyOverwrite(output, context, slots).catch((error: unknown) => {
    if (codeOf(error) !== 'access_denied') throw error;
  });
  if (!survey) return [`${folder} could not be listed, so any files of other tools in it stay, unseen.`];
  const { count, examples } = survey.kept;
  if (count === 0) return [];
  return [
    advice`${option('overwrite')} leaves ${counted(count, 'file')} in ${folder} that this export does not replace, such as ${examples.join(', ')}. A reader of the whole folder sees their rows too, so remove them if they are outdated.`,
  ];
}
