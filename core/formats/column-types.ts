/** The ClickHouse types of a source's columns, which a text file does not state. */

import { type Block, selectRows } from '../codec/block.ts';
import type { EncodeContext } from '../codec/cell-writer.ts';
import { cellEncoder, vectorConverter } from '../codec/convert.ts';
import { conversionContext, convertColumn } from '../codec/convert-blocks.ts';
import { digitsIn, NUMERIC_SIGN } from '../codec/number/numeric.ts';
import { findRepeats } from '../codec/number/repeats.ts';
import { Loss } from '../codec/rules.ts';
import { Trait } from '../codec/traits.ts';
import type { Vector } from '../codec/vector.ts';
import { documentedChType } from '../mapping/pg-to-ch.ts';
import { parsePgType } from '../mapping/pg-types.ts';
import { timestampType } from '../model/ch-family.ts';
import { mapDeep, partsOf } from '../model/ch-nesting.ts';
import { bareType, type ChType, nullable } from '../model/ch-type.ts';
import type { Column } from '../model/column.ts';
import type { MappingSpec } from '../model/job-spec.ts';
import type { Source } from './source.ts';

export interface TypingOptions {
  mapping?: MappingSpec;
  /** For previews: types come from the first rows. Otherwise the whole source is read for them first. */
  sampled?: boolean;
  /** With `sampled`: how many rows are the first, where they are to be more than usual. */
  sampleRows?: number;
  /** What has been measured in all the rows already. */
  measured?: DecimalMeasures;
  /** Picks the type of decimals whose scale follows their values, in place of the tightest. */
  decimalType?(digits: Digits, column: string): ChType;
}

const SAMPLE_ROWS = 10_000;
const NUMERIC = parsePgType('numeric');
const STRING: ChType = { kind: 'String' };
/** Other readers keep the first. The engine has no more than the second. */
const DECIMAL_SIZES = [38, 76];

/** The most digits seen before and after the point. */
interface Digits {
  whole: number;
  scale: number;
}

function measureCells({ length, nulls, view, starts }: Vector, digits: Digits): void {
  for (let row = 0; row < length; row++) {
    if (nulls?.[row]) continue;
    const at = starts[row]!;
    if (view.getUint16(at + 4) > NUMERIC_SIGN.minus) digits.whole = Number.POSITIVE_INFINITY;
    if (view.getInt16(at) > 0)
      digits.whole = Math.max(digits.whole, view.getInt16(at + 2) * 4 + digitsIn(view.getInt16(at + 8)));
    digits.scale = Math.max(digits.scale, view.getInt16(at + 6));
  }
}

function measureDecimals(vector: Vector, type: ChType, context: EncodeContext, digits: Digits): void {
  if (bareType(type).kind === 'Decimal') measureCells(cellEncoder(type, NUMERIC, context)!(vector), digits);
  for (const [at, part] of partsOf(type).entries()) measureDecimals(vector.children[at]!, part, context, digits);
}

/** One column of text, in the rows that may have more digits than those before them. */
function withoutRepeats(block: Block, index: number): Block {
  const [column, vector] = [block.columns[index]!, block.vectors[index]!];
  const repeats = findRepeats(vector);
  const rows: number[] = [];
  for (let row = 0; row < repeats.length; row++) if (repeats[row] === 0 && !vector.isNull(row)) rows.push(row);
  return selectRows({ ...block, columns: [column], vectors: [vector] }, rows);
}

/** A Decimal has one scale for all of its values, which a text file does not state. */
export class DecimalMeasures {
  /** By column, of those that need measuring. */
  readonly digits: Map<string, Digits>;
  private readonly mapping: MappingSpec | undefined;

  constructor(names: string[], mapping: MappingSpec | undefined) {
    this.digits = new Map(names.map((name) => [name, { whole: 0, scale: 0 }]));
    this.mapping = mapping;
  }

