import type { Block } from '../../codec/block.ts';
import { matchNames } from '../../mapping/match-columns.ts';
import { SluiceError } from '../../model/errors.ts';
import type { ImportColumn } from '../../model/plan.ts';
import type { Load } from './load.ts';

function harmOfNull({ name }: ImportColumn, { destination, target, plan }: Load): string | undefined {
  const extra = plan.columns.filter(({ match }) => match === 'extra');
  const [namesake] = matchNames([[name]], extra);
  if (namesake) return `the values of "${namesake.name}"`;
  if (target.mode === 'upsert' && target.onConflict !== 'skip') return "the table's values";
  const column = destination.existing?.columns.find((each) => each.name === name);
  return column?.hasDefault ? "the column's default" : undefined;
}

/** All files fill the same columns, so one that lacks a column gives it NULL. In an existing table that can do harm. */
export function absentColumnError({ columns, origin }: Block, load: Load): SluiceError | undefined {
  if (!load.destination.existing || load.source.description.files.length < 2) return undefined;
  const present = new Set(columns.map(({ name }) => name));
  for (const column of load.plan.columns) {
    const { name } = column.source;
    const harm = column.include && !present.has(name) && harmOfNull(column, load);
    if (!harm) continue;
    return new SluiceError(
      'column_mismatch',
      `${origin?.file} lacks the column "${name}", which other files have. NULL would take the place of ${harm}.`,
      `Import the files of each layout in a job of their own, or leave the column out with --exclude '${name}'.`,
      { file: origin?.file, column: name },
    );
  }
  return undefined;
}
