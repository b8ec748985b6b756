import { quoteName } from '../../mapping/sql-names.ts';
import { SluiceError } from '../../model/errors.ts';
import { serverFieldsOf } from '../../postgres/errors.ts';
import { findCastFaults, type StagedFault } from './cast-faults.ts';
import { copyBatches, isRowError } from './copy-batches.ts';
import type { Feed } from './feed.ts';
import type { Load, Tally } from './load.ts';
import { merge } from './merge.ts';
import { settleRepeatedKeys } from './repeated-keys.ts';
import { placeError } from './row-ledger.ts';
import { Sieve } from './sift.ts';
import { NUMBER, Stage } from './stage.ts';
import { rejectStaged } from './staged-rejects.ts';
import { verifyArrival } from './verify.ts';

/** What must happen to the table before and after rows go in. */
export interface TableSteps {
  prepare(): Promise<void>;
  /** Statements that check now what COMMIT would, while a row can still be named and Cancel still works. */
  checkDeferred: string[];
}

/** Some input functions, such as those of PostGIS, hstore and tsvector, call bad text an internal or a syntax error. */
const ODD_REFUSALS = /^(XX000|42|0A)/;

function filterStatement({ destination, target }: Load, stage: Stage): string {
  return stage.remove(
    `SELECT ${NUMBER} FROM ${stage.rows()} ${quoteName(destination.name)} WHERE (\n${target.where}\n) IS NOT TRUE`,
  );
}

async function assertValidFilter(load: Load, stage: Stage): Promise<void> {
  await load.session.describe(filterStatement(load, stage)).catch((error) => {
    if (!(error instanceof SluiceError) || !error.details?.postgres) throw error;
    const hint = '--where takes a PostgreSQL condition on the columns that are loaded, under their names in the table.';
    throw new SluiceError('invalid_option', `The condition is not valid: ${error.message}`, hint, error.details);
  });
}

/**
 * Takes the staged rows to the table. The first try does each step in one statement; when a row fails
 * it, a `careful` one finds out which.
 */
async function settle(
  load: Load,
  feed: Feed,
  stage: Stage,
  { checkDeferred }: TableSteps,
  careful: boolean,
): Promise<{ tally: Tally; faults: StagedFault[] }> {
  const { session, target } = load;
  const { ledger, rejects } = feed;
  const faults: StagedFault[] = [];
  const refused = new Set<number>();
  function refuse(fault: StagedFault): void {
    if (!rejects) throw SluiceError.from(fault.error);
    rejects.assertRoom(refused.add(fault.number).size, fault.error);
    faults.push(fault);
  }

  const casts = await findCastFaults({ session, stage, ledger, limit: (rejects?.limit ?? 0) + 1 }, careful);
  for (const fault of casts.faults.flatMap(({ first }) => first).sort((a, b) => a.number - b.number)) refuse(fault);
  if (refused.size > 0) await session.script([stage.remove([...refused].join(', '))]);
  const filtered = target.where === undefined ? 0 : (await session.run(filterStatement(load, stage))).count;
  const superseded = await settleRepeatedKeys(load, stage, ledger);

  const whole = merge(load, stage, 'true');
  const merged = careful
    ? await new Sieve(load, stage, (number, error) => {
        const column = stage.fields.find(({ name }) => name === error.details?.column);
        refuse({ number, error: placeError(error, ledger.locate(number), column?.source) });
      }).run(ledger.count, checkDeferred)
    : whole.tally(await session.script([...whole.statements, ...checkDeferred]));
  return { tally: { ...merged, skipped: merged.skipped + superseded, filtered, changed: casts.changed }, faults };
}

/** COPY into a stage, then INSERT … SELECT. The table is prepared between the two, so that readers wait for less. */
export async function loadStaged(load: Load, feed: Feed, steps: TableSteps): Promise<Tally> {
  const { session, context, key, target } = load;
  const stage = new Stage(load, feed.encoder);
  await session.script(stage.create());
  if (target.where !== undefined) await assertValidFilter(load, stage);
  await copyBatches(session, stage, feed.batches(), feed.ledger);
  await verifyArrival(load, feed, stage);

  await steps.prepare();
  context.progress({ stage: 'merging' });
  const analyze = key.length > 0 ? [`ANALYZE ${stage.sql} (${key.map(quoteName).join(', ')})`] : [];
  await session.script([...analyze, 'SAVEPOINT sluice_merge']);
  const { tally, faults } = await settle(load, feed, stage, steps, false).catch(async (error) => {
    const mayBeCast = stage.fields.some(({ cast }) => cast) && ODD_REFUSALS.test(serverFieldsOf(error)?.code ?? '');
    if (!isRowError(error) && !mayBeCast) throw error;
    await session.script(['ROLLBACK TO sluice_merge']);
    return settle(load, feed, stage, steps, true);
  });
  if (faults.length > 0) await rejectStaged(load, feed, faults);
  await session.script(['RELEASE sluice_merge', ...stage.drop()]);
  return tally;
}
