import type { Block } from '../../codec/block.ts';
import { type RowBatch, RowDecoder, type WireColumn } from '../../codec/row-decoder.ts';
import type { ValueFault } from '../../codec/rules.ts';
import { Zone } from '../../codec/time/zone.ts';
import { wholeRowsBlock } from '../../codec/verbatim.ts';
import type { WrittenDialect } from '../../formats/delimited/dialect.ts';
import { lineDecoder, suitsServer } from '../../formats/delimited/server-csv.ts';
import type { ConvertedSource, OnFault, ReadOptions, Wants } from '../../formats/source.ts';
import type { TargetLayout } from '../../mapping/conversion.ts';
import { type Measure, probeRounds, probesOf } from '../../mapping/export/measure.ts';
import { originOf, recordsScales, zerosNote } from '../../mapping/export/origin.ts';
import { type ExportRequest, planExport, type RoutedColumn } from '../../mapping/export/plan.ts';
import type { Route, Wire } from '../../mapping/export/route.ts';
import { hasParts } from '../../mapping/import/verbatim.ts';
import { quoteLiteral, quoteName } from '../../mapping/names.ts';
import { withoutDomains } from '../../mapping/pg-types.ts';
import { reviewExport } from '../../mapping/review.ts';
import { type Advice, advice, columnOption, option } from '../../model/advice.ts';
import { cached } from '../../model/cached.ts';
import { type ChType, nullableIf } from '../../model/ch-type.ts';
import type { TaskContext } from '../../model/context.ts';
import { type ErrorReport, type Fix, SluiceError } from '../../model/errors.ts';
import { traitsOf } from '../../model/formats.ts';
import { ENCODING_CHECKS, MAPPING_OPTIONS } from '../../model/options.ts';
import type { PgType } from '../../model/pg-type.ts';
import { type JobResult, sumChanges } from '../../model/result.ts';
import { assertMayLeaveUnread } from '../../model/unread-rows.ts';
import { userTypesOf } from '../../postgres/user-types.ts';
import { withoutValues } from './masking/errors.ts';
import type { FieldToRead, MaskedRead, SelectedRows } from './selection.ts';
import { readRanges, type Snapshot } from './snapshot.ts';

/** A SELECT list takes 1,664 entries. */
const PROBES_PER_QUERY = 1600;
/** A batch stays in the processor's cache, unless it has so many columns that it would have too few rows. */
const BATCH_BYTES = 1 << 20;
const BATCH_BYTES_PER_COLUMN = 4 << 10;

