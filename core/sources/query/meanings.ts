/**
 * To the engine, bytes, JSON and geometries are strings like any other. To learn where they come out of a query, it is
 * described once more with those inputs as a FixedString of a telltale length.
 */

import { holds, mapDeep, mapParts, partsOf } from '../../model/ch-nesting.ts';
import { bareType, type ChType } from '../../model/ch-type.ts';
import type { Column } from '../../model/column.ts';
import { type Call, type Operand, rewriteExpressions } from './exact/expressions.ts';

/** The types of the query's result, with other types for its inputs and other SQL. Undefined if the engine refuses that. */
type Probe = (retyped: (input: Column) => Column, rewrite: (sql: string) => string) => Promise<ChType[] | undefined>;

const isString = ({ kind }: ChType): boolean => kind === 'String' || kind === 'FixedString';

const FALLBACKS = /^(ifNull|coalesce)$/i;
const SPLICES = /^(substring|substr|mid|byteSlice|left|right|concat|repeat)$/i;
const SPELLS_BYTES = /^(hex|bin|base\d+\w*Encode|to_base64|toString|CAST|toValidUTF8|convertCharset|encodeURL\w+)$/i;
const KEEPS_LENGTH = /^(lower|lcase|upper|ucase|reverse)$/i;

function isJsonLiteral({ literal }: Operand): boolean {
  try {
    JSON.parse(literal?.text ?? '');
    return true;
  } catch {
    return false;
  }
}

/** SQL in place of a call that gives a String where it keeps the meaning, or a FixedString where it does not. */
function standIn({ name, args: [first, ...others] }: Call, meaning: ChType['meaning']): string | undefined {
  if (!first) return undefined;
  if (meaning === 'binary') return FALLBACKS.test(name) || SPLICES.test(name) ? `(${first.sql})` : undefined;
  if (KEEPS_LENGTH.test(name)) return `toString(${first.sql})`;
  const givesJson = name === 'jsonMergePatch' || (FALLBACKS.test(name) && others.every(isJsonLiteral));
  return meaning === 'json' && givesJson ? `(${first.sql})` : undefined;
}

/** The type with each string changed, given what the probe has in its place. */
function beside(type: ChType, probed: ChType | undefined, change: (own: ChType, probed: ChType) => ChType): ChType {
  if (!probed) return type;
  if ('inner' in type) return { ...type, inner: beside(type.inner, probed, change) };
  const bare = bareType(probed);
  if (isString(type)) return change(type, bare);
  const parts = bare.kind === 'Map' ? [bare.key, bare.value] : partsOf(bare);
  return mapParts(type, (part, at) => beside(part, parts[at], change));
}

const keyOf = ({ meaning, srid }: ChType): string => `${meaning} ${srid}`;

/** Gives `mark`'s meaning to the strings that come from inputs which have it, and takes it from mere namesakes. */
async function withMeaning(columns: Column[], mark: ChType, telltale: number, probe: Probe): Promise<Column[]> {
  const isMarked = (part: ChType): boolean => isString(part) && keyOf(part) === keyOf(mark);
  const isTelltale = (part: ChType): boolean => part.kind === 'FixedString' && part.length === telltale;
  const retyped = (input: Column): Column => ({
    ...input,
    type: mapDeep(input.type, (part) => (isMarked(part) ? { kind: 'FixedString', length: telltale } : part)),
  });
  // Few functions make text of bytes, while most spoil a document.
  let mayLoseMeaning = mark.meaning !== 'binary';
  const leave = (): undefined => undefined;
  function call(found: Call): string | undefined {
    mayLoseMeaning ||= SPELLS_BYTES.test(found.name);
    return standIn(found, mark.meaning);
  }
  const probed =
    (await probe(retyped, (sql) => rewriteExpressions(sql, { call, compare: leave, among: leave, sort: leave }))) ??
    (await probe(retyped, (sql) => sql));
  function change(own: ChType, inProbe: ChType): ChType {
    const { meaning: _, srid: __, ...plain } = own;
    const { meaning, srid } = mark;
    if (isTelltale(inProbe) && !isTelltale(own)) return { ...plain, meaning, ...(srid !== undefined && { srid }) };
    return isMarked(own) && mayLoseMeaning ? plain : own;
  }
  return columns.map((column, at) => ({ ...column, type: beside(column.type, probed?.[at], change) }));
}

function leavesOf(type: ChType): ChType[] {
  const parts = partsOf(type);
  return parts.length > 0 ? parts.flatMap(leavesOf) : [bareType(type)];
}

/** The result's columns, in which a string means what it did in the input that it comes from, whatever its name. */
export async function withMeanings(result: Column[], inputs: Column[], probe: Probe): Promise<Column[]> {
  if (!result.some(({ type }) => holds(type, isString))) return result;
  const strings = inputs.flatMap(({ type }) => leavesOf(type)).filter(isString);
  let telltale = 255;
  while (strings.some((type) => type.kind === 'FixedString' && type.length === telltale)) telltale--;
  const marks = new Map(strings.filter(({ meaning }) => meaning).map((type) => [keyOf(type), type]));
  let columns = result;
  for (const mark of marks.values()) columns = await withMeaning(columns, mark, telltale, probe);
  return columns;
}
