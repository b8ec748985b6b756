/** A source with the readings that the user has named for its columns. */

import { type Block, type MalformedRow, selectRows, sliceRows } from '../../codec/block.ts';
import { locateFault } from '../../codec/column-encoder.ts';
import { valueSpeller } from '../../codec/preview.ts';
import { ReadingCounter, Readings } from '../../codec/readings.ts';
import type { ValueFault } from '../../codec/rules.ts';
import { MISSING_VALUE } from '../../codec/validator.ts';
import type { Vector } from '../../codec/vector.ts';
import { listNames, spelledAsIn } from '../../mapping/names.ts';
import type { TargetKind } from '../../mapping/target-kinds.ts';
import { advice, asSentence, joinAdvice, option } from '../../model/advice.ts';
import { memoized } from '../../model/cached.ts';
import type { ChField } from '../../model/ch-type.ts';
import type { Column } from '../../model/column.ts';
import { type ErrorReport, type Fix, reportOf, SluiceError } from '../../model/errors.ts';
import type { ReadingTrial, SourceDescription } from '../../model/inspection.ts';
import { readingFix, usesOfFix } from '../../model/option-spelling.ts';
import {
  type ColumnReading,
  type NamedReading,
  parseReading,
  READING_NAMES,
  READINGS,
  spellReading,
} from '../../model/read-as.ts';
import { sumReadings } from '../../model/result.ts';
import type { Source } from '../source.ts';
import { fileColumnOf } from '../structure.ts';
import { badReading, readColumn, type VectorReader } from './column.ts';

/** By the source's name for each column. */
type Chosen = Map<string, NamedReading[]>;

/** Of the read that went furthest, whichever form of the source it was of: rejects and limits read only the start again. */
interface Tally {
  rows: number;
  readings: Readings;
}

const SAMPLE_ROWS = 1000;

const prepares = ({ name }: NamedReading): boolean => READINGS[name].prepares === true;

function inOrder(column: string, texts: string[]): NamedReading[] {
  const readings = [...new Set(texts)].map((text) => parseReading(text)!);
  const final = readings.filter((reading) => !prepares(reading)).map(spellReading);
  if (final.length > 1) throw badReading(column, `it cannot be read both as ${final[0]} and as ${final[1]}`);
  return readings.sort((a, b) => READING_NAMES.indexOf(a.name) - READING_NAMES.indexOf(b.name));
}

/** A column is named as the structure or the file names it. */
function choose(entries: ColumnReading[], description: SourceDescription, fields?: ChField[]): Chosen {
  const nameOf = ({ column }: ColumnReading): string =>
    (fields && fileColumnOf(column, fields, description)) ?? spelledAsIn(description.columns, [column])[0]!;
  const textsOf = (own: ColumnReading[]): string[] => own.map(({ reading }) => reading);
  return new Map([...Map.groupBy(entries, nameOf)].map(([name, own]) => [name, inOrder(name, textsOf(own))]));
}

function reportOfFault(fault: ValueFault, block: Block, index: number, row: number): ErrorReport {
  const { name } = block.columns[index]!;
  const { message, details } = locateFault(fault, name, block, index, row);
  const { value = '' } = details;
  const isMissing = fault.code !== 'ambiguous' && MISSING_VALUE.test(value.trim());
  const fixes: Fix[] = [...(fault.fix ? [fault.fix] : []), ...(isMissing ? [readingFix(name, [`null:${value}`])] : [])];
  const uses = fixes.flatMap(usesOfFix).map((use) => ({ parts: [use] }));
  const remedies = [
    uses.length > 0
      ? advice`use ${joinAdvice(uses, ' or ')}`
      : advice`correct the value, or change ${option('read-as')}`,
    ...(fault.code === 'ambiguous' ? [] : [advice`set such rows aside with ${option('rejects')}`]),
  ];
  return { code: fault.code, message, hint: asSentence(joinAdvice(remedies, ', or ')), details: { ...details, fixes } };
}

/** A row with a value that does not fit its reading becomes a malformed one. */
function readBlock(block: Block, columns: Column[], readers: (VectorReader | undefined)[]): Block {
  const faults = new Map<number, ErrorReport>();
  const vectors = block.vectors.map(
    (vector, index) =>
      readers[index]?.(vector, (fault, row) => {
        if (!faults.has(row) || fault.code === 'ambiguous') faults.set(row, reportOfFault(fault, block, index, row));
      }) ?? vector,
  );
  if (faults.size === 0) return { ...block, columns, vectors };
  const unfit = [...faults].map(
    ([row, error]): MalformedRow => ({ error, text: error.details!.value!, cells: sliceRows(block, row, row + 1) }),
  );
  const rowOf = ({ error }: MalformedRow): number => error.details?.row ?? 0;
  const malformed = [...(block.malformed ?? []), ...unfit].sort((a, b) => rowOf(a) - rowOf(b));
  const kept = Array.from({ length: block.rows }, (_, row) => row).filter((row) => !faults.has(row));
  return { ...selectRows({ ...block, columns, vectors }, kept), malformed };
}