  static of(columns: Column[], { mapping, decimalType }: TypingOptions): DecimalMeasures {
    const unscaled = columns.filter(
      ({ text, declared, measuredScale }) =>
        (text?.inferred === 'numeric' && !declared) || (measuredScale && decimalType),
    );
    return new DecimalMeasures(
      unscaled.map(({ name }) => name),
      mapping,
    );
  }

  /** Adds what other rows of the same columns have shown. */
  merge(others: DecimalMeasures['digits']): void {
    for (const [name, digits] of this.digits) {
      const { whole, scale } = others.get(name)!;
      Object.assign(digits, { whole: Math.max(digits.whole, whole), scale: Math.max(digits.scale, scale) });
    }
  }

  add(block: Block): void {
    for (const [index, column] of block.columns.entries()) {
      const digits = this.digits.get(column.name);
      if (!digits) continue;
      // The conversion itself refuses a loss, once it knows whether the user has accepted it.
      const context = { ...conversionContext(column, this.mapping), loss: new Loss(true) };
      const encode = !column.measuredScale && cellEncoder(column.type, NUMERIC, context);
      if (encode) measureCells(convertColumn(withoutRepeats(block, index), 0, encode), digits);
      else measureDecimals(block.vectors[index]!, column.type, context, digits);
    }
  }
}

async function measure(source: Source, columns: Column[], options: TypingOptions): Promise<DecimalMeasures> {
  const measures = DecimalMeasures.of(columns, options);
  const names = [...measures.digits.keys()];
  if (names.length === 0) return measures;
  const limit = options.sampled ? Math.max(SAMPLE_ROWS, options.sampleRows ?? 0) : undefined;
  let rows = 0;
  for await (const block of source.blocks({ columns: names, limit })) {
    measures.add(block);
    rows += block.rows;
    if (limit && rows >= limit) break;
  }
  return measures;
}

/** What no ClickHouse type holds, such as a NaN among decimals or an infinite date, stays text. */
function inferredType(inferred: string, traits: number, digits: Digits | undefined): ChType {
  if (digits) {
    const precision = DECIMAL_SIZES.find((size) => size >= digits.whole + digits.scale);
    return precision ? { kind: 'Decimal', precision, scale: digits.scale } : STRING;
  }
  const pgType = parsePgType(inferred);
  const type = documentedChType(pgType);
  if (traits & Trait.infinite && type.kind.startsWith('Date')) return STRING;
  if (pgType.sql.startsWith('json')) return { ...type, meaning: 'json' };
  return pgType.sql === 'timestamp without time zone' ? timestampType(6, false) : type;
}

/** The columns with the types that their typing or the user's structure gives them. */
export async function typedColumns(source: Source, columns: Column[], options: TypingOptions): Promise<Column[]> {
  const measured = options.measured ?? (await measure(source, columns, options));
  return columns.map((column) => {
    const { name, text, declared, reason } = column;
    const digits = measured.digits.get(name);
    const picked = digits && options.decimalType?.(digits, name);
    const ofText = text && nullable(picked ?? inferredType(text.inferred, text.traits ?? 0, digits));
    const rescaled = picked && mapDeep(column.type, (part) => (part.kind === 'Decimal' ? picked : part));
    const wanted = declared ?? ofText ?? rescaled;
    const measuredScale = column.measuredScale ?? (digits && true);
    const type = wanted && vectorConverter(column.type, wanted, conversionContext(column)) ? wanted : column.type;
    // A JSON file's strings must not be taken for documents later.
    return {
      name,
      type,
      reason,
      measuredScale,
      text: !declared && text?.json && text.inferred === 'text' ? text : undefined,
    };
  });
}

/** The source as it is once all of it has been read, unless a sample will do. */
export async function surveyed(source: Source, { sampled }: TypingOptions = {}): Promise<Source> {
  if (sampled || !source.survey) return source;
  return { ...(await source.survey()), survey: undefined, close: source.close };
}
