/** The words of a user's ClickHouse SQL, and what they tell without a parser: its names, its files and its brackets. */

import { TypeScanner } from '../../model/ch-type-text.ts';
import { SluiceError } from '../../model/errors.ts';
import type { QuerySource } from '../../model/job-spec.ts';

export interface Token {
  kind: 'name' | 'string' | 'number' | 'symbol';
  /** Without quotes and escapes. */
  text: string;
  start: number;
  end: number;
}

const TOKEN =
  /((?:--|\/\/|#[ !])[^\n]*|\/\*)|\$(\w*)\$([\s\S]*?)\$\2\$|('(?:[^'\\]|\\[\s\S]|'')*'|"(?:[^"\\]|\\[\s\S]|"")*"|`(?:[^`\\]|\\[\s\S]|``)*`)|((?<![\p{L}\p{N}_$.)\]`"])(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?(?![\p{L}\p{N}_$]))|([\p{L}\p{N}_$]+)|<=>|[<>!=]=|<>|->|::|\|\||\S/gu;

/** The engine's comments nest. Undefined if this one never ends. */
function commentEnd(sql: string, start: number): number | undefined {
  let depth = 0;
  for (const { 0: mark, index } of sql.slice(start).matchAll(/\/\*|\*\//g)) {
    depth += mark === '/*' ? 1 : -1;
    if (depth === 0) return start + index + mark.length;
  }
  return undefined;
}

/** To the engine, only a line feed ends a line's comment. */
export function tokensOf(sql: string): Token[] {
  const tokens: Token[] = [];
  const pattern = new RegExp(TOKEN);
  for (let match = pattern.exec(sql); match; match = pattern.exec(sql)) {
    const { 0: spelled, 1: comment, 3: inDollars, 4: quoted, 5: number, 6: word, index: start } = match;
    if (comment === '/*') {
      const end = commentEnd(sql, start);
      if (end === undefined) return [...tokens, { kind: 'symbol', text: comment, start, end: sql.length }];
      pattern.lastIndex = end;
    }
    if (comment) continue;
    const text = quoted ? new TypeScanner(quoted).quoted(quoted[0]!) : (inDollars ?? spelled);
    const isString = inDollars !== undefined || quoted?.startsWith("'");
    const kind = isString ? 'string' : quoted || word ? 'name' : number ? 'number' : 'symbol';
    tokens.push({ kind, text, start, end: start + spelled.length });
  }
  return tokens;
}

export const isSymbol = (token: Token | undefined, text: string): boolean =>
  token?.kind === 'symbol' && token.text === text;
export const isWord = (token: Token | undefined, pattern: RegExp): boolean =>
  token?.kind === 'name' && pattern.test(token.text);

/** Each run of names that dots join, such as `t.event.meta`. */
export function dottedNames(sql: string): string[][] {
  const tokens = tokensOf(sql);
  const chains: string[][] = [];
  for (const [at, token] of tokens.entries()) {
    if (token.kind !== 'name') continue;
    if (isSymbol(tokens[at - 1], '.') && tokens[at - 2]?.kind === 'name') chains.at(-1)?.push(token.text);
    else chains.push([token.text]);
  }
  return chains;
}

/** Whether the SQL reads columns without naming them, as `*` does. */
export function takesAllColumns(sql: string): boolean {
  const tokens = tokensOf(sql);
  const takesAll = (token: Token, at: number): boolean =>
    isWord(token, /^(columns|natural)$/i) ||
    (isSymbol(token, '*') &&
      (isSymbol(tokens[at - 1], '.') ||
        isSymbol(tokens[at - 1], ',') ||
        isWord(tokens[at - 1], /^(select|distinct|all)$/i) ||
        !tokens[at + 1] ||
        isWord(tokens[at + 1], /^from$/i) ||
        (isSymbol(tokens[at - 1], '(') && !isWord(tokens[at - 2], /^count$/i))));
  return tokens.some(takesAll);
}

/** The columns that the SQL may read. A name that only looks like one of them costs some work and no more. */
export function mentioned<T extends { name: string }>(sql: string, columns: readonly T[]): T[] {
  if (takesAllColumns(sql)) return [...columns];
  const runs = (chain: string[]): string[] =>
    chain.flatMap((_, from) => chain.slice(from).map((__, size) => chain.slice(from, from + size + 1).join('.')));
  const names = new Set(dottedNames(sql).flatMap(runs));
  return columns.filter((column) => names.has(column.name));
}

const REACHES_OUT =
  /^(file|url|s3|gcs|oss|cosn|azureBlobStorage|hdfs|hive|iceberg|deltaLake|hudi|paimon|remote|cluster|postgresql|mysql|sqlite|mongodb|redis|odbc|jdbc|executable|arrowFlight|ytsaurus)(S3|Azure|HDFS|Local|Secure|AllReplicas)?(Cluster)?$/i;

/**
 * The SQL in brackets, as a part of a larger query. It may not reach files or servers by itself, which
 * would pass by the saved connections, the allowed endpoints and the readers that keep values exact.
 */
export function bracketed(sql: string): string {
  const tokens = tokensOf(sql);
  if (isSymbol(tokens.at(-1), ';')) return bracketed(sql.slice(0, tokens.at(-1)?.start));
  let depth = 0;
  for (const [at, token] of tokens.entries()) {
    if (isWord(token, REACHES_OUT) && isSymbol(tokens[at + 1], '(')) {
      const hint =
        "Name the file alone, as in FROM 'data/*.parquet', or add it to the query's tables, where it takes options.";
      throw new SluiceError('unsupported', `A query cannot call ${token.text}() like this.`, hint, { query: sql });
    }
    depth += Number(isSymbol(token, '(')) - Number(isSymbol(token, ')'));
    if (depth < 0 || isSymbol(token, ';')) depth = Number.NaN;
  }
  if (depth === 0) return `(${sql}\n)`;
  throw new SluiceError(
    'invalid_option',
    `This is not one whole query or expression: ${sql}`,
    'Check its brackets and semicolons.',
    { query: sql },
  );
}

const AFTER_WHERE = /^(group|having|window|qualify|order|limit|offset|settings)$/i;

/** The condition of a bracketed `SELECT … FROM one_table WHERE …`, if it means the same without the rest of the query. */
export function soleFilter(sql: string): string | undefined {
  const tokens = tokensOf(sql).slice(1, -1);
  const where = tokens.findIndex((token) => isWord(token, /^where$/i));
  const isPlain = tokens.filter((token) => isWord(token, /^(select|with)$/i)).length === 1;
  if (!isPlain || where < 0 || !isWord(tokens[where - 2], /^from$/i)) return undefined;
  const end = tokens.findIndex((token, at) => at > where && isWord(token, AFTER_WHERE));
  const filter = tokens.slice(where + 1, end < 0 ? undefined : end);
  const mayBeAlias = (at: number): boolean =>
    tokens[at]?.kind === 'name' &&
    (isSymbol(tokens[at + 1], ',') || at === where - 3 || isWord(tokens[at - 1], /^as$/i)) &&
    !isSymbol(tokens[at - 1], ',') &&
    !isWord(tokens[at - 1], /^(select|distinct)$/i);
  const foreign = tokens.slice(0, where).filter((_, at) => at === where - 1 || mayBeAlias(at));
  if (filter.length === 0 || filter.some(({ text }) => foreign.some((name) => name.text === text))) return undefined;
  return `(${sql.slice(filter[0]!.start, filter.at(-1)!.end)})`;
}

/** The strings of `FROM 'a.csv'` or `file('a.txt', 'CSV', 'id Int64')`, which begins at `at`, and its last token. */
function filesAt(tokens: Token[], at: number): { strings: Token[]; last: Token } | undefined {
  const first = tokens[at]!;
  // `FROM` also occurs in `trim(BOTH 'x' FROM 'xyz')` and its like, which have no SELECT of their own.
  const isTable =
    first.kind === 'string' &&
    isWord(tokens[at - 1], /^(from|join)$/i) &&
    /[./*]/.test(first.text) &&
    isInSelect(tokens, at);
  if (isTable) return { strings: [first], last: first };
  if (!isWord(first, /^(file|url|s3|gcs)$/i) || !isSymbol(tokens[at + 1], '(')) return undefined;
  // After a bucket's URL, two strings may be a key and its secret.
  const most = isWord(first, /^(file|url)$/i) ? 3 : 2;
  const strings: Token[] = [];
  for (let next = at + 2; strings.length < most; next += 2) {
    const isFormat = strings.length === 1 && tokens[next]?.kind === 'name';
    if (tokens[next]?.kind !== 'string' && !isFormat) break;
    strings.push(tokens[next]!);
    if (isSymbol(tokens[next + 1], ')')) return { strings, last: tokens[next + 1]! };
    if (!isSymbol(tokens[next + 1], ',')) break;
  }
  return undefined;
}

/** Whether a SELECT comes before this token, within the same brackets. */
function isInSelect(tokens: Token[], from: number): boolean {
  for (let at = from, depth = 0; at >= 0 && depth >= 0; at--) {
    depth += Number(isSymbol(tokens[at], ')')) - Number(isSymbol(tokens[at], '('));
    if (depth === 0 && isWord(tokens[at], /^select$/i)) return true;
  }
  return false;
}

/** Gives a name to each file that the SQL itself names, so that it too is opened through the stores. */
export function withNamedFiles(spec: QuerySource): Required<QuerySource> {
  const tokens = tokensOf(spec.sql);
  const tables = { ...spec.tables };
  let { sql } = spec;
  for (let at = tokens.length - 1; at >= 0; at--) {
    const found = filesAt(tokens, at);
    if (!found) continue;
    const name = `_file_${at}`;
    const [location = '', format, structure] = found.strings.map(({ text }) => text);
    tables[name] = { kind: 'files', locations: [location], format, structure };
    sql = sql.slice(0, tokens[at]!.start) + name + sql.slice(found.last.end);
  }
  return { kind: 'query', sql: bracketed(sql), tables };
}
