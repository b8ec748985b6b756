import type { SourceSpec } from '../../core/model/source-spec.ts';
import { request } from '../bridge/bridge.ts';
import { rememberPlace, useAppInfo } from '../settings/settings-store.ts';
import { attempt } from '../ui/toast.tsx';
import { defaultFile, defaultTable } from './default-targets.ts';
import { openDraft, type WorkspaceTab } from './draft-store.ts';

const JOB_FILE = /\.(sluice|sluice\.json|job\.json)$/i;

function openSource(source: SourceSpec, tab?: WorkspaceTab): void {
  const target = source.kind === 'database' ? defaultFile(source) : defaultTable(source);
  openDraft({ version: 1, source, target }, tab);
}

export function openJobFile(path: string): void {
  attempt(request('saved.open', { path }).then((spec) => openDraft(spec, 'mapping')));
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

export function openSample(): void {
  openSource({ kind: 'files', locations: [useAppInfo.getState().sample] });
}

export function openQuery(): void {
  const sample = { kind: 'files' as const, locations: [useAppInfo.getState().sample] };
  openSource({ kind: 'query', sql: 'SELECT *\nFROM sample\nLIMIT 100', tables: { sample } }, 'query');
}
