/**
 * To the engine, bytes, JSON and geometries are strings like any other. To learn where they come out of a query, it is
 * described again with those inputs under telltale types.
 */

import { mapDeep, partsOf } from '../../model/ch-nesting.ts';
import { bareType, type ChType, isNullable, nullableIf } from '../../model/ch-type.ts';
import { printChType } from '../../model/ch-type-text.ts';
import type { Column } from '../../model/column.ts';
import { type Call, type Operand, rewriteExpressions } from './exact/expressions.ts';

/** The types of the query's result, with other types for its inputs and other SQL. Undefined if the engine refuses that. */
type Probe = (retyped: (input: Column) => Column, rewrite: (sql: string) => string) => Promise<ChType[] | undefined>;

type Test = (type: ChType) => boolean;

/** How some inputs are told from the rest, by a type that shows in the result. */
interface Telltale {
  retype(part: ChType): ChType;
  shows: Test;
  /** SQL in place of a call whose type would mislead. */
  standIn(call: Call): string | undefined;
}

const isString = ({ kind }: ChType): boolean => kind === 'String' || kind === 'FixedString' || kind === 'JSON';

function meaningOf({ kind, meaning, srid }: ChType): Pick<ChType, 'meaning' | 'srid'> {
  return { meaning: kind === 'JSON' ? 'json' : meaning, ...(srid !== undefined && { srid }) };
}

const keyOf = (type: ChType): string => Object.values(meaningOf(type)).join();

const FALLBACKS = /^(ifNull|coalesce)$/i;
const CHOICES = /^(ifNull|coalesce|if|multiIf)$/i;
const SPLICES = /^(substring|substr|mid|byteSlice|left|right|concat|repeat)$/i;
const SPELLS = /^(hex|bin|base\d+\w*Encode|to_base64|toString|CAST|toValidUTF8|convertCharset|encodeURL\w+)$/i;
const EXTRACTS = /^(\w*Extract(String)?|JSON_VALUE|substringIndex|reverse)$/i;
/** These give their argument's type to another value. */
const KEEPS_TYPE = /^(lower|lcase|upper|ucase|reverse|toValidUTF8)$/i;

function isOtherText({ literal }: Operand): boolean {
  if (literal?.kind !== 'string') return false;
  try {
    JSON.parse(literal.text);
    return false;
  } catch {
    return true;
  }
}

function spoilsDocument({ name, args }: Call): boolean {
  return SPLICES.test(name) || EXTRACTS.test(name) || (CHOICES.test(name) && args.some(isOtherText));
}

/** Another name for a type, which every function takes. Where values of several sources meet, that of the first stays. */
function firstFrom(isMarked: Test): Telltale {
  const shows: Test = (type) => type.kind === 'SimpleAggregateFunction' || ('inner' in type && shows(type.inner));
  return {
    retype: (part) =>
      isMarked(part) ? { kind: 'Unsupported', text: `SimpleAggregateFunction(any, ${printChType(part)})` } : part,
    shows,
    standIn({ name, sql, args: [first] }) {
      if (KEEPS_TYPE.test(name) && name !== 'reverse') return `toString(${sql})`;
      return first && SPLICES.test(name) ? `(${first.sql})` : undefined;
    },
  };
}

/** A FixedString of a length that none of the `others` has. It becomes a String where it meets one. */
function onlyFrom(isMarked: Test, others: ChType[]): Telltale {
  let length = 255;
  const shows: Test = (type) => printChType(bareType(type)) === `FixedString(${length})`;
  while (others.some(shows)) length--;
  return {
    retype: (part) => (isMarked(part) ? { kind: 'FixedString', length } : part),
    shows,
    standIn({ name, sql, withArgs, args: [first, ...rest] }) {
      if (!first) return undefined;
      if (KEEPS_TYPE.test(name)) return `toString(${sql})`;
      if (name === 'jsonMergePatch') return `(${first.sql})`;
      if (FALLBACKS.test(name) && rest.every((arg) => arg.literal && !isOtherText(arg)))
        return `assumeNotNull(${first.sql})`;
      // They refuse a FixedString.
      return /^(JSON|isValidJSON)/.test(name)
        ? withArgs((arg) => (arg === first ? `toString(${arg.sql})` : undefined))
        : undefined;
    },
  };
}

