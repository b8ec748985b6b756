import type { QuerySource } from '../model/source-spec.ts';
import { bracketed, isSymbol, isWord, type Token, tokensOf } from './sql-text.ts';

/** The location that begins at `at`, as in `FROM 'a.csv'` or `file('a.csv')`, and its last token. */
function locationAt(tokens: Token[], at: number): { location: Token; last: Token } | undefined {
  const [first, open, location, close] = tokens.slice(at, at + 4);
  // `FROM` also occurs in `trim(BOTH 'x' FROM 'xyz')` and its like, which have no SELECT of their own.
  const isTable =
    first?.kind === 'string' &&
    isWord(tokens[at - 1], /^(from|join)$/i) &&
    /[./*]/.test(first.text) &&
    isInSelect(tokens, at);
  if (isTable) return { location: first, last: first };
  const isCall = isWord(first, /^(file|url|s3|gcs)$/i) && isSymbol(open, '(') && isSymbol(close, ')');
  return isCall && location?.kind === 'string' ? { location, last: close! } : undefined;
}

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
    const found = locationAt(tokens, at);
    if (!found) continue;
    const name = `_file_${at}`;
    tables[name] = { kind: 'files', locations: [found.location.text] };
    sql = sql.slice(0, tokens[at]!.start) + name + sql.slice(found.last.end);
  }
  return { kind: 'query', sql: bracketed(sql), tables };
}
