import { stat } from 'node:fs/promises';
import type { Block } from '../../codec/block.ts';
import { ByteSink } from '../../codec/byte-sink.ts';
import { jsonPrinter } from '../../codec/json/print.ts';
import { orNull, textPrinter } from '../../codec/print.ts';
import { type Printer, printAscii } from '../../codec/printer.ts';
import type { EngineContext } from '../../engine/engine.ts';
import { writtenDialect } from '../../formats/delimited/dialect.ts';
import { valuePrinter } from '../../formats/delimited/write.ts';
import { cellPrinter } from '../../formats/engine/spelling.ts';
import { readFileAs } from '../../formats/registry.ts';
import type { Source } from '../../formats/source.ts';
import { declaredFields, withStructure } from '../../formats/structure.ts';
import { chFamily, holdsJson } from '../../model/ch-family.ts';
import { fieldsOf, holds, itemOf } from '../../model/ch-nesting.ts';
import { bareType, type ChType } from '../../model/ch-type.ts';
import { printStructure } from '../../model/ch-type-text.ts';
import type { Column } from '../../model/column.ts';
import { SluiceError } from '../../model/errors.ts';
import type { Dialect, FileSource } from '../../model/job-spec.ts';
import { localFile } from '../../stores/local.ts';
import { Checksums } from '../checksums.ts';
import type { Output } from './output.ts';

/** How the values of one column are printed for comparing, given their type in a block. */
type PrinterOf = (column: Column) => Printer;

/** Bytes that no text has. */
const NULL_SPELLING = '\xffNULL';
const HINT =
  'The target is as it was. A query must give the same rows twice to be verified; otherwise, run the job again.';

/** The values' layout alone: not every format records what its strings, lists and timestamps stand for. */
function plainType(type: ChType): ChType {
  const item = itemOf(type);
  const fields = fieldsOf(type)?.map((field) => ({ name: '', type: plainType(field.type) }));
  if (item) return { kind: 'Array', item: plainType(item) };
  return fields ? { kind: 'Tuple', fields } : { ...bareType(type), meaning: undefined };
}

/** A reader gives a document that is a string without its quotes, and one that is `null` as NULL. */
function asReadFromJson(print: Printer): Printer {
  return (vector, row, out) => {
    print(vector, row, out);
    if (out.bytes[0] !== 0x22 && out.bytes[0] !== 0x6e) return;
    const value: string | null = JSON.parse(out.bytes.toString('utf8', 0, out.offset));
    out.offset = 0;
    if (value === null) printAscii(out, NULL_SPELLING);
    else out.text(value);
  };
}

/** Respells what was printed, byte for byte. */
function respelled(print: Printer, respell: (text: string) => string): Printer {
  return (vector, row, out) => {
    print(vector, row, out);
    const text = out.bytes.toString('latin1', 0, out.offset);
    out.offset = 0;
    printAscii(out, respell(text));
  };
}

/** A sheet keeps no zeros at the end of a fraction, and ORC keeps nine digits of every one. */
function withoutPadding(text: string): string {
  return text.replace(/(\.\d*[1-9])0+(?=[Z"\\,})]|$)|\.0+(?=[Z"\\,})]|$)/g, '$1').replace(/T00:00:00$/, '');
}

/** Files count timestamps in thousandths, millionths or billionths of a second, and times in the last two. */
function mayGainDigits(type: ChType): boolean {
  if (type.kind === 'DateTime64') return ![3, 6, 9].includes(type.precision);
  return type.kind === 'Time64' ? ![6, 9].includes(type.precision) : type.kind === 'DateTime' || type.kind === 'Time';
}

/** Values are compared as text: the file's own, if it is read as text. */
function comparedAs(written: Column, { format, target, timezone }: Output): PrinterOf {
  if (format.delimited) {
    const dialect = writtenDialect({ format: format.name, target, timezone });
    return ({ type, text }) => (text ? textPrinter(type) : valuePrinter(written, dialect));
  }
  const family = chFamily(written.type);
  const isPadded = format.padsFractions && (family === 'timestamp' || family === 'nested');
  if (isPadded || (format.types === 'file' && holds(written.type, mayGainDigits))) {
    return ({ type }) => respelled(textPrinter(plainType(type)), withoutPadding);
  }
  if (format.types !== 'text' && !format.readAsText) return ({ type }) => textPrinter(plainType(type));
  if (format.writer === 'engine') return ({ type }) => cellPrinter(type, format);
  if (format.embedsJson && holdsJson(written.type)) {
    return ({ type }) => (holdsJson(type) ? asReadFromJson(jsonPrinter(type)) : textPrinter(type));
  }
  if (family === 'nested') {
    return ({ type }) => (chFamily(type) === 'nested' ? jsonPrinter(type) : textPrinter(type));
  }
  if (!format.workbook || !['number', 'date', 'time', 'timestamp'].includes(family))
    return ({ type }) => textPrinter(type);
  return ({ type }) => respelled(textPrinter(type), (text) => withoutPadding(text.replace(' ', 'T')));
}

