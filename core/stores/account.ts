import { userInfo } from 'node:os';
import { SluiceError } from '../model/errors.ts';

/** Of the system's account that runs Sluice. A container may run it under a bare number, which has no name. */
export function accountName(): string | undefined {
  try {
    return userInfo().username;
  } catch {
    return undefined;
  }
}

/** For a login that names no user. */
export function defaultUser(): string {
  const name = accountName();
  if (name !== undefined) return name;
  const message = 'The connection names no user, and the account that runs Sluice has no name.';
  throw new SluiceError('invalid_option', message, 'Name the user in the URL.');
}
