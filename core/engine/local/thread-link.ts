import { MessageChannel, type MessagePort, Worker } from 'node:worker_threads';
import { programFile } from '../../model/programs.ts';
import { collectGarbage } from '../garbage.ts';
import type { EngineStatement } from '../statement.ts';
import type { Channels, LocalKind, Mount, Pull, PullAnswer, ThreadCommand, ThreadReply } from '../thread/protocol.ts';

/** Answers one pull for a mount; undefined ends a stream. */
type PullHandler = (range: Pull['range']) => Promise<Uint8Array | undefined>;

/** Blocks that the engine may compute before they are asked for. */
const FETCH_AHEAD = 2;
/** Blocks of long rows wait long enough to outlive the quick collections, so a full one follows every few. */
const LARGE_BLOCKS = { bytes: 4 << 20, collectedAfter: 48 << 20 };
/** ClickHouse's parser and analyser recurse deeply. */
const STACK_MEGABYTES = 16;

/** The addon closes every connection in the process when any thread that loaded it ends, so it has one thread for good. */
let nativeThread: Worker | undefined;

function startThread(kind: LocalKind): Worker {
  const options = { workerData: kind, execArgv: [], resourceLimits: { stackSizeMb: STACK_MEGABYTES } };
  const thread = new Worker(programFile('engine-thread'), options).setMaxListeners(0);
  thread.unref();
  thread.on('exit', () => {
    if (thread === nativeThread) nativeThread = undefined;
  });
  // A thread may fail while no connection listens.
  thread.on('error', () => {});
  return thread;
}

/** This thread's end of a chDB connection that lives in another thread. */
export class ThreadLink {
  readonly ready: Promise<unknown>;
  readonly handlers = new Map<string, PullHandler>();
  private readonly thread: Worker;
  private readonly commands: MessagePort;
  private readonly waiting: PromiseWithResolvers<Uint8Array | undefined>[] = [];
  private failure: unknown;

  constructor(kind: LocalKind) {
    if (kind === 'native') nativeThread ??= startThread(kind);
    this.thread = kind === 'native' ? nativeThread! : startThread(kind);
    this.thread.on('error', (error) => this.kill(error));
    this.thread.on('exit', () => this.kill(new Error("The engine's thread ended.")));

    const commands = new MessageChannel();
    const pulls = new MessageChannel();
    const answers = new Int32Array(new SharedArrayBuffer(4));
    const channels: Channels = { commands: commands.port2, pulls: pulls.port2, answers };
    this.thread.postMessage(channels, [channels.commands, channels.pulls]);
    this.commands = commands.port1.on('message', (reply: ThreadReply) => this.settle(reply));
    pulls.port1.on('message', async ({ path, range }: Pull) => {
      const bytes = await this.pull(path, range);
      pulls.port1.postMessage({ path, bytes } satisfies PullAnswer, typeof bytes === 'string' ? [] : [bytes.buffer]);
      Atomics.add(answers, 0, 1);
      Atomics.notify(answers, 0);
    });
    pulls.port1.unref();
    this.ready = this.nextReply();
  }

  get alive(): boolean {
    return this.failure === undefined;
  }

  send(command: ThreadCommand): Promise<Uint8Array | undefined> {
    this.commands.postMessage(command);
    return this.nextReply();
  }

  async *stream(statement: EngineStatement, mounts: Mount[]): AsyncGenerator<Uint8Array> {
    await this.send({ kind: 'start', statement, mounts });
    const fetch = (): Promise<Uint8Array | undefined> => {
      const chunk = this.send({ kind: 'fetch' });
      // It is awaited in its turn, or never if the reader leaves early.
      chunk.catch(() => {});
      return chunk;
    };
    const ahead = Array.from({ length: FETCH_AHEAD }, fetch);
    let passed = 0;
    for (let chunk = await ahead.shift(); chunk; chunk = await ahead.shift()) {
      ahead.push(fetch());
      if (chunk.length > LARGE_BLOCKS.bytes) passed += chunk.length;
      yield chunk;
      if (passed < LARGE_BLOCKS.collectedAfter) continue;
      collectGarbage();
      passed = 0;
    }
  }

  /** Fails whatever is waiting. A native query that is not streaming runs on until it ends or its process does. */
  kill(reason: unknown): void {
    this.failure ??= reason;
    for (const waiter of this.waiting.splice(0)) waiter.reject(reason);
    this.commands.unref();
    if (this.thread === nativeThread) this.commands.postMessage({ kind: 'close' } satisfies ThreadCommand);
    else void this.thread.terminate();
  }

  async close(): Promise<void> {
    // The native engine keeps a temporary folder until its connections are closed.
    if (this.thread === nativeThread && this.alive && this.waiting.length === 0) await this.send({ kind: 'close' });
    this.kill(new Error('The engine was closed.'));
  }

  private async pull(path: string, range: Pull['range']): Promise<Uint8Array<ArrayBuffer> | 'end' | 'failed'> {
    try {
      const bytes = await this.handlers.get(path)?.(range);
      return bytes ? new Uint8Array(bytes) : 'end';
    } catch {
      return 'failed';
    }
  }

  private nextReply(): Promise<Uint8Array | undefined> {
    if (!this.alive) return Promise.reject(this.failure);
    const waiter = Promise.withResolvers<Uint8Array | undefined>();
    this.waiting.push(waiter);
    this.commands.ref();
    return waiter.promise;
  }

  private settle(reply: ThreadReply): void {
    if (!('error' in reply)) this.waiting.shift()?.resolve(reply.bytes);
    else if (reply.fatal) this.kill(new Error(reply.error));
    else this.waiting.shift()?.reject(new Error(reply.error));
    if (this.waiting.length === 0) this.commands.unref();
  }
}
