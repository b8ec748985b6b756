/**
 * Times each job through the command line, a statement and the window. A race gives the command; the history then has
 * the job that it built, and the other two doors are given just that.
 */
import { cpus } from 'node:os';
import { parseArgs } from 'node:util';
import { History } from '../../core/jobs/history.ts';
import { codeOf } from '../../core/model/errors.ts';
import { spellStatement } from '../../core/statements/spell.ts';
import { quoted, sluice } from './commands.ts';
import { median } from './measure.ts';
import { SUITES } from './suites.ts';
import { openWindow } from './window-door.ts';
import { openWorkbench } from './workbench.ts';

const { values: options } = parseArgs({
  options: {
    suite: { type: 'string' },
    rows: { type: 'string', default: '1000000' },
    rounds: { type: 'string', default: '1' },
    only: { type: 'string', default: '' },
    keep: { type: 'string' },
  },
});
const FEW_ROWS = 100;
const MOST_FOR_THE_WINDOW = 1.05;

async function chosenJobs() {
  if (options.suite) return SUITES[options.suite]();
  return [...(await SUITES.main()), ...(await SUITES.jobs())].filter((job) => job.throughDoors);
}

/** Undefined for a job that no statement does. */
function statementOf(spec) {
  try {
    return spellStatement(spec);
  } catch (error) {
    if (codeOf(error) !== 'unsupported') throw error;
  }
}

/** Each door's runs. All must give the same count of rows, and the same digest where that is quick to take. */
async function throughDoors(bench, window, race, isSmall) {
  const runs = { command: [], statement: [], window: [] };
  const outcomes = new Set();
  async function time(door, ready) {
    await race.reset('sluice');
    const run = await ready();
    await bench.sql('CHECKPOINT');
    runs[door].push(await run());
    outcomes.add(`${runs[door].at(-1).rows} rows ${isSmall ? await race.digest?.() : ''}`);
  }
  const shell = (command) => () => async () => {
    const run = await bench.shell(command, race.env);
    const { rows, runId } = JSON.parse(run.output);
    return { ...run, rows, runId };
  };

  for (let round = 0; round < Number(options.rounds); round++) {
    await time('command', shell(race.command ?? race.sluice));
    const { runId } = runs.command[0];
    if (!runId) continue;
    const { spec } = (await new History(bench.env.SLUICE_HOME).read(runId)).job;
    const statement = statementOf(spec);
    if (statement) await time('statement', shell(sluice(`sql -c ${quoted(statement)}`)));
    await time('window', () => window.open(spec));
  }
  if (outcomes.size > 1) throw new Error(`The doors' results differ: ${[...outcomes].join('; ')}`);
  return runs;
}

function cells({ command, statement, window }) {
  const of = (runs, figure) => median(runs.map((run) => run[figure]));
  const doors = [command, statement, window];
  const each = (figure) => doors.map((runs) => (runs.length > 0 ? of(runs, figure).toFixed(2) : '–'));
  const ratio = of(window, 'seconds') / of(command, 'seconds');
  const verdict = window.length > 0 ? `${ratio.toFixed(2)}${ratio > MOST_FOR_THE_WINDOW ? ', missed' : ''}` : '–';
  return [...each('seconds'), verdict, each('cpu').join(' / '), each('serverCpu').join(' / ')];
}

await using bench = await openWorkbench('auto', options.keep);
const window = await openWindow(bench);
await window.settle();
console.log(
  `${cpus().length} ${process.arch} cores, ${options.rounds} rounds. Seconds; CPU is by command / statement / window.\n`,
);
console.log("| job | rows | command | statement | window | window ÷ command | Sluice's CPU | the server's CPU |");
console.log('|---|---|---|---|---|---|---|---|');
for (const { job, shortName = job, race, rows: most = Number.POSITIVE_INFINITY } of await chosenJobs()) {
  if (!new RegExp(options.only, 'i').test(shortName)) continue;
  for (const rows of new Set([FEW_ROWS, Math.min(most, Number(options.rows))])) {
    const row = (figures) => console.log(`| ${[shortName, rows.toLocaleString('en'), ...figures].join(' | ')} |`);
    try {
      row(cells(await throughDoors(bench, window, await race(bench, rows), rows === FEW_ROWS)));
    } catch (error) {
      row(['failed', '', '', '', '', '']);
      console.error(error.message);
      process.exitCode = 1;
    }
  }
}
