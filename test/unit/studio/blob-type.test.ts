import { expect, test } from 'vitest';
import { conversionMapping } from '../../../renderer/mapping/export-mapping.ts';
import { structureOf } from '../../../renderer/mapping/mapping-edits.ts';

test("the mapping editor keeps a conversion's BLOB apart from String", () => {
  const source = { named: true, columns: [{ name: 'v', type: { kind: 'String' } }] };
  const mapping = { columns: [{ source: 'v', type: 'BLOB' }] };
  const { rows, types } = conversionMapping(source, { headings: [{ type: 'String' }] }, { mapping });
  expect([rows[0].type, types.parse('array(blob)'), types.parse('text')]).toEqual(['BLOB', 'Array(BLOB)', 'String']);
  expect(rows[0].fit).toBe('exact');
});

test('the Structure box spells bytes as BLOB, and documents as JSON', () => {
  const bytes = { kind: 'String', meaning: 'binary' };
  const columns = [
    { name: 'v', type: bytes },
    { name: 'l', type: { kind: 'Array', item: bytes } },
    { name: 'j', type: { kind: 'String', meaning: 'json' } },
  ];
  const mapping = conversionMapping({ named: true, columns }, { headings: [{}, {}, {}] }, {});
  expect(structureOf(mapping)).toBe('v BLOB, l Array(BLOB), j JSON');
});
