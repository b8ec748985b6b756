import { readFileSync } from 'node:fs';
import { setFlagsFromString } from 'node:v8';

type Transfer = (stream: unknown, heap: Int8Array, offset: number, length: number, position: number) => number;

export interface StreamOperations {
  read?: Transfer;
  write?: Transfer;
  llseek?(stream: { position: number }, offset: number, whence: number): number;
}

interface FileNode {
  usedBytes: number;
  stream_ops: StreamOperations;
}

/** The part of Emscripten's file system that Sluice uses. */
export interface EmscriptenFs {
  ErrnoError: new (errno: number) => object;
  /** The open files, by descriptor. */
  streams: (object | null)[];
  open(path: string, flags: string): unknown;
  create(path: string, mode: number): FileNode;
  /** Makes every file and folder. */
  mknod(path: string, mode: number, device: number): FileNode;
  registerDevice(device: number, operations: StreamOperations): void;
  mkdev(path: string, mode: number, device: number): void;
  unlink(path: string): void;
}

/** Pointers are 64 bits wide, so they cross as BigInt. */
export interface ChdbModule {
  /** The size of the module's file, which tells its builds apart. */
  build: number;
  FS: EmscriptenFs;
  HEAPU8: Uint8Array;
  UTF8ToString(pointer: number): string;
  _malloc(size: number): number;
  _free(pointer: number): void;
  _chdb_wasm_connect(path: bigint): bigint;
  _chdb_wasm_close_conn(connection: bigint): void;
  _chdb_wasm_query_conn(connection: bigint, sql: bigint, format: bigint): bigint;
  _chdb_wasm_stream_start(connection: bigint, sql: bigint, format: bigint): bigint;
  _chdb_wasm_stream_fetch(connection: bigint, stream: bigint): bigint;
  _chdb_wasm_stream_cancel(connection: bigint, stream: bigint): void;
  _chdb_wasm_result_error(result: bigint): bigint;
  _chdb_wasm_result_buffer(result: bigint): bigint;
  _chdb_wasm_result_length(result: bigint): bigint;
  _chdb_wasm_free_result(result: bigint): void;
}

/** Loads the single-threaded build itself, because the package's wrapper cannot reach the disk. */
export async function loadChdbModule(): Promise<ChdbModule> {
  const folder = new URL('st/', import.meta.resolve('chdb-wasm'));
  // A job calls a small part of 158 MB of code. Functions are then checked as they are first called.
  setFlagsFromString('--wasm-lazy-validation');
  // At the default budget, code that runs only while the engine starts is optimised too, for 0.7 s and 160 MB.
  setFlagsFromString('--wasm-tiering-budget=200000000');
  const bytes = readFileSync(new URL('chdb.wasm', folder));
  const build = bytes.length;
  const module = new WebAssembly.Module(bytes);
  // Each function has its budget now, and the flag only limits what one call is charged. By their size, a dozen calls
  // would have the vast functions that pick an operator's types optimised, each for 2 s and 300 MB.
  setFlagsFromString('--wasm-tiering-budget=8000');
  // The module has its own copy, and the collector may not come for this one.
  bytes.buffer.transfer(0);
  const { default: create } = await import(new URL('chdb.mjs', folder).href);
  const silent = (): void => {};
  return create({
    build,
    // The default is this program's path, which a snapshot would keep.
    thisProgram: 'chdb',
    print: silent,
    printErr: silent,
    instantiateWasm: (imports: WebAssembly.Imports, done: (instance: WebAssembly.Instance) => void) =>
      done(new WebAssembly.Instance(module, imports)),
  });
}
