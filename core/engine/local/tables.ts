import { randomUUID } from 'node:crypto';
import { rm, symlink } from 'node:fs/promises';
import { resolve } from 'node:path';
import type { TaskContext } from '../../model/context.ts';
import { scratchPath } from '../../stores/local.ts';
import type { EngineSettings, EngineTable } from '../engine.ts';
import { pathCall, type TableCall } from '../statement.ts';
import type { Mount } from '../thread/protocol.ts';
import { serveOnLoopback } from './loopback.ts';
import type { ThreadLink } from './thread-link.ts';

/** What a local engine needs to attach the tables of one query. */
interface AttachContext {
  context: TaskContext;
  link: ThreadLink;
  mounts: Mount[];
  /** Unwound when the query ends. */
  cleanup: AsyncDisposableStack;
}

const WEEK_SECONDS = 7 * 24 * 3600;

const NATIVE_SETTINGS: EngineSettings = {
  // `url()` only ever reads from Sluice itself, which retries and keeps time on its own.
  http_max_tries: 1,
  http_receive_timeout: WEEK_SECONDS,
  // By default, what has run three times is compiled, which takes longer than these queries do.
  compile_expressions: 0,
  compile_aggregate_expressions: 0,
  compile_sort_description: 0,
};

/** The engine takes `* ? { }` in a path for wildcards and has no escape for them, so it gets a plainly named link. */
async function plainPath(path: string, { context, cleanup }: AttachContext): Promise<string> {
  if (!/[*?{}]/.test(path)) return resolve(path);
  const link = await scratchPath(context);
  await symlink(resolve(path), link);
  cleanup.defer(() => rm(link, { force: true }));
  return link;
}

/** The native engine reads the disk and the object stores itself, and anything else from Sluice over loopback. */
async function attachToNative(table: EngineTable, attachContext: AttachContext): Promise<TableCall> {
  if (table.kind === 'output') return pathCall(await plainPath(table.path, attachContext));
  if (table.kind === 'file') {
    if (table.file.localPath) return pathCall(await plainPath(table.file.localPath, attachContext));
    // An HTTP server may redirect, and only the store knows which hosts are allowed.
    const location = await table.file.tableLocation?.();
    if (location && location.function !== 'url') return location;
  }
  const served = attachContext.cleanup.use(await serveOnLoopback(table));
  return { function: 'url', arguments: [{ name: 'url', value: served.url, secret: true }] };
}

const WASM_SETTINGS: EngineSettings = {
  // The default, `mmap`, would copy a whole file into the heap.
  storage_file_read_method: 'pread',
  // A larger sort goes to the disk in runs. Merging them holds a block and a buffer of each.
  max_bytes_before_external_sort: 160 << 20,
  max_bytes_ratio_before_external_sort: 0,
  prefer_external_sort_block_bytes: 256 << 10,
  temporary_files_buffer_size: 128 << 10,
};

/** The WebAssembly engine sees every table as a file of its own file system. */
async function attachToWasm(table: EngineTable, { link, mounts, cleanup }: AttachContext): Promise<TableCall> {
  const path = `/tmp/${randomUUID()}`;
  cleanup.defer(() => void link.handlers.delete(path));
  if (table.kind === 'output') {
    mounts.push({ path, kind: 'output', localPath: table.path });
  } else if (table.kind === 'stream') {
    const chunks = table.bytes[Symbol.asyncIterator]();
    link.handlers.set(path, async () => (await chunks.next()).value);
    // Not awaited: the stream may be waiting for a server, and ends when that wait does.
    cleanup.defer(() => void chunks.return?.().catch(() => {}));
    mounts.push({ path, kind: 'stream' });
  } else if (table.file.localPath) {
    mounts.push({ path, kind: 'local', localPath: table.file.localPath, size: table.file.size });
  } else {
    link.handlers.set(path, (range) => table.file.read(...range!));
    mounts.push({ path, kind: 'ranges', size: table.file.size });
  }
  return pathCall(path);
}

/** What differs between the two builds of chDB. */
export const BUILDS = {
  native: { attach: attachToNative, settings: NATIVE_SETTINGS },
  wasm: { attach: attachToWasm, settings: WASM_SETTINGS },
};
