import { DECLINED, type QuickWriter } from '../encode/quick.ts';
import { MICROS_PER_SECOND, PG_EPOCH_DAYS, SECONDS_PER_DAY } from '../wire/calendar.ts';
import { setTicks } from '../wire/integers.ts';
import type { Gate } from './gate.ts';
import { isMarked, STRING_MARK } from './json-cell.ts';
import { Moment } from './moment.ts';
import { Trait } from './traits.ts';

export function quickDate(gate: Gate): QuickWriter {
  const moment = new Moment();
  const mark = gate.markNeeded(STRING_MARK);
  return ({ bytes, starts, ends }, row, view, at) => {
    const start = starts[row]! | 0;
    if (moment.scanIso(bytes, start, ends[row]! | 0) !== Trait.date || !isMarked(bytes, start, mark)) return DECLINED;
    view.setInt32(at, 4);
    view.setInt32(at + 4, moment.days - PG_EPOCH_DAYS);
    return at + 8;
  };
}

/**
 * Takes ISO timestamps that need neither a time zone's rules nor rounding. `step` is the microseconds
 * between the values that the column holds.
 */
export function quickTimestamp(zoned: boolean, inUtc: boolean, step: number, gate: Gate): QuickWriter {
  const moment = new Moment();
  const mark = gate.markNeeded(STRING_MARK);
  const spellings = inUtc ? [Trait.zoned, Trait.timestamp] : [zoned ? Trait.zoned : Trait.timestamp];
  const taken = spellings.reduce((all: number, trait) => (gate.passes(trait, STRING_MARK) ? all | trait : all), 0);
  return ({ bytes, starts, ends }, row, view, at) => {
    const start = starts[row]! | 0;
    if (!(moment.scanIso(bytes, start, ends[row]! | 0) & taken) || !isMarked(bytes, start, mark)) return DECLINED;
    const { days, seconds, micros, offset } = moment;
    if ((offset !== 0 && !zoned) || (step !== 1 && micros % step !== 0)) return DECLINED;
    view.setInt32(at, 8);
    setTicks(view, at + 4, (days - PG_EPOCH_DAYS) * SECONDS_PER_DAY + seconds - offset, micros, MICROS_PER_SECOND);
    return at + 12;
  };
}
