/** One column's readings, applied to its vectors. */

import { isUtf8 } from 'node:buffer';
import { SPACE } from '../../codec/ascii.ts';
import { ByteSink } from '../../codec/byte-sink.ts';
import { VALUE_MARK } from '../../codec/json/cell.ts';
import { valuePrinter } from '../../codec/preview.ts';
import type { Printer } from '../../codec/printer.ts';
import type { ReadingCounter } from '../../codec/readings.ts';
import { doesNotFit, ValueFault } from '../../codec/rules.ts';
import { isValidText } from '../../codec/text/encoding.ts';
import { Vector } from '../../codec/vector.ts';
import { advice, option } from '../../model/advice.ts';
import { chFamily, holdsBytes, isNumber } from '../../model/ch-family.ts';
import { bareType, NULLABLE_STRING, nullable } from '../../model/ch-type.ts';
import { printChType } from '../../model/ch-type-text.ts';
import type { Column } from '../../model/column.ts';
import { SluiceError } from '../../model/errors.ts';
import { BadOptionText } from '../../model/option-values.ts';
import { type NamedReading, spellReading } from '../../model/read-as.ts';
import { Cell } from './cell.ts';
import { type CellReader, type ReadingStep, stepOf } from './steps.ts';

/** A value that does not fit is NULL in the result, and goes to `onFault`. */
export type VectorReader = (vector: Vector, onFault: (fault: ValueFault, row: number) => void) => Vector;

export interface ReadColumn {
  /** As the rest of the job sees it. */
  column: Column;
  start(readings: ReadingCounter): VectorReader;
}

export function badReading(column: string, problem: string): SluiceError {
  return new SluiceError('invalid_option', `Column "${column}": ${problem}.`, advice`Correct ${option('read-as')}.`, {
    column,
  });
}

function checkedStep(reading: NamedReading, column: Column): ReadingStep {
  const { name, type } = column;
  const family = chFamily(type);
  const isText = (family === 'string' && !holdsBytes(type)) || family === 'nothing';
  try {
    const step = stepOf(reading, column);
    const takesAny = (reading.name === 'null' && family !== 'nested' && !holdsBytes(type)) || reading.name === 'plain';
    if (isText || takesAny || (step.type && isNumber(type))) return step;
    throw new BadOptionText(`does not apply to ${printChType(bareType(type))}`);
  } catch (error) {
    if (!(error instanceof BadOptionText)) throw error;
    throw badReading(name, `the reading ${spellReading(reading)} ${error.message}`);
  }
}

function inTurn(steps: ReadingStep[], readings: ReadingCounter): CellReader {
  return steps
    .map((step) => step.start(readings))
    .reduce((first, next) => (cell, out) => first(cell, out) && next(cell, out));
}

function printed(vector: Vector, print: Printer): Vector {
  const { length, nulls } = vector;
  const bounds = new Uint32Array(length + 1);
  const out = new ByteSink(length * 16 + 16);
  for (let row = 0; row < length; bounds[++row] = out.offset) if (!vector.isNull(row)) print(vector, row, out);
  const bytes = out.bytes.subarray(0, out.offset);
  return new Vector(length, { bytes, starts: bounds.subarray(0, -1), ends: bounds.subarray(1), nulls });
}

/** Appends what the readings have left of a cell of `size` bytes. */
function keepText({ bytes, view, start, end }: Cell, size: number, out: ByteSink): void {
  if (end - start < size && !isValidText(bytes, start, end) && !isUtf8(bytes.subarray(start, end)))
    doesNotFit('is not valid UTF-8');
  out.copy(view, start, end);
}

/** A JSON reader's cells keep the mark that stands before each. */
function rewriter({ type, text: typing }: Column, read: CellReader): VectorReader {
  const print = bareType(type).kind === 'String' ? undefined : valuePrinter(type);
  const [holdsNumbers, isMarked, cell] = [isNumber(type), typing?.json, new Cell()];
  return (given, onFault) => {
    const { length, absent } = given;
    const written = print ? printed(given, print) : given;
    const [starts, ends, nulls] = [new Uint32Array(length), new Uint32Array(length), new Uint8Array(length).fill(1)];
    const out = new ByteSink(length * 16 + 16);
    for (let row = 0; row < length; row++) {
      if (written.isNull(row)) continue;
      const { start, size } = cell.over(written, written.starts[row]!, written.ends[row]!);
      const mark = isMarked ? written.bytes[start - 1]! : SPACE;
      cell.isNumber = holdsNumbers || mark === VALUE_MARK;
      out.byte(mark);
      const { offset } = out;
      try {
        if (!read(cell, out)) continue;
        if (out.offset === offset) keepText(cell, size, out);
        starts[row] = offset;
        ends[row] = out.offset;
        nulls[row] = 0;
      } catch (fault) {
        if (!(fault instanceof ValueFault)) throw fault;
        onFault(fault, row);
      }
    }
    const bytes = out.bytes.subarray(0, out.offset);
    return new Vector(length, { bytes, starts, ends, nulls, absent, written: written.written ?? written });
  };
}

/** For a typed column that only has words for NULL, and so keeps its type. */
function masker({ type }: Column, read: CellReader): VectorReader {
  const [print, spelling, cell] = [valuePrinter(type), new ByteSink(64), new Cell()];
  return (vector) => {
    const nulls = new Uint8Array(vector.length).fill(1);
    for (let row = 0; row < vector.length; row++) {
      if (vector.isNull(row)) continue;
      spelling.offset = 0;
      print(vector, row, spelling);
      nulls[row] = Number(!read(cell.over(spelling, 0, spelling.offset), spelling));
    }
    return new Vector(vector.length, { ...vector, nulls });
  };
}

/** `readings` are in the order in which they apply. */
export function readColumn(given: Column, readings: NamedReading[]): ReadColumn {
  const steps = readings.map((reading) => checkedStep(reading, given));
  const inferred = steps.findLast(({ type }) => type)?.type;
  const { name, text } = given;
  if (!inferred && !text && chFamily(given.type) !== 'string')
    return {
      column: { ...given, type: nullable(given.type) },
      start: (counter) => masker(given, inTurn(steps, counter)),
    };
  const start = (counter: ReadingCounter): VectorReader => rewriter(given, inTurn(steps, counter));
  const answered = text && {
    ...text,
    offer: undefined,
    question: text.question?.option === 'read-as' ? undefined : text.question,
  };
  if (!inferred) {
    const isPlain = readings.some((reading) => reading.name === 'plain');
    return { column: { ...given, type: NULLABLE_STRING, text: isPlain ? answered : text }, start };
  }
  const spelling =
    inferred === 'text'
      ? { dateOrder: text?.dateOrder, decimalMark: text?.decimalMark }
      : { decimalMark: '.' as const };
  return {
    column: { name, type: NULLABLE_STRING, text: { inferred, ...spelling, fixed: true, written: text } },
    start,
  };
}
