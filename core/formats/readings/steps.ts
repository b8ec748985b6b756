/** What each reading does to one value. It gives the plain spelling, which every target's own rules then judge. */

import { hasAt, isDigit, LETTER_T, LETTER_Z, MINUS, POINT, QUOTE, ZERO } from '../../codec/ascii.ts';
import { ByteSink } from '../../codec/byte-sink.ts';
import { StringCell } from '../../codec/cell-writer.ts';
import { conversionContext } from '../../codec/convert-blocks.ts';
import { AmountReader, LAKHS, splitAmount, splitPercentage } from '../../codec/number/amount.ts';
import { type Numeral, nearestDouble } from '../../codec/number/numeral.ts';
import { NumberReader } from '../../codec/number/parse.ts';
import { printAscii } from '../../codec/printer.ts';
import type { ReadingCounter } from '../../codec/readings.ts';
import { doesNotFit, ValueFault } from '../../codec/rules.ts';
import { Shapes } from '../../codec/shapes.ts';
import { printClock, printDate } from '../../codec/time/print.ts';
import { SECONDS_PER_DAY } from '../../codec/time/rules.ts';
import { Trait } from '../../codec/traits.ts';
import { BLANK_AS_NULL, TRIMMED } from '../../codec/validator.ts';
import { parsePgType } from '../../mapping/pg-types.ts';
import { bareType } from '../../model/ch-type.ts';
import type { Column } from '../../model/column.ts';
import { BadOptionText } from '../../model/option-values.ts';
import type { PgBaseType } from '../../model/pg-type.ts';
import type { NamedReading, ReadingName } from '../../model/read-as.ts';
import { spelledNull } from '../text/source.ts';
import { dateText, isBetweenMilliseconds } from '../xlsx/dates.ts';
import { Cell } from './cell.ts';
import { compileDatePattern } from './date-pattern.ts';

/**
 * Appends the plain spelling, or else leaves the value in the cell for the next step. Gives false for NULL, and throws a
 * ValueFault.
 */
export type CellReader = (cell: Cell, out: ByteSink) => boolean;

export interface ReadingStep {
  /** The PostgreSQL type of what it gives. Without one the values still show their own. */
  type?: string;
  /** For one read. */
  start(readings: ReadingCounter): CellReader;
}

/** What it gives is valid until its next call. */
type NumeralReader = (cell: Cell) => Numeral | undefined;

const NUMERIC = parsePgType('numeric') as PgBaseType;
const EQUALS = 0x3d;

function hasDigit({ bytes, start, end }: Cell): boolean {
  for (let at = start; at < end; at++) if (isDigit(bytes[at]!)) return true;
  return false;
}

/** Reads a number as a `numeric` column would, with the source's decimal mark. Gives undefined for any other text. */
function numeralReader(column: Column, readings: ReadingCounter): NumeralReader {
  const row = new StringCell();
  const context = { ...conversionContext(column), readings };
  const [ofText, ofNumber] = [column.text && { ...column.text, json: false }, undefined].map(
    (typing) => new NumberReader(NUMERIC, { ...context, typing }, 0, false),
  );
  return (cell) => {
    if (!hasDigit(cell)) return undefined;
    const number = cell.isNumber ? ofNumber! : ofText!;
    try {
      number.read(row.over(cell.bytes, cell.start, cell.end), 0);
    } catch (fault) {
      if (fault instanceof ValueFault && !fault.fix) return undefined;
      throw fault;
    }
    return number;
  };
}

/** With no exponent and no leading zeros, and with its point `shift` places further to the left. */
function printNumeral(out: ByteSink, numeral: Numeral, shift: number): void {
  const { count, scale } = numeral;
  const digits = numeral.digits();
  const point = count - scale - shift;
  const end = count + Math.max(-scale, 0);
  let first = 0;
  while (first < point - 1 && (first >= count || digits[first] === ZERO)) first++;
  first = Math.min(first, point - 1);
  out.reserve(end - first + 2);
  const { bytes } = out;
  let to = out.offset;
  if (numeral.negative && numeral.unscaled !== 0) bytes[to++] = MINUS;
  for (let at = first; at < end; at++) {
    if (at === point) bytes[to++] = POINT;
    bytes[to++] = at >= 0 && at < count ? digits[at]! : ZERO;
  }
  out.offset = to;
}

