import { unzipSync, zipSync } from 'fflate';
import { readSheet, SheetNotFoundError } from 'read-excel-file/node';
import { messageOf, SluiceError } from '../../../model/errors.ts';
import type { StoredFile } from '../../../stores/store.ts';
import { assertArea, elapsedStyles, keepingEveryCell, NO_RESULT, NO_TEXT, withoutStyles } from './sheet-xml.ts';

/** Of the XML, unpacked. A sheet is read whole, in several times this much memory. */
const MAX_WORKBOOK_BYTES = 256 * 2 ** 20;

/** A number as the file spells it. */
export class Digits {
  readonly text: string;

  constructor(text: string) {
    this.text = text;
  }
}

export type Cell = string | boolean | Date | Digits | null;

function unreadable(file: string, error: unknown): SluiceError {
  return new SluiceError(
    'corrupt_file',
    `${file} is damaged, encrypted or not an .xlsx workbook: ${messageOf(error)}`,
    'Open it in a spreadsheet program and save it as .xlsx without a password, or name its real format with --format.',
    { file },
  );
}

function assertSize(file: string, bytes: number): void {
  if (bytes <= MAX_WORKBOOK_BYTES) return;
  const message = `${file} holds more than ${MAX_WORKBOOK_BYTES / 2 ** 20} MiB of cells.`;
  throw new SluiceError('limit_exceeded', message, 'Save the sheet as CSV, which has no limit.', { file });
}

/** A workbook's XML. The library reads it, after amendments without which it would lose or blur some cells. */
export class Workbook {
  readonly file: string;
  /** By path, a character to a byte. */
  private readonly parts: [path: string, xml: string][];
  /** The styles that show elapsed time, which the library would take for dates. */
  readonly elapsed: Set<string>;

  private constructor(file: string, parts: Record<string, Uint8Array>) {
    this.file = file;
    this.parts = Object.entries(parts).map(([path, bytes]) => [path, Buffer.from(bytes).toString('latin1')]);
    for (const [, xml] of this.parts) assertArea(file, xml);
    this.elapsed = elapsedStyles(this.parts.find(([path]) => path.endsWith('styles.xml'))?.[1] ?? '');
  }

  static async open({ url, size }: StoredFile, chunks: AsyncIterable<Buffer>): Promise<Workbook> {
    assertSize(url, size);
    const archive: Buffer[] = [];
    let packed = 0;
    for await (const chunk of chunks) {
      packed += archive[archive.push(chunk) - 1]!.length;
      assertSize(url, packed);
    }
    let unpacked = 0;
    try {
      const parts = unzipSync(Buffer.concat(archive), {
        filter({ name, originalSize }) {
          if (!/\.(?:xml|rels)$/.test(name) || /pivotCache|drawings|calcChain/.test(name)) return false;
          unpacked += originalSize;
          assertSize(url, unpacked);
          return true;
        },
      });
      return new Workbook(url, parts);
    } catch (error) {
      throw error instanceof SluiceError ? error : unreadable(url, error);
    }
  }

  /** The library lists the sheets only when it is asked for one that is not there. */
  async sheetNames(): Promise<string[]> {
    const outline = this.parts.filter(([path]) => /workbook\.xml|styles\.xml/.test(path));
    const error = await readSheet(pack(outline), Number.MAX_SAFE_INTEGER).catch((thrown: unknown) => thrown);
    if (error instanceof SheetNotFoundError && 'sheets' in error) return error.sheets as string[];
    throw unreadable(this.file, error);
  }

  /** A duration is a plain number here. */
  async cells(sheet: string): Promise<Cell[][]> {
    const rows = await this.read(sheet, (xml) => withoutStyles(keepingEveryCell(xml), this.elapsed, true));
    const line = rows.findIndex((row) => row.includes(NO_RESULT)) + 1;
    if (line === 0)
      return rows.map((row) => (row.includes(NO_TEXT) ? row.map((cell) => (cell === NO_TEXT ? '' : cell)) : row));
    const column = rows[line - 1]!.indexOf(NO_RESULT) + 1;
    throw new SluiceError(
      'corrupt_file',
      `${this.file}, sheet "${sheet}", row ${line}, column ${column}: a formula was saved without its result.`,
      'Open the workbook in a spreadsheet program and save it, which calculates the formulas.',
      { file: this.file, line },
    );
  }

  /** The other way about: a date is its exact serial number, and only a duration is a Date. */
  serials(sheet: string): Promise<Cell[][]> {
    return this.read(sheet, (xml) => withoutStyles(xml, this.elapsed, false));
  }

  private async read(sheet: string, amend: (xml: string) => string): Promise<Cell[][]> {
    const archive = pack(this.parts.map(([path, xml]) => [path, amend(xml)]));
    try {
      return (await readSheet(archive, sheet, { trim: false, parseNumber: (text) => new Digits(text) })) as Cell[][];
    } catch (error) {
      throw unreadable(this.file, error);
    }
  }
}

function pack(parts: [path: string, xml: string][]): Buffer {
  const files = Object.fromEntries(parts.map(([path, xml]) => [path, Buffer.from(xml, 'latin1')]));
  const archive = zipSync(files, { level: 0 });
  return Buffer.from(archive.buffer, archive.byteOffset, archive.length);
}
