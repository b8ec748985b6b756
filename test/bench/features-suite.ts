/** What Sluice does besides moving a table as it is. These have no targets: the peer shows what the feature costs. */
import { mkdirSync, statSync, writeFileSync } from 'node:fs';
import { duckdb } from '../support/duckdb.ts';
import { postgresProgram } from '../support/postgres-server.ts';
import { duck, duckInto, duckIntoPsql, psql, quoted, sluice } from './commands.ts';
import { definitionOf, TABLES } from './data.ts';
import { manyTables, TABLES_ROWS, upsert } from './jobs-suite.ts';
import { digestOf, exportRace, fileDigest, importRace, psqlCopy, psqlIntoDuck, remove } from './races.ts';

const table = 'mixed';
const DUCK = 'DuckDB into `psql \\copy`';
const TO_DUCK = '`psql \\copy` into DuckDB';

const job = (job, peer, race) => ({ job, peer, race });
const parquetOf = (bench, rows) => bench.file(table, rows, 'parquet');

/** An input that DuckDB writes from the rows, which `select` knows as `mixed`. */
async function derived(bench, rows, name, select, options) {
  const parquet = await parquetOf(bench, rows);
  return bench.made(`${rows}-${name}`, (path) =>
    duckdb(`COPY (WITH mixed AS (FROM '${parquet}') ${select}) TO '${path}' (${options})`),
  );
}

/** Sluice's `words` against DuckDB's `query`, each into a new table `t` of these columns. */
function shaped(bench, words, query, columns) {
  const definition = Object.entries(columns).map(([name, type]) => `${name} ${type}`);
  return {
    reset: () => bench.shell(psql('DROP TABLE IF EXISTS t, u CASCADE')),
    sluice: sluice(`${words} --table t`),
    peer: `${duckInto(query)} | ${psql(`CREATE TABLE t (${definition})`, '\\copy t FROM pstdin CSV')}`,
    digest: digestOf(bench, Object.entries(columns)),
  };
}

async function mirror(bench, rows) {
  const race = await upsert(bench, rows, ['DELETE FROM t WHERE NOT EXISTS (SELECT FROM stage WHERE stage.id = t.id)']);
  const extra = `INSERT INTO t (id) SELECT -n FROM generate_series(1, ${Math.ceil(rows / 100)}) n`;
  return {
    ...race,
    reset: () => race.reset().then(() => bench.shell(psql(extra))),
    sluice: `${race.sluice} --delete-missing`,
  };
}

async function cursor(bench, rows) {
  const [source, folder] = [await bench.table(table, rows), bench.output('nights')];
  const last = Math.floor(rows * 0.9);
  const night = sluice(`export '${folder}/' --table growing --cursor id`);
  const newRows = `(SELECT * FROM growing WHERE id >= ${last})`;
  const create = [
    `CREATE TABLE growing AS SELECT * FROM ${source} WHERE id < ${last}`,
    'ALTER TABLE growing ADD PRIMARY KEY (id)',
  ];
  return {
    async reset() {
      remove(folder)();
      await bench.shell(psql('DROP TABLE IF EXISTS growing', ...create));
      await bench.shell(night);
      await bench.shell(
        psql(`INSERT INTO growing SELECT * FROM ${source} WHERE id >= ${last}`, 'VACUUM ANALYZE growing'),
      );
    },
    sluice: night,
    peer: psqlIntoDuck(table, newRows, `'${folder}/new.parquet' (FORMAT parquet)`),
    digest: fileDigest(table, `'${folder}/*.parquet'`),
  };
}

const ORDERS = `SELECT id // 4 AS id, {'city': min(city)} AS address, list({'item': id, 'quantity': quantity, 'email': email}) AS items
  FROM mixed GROUP BY id // 4`;
const ITEMS = { item: 'bigint', quantity: 'bigint', email: 'text' };
const ordersOf = (bench, rows) => derived(bench, rows, 'orders.jsonl', ORDERS, 'FORMAT json');

async function unnest(bench, rows) {
  const path = await ordersOf(bench, rows);
  const query = `SELECT id, address.city, unnest(items, recursive := true) FROM '${path}'`;
  const columns = { id: 'bigint', address_city: 'text', ...ITEMS };
  return shaped(bench, `import '${path}' --unnest items --flatten --snake-case`, query, columns);
}

