import { leftOutOf } from '../../mapping/definitions/choose.ts';
import { advice, type OptionUse, option, sumNotes } from '../../model/advice.ts';
import { reportOf, SluiceError } from '../../model/errors.ts';
import { findFormat } from '../../model/formats.ts';
import type { SchemaExport } from '../../model/job.ts';
import { writesFolder } from '../../model/job-options.ts';
import { type FileTarget, isWholeSchema, type JobSpec } from '../../model/job-spec.ts';
import type { Overwrite } from '../../model/listing.ts';
import { isKeyed, spellMask } from '../../model/masks.ts';
import type { JobResult } from '../../model/result.ts';
import { chooseTables } from '../../model/table-choice.ts';
import type { TransferContext } from '../../postgres/transfer-context.ts';
import { overwriteNotes, surveyOverwrite } from '../../sinks/files/folder.ts';
import { outputOf } from '../../sinks/files/output.ts';
import { openOutput, wantsOf } from '../../sinks/files/sink.ts';
import { openTableReader } from '../../sources/postgres/reader.ts';
import { sessionFor } from '../../sources/postgres/source.ts';
import { childLocation } from '../../stores/location.ts';
import { sweepStores } from '../../stores/sweep.ts';
import { deliver } from '../deliver.ts';
import { saveDefinitions } from './definitions-file.ts';
import { openLedger, slotsOf } from './folder.ts';
import { ReadAhead, readEarly } from './read-ahead.ts';
import { definitionsOf, snapshotSchema, tablesOf } from './schema-tables.ts';
import { Tally } from './tally.ts';

/** Saving the ledger costs as much as a small table does. A job that is killed does at most this much work again. */
const LEDGER_INTERVAL_MS = 500;

/** A location with a workbook's name is that one file, with a sheet for each table. Any other is a folder. */
function isOneWorkbook(target: FileTarget): boolean {
  const isNamedSo = target.location === '-' || findFormat(undefined, target.location)?.workbook;
  return Boolean(isNamedSo && findFormat(target.format, target.location)?.workbook) && !writesFolder(target);
}

/** What the job would remove by overwriting, and which other files would stay beside its own. */
export async function previewOverwrite({ spec }: { spec: JobSpec }, context: TransferContext): Promise<Overwrite> {
  const { source, target } = spec;
  if (target.kind !== 'files') return { removed: { count: 0, examples: [] }, kept: { count: 0, examples: [] } };
  if (!isWholeSchema(source) || isOneWorkbook(target)) return surveyOverwrite(outputOf({ target }, context), context);
  const output = outputOf({ target }, context, true);
  await using held = new AsyncDisposableStack();
  const tables = chooseTables(await tablesOf(await sessionFor(source.db, held, context), source.schema), spec);
  return surveyOverwrite(output, context, slotsOf(tables, output));
}

/** An export goes on from an earlier one only if their masks join. The ledger keeps no more than a digest of this. */
async function maskIdentity({ mapping: { masks = [] } }: SchemaExport, context: TransferContext): Promise<string[]> {
  const key = masks.some(isKeyed) && (await (await import('../../sources/postgres/masking/key.ts')).maskKey(context));
  return [...masks.map(spellMask), ...(key ? [key.toString('hex')] : [])];
}

/** A schema's export takes no option about one column, so a remedy that needs one is for a job of that table alone. */
function withWayOut(error: unknown, table: string | undefined): unknown {
  if (!(error instanceof SluiceError) || table === undefined) return error;
  const report = reportOf(error);
  const { hint = '' } = report;
  const isAboutColumn = (part: string | OptionUse): boolean =>
    typeof part !== 'string' && (part.column !== undefined || part.option === 'map');
  if (typeof hint === 'string' || !hint.parts.some(isAboutColumn)) return error;
  return SluiceError.from({
    ...report,
    hint: advice`Choose another ${option('format')}, or leave this table out with ${option('exclude-tables', table)} and export it by itself. There: ${hint}`,
    details: { ...report.details, fixes: [] },
  });
}

