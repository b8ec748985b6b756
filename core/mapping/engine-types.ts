/** Sluice's column types as ClickHouse can declare them, in a query or a table, and back. */

import { timestampType } from '../model/ch-family.ts';
import { itemOf, mapParts } from '../model/ch-nesting.ts';
import { bareType, type ChType, isNullable, nullableIf } from '../model/ch-type.ts';
import type { FormatTraits } from '../model/formats.ts';

/** Marks wall-clock readings. It is UTC by another name, and the engine hands it on through every function. */
const NO_ZONE = 'Etc/UTC';

function bareEngineType(type: ChType): ChType {
  if (type.kind === 'Nested') return { kind: 'Array', item: toEngineType({ kind: 'Tuple', fields: type.fields }) };
  if (type.kind === 'DateTime64') return { ...type, zone: type.meaning === 'zoneless' ? NO_ZONE : 'UTC' };
  if (type.kind === 'Nothing') return { kind: 'Bool' };
  return type.kind === 'JSON' ? { kind: 'String' } : mapParts(type, toEngineType);
}

/** The engine's type of the same layout. It has no NULL list or map, so these look empty. */
export function toEngineType(type: ChType): ChType {
  const bare = bareEngineType(bareType(type));
  return nullableIf(isNullable(type) && !itemOf(bare), bare);
}

/** Whether a reader of the file would get another value, as 150 for the decimal 1.50. */
export function isWrittenBare(type: ChType, { bareKinds = [], calendar }: FormatTraits): boolean {
  if (!bareKinds.includes(type.kind)) return false;
  if (type.kind === 'Int') return type.bits > 64;
  // A format without a calendar of Sluice's has its timestamps read as milliseconds.
  return type.kind !== 'DateTime64' || !(calendar === 'none' ? [3] : [3, 6, 9]).includes(type.precision);
}

/** The nearest type that keeps the meaning of one that would be written bare. */
export function markedType(type: ChType): ChType {
  if (type.kind === 'BFloat16') return { kind: 'Float32' };
  if (type.kind !== 'DateTime' && type.kind !== 'DateTime64') return { kind: 'String' };
  const digits = type.kind === 'DateTime64' ? type.precision : 0;
  return timestampType(Math.max(Math.ceil(digits / 3), 1) * 3, type.meaning !== 'zoneless');
}

export function fromEngineType(type: ChType): ChType {
  if (type.kind === 'DateTime64' && type.zone === NO_ZONE) return timestampType(type.precision, false);
  if (type.kind === 'DateTime' && type.zone === NO_ZONE) return { kind: 'DateTime', meaning: 'zoneless' };
  return mapParts(type, fromEngineType);
}
