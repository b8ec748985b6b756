import { useMemo } from 'react';
import type { LogLine } from '../../core/model/job-record.ts';
import { useRequest } from '../bridge/use-request.ts';
import { matches } from '../text/matching.ts';
import { LEVELS, useLog } from './log-store.ts';

/** The lines that pass the filters. A job's stored log is followed by whatever has arrived since it was read. */
export function useShownLines(): LogLine[] {
  const { lines, job, level, search } = useLog();
  const stored = useRequest('jobs.log', job === undefined ? undefined : { id: job }).value;
  return useMemo(() => {
    const known = new Set(stored?.map(({ at, message }) => `${at} ${message}`));
    const live = lines.filter(
      (line) => (job === undefined || line.job === job) && !known.has(`${line.at} ${line.message}`),
    );
    return [...(stored ?? []), ...live].filter(
      (line) =>
        LEVELS.indexOf(line.level) >= LEVELS.indexOf(level) &&
        matches(search, line.message, line.origin, ...Object.values(line.params ?? {})),
    );
  }, [lines, stored, job, level, search]);
}
