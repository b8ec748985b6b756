import { execFileSync, spawnSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { existsSync, globSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { MANIFEST_NAME } from '../../../core/stores/manifest.ts';
import { runJob } from '../../../core/transfer/run.ts';
import { sluice, startSluice } from '../../support/cli.ts';
import { testContexts } from '../../support/context.ts';
import { freshDatabase } from '../../support/database.ts';
import { duckdb } from '../../support/duckdb.ts';
import { environment } from '../../support/environment.ts';
import { freshFolder } from '../../support/folder.ts';
import { duckRows, metadataOf } from '../../support/iceberg-readers.ts';
import { csvWriter, numberedLines } from '../../support/import.ts';
import { findProgram } from '../../support/postgres-server.ts';
import { startProxy } from '../../support/tcp-proxy.ts';

// SLUICE_FAULT_RUNS=200 makes more runs, and SLUICE_FAULT_SEED others.
const RUNS = Number(process.env.SLUICE_FAULT_RUNS ?? 7);
const SEED = Number(process.env.SLUICE_FAULT_SEED ?? 1);
const ROWS = 40_000;
const WAIT = { timeout: 30_000, interval: 20 };

const db = await freshDatabase();
const proxy = await startProxy(db.url);
const folder = freshFolder();
const [out, home] = [folder.path('out'), folder.path('home')];
const newContext = testContexts();
const env = { SLUICE_HOME: home };
const line = (id) => `${id},${id % 3},new value ${id}`;
// Several ranges of text and several row groups, so that threads get some.
const file = csvWriter(folder)(
  'id,part,v,pad',
  numberedLines(ROWS, (id) => `${line(id)},${'x'.repeat(80)}`),
);
const parquet = folder.path('rows.parquet');
await duckdb(`COPY (FROM '${file}') TO '${parquet}' (ROW_GROUP_SIZE 8192)`);
const digest = (lines) => createHash('md5').update(lines.sort().join('\n')).digest('hex');
const NEW = numberedLines(ROWS, line).split('\n');
const OLD = ['0,0,old'];

await db.run(`CREATE TABLE origin AS SELECT id, id % 3 AS part, 'new value ' || id AS v FROM generate_series(1, ${ROWS}) id; ANALYZE origin;
  CREATE TABLE disk (is_full boolean); INSERT INTO disk VALUES (false);
  CREATE FUNCTION has_room() RETURNS boolean LANGUAGE plpgsql AS $$BEGIN
    IF (SELECT is_full FROM disk) THEN RAISE disk_full USING MESSAGE = 'could not extend file: No space left on device'; END IF; RETURN true; END$$;
  CREATE FUNCTION row_room() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM has_room(); RETURN NULL; END'`);
await db.asAdmin(`CREATE FUNCTION table_room() RETURNS event_trigger LANGUAGE plpgsql AS 'BEGIN PERFORM has_room(); END';
  CREATE EVENT TRIGGER room ON ddl_command_end WHEN TAG IN ('CREATE TABLE', 'ALTER TABLE') EXECUTE FUNCTION table_room()`);

function importing(path, mode, before, after, ...flags) {
  return {
    args: ['import', path, '--exclude', 'pad', '--table', 'target', '--mode', mode, ...flags],
    states: [before ? digest([...before]) : 'absent', digest([...after])],
    async prepare() {
      await db.run('DROP TABLE IF EXISTS target');
      if (!before) return;
      await db.run(`CREATE TABLE target (id integer PRIMARY KEY, part integer, v text); INSERT INTO target VALUES ${before.map((row) => `(${row.replace('old', "'old'")})`)};
        CREATE TRIGGER room AFTER INSERT ON target FOR EACH ROW WHEN (NEW.id % 5000 = 0) EXECUTE FUNCTION row_room()`);
    },
    state: async () =>
      (await db.value("SELECT to_regclass('target')")) ? digest((await db.rows('TABLE target')).map(String)) : 'absent',
    listed: () => [],
    fillDisk: () => db.run('UPDATE disk SET is_full = true'),
  };
}

/** `listed` gives the files that make up the export; `oldFiles` are written first. */
function exporting(target, oldFiles, listed, ...flags) {
  const rowsOf = (path) => readFileSync(join(out, path), 'utf8').trim().split('\n').slice(1);
  return {
    args: [
      'export',
      join(out, target),
      '--table',
      'origin',
      '--format',
      'CSVWithNames',
      '--overwrite',
      '--lanes',
      '2',
      ...flags,
    ],
    states: [digest([...OLD]), digest([...NEW])],
    prepare: () => Object.entries(oldFiles).map(([name, text]) => writeFileSync(join(out, name), text)),
    state: () =>
      digest(
        listed()
          .filter((path) => path !== MANIFEST_NAME)
          .flatMap(rowsOf),
      ),
    listed,
    // A limit on the size of files makes writes fail as a full disk does.
    fillDisk: (worker) => execFileSync('prlimit', ['--pid', `${worker}`, '--fsize=4096']),
  };
}

const oldFile = `id,part,v\n${OLD}\n`;
const oldManifest = JSON.stringify({ version: 1, files: [{ path: 'old.csv', rows: 1, bytes: oldFile.length }] });
const inManifest = () => [
  MANIFEST_NAME,
  ...JSON.parse(readFileSync(join(out, MANIFEST_NAME), 'utf8')).files.map(({ path }) => path),
];

/** Runs in this process, and first removes what killed jobs left. */
const toIceberg = (query, options) =>
  runJob(
    {
      version: 1,
      source: { kind: 'database', db: db.url, query },
      target: { kind: 'files', location: out, format: 'Iceberg', ...options },
    },
    newContext({ home }),
  );
const icebergRows = async () => (await duckRows(out, 'FROM t')).map(String);
const OLD_ROW = "SELECT 0 AS id, 0 AS part, 'old' AS v";

const appendingToIceberg = {
  ...exporting('', {}, () => ['data', 'metadata']),
  args: ['export', out, '--table', 'origin', '--format', 'Iceberg', '--append'],
  states: [digest([...OLD]), digest([...OLD, ...NEW])],
  prepare: () => toIceberg(OLD_ROW, { partitionBy: ['part'] }),
  state: async () => digest(await icebergRows()),
};

const JOBS = Object.entries({
  'create on lanes': importing(parquet, 'create', undefined, NEW, '--key', 'id', '--lanes', '2'),
  append: importing(file, 'append', OLD, [...OLD, ...NEW]),
  replace: importing(parquet, 'replace', OLD, NEW),
  upsert: importing(file, 'upsert', [...OLD, '1,0,old'], [...OLD, ...NEW]),
  'export to a file': exporting('one.csv', { 'one.csv': oldFile }, () => ['one.csv']),
  'export to a folder': exporting(
    '',
    { 'old.csv': oldFile, [MANIFEST_NAME]: oldManifest },
    inManifest,
    '--max-file-size',
    '200kB',
  ),
  'append to an Iceberg table': appendingToIceberg,
  create: importing(file, 'create', undefined, NEW, '--key', 'id', '--lanes', '1'),
});

const BACKENDS = "FROM pg_stat_activity WHERE application_name = 'sluice' AND datname = current_database()";
const FAULTS = Object.entries({
  'SIGKILL of the worker': ({ worker }) => process.kill(worker, 'SIGKILL'),
  cancel: ({ host }) => host.kill('SIGINT'),
  'a terminated backend': () =>
    db.run(`SELECT pg_terminate_backend(pid) FROM (SELECT pid ${BACKENDS} ORDER BY backend_start DESC LIMIT 1) newest`),
  'a cut socket': ({ cut }) => cut(),
  'SIGKILL of the host': ({ host }) => host.kill('SIGKILL'),
  'a full disk': ({ job, worker }) => job.fillDisk(worker),
});

function isAlive(pid) {
  try {
    return !execFileSync('ps', ['-o', 'stat=', '-p', `${pid}`]).includes('Z');
  } catch {
    return false;
  }
}

/** A point is a statement of the job or a share of its data, and then a delay. Eight jobs and six faults give every pair in 48 runs. */
const point = fc.record({
  statement: fc.integer({ min: 2, max: 12 }),
  percent: fc.integer({ min: 1, max: 200 }),
  delay: fc.constantFrom(0, 0, 2, 10, 40),
});
const runs = fc.sample(fc.noBias(point), { seed: SEED, numRuns: RUNS }).map((at, run) => {
  const [[jobName, job], [faultName, fault]] = [
    JOBS[run % JOBS.length],
    FAULTS[(run + Math.floor(run / 24)) % FAULTS.length],
  ];
  return [run, jobName, faultName, job, fault, at];
});
const canInterrupt = ['prlimit', 'pgrep', 'ps'].every((name) => findProgram(name));
let interrupted = 0;

async function interrupt(job, fault, { statement, percent, delay }, threads) {
  const { child: host, finished } = startSluice(
    [...job.args, '--max-threads', `${threads}`, '--db', proxy.url, '--json'],
    { env },
  );
  let [statements, sent, worker, struck] = [0, 0, undefined, undefined];
  proxy.intercept = ({ bytes, fromClient, cut }) => {
    worker ??= Number(execFileSync('pgrep', ['-P', `${host.pid}`]));
    statements += Number(fromClient && /^[QP]\0\0/.test(bytes.toString('latin1', 0, 3)));
    sent += bytes.length;
    if (statements < statement && sent < ROWS * 40 * (percent / 100)) return;
    proxy.intercept = undefined;
    const strike = async () => host.exitCode === null && isAlive(worker) && fault({ host, worker, job, cut });
    struck = delay === 0 ? strike() : new Promise((resolve) => setTimeout(resolve, delay)).then(strike);
  };
  const outcome = await finished;
  proxy.intercept = undefined;
  await struck;
  await expect
    .poll(async () => [isAlive(worker), await db.value(`SELECT count(*) ${BACKENDS}`)], WAIT)
    .toEqual([false, '0']);
  return outcome;
}

test.skipIf(!canInterrupt).for(runs)(
  'run %i: %s, met by %s, leaves the old state or the new, and nothing else',
  async ([run, , , job, fault, at]) => {
    rmSync(out, { recursive: true, force: true });
    mkdirSync(out);
    await job.prepare();
    const { code, json } = await interrupt(job, fault, at, run % 5 === 4 ? 1 : 3);
    await db.run('UPDATE disk SET is_full = false');
    interrupted += Number(code !== 0);

    const [before, after] = job.states;
    // The host may be killed after it has reported success.
    const succeeded = code === 0 || (json && !json.error);
    const unknown = !succeeded && (!json || json.error.code === 'commit_unknown');
    expect(json?.error?.code, JSON.stringify(json)).not.toBe('internal');
    expect(unknown ? [before, after] : [succeeded ? after : before], JSON.stringify(json)).toContain(await job.state());

    const journal = () => (existsSync(join(home, 'journal')) ? readdirSync(join(home, 'journal')) : []);
    if (journal().length > 0)
      expect(
        (await sluice(['export', '-', '--format', 'CSV', '--query', 'SELECT 1', '--db', proxy.url], { env })).code,
      ).toBe(0);
    expect(await db.rows("SELECT relname FROM pg_class WHERE relname ~ 'sluice'")).toEqual([]);
    expect(readdirSync(out).sort()).toEqual(job.listed().sort());
    expect([journal(), globSync(join(folder.root, '.sluice-*'))]).toEqual([[], []]);
  },
);

test.skipIf(!canInterrupt)('the faults did stop jobs', () => {
  expect(interrupted).toBeGreaterThan(RUNS / 3);
});

const KILLED_JOB = fileURLToPath(new URL('../../support/killed-job.ts', import.meta.url));

test.skipIf(!canInterrupt)(
  'an Iceberg commit that is killed at any step is whole or absent, and the next one succeeds',
  async () => {
    rmSync(out, { recursive: true, force: true });
    await toIceberg(OLD_ROW, { partitionBy: ['part'] });
    /** Gives the number of the job's steps, if it had fewer. */
    function runUntil(step) {
      const source = {
        kind: 'database',
        db: db.url,
        query: `SELECT ${step} AS id, part, 'new' AS v FROM generate_series(0, 1) part`,
      };
      const target = { kind: 'files', location: out, format: 'Iceberg', overwritePartitions: true };
      const job = JSON.stringify({ version: 1, source, target });
      return Number(spawnSync(process.execPath, [KILLED_JOB, job, home, `${step}`], { env: environment() }).stdout);
    }
    const steps = runUntil(0);
    const outcomes = new Set();
    // From the end, where the commit is. Enough runs take every step.
    for (let step = steps, run = 0; step > 0 && run < RUNS; step -= RUNS > steps ? 1 : 4, run++) {
      await toIceberg(OLD_ROW, { overwrite: true });
      runUntil(step);
      await toIceberg("SELECT 0 AS id, 2 AS part, 'next' AS v", { append: true });
      const rows = (await icebergRows()).sort().join(' ');
      expect(rows).toBeOneOf(['0,0,old 0,2,next', `0,2,next ${step},0,new ${step},1,new`]);
      expect(readFileSync(join(out, 'metadata/version-hint.text'), 'utf8')).toBe(
        `${metadataOf(out)['last-sequence-number']}`,
      );
      expect([readdirSync(join(home, 'journal')), globSync(join(out, '**/.sluice-*'))]).toEqual([[], []]);
      outcomes.add(rows.includes('old'));
    }
    expect(outcomes.size).toBe(2);
  },
  600_000,
);
