/** What a job that may evolve its table does beyond planning: it measures the source, and alters the table. */

import { ByteSink } from '../../codec/byte-sink.ts';
import { limitsOf } from '../../codec/number/rules.ts';
import { valueSpeller } from '../../codec/preview.ts';
import type { Source } from '../../formats/source.ts';
import { alterStatement, describeAlterations } from '../../mapping/import/ddl.ts';
import { passagesOf } from '../../mapping/import/verbatim.ts';
import { rewritesTable, widenedFor } from '../../mapping/import/widening.ts';
import { advice, option } from '../../model/advice.ts';
import type { TaskContext } from '../../model/context.ts';
import { SluiceError } from '../../model/errors.ts';
import type { PgType } from '../../model/pg-type.ts';
import { serverFieldsOf } from '../../postgres/errors.ts';
import type { LoadContext, LoadPlan } from './plan.ts';
import { limitWhileReading, openEncoder } from './rows.ts';

/** Reads the whole source, so that one new plan does for all its values. Gives, by the table's names, the types that must be wider. */
export async function measureColumns(
  plan: LoadPlan,
  source: Source,
  context: TaskContext,
): Promise<Map<string, PgType>> {
  context.progress({ stage: 'surveying', rows: 0, bytes: 0, detail: undefined });
  const lenient = { ...plan, mapping: { ...plan.mapping, ignoreExtra: true } };
  const encoder = await openEncoder(lenient, {
    numbered: false,
    only: ({ added, fit }) => !added && fit !== 'not-possible',
  });
  const bySource = new Map(encoder.columns.map((column) => [column.planned.source.name, column]));
  const wider = new Map<string, PgType>();
  const discarded = new ByteSink();
  const { rejects, maxRejects } = plan.target;
  let rows = 0;
  for await (const block of source.blocks({
    ...passagesOf(plan.columns),
    columns: [...bySource.keys()],
    maxRejects: rejects ? limitWhileReading(maxRejects) : undefined,
  })) {
    context.signal.throwIfAborted();
    rows += block.rows;
    context.progress({ rows });
    if (block.rows === 0) continue;
    const places = new Map(block.columns.map(({ name }, place) => [name, place]));
    discarded.offset = 0;
    encoder.encode(block, discarded, (faults, row) => {
      for (const { details: { column = '', fitting, problem } = {} } of faults) {
        const [planned, place] = [bySource.get(column), places.get(column)];
        if (!planned || place === undefined || typeof fitting !== 'string') continue;
        // A report has only the start of a long value.
        const value = valueSpeller(block.columns[place]!.type)(block.vectors[place]!, row) ?? '';
        const type = widenedFor(wider.get(planned.name) ?? planned.type, value, { fitting, problem: String(problem) });
        if (type) wider.set(planned.name, type);
      }
    });
  }
  return wider;
}

/** The table must be locked. One statement does it all, so that the table is rewritten once at most. */
export async function alterTable(
  { table, alterations = [] }: LoadPlan,
  { session, log, progress, notes }: LoadContext,
): Promise<void> {
  const rewrites = describeAlterations(table.sql, alterations).some((each) => each.rewrites);
  const detail = `${table.name} is being ${rewrites ? 'rewritten' : 'altered'}, and its readers will wait until the job ends.`;
  log({ level: rewrites ? 'warn' : 'info', origin: 'job', message: detail });
  progress({ detail });
  // A serial's sequence keeps its own type, and would be used up by the first value beyond that.
  const sequences = table.existing!.sequences.flatMap(({ column, sequence, bound }) => {
    const { type, from } = alterations.find((each) => each.column === column) ?? {};
    const isAtLimit =
      from?.kind === 'base' && rewritesTable(from) && from.sql !== 'bigint' && limitsOf(from).includes(BigInt(bound));
    return isAtLimit ? `ALTER SEQUENCE ${sequence} AS ${type!.sql === 'integer' ? 'integer' : 'bigint'}` : [];
  });
  notes.push(...sequences.map((statement) => `Ran: ${statement};`));
  await session.script([alterStatement(table.sql, alterations), ...sequences]).catch((error: unknown) => {
    if (!(error instanceof SluiceError) || !/^(0A|2[2B]|42|54)/.test(serverFieldsOf(error)?.code ?? '')) throw error;
    throw new SluiceError(
      error.code === 'permission_denied' ? error.code : 'unsupported',
      `${table.name} cannot be altered to take the source: ${error.message}`,
      advice`The table is as it was. ${option('evolve')} takes the table's owner, and cannot change a column that a view, a partition key or an identity depends on. Alter the table yourself.`,
      { query: error.details?.query },
    );
  });
}
