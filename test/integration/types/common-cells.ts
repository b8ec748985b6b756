import fc from 'fast-check';
import { ByteSink } from '../../../core/codec/byte-sink.ts';
import { RowEncoder } from '../../../core/codec/row-encoder.ts';
import { stringVector } from '../../../core/codec/vector.ts';
import { parsePgType } from '../../../core/mapping/pg-types.ts';
import { cellsOf, sometimesDamaged } from './random-cells.ts';

/** Gives a cell's field, in its common form or as text, with what was counted. Undefined for a fault. */
export async function fieldOf(text, type, triesCommonForm) {
  const source = { name: 'v', type: { kind: 'String' }, text: { inferred: 'text', dateOrder: 'mdy' } };
  const column = { name: 'v', source, type: parsePgType(type), include: true, nullable: true, triesCommonForm };
  const encoder = await RowEncoder.open(
    { columns: [column] },
    { encoding: 'UTF8', fewRows: true, mapping: { timezone: 'Asia/Tokyo' } },
  );
  const out = new ByteSink(8);
  if (!encoder.encode({ columns: [source], vectors: [stringVector([text])], rows: 1 }, out, () => {})) return undefined;
  return { value: out.view.getInt32(2) < 0 ? null : out.take().subarray(6), readings: encoder.readings() };
}

const pick = (...values) => fc.constantFrom(...values);
const lexemes = fc
  .array(fc.string({ unit: pick(...`ab'\\ :é表,"`), minLength: 1, maxLength: 3 }), { maxLength: 3 })
  .map((words) => words.map((word) => `'${word.replace(/['\\]/g, '$&$&')}'`));
const tsvectors = fc
  .tuple(lexemes, pick('', ':1', ':2B,3,16383A', ':1C,2D', ':3,2', ':1,1A', ':0', ':16384', ':1a', ':'))
  .map(([words, positions]) => words.map((word) => word + positions).join(' '));

/** Cells of a range type or `tsvector`, of which many are in the common form. */
export function nearlyCommonCells(type) {
  return sometimesDamaged(type === 'tsvector' ? fc.oneof(cellsOf(type), tsvectors) : cellsOf(type));
}
