import { z } from 'zod';
import { Consoles } from '../jobs/consoles.ts';
import { EngineWarmer } from '../jobs/engine-warmer.ts';
import { HomeFolder } from '../jobs/home-folder.ts';
import { JobQueue } from '../jobs/queue.ts';
import { hideUrlSecrets, mapStrings } from '../jobs/redactor.ts';
import { failureLine } from '../jobs/run-log.ts';
import { Views } from '../jobs/views.ts';
import { WorkerPool } from '../jobs/worker-pool.ts';
import { reportOf, SluiceError } from '../model/errors.ts';
import { faultsText, validate } from '../model/validation.ts';
import { type Method, type Reply, requestSchemas, type StudioEvent } from './contract.ts';
import { Events } from './events.ts';
import { HANDLERS, type Services } from './handlers.ts';

/** The core as a window sees it, whatever carries the messages. */
export interface Studio {
  /** Trusts neither argument, and never fails: an error is a reply. */
  handle(method: unknown, params: unknown): Promise<Reply<Method>>;
  listen(listener: (event: StudioEvent) => void): () => void;
  /** Whether quitting would cancel something, or roll back a console's transaction. */
  busy(): boolean;
  /** Cancels what is running, and ends every worker. */
  close(): Promise<void>;
}

const methodSchema = z.enum(Object.keys(requestSchemas) as Method[], 'names no method');

function validated<T>(schema: z.ZodType<T>, value: unknown): T {
  const { data, faults } = validate(schema, value);
  if (!faults) return data;
  const message = faultsText(faults, (field) => field || 'The request');
  throw new SluiceError('invalid_option', message, 'Correct the field that is named.');
}

async function reply(request: unknown, params: unknown, services: Services): Promise<Reply<Method>> {
  try {
    const method = validated(methodSchema, request);
    const value = await HANDLERS[method](validated<unknown>(requestSchemas[method], params) as never, services);
    return { value: value ?? null };
  } catch (error) {
    const report = mapStrings(reportOf(error), hideUrlSecrets);
    if (report.code !== 'cancelled') services.events.log(failureLine(report));
    return { error: report };
  }
}

export function createStudio(home = new HomeFolder()): Studio {
  const events = new Events();
  const pool = new WorkerPool(home);
  const onLog = events.log.bind(events);
  const queue = new JobQueue(home, pool, {
    onLog,
    onChange(job) {
      warmer.postpone();
      events.emit({ kind: 'job', job });
    },
  });
  const warmer: EngineWarmer = new EngineWarmer(home, () => (queue.busy ? [] : [views.worker, pool.shared()]));
  const consoles = new Consoles(home, pool, {
    onLog,
    onChange: (console) => events.emit({ kind: 'console', console }),
  });
  const views = new Views(home, pool, {
    onLog,
    onState: (view, state) => events.emit({ kind: 'view', view, state }),
    onProgress: (view, work, progress) => events.emit({ kind: 'viewProgress', view, work, progress }),
  });
  const run: Services['run'] = async (task, params, access) => {
    const usual = await home.taskSetup();
    return pool.shared().run(task, params, { setup: { ...usual, access: access ?? usual.access }, onLog });
  };
  const services: Services = { home, events, queue, consoles, views, kept: new Map(), run };
  void pool.prepare();

  return {
    handle: (method, params) => warmer.during(reply(method, params, services)),
    listen: (listener) => events.listen(listener),
    busy: () => queue.busy || consoles.busy,
    close: async () => void (await Promise.all([queue.close(), pool.close()])),
  };
}
