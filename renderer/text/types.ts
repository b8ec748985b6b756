import { mapParts } from '../../core/model/ch-nesting.ts';
import { bareType, type ChType } from '../../core/model/ch-type.ts';
import { printChType, withBlobs } from '../../core/model/ch-type-text.ts';

/** PostgreSQL's own short names for the types whose long ones a narrow column would cut before the telling word. */
export function shortPgType(sql: string): string {
  return sql
    .replace(
      /^(time|timestamp)(\(\w+\))? with(out)? time zone/,
      (_, name, precision = '', without) => name + (without ? '' : 'tz') + precision,
    )
    .replace(/^character varying/, 'varchar');
}

function withoutWrappers(type: ChType): ChType {
  return mapParts(bareType(type), withoutWrappers);
}

/** Leaves out `Nullable` and its like at every depth. The structure spells the type in full. */
export function shortChType(type: ChType): string {
  return printChType(withBlobs(withoutWrappers(type)));
}
