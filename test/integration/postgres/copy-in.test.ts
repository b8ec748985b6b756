import { expect, test } from 'vitest';
import { release } from '../../../core/codec/byte-sink.ts';
import { connect } from '../../../core/postgres/connect.ts';
import { testContexts } from '../../support/context.ts';
import { freshDatabase } from '../../support/database.ts';

const db = await freshDatabase();
const newContext = testContexts();

test('chunks that are said to be sent can be wiped and freed, however slow the server', async () => {
  await db.run(`CREATE TABLE lines (line text CHECK (pg_sleep(0.002)::text = ''))`);
  await using session = await connect(db.url, newContext());
  const sizes = Array.from({ length: 40 }, (_, at) => [10, 30_000, 300_000, 3_000_000, 900_000][at % 5]);
  const given = [];
  let freed = 0;
  function* chunks() {
    for (const size of sizes) {
      given.push(
        Buffer.allocUnsafeSlow(size + 1)
          .fill('a')
          .fill('\n', size),
      );
      yield given.at(-1);
    }
  }
  await session.copyIn('COPY lines FROM STDIN', chunks(), () => {
    for (const chunk of given.splice(0)) {
      release(chunk.fill('b'));
      freed++;
    }
  });
  const stored = await db.rows(`SELECT length(line) FROM lines WHERE strpos(line, 'b') = 0`);
  expect(stored.flat().map(Number).sort()).toEqual(sizes.toSorted());
  expect(freed).toBeGreaterThan(sizes.length / 2);
});
