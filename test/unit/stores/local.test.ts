import { execFileSync, spawnSync } from 'node:child_process';
import {
  chmodSync,
  existsSync,
  lstatSync,
  readdirSync,
  readFileSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { readFile, writeFile } from 'node:fs/promises';
import { hostname } from 'node:os';
import { pathToFileURL } from 'node:url';
import { describe, expect, test } from 'vitest';
import { expand } from '../../../core/stores/expand.ts';
import { recordLeftover, sweepJournal } from '../../../core/stores/journal.ts';
import localStore from '../../../core/stores/local.ts';
import { sweepStores } from '../../../core/stores/sweep.ts';
import { testContexts } from '../../support/context.ts';
import { freshFolder } from '../../support/folder.ts';
import { bytesOf, publish } from '../../support/store-contract.ts';

const newContext = testContexts();
const folder = freshFolder();
const store = localStore({}, newContext());
const expanded = (location, context = newContext()) => expand({ kind: 'files', locations: [location] }, context);

test('makes missing folders only when a draft is published', async () => {
  const target = folder.path('made/a/b/out.csv');
  folder.write('made/other', '');
  const draft = await store.draft(target, { overwrite: false });
  writeFileSync(draft.path, 'x');
  await draft.discard();
  expect(readdirSync(folder.path('made'))).toEqual(['other']);
  await publish(store, pathToFileURL(target).href, 'x');
  expect([readFileSync(target, 'utf8'), readdirSync(folder.path('made'))]).toEqual(['x', ['a', 'other']]);
});

test('lets one of several drafts for a name win', async () => {
  const outcomes = await Promise.allSettled(['1', '2', '3'].map((text) => publish(store, folder.path('raced'), text)));
  const winner = outcomes.findIndex(({ status }) => status === 'fulfilled');
  expect(outcomes.map(({ reason }) => reason?.code).sort()).toEqual(['target_exists', 'target_exists', undefined]);
  expect(readFileSync(folder.path('raced'), 'utf8')).toBe(String(winner + 1));
});

test('refuses to write a folder, or below a file', async () => {
  const file = folder.write('plain/file', '');
  for (const target of [folder.path('plain'), `${file}/below`]) {
    await expect(store.draft(target, { overwrite: true })).rejects.toMatchObject({ code: 'invalid_location' });
  }
});

test('says that a folder holds nothing to read', async () => {
  folder.write('hollow/_SUCCESS', '');
  await expect(expanded(folder.path('hollow'))).rejects.toThrow(/holds no file/);
});

test('warns when a range has gaps', async () => {
  for (const day of ['01', '03']) folder.write(`days/${day}.csv`, '');
  const context = newContext();
  expect(await expanded(folder.path('days/{01..03}.csv'), context)).toHaveLength(2);
  expect(context.logged).toMatchObject([{ level: 'warn', message: expect.stringContaining('fewer than the 3') }]);
});

describe.skipIf(process.platform === 'win32')('links, modes and pipes', () => {
  test("overwrites through a link, and keeps the file's permissions", async () => {
    const real = folder.write('private.csv', 'old');
    chmodSync(real, 0o600);
    symlinkSync(real, folder.path('link.csv'));
    await publish(store, folder.path('link.csv'), 'new', true);
    expect(lstatSync(folder.path('link.csv')).isSymbolicLink()).toBe(true);
    expect([readFileSync(real, 'utf8'), statSync(real).mode & 0o777]).toEqual(['new', 0o600]);
  });

  test('reads each file once in a folder that links to itself, and stops at a broken link', async () => {
    folder.write('looped/a.csv', '');
    symlinkSync(folder.path('looped'), folder.path('looped/again'));
    expect(await expanded(folder.path('looped'))).toHaveLength(1);
    symlinkSync(folder.path('nowhere'), folder.path('looped/b.csv'));
    await expect(expanded(folder.path('looped'))).rejects.toMatchObject({ code: 'not_found' });
  });

  test('reads a pipe once for a task, and writes into one', async () => {
    const pipe = folder.path('pipe');
    execFileSync('mkfifo', [pipe]);
    const context = newContext();
    const [[first]] = await Promise.all([expanded(pipe, context), writeFile(pipe, 'piped')]);
    const [second] = await expanded(pipe, context);
    expect([first.url, String(await bytesOf(first)), String(await second.read(1, 3))]).toEqual([pipe, 'piped', 'ip']);
    expect(await Promise.all([readFile(pipe, 'utf8'), publish(store, pipe, 'out')])).toEqual(['out', undefined]);
  });
});

describe('the journal', () => {
  const { pid } = spawnSync('node', ['-v']);
  const leave = (home, name, entry) =>
    folder.write(`${home}/journal/${name}.json`, JSON.stringify({ version: 1, host: hostname(), pid, ...entry }));

  test('sweeps what dead processes of this computer left, and nothing else', async () => {
    const context = newContext({ home: folder.path('home') });
    const [dead, alive, foreign] = ['dead', 'alive', 'foreign'].map((name) => folder.write(`drafts/${name}`, ''));
    leave('home', 'dead', { leftover: { kind: 'path', path: dead } });
    leave('home', 'foreign', { host: 'another computer', leftover: { kind: 'path', path: foreign } });
    folder.write('home/journal/half-written.json', '{"vers');
    await recordLeftover({ kind: 'path', path: alive }, context);
    await sweepStores(context);
    expect([dead, alive, foreign].map(existsSync)).toEqual([false, true, true]);
    expect(readdirSync(folder.path('home/journal'))).toHaveLength(3);
  });

  test.each([
    ['', pid, false],
    ['{"version":1,"ho', pid, false],
    ['', process.pid, true],
    ['{"version":2}', pid, true],
  ])('the entry %j goes only if it was cut short and its process is dead (%#)', async (text, writer, stays) => {
    const context = newContext({ home: folder.path(crypto.randomUUID()) });
    const journal = `${context.home}/journal`;
    const forget = await recordLeftover({ kind: 'path', path: folder.path('never made') }, context);
    const name = readdirSync(journal)[0].replace(`_${process.pid}_`, `_${writer}_`);
    await forget();
    const [own, foreign] = [name, `other${name}`].map((each) => `${journal}/${each}`);
    for (const path of [own, foreign]) writeFileSync(path, text);
    await sweepStores(context);
    expect([own, foreign].map(existsSync)).toEqual([stays, true]);
  });

  test('keeps a file that its manifest came to list', async () => {
    const manifest = folder.write(
      'out/_manifest.sluice.json',
      '{"version":1,"files":[{"path":"listed","rows":0,"bytes":0}]}',
    );
    for (const path of ['listed', 'k=1/unlisted']) {
      leave('exports', path.at(0), {
        leftover: { kind: 'file', location: folder.write(`out/${path}`, ''), listing: { manifest, path } },
      });
    }
    await sweepStores(newContext({ home: folder.path('exports') }));
    expect(readdirSync(folder.path('out'))).toEqual(['_manifest.sluice.json', 'listed']);
  });

  test('opens an entry of version 1, and offers it until it is cleaned', async () => {
    const { leftover, version } = JSON.parse(readFileSync('test/fixtures/stored/journal-entry-v1.json', 'utf8'));
    leave('stored', 'entry', { leftover, version });
    const offered = [];
    for (const answer of [false, true, true]) {
      await sweepJournal(async (each) => offered.push(each) && answer, newContext({ home: folder.path('stored') }));
    }
    expect(offered).toEqual([leftover, leftover]);
  });
});
