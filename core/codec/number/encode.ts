import { fractionDigits } from '../../model/ch-family.ts';
import type { ChType } from '../../model/ch-type.ts';
import type { PgBaseType } from '../../model/pg-type.ts';
import type { ByteSink } from '../byte-sink.ts';
import {
  type CellWriter,
  DECLINED,
  type EncodeContext,
  openField,
  type QuickWriter,
  quickly,
  writeBool,
  writeFloat,
  writeInteger,
} from '../cell-writer.ts';
import { countReader } from '../integers.ts';
import type { Loss } from '../rules.ts';
import { widthOf } from '../vector.ts';
import { putSmallNumeric, trimScale, wideNumericWriter, writeBigNumeric } from './numeric.ts';
import { floatReader } from './print.ts';
import {
  checkFloat,
  type Decimal,
  doubleToSingle,
  type FixedPoint,
  fixedPoint,
  floatBits,
  floatToInteger,
  isFixedPoint,
  nearestSingle,
  rescale,
  toBoolean,
  toFixedPoint,
} from './rules.ts';

/** Where both sides hold the same bits, only the byte order changes. */
const swap16: QuickWriter = (vector, row, view, at) => {
  view.setInt32(at, 2);
  view.setInt16(at + 4, vector.view.getInt16(row * 2, true));
  return at + 6;
};
const swap32: QuickWriter = (vector, row, view, at) => {
  view.setInt32(at, 4);
  view.setInt32(at + 4, vector.view.getInt32(row * 4, true));
  return at + 8;
};
const swap64: QuickWriter = ({ view: source }, row, view, at) => {
  view.setInt32(at, 8);
  view.setInt32(at + 4, source.getInt32(row * 8 + 4, true));
  view.setInt32(at + 8, source.getInt32(row * 8, true));
  return at + 12;
};
const copyByte: QuickWriter = (vector, row, view, at) => {
  view.setInt32(at, 1);
  view.setUint8(at + 4, vector.view.getUint8(row));
  return at + 5;
};

const SWAPS: Record<number, QuickWriter> = { 1: copyByte, 2: swap16, 4: swap32, 8: swap64 };
const sameBitsWriter = (source: ChType): CellWriter => quickly(SWAPS[widthOf(source)]!);

export function booleanWriter(source: ChType, _target: PgBaseType, { loss }: EncodeContext): CellWriter {
  if (source.kind === 'Bool') return sameBitsWriter(source);
  const { small } = countReader(source);
  return ({ view }, row, out) => writeBool(out, toBoolean(small(view, row), loss));
}

/** Writes integers as one of PostgreSQL's types. */
export class IntegerOutput {
  readonly range: FixedPoint;
  /** In bytes. */
  readonly size: number;
  private readonly least: number;
  private readonly greatest: number;

  constructor(target: PgBaseType) {
    this.range = fixedPoint(target);
    this.size = (this.range.greatest - this.range.least).toString(2).length / 8;
    this.least = Number(this.range.least);
    this.greatest = Number(this.range.greatest);
  }

  /** Writes a safe integer within the range. False for any other value, which the rules must then decide. */
  trySmall(out: ByteSink, value: number): boolean {
    if (!Number.isSafeInteger(value) || value < this.least || value > this.greatest) return false;
    writeInteger(out, this.size, value);
    return true;
  }

  /** For a value that the rules have let through. */
  big(out: ByteSink, value: bigint): void {
    if (this.size === 8) {
      const at = openField(out, 8);
      out.view.setBigInt64(at, value);
    } else writeInteger(out, this.size, Number(value));
  }
}

/** Times, timestamps and intervals give their count of units. */
export function integerWriter(source: ChType, target: PgBaseType, { loss }: EncodeContext): CellWriter {
  const output = new IntegerOutput(target);
  const { range } = output;
  if (floatBits(source)) {
    const read = floatReader(source);
    return ({ view }, row, out) => {
      const value = read(view, row);
      if (!output.trySmall(out, value)) output.big(out, floatToInteger(value, range, loss));
    };
  }
  const { scale, least, greatest } = fixedPoint(source);
  if (source.kind === 'Int' && least === range.least && greatest === range.greatest) return sameBitsWriter(source);
  const { small, big } = countReader(source);
  return ({ view }, row, out) => {
    if (scale === 0 && output.trySmall(out, small(view, row))) return;
    output.big(out, toFixedPoint({ unscaled: big(view, row), scale }, range, loss));
  };
}

export function floatWriter(source: ChType, target: PgBaseType): CellWriter {
  if (floatBits(source) === floatBits(target)) return sameBitsWriter(source);
  const read = floatReader(source);
  if (floatBits(target) === 64) return ({ view }, row, out) => writeFloat(out, 8, read(view, row));
  if (floatBits(source)) return ({ view }, row, out) => writeFloat(out, 4, doubleToSingle(read(view, row), target));
  const { big } = countReader(source);
  let cells: DataView;
  let current = 0;
  const digits = (): string => String(big(cells, current));
  return ({ view }, row, out) => {
    cells = view;
    current = row;
    const double = read(view, row);
    writeFloat(out, 4, double === 0 ? 0 : checkFloat(nearestSingle(double, digits), target, 'double precision'));
  };
}

/** Writes a decimal as a `numeric`, whatever its size and whatever the column makes of it. */
export function decimalOutput(target: PgBaseType, loss: Loss): (out: ByteSink, number: Decimal) => void {
  const range = isFixedPoint(target) ? fixedPoint(target) : undefined;
  return (out, number) => {
    const held = range ? { unscaled: toFixedPoint(number, range, loss), scale: range.scale } : number;
    // The wire has no negative scale.
    const scale = Math.max(held.scale, 0);
    writeBigNumeric(out, rescale(held, scale).value, scale);
  };
}

/** From integers and decimals. BigInt is only for a value that needs rounding or does not fit. */
export function numericWriter(source: ChType, target: PgBaseType, { loss }: EncodeContext): CellWriter {
  const { small, big } = countReader(source);
  const scale = fractionDigits(source);
  const output = decimalOutput(target, loss);
  const { precision = Number.POSITIVE_INFINITY, scale: kept = scale } = target;
  const limit = Math.min(10 ** (precision - kept + scale), Number.MAX_SAFE_INTEGER);
  const step = 10 ** Math.max(scale - kept, 0);
  const quick: QuickWriter = (vector, row, view, at) => {
    const value = small(vector.view, row);
    return Math.abs(value) < limit && (step === 1 || value % step === 0)
      ? putSmallNumeric(view, at, value, scale)
      : DECLINED;
  };
  const careful: CellWriter = ({ view }, row, out) => output(out, { unscaled: big(view, row), scale });
  const width = widthOf(source);
  const signed = source.kind !== 'Int' || source.signed;
  const wide = width >= 8 && step === 1 && wideNumericWriter(width, signed, scale, precision - kept + scale);
  const write = quickly(quick, wide ? quickly(wide, careful) : careful);
  const shown = source.kind === 'Decimal' && source.shown;
  if (!shown || target.precision !== undefined) return write;
  return (vector, row, out) => {
    const start = out.offset + 4;
    write(vector, row, out);
    trimScale(out.view, start, shown);
  };
}