async function children(bench, rows) {
  const path = await ordersOf(bench, rows);
  const words = `import '${path}' --key id --child items=u --flatten --snake-case`;
  const race = shaped(bench, words, `SELECT id, address.city FROM '${path}'`, { id: 'bigint', address_city: 'text' });
  const items = duckInto(`SELECT id, generate_subscripts(items, 1), unnest(items, recursive := true) FROM '${path}'`);
  const load = psql(
    'CREATE TABLE u (id bigint, n bigint, item bigint, quantity bigint, email text)',
    '\\copy u FROM pstdin CSV',
    'ALTER TABLE t ADD PRIMARY KEY (id)',
    'ALTER TABLE u ADD PRIMARY KEY (id, n), ADD FOREIGN KEY (id) REFERENCES t',
  );
  const digests = [race.digest, digestOf(bench, Object.entries(ITEMS), 'u')];
  return {
    ...race,
    peer: `${race.peer} && ${items} | ${load}`,
    digest: async () => `${await digests[0]()} ${await digests[1]()}`,
  };
}

async function readings(bench, rows) {
  const select = `SELECT id, '$' || format('{:,}', account // 1000) || '.25' AS amount, strftime(day, '%d-%b-%Y') AS day, email FROM mixed`;
  const path = await derived(bench, rows, 'statement.csv', select, 'FORMAT csv');
  const query = `SELECT id, translate(amount, '$,', '')::DECIMAL(12, 2), strptime(day, '%d-%b-%Y')::DATE, email
    FROM read_csv('${path}', all_varchar = true)`;
  const columns = { id: 'bigint', amount: 'numeric(12,2)', day: 'date', email: 'text' };
  return shaped(bench, `import '${path}' --read-as amount:money --read-as day:date:DD-MON-YYYY`, query, columns);
}

async function fixedWidth(bench, rows) {
  const line = `format('{:<10}{:<12}{:<24}', id, day, email) AS "${'id'.padEnd(10)}${'day'.padEnd(12)}email"`;
  const path = await derived(bench, rows, 'fixed.txt', `SELECT ${line} FROM mixed`, 'FORMAT csv');
  const query = `SELECT trim(line[:10]), trim(line[11:22]), trim(line[23:])
    FROM read_csv('${path}', columns = {'line': 'TEXT'}, header = true)`;
  return shaped(bench, `import '${path}' --format CSV --widths 10,12,24`, query, {
    id: 'bigint',
    day: 'date',
    email: 'text',
  });
}

async function computed(bench, rows) {
  const path = await parquetOf(bench, rows);
  const words = `import '${path}' --select id,email --compute 'twice=account * 2' --order-by 'email,id'`;
  const query = `SELECT id, email, account * 2 FROM '${path}' ORDER BY email, id`;
  return shaped(bench, words, query, { id: 'bigint', email: 'text', twice: 'bigint' });
}

async function groupBy(bench, rows) {
  const [parquet, path] = [await parquetOf(bench, rows), bench.output('sums.csv')];
  const query = (from) =>
    `SELECT city, status, count(*) AS n, sum(account) AS total FROM ${from} GROUP BY city, status`;
  return {
    reset: remove(path),
    sluice: sluice(`query ${quoted(query('m'))} --from 'm=${parquet}' --to '${path}'`),
    peer: duck(`COPY (${query(`'${parquet}'`)}) TO '${path}'`),
    digest: async () => String(await duckdb(`FROM '${path}' ORDER BY ALL`)),
  };
}

async function schemaCopy(bench, rows) {
  const { digest } = await manyTables(bench, rows);
  await bench.sql('DROP DATABASE IF EXISTS other');
  await bench.sql('CREATE DATABASE other OWNER tester');
  const other = bench.url.replace(/bench$/, 'other');
  const there = (command) => `PGDATABASE=other ${command}`;
  return {
    reset: () => bench.shell(there(psql('DROP SCHEMA IF EXISTS many CASCADE'))),
    sluice: sluice(`copy --from-db ${bench.url} --from-schema many --db ${other} --schema many`),
    peer: `${postgresProgram('pg_dump')} -n many | ${there(psql())} -1 -f -`,
    digest: async () => (await bench.shell(there(psql(digest)))).output,
  };
}

/** The masked column differs by design, so only the others are compared. */
async function masked(bench, rows) {
  const { reset, sluice: plain } = await exportRace(bench, { table, rows, extension: 'parquet' });
  return {
    reset,
    sluice: `${plain} --mask email:email --mask city:name`,
    peer: plain,
    digest: async () =>
      String(await duckdb(`SELECT count(*), sum(hash(id, note)) FROM '${bench.output('out.parquet')}'`)),
  };
}

