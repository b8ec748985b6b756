/**
 * To the engine, bytes, JSON and geometries are strings like any other. To learn where they come out of a query, it is
 * described once more with those inputs as a FixedString of a telltale length.
 */

import { holds, mapDeep, mapParts, partsOf } from '../../model/ch-nesting.ts';
import { bareType, type ChType } from '../../model/ch-type.ts';
import type { Column } from '../../model/column.ts';
import { rewriteExpressions } from './exact/expressions.ts';

/** The types of the query's result, with other types for its inputs and other SQL. Undefined if the engine refuses that. */
export type Probe = (
  retyped: (input: Column) => Column,
  rewrite: (sql: string) => string,
) => Promise<ChType[] | undefined>;

const isString = ({ kind }: ChType): boolean => kind === 'String' || kind === 'FixedString';

/** These give a value of the same meaning as their first argument, but as a String. */
const FALLBACKS = /^(ifNull|coalesce)$/i;
/** And these make bytes of bytes. */
const SPLICES = /^(substring|substr|mid|byteSlice|left|right|concat|repeat)$/i;

function seeingThrough(sql: string, { meaning }: ChType): string {
  const leave = (): undefined => undefined;
  return rewriteExpressions(sql, {
    call: ({ name, args: [first] }) =>
      first && (FALLBACKS.test(name) || (meaning === 'binary' && SPLICES.test(name))) ? `(${first.sql})` : undefined,
    compare: leave,
    among: leave,
    sort: leave,
  });
}

/** The type with `mark`'s meaning for each string that the probe has as a telltale, and for no other. */
function marked(type: ChType, probed: ChType | undefined, mark: ChType, telltale: number): ChType {
  if (!probed) return type;
  if ('inner' in probed) return marked(type, probed.inner, mark, telltale);
  if ('inner' in type) return { ...type, inner: marked(type.inner, probed, mark, telltale) };
  if (!isString(type)) {
    const parts = probed.kind === 'Map' ? [probed.key, probed.value] : partsOf(probed);
    return mapParts(type, (part, at) => marked(part, parts[at], mark, telltale));
  }
  const isTelltale = (part: ChType): boolean => part.kind === 'FixedString' && part.length === telltale;
  const { meaning, srid, ...plain } = type;
  if (isTelltale(probed) && !isTelltale(type))
    return { ...plain, meaning: mark.meaning, ...('srid' in mark && { srid: mark.srid }) };
  // A function may make JSON of JSON, and the target checks that. Nothing would notice text that passes for bytes.
  return meaning === mark.meaning && srid === mark.srid && meaning !== 'json' ? plain : type;
}

/** The result's columns, in which a string means what it did in the input that it comes from, whatever its name. */
export async function withMeanings(result: Column[], inputs: Column[], probe: Probe): Promise<Column[]> {
  if (!result.some(({ type }) => holds(type, isString))) return result;
  const keyOf = ({ meaning, srid }: ChType): string => `${meaning} ${srid}`;
  const leavesOf = (type: ChType): ChType[] =>
    partsOf(type).length > 0 ? partsOf(type).flatMap(leavesOf) : [bareType(type)];
  const strings = inputs.flatMap(({ type }) => leavesOf(type)).filter(isString);
  let telltale = 255;
  while (strings.some((type) => type.kind === 'FixedString' && type.length === telltale)) telltale--;
  let columns = result;
  for (const [key, mark] of new Map(strings.filter(({ meaning }) => meaning).map((type) => [keyOf(type), type]))) {
    const retype = (part: ChType): ChType =>
      isString(part) && keyOf(part) === key ? { kind: 'FixedString', length: telltale } : part;
    const retyped = (input: Column): Column => ({ ...input, type: mapDeep(input.type, retype) });
    const probed = (await probe(retyped, (sql) => seeingThrough(sql, mark))) ?? (await probe(retyped, (sql) => sql));
    columns = columns.map((column, at) => ({ ...column, type: marked(column.type, probed?.[at], mark, telltale) }));
  }
  return columns;
}
