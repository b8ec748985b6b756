import { Trait } from '../../codec/parse/traits.ts';
import { stringVector } from '../../codec/vector.ts';
import { SluiceError } from '../../model/errors.ts';
import type { StoredFile } from '../../stores/store.ts';
import { decompress } from '../compression.ts';
import type { FileReader } from '../source.ts';
import { rowsPerBlock, type TextBlock } from './grid.ts';
import { columnNames, isBlank } from './header.ts';
import { MAX_COLUMNS, tooManyColumns } from './limits.ts';
import { describeStart, findTableStart, givenDialect, type SampleRow } from './table-start.ts';
import { typedSource } from './typed-source.ts';
import { type CellText, sheetText } from './xlsx/cell-text.ts';
import { type Cell, Digits, Workbook } from './xlsx/workbook.ts';

const SAMPLE_ROWS = 100;

interface SheetRow {
  /** The row's number in the sheet. */
  line: number;
  cells: CellText[];
}

function filledRows(cells: Cell[][]): number {
  return cells.filter((row) => row.filter((cell) => cell !== null).length > 1).length;
}

/** The sheet asked for, or else the first that holds a table and not just a title or some remarks. */
async function chooseSheet(
  workbook: Workbook,
  file: string,
  sheets: string[],
  asked?: string,
): Promise<[string, Cell[][]]> {
  if (asked !== undefined) {
    const name =
      sheets.find((each) => each === asked) ?? sheets.find((each) => each.toLowerCase() === asked.toLowerCase());
    if (name !== undefined) return [name, await workbook.cells(name)];
    throw new SluiceError(
      'not_found',
      `${file} has no sheet called "${asked}".`,
      `Give --sheet one of: ${sheets.join(', ')}.`,
      {
        file,
        fixes: [{ kind: 'option', option: 'sheet', answers: sheets }],
      },
    );
  }
  const read: [string, Cell[][]][] = [];
  for (const name of sheets) {
    const cells = await workbook.cells(name);
    const earlier = read.find(([, other]) => other.length > 0);
    if (filledRows(cells) > 0 && earlier) {
      throw new SluiceError(
        'ambiguous',
        `${file} may have its table in "${earlier[0]}" or in "${name}".`,
        'Choose with --sheet.',
        {
          file,
          fixes: [{ kind: 'option', option: 'sheet', answers: sheets }],
        },
      );
    }
    if (filledRows(cells) > 0) return [name, cells];
    read.push([name, cells]);
  }
  return read.find(([, cells]) => cells.length > 0) ?? [sheets[0] ?? '', []];
}

function sampleOf(rows: SheetRow[]): SampleRow[] {
  return rows.slice(0, SAMPLE_ROWS).map(({ line, cells }, index) => ({
    line,
    cells: cells.map((cell) => cell ?? ''),
    afterBlank: index > 0 && rows[index - 1]!.line < line - 1,
  }));
}

async function* blocksOf(
  file: StoredFile,
  names: string[],
  columns: number[],
  rows: SheetRow[],
): AsyncGenerator<TextBlock> {
  const size = rowsPerBlock(names.length);
  for (let first = 0; first < rows.length; first += size) {
    const part = rows.slice(first, first + size);
    const vectors = columns.map((column) => stringVector(part.map(({ cells }) => cells[column] ?? null)));
    const lines = Float64Array.from(part, ({ line }) => line);
    const bytes = Math.floor((file.size * part.length) / rows.length);
    yield { names, vectors, rows: part.length, origin: { file: file.url, firstRow: first + 1, lines, bytes } };
  }
}

/** Reads one sheet of a workbook. */
export const readXlsx: FileReader = async (request, context) => {
  const { file } = request;
  const { names: expected, ...given } = givenDialect(request);
  const workbook = await Workbook.open(file, decompress(file, request.compression, context));
  const sheets = await workbook.sheetNames();
  const [sheet, cells] = await chooseSheet(workbook, file.url, sheets, given.sheet);
  const text = await sheetText(workbook, sheet, cells, given.decimalMark ?? '.');
  const all = text.map((row, index): SheetRow => ({ line: index + 1, cells: row })).slice(given.skipRows);
  const filled = all.filter((row) => !row.cells.every((cell) => isBlank(cell ?? '')));

  const sample = sampleOf(filled);
  const start = findTableStart(sample, { ...given, names: expected });
  const notes = describeStart(file.url, sample, start, given);
  const table = filled.slice(start.index);
  const header = start.verdict === 'data' ? undefined : table[0];
  const used = [...(table[0]?.cells.keys() ?? [])].filter((column) => table.some((row) => row.cells[column] !== null));
  // Without a header a column is known by its place, so an empty one between others stays.
  const columns = header
    ? used
    : Array.from({ length: (used.at(-1) ?? -1) + 1 - (used[0] ?? 0) }, (_, index) => used[0]! + index);
  if (columns.length > MAX_COLUMNS) throw tooManyColumns(file.url, table[0]!.line);

  const firstLine = header ? header.line + 1 : (table[0]?.line ?? 1);
  const body = (given.emptyRows === 'keep' ? all : table)
    .filter(({ line }) => line >= firstLine)
    .map(({ line, cells: row }) => ({
      line,
      cells: given.null ? row.map((cell) => (given.null!.includes(cell!) ? null : cell)) : row,
    }));
  const names = columnNames(columns.length, header && columns.map((column) => header.cells[column] ?? ''));
  const hasFractions = (column: number): boolean =>
    body.some(({ line }) => cells[line - 1]![column] instanceof Digits && text[line - 1]![column]!.includes('.'));
  if (sheets.length > 1 && given.sheet === undefined)
    notes.push(`Read the sheet "${sheet}". Choose another with --sheet.`);
  return typedSource(request, {
    names,
    named: header !== undefined,
    sheets,
    notes,
    dialect: {
      ...given,
      sheet,
      header: header !== undefined,
      skipRows: start.index > 0 ? table[0]!.line - 1 : (given.skipRows ?? 0),
    },
    traits: columns.map((column) => (hasFractions(column) ? Trait.byPoint : 0)),
    read: () => blocksOf(file, names, columns, body),
  });
};
