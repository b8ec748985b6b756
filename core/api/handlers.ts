import { existsSync } from 'node:fs';
import { stat } from 'node:fs/promises';
import { homedir } from 'node:os';
import { basename, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import type { z } from 'zod';
import type { Consoles } from '../jobs/consoles.ts';
import { cronLine } from '../jobs/cron.ts';
import type { HomeFolder } from '../jobs/home-folder.ts';
import {
  jobToSave,
  listSavedJobs,
  readSavedMapping,
  readSingleJob,
  removeSavedJob,
  savedJobPath,
  savedJobsUsing,
  updateSavedColumns,
  writeJobFile,
} from '../jobs/job-files.ts';
import { readyToRun } from '../jobs/job-run.ts';
import type { TaskName, TaskParams, TaskResult } from '../jobs/protocol.ts';
import type { JobQueue } from '../jobs/queue.ts';
import { spellCommand } from '../jobs/spell-command.ts';
import { appVersion } from '../jobs/versions.ts';
import type { Views } from '../jobs/views.ts';
import type { Access, Connection } from '../model/connection.ts';
import { SluiceError } from '../model/errors.ts';
import { rewriteAddresses } from '../model/job-secrets.ts';
import type { JobSpec } from '../model/job-spec.ts';
import type { Entry } from '../model/listing.ts';
import { packageFile } from '../model/programs.ts';
import { readSettings, updateSettings } from '../profiles/settings.ts';
import { spellStatement } from '../statements/spell.ts';
import { accountName } from '../stores/account.ts';
import { localPathOf } from '../stores/local-path.ts';
import type { Method, Replies, requestSchemas } from './contract.ts';
import type { Events } from './events.ts';

/** What the handlers work with. */
export interface Services {
  home: HomeFolder;
  events: Events;
  queue: JobQueue;
  consoles: Consoles;
  views: Views;
  /** What the windows want back after a reload. */
  kept: Map<string, string | undefined>;
  /** Runs a task in the shared worker, with the saved access unless another is given. */
  run<N extends TaskName>(task: N, params: TaskParams<N>, access?: Access): Promise<TaskResult<N>>;
}

/** Where the reply may be `null`, a handler gives nothing for that. */
type Handled<Value> = null extends Value ? Promise<Value | undefined> | Promise<void> : Promise<Value>;

type Handlers = {
  [M in Method]: (params: z.output<(typeof requestSchemas)[M]>, services: Services) => Handled<Replies[M]>;
};

function places(): Entry[] {
  const home = homedir();
  const paths = new Set([home, process.cwd(), ...['Documents', 'Downloads'].map((name) => join(home, name))]);
  return [...paths]
    .filter((path) => basename(path) !== '' && existsSync(path))
    .map((path) => ({ kind: 'folder', name: path === home ? 'Home' : basename(path), url: path }));
}

/** Tells every window of a change, since another may be showing what it replaces. */
async function announced<T>(change: Promise<T>, { events }: Services): Promise<T> {
  const result = await change;
  events.emit({ kind: 'connections' });
  return result;
}

/** The window's workers have no standard streams, so such a job would read nothing or write to nowhere. */
function withoutStandardStreams(spec: JobSpec): JobSpec {
  return rewriteAddresses(spec, (address, kind) => {
    if (kind === 'database' || address !== '-') return address;
    throw new SluiceError('invalid_location', 'The window has no standard input or output.', 'Name a file or a URL.');
  });
}

/** The host looks for itself, since the shared worker may be busy with a job. Empty for what is no file. */
async function versionOf(path: string): Promise<string> {
  const found = await stat(localPathOf(path)).catch(() => undefined);
  return found ? `${found.size} ${found.mtimeMs}` : '';
}

export const HANDLERS: Handlers = {
  'app.info': async (_, { home, run }) => ({
    version: await appVersion(),
    engine: await run('engineName', null),
    platform: process.platform,
    user: accountName() ?? '',
    places: places(),
    sample: fileURLToPath(packageFile('assets/sample.csv')),
    keychain: await home.connections.hasKeychain(),
  }),
  'app.keep': async ({ key, text }, { kept }) => void kept.set(key, text),
  'app.recall': async ({ key }, { kept }) => kept.get(key),
  'settings.get': (_, { home }) => readSettings(home.path),
  'settings.update': async (changes, { home, events }) => {
    const settings = await updateSettings(home.path, changes);
    events.emit({ kind: 'settings', settings });
    return settings;
  },

  'connections.list': (_, { home }) => home.connections.list(),
  'connections.secrets': ({ connection, replaces }, { home }) => home.connections.storedSecrets(connection, replaces),
  'connections.save': ({ connection, secrets, replaces }, services) => {
    const save = (): Promise<Connection[]> => services.home.saveConnection(connection, secrets, replaces);
    return announced(services.consoles.closeFor(replaces ?? connection.name, save), services);
  },
  'connections.import': ({ text, name }, services) => announced(services.home.connections.import(text, name), services),
  'connections.remove': ({ name }, services) => {
    const remove = (): Promise<Connection[]> => services.home.connections.remove(name);
    return announced(services.consoles.closeFor(name, remove), services);
  },
  'connections.test': async ({ connection, secrets, replaces }, { home, run }) => {
    const access = await home.connections.accessToTest(connection, secrets, replaces);
    return { message: await run('testConnection', connection, access) };
  },

  'files.list': (params, { run }) => run('list', params),
  'files.match': (params, { run }) => run('match', params),
  'files.versions': ({ paths }) => Promise.all(paths.map(versionOf)),
  'files.connection': (params, { run }) => run('storeChoice', params),
  'files.iceberg': (params, { run }) => run('icebergTable', params),
  'files.overwrite': (params, { run }) => run('previewOverwrite', params),
  'source.columns': ({ spec }, { run }) => run('currentColumns', spec),
  'source.tables': ({ source }, { run }) => run('sourceTables', source),
  'source.masks': ({ spec }, { run }) => run('sourceMasks', spec),
  'source.preview': (params, { run }) => run('preview', params),
  'source.tryReadings': (params, { run }) => run('tryReadings', params),
  'source.explain': (params, { run }) => run('explain', params),
  'source.fileTypes': (params, { run }) => run('fileTypes', params),
  'view.open': ({ view, ...request }, { views }) => views.open(view, request),
  'view.close': async ({ view }, { views }) => views.close(view),
  'view.arrange': (params, { views }) => views.ask('arrange', params),
  'view.rows': (params, { views }) => views.ask('rows', params),
  'view.count': (params, { views }) => views.ask('count', params),
  'view.find': (params, { views }) => views.ask('find', params),
  'view.values': (params, { views }) => views.ask('values', params),
  'view.locate': (params, { views }) => views.ask('locate', params),
  'view.source': (params, { views }) => views.ask('jobSource', params),
  'view.profile': (params, { views }) => views.ask('profile', params),
  'view.chart': (params, { views }) => views.ask('chart', params),
  'view.cancel': (params, { views }) => views.ask('cancel', params),
  'database.objects': (params, { run }) => run('objects', params),
  'database.facts': (params, { run }) => run('facts', params),
  'database.definitions': ({ spec }, { run }) => run('plannedDefinitions', spec),
  'database.table': (params, { run }) => run('relation', params),
  'database.loadedFiles': (params, { run }) => run('loadedFiles', { ...params, mayBeMissing: true }),
  'database.forgetFiles': (params, { run }) => run('forgetFiles', params),
  'database.preview': (params, { run }) => run('databasePreview', params),

  'jobs.start': async ({ spec }, { queue }) => queue.start([withoutStandardStreams(spec)])[0]!,
  'jobs.again': async ({ id }, { queue }) => queue.start([withoutStandardStreams(await queue.specOf(id))])[0]!,
  'jobs.acceptColumns': async ({ id }, { home, queue, run }) => {
    const spec = await queue.specOf(id);
    const [filled, { access }] = readyToRun(spec, await home.taskSetup());
    const expectedColumns = await run('currentColumns', filled, access);
    await queue.expect(id, expectedColumns);
    return { expectedColumns, isSaved: await updateSavedColumns(home.path, spec, expectedColumns) };
  },
  'jobs.cancel': async ({ id }, { queue }) => queue.cancel(id),
  'jobs.clear': (_, { queue }) => queue.clear(),
  'jobs.list': (_, { queue }) => queue.list(),
  'jobs.log': ({ id }, { queue }) => queue.log(id),
  'jobs.cursor': async ({ spec }, { home, run }) => {
    const [filled, { access }] = readyToRun(spec, await home.taskSetup());
    return run('cursor', filled, access);
  },
  'jobs.spell': async ({ spec, as }) => (as === 'command' ? spellCommand(spec) : spellStatement(spec)),

  'saved.list': (_, { home }) => listSavedJobs(home.path),
  'saved.save': async ({ name, spec, mapping }, { home, run }) => {
    const path = savedJobPath(home.path, name);
    const { spec: saved, note } = await jobToSave({ ...spec, name }, async () => {
      const [filled, { access }] = readyToRun(spec, await home.taskSetup());
      return run('sourceFacts', filled, access);
    });
    await writeJobFile(path, [saved], mapping);
    return { path, note };
  },
  'saved.cron': async ({ name }, { home }) => cronLine(savedJobPath(home.path, name), home.path),
  'saved.open': ({ path }) => readSingleJob(path),
  'saved.mapping': ({ path }) => readSavedMapping(path),
  'saved.remove': ({ name }, { home }) => removeSavedJob(home.path, name),
  'saved.using': ({ name }, { home }) => savedJobsUsing(home.path, name),

  'console.list': async (_, { consoles }) => consoles.list(),
  'console.run': ({ db, sql }, { consoles }) => consoles.run(db, sql),
  'console.cancel': async ({ db }, { consoles }) => consoles.cancel(db),
};