/** A table or a query under one snapshot, as blocks in a layout. */
export async function openTableReader(
  snapshot: Snapshot,
  selection: SelectedRows,
  { layout, lines, pgTypes }: Wants & { layout: TargetLayout },
  context: TaskContext,
): Promise<ConvertedSource> {
  let restrictedTable = selection.isUnrestricted ? undefined : await snapshot.policyOn(selection.select([]));
  if (restrictedTable !== undefined && context.mirroring) {
    // A missing privilege passes for a policy until it is named here.
    await snapshot.session.run(`EXPLAIN ${selection.select([])}`);
    assertMayBeRestricted(restrictedTable, context);
  }
  // Which columns another server takes verbatim is known only when they are read, and those need no measuring.
  const plan = await planSelection(snapshot, selection, layout, context, () => !pgTypes);
  const included = columnsToRead(plan, selection);
  const recordsTypes = pgTypes || (traitsOf(layout.format).recordsTypes && !layout.tightDecimals);
  const userTypes =
    recordsTypes &&
    (await userTypesOf(
      snapshot.session,
      included.map(({ source }) => source),
    ));
  const forServer = new Map<string, Promise<RoutedColumn[]>>();
  const { ranges } = selection;
  const asStored =
    snapshot.inUtc &&
    !snapshot.rawText &&
    !selection.masks &&
    plan.every(({ asked, nullable, source }) => !asked && nullable >= source.nullable);
  const lastRead = { rows: 0, lanes: 1, changed: {} };

  /** The columns that are asked for, or else all. */
  async function columnsFor({ columns: names, verbatim = [], printed = [] }: ReadOptions): Promise<ReadColumn[]> {
    const some = new Set(included.flatMap(({ name }) => (names?.includes(name) ? name : [])));
    const isWanted = ({ name }: { name: string }): boolean => some.size === 0 || some.has(name);
    if (!pgTypes) return included.filter(isWanted);
    const [passed, asText] = [new Set(verbatim), new Set(printed)];
    const isDecoded = (column: RoutedColumn): boolean => isWanted(column) && !passed.has(column.name);
    const choices = included.flatMap(({ name, source }) =>
      asText.has(name) && hasParts(source.type) ? { source: name, type: 'String' } : [],
    );
    const mapping = { ...layout.mapping, columns: [...(layout.mapping?.columns ?? []), ...choices] };
    const measured = await cached(forServer, JSON.stringify([plan.map(isDecoded), choices]), () =>
      planSelection(snapshot, selection, { ...layout, mapping }, context, isDecoded),
    );
    const columns = columnsToRead(measured, selection).filter(isWanted);
    return columns.map((column) => (passed.has(column.name) ? asVerbatim(column) : column));
  }

  async function* read(
    options: ReadOptions,
    clauses: string[],
    onFault: OnFault,
    style?: WrittenDialect,
  ): AsyncGenerator<Block> {
    const columns = await columnsFor(options);
    const { expressions, csvOptions, decode, changed } =
      style && asStored && suitsServer(style)
        ? asLines(columns, style)
        : asValues(columns, layout, selection.name, snapshot.rawText, onFault);
    const masked = selection.masks?.read(columns.map(fieldOf));
    const selected = masked?.expressions ?? expressions;
    const format = csvOptions ? `FORMAT csv, ${csvOptions}` : 'FORMAT binary';
    const request = {
      statements: clauses.map((rest) => `COPY (${selection.select(selected, rest)}) TO STDOUT (${format})`),
      binary: !csvOptions,
      fields: selected.length,
      tables: selection.tables,
      batchBytes: Math.max(BATCH_BYTES, columns.length * BATCH_BYTES_PER_COLUMN),
      onLanes(lanes: number): void {
        lastRead.lanes = lanes;
        context.progress({ lanes });
      },
    };
    let firstRow = 1;
    const batches = readRanges(snapshot, request, context);
    for await (const batch of masked ? maskedBatches(batches, masked) : batches) {
      const block = decode(batch, firstRow);
      if (block) yield Object.assign(block, { origin: { file: selection.name, firstRow, bytes: batch.bytes.length } });
      firstRow += batch.starts.length;
    }
    await snapshot.assertIntact();
    restrictedTable ??= await snapshot.policyEncountered();
    if (restrictedTable !== undefined) assertMayBeRestricted(restrictedTable, context);
    Object.assign(lastRead, { rows: firstRow - 1, changed: changed?.() });
  }

  return {
    description: {
      columns: included.map((column) => ({
        name: column.name,
        type: column.type,
        reason: column.reason,
        ...(isNumeric(column.source.type) && { numerals: true }),
        ...(userTypes && { pgOrigin: originOf(column, userTypes) }),
      })),
      named: true,
      format: 'PostgreSQL',
      files: [],
      rows: selection.estimatedRows,
      notes: included.flatMap((column) => [column.note ?? [], recordsTypes ? zerosNote(column) : []].flat()),
    },
    review: { source: selection.name, columns: plan.map(reviewExport) },
    blocks(options = {}) {
      const { limit } = options;
      const stop: OnFault = (report) => {
        throw SluiceError.from(report);
      };
      return limit === undefined ? read(options, ranges, stop, lines) : read(options, [`LIMIT ${limit}`], stop);
    },
    async check(onFault) {
      for await (const { origin, rows } of read({}, ranges, onFault, lines))
        context.progress({ rows: origin!.firstRow - 1 + rows, totalRows: selection.estimatedRows });
      return lastRead.rows;
    },
    notes() {
      const policy = `Row-level security applies to ${restrictedTable}, so the rows of ${selection.name} that its policies hide were not read. Its owner, or a role with BYPASSRLS, may see more.`;
      return [...(restrictedTable === undefined ? [] : [policy]), ...(selection.notes ?? [])];
    },
    masked: selection.masks?.columns,
    inputChanges: () => lastRead.changed,
    lanes: () => lastRead.lanes,
  };
}

