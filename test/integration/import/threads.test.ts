import { readFileSync } from 'node:fs';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { runJob } from '../../../core/transfer/run.ts';
import { onNative, testContexts } from '../../support/context.ts';
import { freshDatabase } from '../../support/database.ts';
import { duckdb } from '../../support/duckdb.ts';
import { freshFolder } from '../../support/folder.ts';
import { csvWriter, importer, numberedLines } from '../../support/import.ts';

const db = await freshDatabase();
const newContext = testContexts();
const load = importer(db, newContext);
const folder = freshFolder();
const csv = csvWriter(folder);

/** Enough rows for five ranges of text. */
const ROWS = 12_000;
const PADDING = 'x'.repeat(400);

/** Runs a job on one thread and on three, each time into a fresh table. Gives what both gave, and the work that threads did. */
async function bothWays(path, definition, { target, ...job } = {}) {
  const outcomes = [];
  const shared = new Set();
  for (const maxThreads of [1, 3]) {
    await db.run(`DROP TABLE IF EXISTS t; CREATE TABLE t (${definition})`);
    const log = ({ message }) => /^[\w-]+: [1-9]\d* of/.test(message) && shared.add(message.split(':')[0]);
    const context = { resources: { maxThreads }, log };
    const rejects = target?.rejects && folder.path(`${target.rejects}-${maxThreads}.csv`);
    const ended = await load(path, 't', { ...job, target: { mode: 'append', ...target, rejects }, context }).then(
      ({ milliseconds, seconds, rejectsFile, ...result }) => ({ result }),
      ({ code, message, details }) => ({ error: { code, message, details } }),
    );
    const digest = await db.value("SELECT md5(string_agg(t::text, '' ORDER BY id)) FROM t");
    outcomes.push({ ...ended, digest, rejected: rejects && readFileSync(rejects, 'utf8') });
  }
  expect(outcomes[1]).toEqual(outcomes[0]);
  return { ...outcomes[1], shared: [...shared].sort() };
}

test('rows keep their values, order and lines wherever a range is cut', async () => {
  const cell = fc.constantFrom('plain', 'a,b', 'say "hi"', 'two\nlines', `${PADDING}\n7,"not",a row\n${PADDING}`, 'é');
  for (const [seed, end] of ['\n', '\r\n'].entries()) {
    const notes = fc.sample(fc.noBias(cell), { seed, numRuns: ROWS });
    // The later rows have no line ends in their cells, so that their ranges are surely cut between records.
    const noteOf = (id) => (id < ROWS * 0.4 ? notes[id - 1] : notes[id - 1].replaceAll('\n', ' '));
    const line = (id) => `${id},"${noteOf(id).replaceAll('"', '""')}",${PADDING}${id % 500 === 0 ? `${end},,` : ''}`;
    const lines = ['id,note,pad', ...Array.from({ length: ROWS }, (_, at) => line(at + 1))];
    const text = `${lines.join(end)}${end}`;
    const definition = 'id int, note text, pad text, arrival serial';

    const { result, shared } = await bothWays(folder.write(`cut-${seed}.csv`, text), definition);
    expect(shared).toEqual(['encode-rows', 'split-text']);
    expect(JSON.stringify(result.notes)).toContain('Skipped 24 rows');
    expect(await db.rows('SELECT id, note FROM t ORDER BY arrival')).toEqual(
      notes.map((_, at) => [`${at + 1}`, noteOf(at + 1)]),
    );

    const faulty = text.replace('\n9001,', '\nnine,');
    const { error } = await bothWays(folder.write(`cut-faulty-${seed}.csv`, faulty), definition);
    const lineOfFault = faulty.slice(0, faulty.indexOf('\nnine,')).split('\n').length + 1;
    expect(error.details).toMatchObject({ row: 9001, line: lineOfFault, value: 'nine' });
  }
});

const withOdd = (odd, usual, rows = ROWS) =>
  csv(
    'id,n,pad',
    numberedLines(rows, (id) => `${id},${odd[id] ?? usual},${PADDING}`),
  );

