/** Any source with the columns of a file or a ClickHouse table. */

import { isDeepStrictEqual } from 'node:util';
import type { Block } from '../codec/block.ts';
import { blockConverter, type ColumnConversion, ConversionCounts } from '../codec/convert-blocks.ts';
import { fileTextType } from '../codec/text/file-text.ts';
import { decisiveTyping, preferringDoubles, Trait } from '../codec/traits.ts';
import { DecimalMeasures, surveyed, type TypingOptions, typedColumns } from '../formats/column-types.ts';
import type { ConvertedSource, ReadOptions, Source } from '../formats/source.ts';
import { withNullability } from '../mapping/column-choices.ts';
import { planConversion, type TargetLayout } from '../mapping/conversion.ts';
import { isWrittenBare, markedType, toEngineType } from '../mapping/engine-types.ts';
import { decimalFor, USUAL_DIGITS } from '../mapping/export/types.ts';
import { nearestIcebergType } from '../mapping/iceberg-types.ts';
import { reviewConversion } from '../mapping/review.ts';
import { type Advice, advice } from '../model/advice.ts';
import { chFamily, holdsBytes } from '../model/ch-family.ts';
import { mapDeep, mapParts, partsOf } from '../model/ch-nesting.ts';
import { type ChType, nullable } from '../model/ch-type.ts';
import { parseChType, printChType } from '../model/ch-type-text.ts';
import type { Column } from '../model/column.ts';
import type { TaskContext } from '../model/context.ts';
import { type ErrorReport, SluiceError } from '../model/errors.ts';
import { type FormatTraits, hasWholeCalendar, traitsOf } from '../model/formats.ts';
import type { SourceDescription } from '../model/inspection.ts';
import { replacingNulls } from '../model/option-spelling.ts';
import { currentOrigin, unpaddedType } from '../model/pg-origin.ts';
import { parsedOnThreads } from './conversion-threads.ts';

function holdsInterval({ unit }: ChType & { kind: 'Interval' }, traits: FormatTraits): boolean {
  return traits.intervals || (traits.durations && /second$/i.test(unit));
}

/** An interval that the user asked for is its count of units in a format that lacks the type, as on export. */
function writtenType(type: ChType, traits: FormatTraits): ChType {
  const count: ChType = { kind: 'Int', bits: 64, signed: true };
  const asCount = (part: ChType): ChType => (part.kind === 'Interval' && !holdsInterval(part, traits) ? count : part);
  return mapDeep(fileTextType(type, traits), asCount);
}

/** Text stands in for a type that the format would refuse or change. From JSON to JSON, `7` and `"7"` stay apart. */
function storableType({ type, text }: Column, traits: FormatTraits): ChType {
  if (traits.embedsJson && (text?.traits ?? 0) & Trait.jsonValue) return nullable({ kind: 'String', meaning: 'json' });
  const dates = hasWholeCalendar(traits);
  const held: Record<string, boolean> = { time: traits.times, uuid: traits.uuids, date: dates, timestamp: dates };
  const holds = (part: ChType): boolean => {
    // No format that Sluice writes has a type for Arrow's intervals of several signed parts.
    if (part.kind === 'FixedString' && part.meaning === 'interval')
      return part.length === 12 && Boolean(traits.packedIntervals);
    return part.kind === 'Interval' ? holdsInterval(part, traits) : (held[chFamily(part)] ?? true);
  };
  const marked = (part: ChType): ChType => (isWrittenBare(part, traits) ? markedType(part) : part);
  const storable = mapDeep(type, (part) => (holds(part) ? marked(part) : { kind: 'String' }));
  return traits.icebergTypes ? nearestIcebergType(storable) : storable;
}

/** Decimals without a scale of their own get the type that a plain `numeric` does, so that the files of several runs agree. */
function decimalPicker(traits: FormatTraits, notes: string[]): TypingOptions['decimalType'] {
  if (traits.tightDecimals || traits.spellsNumbers || traits.decimalDigits === 0) return undefined;
  return ({ whole, scale }, column) => {
    const usual = decimalFor(whole, scale, USUAL_DIGITS);
    const type = (usual ?? decimalFor(whole, scale, traits.decimalDigits))?.type ?? { kind: 'String' };
    const reason = usual
      ? usual.reason
      : `The values need more than ${USUAL_DIGITS} digits, or one is NaN or infinite.`;
    if (reason) notes.push(`"${column}" is written as ${printChType(type)}. ${reason}`);
    return type;
  };
}

function withDoubles(description: SourceDescription): SourceDescription {
  const typed = (column: Column): Column =>
    column.text ? { ...column, text: preferringDoubles(column.text) } : column;
  return { ...description, columns: description.columns.map(typed) };
}

/** What a reading gives has not been surveyed. */
function mayExceedDouble({ text }: Column): boolean {
  return Boolean(text?.fixed || (text?.traits ?? 0) & Trait.beyondDouble);
}

