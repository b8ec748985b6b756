import { execFileSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';

/** Builds the command and its worker, so that tests run what ships, which also starts several times faster. */
export default function setup() {
  if (process.env.SLUICE_BUILT) return;
  const build = fileURLToPath(new URL('../../scripts/build-programs.ts', import.meta.url));
  execFileSync(process.execPath, [build], { stdio: 'inherit' });
}
