import { Trait } from '../../codec/parse/traits.ts';
import { stringVector } from '../../codec/vector.ts';
import type { StoredFile } from '../../stores/store.ts';
import { decompress } from '../compression.ts';
import type { FileReader } from '../source.ts';
import { rowsPerBlock, type TextBlock } from './grid.ts';
import { givenDialect } from './table-start.ts';
import { typedSource } from './typed-source.ts';
import { type CellText, sheetText } from './xlsx/cell-text.ts';
import { chooseSheet, type Sheet } from './xlsx/sheets.ts';
import { findTable, type SheetTable } from './xlsx/table.ts';
import { Digits, Workbook } from './xlsx/workbook.ts';

async function* blocksOf(file: StoredFile, table: SheetTable, nulls: CellText[]): AsyncGenerator<TextBlock> {
  const { names, places, rows } = table;
  const size = rowsPerBlock(names.length);
  const valueOfCell = (cell: CellText = null): CellText => (nulls.includes(cell) ? null : cell);
  for (let first = 0; first < rows.length; first += size) {
    const part = rows.slice(first, first + size);
    const vectors = places.map((place) => stringVector(part.map(({ cells }) => valueOfCell(cells[place]))));
    const lines = Float64Array.from(part, ({ line }) => line);
    const bytes = Math.floor((file.size * part.length) / rows.length);
    yield { names, vectors, rows: part.length, origin: { file: file.url, firstRow: first + 1, lines, bytes } };
  }
}

/** A real number that is spelled `1.234` here has a decimal point, whatever text its column also holds. */
function knownTraits({ places, rows }: SheetTable, sheet: Sheet): number[] {
  return places.map((place) =>
    rows.some(({ line, cells }) => sheet.cells[line - 1]![place] instanceof Digits && cells[place]!.includes('.'))
      ? Trait.byPoint
      : 0,
  );
}

/** Reads one sheet of a workbook. */
export const readXlsx: FileReader = async (request, context) => {
  const { file, compression, spec } = request;
  const given = givenDialect(request);
  const workbook = await Workbook.open(file, decompress(file, compression, context));
  const sheets = await workbook.sheetNames();
  const sheet = await chooseSheet(workbook, sheets, given.sheet);
  const table = findTable(file.url, await sheetText(workbook, sheet, given.decimalMark ?? '.'), given);
  const { names, header, skipRows, notes } = table;
  if (sheets.length > 1 && given.sheet === undefined)
    notes.push(`Read the sheet "${sheet.name}". Choose another with --sheet.`);
  return typedSource(request, {
    names,
    named: header,
    sheets,
    notes,
    dialect: { ...spec.dialect, sheet: sheet.name, header, skipRows },
    traits: knownTraits(table, sheet),
    read: () => blocksOf(file, table, given.null ?? []),
  });
};
