import { findClickHouse } from '../clickhouse/login.ts';
import type { Source } from '../formats/source.ts';
import type { SourceSpec } from '../model/source-spec.ts';
import type { TransferContext } from './context.ts';

/** Opens whatever a job can read from. Each kind's code is loaded only when it is needed. */
export async function openSource(spec: SourceSpec, context: TransferContext): Promise<Source> {
  switch (spec.kind) {
    case 'files':
      return (await import('../formats/open-files.ts')).openFiles(spec, context);
    case 'database': {
      const login = findClickHouse(spec.db, context.access);
      if (login) return (await import('../clickhouse/source.ts')).openClickHouseSource(login, spec, context);
      return (await import('./export/table-source.ts')).openTableSource(spec, context);
    }
  }
}

/** Lends the source to `use`, which may get on with other things while it opens, and closes it afterwards. */
export async function withSource<T>(
  spec: SourceSpec,
  context: TransferContext,
  use: (source: Promise<Source>) => Promise<T>,
): Promise<T> {
  const opening = openSource(spec, context);
  let opened: Source | undefined;
  const settled = opening.then(
    (source) => {
      opened = source;
    },
    () => {},
  );
  try {
    return await use(opening);
  } finally {
    // A job that has failed already does not wait for a slow source.
    if (opened) await opened.close?.();
    else settled.then(() => opened?.close?.()).catch(() => {});
  }
}
