import { randomUUID } from 'node:crypto';
import { closeSync, openSync, readSync, unlinkSync, writeSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { receiveMessageOnPort } from 'node:worker_threads';
import { cached } from '../../model/cached.ts';
import { messageOf } from '../../model/errors.ts';
import type { Channels, ChdbConnection, Mount, Pull, PullAnswer } from './protocol.ts';
import { type EmscriptenFs, loadChdbModule, type StreamOperations } from './wasm-module.ts';
import { restoreSnapshot, SNAPSHOT_FILE } from './wasm-snapshot.ts';

const EIO = 29;
const READ_WRITE = 0o666;
/** Device numbers below this are Emscripten's own. */
const FIRST_DEVICE = 80 << 8;
/** Chunks of a stream that are asked for before they are needed. */
const READ_AHEAD = 2;
/** Where the engine puts the sorted runs that it merges later. */
const TEMPORARY_FILE = /^\/tmp\/clickhouse-[^/]+\/tmp\/[^/]+$/;

/** Moves bytes between a window on the engine's heap and a position in a file, and says how many. */
type Move = (window: Uint8Array, position: number) => number;

/** Gives the WebAssembly engine files whose bytes stay outside its heap: on the disk, in a store or in a stream. */
class WasmFiles {
  private readonly fs: EmscriptenFs;
  private readonly channels: Channels;
  private readonly answers = new Map<string, PullAnswer['bytes'][]>();
  private cause: string | undefined;

  constructor(fs: EmscriptenFs, channels: Channels) {
    this.fs = fs;
    this.channels = channels;
    this.keepTemporaryFilesOnDisk();
  }

  mount(mount: Mount): Disposable {
    const stack = new DisposableStack();
    const { path } = mount;
    this.answers.set(path, []);
    stack.defer(() => this.answers.delete(path));
    if (mount.kind === 'stream') {
      const device = FIRST_DEVICE + this.answers.size;
      this.fs.registerDevice(device, {
        read: this.guarded(this.streamReader(path)),
        llseek: (stream) => stream.position,
      });
      this.fs.mkdev(path, READ_WRITE, device);
    } else if (mount.kind === 'ranges') {
      this.addFile(path, mount.size, { read: this.guarded(this.rangeReader(path, mount.size)) });
    } else if (mount.kind === 'local') {
      const fd = stack.adopt(openSync(mount.localPath, 'r'), closeSync);
      this.addFile(path, mount.size, { read: this.guarded((window, position) => readSync(fd, window, { position })) });
    } else {
      const fd = stack.adopt(openSync(mount.localPath, 'wx'), closeSync);
      this.addFile(path, 0, { write: this.guarded((window) => writeSync(fd, window)) });
    }
    stack.defer(() => this.fs.unlink(path));
    return stack;
  }

  /**
   * What has failed since it was last asked. The engine does not learn why, and may take a failed read or write for
   * the end of a file.
   */
  takeFailure(): string | undefined {
    const { cause } = this;
    this.cause = undefined;
    return cause;
  }

  /** They have no names there, so their room is freed however the process ends. */
  private keepTemporaryFilesOnDisk(): void {
    const { fs } = this;
    const { mknod, unlink } = fs;
    const descriptors = new Map<string, number>();
    const descriptorOf = (path: string): number =>
      cached(descriptors, path, () => {
        const localPath = join(tmpdir(), randomUUID());
        const fd = openSync(localPath, 'wx+', 0o600);
        unlinkSync(localPath);
        return fd;
      });
    fs.mknod = (path, mode, device) => {
      const node = mknod(path, mode, device);
      if (!TEMPORARY_FILE.test(path)) return node;
      node.stream_ops = {
        llseek: node.stream_ops.llseek,
        read: this.guarded((window, position) => readSync(descriptorOf(path), window, { position })),
        write: this.guarded((window, position) => {
          const written = writeSync(descriptorOf(path), window, 0, window.length, position);
          node.usedBytes = Math.max(node.usedBytes, position + written);
          return written;
        }, 'A sort cannot be written to the temporary folder: '),
      };
      return node;
    };
    fs.unlink = (path) => {
      unlink(path);
      if (descriptors.has(path)) closeSync(descriptors.get(path)!);
      descriptors.delete(path);
    };
  }

  private addFile(path: string, size: number, operations: StreamOperations): void {
    const node = this.fs.create(path, READ_WRITE);
    node.usedBytes = size;
    node.stream_ops = { llseek: node.stream_ops.llseek, ...operations };
  }

  private guarded(move: Move, lead = ''): StreamOperations['read'] {
    return (_stream, heap, offset, length, position) => {
      try {
        return move(new Uint8Array(heap.buffer, offset, length), position);
      } catch (error) {
        this.cause ??= lead + messageOf(error);
        throw new this.fs.ErrnoError(EIO);
      }
    };
  }

  private rangeReader(path: string, size: number): Move {
    return (window, position) => {
      if (position >= size || window.length === 0) return 0;
      this.ask({ path, range: [position, Math.min(size, position + window.length)] });
      const bytes = this.answer(path) ?? new Uint8Array();
      window.set(bytes);
      return bytes.length;
    };
  }

  private streamReader(path: string): Move {
    let chunk: Uint8Array | undefined = new Uint8Array();
    for (let asked = 0; asked < READ_AHEAD; asked++) this.ask({ path });
    return (window) => {
      while (chunk?.length === 0) {
        // Beside the engine's large heap, the collector would let hundreds of spent chunks pile up.
        (chunk.buffer as ArrayBuffer).transfer(0);
        chunk = this.answer(path);
        if (chunk) this.ask({ path });
      }
      if (!chunk) return 0;
      const part = chunk.subarray(0, window.length);
      window.set(part);
      chunk = chunk.subarray(part.length);
      return part.length;
    };
  }

  private ask(pull: Pull): void {
    this.channels.pulls.postMessage(pull);
  }

  /** Sleeps until the next answer for `path`. Undefined is the end of a stream. */
  private answer(path: string): Uint8Array | undefined {
    const { pulls, answers } = this.channels;
    const queue = this.answers.get(path)!;
    while (queue.length === 0) {
      const seen = Atomics.load(answers, 0);
      const answer: PullAnswer | undefined = receiveMessageOnPort(pulls)?.message;
      if (answer) this.answers.get(answer.path)?.push(answer.bytes);
      else Atomics.wait(answers, 0, seen);
    }
    const bytes = queue.shift();
    if (bytes === 'failed') throw new Error('The source failed');
    return bytes === 'end' ? undefined : bytes;
  }
}

export async function connectWasm(channels: Channels, snapshot: URL | string = SNAPSHOT_FILE): Promise<ChdbConnection> {
  const chdb = await loadChdbModule();
  restoreSnapshot(chdb, snapshot);
  const files = new WasmFiles(chdb.FS, channels);

  function allocate(text: string): Disposable & { pointer: bigint } {
    const bytes = Buffer.from(`${text}\0`);
    const address = chdb._malloc(bytes.length);
    chdb.HEAPU8.set(bytes, address);
    return { pointer: BigInt(address), [Symbol.dispose]: () => chdb._free(address) };
  }

  function throwIfFailed(result: bigint): void {
    const message = chdb.UTF8ToString(Number(chdb._chdb_wasm_result_error(result)));
    const reasons = [files.takeFailure(), message].filter(Boolean);
    if (reasons.length > 0) throw new Error(reasons.join(': '));
  }

  /** Copies a result's bytes out of the heap and frees it. */
  function consume(result: bigint): Uint8Array {
    try {
      throwIfFailed(result);
      const start = Number(chdb._chdb_wasm_result_buffer(result));
      return chdb.HEAPU8.slice(start, start + Number(chdb._chdb_wasm_result_length(result)));
    } finally {
      chdb._chdb_wasm_free_result(result);
    }
  }

  const formats = { Native: allocate('Native').pointer, Null: allocate('Null').pointer };
  const handle = chdb._chdb_wasm_connect(allocate('').pointer);

  return {
    mount: (mount) => files.mount(mount),
    query(sql, format): Uint8Array {
      using text = allocate(sql);
      return consume(chdb._chdb_wasm_query_conn(handle, text.pointer, formats[format]));
    },
    *stream(sql: string): Generator<Uint8Array> {
      using text = allocate(sql);
      const stream = chdb._chdb_wasm_stream_start(handle, text.pointer, formats.Native);
      try {
        throwIfFailed(stream);
        for (;;) {
          const bytes = consume(chdb._chdb_wasm_stream_fetch(handle, stream));
          if (bytes.length === 0) return;
          yield bytes;
        }
      } finally {
        chdb._chdb_wasm_stream_cancel(handle, stream);
        chdb._chdb_wasm_free_result(stream);
        // It is not the next query's.
        files.takeFailure();
      }
    },
    close: () => chdb._chdb_wasm_close_conn(handle),
  };
}
