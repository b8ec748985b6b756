import type { Block } from '../codec/block.ts';
import { Vector } from '../codec/vector.ts';
import { structureFields } from '../mapping/column-choices.ts';
import { kindOfChType, knownKinds, type TargetKind, type TargetKinds } from '../mapping/target-kinds.ts';
import { advice, option } from '../model/advice.ts';
import { memoized } from '../model/cached.ts';
import { bareType, type ChField, isNullable, nullable } from '../model/ch-type.ts';
import type { Column } from '../model/column.ts';
import { SluiceError } from '../model/errors.ts';
import type { SourceDescription } from '../model/inspection.ts';
import type { Reading } from '../model/result.ts';
import type { Source } from './source.ts';

/** Where a declared column's values come from: a column of the file, or one field of its nested rows. */
interface FieldSource {
  field: ChField;
  from: string;
  member?: string;
}

/** The columns of an explicit structure. As in ClickHouse, a Nested one stands for an array per field. */
export function declaredFields({ structure }: { structure?: string }): ChField[] | undefined {
  return structureFields(structure)?.flatMap(({ name, type }) =>
    type.kind === 'Nested'
      ? type.fields.map(
          (field): ChField => ({ name: `${name}.${field.name}`, type: { kind: 'Array', item: field.type } }),
        )
      : [{ name, type }],
  );
}

function membersOf({ type }: Column): ChField[] {
  const list = bareType(type);
  const row = list.kind === 'Array' ? bareType(list.item) : list;
  return row.kind === 'Nested' || (row.kind === 'Tuple' && row !== list) ? row.fields : [];
}

function matchByName(fields: ChField[], columns: Column[]): (FieldSource | undefined)[] {
  const places = new Map<string, Omit<FieldSource, 'field'>>();
  for (const column of columns) {
    for (const { name } of membersOf(column)) places.set(`${column.name}.${name}`, { from: column.name, member: name });
  }
  for (const { name } of columns) places.set(name, { from: name });
  return fields.map((field) => {
    const place = places.get(field.name);
    return place && { field, ...place };
  });
}

/** By name where the file has every name. Else by position, if the file has no names or shares none. */
function matchFields(
  fields: ChField[],
  { columns, named, files, dialect }: SourceDescription,
): FieldSource[] | SluiceError {
  const byName = matchByName(fields, columns);
  if (byName.every((match) => match !== undefined)) return byName;
  const positional = !named || (dialect?.delimiter !== undefined && byName.every((match) => !match));
  if (positional && fields.length === columns.length)
    return fields.map((field, at) => ({ field, from: columns[at]!.name }));
  const column = fields[byName.indexOf(undefined)]!.name;
  return new SluiceError(
    'column_mismatch',
    positional
      ? `The structure has ${fields.length} columns, and the file has ${columns.length}.`
      : `The structure names the column "${column}", which the file does not have.`,
    advice`Correct ${option('structure')}. The file's columns are: ${columns.map(({ name }) => name).join(', ')}.`,
    { file: files[0]?.url, column },
  );
}

/** The file's column that the field of this name is, if there is one. */
export function fileColumnOf(name: string, fields: ChField[], description: SourceDescription): string | undefined {
  const matches = matchFields(fields, description);
  return matches instanceof SluiceError ? undefined : matches.find(({ field }) => field.name === name)?.from;
}

/** A field's column and a way to take its vector from a block of these columns. A file of many may lack it. */
function fieldReader(
  { field, from, member }: FieldSource,
  columns: Column[],
): { column: Column; take(block: Block): Vector }[] {
  const at = columns.findIndex(({ name }) => name === from);
  const source = columns[at];
  if (!source) return [];
  const column = { ...source, name: field.name, declared: field.type, reason: undefined };
  if (member === undefined) return [{ column, take: (block) => block.vectors[at]! }];
  const members = membersOf(source);
  const place = members.findIndex(({ name }) => name === member);
  if (place < 0) return [];
  const type = { kind: 'Array', item: members[place]!.type } as const;
  const take = ({ vectors }: Block): Vector => {
    const list = vectors[at]!;
    return new Vector(list.length, { ...list, children: [list.children[0]!.children[place]!] });
  };
  return [{ column: { ...column, type: isNullable(source.type) ? nullable(type) : type }, take }];
}

/** The source with only the matched columns, under their declared names. */
function withFields(source: Source, matches: FieldSource[]): Source {
  const { survey, forTarget, readings } = source;
  const viewOf = memoized((given: Column[]) => {
    const readers = matches.flatMap((match) => fieldReader(match, given));
    return { columns: readers.map(({ column }) => column), takes: readers.map(({ take }) => take) };
  });
  const declaredNames = new Map(matches.map(({ from, field }) => [from, field.name]));
  const underDeclaredName = (reading: Reading): Reading[] => {
    if (reading.column === undefined) return [reading];
    const column = declaredNames.get(reading.column);
    return column === undefined ? [] : [{ ...reading, column }];
  };
  return {
    description: { ...source.description, columns: viewOf(source.description.columns).columns },
    usesEngine: source.usesEngine,
    seeks: source.seeks,
    inputChanges: source.inputChanges,
    readings: readings && (() => readings()?.flatMap(underDeclaredName)),
    survey: survey && (async (extent) => withFields(await survey(extent), matches)),
    forTarget:
      forTarget &&
      (async (kinds) => withFields(await forTarget(kindsOf(matches, ({ name }) => kinds.get(name))), matches)),
    notes: source.notes,
    close: source.close,
    async *blocks(options = {}) {
      const wanted = matches.filter(({ field }) => options.columns?.includes(field.name) ?? true);
      for await (const block of source.blocks({ ...options, columns: wanted.map(({ from }) => from) })) {
        const { columns, takes } = viewOf(block.columns);
        yield { ...block, columns, vectors: takes.map((take) => take(block)) };
      }
    },
  };
}

function kindsOf(matches: FieldSource[], kindOf: (field: ChField) => TargetKind | undefined): TargetKinds {
  return knownKinds(matches.map(({ from, field }) => [from, kindOf(field)]));
}

/**
 * The source with only the declared columns, under their declared names. The vectors keep the
 * file's own types, because the engine would wrap or default a value on the way to another.
 */
export async function withStructure(source: Source, fields: ChField[] | undefined): Promise<Source> {
  if (!fields) return source;
  const matches = matchFields(fields, source.description);
  if (matches instanceof SluiceError) {
    // A JSON key may first appear after the sample.
    const { survey, description } = source;
    if (!survey || description.dialect?.delimiter !== undefined) throw matches;
    return withStructure({ ...(await survey()), survey: undefined }, fields);
  }
  const kinds = kindsOf(matches, ({ type }) => kindOfChType(type));
  return withFields((await source.forTarget?.(kinds)) ?? source, matches);
}
