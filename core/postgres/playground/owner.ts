import { randomUUID } from 'node:crypto';
import { linkSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { connect } from 'node:net';
import { join } from 'node:path';
import { codeOf } from '../../model/errors.ts';

// One process owns the data. Each owner in turn creates `owner.N`, which holds the path of its socket,
// and may do so only once the socket of `owner.N-1` is dead. Creating a file succeeds for one process
// alone, so there is no stale lock to break.

const ownerFile = (folder: string, turn: number): string => join(folder, `owner.${turn}`);

function turns(folder: string): number[] {
  return readdirSync(folder).flatMap((name) =>
    /^owner\.\d+$/.test(name) ? [Number(name.slice('owner.'.length))] : [],
  );
}

const lastTurn = (folder: string): number => Math.max(0, ...turns(folder));

async function liveSocket(folder: string, turn: number): Promise<string | undefined> {
  const path = await readFile(ownerFile(folder, turn), 'utf8').catch(() => undefined);
  if (!path) return undefined;
  return new Promise((resolve) => {
    const probe = connect({ path }, () => {
      probe.destroy();
      resolve(path);
    });
    probe.on('error', (error) => resolve(codeOf(error) === 'EAGAIN' ? path : undefined));
  });
}

/** The socket of the process that serves the playground, if one does. */
export function findOwner(folder: string): Promise<string | undefined> {
  return liveSocket(folder, lastTurn(folder));
}

/** Tries to become the owner, with a socket that is listening already. */
export async function claim(folder: string, socket: string): Promise<boolean> {
  const turn = lastTurn(folder) + 1;
  if (await liveSocket(folder, turn - 1)) return false;
  const draft = join(folder, randomUUID());
  writeFileSync(draft, socket);
  try {
    linkSync(draft, ownerFile(folder, turn));
  } catch (error) {
    if (codeOf(error) === 'EEXIST') return false;
    throw error;
  } finally {
    rmSync(draft);
  }
  if (lastTurn(folder) !== turn) return false;
  for (const earlier of turns(folder)) if (earlier < turn) rmSync(ownerFile(folder, earlier), { force: true });
  return true;
}
