/** A thread that owns one chDB connection. The engines block while they work, and must not stall the sockets. */
import { on } from 'node:events';
import { parentPort, workerData } from 'node:worker_threads';
import { quoteChString } from '../../model/ch-type-printer.ts';
import { messageOf } from '../../model/errors.ts';
import type { EngineSettings } from '../engine.ts';
import type { Statement } from '../statement.ts';
import { connectNative } from './native-connection.ts';
import type { Command, Connection, Outcome, ThreadData } from './protocol.ts';
import { connectWasm } from './wasm-connection.ts';

const port = parentPort!;
let applied: EngineSettings = {};
let mounted = new DisposableStack();
let result: AsyncGenerator<Uint8Array> | undefined;

/** A parameter is read as a tab-separated field, so its text is escaped for that and then quoted. */
function parameterLiteral(value: string): string {
  return quoteChString(value.replaceAll('\\', '\\\\').replaceAll('\t', '\\t').replaceAll('\n', '\\n'));
}

async function whole(connection: Connection, sql: string, format: 'Native' | 'Null'): Promise<Uint8Array> {
  try {
    return await connection.query(sql, format);
  } catch (error) {
    // The rows that a failed query had produced would be put before the next result.
    await connection.query('SELECT 1', format);
    throw error;
  }
}

/** chDB streams only SELECT. The results of DESCRIBE, EXPLAIN and their like are small. */
async function* chunksOf(connection: Connection, sql: string): AsyncGenerator<Uint8Array> {
  try {
    yield* connection.stream(sql);
  } catch (error) {
    if (!messageOf(error).includes('Streaming query is not supported')) throw error;
    yield await whole(connection, sql, 'Native');
  }
}

async function prepare(connection: Connection, { params, settings }: Statement): Promise<void> {
  const dropped = Object.keys(applied).filter((name) => !(name in settings));
  const changed = Object.entries(settings).filter(([name, value]) => applied[name] !== value);
  const assignments = [
    ...dropped.map((name) => `${name} = DEFAULT`),
    ...changed.map(([name, value]) => `${name} = ${typeof value === 'string' ? quoteChString(value) : value}`),
  ];
  const bindings = Object.entries(params).map(([name, value]) => `param_${name} = ${parameterLiteral(value)}`);
  // Settings go first, as they set how long the statement that binds the parameters may be.
  if (assignments.length > 0) await whole(connection, `SET ${assignments.join(', ')}`, 'Null');
  applied = settings;
  if (bindings.length > 0) await whole(connection, `SET ${bindings.join(', ')}`, 'Null');
}

async function obey(connection: Connection, command: Command): Promise<Uint8Array | undefined> {
  switch (command.kind) {
    case 'execute':
    case 'start':
      for (const mount of command.mounts) mounted.use(connection.mount(mount));
      await prepare(connection, command.statement);
      if (command.kind === 'start') result = chunksOf(connection, command.statement.sql);
      else await whole(connection, command.statement.sql, 'Null');
      return;
    case 'fetch':
      return (await result?.next())?.value;
    case 'finish':
      await result?.return(undefined);
      result = undefined;
      mounted.dispose();
      mounted = new DisposableStack();
      return;
    case 'close':
      connection.close();
      return;
  }
}

function report(outcome: Outcome): void {
  const bytes = 'bytes' in outcome ? outcome.bytes : undefined;
  port.postMessage(outcome, bytes?.buffer instanceof ArrayBuffer ? [bytes.buffer] : []);
}

const data: ThreadData = workerData;
const connection = data.kind === 'native' ? await connectNative() : await connectWasm(data);
report({});
for await (const [command] of on(port, 'message')) {
  try {
    report({ bytes: await obey(connection, command) });
  } catch (error) {
    report({ error: messageOf(error), fatal: error instanceof WebAssembly.RuntimeError });
  }
}
