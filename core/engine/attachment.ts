import type { TaskContext } from '../model/context.ts';
import type { EngineTable } from './engine.ts';
import type { Link } from './link.ts';
import type { TableCall } from './statement.ts';
import type { Mount } from './thread/protocol.ts';

/** What a local engine has at hand while it attaches the tables of one query. */
export interface Attaching {
  context: TaskContext;
  link: Link;
  mounts: Mount[];
  /** Unwound when the query ends. */
  cleanup: AsyncDisposableStack;
  /** Takes an error of a table's source. */
  fail(error: unknown): void;
}

export type Attach = (table: EngineTable, attaching: Attaching) => Promise<TableCall>;
