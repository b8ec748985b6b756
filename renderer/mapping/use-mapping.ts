import { useMemo } from 'react';
import { reportOf } from '../../core/model/errors.ts';
import { resolveFormat } from '../../core/model/formats.ts';
import type { JobSpec } from '../../core/model/job.ts';
import { type PgRelation, type ServerFacts, USUAL_SERVER } from '../../core/model/pg-type.ts';
import { type Answer, useRequest, useSteady } from '../bridge/use-request.ts';
import { isClickHouse } from '../connections/connections-store.ts';
import type { Contents } from '../workspace/use-contents.ts';
import { conversionMapping, exportMapping } from './export-mapping.ts';
import { importMapping } from './import-mapping.ts';
import type { Mapping } from './mapping.ts';

function mappingOf(
  { target, mapping }: JobSpec,
  contents: Contents,
  server: ServerFacts,
  found: PgRelation | null,
): Mapping | undefined {
  const { description, pgColumns } = contents;
  if (target.kind === 'files') {
    const format = resolveFormat(target.format, target.location).name;
    if (pgColumns) return exportMapping({ columns: pgColumns, format, structure: target.structure, mapping });
  }
  if (!description) return undefined;
  if (target.kind === 'files') return conversionMapping(description.columns, contents, target.structure, mapping);
  if (isClickHouse(target.db)) return conversionMapping(description.columns, contents, undefined, mapping);
  return importMapping({ source: description, target, mapping, server }, found, contents);
}

/** Plans the job in the window, as the worker will. Until the database has answered, the plan claims no problems. */
export function useMapping(spec: JobSpec, contents: Contents | undefined): Answer<Mapping> {
  const { target } = spec;
  const place =
    target.kind === 'table' && target.db && !isClickHouse(target.db)
      ? { db: target.db, table: target.table }
      : undefined;
  const facts = useRequest('database.facts', place && { db: place.db });
  const table = useSteady(useRequest('database.table', place));
  const loading = facts.loading || table.loading;
  const error = facts.error ?? table.error;
  const isKnown = place !== undefined || target.kind === 'files';

  return useMemo(() => {
    try {
      const mapping = contents && mappingOf(spec, contents, facts.value ?? USUAL_SERVER, table.value ?? null);
      return {
        value: mapping && (loading || error || !isKnown) ? { ...mapping, problems: [] } : mapping,
        loading,
        error,
      };
    } catch (thrown) {
      return { error: reportOf(thrown), loading };
    }
  }, [spec, contents, facts.value, table.value, loading, error, isKnown]);
}