/** A step that gives a type. Spaces around a value mean nothing to it, and a blank one is NULL. */
function typed(type: string, start: (readings: ReadingCounter) => (cell: Cell, out: ByteSink) => void): ReadingStep {
  return {
    type,
    start(readings) {
      const print = start(readings);
      return (cell, out) => {
        cell.trim();
        const isBlank = cell.size === 0;
        if (isBlank) readings.add(BLANK_AS_NULL);
        else print(cell, out);
        return !isBlank;
      };
    },
  };
}

/** Of the amount that was found last. */
function numeralOf({ numeral }: AmountReader, into: Cell): Cell {
  return into.over(numeral, 0, numeral.offset);
}

/** How an accounting format shows zero: `$ -`. */
function withZeroForDash(text: string): string {
  return /\d/.test(text) ? text : text.replace(/[-–]/, ' 0 ');
}

function money(column: Column): ReadingStep {
  return typed('numeric', (readings) => {
    const [readNumeral, numeral] = [numeralReader(column, readings), new Cell()];
    const amounts = new AmountReader(
      column.text,
      (text) =>
        splitAmount(withZeroForDash(text)) ?? {
          numeral: LAKHS.test(text) ? text.replaceAll(',', '') : text,
          how: 'read as an amount of money',
        },
    );
    return (cell, out) => {
      amounts.find(cell.bytes, cell.start, cell.end);
      numeral.isNumber = cell.isNumber;
      printNumeral(out, readNumeral(numeralOf(amounts, numeral)) ?? doesNotFit('is not an amount of money'), 0);
      amounts.count(readings);
      if (!hasDigit(cell)) readings.add('with a dash for their digits, read as zero');
    };
  });
}

/** A number without the sign is refused, since it may be the fraction already. */
function percent(column: Column): ReadingStep {
  return typed('numeric', (readings) => {
    const [readNumeral, numeral] = [numeralReader(column, readings), new Cell()];
    const percentages = new AmountReader(column.text, splitPercentage);
    return ({ bytes, start, end }, out) => {
      percentages.find(bytes, start, end);
      printNumeral(
        out,
        readNumeral(numeralOf(percentages, numeral)) ?? doesNotFit('is not a percentage, such as 15%'),
        2,
      );
      readings.add('read as a percentage, and divided by 100');
    };
  });
}

/** Of the years 1 to 9999. A count beyond them is in another unit. */
const [FIRST_SECOND, END_OF_SECONDS] = [-62_135_596_800, 253_402_300_800];

/** A second is `10^places` of the unit. */
function epoch(unit: string, places: number): (column: Column) => ReadingStep {
  const how = `read as ${unit} since 1970`;
  return (column) =>
    typed('timestamptz', (readings) => {
      const readNumeral = numeralReader(column, readings);
      return (cell, out) => {
        const numeral = readNumeral(cell) ?? doesNotFit(`is not a number of ${unit}`);
        const { count, negative } = numeral;
        const digits = numeral.digits();
        const point = count - numeral.scale - places;
        let whole = 0;
        for (let at = 0; at < point; at++) whole = whole * 10 + (at < count ? digits[at]! - ZERO : 0);
        let last = count - 1;
        while (last >= 0 && digits[last] === ZERO) last--;
        const hasFraction = last >= Math.max(point, 0);
        // Before 1970 the fraction counts on from the second before.
        const seconds = negative ? 0 - whole - Number(hasFraction) : whole;
        if (seconds < FIRST_SECOND || seconds >= END_OF_SECONDS)
          doesNotFit(`is outside the years 1 to 9999 as ${unit} since 1970`);
        readings.add(how);
        const days = Math.floor(seconds / SECONDS_PER_DAY);
        printDate(out, days);
        out.byte(LETTER_T);
        printClock(out, seconds - days * SECONDS_PER_DAY, 0, 0);
        if (hasFraction) out.byte(POINT);
        for (let at = point; hasFraction && at <= last; at++) {
          const digit = at < 0 ? 0 : digits[at]! - ZERO;
          out.byte(ZERO + (negative ? (at === last ? 10 : 9) - digit : digit));
        }
        out.byte(LETTER_Z);
      };
    });
}

const FRACTIONS = Trait.fraction | Trait.exponent | Trait.onePoint | Trait.oneComma;

