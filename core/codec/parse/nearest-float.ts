import { BILLION, type Numeral } from './numeral.ts';

/** The powers of ten that a double holds exactly. */
export const POWERS_OF_TEN = Float64Array.from({ length: 23 }, (_, power) => Number(`1e${power}`));

const SPLITTER = 2 ** 27 + 1;
const NUDGE = 2 ** -40;
/** A double tells apart all numbers of this many digits, and is itself told apart by two more. */
export const SURE_DIGITS = 15;

/** `a * b - product` exactly, where `product` is their rounded product (Dekker's method). */
function productError(a: number, b: number, product: number): number {
  const aHigh = a * SPLITTER - (a * SPLITTER - a);
  const bHigh = b * SPLITTER - (b * SPLITTER - b);
  return aHigh * bHigh - product + aHigh * (b - bHigh) + (a - aHigh) * bHigh + (a - aHigh) * (b - bHigh);
}

/** Divides in twice a double's precision. The result is NaN if it lies too near a tie to be rounded surely. */
function wideQuotient(numeral: Numeral, divisor: number): number {
  numeral.split();
  const high = numeral.billions * BILLION;
  const low = productError(numeral.billions, BILLION, high) + numeral.units;
  const quotient = high / divisor;
  const back = quotient * divisor;
  const correction = (high - back - productError(quotient, divisor, back) + low) / divisor;
  const result = quotient + correction * (1 + NUDGE);
  return result === quotient + correction * (1 - NUDGE) ? result : Number.NaN;
}

function magnitude(numeral: Numeral): number {
  const { unscaled, scale } = numeral;
  if (Math.abs(scale) < POWERS_OF_TEN.length) {
    const power = POWERS_OF_TEN[Math.abs(scale)]!;
    if (unscaled <= Number.MAX_SAFE_INTEGER) return scale < 0 ? unscaled * power : unscaled / power;
    const quotient = scale >= 0 && unscaled < 1e24 ? wideQuotient(numeral, power) : Number.NaN;
    if (!Number.isNaN(quotient)) return quotient;
  }
  return Number(`${numeral.digitText()}e${-scale}`);
}

export function nearestDouble(numeral: Numeral): number {
  return numeral.negative ? -magnitude(numeral) : magnitude(numeral);
}

function significantDigits(numeral: Numeral): string {
  return numeral.digitText().replace(/^0+/, '');
}

/** Without `decimals`, the fewest digits that identify the double. */
function digitsOf(value: number, decimals?: number): string {
  return Math.abs(value)
    .toExponential(decimals)
    .replace(/\.|e.*/g, '');
}

/** Rounding twice goes wrong where the double falls just halfway between two floats; the digits settle that. */
export function nearestFloat(numeral: Numeral): number {
  const double = nearestDouble(numeral);
  const float = Math.fround(double);
  const other = 2 * double - float;
  if (float === double || !Number.isFinite(float) || Math.fround(other) !== other) return float;
  const written = significantDigits(numeral).padEnd(101, '0');
  const halfway = digitsOf(double, 100);
  if (written === halfway) return float;
  return written > halfway === Math.abs(other) > Math.abs(float) ? other : float;
}

/** Whether a double gives the number back with the digits that it was written with. */
export function survivesDouble(numeral: Numeral): boolean {
  if (numeral.unscaled === 0 || (numeral.unscaled < 10 ** SURE_DIGITS && Math.abs(numeral.scale) < 290)) return true;
  const double = nearestDouble(numeral);
  const written = significantDigits(numeral);
  if (double === 0 || !Number.isFinite(double) || written.length > SURE_DIGITS + 2) return false;
  return digitsOf(double) === written || digitsOf(double, written.length - 1) === written;
}
