import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { readJobFile } from '../../../core/jobs/job-files.ts';
import { MASKS } from '../../../core/model/masks.ts';
import { runJob } from '../../../core/transfer/run.ts';
import { sourceFacts } from '../../../core/transfer/saving.ts';
import { sluice } from '../../support/cli.ts';
import { freshDatabase } from '../../support/database.ts';
import { exportBench, failureOf } from '../../support/export.ts';
import { runScript } from '../../support/statements.ts';

const { db, folder, context } = await exportBench();
const staging = await freshDatabase();
await db.run(`CREATE SCHEMA crm; SET search_path = crm;
  CREATE DOMAIN address AS varchar(30) CHECK (VALUE ~ '^[^@]+@[^@]+$');
  CREATE TABLE people (id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, email address UNIQUE NOT NULL,
    name text DEFAULT 'Planted O''Hara1', phone text, note jsonb, boss int REFERENCES people,
    lowered text GENERATED ALWAYS AS (lower(email)) STORED,
    CONSTRAINT only_one_boss CHECK (boss IS NOT NULL OR email = 'planted1@corp.org'));
  CREATE INDEX staff ON people (name) WHERE email <> 'planted1@corp.org';
  COMMENT ON TABLE people IS 'Ask planted2@corp.org';
  COMMENT ON COLUMN people.name IS 'Such as Planted O''Hara2';
  CREATE DOMAIN extension AS int CHECK (VALUE < 500);
  CREATE TABLE desks (code text CHECK (code ~ '^D\\d+$'), dial extension, phone text CHECK (phone ~ '^[+][1-9]\\d+$'),
    owner text, UNIQUE (owner, dial), CONSTRAINT reachable CHECK (num_nonnulls(owner, phone) > 0));
  INSERT INTO desks SELECT 'D' || n, n, '+4930' || 1000 + n FROM generate_series(1, 50) n;
  CREATE TABLE retired () INHERITS (people);
  CREATE TABLE orders (buyer varchar(40) REFERENCES people (email), seller int8 REFERENCES people, year int) PARTITION BY LIST (year);
  CREATE TABLE orders_a PARTITION OF orders FOR VALUES IN (0);
  CREATE TABLE orders_b PARTITION OF orders DEFAULT;
  COMMENT ON COLUMN orders_a.buyer IS 'Planted';
  INSERT INTO people (email, name, phone, note, boss) SELECT 'planted' || n || '@corp.org', 'Planted O''Hara' || n,
    '415-555-' || 1000 + n, '{"to": "planted"}', nullif(n - 1, 0) FROM generate_series(1, 200) n;
  INSERT INTO retired (id, email, boss) VALUES (900, 'planted900@corp.org', 1);
  INSERT INTO orders SELECT email, id, id % 3 FROM ONLY people, generate_series(1, 2);
  RESET search_path`);

const MASKED =
  'people.email:email,people.name:name,people.phone:phone,people.id:hash,desks.phone:phone,people.note:constant={}';
const PLANTED = /planted|corp\.org|415-555-/i;
const textIn = (path) =>
  readdirSync(path, { recursive: true })
    .map((name) => name + (statSync(join(path, name)).isFile() ? readFileSync(join(path, name), 'latin1') : ''))
    .join();
const copyJob = (schema, masks = MASKED, from = 'crm') => ({
  version: 1,
  source: { kind: 'database', db: db.url, schema: from },
  target: { kind: 'schema', db: staging.url, schema },
  mapping: { masks: MASKS.read(masks, undefined) },
});

/** Every row, definition and statistic of a schema of the target. */
const everythingIn = (schema) =>
  staging.value(`SELECT concat(schema_to_xml('${schema}', false, false, ''),
    (SELECT string_agg(pg_get_expr(adbin, adrelid), ',') FROM pg_attrdef),
    (SELECT string_agg(pg_get_constraintdef(oid), ',') FROM pg_constraint),
    (SELECT string_agg(description, ',') FROM pg_description WHERE objoid >= 16384),
    (SELECT string_agg(indexdef, ',') FROM pg_indexes WHERE schemaname = '${schema}'),
    (SELECT string_agg(s::text, ',') FROM pg_stats s WHERE schemaname = '${schema}'))`);

async function expectMasked(schema) {
  const everything = await everythingIn(schema);
  expect(everything).toContain('@x.test');
  expect(everything).not.toMatch(PLANTED);
  const [counts] = await staging.rows(`SELECT
    (SELECT count(*) FROM ${schema}.orders JOIN ${schema}.people ON buyer = email AND seller = id AND lowered = email),
    (SELECT count(*) FROM ${schema}.people p JOIN ${schema}.people b ON p.boss = b.id),
    (SELECT count(*) FROM pg_constraint WHERE connamespace = '${schema}'::regnamespace AND contype = 'f' AND convalidated AND conparentid = 0),
    nextval('${schema}.people_id_seq') > (SELECT max(id) FROM ${schema}.people)`);
  expect(counts).toEqual(['400', '200', '3', 't']);
}

