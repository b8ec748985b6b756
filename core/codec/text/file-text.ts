/** A String may hold any bytes, while a file that marks it as text must have UTF-8 there. */

import { isUtf8 } from 'node:buffer';
import { holdsBytes, holdsJson } from '../../model/ch-family.ts';
import { holds, itemOf, mapDeep, partsOf } from '../../model/ch-nesting.ts';
import { bareType, type ChType } from '../../model/ch-type.ts';
import { printChType, withBlobs } from '../../model/ch-type-text.ts';
import type { FormatTraits } from '../../model/formats.ts';
import { ByteSink } from '../byte-sink.ts';
import type { EncodeContext } from '../cell-writer.ts';
import { eachRow } from '../convert.ts';
import { assertValid } from '../json/codec.ts';
import { textPrinter } from '../print.ts';
import { ValueFault } from '../rules.ts';
import { Vector, widthOf } from '../vector.ts';
import { isUtf8Cell, validText } from './encoding.ts';

/** The block's row that has a value, or -1 for one that a NULL, a filter or a slice has left without a row. */
type RowOf = (value: number) => number;

function isWrittenAsText(type: ChType, { rawStrings }: FormatTraits): boolean {
  const { kind, meaning } = bareType(type);
  if (holdsJson(type)) return rawStrings !== 'all';
  if (meaning === 'interval' || holdsBytes(type)) return false;
  return kind === 'String' ? rawStrings !== 'all' : kind === 'FixedString' && !rawStrings;
}

/** The type as the user would spell it to have its strings written as bytes, unless some are JSON. */
export function typeOfBytes(type: ChType, format: FormatTraits): string | undefined {
  if (holds(type, holdsJson)) return undefined;
  const isText = (part: ChType): boolean => part === bareType(part) && isWrittenAsText(part, format);
  return printChType(
    withBlobs(mapDeep(bareType(type), (part) => (isText(part) ? { kind: 'String', meaning: 'binary' } : part))),
  );
}

function rowsOfItems(lists: Vector, rowOf: RowOf): RowOf {
  let rows: Int32Array | undefined;
  return (item) => {
    if (rows) return rows[item]!;
    rows = new Int32Array(lists.children[0]!.length).fill(-1);
    for (let list = lists.length - 1; list >= 0; list--)
      if (!lists.isNull(list) && rowOf(list) >= 0) rows.fill(rowOf(list), lists.starts[list], lists.ends[list]);
    return rows[item]!;
  };
}

function asCells(values: Vector, width: number): Vector {
  const starts = new Uint32Array(values.length).map((_, at) => at * width);
  return new Vector(values.length, { ...values, starts, ends: starts.map((start) => start + width) });
}

/** The runtime's check is this many times as quick as a loop over the cells, and so may pass over their neighbours too. */
const MOST_BYTES_PER_USED = 16;

/** True if the cells lie in one stretch of UTF-8, and none cuts a character. False proves nothing. */
function areAllUtf8({ length, starts, ends, bytes }: Vector): boolean {
  let [first, last, used] = [bytes.length, 0, 0];
  for (let row = 0; row < length; row++) {
    const start = starts[row]!;
    const end = ends[row]!;
    if (start >= end) continue;
    if ((bytes[start]! & 0xc0) === 0x80 || (end < bytes.length && (bytes[end]! & 0xc0) === 0x80)) return false;
    if (start < first) first = start;
    if (end > last) last = end;
    used += end - start;
  }
  return last - first <= used * MOST_BYTES_PER_USED && isUtf8(bytes.subarray(first, last));
}

/** A repair would change a FixedString's width, and a document that is cut short is none. */
function checkFor(type: ChType, { encodingCheck }: EncodeContext): EncodeContext['encodingCheck'] {
  if (widthOf(type) > 0) return 'fail';
  return encodingCheck === 'truncate' && holdsJson(type) ? 'remove' : encodingCheck;
}

/** A typed source only says that they are JSON. A query gives an empty string where it has no value, which would break the file. */
function assertDocuments(cells: Vector, isUsed: (row: number) => boolean): void {
  eachRow(cells, (row) => {
    if (!cells.isNull(row) && isUsed(row)) assertValid(cells.bytes, cells.starts[row]!, cells.ends[row]!);
  });
}

/** The type of what `asFileText` gives. */
export function fileTextType(type: ChType, format: FormatTraits): ChType {
  return format.binary
    ? type
    : mapDeep(type, (part) => (part === bareType(part) && holdsBytes(part) ? { kind: 'String' } : part));
}

function printed(vector: Vector, type: ChType): Vector {
  const { length, nulls } = vector;
  const [print, out] = [textPrinter(type), new ByteSink()];
  const [starts, ends] = [new Uint32Array(length), new Uint32Array(length)];
  for (let row = 0; row < length; row++) {
    starts[row] = out.offset;
    if (!vector.isNull(row)) print(vector, row, out);
    ends[row] = out.offset;
  }
  return new Vector(length, { bytes: out.bytes, starts, ends, nulls });
}

/**
 * Applies `encoding_check` to the strings, at any depth, that the format marks as text and that are not UTF-8. Where the
 * format has no place for bytes, they are spelled as in a CSV.
 */
export function asFileText(
  vector: Vector,
  type: ChType,
  format: FormatTraits,
  context: EncodeContext,
  rowOf: RowOf = (row) => row,
): Vector {
  const parts = partsOf(type);
  if (parts.length > 0) {
    const inner: RowOf = itemOf(type) ? rowsOfItems(vector, rowOf) : (at) => (vector.isNull(at) ? -1 : rowOf(at));
    const children = parts.map((part, at) => asFileText(vector.children[at]!, part, format, context, inner));
    const isSame = children.every((child, at) => child === vector.children[at]);
    return isSame ? vector : new Vector(vector.length, { ...vector, children });
  }
  if (holdsBytes(type) && !format.binary) return printed(vector, type);
  if (!isWrittenAsText(type, format)) return vector;
  const cells = widthOf(type) > 0 ? asCells(vector, widthOf(type)) : vector;
  const rules = { ...context, encodingCheck: checkFor(type, context) };
  const isUsed = (at: number): boolean => rowOf(at) >= 0;
  try {
    const valid = areAllUtf8(cells) ? cells : validText(cells, rules, isUtf8Cell, isUsed);
    if (format.embedsJson && holdsJson(type) && !context.spelled) assertDocuments(valid, isUsed);
    return valid === cells ? vector : valid;
  } catch (error) {
    if (error instanceof ValueFault) error.row = rowOf(error.row);
    throw error;
  }
}
