// biome-ignore-all lint/suspicious/noTemplateCurlyInString: job files spell variables this way
import { expect, test } from 'vitest';
import { Redactor } from '../../../core/jobs/redactor.ts';
import { withoutSecrets, withVariables } from '../../../core/model/job-secrets.ts';

const jobWith = (location, db) => ({
  version: 1,
  source: { kind: 'files', locations: [location] },
  target: { kind: 'table', db, table: 't' },
});

test.each([
  ['postgres://me:hunter2@db:5432/shop?sslmode=require', 'postgres://me@db:5432/shop?sslmode=require'],
  ['postgres://me:p@ss@db/shop', 'postgres://me@db/shop'],
  ['postgres://me:a/b?c#d@db/shop', 'postgres://me@db/shop'],
  ['postgres://me:12/34@db/shop', 'postgres://me@db/shop'],
  ['postgresql://db:5432/shop?user=me@corp&password=hunter2', 'postgresql://db:5432/shop?user=me@corp'],
  ['postgres://db/shop?password=hunter2', 'postgres://db/shop'],
  ['postgres://me@db:5432/shop', 'postgres://me@db:5432/shop'],
  ['clickhouse://me:hunter2@ch/default', 'clickhouse://me:${SLUICE_URL_PASSWORD}@ch/default'],
  ['clickhouse+https://me:hunter2@ch/default', 'clickhouse+https://me:${SLUICE_URL_PASSWORD}@ch/default'],
  ['host=db password = hunter2', '${SLUICE_DATABASE_URL}'],
  ['jdbc:postgresql://db/shop?password=hunter2', '${SLUICE_DATABASE_URL}'],
  ['me:hunter2@db/shop', '${SLUICE_DATABASE_URL}'],
  ['me@prod', 'me@prod'],
])('the database %s is stored as %s', (db, stored) => {
  expect(withoutSecrets(jobWith('a.csv', db)).target.db).toBe(stored);
});

test.each([
  ['https://h/a.csv?X-Amz-Signature=abc&X-Amz-Date=1', 'https://h/a.csv?${SLUICE_URL_QUERY}'],
  ['https://h/a.csv?t=0123456789abcdef', 'https://h/a.csv?${SLUICE_URL_QUERY}'],
  [
    'az://acct.blob.core.windows.net/c/a?.csv?sv=1&sig=abc',
    'az://acct.blob.core.windows.net/c/a?.csv?${SLUICE_URL_QUERY}',
  ],
  ['https://me:hunter2@h/a.csv', 'https://me:${SLUICE_URL_PASSWORD}@h/a.csv'],
  ['https://h:8080/a@b.csv?format=csv&year=2024', 'https://h:8080/a@b.csv?format=csv&year=2024'],
  ['s3://lake/part-?/key=1.csv', 's3://lake/part-?/key=1.csv'],
  ['az://acct/c/part-?/key=1.csv', 'az://acct/c/part-?/key=1.csv'],
  ['abfs://box@acct.dfs.core.windows.net/a.csv', 'abfs://box@acct.dfs.core.windows.net/a.csv'],
])('the location %s is stored as %s', (location, stored) => {
  const spec = withoutSecrets(jobWith(location));
  expect(spec.source.locations).toEqual([stored]);
  expect(withoutSecrets(spec)).toEqual(spec);
  const query = location.slice(location.lastIndexOf('?'));
  expect(withVariables(spec, { SLUICE_URL_QUERY: query, SLUICE_URL_PASSWORD: 'hunter2' })).toEqual(jobWith(location));
});

test.each([
  'postgres://me:hunter2@db.example.com/shop',
  'public."clickhouse://me:hunter2@ch/default"',
  'postgres://db/shop?password=hunter2',
  'host=db password=hunter2',
])('%s is not stored in place of a name', (login) => {
  const source = { kind: 'database', table: login };
  const spec = { version: 1, source, target: { kind: 'schema', schema: login, key: [login] }, tables: [login] };
  expect(JSON.stringify(withoutSecrets(spec))).not.toContain('hunter2');
});

test('an odd name is stored as it is', () => {
  const spec = { ...jobWith('a.csv'), target: { kind: 'table', table: 'a:b@c', key: ['password'] } };
  expect(withoutSecrets(spec)).toEqual(spec);
});

test("a URL in a query's SQL loses its secrets too, and gets them back", () => {
  const spec = {
    ...jobWith(''),
    source: { kind: 'query', sql: "SELECT 'a?key=b' FROM url('https://h/a.csv?sig=abc')" },
  };
  const stored = withoutSecrets(spec);
  expect(stored.source.sql).toBe("SELECT 'a?key=b' FROM url('https://h/a.csv?${SLUICE_URL_QUERY}')");
  expect(withVariables(stored, { SLUICE_URL_QUERY: 'sig=abc' })).toEqual(spec);
});

test('the keys that a query gave a table function are not stored', () => {
  const spec = { ...jobWith(''), source: { kind: 'query', sql: "SELECT * FROM s3('s3://b/a.csv', 'key', 'se)cret')" } };
  expect(withoutSecrets(spec).source.sql).toBe('SELECT * FROM s3(…)');
});

