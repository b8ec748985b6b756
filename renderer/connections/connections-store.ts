import { create } from 'zustand';
import type { Connection, Secrets, StoreConnection } from '../../core/model/connection.ts';
import { request } from '../bridge/bridge.ts';
import { refresh } from '../bridge/use-request.ts';

export const PLAYGROUND = 'playground';

const ROOTS = { s3: 's3://', gcs: 'gs://', azure: 'az://', http: 'https://' };

export const useConnections = create<{ connections: Connection[] }>(() => ({ connections: [] }));

export async function loadConnections(): Promise<void> {
  useConnections.setState({ connections: await request('connections.list', {}) });
}

export async function saveConnection(connection: Connection, secrets: Secrets, replaces?: string): Promise<void> {
  useConnections.setState({ connections: await request('connections.save', { connection, secrets, replaces }) });
  for (const family of ['database', 'files']) refresh(family);
}

export async function removeConnection(name: string): Promise<void> {
  useConnections.setState({ connections: await request('connections.remove', { name }) });
}

export function findConnection(name: string | undefined): Connection | undefined {
  return useConnections.getState().connections.find((connection) => connection.name === name);
}

function isStore(connection: Connection): connection is StoreConnection {
  return connection.kind !== 'postgres' && connection.kind !== 'clickhouse';
}

export function isClickHouse(db: string | undefined): boolean {
  return findConnection(db)?.kind === 'clickhouse' || /^clickhouses?:/.test(db ?? '');
}

export function rootOf({ kind, url }: StoreConnection): string {
  return url ?? ROOTS[kind];
}

export function useDatabaseNames(): string[] {
  const saved = useConnections().connections.filter((connection) => !isStore(connection));
  return [PLAYGROUND, ...saved.map(({ name }) => name)];
}

export function useStores(): StoreConnection[] {
  return useConnections().connections.filter(isStore);
}
