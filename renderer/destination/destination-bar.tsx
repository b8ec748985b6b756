import clsx from 'clsx';
import { Bookmark, Copy, SquareTerminal } from 'lucide-react';
import { type ReactNode, useRef } from 'react';
import type { JobSpec } from '../../core/model/job-spec.ts';
import type { Answer } from '../bridge/use-request.ts';
import { useCommand } from '../commands/registry.ts';
import { copyJob } from '../jobs/job-actions.ts';
import { useJobs } from '../jobs/jobs-store.ts';
import type { Mapping } from '../mapping/mapping.ts';
import { showReportDialog } from '../mapping/report-dialog.tsx';
import { SaveDialog } from '../saved/save-dialog.tsx';
import { Button } from '../ui/button.tsx';
import { showDialog } from '../ui/dialog.tsx';
import { Segments } from '../ui/inputs.tsx';
import { Menu } from '../ui/menu.tsx';
import { attempt } from '../ui/toast.tsx';
import { defaultFile, defaultTable } from '../workspace/default-targets.ts';
import { edit, useDraft, useSpec } from '../workspace/draft-store.ts';
import { isSame, movesSeveralTables, withoutTypes } from '../workspace/edits.ts';
import type { Contents } from '../workspace/use-contents.ts';
import styles from '../workspace/workspace.module.css';
import { FileControls } from './file-controls.tsx';
import { OBSTACLE_ID, ObstacleNote } from './obstacle-note.tsx';
import { OptionsPopover } from './options-popover.tsx';
import { checkDraft, finishedSpec, runDraft } from './run-draft.ts';
import { TableControls } from './table-controls.tsx';
import { type Obstacle, useObstacles } from './use-obstacles.ts';

const KINDS = [
  ['table', 'Table'],
  ['files', 'File'],
] as const;

function switchTarget(kind: JobSpec['target']['kind']): void {
  edit((spec) => ({ ...withoutTypes(spec), target: (kind === 'table' ? defaultTable : defaultFile)(spec.source) }));
}

function JobMenu({ mapping }: { mapping: Mapping | undefined }): ReactNode {
  const withJob = (use: (spec: JobSpec) => void) => (): void => attempt(finishedSpec().then(use));
  const save = withJob((spec) => showDialog(<SaveDialog spec={spec} mapping={mapping?.rows} />));
  const asCommand = withJob((spec) => copyJob(spec, 'command'));
  const asStatement = withJob((spec) => copyJob(spec, 'statement'));
  useCommand('job.save', save);
  useCommand('job.command', asCommand);
  const isStatement = !movesSeveralTables(useSpec());
  useCommand('job.statement', asStatement, isStatement);
  const items = [
    { label: 'Save job…', icon: Bookmark, run: save },
    { label: 'Copy as command', icon: SquareTerminal, run: asCommand },
    isStatement && { label: 'Copy as statement', icon: Copy, run: asStatement },
  ];
  return <Menu label="More for this job" items={items} />;
}

interface JobBarProps {
  obstacles: Obstacle[];
  /** Something is still being read that may bring an obstacle. */
  busy: boolean;
  verb: string;
  mapping?: Mapping;
  /** The target's controls. */
  children: ReactNode;
}

/** The foot of a workspace: where the job goes, what keeps it from running, and the buttons that run it. */
export function JobBar({ obstacles: [obstacle, ...others], busy, verb, mapping, children }: JobBarProps): ReactNode {
  const { target } = useSpec();
  const latest = useDraft(({ runs, serial }) => runs.find((run) => run.serial === serial));
  const starting = useDraft((draft) => draft.starting);
  const state = useJobs(({ jobs }) => jobs.find(({ id }) => id === latest?.id)?.state);
  const running = state === 'queued' || state === 'running';
  const achieved = state === 'done' && !latest?.spec.check && isSame(latest?.spec.target, target);
  const ready = !obstacle && !running && !starting;
  useCommand('job.run', runDraft, ready);
  useCommand('job.check', () => checkDraft(), ready);
  useCommand('job.report', showReportDialog, !running && !starting);

  const bar = useRef<HTMLElement>(null);
  const gate = { 'aria-disabled': !ready, 'aria-describedby': obstacle && !running ? OBSTACLE_ID : undefined };
  /** A remedy's button goes with its obstacle, and would leave the focus on the page. */
  const keepFocus = (): void => void setTimeout(() => document.activeElement === document.body && bar.current?.focus());

  return (
    <section
      ref={bar}
      tabIndex={-1}
      className={styles.destination}
      aria-label="Destination"
      aria-busy={busy}
      onClickCapture={keepFocus}
    >
      {obstacle && !running && (
        <ObstacleNote
          {...obstacle}
          others={others.length}
          achieved={achieved && obstacle.problem.code === 'target_exists'}
        />
      )}
      <div className={styles.controls}>
        <span className="muted">Into</span>
        {children}
        <div className={clsx('row', styles.actions)}>
          <OptionsPopover />
          <JobMenu mapping={mapping} />
          <Button {...gate} title="Read every value and report what would not fit" onClick={() => checkDraft()}>
            Check
          </Button>
          <Button tone="primary" {...gate} busy={starting} onClick={runDraft}>
            {verb}
          </Button>
        </div>
      </div>
    </section>
  );
}

export function DestinationBar({
  contents,
  mapping,
}: {
  contents: Answer<Contents>;
  mapping: Answer<Mapping>;
}): ReactNode {
  const { target } = useSpec();
  return (
    <JobBar
      {...useObstacles(contents, mapping)}
      verb={target.kind === 'table' ? 'Import' : 'Export'}
      mapping={mapping.loading ? undefined : mapping.value}
    >
      <Segments aria-label="Kind of destination" options={KINDS} value={target.kind} onChange={switchTarget} />
      {target.kind === 'table' && <TableControls target={target} mapping={mapping.value} />}
      {target.kind === 'files' && <FileControls target={target} />}
    </JobBar>
  );
}
