import { snakeCase } from '../../core/mapping/sql-names.ts';
import type { FileTarget } from '../../core/model/file-target.ts';
import type { SourceSpec } from '../../core/model/source-spec.ts';
import { parseTableName } from '../../core/model/table-name.ts';
import type { TableTarget } from '../../core/model/table-target.ts';
import { PLAYGROUND } from '../connections/connections-store.ts';
import { useAppInfo } from '../settings/settings-store.ts';
import { baseName, folderOf, inFolder } from '../text/locations.ts';

/** A wildcard such as `*.csv` has no name of its own, so its folder gives one. */
function nameAt(location: string): string {
  const name = snakeCase(baseName(location).replace(/\..*|\{.*?\}/g, ''));
  const folder = folderOf(location);
  return name || (folder === location ? '' : nameAt(folder));
}

export function nameOfSource(source: SourceSpec): string {
  if (source.kind === 'files') return nameAt(source.locations[0]!) || 'data';
  return source.kind === 'database' && source.table ? parseTableName(source.table).name : 'query_result';
}

/** The playground, always: a file goes to a real server only when the user picks that server. */
export function defaultTable(source: SourceSpec): TableTarget {
  return { kind: 'table', db: PLAYGROUND, table: nameOfSource(source) };
}

export function usualFolder(): string {
  const { places } = useAppInfo.getState();
  return (places.find(({ name }) => name === 'Downloads') ?? places[0])?.url ?? '.';
}

export function defaultFile(source: SourceSpec): FileTarget {
  const name = nameOfSource(source).replace(/[^\p{L}\p{N}_-]+/gu, '_');
  return { kind: 'files', location: inFolder(usualFolder(), `${name}.parquet`) };
}
