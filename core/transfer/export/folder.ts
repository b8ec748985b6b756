import { randomBytes } from 'node:crypto';
import { writeFile } from 'node:fs/promises';
import type { Block } from '../../codec/block.ts';
import type { TaskContext } from '../../model/context.ts';
import { SluiceError } from '../../model/errors.ts';
import { type Leftover, recordLeftover } from '../../stores/journal.ts';
import { childLocation, shownLocation } from '../../stores/location.ts';
import { MANIFEST_NAME, type Manifest, readManifest } from '../../stores/manifest.ts';
import { storeFor } from '../../stores/open.ts';
import type { Draft, Store } from '../../stores/store.ts';
import { removeUnlisted } from '../../stores/sweep.ts';
import { Cutter } from './cutter.ts';
import type { Output } from './output.ts';
import type { PartWriter, Place, WrittenFile } from './part-writer.ts';
import { partition } from './partitions.ts';

/** What a file manager leaves in a folder that its user thinks of as empty. */
const CLUTTER = /(^|\/)(\.DS_Store|Thumbs\.db|desktop\.ini)$/;

/** The store of a folder that an export may write into. */
export async function openFolderStore({ target }: Output, context: TaskContext): Promise<Store> {
  const store = target.location === '-' ? undefined : await storeFor(target.location, target, context);
  if (store?.scan) return store;
  throw new SluiceError(
    'invalid_option',
    `${shownLocation(target.location)} takes one file, and this export has several.`,
    'Export to a folder or a bucket, or leave out --partition-by, --max-file-size and --schema.',
  );
}

export async function assertEmpty(store: Store, location: string): Promise<void> {
  for await (const { path } of store.scan?.(location, { deep: true }) ?? []) {
    if (CLUTTER.test(path)) continue;
    const file = shownLocation(location);
    throw new SluiceError(
      'target_exists',
      `The folder ${file} is not empty.`,
      "Choose an empty folder, or pass --overwrite, which replaces an earlier export's files and leaves others alone.",
      {
        file,
        fixes: [{ kind: 'option', option: 'overwrite', answers: ['true'] }],
      },
    );
  }
}

export async function publishJson(store: Store, location: string, document: object, overwrite: boolean): Promise<void> {
  const draft = await store.draft(location, { overwrite });
  try {
    await writeFile(draft.path, `${JSON.stringify(document, null, 2)}\n`);
    await draft.publish();
  } finally {
    await draft.discard();
  }
}

/**
 * A folder of files. Each is published as it is finished, under a name that no other job has. The manifest,
 * which is written last, makes them the export; whichever files it then does not list, old or new, are removed.
 */
export class Folder implements Place {
  private readonly output: Output;
  private readonly store: Store;
  private readonly context: TaskContext;
  private readonly job = randomBytes(6).toString('hex');
  private readonly files: Manifest['files'] = [];
  private readonly drafts = new Set<Draft>();
  private readonly doubtful = new Map<string, { leftover: Leftover & { kind: 'file' }; forget(): Promise<void> }>();
  private upload: Promise<void> = Promise.resolve();

  private constructor(output: Output, store: Store, context: TaskContext) {
    this.output = output;
    this.store = store;
    this.context = context;
  }

  static async open(output: Output, context: TaskContext): Promise<Folder> {
    const folder = new Folder(output, await openFolderStore(output, context), context);
    await (output.target.overwrite ? folder.listed() : assertEmpty(folder.store, output.target.location));
    return folder;
  }

  async fill(blocks: AsyncGenerator<Block>, writer: PartWriter): Promise<WrittenFile[]> {
    const { target, extension } = this.output;
    const pieces = partition(blocks, writer.columns, target.partitionBy);
    const cutter = new Cutter(pieces, writer, target.maxFileSize);
    // An export without rows still has one file, which tells its columns.
    for (
      let folder: string | undefined = (await cutter.nextFolder()) ?? '';
      folder !== undefined;
      folder = await cutter.nextFolder()
    ) {
      const path = `${folder}part-${String(this.files.length + 1).padStart(5, '0')}-${this.job}.${extension}`;
      const draft = await this.store.draft(this.at(path), { overwrite: false });
      this.drafts.add(draft);
      this.files.push({ path, ...(await cutter.write(folder, draft.path)) });
      await writer.accept(draft.path);
      await Promise.all([this.upload, this.doubt(path)]);
      this.upload = draft.publish().then(() => void this.drafts.delete(draft));
      this.upload.catch(() => {});
    }
    await this.upload;
    return this.files.map(({ path, ...sizes }) => ({ url: shownLocation(this.at(path)), ...sizes }));
  }

  async publish(): Promise<void> {
    for (const path of await this.listed()) await this.doubt(path);
    const manifest: Manifest = { version: 1, files: this.files };
    await publishJson(this.store, this.at(MANIFEST_NAME), manifest, this.output.target.overwrite ?? false);
    for (const { path } of this.files) {
      await this.doubtful.get(path)?.forget();
      this.doubtful.delete(path);
    }
  }

  /** Runs to its end even after a cancel. What it cannot remove stays in the journal. */
  async discard(): Promise<void> {
    await this.upload.catch(() => {});
    await Promise.allSettled([...this.drafts].map((draft) => draft.discard()));
    const context = { ...this.context, signal: new AbortController().signal };
    const remove = async ({
      leftover,
      forget,
    }: {
      leftover: Leftover & { kind: 'file' };
      forget(): Promise<void>;
    }): Promise<void> => {
      await removeUnlisted(leftover, context);
      await forget();
    };
    await Promise.allSettled([...this.doubtful.values()].map(remove));
  }

  private at(path: string): string {
    return childLocation(this.output.target.location, path);
  }

  private async listed(): Promise<string[]> {
    const file = await this.store.stat(this.at(MANIFEST_NAME));
    return file ? (await readManifest(file)).files.map(({ path }) => path) : [];
  }

  /** Marks a file for removal unless the manifest, as it is when this job ends or dies, lists it. */
  private async doubt(path: string): Promise<void> {
    const leftoverAt = (spell: (location: string) => string): Leftover & { kind: 'file' } => ({
      kind: 'file',
      location: spell(this.at(path)),
      connection: this.output.target.connection,
      listing: { manifest: spell(this.at(MANIFEST_NAME)), path },
    });
    const forget = await recordLeftover(leftoverAt(shownLocation), this.context);
    this.doubtful.set(path, { leftover: leftoverAt(String), forget });
  }
}
