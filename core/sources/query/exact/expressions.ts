/** Finds the calls, casts, comparisons and sort keys in a user's SQL, and lets a visitor put other SQL in their place. */

import { isSymbol, type Token, tokensOf } from '../sql-text.ts';

/** An expression, with the replacements inside it made. */
export interface Operand {
  sql: string;
  /** Where the user wrote it. */
  start: number;
  end: number;
  words: Token[];
  /** Tells the SELECTs of a query apart. */
  select: number;
  /** Its last name, if it is nothing but names. */
  column?: string;
  literal?: { kind: 'number' | 'string' | 'null'; text: string };
  /** What its brackets list. */
  items?: Operand[];
}

/** `x::T` and `CAST(x AS T)` count as `CAST(x, T)`, `a || b` as `concat`, `DATE '…'` as `toDate`, and `f(DISTINCT x)` as `fDistinct`. */
export interface Call extends Operand {
  name: string;
  args: Operand[];
  /** The call with other SQL for those arguments for which `change` gives some. */
  withArgs(change: (arg: Operand, at: number) => string | undefined): string;
}

export type Comparator = '=' | '!=' | '<' | '<=' | '>' | '>=';

/** Each method gives the SQL that replaces the expression, or undefined to leave it. */
export interface Visitor {
  /** The answer is put in without brackets. */
  call(call: Call): string | undefined;
  /** `joins` is true after ON, where the engine needs a comparison of two columns to stay plain. */
  compare(left: Operand, comparator: Comparator, right: Operand, joins: boolean): string | undefined;
  among(left: Operand, items: Operand[]): string | undefined;
  /** `direction` is what follows a key of ORDER BY, such as `DESC NULLS FIRST`. It stays after the answer. */
  sort(key: Operand, direction: string): string | undefined;
}

export const COMPARATORS: Record<string, Comparator> = {
  '=': '=',
  '==': '=',
  '!=': '!=',
  '<>': '!=',
  '<': '<',
  '<=': '<=',
  '>': '>',
  '>=': '>=',
};

/** Any word may be a column's name, so a keyword is known by its place. An expression follows these. */
const BEFORE_EXPRESSION =
  /^(select|with|where|prewhere|having|qualify|on|by|and|or|xor|when|then|else|from|for|in|join|limit|offset)$/i;
/** These stand where an expression might. */
const PREFIX = /^(select|with|recursive|distinct|all|not|when|where|both|leading|trailing)$/i;
/** The calls in which a keyword takes the place of a comma. */
const SEPARATORS = new Map([
  ['cast', /^as$/i],
  ['extract', /^from$/i],
]);
const CLAUSE = /^(select|from|order|limit|offset|fetch|settings|rows|range|union|except|intersect)$/i;
const UNIT = /^((nano|micro|milli)?second|minute|hour|day|week|month|quarter|year)s?$/i;

const standsForSeveral = ({ sql }: Operand): boolean => /\*$|^(columns|untuple)\b/i.test(sql);

class Rewriter {
  private readonly sql: string;
  private readonly tokens: Token[];
  private readonly visitor: Visitor;
  /** In order, and none inside another. */
  private edits: { start: number; end: number; text: string }[] = [];
  private at = 0;
  private select = 0;
  private joins = false;

  constructor(sql: string, visitor: Visitor) {
    this.sql = sql;
    this.tokens = tokensOf(sql);
    this.visitor = visitor;
  }

  run(): string {
    for (; this.at < this.tokens.length; this.at++) this.sequence();
    return this.text(0, this.sql.length);
  }

  private isKeyword(pattern: RegExp, ahead = 0): boolean {
    const token = this.tokens[this.at + ahead];
    return token?.kind === 'name' && token.end - token.start === token.text.length && pattern.test(token.text);
  }

  private isAt(symbols: string[], ahead = 0): boolean {
    return symbols.some((symbol) => isSymbol(this.tokens[this.at + ahead], symbol));
  }

  /** Passes over these keywords, if they are what comes next. */
  private takes(...words: string[]): boolean {
    const found = words.every((word, ahead) => this.isKeyword(new RegExp(`^(${word})$`, 'i'), ahead));
    if (found) this.at += words.length;
    return found;
  }

  private text(start: number, end: number): string {
    const inside = this.edits.slice(this.edits.findLastIndex((edit) => edit.start < start) + 1);
    let [text, done] = ['', start];
    for (const edit of inside.filter((each) => each.end <= end)) {
      text += this.sql.slice(done, edit.start) + edit.text;
      done = edit.end;
    }
    return text + this.sql.slice(done, end);
  }

