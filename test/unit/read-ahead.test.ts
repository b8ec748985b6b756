import { setImmediate as settle } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { ReadAhead, readEarly } from '../../core/transfer/tables/read-ahead.ts';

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

function early(megabytes, failure) {
  const turn = Promise.withResolvers();
  const seen = [];
  async function* blocks() {
    try {
      for (const rows of [1, 2, 3]) {
        seen.push(`made ${rows}`);
        yield { rows, origin: { bytes: megabytes << 20 } };
      }
      if (failure) throw failure;
    } finally {
      seen.push('closed');
    }
  }
  const source = readEarly({ blocks }, { turn: turn.promise, hasRead: () => seen.push('read') });
  async function write() {
    for await (const { rows } of source.blocks()) seen.push(rows);
  }
  return { turn, seen, source, write };
}

test('reads a small table whole before its sink asks, and writes it before its turn', async () => {
  const { seen, write } = early(1);
  await settle();
  expect(seen.splice(0)).toEqual(['made 1', 'made 2', 'made 3', 'closed', 'read']);
  await write();
  expect(seen).toEqual([1, 2, 3]);
});

test('holds a large table back until its turn', async () => {
  const { turn, seen, write } = early(3);
  const writing = write();
  await settle();
  expect(seen.splice(0)).toEqual(['made 1', 'made 2']);
  turn.resolve();
  await writing;
  expect(seen).toEqual([1, 2, 'made 3', 3, 'closed', 'read']);
});

test('keeps an early failure for the sink, and closes a table whose sink did not open', async () => {
  const [failing, unwanted] = [early(1, new Error('refused')), early(1)];
  unwanted.source[Symbol.dispose]();
  await settle();
  await expect(failing.write()).rejects.toThrow('refused');
  expect(failing.seen).not.toContain('read');
  expect(unwanted.seen).toEqual(['made 1', 'closed']);
});
