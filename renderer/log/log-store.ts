import { create } from 'zustand';
import type { LogLine } from '../../core/model/job-record.ts';
import { useJobs } from '../jobs/jobs-store.ts';

const MOST_LINES = 5000;

export const LEVELS = ['debug', 'info', 'warn', 'error'] as const;

interface Log {
  /** What has arrived since the window opened. */
  lines: LogLine[];
  /** The job whose log is shown. Without it, everything is. */
  job?: string;
  /** The lowest level shown. */
  level: LogLine['level'];
  search: string;
}

export const useLog = create<Log>(() => ({ lines: [], level: 'debug', search: '' }));

export function receiveLines(arrived: LogLine[]): void {
  useLog.setState(({ lines }) => ({ lines: [...lines, ...arrived].slice(-MOST_LINES) }));
}

export function showLogOf(job: string): void {
  useLog.setState({ job });
  useJobs.setState({ tab: 'log' });
}