/** As a new table declares it. ClickHouse has no NULL list, so such a value stops the job. */
function newTableType(type: ChType): ChType {
  return parseChType(printChType(toEngineType(type)));
}

/** A table's strings hold any bytes, so where the source has bytes they need not be text. */
function takingBytes(type: ChType, source: ChType | undefined): ChType {
  if (!source) return type;
  if ('inner' in type) return { ...type, inner: takingBytes(type.inner, source) };
  if (type.kind === 'String' || type.kind === 'FixedString')
    return holdsBytes(source) ? { ...type, meaning: 'binary' } : type;
  const parts = type.kind === 'Map' ? partsOf(source).flatMap(partsOf) : partsOf(source);
  return mapParts(type, (part, at) => takingBytes(part, parts[at]));
}

/** A ClickHouse table is filled from a stage, which cannot tell a value that a record lacks from NULL. */
function* lostDefaults(block: Block, defaulted: { source: Column; name: string }[]): Generator<ErrorReport> {
  const { columns, vectors, rows, origin } = block;
  for (const { source, name: column } of defaulted) {
    const vector = vectors[columns.findIndex(({ name }) => name === source.name)];
    for (let at = 0; at < rows; at++) {
      if (vector && !vector.absent?.[at]) continue;
      const row = origin?.rowNumbers?.[at] ?? (origin?.firstRow ?? 1) + at;
      yield {
        code: 'unsupported',
        message: `Some rows of ${origin?.file ?? 'the source'} lack "${column}", and a load into ClickHouse cannot give them its default.`,
        hint: advice`Give them a value with ${replacingNulls(column)}.`,
        details: { file: origin?.file, row, column },
      };
    }
  }
}

/** How a source's columns become those of a layout. */
interface Conversion extends Pick<ConvertedSource, 'review'> {
  conversions: ColumnConversion[];
  columns: Column[];
  /** Those that have a default in the target. */
  defaulted: { source: Column; name: string }[];
  notes: Advice[];
  /** For the decimals whose types follow from their values. */
  startMeasures(): DecimalMeasures;
}

/** Typed columns keep their types, text gets the type that its values show, and the job's choices override both. */
async function conversionOf(source: Source, layout: TargetLayout, known?: TypingOptions): Promise<Conversion> {
  const { format, mapping, tightDecimals, table } = layout;
  const traits = traitsOf(format, tightDecimals);
  const notes: string[] = [];
  const decimalType = decimalPicker(traits, notes);
  const plan = planConversion(decimalType ? withDoubles(source.description) : source.description, layout);
  if (plan.problems[0]) throw SluiceError.from(plan.problems[0]);
  const included = plan.columns.filter(({ include }) => include).sort((a, b) => a.position - b.position);

  const open = included.filter(({ asked }) => !asked).map((column) => column.source);
  const typing = { ...known, mapping, decimalType };
  const typed = (await typedColumns(source, open, typing)).values();
  const conversions = included.map((column): ColumnConversion => {
    const { source: from, name, asked, nullable, allowRounding, inherits } = column;
    const type = asked ?? withNullability(storableType(typed.next().value!, traits), nullable);
    return {
      from,
      to: { name, type: table ? takingBytes(table.existing ? type : newTableType(type), from.type) : type },
      // The source's own structure has accepted whatever its types round.
      allowLoss: allowRounding || (from.declared !== undefined && !asked),
      inherits,
      keepsDigits: inherits && mayExceedDouble(from),
      format: asked && traits,
      // A text file's strings are meant as text, even in a format that would take any bytes.
      writtenIn: table ? undefined : from.text ? { ...traits, rawStrings: undefined } : traits,
    };
  });
  const columns = conversions.map(({ from, to, format: isAsked }) => ({
    name: to.name,
    type: writtenType(
      traits.spellsNumbers && !isAsked ? unpaddedType({ ...to, pgOrigin: currentOrigin(from) }) : to.type,
      traits,
    ),
    pgOrigin: currentOrigin(from),
    ...(from.text?.inferred === 'numeric' && from.text.decimalMark !== ',' && { numerals: true }),
  }));
  const written = new Map(columns.map(({ name, type }) => [name, type]));
  return {
    conversions,
    columns,
    defaulted: included.filter(({ target }) => target?.hasDefault),
    notes: [...(source.description.notes ?? []), ...notes],
    review: { columns: plan.columns.map((column) => reviewConversion(column, written.get(column.name))) },
    startMeasures: () => DecimalMeasures.of(open, typing),
  };
}

