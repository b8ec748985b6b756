import { Command, CommanderError } from 'commander';
import { Redactor } from '../jobs/redactor.ts';
import { appVersion } from '../jobs/versions.ts';
import type { WorkerProcess } from '../jobs/worker-process.ts';
import { codeOf, type ErrorCode, type ErrorReport, reportOf } from '../model/errors.ts';
import { addConnections } from './commands/connections.ts';
import { addHistory } from './commands/history.ts';
import { addInspect } from './commands/inspect.ts';
import { addLoaded } from './commands/loaded.ts';
import { addLs } from './commands/ls.ts';
import { addQuery } from './commands/query.ts';
import { addRun } from './commands/run.ts';
import { addSettings } from './commands/settings.ts';
import { addSql } from './commands/sql.ts';
import { addStudio } from './commands/studio.ts';
import { addConvert, addCopy, addExport, addImport } from './commands/transfer.ts';
import { foldSwitches } from './flags.ts';
import { Invocation } from './invocation.ts';
import { errorText } from './report-text.ts';

const COMMANDS = new Map(
  Object.entries({
    studio: addStudio,
    import: addImport,
    export: addExport,
    inspect: addInspect,
    ls: addLs,
    sql: addSql,
    query: addQuery,
    convert: addConvert,
    copy: addCopy,
    run: addRun,
    connections: addConnections,
    history: addHistory,
    loaded: addLoaded,
    settings: addSettings,
  }),
);
const EXIT_STATUS: Partial<Record<ErrorCode, number>> = { invalid_option: 2, cancelled: 130 };

async function showVersion(invocation: Invocation): Promise<void> {
  const version = await appVersion();
  invocation.print(`Sluice ${version}`);
  const { engine, clickhouse } = await invocation.run('engineVersion', null);
  invocation.answer({ version, engine, clickhouse }, () => `Engine: chDB (${engine}), ClickHouse ${clickhouse}`);
}

/** If `name` is a command, the others are left out: each has many flags to set up. */
function createProgram(invocation: Invocation, name: string): Command {
  const program = new Command('sluice')
    .description('Moves data between files and PostgreSQL, fast and exactly.')
    .option('-V, --version', 'name the app, the engine and its ClickHouse version')
    .option('--json', 'print one JSON object to standard output')
    .option('-q, --quiet', 'print only what needs attention')
    .option('--debug', 'print every query and statement to standard error')
    .exitOverride()
    .configureHelp({ showGlobalOptions: true })
    .configureOutput({ outputError: () => {} })
    .hook('preAction', (root, command) => {
      invocation.quiet = Boolean(root.opts().quiet);
      const typed = command.options.filter((flag) => command.getOptionValueSource(flag.attributeName()) === 'cli');
      invocation.typedOptions = typed.map((flag) => flag.name());
    });
  const named = COMMANDS.get(name);
  for (const add of named ? [named] : COMMANDS.values()) add(program, invocation);
  return program;
}

function reportFor(error: unknown, command: Command | undefined): ErrorReport {
  if (!(error instanceof CommanderError)) return reportOf(error);
  const message = error.message.replace(/^error: (.)/, (_, first: string) => first.toUpperCase()).replace('\n', ' ');
  return { code: 'invalid_option', message, hint: `See \`sluice ${command ? `${command.name()} ` : ''}--help\`.` };
}

function abortedBySignals(): AbortSignal {
  const controller = new AbortController();
  for (const name of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.once(name, () => controller.abort());
  // A reader such as `head` has seen enough.
  process.stdout.on('error', (error) => codeOf(error) === 'EPIPE' && controller.abort());
  return controller.signal;
}

/** Gives the exit status. */
export async function runCommandLine(
  args: string[],
  startWorker: () => WorkerProcess,
  worker?: WorkerProcess,
): Promise<number> {
  const invocation = new Invocation(abortedBySignals(), startWorker, worker);
  invocation.json = args.includes('--json');
  invocation.debug = args.includes('--debug');
  const first = args.find((arg) => !['--json', '--debug', '--quiet', '-q'].includes(arg)) ?? '--';
  const program = createProgram(invocation, first);
  const command = program.commands.find((candidate) => candidate.name() === first);
  const opensStudio = first.startsWith('--') && first !== '--help';
  try {
    if (args.includes('--version') || first === '-V') await showVersion(invocation);
    else await program.parseAsync(opensStudio ? ['studio', ...args] : foldSwitches(args, command), { from: 'user' });
    return 0;
  } catch (error) {
    if (error instanceof CommanderError && error.exitCode === 0) return 0;
    // Messages about usage quote the arguments.
    const redactor = new Redactor();
    redactor.concealArguments(args);
    const report = redactor.error(reportFor(error, command));
    if (invocation.json) invocation.answer({ ...invocation.done, error: report }, () => '');
    else invocation.remark(errorText(report, invocation.spell, invocation.debug));
    return EXIT_STATUS[report.code] ?? 1;
  } finally {
    await invocation.close();
  }
}
