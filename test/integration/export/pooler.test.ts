import { spawn } from 'node:child_process';
import { chmodSync } from 'node:fs';
import getPort from 'get-port';
import pRetry from 'p-retry';
import { expect, onTestFinished, test } from 'vitest';
import { exportBench } from '../../support/export.ts';
import { findProgram, runOnce, unprivileged } from '../../support/postgres-server.ts';

const { db, folder, save } = await exportBench();
const pgbouncer = findProgram('pgbouncer', ['/usr/sbin']);
await db.run('CREATE TABLE spread WITH (fillfactor = 10) AS SELECT generate_series(1, 80000) AS id');
chmodSync(folder.root, 0o755);

test.skipIf(!pgbouncer).each([1, 3])(
  'exports behind PgBouncer in transaction mode, with a pool of %i',
  async (size) => {
    const port = await getPort({ host: '127.0.0.1' });
    const config = folder.write(
      `pool-${size}.ini`,
      `[databases]\n* = host=127.0.0.1 port=${new URL(db.url).port} user=tester password=tester-password\n[pgbouncer]
listen_addr = 127.0.0.1\nlisten_port = ${port}\nunix_socket_dir =\nauth_type = any\npool_mode = transaction\ndefault_pool_size = ${size}\n`,
    );
    const pooler = spawn(pgbouncer, [config], { ...unprivileged(), stdio: 'ignore' });
    onTestFinished(() => void pooler.kill('SIGKILL'));
    const url = Object.assign(new URL(db.url), { port }).href;
    await pRetry(() => runOnce(url, 'SELECT'), { retries: 100, minTimeout: 100, factor: 1 });

    const result = await save({ db: url, table: 'spread' }, '.csv', { resources: { lanes: 3 }, verify: true });
    expect([result.rows, result.lanes > 1]).toEqual([80_000, size > 1]);
  },
);
