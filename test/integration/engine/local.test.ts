import { existsSync, readdirSync, readlinkSync, statSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { queryBlocks } from '../../../core/engine/engine.ts';
import { isNativeInstalled } from '../../../core/engine/local/native-package.ts';
import { testContexts } from '../../support/context.ts';
import { engineContract } from '../../support/engine-contract.ts';
import { freshFolder } from '../../support/folder.ts';

const stored = (path) => ({ url: path, localPath: path, size: statSync(path).size });

describe.skipIf(process.env.SLUICE_ENGINE === 'native')('the WebAssembly engine', () => {
  const newContext = testContexts('wasm');
  engineContract({ newContext, folder: freshFolder(), stored });

  test.runIf(existsSync('/proc/self/fd'))('merges a large sort from files without names, and frees them', async () => {
    const isRun = (fd) => existsSync(fd) && /[\da-f-]{36} \(deleted\)$/.test(readlinkSync(fd));
    const runs = () => readdirSync('/proc/self/fd').filter((fd) => isRun(`/proc/self/fd/${fd}`)).length;
    const sql = 'SELECT toString(number * 7919 % 100000 + 100000) AS n FROM numbers(100000) ORDER BY n';
    const query = { sql, settings: { max_bytes_before_external_sort: 1 << 18 } };
    const sorted = [];
    for await (const { vectors, rows } of queryBlocks(query, newContext()))
      for (let row = 0; row < rows; row++) sorted.push(vectors[0].text(row));
    expect([sorted.length, sorted.every((n, at) => n === String(100000 + at)), runs()]).toEqual([100000, true, 0]);
    for await (const _ of queryBlocks(query, newContext())) {
      expect(runs()).toBeGreaterThan(1);
      break;
    }
    expect(runs()).toBe(0);
  });
});

describe.skipIf(!isNativeInstalled() && process.env.SLUICE_ENGINE !== 'native')('the native engine', () => {
  engineContract({ newContext: testContexts('native'), folder: freshFolder(), stored });
});
