import { setTimeout } from 'node:timers/promises';
import type { TaskContext } from '../model/context.ts';
import { SluiceError } from '../model/errors.ts';
import { serverFieldsOf } from './errors.ts';
import type { Session } from './session.ts';

const PATIENCE_MS = 30_000;
const PAUSE_MS = 200;
/** The answer of a server that crashed before it had logged anything of the transaction. */
const ID_IN_THE_FUTURE = '22023';

/** A new connection to the session's server, for what must be done even after a cancel. */
export function reconnect({ server, context }: Session, milliseconds: number): Promise<Session> {
  const detached: TaskContext = { ...context, signal: AbortSignal.timeout(milliseconds) };
  return server.connect(detached);
}

async function askStatus(lost: Session, id: string): Promise<string | null | undefined> {
  await using session = await reconnect(lost, PATIENCE_MS);
  const [status] = (await session.run('SELECT pg_xact_status($1::xid8)', [id])).rows[0]!;
  if (status === 'in progress') {
    // The old backend may never learn that its client has gone. A commit that has begun still completes.
    await session.run('SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE backend_xid = $1::xid8::xid', [id]);
  }
  return status;
}

/** Whether the transaction `id` committed, for a session whose connection ended during COMMIT. */
export async function hasCommitted(lost: Session, id: string): Promise<boolean> {
  for (const deadline = Date.now() + PATIENCE_MS; Date.now() < deadline; await setTimeout(PAUSE_MS)) {
    const status = await askStatus(lost, id).catch((error) =>
      serverFieldsOf(error)?.code === ID_IN_THE_FUTURE ? 'aborted' : undefined,
    );
    if (status === 'committed' || status === 'aborted') return status === 'committed';
  }
  throw new SluiceError(
    'commit_unknown',
    'The connection ended during COMMIT, and the server could not be asked for the outcome.',
    `The table is either as it was or complete. SELECT pg_xact_status('${id}') tells which.`,
  );
}
