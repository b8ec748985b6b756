import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import fc from 'fast-check';
import { expect, inject, test } from 'vitest';
import { testContexts } from '../../support/context.ts';
import { freshDatabase } from '../../support/database.ts';
import { freshFolder } from '../../support/folder.ts';
import { importer } from '../../support/import.ts';
import { serverWithLocales, withSettings } from '../../support/locale-server.ts';
import { postgresProgram } from '../../support/postgres-server.ts';
import { fieldOf, nearlyCommonCells } from './common-cells.ts';
import { arraysOf, cellsOf, recordsOf, sometimesDamaged } from './random-cells.ts';

const SEED = Number(process.env.SLUICE_CELLS_SEED ?? 1);
const CELLS = 12;
const COLUMNS_AT_ONCE = 40;

const newContext = testContexts();
const folder = freshFolder();
const german = await serverWithLocales('de_DE');
const db = await freshDatabase({ serverUrl: german ?? inject('adminUrl') });

/** The server's own statistics and parse trees, which take no input. */
const INTERNAL = /^(pg_(node_tree|ndistinct|dependencies|mcv_list|brin_\w+)|gtsvector)$/;
const MODIFIERS = {
  numeric: ['(5,2)', '(3)', '(30,12)'],
  varchar: ['(3)'],
  bpchar: ['(3)'],
  bit: ['(3)'],
  varbit: ['(2)'],
  time: ['(0)'],
  timetz: ['(2)'],
  timestamp: ['(3)'],
  timestamptz: ['(0)'],
  interval: [
    '(1)',
    ' year',
    ' month',
    ' day',
    ' hour',
    ' minute',
    ' second(0)',
    ' year to month',
    ' day to hour',
    ' day to minute',
    ' hour to minute',
    ' hour to second',
    ' minute to second',
  ],
};

const builtins = (
  await db.rows(`SELECT typname, typdelim, typmodin <> 0 FROM pg_type t WHERE typnamespace = 'pg_catalog'::regnamespace
    AND typtype IN ('b', 'r', 'm') AND NOT EXISTS (SELECT FROM pg_type WHERE typarray = t.oid) ORDER BY 1`)
).filter(([name]) => !INTERNAL.test(name));

const columns = [];
for (const [name, delimiter] of builtins.filter(([name]) => cellsOf(name))) {
  for (const modifier of ['', ...(MODIFIERS[name] ?? [])]) {
    const [type, cells] = [modifier ? name + modifier : `"${name}"`, cellsOf(name)];
    const record = `"record of ${name}${modifier}"`;
    await db.run(`CREATE TYPE ${record} AS (value ${type}, address inet)`);
    columns.push(
      { type, cells },
      { type: `${type}[]`, cells: arraysOf(cells, delimiter) },
      { type: record, cells: recordsOf(cells) },
    );
  }
}

const csvField = (text) => `"${text.replaceAll('"', '""')}"`;
let tables = 0;

/** A table with a column for each group. Each row has one cell, so that a row that is refused names it. */
async function tableFor(groups) {
  const table = `t${++tables}`;
  await db.run(`CREATE TABLE ${table} (n integer, ${groups.map(({ type }, at) => `c${at} ${type}`)})`);
  const cells = groups.flatMap(({ type, texts }, at) => texts.map((text) => ({ type, text, at })));
  const stored = async () =>
    new Map(
      await db.rows(
        `SELECT n, coalesce(${groups.map((_, at) => `nullif(format('%L', c${at}), 'NULL')`)}, 'NULL') FROM ${table}`,
      ),
    );
  return { table, cells, stored };
}

async function bySluice(url, groups, { rejects = true } = {}) {
  const { table, cells, stored } = await tableFor(groups);
  const lines = cells.map(
    ({ text, at }, n) => `${n},${groups.map((_, other) => (other === at ? csvField(text) : ''))}`,
  );
  const nulls = `-1${','.repeat(groups.length)}`;
  const file = folder.write(`${table}.csv`, [`n,${groups.map((_, at) => `c${at}`)}`, nulls, ...lines, ''].join('\n'));
  let isStaged = false;
  const { readings = [] } = await importer({ url }, newContext)(file, table, {
    // An ambiguous cell would stop the whole job.
    source: { dialect: { header: true, delimiter: ',', dateOrder: 'mdy', decimalMark: '.' } },
    target: { mode: 'append', rejects: rejects ? folder.path(`${table}.rejects.csv`) : undefined },
    context: { log: ({ message }) => (isStaged ||= message.startsWith('COPY "pg_temp"')) },
  });
  return { cells, values: await stored(), readings, isStaged };
}

async function byPsql(url, groups) {
  const { table, cells, stored } = await tableFor(groups);
  const copies = cells.map(
    ({ text, at }, n) => `\\copy ${table} (n, c${at}) from stdin csv\n${n},${csvField(text)}\n\\.\n`,
  );
  const script = folder.write(`${table}.sql`, `\\encoding UTF8\n${copies.join('')}`);
  await promisify(execFile)(postgresProgram('psql'), ['-Xq', '-d', url, '-f', script]);
  return stored();
}

