/** Columns that come from a file's path: its `key=value` folders, and its name. */

import type { Block } from '../../codec/block.ts';
import { withChangedBlocks } from '../../formats/annotations/annotate.ts';
import { constantVector, parseScalar, type Scalar } from '../../formats/scalars.ts';
import type { Source } from '../../formats/source.ts';
import { memoized } from '../../model/cached.ts';
import { type ChType, nullable } from '../../model/ch-type.ts';
import type { Column } from '../../model/column.ts';
import { HIVE_NULL } from '../../stores/location.ts';
import { fullLocation } from '../../stores/registry.ts';
import { literalPrefix } from '../../stores/wildcard.ts';

/** A column that has one value throughout a file. */
export interface Constant {
  column: Column;
  value: Scalar;
}

const KEY_VALUE = /^([^=]+)=(.*)$/s;

function segmentsOf(path: string): string[] {
  return path.split(process.platform === 'win32' ? /[/\\]/ : '/');
}

/** A name whose escapes are not UTF-8 stays as it is written, so that no two become one. */
function unescaped(name: string): string {
  try {
    return name.replace(/(?:%[\da-f]{2})+/gi, decodeURIComponent);
  } catch {
    return name;
  }
}

/** The file or folder that a location names, or the folder in which its wildcards begin. */
function rootOf(location: string): string {
  const path = fullLocation(location);
  const literal = literalPrefix(path);
  const segments = segmentsOf(literal);
  return (literal !== path || segments.at(-1) === '' ? segments.slice(0, -1) : segments).join('/');
}

/**
 * The `key=value` folders of a file: those below the place that the user named, and the unbroken
 * run of them that leads to it. One further up is no part of the data set.
 */
function partitionsOf(url: string, roots: Set<string>): Map<string, string | null> {
  const segments = segmentsOf(url);
  const root = segments.findIndex((_, at) => roots.has(segments.slice(0, at + 1).join('/')));
  let first = Math.min(root + 1, segments.length - 1);
  while (first > 0 && KEY_VALUE.test(segments[first - 1]!)) first--;
  const partitions = new Map<string, string | null>();
  for (const folder of segments.slice(first, -1)) {
    const [, key, value = ''] = KEY_VALUE.exec(folder) ?? [];
    if (key) partitions.set(unescaped(key), value === HIVE_NULL ? null : unescaped(value));
  }
  return partitions;
}

function isDate(value: string): boolean {
  return /^\d{4}-\d\d-\d\d$/.test(value) && new Date(value).toJSON()?.startsWith(value);
}

/** Only a type that gives every value back as it is spelled: `month=01` stays text. */
function typeOf(values: (string | null)[]): ChType {
  const present = values.filter((value) => value !== null);
  if (present.length === 0) return { kind: 'Nothing' };
  if (present.every((value) => /^(0|-?[1-9]\d{0,17})$/.test(value))) return { kind: 'Int', bits: 64, signed: true };
  if (present.every((value) => value === 'true' || value === 'false')) return { kind: 'Bool' };
  return { kind: present.every(isDate) ? 'Date32' : 'String' };
}

/** For each file, the columns that its folders give. A lone file that the user named has none. */
export function partitionConstants(urls: string[], locations: string[]): Constant[][] {
  const roots = new Set(locations.map(rootOf));
  if (urls.length === 1 && roots.has(segmentsOf(urls[0]!).join('/'))) return [[]];
  const partitions = urls.map((url) => partitionsOf(url, roots));
  const columns = new Map<string, Column>();
  for (const name of new Set(partitions.flatMap((each) => [...each.keys()]))) {
    const type = nullable(typeOf(partitions.map((each) => each.get(name) ?? null)));
    columns.set(name, { name, type, reason: 'Its values come from the names of folders.' });
  }
  const constantOf = ([name, text]: [string, string | null]): Constant => {
    const column = columns.get(name)!;
    return { column, value: text === null ? null : parseScalar(text, column.type) };
  };
  return partitions.map((each) => [...each].map(constantOf));
}

/** The source with columns added that have one value throughout a file. A column of the file's own wins. */
export function withConstants(source: Source, constants: Constant[]): Source {
  const absentFrom = (columns: Column[]): Constant[] =>
    constants.filter(({ column }) => !columns.some(({ name }) => name === column.name));
  const joined = (columns: Column[], added: Constant[]): Column[] => [...columns, ...added.map(({ column }) => column)];
  const { description, survey, forTarget } = source;
  const added = absentFrom(description.columns);
  if (added.length === 0 || description.columns.length === 0) return source;
  const viewOf = memoized((own: Column[]) => {
    const absent = absentFrom(own).filter((constant) => added.includes(constant));
    return { absent, columns: joined(own, absent) };
  });
  async function* extended(blocks: AsyncIterable<Block>): AsyncGenerator<Block> {
    for await (const block of blocks) {
      const { absent, columns } = viewOf(block.columns);
      const constantVectors = absent.map(({ column, value }) => constantVector(value, column.type, block.rows));
      yield { ...block, columns, vectors: [...block.vectors, ...constantVectors] };
    }
  }
  const whole = withChangedBlocks(source, joined(description.columns, added), extended);
  return {
    ...whole,
    // Partitions are many and small. Unless they share one, a query for each would cost more than it skips.
    views: whole.views?.[0]?.isShared ? whole.views : undefined,
    survey: survey && (async (extent) => withConstants(await survey(extent), constants)),
    forTarget: forTarget && (async (kinds) => withConstants(await forTarget(kinds), constants)),
  };
}
