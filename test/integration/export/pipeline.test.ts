import { existsSync, mkdirSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import pg from 'pg';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { connect } from '../../../core/postgres/connect.ts';
import { openPostgresSource } from '../../../core/sources/postgres/source.ts';
import { saying } from '../../support/advice.ts';
import { sluice, startSluice } from '../../support/cli.ts';
import { duckdb } from '../../support/duckdb.ts';
import { exportBench, failureOf } from '../../support/export.ts';
import { startProxy } from '../../support/tcp-proxy.ts';

const { db, folder, context, save } = await exportBench();
const proxy = await startProxy(db.url);

/** About 50 MB of pages, and so several ranges, in few rows. */
const ACCOUNTS = 60_000;
await db.run(`CREATE TABLE accounts (id int PRIMARY KEY, balance int) WITH (fillfactor = 10);
  ALTER TABLE accounts ADD padding text DEFAULT repeat('x', 50);
  INSERT INTO accounts SELECT n, 100 FROM generate_series(1, ${ACCOUNTS}) n`);

const BARE = { format: 'CSV' };
const lines = (file) => file.text().split('\n').slice(0, -1);
const copies = (given) => given.logged.filter(({ message }) => message.startsWith('COPY'));
const busy = () =>
  db.value(
    "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND state <> 'idle' AND pid <> pg_backend_pid()",
  );

const waitingFor = (table) =>
  db.value(`SELECT count(*) FROM pg_locks WHERE NOT granted AND relation = '${table}'::regclass`);

async function otherClient() {
  const client = new pg.Client(db.url);
  await client.connect();
  onTestFinished(() => client.end());
  return client;
}

describe('lanes', () => {
  test('read a table in ranges and keep its order', async () => {
    const given = context();
    const file = await save('accounts', '.csv', { ...BARE, given: { log: given.log }, resources: { lanes: 3 } });
    expect(copies(given).length).toBeGreaterThan(3);
    expect(lines(file).map((line) => Number.parseInt(line, 10))).toEqual(
      Array.from({ length: ACCOUNTS }, (_, row) => row + 1),
    );
  });

  test('read a table of many columns', async () => {
    const columns = Array.from({ length: 200 }, (_, at) => `n + ${at} AS c${at}`);
    await db.run(`CREATE TABLE broad WITH (fillfactor = 10) AS SELECT ${columns} FROM generate_series(1, 2500) n`);
    const file = await save('broad', '.parquet', { resources: { lanes: 2 } });
    expect(await duckdb(`SELECT count(*), sum(c0), sum(c199 - c0) FROM '${file.path}'`)).toEqual([
      ['2500', '3126250', '497500'],
    ]);
  });

  test("keep a query's ORDER BY, also where columns are cast", async () => {
    const file = await save(
      "SELECT id, '1 day'::interval FROM accounts ORDER BY id DESC; -- newest first",
      '.csv',
      BARE,
    );
    expect(lines(file)).toEqual(Array.from({ length: ACCOUNTS }, (_, row) => `${ACCOUNTS - row},1 day`));
  });

  /** Checks the file's balance, and says whether several lanes read it while money moved. */
  async function exportWhileMoving() {
    const writer = await otherClient();
    const before = await db.value('SELECT sum(id::int8 * balance) FROM accounts');
    let moves = 0;
    let moving: Promise<void> | undefined;
    let over = false;
    async function move() {
      for (; !over; moves++) {
        await writer.query(
          `UPDATE accounts SET balance = balance + CASE id WHEN 1 THEN -1 ELSE 1 END WHERE id IN (1, ${ACCOUNTS - moves})`,
        );
      }
    }
    const progress = ({ stage }) => {
      if (stage === 'copying') moving ??= move();
    };
    const file = await save('accounts', '.parquet', { given: { progress }, resources: { lanes: 3 }, verify: true });
    over = true;
    await moving;
    expect(await duckdb(`SELECT count(*), sum(id::int8 * balance) FROM '${file.path}'`)).toEqual([
      [String(ACCOUNTS), before],
    ]);
    return moves > 0 && file.lanes > 1;
  }

  test('see one snapshot while money moves between accounts', async () => {
    // No lane is waited for, so on a busy computer the first may finish alone.
    let contended = false;
    for (let attempt = 0; attempt < 10 && !contended; attempt++) contended = await exportWhileMoving();
    expect(contended).toBe(true);
  });

  test('are not waited for when the server has no connection to spare', async () => {
    const name = new URL(db.url).pathname.slice(1);
    await vi.waitFor(async () =>
      expect(
        await db.value(`SELECT count(*) FROM pg_stat_activity WHERE datname = '${name}' AND usename = 'tester'`),
      ).toBe('1'),
    );
    await db.run(`ALTER DATABASE ${name} CONNECTION LIMIT 2`);
    onTestFinished(() => db.run(`ALTER DATABASE ${name} CONNECTION LIMIT -1`));
    expect(await save('accounts', '.csv', { resources: { lanes: 4 } })).toMatchObject({ rows: ACCOUNTS, lanes: 1 });
  });
});

describe('real tables', () => {
  test('partitions, heirs, views and generated columns are all read', async () => {
    await db.run(`CREATE TABLE events (id int) PARTITION BY RANGE (id);
      CREATE TABLE early PARTITION OF events FOR VALUES FROM (0) TO (10) WITH (fillfactor = 10);
      CREATE TABLE late PARTITION OF events DEFAULT WITH (fillfactor = 10);
      INSERT INTO events SELECT generate_series(1, 50000);
      CREATE TABLE parent (id int, twice int GENERATED ALWAYS AS (id * 2) STORED); CREATE TABLE heir () INHERITS (parent);
      INSERT INTO parent VALUES (1); INSERT INTO heir VALUES (2);
      CREATE VIEW seen AS TABLE heir; CREATE MATERIALIZED VIEW kept AS TABLE heir`);
    expect(new Set(lines(await save('events', '.csv', BARE))).size).toBe(50_000);
    expect(lines(await save('parent', '.csv', BARE))).toEqual(['1,2', '2,4']);
    for (const view of ['seen', 'kept']) expect(lines(await save(view, '.csv', BARE))).toEqual(['2,4']);
  });

  test('row-level security applies, and a missing privilege is named', async () => {
    await db.asAdmin(`CREATE TABLE guarded AS SELECT generate_series(1, 4) AS id; ALTER TABLE guarded ENABLE ROW LEVEL SECURITY;
      CREATE POLICY even ON guarded USING (id % 2 = 0); GRANT SELECT ON guarded TO tester;
      CREATE TABLE staff AS SELECT 'Ada' AS name, 9 AS pay; GRANT SELECT (name) ON staff TO tester; CREATE TABLE vault (id int)`);
    expect(lines(await save('guarded', '.csv', BARE))).toEqual(['2', '4']);
    expect(await failureOf(save('vault', '.csv'))).toMatchObject({
      code: 'permission_denied',
      hint: saying('GRANT SELECT ON public.vault'),
    });
    expect((await failureOf(save('staff', '.csv'))).message).toContain("'pay'");
    expect(
      lines(await save('staff', '.csv', { ...BARE, mapping: { columns: [{ source: 'pay', include: false }] } })),
    ).toEqual(['Ada']);
  });

  test.each([['reloaded'], ['reloaded_view'], ['SELECT * FROM reloaded']])(
    '%s waits for a reload that is under way, and is not empty',
    async (from) => {
      const writer = await otherClient();
      await writer.query(
        'CREATE TABLE IF NOT EXISTS reloaded AS SELECT 1 AS id; CREATE OR REPLACE VIEW reloaded_view AS TABLE reloaded',
      );
      await writer.query('BEGIN; TRUNCATE reloaded; INSERT INTO reloaded VALUES (7)');
      const job = save(from, '.csv', BARE);
      await vi.waitFor(async () => expect(await waitingFor('reloaded')).toBe('1'), 20_000);
      await writer.query('COMMIT');
      expect(lines(await job)).toEqual(['7']);
    },
  );

  test("a query's table that is emptied just after the snapshot stops the job", async () => {
    await db.run(`CREATE TABLE late_one AS SELECT 1 AS id;
      CREATE FUNCTION hidden() RETURNS SETOF int LANGUAGE plpgsql AS 'BEGIN RETURN QUERY TABLE late_one; END'`);
    const writer = await otherClient();
    await writer.query('BEGIN; TRUNCATE late_one; INSERT INTO late_one VALUES (7)');
    const job = failureOf(save('SELECT hidden()', '.csv'));
    await vi.waitFor(async () => expect(await waitingFor('late_one')).toBe('1'), 20_000);
    await writer.query('COMMIT');
    expect((await job).code).toBe('source_changed');
  });

  test('odd names work everywhere', async () => {
    await db.run(`CREATE SCHEMA "a.b"; CREATE TABLE "a.b"."x; ""y"" 表" ("a ""b"".c; 'd'" numeric[], "source" inet, "列" int);
      INSERT INTO "a.b"."x; ""y"" 表" VALUES ('{1.5}', '::1', 1)`);
    const { path } = await save('"a.b"."x; ""y"" 表"', "new folder/it's; 表.parquet", { verify: true });
    expect((await duckdb('DESCRIBE FROM read_parquet($1)', [path])).map(([name]) => name)).toEqual([
      `a "b".c; 'd'`,
      'source',
      '列',
    ]);
  });

  test("a query's repeated column names are told apart", async () => {
    expect(lines(await save('SELECT 1 AS a, 2 AS a, 3 AS a_2', '.csv'))).toEqual(['"a","a_3","a_2"', '1,2,3']);
  });

  test('a query cannot write', async () => {
    const error = await failureOf(save('WITH gone AS (DELETE FROM accounts RETURNING id) TABLE gone', '.csv'));
    expect([error.code, await db.value('SELECT count(*) FROM accounts')]).toEqual([
      'permission_denied',
      String(ACCOUNTS),
    ]);
  });

  test('1,600 columns are exported', async () => {
    await db.run(
      `CREATE TABLE wide AS SELECT ${Array.from({ length: 1600 }, (_, index) => `(n + ${index})::int2 AS c${index}`)} FROM generate_series(1, 3) n`,
    );
    expect(await duckdb(`SELECT c0, c1599 FROM '${(await save('wide', '.parquet')).path}'`)).toEqual([
      [1, 1600],
      [2, 1601],
      [3, 1602],
    ]);
  });

  test('rows of 5 MB come one to a block, and row groups are limited by bytes', async () => {
    const query = 'SELECT repeat(md5(n::text), 160000) AS v FROM generate_series(1, 30) n';
    const source = await openPostgresSource({ kind: 'database', db: db.url, query }, context());
    expect(await Array.fromAsync(source.blocks({ limit: 3 }), (block) => block.rows)).toEqual([1, 1, 1]);
    await source.close();
    const groups = await duckdb(
      `SELECT row_group_num_rows::int FROM parquet_metadata('${(await save(query, '.parquet')).path}')`,
    );
    expect([groups.length > 1, groups.flat().reduce((sum, rows) => sum + rows)]).toEqual([true, 30]);
  });

  test('a source can be read again after a read that was left early', async () => {
    const source = await openPostgresSource({ kind: 'database', db: db.url, table: 'accounts' }, context());
    for await (const _block of source.blocks()) break;
    const rows = await Array.fromAsync(source.blocks({ columns: ['id'] }), (block) => block.rows);
    await source.close();
    expect(rows.reduce((sum, count) => sum + count)).toBe(ACCOUNTS);
  });
});

describe("in the user's session", () => {
  test('uncommitted rows are read, as COPY would, and the transaction and its settings go on', async () => {
    await using session = await connect(db.url, context());
    await session.script([
      'BEGIN',
      "SET DateStyle = 'SQL'",
      'CREATE TEMP TABLE draft (n numeric, g int GENERATED ALWAYS AS (1) STORED)',
      'INSERT INTO draft VALUES (1.5)',
    ]);
    expect(lines(await save('draft', '.csv', { given: { session } }))).toEqual(['1.5']);
    expect((await failureOf(save('SELECT 1 / 0', '.csv', { given: { session } }))).message).toContain(
      'division by zero',
    );
    const { path } = await save({ query: 'DELETE FROM draft RETURNING n' }, '.parquet', { given: { session } });
    expect(await duckdb(`SELECT n::VARCHAR FROM '${path}'`)).toEqual([['1.500000000000000000']]);
    expect((await session.run("SELECT count(*), current_setting('DateStyle') FROM draft")).rows).toEqual([
      ['0', 'SQL, MDY'],
    ]);
    expect(session.status).toBe('T');
  });
});

describe('all or nothing', () => {
  function oldFile(name) {
    mkdirSync(folder.path(name));
    const path = folder.write(`${name}/out.${name.split('.')[1]}`, 'old');
    const expectUntouched = () =>
      expect([readFileSync(path, 'utf8'), readdirSync(join(path, '..')).length]).toEqual(['old', 1]);
    return { name: path.slice(folder.root.length + 1), expectUntouched };
  }

  test('an existing file is refused without overwrite, and replaced with it', async () => {
    const { name, expectUntouched } = oldFile('exists.csv');
    expect((await failureOf(save('SELECT 1', name))).code).toBe('target_exists');
    expectUntouched();
    expect(lines(await save('SELECT 1', name, { ...BARE, overwrite: true }))).toEqual(['1']);
  });

  test.each(['failed.csv', 'failed.parquet'])('a failure half way leaves the old file whole: %s', async (kind) => {
    const { name, expectUntouched } = oldFile(kind);
    const error = await failureOf(save('SELECT padding, 1 / (id - 50000) FROM accounts', name, { overwrite: true }));
    expect(error.message).toContain('division by zero');
    expectUntouched();
  });

  test.each(['cancelled.csv', 'cancelled.parquet'])(
    'a cancel ends the statement on the server too: %s',
    async (kind) => {
      const { name, expectUntouched } = oldFile(kind);
      const abort = new AbortController();
      const given = { signal: abort.signal, progress: ({ rows }) => rows > 0 && setImmediate(() => abort.abort()) };
      const query = 'SELECT padding, CASE id WHEN 40000 THEN pg_sleep(600)::text END FROM accounts';
      expect((await failureOf(save(query, name, { overwrite: true, given }))).name).toBe('AbortError');
      expectUntouched();
      await vi.waitFor(async () => expect(await busy()).toBe('0'), 20_000);
    },
  );

  test.each([{}, { maxFileSize: 1 << 20 }])(
    'a writer that fails lets go of the rows still to come: %j',
    async (options) => {
      const query = "SELECT E'a\\tb', repeat('x', 1000), generate_series(1, 100000000)";
      const error = await failureOf(save(query, 'raw', { format: 'TSVRaw', ...options }));
      expect([error.code, existsSync(folder.path('raw'))]).toEqual(['value_would_change', false]);
      await vi.waitFor(async () => expect(await busy()).toBe('0'), 20_000);
    },
  );

  test('a cut connection is not taken for the end of the rows', async () => {
    let received = 0;
    proxy.intercept = ({ bytes, cut }) => {
      received += bytes.length;
      if (received > 2_000_000) cut();
    };
    const error = await failureOf(save({ db: proxy.url, table: 'accounts' }, 'cut.csv', { resources: { lanes: 1 } }));
    expect([error.code, existsSync(folder.path('cut.csv'))]).toEqual(['connection_lost', false]);
  });

  test('verify fails when one value is corrupted in transit', async () => {
    await db.run("CREATE TABLE letters AS SELECT 1 AS id, 'needle' AS word UNION SELECT 2, 'hay'");
    let corrupted = false;
    proxy.intercept = ({ bytes }) => {
      const at = corrupted ? -1 : bytes.indexOf('needle');
      if (at >= 0) corrupted = bytes.write('o', at + 1) > 0;
    };
    const error = await failureOf(save({ db: proxy.url, table: 'letters' }, 'corrupt.parquet', { verify: true }));
    expect(error).toMatchObject({ code: 'verify_failed', details: { column: 'word' } });
    expect(existsSync(folder.path('corrupt.parquet'))).toBe(false);
  });
});

describe('standard output', () => {
  const exporting = (query) => ['export', '-', '--db', db.url, '--query', query];

  test('takes CSV with a header', async () => {
    expect(await sluice(exporting('SELECT 1 AS id'))).toMatchObject({ code: 0, stdout: '"id"\n1\n' });
  });

  test('gets rows as they come, and a reader may leave early', async () => {
    const { child, finished } = startSluice(exporting('SELECT generate_series(1, 10000000000)'));
    child.stdout.once('data', () => child.stdout.destroy());
    expect((await finished).code).toBe(0);
  });
});
