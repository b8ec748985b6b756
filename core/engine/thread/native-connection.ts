import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Connection } from './protocol.ts';

/** By default a store that is down is tried 500 times, for hours. It can only be set when connecting. */
const S3_RETRIES = 6;

/** The engine binds one folder for all the connections that a process has open. */
let folder = '';
let connections = 0;

export async function connectNative(): Promise<Connection> {
  const { Session } = await import('chdb');
  if (connections === 0) folder = mkdtempSync(join(tmpdir(), 'sluice-chdb-'));
  const session = new Session(folder, { connectionArgs: [`--s3_retry_attempts=${S3_RETRIES}`] });
  connections++;
  // The addon's own buffers cannot be handed to another thread, so results are copied.
  return {
    query: async (sql, format) => new Uint8Array((await session.queryAsync(sql, { format })).bytes()),
    async *stream(sql: string): AsyncGenerator<Uint8Array> {
      for await (const chunk of session.queryStream(sql, { format: 'Native' })) yield new Uint8Array(chunk.raw());
    },
    close(): void {
      session.close();
      if (--connections === 0) rmSync(folder, { recursive: true, force: true });
    },
  };
}
