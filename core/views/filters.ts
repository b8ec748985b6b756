/** A view's filters as tests of a block's rows. What the user typed never becomes part of a query. */

import { type Comparable, type Condition, nullCondition, type RowTest, rowTest } from '../codec/conditions.ts';
import type { Ordinal } from '../codec/integers.ts';
import type { Vector } from '../codec/vector.ts';
import { SluiceError } from '../model/errors.ts';
import { isMeasure, type ViewFilter } from '../model/view.ts';
import { type ComparedColumn, kindOf } from './compared-column.ts';
import type { Scale } from './scale.ts';
import { cellsOf, columnIn, isPlainText } from './stored-rows.ts';

export type FilterOf<Kind extends ViewFilter['kind']> = Extract<ViewFilter, { kind: Kind }>;

export function scaleFor({ name, scale, kind }: ComparedColumn, use: string): Scale {
  if (scale && kind !== 'boolean') return scale;
  const message = `Column "${name}" holds neither numbers nor dates nor times, so it cannot ${use}.`;
  throw new SluiceError('invalid_option', message, 'Choose another column.', { column: name });
}

/** The range's ends as values of the column's type. */
export function boundsOf(
  { min, max, below }: FilterOf<'range'>,
  column: ComparedColumn,
): Partial<Record<'min' | 'max' | 'below', Ordinal>> {
  const { parse } = scaleFor(column, 'have a range');
  const bound = (text: string | undefined, side: 'floor' | 'ceiling'): Ordinal | undefined =>
    text === undefined ? undefined : parse(text)[side];
  return { min: bound(min, 'ceiling'), max: bound(max, 'floor'), below: bound(below, 'ceiling') };
}

/** Those of the values that the column's type has. */
export function ordinalsOf({ values }: FilterOf<'values'>, { parse }: Scale): Ordinal[] {
  const bounds = values.filter((value) => value !== null).map(parse);
  return bounds.filter(({ floor, ceiling }) => Object.is(floor, ceiling)).map(({ floor }) => floor);
}

/** All that the spelling of a number or a time can hold. */
const IN_A_MEASURE = /^[-+\d.: etzbcinfya]*$/;

/** The bytes of UTF-8 hold an ASCII text just where its characters do, so they need not be decoded. */
function holdsAscii({ bytes, starts, ends }: Vector, row: number, wanted: Buffer): boolean {
  for (let start = starts[row]!, last = ends[row]! - wanted.length; start <= last; start++) {
    let at = 0;
    for (; at < wanted.length; at++) {
      const byte = bytes[start + at]!;
      if ((byte >= 0x41 && byte <= 0x5a ? byte | 0x20 : byte) !== wanted[at]) break;
    }
    if (at === wanted.length) return true;
  }
  return false;
}

/** One case, letter for letter. The dotted İ and the Kelvin sign stay, so that only ASCII is found in place of ASCII. */
export function folded(text: string): string {
  return text.replace(/[^\u0130\u212a]+/g, (part) => part.toLowerCase()).replaceAll('ς', 'σ');
}

export function containing(text: string, name: string): RowTest {
  const wanted = folded(text);
  const ascii = Buffer.byteLength(wanted) === wanted.length ? Buffer.from(wanted) : undefined;
  return (block) => {
    const { column, vector } = columnIn(block, name);
    if (ascii && isPlainText(column)) return (row) => !vector.isNull(row) && holdsAscii(vector, row, ascii);
    if (isMeasure(kindOf({ name, type: column.type })) && !IN_A_MEASURE.test(wanted)) return () => false;
    const cell = cellsOf(block, name);
    return (row) => !vector.isNull(row) && folded(cell(row)!).includes(wanted);
  };
}

function conditionOf(filter: FilterOf<'range' | 'values' | 'null'>, compared: ComparedColumn): Condition {
  const { name, scale, vectorOf, spell, normal } = compared;
  const column = { name, vectorOf, at: scale?.at ?? spell };
  if (filter.kind === 'range') {
    const { min = Number.NEGATIVE_INFINITY, max, below } = boundsOf(filter, compared);
    return { kind: 'range', column, ends: { min, max, below } };
  }
  const { not = false } = filter;
  if (filter.kind === 'null') return nullCondition({ name, vectorOf: (block) => columnIn(block, name).vector }, not);
  const values = scale
    ? [...ordinalsOf(filter, scale), ...filter.values.filter((value) => value === null)]
    : filter.values.map((value) => value && normal(value));
  return { kind: 'values', column, values: new Set<Comparable | null>(values), not };
}

export function testOf(filter: ViewFilter, column: ComparedColumn): RowTest {
  if (filter.kind === 'contains') return containing(filter.text, column.name);
  const condition = conditionOf(filter, column);
  return (block) => rowTest(condition, block);
}
