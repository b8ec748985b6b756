import { existsSync, readdirSync, readlinkSync, statSync } from 'node:fs';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { queryBlocks } from '../../../core/engine/engine.ts';
import { isNativeInstalled } from '../../../core/engine/local/native-package.ts';
import { connectWasm } from '../../../core/engine/thread/wasm.ts';
import { testContexts } from '../../support/context.ts';
import { engineContract } from '../../support/engine-contract.ts';
import { freshFolder } from '../../support/folder.ts';

const stored = (path) => ({ url: path, localPath: path, size: statSync(path).size });

describe.skipIf(process.env.SLUICE_ENGINE === 'native')('the WebAssembly engine', () => {
  const newContext = testContexts('wasm');
  const folder = freshFolder();
  engineContract({ newContext, folder, stored });

  test('fails a sort whose runs cannot be written, and not the next query', async () => {
    const engine = await connectWasm({});
    for (const name of ['TMPDIR', 'TEMP']) vi.stubEnv(name, folder.path('missing'));
    onTestFinished(() => void vi.unstubAllEnvs());
    const sql = `SELECT toString(number) AS n FROM numbers(200000) ORDER BY n
      SETTINGS max_bytes_before_external_sort = 262144, max_bytes_ratio_before_external_sort = 0`;
    expect(() => [...engine.stream(sql)]).toThrow('temporary folder: ENOENT');
    expect([...engine.stream('SELECT 1')]).toHaveLength(1);
    expect(() => engine.query(sql, 'Null')).toThrow('ENOENT');
  });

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
    const failing = { ...query, sql: `SELECT throwIf(rowNumberInAllBlocks() > 50000), n FROM (${sql})` };
    await expect(Array.fromAsync(queryBlocks(failing, newContext()))).rejects.toThrow('throwIf');
    expect(runs()).toBe(0);
  });
});

describe.skipIf(!isNativeInstalled() && process.env.SLUICE_ENGINE !== 'native')('the native engine', () => {
  engineContract({ newContext: testContexts('native'), folder: freshFolder(), stored });
});
