import { listClickHouseObjects } from '../../clickhouse/catalog.ts';
import type { ClickHouseLogin } from '../../engine/remote/server.ts';
import { advice, joinAdvice, option } from '../../model/advice.ts';
import type { TaskContext } from '../../model/context.ts';
import { SluiceError } from '../../model/errors.ts';
import { parseTableTarget, type SchemaLoad } from '../../model/job.ts';
import type { TableTarget } from '../../model/job-spec.ts';
import type { TableSet } from '../table-set.ts';

/** ClickHouse has no transaction for several tables, so each is published as soon as it is loaded. */
export async function clickHouseTables(
  login: ClickHouseLogin,
  { target: { resume, mode = 'create' }, check }: SchemaLoad,
  targets: Map<string, TableTarget>,
  context: TaskContext,
): Promise<TableSet> {
  const existing = new Set(resume ? (await listClickHouseObjects(login, context)).map(({ table }) => table) : []);
  const begun: string[] = [];
  return {
    order: [...targets.keys()].filter((table) => !existing.has(table)),
    member(table, pace) {
      // Without a pace, the job only asks about the table.
      if (pace) begun.push(table);
      return { target: parseTableTarget(targets.get(table)!) };
    },
    explain(error) {
      if (!(error instanceof SluiceError) || check || begun.length < 2) return error;
      const passing = mode === 'create' ? option('resume') : option('exclude-tables');
      const done = advice`ClickHouse takes tables one by one, and these are loaded: ${begun.slice(0, -1).join(', ')}. ${passing} passes over them.`;
      return new SluiceError(error.code, error.message, joinAdvice([error.hint, done]), error.details);
    },
    finish: async () => ({}),
    [Symbol.asyncDispose]: async () => {},
  };
}
