import { Readings } from '../../codec/readings.ts';
import { Trait } from '../../codec/traits.ts';
import type { Vector } from '../../codec/vector.ts';
import type { EngineContext } from '../../engine/engine.ts';
import { columnNames } from '../../mapping/names.ts';
import { advice, option } from '../../model/advice.ts';
import { counted } from '../../model/counted.ts';
import type { LayoutOffer } from '../../model/inspection.ts';
import type { Dialect } from '../../model/job-spec.ts';
import type { Reading } from '../../model/result.ts';
import type { FileRequest, Source } from '../source.ts';
import { assertColumnCount } from '../text/errors.ts';
import { describeFooter, FooterGuard } from '../text/footer.ts';
import type { TextBlock } from '../text/grid.ts';
import { describeStart, findTableStart, HEAD_ROWS, headerOptions, isBlank, type SampleRow } from '../text/header.ts';
import { joinHeaderRows, offerHeaderRows, startOfHeaderRows } from '../text/header-rows.ts';
import { spelledNull, type TextTable, typedSource } from '../text/source.ts';
import type { CellStore } from './cell-store.ts';
import type { CellRange } from './notation.ts';
import { type Area, findArea, namedAreas } from './ranges.ts';
import { readSheet, type Sheet } from './sheet.ts';
import { chooseSheet, openWorkbook } from './sheets.ts';

interface SheetRow {
  /** The row's number in the sheet. */
  line: number;
  /** Empty where there is no value. */
  cells: string[];
}

/** The table on a sheet. */
interface SheetTable {
  outline: Omit<TextTable, 'read'>;
  /** Each column's place in a row's cells. */
  places: number[];
  cells: CellStore;
  /** The sheet's numbers of its rows. */
  lines(): Iterable<number>;
  rows: number;
  /** The last row with any cell, be it in the footer. */
  lastLine: number;
  linesWithSums: Set<number>;
}

interface SheetBlock extends TextBlock {
  /** The words that it has as NULL. They count when a job reads the block, and not when it is only surveyed. */
  nullWords: Reading[];
}

/** Reads one sheet of a workbook. */
export default async function readXlsx(request: FileRequest, context: EngineContext): Promise<Source> {
  const table = await loadTable(request, context);
  const { outline, lastLine, linesWithSums } = table;
  // Memory must not grow with the number of workbooks.
  if (request.several) await table.cells.release();
  const blocks = (): AsyncGenerator<SheetBlock> => blocksOf(request, table);
  const end = { file: placeOf(request), dialect: outline.dialect, lastLine: () => lastLine, linesWithSums };
  const footer = new FooterGuard({ ...end, several: request.several, read: blocks });
  return typedSource(request, {
    ...outline,
    async *read() {
      yield* footer.watch(blocks());
      this.endNotes = footer.notes;
    },
    finish,
  });
}

/** Where messages say that a row is. Among several sheets, the file alone would not tell. */
function placeOf({ file, sheet }: FileRequest): string {
  return sheet ? `${file.url} [${sheet.name}]` : file.url;
}

function finish({ nullWords }: SheetBlock, readings: Readings): void {
  for (const { column, how, count } of nullWords) readings.of(column!).add(how, count);
}

async function loadTable(request: FileRequest, context: EngineContext): Promise<SheetTable> {
  const given = headerOptions(request);
  const workbook = await openWorkbook(request, context);
  const asked = request.sheet?.name ?? [given.sheet ?? []].flat()[0];
  const areas = request.sheet && given.range === undefined ? [] : await namedAreas(workbook);
  const area = given.range === undefined ? undefined : findArea(given.range, asked, areas, request.file.url);
  const name = area?.sheet ?? asked;
  const sheet = await chooseSheet(workbook, name, (entry) =>
    readSheet(workbook, entry, given.decimalMark ?? '.', area?.cells, context),
  );
  const table = await findTable(request, sheet, given, area);
  const { outline } = table;
  outline.sheets = workbook.sheets.map(({ name }) => name);
  outline.visibleSheets = workbook.sheets.flatMap(({ name, isHidden }) => (isHidden ? [] : name));
  outline.offers!.push(...(area ? [] : offerTables(sheet, areas)));
  outline.notes.push(...outline.offers!.map(({ note }) => note));
  if (workbook.sheets.length > 1 && name === undefined)
    outline.notes.push(advice`Read the sheet "${sheet.name}". Choose another with ${option('sheet')}.`);
  const times = counted(sheet.rounded, 'time');
  if (sheet.rounded > 0)
    outline.notes.push(
      `Read ${times} as the whole second that the sheet shows, less than 0.5 ms from the stored number.`,
    );
  return table;
}

