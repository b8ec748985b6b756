import { randomUUID } from 'node:crypto';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { EngineContext } from '../engine/engine.ts';
import { localFile } from '../stores/local.ts';
import type { StoredFile } from '../stores/store.ts';
import { decompress } from './compression.ts';
import type { FileRequest } from './source.ts';

/** The file as one that can be read at any offset. A compressed one is first unpacked into the task's folder. */
export async function unpacked({ file, compression }: FileRequest, context: EngineContext): Promise<StoredFile> {
  if (compression === 'none') return file;
  const path = join(await context.scratch(), randomUUID());
  await writeFile(path, decompress(file, compression, context), { signal: context.signal });
  return { ...(await localFile(path)), url: file.url };
}
