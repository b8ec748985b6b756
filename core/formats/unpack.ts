import type { EngineContext } from '../engine/engine.ts';
import { spool } from '../stores/local.ts';
import type { StoredFile } from '../stores/store.ts';
import { decompress } from './compression.ts';
import type { FileRequest } from './source.ts';

/** The file as one that can be read at any offset. A compressed one is first unpacked into the task's folder. */
export async function unpacked({ file, compression }: FileRequest, context: EngineContext): Promise<StoredFile> {
  return compression === 'none' ? file : spool(file.url, decompress(file, compression, context), context);
}