describe('planted addresses', () => {
  it('are nowhere in a copy by the command, its log, its report, its job file or its history, and nor is the key', async () => {
    const [home, key] = [folder.path('home'), 'a key that is long enough'];
    const env = { SLUICE_HOME: home, SLUICE_MASK_KEY: key, PGPASSWORD: decodeURIComponent(new URL(db.url).password) };
    const ends = ['--from-db', db.url, '--from-schema', 'crm', '--db', staging.url, '--schema', 'by_command'];
    const copy = (...more) => sluice(['copy', ...ends, '--mask', MASKED, '--debug', ...more], { env });
    const runs = await Promise.all([
      copy('--report', join(home, 'report.html')),
      copy('--save-job', join(home, 'job.sluice')),
    ]);
    expect(runs.map(({ code, stderr }) => code && stderr.slice(-600))).toEqual([0, 0]);
    await expectMasked('by_command');
    const kept = textIn(home);
    expect(runs[0].stderr).toContain('COPY (');
    expect(kept).toMatch(/history.*by_command/s);
    expect(kept + runs.map(({ stdout, stderr }) => stdout + stderr)).not.toMatch(
      new RegExp(`${PLANTED.source}|${key}`, 'i'),
    );
  });

  it("are nowhere in a statement's export, which is restored with its keys", async () => {
    // One key in 5,000 would give some masked number the planted prefix.
    vi.stubEnv('SLUICE_MASK_KEY', 'a key that is long enough');
    onTestFinished(() => vi.unstubAllEnvs());
    const path = folder.path('archive');
    await runScript(
      db.url,
      `COPY crm TO '${path}' (schema, compression 'none', mask '${MASKED.replace(',', "', mask '")}')`,
      context(),
    );
    expect(textIn(path)).toContain('@x.test');
    expect(textIn(path).match(PLANTED)?.[0]).toBeUndefined();
    const target = { kind: 'schema', db: staging.url, schema: 'restored', definitions: true };
    await runJob({ version: 1, source: { kind: 'files', locations: [path] }, target }, context());
    await expectMasked('restored');
  });

  it('are not among the statements that Check shows', async () => {
    const { definitions } = await runJob({ ...copyJob('checked'), check: true }, context());
    expect(definitions.statements.join()).toMatch(/WHERE .*@x\.test/);
    expect(definitions.statements.join()).not.toMatch(PLANTED);
  });
});

it.each([
  ['email:email', 'the job reads a schema'],
  ['persons.email:email', 'reads no table persons'],
  ['orders.year:hash', 'the bounds of its partitions'],
  ['people.lowered:null', 'it is generated'],
  ['people.email:hash,orders.buyer:email', 'their masks would break it'],
  ['desks.code:hash', 'the check desks_code_check refuses'],
  ['desks.phone:null', 'the check reachable refuses'],
  ['desks.owner:constant=x', 'it is part of a key'],
  ['desks.dial:hash', 'the domain crm.extension refuses'],
  ['people.email:hash', 'does not fit people.email: value for domain crm.address'],
])('makes no table with the mask %s', async (mask, problem) => {
  const error = await failureOf(runJob(copyJob('refused', mask), context()));
  expect(error.message).toContain(problem);
  expect(JSON.stringify([error.message, error])).not.toMatch(/planted\d+@/i);
  expect(await staging.value("SELECT to_regnamespace('refused')")).toBe(null);
});

it.each([
  ['ALTER TABLE growing.a ADD backup text', '+ a.backup text'],
  ['CREATE TABLE growing.b (email text)', '+ b.email text'],
])('stops a saved job after %s', async (change, difference) => {
  await db.run('DROP SCHEMA IF EXISTS growing CASCADE; CREATE SCHEMA growing; CREATE TABLE growing.a (email text)');
  const job = copyJob('grown', 'a.email:email', 'growing');
  const { expectedColumns } = await sourceFacts(job, context());
  await db.run(change);
  const error = await failureOf(runJob({ ...job, expectedColumns }, context()));
  expect(error.details.differences).toEqual([difference]);
});

it('stops a job file with masks that lists no columns', async () => {
  const [job] = await readJobFile(folder.write('by-hand.sluice', JSON.stringify(copyJob('by_hand'))));
  expect((await failureOf(runJob(job, context()))).details.differences).toContain('+ desks.owner text');
});
