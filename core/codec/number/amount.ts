import type { TextTyping } from '../../model/column.ts';
import { MINUS, ZERO } from '../ascii.ts';
import { ByteSink } from '../byte-sink.ts';
import type { ReadingCounter } from '../readings.ts';
import { ValueFault } from '../rules.ts';
import { Shapes } from '../shapes.ts';
import { Trait } from '../traits.ts';
import { eitherSeparator } from '../validator.ts';

/** An amount of money or a percentage, taken apart. */
export interface Amount {
  /** With its minus in front, and its separators as they were written. */
  numeral: string;
  currency?: string;
}

export const LONGEST_AMOUNT = 100;
/** Indian digit groups, in which a comma cannot be the decimal mark. */
export const LAKHS = /^\d\d?(,\d\d)+,\d{3}(\.\d+)?$/;

/** Letters that name a country. Others may be a multiple, as in `5 M€` and `10 K$`. */
const NATIONAL = String.raw`(?:USD?|U|AUD?|A|CA[DN]?|C|NZ|HK|SG?|RD?|MX|NT?|AR|CLP?|COL?|EC|J|TT|BZ)\$|(?:CN|JP)¥|(?:E|GB)£`;
/** Cents and mills are no currency, but a part of one. */
const UNIT = String.raw`${NATIONAL}|(?![¢￠₥₰])\p{Sc}|[A-Z]{3}|kr\.?|zł|Kč|Fr\.|Rs\.?|円|元`;
const DIGITS = String.raw`[.,]?\d(?:[\d.,'’ ]*\d)?`;
const AMOUNT = new RegExp(`^([-+( ]*)(${UNIT})?([-+( ]*)(${DIGITS})([-) ]*)(${UNIT})?([-) ]*)$`, 'u');
const ONE_SEPARATOR = /^-?\d{1,3}([.,])\d{3}$/;
const PERCENTAGE = new RegExp(`^([-+( ]*)(${DIGITS})([-) ]*)[%％]([-) ]*)$`);
/** By the signs before and after the digits. Any others contradict themselves. */
const SIGNS = new Map([
  ['0', ''],
  ['+0', ''],
  ['-0', '-'],
  ['0-', '-'],
  ['(0)', '-'],
]);

let currencyCodes: Set<string> | undefined;

function withPlainSigns(text: string): string {
  return text.length > LONGEST_AMOUNT ? '' : text.replace(/\s+/g, ' ').replaceAll('−', '-');
}

function signed(before: string, digits: string, after: string): string | undefined {
  const sign = SIGNS.get(`${before}0${after}`.replaceAll(' ', ''));
  return sign === undefined ? undefined : sign + (LAKHS.test(digits) ? digits.replaceAll(',', '') : digits);
}

/** `PHP7` and `TOP10` are words, though they begin with the code of a currency. */
function isCurrency(unit: string, text: string): boolean {
  if (!/^[A-Z]{3}$/.test(unit)) return true;
  currencyCodes ??= new Set(Intl.supportedValuesOf('currency'));
  return currencyCodes.has(unit) && /[ .,]/.test(text.trim());
}

/** Undefined unless the text has a currency, brackets or a minus at its end. The caller judges the numeral. */
export function splitAmount(text: string): Amount | undefined {
  const plain = withPlainSigns(text);
  const match = AMOUNT.exec(plain);
  if (!match) return undefined;
  const [, first, before, second, digits, third, after, last] = match;
  const [currency, closing] = [before ?? after, third! + last!];
  const numeral = signed(first! + second!, digits!, closing);
  const isAmount = currency ? !(before && after) && isCurrency(currency, plain) : closing.trim() !== '';
  return numeral !== undefined && isAmount ? { numeral, currency } : undefined;
}

export function splitPercentage(text: string): Amount | undefined {
  const [, before, digits, between, after] = PERCENTAGE.exec(withPlainSigns(text)) ?? [];
  const numeral = digits && signed(before!, digits, between! + after!);
  return numeral ? { numeral } : undefined;
}

interface AmountShape {
  numeral: Buffer;
  currency: string | undefined;
  how: string;
  mayBeThousands: boolean;
}

/**
 * Money seldom has three decimals, so `$1.234` is a fraction only by the user's word or by its own column's values.
 * A rating of `4.5` beside it proves nothing.
 */
function mayBeThousands({ numeral, currency }: Amount, typing: TextTyping | undefined): boolean {
  const { decimalMark, guessed, traits = 0 } = typing ?? {};
  const isSure = decimalMark && (!guessed?.includes('decimalMark') || traits & (Trait.byPoint | Trait.byComma));
  return Boolean(currency) && !isSure && ONE_SEPARATOR.exec(numeral)?.[1] === (decimalMark ?? '.');
}

const NEGATIVE = 'in brackets or with a minus at the end, read as negative';

/** Takes one column's amounts apart. */
export class AmountReader {
  /** That of the amount last found. */
  readonly numeral = new ByteSink(64);
  private found: AmountShape | undefined;
  private readonly shapes: Shapes<AmountShape | undefined>;

  /** `split` must not tell digits apart. It may say `how` an amount is to be counted. */
  constructor(typing: TextTyping | undefined, split: (text: string) => (Amount & { how?: string }) | undefined) {
    this.shapes = new Shapes((shape) => {
      const amount = split(shape);
      if (!amount) return undefined;
      const { numeral, currency, how = currency ? `read as an amount of money in ${currency}` : NEGATIVE } = amount;
      return { numeral: Buffer.from(numeral), currency, how, mayBeThousands: mayBeThousands(amount, typing) };
    });
  }

  /** Whether the cell is an amount. The caller judges its numeral, and then has it counted. */
  find(bytes: Buffer, start: number, end: number): boolean {
    this.found = this.shapes.read(bytes, start, end);
    this.numeral.offset = 0;
    if (this.found) this.shapes.print(this.numeral, this.found.numeral);
    return this.found !== undefined;
  }

  /** Numbers keep no currency, so a column's must all have the same one, or none. */
  count(readings: ReadingCounter): void {
    const { currency, how, mayBeThousands } = this.found!;
    const { bytes } = this.numeral;
    if (mayBeThousands && bytes[bytes[0] === MINUS ? 1 : 0] !== ZERO) throw eitherSeparator();
    readings.currency ??= currency;
    if (currency && currency !== readings.currency)
      throw new ValueFault(
        'ambiguous',
        `is in ${currency}, and the column has another currency, ${readings.currency}`,
        'text',
      );
    readings.add(how);
  }
}
