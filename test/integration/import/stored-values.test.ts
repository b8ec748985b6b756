import { expect, test } from 'vitest';
import { testContexts } from '../../support/context.ts';
import { freshDatabase } from '../../support/database.ts';
import { freshFolder } from '../../support/folder.ts';
import { csvWriter, importer } from '../../support/import.ts';
import { runScript } from '../../support/statements.ts';

const db = await freshDatabase();
const newContext = testContexts();
const load = importer(db, newContext);
const file = csvWriter(freshFolder())('id,word', '1,one', '2,two');

const define = (name, body) =>
  `CREATE FUNCTION ${name}() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN ${body}; RETURN NEW; END$$;`;
await db.run(`CREATE TABLE audit (id int); ${define('shout', 'NEW.word := upper(NEW.word)')}
  ${define('rewrite', 'UPDATE t SET word = upper(word) WHERE word <> upper(word)')}
  ${define('annotate', "UPDATE t SET note = 'seen' WHERE id = NEW.id AND note IS NULL")}
  ${define('remove', 'DELETE FROM t WHERE id = 2')} ${define('redirect', 'INSERT INTO t VALUES (NEW.id, upper(NEW.word))')}`);

const trigger = (when, name) =>
  `CREATE TRIGGER ${name} ${when} INSERT OR UPDATE ON t FOR EACH ROW EXECUTE FUNCTION ${name}();`;
const showing = (rows) => `ALTER TABLE t ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
  CREATE POLICY shows ON t USING (${rows}) WITH CHECK (true)`;
const AUDIT = 'CREATE RULE audit AS ON INSERT TO t DO ALSO INSERT INTO audit VALUES (NEW.id);';
const DEFERRED =
  'CREATE CONSTRAINT TRIGGER late AFTER INSERT ON t INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION rewrite()';

test.each([
  ['an AFTER trigger changes the values', 'append', 't', trigger('AFTER', 'rewrite'), 'differ'],
  ['an AFTER trigger changes the values', 'upsert', 't', trigger('AFTER', 'rewrite'), 'differ'],
  ['a deferred trigger changes them', 'replace', 't', DEFERRED, 'differ'],
  ['a BEFORE trigger changes them and there is a rule', 'append', 't', trigger('BEFORE', 'shout') + AUDIT, 'differ'],
  ['a BEFORE trigger beneath a view changes them', 'append', 'v', trigger('BEFORE', 'shout'), 'differ'],
  ['a rule only keeps a log', 'append', 't', AUDIT, 'agree'],
  ['an AFTER trigger changes another column', 'upsert', 't', trigger('AFTER', 'annotate'), 'agree'],
  ['a view only passes them on', 'append', 'v', '', 'agree'],
  ['policies show every row', 'upsert', 't', showing('true'), 'agree'],
  ['a policy hides a row that it let in', 'append', 't', showing('id <> 2'), 'unknown'],
  ['an AFTER trigger deletes a row', 'append', 't', trigger('AFTER', 'remove'), 'unknown'],
  ['an AFTER trigger is beneath a view', 'append', 'v', trigger('AFTER', 'rewrite'), 'unknown'],
  [
    'a trigger stands in for a view',
    'append',
    'v',
    'CREATE TRIGGER r INSTEAD OF INSERT ON v FOR EACH ROW EXECUTE FUNCTION redirect()',
    'unknown',
  ],
])('where %s, Verify of %s into %s says only what it compared', async (_, mode, table, setup, expected) => {
  await db.run(`DROP TABLE IF EXISTS t CASCADE; CREATE TABLE t (id int PRIMARY KEY, word text, note text); CREATE VIEW v AS TABLE t;
    INSERT INTO t VALUES (${mode === 'upsert' ? 1 : 9}, 'OLD'); ${setup}`);
  const outcomes = {
    differ: { code: 'verify_failed', details: { columns: ['word'] } },
    agree: { verified: true, notes: undefined },
    unknown: { verified: false, notes: [expect.stringContaining('could not be compared')] },
  };
  expect(await load(file, table, { target: { mode }, verify: true }).catch((error) => error)).toMatchObject(
    outcomes[expected],
  );
});

await db.run(`${define('swap', "NEW.word := CASE NEW.id WHEN 1 THEN 'two' ELSE 'one' END")}`);

test.each([
  ['as they are returned', 'append', '', ''],
  ['as they are returned', 'upsert', "(1, 'a'), (2, 'b')", ''],
  ['afterwards', 'append', '', trigger('AFTER', 'annotate')],
  ['afterwards', 'upsert', '', trigger('AFTER', 'annotate')],
  ['afterwards', 'upsert', "(1, 'a'), (2, 'b')", trigger('AFTER', 'annotate')],
])('rows that exchanged a value fail when they are compared %s: %s onto [%s]', async (_, mode, old, setup) => {
  await db.run(`DROP TABLE IF EXISTS t CASCADE; CREATE TABLE t (id int PRIMARY KEY, word text, note text);
    ${old && `INSERT INTO t VALUES ${old};`} ${trigger('BEFORE', 'swap')} ${setup}`);
  await expect(load(file, 't', { target: { mode }, verify: true })).rejects.toMatchObject({
    code: 'verify_failed',
    message: expect.stringContaining('Values have changed rows'),
  });
});

test('an updated row may keep its own spelling of the key', async () => {
  await db.run(`DROP TABLE IF EXISTS t CASCADE; CREATE TABLE t (id numeric PRIMARY KEY, word text, note text);
    INSERT INTO t VALUES (1.00, 'old'); ${trigger('AFTER', 'annotate')}`);
  expect(await load(file, 't', { target: { mode: 'upsert' }, verify: true })).toMatchObject({ verified: true });
});

test('a row that is skipped is not looked for among those written', async () => {
  await db.run(`DROP TABLE IF EXISTS t CASCADE; CREATE TABLE t (id int PRIMARY KEY, word text, note text);
    INSERT INTO t VALUES (1, 'old'); ${trigger('AFTER', 'annotate')}`);
  const result = await load(file, 't', { target: { mode: 'upsert', onConflict: 'skip' }, verify: true });
  expect(result).toMatchObject({ inserted: 1, skipped: 1, verified: true });
});

test('rows that the transaction wrote earlier do not stand in for those of the job', async () => {
  await db.run(`DROP TABLE IF EXISTS t CASCADE; CREATE TABLE t (id int, word text);
    ${define('spoil', "UPDATE t SET word = 'x' WHERE id = NEW.id")}`);
  const script = `BEGIN; INSERT INTO t VALUES (8, 'one'), (9, 'two');
    CREATE TRIGGER spoil AFTER INSERT ON t FOR EACH ROW EXECUTE FUNCTION spoil(); COPY t FROM '${file}' (verify true)`;
  await expect(runScript(db.url, script, newContext())).rejects.toMatchObject({ code: 'verify_failed' });
});