  private span(from: number, to = this.at): Operand {
    const tokens = this.tokens.slice(from, to);
    const isPath = tokens.every((token, at) => (at % 2 === 0 ? token.kind === 'name' : isSymbol(token, '.')));
    const [start, end] = [tokens[0]?.start ?? 0, tokens.at(-1)?.end ?? 0];
    return {
      sql: this.text(start, end),
      start,
      end,
      words: tokens,
      select: this.select,
      column: isPath ? tokens.at(-1)?.text : undefined,
    };
  }

  /** What has been read since `from`, replaced by `text` if there is one. */
  private replaced(from: number, text: string | undefined): Operand {
    if (text !== undefined) {
      const [start, end] = [this.tokens[from]!.start, this.tokens[this.at - 1]!.end];
      this.edits = [...this.edits.filter((edit) => edit.start < start), { start, end, text: ` ${text} ` }];
    }
    return this.span(from);
  }

  private called(from: number, name: string, args: Operand[]): Operand {
    const whole = this.span(from);
    const withArgs: Call['withArgs'] = (change) => {
      const parts = args.map((arg, at) => {
        const changed = change(arg, at);
        // A keyword may touch its bracket, as in `DISTINCT(x)`.
        return (
          this.text(args[at - 1]?.end ?? whole.start, changed ? arg.start : arg.end) + (changed ? ` ${changed} ` : '')
        );
      });
      return parts.join('') + this.text(args.at(-1)?.end ?? whole.start, whole.end);
    };
    return this.replaced(from, this.visitor.call({ ...whole, name, args, withArgs }));
  }

  /** Reads to a closing bracket, or to the first of the keywords `until`. Gives what the commas separate. */
  private sequence(until?: RegExp): Operand[] {
    const items: Operand[] = [];
    let from = this.at;
    let only: Operand | undefined;
    let state: 'before' | 'after' | 'settings' = 'before';
    let clause = '';
    let selected: Operand[] = [];
    let beforeSelected = 0;
    const endItem = (): void => {
      const item = this.span(from);
      items.push(only?.start === item.start && only.end === item.end ? only : item);
    };
    while (this.at < this.tokens.length && !this.isAt([')', ']', '}'])) {
      if (state === 'after' && until && this.isKeyword(until)) break;
      const isPrefix = this.isKeyword(PREFIX) || this.isKeyword(/^by$/i, 1);
      const start = this.at;
      const beginsItem =
        this.isAt([','], -1) || this.isKeyword(clause === 'select' ? /^(select|distinct|all)$/i : /^by$/i, -1);
      const read: Operand | undefined = state === 'before' && !isPrefix ? this.comparison() : undefined;
      if (read) {
        [only, state] = [read, 'after'];
        if (beginsItem && clause === 'select') selected[items.length - beforeSelected] = this.aliasOr(read);
        if (beginsItem && clause === 'order') this.sortKey(start, read, selected);
      } else if (this.isAt(['(', '[', '{'])) this.group();
      else {
        if (this.isKeyword(CLAUSE) && !this.isKeyword(/^as$/i, -1)) clause = this.tokens[this.at]!.text.toLowerCase();
        if (this.isKeyword(/^select$/i)) [selected, beforeSelected] = [[], items.length];
        if (this.isAt([','])) {
          endItem();
          from = this.at + 1;
        }
        state = this.passWord(state);
      }
    }
    if (this.at > from) endItem();
    return items;
  }

  /** How ORDER BY could name the selected item that begins with what has just been read. Empty if it goes on. */
  private aliasOr(read: Operand): Operand {
    if (standsForSeveral(read)) return read;
    const endsAt = (ahead: number): boolean => this.isAt([','], ahead) || this.isKeyword(/^from$/i, ahead);
    if (endsAt(0)) return read;
    const alias = this.at + Number(this.isKeyword(/^as$/i));
    return this.span(alias, endsAt(alias + 1 - this.at) ? alias + 1 : alias);
  }

  /** Visits the key that has been read since `from`. A number stands for a selected item. */
  private sortKey(from: number, read: Operand, selected: Operand[]): void {
    let ahead = 0;
    while (this.isKeyword(/^((a|de)sc(ending)?|nulls|first|last)$/i, ahead)) ahead++;
    // WITH FILL and a frame's RANGE count in the key's own values.
    if (this.isKeyword(/^(with|range)$/i, ahead)) return;
    const place = read.literal?.kind === 'number' ? Number(read.literal.text) : 0;
    const key = place ? selected[place - 1] : read;
    if (key?.sql && !selected.slice(0, place).some(standsForSeveral))
      this.replaced(from, this.visitor.sort(key, this.span(this.at, this.at + ahead).sql));
  }

