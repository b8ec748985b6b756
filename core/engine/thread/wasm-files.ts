import { closeSync, openSync, readSync, writeSync } from 'node:fs';
import { receiveMessageOnPort } from 'node:worker_threads';
import { messageOf } from '../../model/errors.ts';
import type { Channels, Mount, Pull, PullAnswer } from './protocol.ts';
import type { EmscriptenFs, StreamOperations } from './wasm-module.ts';

const EIO = 29;
const READ_WRITE = 0o666;
/** Device numbers below this are Emscripten's own. */
const FIRST_DEVICE = 80 << 8;
/** Chunks of a stream that are asked for before they are needed. */
const READ_AHEAD = 2;

/** Moves bytes between a window on the engine's heap and a position in a file, and says how many. */
type Move = (window: Uint8Array, position: number) => number;

/** Gives the WebAssembly engine files whose bytes stay outside its heap: on the disk, in a store or in a stream. */
export class WasmFiles {
  private readonly fs: EmscriptenFs;
  private readonly channels: Channels;
  private readonly answers = new Map<string, PullAnswer['bytes'][]>();
  private cause: string | undefined;

  constructor(fs: EmscriptenFs, channels: Channels) {
    this.fs = fs;
    this.channels = channels;
  }

  mount(mount: Mount): Disposable {
    const stack = new DisposableStack();
    const { path } = mount;
    this.cause = undefined;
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

  /** The engine only learns that a read or write failed; this adds why. */
  explain(message: string): string {
    return this.cause ? `${this.cause}: ${message}` : message;
  }

  private addFile(path: string, size: number, operations: StreamOperations): void {
    const node = this.fs.create(path, READ_WRITE);
    node.usedBytes = size;
    node.stream_ops = { llseek: node.stream_ops.llseek, ...operations };
  }

  private guarded(move: Move): StreamOperations['read'] {
    return (_stream, heap, offset, length, position) => {
      try {
        return move(new Uint8Array(heap.buffer, offset, length), position);
      } catch (error) {
        this.cause = messageOf(error);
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
