import { counted } from '../../core/model/counted.ts';
import type { JobRecord } from '../../core/model/job-record.ts';
import type { JobResult, Progress } from '../../core/model/result.ts';
import { shareDone } from '../../core/model/result.ts';
import { formatBytes, formatCount, formatDuration, formatRoughly, formatShare } from '../text/quantities.ts';
import { pace, type Sample } from './throughput.ts';

/** Labels with their values. One without a value is not shown. */
export type Figures = Record<string, string | false | undefined>;

const PENDING = '–';

const ifAny = (count: number | undefined): string | undefined => (count ? formatCount(count) : undefined);

export function progressFigures({ stage, rows, bytes, totalRows, lanes }: Progress, samples: Sample[]): Figures {
  const { rate, millisecondsLeft } = pace(samples);
  return {
    Stage: stage[0]!.toUpperCase() + stage.slice(1),
    Rows: formatCount(rows) + (totalRows ? ` of ${formatRoughly(totalRows)}` : ''),
    Bytes: formatBytes(bytes),
    Rate: rate === undefined ? PENDING : `${formatRoughly(rate)}/s`,
    'Time left': millisecondsLeft === undefined ? PENDING : formatDuration(Math.ceil(millisecondsLeft / 1000) * 1000),
    Lanes: ifAny(lanes),
  };
}

export function resultFigures(result: JobResult): Figures {
  const { rows, read, seconds, files, bytes, check, verified } = result;
  return {
    [check ? 'Rows read' : 'Rows']: formatCount(rows),
    Problems: check && formatCount(check.findings.length),
    Read: read !== rows && formatCount(read),
    Inserted: Boolean(result.updated || result.skipped) && formatCount(result.inserted ?? 0),
    Updated: ifAny(result.updated),
    Skipped: ifAny(result.skipped),
    Filtered: ifAny(result.filtered),
    Rejected: ifAny(result.rejected),
    Files: files && files.length > 1 && formatCount(files.length),
    Size: bytes ? formatBytes(bytes) : undefined,
    Time: seconds !== undefined && formatDuration(seconds * 1000),
    Rate: seconds && rows >= 1000 ? `${formatRoughly(rows / seconds)}/s` : undefined,
    Lanes: ifAny(result.lanes),
    Checksums: !check && (verified ? 'Verified' : 'Not compared'),
  };
}

export function remarksOf({ changed = {}, widened = [], notes = [] }: JobResult): string[] {
  return [
    ...Object.entries(changed).map(
      ([column, count]) => `The accepted loss changed ${counted(count, 'value')} of ${column}.`,
    ),
    ...widened.map(({ column, from, to }) => `${column} became ${to}, since a later value did not fit ${from}.`),
    ...notes,
  ];
}

/** The few words that the list has room for. */
export function briefOf({ state, progress, result }: JobRecord): string {
  if (result) return result.check ? counted(result.check.findings.length, 'problem') : counted(result.rows, 'row');
  if (state !== 'running' || !progress) return state;
  const share = shareDone(progress);
  return share ? formatShare(share) : progress.stage;
}
