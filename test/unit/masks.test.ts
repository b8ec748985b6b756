import { createHash } from 'node:crypto';
import { expect, it } from 'vitest';
import { MASKS } from '../../core/model/masks.ts';
import { maskKey } from '../../core/sources/postgres/masking/key.ts';
import { Permutation } from '../../core/sources/postgres/masking/permutation.ts';
import { rowMasker } from '../../core/sources/postgres/masking/rows.ts';
import { KeyedMasks } from '../../core/sources/postgres/masking/values.ts';

const seeded = (seed) => createHash('sha256').update(String(seed)).digest();
const masks = new KeyedMasks(seeded(0));

it.each([2, 3, 10, 99, 1000])('permutes %i numbers, and leaves none in its place', (size) => {
  const numbers = Array.from({ length: size }, (_, index) => BigInt(index));
  const permuted = new Permutation(seeded(size)).apply(numbers.map((value) => ({ value, size: BigInt(size) })));
  expect(new Set(permuted)).toEqual(new Set(numbers));
  expect(permuted.filter((value, index) => value === numbers[index])).toEqual([]);
});

it('masks a value that recurs once, and still rightly after it has been forgotten', () => {
  const fieldOf = (text) =>
    text === null ? Buffer.alloc(4, 255) : Buffer.from([0, 0, 0, text.length, ...Buffer.from(text)]);
  function batchOf(rows) {
    const parts = rows.map((row) => Buffer.concat([Buffer.of(0, row.length), ...row.map(fieldOf)]));
    const starts = [2];
    for (const { length } of parts.slice(0, -1)) starts.push(starts.at(-1) + length);
    return { bytes: Buffer.concat(parts), starts };
  }
  const asked = [0, 0];
  const field = (at) => ({ form: 'text', mask: (values) => values.map((value) => ++asked[at] && `<${value}>`) });
  const mask = rowMasker([field(0), undefined, field(1)]);
  for (const first of [0, 35_000, 0]) {
    const rows = Array.from({ length: first ? 100 : 35_000 }, (_, row) => [
      `${first + row}`,
      'kept',
      ['a', '', null][row % 3],
    ]);
    const expected = batchOf(rows.map(([id, kept, few]) => [`<${id}>`, kept, few === null ? null : `<${few}>`]));
    const { bytes, starts } = mask(batchOf(rows));
    expect([bytes.equals(expected.bytes), starts.join() === expected.starts.join()]).toEqual([true, true]);
  }
  expect(asked).toEqual([70_100, 2]);
});

it('gives every smallint another smallint of its own', () => {
  const all = Array.from({ length: 65536 }, (_, index) => String(index - 32768));
  expect(masks.integers()(all).sort().join()).toBe(all.toSorted().join());
});

it('keeps the sign and the narrowest type of any integer', () => {
  const edges = [15n, 31n, 63n].flatMap((bits) => [
    2n ** bits - 1n,
    -(2n ** bits),
    2n ** (bits - 1n),
    2n ** (bits - 16n < 0n ? 0n : bits - 16n),
  ]);
  const random = Array.from({ length: 2000 }, (_, seed) => seeded(seed).readBigInt64BE() >> BigInt(seed % 60));
  const numbers = [...new Set([...edges, ...random])];
  const classOf = (number) => [number < 0n, [16, 32, 64].find((bits) => BigInt.asIntN(bits, number) === number)];
  const masked = masks.integers()(numbers.map(String)).map(BigInt);
  expect(masked.map(classOf)).toEqual(numbers.map(classOf));
  expect(new Set(masked).size).toBe(numbers.length);
});

it.each(['email', 'name', 'hash'])('keeps spellings that differ in case apart, and equal but for case: %s', (kind) => {
  const masked = masks.words(kind, Infinity)(['ann lee', 'Ann Lee', 'ANN LEE', 'Ann lee', 'ann Lee']);
  expect(new Set(masked).size).toBe(5);
  expect(new Set(masked.map((text) => text.toLowerCase())).size).toBe(1);
});

it('gives the masks with a stored key that it always has, so that old copies join new ones', async () => {
  const storedMaskKey = async () => 'a-sample-key-that-masks-nothing-real';
  const stored = new KeyedMasks(await maskKey({ storedMaskKey, conceal() {} }));
  expect([
    ...stored.words('email', Infinity)(['ann@corp.org']),
    ...stored.words('name', Infinity)(['Ann Lee']),
    ...stored.words('hash', Infinity)(['x']),
    ...stored.words('hash', 8)(['AB-1234']),
    ...stored.phones()(['+1 415-555-0100']),
    ...stored.integers()(['7', '70000']),
    ...stored.uuids()(['00000000-0000-0000-0000-000000000000']),
    ...stored.bytes()(['\\x00']),
  ]).toEqual([
    'ecszpoynixvze@x.test',
    'Sofikotuf Arecudepih',
    'fpccsgtctwuortfc',
    '3CJDEZ0F',
    '+8 363-178-8769',
    '29491',
    '1986118476',
    '0a6fddc1-bae9-43f6-8b27-59d382d18925',
    '\\x58e8372ed0b87f80facd5458a40a69f9',
  ]);
});

it('gives every code of a narrow column a code of its own', () => {
  const codes = Array.from({ length: 36 ** 3 }, (_, number) => number.toString(36));
  const masked = masks.words('hash', 3)(codes);
  expect(new Set(masked).size).toBe(codes.length);
  expect(masked.filter((code, at) => !/^[\w-]{3}$/.test(code) || code === codes[at])).toEqual([]);
});

it('gives a phone number a leading zero only if it had one', () => {
  const all = Array.from({ length: 1000 }, (_, number) => String(number).padStart(3, '0'));
  const masked = masks.phones()(all);
  expect([masked.slice(0, 100).sort(), masked.slice(100).sort()]).toEqual([all.slice(0, 100), all.slice(100)]);
});

it('leaves nothing of a phone column that is not punctuation', () => {
  expect(
    masks
      .phones()(['', '030/12-34', 'ask Ann', '1'.repeat(40)])
      .join(),
  ).toMatch(/^,\d{3}\/\d\d-\d\d,\d{7},\d{15}$/);
});

it('does not take the masks after a constant for a part of it', () => {
  const read = MASKS.read('a:constant=x, y,b:constant=, c:email,d:hash', undefined);
  expect(MASKS.write(read)).toEqual(['a:constant=x, y', 'b:constant=', 'c:email', 'd:hash']);
});

it('reads masks as it writes them', () => {
  const read = MASKS.read('s."a.b".c:email, "x.y:z":NULL,note:constant=a:b,c', undefined);
  expect(read).toEqual([
    { table: 's."a.b"', column: 'c', kind: 'email' },
    { column: 'x.y:z', kind: 'null' },
    { column: 'note', kind: 'constant', value: 'a:b,c' },
  ]);
  expect(MASKS.write(read).flatMap((text) => MASKS.read(text, undefined))).toEqual(read);
  for (const text of ['email', 'a:mail', 'a:constant', 'a:hash=1', ':hash', 'a:hash,'])
    expect(() => MASKS.read(text, undefined)).toThrow('takes table.column:kind');
});
