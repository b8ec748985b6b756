import fc from 'fast-check';
import { expect, test } from 'vitest';
import { parseTableName, spellTableName } from '../../../core/model/table-name.ts';

test.each([
  ['Orders', { name: 'Orders' }],
  ['sales.order lines', { schema: 'sales', name: 'order lines' }],
  ['"a.b"."c""d"', { schema: 'a.b', name: 'c"d' }],
  ['5" disks; old', { name: '5" disks; old' }],
  ['"unclosed', { name: '"unclosed' }],
  ['a.b.c', { name: 'a.b.c' }],
])('reads %s', (text, expected) => {
  expect(parseTableName(text)).toEqual(expected);
});

test('any name can be spelled so that it reads back as itself', () => {
  const part = fc.string({ minLength: 1, unit: fc.constantFrom(...'aZ_1". ;\n表\\') });
  const names = fc.record({ schema: part, name: part }, { requiredKeys: ['name'], noNullPrototype: true });
  fc.assert(
    fc.property(names, (name) => void expect(parseTableName(spellTableName(name))).toEqual(name)),
    { seed: 1 },
  );
});
