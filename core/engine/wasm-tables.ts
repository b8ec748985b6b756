import { randomUUID } from 'node:crypto';
import type { Attaching } from './attachment.ts';
import type { EngineSettings, EngineTable } from './engine.ts';
import type { PullHandler } from './link.ts';
import { pathCall, type TableCall } from './statement.ts';

/** The default, `mmap`, would copy a whole file into the heap. */
export const WASM_SETTINGS: EngineSettings = { storage_file_read_method: 'pread' };

/** The WebAssembly engine sees every table as a file of its own file system. */
export async function attachToWasm(table: EngineTable, { link, mounts, cleanup, fail }: Attaching): Promise<TableCall> {
  const path = `/tmp/${randomUUID()}`;

  function serve(handler: PullHandler): void {
    link.handlers.set(path, (range) =>
      handler(range).catch((error: unknown) => {
        fail(error);
        throw error;
      }),
    );
    cleanup.defer(() => void link.handlers.delete(path));
  }

  if (table.kind === 'output') {
    mounts.push({ path, kind: 'output', localPath: table.path });
  } else if (table.kind === 'stream') {
    const chunks = table.bytes[Symbol.asyncIterator]();
    serve(async () => (await chunks.next()).value);
    // Not awaited: the stream may be waiting for a server, and ends when that wait does.
    cleanup.defer(() => void chunks.return?.().catch(fail));
    mounts.push({ path, kind: 'stream' });
  } else if (table.file.localPath) {
    mounts.push({ path, kind: 'local', localPath: table.file.localPath, size: table.file.size });
  } else {
    serve((range) => table.file.read(...range!));
    mounts.push({ path, kind: 'ranges', size: table.file.size });
  }
  return pathCall(path);
}
