import type { EngineContext } from '../../engine/engine.ts';
import type { StatementResult } from '../../model/job-record.ts';
import { connect } from '../../postgres/connect.ts';
import type { Session } from '../../postgres/session.ts';
import { runStatements } from '../../statements/run.ts';
import { parseScript } from '../../statements/script.ts';
import { consoleEnded } from '../interruption.ts';
import { hideUrlSecrets, mapStrings } from '../redactor.ts';

interface Script {
  db?: string;
  sql: string;
}

const CONSOLE_ROWS = 1000;

async function* shown(results: AsyncIterable<StatementResult>): AsyncGenerator<StatementResult> {
  for await (const result of results) yield { ...result, job: mapStrings(result.job, hideUrlSecrets) };
}

export async function* statements(
  { db, sql, standardOutput }: Script & { standardOutput: boolean },
  context: EngineContext,
): AsyncGenerator<StatementResult> {
  const script = parseScript(sql);
  await using session = await connect(db, context);
  yield* shown(runStatements(script, { ...context, session }, { input: true, output: standardOutput }));
  if (session.status === 'I') return;
  yield {
    tag: 'ROLLBACK',
    notes: ['The script ended inside a transaction, which was rolled back. End it with COMMIT.'],
  };
}

/** A console has a worker to itself, and one session that lasts from run to run. */
let consoleSession: Session | undefined;

export async function* consoleStatements({ db, sql }: Script, context: EngineContext): AsyncGenerator<StatementResult> {
  const script = parseScript(sql);
  if (consoleSession?.closed) {
    await consoleSession.close();
    consoleSession = undefined;
    throw consoleEnded();
  }
  consoleSession ??= await connect(db, context);
  consoleSession.context = context;
  yield* shown(runStatements(script, { ...context, session: consoleSession }, { rows: CONSOLE_ROWS }));
}
