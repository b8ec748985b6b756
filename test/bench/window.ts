/** Times the built window in Chromium, with a warm worker. Every figure is taken inside the page. */
import { mkdirSync, statSync, writeFileSync } from 'node:fs';
import { cpus } from 'node:os';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { isNativeInstalled } from '../../core/engine/local/native-package.ts';
import { launchStudio } from '../support/studio.ts';
import {
  addDatabase,
  button,
  entry,
  field,
  job,
  openFile,
  pick,
  planned,
  showTab,
  sidebar,
} from '../support/window.ts';
import { PROGRAM, sluice } from './commands.ts';
import { benchGrid } from './grid.ts';
import { median } from './measure.ts';
import { clickAndTime } from './window-door.ts';
import { openWorkbench } from './workbench.ts';

const { values: options } = parseArgs({
  options: {
    /** The default makes a Parquet file of about 1 GB. */
    rows: { type: 'string', default: '14500000' },
    objects: { type: 'string', default: '100000' },
    /** Of the file that the grid jumps about in. The default makes about 3.5 GB. */
    'grid-rows': { type: 'string', default: '50000000' },
    'grid-only': { type: 'boolean' },
    keep: { type: 'string' },
    /** Runs the sources, for a trial without a full build. */
    sources: { type: 'boolean' },
  },
});
const ROUNDS = 5;

const engine = isNativeInstalled() ? 'native' : 'wasm';
await using bench = await openWorkbench('auto', options.keep);
const large = options['grid-only'] ? undefined : await bench.file('mixed', Number(options.rows), 'parquet');
const home = bench.output('user');
const studio = await launchStudio(home, options.sources ? {} : { program: PROGRAM });
bench.cleanup.defer(() => studio.close());
const page = await studio.newPage();
page.setDefaultTimeout(30 * 60_000);
await page.addInitScript(() => {
  // A task queued from an animation frame runs once that frame is painted.
  globalThis.painted = () =>
    new Promise((resolve) => requestAnimationFrame(() => setTimeout(() => resolve(performance.now()))));
});
await page.goto(studio.url);
await addDatabase(page, 'bench', `postgres://tester:tester-password@127.0.0.1:${bench.port}/bench`);

async function firstRows() {
  await button(page, 'Sluice').click();
  await page.keyboard.press('ControlOrMeta+L');
  await field(page, 'Location').fill(large);
  return button(page, 'Open').evaluate(async (open) => {
    const start = performance.now();
    open.click();
    while (!document.querySelector('[role=gridcell]')) await new Promise(requestAnimationFrame);
    return (await painted()) - start;
  });
}

function mappingEdit() {
  return field(page, 'Allow NULL in c3').evaluate(async (checkbox) => {
    const start = performance.now();
    checkbox.click();
    return (await painted()) - start;
  });
}

/** Scrolls 200 rows a frame until the last entry shows, which makes the window fetch every page. */
async function scrollListing(count) {
  const name = (number) => `object-${String(number).padStart(7, '0')}.csv`;
  mkdirSync(join(home, 'Downloads'), { recursive: true });
  for (let number = 1; number <= count; number++) writeFileSync(join(home, 'Downloads', name(number)), '');
  await entry(sidebar(page), 'Downloads').click();
  return page.getByRole('region', { name: 'Entries' }).evaluate(async (list, last) => {
    const frames = [];
    for (let before = performance.now(); !list.textContent.includes(last); before += frames.at(-1)) {
      list.scrollTop += 200 * 28;
      await new Promise(requestAnimationFrame);
      frames.push(performance.now() - before);
    }
    return frames;
  }, name(count));
}

/** Leaves the server as it was, so that no import runs beside the vacuum or the checkpoint of another. */
async function timeImport(run) {
  await bench.sql('CHECKPOINT');
  const started = performance.now();
  await run();
  const took = performance.now() - started;
  await bench.sql('DROP TABLE t');
  return took;
}

const importByCommand = () => timeImport(() => bench.shell(sluice(`import '${large}' --table t`)));

async function importByWindow(beforeClick = async () => {}) {
  await page.reload();
  await openFile(page, large);
  await pick(page, 'bench');
  await field(page, 'Table').fill('t');
  await button(page, 'Import').focus();
  await beforeClick();
  await planned(page);
  return timeImport(async () => {
    await clickAndTime(button(page, 'Import'));
    const outcome = await job(page).innerText();
    if (!outcome.includes(Number(options.rows).toLocaleString('en'))) throw new Error(outcome);
  });
}

/** Watching every frame costs the import time, so it has a run of its own. */
async function longestStall() {
  await importByWindow(() =>
    page.evaluate(() => {
      let before = performance.now();
      globalThis.longestFrame = 0;
      requestAnimationFrame(function frame() {
        longestFrame = Math.max(longestFrame, performance.now() - before);
        before = performance.now();
        requestAnimationFrame(frame);
      });
    }),
  );
  return page.evaluate(() => longestFrame);
}

async function medianOf(rounds, measure) {
  const times = [];
  for (let round = 0; round < rounds; round++) times.push(await measure());
  return median(times);
}

function report(what, milliseconds, aim) {
  console.log(
    `| ${what} | ${Math.round(milliseconds)} ms | ${aim ? `${aim} ms${milliseconds > aim ? ', missed' : ''}` : ''} |`,
  );
}

async function benchWorkspace() {
  await openFile(page, await bench.file('wide', 200, 'parquet'));
  await showTab(page, 'Mapping');
  // The playground starts meanwhile, and would take a core from what is measured.
  await entry(sidebar(page), 'playground').click();
  await sidebar(page).getByText('No tables').waitFor();
  report('a mapping edit at 1,000 columns', await medianOf(4 * ROUNDS, mappingEdit), 50);
  report(
    `first rows of a Parquet file of ${Math.round(statSync(large).size / 1e6)} MB`,
    await medianOf(ROUNDS, firstRows),
    300,
  );
  const frames = await scrollListing(Number(options.objects));
  report(`scrolling through ${options.objects} objects, median frame`, median(frames));
  report('the same, longest frame', Math.max(...frames));
  report(`longest stall during an import of ${options.rows} rows`, await longestStall(), 100);
  const byCommand = await importByCommand();
  report('that import by the command line', byCommand);
  report('that import by the window, which may cost 5% more', await importByWindow(), Math.round(byCommand * 1.05));
}

console.log(`${cpus().length} ${process.arch} cores, the ${engine} engine\n\n| measure | time | aim |\n|---|---|---|`);
if (large) await benchWorkspace();
await benchGrid({ bench, studio, page, report }, Number(options['grid-rows']));
