import clsx from 'clsx';
import { Copy, ScrollText } from 'lucide-react';
import { type ReactNode, useState } from 'react';
import type { LogLine } from '../../core/model/job-record.ts';
import { useJobs } from '../jobs/jobs-store.ts';
import { formatClock, formatDuration } from '../text/quantities.ts';
import { IconButton } from '../ui/button.tsx';
import { Chevron } from '../ui/disclosure.tsx';
import { type Option, SearchBox, Select } from '../ui/inputs.tsx';
import { Empty } from '../ui/states.tsx';
import { copyText } from '../ui/toast.tsx';
import { VirtualList } from '../ui/virtual-list.tsx';
import styles from './log.module.css';
import { useLog } from './log-store.ts';
import { useShownLines } from './use-shown-lines.ts';

const SHORT = 100;
const LONGEST_FOLDED = 600;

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

/** A long entry is cut to a line for its text and one for each parameter, until it is unfolded. */
function Line({ line }: { line: LogLine }): ReactNode {
  const [open, setOpen] = useState(false);
  const texts = [line.message, ...parameters(line)];
  const isLong = texts.some((text) => text.length > SHORT || text.includes('\n'));
  const folded = isLong && !open;
  return (
    <div className={clsx('mono', styles.line)} data-level={line.level}>
      <span className="muted">{formatClock(line.at)}</span>
      <span className="accent">{line.origin}</span>
      <span>
        {isLong && (
          <button
            type="button"
            className={styles.unfold}
            aria-label="Whole entry"
            aria-expanded={open}
            onClick={() => setOpen(!open)}
          >
            <Chevron open={open} />
          </button>
        )}
      </span>
      <div>
        {[...texts.entries()].map(([index, text]) => (
          <pre key={index} className={clsx(folded && 'clip', index > 0 && 'muted')}>
            {folded ? text.slice(0, LONGEST_FOLDED) : text}
          </pre>
        ))}
      </div>
      <span className="muted">{timing(line)}</span>
    </div>
  );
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
      {(line) => <Line key={line.at} line={line} />}
    </VirtualList>
  );
}
