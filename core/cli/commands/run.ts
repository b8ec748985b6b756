import { existsSync } from 'node:fs';
import type { Command } from 'commander';
import { readJobFile } from '../../jobs/job-file.ts';
import { savedJobPath } from '../../jobs/saved-jobs.ts';
import { asFlag, buildJob, optionGroup } from '../../model/options.ts';
import { addFlags } from '../flags.ts';
import type { Invocation } from '../invocation.ts';
import { runJobs } from '../run-jobs.ts';

export function addRun(program: Command, invocation: Invocation): void {
  const command = program
    .command('run')
    .summary('run a job file')
    .argument('<job>', 'a job file, or the name of a job that was saved in the window')
    .option('--accept-drift', "run even if the source's columns have changed since the job was saved");
  const given = addFlags(command, [...optionGroup('job', ''), ...optionGroup('resources', 'resources')]);

  command.action(async (job: string, { acceptDrift }: { acceptDrift?: boolean }) => {
    const saved = savedJobPath(invocation.profile.home, job);
    const specs = await readJobFile(!existsSync(job) && existsSync(saved) ? saved : job);
    const bases = specs.map((spec) => (acceptDrift ? { ...spec, expectedColumns: undefined } : spec));
    await runJobs(
      bases.map((base) => buildJob(base, given, asFlag)),
      invocation,
    );
  });
}
