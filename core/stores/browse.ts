import { startOf } from '../model/connection.ts';
import type { TaskContext } from '../model/context.ts';
import type { Listing } from '../model/listing.ts';
import { namedStore } from './credentials.ts';
import { storeFor } from './open.ts';
import type { StoreOptions } from './store.ts';

/** One page of a folder. With a connection, the empty location is that connection's start. */
export async function browse(
  request: StoreOptions & { location: string; cursor?: string },
  context: TaskContext,
): Promise<Listing> {
  const { connection, cursor } = request;
  const location = request.location || (connection ? startOf(namedStore(connection, context).connection) : '.');
  return (await storeFor(location, request, context)).list(location, cursor);
}
