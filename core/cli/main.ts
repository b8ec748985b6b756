#!/usr/bin/env node
import type { TaskName } from '../jobs/protocol.ts';
import { WorkerProcess } from '../jobs/worker-process.ts';

/** The task that each command ends up running. Its worker starts now, while the host loads the rest of itself. */
const TASK_OF_COMMAND = new Map<string | undefined, TaskName>([
  ['import', 'job'],
  ['export', 'job'],
  ['convert', 'job'],
  ['run', 'job'],
  ['query', 'preview'],
  ['inspect', 'inspect'],
  ['ls', 'listAll'],
  ['sql', 'statements'],
]);

const args = process.argv.slice(2);
const pipes = args.flatMap(
  (arg) => /(?:^|=)\/(?:dev|proc\/self)\/fd\/(\d{1,3})$/.exec(arg)?.slice(1).map(Number) ?? [],
);
const task = TASK_OF_COMMAND.get(args[0]);
// Standard error is not shared, since nothing would redact what a library prints there.
const worker = task && new WorkerProcess([0, 1, ...pipes]);
if (task) worker?.prepare(task);

const { runCommandLine } = await import('./program.ts');
process.exitCode = await runCommandLine(args, worker);
