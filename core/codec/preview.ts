import { chFamily } from '../model/ch-family.ts';
import { isFigure } from '../model/ch-nesting.ts';
import type { ChType } from '../model/ch-type.ts';
import { LONGEST_CELL, type PreviewRows, previewCell } from '../model/inspection.ts';
import type { Block } from './block.ts';
import { ByteSink } from './byte-sink.ts';
import { jsonPrinter } from './json/print.ts';
import { textPrinter } from './print.ts';
import type { Printer } from './printer.ts';
import type { Vector } from './vector.ts';

/** Enough for more characters than a preview keeps, of which none takes over three bytes. */
const PREVIEW_BYTES = 4 * LONGEST_CELL;
const sink = new ByteSink();

/** Prints values for people, nested ones as JSON. */
export function valuePrinter(type: ChType): Printer {
  return chFamily(type) === 'nested' && !isFigure(type) ? jsonPrinter(type) : textPrinter(type);
}

/** Likewise, as strings. Past `limit` bytes a value is cut, and ends in an ellipsis. */
export function valueSpeller(
  type: ChType,
  limit = Number.POSITIVE_INFINITY,
): (vector: Vector, row: number) => string | null {
  const print = valuePrinter(type);
  return (vector, row) => {
    if (vector.isNull(row)) return null;
    sink.offset = 0;
    print(vector, row, sink);
    return sink.offset > limit
      ? `${sink.bytes.toString('utf8', 0, limit)}…`
      : sink.bytes.toString('utf8', 0, sink.offset);
  };
}

export function previewRows({ columns, vectors, rows }: Block): PreviewRows {
  const spellers = columns.map((column) => valueSpeller(column.type, PREVIEW_BYTES));
  return Array.from({ length: rows }, (_, row) =>
    spellers.map((spell, index) => previewCell(spell(vectors[index]!, row))),
  );
}
