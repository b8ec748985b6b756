import type { StoreConnection } from '../model/connection.ts';
import { startOf } from '../model/connection.ts';
import type { TaskContext } from '../model/context.ts';
import { browse } from './browse.ts';
import { httpClient } from './http-client.ts';
import { statusOf, withRetries } from './request.ts';

/** A URL's prefix need not be a page of its own, so any answer will do that does not refuse the credentials. */
async function testHttp(url: string, name: string, context: TaskContext): Promise<string> {
  const resource = await httpClient({ connection: name }, context)(url);
  const status = await withRetries({ ...context, url }, () =>
    resource.send({ headers: {}, signal: context.signal }).then(
      ({ response }) => response.destroy().statusCode,
      (error: unknown) => ([400, 404, 405].includes(statusOf(error) ?? 0) ? statusOf(error) : Promise.reject(error)),
    ),
  );
  return `${url} answers with HTTP ${status}.`;
}

/** Reaches a connection of the context's access, and says what was found. */
export async function testStore(connection: StoreConnection, context: TaskContext): Promise<string> {
  const start = startOf(connection);
  if (connection.kind === 'http') return testHttp(start, connection.name, context);
  const { entries, cursor } = await browse({ location: start, connection: connection.name }, context);
  const count = `${entries.length.toLocaleString('en')}${cursor ? ' or more' : ''}`;
  return `Connected. ${start} lists ${count} ${entries.length === 1 ? 'entry' : 'entries'}.`;
}
