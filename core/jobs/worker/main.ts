import './v8-flags.ts';
import { flushCompileCache } from 'node:module';
import { setTimeout as sleep } from 'node:timers/promises';
import { closeEngines } from '../../transfer/engines.ts';
import { isJobCommand } from '../job-commands.ts';
import { GRACE_MILLISECONDS, type HostMessage, type WorkerMessage } from '../protocol.ts';
import { addBallast } from './ballast.ts';
import { RunningTask, Scratch } from './running-task.ts';
import { PRELOADS } from './tasks.ts';

const [scratchFolder = '', command = ''] = process.argv.slice(2);
const scratch = new Scratch(scratchFolder);
const running = new Map<number, RunningTask>();

function send(message: WorkerMessage): Promise<void> {
  return new Promise((resolve) => process.send?.(message, () => resolve()));
}

/** Aborts every task, so that none commits, and gives them a moment to undo their work. */
async function exit(): Promise<void> {
  const tasks = [...running.values()];
  for (const task of tasks) task.abort();
  await Promise.race([Promise.all(tasks.map((task) => task.finished)).then(closeEngines), sleep(GRACE_MILLISECONDS)]);
  try {
    await scratch.remove();
    // Both write what has been compiled, which would otherwise take an orderly exit.
    flushCompileCache();
    process.emit('beforeExit', 0);
  } finally {
    // An orderly exit would wait for a thread that is still inside the engine.
    process.kill(process.pid, 'SIGKILL');
  }
}

function receive(message: HostMessage): void {
  switch (message.kind) {
    case 'run': {
      const task = new RunningTask(message, scratch, (event) => send({ ...event, id: message.id }));
      running.set(message.id, task);
      void task.finished.then(() => running.delete(message.id));
      break;
    }
    case 'abort':
      running.get(message.id)?.abort();
      break;
    case 'exit':
      void exit();
  }
}

function crash(error: unknown): void {
  for (const task of running.values()) task.abort(error);
  void exit();
}

// Standard output may be carrying a file.
console.log = console.info = console.debug = console.error;
process.on('message', receive);
process.on('uncaughtException', crash);
for (const event of ['disconnect', 'SIGTERM', 'SIGHUP']) process.on(event, exit);
// Ctrl-C reaches the whole process group. The host decides what it means.
process.on('SIGINT', () => {});
if (!process.connected) void exit();
// If the code does not load, the task itself will say so.
if (isJobCommand(command)) void Promise.allSettled(PRELOADS[command]());
addBallast();
