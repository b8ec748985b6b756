import { existsSync, mkdirSync, readFileSync } from 'node:fs';
import { beforeEach, describe, expect, test } from 'vitest';
import { statements } from '../../../core/jobs/worker/statement-tasks.ts';
import { runJob } from '../../../core/transfer/run.ts';
import { sluice } from '../../support/cli.ts';
import { exportBench, failureOf } from '../../support/export.ts';
import { importer } from '../../support/import.ts';
import { runScript } from '../../support/statements.ts';

const { db, folder, context } = await exportBench();
const load = importer(db, context);
const ORDERS = folder.write('orders.csv', 'id,price,note\n1,9.55,planted\n2,20.00,\n70000,3.10,""\n');

let reports = 0;
/** Runs `job` with the name of a report, and gives the page with the job's result or error. */
async function reported(job, extension = 'md') {
  const report = folder.path(`review${++reports}.${extension}`);
  const outcome = await job(report).catch((error) => error);
  return { outcome, page: readFileSync(report, 'utf8') };
}

/** The row of a Markdown table that begins with this name, by the table's headings. */
function rowOf(page, name) {
  const cells = (line) => line.slice(2, -2).split(' | ');
  const table = page.split('\n\n').findLast((block) => block.includes(`\n| \`${name}\` |`));
  const [header, ...rows] = table.split('\n').map(cells);
  const row = rows.find(([first]) => first === `\`${name}\``);
  return Object.fromEntries(header.map((title, at) => [title, row[at]]));
}

const exportOf = (source, location, job) =>
  runJob(
    {
      version: 1,
      source: { kind: 'database', db: db.url, ...source },
      target: { kind: 'files', location: folder.path(location) },
      ...job,
    },
    context(),
  );

beforeEach(() => db.run('DROP SCHEMA IF EXISTS tester CASCADE; CREATE SCHEMA tester'));

