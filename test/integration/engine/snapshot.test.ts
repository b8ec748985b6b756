import { describe, expect, test } from 'vitest';
import { connectWasm } from '../../../core/engine/thread/wasm.ts';
import { loadChdbModule } from '../../../core/engine/thread/wasm-module.ts';
import { restoreSnapshot, takeSnapshot } from '../../../core/engine/thread/wasm-snapshot.ts';
import { freshFolder } from '../../support/folder.ts';

const RANDOM = [
  'rand64()',
  'randNormal(0, 1)',
  'randUniform(0, 1)',
  'generateUUIDv4()',
  'queryID()',
  'randomString(16)',
  'arrayShuffle(range(30))',
  'arrayRandomSample(range(999), 9)',
  '(SELECT groupArraySample(9)(number) FROM numbers(999))',
  "(SELECT * FROM generateRandom('n UInt64') LIMIT 1)",
];

describe.skipIf(process.env.SLUICE_ENGINE === 'native')("the WebAssembly engine's snapshot", () => {
  const folder = freshFolder();
  let taken: Buffer;
  const snapshot = async () => (taken ??= takeSnapshot(await loadChdbModule()));

  test('engines that start from it agree on everything but their random values', async () => {
    const path = folder.write('whole', await snapshot());
    const engines = [await connectWasm({}, path), await connectWasm({}, path)];
    const agree = (sql) =>
      Buffer.compare(...engines.map((engine) => engine.query(`SELECT ${sql} AS v`, 'Native'))) === 0;
    expect(RANDOM.filter(agree)).toEqual([]);
    expect(agree('sipHash64(range(30))')).toBe(true);
  });

  test('one of another build, or one that is cut or altered anywhere, is passed over', async () => {
    const [whole, chdb] = [await snapshot(), await loadChdbModule()];
    const flipped = (at) => Buffer.from(whole).fill(whole[at] ^ 1, at, at + 1);
    const restore = (bytes) => restoreSnapshot(chdb, folder.write('other', bytes));
    const before = Buffer.from(chdb.HEAPU8);
    restoreSnapshot(Object.create(chdb, { build: { value: 1 } }), folder.write('other', whole));
    for (const end of [0, 10, -100, -1]) restore(whole.subarray(0, end));
    for (const at of [0, 4, 8, 12, 16, whole.length >> 1]) restore(flipped(at));
    expect(before.equals(chdb.HEAPU8)).toBe(true);
    restore(whole);
    expect(before.equals(chdb.HEAPU8)).toBe(false);
  });
});
