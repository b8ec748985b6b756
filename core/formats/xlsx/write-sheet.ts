/** A table's rows as the XML of a sheet. */

import { POINT, ZERO } from '../../codec/ascii.ts';
import type { Block } from '../../codec/block.ts';
import { ByteSink } from '../../codec/byte-sink.ts';
import { floatReader } from '../../codec/number/print.ts';
import { valueSpeller } from '../../codec/preview.ts';
import { textPrinter } from '../../codec/print.ts';
import { printAscii } from '../../codec/printer.ts';
import { vectorTimeReader } from '../../codec/time/values.ts';
import type { Vector } from '../../codec/vector.ts';
import { advice, columnOption, option } from '../../model/advice.ts';
import { chFamily } from '../../model/ch-family.ts';
import { bareType, type ChType } from '../../model/ch-type.ts';
import type { Column } from '../../model/column.ts';
import { SluiceError } from '../../model/errors.ts';
import { isBlank, visibleHeader } from '../text/header.ts';
import { dayNumberOf } from './dates.ts';
import { type CellRange, columnLetters, MAX_SHEET_BYTES, MAX_SHEET_CELLS } from './notation.ts';
import { DECLARATION, SPREADSHEET, STYLE, type StringTable, textXml } from './write-parts.ts';

/** Excel's own limits. */
const MAX_ROWS = 1_048_576;
const MAX_COLUMNS = 16_384;
const LONGEST_TEXT = 32_767;
const COLUMN_WIDTH = { least: 10, most: 50, rowsSampled: 100, ofDate: 20, ofBoolean: 5 };
/** A spreadsheet shows and computes with this many digits. */
const SHEET_DIGITS = 15;
const CHUNK_BYTES = 1 << 18;
const FROZEN_HEADER = '<pane ySplit="1" topLeftCell="A2" activePane="bottomLeft" state="frozen"/>';

function tooLarge(most: number, unit: string): SluiceError {
  return new SluiceError(
    'limit_exceeded',
    `A sheet of an .xlsx file holds at most ${most.toLocaleString('en')} ${unit}, and this export has more.`,
    advice`Export to CSV or Parquet, choose less with ${option('query')}, or split the export with ${option('partition-by')} or ${option('max-file-size')}.`,
  );
}

function tooLong(column: string, row: number): SluiceError {
  return new SluiceError(
    'value_does_not_fit',
    `Row ${row}, column "${column}": the value is longer than the ${LONGEST_TEXT} characters that a cell holds.`,
    advice`Export to CSV or Parquet, or leave the column out with ${columnOption('exclude', column)}.`,
    { row, column },
  );
}

/**
 * Prints a cell from after its address up to the end of its value, and gives how wide it shows. Gives 0 where a sheet
 * would change the value, and what was printed is then void.
 */
type TypedCell = (vector: Vector, row: number, out: ByteSink) => number;

const booleanCell: TypedCell = ({ bytes }, row, out) => {
  printAscii(out, bytes[row] ? '" t="b"><v>1' : '" t="b"><v>0');
  return COLUMN_WIDTH.ofBoolean;
};

function numberCell(type: ChType): TypedCell {
  const print = textPrinter(type);
  return (vector, row, out) => {
    printAscii(out, '"><v>');
    const start = out.offset;
    print(vector, row, out);
    const { bytes } = out;
    let point = start;
    while (point < out.offset && bytes[point] !== POINT) point++;
    while (out.offset > point && bytes[out.offset - 1]! <= ZERO) out.offset--;
    // The sign and the point come before the digits in ASCII.
    let first = start;
    while (first < out.offset && bytes[first]! <= ZERO) first++;
    const digits = out.offset - first - Number(first < point && point < out.offset);
    return digits <= SHEET_DIGITS ? out.offset - start : 0;
  };
}

function floatCell(type: ChType): TypedCell {
  const [read, print] = [floatReader(type), textPrinter(type)];
  return (vector, row, out) => {
    const value = read(vector.view, row);
    if (!Number.isFinite(value) || Object.is(value, -0)) return 0;
    printAscii(out, '"><v>');
    const start = out.offset;
    print(vector, row, out);
    return out.offset - start;
  };
}

function dateCell(type: ChType, family: 'date' | 'time' | 'timestamp'): TypedCell {
  const read = vectorTimeReader(type);
  const [whole, fine] = STYLE[family].map((style) => `" s="${style}"><v>`);
  return ({ view }, row, out) => {
    const { totalSeconds, nanos } = read(view, row);
    const days = dayNumberOf(totalSeconds, nanos / 1e6, family === 'time');
    if (days === undefined) return 0;
    printAscii(out, nanos > 0 ? fine! : whole!);
    printAscii(out, String(days));
    return COLUMN_WIDTH.ofDate;
  };
}

function typedCell(type: ChType): TypedCell | undefined {
  if (type.kind === 'Bool') return booleanCell;
  const family = chFamily(type);
  switch (family) {
    case 'number':
      return numberCell(type);
    case 'float':
      return floatCell(type);
    case 'timestamp':
      // A sheet's dates have no zone, so an instant stays text, which says that it is in UTC.
      return type.meaning === 'zoneless' ? dateCell(type, family) : undefined;
    case 'date':
    case 'time':
      return dateCell(type, family);
    default:
      return undefined;
  }
}

