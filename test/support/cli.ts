import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { packageFile } from '../../core/model/programs.ts';
import { environment } from './environment.ts';
import { freshFolder } from './folder.ts';

const home = freshFolder();
const MAIN = fileURLToPath(packageFile('dist/sluice.js'));

const withHome = (own) => environment({ SLUICE_HOME: home.path('home'), ...own });

/**
 * Starts the command line as it is built. Each test file has a `SLUICE_HOME` of its own, unless `env` names another.
 * `finished` gives the exit `code`, `stdout`, `stderr`, the `bytes` of standard output, and `json` if it was asked for.
 */
export function startSluice(args, { env = {}, input = '', cwd = home.root } = {}) {
  const child = spawn(process.execPath, [MAIN, ...args], { cwd, env: withHome(env) });
  const chunks = [];
  let stderr = '';
  child.stdout.on('data', (chunk) => chunks.push(chunk));
  child.stderr.setEncoding('utf8').on('data', (text) => {
    stderr += text;
  });
  child.stdin.on('error', () => {}).end(input);
  const finished = once(child, 'close').then(([code]) => {
    const bytes = Buffer.concat(chunks);
    const stdout = bytes.toString();
    return { code, bytes, stdout, stderr, json: args.includes('--json') && stdout ? JSON.parse(stdout) : undefined };
  });
  return { child, finished };
}

/** Runs the command line to its end. */
export function sluice(args, options?) {
  return startSluice(args, options).finished;
}

/** Runs a shell script in which `sluice` is a command. It fails if any line does. */
export function shell(script, { env = {}, cwd = home.root } = {}) {
  const options = { cwd, env: withHome({ ...env, NODE: process.execPath, MAIN }) };
  return promisify(execFile)('sh', ['-ec', `sluice() { "$NODE" "$MAIN" "$@"; }\n${script}`], options);
}
