import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { _electron } from 'playwright';
import { expect, test } from 'vitest';
import { freshFolder } from '../support/folder.ts';
import { button, runJob } from '../support/window.ts';

const checkout = join(import.meta.dirname, '../..');
const folder = freshFolder();

test('the real window imports the sample, and its page has no Node', async ({ skip }) => {
  skip(!existsSync(join(checkout, 'node_modules/electron/path.txt')), "Electron's binary is not installed");
  const app = await _electron.launch({ args: [checkout], env: { ...process.env, SLUICE_HOME: folder.root } });
  try {
    const page = await app.firstWindow();
    expect(await page.evaluate(() => [typeof require, typeof process, typeof window.sluice.send])).toEqual([
      'undefined',
      'undefined',
      'function',
    ]);
    await button(page, /^Try the sample/).click();
    expect(await runJob(page, () => button(page, 'Import').click())).toMatch(/Rows\s+[1-9]/);
  } finally {
    await app.close();
  }
});
