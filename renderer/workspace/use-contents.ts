import { useMemo } from 'react';
import type { Column } from '../../core/model/column.ts';
import type { PreviewRows, SourceDescription } from '../../core/model/inspection.ts';
import type { JobSpec } from '../../core/model/job.ts';
import type { PgColumn } from '../../core/model/pg-type.ts';
import { type Answer, useRequest, useSteady } from '../bridge/use-request.ts';
import { isClickHouse } from '../connections/connections-store.ts';
import { shortChType, shortPgType } from '../text/types.ts';

export const PREVIEW_ROWS = 200;

/** A source's columns and first rows. An export from PostgreSQL has `pgColumns`; all else has a `description`. */
export interface Contents {
  headings: { name: string; type: string }[];
  rows: PreviewRows;
  description?: SourceDescription;
  pgColumns?: PgColumn[];
}

function typeShown({ type, declared, text }: Column): string {
  return text && !declared ? shortPgType(text.inferred) : shortChType(declared ?? type);
}

export function useContents({ source, target }: JobSpec): Answer<Contents> {
  const isExport = source.kind === 'database' && target.kind === 'files' && !isClickHouse(source.db);
  const table = useRequest('database.preview', isExport ? { source, rows: PREVIEW_ROWS } : undefined);
  const other = useRequest('source.preview', isExport ? undefined : { source, rows: PREVIEW_ROWS });

  const value = useMemo((): Contents | undefined => {
    if (table.value) {
      const { columns, rows } = table.value;
      return {
        headings: columns.map(({ name, type }) => ({ name, type: shortPgType(type.sql) })),
        rows,
        pgColumns: columns,
      };
    }
    const headings = other.value?.description.columns.map((column) => ({ name: column.name, type: typeShown(column) }));
    return headings && other.value && { headings, ...other.value };
  }, [table.value, other.value]);
  return useSteady({ ...(isExport ? table : other), value });
}
