import type { StoreConnection } from '../model/connection.ts';
import type { TaskContext } from '../model/context.ts';
import type { Listing } from '../model/listing.ts';
import { namedStore } from './credentials.ts';
import { storeFor } from './open.ts';
import type { StoreOptions } from './store.ts';

const BUCKET_LISTS = { s3: 's3://', gcs: 'gs://', azure: 'az://' };

/** Where browsing a connection begins: its URL, or else the list of its buckets. */
export function startOf({ kind, url, endpoint }: StoreConnection): string {
  return url || (kind === 'http' ? endpoint || 'https://' : BUCKET_LISTS[kind]);
}

/** One page of a folder. With a connection, the empty location is that connection's start. */
export async function browse(
  request: StoreOptions & { location: string; cursor?: string },
  context: TaskContext,
): Promise<Listing> {
  const { connection, cursor } = request;
  const location = request.location || (connection ? startOf(namedStore(connection, context).connection) : '.');
  return (await storeFor(location, request, context)).list(location, cursor);
}
