/** Definitions against a target: which statements it needs, and running them around the rows. */

import { chooseDefinitions, leftOutOf } from '../../mapping/definitions/choose.ts';
import { type Defined, definedObjects, keyOf, reachable, rootFinder } from '../../mapping/definitions/objects.ts';
import { STEPS_AFTER_ROWS, STEPS_BEFORE_ROWS, StatementWriter } from '../../mapping/definitions/statements.ts';
import { quoteName } from '../../mapping/names.ts';
import { commentOn } from '../../mapping/user-type-ddl.ts';
import { advice, option } from '../../model/advice.ts';
import type { Definitions, DefinitionsResult, ObjectName } from '../../model/definitions.ts';
import { SluiceError } from '../../model/errors.ts';
import type { LoadMode } from '../../model/options.ts';
import type { TableChoice } from '../../model/table-choice.ts';
import { spellTableName } from '../../model/table-name.ts';
import { serverFieldsOf } from '../errors.ts';
import type { Session } from '../session.ts';
import { Transaction } from '../transaction.ts';
import { assertNeedsMet, surveyTarget, withoutDanglingKeys } from './needs.ts';
import { DEFINITION_SETTINGS, readSchema, searchPathStatement } from './read.ts';
import { differingKeys, ownIndexes, planRefresh } from './refresh.ts';
import { planSequences } from './sequences.ts';

export interface RestoreRequest {
  schema: string;
  /** Give `append` for a replace that may keep rows: that of a slice, or by new files only. */
  mode: LoadMode;
  choice?: TableChoice;
  /** Puts the SQL in the result. */
  check?: boolean;
}

export interface Restore {
  /** The names of the tables that `before` makes, or makes again. */
  created: Set<string>;
  result: DefinitionsResult;
  /** Why the table of this name keeps a definition that is not the source's, if it does. */
  whyKept(table: string): string | undefined;
  /** Makes the schema, the types, the sequences and the tables, in the open transaction. */
  before(): Promise<void>;
  /** Builds keys and indexes, and sets the sequences. */
  after(): Promise<void>;
}

/** Under another name the schema takes in the partitions that lay outside it, since their places are the original's. */
function gathered(definitions: Definitions): Definitions {
  const homes = new Set(definitions.tables.map(({ schema }) => schema));
  const moved = <Named extends ObjectName>(object: Named): Named =>
    homes.has(object.schema) ? { ...object, schema: undefined } : object;
  return {
    ...definitions,
    sequences: definitions.sequences.map(moved),
    tables: definitions.tables.map((table) => ({
      ...moved(table),
      parents: table.parents.map(moved),
      indexes: table.indexes.map((index) => ({ ...index, parent: index.parent && moved(index.parent) })),
    })),
  };
}

/** More would be cut short in the log. */
const STATEMENTS_AT_ONCE = 20;

/** Each is sent as one statement, which the server enforces, so no text in a definition can add another. */
async function apply(session: Session, path: string, statements: string[], keep = true): Promise<void> {
  if (statements.length === 0) return;
  await using scope = await Transaction.begin(session, { settings: DEFINITION_SETTINGS, first: [path] });
  for (let first = 0; first < statements.length; first += STATEMENTS_AT_ONCE) {
    await session.runEach(statements.slice(first, first + STATEMENTS_AT_ONCE)).catch((error: unknown) => {
      if (!(error instanceof SluiceError && serverFieldsOf(error))) throw error;
      const statement = String(error.details?.query);
      const message = `${error.message.replace(/\.$/, '')}. The statement was: ${statement.split('\n')[0]!.slice(0, 200)}`;
      const isOfRows = ['duplicate_key', 'constraint_violation'].includes(error.code);
      const hint = isOfRows
        ? 'The rows break a constraint of their definitions. Nothing was changed.'
        : advice`Nothing was changed. ${option('check')} shows all of the SQL, and ${option('exclude-tables')} leaves a table out.`;
      throw new SluiceError(error.code, message, hint, error.details);
    });
  }
  await session.run(`SET LOCAL search_path = ${DEFINITION_SETTINGS.search_path}`);
  if (keep) await scope.commit();
}