test('an open question names the same rows, where they are shorter than those before', async () => {
  const lines = numberedLines(40_000, (id) => `${id},${id === 19_000 ? 'NULL' : id},${id < 12_000 ? PADDING : 'x'}`);
  const source = { kind: 'files', locations: [csv('id,n,pad', lines)] };
  const asked = [];
  for (const maxThreads of [1, 3]) {
    const log = ({ message }) => message.includes('leave it open') && asked.push(message);
    const target = { kind: 'files', location: folder.path(`asked-${maxThreads}.csv`) };
    await runJob({ version: 1, source, target }, newContext({ resources: { maxThreads }, log }));
  }
  expect(asked).toEqual([expect.any(String), asked[0]]);
  const read = await duckdb(`SELECT count(*)::INT FROM '${folder.path('asked-3.csv')}' WHERE id = n`);
  expect(read).toEqual([[39_999]]);
});

test('the first fault in the file is the one reported, whichever stage meets it', async () => {
  const { error } = await bothWays(
    withOdd({ 14000: 'x', 17000: '1,2', 22000: '"open' }, 1, 24_000),
    'id int, n int, pad text',
  );
  expect(error).toMatchObject({ code: 'value_does_not_fit', details: { row: 14_000 } });
});

test('rejects are the same rows, whether Sluice or the server refuses them', async () => {
  const path = withOdd({ 4000: 'x', 7000: '1,2', 9500: '-1' }, 1);
  const target = { rejects: 'odd' };
  const { result, rejected } = await bothWays(path, 'id int, n int CHECK (n > 0), pad text', { target });
  expect(result).toMatchObject({ inserted: ROWS - 3, rejected: 3 });
  expect(rejected).toMatch(/4000.*7000.*9500/s);
});

test('readings and accepted losses are counted once, and a second currency stops the job', async () => {
  const definition = 'id int, n numeric(6, 1), pad text';
  const mapping = { columns: [{ source: 'n', allowLoss: true }] };
  const { result } = await bothWays(withOdd({}, '$1.25'), definition, { mapping });
  expect(result).toMatchObject({ changed: { n: ROWS }, readings: [{ column: 'n', count: ROWS }] });

  // Blocks of plain numbers lie between the two, so that no one block shows both.
  const { error } = await bothWays(withOdd({ 1: '$1.5', 8000: '€1.5' }, '1.5'), definition);
  expect(error).toMatchObject({ details: { row: 8000 }, message: expect.stringContaining('another currency') });
});

test('Check finds the same, and counts every row though the server sees only the first', async () => {
  const clean = await bothWays(withOdd({}, 1), 'id int, n int, pad text', { check: true });
  expect(clean.result).toMatchObject({ rows: ROWS, inserted: ROWS, check: { examples: { length: 5 } } });
  const tested = await bothWays(withOdd({ 9000: -1 }, 1), 'id int, n int CHECK (n > 0), pad text', { check: true });
  expect(tested.result.check.findings).toMatchObject([{ count: 1, examples: [{ row: 9000 }] }]);
  const faulty = await bothWays(withOdd({ 5000: 'x', 9000: 'y' }, 1), 'id int, n int, pad text', { check: true });
  expect(faulty.result).toMatchObject({ inserted: ROWS - 2, check: { findings: [{ count: 2 }] } });
});

test('row groups of Parquet give the rows that DuckDB wrote, NULLs and lists too', async () => {
  const path = folder.path('groups.parquet');
  const select = `SELECT i::INT AS id, CASE WHEN i % 7 > 0 THEN md5(i::TEXT) END AS word, 'k' || i % 5 AS kind,
    CASE WHEN i % 3 > 0 THEN range(i % 4) END AS list FROM range(150000) numbers(i)`;
  await duckdb(`COPY (${select}) TO '${path}' (ROW_GROUP_SIZE 40000)`);
  const { shared } = await bothWays(path, 'id int, word text, kind text, list bigint[]');
  expect(shared).toContain('encode-rows');
  const differing = `SELECT count(*) FROM t FULL JOIN generate_series(0, 149999) i ON id = i WHERE (word, kind, list) IS DISTINCT FROM
    (CASE WHEN i % 7 > 0 THEN md5(i::text) END, 'k' || i % 5, CASE WHEN i % 3 > 0 THEN ARRAY(SELECT generate_series(0, i % 4 - 1)::bigint) END)`;
  expect(await db.value(differing)).toBe('0');
  if (!onNative) expect(shared).toContain('decode-parquet');
});
