import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { runJob } from '../../../core/transfer/run.ts';
import { testContexts } from '../../support/context.ts';
import { duckdb } from '../../support/duckdb.ts';
import { freshFolder } from '../../support/folder.ts';
import { csvWriter, numberedLines } from '../../support/import.ts';

const folder = freshFolder();
const csv = csvWriter(folder);
const newContext = testContexts();

/** Enough for a sample and several blocks beyond it. */
const ROWS = 16_000;
const PADDING = 'x'.repeat(400);
const LATE = 14_500;

let count = 0;

/** Converts a file with some `odd` cells on one thread and on two, and gives what both gave. */
async function bothWays(odd, { structure } = {}) {
  const line = (id) => `${id},${odd[id] ?? (id % 9 ? `${id}.25` : '')},2024-01-${10 + (id % 9)},${PADDING}`;
  const source = { kind: 'files', locations: [csv('id,n,day,pad', numberedLines(ROWS, line))] };
  const outcomes = [];
  let [location, wasShared] = ['', false];
  for (const maxThreads of [1, 2]) {
    location = folder.path(`${++count}.parquet`);
    const context = newContext({ resources: { maxThreads } });
    const job = { version: 1, source, target: { kind: 'files', location, structure } };
    outcomes.push(
      await runJob(job, context).then(
        ({ rows, changed, readings, notes }) => ({
          rows,
          changed,
          readings,
          notes,
          size: readFileSync(location).length,
        }),
        ({ code, message, details }) => ({ code, message, details }),
      ),
    );
    wasShared = context.logged.some(({ message }) => /^parse-cells: [1-9]/.test(message));
  }
  expect(outcomes[1]).toEqual(outcomes[0]);
  expect(wasShared).toBe(true);
  return { ...outcomes[1], file: `'${location}'` };
}

test('a late decimal that a thread measures widens the scale of its column', async () => {
  const { file } = await bothWays({ [LATE]: '1.50000000000000000000' });
  const wrong = `id <> ${LATE} AND n IS DISTINCT FROM (CASE WHEN id % 9 > 0 THEN id + 0.25 END)
    OR day <> DATE '2024-01-10' + (id % 9)::int OR pad <> '${PADDING}'`;
  expect(await duckdb(`SELECT count(*), count(*) FILTER (${wrong}), any_value(typeof(n)) FROM ${file}`)).toEqual([
    [`${ROWS}`, '0', 'DECIMAL(38,20)'],
  ]);
});

test('losses and readings on a thread are counted once, and its faults are reported with their place', async () => {
  const structure = 'id Int32, n Nullable(Decimal(9, 2)), day Date32, pad String';
  const odd = { 7: '1.125', 9000: ' 2.5', [LATE]: '3.125', [LATE + 1]: ' 4.5' };
  expect((await bothWays(odd, { structure })).changed).toEqual({ n: 2 });
  const { details } = await bothWays({ ...odd, [LATE + 2]: 'many' }, { structure });
  expect(details).toMatchObject({ row: LATE + 2, column: 'n', value: 'many' });
});

/** Converts files whose column `n` has some `odd` cells, and says why the job began again. */
async function restartsFor(...files) {
  const locations = files.map((odd) =>
    csv(
      'id,n,price,pad',
      numberedLines(ROWS, (id) => `${id},${odd[id] ?? odd.usual ?? `${id}.25`},0.5,${PADDING}`),
    ),
  );
  const [context, location] = [newContext({ resources: { maxThreads: 1 } }), folder.path(`${++count}.parquet`)];
  await runJob({ version: 1, source: { kind: 'files', locations }, target: { kind: 'files', location } }, context);
  const [[rows, type, late]] = await duckdb(
    `SELECT count(*), any_value(typeof(n)), min(n::text) FILTER (id = ${LATE}) FROM '${location}'`,
  );
  expect(Number(rows)).toBe(ROWS * files.length);
  const reasons = context.logged.flatMap(({ message }) => /^Beginning again: (.*)/.exec(message)?.[1] ?? []);
  return { type, late, reasons };
}

const OUTGROWN = expect.stringContaining('later values of "n"');

test('a late spelling that leaves the type as it is costs no second read', async () => {
  expect(await restartsFor({ [LATE]: '1' })).toEqual({
    type: 'DECIMAL(38,18)',
    late: '1.000000000000000000',
    reasons: [],
  });
});

test('nor does a late integer that is too long for a double, beside a column of decimals', async () => {
  const late = '123456789012345678';
  expect(await restartsFor({ usual: '8', [LATE]: late })).toEqual({ type: 'BIGINT', late, reasons: [] });
});

test('a late value that calls for another type ends the read, though it fits the first guess', async () => {
  expect(await restartsFor({ [LATE]: '1.2e-05' })).toEqual({ type: 'DOUBLE', late: '1.2e-05', reasons: [OUTGROWN] });
});

const PRINTED = '-72.98766732038526';

test.each(['-0.00011147321941962218', '4.010977042412378e-05', '0.5'])(
  'printed doubles are doubles, which a late %s does not change',
  async (late) => {
    expect(await restartsFor({ usual: PRINTED, [LATE]: late })).toEqual({ type: 'DOUBLE', late, reasons: [] });
  },
);

test.each([
  [PRINTED, '0.123456789012345678', 'DECIMAL(38,18)'],
  ['0.25', PRINTED, 'DOUBLE'],
  ['150000.1234567891', '12.3400000000', 'DECIMAL(38,18)'],
  ['0.25', '1700000000.123456', 'DECIMAL(38,18)'],
])('%s and %s are %s, whichever comes late', async (one, other, type) => {
  for (const [usual, late] of [
    [one, other],
    [other, one],
  ]) {
    const column = await restartsFor({ usual, [LATE]: late });
    expect([column.type, column.late.replace(/0+$/, '')]).toEqual([type, late.replace(/0+$/, '')]);
  }
});

test('each guess rests on all that the last has seen, in every file', async () => {
  const files = [
    { usual: '', [LATE]: '7' },
    { usual: '8', [LATE]: '007' },
  ];
  const { reasons, ...column } = await restartsFor(...files);
  expect(column).toEqual({ type: 'VARCHAR', late: '007' });
  expect(reasons).toContainEqual(OUTGROWN);
});
