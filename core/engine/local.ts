import { addAbortListener } from 'node:events';
import { createRequire } from 'node:module';
import type { TaskContext } from '../model/context.ts';
import { messageOf, SluiceError } from '../model/errors.ts';
import type { Attach } from './attachment.ts';
import { type Driver, engineOver, type Run } from './driver.ts';
import type { Engine, EngineSettings } from './engine.ts';
import { EngineThread } from './engine-thread.ts';
import { attachToNative, NATIVE_SETTINGS } from './native-tables.ts';
import type { LocalKind, Mount } from './thread/protocol.ts';
import { attachToWasm, WASM_SETTINGS } from './wasm-tables.ts';

const BUILDS: Record<LocalKind, { attach: Attach; settings: EngineSettings }> = {
  native: { attach: attachToNative, settings: NATIVE_SETTINGS },
  wasm: { attach: attachToWasm, settings: WASM_SETTINGS },
};

/** chDB in this process. A thread runs one query at a time, so a query that begins while another streams gets its own. */
class LocalDriver implements Driver {
  readonly kind: LocalKind;
  readonly settings: EngineSettings;
  private readonly threads = new Set<EngineThread>();
  private readonly idle: EngineThread[] = [];

  constructor(kind: LocalKind) {
    this.kind = kind;
    this.settings = BUILDS[kind].settings;
  }

  async start(): Promise<void> {
    this.idle.push(await this.newThread());
  }

  async begin(context: TaskContext): Promise<Run> {
    const thread = this.idle.pop() ?? (await this.newThread());
    const cleanup = new AsyncDisposableStack();
    const onAbort = addAbortListener(context.signal, () => thread.kill(context.signal.reason));
    const mounts: Mount[] = [];
    return {
      attach: (table, fail) => BUILDS[this.kind].attach(table, { context, thread, mounts, cleanup, fail }),
      stream: (statement) => thread.stream(statement, mounts),
      execute: async (statement) => void (await thread.send({ kind: 'execute', statement, mounts })),
      [Symbol.asyncDispose]: async () => {
        // The tables go first: a thread that is waiting for their bytes could not finish otherwise.
        await cleanup.disposeAsync();
        await thread.send({ kind: 'finish' }).catch((error: unknown) => thread.kill(error));
        onAbort[Symbol.dispose]();
        if (thread.alive) this.idle.push(thread);
        else this.threads.delete(thread);
      },
    };
  }

  async close(): Promise<void> {
    // The native engine keeps a temporary folder until its connections are closed.
    if (this.kind === 'native') for (const thread of this.idle.splice(0)) await thread.send({ kind: 'close' });
    for (const thread of this.threads) thread.kill(new Error('The engine was closed.'));
  }

  private async newThread(): Promise<EngineThread> {
    const thread = new EngineThread(this.kind);
    try {
      await thread.ready;
    } catch (error) {
      const other = this.kind === 'native' ? 'wasm' : 'native';
      throw new SluiceError(
        'engine_unavailable',
        `The ${this.kind} engine does not load here: ${messageOf(error)}`,
        `Use --engine ${other}.`,
      );
    }
    this.threads.add(thread);
    return thread;
  }
}

export function isNativeInstalled(): boolean {
  const libc = process.platform === 'linux' ? '-gnu' : '';
  try {
    return Boolean(createRequire(import.meta.url).resolve(`@chdb/lib-${process.platform}-${process.arch}${libc}`));
  } catch {
    return false;
  }
}

async function open(kind: LocalKind): Promise<Engine> {
  const driver = new LocalDriver(kind);
  await driver.start();
  return engineOver(driver);
}

/** `auto` is the native engine wherever it loads, and the WebAssembly one elsewhere. */
export function openLocalEngine(kind: LocalKind | 'auto'): Promise<Engine> {
  if (kind !== 'auto') return open(kind);
  return isNativeInstalled() ? open('native').catch(() => open('wasm')) : open('wasm');
}
