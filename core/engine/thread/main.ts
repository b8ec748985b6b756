/** The thread in which chDB runs. The engines block while they work, and must not stall the sockets. */

import { on } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { parentPort, workerData } from 'node:worker_threads';
import { quoteChString } from '../../model/ch-type-text.ts';
import { messageOf } from '../../model/errors.ts';
import type { EngineSettings } from '../engine.ts';
import type { EngineStatement } from '../statement.ts';
import type { Channels, ChdbConnection, ThreadCommand, ThreadReply } from './protocol.ts';
import { connectWasm } from './wasm.ts';

/** By default a store that is down is tried 500 times, for hours. It can only be set when connecting. */
const S3_RETRIES = 6;

/** The engine binds one folder for all the connections that a process has open. */
let folder = '';
let connections = 0;

async function connectNative(): Promise<ChdbConnection> {
  const { Session } = await import('chdb');
  if (connections === 0) folder = mkdtempSync(join(tmpdir(), 'sluice-chdb-'));
  const session = new Session(folder, { connectionArgs: [`--s3_retry_attempts=${S3_RETRIES}`] });
  connections++;
  // The addon's own buffers cannot be handed to another thread, so results are copied.
  return {
    query: async (sql, format) => new Uint8Array((await session.queryAsync(sql, { format })).bytes()),
    async *stream(sql: string): AsyncGenerator<Uint8Array> {
      for await (const chunk of session.queryStream(sql, { format: 'Native' })) yield new Uint8Array(chunk.raw());
    },
    close(): void {
      session.close();
      if (--connections === 0) rmSync(folder, { recursive: true, force: true });
    },
  };
}

/** A parameter is read as a tab-separated field, so its text is escaped for that and then quoted. */
function parameterLiteral(value: string): string {
  return quoteChString(value.replaceAll('\\', '\\\\').replaceAll('\t', '\\t').replaceAll('\n', '\\n'));
}

/** Carries out commands on one connection, and keeps each query's settings and files to that query. */
class QueryRunner {
  private readonly connection: ChdbConnection;
  private applied: EngineSettings = {};
  private mounted = new DisposableStack();
  private result: AsyncGenerator<Uint8Array> | undefined;

  constructor(connection: ChdbConnection) {
    this.connection = connection;
  }

  async run(command: ThreadCommand): Promise<Uint8Array | undefined> {
    switch (command.kind) {
      case 'execute':
      case 'start':
        for (const mount of command.mounts) this.mounted.use(this.connection.mount?.(mount));
        await this.prepare(command.statement);
        if (command.kind === 'start') this.result = this.chunksOf(command.statement.sql);
        else await this.whole(command.statement.sql);
        return;
      case 'fetch':
        return (await this.result?.next())?.value;
      case 'finish':
      case 'close':
        await this.result?.return(undefined);
        this.result = undefined;
        this.mounted.dispose();
        this.mounted = new DisposableStack();
        if (command.kind === 'close') this.connection.close();
        return;
    }
  }

  private async prepare({ params, settings }: EngineStatement): Promise<void> {
    const dropped = Object.keys(this.applied).filter((name) => !(name in settings));
    const changed = Object.entries(settings).filter(([name, value]) => this.applied[name] !== value);
    // Settings go first, as they set how long the statement that binds the parameters may be.
    await this.set([
      ...dropped.map((name) => `${name} = DEFAULT`),
      ...changed.map(([name, value]) => `${name} = ${typeof value === 'string' ? quoteChString(value) : value}`),
    ]);
    this.applied = settings;
    await this.set(Object.entries(params).map(([name, value]) => `param_${name} = ${parameterLiteral(value)}`));
  }

  private async set(assignments: string[]): Promise<void> {
    if (assignments.length > 0) await this.whole(`SET ${assignments.join(', ')}`);
  }

  private async whole(sql: string, format: 'Native' | 'Null' = 'Null'): Promise<Uint8Array> {
    try {
      return await this.connection.query(sql, format);
    } catch (error) {
      // The rows that a failed query had produced would be put before the next result.
      await this.connection.query('SELECT 1', format);
      throw error;
    }
  }

  /** chDB streams only SELECT. The results of DESCRIBE, EXPLAIN and their like are small. */
  private async *chunksOf(sql: string): AsyncGenerator<Uint8Array> {
    try {
      yield* this.connection.stream(sql);
    } catch (error) {
      if (!messageOf(error).includes('Streaming query is not supported')) {
        // A failed sort would keep its runs on the disk until the next query.
        if (workerData === 'wasm' && !isFatal(error)) await this.whole('SELECT 1');
        throw error;
      }
      yield await this.whole(sql, 'Native');
    }
  }
}

/** After a trap, or an exception from outside ClickHouse's own code, the WebAssembly engine may hang on its next query. */
function isFatal(error: unknown): boolean {
  return (
    error instanceof WebAssembly.RuntimeError ||
    (workerData === 'wasm' && /STD_EXCEPTION|thread constructor/.test(messageOf(error)))
  );
}

async function serve(channels: Channels): Promise<void> {
  const { commands } = channels;
  const report = (reply: ThreadReply, transfer: ArrayBuffer[] = []): void => commands.postMessage(reply, transfer);
  const runner = new QueryRunner(await (workerData === 'native' ? connectNative() : connectWasm(channels)));
  report({});
  for await (const [command] of on(commands, 'message')) {
    try {
      const bytes = await runner.run(command);
      report({ bytes }, bytes?.buffer instanceof ArrayBuffer ? [bytes.buffer] : []);
    } catch (error) {
      report({ error: messageOf(error), fatal: isFatal(error) });
    }
    if (command.kind === 'close') return;
  }
}

parentPort?.on('message', (channels: Channels) => {
  serve(channels).catch((error: unknown) =>
    channels.commands.postMessage({ error: messageOf(error), fatal: true } satisfies ThreadReply),
  );
});