/** Every chosen table of a schema, each to a file, a folder or a sheet of its own, under one snapshot. */
export async function runSchemaExport(job: SchemaExport, context: TransferContext): Promise<JobResult> {
  const { db, schema } = job.source;
  const output = outputOf(job, context, true);
  await using held = new AsyncDisposableStack();
  const session = await sessionFor(db, held, context);
  await sweepStores(context);
  const { snapshot, all, tables, select } = held.use(await snapshotSchema(session, job, context));
  const tableNames = tables.map(({ name }) => name);
  await using book = isOneWorkbook(job.target)
    ? await (await import('../../sinks/files/workbook.ts')).openSheets(tableNames, output, job.check, context)
    : undefined;
  const choice = [...(tables.length < all.length ? tableNames : []), ...(await maskIdentity(job, context))];
  const identity = [session.server.address, schema, ...choice].join(' ');
  const ledger = job.check || book ? undefined : await openLedger(identity, output, context);
  const slots = slotsOf(tables, output);
  const kept = book ? [] : await overwriteNotes(output, context, slots);
  const definitions = book ? undefined : await definitionsOf(session, job, tables, context);

  const tally = new Tally(tables, context);
  const finished: { name: string; rows: number; bytes: number }[] = [];
  const earlier = new Map(ledger?.earlier.map((entry) => [entry.name, entry]));
  const waiting = [...tables.keys()].filter((index) => !earlier.has(tableNames[index]!));

  // Verify and a review read a table again, and a workbook takes one table at a time.
  const overlap = !(job.check || output.verify || context.review || book);
  await using transfers = new ReadAhead(waiting, overlap, context, async (index, ofTable, pace) => {
    const slot = slots[index]!;
    const location = childLocation(output.target.location, 'file' in slot ? slot.file : slot.folder.slice(0, -1));
    const own = { ...output, target: { ...output.target, location, overwrite: true }, turn: pace.turn };
    const reader = await openTableReader(snapshot, await select(tables[index]!), wantsOf(own), ofTable);
    // The folder is marked as unfinished before its first file changes.
    if (index === waiting[0]) await ledger?.save([]);
    using early = overlap ? readEarly(reader, pace) : undefined;
    await using sink = book?.sinkAt(index) ?? (await openOutput(own, job.check, ofTable));
    return await deliver(early ?? reader, sink, job.check, ofTable);
  });

  let savedAt = performance.now();
  try {
    for (const [index, { name }] of tables.entries()) {
      const entry = earlier.get(name);
      if (entry) {
        tally.add(index, 'done', { rows: entry.rows, read: 0, bytes: entry.bytes });
        continue;
      }
      const result = await tally.run(index, (progress) => transfers.next(progress));
      finished.push({ name, rows: result.rows, bytes: result.bytes ?? 0 });
      if (performance.now() - savedAt < LEDGER_INTERVAL_MS) continue;
      await ledger?.save(finished);
      savedAt = performance.now();
    }
  } catch (error) {
    if (finished.length > 0) await ledger?.save(finished).catch(() => {});
    throw withWayOut(error, tableNames[tally.results.length]);
  }
  if (ledger && definitions) await saveDefinitions(definitions, output, context);
  await ledger?.save(finished, true);
  const names = ledger?.earlier.map(({ name }) => name).join(', ');
  const resumed = advice`Kept from an earlier run, and so from an earlier snapshot: ${names ?? ''}. ${option('overwrite')} exports every table again.`;
  const published = await book?.publish();
  const { check, files = [], notes, ...total } = tally.total();
  return {
    ...total,
    // An export of several tables takes no option about one column.
    ...(check
      ? { check: { ...check, findings: check.findings.map((found) => ({ ...found, fixes: [] })) } }
      : { files }),
    ...published,
    definitions: definitions && { leftOut: leftOutOf(definitions) },
    notes: sumNotes(names ? [resumed] : [], kept, published?.notes, notes),
  };
}