/** The sheet's named tables, unless one of them is all that it holds. */
function offerTables({ name, extent }: Sheet, areas: Area[]): LayoutOffer[] {
  const tables = areas.filter(({ sheet, header }) => sheet === name && header !== undefined);
  const holdsAll = ({ cells: { firstRow, lastRow, firstColumn, lastColumn } }: Area): boolean =>
    extent.firstRow >= firstRow &&
    extent.lastRow <= lastRow &&
    extent.firstColumn >= firstColumn &&
    extent.lastColumn <= lastColumn;
  if (tables.length === 0 || tables.some(holdsAll)) return [];
  const answers = tables.map((table) => table.name!);
  const note = advice`The whole of the sheet "${name}" is read. For one of its tables alone, give ${option('range')} one of: ${answers.join(', ')}.`;
  return [{ note, fix: { kind: 'option', option: 'range', answers } }];
}

function isRow({ exportedRows: exported, cells }: Sheet, line: number): boolean {
  return (!!exported && line >= exported.firstRow && line <= exported.lastRow) || cells.isFilled(line);
}

/** The numbers from `first` to `last`. With a sheet, only those of its rows that are not empty. */
function* linesBetween(first: number, last: number, sheet?: Sheet): Generator<number> {
  for (let line = first; line <= last; line++) if (!sheet || isRow(sheet, line)) yield line;
}

/** Not in a closure of `findTable`, which would hold on to its sample for as long as the table is read. */
function linesOfTable(first: number, last: number, sheet?: Sheet): () => Generator<number> {
  return () => linesBetween(first, last, sheet);
}

function countOf(lines: Generator<number>): number {
  return lines.reduce((count) => count + 1, 0);
}

function allPlaces(length: number): number[] {
  return Array.from({ length }, (_, place) => place);
}

async function* rowsAt({ cells, width }: Sheet, wanted: Iterable<number>): AsyncGenerator<SheetRow> {
  for await (const { lines, vectors } of cells.read(wanted, allPlaces(width))) {
    for (const [row, line] of lines.entries()) yield { line, cells: vectors.map((vector) => vector.text(row)) };
  }
}

function sampleOf(rows: SheetRow[]): SampleRow[] {
  return rows
    .slice(0, HEAD_ROWS)
    .map((row, index) => ({ ...row, afterBlank: index > 0 && rows[index - 1]!.line < row.line - 1 }));
}

/** The columns that hold anything. Without a header a column is known by its place, so one between others stays. */
async function placesOf(sheet: Sheet, lines: Iterable<number>, header: boolean, range?: CellRange): Promise<number[]> {
  const { firstColumn, lastColumn } = sheet.extent;
  const places = allPlaces(lastColumn + 1).slice(firstColumn);
  const used = new Set<number>();
  let hasRows = false;
  for await (const { vectors } of sheet.cells.read(lines, places)) {
    hasRows = true;
    for (const [at, { nulls }] of vectors.entries()) if (nulls!.includes(0)) used.add(places[at]!);
    if (used.size === places.length) break;
  }
  const all = allPlaces(Math.max(sheet.width, hasRows && range ? range.lastColumn + 1 : 0));
  const isInRange = (place: number): boolean =>
    !header && !!range && place >= range.firstColumn && place <= range.lastColumn;
  const kept = all.filter((place) => isInRange(place) || used.has(place));
  return header ? kept : all.slice(kept[0], (kept.at(-1) ?? -1) + 1);
}

/** The first and the last line that the options leave. A table's own row of totals is among those after. */
function boundsOf(
  sheet: Sheet,
  given: Dialect,
  area: Area | undefined,
): { first: number; last: number; lastLine: number } {
  let lastLine = sheet.height;
  while (lastLine > 0 && !isRow(sheet, lastLine)) lastLine--;
  const hasTotals = area?.totalsRows && given.skipFooter !== 0 && !given.keepTotals;
  const last = Math.min(
    given.skipFooter ? Math.max(lastLine - given.skipFooter, 0) : sheet.height,
    hasTotals ? area.cells.lastRow - area.totalsRows! : sheet.height,
  );
  return { first: (area?.cells.firstRow ?? 1) + (given.skipRows ?? 0), last, lastLine };
}

