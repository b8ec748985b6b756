import { type Condition, mayHold } from '../../codec/conditions.ts';
import { type VectorConverter, vectorConverter } from '../../codec/convert.ts';
import { conversionContext } from '../../codec/convert-blocks.ts';
import { ValueFault } from '../../codec/rules.ts';
import { stringVector, type Vector } from '../../codec/vector.ts';
import type { EngineContext, EngineQuery } from '../../engine/engine.ts';
import type { SourcePart } from '../../formats/source.ts';
import { memoized } from '../../model/cached.ts';
import { chFamily } from '../../model/ch-family.ts';
import { NULLABLE_STRING, nullable } from '../../model/ch-type.ts';
import type { Column } from '../../model/column.ts';
import { QUERY_SETTINGS, streamedTable } from './engine-tables.ts';
import { exactSql } from './exact/rewrite.ts';
import { isSymbol, isWord, mentioned, type Token, tokensOf } from './sql-text.ts';

/** A float's bounds leave out NaN, and the others are not ordered as their bounds are. */
const ORDERED = ['number', 'string', 'date', 'timestamp'];
const COMPARISON = /^\s*(<=|>=|==?|<(?![>=])|>|between\b|in\b)/i;
const LOOSER_THAN_COMPARISON = /^([<>=!]+|[?,]|or|not|is|in|i?like|between|as|case|regexp)$/i;

/** The tokens that no bracket encloses. */
function outermost(sql: string): Token[] {
  let depth = 0;
  return tokensOf(sql).filter((token) => {
    const step = token.kind === 'symbol' ? Number('(['.includes(token.text)) - Number(')]'.includes(token.text)) : 0;
    depth += step;
    return depth === 0 && step === 0 && token.kind !== 'string';
  });
}

/** The conditions that must all hold. */
function termsOf(filter: string): string[] {
  const tokens = outermost(filter);
  if (tokens.some((token) => isWord(token, /^(or|case)$/i) || isSymbol(token, '?'))) return [];
  const words = tokens.filter((token) => isWord(token, /^(and|between)$/i));
  const cuts = words.filter((token, at) => isWord(token, /^and$/i) && !isWord(words[at - 1], /^between$/i));
  return [...cuts, undefined].map((cut, at) => filter.slice(cuts[at - 1]?.end ?? 0, cut?.start));
}

/** For `column op constant`, the condition on a file's least and greatest value under which it may hold. */
function rangeTest(
  term: string,
  columns: Column[],
  min: string,
  max: string,
): { column: Column; sql: string } | undefined {
  const [first] = tokensOf(term);
  const column = columns.find(({ name }) => first?.kind === 'name' && name === first.text);
  const match = first && COMPARISON.exec(term.slice(first.end));
  if (!column || !match) return undefined;
  const value = `${term.slice(first.end + match[0].length)}\n`;
  if (mentioned(value, columns).length > 0 || outermost(value).some(({ text }) => LOOSER_THAN_COMPARISON.test(text)))
    return undefined;
  const operator = match[1]!.toLowerCase();
  const cut = outermost(value).find((token) => isWord(token, /^and$/i));
  const overlaps = (low: string, high: string): string => `${max} >= ${low} AND ${min} <= ${high}`;
  if (operator === 'between') return { column, sql: overlaps(value.slice(0, cut?.start), value.slice(cut?.end)) };
  if (operator === 'in') return { column, sql: `${min} != ${max} OR ${min} IN ${value}` };
  return {
    column,
    sql: operator.startsWith('=')
      ? overlaps(value, value)
      : `${operator.startsWith('<') ? min : max} ${operator} ${value}`,
  };
}

/** Reads a column's bounds as its type, if they order its values. */
function boundsConverter(column: Column): VectorConverter | undefined {
  if (!ORDERED.includes(chFamily(column.type)) || column.type.meaning) return undefined;
  return vectorConverter(NULLABLE_STRING, nullable(column.type), { ...conversionContext(column), spelled: true });
}

/** Bounds that have no exact value of the type, as nanoseconds have none in PostgreSQL, rule out nothing. */
function typedBounds(spelled: (string | null)[], convert: VectorConverter): Vector {
  try {
    return convert(stringVector(spelled));
  } catch (error) {
    if (!(error instanceof ValueFault)) throw error;
    return convert(stringVector(spelled.map(() => null)));
  }
}

function partsMeeting(parts: SourcePart[], condition: Condition, columns: Column[]): SourcePart[] {
  const converterOf = memoized(boundsConverter);
  return parts.filter((part) => {
    const known = part.bounds();
    return mayHold(condition, (name) => {
      const [ends, convert] = [known.get(name), converterOf(columns.find((column) => column.name === name)!)];
      return { bounds: ends && convert && [typedBounds([ends.min], convert), typedBounds([ends.max], convert)] };
    });
  });
}

/** The data files of a lake's table that may have a row which meets the filter, going by the bounds in its manifests. */
export async function pruneParts(
  parts: SourcePart[],
  filter: string | Condition,
  columns: Column[],
  context: EngineContext,
): Promise<SourcePart[]> {
  if (typeof filter !== 'string') return partsMeeting(parts, filter, columns);
  const bounds = parts.map((part) => part.bounds());
  const tests = termsOf(filter).flatMap((term, at) => {
    const test = rangeTest(term, columns, `_min${at}`, `_max${at}`);
    const convert = test && boundsConverter(test.column);
    if (!test || !convert) return [];
    const type = nullable(test.column.type);
    const ends = (['min', 'max'] as const).map((end) => ({
      column: { name: `_${end}${at}`, type },
      vector: typedBounds(
        bounds.map((known) => known.get(test.column.name)?.[end] ?? null),
        convert,
      ),
    }));
    return [{ sql: `ifNull(${test.sql}, true)`, ends }];
  });
  if (tests.length === 0) return parts;
  const ends = tests.flatMap((test) => test.ends);
  const queryOf = ([condition]: string[], rows = 0): EngineQuery => {
    const input = streamedTable(
      ends.map(({ column }) => column),
      [{ rows, vectors: ends.map(({ vector }) => vector) }],
    );
    const settings = { ...QUERY_SETTINGS, max_threads: 1 };
    return { sql: `SELECT toBool(${condition}) FROM {input:Table}`, tables: { input }, settings };
  };
  const exact = await exactSql([tests.map((test) => test.sql).join(' AND ')], queryOf, context);
  const query = queryOf(exact.parts, parts.length);
  const answers = await Array.fromAsync((await context.engine()).query(query, context));
  const mayMatch = Buffer.concat(answers.map(({ vectors }) => vectors[0]!.bytes));
  return parts.filter((_, at) => mayMatch[at] !== 0);
}
