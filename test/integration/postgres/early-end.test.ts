import { once } from 'node:events';
import { createServer } from 'node:net';
import { expect, test } from 'vitest';
import { connect } from '../../../core/postgres/connect.ts';
import { testContexts } from '../../support/context.ts';

const newContext = testContexts();

function message(letter, body) {
  const bytes = Buffer.from(`${letter}\0\0\0\0${body}`, 'latin1');
  bytes.writeInt32BE(body.length + 4, 1);
  return bytes;
}

test('a connection that the server ends as it opens is lost, and crashes nothing', async () => {
  const greeting = Buffer.concat([
    message('R', '\0\0\0\0'),
    message('Z', 'I'),
    message('E', 'SFATAL\0C57P01\0Mterminating\0\0'),
  ]);
  await using server = createServer((socket) => socket.on('error', () => {}).once('data', () => socket.end(greeting)));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  await using session = await connect(
    `postgres://a@127.0.0.1:${server.address().port}/b?sslmode=disable`,
    newContext(),
  );
  await expect(session.run('SELECT 1')).rejects.toMatchObject({ code: 'connection_lost' });
});
