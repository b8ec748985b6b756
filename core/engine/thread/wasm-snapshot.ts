/**
 * The engine's first connection registers every function, format and setting. Compiling the code for that takes most of
 * a second and 300 MB, and Node.js cannot store compiled WebAssembly. So the build stores the memory that results.
 */

import { randomFillSync } from 'node:crypto';
import { existsSync, readFileSync } from 'node:fs';
import { crc32, zstdCompressSync, zstdDecompressSync } from 'node:zlib';
import { messageOf } from '../../model/errors.ts';
import { packageFile } from '../../model/programs.ts';
import type { ChdbModule } from './wasm-module.ts';

export const SNAPSHOT_FILE = packageFile('dist/engine.snapshot');

/**
 * Five 32-bit numbers: the CRC of all that follows it, the build, where the memory begins, its length, and the count of open
 * files. The memory follows in zstd.
 */
const HEADER_BYTES = 20;

/** The generator behind `randNormal()` and its like is a PCG: this constant, and then its state of the same size. */
const PCG_INCREMENT = Buffer.from('5851f42d4c957f2d14057b7ef767814f', 'hex').reverse();

function openFiles({ FS }: ChdbModule): number {
  return FS.streams.filter(Boolean).length;
}

/** Takes a module that has just loaded. Its connection is closed again, so that no folder, name or clock of it is kept. */
export function takeSnapshot(chdb: ChdbModule): Buffer {
  const words = (): Int32Array => new Int32Array(chdb.HEAPU8.buffer);
  const before = words().slice();
  const emptyPath = chdb._malloc(1);
  chdb.HEAPU8[emptyPath] = 0;
  chdb._chdb_wasm_close_conn(chdb._chdb_wasm_connect(BigInt(emptyPath)));
  const start = words().findIndex((word, at) => word !== before[at]) * 4;
  const memory = chdb.HEAPU8.subarray(start, (words().findLastIndex((word) => word !== 0) + 1) * 4);
  const header = Uint32Array.of(0, chdb.build, start, memory.length, openFiles(chdb));
  const snapshot = Buffer.concat([new Uint8Array(header.buffer), zstdCompressSync(memory)]);
  snapshot.writeUInt32LE(crc32(snapshot.subarray(4)));
  return snapshot;
}

function restore(chdb: ChdbModule, snapshot: Buffer): void {
  if (snapshot.length < HEADER_BYTES) return;
  const [crc, build, start, length, files] = [0, 4, 8, 12, 16].map((at) => snapshot.readUInt32LE(at));
  if (build !== chdb.build || crc !== crc32(snapshot.subarray(4))) return;
  const memory = zstdDecompressSync(snapshot.subarray(HEADER_BYTES), { chunkSize: length! + 1 });
  const generator = memory.indexOf(PCG_INCREMENT);
  if (generator < 0) throw new Error('its random generator was not found');
  // Every process would otherwise draw the same numbers.
  randomFillSync(memory, generator + PCG_INCREMENT.length, PCG_INCREMENT.length);
  chdb.HEAPU8.set(memory, start);
  (memory.buffer as ArrayBuffer).transfer(0);
  // The engine keeps a pipe for signals, whose descriptors must not go to other files.
  while (openFiles(chdb) < files!) chdb.FS.open('/dev/null', 'r+');
}

/** Takes a module that has just loaded. With no snapshot, a damaged one or another engine's, it starts the slow way. */
export function restoreSnapshot(chdb: ChdbModule, file: URL | string): void {
  try {
    if (existsSync(file)) restore(chdb, readFileSync(file));
  } catch (error) {
    throw new Error(`${file} cannot be loaded (${messageOf(error)}). Install Sluice again, or remove that file.`);
  }
}
