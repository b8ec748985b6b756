import { text as readAll } from 'node:stream/consumers';
import type { Command } from 'commander';
import { savedJobsUsing } from '../../jobs/job-files.ts';
import { type Connection, enteredConnection, isStore, type Secrets, secretsSchema } from '../../model/connection.ts';
import { parseConnectionText } from '../../model/connection-text.ts';
import { escapeControls } from '../../model/controls.ts';
import { noSuchConnection } from '../../profiles/connections.ts';
import { secretVariable } from '../../profiles/secret-store.ts';
import { misuse, repeatable } from '../flags.ts';
import type { Invocation } from '../invocation.ts';
import { table } from '../terminal.ts';

interface AddFlags {
  set?: string[];
  secretFrom?: string[];
  replace?: boolean;
}

function placeOf(connection: Connection): string {
  if (isStore(connection)) {
    return [connection.url, connection.endpoint].filter(Boolean).join(' at ');
  }
  const { user, host = 'localhost', port, database = '' } = connection;
  return `${user ? `${user}@` : ''}${host}${port ? `:${port}` : ''}/${database}`;
}

/** `ssh.identity-file=x` gives the field `ssh.identityFile` and the text `x`. */
function pairOf(pair: string): [field: string, text: string] {
  const [, name, text = ''] =
    /^([\w.-]+)=(.*)$/s.exec(pair) ?? misuse('A field is set as name=value.', 'Add the = sign.');
  return [name!.replace(/[-_](\w)/g, (_, letter: string) => letter.toUpperCase()), text];
}

const TYPED_FIELD = /^(ssh\.)?port$|Timeout$|^(secure|verify|compress|anonymous|shareStoreSecrets)$/;

function withFields(connection: Connection, pairs: string[]): Connection {
  const fields: Record<string, unknown> = { ...connection };
  for (const [field, text] of pairs.map(pairOf)) {
    const value = TYPED_FIELD.test(field) && /^(true|false|\d+(\.\d+)?)$/.test(text) ? JSON.parse(text) : text;
    const [outer = '', inner] = field.split('.');
    fields[outer] = inner === undefined ? value : { ...(fields[outer] as object | undefined), [inner]: value };
  }
  return enteredConnection(fields);
}

function secretsFrom(pairs: string[]): Secrets {
  const read = (variable: string): string =>
    process.env[variable] ??
    misuse('A variable named by --secret-from is not set.', "Give the variable's name, not its value.");
  const { data } = secretsSchema.safeParse(
    Object.fromEntries(pairs.map(pairOf).map(([field, name]) => [field, read(name)])),
  );
  return (
    data ??
    misuse('--secret-from names no known secret.', `The secrets are ${secretsSchema.keyof().options.join(', ')}.`)
  );
}

async function add(name: string, url: string, flags: AddFlags, invocation: Invocation): Promise<void> {
  const { connections } = invocation.home;
  const described = parseConnectionText(url === '-' ? await readAll(process.stdin) : url, name);
  const connection = withFields(described.connection, flags.set ?? []);
  const secrets = { ...described.secrets, ...secretsFrom(flags.secretFrom ?? []) };
  await connections.save(connection, secrets, flags.replace ? name : undefined);
  const fields = secretsSchema.keyof().options.filter((field) => secrets[field]);
  const variables =
    fields.length === 0 || (await connections.hasKeychain()) ? [] : fields.map((field) => secretVariable(name, field));
  invocation.answer({ connection, variables }, () => escapeControls(`Saved the connection ${name}.`));
  if (variables.length === 0) return;
  invocation.remark(`This computer has no keychain, so its secrets were not kept. Set ${variables.join(' and ')}.`);
}

async function test(name: string, invocation: Invocation): Promise<void> {
  const setup = await invocation.home.taskSetup();
  const saved = setup.access.connections.find(({ connection }) => connection.name === name);
  if (!saved) throw noSuchConnection(name);
  const message = await invocation.run('testConnection', saved.connection, { setup });
  invocation.answer({ message }, () => escapeControls(message));
}

export function addConnections(program: Command, invocation: Invocation): void {
  const { connections } = invocation.home;
  const command = program.command('connections').summary('list, add, test and remove saved connections');
  command
    .command('list', { isDefault: true })
    .description('list the saved connections')
    .action(async () => {
      const saved = await connections.list();
      const rows = saved.map((connection) => [connection.name, connection.kind, placeOf(connection)]);
      const none = 'No connection is saved. Add one with `sluice connections add <name> <url>`.';
      invocation.answer({ connections: saved }, () =>
        rows.length > 0 ? table(['Name', 'Kind', 'Where'], rows) : none,
      );
    });
  command
    .command('add')
    .description('save a connection, with its secrets in the keychain')
    .argument('<name>')
    .argument('<url>', 'a URL or an Airflow JSON document; - reads it from standard input, out of sight of other users')
    .option(
      '--set <field=value>',
      'set a field, such as region=eu-west-3 or ssh.host=bastion; may be repeated',
      repeatable,
    )
    .option(
      '--secret-from <secret=VARIABLE>',
      'take a secret, such as password, from a variable; may be repeated',
      repeatable,
    )
    .option('--replace', 'replace the connection of that name')
    .action((name: string, url: string, flags: AddFlags) => add(name, url, flags, invocation));
  command
    .command('test <name>')
    .description('connect, and say what answered')
    .action((name: string) => test(name, invocation));
  command
    .command('remove <name>')
    .description('remove a connection and its secrets')
    .action(async (name: string) => {
      invocation.answer({ connections: await connections.remove(name) }, () =>
        escapeControls(`Removed the connection ${name}.`),
      );
      const jobs = await savedJobsUsing(invocation.home.path, name);
      if (jobs.length > 0)
        invocation.remark(escapeControls(`These saved jobs use it, and will not run: ${jobs.join(', ')}.`));
    });
}
