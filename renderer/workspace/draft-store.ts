import { temporal } from 'zundo';
import { create } from 'zustand';
import type { JobSpec } from '../../core/model/job.ts';
import { show } from '../shell/view-store.ts';

export type WorkspaceTab = 'preview' | 'mapping' | 'metadata' | 'shape' | 'query';

interface Draft {
  /** The job being edited. Undo and redo move through its versions. */
  spec?: JobSpec;
  /** Counts the drafts opened, so that the workspace starts afresh for each. */
  serial: number;
  tab: WorkspaceTab;
  /** The jobs that were started from this draft, latest first. */
  runs: { id: string; spec: JobSpec }[];
  /** The source column that the mapping is asked to bring into view. */
  spotlight?: { column: string };
}

export const useDraft = create<Draft>()(
  temporal((): Draft => ({ serial: 0, tab: 'preview', runs: [] }), {
    partialize: ({ spec }) => ({ spec }),
    equality: (past, current) => past.spec === current.spec,
    limit: 200,
  }),
);

export function openDraft(spec: JobSpec, tab: WorkspaceTab = 'preview'): void {
  useDraft.setState(({ serial }) => ({ spec, tab, serial: serial + 1, runs: [] }), true);
  useDraft.temporal.getState().clear();
  show({ kind: 'workspace' });
}

export function showTab(tab: WorkspaceTab): void {
  useDraft.setState({ tab });
}

export function spotlightColumn(column: string): void {
  useDraft.setState({ tab: 'mapping', spotlight: { column } });
}

/** For the workspace and its parts, which exist only while there is a draft. */
export function currentSpec(): JobSpec {
  return useDraft.getState().spec as JobSpec;
}

export function useSpec(): JobSpec {
  return useDraft(({ spec }) => spec as JobSpec);
}

/** Whoever edits a saved job has seen the columns as they are now, so the ones it was saved with no longer bind. */
export function edit(change: (spec: JobSpec) => JobSpec): void {
  const { expectedColumns: _, ...spec } = change(currentSpec());
  useDraft.setState({ spec });
}

export function editSource(change: Partial<JobSpec['source']>): void {
  edit((spec) => ({ ...spec, source: { ...spec.source, ...change } as JobSpec['source'] }));
}

export function editTarget(change: Partial<JobSpec['target']>): void {
  edit((spec) => ({ ...spec, target: { ...spec.target, ...change } as JobSpec['target'] }));
}