/** It reports only its own losses and readings, and not those of `source`. */
function converted(
  source: Source,
  conversion: Conversion,
  { mapping }: TargetLayout,
  context: TaskContext,
): ConvertedSource & { measuring(measures: DecimalMeasures): AsyncIterable<Block> } {
  const { conversions, columns, defaulted, notes, review } = conversion;
  const counts = new ConversionCounts();
  const read = (): AsyncIterable<Block> => source.blocks({ columns: conversions.map(({ from }) => from.name) });
  async function* blocks(measures?: DecimalMeasures): AsyncGenerator<Block> {
    const { convert } = blockConverter(conversions, { ...mapping, counts });
    for await (const [block, parsed] of parsedOnThreads(read(), { conversions, mapping, counts, measures }, context)) {
      if (block.malformed?.[0]) throw SluiceError.from(block.malformed[0].error);
      for (const report of lostDefaults(block, defaulted)) throw SluiceError.from(report);
      yield { ...convert(block, parsed), columns };
    }
  }
  return {
    description: { ...source.description, columns, notes },
    review,
    inputChanges: () => counts.changes(),
    readings: () => counts.readings(),
    blocks: () => blocks(),
    measuring: blocks,
    async check(onFault) {
      const { check } = blockConverter(conversions, mapping);
      let rows = 0;
      for await (const block of read()) {
        for (const { error } of block.malformed ?? []) onFault(error);
        check(block, onFault);
        for (const report of lostDefaults(block, defaulted)) onFault(report);
        rows += block.rows;
      }
      return rows;
    },
  };
}

/** Reads a text source through first, so that its types hold all of its values. */
export async function convertSource(
  given: Source,
  layout: TargetLayout,
  context: TaskContext,
): Promise<ConvertedSource> {
  const source = await surveyed(given);
  return converted(source, await conversionOf(source, layout), layout, context);
}

/** All that bears on what a conversion gives. */
function decisionsOf({ description }: Source, { conversions, review }: Conversion): unknown {
  const decisive = conversions.map(({ from, ...rest }) => ({
    ...rest,
    from: { ...from, text: from.text && decisiveTyping(from.text) },
  }));
  return [description.dialect, decisive, review];
}

/** Where later rows have refuted three, as ever smaller numbers do to a decimal's scale, they will refute more. */
const MOST_GUESSES = 3;

/**
 * Converts a text source by the types of its sample, and surveys it in the same read. That read ends well only if it has
 * given just what `convertSource` would. All that a failed one has seen is the sample of the next guess.
 */
export class SampledConversion {
  /** The last row has borne the guess out. */
  isConfirmed = false;
  /** With the largest sample so far. */
  sampled: Source;
  private readonly guesses: unknown[] = [];
  /** Of the last read. */
  private rows = 0;
  /** Of all the reads. */
  private bytes = 0;
  private readonly layout: TargetLayout;
  private readonly context: TaskContext;

  constructor(sampled: Source, layout: TargetLayout, context: TaskContext) {
    this.sampled = sampled;
    this.layout = layout;
    this.context = context;
  }

  /** Undefined once there is no new guess, or they have cost as much as a whole read. */
  async nextGuess(): Promise<ConvertedSource | undefined> {
    const { guesses, layout } = this;
    if (guesses.length === MOST_GUESSES || this.bytes > (this.sampled.description.bytes ?? Number.POSITIVE_INFINITY))
      return undefined;
    if (guesses.length > 0) this.sampled = { ...(await this.sampled.survey!('soFar')), close: this.sampled.close };
    if (!this.sampled.survey) return undefined;
    const guess = await conversionOf(this.sampled, layout, { sampled: true, sampleRows: this.rows });
    guesses.push(decisionsOf(this.sampled, guess));
    return isDeepStrictEqual(guesses.at(-2), guesses.at(-1)) ? undefined : this.convertBy(guess);
  }

  private async *surveying(options?: ReadOptions): AsyncGenerator<Block> {
    this.rows = 0;
    for await (const block of this.sampled.blocks({ ...options, surveying: true })) {
      this.rows += block.rows;
      this.bytes += block.origin?.bytes ?? 0;
      yield block;
    }
  }

  private convertBy(guess: Conversion): ConvertedSource {
    const cells: Source['blocks'] = (options) =>
      this.isConfirmed ? this.sampled.blocks(options) : this.surveying(options);
    const source = converted({ ...this.sampled, blocks: cells }, guess, this.layout, this.context);
    return { ...source, blocks: () => (this.isConfirmed ? source.blocks() : this.confirming(source, guess)) };
  }

  private async *confirming(source: ReturnType<typeof converted>, guess: Conversion): AsyncGenerator<Block> {
    const measured = guess.startMeasures();
    yield* source.measuring(measured);
    const whole = await surveyed(this.sampled);
    const known = await conversionOf(whole, this.layout, { measured });
    if (!isDeepStrictEqual(this.guesses.at(-1), decisionsOf(whole, known)))
      throw new Error('The later rows are typed or spelled otherwise than the first.');
    source.description.notes = known.notes;
    this.sampled = whole;
    this.isConfirmed = true;
  }
}
