/** Gives blocks the columns that a query's SQL, a file or a ClickHouse table is to have. */

import { noChType } from '../mapping/conversion.ts';
import { advice, asSentence, columnOption, joinAdvice, option } from '../model/advice.ts';
import { memoized } from '../model/cached.ts';
import { chFamily } from '../model/ch-family.ts';
import { holds } from '../model/ch-nesting.ts';
import type { ChType } from '../model/ch-type.ts';
import { printChType, withBlobs } from '../model/ch-type-text.ts';
import type { Column } from '../model/column.ts';
import { type ErrorReport, type Fix, reportOf, SluiceError } from '../model/errors.ts';
import type { FormatTraits } from '../model/formats.ts';
import type { MappingSpec } from '../model/job-spec.ts';
import { replacingNulls } from '../model/option-spelling.ts';
import { MAPPING_OPTIONS } from '../model/options.ts';
import { unpaddedType } from '../model/pg-origin.ts';
import type { Reading } from '../model/result.ts';
import { type Block, nullVector, sliceRows } from './block.ts';
import type { EncodeContext } from './cell-writer.ts';
import { locateFault, REPAIR_TEXT, remedyOf } from './column-encoder.ts';
import { type VectorConverter, vectorConverter, withoutNulls } from './convert.ts';
import { readingFixes } from './reading-offers.ts';
import { addCounts, type ColumnCounters, type ColumnCounts, Readings, takeCounts } from './readings.ts';
import { Loss, ValueFault } from './rules.ts';
import { asFileText, typeOfBytes } from './text/file-text.ts';
import { Zone } from './time/zone.ts';
import { Vector } from './vector.ts';

export interface ColumnConversion extends Pick<EncodeContext, 'keepsDigits'> {
  /** As the source describes it. A block may lack it, or have it with a narrower type. */
  from: Column;
  to: Column;
  allowLoss: boolean;
  /** The type is that of the rows which the target already has. */
  inherits?: boolean;
  /** Set where the type may have values that the target's format cannot hold. */
  format?: FormatTraits;
  /** Set where the strings, which may be any bytes, go into a file. */
  writtenIn?: FormatTraits;
}

/** What the conversions of one read have done, by source column. */
export class ConversionCounts {
  private losses: [column: string, loss: Loss][] = [];
  private counters = new Readings();
  private columns: ColumnCounters[] = [];

  /** Starts again, and gives what each conversion counts in. */
  start(conversions: ColumnConversion[]): ColumnCounters[] {
    this.losses = conversions.map(({ from, allowLoss }) => [from.name, new Loss(allowLoss)]);
    this.counters = new Readings();
    this.columns = this.losses.map(([column, loss]) => ({ loss, readings: this.counters.of(column) }));
    return this.columns;
  }

  take(): ColumnCounts[] {
    return takeCounts(this.columns);
  }

  add(counts: ColumnCounts[]): boolean {
    return addCounts(this.columns, counts);
  }

  /** How many values an accepted loss has changed. */
  changes(except: string[] = []): Record<string, number> {
    const changed = this.losses.filter(([column, { count }]) => count > 0 && !except.includes(column));
    return Object.fromEntries(changed.map(([column, { count }]) => [column, count]));
  }

  readings(except: string[] = []): Reading[] {
    return this.counters.list().filter(({ column = '' }) => !except.includes(column));
  }
}

/** For converting a column's values without a server, and with no loss. */
export function conversionContext({ text, declared }: Column, mapping: MappingSpec = {}): EncodeContext {
  return {
    loss: new Loss(false),
    zone: new Zone(mapping.timezone),
    encodingCheck: mapping.encodingCheck ?? MAPPING_OPTIONS['encoding-check'].default,
    spelled: text !== undefined,
    typing: text,
    inferred: false,
    declared,
  };
}

const isFixedText = (type: ChType): boolean => type.kind === 'FixedString' && !type.meaning;

/** Converts one of a block's columns, and names the place of a value that does not go. */
export function convertColumn(
  block: Block,
  index: number,
  convert: VectorConverter,
  to?: ChType,
  { writtenIn, inherits }: Pick<ColumnConversion, 'writtenIn' | 'inherits'> = {},
): Vector {
  try {
    return convert(block.vectors[index]!);
  } catch (fault) {
    if (!(fault instanceof ValueFault)) throw fault;
    const { row } = fault;
    const { name } = block.columns[index]!;
    const { message, details } = locateFault(fault, name, block, index, row);
    if (fault.code === 'invalid_encoding') {
      const fixes = [...(fault.fix ? [fault.fix] : []), ...(to && holds(to, isFixedText) ? [] : [REPAIR_TEXT])];
      const asHex = fault.fix ? [] : ['write its bytes with hex() in a query'];
      const hint = asSentence(joinAdvice([...asHex, ...fixes.map(remedyOf)], ', or '));
      throw new SluiceError(fault.code, message, hint, { ...details, fixes });
    }
    const accept =
      fault.code === 'value_would_change'
        ? advice`, or accept the change with ${columnOption('allow-loss', name)}`
        : '';
    const retyping = writtenIn ? columnOption('map', name, 'String') : option('structure');
    const remedy = inherits
      ? 'The column has the type of the rows that are already there. Mend the value, or write to another place'
      : advice`Give the column another type, such as String, with ${retyping}`;
    const hint = block.vectors[index]!.isNull(row)
      ? advice`Give such rows a value with ${replacingNulls(name)}, or make the column Nullable.`
      : advice`${remedy}${accept}.`;
    const offered = to ? readingFixes(fault, block.columns[index]!, chFamily(to), details) : [];
    const fixes = [...(fault.code === 'ambiguous' && fault.fix ? [fault.fix] : []), ...offered];
    if (fixes.length === 0) throw new SluiceError(fault.code, message, hint, details);
    const remedies = asSentence(joinAdvice(fixes.map(remedyOf), ', or '));
    throw new SluiceError(fault.code, message, advice`${remedies} ${hint}`, { ...details, fixes });
  }
}

