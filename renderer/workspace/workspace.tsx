import { Redo2, RotateCw, Undo2 } from 'lucide-react';
import { type ReactNode, type RefObject, useEffect, useMemo, useRef } from 'react';
import { useStore } from 'zustand';
import { ChartTab } from '../charts/chart-tab.tsx';
import { useCommand } from '../commands/registry.ts';
import { DestinationBar } from '../destination/destination-bar.tsx';
import { versionsWhenRead } from '../grid/use-file-change.ts';
import { MappingTab } from '../mapping/mapping-tab.tsx';
import { useSavedMapping } from '../mapping/saved-changes.tsx';
import { useMapping } from '../mapping/use-mapping.ts';
import { MetadataTab } from '../metadata/metadata-tab.tsx';
import { PreviewTab } from '../preview/preview-tab.tsx';
import { QueryTab } from '../query/query-tab.tsx';
import { ShapeTab } from '../query/shape-tab.tsx';
import { IconButton } from '../ui/button.tsx';
import { Tag } from '../ui/states.tsx';
import { type Tab, Tabs } from '../ui/tabs.tsx';
import { useAbsentColumns } from './absent-columns.ts';
import { forgetCheck, showTab, useDraft, usePreviewed, useSpec, type WorkspaceTab } from './draft-store.ts';
import { filledJob } from './filled-job.ts';
import { filesOf } from './job-options.ts';
import { SourceHeader } from './source-header.tsx';
import { useContents } from './use-contents.ts';
import { readAgain, WhenRead } from './when-read.tsx';

export function UndoButtons(): ReactNode {
  const { undo, redo, pastStates, futureStates } = useStore(useDraft.temporal);
  useCommand('mapping.undo', () => undo(), pastStates.length > 0);
  useCommand('mapping.redo', () => redo(), futureStates.length > 0);
  return (
    <span>
      <IconButton label="Undo" icon={Undo2} disabled={pastStates.length === 0} onClick={() => undo()} />
      <IconButton label="Redo" icon={Redo2} disabled={futureStates.length === 0} onClick={() => redo()} />
      <IconButton label="Read the source again" icon={RotateCw} onClick={readAgain} />
    </span>
  );
}

/** For the element that holds a workspace's tabs. */
export function useTabFocus(): RefObject<HTMLDivElement | null> {
  const tab = useDraft((draft) => draft.tab);
  const pane = useRef<HTMLDivElement>(null);
  useEffect(() => {
    // What had the focus may have gone with the view or the tab that it was in.
    if (document.activeElement === document.body)
      pane.current?.querySelector<HTMLElement>(`[role=tab][id$="-${tab}"]`)?.focus();
  }, [tab]);
  return pane;
}

export function Workspace(): ReactNode {
  const spec = useSpec();
  const tab = useDraft((draft) => draft.tab);
  const { source } = spec;
  const previewed = usePreviewed();
  const shown = useMemo(() => ({ ...spec, source: previewed ?? spec.source }), [spec, previewed]);
  const contents = useContents(shown);
  useAbsentColumns(contents);
  // A file may change before its rows are first on show.
  useEffect(() => void (contents.value && versionsWhenRead(contents.value)), [contents.value]);
  const mapping = useMapping(filledJob(spec).spec, contents.value);
  useSavedMapping(mapping);
  const pane = useTabFocus();
  // On coming back, the source and the table are read again.
  useEffect(() => forgetCheck, []);
  useCommand('view.preview', () => showTab('preview'));
  useCommand('view.mapping', () => showTab('mapping'));
  useCommand('view.metadata', () => showTab('metadata'), source.kind === 'files');
  useCommand('view.query', () => showTab('query'));
  useCommand('view.chart', () => showTab('chart'));

  const inexact = mapping.value?.rows.filter(({ include, fit }) => include && fit !== 'exact').length ?? 0;
  const files = filesOf(source);
  const steps = files.flatMap((each) => Object.keys(each.files.shape ?? {})).length;
  const tabs: (Tab<WorkspaceTab> | false)[] = [
    { id: 'preview', label: 'Preview', content: <PreviewTab spec={spec} contents={contents} /> },
    {
      id: 'mapping',
      label: 'Mapping',
      badge: inexact > 0 && <Tag tone="caution">{inexact}</Tag>,
      content: <WhenRead contents={contents}>{(read) => <MappingTab mapping={mapping} contents={read} />}</WhenRead>,
    },
    source.kind === 'files' && {
      id: 'metadata',
      label: 'Metadata',
      content: (
        <WhenRead contents={contents}>
          {({ description }) => description && <MetadataTab description={description} />}
        </WhenRead>
      ),
    },
    files.length > 0 && {
      id: 'shape',
      label: 'Shape',
      badge: steps > 0 && <Tag tone="accent">{steps}</Tag>,
      content: <ShapeTab spec={spec} contents={contents} />,
    },
    { id: 'query', label: 'Query', content: <QueryTab spec={shown} contents={contents} /> },
    {
      id: 'chart',
      label: 'Chart',
      content: <WhenRead contents={contents}>{(read) => <ChartTab contents={read} />}</WhenRead>,
    },
  ];

  return (
    <div ref={pane} className="pane">
      <SourceHeader source={source} contents={contents} />
      <Tabs label="Source" tabs={tabs.filter((each) => each !== false)} value={tab} onChange={showTab}>
        <UndoButtons />
      </Tabs>
      <DestinationBar contents={contents} mapping={mapping} />
    </div>
  );
}