  /** Passes a token that is part of no expression, and says whether one may follow. */
  private passWord(state: 'before' | 'after' | 'settings'): typeof state {
    if (this.isKeyword(/^select$/i)) this.select = this.at;
    if (this.isKeyword(/^(on|select|where|prewhere|by|having)$/i)) this.joins = this.isKeyword(/^on$/i);
    const isSettings = this.isKeyword(/^settings$/i) && this.isAt(['='], 2);
    const opens =
      this.isKeyword(BEFORE_EXPRESSION) ||
      (state === 'before' && this.isKeyword(PREFIX)) ||
      (state !== 'settings' && this.isAt([',', '?', ':', '->']));
    this.at++;
    return opens ? 'before' : isSettings || state === 'settings' ? 'settings' : 'after';
  }

  private bracketed<T>(read: () => T): T {
    const { select, joins } = this;
    this.at++;
    const inside = read();
    this.sequence();
    this.at = Math.min(this.at + 1, this.tokens.length);
    Object.assign(this, { select, joins });
    return inside;
  }

  private group(): Operand {
    const from = this.at;
    const isQuery = this.isKeyword(/^(select|with)$/i, 1);
    const isRound = this.isAt(['(']);
    const items = this.bracketed(() => this.sequence());
    const literal = isRound && items.length === 1 ? items[0]!.literal : undefined;
    return { ...this.span(from), literal, items: isQuery ? undefined : items };
  }

  private comparison(): Operand | undefined {
    const from = this.at;
    let left = this.concatenation();
    for (let next = left; next; next = this.compared(from, next)) left = next;
    return left;
  }

  /** Reads one more comparison, whose left side began at `from`. */
  private compared(from: number, left: Operand): Operand | undefined {
    const { visitor, joins } = this;
    const token = this.tokens[this.at];
    const comparator = token?.kind === 'symbol' ? COMPARATORS[token.text] : undefined;
    const isDistinct = this.takes('is', 'distinct', 'from');
    if (isDistinct || this.takes('is', 'not', 'distinct', 'from') || comparator || this.isAt(['<=>'])) {
      if (token?.kind === 'symbol') this.at++;
      const isQuantified = this.isKeyword(/^(any|all|some)$/i) && this.isAt(['('], 1);
      const right = this.concatenation();
      if (!right || isQuantified) return this.span(from);
      const sql = visitor.compare(left, comparator ?? '=', right, joins);
      if (comparator || !(sql || right.literal)) return this.replaced(from, sql && `(${sql})`);
      const bothNull = [left, right].map(({ literal, sql }) => `isNull(${literal?.kind === 'string' ? 0 : sql})`);
      const same = `ifNull(${sql ?? `${left.sql} = ${right.sql}`}, ${bothNull.join(' AND ')})`;
      return this.replaced(from, isDistinct ? `not(${same})` : same);
    }
    if (this.takes('is', 'null') || this.takes('is', 'not', 'null')) return this.span(from);
    const start = this.at;
    this.takes('global');
    const isNegated = this.takes('not');
    const negated = (sql: string | undefined): Operand =>
      this.replaced(from, sql && `(${isNegated ? 'NOT ' : ''}(${sql}))`);
    if (this.takes('i?like|regexp')) return this.concatenation() && this.span(from);
    if (this.takes('in')) {
      const items = this.concatenation()?.items;
      return negated(items?.length ? visitor.among(left, items) : undefined);
    }
    if (this.takes('between')) {
      const low = this.concatenation();
      const high = low && this.takes('and') ? this.concatenation() : undefined;
      if (!low || !high) return this.span(from);
      const [above, below] = [visitor.compare(left, '>=', low, joins), visitor.compare(left, '<=', high, joins)];
      const both = `(${above ?? `${left.sql} >= ${low.sql}`}) AND (${below ?? `${left.sql} <= ${high.sql}`})`;
      return negated((above || below) && both);
    }
    this.at = start;
    return undefined;
  }

  private concatenation(): Operand | undefined {
    const from = this.at;
    const parts = [this.arithmetic()];
    while (parts.at(-1) && this.isAt(['||'])) {
      this.at++;
      parts.push(this.arithmetic());
    }
    const read = parts.filter((part) => part !== undefined);
    return read.length > 1 ? this.called(from, 'concat', read) : read[0];
  }

