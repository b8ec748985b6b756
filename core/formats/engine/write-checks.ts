import { createReadStream } from 'node:fs';
import type { Block } from '../../codec/block.ts';
import { readNative } from '../../codec/native.ts';
import { valueSpeller } from '../../codec/preview.ts';
import { layoutOf, type Vector, widthOf } from '../../codec/vector.ts';
import { type Engine, type EngineContext, type EngineTable, queryBlocks } from '../../engine/engine.ts';
import { isWrittenBare } from '../../mapping/engine-types.ts';
import { advice, columnOption, option } from '../../model/advice.ts';
import { fieldsOf, holds, mapDeep, partsOf } from '../../model/ch-nesting.ts';
import { bareType, type ChField, type ChType } from '../../model/ch-type.ts';
import type { Column } from '../../model/column.ts';
import { SluiceError } from '../../model/errors.ts';
import { type Format, resolveFormat } from '../../model/formats.ts';
import { valueEquality } from '../vectors.ts';
import type { WriteRequest } from '../writer.ts';
import { isOutsideXml } from './markup.ts';
import { READ_SETTINGS } from './settings.ts';

const SHOWN_BYTES = 200;

type Test = (vector: Vector, row: number) => boolean;

function cannotBeNull(type: ChType, { nulls, nullLists, nullStructs }: Format): boolean {
  if (!nulls) return true;
  const { kind } = layoutOf(type);
  return (kind === 'array' && !nullLists) || (kind === 'tuple' && !nullStructs);
}

/** The columns without the NULLs that the format lacks. */
export function storableFields({ columns, format }: WriteRequest): ChField[] {
  const traits = resolveFormat(format);
  const storable = (part: ChType): ChType =>
    part.kind === 'Nullable' && cannotBeNull(part, traits) ? part.inner : part;
  return columns.map(({ name, type }) => ({ name, type: mapDeep(type, storable) }));
}

/** In BSON the engine escapes a name as if it were in JSON. */
export function assertStorableNames({ columns, format }: WriteRequest): void {
  if (resolveFormat(format).nesting !== 'bson') return;
  const isEscaped = ({ name }: ChField): boolean => JSON.stringify(name) !== `"${name}"`;
  const column = columns.find((own) => isEscaped(own) || holds(own.type, (part) => !!fieldsOf(part)?.some(isEscaped)));
  if (!column) return;
  throw new SluiceError(
    'unsupported',
    `${format} cannot be written with a double quote, a backslash or a control character in the name of the column "${column.name}", or of one of its fields.`,
    advice`Rename the column with ${option('map', 'old=new')}, write a struct as text, or export to Parquet.`,
    { column: column.name },
  );
}

/** The engine that runs in WebAssembly prints only two digits of an exponent. */
function isMisprinted(float: number): boolean {
  const size = Math.abs(float);
  return (size >= 1e100 && Number.isFinite(size)) || (size > 0 && size < 1e-99);
}

function scalarTest(type: ChType, format: Format, engine: Engine['kind']): Test | undefined {
  const { types, signedFromBits = Infinity } = format;
  // No structure gives such a value back from a file that is read as text.
  if (format.readAsText && isWrittenBare(type, format)) return () => true;
  if (format.markup === 'xml' && type.kind === 'String')
    return ({ bytes, starts, ends }, row) => isOutsideXml(bytes.subarray(starts[row], ends[row]));
  if (format.markup === 'xml' && type.kind === 'FixedString')
    return ({ bytes }, row) => isOutsideXml(bytes.subarray(row * type.length, (row + 1) * type.length));
  if (type.kind === 'Float64' && types === 'text' && engine === 'wasm')
    return ({ view }, row) => isMisprinted(view.getFloat64(row * 8, true));
  const isUnsigned = type.kind === 'Int' ? !type.signed : type.kind === 'DateTime' && isWrittenBare(type, format);
  const width = isUnsigned ? widthOf(type) : 0;
  if (width * 8 < signedFromBits) return undefined;
  // The engine copies the bits into a signed integer.
  return ({ bytes }, row) => bytes[(row + 1) * width - 1]! >= 0x80;
}

