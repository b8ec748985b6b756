/** Makes sure that the tests have PostgreSQL and Chromium: installs what is missing, or says how to. */
import { spawnSync } from 'node:child_process';
import { findProgram, postgresProgram } from './support/postgres-server.ts';
import { findChromium } from './support/studio.ts';

const MANAGERS = [
  {
    program: 'apt-get',
    install: 'apt-get update -qq && DEBIAN_FRONTEND=noninteractive apt-get install -y -qq',
    postgres: 'postgresql',
  },
  { program: 'dnf', install: 'dnf install -y', postgres: 'postgresql-server' },
  { program: 'pacman', install: 'pacman -S --noconfirm', postgres: 'postgresql' },
  { program: 'brew', install: 'brew install', postgres: 'postgresql@17', asUser: true },
];

const manager = MANAGERS.find(({ program }) => findProgram(program));
const missing = () => [
  ...(postgresProgram('initdb') ? [] : [manager?.postgres ?? 'postgresql']),
  ...(findChromium() ? [] : ['chromium']),
];

if (missing().length > 0) {
  const command = `${manager?.install} ${missing().join(' ')}`;
  const asItIs = manager?.asUser || process.getuid?.() === 0;
  if (manager)
    spawnSync(asItIs ? 'sh' : 'sudo', [...(asItIs ? [] : ['-n', 'sh']), '-c', command], { stdio: 'inherit' });
  if (missing().length > 0) {
    const line = asItIs ? command : `sudo sh -c '${command}'`;
    console.error(`The tests need ${missing().join(' and ')}${manager ? `. Run:\n\n  ${line}\n` : ' on the PATH.'}`);
    process.exit(1);
  }
}