function addBlock(checksums: Checksums, { columns, vectors, rows }: Block, printers: PrinterOf[]): void {
  const printed = new ByteSink();
  const rowHashes = new Int32Array(rows);
  checksums.rows += rows;
  for (const [index, vector] of vectors.entries()) {
    const print = orNull(NULL_SPELLING, printers[index]!(columns[index]!));
    for (let row = 0; row < rows; row++) {
      printed.offset = 0;
      print(vector, row, printed);
      // Two FNV-1a hashes with different primes, each mixed at the end so that their sums do not cancel.
      let first = 0x811c9dc5 | 0;
      let second = ~first;
      for (let at = 0; at < printed.offset; at++) {
        first = Math.imul(first ^ printed.bytes[at]!, 0x01000193);
        second = Math.imul(second ^ printed.bytes[at]!, 0x5bd1e995);
      }
      first = Math.imul(first ^ (first >>> 15), 0x85ebca6b);
      rowHashes[row] = checksums.add(index, rowHashes[row]!, first, Math.imul(second ^ (second >>> 13), 0xc2b2ae35));
    }
  }
}

/** What the writer knew, so that the reader guesses nothing. */
function readOptionsOf(
  columns: Column[],
  { format, target }: Output,
): Pick<FileSource, 'structure' | 'dialect' | 'readAs'> {
  if (format.types === 'structure') return { structure: printStructure(columns), dialect: { null: [''] } };
  const bare = (header: boolean): Dialect => ({
    header,
    headerRows: header ? 1 : undefined,
    skipRows: 0,
    skipFooter: 0,
  });
  if (format.workbook) return { dialect: { ...bare(target.dialect?.header ?? true), sheet: target.dialect?.sheet } };
  if (!format.delimited) return { readAs: columns.map(({ name }) => ({ column: name, reading: 'plain' })) };
  const { timezone: _, ...style } = writtenDialect({ format: format.name, target });
  return { dialect: { ...style, null: [style.null], ...bare(style.header) } };
}

async function openWritten(path: string, columns: Column[], output: Output, context: EngineContext): Promise<Source> {
  const { format, compression } = output;
  const spec: FileSource = { kind: 'files', locations: [path], format: format.name, ...readOptionsOf(columns, output) };
  const outer = format.codecs || compression === 'auto' ? 'none' : compression;
  const request = { file: await localFile(path), format: format.name, compression: outer, spec };
  const file = await readFileAs(request, { ...context, progress: () => {}, verifying: true });
  const settled = await file.unite?.([file], { join: ([only]) => only!, concurrency: 1 });
  return withStructure(settled ?? file, declaredFields(spec));
}

interface Verifier {
  readBack(path: string): Promise<void>;
  compareWith(source: Source): Promise<void>;
}

/** Compares the files, as Sluice reads them, with a second reading of the source. */
export function verifierFor(columns: Column[], output: Output, context: EngineContext): Verifier {
  const printers = columns.map((column) => comparedAs(column, output));
  const names = columns.map(({ name }) => name);
  const [inFiles, inSource] = [new Checksums(names), new Checksums(names)];
  return {
    async readBack(path) {
      // Without rows, a format such as Native has no bytes, and so no columns to read.
      if ((await stat(path)).size === 0) return;
      context.progress({ stage: 'verifying' });
      const file = await openWritten(path, columns, output, context);
      try {
        for await (const block of file.blocks()) {
          if (block.malformed?.length || block.columns.length !== columns.length)
            throw new SluiceError('verify_failed', 'A row does not read back.', HINT);
          addBlock(inFiles, block, printers);
        }
      } finally {
        await file.close?.();
      }
      context.progress({ stage: 'copying' });
    },
    async compareWith(source) {
      context.progress({ stage: 'verifying' });
      for await (const block of source.blocks()) addBlock(inSource, block, printers);
      inSource.assertArrived(inFiles, HINT, context.review);
    },
  };
}
