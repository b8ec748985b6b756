import { isUtf8 } from 'node:buffer';
import { bareType, type ChType } from '../../../model/ch-type.ts';
import { type Scalar, unscaledOf } from '../../scalars.ts';
import type { LakeField } from '../table.ts';
import type { ManifestEntry } from './manifests.ts';

/** Numbers are little-endian, in four bytes if the column was an `int` then. Other types do not help to prune. */
function boundOf(bytes: Buffer | undefined, wrapped: ChType): Scalar {
  const { kind, meaning } = bareType(wrapped);
  if (!bytes) return null;
  if (kind === 'Decimal') return unscaledOf(bytes);
  if (kind === 'String') return !meaning && isUtf8(bytes) ? bytes : null;
  if (bytes.length === 4 && (kind === 'Int' || kind === 'Date32')) return bytes.readInt32LE();
  return bytes.length === 8 && (kind === 'Int' || kind === 'DateTime64') ? bytes.readBigInt64LE() : null;
}

/** What the manifest says no value of a field in the file lies outside. NULL where it says nothing. */
export function boundsOf({ lower, upper }: ManifestEntry, { id, type }: LakeField): [Scalar, Scalar] {
  const [min, max] = [lower, upper].map((bounds) => boundOf(bounds?.find(({ key }) => key === id)?.value, type));
  return [min ?? null, max ?? null];
}
