import { partsOf } from '../../mapping/nesting.ts';
import { bareType, type ChType } from '../../model/ch-type.ts';

/** The type with each of the types directly inside it changed. */
export function mapParts(type: ChType, change: (part: ChType, index: number) => ChType): ChType {
  if ('inner' in type) return { ...type, inner: change(type.inner, 0) };
  if ('fields' in type)
    return { ...type, fields: type.fields.map((field, at) => ({ ...field, type: change(field.type, at) })) };
  if (type.kind === 'Map') return { ...type, key: change(type.key, 0), value: change(type.value, 1) };
  return type.kind === 'Array' ? { ...type, item: change(type.item, 0) } : type;
}

/** The type with every type in it changed, innermost first. */
export function mapDeep(type: ChType, change: (type: ChType) => ChType): ChType {
  return change(mapParts(type, (part) => mapDeep(part, change)));
}

/** Whether the type, or any type in it, passes the test. */
export function holds(type: ChType, test: (type: ChType) => boolean): boolean {
  return test(bareType(type)) || partsOf(type).some((part) => holds(part, test));
}
