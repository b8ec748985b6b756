import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync, readFileSync } from 'node:fs';
import { text } from 'node:stream/consumers';

const SAMPLE_MILLISECONDS = 100;
const TICKS_PER_SECOND = 100;

export function childrenOf(pid) {
  return readdirSync(`/proc/${pid}/task`)
    .flatMap((task) => readFileSync(`/proc/${pid}/task/${task}/children`, 'utf8').split(' '))
    .filter(Boolean)
    .map(Number);
}

/** The processor seconds of a process itself, and of its children that have ended. */
function timesOf(pid) {
  const fields = readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ').at(-1).split(' ');
  const [user, system, endedUser, endedSystem] = fields.slice(11, 15).map((ticks) => ticks / TICKS_PER_SECOND);
  return { own: user + system, ended: endedUser + endedSystem };
}

/** The processor seconds of a process and its descendants, ended or not. It needs Linux's /proc, and is 0 elsewhere. */
export function cpuSeconds(pid) {
  try {
    const { own, ended } = timesOf(pid);
    const living = childrenOf(pid).reduce((sum, child) => sum + cpuSeconds(child), 0);
    // A child that ended meanwhile would be counted twice or not at all.
    return timesOf(pid).ended === ended ? own + ended + living : cpuSeconds(pid);
  } catch {
    return 0;
  }
}

const ofEndedChildren = () => (process.platform === 'linux' ? timesOf(process.pid).ended : 0);

/** The resident bytes of a process and its descendants. It needs Linux's /proc, and is 0 elsewhere. */
export function residentBytes(pid) {
  try {
    const own = Number(/VmRSS:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))?.[1] ?? 0) * 1024;
    return childrenOf(pid).reduce((sum, child) => sum + residentBytes(child), own);
  } catch {
    return 0;
  }
}

/** Runs a shell command, and gives its output, its time from start to exit, and its process tree's CPU time and peak memory. */
export async function measure(command, env) {
  const [started, cpuBefore] = [performance.now(), ofEndedChildren()];
  const child = spawn('bash', ['-o', 'pipefail', '-c', command], {
    env: { ...process.env, ...env },
    stdio: ['ignore', 'pipe', 'pipe'],
  });
  const printed = Promise.all([text(child.stdout), text(child.stderr)]);
  let [bytes, sampledCpu] = [0, 0];
  const sampler = setInterval(() => {
    bytes = Math.max(bytes, residentBytes(child.pid));
    sampledCpu = Math.max(sampledCpu, cpuSeconds(child.pid));
  }, SAMPLE_MILLISECONDS);
  const [code] = await once(child, 'close');
  clearInterval(sampler);
  const seconds = (performance.now() - started) / 1000;
  const [output, complaints] = await printed;
  if (code !== 0) throw new Error(`${command.slice(0, 300)}\n${output}${complaints}`);
  // The system does not pass on the time of a process that outlives its parent.
  return { seconds, bytes, output, cpu: Math.max(sampledCpu, ofEndedChildren() - cpuBefore) };
}

export function median(values) {
  const sorted = values.toSorted((a, b) => a - b);
  return (sorted[sorted.length >> 1] + sorted[(sorted.length - 1) >> 1]) / 2;
}
