/** The readings that a value's spelling calls for. They are offered, and never applied unasked. */

import type { Column } from '../model/column.ts';
import type { ErrorDetails, Fix } from '../model/errors.ts';
import { readingFix } from '../model/option-spelling.ts';
import { EPOCHS } from '../model/read-as.ts';
import { splitAmount, splitPercentage } from './number/amount.ts';
import type { ValueFault } from './rules.ts';
import { MISSING_VALUE } from './validator.ts';

const EXCEL_TEXT = /^="((?:[^"]|"")*)"$/;

const BOOLEAN_PAIRS = ['ja/nein', 'wahr/falsch', 'oui/non', 'vrai/faux', 'sí/no', 'verdadero/falso', 'sim/não'];
/** As Oracle prints dates and timestamps. */
const SHORT_DATE = /^\d\d-[a-z]{3}-(\d\d|\d{4})(?: \d\d([.:])\d\d\2\d\d(\.\d+)?( [ap]m)?( [-+]\d\d:\d\d)?)?$/i;

/** Of the family of a target's type, on either side. */
const NUMBERS = ['integer', 'float', 'numeric', 'number'];
const MOMENTS = ['date', 'timestamp'];

export interface Offer {
  reading: string;
  /** What the values seem to be, in words that follow "look like". */
  looks: string;
  /** The families that would then take them, if not all. */
  families?: string[];
  /** The number within, whose separators are evidence of the decimal mark. */
  numeral?: string;
  currency?: string;
}

function patternOf(text: string): string | undefined {
  const [, year, mark, fraction, half, offset] = SHORT_DATE.exec(text) ?? [];
  if (!year) return undefined;
  const clock = mark ? ` ${[half ? 'HH' : 'HH24', 'MI', 'SS'].join(mark)}` : '';
  return `DD-MON-${'Y'.repeat(year.length)}${clock}${fraction ? '.FF' : ''}${half ? ' AM' : ''}${offset ? ' OF' : ''}`;
}

/** For a text that no type reads as it is. */
export function offerFor(text: string): Offer | undefined {
  const amount = splitAmount(text);
  if (amount) return { reading: 'money', looks: 'amounts of money', families: NUMBERS, ...amount };
  const percentage = splitPercentage(text);
  if (percentage) return { reading: 'percent', looks: 'percentages', families: NUMBERS, ...percentage };
  if (EXCEL_TEXT.test(text)) return { reading: 'excel-text', looks: "a spreadsheet's formulas for text" };
  const pattern = patternOf(text);
  if (pattern) return { reading: `date:${pattern}`, looks: 'dates', families: MOMENTS };
  const word = text.trim().toLowerCase();
  const pair = word === 'no' ? undefined : BOOLEAN_PAIRS.find((each) => each.split('/').includes(word));
  return pair ? { reading: `boolean:${pair}`, looks: 'booleans', families: ['bool', 'number'] } : undefined;
}

/** The unit that puts a count near the present. */
function unitOf(text: string): string | undefined {
  const digits = /^-?(\d+)(?:[.,]\d+)?$/.exec(text)?.[1]?.length ?? 0;
  if (digits === 5) return 'excel-date';
  if (digits === 8) return 'date:YYYYMMDD';
  return digits === 14 && /^(19|20)/.test(text) ? 'date:YYYYMMDDHH24MISS' : EPOCHS[Math.floor((digits - 9) / 3)];
}

function readingFor(value: string, family: string): string | undefined {
  const text = value.trim();
  if (MISSING_VALUE.test(text)) return `null:${value}`;
  const offer = offerFor(value);
  // A number column takes an amount unasked, so the fault is another.
  if (offer && offer.reading !== 'money' && (offer.families?.includes(family) ?? true)) return offer.reading;
  if (MOMENTS.includes(family)) return unitOf(text);
  return text !== value && ['text', 'string', 'enum'].includes(family) ? 'trim' : undefined;
}

/** The reading under which a file's value, which a type of this family has refused, may go in. */
export function readingFixes(
  { code }: ValueFault,
  column: Column,
  family: string,
  { file, value }: ErrorDetails,
): Fix[] {
  const isOfValue = code === 'value_does_not_fit' || code === 'value_would_change';
  const isAsWritten = file !== undefined && !column.pgType && !column.text?.fixed;
  const reading = isOfValue && isAsWritten && value !== undefined && readingFor(value, family);
  return reading ? [readingFix(column.name, [reading])] : [];
}
