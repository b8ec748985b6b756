import { pgFamily } from '../mapping/families.ts';
import { columnFit } from '../mapping/import/types.ts';
import { type Advice, advice, asSentence, columnOption, joinAdvice, option } from '../model/advice.ts';
import { chFamily } from '../model/ch-family.ts';
import type { Column } from '../model/column.ts';
import { type ErrorDetails, type ErrorReport, type Fix, SluiceError } from '../model/errors.ts';
import { ENCODING_CHECKS } from '../model/options.ts';
import { unpaddedType } from '../model/pg-origin.ts';
import type { PgType } from '../model/pg-type.ts';
import type { ImportColumn } from '../model/plan.ts';
import { type ColumnTransport, textFormWriter, textTransport } from './as-text.ts';
import type { Block } from './block.ts';
import type { CellWriter, EncodeContext, SplitWriter, WriterFinder } from './cell-writer.ts';
import { commonFormWriter } from './common-forms.ts';
import { binaryWriter } from './encoder.ts';
import { valueSpeller } from './preview.ts';
import { readingFixes } from './reading-offers.ts';
import { ReadingCounter } from './readings.ts';
import { Loss, ValueFault } from './rules.ts';
import { verbatimWriter } from './verbatim.ts';

/** One field of a COPY row. */
export interface FieldWriter {
  /** Its place among the vectors that a row is written from. */
  index: number;
  value: SplitWriter;
  /** Absent when the column takes NULL. */
  refuseNull?(): never;
}

/** The part of the context that all columns share. */
export type SharedContext = Pick<EncodeContext, 'zone' | 'encodingCheck' | 'serverHas' | 'server'>;

function refuseNull(): never {
  throw new ValueFault('constraint_violation', 'is NULL, and the column is NOT NULL');
}

/** A blank cell may turn out to be NULL. A quick writer declines it. */
function neverNull(write: SplitWriter): SplitWriter {
  const checked: CellWriter = (vector, row, out) => {
    const start = out.offset;
    write(vector, row, out);
    if (out.view.getInt32(start) < 0) refuseNull();
  };
  return Object.assign(checked, { quick: write.quick });
}

/** One column of the target. Its route is fixed by the plan, whatever types the single files turn out to have. */
export interface ColumnEncoder extends ColumnTransport, Pick<ImportColumn, 'name' | 'allowLoss'> {
  planned: ImportColumn;
  type: PgType;
  loss: Loss;
  readings: ReadingCounter;
  /** It takes only the common form of its values. Any error about it means that it must travel as text after all. */
  isTentative: boolean;
  /** The writer for blocks that hold this column as `column`, at `index`. */
  fieldWriter(column: Column, index: number, file?: string): FieldWriter;
}

function mismatch(column: string, reason: string, file?: string): SluiceError {
  return new SluiceError(
    'unsupported_type',
    `Column "${column}"${file ? ` of ${file}` : ''}: ${reason}`,
    advice`Load it into a text column, as with ${columnOption('map', column, 'text')}, or leave it out with ${columnOption('exclude', column)}.`,
    { file, column },
  );
}

export function columnEncoder(planned: ImportColumn, type: PgType, job: SharedContext): ColumnEncoder {
  const { source, name, allowLoss, inferred, nullable } = planned;
  const counts = { loss: new Loss(allowLoss), readings: new ReadingCounter() };
  const writerFor = (column: Column, find: WriterFinder, file?: string): CellWriter | undefined => {
    const { fit, reason = '' } = columnFit(column, type);
    if (fit === 'not-possible') throw mismatch(source.name, reason, file);
    const spelling = { spelled: column.text !== undefined, typing: column.text };
    return find(unpaddedType(column), type, { ...job, ...counts, ...spelling, inferred, declared: source.declared });
  };
  const isBinary = planned.passes === 'verbatim' || writerFor(source, binaryWriter) !== undefined;
  const isTentative = !isBinary && Boolean(planned.triesCommonForm && writerFor(source, commonFormWriter));
  const transport: ColumnTransport = isBinary || isTentative ? { travels: type } : textTransport(source.type, type);
  const find = isTentative ? commonFormWriter : transport.cast ? textFormWriter : binaryWriter;

  function fieldWriter(column: Column, index: number, file?: string): FieldWriter {
    if (column.verbatim) return { index, value: verbatimWriter, ...(!nullable && { refuseNull }) };
    const value = writerFor(column, find, file);
    if (!value)
      throw mismatch(source.name, 'Its type differs too much from the one that the first files give it.', file);
    if (nullable) return { index, value };
    const mayBlank = chFamily(column.type) === 'string' && pgFamily(type) !== 'text';
    return { index, value: mayBlank ? neverNull(value) : value, refuseNull };
  }

  return { planned, name, type, allowLoss, isTentative, fieldWriter, ...counts, ...transport };
}

