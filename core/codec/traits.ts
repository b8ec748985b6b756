import type { TextTyping } from '../model/column.ts';

/**
 * What a cell's spelling shows, as bits. A blank cell has none, and a column has those of all its
 * cells. Inference and the writers judge cells by the same bits, so they cannot disagree.
 */
export const Trait = {
  /** No other type reads it. */
  text: 1 << 0,
  /** A type that the user chose reads it, but inference leaves it text: `007`, `+15551234567`. */
  code: 1 << 1,
  /** As likely a code as not, unless the rest of its column says otherwise: `12E3`, `555 123`. */
  maybeCode: 1 << 2,
  boolean: 1 << 3,
  uuid: 1 << 4,

  integer: 1 << 5,
  beyondBigint: 1 << 6,
  fraction: 1 << 7,
  exponent: 1 << 8,
  beyondDouble: 1 << 9,
  nan: 1 << 10,
  infinite: 1 << 11,
  /** A number only where the decimal mark is a point: `1.5`, `1,234,567`. */
  byPoint: 1 << 12,
  /** A number only where it is a comma: `1,5`, `1.234,5`. */
  byComma: 1 << 13,
  /** `1.234.567`, which needs a decimal comma but does not prove one. */
  dotted: 1 << 14,
  /** `1.234`: a fraction or a thousand. */
  onePoint: 1 << 15,
  /** `1,234`: likewise. */
  oneComma: 1 << 16,
  /** Of a column: its file gives reason to think that the point in `1.234` may separate thousands. */
  pointMayGroup: 1 << 17,

  date: 1 << 18,
  time: 1 << 19,
  timestamp: 1 << 20,
  zoned: 1 << 21,
  dayFirst: 1 << 22,
  monthFirst: 1 << 23,
  /** `03/04/2024`. */
  eitherOrder: 1 << 24,
  /** `3:16`, which may be a time, a score or a verse. */
  shortClock: 1 << 25,

  /** A JSON object or array. */
  document: 1 << 26,
  /** A document with an escape that `jsonb` refuses, such as `\u0000`. */
  beyondJsonb: 1 << 27,
  jsonString: 1 << 28,
  /** A JSON value other than a string. */
  jsonValue: 1 << 29,
  /** A number of 16 or 17 digits, ten or more of them after the point, as programs print a double. */
  longFraction: 1 << 30,
  /** A fraction of ten digits or more with one that its double is printed without, as the zeros of a fixed scale are. */
  spareDigit: 1 << 31,
} as const;

export const NEEDS_COMMA = Trait.byComma | Trait.dotted;
export const MARKS = NEEDS_COMMA | Trait.byPoint | Trait.onePoint | Trait.oneComma;
export const ORDERS = Trait.dayFirst | Trait.monthFirst | Trait.eitherOrder;
export const SPECIALS = Trait.nan | Trait.infinite;
/** Traits that say where a cell came from, and so rule out no type. */
export const ORIGIN_TRAITS = Trait.jsonString | Trait.jsonValue | Trait.pointMayGroup;

const FRACTIONS = Trait.fraction | Trait.longFraction | Trait.spareDigit;
const REAL = Trait.integer | FRACTIONS | Trait.exponent | Trait.maybeCode | SPECIALS | MARKS;

/** The traits that each inferred type admits, by its name in `pg_type`. */
const ADMITTED = new Map<string, number>(
  Object.entries({
    bool: Trait.boolean,
    uuid: Trait.uuid,
    int8: Trait.integer | Trait.beyondDouble | MARKS,
    float8: REAL,
    numeric: REAL | Trait.beyondBigint | Trait.beyondDouble,
    date: Trait.date | Trait.infinite | ORDERS,
    timestamp: Trait.date | Trait.timestamp | Trait.infinite | ORDERS,
    timestamptz: Trait.zoned | Trait.infinite | ORDERS,
    time: Trait.time | Trait.shortClock,
  }),
);

/** How a column spells dates and numbers. */
export type Spelling = Pick<TextTyping, 'dateOrder' | 'decimalMark' | 'traits'>;

/** The only traits of a column that a codec may go by. The others have had their say once its type is chosen. */
const SPELLING_TRAITS = ORIGIN_TRAITS | NEEDS_COMMA | Trait.byPoint | Trait.dayFirst | Trait.monthFirst;

/** Without what has no bearing on the values that are read by it. */
export function decisiveTyping({
  question: _question,
  offer: _offer,
  reason: _reason,
  ...typing
}: TextTyping): TextTyping {
  const { traits = 0, written } = typing;
  return { ...typing, traits: traits & SPELLING_TRAITS, written: written && decisiveTyping(written) };
}

/**
 * The typing for a target whose decimals have one scale. Printed doubles have a longer fraction the smaller they are, so
 * they suit no such scale, and any of them may have an exponent.
 */
export function preferringDoubles(typing: TextTyping): TextTyping {
  const { inferred, fixed, traits = 0 } = typing;
  const areDoubles = (traits & (Trait.longFraction | Trait.spareDigit | Trait.beyondDouble)) === Trait.longFraction;
  return inferred === 'numeric' && !fixed && areDoubles ? { ...typing, inferred: 'double precision' } : typing;
}

/** The traits that the cells of an inferred column may have. Undefined for a type that inference never picks. */
export function admittedTraits(typeName: string, { dateOrder, decimalMark }: Spelling): number | undefined {
  const admitted = ADMITTED.get(typeName);
  if (admitted === undefined) return undefined;
  const fraction = decimalMark === ',' ? Trait.oneComma : Trait.onePoint;
  return (admitted | ORIGIN_TRAITS) & ~(typeName === 'int8' ? fraction : 0) & ~(dateOrder ? 0 : ORDERS);
}

/** The traits of cells that contradict the column's spelling, or that it leaves with two meanings. */
export function unsettledTraits({ dateOrder, decimalMark, traits = 0 }: Spelling): number {
  const open = traits & Trait.dayFirst && traits & Trait.monthFirst ? ORDERS : Trait.eitherOrder;
  const orders = { dmy: Trait.monthFirst, mdy: Trait.dayFirst, ymd: ORDERS, open };
  const mayGroup = traits & (Trait.pointMayGroup | NEEDS_COMMA) ? Trait.onePoint : 0;
  const marks = { '.': NEEDS_COMMA, ',': Trait.byPoint, open: NEEDS_COMMA | Trait.oneComma | mayGroup };
  return orders[dateOrder ?? 'open'] | marks[decimalMark ?? 'open'];
}