function columnsToRead(plan: RoutedColumn[], { references }: SelectedRows): ReadColumn[] {
  return plan
    .flatMap((column, index): ReadColumn[] => {
      const reference = references[index]!;
      if (!column.include) return [];
      const { wire, select } = column.route as Route;
      return [{ ...column, wire, reference, sql: select?.(reference) ?? reference }];
    })
    .sort((a, b) => a.position - b.position);
}

/** Whatever the type, its binary form is some bytes. */
function asVerbatim(column: ReadColumn): ReadColumn {
  const { nullable } = column.source;
  const bytes: ChType = { kind: 'String', meaning: 'binary' };
  const wire: Wire = { kind: 'scalar', nullable, from: 'bytea', to: bytes };
  return { ...column, type: nullableIf(nullable, bytes), wire, sql: column.reference, verbatim: true };
}

function fieldOf({ source, reference, sql, wire, verbatim }: ReadColumn): FieldToRead {
  const sentAs = wire.kind === 'scalar' ? wire.from : wire.kind;
  return { column: source.name, reference, sql, sentAs: verbatim ? undefined : sentAs };
}

async function* maskedBatches(batches: AsyncIterable<RowBatch>, { mask }: MaskedRead): AsyncGenerator<RowBatch> {
  try {
    for await (const batch of batches) yield mask(batch);
  } catch (error) {
    throw withoutValues(error);
  }
}

function assertMayBeRestricted(table: string, context: TaskContext): void {
  assertMayLeaveUnread(
    context,
    `Row-level security applies to ${table}, so its policies may hide rows from this role.`,
    'Read as its owner, or as a role with BYPASSRLS. To mirror just what this role sees, export it to a file and load that.',
  );
}

function isNumeric(type: PgType): boolean {
  const base = withoutDomains(type);
  return base.kind === 'base' && base.name === 'numeric';
}

function planOrThrow(request: ExportRequest): RoutedColumn[] {
  const { columns, problems } = planExport(request);
  if (problems[0]) throw SluiceError.from(problems[0]);
  return columns;
}

/** Plans the columns, first asking the snapshot whatever the declared types of those to be measured leave open. */
async function planSelection(
  snapshot: Snapshot,
  selection: SelectedRows,
  request: TargetLayout,
  context: TaskContext,
  isMeasured: (column: RoutedColumn) => boolean,
): Promise<RoutedColumn[]> {
  const { columns, references } = selection;
  const declared = planOrThrow({ ...request, columns });
  selection.assertReadable(declared.filter((column) => column.include).map((column) => column.source));

  const traits = traitsOf(request.format, request.tightDecimals);
  const measured = columns.map((): Measure => ({ parts: [] }));
  const probes = declared.flatMap((column, index) =>
    column.include && (!column.asked || (traits.recordsTypes && recordsScales(column))) && isMeasured(column)
      ? probesOf(references[index]!, column.source.type, traits, measured[index]!)
      : [],
  );
  if (probes.length === 0) return declared;

  context.progress({ stage: 'surveying' });
  for (const round of probeRounds(probes)) {
    for (let first = 0; first < round.length; first += PROBES_PER_QUERY) {
      const some = round.slice(first, first + PROBES_PER_QUERY);
      const { rows } = await snapshot.session.run(selection.select(some.map(({ sql }) => `max(${sql})`)));
      for (const [index, { into, fact }] of some.entries()) into[fact] = rows[0]?.[index] ?? undefined;
      // In the user's session a query may write, and it is about to run again.
      if (!snapshot.shared) await snapshot.rewind();
    }
  }
  return planOrThrow({ ...request, columns, measured });
}

