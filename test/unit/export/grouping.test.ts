import { globSync } from 'node:fs';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { selectRows } from '../../../core/codec/block.ts';
import { previewRows } from '../../../core/codec/preview.ts';
import { stringVector, Vector } from '../../../core/codec/vector.ts';
import { nullable } from '../../../core/model/ch-type.ts';
import { parseChType } from '../../../core/model/ch-type-text.ts';
import { partition } from '../../../core/sinks/files/grouping.ts';
import { freshFolder } from '../../support/folder.ts';

const scratch = freshFolder();
const context = { signal: new AbortController().signal, scratch: async () => scratch.path('') };
const columns = [
  { name: 'key', type: parseChType('String') },
  { name: 'code', type: parseChType('Nullable(FixedString(5))') },
  { name: 'pairs', type: nullable(parseChType('Array(Tuple(word Nullable(String), size Int16))')) },
];
const keyOf = ({ vectors }, row) => vectors[0].text(row);
const flags = (values) => (values.includes(null) ? Uint8Array.from(values, (value) => Number(value === null)) : null);

/** Its strings and lists lie in the reverse of their rows' order. */
function blockOf(rows, file, firstRow) {
  const [keys, codes, lists] = [0, 1, 2].map((at) => rows.map((row) => row[at]));
  const items = lists.flatMap((list) => list ?? []);
  const bounds = Uint32Array.from(
    { length: rows.length + 1 },
    (_, at) => lists.slice(0, at).flatMap((list) => list ?? []).length,
  );
  const sizes = new Vector(items.length, { bytes: Buffer.from(Int16Array.from(items, ([, size]) => size).buffer) });
  const pairs = new Vector(items.length, { children: [stringVector(items.map(([word]) => word)), sizes] });
  const bytes = Buffer.from(codes.map((code) => String(code ?? 10_000)).join(''));
  const vectors = [
    stringVector(keys.map(String)),
    new Vector(rows.length, { nulls: flags(codes), absent: flags(codes), bytes }),
    new Vector(rows.length, { nulls: flags(lists), starts: bounds, ends: bounds.subarray(1), children: [pairs] }),
  ];
  const block = { columns, vectors, rows: rows.length, origin: { file, firstRow, bytes: 0 } };
  return selectRows(block, [...rows.keys()].reverse());
}

const rowsOf = (block) =>
  previewRows(block).map((cells, row) => [
    ...cells,
    block.vectors[1].absent?.[row] ?? 0,
    block.origin.file,
    block.origin.rowNumbers[row],
  ]);

/** Each unbroken run of one partition's rows. */
async function runsOf(blocks, limits?, open?) {
  const runs = [];
  for await (const { folder, block } of partition(ReadableStream.from(blocks), keyOf, context, limits, open)) {
    if (runs.at(-1)?.folder !== folder) runs.push({ folder, rows: [] });
    runs.at(-1).rows.push(...rowsOf(block));
  }
  return runs;
}

const anyRow = fc.tuple(
  fc.nat(12),
  fc.option(fc.integer({ min: 10_000, max: 99_999 })),
  fc.option(fc.array(fc.tuple(fc.option(fc.string({ unit: 'grapheme' })), fc.nat(30_000)), { maxLength: 3 })),
);
const anyBlocks = fc
  .array(fc.array(anyRow, { maxLength: 30, size: 'max' }), { maxLength: 8, size: 'max' })
  .map((all) => all.map((rows, at) => blockOf(rows, `file${at >> 2}`, at * 100 + 1)));

test.each([
  ['memory', Infinity, Infinity],
  ['the scratch file', 1500, Infinity],
  ['a scratch file that fills', 1, 8000],
])('through %s, each partition gets its own rows, whole and in order', async (_, memoryBytes, scratchBytes) => {
  let wasCut = false;
  const property = fc.asyncProperty(anyBlocks, async (blocks) => {
    const runs = await runsOf(blocks, { piles: 3, memoryBytes, scratchBytes, scratchBytesPerPartition: 0 });
    const byKey = (rows) => Object.groupBy(rows, ([key]) => key);
    expect(byKey(runs.flatMap(({ rows }) => rows))).toEqual(byKey(blocks.flatMap(rowsOf)));
    expect(runs.filter(({ folder, rows }) => rows.some(([key]) => key !== folder))).toEqual([]);
    expect(globSync('*', { cwd: scratch.path('') })).toEqual([]);
    wasCut ||= new Set(runs.map(({ folder }) => folder)).size < runs.length;
  });
  await fc.assert(property, { seed: 22, numRuns: 12 });
  expect(wasCut).toBe(scratchBytes < Infinity);
});

test('the first few partitions go to open files once memory is full, and later ones wait', async () => {
  const blocks = [['b', 'a'], ['a'], ['c', 'b', 'd'], ['a', 'c']].map((keys, at) =>
    blockOf(
      keys.map((key) => [key, null, null]),
      'file',
      at * 10 + 1,
    ),
  );
  const taken = [];
  const open = { most: 3, take: async ({ folder, block }) => void taken.push(`${folder}${block.origin.rowNumbers}`) };
  const limits = { piles: 8, memoryBytes: 1, scratchBytes: Infinity, scratchBytesPerPartition: 0 };
  const runs = await runsOf(blocks, limits, open);
  expect(taken).toEqual(['a2', 'b1', 'a11', 'b22', 'a31']);
  expect(runs.map(({ folder, rows }) => `${folder}${rows.map((row) => row.at(-1))}`)).toEqual(['c21,32', 'd23']);
});

test('one partition past the limit is refused', async () => {
  const keys = Array.from({ length: 20_001 }, (_, key) => String(key));
  const block = { columns: columns.slice(0, 1), vectors: [stringVector(keys)], rows: keys.length };
  await expect(runsOf([block])).rejects.toMatchObject({ code: 'limit_exceeded' });
});
