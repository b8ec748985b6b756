import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createRequire } from 'node:module';
import { fileURLToPath } from 'node:url';
import { packageFile } from '../model/programs.ts';

/** An Electron that ends badly this soon never showed a window. */
const START_MILLISECONDS = 5000;

export function hasDisplay(): boolean {
  return process.platform !== 'linux' || Boolean(process.env.DISPLAY || process.env.WAYLAND_DISPLAY);
}

/** The `electron` package fetches its binary when it is first loaded. */
function electronBinary(): string | undefined {
  try {
    return createRequire(import.meta.url)('electron');
  } catch {
    return undefined;
  }
}

/** Runs the desktop app until it quits. If it cannot be started, says why. */
export async function runDesktop(signal: AbortSignal): Promise<string | undefined> {
  if (!hasDisplay()) return 'There is no display';
  const binary = electronBinary();
  if (!binary) return "Electron's binary could not be had";
  const { ELECTRON_RUN_AS_NODE: _, ...env } = process.env;
  const started = Date.now();
  const electron = spawn(binary, [fileURLToPath(packageFile(''))], { env, stdio: 'inherit' });
  signal.addEventListener('abort', () => electron.kill());
  const [code] = await once(electron, 'exit').catch(() => [1]);
  return code !== 0 && !signal.aborted && Date.now() - started < START_MILLISECONDS
    ? 'Electron did not start'
    : undefined;
}
