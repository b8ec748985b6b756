/**
 * Reads three tables of github.com/duckdb/duckdb-iceberg, which Spark wrote, and compares their rows.
 *
 *   node test/corpus/iceberg.ts <folder that holds iceberg/data/persistent>
 */
import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { programFile } from '../../core/model/programs.ts';

const EXPECTED = {
  'equality_deletes/warehouse/mydb/mytable': ['4,d,2025-01-04', '5,e,2025-01-05'],
  'equality_deletes/warehouse/mydb/mytable_partitioned': ['1,a,2025-01-01', '4,d,2025-01-04', '5,e,2025-01-05'],
  partition_integer: ['1337,67890,purchase', '42,12345,click'],
};

const [corpus] = process.argv.slice(2);
if (!corpus) throw new Error('Name the folder of the corpus.');

// A named engine reads even files as small as these.
const engine = process.env.SLUICE_ENGINE ?? 'wasm';
for (const [table, expected] of Object.entries(EXPECTED)) {
  const convert = ['convert', join(corpus, 'iceberg/data/persistent', table), '-', '--to-format', 'CSVWithNames'];
  const output = execFileSync(process.execPath, [fileURLToPath(programFile('sluice')), ...convert, '--engine', engine]);
  const rows = String(output).trim().split(/\r?\n/).slice(1).sort();
  const isRight = rows.join(' ') === expected.join(' ');
  console.log(`${isRight ? 'ok   ' : 'WRONG'} ${table} on ${engine}: ${rows.join(' | ')}`);
  if (!isRight) process.exitCode = 1;
}
