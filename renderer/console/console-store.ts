import { create } from 'zustand';
import type { Replies } from '../../core/api/contract.ts';
import { PLAYGROUND } from '../../core/model/connection.ts';
import { reportOf } from '../../core/model/errors.ts';
import { request } from '../bridge/bridge.ts';
import { refresh } from '../bridge/use-request.ts';
import { show } from '../shell/view-store.ts';

interface Console {
  db: string;
  sql: string;
  running: boolean;
  outcome?: Replies['console.run'];
}

export const useConsole = create<Console>(() => ({ db: PLAYGROUND, sql: '', running: false }));

export function openConsole(db?: string): void {
  if (db && !useConsole.getState().running) useConsole.setState({ db });
  show({ kind: 'console' });
}

export async function runStatements(sql: string): Promise<void> {
  const { db, running } = useConsole.getState();
  if (running || sql.trim() === '') return;
  useConsole.setState({ running: true, outcome: undefined });
  const outcome = await request('console.run', { db, sql }).catch((error: unknown) => ({
    results: [],
    error: reportOf(error),
  }));
  useConsole.setState({ running: false, outcome });
  refresh('database');
}
