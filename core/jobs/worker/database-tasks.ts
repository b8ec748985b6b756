import { findClickHouse } from '../../clickhouse/login.ts';
import type { Connection } from '../../model/connection.ts';
import type { TaskContext } from '../../model/context.ts';
import type { PreviewRows } from '../../model/inspection.ts';
import { parseRows } from '../../model/job.ts';
import type { DatabaseSource } from '../../model/job-spec.ts';
import type { DatabaseObject } from '../../model/listing.ts';
import type { PgColumn, PgRelation, ServerFacts } from '../../model/pg-type.ts';
import { findRelation, listObjects, serverFacts, withCollations } from '../../postgres/catalog.ts';
import { connect } from '../../postgres/connect.ts';
import { previewDatabase } from '../../postgres/preview.ts';

export async function objects({ db }: { db?: string }, context: TaskContext): Promise<DatabaseObject[]> {
  const login = findClickHouse(db, context.access);
  if (login) return (await import('../../clickhouse/catalog.ts')).listClickHouseObjects(login, context);
  await using session = await connect(db, context);
  return await listObjects(session);
}

export async function facts({ db }: { db?: string }, context: TaskContext): Promise<ServerFacts> {
  await using session = await connect(db, context);
  return await withCollations(session, await serverFacts(session));
}

export async function relation(
  { db, table }: { db?: string; table: string },
  context: TaskContext,
): Promise<PgRelation | undefined> {
  await using session = await connect(db, context);
  return await findRelation(session, table);
}

export async function databasePreview(
  { source, rows }: { source: DatabaseSource; rows: number },
  context: TaskContext,
): Promise<{ columns: PgColumn[]; rows: PreviewRows }> {
  await using session = await connect(source.db, context);
  return await previewDatabase(session, parseRows(source), rows);
}

/** Says what was reached. The context's access must hold the connection. */
export async function testConnection(connection: Connection, context: TaskContext): Promise<string> {
  if (connection.kind === 'clickhouse') {
    const { testClickHouse } = await import('../../clickhouse/catalog.ts');
    return testClickHouse(findClickHouse(connection.name, context.access)!, context);
  }
  if (connection.kind !== 'postgres') return (await import('../../stores/browse.ts')).testStore(connection, context);
  await using session = await connect(connection.name, context);
  const { rows } = await session.run("SELECT current_setting('server_version'), current_user, current_database()");
  const [version, user, database] = rows[0]!;
  return `Connected to ${database} as ${user}, on PostgreSQL ${version}.`;
}
