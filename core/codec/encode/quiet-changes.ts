import type { PgBaseType } from '../../mapping/pg-types.ts';
import type { CellWriter, Loss } from '../cell.ts';
import { doesNotFit } from './rules.ts';

/** Text that an input function of PostgreSQL would change without an error. */

const OFFSET = /:\d\d(\.\d+)? ?([+-]\d|(?![AP]M|BC|AD)[A-Z])/i;
const TIME_OF_DAY = /[T ](?!0?0:00(:00(\.0*)?)?(?![:.\d]))\d\d?:\d/;
const DATE = /\d{4}-\d\d-\d\d/;
const TWO_CHARACTERS = /^(?!\\\d{3}$)../s;
const PART_OF_A_CENT = /\.\d{2}\d*[1-9]/;
/** The server would settle the order of day and month by its own `datestyle`. */
const OPEN_DATE_ORDER = /(?<![\d:./-])\d\d?([/.-])\d\d?\1\d\d/;

/** For an interval that ends at a field: the units and the clock that it can hold. */
const INTERVAL_SPELLINGS: Record<string, [units: string, clock: string]> = {
  year: ['year', '00:00:00'],
  month: ['year|mon|month', '00:00:00'],
  day: ['year|mon|month|day', '00:00:00'],
  hour: ['year|mon|month|day|hour', '\\d+:00:00'],
  minute: ['year|mon|month|day|hour|minute', '\\d+:\\d\\d:00'],
};

/** Outside a record the server is asked about these two, since it knows the currency and every spelling of an interval. */
function recordChanges({ name, sql }: PgBaseType): RegExp[] {
  if (name === 'money') return [PART_OF_A_CENT];
  const spelling = name === 'interval' && INTERVAL_SPELLINGS[sql.split(' ').at(-1)!];
  return spelling ? [new RegExp(`^(?!([+-]?\\d+ (${spelling[0]})s? ?)*([+-]?${spelling[1]})?$)`)] : [];
}

function changesOf({ name, precision = 6 }: PgBaseType): RegExp[] {
  const fineDigits = new RegExp(`\\d\\.\\d{${precision}}\\d*[1-9]`);
  const changes: Record<string, RegExp[]> = {
    interval: [fineDigits],
    timetz: [fineDigits, DATE],
    tstzrange: [fineDigits],
    tsrange: [fineDigits, OFFSET],
    daterange: [TIME_OF_DAY],
    char: [TWO_CHARACTERS],
  };
  return new Map(Object.entries(changes)).get(name.replace('multirange', 'range')) ?? [];
}

/** Adds those checks to a codec that writes text. */
export function watched(write: CellWriter, target: PgBaseType, inRecord: boolean, loss: Loss): CellWriter {
  const changes = [...changesOf(target), ...(inRecord ? recordChanges(target) : [])];
  if (changes.length === 0) return write;
  const holdsDates = target.name.endsWith('range');
  return (vector, row, out) => {
    const start = out.offset + 4;
    write(vector, row, out);
    const text = out.bytes.toString('latin1', start, out.offset);
    if (holdsDates && OPEN_DATE_ORDER.test(text)) doesNotFit('has a date that does not begin with its year', 'text');
    if (changes.some((change) => change.test(text))) loss.accept(`has more detail than ${target.sql} keeps`, 'text');
  };
}
