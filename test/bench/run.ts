/** Races Sluice against its peers, whole process against whole process. docs/performance.md explains the method. */
import { cpus } from 'node:os';
import { resolve } from 'node:path';
import { parseArgs } from 'node:util';
import { isNativeInstalled } from '../../core/engine/local/native-package.ts';
import { median } from './measure.ts';
import { SUITES } from './suites.ts';
import { openWorkbench } from './workbench.ts';

const { values: options } = parseArgs({
  options: {
    suite: { type: 'string', default: 'main' },
    rows: { type: 'string', default: '5000000' },
    rounds: { type: 'string', default: '3' },
    engine: { type: 'string', default: 'auto' },
    only: { type: 'string', default: '' },
    keep: { type: 'string' },
    /** The `dist/sluice.js` of another build, for the races that are against an earlier release. */
    baseline: { type: 'string' },
    /** Caps the races that have a size of their own, for a trial. */
    'most-rows': { type: 'string', default: 'Infinity' },
  },
});

/** Alternates the two, so that whatever else the computer is doing falls on both. */
async function runRace(bench, race) {
  const runs = { sluice: [], peer: [] };
  const made = {};
  for (let round = 0; round < Number(options.rounds); round++) {
    for (const side of round % 2 ? ['peer', 'sluice'] : ['sluice', 'peer']) {
      await race.reset(side);
      await bench.sql('CHECKPOINT');
      runs[side].push(await (typeof race[side] === 'string' ? bench.shell(race[side], race.env) : race[side]()));
      made[side] ??= { digest: await race.digest?.(), size: race.size?.() };
    }
  }
  if (made.sluice.digest !== made.peer.digest) throw new Error(`The results differ: ${JSON.stringify(made)}`);
  return { runs, sizeRatio: made.sluice.size / made.peer.size };
}

function summary(runs) {
  const bytes = Math.max(...runs.map((run) => run.bytes));
  return `${median(runs.map((run) => run.seconds)).toFixed(2)} s${bytes > 0 ? `, ${Math.round(bytes / 1e6)} MB` : ''}`;
}

/** The client's processes, and then the server's. */
function cpuOf(runs) {
  if (runs[0].cpu === undefined) return '';
  return ['cpu', 'serverCpu'].map((figure) => median(runs.map((run) => run[figure])).toFixed(2)).join(' + ');
}

const engine = options.engine === 'auto' ? (isNativeInstalled() ? 'native' : 'wasm') : options.engine;
await using bench = await openWorkbench(options.engine, options.keep);
bench.baseline = options.baseline && resolve(options.baseline);
const [[version]] = await bench.sql('SHOW server_version');
console.log(
  `${cpus().length} ${process.arch} cores, PostgreSQL ${version}, --engine ${options.engine} (${engine}), ${options.rows} rows, ${options.rounds} rounds\n`,
);
console.log("| job | peer | Sluice | the peer | times as fast | target | CPU s, Sluice + server | the peer's |");
console.log('|---|---|---|---|---|---|---|---|');
for (const { job, peer, target, race, rows = options.rows, nativeOnly, needsBaseline } of await SUITES[
  options.suite
]()) {
  if (!new RegExp(options.only, 'i').test(`${job} ${peer}`)) continue;
  if (nativeOnly && engine !== 'native') continue;
  if (needsBaseline && !bench.baseline) {
    console.log(`| ${job} | ${peer} | not run without \`--baseline\` | | | | | |`);
    continue;
  }
  try {
    const { runs, sizeRatio } = await runRace(bench, await race(bench, Math.min(rows, options['most-rows'])));
    const ratio = median(runs.peer.map((run, round) => run.seconds / runs.sluice[round].seconds));
    const goal = target?.[engine];
    const size = sizeRatio ? `, file ${sizeRatio.toFixed(2)}× the size` : '';
    console.log(
      `| ${job} | ${peer} | ${summary(runs.sluice)}${size} | ${summary(runs.peer)} | ${ratio.toFixed(2)} | ${goal ? `${Number(goal.toFixed(2))}${ratio < goal ? ', missed' : ''}` : ''} | ${cpuOf(runs.sluice)} | ${cpuOf(runs.peer)} |`,
    );
  } catch (error) {
    console.log(`| ${job} | ${peer} | failed | | | | | |`);
    console.error(error.message);
    process.exitCode = 1;
  }
}
