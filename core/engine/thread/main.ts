/** The thread in which chDB runs. The engines block while they work, and must not stall the sockets. */
import { on } from 'node:events';
import { parentPort, workerData } from 'node:worker_threads';
import { messageOf } from '../../model/errors.ts';
import { connectNative } from './native-connection.ts';
import type { Channels, Outcome } from './protocol.ts';
import { QueryRunner } from './query-runner.ts';
import { connectWasm } from './wasm-connection.ts';

/** After a trap, or an exception from outside ClickHouse's own code, the WebAssembly engine may hang on its next query. */
function isFatal(error: unknown): boolean {
  return (
    error instanceof WebAssembly.RuntimeError ||
    (workerData === 'wasm' && /STD_EXCEPTION|thread constructor/.test(messageOf(error)))
  );
}

async function serve(channels: Channels): Promise<void> {
  const { commands } = channels;
  const report = (outcome: Outcome, transfer: ArrayBuffer[] = []): void => commands.postMessage(outcome, transfer);
  const runner = new QueryRunner(await (workerData === 'native' ? connectNative() : connectWasm(channels)));
  report({});
  for await (const [command] of on(commands, 'message')) {
    try {
      const bytes = await runner.obey(command);
      report({ bytes }, bytes?.buffer instanceof ArrayBuffer ? [bytes.buffer] : []);
    } catch (error) {
      report({ error: messageOf(error), fatal: isFatal(error) });
    }
    if (command.kind === 'close') return;
  }
}

parentPort?.on('message', (channels: Channels) => {
  serve(channels).catch((error: unknown) =>
    channels.commands.postMessage({ error: messageOf(error), fatal: true } satisfies Outcome),
  );
});