/** Reads the target and changes nothing. It stops if the target lacks what a table needs, or has what is in the way. */
export async function planRestore(session: Session, all: Definitions, request: RestoreRequest): Promise<Restore> {
  const { schema, mode, choice = {}, check } = request;
  const spell = (object: ObjectName): string => spellTableName({ name: object.name, schema: object.schema ?? schema });
  const chosen = chooseDefinitions(all, choice);
  const placed = schema === all.schema ? chosen : gathered(chosen);
  const target = await surveyTarget(session, placed, schema);
  const definitions = withoutDanglingKeys(placed, target);
  const objects = definedObjects(definitions);
  const rootOf = rootFinder(definitions.tables);
  const roots = new Set(definitions.tables.map((table) => rootOf(table).name));
  const inTheWay = mode === 'create' && definitions.tables.find((table) => target.has(keyOf(table)));
  if (inTheWay) {
    const hint = advice`Choose another schema, or refresh this one with ${option('mode', 'replace')}.`;
    const fixes = [{ kind: 'option' as const, option: 'mode' as const, answers: ['replace'] }];
    throw new SluiceError('target_exists', `The table ${spell(inTheWay)} already exists.`, hint, { fixes });
  }

  const found = await readSchema(session, schema, (name) => roots.has(name), target.extensionSchemas);
  const { dropped, kept } =
    mode === 'replace' ? await planRefresh(session, definitions, found) : { dropped: [], kept: [] };
  const gone = new Set(dropped.map(({ key }) => key));
  for (const each of found.sequences)
    if (each.owner && gone.has(keyOf({ ...each, name: each.owner.table }))) gone.add(keyOf(each));
  const stays = (key: string): boolean => target.has(key) && !gone.has(key);
  const made = [...objects.values()].filter(({ key, table }) => !stays(table ? keyOf(rootOf(table)) : key));
  const needed = reachable(
    made.map(({ key }) => key),
    (key) => (stays(key) ? [] : (objects.get(key)?.needs ?? [])),
  );
  assertNeedsMet(made, definitions, target);
  const differing = new Set(differingKeys(definitions, found));
  const otherType = [...differing].find((key) => objects.get(key)?.type && stays(key) && needed.has(key));
  if (otherType) {
    const reason = kept.find(({ object }) => object.key === otherType)?.reason;
    const message = `The type ${spell(objects.get(otherType)!.name)} exists with another definition${reason ? `, and ${reason}` : ''}.`;
    const hint = advice`Alter or drop the type, or choose another schema. ${option('mode', 'replace')} makes it again if only this job's tables use it.`;
    throw new SluiceError('target_exists', message, hint);
  }

  const writer = new StatementWriter(definitions, schema, found.serverVersion);
  const refilled = [...objects.values()].filter(
    ({ key }) => mode === 'replace' && stays(key) && !differing.has(key) && target.owns(key),
  );
  const pairs = found.tables.flatMap((theirs) => {
    const key = keyOf(theirs);
    const ours = objects.get(key)?.table;
    return ours && mode === 'replace' && target.owns(key) ? [{ key, theirs, ours }] : [];
  });
  const silenced = pairs
    .filter(({ key }) => stays(key))
    .map(({ theirs, ours }) => ({
      table: ours,
      triggers: ours.triggers.filter((name) => theirs.triggers.includes(name)),
    }));
  const steps = [
    ...refilled.map((object) => writer.suspension(object)),
    ...silenced.map(({ table, triggers }) => writer.withoutTriggers(table, triggers)),
    ...made.map(({ type, table, name }) => (type ? writer.type(type, name) : writer.table(table))),
    ...pairs
      .filter(({ key }) => gone.has(key))
      .map(({ theirs, ours }) => writer.addedIndexes(ours, ownIndexes(theirs, ours))),
  ];
  const unfired = silenced.flatMap(({ table, triggers }) =>
    triggers.map((name) => `${name} on ${spell(rootOf(table))}`),
  );
  const sequences = planSequences(definitions, { found, target, writer, stays, needed, replaces: mode === 'replace' });
  const takesComment =
    !target.schemas.has(schema) || (target.schemas.get(schema) && schema !== 'public' && !found.comment);
  const homes = new Set([schema, ...made.flatMap(({ name }) => name.schema ?? [])]);
  const drop = (kind: string, names: Defined[]): string[] =>
    names.length > 0 ? [`DROP ${kind} ${names.map(({ name }) => writer.name(name)).join(', ')}`] : [];
  const before = [
    ...[...homes].filter((home) => !target.schemas.has(home)).map((home) => `CREATE SCHEMA ${quoteName(home)}`),
    ...(takesComment ? commentOn(`SCHEMA ${quoteName(schema)}`, definitions.comment) : []),
    ...drop(
      'TABLE',
      dropped.filter(({ table }) => table),
    ),
    ...drop(
      'TYPE',
      dropped.filter(({ type }) => type),
    ),
    ...sequences.create,
    ...STEPS_BEFORE_ROWS.flatMap((step) => steps.flatMap((each) => each[step] ?? [])),
  ];
  const building = STEPS_AFTER_ROWS.flatMap((step) => steps.flatMap((each) => each[step] ?? []));

  const columnless = definitions.tables.flatMap((table) => [
    ...(table.rows && mode === 'replace' && stays(keyOf(table)) ? [`DELETE FROM ONLY ${writer.name(table)}`] : []),
    ...(Number(table.rows) > 0
      ? [`INSERT INTO ${writer.name(table)} SELECT FROM pg_catalog.generate_series(1, ${table.rows})`]
      : []),
  ]);
  const after = [...columnless, ...building, ...sequences.positions];

  const path = searchPathStatement(schema, target.extensionSchemas);
  const reliesOnTarget =
    found.serverVersion < definitions.serverVersion || [...needed].some((key) => !objects.has(key) && stays(key));
  const named = (list: Defined[]): string[] =>
    list.filter(({ table }) => !table?.partitionBound).map(({ name }) => spell(name));
  return {
    created: new Set(made.flatMap(({ table }) => (table && rootOf(table) === table ? [table.name] : []))),
    result: {
      ...(check && { statements: [path, ...before, ...after] }),
      leftOut: [...leftOutOf(definitions), ...sequences.leftOut],
      ...(dropped.length > 0 && { rebuilt: named(dropped).sort() }),
      ...(unfired.length > 0 && { unfired: [...new Set(unfired)] }),
      ...(kept.length > 0 && { differing: kept.map(({ object, reason }) => ({ name: spell(object.name), reason })) }),
    },
    whyKept: (table) => kept.find(({ object }) => object.key === keyOf({ name: table }))?.reason,
    async before() {
      await apply(session, path, before);
      // A function may have the right name and the wrong arguments. That is to show now, and not after the rows.
      if (reliesOnTarget) await apply(session, path, building, false);
    },
    after: () => apply(session, path, after),
  };
}
