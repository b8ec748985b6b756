/**
 * What a cell's spelling shows, as bits. A blank cell has none, and a column has those of all its
 * cells. Inference and the writers judge cells by the same bits, so they cannot disagree.
 */
export const Trait = {
  /** No other type reads it. */
  text: 1 << 0,
  /** A type that the user chose reads it, but inference leaves it text: `007`, `+15551234567`. */
  code: 1 << 1,
  /** As likely a code as not, unless the rest of its column says otherwise: `12E3`, `555 123`, `3:16`. */
  doubtful: 1 << 2,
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
  /** Of a column: its file gives reason not to assume that `1.234` is a fraction. */
  pointInDoubt: 1 << 17,

  date: 1 << 18,
  time: 1 << 19,
  timestamp: 1 << 20,
  zoned: 1 << 21,
  dayFirst: 1 << 22,
  monthFirst: 1 << 23,
  /** `03/04/2024`. */
  eitherOrder: 1 << 24,

  /** A JSON object or array. */
  document: 1 << 25,
  /** A document with an escape that `jsonb` refuses, such as `\u0000`. */
  beyondJsonb: 1 << 26,
  jsonString: 1 << 27,
  /** A JSON value other than a string. */
  jsonValue: 1 << 28,
} as const;

export const MARKS = Trait.byPoint | Trait.byComma | Trait.dotted | Trait.onePoint | Trait.oneComma;
const REAL = Trait.integer | Trait.fraction | Trait.exponent | Trait.nan | Trait.infinite | Trait.doubtful | MARKS;
const DAY = Trait.date | Trait.dayFirst | Trait.monthFirst | Trait.eitherOrder | Trait.infinite;

/** Traits that say where a cell came from, and so rule out no type. */
export const CIRCUMSTANCES = Trait.jsonString | Trait.jsonValue | Trait.pointInDoubt;

/** The traits that each inferred type admits, by its name in `pg_type`. */
export const ADMITTED = {
  bool: Trait.boolean,
  uuid: Trait.uuid,
  int8: Trait.integer | Trait.beyondDouble | MARKS,
  float8: REAL,
  numeric: REAL | Trait.beyondBigint | Trait.beyondDouble,
  date: DAY,
  timestamp: DAY | Trait.timestamp,
  timestamptz: (DAY & ~Trait.date) | Trait.zoned,
  time: Trait.time | Trait.doubtful,
} as const;
