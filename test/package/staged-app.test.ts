import { execFileSync } from 'node:child_process';
import { chmodSync, existsSync, globSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { freshDatabase } from '../support/database.ts';
import { freshFolder } from '../support/folder.ts';

const database = await freshDatabase();
const folder = freshFolder();

/** Electron's fuses follow this marker in its binary: a version, a count, then a digit each. */
const FUSE_MARKER = 'dL7pKGdnNz796PbbjQWNKmHXBZaB9tsX';
const app = () => globSync(folder.path('release/linux*-unpacked'))[0];
const unpacked = (path) => join(app(), 'resources/app.asar.unpacked', path);

/** electron-builder checks its configuration against its schema and packs the app, around a placeholder for Electron. */
describe.skipIf(process.platform !== 'linux')('the app as electron-builder stages it', () => {
  beforeAll(() => {
    chmodSync(folder.write('electron/electron', `${FUSE_MARKER}\x01\x09101100011`), 0o755);
    const overrides = [`-c.electronDist=${folder.path('electron')}`, `-c.directories.output=${folder.path('release')}`];
    execFileSync('electron-builder', ['--linux', '--dir', ...overrides], { encoding: 'utf8' });
  });

  test('has its fuses hardened', () => {
    const fuses = readFileSync(join(app(), 'sluice'), 'latin1').slice(FUSE_MARKER.length + 2);
    // Run as Node, cookie encryption, NODE_OPTIONS, inspect, asar integrity, only from asar, V8 snapshot, file: privileges.
    expect(fuses.slice(0, 8)).toBe('01001100');
  });

  test("holds the worker's Node and one engine outside the archive, and no development tools", () => {
    for (const path of ['dist/worker.js', 'node_modules/node/bin/node', 'node_modules/chdb/index.js'])
      expect(existsSync(unpacked(path)), path).toBe(true);
    for (const path of ['node_modules/chdb-wasm', 'node_modules/vitest', 'core', 'test'])
      expect(existsSync(unpacked(path)), path).toBe(false);
  });

  test.each([
    ['PostgreSQL', database.url],
    ['the playground', 'playground'],
  ])('imports into %s through the staged worker', (_, db) => {
    const sluice = (...args) =>
      execFileSync(unpacked('node_modules/node/bin/node'), [unpacked('dist/sluice.js'), ...args, '--db', db], {
        cwd: folder.root,
        env: { ...process.env, SLUICE_HOME: folder.path('home') },
        encoding: 'utf8',
        stdio: 'pipe',
      });
    sluice('import', folder.write('in.csv', 'id,zip\n1,00123\n'), '--table', 'staged');
    expect(sluice('export', '-', '--format', 'JSONEachRow', '--table', 'staged')).toBe('{"id":1,"zip":"00123"}\n');
  });
});
