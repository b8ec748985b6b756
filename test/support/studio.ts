import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { text } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';
import { chromium } from 'playwright';
import { packageFile } from '../../core/model/programs.ts';
import { environment } from './environment.ts';
import { findProgram } from './postgres-server.ts';

const BROWSERS = ['chromium', 'chromium-browser', 'google-chrome', 'Chromium', 'Google Chrome', 'chrome.exe'];
const USUAL_PLACES = [
  '/Applications/{Chromium,Google Chrome}.app/Contents/MacOS',
  'C:/Program Files/Google/Chrome/Application',
];
const OFFLINE = [
  '--disable-background-networking',
  '--disable-component-update',
  '--disable-domain-reliability',
  '--disable-sync',
  '--no-pings',
  '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1',
];

/** `SLUICE_CHROMIUM` names the browser; otherwise it is looked for. */
export function findChromium() {
  return process.env.SLUICE_CHROMIUM ?? BROWSERS.map((name) => findProgram(name, USUAL_PLACES)).find(Boolean);
}

/** Serves the studio for a user whose home is `home`, and starts a browser for it. The window must be built. */
export async function launchStudio(home, { program = fileURLToPath(packageFile('dist/sluice.js')) } = {}) {
  const executablePath = findChromium();
  if (!executablePath) throw new Error('Install Chromium, or set SLUICE_CHROMIUM to its path.');
  mkdirSync(join(home, 'Downloads'), { recursive: true });
  const env = environment({ HOME: home, USERPROFILE: home, SLUICE_HOME: join(home, '.sluice') });
  const server = spawn(process.execPath, [program, 'studio', '--browser', '--no-open'], {
    cwd: home,
    env,
    stdio: ['ignore', 'pipe', 'pipe'],
  });
  const exited = once(server, 'exit');
  const complaints = text(server.stderr);
  const browser = await chromium.launch({ executablePath, args: OFFLINE });
  const { value: url } = await createInterface(server.stdout)[Symbol.asyncIterator]().next();
  if (!url) {
    await browser.close();
    throw new Error(await complaints);
  }

  return {
    url,
    env,
    pid: server.pid,
    async newPage(options = {}) {
      const permissions = ['clipboard-read', 'clipboard-write'];
      const context = await browser.newContext({ viewport: { width: 1280, height: 800 }, permissions, ...options });
      context.setDefaultTimeout(45_000);
      return context.newPage();
    },
    async close() {
      await browser.close();
      server.kill();
      await exited;
    },
  };
}
