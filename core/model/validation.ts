import { z } from 'zod';

/** What is wrong with one field. The predicate follows the field's name, as `is missing` does, unless the schema gave a sentence of its own. */
interface Fault {
  path: PropertyKey[];
  predicate: string;
}

const LISTED_FAULTS = 5;

const TYPES: Record<string, string> = {
  string: 'text',
  number: 'a number',
  int: 'a whole number',
  boolean: 'true or false',
  array: 'a list',
  object: 'an object',
  record: 'an object',
};

function oneOf(values: readonly unknown[]): string {
  return `must be ${new Intl.ListFormat('en', { type: 'disjunction' }).format(values.map(String))}`;
}

/** It never quotes the value, which may be a secret. */
function predicateOf(issue: z.core.$ZodRawIssue): string {
  if (issue.input === undefined) return 'is missing';
  switch (issue.code) {
    case 'invalid_type':
      return `must be ${TYPES[issue.expected] ?? issue.expected}`;
    case 'too_small':
      if (issue.origin === 'string' || issue.origin === 'array') return 'cannot be empty';
      return `must be ${issue.inclusive ? 'at least' : 'more than'} ${issue.minimum.toLocaleString('en')}`;
    case 'too_big':
      return `must be at most ${issue.maximum.toLocaleString('en')}`;
    case 'invalid_value':
      return oneOf(issue.values);
    case 'unrecognized_keys':
      return `has no field named ${issue.keys.join(' or ')}`;
    case 'invalid_union':
      return Array.isArray(issue.options) ? oneOf(issue.options) : 'is not valid';
    default:
      return 'is not valid';
  }
}

/** The value as its schema reads it, or else its faults in plain words. */
export function validate<T>(
  schema: z.ZodType<T>,
  value: unknown,
): { data: T; faults?: undefined } | { data?: undefined; faults: Fault[] } {
  const { data, error } = schema.safeParse(value, { error: predicateOf });
  return error ? { faults: error.issues.map(({ path, message }) => ({ path, predicate: message })) } : { data };
}

/** A sentence for each fault. `nameOf` is given a path such as `jobs[0].target`, which is empty for the whole. */
export function faultsText(faults: Fault[], nameOf = (path: string): string => path || 'It'): string {
  return faults
    .slice(0, LISTED_FAULTS)
    .map(
      ({ path, predicate }) => `${nameOf(z.core.toDotPath(path))}${/^[A-Z]/.test(predicate) ? ':' : ''} ${predicate}.`,
    )
    .join(' ');
}

/** The value in a JSON text. Undefined if there is no text, or it is not JSON, or the schema refuses it. */
export function jsonIn<T>(text: string | undefined, schema: z.ZodType<T>): T | undefined {
  try {
    return text === undefined ? undefined : schema.parse(JSON.parse(text));
  } catch {
    return undefined;
  }
}
