import { PLAYGROUND } from '../../core/model/connection.ts';
import type { JobSpec } from '../../core/model/job.ts';
import type { FileSource, SourceSpec } from '../../core/model/source-spec.ts';
import { exportSchema } from '../batch/schema-export-dialog.tsx';
import { request } from '../bridge/bridge.ts';
import { rememberPlace, useAppInfo } from '../settings/settings-store.ts';
import { attempt } from '../ui/toast.tsx';
import { defaultFile, defaultTable } from './default-targets.ts';
import { openDraft, type WorkspaceTab } from './draft-store.ts';

const JOB_FILE = /\.sluice$/i;

function openSource(source: SourceSpec, tab?: WorkspaceTab): void {
  const target = source.kind === 'database' ? defaultFile(source) : defaultTable(source);
  openDraft({ version: 1, source, target }, tab);
}

/** Opening never runs it. A whole schema has no one mapping, so it gets its dialog instead of the workspace. */
export function openJob({ check: _, ...spec }: JobSpec): void {
  const { source, target } = spec;
  if (source.kind === 'database' && source.schema !== undefined && target.kind === 'files')
    exportSchema(source, target);
  else openDraft(spec, 'mapping');
}

export function openJobFile(path: string): void {
  attempt(request('saved.open', { path }).then(openJob));
}

export function openFiles(locations: string[], connection?: string): void {
  const [first] = locations;
  if (first === undefined) return;
  if (locations.length === 1) rememberPlace(first);
  if (JOB_FILE.test(first)) openJobFile(first);
  else openSource({ kind: 'files', locations, connection });
}

export function openTable(db: string | undefined, table: string): void {
  openSource({ kind: 'database', db, table });
}

function sampleSource(): FileSource {
  return { kind: 'files', locations: [useAppInfo.getState().sample] };
}

export function openSample(): void {
  const source = sampleSource();
  openDraft({ version: 1, source, target: { ...defaultTable(source), db: PLAYGROUND } });
}

export function openQuery(): void {
  openSource({ kind: 'query', sql: 'SELECT *\nFROM sample\nLIMIT 100', tables: { sample: sampleSource() } }, 'query');
}