function sourceOf(source: Source, chosen: Chosen, tally: Tally): Source {
  const { description, survey, forTarget } = source;
  const planned = (column: Column): ReturnType<typeof readColumn> | undefined =>
    chosen.has(column.name) ? readColumn(column, chosen.get(column.name)!) : undefined;
  const columnsOf = memoized((given: Column[]) => given.map((column) => planned(column)?.column ?? column));
  return {
    ...source,
    description: { ...description, columns: columnsOf(description.columns) },
    // The engine and a lake's manifests know the values only as they are written.
    views: undefined,
    parts: undefined,
    // A row that a reading refuses is not among the rows.
    seeks: false,
    survey: survey && (async (extent) => sourceOf(await survey(extent), chosen, tally)),
    forTarget: forTarget && (async (kinds) => sourceOf(await forTarget(kinds), chosen, tally)),
    readings: () => sumReadings(source.readings?.(), tally.readings.list()),
    async *blocks(options) {
      const own: Tally = { rows: 0, readings: new Readings() };
      const readersOf = memoized((given: Column[]) =>
        given.map((column) => planned(column)?.start(own.readings.of(column.name))),
      );
      for await (const given of source.blocks(options)) {
        const block = readBlock(given, columnsOf(given.columns), readersOf(given.columns));
        // What a sample leaves open, all the rows may settle.
        const question = survey && block.malformed?.find(({ error }) => error.code === 'ambiguous');
        if (question) throw SluiceError.from(question.error);
        own.rows += given.rows;
        if (own.rows >= tally.rows) Object.assign(tally, own);
        yield block;
      }
    },
  };
}

/** The source with its types and spellings inferred from what the readings that only prepare the text leave of it. */
async function retyped(source: Source, chosen: Chosen): Promise<Source> {
  const views = new Map<string, (vector: Vector) => Vector>();
  const kinds = new Map<string, TargetKind>();
  for (const column of source.description.columns.filter(({ name }) => chosen.has(name))) {
    const readings = chosen.get(column.name)!;
    const { text } = readColumn(column, readings).column;
    if (text?.fixed) kinds.set(column.name, text.inferred === 'text' ? 'text' : 'typed');
    if (!readings.some(prepares)) continue;
    const read = readColumn(column, readings.filter(prepares)).start(new ReadingCounter());
    views.set(column.name, (vector) => read(vector, () => {}));
  }
  const seen = (views.size > 0 && (await source.typedAs?.(views))) || source;
  return (kinds.size > 0 && (await seen.forTarget?.(kinds))) || seen;
}

/** So that a preview can say which of the first rows it does not show. */
async function firstUnfit(source: Source, columns: string[]): Promise<SourceDescription['malformed']> {
  for await (const { malformed = [] } of source.blocks({ columns, limit: SAMPLE_ROWS })) {
    const unfit = malformed.filter(({ cells }) => cells);
    return unfit[0] && { count: unfit.length, first: unfit[0].error };
  }
  return undefined;
}

/** `fields` are those of the user's structure, which is applied afterwards. */
export async function withReadings(given: Source, entries: ColumnReading[], fields?: ChField[]): Promise<Source> {
  const { description, survey } = given;
  const names = description.columns.map(({ name }) => name);
  if (names.length === 0) return given;
  const chosen = choose(entries, description, fields);
  const unknown = [...chosen.keys()].find((name) => !names.includes(name));
  if (unknown !== undefined) {
    // A JSON key may first appear after the sample.
    if (survey && description.columns[0]!.text?.json) return withReadings(await survey(), entries, fields);
    const hint = advice`Correct ${option('read-as')}. The columns are ${listNames(names)}.`;
    throw new SluiceError('column_mismatch', `The source has no column "${unknown}" to read.`, hint, {
      column: unknown,
    });
  }
  const typed = await retyped(given, chosen);
  const look = sourceOf({ ...typed, survey: undefined }, chosen, { rows: 0, readings: new Readings() });
  const [unfit, known] = [await firstUnfit(look, [...chosen.keys()]), typed.description.malformed];
  const malformed = unfit && known ? { ...known, count: known.count + unfit.count } : (known ?? unfit);
  const described = { ...typed, description: { ...description, ...typed.description, malformed } };
  return sourceOf(described, chosen, { rows: 0, readings: new Readings() });
}

const TRIED_ROWS = 200;
const SHOWN_BYTES = 60;

function tryOn(block: Block, index: number, texts: string[]): ReadingTrial {
  const given = block.columns[index]!;
  const { column, start } = readColumn(given, inOrder(given.name, texts));
  const faults = new Map<number, string>();
  const vector = start(new ReadingCounter())(block.vectors[index]!, ({ problem }, row) => faults.set(row, problem));
  const [before, after] = [valueSpeller(given.type, SHOWN_BYTES), valueSpeller(column.type, SHOWN_BYTES)];
  const values = Array.from({ length: block.rows }, (_, row) => ({
    written: before(block.vectors[index]!, row),
    read: after(vector, row),
  }));
  const [row, problem] = [...faults][0] ?? [];
  const sample = values.find(({ written, read }, at) => written !== read && !faults.has(at));
  return { sample, ...(problem && { problem: `${JSON.stringify(values[row!]!.written)} ${problem}` }) };
}

/** What each list of readings would make of a column's first values. `source` has no readings for it. */
export async function tryReadings(source: Source, column: string, lists: string[][]): Promise<ReadingTrial[]> {
  for await (const block of source.blocks({ columns: [column], limit: TRIED_ROWS })) {
    const index = block.columns.findIndex(({ name }) => name === column);
    if (index < 0 || block.rows === 0) continue;
    const first = sliceRows(block, 0, Math.min(block.rows, TRIED_ROWS));
    return lists.map((texts) => {
      try {
        return tryOn(first, index, texts);
      } catch (error) {
        if (!(error instanceof SluiceError)) throw error;
        return { problem: reportOf(error).message.replace(/^Column ".*?": |\.$/gs, ''), refused: true };
      }
    });
  }
  return lists.map(() => ({}));
}
