import querystring from 'node:querystring';
import { isTokenLike, replaceSecrets, secretsIn } from '../model/address.ts';
import type { ErrorReport } from '../model/errors.ts';
import type { Surroundings } from './protocol.ts';

const HIDDEN = '***';

const URLS = /\b[a-z][a-z\d+.-]{0,15}:\/\/[^\s"'<>`]+/gi;
/** A shorter secret is hidden only as a whole word, or a password such as `a` would garble every message. */
const SHORTEST_PART_OF_A_WORD = 8;

function patternOf(secret: string): string {
  const literal = secret.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');
  return secret.length < SHORTEST_PART_OF_A_WORD ? `(?<!\\w)${literal}(?!\\w)` : literal;
}

/** Plain data with every string in it replaced. */
export function mapStrings<T>(value: T, replace: (text: string) => string): T {
  if (value === undefined) return value;
  return JSON.parse(JSON.stringify(value), (_, item: unknown) => (typeof item === 'string' ? replace(item) : item));
}

export function hideUrlSecrets(text: string): string {
  return text.replace(URLS, (url) => replaceSecrets(url, () => HIDDEN));
}

/** Takes secrets out of text: those that it was told of, and those that any URL carries. */
export class Redactor {
  private readonly secrets = new Set<string>();
  private pattern: RegExp | undefined;

  conceal(secret: string): void {
    if (secret === '' || this.secrets.has(secret)) return;
    const escaped = [querystring.escape(secret.toWellFormed()), JSON.stringify(secret).slice(1, -1)];
    for (const spelling of [secret, querystring.unescape(secret), ...escaped]) {
      this.secrets.add(spelling).add(spelling.replaceAll('%20', '+'));
    }
    this.pattern = undefined;
  }

  concealAddress(address: string): void {
    for (const { part, text } of secretsIn(address)) {
      const values = part === 'query' ? [...new URLSearchParams(text).values()] : [];
      for (const secret of [text, ...values.filter(isTokenLike)]) this.conceal(secret);
    }
  }

  /** The secrets that a task is given, and those of the environment. */
  concealRequest({ params, surroundings }: { params: unknown; surroundings: Surroundings }): void {
    const { connections, storeSecrets } = surroundings.access;
    const { PGPASSWORD, AWS_SECRET_ACCESS_KEY, AWS_SESSION_TOKEN } = process.env;
    const groups = [{ PGPASSWORD, AWS_SECRET_ACCESS_KEY, AWS_SESSION_TOKEN }, storeSecrets ?? {}];
    for (const group of [...groups, ...connections.map(({ secrets }) => secrets)]) {
      for (const secret of Object.values(group)) this.conceal(secret ?? '');
    }
    mapStrings([params, surroundings.resources], (text) => {
      this.concealAddress(text);
      return text;
    });
  }

  text(text: string): string {
    if (this.secrets.size === 0) return hideUrlSecrets(text);
    const longestFirst = (): string[] => [...this.secrets].sort((a, b) => b.length - a.length);
    this.pattern ??= new RegExp(longestFirst().map(patternOf).join('|'), 'g');
    return hideUrlSecrets(text.replace(this.pattern, HIDDEN));
  }

  data<T>(value: T): T {
    return mapStrings(value, (text) => this.text(text));
  }

  /** The code and the fixes are for programs, and stay as they are. */
  error(report: ErrorReport): ErrorReport {
    const { message, hint, details } = this.data(report);
    return { code: report.code, message, hint, details: details && { ...details, fixes: report.details?.fixes } };
  }
}
