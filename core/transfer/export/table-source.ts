import type { Source } from '../../formats/source.ts';
import { SluiceError } from '../../model/errors.ts';
import type { DatabaseSource } from '../../model/source-spec.ts';
import { connect } from '../../postgres/connect.ts';
import type { Session } from '../../postgres/session.ts';
import { spooledSource } from '../block-spool.ts';
import type { TransferContext } from '../context.ts';
import { lockableTable, selectQuery, selectTable } from './selection.ts';
import { Snapshot } from './snapshot.ts';
import { type ReadRequest, TableReader } from './table-reader.ts';

/** The user's session if a statement runs the job, or else a new connection that `held` will close. */
export async function sessionFor(
  db: string | undefined,
  held: AsyncDisposableStack,
  context: TransferContext,
): Promise<Session> {
  context.progress({ stage: 'connecting' });
  return context.session ?? held.use(await connect(db, context));
}

/** Takes the snapshot and plans the read. A statement's table is what it is to PostgreSQL's own COPY. */
export async function openReader(
  { db, table, query }: DatabaseSource,
  request: ReadRequest,
  held: AsyncDisposableStack,
  context: TransferContext,
): Promise<{ reader: TableReader; snapshot: Snapshot }> {
  if ((table === undefined) === (query === undefined)) {
    throw new SluiceError(
      'invalid_option',
      'An export reads one table or one query.',
      'Give either --table or --query.',
    );
  }
  const session = await sessionFor(db, held, context);
  const borrowed = context.session !== undefined;
  context.progress({ stage: 'planning' });
  // Describing a query waits for whoever is rewriting its tables, which must be over before the snapshot.
  if (query !== undefined) await session.describe(query);
  const tables = table === undefined ? [] : await lockableTable(session, table);
  const snapshot = held.use(await Snapshot.take(session, { tables, timezone: request.mapping?.timezone, borrowed }));
  const selection = await (table === undefined
    ? selectQuery(session, query!)
    : selectTable(session, table, { only: borrowed, withGenerated: !borrowed }));
  return { reader: await TableReader.open(snapshot, selection, request, context), snapshot };
}

/** A PostgreSQL table or query as a source for any job. Its types are those of a Parquet export, which keeps the most. */
export async function openTableSource(spec: DatabaseSource, context: TransferContext): Promise<Source> {
  await using opening = new AsyncDisposableStack();
  const { reader, snapshot } = await openReader(spec, { format: 'Parquet' }, opening, context);
  const source: Source = { description: reader.description, blocks: (options) => reader.blocks(options) };
  // The playground has one backend, which the job's other tables may need.
  if (snapshot.session.server.playground && !context.session) return await spooledSource(source, context);
  const held = opening.move();
  return { ...source, close: () => held.disposeAsync() };
}
