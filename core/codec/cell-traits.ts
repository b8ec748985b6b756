import { COLON, isDigit, MINUS, OPEN_BRACE, OPEN_BRACKET } from './ascii.ts';
import { isStandardUuid } from './identifier/codec.ts';
import { JsonScanner } from './json/scanner.ts';
import { isPrintedDouble, Numeral, POWERS_OF_TEN, SURE_DIGITS, survivesDouble } from './number/numeral.ts';
import { BooleanScanner } from './number/parse.ts';
import { TimeScanner } from './time/scanner.ts';
import { Trait } from './traits.ts';

const json = new JsonScanner();
const time = new TimeScanner();
const numeral = new Numeral();
const boolean = new BooleanScanner();

function documentTraits(bytes: Buffer, start: number, end: number): number {
  json.beyondJsonb = false;
  if (!json.over(bytes, end).isDocument(start)) return Trait.text;
  return json.beyondJsonb ? Trait.document | Trait.beyondJsonb : Trait.document;
}

/** Amounts and instants may have as many digits as a printed double, but not so many after the point. */
export const LONG_FRACTION = 10;

function numberTraits(bytes: Buffer, start: number, end: number): number {
  const traits = numeral.scan(bytes, start, end);
  if (!(traits & (Trait.fraction | Trait.exponent))) return traits;
  const isLong = numeral.scale >= LONG_FRACTION && !(traits & Trait.exponent);
  if (isLong && isPrintedDouble(numeral))
    return numeral.unscaled >= POWERS_OF_TEN[SURE_DIGITS]! ? traits | Trait.longFraction : traits;
  if (!survivesDouble(numeral)) return traits | Trait.beyondDouble;
  return isLong ? traits | Trait.spareDigit : traits;
}

/** Whether the cell has a separator where ISO dates and times have one, and no number does. */
function looksIso(bytes: Buffer, start: number, end: number): boolean {
  if (end - start < 8 || !isDigit(bytes[start]!)) return false;
  return bytes[start + 2] === COLON || (bytes[start + 4] === MINUS && bytes[start + 7] === MINUS);
}

/** The traits of a cell of unknown type. */
export function cellTraits(bytes: Buffer, start: number, end: number): number {
  if (start === end) return 0;
  if (bytes[start] === OPEN_BRACE || bytes[start] === OPEN_BRACKET) return documentTraits(bytes, start, end);
  if (isStandardUuid(bytes, start, end)) return Trait.uuid;
  if (looksIso(bytes, start, end)) return time.scan(bytes, start, end);
  const mayBeWord = !isDigit(bytes[start]!) && bytes[start] !== MINUS;
  if (mayBeWord && boolean.scan(bytes, start, end) === Trait.boolean) return Trait.boolean;
  const traits = numberTraits(bytes, start, end);
  return traits & Trait.text ? time.scan(bytes, start, end) : traits;
}

export function textTraits(text: string): number {
  const bytes = Buffer.from(text);
  return cellTraits(bytes, 0, bytes.length);
}
