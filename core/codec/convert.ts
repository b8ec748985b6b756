import type { Wire } from '../mapping/export/route.ts';
import { isWireName } from '../mapping/families.ts';
import { fitOf, storedAs } from '../mapping/fit.ts';
import { defaultPgType } from '../mapping/import/types.ts';
import { arrayOf, parsePgType } from '../mapping/pg-types.ts';
import { chFamily, fractionDigits, holdsJson, isNumber } from '../model/ch-family.ts';
import { holds, partsOf } from '../model/ch-nesting.ts';
import { bareType, type ChType, isNullable, nullable } from '../model/ch-type.ts';
import { printChType } from '../model/ch-type-text.ts';
import { type FormatTraits, hasWholeCalendar, traitsOf } from '../model/formats.ts';
import type { PgType } from '../model/pg-type.ts';
import { nullVector } from './block.ts';
import { ByteSink } from './byte-sink.ts';
import { cellArrays, cellAt, findCells } from './cell-decoder.ts';
import { DECLINED, type EncodeContext, QUICK_ROOM, type SplitWriter, writeNull } from './cell-writer.ts';
import { wireDecoder } from './decoder.ts';
import { binaryWriter } from './encoder.ts';
import { Loss, ValueFault } from './rules.ts';
import { textTimeReader } from './time/parse.ts';
import { chTimeType, isTimeType, PG_DIGITS, type TimeValue, timeRule } from './time/rules.ts';
import { vectorTimeReader, vectorTimeWriter } from './time/values.ts';
import { Zone } from './time/zone.ts';
import { layoutOf, Vector, widthOf } from './vector.ts';

/**
 * Converts a vector from one column type to another, by the rules that an import and an export follow. Times are
 * converted directly. Other values are written in the binary form of the PostgreSQL type that holds the new type's
 * values, and read back, so that each family needs a codec for each direction and none for each pair of types.
 */

/** Throws a ValueFault that has its `row`. */
export type VectorConverter = (vector: Vector) => Vector;

/** Says in which row a fault arose. */
export function eachRow({ length }: Vector, visit: (row: number) => void): void {
  let row = 0;
  try {
    for (; row < length; row++) visit(row);
  } catch (error) {
    if (error instanceof ValueFault) error.row = row;
    throw error;
  }
}

/** Those of a UUID, with its length. Most other fields are shorter. */
const USUAL_FIELD_BYTES = 20;

/** Appends each value as a field, and notes its place. */
function writeFields(vector: Vector, write: SplitWriter, out: ByteSink, places: Uint32Array): void {
  const { length, nulls } = vector;
  const { quick } = write;
  let row = 0;
  try {
    for (; row < length; row++) {
      out.reserve(QUICK_ROOM);
      places[row] = out.offset;
      if (nulls !== null && nulls[row] !== 0) writeNull(out);
      else {
        const end = quick ? quick(vector, row, out.view, out.offset) : DECLINED;
        if (end === DECLINED) write(vector, row, out);
        else out.offset = end;
      }
    }
  } catch (error) {
    if (error instanceof ValueFault) error.row = row;
    throw error;
  }
}

/** Gives each value in the binary form of `pgType`, or is undefined where only a server could. */
export function cellEncoder(from: ChType, pgType: PgType, context: EncodeContext): VectorConverter | undefined {
  const { fit } = fitOf(storedAs(from, context.declared, pgType) ?? from, pgType);
  const write = fit !== 'not-possible' && binaryWriter(from, pgType, context);
  if (!write) return undefined;
  return (vector) => {
    const { length } = vector;
    const out = new ByteSink(length * USUAL_FIELD_BYTES + QUICK_ROOM);
    const found = cellArrays(length);
    writeFields(vector, write, out, found.starts);
    const hasNulls = findCells(out.view, found.starts, found);
    return new Vector(length, { ...found, bytes: out.bytes, nulls: hasNulls ? found.nulls : null });
  };
}

/** The PostgreSQL type that holds the values of a scalar or an array of scalars, and how it is read back. */
function intermediateOf(to: ChType): { pgType: PgType; wire: Wire } | undefined {
  const bare = bareType(to);
  const nullable = isNullable(to);
  if (bare.kind === 'Array') {
    const item = intermediateOf(bare.item);
    if (!item) return undefined;
    const inner = item.wire.kind === 'array' ? item.wire : { depth: 0, element: item.wire };
    return {
      pgType: arrayOf(item.pgType),
      wire: { kind: 'array', nullable, depth: inner.depth + 1, element: inner.element },
    };
  }
  if (['nested', 'nothing', 'unsupported'].includes(chFamily(bare)) || bare.meaning === 'interval') return undefined;
  if (holdsJson(bare))
    return { pgType: parsePgType('json'), wire: { kind: 'scalar', nullable, from: 'text', to: { kind: 'String' } } };
  const { type } = defaultPgType(bare);
  // A fault names the type that the user asked for.
  const sql = isNumber(bare) ? printChType(bare) : type.sql;
  return type.kind === 'base' && isWireName(type.name)
    ? { pgType: { ...type, sql }, wire: { kind: 'scalar', nullable, from: type.name, to: bare } }
    : undefined;
}

