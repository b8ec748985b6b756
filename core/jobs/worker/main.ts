import { rmSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { closeEngines } from '../../transfer/engines.ts';
import { GRACE_MILLISECONDS, type HostMessage, type WorkerMessage } from '../protocol.ts';
import { RunningTask } from './running-task.ts';
import { TASKS } from './tasks.ts';

const scratch = process.argv[2] ?? '';
const running = new Map<number, RunningTask>();
/** Withdraws the journal's note of the scratch folder, which is for when this process and its host are both killed. */
let noted: Promise<() => Promise<void>> | undefined;

function send(message: WorkerMessage): Promise<void> {
  return new Promise((resolve) => process.send?.(message, () => resolve()));
}

async function noteScratch(home: string): Promise<() => Promise<void>> {
  const { recordLeftover } = await import('../../stores/journal.ts');
  return recordLeftover({ kind: 'path', path: scratch }, { home, log: () => {} });
}

/** Aborts every task, so that none commits, and gives them a moment to undo their work. */
async function exit(): Promise<void> {
  const tasks = [...running.values()];
  for (const task of tasks) task.abort();
  await Promise.race([Promise.all(tasks.map((task) => task.finished)).then(closeEngines), sleep(GRACE_MILLISECONDS)]);
  try {
    rmSync(scratch, { recursive: true, force: true });
    await (await noted)?.();
  } finally {
    // An orderly exit would wait for a thread that is still inside the engine.
    process.kill(process.pid, 'SIGKILL');
  }
}

function receive(message: HostMessage): void {
  switch (message.kind) {
    case 'run': {
      noted ??= noteScratch(message.surroundings.home);
      const task = new RunningTask(message, scratch, (event) => send({ ...event, id: message.id }));
      running.set(message.id, task);
      void task.finished.then(() => running.delete(message.id));
      break;
    }
    case 'abort':
      running.get(message.id)?.abort();
      break;
    case 'prepare':
      // If the code does not load, the task itself will say so.
      TASKS[message.task]().catch(() => {});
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
