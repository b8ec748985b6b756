import clsx from 'clsx';
import { Bookmark, Copy, SquareTerminal } from 'lucide-react';
import type { ReactNode } from 'react';
import type { JobSpec } from '../../core/model/job.ts';
import { type Answer, refresh } from '../bridge/use-request.ts';
import { useCommand } from '../commands/registry.ts';
import { ConnectionRemedy } from '../connections/connection-remedy.tsx';
import { copyJob } from '../jobs/job-actions.ts';
import { useJobs } from '../jobs/jobs-store.ts';
import type { Mapping } from '../mapping/mapping.ts';
import { SaveDialog } from '../saved/save-dialog.tsx';
import { Button } from '../ui/button.tsx';
import { showDialog } from '../ui/dialog.tsx';
import { Segments } from '../ui/inputs.tsx';
import { Menu } from '../ui/menu.tsx';
import { attempt } from '../ui/toast.tsx';
import { useTask } from '../ui/use-task.ts';
import { defaultFile, defaultTable } from '../workspace/default-targets.ts';
import { currentSpec, edit, useDraft, useSpec } from '../workspace/draft-store.ts';
import type { Contents } from '../workspace/use-contents.ts';
import styles from '../workspace/workspace.module.css';
import { FileControls } from './file-controls.tsx';
import { JobOptions } from './job-options.tsx';
import { Obstacle } from './obstacle.tsx';
import { checkDraft, runDraft } from './run-draft.ts';
import { TableControls } from './table-controls.tsx';

const KINDS = [
  ['table', 'Table'],
  ['files', 'File'],
] as const;

/** A table takes PostgreSQL types and a file ClickHouse types, so the mapping does not carry over. */
function switchTarget(kind: JobSpec['target']['kind']): void {
  edit(({ mapping: _, ...spec }) => ({
    ...spec,
    target: (kind === 'table' ? defaultTable : defaultFile)(spec.source),
  }));
}

function JobMenu(): ReactNode {
  const save = (): void => showDialog(<SaveDialog spec={currentSpec()} />);
  const asCommand = (): void => copyJob(currentSpec(), 'command');
  const asStatement = (): void => copyJob(currentSpec(), 'statement');
  useCommand('job.save', save);
  useCommand('job.command', asCommand);
  useCommand('job.statement', asStatement);
  const items = [
    { label: 'Save job…', icon: Bookmark, run: save },
    { label: 'Copy as command', icon: SquareTerminal, run: asCommand },
    { label: 'Copy as statement', icon: Copy, run: asStatement },
  ];
  return <Menu label="More for this job" items={items} />;
}

export function DestinationBar({
  contents,
  mapping,
}: {
  contents: Answer<Contents>;
  mapping: Answer<Mapping>;
}): ReactNode {
  const { target } = useSpec();
  const latest = useDraft(({ runs }) => runs[0]);
  const state = useJobs(({ jobs }) => jobs.find(({ id }) => id === latest?.id)?.state);
  const running = state === 'queued' || state === 'running';
  const achieved = state === 'done' && latest?.spec.target === target && !latest.spec.check;
  const [starting, start] = useTask<void>();
  const [problem, ...others] = mapping.value?.problems ?? [];
  const ready = !contents.error && !running && !starting.loading && (mapping.loading || !problem);

  function run(): void {
    const started = runDraft();
    attempt(started);
    start(started);
  }
  useCommand('job.run', run, ready);
  useCommand('job.check', checkDraft, ready);

  return (
    <section className={styles.destination} aria-label="Destination">
      {problem && !running && (
        <Obstacle problem={problem} others={others.length} achieved={achieved && problem.code === 'target_exists'} />
      )}
      {mapping.error && (
        <Obstacle problem={mapping.error}>
          <ConnectionRemedy error={mapping.error} name={target.kind === 'table' ? target.db : undefined} />
          <Button onClick={() => refresh('database')}>Try again</Button>
        </Obstacle>
      )}
      <div className={styles.controls}>
        <span className="muted">Into</span>
        <Segments aria-label="Kind of destination" options={KINDS} value={target.kind} onChange={switchTarget} />
        {target.kind === 'table' ? <TableControls target={target} /> : <FileControls target={target} />}
        <JobOptions />
        <div className={clsx('row', styles.actions)}>
          <JobMenu />
          <Button
            disabled={!ready}
            busy={running && latest?.spec.check}
            title="Read every value and report what would not fit"
            onClick={checkDraft}
          >
            Check
          </Button>
          <Button
            tone="primary"
            disabled={!ready}
            busy={starting.loading || (running && !latest?.spec.check)}
            onClick={run}
          >
            {target.kind === 'table' ? 'Import' : 'Export'}
          </Button>
        </div>
      </div>
    </section>
  );
}
