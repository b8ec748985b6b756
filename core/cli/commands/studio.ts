import { once } from 'node:events';
import { setImmediate } from 'node:timers/promises';
import type { Command } from 'commander';
import type { Studio } from '../../api/studio.ts';
import { hasDisplay, runDesktop } from '../desktop.ts';
import { wholeNumber } from '../flags.ts';
import type { Invocation } from '../invocation.ts';

interface Flags {
  browser?: boolean;
  open: boolean;
  port?: number;
}

/** At a terminal, a Ctrl-C that would cancel a job has to be given twice. */
async function untilStopped(studio: Studio, invocation: Invocation): Promise<void> {
  const interrupted = once(process, 'SIGINT').then(() => true);
  if (invocation.signal.aborted) return;
  const stopped = once(invocation.signal, 'abort').then(() => setImmediate(false));
  if (!(await Promise.race([interrupted, stopped])) || !process.stdin.isTTY || !studio.busy()) return;
  invocation.remark('A job is running. Press Ctrl-C again to cancel it and quit.');
  await Promise.race(['SIGINT', 'SIGTERM', 'SIGHUP'].map((name) => once(process, name)));
}

async function serveToBrowser({ open, port = 0 }: Flags, invocation: Invocation): Promise<void> {
  const [{ createStudio }, { serve }] = await Promise.all([
    import('../../api/studio.ts'),
    import('../../serve/server.ts'),
  ]);
  const studio = createStudio(invocation.profile);
  try {
    const server = await serve(studio, port);
    invocation.answer({ url: server.url }, () => server.url);
    invocation.remark('Sluice is running at that address. Press Ctrl-C to stop it.');
    // If no browser opens, the address is there to be copied.
    if (open) await (await import('open')).default(server.launchUrl()).catch(() => {});
    await untilStopped(studio, invocation);
    server.close();
  } finally {
    await studio.close();
  }
}

export function addStudio(program: Command, invocation: Invocation): void {
  program
    .command('studio')
    .summary('open the window; this is what `sluice` alone does')
    .option('--browser', 'serve the studio to a browser, and print its URL')
    .option('--no-open', 'with --browser: do not open one')
    .option('--port <n>', 'with --browser: the port on 127.0.0.1; a free one unless given', wholeNumber)
    .action(async (flags: Flags) => {
      const impliesBrowser = !flags.open || flags.port !== undefined;
      if (!flags.browser && !(impliesBrowser && hasDisplay())) {
        const obstacle = await runDesktop(invocation.signal);
        if (!obstacle) return;
        invocation.remark(`${obstacle}, so the studio is served to your browser instead.`);
      }
      await serveToBrowser(flags, invocation);
    });
}
