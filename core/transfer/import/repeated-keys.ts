import { quoteName } from '../../mapping/sql-names.ts';
import { SluiceError } from '../../model/errors.ts';
import type { Load } from './load.ts';
import { describePlace, type RowLedger } from './row-ledger.ts';
import { NUMBER, type Stage } from './stage.ts';

/** A key with a NULL in it equals no other. */
function keyedRows(key: string[], stage: Stage): string {
  return `${stage.rows()} staged WHERE ${key.map((name) => `${quoteName(name)} IS NOT NULL`).join(' AND ')}`;
}

/** How many keys the source repeats, and the error that tells of the first. */
export async function findRepeatedKeys(
  { session, key }: Load,
  stage: Stage,
  ledger: RowLedger,
): Promise<{ count: number; error: SluiceError } | undefined> {
  const names = key.map(quoteName).join(', ');
  const { rows } = await session.run(
    `SELECT min(${NUMBER}), max(${NUMBER}), concat_ws(', ', ${names}), count(*) OVER () FROM ${keyedRows(key, stage)} GROUP BY ${names} HAVING count(*) > 1 ORDER BY 1 LIMIT 1`,
  );
  if (!rows[0]) return undefined;
  const [first, last, value, count] = rows[0] as [string, string, string, string];
  const places = [first, last].map((number) => ledger.locate(Number(number)));
  const error = new SluiceError(
    'duplicate_key',
    `The key (${key.join(', ')}) = (${value}) is both at ${places.map((place) => describePlace(place)).join(' and at ')}.`,
    'Remove one of the rows, or choose with --keep-duplicate first or last.',
    {
      ...places[1],
      rows: places.map((place) => place.row),
      value,
      fixes: [{ kind: 'option', option: 'keep-duplicate', answers: ['first', 'last'] }],
    },
  );
  return { count: Number(count), error };
}

/** Leaves one row for each key in the stage, or stops. Gives the number removed. */
export async function settleRepeatedKeys(load: Load, stage: Stage, ledger: RowLedger): Promise<number> {
  const { session, key, target } = load;
  if (key.length === 0) return 0;
  if (!target.keepDuplicate) {
    const repeated = await findRepeatedKeys(load, stage, ledger);
    if (repeated) throw repeated.error;
    return 0;
  }
  const order = `PARTITION BY ${key.map(quoteName).join(', ')} ORDER BY ${NUMBER} ${target.keepDuplicate === 'last' ? 'DESC' : 'ASC'}`;
  const ranked = `SELECT ${NUMBER}, row_number() OVER (${order}) AS rank FROM ${keyedRows(key, stage)}`;
  return (await session.run(stage.remove(`SELECT ${NUMBER} FROM (${ranked}) ranked WHERE rank > 1`))).count;
}