test('a job that lacks its variable stops, and does not run against the bare URL', () => {
  const spec = withoutSecrets(jobWith('https://h/a.csv?token=abc'));
  expect(() => withVariables(spec, {})).toThrow(/SLUICE_URL_QUERY, which is not set/);
});

test('a variable may stand for a whole database, and a password from one is escaped', () => {
  expect(withVariables(jobWith('a', '${DB}'), { DB: 'postgres://h/d' }).target.db).toBe('postgres://h/d');
  expect(withVariables(jobWith('a', 'postgres://me:${P}@h/d'), { P: 'a/b@' }).target.db).toBe(
    'postgres://me:a%2Fb%40@h/d',
  );
});

test('a secret is hidden however it is escaped', () => {
  const redactor = new Redactor();
  redactor.conceal('wJal/rX+"Ut n');
  const text = redactor.text('a wJal/rX+"Ut n b wJal%2FrX%2B%22Ut%20n c wJal%2FrX%2B%22Ut+n d wJal/rX+\\"Ut n');
  expect(text).toBe('a *** b *** c *** d ***');
});

test('a short secret is hidden only as a whole word', () => {
  const redactor = new Redactor();
  redactor.conceal('a');
  expect(redactor.text("bad password 'a'")).toBe("bad password '***'");
});

function redactorFor(password, target = { table: 't' }) {
  const redactor = new Redactor();
  const access = { connections: [{ connection: { kind: 'postgres', name: 'shop' }, secrets: { password } }] };
  redactor.concealRequest({ params: { target }, setup: { access } });
  return redactor;
}

const logged = (redactor, message) => redactor.logEntry({ level: 'debug', origin: 'postgres', message }).message;

test.each([
  ['orders', { table: 't' }, 'COPY "public"."t" ("orders") FROM STDIN'],
  ['orders', { table: 't' }, "-- it's new\nCREATE TABLE orders (orders int, PRIMARY KEY (orders))"],
  ['Orders-2024', { table: 'shop."Orders-2024"' }, "SELECT 'Orders-2024'"],
  ['customer', { table: 'customers' }, "SELECT 'customers'::regclass"],
  ['app', { db: 'postgres://app:app@h/d' }, "SET ROLE 'app'"],
  ['password', { table: 't' }, "SELECT 'password authentication failed'"],
])('the password %s is not given away by hiding a name, in a job for %j', (password, target, sql) => {
  const redactor = redactorFor(password, target);
  redactor.conceal(password);
  expect([logged(redactor, sql), redactor.text(`no "${password}" here`)]).toEqual([sql, `no "${password}" here`]);
  expect(redactor.text(`PASSWORD '${password}' pwd=${password} me:${password}@db secret $x$${password}$x$`)).toBe(
    "PASSWORD '***' pwd=*** me:***@db secret $x$***$x$",
  );
});

test.each([
  "INSERT INTO logins VALUES ('me', 'hunter2')",
  `SELECT 1 AS "it's", 'hunter2'`,
  String.raw`SELECT E'it\'s', 'hunter2'`,
  String.raw`SELECT 'C:\', 'hunter2'`,
  'DO $$ BEGIN PERFORM hunter2; END $$',
  'SELECT 1 /* a /* b */ hunter2 */',
  'SELECT 1 -- hunter2',
  'ALTER ROLE me PASSWORD "hunter2"',
])('a password that could be a name, and is not one in %s, is hidden there and afterwards', (sql) => {
  for (const db of ['postgres://me:hunter2@h/d', 'host=h password = hunter2']) {
    const redactor = redactorFor('hunter2', { db });
    expect(logged(redactor, sql)).toBe(sql.replace('hunter2', '***'));
    const error = { code: 'internal', message: 'refused "hunter2"', hint: '', details: { value: 'hunter2' } };
    expect(JSON.stringify(redactor.error(error))).not.toContain('hunter2');
  }
});

test.each([
  ['postgres://app:app@h/d', 'role "app" does not exist', 'role "app" does not exist'],
  ['postgres://me:password@h/d', 'password authentication failed', 'password authentication failed'],
  ['postgres://me:orders@h/d', 'The table orders exists.', 'The table orders exists.'],
  ['postgres://me:hunter2@h/d', 'refused hunter2', 'refused ***'],
])('a command given %s shows %j as %j', (url, message, shown) => {
  const redactor = new Redactor();
  redactor.concealArguments([`--db=${url}`, '--table', 'orders', '--where', "note = 'hunter2'"]);
  expect(redactor.text(message)).toBe(shown);
});

test('the secrets of a URL that nobody named are hidden too', () => {
  const text = new Redactor().text('GET "https://me:pw@h/a?sig=abc" after postgres://me:pw@h/d failed');
  expect(text).toBe('GET "https://me:***@h/a?***" after postgres://me:***@h/d failed');
});

test("an error keeps its code and its fixes, even if they spell somebody's password", () => {
  const redactor = new Redactor();
  redactor.conceal('cancelled');
  const fixes = [{ kind: 'allowLoss', column: 'cancelled' }];
  const report = redactor.error({
    code: 'cancelled',
    message: 'x cancelled',
    hint: '',
    details: { value: 'cancelled', fixes },
  });
  expect(report).toEqual({ code: 'cancelled', message: 'x ***', hint: '', details: { value: '***', fixes } });
});
