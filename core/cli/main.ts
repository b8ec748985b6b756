#!/usr/bin/env node
import { isJobCommand, type JobCommand } from '../jobs/job-commands.ts';
import { WorkerProcess } from '../jobs/worker-process.ts';

/** What a shell's `<(…)` turns into. */
const PIPE = /(?:^|=)\/(?:dev|proc\/self)\/fd\/(\d{1,3})$/;

function startWorker(args: string[], preload?: JobCommand): WorkerProcess {
  const pipes = args.flatMap((arg) => PIPE.exec(arg)?.slice(1).map(Number) ?? []);
  // Standard error is not shared, since nothing would redact what a library prints there.
  return new WorkerProcess([0, 1, ...pipes], preload);
}

// The worker starts first, so that it and the rest of the host load side by side.
const args = process.argv.slice(2);
const [command = ''] = args;
const early = isJobCommand(command) ? startWorker(args, command) : undefined;

// zod would generate code for each schema, which the command uses once or twice.
(await import('zod')).z.config({ jitless: true });
const { runCommandLine } = await import('./program.ts');
process.exitCode = await runCommandLine(args, () => startWorker(args), early);
