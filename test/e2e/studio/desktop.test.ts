import { expect, test } from 'vitest';
import { button, chooseFromMenu, dialog, pick, runJob } from '../../support/window.ts';
import { sharedWindow } from './setup.ts';

const { page, home } = await sharedWindow();
const chosen = home.write('chosen.csv', 'id\n1\n');
home.write('dropped.csv', 'id\n2\n');

/** Stands where Electron's preload would: the same host behind it, and a desktop that gives fixed answers. */
await page.addInitScript((root) => {
  const socket = new WebSocket(`ws://${location.host}/bridge${location.search}`);
  const opened = new Promise((resolve) => socket.addEventListener('open', resolve));
  const listeners = [];
  const waiting = [];
  window.emit = (event) => listeners.map((listener) => listener(event));
  socket.onmessage = ({ data }) => {
    const { id, reply, event } = JSON.parse(data);
    return event ? window.emit(event) : waiting[id](reply);
  };
  window.sluice = {
    send: (method, params) =>
      new Promise((resolve) =>
        opened.then(() => socket.send(JSON.stringify({ id: waiting.push(resolve) - 1, method, params }))),
      ),
    listen: (listener) => listeners.push(listener),
    desktop: {
      chooseFiles: async () => [`${root}/chosen.csv`],
      chooseSavePath: async () => `${root}/saved.csv`,
      pathOf: (file) => `${root}/${file.name}`,
      showFile: async (path) => Object.assign(window, { shown: path }),
    },
  };
}, home.root);

const heading = (name) => page.getByRole('heading', { name, exact: true });

test('the system’s dialogs choose the source and the target, and its file manager shows the result', async () => {
  await page.evaluate(() => window.emit({ kind: 'command', command: 'file.open' }));
  await heading('chosen.csv').waitFor();
  await pick(page, 'File');
  await chooseFromMenu(page, 'Choose a folder', 'On this computer');
  await runJob(page, () => button(page, 'Export').click());
  await button(page, 'Show file').click();
  expect(await page.evaluate(() => window.shown)).toBe(home.path('saved.csv'));
});

test('a dropped file opens', async () => {
  const dataTransfer = await page.evaluateHandle(() => {
    const transfer = new DataTransfer();
    transfer.items.add(new File([], 'dropped.csv'));
    return transfer;
  });
  await page.dispatchEvent('main', 'dragover', { dataTransfer });
  await page.getByText('Drop to open').waitFor();
  await page.dispatchEvent('main', 'drop', { dataTransfer });
  expect(await page.getByRole('gridcell').innerText()).toBe('2');
});

test('a job file from the system opens and does not run, and asks before it overwrites', async () => {
  const target = home.write('kept.csv', 'kept');
  const job = {
    version: 1,
    source: { kind: 'files', locations: [chosen] },
    target: { kind: 'files', location: target, overwrite: true },
  };
  await page.evaluate((path) => window.emit({ kind: 'open', path }), home.write('job.sluice', JSON.stringify(job)));
  await page.getByRole('table', { name: 'Mapping' }).waitFor();
  await button(page, 'Export').click();
  expect(await dialog(page).innerText()).toContain('kept.csv exists (4 B)');
  await page.keyboard.press('Enter');
  await dialog(page).waitFor({ state: 'hidden' });
  expect(await page.getByText('No jobs yet').isVisible()).toBe(true);
});
