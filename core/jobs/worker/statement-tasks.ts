import { once } from 'node:events';
import type { EngineContext } from '../../engine/engine.ts';
import { reportOf } from '../../model/errors.ts';
import type { JobSpec } from '../../model/job-spec.ts';
import { connect } from '../../postgres/connect.ts';
import { statementError } from '../../postgres/errors.ts';
import type { Session } from '../../postgres/session.ts';
import { OpenReports } from '../../statements/open-reports.ts';
import { runStatement, type Terminal } from '../../statements/run.ts';
import { parseScript, type Statement } from '../../statements/script.ts';
import type { StatementContext } from '../../statements/statement-job.ts';
import { consoleEnded, type ScriptEvent, Transcript } from '../../statements/transcript.ts';
import { hideUrlSecrets, mapStrings } from '../redactor.ts';

interface Script {
  db?: string;
  sql: string;
  vars?: JobSpec['vars'];
}

type Events = AsyncGenerator<ScriptEvent>;

const CONSOLE_ROWS = 1000;

/** What a session has run. The host has its own transcript, with the rows; this one is for the reports. */
interface Past {
  transcript: Transcript;
  reports: OpenReports;
}

const newPast = (): Past => ({ transcript: new Transcript(), reports: new OpenReports() });

/** The transaction that was open, if any, has ended with an error or with its connection. */
function endTransaction({ transcript, reports }: Past, error: unknown = consoleEnded()): Promise<void> {
  transcript.fail(reportOf(error));
  return reports.settle();
}

/** Runs statements in order, until one fails. A failure rolls back the open transaction, so that no half of it lingers. */
async function* runScript(script: Statement[], given: StatementContext, terminal: Terminal, past: Past): Events {
  const { session } = given;
  const { transcript, reports } = past;
  const context = { ...given, onReport: reports.note.bind(reports) };
  try {
    for (const [index, statement] of script.entries()) {
      const { line, step } = statement;
      const started: ScriptEvent = { kind: 'started', line, following: script.length - index - 1, step };
      transcript.receive(started);
      yield started;
      for await (const result of runStatement(statement, context, terminal)) {
        const event = { kind: 'result', inTransaction: session.status !== 'I' } as const;
        if (!result.continues) {
          transcript.receive({ ...event, result: { tag: result.tag } });
          await reports.settle(transcript.entries.pop());
        }
        yield { ...event, result: { ...result, job: mapStrings(result.job, hideUrlSecrets) } };
      }
    }
  } catch (error) {
    // If the connection is gone, the server has rolled back.
    if (session.status !== 'I') await session.scriptDespiteCancel(['ROLLBACK']).catch(() => {});
    await endTransaction(past, error);
    throw error;
  }
}

export async function* statements(
  { db, sql, vars, standardOutput }: Script & { standardOutput: boolean },
  context: EngineContext,
): Events {
  const script = parseScript(sql);
  await using session = await connect(db, context);
  const past = newPast();
  yield* runScript(script, { ...context, session, vars }, { input: true, output: standardOutput }, past);
  await endTransaction(past);
}

/** A console has a worker to itself, and one session that lasts from run to run. */
let consoleSession: Session | undefined;
const consolePast = newPast();

export async function* consoleStatements({ db, sql }: Script, context: EngineContext): Events {
  const script = parseScript(sql);
  if (consoleSession?.closed) {
    await consoleSession.close();
    consoleSession = undefined;
    await endTransaction(consolePast);
    throw consoleEnded();
  }
  consoleSession ??= await connect(db, context);
  consoleSession.context = context;
  yield* runScript(script, { ...context, session: consoleSession }, { rows: CONSOLE_ROWS }, consolePast);
}

/** Waits for the console's connection to end between runs, as when the server ends an idle transaction, and fails with the reason. */
export async function consoleEnding(_: null, { signal }: EngineContext): Promise<never> {
  if (!consoleSession || consoleSession.closed) throw consoleEnded();
  const [reason] = await once(consoleSession.client, 'error', { signal });
  await endTransaction(consolePast, reason);
  throw statementError(reason, '');
}
