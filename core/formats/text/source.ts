import type { Block } from '../../codec/block.ts';
import { Readings } from '../../codec/readings.ts';
import type { TargetKinds } from '../../mapping/target-kinds.ts';
import { type Advice, advice, option, sumNotes } from '../../model/advice.ts';
import { type ChType, NULLABLE_STRING } from '../../model/ch-type.ts';
import type { Column, TextTyping } from '../../model/column.ts';
import { counted } from '../../model/counted.ts';
import { SluiceError } from '../../model/errors.ts';
import type { SourceDescription } from '../../model/inspection.ts';
import { type Reading, sumReadings } from '../../model/result.ts';
import { mapConcurrently } from '../../stores/concurrency.ts';
import { commonNames, folded } from '../column-names.ts';
import type { CellViews, FileRequest, Joiner, ReadOptions, Source } from '../source.ts';
import type { TextBlock } from './grid.ts';
import { isOutgrown, Survey, type SurveyOptions, typingsOf } from './typing.ts';

const MAX_END_NOTES = 20;
const SAMPLE_ROWS = 10_000;
const SAMPLE_BYTES = 4 * 2 ** 20;
/** How far the sample goes on while later rows may yet settle a date order or a decimal mark. */
const EXTENDED_SAMPLE_BYTES = 64 * 2 ** 20;

/** What is known of a source besides its files' contents. */
export interface DecisionContext {
  /** The name by which the source knows a file's column. */
  nameOf(name: string): string;
  kinds: TargetKinds;
  /** Every file was surveyed to its end. */
  complete: boolean;
}

/** The one way in which all the files of a source are read. */
export interface SourceDecision {
  /** For each file its own table, or another if it is to be read anew. */
  tables: TextTable[];
  /** The question cannot be settled from samples. */
  needsAllRows?: boolean;
  /** Throws `ambiguous` if a block of this file, from beyond its sample, contradicts the decision. */
  confirm?(block: TextBlock, file: number): void;
}

/** A file whose layout is known, and whose column types are not. */
export interface TextTable
  extends SurveyOptions,
    Pick<SourceDescription, 'named' | 'sheets' | 'visibleSheets' | 'lines' | 'offers'> {
  names: string[];
  /** The types that the file itself states. */
  declared?: (ChType | undefined)[];
  notes: Advice[];
  /** How many empty rows a read to the end has passed over. */
  skipped?: number;
  /** What such a read has to say of the file's last lines. */
  endNotes?: Advice[];
  /** Reads from the start. The blocks have the columns `names` first, and perhaps others after them. */
  read(names: string[]): AsyncIterable<TextBlock>;
  /** Gathers the evidence for `decide`, from a block that the survey has just taken. */
  observe?(block: TextBlock, survey: Survey): void;
  /** Decides what no single row can, such as the spelling of NULL, for all the tables of the source. */
  decide?(tables: TextTable[], context: DecisionContext): Promise<SourceDecision>;
  /** Makes a block ready for the job, and counts its readings. */
  finish?(block: TextBlock, readings: Readings): void;
}

/** A table, and what its first rows or all of them have shown. */
interface TextFile {
  request: FileRequest;
  table: TextTable;
  survey: Survey;
  complete: boolean;
  /** By the file's own names. */
  views?: CellViews;
}

/** The readings of one file, from the read that went furthest: rejects and limits read only its start again. */
interface ReadCounts {
  table: TextTable;
  rows: number;
  readings: Readings;
}

/** The files of one source. Its sampled and its surveyed forms share `reads`, so either can be asked. */
interface TextFiles extends Joiner {
  files: TextFile[];
  kinds: TargetKinds;
  reads: ReadCounts[];
}

/** One of several files, before it is decided how they all are read. */
interface UndecidedFile extends Source {
  file: TextFile;
}

/** Of a sampled file, the survey that a read made on the way, as far as it came. */
const laterSurveys = new WeakMap<TextFile, Pick<TextFile, 'survey' | 'complete'>>();

/** Types the table's columns from its first rows. */
export async function typedSource(request: FileRequest, table: TextTable): Promise<Source> {
  const file = await surveyFile({ request, table }, false);
  const source: UndecidedFile = { ...fileSource(file), file, unite: settleFiles };
  return request.several ? source : settleFiles([source], { join: ([only]) => only!, concurrency: 1 });
}

function settleFiles(sources: UndecidedFile[], joiner: Joiner): Promise<Source> {
  return settle({ ...joiner, files: sources.map(({ file }) => file), kinds: new Map(), reads: [] });
}