  private arithmetic(): Operand | undefined {
    const from = this.at;
    let read = this.term();
    while (read) {
      if (this.isAt(['+', '-', '*', '/', '%'])) this.at++;
      else if (!this.takes('div|mod') && !this.takes('at', 'time', 'zone')) break;
      this.term();
      read = this.span(from);
    }
    return read;
  }

  /** A value with its sign, its subscripts and its casts. */
  private term(): Operand | undefined {
    const from = this.at;
    if (this.isAt(['-', '+']) && this.tokens[from + 1]?.kind !== 'number') {
      this.at++;
      return this.term() && this.span(from);
    }
    let read = this.primary();
    while (read) {
      if (this.isAt(['::'])) {
        const type = ++this.at;
        this.at++;
        if (this.isAt(['('])) this.group();
        read = this.called(from, 'CAST', [read, this.span(type)]);
        continue;
      }
      if (this.isAt(['.'])) this.at = Math.min(this.at + 2, this.tokens.length);
      else if (this.isAt(['['])) this.group();
      else break;
      read = this.span(from);
    }
    return read;
  }

  private primary(): Operand | undefined {
    const from = this.at;
    const [token, next] = this.tokens.slice(from, from + 2);
    if (this.isAt(['(', '[', '{'])) return this.group();
    if (!token || (token.kind === 'symbol' && !this.isAt(['*', '-', '+']))) return undefined;
    if (this.isKeyword(/^case$/i) && (next?.kind !== 'symbol' || this.isAt(['('], 1))) return this.choice();
    if (
      this.isKeyword(/^interval$/i) &&
      next &&
      next.kind !== 'symbol' &&
      !this.isKeyword(/^(from|as|and|or|is|in)$/i, 1)
    ) {
      this.at++;
      this.arithmetic();
      if (this.isKeyword(UNIT)) this.at++;
      return this.span(from);
    }
    if (this.isKeyword(/^(date|timestamp)$/i) && next?.kind === 'string') {
      this.at++;
      const text = this.primary()!;
      const name = /^date$/i.test(token.text) ? 'toDate' : 'toDateTime';
      return { ...this.called(from, name, [text]), literal: text.literal };
    }
    if (token.kind === 'name' && this.isAt(['('], 1)) return this.call(token.text);
    const isNull = this.isKeyword(/^null$/i);
    const isFloat = this.isKeyword(/^(nan|inf)$/i);
    const isSigned = this.isAt(['-', '+']);
    this.at += isSigned ? 2 : 1;
    const kind = isNull ? 'null' : isSigned || isFloat ? 'number' : token.kind;
    const text = isSigned ? token.text + next!.text : token.text;
    return { ...this.span(from), literal: kind === 'name' || kind === 'symbol' ? undefined : { kind, text } };
  }

  /** `CASE x WHEN a` compares as `x = a` does. */
  private choice(): Operand {
    const from = this.at++;
    const part = (): Operand | undefined => this.sequence(/^(when|then|else|end)$/i)[0];
    const subject = this.isKeyword(/^when$/i) ? undefined : part();
    let isChanged = false;
    let sql = 'CASE';
    while (this.takes('when')) {
      const value = part();
      const test = subject && value && this.visitor.compare(subject, '=', value, false);
      isChanged ||= Boolean(test ?? (subject && value?.literal));
      sql += ` WHEN ${test ?? `(${subject?.sql}) = (${value?.sql})`} THEN ${this.takes('then') && part()?.sql}`;
    }
    if (this.takes('else')) sql += ` ELSE ${part()?.sql}`;
    return this.replaced(from, this.takes('end') && isChanged ? `${sql} END` : undefined);
  }

  private call(name: string): Operand {
    const from = this.at++;
    const separator = SEPARATORS.get(name.toLowerCase());
    const isDistinct = this.isKeyword(/^distinct$/i, 1) && !this.isAt([',', ')'], 2);
    const args = this.bracketed(() => {
      if (isDistinct) this.at++;
      const first = this.sequence(separator);
      if (!separator || !this.isKeyword(separator)) return first;
      this.at++;
      return [...first, ...this.sequence()];
    });
    const end = this.at;
    if (this.isAt(['('])) this.group();
    this.takes('respect|ignore', 'nulls');
    if (this.isAt(['('], 1) && this.takes('filter')) this.group();
    if (this.takes('over')) this.isAt(['(']) ? this.group() : this.at++;
    return this.at === end ? this.called(from, isDistinct ? `${name}Distinct` : name, args) : this.span(from);
  }
}

export function rewriteExpressions(sql: string, visitor: Visitor): string {
  return new Rewriter(sql, visitor).run();
}