describe('what it says', () => {
  test('of an import: the columns, the DDL that was run, the count and the checksums', async () => {
    const { outcome, page } = await reported((report) => load(ORDERS, 'orders', { report, verify: true }));
    expect(outcome).toMatchObject({ rows: 3, report: folder.path(`review${reports}.md`) });
    expect(rowOf(page, 'note')).toMatchObject({
      'Target type': '`text`',
      Fit: 'exact',
      Examples: '`planted`, _NULL_, _empty_',
      Checksum: expect.stringMatching(/^`\w+`$/),
    });
    expect(page).toContain('3 rows');

    const shape =
      "SELECT attname, format_type(atttypid, atttypmod) FROM pg_attribute WHERE attrelid = 'orders'::regclass";
    const made = await db.rows(shape);
    await db.run(`DROP TABLE orders; ${/```sql\n(.*?)```/s.exec(page)[1]}`);
    expect(await db.rows(shape)).toEqual(made);
  });

  test('of a check: each finding with its row, and the loss that was accepted', async () => {
    await db.run('CREATE TABLE small (id smallint, price numeric(5, 1), note text, later date)');
    const mapping = { columns: [{ source: 'price', allowLoss: true }] };
    const { page } = await reported((report) =>
      load(ORDERS, 'small', { report, mapping, check: true, target: { mode: 'append' } }),
    );
    expect(page).toMatch(/^# Check of an import$/m);
    expect(page).toMatch(/\| `id` \| 1 row \|.*row 3: `70000`/);
    expect(rowOf(page, 'price')).toMatchObject({ 'Target type': '`numeric(5,1)`', 'Accepted loss': '**accepted**' });
    expect(page).toContain('The source lacks `later`');
    expect(await db.value('SELECT count(*) FROM small')).toBe('0');
  });

  test('of a job that stops: the error and the mapping so far', async () => {
    await db.run('CREATE TABLE small (id smallint, price numeric, note text)');
    const { outcome, page } = await reported((report) => load(ORDERS, 'small', { report, target: { mode: 'append' } }));
    expect(page).toContain(`**The job stopped** with \`${outcome.code}\``);
    expect(page).toContain('70000');
    expect(rowOf(page, 'id')).toMatchObject({ Fit: '**may not fit**' });
  });

  test('of an export, a conversion and a copy', async () => {
    await db.run("CREATE TABLE t (id int PRIMARY KEY, host inet); INSERT INTO t VALUES (1, '10.0.0.1')");
    const exported = await reported((report) => exportOf({ table: 't' }, 't.parquet', { report, verify: true }));
    expect(rowOf(exported.page, 'id')).toMatchObject({
      'Source type': '`integer`',
      'Target type': '`Int32`, not NULL',
      Checksum: expect.stringMatching(/^`\w+`$/),
    });

    const run = (source, target) => reported((report) => runJob({ version: 1, source, target, report }, context()));
    const converted = await run(
      { kind: 'files', locations: [ORDERS] },
      { kind: 'files', location: folder.path('orders.parquet') },
    );
    expect(converted.page).toMatch(/^# Conversion$/m);
    expect(rowOf(converted.page, 'price').Examples).toBe('`9.55`, `20.00`, `3.10`');

    const copied = await run({ kind: 'database', db: db.url, table: 't' }, { kind: 'table', db: db.url, table: 'u' });
    expect(copied.page).toMatch(/^# Copy$/m);
    expect(rowOf(copied.page, 'host')).toMatchObject({ 'Source type': '`inet`', Examples: '`10.0.0.1`' });
    expect(await db.rows('TABLE u')).toEqual([['1', '10.0.0.1']]);
  });

  test('of a schema: each table under its name', async () => {
    await db.run('CREATE TABLE a AS SELECT 1 AS one; CREATE TABLE b AS SELECT generate_series(1, 2) AS two');
    const { page } = await reported((report) => exportOf({ schema: 'tester' }, 'all/', { report }));
    expect(page).toMatch(/## `tester\.a`.*\n\n1 row\..*`one`.*## `tester\.b`.*\n\n2 rows\..*`two`/s);
  });

  test('of child tables: those of the job, and none that it uses on the way', async () => {
    const path = folder.write('nested.jsonl', '{"id":1,"items":[{"n":1}]}\n');
    const children = [{ list: 'items', table: 'items' }];
    await load(path, 'parents', { target: { children, key: ['id'] } });
    const { page } = await reported((report) =>
      load(path, 'parents', { report, target: { children, mode: 'upsert' } }),
    );
    expect(page.match(/(?<=→ `).*(?=`)/g)).toEqual(['tester.parents', 'tester.items']);
  });

  test('a query is run once, and has no examples', async () => {
    await db.run('CREATE SEQUENCE runs');
    const query = "SELECT nextval('runs') AS n";
    const { page } = await reported((report) => exportOf({ query }, 'once.csv', { report }));
    expect(page).toContain(query);
    expect(page).not.toContain('Examples');
    expect(await db.value('SELECT last_value FROM runs')).toBe('1');
  });
});

describe('what it keeps out', () => {
  test.each([
    ['a check', { check: true }],
    ['a job that stops', {}],
  ])('the values of %s, on request', async (_, job) => {
    await db.run('CREATE TABLE small (id smallint, price numeric, note int)');
    const { page } = await reported((report) =>
      load(ORDERS, 'small', { report, hideValues: true, target: { mode: 'append' }, ...job }),
    );
    expect(page).toContain('`note`');
    expect(page).not.toMatch(/planted|70000|9\.55/);
  });

  test.each([
    ['a new table', 'fresh', { check: true }],
    ['a check', 'small', { check: true, target: { mode: 'append' } }],
    ['a job that stops', 'small', { target: { mode: 'append' } }],
  ])('the values in the reasons, remedies and folders of %s', async (_, table, job) => {
    await db.run('CREATE TABLE small (a int, b int, region text)');
    for (const region of ['planted1', 'planted2']) {
      mkdirSync(folder.path(`parts/region=${region}`), { recursive: true });
      folder.write(`parts/region=${region}/rows.csv`, 'a,b\n1,N/A\n2,2\n3,3\n"pl""anted",4\n');
    }
    const { page } = await reported((report) =>
      load(folder.path('parts/*/rows.csv'), table, { report, hideValues: true, ...job }),
    );
    expect(page).toContain('…');
    expect(page).not.toMatch(/anted|N\/A/);
  });

  test('the values of a job with masks', async () => {
    await db.run("CREATE TABLE people AS SELECT 'ann@planted.org' AS mail, 'planted too' AS note");
    const mapping = { masks: [{ column: 'mail', kind: 'email' }] };
    const { outcome, page } = await reported((report) =>
      exportOf({ table: 'people' }, 'people.csv', { report, mapping }),
    );
    expect(outcome.rows).toBe(1);
    expect(page).toContain('email');
    expect(page).not.toContain('planted');
  });

  test('a password, from the command line', async () => {
    const { outcome, page } = await reported(
      (report) => sluice(['import', ORDERS, '--db', db.url, '--table', 'orders', '--report', report]),
      'html',
    );
    expect(outcome.stdout + outcome.stderr).toContain(`review${reports}.html`);
    expect(page).toContain(new URL(db.url).host);
    expect(page).not.toContain(new URL(db.url).password);
  });

  test('markup in a name or a value of the Markdown page', async () => {
    const path = folder.write('markup.csv', '<script>,a|b\n=1+1,`[x](http://example.org)`\n');
    const { page } = await reported((report) => load(path, 'markup', { report }));
    expect(page).not.toMatch(/<script>|a\|b \||\]\(/);
    expect(page).toContain('<code>&lt;script&gt;</code>');
    expect(page).toContain('`=1+1`');
  });
});

describe('its file', () => {
  test('a statement names it too', async () => {
    await db.run('CREATE TABLE orders (id int, price numeric, note text)');
    const { page } = await reported((report) =>
      runScript(db.url, `COPY orders FROM '${ORDERS}' (report '${report}')`, context()),
    );
    expect(rowOf(page, 'id')['Target type']).toBe('`integer`');
    expect(await db.value('SELECT count(*) FROM orders')).toBe('3');
  });

  test.each([
    ['COPY', 'Imported 3 rows'],
    ['CREATE', 'Imported 3 rows'],
    ['BEGIN; COPY; COMMIT', 'Imported 3 rows'],
    ['BEGIN; COPY; ROLLBACK', 'Rolled back'],
    ['BEGIN; CREATE; SELECT 1/0', 'Rolled back'],
    ['BEGIN; SAVEPOINT s; COPY; ROLLBACK TO s; COMMIT', 'Rolled back'],
    ['BEGIN; COPY; SAVEPOINT s; ROLLBACK TO s; COMMIT', 'Imported 3 rows'],
    ['BEGIN; COPY; ROLLBACK; COPY', 'Imported 3 rows'],
    ['BEGIN; COPY', 'Rolled back'],
  ])('after %s, the report says %s', async (script, outcome) => {
    const { page } = await reported((report) => {
      const sql = script
        .replace('CREATE', `CREATE TEMP TABLE made () WITH (copy_from = '${ORDERS}', report = '${report}')`)
        .replaceAll('COPY', `COPY kept FROM '${ORDERS}' (report '${report}')`);
      const table = 'CREATE TEMP TABLE kept (id int, price numeric, note text)';
      return Array.fromAsync(statements({ db: db.url, sql: `${table}; ${sql}`, standardOutput: false }, context()));
    });
    expect(page.match(/Imported 3 rows|Rolled back|Not committed/g)).toEqual([outcome]);
  });

  test('a report says so while its transaction is open', async () => {
    const load = (report) => `BEGIN; CREATE TABLE open () WITH (copy_from = '${ORDERS}', report = '${report}')`;
    const { page } = await reported((report) => runScript(db.url, load(report), context()));
    expect(page.match(/Imported|Not committed/g)).toEqual(['Not committed']);
  });

  test('it replaces an earlier report, and stops the job rather than replace anything else', async () => {
    const report = folder.path('again.html');
    await load(ORDERS, 'first', { report });
    await load(ORDERS, 'second', { report });
    expect(readFileSync(report, 'utf8')).toContain('second');

    const notes = folder.write('notes.md', '# Mine');
    expect(await failureOf(load(ORDERS, 'third', { report: notes }))).toMatchObject({ code: 'target_exists' });
    expect(readFileSync(notes, 'utf8')).toBe('# Mine');
    expect(await db.value("SELECT to_regclass('third')")).toBeNull();
  });

  test('each job of a file has its own, and standard input is still read whole', async () => {
    const jobs = ['-', ORDERS].map((location, at) => ({
      version: 1,
      source: { kind: 'files', locations: [location], format: 'CSV' },
      target: { kind: 'files', location: folder.path(`job${at}.jsonl`) },
    }));
    const file = folder.write('two.sluice', JSON.stringify({ version: 1, jobs }));
    await sluice(['run', file, '--report', folder.path('each.md')], { input: 'n\n1\n2\n3\n4\n' });
    const read = (name) => readFileSync(folder.path(name), 'utf8');
    expect(read('job0.jsonl')).toBe('{"n":1}\n{"n":2}\n{"n":3}\n{"n":4}\n');
    expect(rowOf(read('each-1.md'), 'n').Examples).toBe('`1`, `2`, `3`');
    expect(read('each-2.md')).toContain('`price`');
  });

  test.each(['review.pdf', 'http://127.0.0.1:1/review.html'])('%s is refused', async (report) => {
    expect(await failureOf(load(ORDERS, 'orders', { report }))).toMatchObject({ code: 'invalid_option' });
    expect(existsSync(report)).toBe(false);
  });
});
