import type { TaskContext } from '../model/context.ts';
import type { Statement } from './script.ts';

const BEFORE_A_SECRET = /password|secret|token|access_key|connection|\bsas\b/i;
const STRING = /^(?:[a-z]&?)?'(.*)'$|^(\$\w*\$)(.*)\2$/is;

/** Conceals each string that follows a word such as PASSWORD, before the statement can reach a log or an error. */
export function concealSecrets(statement: Statement, context: TaskContext): void {
  if (!BEFORE_A_SECRET.test(statement.text())) return;
  const tokens = statement.tokens().filter(({ text }) => text !== '=');
  for (const [index, { text }] of tokens.entries()) {
    const [, quoted, , dollarQuoted] = STRING.exec(text) ?? [];
    const secret = quoted ?? dollarQuoted;
    if (secret && BEFORE_A_SECRET.test(tokens[index - 1]?.text ?? '')) context.conceal(secret);
  }
}
