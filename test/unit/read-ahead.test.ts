import { setImmediate as settle } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { paced, ReadAhead } from '../../core/transfer/tables/read-ahead.ts';

/** Transfers that have read at once, and end when the test says so. */
function bench(tables, context = {}) {
  const events = [];
  const running = {};
  const transfers = new ReadAhead([...tables], true, context, async (table, own, pace) => {
    events.push(table);
    running[table] = { ...Promise.withResolvers(), own, pace };
    await settle();
    own.progress({ rows: 1 });
    pace.hasRead();
    await pace.turn.catch((error) => {
      events.push(`-${table}`);
      throw error;
    });
    return running[table].promise;
  });
  const until = (seen) => expect.poll(() => events.join(''), { interval: 1 }).toBe(seen);
  return { transfers, running, until };
}

test('begins at most three tables ahead, which report and use the engine only at their turn', async () => {
  const heard = [];
  const { transfers, running, until } = bench('abcdef', { engine: async () => heard.push('engine') });
  const first = transfers.next(() => {});
  await until('abcd');
  const engine = running.b.own.engine();
  await settle();
  await until('abcd');
  expect(heard).toEqual([]);

  running.a.resolve('done');
  expect(await first).toBe('done');
  const second = transfers.next((update) => heard.push(update));
  await engine;
  expect(heard).toEqual([{ rows: 1 }, 'engine']);
  await until('abcde');

  running.b.reject(new Error('refused'));
  await expect(second).rejects.toThrow('refused');
  await transfers[Symbol.asyncDispose]();
  await until('abcde-c-d-e');
});

test('has the later tables begin again after a recall', async () => {
  const { transfers, running, until } = bench('abc');
  const first = transfers.next(() => {});
  await until('abc');
  await running.a.pace.recall();
  await until('abc-b-c');
  running.a.resolve();
  await first;
  void transfers.next(() => {});
  await until('abc-b-cbc');
});

test('holds a large table back until its turn', async () => {
  const turn = Promise.withResolvers();
  const seen = [];
  const source = { blocks: () => [1, 2, 3].map((rows) => ({ rows, origin: { bytes: 3 << 20 } })) };
  const reading = (async () => {
    for await (const { rows } of paced(source, { turn: turn.promise, hasRead: () => seen.push('read') }).blocks())
      seen.push(rows);
  })();
  await settle();
  expect(seen).toEqual([1]);
  turn.resolve();
  await reading;
  expect(seen).toEqual([1, 2, 3, 'read']);
});
