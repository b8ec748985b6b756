import { CircleCheck, CircleDashed, CircleSlash, CircleX, type LucideIcon, TriangleAlert } from 'lucide-react';
import type { ReactNode } from 'react';
import type { JobRecord } from '../../core/model/job-record.ts';
import { shareDone } from '../../core/model/result.ts';
import { verdictOf } from '../../core/model/result-description.ts';

const LOOKS: Record<Exclude<JobRecord['state'], 'running'>, [LucideIcon, string]> = {
  queued: [CircleDashed, 'muted'],
  done: [CircleCheck, 'good'],
  failed: [CircleX, 'danger'],
  cancelled: [CircleSlash, 'muted'],
};

/** So that the ring is never empty, as it would be while the size of the work is not known. */
const LEAST_SHARE = 0.1;

/** It fills, and does not spin: an animation would take a tenth of a core from the job for as long as that runs. */
function ProgressRing({ share = 0 }: { share: number | undefined }): ReactNode {
  const ring = { cx: 12, cy: 12, r: 10, pathLength: 1, strokeWidth: 2.5 };
  return (
    <svg
      role="img"
      aria-label="running"
      className="lucide accent"
      viewBox="0 0 24 24"
      fill="none"
      stroke="currentColor"
    >
      <circle {...ring} opacity={0.25} />
      <circle {...ring} strokeDasharray={`${Math.max(LEAST_SHARE, share)} 1`} transform="rotate(-90 12 12)" />
    </svg>
  );
}

export function StateIcon({ job: { state, result, progress } }: { job: JobRecord }): ReactNode {
  if (state === 'running') return <ProgressRing share={progress && shareDone(progress)} />;
  const [Icon, className] = result && verdictOf(result) !== 'passed' ? [TriangleAlert, 'caution'] : LOOKS[state];
  return <Icon role="img" aria-label={state} className={className} />;
}