/** Decides how the files are read, and surveys again those that are then read another way, until none is. */
async function settle(all: TextFiles): Promise<Source> {
  const nameOf = commonNames(all.files.map(({ survey }) => survey.names));
  const context = { nameOf, kinds: all.kinds, complete: all.files.every(({ complete }) => complete) };
  const tables = all.files.map(({ table }) => table);
  const decision = (await tables[0]!.decide?.(tables, context)) ?? { tables };
  if (decision.needsAllRows) return settle(await surveyedWhole(all));
  if (decision.tables.every((table, at) => table === tables[at])) {
    assertColumns(all.files);
    return sourceOf(all, decision, context);
  }
  const files = await mapConcurrently([...all.files.entries()], all.concurrency, async ([at, file]) => {
    const table = decision.tables[at]!;
    return table === file.table ? file : surveyFile({ ...file, table }, file.complete);
  });
  return settle({ ...all, files });
}

function withLaterSurvey(file: TextFile): TextFile {
  const later = laterSurveys.get(file);
  return later && (later.complete || later.survey.rows > file.survey.rows) ? { ...file, ...later } : file;
}

function surveyedSoFar(all: TextFiles): TextFiles {
  return { ...all, files: all.files.map(withLaterSurvey) };
}

async function surveyedWhole(all: TextFiles): Promise<TextFiles> {
  const whole = async (file: TextFile): Promise<TextFile> => (file.complete ? file : surveyFile(file, true));
  return { ...all, files: await mapConcurrently(surveyedSoFar(all).files, all.concurrency, whole) };
}

async function surveyedThrough(
  views: CellViews,
  all: TextFiles,
  nameOf: DecisionContext['nameOf'],
): Promise<TextFiles> {
  const again = (file: TextFile): Promise<TextFile> => {
    const own = file.survey.names.filter((name) => views.has(nameOf(name)));
    return surveyFile({ ...file, views: new Map(own.map((name) => [name, views.get(nameOf(name))!])) }, file.complete);
  };
  return { ...all, files: await mapConcurrently(all.files, all.concurrency, again) };
}

function hasSampledEnough(survey: Survey, bytes: number): boolean {
  if (survey.rows < SAMPLE_ROWS && bytes < SAMPLE_BYTES) return false;
  const typings = typingsOf([survey]).values();
  const isForUser = ({ question }: TextTyping): boolean => !question || ['null', 'read-as'].includes(question.option);
  return bytes >= EXTENDED_SAMPLE_BYTES || typings.every(isForUser);
}

function addToSurvey(survey: Survey, block: TextBlock, { table, views }: Pick<TextFile, 'table' | 'views'>): void {
  survey.add({ ...block, vectors: block.vectors.map((cells, at) => views?.get(block.names[at]!)?.(cells) ?? cells) });
  table.observe?.(block, survey);
}

async function surveyFile(file: Omit<TextFile, 'survey' | 'complete'>, whole: boolean): Promise<TextFile> {
  const { table } = file;
  const survey = new Survey(table.names, table);
  let bytes = 0;
  for await (const block of table.read(table.names)) {
    // Asked only once there is another block, so that a file of one block is known to have been read whole.
    if (!whole && hasSampledEnough(survey, bytes)) return { ...file, survey, complete: false };
    addToSurvey(survey, block, file);
    bytes += block.origin?.bytes ?? 0;
  }
  return { ...file, survey, complete: true };
}

function fileSource(
  textFile: TextFile,
  typingOf?: (name: string) => TextTyping | undefined,
  watch?: (block: TextBlock, counts: ReadCounts) => void,
): Source {
  const { request, table, survey, complete } = textFile;
  const { file, format, compression } = request;
  const { named, dialect, sheets, visibleSheets, lines, offers, notes } = table;
  const layout = { named, dialect, sheets, visibleSheets, lines, offers };
  const columnsOf = (names: string[]): Column[] =>
    names.map((name, index) => {
      const declared = table.declared?.[index];
      const text = typingOf?.(name) ?? { inferred: 'text', json: table.json, traits: 0 };
      return { name, type: NULLABLE_STRING, text, ...(declared && { declared }) };
    });
  const columns = columnsOf(survey.names);

  /** What has been made of the rows so far is of no use then, so the sooner it is known the better. */
  function assertSampleHolds(whole: Survey, wanted: string[] | undefined): void {
    const outgrown = columns.find(
      ({ name, text }, at) => isOutgrown(text!, whole.column(at).traits) && (wanted?.includes(name) ?? true),
    );
    if (outgrown)
      throw new Error(`The later values of "${outgrown.name}" are typed or spelled otherwise than the first.`);
  }

  async function* blocks(options: ReadOptions = {}): AsyncGenerator<Block> {
    const { limit = Number.POSITIVE_INFINITY, surveying } = options;
    const counts = { table, rows: 0, readings: new Readings() };
    const whole = surveying && !complete ? new Survey(table.names, table) : undefined;
    if (whole) laterSurveys.set(textFile, { survey: whole, complete: false });
    let current = columns;
    for await (const block of table.read(survey.names)) {
      const { names, vectors, rows, origin, malformed } = block;
      counts.rows += rows;
      watch?.(block, counts);
      if (whole) addToSurvey(whole, block, textFile);
      table.finish?.(block, counts.readings);
      if (names.length > current.length) current = columnsOf(names);
      yield { columns: current, vectors, rows, origin, malformed };
      if (counts.rows >= limit) return;
      if (whole) assertSampleHolds(whole, options.columns);
    }
    if (whole) laterSurveys.set(textFile, { survey: whole, complete: true });
  }

  const stored = { format, compression, files: [{ url: file.url, bytes: file.size }], bytes: file.size };
  const { malformed, rows } = survey;
  return {
    description: { columns, ...layout, ...stored, notes, malformed, ...(complete && { rows }) },
    blocks,
  };
}

