import { exec } from 'node:child_process';
import { promisify } from 'node:util';
import pgpass from 'pgpass';
import type { TaskContext } from '../model/context.ts';
import { codeOf, SluiceError } from '../model/errors.ts';
import type { Address } from './address.ts';

const COMMAND_TIMEOUT_MS = 60_000;

async function runPasswordCommand(command: string, signal: AbortSignal): Promise<string> {
  try {
    const { stdout } = await promisify(exec)(command, { signal, timeout: COMMAND_TIMEOUT_MS, windowsHide: true });
    return stdout.replace(/\r?\n$/, '');
  } catch (error) {
    // Its output may hold the password, so none of it is shown.
    throw new SluiceError(
      'authentication_failed',
      `The password command failed with status ${codeOf(error)}.`,
      'Run it in a terminal to see why. It must print the password and nothing else.',
    );
  }
}

function readPasswordFile({ host, port, database, user }: Address): Promise<string | undefined> {
  return new Promise((resolve) =>
    pgpass({ host: host.startsWith('/') ? 'localhost' : host, port, database, user }, resolve),
  );
}

/** Called only when the server asks for a password. */
export async function passwordFor(address: Address, context: TaskContext): Promise<string> {
  const password = address.passwordCommand
    ? await runPasswordCommand(address.passwordCommand, context.signal)
    : address.secrets.password || (await readPasswordFile(address));
  if (!password) {
    throw new SluiceError(
      'authentication_failed',
      `The server asks for the password of "${address.user}", and none was given.`,
      `${address.saved ? 'Edit the connection, or put it in' : 'Put it in the URL, PGPASSWORD or'} ~/.pgpass, a file that only you may read.`,
    );
  }
  context.conceal(password);
  return password;
}
