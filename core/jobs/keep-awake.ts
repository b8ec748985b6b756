import { type ChildProcess, spawn } from 'node:child_process';

const LONG_JOB_MILLISECONDS = 20_000;

/** ES_CONTINUOUS | ES_SYSTEM_REQUIRED, held by PowerShell's thread for as long as that lives. */
const WINDOWS_SCRIPT = `
  $signature = '[DllImport("kernel32.dll")] public static extern uint SetThreadExecutionState(uint flags);'
  (Add-Type -MemberDefinition $signature -Name Power -PassThru)::SetThreadExecutionState(2147483649)
  [Console]::In.ReadToEnd()`;

/** Each holds off sleep until its standard input closes, so none can outlive Sluice. */
const INHIBITORS: Partial<Record<NodeJS.Platform, string[]>> = {
  darwin: ['caffeinate', '-i', 'cat'],
  linux: ['systemd-inhibit', '--what=idle:sleep', '--who=Sluice', '--why=A job is running', 'cat'],
  win32: ['powershell.exe', '-NoProfile', '-NonInteractive', '-Command', WINDOWS_SCRIPT],
};

/** Keeps the computer awake while `work` runs, once it has proved long. A computer that cannot be asked is left be. */
export async function keepingAwake<T>(work: Promise<T>): Promise<T> {
  const [program, ...args] = INHIBITORS[process.platform] ?? [];
  let inhibitor: ChildProcess | undefined;
  const timer = setTimeout(() => {
    if (!program) return;
    inhibitor = spawn(program, args, { stdio: ['pipe', 'ignore', 'ignore'], windowsHide: true });
    inhibitor.on('error', () => {}).unref();
  }, LONG_JOB_MILLISECONDS);
  try {
    return await work;
  } finally {
    clearTimeout(timer);
    inhibitor?.stdin?.destroy();
  }
}
