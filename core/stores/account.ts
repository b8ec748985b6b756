/** The system's account that runs Sluice. A container may run it under a bare number, which has no name and no home. */

import { homedir, userInfo } from 'node:os';
import { join } from 'node:path';

function ifKnown(ask: () => string): string | undefined {
  try {
    return ask() || undefined;
  } catch {
    return undefined;
  }
}

export function accountName(): string | undefined {
  return ifKnown(() => userInfo().username);
}

/** A path in the account's home folder. */
export function inAccountHome(...names: string[]): string | undefined {
  const home = ifKnown(homedir);
  return home && join(home, ...names);
}
