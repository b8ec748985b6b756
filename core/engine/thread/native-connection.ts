import type { Connection } from './protocol.ts';

export async function connectNative(): Promise<Connection> {
  const { Session } = await import('chdb');
  const session = new Session('');
  return {
    mount(): never {
      throw new Error('The native engine reads the disk itself.');
    },
    query: async (sql, format) => new Uint8Array((await session.queryAsync(sql, { format })).bytes()),
    async *stream(sql: string): AsyncGenerator<Uint8Array> {
      // The addon's own buffers cannot be handed to another thread.
      for await (const chunk of session.queryStream(sql, { format: 'Native' })) yield new Uint8Array(chunk.raw());
    },
    close: () => session.close(),
  };
}