interface ReadColumn extends WireColumn, RoutedColumn {
  /** SQL for the value as it is, and as `wire` describes it. */
  reference: string;
  sql: string;
}

/** One way for rows to travel: what to ask the server for, and how to make blocks of its answer. */
interface Decoding {
  expressions: string[];
  /** Absent for binary. */
  csvOptions?: string;
  /** Undefined after faults that were let pass. */
  decode(batch: RowBatch, firstRow: number): Block | undefined;
  /** By column, how many values an accepted loss has changed. */
  changed?(): JobResult['changed'];
}

function asValues(
  columns: ReadColumn[],
  { format, mapping }: TargetLayout,
  source: string,
  rawText: boolean,
  onFault: OnFault,
): Decoding {
  const encodingCheck = rawText ? (mapping?.encodingCheck ?? MAPPING_OPTIONS['encoding-check'].default) : undefined;
  const decoder = new RowDecoder(columns, {
    traits: traitsOf(format),
    zone: new Zone(mapping?.timezone),
    encodingCheck,
  });
  const decode: Decoding['decode'] = (batch, firstRow) =>
    decoder.decode(batch, (fault, index, row, value) => {
      onFault(valueReport(fault, source, firstRow + row, columns[index]!.source.name, value));
    });
  const passOn: Decoding['decode'] = (batch, firstRow) =>
    wholeRowsBlock(
      { columns: decoder.columns, rows: batch.starts.length },
      batch,
      () => decode(batch, firstRow)!.vectors,
    );
  return {
    expressions: columns.map(({ sql }) => sql),
    decode: columns.every(({ verbatim }) => verbatim) ? passOn : decode,
    changed: () => sumChanges(...decoder.changes().map((count, index) => ({ [columns[index]!.source.name]: count }))),
  };
}

function asLines(columns: ReadColumn[], style: WrittenDialect): Decoding {
  return {
    expressions: columns.map(({ reference }) => reference),
    csvOptions: `DELIMITER ${quoteLiteral(style.delimiter)}`,
    decode: lineDecoder(
      columns.map((column) => ({ ...column, isArray: withoutDomains(column.source.type).kind === 'array' })),
      style,
    ),
  };
}

/** Text holds every value. A value that would only change may be let through instead. */
function remedyFor({ code }: ValueFault, column: string, value: string): { hint: Advice; fixes: Fix[] } {
  if (code === 'invalid_encoding') {
    const converted = `convert_from(convert(convert_to(${quoteName(column)}::text, 'SQL_ASCII'), 'WIN1252', 'UTF8'), 'UTF8')`;
    const hint = advice`The database is SQL_ASCII, which does not say what its bytes mean. Read a ${option('query')} that selects ${converted}, with the text's encoding for WIN1252. Or give up those bytes with ${option('encoding-check', 'replace')}.`;
    return { hint, fixes: [{ kind: 'option', option: 'encoding-check', answers: ENCODING_CHECKS.slice(1) }] };
  }
  const asText: Fix = { kind: 'type', column, type: 'String' };
  const how = value === 'NULL' ? 'Give the column a Nullable type, such as text' : 'Write the column as text';
  const keep = advice`${how} with ${columnOption('map', column, 'String')}`;
  if (code !== 'value_would_change') return { hint: advice`${keep}.`, fixes: [asText] };
  const hint = advice`${keep}, or accept the change with ${columnOption('allow-loss', column)}.`;
  return { hint, fixes: [asText, { kind: 'allowLoss', column }] };
}

function valueReport(fault: ValueFault, source: string, row: number, column: string, value: string): ErrorReport {
  const { code, problem } = fault;
  const { hint, fixes } = remedyFor(fault, column, value);
  const message = `Row ${row} of ${source}, column "${column}": the value ${value} ${problem}.`;
  return { code, message, hint, details: { row, column, value, problem, fixes } };
}
