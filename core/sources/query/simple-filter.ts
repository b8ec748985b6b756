/**
 * A filter that needs no engine: comparisons of a column with a literal, IS NULL, IN and BETWEEN, joined by AND, OR and
 * NOT. Whatever is in doubt is not simple, mistakes included, so the engine has the last word and words the errors.
 */

import { type Comparable, type Condition, nullCondition, type TestedColumn } from '../../codec/conditions.ts';
import { ordinal, ordinalReader } from '../../codec/integers.ts';
import { floatReader } from '../../codec/number/print.ts';
import { parseDecimal } from '../../codec/number/rules.ts';
import { toEngineType } from '../../mapping/engine-types.ts';
import { chFamily } from '../../model/ch-family.ts';
import { bareType, type ChType } from '../../model/ch-type.ts';
import type { Column } from '../../model/column.ts';
import { floatOf, MIRRORED, NOT_FINITE, scaleOf } from './exact/comparisons.ts';
import { COMPARATORS, type Comparator } from './exact/expressions.ts';
import { type Token, tokensOf } from './sql-text.ts';

interface Literal {
  /** `moment` is a string after DATE or TIMESTAMP. */
  kind: 'number' | 'string' | 'moment' | 'boolean';
  text: string;
}

/** The greatest value of a column's type that is not above a literal, and whether it is the literal. */
interface Floor {
  value: Comparable;
  exact: boolean;
}

class NotSimple extends Error {}

function notSimple(): never {
  throw new NotSimple();
}

const NEGATED: Record<Comparator, Comparator> = { '=': '!=', '!=': '=', '<': '>=', '<=': '>', '>': '<=', '>=': '<' };
/** Without quotes, these are not the names of columns. */
const RESERVED = /^(null|true|false|nan|inf|infinity|not|case|interval|select|with|from|all|any|distinct|exists)$/i;
const UUID = /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/i;
const DEEPEST = 50;

/** Not where a parser's ways could tell: past the type's range, or where rounding twice differs from rounding once. */
function nearestFloat(text: string, type: ChType): number {
  const nearest = floatOf(text, type);
  if (NOT_FINITE.test(text) || parseDecimal(text)?.unscaled === 0n) return nearest;
  const other = nearest + 2 * (Number(text) - nearest);
  const isHalfway = other !== nearest && Math.fround(other) === other;
  const isNormal = Math.abs(nearest) >= 2 ** (type.kind === 'Float32' ? -126 : -1022) && Number.isFinite(nearest);
  return parseDecimal(text) && isNormal && !isHalfway ? nearest : notSimple();
}

function floorOf({ kind, text }: Literal, type: ChType): Floor {
  const exactly = (value: Comparable): Floor => ({ value, exact: true });
  if (type.kind === 'Bool' && kind !== 'string' && /^(true|false|0|1)$/i.test(text))
    return exactly(Number(/true|1/i.test(text)));
  if (kind === 'boolean' || (kind === 'moment' && !['date', 'timestamp'].includes(chFamily(type)))) notSimple();
  if (type.kind === 'Float32' || type.kind === 'Float64') return exactly(nearestFloat(text, type));
  if (type.kind === 'String' && kind === 'string') return exactly(Buffer.from(text).toString('latin1'));
  if (type.kind === 'UUID' && UUID.test(text))
    return exactly(Buffer.from(text.replaceAll('-', ''), 'hex').swap64().toString('latin1'));
  const floor = scaleOf(type, { kind: kind === 'number' ? kind : 'string', text })?.floor(text) ?? notSimple();
  return { value: ordinal(floor.value), exact: floor.exact };
}

/** Bytes compare as Latin-1 does. No more of them are read than it takes to tell a value from these literals. */
function readerOf(type: ChType, floors: Floor[]): TestedColumn['at'] {
  if (type.kind === 'UUID') return ({ bytes }, row) => bytes.toString('latin1', row * 16, row * 16 + 16);
  if (type.kind === 'String') {
    const telling = floors.reduce((most, { value }) => Math.max(most, String(value).length), 0) + 1;
    return ({ bytes, starts, ends }, row) =>
      bytes.toString('latin1', starts[row], Math.min(ends[row]!, starts[row]! + telling));
  }
  const read = chFamily(type) === 'float' ? floatReader(type) : ordinalReader(type);
  return ({ view }, row) => read(view, row);
}

function located({ name }: Column): Omit<TestedColumn, 'at'> {
  return { name, vectorOf: ({ columns, vectors }) => vectors[columns.findIndex((each) => each.name === name)]! };
}

const typeOf = ({ type }: Column): ChType => bareType(toEngineType(type));

/** NULL is neither among the literals nor not among them. */
function membership(of: Column, literals: Literal[], not: boolean): Condition {
  const floors = literals.map((literal) => floorOf(literal, typeOf(of)));
  const values = floors.filter(({ exact }) => exact).map(({ value }) => value);
  const column = { ...located(of), at: readerOf(typeOf(of), floors) };
  return { kind: 'values', column, values: new Set(not ? [...values, null] : values), not };
}