export function withAbsent(vector: Vector, absent: Uint8Array | null): Vector {
  return absent === vector.absent ? vector : new Vector(vector.length, { ...vector, absent });
}

/** Gives one converted column of a block. */
type ColumnReader = (block: Block) => Vector;

/** A column that the block's file lacks is NULL in every row, which its type may have no place for. */
function lackingColumn({ from, to }: ColumnConversion, block: Block): Vector {
  const nulls = nullVector(to.type, block.rows);
  const alone = { ...block, columns: [{ ...to, name: from.name }], vectors: [nulls] };
  return withAbsent(
    convertColumn(alone, 0, (vector) => withoutNulls(vector, to.type)),
    nulls.nulls,
  );
}

function noConversion({ from, to }: ColumnConversion, given: Column): SluiceError {
  const [type, wanted] = [printChType(given.type), printChType(withBlobs(to.type))];
  if (type === printChType(from.type))
    return SluiceError.from(noChType(from.name, `${type} cannot be converted to ${wanted}.`));
  return new SluiceError(
    'column_mismatch',
    `Column "${from.name}" is ${type} in one file, which does not convert to ${wanted}.`,
    'Read the files of each type in a job of their own.',
    { column: from.name },
  );
}

/** Bytes that come from no text file are likely meant as bytes, so their fault offers the type that keeps them. */
function withFileText(
  retype: VectorConverter,
  { from, to }: ColumnConversion,
  format: FormatTraits,
  context: EncodeContext,
): VectorConverter {
  const type = typeOfBytes(to.type, format);
  return (vector) => {
    try {
      return asFileText(retype(vector), to.type, format, context);
    } catch (fault) {
      if (!(fault instanceof ValueFault) || fault.code !== 'invalid_encoding' || fault.fix || !type) throw fault;
      const fix: Fix = { kind: 'type', column: from.name, type };
      throw Object.assign(new ValueFault(fault.code, fault.problem, undefined, fix), { row: fault.row });
    }
  };
}

/** Reports every row that a column fails on, by halving the block. */
function findFaults(read: ColumnReader, block: Block, onFault: (report: ErrorReport) => void): void {
  try {
    read(block);
  } catch (error) {
    if (!(error instanceof SluiceError)) throw error;
    if (block.rows === 1) onFault(reportOf(error));
    if (block.rows <= 1) return;
    const middle = block.rows >> 1;
    findFaults(read, sliceRows(block, 0, middle), onFault);
    findFaults(read, sliceRows(block, middle, block.rows), onFault);
  }
}

interface BlockConverter {
  /** The block with exactly the converted columns, whichever it has. It stops at the first value that does not go. */
  convert(block: Block, converted?: (Vector | undefined)[]): Block;
  /** Some of those columns, which `convert` can then be given by their places. */
  convertColumns(block: Block, isWanted: (conversion: ColumnConversion) => boolean): Vector[];
  /** Reports every such value. */
  check(block: Block, onFault: (report: ErrorReport) => void): void;
}

interface ConversionOptions extends Pick<MappingSpec, 'timezone' | 'encodingCheck'> {
  /** Is started afresh. */
  counts?: ConversionCounts;
}

/** For one read of a source. */
export function blockConverter(conversions: ColumnConversion[], options: ConversionOptions = {}): BlockConverter {
  const { counts = new ConversionCounts() } = options;
  const columns = conversions.map(({ to }) => to);
  const counters = counts.start(conversions);
  const readersOf = memoized((given: Column[]) =>
    conversions.map((conversion, at): ColumnReader => {
      const { from, to, format, writtenIn, keepsDigits } = conversion;
      const index = given.findIndex(({ name }) => name === from.name);
      const column = given[index];
      if (!column) return (block) => lackingColumn(conversion, block);
      const context = { ...conversionContext(column, options), ...counters[at], keepsDigits };
      const isPrinted = !holds(to.type, ({ kind }) => kind === 'Decimal');
      const retype = vectorConverter(isPrinted ? unpaddedType(column) : column.type, to.type, context, format);
      if (!retype) throw noConversion(conversion, column);
      const convert = writtenIn ? withFileText(retype, conversion, writtenIn, context) : retype;
      return (block) =>
        withAbsent(convertColumn(block, index, convert, to.type, conversion), block.vectors[index]!.absent);
    }),
  );
  return {
    convert: (block, converted) => ({
      ...block,
      columns,
      vectors: readersOf(block.columns).map((read, at) => converted?.[at] ?? read(block)),
    }),
    convertColumns: (block, isWanted) =>
      readersOf(block.columns).flatMap((read, at) => (isWanted(conversions[at]!) ? read(block) : [])),
    check(block, onFault) {
      for (const read of readersOf(block.columns)) findFaults(read, block, onFault);
    },
  };
}
