/** Names of columns and tables: quoting them for PostgreSQL, keeping them apart, and finding one by another. */

import { MAX_NAME_BYTES } from '../codec/text/rules.ts';

/** Always quoted, since any word may be a keyword of some release. */
export function quoteName(name: string): string {
  return `"${name.replaceAll('"', '""')}"`;
}

/** Reads the same whatever `standard_conforming_strings` is. */
export function quoteLiteral(text: string): string {
  const quoted = `'${text.replaceAll("'", "''")}'`;
  return text.includes('\\') ? `E${quoted.replaceAll('\\', '\\\\')}` : quoted;
}

export function qualifiedName({ schema, name }: { schema?: string; name: string }): string {
  return schema === undefined ? quoteName(name) : `${quoteName(schema)}.${quoteName(name)}`;
}

const UTF8 = new TextEncoder();

/** The longest start of the name that fits `bytes` bytes. */
export function clipName(name: string, bytes = MAX_NAME_BYTES): string {
  return name.length * 3 <= bytes ? name : name.slice(0, UTF8.encodeInto(name, new Uint8Array(bytes)).read);
}

/** `Order Date`, `orderDate` and `ORDER-DATE` all give `order_date`. */
export function snakeCase(name: string): string {
  return name
    .normalize()
    .replace(/([\p{Ll}\p{N}])(\p{Lu})|(\p{Lu})(\p{Lu}\p{Ll}{2})/gu, '$1$3_$2$4')
    .toLowerCase()
    .replace(/[^\p{L}\p{M}\p{N}]+/gu, '_')
    .replace(/^_|_$/g, '');
}

/** The names in at most `bytes` bytes, none twice and none of `taken`. A name that needs no change gets none. */
export function distinctNames(
  names: readonly string[],
  taken: Iterable<string> = [],
  bytes = MAX_NAME_BYTES,
): string[] {
  const used = new Set(taken);
  const kept = names.map((name) => clipName(name, bytes) === name && !used.has(name) && Boolean(used.add(name)));
  const repeats = new Map<string, number>();
  return names.map((name, index) => {
    if (kept[index]) return name;
    const stem = clipName(name, bytes);
    let count = repeats.get(stem) ?? 1;
    let candidate = stem;
    while (used.has(candidate)) candidate = `${clipName(stem, bytes - `_${++count}`.length)}_${count}`;
    repeats.set(stem, count);
    used.add(candidate);
    return candidate;
  });
}

/** Names for `width` columns: the header's, with `c3` for a blank one and `a_2` for a repeat. */
export function columnNames(width: number, header: string[] = []): string[] {
  const wanted = Array.from({ length: width }, (_, index) => header[index]?.trim() ?? '');
  const used = new Set(wanted);
  const seen = new Set(['']);
  const repeats = new Map<string, number>();
  return wanted.map((name, index) => {
    if (!seen.has(name)) return seen.add(name) && name;
    const stem = name || `c${index + 1}`;
    let candidate = stem;
    for (let count = repeats.get(stem) ?? 2; used.has(candidate); repeats.set(stem, ++count))
      candidate = `${stem}_${count}`;
    used.add(candidate);
    return candidate;
  });
}

/** From the strictest way of comparing names to the loosest. */
const SPELLINGS: ((name: string) => string)[] = [
  (name) => name,
  (name) => name.trim().normalize().toLowerCase(),
  snakeCase,
  (name) => snakeCase(name).replaceAll('_', ''),
];

/** For each name, or list of alternative names, the one item that has it. No item is taken twice, and a tie takes none. */
export function matchNames<T extends { name: string }>(
  sought: (string | string[])[],
  items: readonly T[],
): (T | undefined)[] {
  const wanted = sought.map((names) => [names].flat());
  const found: (T | undefined)[] = wanted.map(() => undefined);
  const free = new Set(items);
  for (const spell of SPELLINGS) {
    if (free.size === 0 || found.every(Boolean)) break;
    const byKey = new Map<string, T | undefined>();
    for (const item of free) byKey.set(spell(item.name), byKey.has(spell(item.name)) ? undefined : item);
    byKey.delete('');
    for (const [index, names] of wanted.entries()) {
      found[index] ??= names.map((name) => byKey.get(spell(name))).find((item) => item && free.delete(item));
    }
  }
  return found;
}

/** The names as the columns spell them. One that finds no column stays as it is. */
export function spelledAsIn(columns: readonly { name: string }[], names: string[] = []): string[] {
  return matchNames(names, columns).map((column, at) => column?.name ?? names[at]!);
}

const NAMES_SHOWN = 10;

/** For a message. */
export function listNames(names: readonly string[]): string {
  const shown = names.slice(0, NAMES_SHOWN).map((name) => `"${name}"`);
  return shown.join(', ') + (names.length > shown.length ? ` and ${names.length - shown.length} more` : '');
}