/** What is known of the table's start. An export's rows begin at the top or below its header, and so do those of a range. */
function knownStart({ exportedRows }: Sheet, given: Dialect, area: Area | undefined): Dialect {
  if (given.skipRows) return given;
  if (area) return { ...given, skipRows: 0, header: given.header ?? area.header };
  if (!exportedRows || exportedRows.firstRow > 2) return given;
  return { ...given, skipRows: 0, header: given.header ?? exportedRows.firstRow === 2 };
}

async function findTable(
  request: FileRequest,
  sheet: Sheet,
  given: Dialect,
  area: Area | undefined,
): Promise<SheetTable> {
  const file = placeOf(request);
  const { first, last, lastLine } = boundsOf(sheet, given, area);
  const headerRows = given.headerRows ?? 1;
  const head = await Array.fromAsync(rowsAt(sheet, linesBetween(first, last, sheet).take(HEAD_ROWS + headerRows)));
  const footer = await Array.fromAsync(
    rowsAt(sheet, linesBetween(Math.max(first, last + 1), lastLine, sheet)),
    ({ cells }) => cells.filter((cell) => !isBlank(cell)).join(', '),
  );
  const sample = sampleOf(head);
  const known = knownStart(sheet, given, area);
  const start = startOfHeaderRows(sample, findTableStart(sample, known), known);
  const notes = [...describeStart(file, sample, start, known), ...describeFooter(footer)];
  const offers = offerHeaderRows(sample, start, known);
  const table = head.slice(start.index);
  const firstLine = table[0]?.line ?? 1;
  const headers = start.verdict === 'data' ? [] : table.slice(0, headerRows);
  const named = headers.length > 0;
  const tableLines = table.length > 0 ? linesBetween(firstLine, last, sheet) : [];
  const places = await placesOf(sheet, tableLines, named, area?.cells ?? sheet.exportedRows);
  assertColumnCount(places.length, file, firstLine);

  const firstData = Math.max(first, (headers.at(-1)?.line ?? firstLine - 1) + 1);
  const keepsEmpty = given.emptyRows === 'keep';
  const lines = linesOfTable(firstData, keepsEmpty || table.length > 0 ? last : 0, keepsEmpty ? undefined : sheet);
  const rows = countOf(lines());
  const [firstRow = Number.POSITIVE_INFINITY] = lines();
  // A real number that is spelled `1.234` here has a decimal point, whatever text its column also holds.
  const hasPoint = (place: number): boolean => (sheet.lastRowWithPoint[place] ?? 0) >= firstRow;
  const names = columnNames(
    places.length,
    joinHeaderRows(headers.map(({ cells }) => places.map((place) => cells[place] ?? ''))),
  );
  const traits = places.map((place) => (hasPoint(place) ? Trait.byPoint : 0));
  const skipRows = start.index > 0 ? firstLine - 1 : (given.skipRows ?? 0);
  const dialect = { ...request.spec.dialect, sheet: sheet.name, header: named, skipRows };
  const outline = { names, named, dialect, traits, notes, offers, skipped: Math.max(0, last + 1 - firstData) - rows };
  return { outline, places, cells: sheet.cells, lines, rows, lastLine, linesWithSums: sheet.linesWithSums };
}

/** Makes NULL of the cells that have one of the words for it, and counts them. */
function readNullWords(vector: Vector, words: string[], count: (how: string) => void): void {
  const lengths = words.map((word) => Buffer.byteLength(word));
  for (let row = 0; row < vector.length; row++) {
    if (vector.isNull(row) || !lengths.includes(vector.ends[row]! - vector.starts[row]!)) continue;
    const text = vector.text(row);
    if (!words.includes(text)) continue;
    count(spelledNull(text));
    vector.nulls![row] = 1;
    vector.ends[row] = vector.starts[row]!;
  }
}

async function* blocksOf(request: FileRequest, table: SheetTable): AsyncGenerator<SheetBlock> {
  const { names, dialect } = table.outline;
  let firstRow = 1;
  for await (const { lines, vectors } of table.cells.read(table.lines(), table.places)) {
    const words = new Readings();
    for (const [at, vector] of vectors.entries()) {
      if (dialect.null) readNullWords(vector, dialect.null, (how) => words.of(names[at]!).add(how));
    }
    const bytes = Math.floor((request.file.size * lines.length) / table.rows / (request.sheet?.among ?? 1));
    const origin = { file: placeOf(request), firstRow, lines, bytes };
    yield { names, vectors, rows: lines.length, origin, nullWords: words.list() };
    firstRow += lines.length;
  }
}