interface SheetColumn {
  name: string;
  /** A cell up to the row's number. */
  opening: string;
  typed: TypedCell | undefined;
  spell(vector: Vector, row: number): string | null;
  width: number;
}

/** A cell is a number, a date or a boolean where a sheet holds the value exactly, and otherwise text, never a formula. */
export class SheetWriter {
  private readonly out = new ByteSink();
  private readonly columns: SheetColumn[];
  private readonly header: boolean;
  private readonly strings: StringTable;
  private line = 0;
  private bytes = 0;
  private hasMargin = false;

  constructor(columns: Column[], header: boolean, strings: StringTable) {
    if (columns.length > MAX_COLUMNS) throw tooLarge(MAX_COLUMNS, 'columns');
    this.header = header;
    this.strings = strings;
    this.columns = columns.map(({ name, type }, at) => ({
      name,
      opening: `<c r="${columnLetters(at)}`,
      typed: typedCell(bareType(type)),
      spell: valueSpeller(type),
      width: Math.max(COLUMN_WIDTH.least, name.length),
    }));
  }

  /** Once all is written: the range of the rows, if a reader would otherwise take some, or a column, for a margin. */
  get rowsToName(): CellRange | undefined {
    const firstRow = this.header ? 2 : 1;
    if (!this.hasMargin || this.line < firstRow) return undefined;
    return { firstRow, lastRow: this.line, firstColumn: 0, lastColumn: this.columns.length - 1 };
  }

  async *xml(blocks: AsyncIterable<Block>): AsyncGenerator<Buffer> {
    const { out, columns } = this;
    if (this.header) this.printHeader();
    for await (const { vectors, rows } of blocks) {
      if (this.line + rows > MAX_ROWS) throw tooLarge(MAX_ROWS, 'rows');
      if ((this.line + rows) * columns.length > MAX_SHEET_CELLS) throw tooLarge(MAX_SHEET_CELLS, 'cells');
      for (let row = 0; row < rows; row++) {
        this.printRow(vectors, row);
        if (out.offset >= CHUNK_BYTES) yield this.take();
      }
    }
    out.text('</sheetData></worksheet>');
    yield this.take();
  }

  /** What goes before the rows waits for the first of them, which show how wide the columns must be. */
  private take(): Buffer {
    const rows = this.out.take();
    const chunk = this.bytes === 0 ? Buffer.concat([Buffer.from(this.prologue()), rows]) : rows;
    this.bytes += chunk.length;
    if (this.bytes > MAX_SHEET_BYTES) throw tooLarge(MAX_SHEET_BYTES / 2 ** 20, 'MiB of XML');
    return chunk;
  }

  /** A date in too narrow a column shows as ####. */
  private prologue(): string {
    const view = `<sheetViews><sheetView workbookViewId="0">${this.header ? FROZEN_HEADER : ''}</sheetView></sheetViews>`;
    const widths = this.columns.map(
      ({ width }, at) =>
        `<col min="${at + 1}" max="${at + 1}" width="${Math.min(width + 2, COLUMN_WIDTH.most)}" customWidth="1"/>`,
    );
    const cols = widths.length > 0 ? `<cols>${widths.join('')}</cols>` : '';
    return `${DECLARATION}<worksheet xmlns="${SPREADSHEET}">${view}${cols}<sheetData>`;
  }

  private printHeader(): void {
    const { out, columns } = this;
    out.text(`<row r="${++this.line}">`);
    for (const [at, name] of visibleHeader(columns.map((column) => column.name)).entries()) {
      out.text(`${columns[at]!.opening}${this.line}" s="${STYLE.header}`);
      this.printText(name);
    }
    out.text('</row>');
  }

  private printRow(vectors: Vector[], row: number): void {
    const { out, columns } = this;
    const line = String(++this.line);
    let filled = 0;
    printAscii(out, `<row r="${line}">`);
    for (let at = 0; at < columns.length; at++) {
      const column = columns[at]!;
      const vector = vectors[at]!;
      if (vector.isNull(row)) continue;
      printAscii(out, column.opening);
      printAscii(out, line);
      const start = out.offset;
      let width = column.typed?.(vector, row, out) ?? 0;
      if (width > 0) {
        printAscii(out, '</v></c>');
        filled++;
      } else {
        const text = column.spell(vector, row)!;
        if (text.length > LONGEST_TEXT) throw tooLong(column.name, this.line - Number(this.header));
        out.offset = start;
        this.printText(text);
        width = text.length;
        if (!isBlank(text)) filled++;
      }
      if (this.line <= COLUMN_WIDTH.rowsSampled) column.width = Math.max(column.width, width);
    }
    printAscii(out, '</row>');
    if (filled === 0 || (this.line === 1 && filled < columns.length)) this.hasMargin = true;
  }

  private printText(text: string): void {
    const index = this.strings.indexOf(text);
    if (index === undefined) this.out.text(`" t="inlineStr"><is>${textXml(text)}</is></c>`);
    else printAscii(this.out, `" t="s"><v>${index}</v></c>`);
  }
}
