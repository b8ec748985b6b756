import type { PgBaseType } from '../../mapping/pg-types.ts';
import type { ChType } from '../../model/ch-type.ts';
import type { CellWriter } from '../cell.ts';
import { openField } from '../wire/fields.ts';
import { quickly } from './quick.ts';

/** ClickHouse keeps a UUID as two little-endian halves. */
export const writeUuid: CellWriter = quickly(({ view: source }, row, view, at) => {
  view.setInt32(at, 16);
  for (let word = 0; word < 16; word += 4) view.setInt32(at + 4 + word, source.getInt32(row * 16 + (word ^ 4), true));
  return at + 20;
});

/** The address family (2 or 3), the bits of the mask, whether it is a `cidr`, the size, then the address. */
export function addressWriter(source: ChType, target: PgBaseType): CellWriter {
  const isV4 = source.kind === 'IPv4';
  const size = isV4 ? 4 : 16;
  const header = ((isV4 ? 2 : 3) << 24) | ((size * 8) << 16) | (Number(target.name === 'cidr') << 8) | size;
  return ({ view }, row, out) => {
    const at = openField(out, 4 + size);
    out.view.setInt32(at, header);
    for (let word = 0; word < size; word += 4) out.view.setInt32(at + 4 + word, view.getInt32(row * size + word, isV4));
  };
}
