import { parquetWriteBuffer } from 'hyparquet-writer';
import { expect, test } from 'vitest';
import { stringVector, Vector } from '../../core/codec/vector.ts';
import { splitRanges } from '../../core/formats/delimited/threads.ts';
import { openParquet } from '../../core/formats/parquet/footer.ts';
import { decodeGroups } from '../../core/formats/parquet/threads.ts';
import { poolThread } from '../../core/threads/pool.ts';
import { shareWithThreads } from '../../core/threads/share.ts';
import { bytesToPack, packedBytes, packVectors, unpackVectors } from '../../core/threads/vectors.ts';

test('columns that share their bytes have them copied once, at every move', () => {
  const { bytes, starts, ends } = stringVector(['x'.repeat(1000), 'y']);
  const vectors = Array.from(
    { length: 20 },
    () => new Vector(2, { bytes, starts: starts.slice(), ends: ends.slice() }),
  );
  const moved = unpackVectors(packVectors(vectors));
  expect(moved.map((vector) => vector.text(1))).toEqual(Array(20).fill('y'));
  expect(packedBytes(moved)).toBe(packedBytes(vectors));
});

test('a block is not copied with a large dictionary of which it uses little', () => {
  const bytes = Buffer.alloc(8 << 20);
  const blockUsing = (size) => ({
    columns: [{ name: 'a', type: { kind: 'String' } }],
    vectors: [new Vector(1, { bytes, starts: Uint32Array.of(0), ends: Uint32Array.of(size) })],
    rows: 1,
  });
  expect(bytesToPack(blockUsing(100))).toBe(0);
  expect(bytesToPack(blockUsing(bytes.length))).toBeGreaterThan(bytes.length);
});

test('a thread declines a row group that decodes to far more than its footer suggests', async () => {
  const data = Array.from({ length: 4000 }, (_, row) => `${'x'.repeat(1000)}${row}`);
  async function decoded(encoding) {
    const columnData = [{ name: 'a', type: 'STRING', data, encoding }];
    const stored = parquetWriteBuffer({ columnData, rowGroupSize: data.length, codec: 'UNCOMPRESSED' });
    const read = async (start, end) => Buffer.from(stored).subarray(start, end);
    const { fields, groups } = await openParquet({ url: 'a.parquet', size: stored.byteLength, read });
    return (await decodeGroups.open(fields))({ group: groups[0], moved: [stored] });
  }
  expect(await decoded('PLAIN')).toMatchObject({ blockRows: [data.length] });
  expect(await decoded('DELTA_BYTE_ARRAY')).toBeUndefined();
});

/** Takes 40 items that one other thread declines, and gives how far the reading was ahead of each. */
async function leads({ inputOf = () => ({ moved: [] }), onItem = async (_item) => {} }) {
  let read = 0;
  function* items() {
    while (read < 40) yield read++;
  }
  const sharing = { work: splitRanges, setup: {}, bytesOf: () => 1, inputOf };
  const ahead = [];
  for await (const [item, output] of shareWithThreads(items(), sharing, { resources: { maxThreads: 2 }, log() {} })) {
    expect([item, output]).toEqual([ahead.length, undefined]);
    ahead.push(read - item - 1);
    await onItem(item);
  }
  expect(ahead).toHaveLength(40);
  return ahead;
}

test('an item whose input cannot be made is left to the caller', async () => {
  await leads({ inputOf: () => Promise.reject(new Error('unreadable')) });
});

test('threads that retire or die lose no item, and no more is held for them', async () => {
  const onItem = async (item) => {
    const thread = poolThread(0, false);
    if (item !== 9 && item !== 24) return;
    thread.isRetired = item === 9;
    await thread.worker.terminate();
  };
  const ahead = await leads({ onItem });
  expect(Math.max(...ahead)).toBe(6);
  expect(ahead[32]).toBe(0);
});
