import { useMemo } from 'react';
import type { JobSpec } from '../../core/model/job.ts';
import { optionsOf } from '../../core/model/options.ts';
import type { Finding } from '../../core/model/result.ts';
import { useJobs } from '../jobs/jobs-store.ts';
import { useDraft, useSpec } from '../workspace/draft-store.ts';
import { findOption } from '../workspace/edits.ts';

export interface CheckOutcome {
  rows: number;
  /** Those that no edit since the check has answered. */
  findings: Finding[];
  untested: string[];
  /** The job was edited after the check. */
  outdated: boolean;
}

const same = (a: unknown, b: unknown): boolean => JSON.stringify(a) === JSON.stringify(b);

function isAnswered({ column, fixes }: Finding, checked: JobSpec, spec: JobSpec): boolean {
  const choiceIn = ({ mapping }: JobSpec): unknown => mapping?.columns?.find(({ source }) => source === column);
  const optionIn = (job: JobSpec, name: string): unknown => {
    const option = findOption(job, name);
    return option && optionsOf(job, [option]).map(([, text]) => text);
  };
  if (!same(choiceIn(checked), choiceIn(spec))) return true;
  return fixes.some((fix) => fix.kind === 'option' && !same(optionIn(checked, fix.option), optionIn(spec, fix.option)));
}

/** What the draft's latest Check found. */
export function useCheck(): CheckOutcome | undefined {
  const spec = useSpec();
  const run = useDraft(({ runs }) => runs.find((each) => each.spec.check));
  const result = useJobs(({ jobs }) => jobs.find(({ id }) => id === run?.id)?.result);
  return useMemo(() => {
    if (!run || !result?.check) return undefined;
    const findings = result.check.findings.filter((finding) => !isAnswered(finding, run.spec, spec));
    return {
      rows: result.read,
      findings,
      untested: result.check.untested,
      outdated: !same({ ...spec, check: true }, run.spec),
    };
  }, [run, result, spec]);
}