function comparison(of: Column, comparator: Comparator, literal: Literal): Condition {
  if (comparator === '=' || comparator === '!=') return membership(of, [literal], comparator === '!=');
  const type = typeOf(of);
  const floor = floorOf(literal, type);
  const { value, exact } = floor;
  if (type.kind === 'UUID' || Number.isNaN(value)) notSimple();
  const column = { ...located(of), at: readerOf(type, [floor]) };
  const end = { '<': exact ? 'below' : 'max', '<=': 'max', '>': 'above', '>=': exact ? 'min' : 'above' }[comparator];
  const range: Condition = { kind: 'range', column, ends: { [end]: value } };
  if (chFamily(type) !== 'float' || comparator.startsWith('<')) return range;
  // NaN is greater than any number.
  return { kind: 'any', parts: [range, { kind: 'values', column, values: new Set([Number.NaN]), not: false }] };
}

/** Each method gives the condition under which what it reads is true or, with `not`, false. Neither holds where it is NULL. */
class FilterParser {
  private readonly sql: string;
  private readonly tokens: Token[];
  private readonly columns: Map<string, Column>;
  private at = 0;

  constructor(sql: string, columns: Column[]) {
    this.sql = sql;
    this.tokens = tokensOf(sql);
    this.columns = new Map(columns.map((column) => [column.name, column]));
  }

  whole(): Condition {
    const condition = this.disjunction(false, 0);
    return this.at === this.tokens.length ? condition : notSimple();
  }

  /** A token as it was written, so that quotes keep a name from being a keyword. */
  private spelled(ahead = 0): string {
    const token = this.tokens[this.at + ahead];
    return token ? this.sql.slice(token.start, token.end) : '';
  }

  private takes(word: string): boolean {
    const found = this.spelled().toLowerCase() === word;
    if (found) this.at++;
    return found;
  }

  private expect(word: string): void {
    if (!this.takes(word)) notSimple();
  }

  private separated<T>(separator: string, read: () => T): T[] {
    const items = [read()];
    while (this.takes(separator)) items.push(read());
    return items;
  }

  private disjunction(not: boolean, depth: number): Condition {
    const joined = (needsAll: boolean, parts: Condition[]): Condition =>
      parts.length === 1 ? parts[0]! : { kind: needsAll ? 'all' : 'any', parts };
    const conjunction = (): Condition =>
      joined(
        !not,
        this.separated('and', () => this.term(not, depth)),
      );
    return joined(not, this.separated('or', conjunction));
  }

  private term(not: boolean, depth: number): Condition {
    if (depth > DEEPEST) notSimple();
    if (this.takes('not')) return this.term(!not, depth + 1);
    if (!this.takes('(')) return this.predicate(not);
    const inside = this.disjunction(not, depth + 1);
    this.expect(')');
    return inside;
  }

  private predicate(not: boolean): Condition {
    const compared = (column: Column, comparator: Comparator, literal: Literal, negated = not): Condition =>
      comparison(column, negated ? NEGATED[comparator] : comparator, literal);
    const column = this.column();
    if (!column) {
      const [literal, comparator] = [this.literal(), this.comparator() ?? notSimple()];
      return compared(this.column() ?? notSimple(), MIRRORED[comparator], literal);
    }
    const comparator = this.comparator();
    if (comparator) return compared(column, comparator, this.literal());
    const isNullTest = this.takes('is');
    const hasNot = this.takes('not');
    const negated = hasNot !== not;
    if (isNullTest) {
      this.expect('null');
      return nullCondition(located(column), negated);
    }
    if (this.takes('in')) {
      this.expect('(');
      const literals = this.separated(',', () => this.literal());
      this.expect(')');
      return membership(column, literals, negated);
    }
    if (!this.takes('between')) return hasNot ? notSimple() : compared(column, '=', { kind: 'boolean', text: 'true' });
    const low = compared(column, '>=', this.literal(), negated);
    this.expect('and');
    return { kind: negated ? 'any' : 'all', parts: [low, compared(column, '<=', this.literal(), negated)] };
  }

  private column(): Column | undefined {
    const [token, next] = [this.tokens[this.at], this.tokens[this.at + 1]];
    const isName =
      token?.kind === 'name' && /^(["`]|[a-z_]\w*$)/i.test(this.spelled()) && !RESERVED.test(this.spelled());
    const column = isName && next?.kind !== 'string' ? this.columns.get(token.text) : undefined;
    if (column && ['nested', 'unsupported'].includes(chFamily(column.type))) notSimple();
    if (column) this.at++;
    return column;
  }

  private comparator(): Comparator | undefined {
    return Object.hasOwn(COMPARATORS, this.spelled()) ? COMPARATORS[this.tokens[this.at++]!.text] : undefined;
  }

  private literal(): Literal {
    if (/^(true|false)$/i.test(this.spelled())) return { kind: 'boolean', text: this.tokens[this.at++]!.text };
    const isMoment = this.takes('date') || this.takes('timestamp');
    if (this.spelled().startsWith("'"))
      return { kind: isMoment ? 'moment' : 'string', text: this.tokens[this.at++]!.text };
    const sign = this.takes('-') ? '-' : '';
    const token = this.tokens[this.at++];
    return token?.kind === 'number' && !isMoment ? { kind: 'number', text: sign + token.text } : notSimple();
  }
}

/** The filter as a condition on blocks that have these columns, if it is simple. The engine has more escapes than Sluice reads. */
export function simpleFilter(sql: string, columns: Column[]): Condition | undefined {
  try {
    return sql.includes('\\') ? undefined : new FilterParser(sql, columns).whole();
  } catch (error) {
    if (error instanceof NotSimple) return undefined;
    throw error;
  }
}
