import { SluiceError } from './errors.ts';

/** How an option's text becomes a field of a job, and the field becomes text again. */
export interface OptionValue<T = unknown> {
  /** As help shows it: `<n>`, or `[columns]` if it may be left out. A switch has none. */
  argument?: string;
  /** `earlier` is the field as it stands, for an option that may be repeated. */
  read(text: string, earlier: T | undefined): T;
  /** One text for each time that the option must be given. */
  write(value: T): string[];
}

/** Thrown by `read`. The option's name is added by whoever knows how it was spelled. */
export function expected(what: string): never {
  throw new SluiceError('invalid_option', `takes ${what}`, '');
}

export function text(argument: string): OptionValue<string> {
  return { argument, read: (value) => value, write: (value) => [value] };
}

export function texts(argument: string): OptionValue<string[]> {
  return { argument, read: (value, earlier = []) => [...earlier, value], write: (values) => values };
}

export function oneOf(choices: readonly string[]): OptionValue<string> {
  return {
    ...text(`<${choices.join('|')}>`),
    read: (value) => choices.find((choice) => choice === value.toLowerCase()) ?? expected(choices.join(' or ')),
  };
}

export function truthOf(value: string): boolean | undefined {
  if (/^(true|yes|on|1)$/i.test(value)) return true;
  return /^(false|no|off|0)$/i.test(value) ? false : undefined;
}

export const SWITCH: OptionValue<boolean> = {
  read: (value) => truthOf(value) ?? expected('true or false'),
  write: (value) => [String(value)],
};

export const INTEGER: OptionValue<number> = {
  argument: '<n>',
  read: (value) => (/^-?\d+$/.test(value.trim()) ? Number(value) : expected('a whole number')),
  write: (value) => [String(value)],
};

export const DELIMITER: OptionValue<string> = {
  argument: '<text>',
  read: (value) => (/^(\\t|tab)$/i.test(value) ? '\t' : value),
  write: (value) => [value === '\t' ? 'tab' : value],
};

const UNITS = ['B', 'kB', 'MB', 'GB', 'TB'];

function size(base: number, usualUnit: string): OptionValue<number> {
  return {
    argument: '<size>',
    read(value) {
      const [, amount, prefix, binary, bytes] = /^(\d+(?:\.\d+)?)\s*(?:([kmgt])(i)?)?(b)?$/i.exec(value.trim()) ?? [];
      if (amount === undefined) expected(`a size such as 256MB, in ${UNITS.join(', ')}`);
      const unit = prefix || bytes ? `${prefix ?? ''}B` : usualUnit;
      const power = UNITS.findIndex((name) => name.toUpperCase() === unit.toUpperCase());
      return Math.round(Number(amount) * (binary ? 1024 : base) ** power);
    },
    write(value) {
      const power = UNITS.findLastIndex((_, index) => value % base ** index === 0);
      return [value === 0 ? '0' : `${value / base ** power}${UNITS[power]}`];
    },
  };
}

/** PostgreSQL's memory units, which are powers of 1024. A bare number is megabytes. */
export const MEMORY = size(1024, 'MB');
export const FILE_SIZE = size(1000, 'B');

/** Splits at each `separator` that is outside quotes and brackets. */
export function splitOutside(value: string, separator: string): string[] {
  const parts = [''];
  let depth = 0;
  for (const [token] of value.matchAll(/"[^"]*"|(?<!\w)'[^']*'|./gs)) {
    if (token === '(' || token === '[') depth++;
    if ((token === ')' || token === ']') && depth > 0) depth--;
    if (token === separator && depth === 0) parts.push('');
    else parts[parts.length - 1] += token;
  }
  return parts;
}

/** A column's name is taken as written. Double quotes keep commas and outer spaces in it. */
export function readName(value: string): string {
  const name = value.trim();
  return /^".*"$/s.test(name) ? name.slice(1, -1).replaceAll('""', '"') : name;
}

export function writeName(name: string): string {
  return /^[\p{L}\p{N}_.]+$/u.test(name) ? name : `"${name.replaceAll('"', '""')}"`;
}

export function readNames(value: string): string[] {
  const names = splitOutside(value, ',');
  if (names.some((name) => name.trim() === '')) expected('column names, separated by commas');
  return names.map(readName);
}

export const NAMES: OptionValue<string[]> = {
  argument: '<columns>',
  read: (value, earlier = []) => [...earlier, ...readNames(value)],
  write: (names) => (names.length > 0 ? [names.map(writeName).join(',')] : []),
};

export const NAME_LISTS: OptionValue<string[][]> = {
  argument: '<columns>',
  read: (value, earlier = []) => [...earlier, readNames(value)],
  write: (lists) => lists.flatMap(NAMES.write),
};

function readPair(value: string, shape: string): [string, string] {
  const [name = '', ...rest] = splitOutside(value, '=');
  return rest.length > 0 ? [readName(name), rest.join('=')] : expected(shape);
}

export function pairs(shape: string): OptionValue<Record<string, string>> {
  return {
    argument: `<${shape}>`,
    read: (value, earlier) => ({
      ...earlier,
      ...Object.fromEntries(splitOutside(value, ',').map((pair) => readPair(pair, shape))),
    }),
    write: (record) => Object.entries(record).map(([name, value]) => `${writeName(name)}=${value}`),
  };
}

/** For a field that is a list of named things, such as computed columns. */
export function namedList<K extends string>(key: K): OptionValue<({ name: string } & Record<K, string>)[]> {
  const shape = `name=${key}`;
  return {
    argument: `<${shape}>`,
    read(value, earlier = []) {
      const [name, rest] = readPair(value, shape);
      return [...earlier, { name, ...({ [key]: rest } as Record<K, string>) }];
    },
    write: (items) => items.map((item) => `${writeName(item.name)}=${item[key]}`),
  };
}

export const ORDER: OptionValue<{ column: string; descending?: boolean }[]> = {
  argument: '<columns>',
  read: (value, earlier = []) => [
    ...earlier,
    ...splitOutside(value, ',').map((key) => {
      const [, column = key, direction] = /^(.*)[\s:](asc|desc)\s*$/is.exec(key) ?? [];
      return { column: readName(column), ...(direction?.toLowerCase() === 'desc' && { descending: true }) };
    }),
  ],
  write: (keys) => keys.map(({ column, descending }) => writeName(column) + (descending ? ' desc' : '')),
};
