import { afterAll, describe, expect, test } from 'vitest';
import { CH_TO_PG } from '../../../core/mapping/ch-to-pg.ts';
import { PLAYGROUND } from '../../../core/model/connection.ts';
import { connect } from '../../../core/postgres/connect.ts';
import { testContexts } from '../../support/context.ts';
import { freshDatabase } from '../../support/database.ts';
import { columnLoader, literalSource } from '../../support/literals.ts';
import { CASES, TYPES } from './type-table-cases.ts';

const newContext = testContexts();
const database = await freshDatabase();
await database.run(TYPES);
const load = columnLoader(database, newContext);

let session: ReturnType<typeof connect> | undefined;
afterAll(async () => (await session)?.[Symbol.asyncDispose]());

/** One session stays open, so that the playground starts only once. */
async function playgroundRows(sql) {
  session ??= connect(PLAYGROUND, newContext());
  return (await (await session).run(sql)).rows;
}
const inPlayground = columnLoader({ url: PLAYGROUND, rows: playgroundRows }, newContext);

const NEVER_NULL = /^(Array|Map|Nested|Nullable|LowCardinality|Simple|Ring|LineString|Multi|Polygon)/;

/** Adds a NULL to the values of every type that ClickHouse lets have one. */
function withNull(type, values) {
  return NEVER_NULL.test(type) ? [type, values] : [`Nullable(${type})`, [...values, ['NULL', null]]];
}

async function check(into, given, column, cases) {
  const [type, values] = withNull(given, cases);
  const result = await into(
    literalSource(
      type,
      values.map(([literal]) => literal),
    ),
    column,
    { mapping: { nested: 'text' } },
  );
  expect(result.values).toEqual(values.map(([, printed]) => printed));
  return result;
}

describe.each(CH_TO_PG)('$chdb', ({ chdb, additional }) => {
  const { type = chdb, postgres, values, into = [] } = CASES[chdb] ?? {};

  test('has a case for its default and for each additional target', () => {
    expect(values?.length).toBeGreaterThan(0);
    expect(into.map(([name]) => name).sort()).toEqual(additional.toSorted());
  });

  test(`arrives as ${postgres} in a new table`, async () => {
    expect((await check(load, type, undefined, values)).type).toBe(postgres);
  });

  for (const [, column, cases, source = type] of into) {
    test(`arrives in a column of ${column}`, () =>
      check(column === 'oid8' ? inPlayground : load, source, column, cases));
  }
});