/** Being the only inputs that may be NULL, which nearly every function hands on. The trail ends at a call that `ends`. */
function madeOf(isMarked: Test, ends: (call: Call) => boolean = () => false): Telltale {
  return {
    retype(part) {
      if (part.kind === 'Map') return { ...part, key: bareType(part.key) };
      return 'inner' in part ? part.inner : nullableIf(isMarked(part), part);
    },
    shows: isNullable,
    standIn(call) {
      const { name, sql, args } = call;
      if (ends(call)) return `assumeNotNull(${sql})`;
      if (/^nullIf$/i.test(name)) return `(${args[0]?.sql})`;
      const isOfStrings = FALLBACKS.test(name) && args.at(-1)?.literal?.kind !== 'number';
      return isOfStrings ? `[${args.map((arg) => arg.sql).join(', ')}][1]` : undefined;
    },
  };
}

/** For each string in the type, what the probe has in its place. */
function stringsBeside(type: ChType, probed: ChType | undefined): (ChType | undefined)[] {
  if (isString(bareType(type))) return [probed];
  const parts = probed ? partsOf(probed) : [];
  return partsOf(type).flatMap((part, at) => stringsBeside(part, parts[at]));
}

function stringsOf(columns: Column[]): ChType[] {
  return columns.flatMap(({ type }) => stringsBeside(type, type)).map((part) => bareType(part!));
}

/** For each string of the result, whether it has the telltale. Empty if the engine cannot say. */
async function trace(result: Column[], telltale: Telltale, probe: Probe): Promise<boolean[]> {
  const retyped = (input: Column): Column => ({ ...input, type: mapDeep(input.type, telltale.retype) });
  const leave = (): undefined => undefined;
  const visitor = { call: telltale.standIn, compare: leave, among: leave, sort: leave };
  const probed =
    (await probe(retyped, (sql) => rewriteExpressions(sql, visitor))) ?? (await probe(retyped, (sql) => sql));
  if (!probed) return [];
  const strings = result.flatMap(({ type }, at) => stringsBeside(type, probed[at]));
  return strings.map((part) => part !== undefined && telltale.shows(part));
}

/**
 * Gives `mark`'s meaning to the strings that are passed on from inputs which have it. One that has it by its name alone
 * keeps it if it is made of such an input. Any text is bytes too, while a document must have none mixed in.
 */
async function withMeaning(result: Column[], mark: ChType, inputs: ChType[], probe: Probe): Promise<Column[]> {
  const meaning = meaningOf(mark);
  const isBytes = meaning.meaning === 'binary';
  const isMarked: Test = (part) => isString(part) && keyOf(part) === keyOf(mark);
  const isOther: Test = (part) => isString(part) && !isMarked(part);
  const givesText = (call: Call): boolean => SPELLS.test(call.name) || (!isBytes && spoilsDocument(call));
  const strings = stringsOf(result);
  const passed = await trace(
    result,
    isBytes ? firstFrom(isMarked) : onlyFrom(isMarked, [...inputs, ...strings]),
    probe,
  );
  const hasNamesake = strings.some((part, at) => isMarked(part) && !passed[at]);
  const made = hasNamesake ? await trace(result, madeOf(isMarked, givesText), probe) : [];
  const mixed = hasNamesake && !isBytes ? await trace(result, madeOf(isOther), probe) : [];
  let next = 0;
  function change(part: ChType): ChType {
    if (!isString(part)) return part;
    const at = next++;
    const plain: ChType = part.kind === 'FixedString' ? { kind: part.kind, length: part.length } : { kind: 'String' };
    if (!isMarked(part)) return passed[at] ? { ...plain, ...meaning } : part;
    return passed[at] || ((made[at] ?? true) && !mixed[at]) ? part : plain;
  }
  return result.map((column) => ({ ...column, type: mapDeep(column.type, change) }));
}

/** The result's columns, in which a string means what it did in the input that it comes from, whatever its name. */
export async function withMeanings(result: Column[], inputs: Column[], probe: Probe): Promise<Column[]> {
  if (stringsOf(result).length === 0) return result;
  const strings = stringsOf(inputs);
  const marks = new Map(strings.filter((part) => meaningOf(part).meaning).map((part) => [keyOf(part), part]));
  let columns = result;
  for (const mark of marks.values()) columns = await withMeaning(columns, mark, strings, probe);
  return columns;
}
