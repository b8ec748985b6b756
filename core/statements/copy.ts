import type { CopyStmt, RangeVar } from 'libpg-query';
import { qualifiedName, quoteName } from '../mapping/sql-names.ts';
import type { JobSpec } from '../model/job.ts';
import type { DatabaseSource } from '../model/source-spec.ts';
import { spellTableName, type TableName } from '../model/table-name.ts';
import type { TableTarget } from '../model/table-target.ts';
import { elementsOf, jobWithOptions, namesIn, type StatementJob } from './options.ts';
import { findOutside, type Statement } from './script.ts';
import type { SessionSettings } from './session-settings.ts';

export function nameOf({ schemaname, relname = '' }: RangeVar = {}): TableName {
  return { schema: schemaname, name: relname };
}

/** A load as a statement means it, before its options. Structs become text arrays and folders are flat, as documented. */
export function loadOf(location: string, target: Omit<TableTarget, 'kind'>, settings: SessionSettings): JobSpec {
  return {
    version: 1,
    source: { kind: 'files', locations: [location], recursive: false },
    target: { kind: 'table', ...target },
    mapping: { nested: 'text', timezone: settings.timezone },
    resources: settings.resources,
  };
}

function conditionOf(statement: Statement): string {
  const tokens = statement.tokens();
  return statement.text(tokens[findOutside(tokens, ['WHERE']) + 1]!.start, tokens.at(-1)!.end);
}

function queryOf(statement: Statement): string {
  const tokens = statement.tokens();
  return statement.text(tokens[2]!.start, tokens[findOutside(tokens, [')'], 2) - 1]!.end);
}

function sourceOf(statement: Statement, copy: CopyStmt): DatabaseSource {
  if (copy.query) return { kind: 'database', query: queryOf(statement) };
  const table = nameOf(copy.relation);
  if (!copy.attlist) return { kind: 'database', table: spellTableName(table) };
  // COPY leaves out the rows of tables that inherit, but not those of partitions.
  const columns = namesIn(copy.attlist).map(quoteName).join(', ');
  return { kind: 'database', query: `SELECT ${columns} FROM ONLY ${qualifiedName(table)}` };
}

function baseOf(statement: Statement, copy: CopyStmt, settings: SessionSettings): JobSpec {
  const location = copy.filename ?? '-';
  if (copy.is_from) {
    const target = {
      table: spellTableName(nameOf(copy.relation)),
      columns: copy.attlist && namesIn(copy.attlist),
      where: copy.whereClause && conditionOf(statement),
    };
    return loadOf(location, { ...target, mode: 'append' }, settings);
  }
  return {
    version: 1,
    source: sourceOf(statement, copy),
    target: { kind: 'files', location, overwrite: true },
    mapping: { timezone: settings.timezone },
    resources: settings.resources,
  };
}

export function copyJob(statement: Statement, copy: CopyStmt, settings: SessionSettings): StatementJob {
  return jobWithOptions(baseOf(statement, copy, settings), elementsOf(copy.options));
}