const SHOWN_BYTES = 200;

export const REPAIR_TEXT: Fix = { kind: 'option', option: 'encoding-check', answers: ENCODING_CHECKS.slice(1) };

function fixesFor(fault: ValueFault, { source, match, type }: ImportColumn, details: ErrorDetails): Fix[] {
  const { code, betterType, fix } = fault;
  const fixes: Fix[] = [...(fix ? [fix] : []), ...readingFixes(fault, source, pgFamily(type!), details)];
  if (code === 'invalid_encoding') fixes.push(REPAIR_TEXT);
  if (code === 'value_would_change') fixes.push({ kind: 'allowLoss', column: source.name });
  if (betterType && match === 'new') fixes.push({ kind: 'type', column: source.name, type: betterType });
  return fixes;
}

export function remedyOf(fix: Fix): Advice {
  if (fix.kind === 'allowLoss') return advice`accept the change with ${columnOption('allow-loss', fix.column)}`;
  if (fix.kind === 'type') return advice`make the column ${fix.type} with ${columnOption('map', fix.column, fix.type)}`;
  if (fix.option === 'encoding')
    return advice`name the file's encoding with ${option('encoding')}, such as ${fix.answers[0]!}`;
  const answers = fix.answers.map((answer) => option(fix.option, answer));
  return advice`use ${joinAdvice(answers, ' or ')}`;
}

function hintFor({ code, betterType }: ValueFault, { source, match }: ImportColumn, fixes: Fix[]): Advice {
  const remedies = fixes.map(remedyOf);
  if (betterType && match !== 'new') remedies.push(`change the table's column to ${betterType}`);
  if (code === 'constraint_violation' && match === 'new')
    remedies.push(advice`allow NULL with ${columnOption('nullable', source.name)}`);
  // A job stops at an ambiguous value even with --rejects.
  if (code !== 'ambiguous' || remedies.length === 0)
    remedies.push(advice`set such rows aside with ${option('rejects')}`);
  return asSentence(joinAdvice(remedies, ', or '));
}

/** Types that Sluice chose from a file's values, or that only the values can disprove, give way without asking. */
function mayWiden({ code, betterType }: ValueFault, { inferred, source }: ImportColumn): boolean {
  return inferred && (source.text ? code !== 'invalid_encoding' : betterType === 'jsonb');
}

/** Says where a faulty cell is and what it holds. `index` is the column's place in the block, or -1. */
export function locateFault(
  fault: ValueFault,
  column: string,
  block: Block,
  index: number,
  at: number,
): Required<Pick<ErrorReport, 'message' | 'details'>> {
  const { origin, columns, vectors } = block;
  const row = origin?.rowNumbers?.[at] ?? (origin?.firstRow ?? 1) + at;
  const line = origin?.lines?.[at];
  const isReadable = index >= 0 && fault.code !== 'corrupt_file';
  const shown = vectors[index]?.written ?? vectors[index];
  const value = isReadable ? valueSpeller(columns[index]!.type, SHOWN_BYTES)(shown!, at) : null;
  const place = `${origin ? `${origin.file}, row` : 'Row'} ${row}${line ? ` (line ${line})` : ''}, column "${column}"`;
  return {
    message: `${place}: the value ${value === null ? '' : `${JSON.stringify(value)} `}${fault.problem}.`,
    details: { file: origin?.file, row, line, column, value: value ?? 'NULL', problem: fault.problem },
  };
}

export function reportFault(
  fault: ValueFault,
  column: ImportColumn,
  block: Block,
  index: number,
  at: number,
): ErrorReport {
  const { message, details } = locateFault(fault, column.source.name, block, index, at);
  const fixes = fixesFor(fault, column, details);
  const betterType = mayWiden(fault, column) ? fault.betterType : undefined;
  return {
    code: fault.code,
    message,
    hint: hintFor(fault, column, fixes),
    details: { ...details, fixes, betterType, fitting: fault.betterType },
  };
}