/** Without columns a source passes for empty, and one that has records is not. */
function assertColumns(files: TextFile[]): void {
  if (files.some(({ survey }) => survey.names.length > 0)) return;
  for (const { request, survey } of files) {
    const { url: file } = request.file;
    if (survey.malformed) throw SluiceError.from(survey.malformed.first);
    if (survey.rows === 0) continue;
    const hint = advice`Check the file, and ${option('records-key')}.`;
    throw new SluiceError('column_mismatch', `The records of ${file} have no keys, and so no columns.`, hint, { file });
  }
}

function endNotesOf(tables: TextTable[]): Advice[] {
  const notes = sumNotes(tables.flatMap(({ endNotes = [] }) => endNotes)) ?? [];
  const more = notes.length - MAX_END_NOTES;
  return more > 0
    ? [...notes.slice(0, MAX_END_NOTES), `Left out ${counted(more, 'more note')} on the ends of files.`]
    : notes;
}

function skippedNotes(tables: TextTable[]): Advice[] {
  const count = tables.reduce((sum, { skipped = 0 }) => sum + skipped, 0);
  if (count === 0) return endNotesOf(tables);
  return [
    ...endNotesOf(tables),
    advice`Skipped ${counted(count, 'row')} whose cells are all empty. To load such rows as NULLs, use ${option('empty-rows', 'keep')}.`,
  ];
}

/** A key from beyond the sample may be another file's column in other case, which only all the rows can tell. */
function assertNoLateCaseVariant({ names, origin }: TextBlock, { survey }: TextFile, known: Map<string, string>): void {
  const late = names.slice(survey.names.length).find((name) => (known.get(folded(name)) ?? name) !== name);
  if (late === undefined) return;
  const { file, firstRow: row } = origin!;
  const message = `${file} has "${late}" from row ${row} on, which may be the column "${known.get(folded(late))}".`;
  throw new SluiceError('ambiguous', message, 'Spell the key one way in all the files.', { file, row });
}

function sourceOf(all: TextFiles, { confirm }: SourceDecision, { nameOf, complete }: DecisionContext): Source {
  const { files, reads, kinds } = all;
  const surveys = files.map(({ survey }) => survey);
  const typings = typingsOf(surveys, nameOf, kinds);
  const known = new Map(typings.keys().map((name) => [folded(name), name]));
  const sources = files.map((file, at) =>
    fileSource(
      file,
      (name) => typings.get(nameOf(name)),
      (block, counts) => {
        if (!file.complete) confirm?.(block, at);
        if (files.length > 1) assertNoLateCaseVariant(block, file, known);
        if (reads[at]?.table !== counts.table || counts.rows >= reads[at].rows) reads[at] = counts;
      },
    ),
  );
  const named = (reading: Reading): Reading => ({ ...reading, column: nameOf(reading.column!) });
  const joined = all.join(sources);
  const skipped = complete ? skippedNotes(files.map(({ table }) => table)) : [];
  return {
    ...joined,
    description: { ...joined.description, notes: [...(joined.description.notes ?? []), ...skipped] },
    notes: () => skippedNotes(files.map(({ table }, at) => reads[at]?.table ?? table)),
    ...(!complete && { survey: async (extent) => settle(extent ? surveyedSoFar(all) : await surveyedWhole(all)) }),
    typedAs: async (views) => settle(await surveyedThrough(views, all, nameOf)),
    forTarget: (more) => settle({ ...all, kinds: new Map([...more, ...kinds]) }),
    readings: () => sumReadings(reads.flatMap(({ readings }) => readings.list().map(named))),
  };
}

/** How a result names the cells that a word stood for NULL in. */
export function spelledNull(word: string): string {
  return `spelled "${word}", read as NULL`;
}