/** A test for values that the format would change. Undefined when it holds every value of the type. */
function changeTest(type: ChType, format: Format, engine: Engine['kind']): Test | undefined {
  const scalar = scalarTest(bareType(type), format, engine);
  const refusesNull = type.kind === 'Nullable' && cannotBeNull(type, format);
  const tests = partsOf(type).map((part) => changeTest(part, format, engine));
  if (!scalar && !refusesNull && !tests.some(Boolean)) return undefined;
  const isList = layoutOf(type).kind === 'array';
  return (vector, row) => {
    if (vector.isNull(row)) return refusesNull;
    if (scalar) return scalar(vector, row);
    if (!isList) return tests.some((test, at) => test?.(vector.children[at]!, row));
    for (let at = vector.starts[row]!; at < vector.ends[row]!; at++)
      if (tests[0]?.(vector.children[0]!, at)) return true;
    return false;
  };
}

function cannotHold(format: string, column: Column, vector: Vector, row: number, rowsBefore: number): SluiceError {
  const value = valueSpeller(column.type, SHOWN_BYTES)(vector, row) ?? 'NULL';
  const isText = bareType(column.type).kind === 'String';
  return new SluiceError(
    'value_would_change',
    `${format} cannot hold the value ${value} of the column "${column.name}", in row ${rowsBefore + row + 1}.`,
    isText
      ? 'Export to Parquet or CSV, which hold any text.'
      : advice`Write the column as text, with ${columnOption('map', column.name, 'String')}, or export to Parquet.`,
    {
      column: column.name,
      row: rowsBefore + row + 1,
      value,
      fixes: isText ? [] : [{ kind: 'type', column: column.name, type: 'String' }],
    },
  );
}

/** Gives a function that stops at a block's first value that the format is known to change. */
export function blockCheck(
  columns: Column[],
  format: Format,
  engine: Engine['kind'],
): (block: Block, rowsBefore: number) => void {
  const tests = columns.map(({ type }) => changeTest(type, format, engine));
  return ({ vectors }, rowsBefore) => {
    for (const [at, vector] of vectors.entries()) {
      const changes = tests[at];
      for (let row = 0; changes && row < vector.length; row++) {
        if (changes(vector, row)) throw cannotHold(format.name, columns[at]!, vector, row, rowsBefore);
      }
    }
  };
}

/**
 * Reads a written file back and stops at the first value that is not the one in `sent`, a Native
 * file. No table says all that each format drops, so this finds out. Gives the number of rows read.
 */
export async function readBack(
  written: EngineTable,
  sent: string,
  fields: ChField[],
  context: EngineContext,
): Promise<number> {
  const { format } = written;
  const printed = resolveFormat(format).types === 'text';
  const equalities = fields.map(({ type }) => valueEquality(type, printed));
  await using originals = readNative(createReadStream(sent, { highWaterMark: 1 << 22 }));
  let original: Block | undefined;
  let [rowsBefore, row, read] = [0, 0, 0];
  const query = { sql: 'SELECT * FROM {written:Table}', tables: { written }, settings: READ_SETTINGS };
  for await (const block of queryBlocks(query, context)) {
    for (let at = 0; at < block.rows; at++, row++) {
      if (row === (original?.rows ?? 0))
        [original, rowsBefore, row] = [(await originals.next()).value, rowsBefore + row, 0];
      if (!original) return read + block.rows;
      for (let column = 0; column < fields.length; column++) {
        const vector = original.vectors[column]!;
        if (equalities[column]!(vector, row, block.vectors[column]!, at)) continue;
        throw cannotHold(format, fields[column]!, vector, row, rowsBefore);
      }
    }
    read += block.rows;
  }
  return read;
}
