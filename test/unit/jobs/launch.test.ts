import { execFileSync } from 'node:child_process';
import { globSync, readFileSync, statSync, utimesSync, writeFileSync } from 'node:fs';
import { pathToFileURL } from 'node:url';
import { expect, test } from 'vitest';
import { packageFile } from '../../../core/model/programs.ts';
import { environment } from '../../support/environment.ts';
import { freshFolder } from '../../support/folder.ts';

const folder = freshFolder();

/** Runs a program that prints `word`, and has a function that only its `import` command calls. */
function run(word, cache, ...args) {
  const script = folder.write(
    'program.js',
    `(async function (meta, require, load) {
      function rarely() { return [${Array.from({ length: 200 }, (_, n) => `Math.abs(${n})`)}]; }
      if (process.argv.includes('import')) rarely();
      process.stdout.write((await load('node:path')).basename(require('node:path').join('a', '${word}')));
    })`,
  );
  const launcher = folder.write(
    'launcher.mjs',
    `import { launch } from '${packageFile('core/jobs/launch.ts')}';
    await launch(new URL('${pathToFileURL(script)}'), '${word}', import.meta);`,
  );
  const env = environment({ NODE_COMPILE_CACHE: folder.path(cache) });
  return execFileSync(process.execPath, [launcher, ...args], { env, encoding: 'utf8' });
}

const cacheIn = (cache) => globSync(folder.path(`${cache}/program-*`))[0];

test('the cache gains the functions of a new command, and only its owner can read it', () => {
  run('one', 'growing', 'ls');
  const before = statSync(cacheIn('growing'));
  expect(run('one', 'growing', 'import')).toBe('one');
  expect(statSync(cacheIn('growing')).size).toBeGreaterThan(before.size + 1000);
  if (process.platform !== 'win32') expect(before.mode & 0o077).toBe(0);
});

test('a known command adds its functions only to a cache that has aged', () => {
  run('one', 'aging', 'run');
  const { size } = statSync(cacheIn('aging'));
  run('one', 'aging', 'run', 'import');
  expect(statSync(cacheIn('aging')).size).toBe(size);
  utimesSync(cacheIn('aging'), 0, 0);
  run('one', 'aging', 'run', 'import');
  expect(statSync(cacheIn('aging')).size).toBeGreaterThan(size + 1000);
});

test('the cache of another build of the same length is not used, nor one that is damaged', () => {
  expect(run('one', 'stale')).toBe('one');
  expect(run('two', 'stale')).toBe('two');
  const bytes = readFileSync(cacheIn('stale'), 'latin1');
  expect(bytes).toContain('two');
  writeFileSync(cacheIn('stale'), bytes.replaceAll('two', 'six'), 'latin1');
  expect(run('two', 'stale')).toBe('two');
});

test('a program runs where no cache can be written', () => {
  folder.write('file', '');
  expect(run('one', 'file/cache')).toBe('one');
});
