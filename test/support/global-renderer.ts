import { execFileSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';

/** Builds the window as it ships. Vitest's own NODE_ENV would give React's development build. */
export default function setup() {
  const vite = fileURLToPath(new URL('../../node_modules/vite/bin/vite.js', import.meta.url));
  execFileSync(process.execPath, [vite, 'build', '--logLevel', 'error'], {
    env: { ...process.env, NODE_ENV: 'production' },
    stdio: 'inherit',
  });
}
