import { MessageChannel, Worker } from 'node:worker_threads';
import { programFile } from '../model/programs.ts';
import type { Statement } from './statement.ts';
import type { Command, LocalKind, Mount, Outcome, Pull, PullAnswer, ThreadData } from './thread/protocol.ts';

/** Answers one pull for a mount; undefined ends a stream. */
export type PullHandler = (range: Pull['range']) => Promise<Uint8Array | undefined>;

/** Blocks that the engine may compute before they are asked for. */
const FETCH_AHEAD = 2;
/** ClickHouse's parser and analyser recurse deeply. */
const STACK_MEGABYTES = 16;

/** The near end of a thread that runs chDB. */
export class EngineThread {
  readonly ready: Promise<unknown>;
  readonly handlers = new Map<string, PullHandler>();
  private readonly worker: Worker;
  private readonly waiting: PromiseWithResolvers<Uint8Array | undefined>[] = [];
  private death: unknown;

  constructor(kind: LocalKind) {
    const { port1, port2 } = new MessageChannel();
    const answers = new Int32Array(new SharedArrayBuffer(4));
    const workerData: ThreadData = { kind, pulls: port2, answers };
    this.worker = new Worker(programFile('engine-thread'), {
      workerData,
      transferList: [port2],
      execArgv: [],
      resourceLimits: { stackSizeMb: STACK_MEGABYTES },
    });
    this.worker.on('message', (outcome: Outcome) => this.settle(outcome));
    this.worker.on('error', (error) => this.kill(error));
    port1.on('message', async ({ path, range }: Pull) => {
      const bytes = await this.pull(path, range);
      port1.postMessage({ path, bytes } satisfies PullAnswer, typeof bytes === 'string' ? [] : [bytes.buffer]);
      Atomics.add(answers, 0, 1);
      Atomics.notify(answers, 0);
    });
    port1.unref();
    this.ready = this.nextOutcome();
  }

  get alive(): boolean {
    return this.death === undefined;
  }

  send(command: Command): Promise<Uint8Array | undefined> {
    this.worker.postMessage(command);
    return this.nextOutcome();
  }

  async *stream(statement: Statement, mounts: Mount[]): AsyncGenerator<Uint8Array> {
    await this.send({ kind: 'start', statement, mounts });
    const fetch = (): Promise<Uint8Array | undefined> => {
      const chunk = this.send({ kind: 'fetch' });
      // It is awaited in its turn, or never if the reader leaves early.
      chunk.catch(() => {});
      return chunk;
    };
    const ahead = Array.from({ length: FETCH_AHEAD }, fetch);
    for (let chunk = await ahead.shift(); chunk; chunk = await ahead.shift()) {
      ahead.push(fetch());
      yield chunk;
    }
  }

  /** Fails whatever is waiting. A native query runs on until it ends or its process does. */
  kill(reason: unknown): void {
    this.death ??= reason;
    for (const waiter of this.waiting.splice(0)) waiter.reject(reason);
    this.worker.unref();
    void this.worker.terminate();
  }

  private async pull(path: string, range: Pull['range']): Promise<Uint8Array<ArrayBuffer> | 'end' | 'failed'> {
    try {
      const bytes = await this.handlers.get(path)?.(range);
      return bytes ? new Uint8Array(bytes) : 'end';
    } catch {
      return 'failed';
    }
  }

  private nextOutcome(): Promise<Uint8Array | undefined> {
    if (!this.alive) return Promise.reject(this.death);
    const waiter = Promise.withResolvers<Uint8Array | undefined>();
    this.waiting.push(waiter);
    this.worker.ref();
    return waiter.promise;
  }

  private settle(outcome: Outcome): void {
    if (!('error' in outcome)) this.waiting.shift()?.resolve(outcome.bytes);
    else if (outcome.fatal) this.kill(new Error(outcome.error));
    else this.waiting.shift()?.reject(new Error(outcome.error));
    if (this.waiting.length === 0) this.worker.unref();
  }
}