async function icebergOut(bench, rows) {
  const [source, folder] = [await bench.table(table, rows), bench.output('iceberg')];
  return {
    reset(side) {
      remove(folder)();
      if (side === 'peer') mkdirSync(folder);
    },
    sluice: sluice(`export '${folder}' --table ${source} --format Iceberg`),
    peer: psqlIntoDuck(table, source, `'${folder}/all.parquet' (FORMAT parquet)`),
    digest: fileDigest(table, `'${folder}/**/*.parquet'`),
  };
}

async function icebergIn(bench, rows) {
  const path = await bench.made(`iceberg-${rows}`, async (path) =>
    bench.shell(sluice(`export '${path}' --table ${await bench.table(table, rows)} --format Iceberg`)),
  );
  return importRace(bench, { table, path, peer: duckIntoPsql(table, `'${path}/**/*.parquet'`) });
}

async function deltaIn(bench, rows) {
  const types = {
    id: 'long',
    customer: 'integer',
    distance: 'double',
    fare: 'decimal(10,2)',
    day: 'date',
    email: 'string',
  };
  const parquet = await parquetOf(bench, rows);
  const path = await bench.made(`delta-${rows}`, async (folder) => {
    mkdirSync(`${folder}/_delta_log`, { recursive: true });
    await duckdb(`COPY (SELECT ${Object.keys(types)} FROM '${parquet}') TO '${folder}/0.parquet'`);
    const fields = Object.entries(types).map(([name, type]) => ({ name, type, nullable: true, metadata: {} }));
    const actions = [
      { protocol: { minReaderVersion: 1, minWriterVersion: 2 } },
      {
        metaData: { schemaString: JSON.stringify({ type: 'struct', fields }), partitionColumns: [], configuration: {} },
      },
      { add: { path: '0.parquet', size: statSync(`${folder}/0.parquet`).size, partitionValues: {} } },
    ];
    writeFileSync(
      `${folder}/_delta_log/${'0'.repeat(20)}.json`,
      actions.map((each) => JSON.stringify(each)).join('\n'),
    );
  });
  const columns = Object.fromEntries(TABLES[table].filter(([name]) => name in types));
  return shaped(bench, `import '${path}'`, `FROM '${path}/0.parquet'`, columns);
}

async function profile(bench, rows) {
  const path = await parquetOf(bench, rows);
  return { reset() {}, sluice: sluice(`inspect '${path}' --profile`), peer: duck(`SUMMARIZE FROM '${path}'`) };
}

async function report(bench, rows) {
  const race = importRace(bench, { table, path: await parquetOf(bench, rows) });
  return { ...race, sluice: `${race.sluice} --report '${bench.output('review.html')}'`, peer: race.sluice };
}

async function slice(bench, rows) {
  const source = await bench.table(table, rows);
  const scope = "status = 'new'";
  const path = await derived(bench, rows, 'slice.csv', `FROM mixed WHERE ${scope}`, 'FORMAT csv');
  const peer = () => psqlCopy(`'${path}' CSV HEADER`)([`DELETE FROM t WHERE ${scope}`]);
  const fill = [`CREATE TABLE t (${definitionOf(table)})`, `INSERT INTO t TABLE ${source}`, 'VACUUM ANALYZE t'];
  return {
    ...importRace(bench, { table, path, peer, flags: `--mode replace --replace-where ${quoted(scope)}` }),
    reset: () => bench.shell(psql('DROP TABLE IF EXISTS t', ...fill)),
  };
}

export const FEATURES = [
  job('mirror of a CSV, 1% changed and 1% gone', '`psql \\copy` to a stage, and the changes', mirror),
  job('`--replace-where`, a quarter of the rows', '`DELETE` and `psql \\copy`', slice),
  job('export with `--cursor`, a tenth new', TO_DUCK, cursor),
  job('money and dates by `--read-as`', DUCK, readings),
  job('fixed width', DUCK, fixedWidth),
  job('nested JSON with `--unnest`', DUCK, unnest),
  job('nested JSON with `--child`', `${DUCK}, twice`, children),
  job('`--compute` and `--order-by`', DUCK, computed),
  job('a `query` that groups', 'DuckDB', groupBy),
  { ...job('`copy` of 200 tables with definitions', '`pg_dump` into `psql`', schemaCopy), rows: TABLES_ROWS },
  job('table → Parquet, two columns masked', 'itself, unmasked', masked),
  job('table → Iceberg', `${TO_DUCK}, as Parquet`, icebergOut),
  job('Iceberg → new table', `${DUCK}, from its files`, icebergIn),
  job('Delta Lake → new table, 6 columns', `${DUCK}, from its file`, deltaIn),
  job('`inspect --profile`', "DuckDB's `SUMMARIZE`", profile),
  job('Parquet → new table with `--report`', 'itself, without', report),
];
