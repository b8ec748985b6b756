import { mapParts, partsOf } from '../../mapping/nesting.ts';
import { bareType, type ChType } from '../../model/ch-type.ts';

/** The type with every type in it changed, innermost first. */
export function mapDeep(type: ChType, change: (type: ChType) => ChType): ChType {
  return change(mapParts(type, (part) => mapDeep(part, change)));
}

/** Whether the type, or any type in it, passes the test. */
export function holds(type: ChType, test: (type: ChType) => boolean): boolean {
  return test(bareType(type)) || partsOf(type).some((part) => holds(part, test));
}
