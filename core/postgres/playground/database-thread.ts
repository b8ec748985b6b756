import { appendFileSync } from 'node:fs';
import { setFlagsFromString } from 'node:v8';
import { parentPort, workerData } from 'node:worker_threads';
import { PGlite } from '@electric-sql/pglite';
import { openDataFolder } from './folder.ts';

/** PGlite cannot pause for a slow reader, so a longer reply goes to a file. */
const LONGEST_IN_MEMORY = 4 << 20;

export type ThreadRequest =
  /** Protocol messages that end with a Query or a Sync. */
  | { kind: 'messages'; bytes: Uint8Array; overflow: string }
  /** Puts one session's settings in place of another's, which it gives back. */
  | { kind: 'settings'; settings: SessionSetting[] }
  | { kind: 'close' };

export type SessionSetting = { name: string; setting: string };

/** The reply is the overflow file, if `overflowed`, and then `bytes`, which end with the transaction status. */
export interface BackendReply {
  bytes: Uint8Array;
  overflowed: boolean;
}

async function execute(database: PGlite, messages: Uint8Array, overflow: string): Promise<BackendReply> {
  let chunks: Buffer[] = [];
  let size = 0;
  let overflowed = false;
  await database.execProtocolRawStream(messages, {
    onRawData(chunk) {
      if (size > LONGEST_IN_MEMORY && chunk.length > 0) {
        appendFileSync(overflow, Buffer.concat(chunks));
        [chunks, size, overflowed] = [[], 0, true];
      }
      chunks.push(Buffer.from(chunk));
      size += chunk.length;
    },
  });
  return { bytes: new Uint8Array(Buffer.concat(chunks)), overflowed };
}

async function swapSettings(database: PGlite, settings: SessionSetting[]): Promise<SessionSetting[]> {
  const [former] =
    await database.exec(`SELECT name, setting FROM pg_settings WHERE source = 'session' AND context IN ('user', 'superuser') AND name !~ '^transaction_(isolation|read_only|deferrable)'
    UNION ALL SELECT 'role', current_setting('role'); RESET ROLE; RESET ALL`);
  for (const { name, setting } of settings) {
    // A role that was dropped meanwhile cannot be taken up again.
    await database.query('SELECT set_config($1, $2, false)', [name, setting]).catch(() => {});
  }
  return former!.rows as SessionSetting[];
}

export async function runDatabase(): Promise<void> {
  // Optimising PostgreSQL's largest functions takes 1.2 GB, and a second core for seconds while the window needs it.
  for (const flag of ['--no-wasm-dynamic-tiering', '--no-wasm-tier-up']) setFlagsFromString(flag);
  const port = parentPort!;
  const startParams = [...PGlite.defaultStartParams, '-c', 'timezone=UTC', '-c', 'max_wal_size=256MB'];
  const database = await openDataFolder(workerData, (dataDir) => PGlite.create({ dataDir, startParams }));
  port.on('message', async (request: ThreadRequest) => {
    if (request.kind === 'messages') port.postMessage(await execute(database, request.bytes, request.overflow));
    else if (request.kind === 'settings') port.postMessage(await swapSettings(database, request.settings));
    else port.postMessage(await database.close());
  });
  port.postMessage('open');
}
