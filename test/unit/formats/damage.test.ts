import { readFileSync } from 'node:fs';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { SluiceError } from '../../../core/model/errors.ts';
import { testContexts } from '../../support/context.ts';
import { duckdb } from '../../support/duckdb.ts';
import { fileReader, formatFixture } from '../../support/file-rows.ts';
import { freshFolder } from '../../support/folder.ts';

const folder = freshFolder();
const { open } = fileReader(testContexts());

const parquet = folder.path('whole.parquet');
const query = `SELECT i, md5(i::TEXT) AS hash, [i, NULL] AS list, {'a': (i / 4)::DECIMAL(30, 2)} AS struct FROM range(9) t(i)`;
await duckdb(`COPY (${query}) TO '${parquet}' (COMPRESSION uncompressed)`);

test.each([
  ['parquet', parquet],
  ['arrow', formatFixture('lz4.feather')],
])('a %s file with one byte changed gives whole blocks or a coded error', async (extension, path) => {
  const whole = readFileSync(path);
  let stopped = 0;
  const property = fc.asyncProperty(fc.nat(whole.length - 1), fc.nat(255), async (place, byte) => {
    const spoiled = folder.write(`spoiled.${extension}`, Buffer.from(whole).fill(byte, place, place + 1));
    const reading = open(spoiled, { context: { engine: undefined } }).then((source) =>
      Array.fromAsync(source.blocks()),
    );
    const blocks = await reading.catch((error) => {
      expect(error).toBeInstanceOf(SluiceError);
      stopped++;
      return [];
    });
    for (const { vectors, rows } of blocks) expect(vectors.filter(({ length }) => length !== rows)).toEqual([]);
  });
  await fc.assert(property, { seed: 11, numRuns: 400, endOnFailure: true });
  expect(stopped).toBeGreaterThan(40);
});
