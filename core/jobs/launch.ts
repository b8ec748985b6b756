/**
 * Starts a program that was built as one script, from V8's cached bytecode. Node's own compile cache is written before
 * a module runs, so it lacks every function's body, and each job would compile again those that it calls.
 */

import { createHash } from 'node:crypto';
import { mkdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { basename, dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { cachedDataVersionTag } from 'node:v8';
import { Script } from 'node:vm';
import { compileCacheFolder } from '../profiles/home.ts';

/** A run adds what it compiled to a cache of this age, which so comes to hold what its user's jobs call. */
const REFRESH_MILLISECONDS = 10 * 60_000;

/** Stored as a line of JSON with the commands and a digest, and then the bytecode. */
interface Cache {
  /** Those that have added their functions. */
  commands: string[];
  bytecode: Buffer;
}

/** V8 does not check the bytes, and tells one source from another only by its length. */
function digestOf(build: string, bytecode: Buffer): string {
  return createHash('sha1').update(build).update(bytecode).digest('hex');
}

function readCache(path: string, build: string): Cache | undefined {
  try {
    const bytes = readFileSync(path);
    const end = bytes.indexOf('\n');
    const { commands, digest } = JSON.parse(bytes.toString('utf8', 0, end));
    const bytecode = bytes.subarray(end + 1);
    return digest === digestOf(build, bytecode) ? { commands: [...commands], bytecode } : undefined;
  } catch {
    return undefined;
  }
}

function isOld(path: string): boolean {
  try {
    return Date.now() - statSync(path).mtimeMs > REFRESH_MILLISECONDS;
  } catch {
    return false;
  }
}

/** If it is not written, or not whole, the program only starts slower. */
function writeCache(path: string, build: string, { commands, bytecode }: Cache): void {
  const header = `${JSON.stringify({ commands, digest: digestOf(build, bytecode) })}\n`;
  try {
    mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
    writeFileSync(path, Buffer.concat([Buffer.from(header), bytecode]), { mode: 0o600 });
  } catch {}
}

/** `file` holds a function of the `import.meta`, `require` and `import` that it is to use. `build` identifies its text. */
export function launch(file: URL, build: string, meta: ImportMeta): Promise<void> {
  const filename = fileURLToPath(file);
  const tag = cachedDataVersionTag();
  const path = join(compileCacheFolder(), `${basename(filename, '.js')}-${tag}-${process.getuid?.() ?? 0}`);
  const stored = readCache(path, build);
  // This decodes several times faster than `readFileSync` does.
  const source = new TextDecoder().decode(readFileSync(filename));
  const script = new Script(source, { filename, cachedData: stored?.bytecode });
  const cache = stored && !script.cachedDataRejected ? stored : { commands: [], bytecode: script.createCachedData() };
  if (cache !== stored) writeCache(path, build, cache);

  const command = process.argv.slice(2).find((arg) => /^[a-z]+$/.test(arg)) ?? '';
  process.once('beforeExit', (status) => {
    const isDue = !cache.commands.includes(command) || isOld(path);
    // The engine changes V8's flags, and the next process would refuse what is written under those.
    if (!isDue || status !== 0 || cachedDataVersionTag() !== tag) return;
    const commands = [...new Set([...cache.commands, command])];
    const bytecode = script.createCachedData();
    // In a long run V8 drops the functions that are no longer called.
    writeCache(path, build, {
      commands,
      bytecode: bytecode.length > cache.bytecode.length ? bytecode : cache.bytecode,
    });
  });
  return script.runInThisContext()(meta, createRequire(file), (name: string) => import(name));
}