test('every built-in type and type modifier has cells', () => {
  expect(builtins.filter(([name]) => !cellsOf(name))).toEqual([]);
  expect(builtins.filter(([name, , modified]) => modified === 't' && !MODIFIERS[name])).toEqual([]);
});

/** These readings are psql's too, so they account for no value that differs from the one that it stored. */
const SHARED_READINGS = /without the spaces|leading zeros or plus|backslash escapes|whole number/;

/** Those of the cells that Sluice stored otherwise than psql for which it reports no reading. */
async function unsaidAmong(url, differing) {
  // Readings are counted by column, so each of these cells is loaded again in a column of its own.
  const { readings } = await bySluice(url, [{ type: 'integer', texts: ['1'] }, ...differing]);
  const isSaid = ({ psql }, at) =>
    readings.some(({ column, how }) => column === `c${at + 1}` && (psql === undefined || !SHARED_READINGS.test(how)));
  return differing.filter((cell, at) => !isSaid(cell, at));
}

const SETTINGS = [
  {},
  {
    IntervalStyle: 'sql_standard',
    DateStyle: 'SQL,DMY',
    array_nulls: 'off',
    TimeZone: 'America/New_York',
    standard_conforming_strings: 'off',
    xmloption: 'document',
  },
  {
    IntervalStyle: 'iso_8601',
    DateStyle: 'Postgres,YMD',
    bytea_output: 'escape',
    extra_float_digits: -3,
    quote_all_identifiers: 'on',
    lc_monetary: 'de_DE.UTF-8',
  },
];

test.for(SETTINGS)(
  'stores what psql stores, stops, or reports its reading, under %j',
  { timeout: 300_000 },
  async (settings, { skip }) => {
    skip('lc_monetary' in settings && !german, 'needs localedef and the sources of de_DE');
    const url = withSettings(db.url, settings);
    const seed = SEED * 1e4 + SETTINGS.indexOf(settings) * 1e3;
    const groups = columns.map(({ type, cells }, at) => ({
      type,
      texts: fc.sample(sometimesDamaged(cells), { seed: seed + at, numRuns: CELLS }),
    }));
    const differing = [];
    const totals = { psql: 0, equal: 0 };
    for (let first = 0; first < groups.length; first += COLUMNS_AT_ONCE) {
      const some = groups.slice(first, first + COLUMNS_AT_ONCE);
      const [{ cells, values }, expected] = [await bySluice(url, some), await byPsql(url, some)];
      for (const [n, { type, text }] of cells.entries()) {
        const [sluice, psql] = [values.get(`${n}`), expected.get(`${n}`)];
        if (psql !== undefined) totals.psql++;
        if (sluice !== undefined && sluice === psql) totals.equal++;
        else if (sluice !== undefined) differing.push({ type, texts: [text], sluice, psql });
      }
    }
    expect(await unsaidAmong(url, differing)).toEqual([]);
    // Stopping at everything would pass too.
    expect(totals.equal).toBeGreaterThan(Math.max(totals.psql * 0.6, columns.length * 3));
  },
);

const COMMON_FORMS = ['int4range', 'int8range', 'numrange', 'daterange', 'tsrange', 'tstzrange', 'tsvector'];
const COMMON_CELLS = Number(process.env.SLUICE_CELLS_RUNS ?? 60);

/**
 * A job that keeps rejects, or has a single cell in another form, sends these types as text. So these jobs do neither.
 * Under the third settings psql refuses a date such as 4/4/2024, which has only one meaning.
 */
test.for(SETTINGS.slice(0, 2))('so do the binary forms of ranges and tsvector, under %j', async (settings) => {
  const url = withSettings(db.url, settings);
  const groups = [];
  for (const type of COMMON_FORMS) {
    const texts = [];
    const seed = SEED * 1e4 + SETTINGS.indexOf(settings);
    for (const text of new Set(fc.sample(nearlyCommonCells(type), { seed, numRuns: COMMON_CELLS }))) {
      const field = await fieldOf(text, type, true);
      // The server refuses some, such as a range that ends before it begins.
      if (field && (await db.rows(`SELECT $1::${type}`, [field.value]).catch(() => false))) texts.push(text);
    }
    expect(texts.length, type).toBeGreaterThan(2);
    groups.push({ type, texts });
  }
  const [{ cells, values, isStaged }, expected] = [
    await bySluice(url, groups, { rejects: false }),
    await byPsql(url, groups),
  ];
  expect([isStaged, values.size]).toEqual([false, cells.length + 1]);
  const outcomes = cells.map(({ type, text }, n) => ({
    type,
    texts: [text],
    sluice: values.get(`${n}`),
    psql: expected.get(`${n}`),
  }));
  expect(
    await unsaidAmong(
      url,
      outcomes.filter(({ sluice, psql }) => sluice !== psql),
    ),
  ).toEqual([]);
});
