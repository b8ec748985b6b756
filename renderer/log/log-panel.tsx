import clsx from 'clsx';
import { Copy, ScrollText } from 'lucide-react';
import type { ReactNode } from 'react';
import type { LogLine } from '../../core/model/job-record.ts';
import { useJobs } from '../jobs/jobs-store.ts';
import { formatClock, formatDuration } from '../text/quantities.ts';
import { IconButton } from '../ui/button.tsx';
import { type Option, SearchBox, Select } from '../ui/inputs.tsx';
import { Empty } from '../ui/states.tsx';
import { copyText } from '../ui/toast.tsx';
import { VirtualList } from '../ui/virtual-list.tsx';
import styles from './log.module.css';
import { useLog } from './log-store.ts';
import { useShownLines } from './use-shown-lines.ts';

const LONGEST_SHOWN = 4000;

const LEVEL_OPTIONS: Option<LogLine['level']>[] = [
  ['debug', 'All levels'],
  ['info', 'Info and up'],
  ['warn', 'Warnings and up'],
  ['error', 'Errors'],
];

function parameters({ params = {} }: LogLine): string[] {
  return Object.entries(params).map(([name, value]) => `${name} = ${value}`);
}

function timing({ milliseconds }: LogLine): string {
  return milliseconds === undefined ? '' : formatDuration(Math.max(1, milliseconds));
}

function lineAsText(line: LogLine): string {
  const head = [new Date(line.at).toISOString(), line.level, line.origin, line.message, timing(line)].join(' ').trim();
  return [head, ...parameters(line)].join('\n  ');
}

function clipped(text: string): string {
  return text.length > LONGEST_SHOWN ? `${text.slice(0, LONGEST_SHOWN)}…` : text;
}

export function LogControls(): ReactNode {
  const { job, level, search } = useLog();
  const lines = useShownLines();
  const jobs = useJobs((state) => state.jobs).map(
    ({ id, title, startedAt }): Option<string> => [id, `${formatClock(startedAt)} ${title}`],
  );
  return (
    <>
      <SearchBox label="Search the log" value={search} onChange={(text) => useLog.setState({ search: text })} />
      <span className={styles.job}>
        <Select<string | undefined>
          aria-label="Job"
          options={[[undefined, 'Everything'], ...jobs]}
          value={job}
          onChange={(id) => useLog.setState({ job: id })}
        />
      </span>
      <Select
        aria-label="Level"
        options={LEVEL_OPTIONS}
        value={level}
        onChange={(next) => useLog.setState({ level: next })}
      />
      <IconButton
        label="Copy the log"
        icon={Copy}
        disabled={lines.length === 0}
        onClick={() => copyText(lines.map(lineAsText).join('\n'), 'the log')}
      />
    </>
  );
}

export function LogPanel(): ReactNode {
  const lines = useShownLines();
  if (lines.length === 0) {
    return (
      <Empty
        icon={ScrollText}
        title="No lines to show"
        hint="Every engine query and database statement is logged here, without secrets."
      />
    );
  }
  return (
    <VirtualList label="Log lines" items={lines} rowHeight={24} uneven follow>
      {(line) => (
        <div className={clsx('mono', styles.line)} data-level={line.level}>
          <span className="muted">{formatClock(line.at)}</span>
          <span className="accent">{line.origin}</span>
          <div>
            <pre>{clipped(line.message)}</pre>
            <pre className="muted">{clipped(parameters(line).join('\n'))}</pre>
          </div>
          <span className="muted">{timing(line)}</span>
        </div>
      )}
    </VirtualList>
  );
}