function excelDate(column: Column, system = '1900'): ReadingStep {
  if (system !== '1900' && system !== '1904') throw new BadOptionText('counts from 1900 or from 1904');
  const { text: typing, type } = column;
  const hasTimes = typing ? ((typing.traits ?? 0) & FRACTIONS) !== 0 : bareType(type).kind !== 'Int';
  const how = `read as a spreadsheet's days since ${system}`;
  return typed(hasTimes ? 'timestamp' : 'date', (readings) => {
    const readNumeral = numeralReader(column, readings);
    return (cell, out) => {
      const numeral = readNumeral(cell);
      const days = numeral ? nearestDouble(numeral) : Number.NaN;
      const value = days >= 0 ? dateText(days, 'date', system === '1904') : undefined;
      // A spreadsheet has a day zero and a 29 February 1900, and the calendar has neither.
      if (!value || !/^\d{4}-/.test(value) || value.startsWith('1900-02-29')) doesNotFit("is not a spreadsheet's date");
      if (!hasTimes && !Number.isInteger(days))
        throw new ValueFault('ambiguous', 'has a time of day, and the first values have none');
      readings.add(how);
      if (isBetweenMilliseconds(days)) readings.add('read to the nearest millisecond, as a spreadsheet shows them');
      printAscii(out, value);
    };
  });
}

function boolean(_: Column, pair = ''): ReadingStep {
  const words = pair.split(pair.includes('/') ? '/' : ',').map((word) => word.trim());
  const folded = (word: string): string => word.normalize().toLowerCase();
  const known = words.map(folded);
  if (words.length !== 2 || known[0] === known[1] || !words[0])
    throw new BadOptionText('takes the word for true and the word for false, as in boolean:ja/nein');
  const hows = words.map((word, at) => `spelled "${word}", read as ${at === 0}`);
  return {
    type: 'boolean',
    start(readings) {
      const spellings = new Shapes((text) => known.indexOf(folded(text)), true);
      return (cell, out) => {
        cell.trim();
        const at = spellings.read(cell.bytes, cell.start, cell.end);
        if (at < 0 && cell.size > 0) doesNotFit(`is neither "${words[0]}" nor "${words[1]}"`);
        readings.add(hows[at] ?? BLANK_AS_NULL);
        if (at >= 0) printAscii(out, at === 0 ? 'true' : 'false');
        return at >= 0;
      };
    },
  };
}

function trim(readings: ReadingCounter): CellReader {
  return (cell) => {
    const { size } = cell;
    cell.trim();
    if (cell.size < size) readings.add(TRIMMED);
    return true;
  };
}

/** `="02134"`, within which a quote is doubled. */
function excelText(readings: ReadingCounter): CellReader {
  const inner = new ByteSink(64);
  return (cell) => {
    const { bytes, start, end } = cell;
    if (start === end || bytes[start] !== EQUALS) return true;
    let isSound = cell.size >= 3 && bytes[start + 1] === QUOTE && bytes[end - 1] === QUOTE;
    inner.offset = 0;
    for (let at = start + 2; isSound && at < end - 1; at++) {
      if (bytes[at] === QUOTE) isSound = ++at < end - 1 && bytes[at] === QUOTE;
      inner.byte(bytes[at]!);
    }
    if (!isSound) doesNotFit('is a formula other than ="text"');
    cell.over(inner, 0, inner.offset);
    readings.add('read without the ="…" around them');
    return true;
  };
}

function nullWord(_: Column, word = ''): ReadingStep {
  const [how, spelling] = [spelledNull(word), Buffer.from(word)];
  // A preview shows bytes that are not UTF-8 as this character, so it stands for any of them.
  const isWord = word.includes('\ufffd')
    ? (cell: Cell): boolean => cell.text() === word
    : ({ bytes, start, size }: Cell): boolean => size === spelling.length && hasAt(bytes, start, spelling);
  return {
    start: (readings) => (cell) => {
      if (!isWord(cell)) return true;
      readings.add(how);
      return false;
    },
  };
}

const STEPS: Record<ReadingName, (column: Column, argument?: string) => ReadingStep> = {
  trim: () => ({ start: trim }),
  'excel-text': () => ({ start: excelText, type: 'text' }),
  null: nullWord,
  money,
  percent,
  'epoch-s': epoch('seconds', 0),
  'epoch-ms': epoch('milliseconds', 3),
  'epoch-us': epoch('microseconds', 6),
  'epoch-ns': epoch('nanoseconds', 9),
  'excel-date': excelDate,
  date(_, pattern = '') {
    const { type, start } = compileDatePattern(pattern);
    return typed(type, start);
  },
  boolean,
  plain: () => ({ start: () => () => true }),
};

/** Throws `BadOptionText` for an argument that the reading cannot take. */
export function stepOf({ name, argument }: NamedReading, column: Column): ReadingStep {
  return STEPS[name](column, argument);
}
