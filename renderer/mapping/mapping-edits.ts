import { mapDeep } from '../../core/model/ch-nesting.ts';
import { bareType, type ChField, type ChType, isNullable, nullable } from '../../core/model/ch-type.ts';
import { parseStructure, printStructure, spellChoice, withBlobs } from '../../core/model/ch-type-text.ts';
import { SluiceError } from '../../core/model/errors.ts';
import type { ColumnChoice } from '../../core/model/option-values.ts';
import { edit, editTable } from '../workspace/draft-store.ts';
import { withChoices, withRenamed } from '../workspace/edits.ts';
import type { Mapping, MappingRow } from './mapping.ts';

type Change = Omit<ColumnChoice, 'source'>;

/** Changes any number of columns as one step of the undo history. */
export function changeColumns(
  { rows: all, namesUnder }: Mapping,
  rows: MappingRow[],
  changeOf: (row: MappingRow) => Change,
): void {
  const choices = rows.map((row) => ({ source: row.source, ...changeOf(row) }));
  edit((spec) => {
    const changed = withChoices(spec, choices);
    if (!namesUnder) return changed;
    // One column's new name may push another's aside, so every column is followed.
    const names = namesUnder(changed.mapping);
    const includedLast = all.toSorted((a, b) => Number(a.include) - Number(b.include));
    return withRenamed(changed, new Map(includedLast.map(({ name, index }) => [name, names[index]!])));
  });
}

export function changeColumn(mapping: Mapping, row: MappingRow, change: Change): void {
  changeColumns(mapping, [row], () => change);
}

/** The key that a tick in this row asks for, if the job can have it. */
export function keyWith({ key = [], uniqueKeys }: Mapping, { name }: MappingRow, isKey: boolean): string[] | undefined {
  if (uniqueKeys) return uniqueKeys.find((unique) => unique.includes(name) === isKey);
  return isKey ? [...key, name] : key.filter((other) => other !== name);
}

export function setKey(key: string[] = []): void {
  editTable({ key: key.length > 0 ? key : undefined });
}

export function resetMapping(): void {
  edit(({ source, mapping, target, ...spec }) => ({
    ...spec,
    source: source.kind === 'files' ? { ...source, readAs: undefined } : source,
    target: target.kind === 'table' ? { ...target, key: undefined } : { ...target, structure: undefined },
    mapping: { timezone: mapping?.timezone, encodingCheck: mapping?.encodingCheck, masks: mapping?.masks },
  }));
}

/** A String of documents is JSON in a structure, which as a String would make text of them. */
function typeInStructure({ structureType }: Mapping, row: MappingRow): ChType {
  return mapDeep(bareType(structureType(row)), (part) => (part.meaning === 'json' ? { kind: 'JSON' } : part));
}

export function structureOf(mapping: Mapping): string {
  const fields = mapping.rows
    .filter(({ include }) => include)
    .map((row): ChField => {
      const type = withBlobs(typeInStructure(mapping, row));
      return { name: row.name, type: row.nullable ? nullable(type) : type };
    });
  return printStructure(fields);
}

/** A field belongs to the column of its name. Fields with new names go, in order, to the columns that lost theirs. */
function matchFields(rows: MappingRow[], fields: ChField[]): Map<MappingRow, ChField> {
  const unclaimed = new Map(fields.map((field) => [field.name, field]));
  const matched = new Map<MappingRow, ChField>();
  for (const row of rows) {
    const field = unclaimed.get(row.name);
    if (field && unclaimed.delete(row.name)) matched.set(row, field);
  }
  const nameless = rows.filter((row) => row.include && !matched.has(row));
  const [stray] = unclaimed.keys();
  if (stray !== undefined && unclaimed.size !== nameless.length) {
    const hint = 'Rename columns and leave columns out in separate edits.';
    throw new SluiceError('invalid_structure', `It is not clear which column "${stray}" is.`, hint);
  }
  for (const [index, field] of [...unclaimed.values()].entries()) matched.set(nameless[index]!, field);
  return matched;
}

/** Turns an edited `structure` into choices for just the columns that it changes. */
export function applyStructure(mapping: Mapping, text: string): void {
  const { rows, types } = mapping;
  const fields = matchFields(rows, parseStructure(text));
  changeColumns(mapping, rows, (row) => {
    const field = fields.get(row);
    if (!field) return { include: false };
    const retyped = spellChoice(field.type) !== spellChoice(typeInStructure(mapping, row));
    return {
      include: undefined,
      ...(field.name !== row.name && { name: field.name }),
      ...(retyped && { type: types?.fromStructure(field.type) }),
      ...(isNullable(field.type) !== row.nullable && { nullable: !row.nullable }),
    };
  });
}
