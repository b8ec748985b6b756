import { quoteChString } from '../../model/ch-type-printer.ts';
import { messageOf } from '../../model/errors.ts';
import type { EngineSettings } from '../engine.ts';
import type { Statement } from '../statement.ts';
import type { Command, Connection } from './protocol.ts';

/** A parameter is read as a tab-separated field, so its text is escaped for that and then quoted. */
function parameterLiteral(value: string): string {
  return quoteChString(value.replaceAll('\\', '\\\\').replaceAll('\t', '\\t').replaceAll('\n', '\\n'));
}

/** Carries out commands on one connection, and keeps each query's settings and files to that query. */
export class QueryRunner {
  private readonly connection: Connection;
  private applied: EngineSettings = {};
  private mounted = new DisposableStack();
  private result: AsyncGenerator<Uint8Array> | undefined;

  constructor(connection: Connection) {
    this.connection = connection;
  }

  async obey(command: Command): Promise<Uint8Array | undefined> {
    switch (command.kind) {
      case 'execute':
      case 'start':
        for (const mount of command.mounts) this.mounted.use(this.connection.mount?.(mount));
        await this.prepare(command.statement);
        if (command.kind === 'start') this.result = this.chunksOf(command.statement.sql);
        else await this.whole(command.statement.sql);
        return;
      case 'fetch':
        return (await this.result?.next())?.value;
      case 'finish':
      case 'close':
        await this.result?.return(undefined);
        this.result = undefined;
        this.mounted.dispose();
        this.mounted = new DisposableStack();
        if (command.kind === 'close') this.connection.close();
        return;
    }
  }

  private async prepare({ params, settings }: Statement): Promise<void> {
    const dropped = Object.keys(this.applied).filter((name) => !(name in settings));
    const changed = Object.entries(settings).filter(([name, value]) => this.applied[name] !== value);
    // Settings go first, as they set how long the statement that binds the parameters may be.
    await this.set([
      ...dropped.map((name) => `${name} = DEFAULT`),
      ...changed.map(([name, value]) => `${name} = ${typeof value === 'string' ? quoteChString(value) : value}`),
    ]);
    this.applied = settings;
    await this.set(Object.entries(params).map(([name, value]) => `param_${name} = ${parameterLiteral(value)}`));
  }

  private async set(assignments: string[]): Promise<void> {
    if (assignments.length > 0) await this.whole(`SET ${assignments.join(', ')}`);
  }

  private async whole(sql: string, format: 'Native' | 'Null' = 'Null'): Promise<Uint8Array> {
    try {
      return await this.connection.query(sql, format);
    } catch (error) {
      // The rows that a failed query had produced would be put before the next result.
      await this.connection.query('SELECT 1', format);
      throw error;
    }
  }

  /** chDB streams only SELECT. The results of DESCRIBE, EXPLAIN and their like are small. */
  private async *chunksOf(sql: string): AsyncGenerator<Uint8Array> {
    try {
      yield* this.connection.stream(sql);
    } catch (error) {
      if (!messageOf(error).includes('Streaming query is not supported')) throw error;
      yield await this.whole(sql, 'Native');
    }
  }
}
