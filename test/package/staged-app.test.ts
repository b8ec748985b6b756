import { execFileSync } from 'node:child_process';
import { existsSync, globSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { extractFile, listPackage } from '@electron/asar';
import { build } from 'electron-builder';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import afterPack, { checkEngines } from '../../scripts/check-staged-app.ts';
import { freshDatabase } from '../support/database.ts';
import { freshFolder } from '../support/folder.ts';
import { FUSE_MARKER, placeholderElectron } from './electron-placeholders.ts';

const database = await freshDatabase();
const folder = freshFolder();
const STRAYS = ['.env.stray', 'stray.csv', 'assets/stray.csv', 'dist/stray.csv'];
const APP =
  /^\/(package\.json|assets(\/icon\.png|\/sample\.csv)?|dist(\/[\w-]+\.c?js|\/engine\.snapshot|\/renderer.*)?|node_modules.*)$/;

/** What cannot be done to a placeholder, or for another system's app. */
const ELSEWHERE = {
  afterPack: () => {},
  disableAsarIntegrity: true,
  electronFuses: { resetAdHocDarwinSignature: false },
};
const SYSTEMS = {
  linux: { resources: 'linux*-unpacked/resources' },
  mac: {
    resources: 'mac*/Sluice.app/Contents/Resources',
    config: { ...ELSEWHERE, icon: folder.write('icon.icns', '') },
  },
  win: { resources: 'win*-unpacked/resources', config: { ...ELSEWHERE, win: { signAndEditExecutable: false } } },
};
const resourcesOf = (system) => globSync(folder.path(`release/${SYSTEMS[system].resources}`))[0];

/** electron-builder checks its configuration against its schema and packs the app, around a placeholder for Electron. */
describe.runIf(process.platform === 'linux')('the app as electron-builder stages it', () => {
  beforeAll(async () => {
    for (const path of STRAYS) writeFileSync(path, 'PGPASSWORD=stray', { flag: 'wx' });
    for (const [system, { config }] of Object.entries(SYSTEMS)) {
      const places = {
        electronDist: placeholderElectron(folder, system),
        directories: { output: folder.path('release') },
      };
      await build({ [system]: ['dir'], config: { ...places, ...config } });
    }
  });
  afterAll(() => {
    for (const path of STRAYS) rmSync(path, { force: true });
  });

  test.each(Object.keys(SYSTEMS))(
    'for %s holds the app, its Node, an engine and the command, and no more',
    (system) => {
      const resources = resourcesOf(system);
      const packed = listPackage(join(resources, 'app.asar'));
      expect(packed.filter((path) => !APP.test(path))).toEqual([]);
      expect(packed).not.toContain('/node_modules/vitest');
      expect(packed).toContain('/dist/renderer/index.html');
      for (const path of [
        'dist/worker.js',
        'dist/engine.snapshot',
        'node_modules/node/bin/node',
        'node_modules/chdb-wasm/dist/st/chdb.wasm',
      ])
        expect(existsSync(join(resources, 'app.asar.unpacked', path)), path).toBe(true);
      expect(globSync('bin/*', { cwd: resources }).sort()).toEqual(['bin/sluice', 'bin/sluice.cmd']);
    },
  );

  test('has its fuses hardened', () => {
    const binary = readFileSync(join(resourcesOf('linux'), '../sluice-studio'), 'latin1');
    // Run as Node, cookie encryption, NODE_OPTIONS, inspect, asar integrity, only from asar, V8 snapshot, file: privileges.
    expect(binary.slice(FUSE_MARKER.length + 2).slice(0, 8)).toBe('01001100');
  });

  test('names the home page that a deb needs', () => {
    const manifest = JSON.parse(extractFile(join(resourcesOf('linux'), 'app.asar'), 'package.json'));
    expect(manifest.homepage).toMatch(/^https:/);
  });

  describe('has a command that runs as cron would run it', () => {
    beforeAll(() => symlinkSync(join(resourcesOf('linux'), 'bin/sluice'), folder.path('sluice')));
    const sluice = (...args) =>
      execFileSync(folder.path('sluice'), args, {
        cwd: folder.root,
        env: {
          PATH: '/usr/bin:/bin',
          HOME: folder.root,
          SLUICE_KEYCHAIN: 'none',
          SLUICE_ALLOWED_ENDPOINTS: '127.0.0.1',
        },
        encoding: 'utf8',
        stdio: 'pipe',
      });
    const input = folder.write('in.csv', 'id,zip\n1,00123\n');

    test.each([
      ['PostgreSQL', database.url],
      ['the playground', 'playground'],
    ])('importing into %s', (_, db) => {
      sluice('import', input, '--table', 'staged', '--db', db);
      const exported = sluice('export', '-', '--format', 'JSONEachRow', '--table', 'staged', '--db', db);
      expect(exported).toBe('{"id":1,"zip":"00123"}\n');
    });

    test('querying a file with the engine', () => {
      expect(sluice('query', 'SELECT concat(zip, toString(id + 1)) FROM t', '--from', `t=${input}`)).toContain(
        '001232',
      );
    });

    test('running a saved job', () => {
      sluice('import', input, '--table', 'nightly', '--db', 'playground', '--save-job', 'nightly.sluice');
      expect(JSON.parse(sluice('run', 'nightly.sluice', '--json'))).toMatchObject({ rows: 1 });
    });
  });

  test('is not built for another system, whose Node and engine it would lack', () => {
    expect(() => afterPack({ electronPlatformName: 'win32', arch: 1 })).toThrow(/Build win32-x64 on win32-x64/);
  });

  test('is not built without a working engine', () => {
    rmSync(join(resourcesOf('mac'), 'app.asar.unpacked/node_modules/chdb-wasm'), { recursive: true });
    expect(() => checkEngines(resourcesOf('mac'))).toThrow(/wasm engine fails/);
  });
});
