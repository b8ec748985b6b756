import getPort from 'get-port';
import { describe, expect, test } from 'vitest';
import { sluice } from '../../support/cli.ts';
import { startClickHouse } from '../../support/clickhouse-server.ts';
import { freshDatabase } from '../../support/database.ts';
import { duckdb } from '../../support/duckdb.ts';
import { freshFolder } from '../../support/folder.ts';

const server = await startClickHouse();
const database = await freshDatabase();
const folder = freshFolder();

const run = async (...args) => (await sluice([...args, '--json'])).json;
const load = (file, table, ...flags) => run('import', file, '--db', server.url, '--table', table, ...flags);
const stages = () => server.rows("SELECT name FROM system.tables WHERE name LIKE '\\_sluice%'");

describe('ClickHouse as a source', () => {
  test('a table and a query go out to files', async () => {
    await server.run(`CREATE TABLE \`odd name\` ENGINE = Memory AS SELECT number AS n, toLowCardinality('é') AS word,
      toDecimal64('1.10', 2) AS price, [number, NULL] AS list FROM numbers(3)`);
    const path = folder.path('out.parquet');
    expect(await run('export', path, '--db', server.url, '--table', 'odd name')).toMatchObject({ rows: 3 });
    expect(await duckdb(`SELECT n::text, word, price::text, list::text FROM '${path}' WHERE n = 2`)).toEqual([
      ['2', 'é', '1.10', '[2, NULL]'],
    ]);

    const { stdout } = await sluice([
      'export',
      '-',
      '--format',
      'CSVWithNames',
      '--db',
      server.url,
      '--query',
      'SELECT 1 AS one -- a remark',
    ]);
    expect(stdout).toBe('"one"\n1\n');
  });

  test('a wrong password and a closed port get their codes', async () => {
    const fails = async (url) => (await run('export', folder.path('no.csv'), '--db', url, '--table', 't')).error.code;
    expect(await fails(server.url.replace('reader-password', 'wrong-password'))).toBe('authentication_failed');
    expect(await fails(`clickhouse://127.0.0.1:${await getPort()}`)).toBe('connection_failed');
  });
});

describe('ClickHouse as a destination', () => {
  test('a file creates a table, is appended to it and replaces it', async () => {
    const file = folder.write('a.csv', 'id,zip,price\n1,00123,1.10\n2,,2.25\n');
    const read = () => server.rows('SELECT toString(id), zip, toString(price * 100) FROM loaded ORDER BY id');
    expect(await load(file, 'loaded', '--key', 'id')).toMatchObject({ rows: 2 });
    expect(await read()).toEqual([
      ['1', '00123', '110'],
      ['2', null, '225'],
    ]);
    expect((await load(file, 'loaded')).error.code).toBe('target_exists');

    const more = folder.write('b.csv', 'Price,ID\n9,3\n');
    expect(await load(more, 'loaded', '--mode', 'append')).toMatchObject({ rows: 1 });
    expect(await read()).toHaveLength(3);
    expect(await load(more, 'loaded', '--mode', 'replace')).toMatchObject({ rows: 1 });
    expect(await read()).toEqual([['3', null, '900']]);
    expect(await stages()).toEqual([]);
  });

  test.each([
    ['300,1.5', 'value_does_not_fit'],
    ['1,1.239', 'value_would_change'],
    [',1.5', 'value_would_change'],
  ])('the row %s, which the server would wrap, round or zero, stops the job and changes nothing', async (row, code) => {
    await server.run('CREATE TABLE IF NOT EXISTS narrow (n UInt8, d Decimal(5, 2)) ENGINE = Memory');
    const { error } = await load(folder.write('bad.csv', `n,d\n1,1\n${row}\n`), 'narrow', '--mode', 'append');
    expect(error).toMatchObject({ code, details: { row: 2 } });
    expect(await server.rows('SELECT toString(count()) FROM narrow')).toEqual([['0']]);
    expect(await stages()).toEqual([]);
  });

  test('a folder fills a database, and resuming passes over the tables that exist', async () => {
    await server.run('CREATE TABLE earlier (n Int32) ENGINE = Memory');
    for (const name of ['earlier', 'later']) folder.write(`tables/${name}.csv`, 'n\n1\n2\n');
    const args = ['import', folder.path('tables'), '--db', server.url, '--schema', 'default', '--resume'];
    expect(await run(...args)).toMatchObject({ rows: 2, jobs: [{ table: 'default.later' }] });
    expect(await server.rows('SELECT toString(count()) FROM earlier')).toEqual([['0']]);
    expect((await run(...args, '--mode', 'append')).error.code).toBe('invalid_option');
  });

  test('a folder that fails half-way names just the tables that it has made', async () => {
    await server.run('CREATE TABLE half_b (n Int32) ENGINE = Memory');
    for (const name of 'abc') folder.write(`half/half_${name}.csv`, 'n\n1\n');
    const target = ['--db', server.url, '--schema', 'default', '--structure-only'];
    const { error } = await run('import', folder.path('half'), ...target);
    expect(error.hint).toContain('these are loaded: default.half_a. ');
  });

  test('a PostgreSQL table is copied there and back', async () => {
    await database.run(
      `CREATE TABLE there AS SELECT 1 AS id, 'é'::text AS word, ARRAY[1, NULL] AS list, '2024-02-29 12:00:00.000001+00'::timestamptz AS at`,
    );
    const job = (source, target) =>
      run(
        'run',
        folder.write(
          'job.json',
          JSON.stringify({ version: 1, source: { kind: 'database', ...source }, target: { kind: 'table', ...target } }),
        ),
      );
    expect(await job({ db: database.url, table: 'there' }, { db: server.url, table: 'copy' })).toMatchObject({
      rows: 1,
    });
    expect(await job({ db: server.url, table: 'copy' }, { db: database.url, table: 'back' })).toMatchObject({
      rows: 1,
    });
    expect(await database.rows('TABLE back')).toEqual(await database.rows('TABLE there'));
  });
});
