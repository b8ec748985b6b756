import type { Command } from 'commander';
import prettyMilliseconds from 'pretty-ms';
import { spellCommand } from '../../jobs/spell-command.ts';
import { escapeLines } from '../../model/controls.ts';
import type { JobRecord } from '../../model/job-record.ts';
import { asFlag } from '../../model/option-spelling.ts';
import { verdictOf } from '../../model/result-description.ts';
import { wholeNumber } from '../flags.ts';
import type { Invocation } from '../invocation.ts';
import { errorText, logLineText, resultText } from '../report-text.ts';
import { addRerunFlags, runJobs } from '../run-jobs.ts';
import { localTime, table } from '../terminal.ts';

function rowOf({ id, title, state, startedAt, endedAt = startedAt, result }: JobRecord): string[] {
  return [
    id,
    localTime(startedAt),
    result && verdictOf(result) === 'failed' ? 'failed' : state,
    result?.rows.toLocaleString('en') ?? '',
    prettyMilliseconds(endedAt - startedAt),
    title,
  ];
}

export function addHistory(program: Command, invocation: Invocation): void {
  const { history } = invocation.home;
  const command = program.command('history').summary('list past runs, show their logs, or run one again');
  command
    .command('list', { isDefault: true })
    .description('list the latest runs')
    .option('--limit <n>', 'how many', wholeNumber, 20)
    .action(async ({ limit }: { limit: number }) => {
      const jobs = await history.list(limit);
      const header = ['Run', 'Started', 'State', 'Rows', 'Took', 'Job'];
      invocation.answer({ jobs }, () => (jobs.length > 0 ? table(header, jobs.map(rowOf)) : 'No job has run yet.'));
    });
  command
    .command('show <run>')
    .description("show a run's command, log and result")
    .action(async (id: string) => {
      const { job, log } = await history.read(id);
      const outcome = job.result ? resultText(job.result) : job.error && errorText(job.error, asFlag);
      invocation.answer({ job, log }, () =>
        [escapeLines(spellCommand(job.spec)), ...log.map(logLineText), outcome].join('\n'),
      );
    });
  const again = command.command('again <run>').description('run a job again');
  const amended = addRerunFlags(again);
  again.action(async (id: string) => runJobs([amended((await history.read(id)).job.spec)], invocation));
  command
    .command('clear')
    .description('forget every run')
    .action(async () => {
      await history.clear();
      invocation.answer({ jobs: [] }, () => 'The history is empty.');
    });
}
