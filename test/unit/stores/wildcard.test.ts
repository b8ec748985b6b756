import fc from 'fast-check';
import { expect, test } from 'vitest';
import { expandBraces, expandLists, wildcardMatcher } from '../../../core/stores/wildcard.ts';

test.each([
  ['*', '', true],
  ['*', 'a/b', false],
  ['a?c', 'a😀c', true],
  ['a?c', 'a/c', false],
  ['**/x', 'x', true],
  ['**/x', 'a/b/x', true],
  ['**/x', 'ax', false],
  ['a/**.csv', 'a/b/c.csv', true],
  ['{9..11}', '10', true],
  ['{11..9}', '9', true],
  ['{9..11}', '09', false],
  ['{09..11}', '9', false],
  ['{1..12}{1..3}', '113', true],
  ['[a](b)+.$', '[a](b)+.$', true],
  ['caf\u00e9*', 'cafe\u0301.csv', true],
])('%s against %j is %s', (pattern, path, expected) => {
  expect(wildcardMatcher(pattern)(path)).toBe(expected);
});

test('matches what a regular expression would', () => {
  const expressions = {
    a: 'a',
    '1': '1',
    '/': '/',
    '?': '[^/]',
    '*a': '[^/]*a',
    '**a': '.*a',
    '{1..11}': '([1-9]|1[01])',
  };
  const tokens = fc.array(fc.constantFrom(...Object.keys(expressions)), { maxLength: 4 });
  const paths = fc.string({ unit: fc.constantFrom('a', '1', '/'), maxLength: 5 });
  const agrees = (parts, path) =>
    wildcardMatcher(parts.join(''))(path) ===
    new RegExp(`^${parts.map((part) => expressions[part]).join('')}$`).test(path);
  fc.assert(fc.property(tokens, paths, agrees), { seed: 5, numRuns: 3000 });
});

test('answers a pattern on which a regular expression would backtrack for years', () => {
  expect(wildcardMatcher(`${'*a'.repeat(40)}b`)('a'.repeat(200))).toBe(false);
});

test('spells out lists and ranges, and leaves other braces alone', () => {
  expect(expandLists('{a,b/c,}-{1}-{1..2}')).toEqual(['a-{1}-{1..2}', 'b/c-{1}-{1..2}', '-{1}-{1..2}']);
  expect(expandBraces('{x,x}{08..10}')).toEqual(['x08', 'x09', 'x10']);
});

test.each(['{a,b}'.repeat(40), '{0..999999999999}', '{1..999}{1..999}', '{,'.repeat(50_000)])(
  'refuses braces that stand for too many names (%#)',
  (pattern) => {
    expect(() => expandBraces(pattern)).toThrow(expect.objectContaining({ code: 'limit_exceeded' }));
  },
);
