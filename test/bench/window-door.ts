/** The built window in Chromium, as a way to run a job. */
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { History } from '../../core/jobs/history.ts';
import { launchStudio } from '../support/studio.ts';
import { addDatabase, button, openLocation, planned, sidebar } from '../support/window.ts';
import { PROGRAM } from './commands.ts';
import { childrenOf, cpuSeconds } from './measure.ts';

const GLANCE_MILLISECONDS = 200;
const LONGEST_WAIT_MILLISECONDS = 10_000;

/**
 * Clicks, agrees to what the window asks, and gives the milliseconds until the history shows the job's end. The page
 * keeps the time itself, since Playwright looks for an element only twice a second.
 */
export function clickAndTime(locator) {
  return locator.evaluate(
    (start) =>
      new Promise((resolve, reject) => {
        const newest = () => document.querySelector('[aria-label=History] [role=img]')?.ariaLabel;
        let hasBegun = false;
        const observer = new MutationObserver(() => {
          const choices = [...document.querySelectorAll('[role=dialog] button')];
          choices.find((choice) => choice.textContent === 'Cancel')?.nextElementSibling.click();
          const isActive = ['queued', 'running'].includes(newest());
          hasBegun ||= isActive;
          if (!hasBegun || isActive) return;
          observer.disconnect();
          resolve(performance.now() - started);
        });
        observer.observe(document.body, { subtree: true, childList: true, attributeFilter: ['aria-label'] });
        setTimeout(() => hasBegun || reject(new Error(`No job began: ${document.body.textContent}`)), 30_000);
        const started = performance.now();
        start.click();
      }),
  );
}

export async function openWindow(bench) {
  const home = bench.output('user');
  const studio = await launchStudio(home, { program: PROGRAM });
  bench.cleanup.defer(() => studio.close());
  const page = await studio.newPage();
  await page.goto(studio.url);
  await addDatabase(page, 'bench', bench.url.replace('@', `:${bench.env.PGPASSWORD}@`));
  const history = new History(join(home, '.sluice'));
  const processes = childrenOf(process.pid).filter((pid) => pid !== bench.serverPid);
  const cpu = () => processes.reduce((sum, pid) => sum + cpuSeconds(pid), 0);
  let opened = 0;

  /** Waits for the window to finish what it does unasked, such as a preview. */
  async function settle() {
    for (let waited = 0, before = 0; waited < LONGEST_WAIT_MILLISECONDS; waited += GLANCE_MILLISECONDS) {
      before = cpu();
      await sleep(GLANCE_MILLISECONDS);
      if (cpu() - before < 0.03) return;
    }
  }

  /** The window knows the database by its saved name. */
  function withSavedDatabase(end) {
    return end.kind === 'files' || end.kind === 'query' ? end : { ...end, db: 'bench' };
  }

  return {
    page,
    settle,
    /** Opens the job, and gives the function that runs it. */
    async open(spec) {
      const path = bench.output(`job-${opened++}.sluice`);
      const [source, target] = [spec.source, spec.target].map(withSavedDatabase);
      writeFileSync(path, JSON.stringify({ ...spec, source, target }));
      await page.evaluate(() => sessionStorage.clear());
      await page.goto(studio.url);
      await sidebar(page).waitFor();
      await openLocation(page, path);
      await planned(page);
      const bar = page.getByRole('region', { name: 'Destination' });
      const start = button(bar, spec.check ? 'Check' : /^(Import|Export|Restore|Copy)$/);
      await settle();
      if (await start.isDisabled()) throw new Error(await bar.innerText());

      return async () => {
        const [before, ofServer] = [cpu(), bench.serverCpu()];
        const seconds = (await clickAndTime(start)) / 1000;
        const spent = { seconds, cpu: cpu() - before, serverCpu: bench.serverCpu() - ofServer };
        await settle();
        const [{ result, error }] = await history.list(1);
        if (error) throw new Error(error.message);
        return { ...spent, rows: result.rows };
      };
    },
  };
}
