import type { ChType } from '../../model/ch-type.ts';
import { type Decoder, fixed, type Rules } from './cells.ts';
import { doesNotFit } from './faults.ts';

/** ClickHouse keeps a UUID as two little-endian halves. */
export function uuidDecoder(to: ChType): Decoder {
  return fixed(to, (view, start, _end, out, at) => {
    out.setInt32(at, view.getInt32(start + 4), true);
    out.setInt32(at + 4, view.getInt32(start), true);
    out.setInt32(at + 8, view.getInt32(start + 12), true);
    out.setInt32(at + 12, view.getInt32(start + 8), true);
  });
}

/** An `inet` is four bytes (family, mask length, whether it is a `cidr`, address length), then the address. */
export function addressDecoder(to: ChType, { loss }: Rules): Decoder {
  const size = to.kind === 'IPv4' ? 4 : 16;
  return fixed(to, (view, start, _end, out, at) => {
    if (view.getUint8(start + 3) !== size) throw doesNotFit(`is not an ${to.kind} address`);
    if (view.getUint8(start + 1) !== size * 8) loss.accept(`has a network mask, which ${to.kind} would drop`);
    for (let word = 0; word < size; word += 4) out.setInt32(at + word, view.getInt32(start + 4 + word), size === 4);
  });
}
