/** A column as a view compares its values: along a scale if it has one, and otherwise as the text that is shown. */

import type { Block } from '../codec/block.ts';
import { blockConverter } from '../codec/convert-blocks.ts';
import type { Ordinal } from '../codec/integers.ts';
import type { Vector } from '../codec/vector.ts';
import { typedColumns } from '../formats/column-types.ts';
import type { Source } from '../formats/source.ts';
import { type ChFamily, chFamily, holdsBytes, holdsJson } from '../model/ch-family.ts';
import { isFigure } from '../model/ch-nesting.ts';
import { bareType, type ChType, NULLABLE_STRING, nullable } from '../model/ch-type.ts';
import type { Column } from '../model/column.ts';
import { traitsOf } from '../model/formats.ts';
import { isMeasure, type ValueKind, type ViewColumn } from '../model/view.ts';
import { extendedScale, finiteOnly } from './numerals.ts';
import { type Scale, scaleOf } from './scale.ts';
import { mapText, textOf } from './stored-rows.ts';

const KINDS_OF_TEXT: [RegExp, ValueKind][] = [
  [/^(smallint|integer|bigint|numeric|real|double precision)$/, 'number'],
  [/^date$/, 'date'],
  [/^timestamp(tz| with.*)?$/, 'timestamp'],
  [/^time( without time zone)?$/, 'time'],
  [/^boolean$/, 'boolean'],
  [/^jsonb?$/, 'json'],
  [/^bytea$/, 'bytes'],
  [/^(text|bpchar|citext|enum)$/, 'text'],
];

const KINDS_OF_FAMILIES: Partial<Record<ChFamily, ValueKind>> = {
  number: 'number',
  float: 'number',
  date: 'date',
  timestamp: 'timestamp',
  time: 'time',
  string: 'text',
  nested: 'nested',
};

export function kindOf({ type: stored, declared, text }: Column): ValueKind {
  if (text && !declared) return KINDS_OF_TEXT.find(([pattern]) => pattern.test(text.inferred))?.[1] ?? 'other';
  const type = declared ?? stored;
  if (bareType(type).kind === 'Bool') return 'boolean';
  if (holdsJson(type)) return 'json';
  if (holdsBytes(stored)) return 'bytes';
  const kind = KINDS_OF_FAMILIES[chFamily(type)];
  return !kind || isFigure(type) || (kind === 'nested' && chFamily(stored) !== 'nested') ? 'other' : kind;
}

export interface ComparedColumn extends ViewColumn {
  source: Column;
  scale?: Scale;
  /** Numerals of more digits than any decimal has are compared as the nearest doubles. */
  isRounded: boolean;
  /** Of `vectorOf`. */
  type: ChType;
  vectorOf(block: Block): Vector;
  /** A cell's text as such a vector has it, where there is no scale. */
  normal(shown: string): string;
  /** A value of such a vector, as a filter takes it. */
  spell(vector: Vector, row: number): string | null;
  /** The same of a place on its scale. */
  spellOrdinal(value: Ordinal): string;
}

const WHOLE_CALENDAR = { ...traitsOf('Parquet'), calendar: 'infinite' } as const;

/** The type that holds all of a column's values, which is String if none does. */
async function typeIn(rows: Source, source: Column): Promise<ChType> {
  // Without its traits, a column of dates keeps its type although one of them is infinite.
  const [typed] = await typedColumns(rows, [{ ...source, text: source.text && { ...source.text, traits: 0 } }], {});
  return bareType(typed!.type);
}

function converter(source: Column, type: ChType, allowLoss: boolean): (block: Block) => Vector {
  const to = { name: source.name, type: nullable(type) };
  const { convert } = blockConverter([{ from: source, to, allowLoss, format: WHOLE_CALENDAR }]);
  return (block) => convert(block).vectors[0]!;
}

type Scaled = Pick<ComparedColumn, 'isRounded' | 'vectorOf'> & { scale: Scale };

function scaledAs(type: ChType, source: Column, isRounded = false): Scaled | undefined {
  const scale = scaleOf(source, type);
  if (!scale) return undefined;
  const convert = converter(source, type, isRounded || source.declared !== undefined);
  return { scale, isRounded, vectorOf: (block) => scale.carry(convert(block)) };
}

async function scaled(source: Column, rows: Source): Promise<Scaled | undefined> {
  const { name } = source;
  const type = await typeIn(rows, source);
  if (kindOf(source) !== 'number' || chFamily(type) !== 'string') return scaledAs(type, source);
  async function* blocks(): AsyncGenerator<Block> {
    for await (const block of rows.blocks({})) yield finiteOnly(block, name);
  }
  const ofFinite = await typeIn({ ...rows, blocks }, source);
  if (ofFinite.kind !== 'Decimal') return scaledAs({ kind: 'Float64' }, source, true);
  const { scale: finite, vectorOf } = scaledAs(ofFinite, source)!;
  const scale = extendedScale(finite);
  return {
    scale,
    isRounded: false,
    vectorOf: (block) => scale.restore(vectorOf(finiteOnly(block, name)), textOf(block, name)),
  };
}

/** A text file may have one UUID in both cases. */
function asUuids(column: ComparedColumn): ComparedColumn {
  const normal = (value: string): string => value.toLowerCase();
  return { ...column, normal, vectorOf: (block) => mapText(column.vectorOf(block), normal) };
}

/** `rows` is read if the column has numerals, to find how many digits they need. */
export async function compared(source: Column, rows: Source): Promise<ComparedColumn> {
  const { name, text, pgType } = source;
  const kind = kindOf(source);
  const asText: ComparedColumn = {
    name,
    kind,
    source,
    isRounded: false,
    type: NULLABLE_STRING,
    vectorOf: (block) => textOf(block, name),
    normal: String,
    spell: (vector, row) => (vector.isNull(row) ? null : vector.text(row)),
    spellOrdinal: String,
  };
  if (text?.inferred === 'uuid' && kind === 'other' && !pgType) return asUuids(asText);
  const found = isMeasure(kind) || kind === 'boolean' ? await scaled(source, rows) : undefined;
  if (!found) return asText;
  const { scale } = found;
  const hasComma = kind === 'number' && text?.decimalMark === ',';
  const spellOrdinal = (value: Ordinal): string =>
    hasComma ? scale.print(value).replace('.', ',') : scale.print(value);
  return {
    ...asText,
    ...found,
    type: nullable(scale.carried),
    spell: (vector, row) => (vector.isNull(row) ? null : spellOrdinal(scale.at(vector, row))),
    spellOrdinal,
  };
}
