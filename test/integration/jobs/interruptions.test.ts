import { execFileSync } from 'node:child_process';
import { chmodSync, mkdirSync, readdirSync } from 'node:fs';
import { describe, expect, test, vi } from 'vitest';
import { sluice, startSluice } from '../../support/cli.ts';
import { freshDatabase } from '../../support/database.ts';
import { freshFolder } from '../../support/folder.ts';

const db = await freshDatabase();
const folder = freshFolder();
const csv = folder.write('rows.csv', 'id\n1\n2\n');
const PATIENCE = { timeout: 30_000 };

await db.run(`CREATE TABLE slow (id int);
  CREATE FUNCTION wait_for_test() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_advisory_xact_lock(1); RETURN NEW; END';
  CREATE TRIGGER wait BEFORE INSERT ON slow FOR EACH ROW EXECUTE FUNCTION wait_for_test();
  SELECT pg_advisory_lock(1)`);

const backends = (condition = 'true') =>
  db.value(`SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()
    AND backend_type = 'client backend' AND ${condition}`);

/** Starts a command, and waits until the server holds it up in mid-transfer. */
async function stuck(name, args) {
  const temporary = folder.path(name);
  mkdirSync(temporary);
  const { child, finished } = startSluice([...args, '--db', db.url, '--json'], { env: { TMPDIR: temporary } });
  await expect.poll(() => backends("wait_event = 'advisory'"), PATIENCE).toBe('1');
  const worker = Number(execFileSync('pgrep', ['-P', String(child.pid)]));
  expect(readdirSync(temporary)).toHaveLength(1);
  return { host: child.pid, worker, finished, temporary };
}

describe.skipIf(process.platform === 'win32')('an import that is interrupted leaves nothing behind', () => {
  test.each([
    ['Ctrl-C', ({ host, worker }) => [worker, host].map((pid) => process.kill(pid, 'SIGINT')), 'cancelled'],
    ['a killed worker', ({ worker }) => process.kill(worker, 'SIGKILL'), 'worker_crashed'],
    ['a killed host', ({ host }) => process.kill(host, 'SIGKILL'), undefined],
    [
      'a cancel that the worker ignores',
      ({ host, worker }) => process.kill(worker, 'SIGSTOP') && process.kill(host),
      'cancelled',
    ],
  ])('after %s', async (name, interrupt, code) => {
    const job = await stuck(name, ['import', csv, '--table', 'slow', '--mode', 'append']);
    interrupt(job);
    const ended = await job.finished;
    expect(ended.json?.error.code).toBe(code);
    if (code) expect(ended.code).toBe(code === 'cancelled' ? 130 : 1);
    await expect.poll(() => backends(), PATIENCE).toBe('0');
    expect(await db.value('SELECT count(*) FROM slow')).toBe('0');
    expect(readdirSync(job.temporary)).toEqual([]);
  });
});

describe.skipIf(process.platform === 'win32')('an export that is interrupted', () => {
  const query =
    'SELECT n, CASE WHEN n = 50000 THEN pg_advisory_xact_lock(1)::text END FROM generate_series(1, 50000) n';

  test('has its draft removed when its worker is killed', async () => {
    mkdirSync(folder.path('out'));
    const job = await stuck('export', ['export', folder.path('out/rows.csv'), '--query', query]);
    await expect.poll(() => readdirSync(folder.path('out')), PATIENCE).toHaveLength(1);
    process.kill(job.worker, 'SIGKILL');
    await job.finished;
    expect(readdirSync(folder.path('out'))).toEqual([]);
    await expect.poll(() => backends(), PATIENCE).toBe('0');
  });

  test('of a schema does not say that its folder is as it was', async () => {
    await db.run(`CREATE SCHEMA halted; CREATE TABLE halted.a AS SELECT 1 AS id; CREATE TABLE halted.b AS TABLE halted.a;
      ALTER TABLE halted.b ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
      CREATE POLICY wait ON halted.b USING (pg_advisory_xact_lock(id)::text = '')`);
    const job = await stuck('schema', ['export', `${folder.path('halted')}/`, '--schema', 'halted']);
    process.kill(job.host, 'SIGINT');
    const { error } = (await job.finished).json;
    expect(error).toMatchObject({
      code: 'cancelled',
      hint: expect.stringMatching(/^Any table that was published stays/),
    });
    await expect.poll(() => backends(), PATIENCE).toBe('0');
  });

  test('has its scratch folder removed by the next job when both processes are killed', async () => {
    const job = await stuck('both', ['export', folder.path('both.csv'), '--query', query]);
    for (const signal of ['SIGSTOP', 'SIGKILL']) for (const pid of [job.worker, job.host]) process.kill(pid, signal);
    await job.finished;
    await expect.poll(() => backends(), PATIENCE).toBe('0');
    // An orphan counts as running until the system has collected it.
    await vi.waitFor(() => expect(() => process.kill(job.worker, 0)).toThrow(), PATIENCE);
    await sluice(['import', csv, '--db', db.url, '--table', 'next'], { env: { TMPDIR: job.temporary } });
    expect(readdirSync(job.temporary)).toEqual([]);
  });
});

test('a worker that cannot start is reported', async () => {
  const { json } = await sluice(['ls', '--json'], { env: { SLUICE_NODE: folder.path('no-node') } });
  expect(json.error).toMatchObject({ code: 'worker_crashed', hint: expect.stringContaining('SLUICE_NODE') });
});

test.skipIf(process.platform === 'win32')(
  "a crash is reported with the worker's last words, less any secret",
  async () => {
    const script = '#!/bin/sh\nseq 5000 >&2\necho "FATAL: near $PGPASSWORD" >&2\nexit 3\n';
    const node = folder.write('crashing-node', script);
    chmodSync(node, 0o755);
    const { json } = await sluice(['ls', '--json'], { env: { SLUICE_NODE: node, PGPASSWORD: 'hunter2-hunter2' } });
    expect(json.error.message).toMatch(/status 3\. It printed:\n4\d{3}\n.*\n5000\nFATAL: near \*\*\*$/s);
  },
);