export function withoutNulls(vector: Vector, to: ChType): Vector {
  if (vector.nulls === null || isNullable(to)) return vector;
  const row = vector.nulls.indexOf(1);
  if (row < 0) return new Vector(vector.length, { ...vector, nulls: null });
  throw Object.assign(new ValueFault('value_would_change', `is NULL, for which ${printChType(to)} has no place`), {
    row,
  });
}

function timeConverter(
  read: (vector: Vector, row: number) => TimeValue | undefined,
  to: ChType,
  context: EncodeContext,
  { calendar }: FormatTraits,
): VectorConverter {
  const [applyRule, write, width] = [timeRule(chTimeType(to, calendar), context), vectorTimeWriter(to), widthOf(to)];
  return (vector) => {
    const { length } = vector;
    const nulls = new Uint8Array(length);
    const result = new Vector(length, { nulls, bytes: Buffer.alloc(length * width) });
    eachRow(vector, (row) => {
      const value = vector.isNull(row) ? undefined : read(vector, row);
      nulls[row] = Number(!value);
      if (!value) return;
      applyRule(value);
      write(value, result.view, row * width);
    });
    return withoutNulls(result, to);
  };
}

function scalarConverter(
  from: ChType,
  to: ChType,
  context: EncodeContext,
  format: FormatTraits,
): VectorConverter | undefined {
  const { pgType, wire } = intermediateOf(to) ?? {};
  const encode = pgType && cellEncoder(from, pgType, context);
  if (!encode || !wire) return undefined;
  if (isTimeType(to) && isTimeType(from)) {
    const read = vectorTimeReader(from);
    return timeConverter(({ view }, row) => read(view, row), to, context, format);
  }
  // Text has quick parsers into PostgreSQL's form, but that has no room for nanoseconds.
  if (isTimeType(to) && fractionDigits(to) > PG_DIGITS && bareType(from).kind === 'String' && pgType.kind === 'base')
    return timeConverter(textTimeReader(pgType, context), to, context, format);
  const decode = wireDecoder(wire, { traits: format, zone: new Zone(), rounding: context.loss, loss: new Loss(false) });
  return (vector) => {
    const cells = encode(vector);
    try {
      return decode(cells);
    } catch (error) {
      // The decoder works on whole columns, so the row is found by giving it one cell at a time.
      if (error instanceof ValueFault) eachRow(cells, (row) => decode(cellAt(cells, row)));
      throw error;
    }
  };
}

/** Converts a field of a struct. Where the struct is NULL the field has no value, which even a required one need not have. */
function convertField(field: Vector, struct: Vector, convert: VectorConverter, to: ChType): Vector {
  const { nulls: gaps, length } = struct;
  if (!gaps) return withoutNulls(convert(field), to);
  const nulls = gaps.map((gap, row) => gap | Number(field.isNull(row)));
  const converted = convert(new Vector(length, { ...field, nulls }));
  if (isNullable(to)) return converted;
  const own = gaps.map((gap, row) => Number(!gap && converted.isNull(row)));
  return withoutNulls(new Vector(length, { ...converted, nulls: own }), to);
}

/** Undefined where there is no such conversion. `format` is the one that is to hold the values, if a file is. */
export function vectorConverter(
  from: ChType,
  to: ChType,
  context: EncodeContext,
  format: FormatTraits = traitsOf('Parquet'),
): VectorConverter | undefined {
  if (chFamily(from) === 'nothing')
    return chFamily(to) === 'nothing' ? (vector) => vector : ({ length }) => withoutNulls(nullVector(to, length), to);
  const isSame = JSON.stringify(bareType(from)) === JSON.stringify(bareType(to));
  if (isSame && (hasWholeCalendar(format) || !holds(to, isTimeType)))
    return isNullable(from) ? (vector) => withoutNulls(vector, to) : (vector) => vector;
  const [fromParts, toParts] = [partsOf(from), partsOf(to)];
  if (fromParts.length === 0 || toParts.length === 0) return scalarConverter(from, to, context, format);
  if (layoutOf(from).kind !== layoutOf(to).kind || fromParts.length !== toParts.length) return undefined;
  const hasGaps = layoutOf(from).kind === 'tuple' && isNullable(from);
  const asPart = (part: ChType): ChType => (hasGaps ? nullable(part) : part);
  const parts = fromParts.map((part, at) => vectorConverter(asPart(part), asPart(toParts[at]!), context, format));
  if (!parts.every((part) => part !== undefined)) return undefined;
  return (given) => {
    const vector = withoutNulls(given, to);
    try {
      const children = parts.map((part, at) =>
        hasGaps ? convertField(vector.children[at]!, vector, part, toParts[at]!) : part(vector.children[at]!),
      );
      return new Vector(vector.length, { ...vector, children });
    } catch (error) {
      if (error instanceof ValueFault && layoutOf(from).kind === 'array') {
        const list = vector.ends.findIndex((end, row) => vector.starts[row]! <= error.row && error.row < end);
        error.row = Math.max(list, 0);
      }
      throw error;
    }
  };
}
