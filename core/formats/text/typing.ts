import { isDeepStrictEqual } from 'node:util';
import { cellTraits, textTraits } from '../../codec/cell-traits.ts';
import { jsonTraits, STRING_MARK } from '../../codec/json/cell.ts';
import { findRepeats } from '../../codec/number/repeats.ts';
import { type Offer, offerFor } from '../../codec/reading-offers.ts';
import {
  admittedTraits,
  decisiveTyping,
  MARKS,
  NEEDS_COMMA,
  ORDERS,
  ORIGIN_TRAITS,
  preferringDoubles,
  SPECIALS,
  type Spelling,
  Trait,
  unsettledTraits,
} from '../../codec/traits.ts';
import { DATE_ORDER_FIX, DECIMAL_MARK_FIX, MISSING_VALUE } from '../../codec/validator.ts';
import type { Vector } from '../../codec/vector.ts';
import type { TargetKinds } from '../../mapping/target-kinds.ts';
import { advice, option } from '../../model/advice.ts';
import { cached } from '../../model/cached.ts';
import type { TextTyping } from '../../model/column.ts';
import type { SourceDescription } from '../../model/inspection.ts';
import type { Dialect } from '../../model/job-spec.ts';
import { readingAdvice, readingFix } from '../../model/option-spelling.ts';
import type { TextBlock } from './grid.ts';

/** The inferred types, narrowest first, by their names in `pg_type` and in SQL. */
const TYPES = Object.entries({
  bool: 'boolean',
  uuid: 'uuid',
  int8: 'bigint',
  date: 'date',
  timestamp: 'timestamp',
  timestamptz: 'timestamptz',
  time: 'time',
  float8: 'double precision',
  numeric: 'numeric',
});

const DOCUMENTS = Trait.document | Trait.beyondJsonb;

const INTEGERS = Trait.integer | Trait.beyondDouble | Trait.beyondBigint;
const UNTYPED = Trait.text | Trait.code;
const SHOWN_BYTES = 40;
/** After this many cells that no type reads, the rest of a column can show nothing of use. */
const PLAINLY_TEXT = 1000;

type Question = NonNullable<TextTyping['question']>;

const DATE_ORDER: Question = {
  option: DATE_ORDER_FIX.option,
  answers: DATE_ORDER_FIX.answers,
  message: 'Nothing in the file says whether the day or the month comes first.',
  hint: advice`Set ${option('date-order')} to get dates.`,
};

const DECIMAL_MARK: Question = {
  option: DECIMAL_MARK_FIX.option,
  answers: DECIMAL_MARK_FIX.answers,
  message: 'Nothing in the file says whether the separator marks decimals or thousands.',
  hint: advice`Set ${option('decimal-mark')} to get numbers.`,
};

/** The typing of a column that stays text until the user answers. */
function asking(question: Question): TextTyping {
  return { inferred: 'text', reason: question.message, question };
}

/** Some spellings count as a float or a time only if another cell of the column plainly is one. */
function isUnconfirmed(traits: number): boolean {
  if (traits & Trait.maybeCode && !(traits & Trait.fraction)) return true;
  return (traits & (Trait.shortClock | Trait.time)) === Trait.shortClock;
}

function narrowestType(spelling: Spelling, traits: number): string {
  const kinds = traits & ~ORIGIN_TRAITS;
  if (kinds & Trait.document && (traits & Trait.jsonValue || !(kinds & ~DOCUMENTS))) {
    return kinds & Trait.beyondJsonb ? 'json' : 'jsonb';
  }
  if (!(kinds & ~SPECIALS) || kinds & unsettledTraits(spelling) || isUnconfirmed(kinds)) return 'text';
  const floating = kinds & (Trait.exponent | SPECIALS);
  const holds = (name: string): boolean => !(kinds & ~admittedTraits(name, spelling)!);
  return TYPES.find(([name]) => holds(name) && (name !== 'float8' || floating))?.[1] ?? 'text';
}

/** What the column's own cells settle, or else what is `assumed`. Cells that disagree settle nothing. */
function spellingOf(traits: number, given: Spelling, assumed: Spelling): Spelling {
  const choose = <T>(one: number, first: T, other: number, second: T, otherwise?: T): T | undefined => {
    if (traits & one) return traits & other ? undefined : first;
    return traits & other ? second : otherwise;
  };
  const dateOrder = given.dateOrder ?? choose(Trait.dayFirst, 'dmy', Trait.monthFirst, 'mdy', assumed.dateOrder);
  const decimalMark = given.decimalMark ?? choose(Trait.byPoint, '.', Trait.byComma, ',', assumed.decimalMark);
  return { ...(dateOrder && { dateOrder }), ...(decimalMark && { decimalMark }), traits };
}

function conflictIn(traits: number): string | undefined {
  const both = (one: number, other: number): boolean => (traits & one) !== 0 && (traits & other) !== 0;
  if (both(Trait.dayFirst, Trait.monthFirst)) return 'Some dates have the day first, and some the month.';
  if (both(Trait.byPoint, NEEDS_COMMA)) return 'Some numbers have a decimal point, and some a decimal comma.';
  if (both(Trait.zoned, Trait.date | Trait.timestamp)) return 'Only some of the timestamps have an offset.';
  if (traits & Trait.jsonString && traits & Trait.jsonValue) return 'Only some of the values are JSON strings.';
  return undefined;
}

/** The typing of cells with `traits`. `given` is the user's word, and `assumed` what the other columns show. */
function typingOf(traits: number, given: Spelling, assumed: Spelling = {}): TextTyping {
  const spelling = spellingOf(traits, given, assumed);
  const inferred = narrowestType(spelling, traits);
  if (inferred !== 'text') return { inferred, ...spelling };
  const reason = conflictIn(traits);
  if (reason) return { inferred, reason, ...spelling };
  const hangsOn = (about: number, answer: Spelling): boolean =>
    (traits & about) !== 0 && narrowestType({ ...answer, ...spelling }, traits) !== 'text';
  if (hangsOn(ORDERS, { dateOrder: 'dmy' })) return { ...asking(DATE_ORDER), ...spelling };
  if (hangsOn(MARKS, { decimalMark: ',' })) return { ...asking(DECIMAL_MARK), ...spelling };
  return { inferred, ...spelling };
}

/** Whether a column would be written another way into a file, had it these traits too. */
export function isOutgrown(typing: TextTyping, more: number): boolean {
  const { traits = 0 } = typing;
  const decisionOn = (all: number): TextTyping => decisiveTyping(preferringDoubles(typingOf(all, {}, typing)));
  return (more & ~traits) !== 0 && !isDeepStrictEqual(decisionOn(traits), decisionOn(traits | more));
}

export interface SurveyOptions {
  dialect: Dialect;
  json?: boolean;
  /** What the format itself says of each column. */
  traits?: number[];
}

/** Currencies that are written with commas between thousands. */
const POINT_CURRENCIES = /^(?:\$|US\$|£|USD|GBP)$/;
const LONGEST_OFFERED = 100;
/** After this many cells that call for no reading, a column is plain text. */
const PLAINLY_UNREAD = 20;

/** The reading that a column's cells call for, of those that no type reads. */
class OfferSurvey {
  /** What the separators of its amounts and percentages show of the decimal mark. */
  marks = 0;
  /** As in `$1,234`, which is a thousand unless the source shows a decimal comma. */
  leadsWithPointCurrency = false;
  isPadded = false;
  private readonly offers = new Map<string, Offer>();
  private cells = 0;
  private others = 0;

  /** Whether more cells may still show something of use. */
  get isOpen(): boolean {
    const awaitsMark =
      !(this.marks & (Trait.byPoint | Trait.byComma)) && (this.offers.has('money') || this.offers.has('percent'));
    return this.others < PLAINLY_UNREAD && (this.cells < PLAINLY_TEXT || awaitsMark);
  }

  /** The one that suits them all. */
  get offer(): Offer | undefined {
    return this.others === 0 && this.offers.size === 1 ? this.offers.values().next().value : undefined;
  }

  add({ bytes, starts, ends }: Vector, row: number): void {
    const text = ends[row]! - starts[row]! > LONGEST_OFFERED ? '' : bytes.toString('utf8', starts[row], ends[row]);
    const offer = offerFor(text);
    this.cells++;
    this.isPadded ||= text !== text.trim();
    if (offer) this.offers.set(offer.reading, offer);
    else if (!MISSING_VALUE.test(text)) this.others++;
    if (offer?.numeral) this.marks |= textTraits(offer.numeral) & MARKS;
    if (offer?.currency && POINT_CURRENCIES.test(offer.currency))
      this.leadsWithPointCurrency ||= text.indexOf(offer.currency) < text.search(/\d/);
  }

  merge(other: OfferSurvey): void {
    this.marks |= other.marks;
    this.leadsWithPointCurrency ||= other.leadsWithPointCurrency;
    this.isPadded ||= other.isPadded;
    this.others += other.others;
    for (const [reading, offer] of other.offers) this.offers.set(reading, offer);
  }
}

/** What the cells of one column have shown so far. */
class ColumnSurvey {
  /** Of all cells but those in `missing`. */
  traits: number;
  /** The words for a missing value that occur, each with the line of its first use. */
  readonly missing = new Map<string, number>();
  /** The first other cell that keeps the column text. */
  firstText: { text: string; line: number } | undefined;
  readonly offers = new OfferSurvey();
  private textCells = 0;
  private typedCells = 0;

  constructor(traits = 0) {
    this.traits = traits;
  }

  add(vector: Vector, lines: Float64Array, json: boolean): void {
    const { bytes, starts, ends } = vector;
    let { isOpen } = this.offers;
    if (this.textCells > PLAINLY_TEXT && !json && !isOpen) return;
    const repeats = findRepeats(vector);
    for (let row = 0; row < vector.length; row++) {
      if (vector.isNull(row)) continue;
      const start = starts[row]!;
      const isString = json && bytes[start - 1] === STRING_MARK;
      if (this.textCells > PLAINLY_TEXT && isString === json && !isOpen) continue;
      if (repeats[row] === 1) {
        this.typedCells++;
        continue;
      }
      const spelled = cellTraits(bytes, start, ends[row]!);
      const traits = json ? jsonTraits(spelled, isString) : spelled;
      if (traits & UNTYPED && !this.firstText && this.isMissing(vector, row, lines[row]!)) continue;
      if (traits & UNTYPED && isOpen) {
        this.offers.add(vector, row);
        ({ isOpen } = this.offers);
      }
      if (traits & Trait.text) this.textCells++;
      else if (traits !== 0) this.typedCells++;
      this.traits |= traits;
    }
    this.traits |= this.offers.marks;
  }

  /** Adds what the same column of another file has shown. */
  merge(other: ColumnSurvey): this {
    this.traits |= other.traits;
    this.firstText ??= other.firstText;
    this.offers.merge(other.offers);
    this.textCells += other.textCells;
    this.typedCells += other.typedCells;
    for (const [word, line] of other.missing) if (!this.missing.has(word)) this.missing.set(word, line);
    return this;
  }

  /** Notes a word for a missing value, or else the cell as the first that is text. */
  private isMissing(vector: Vector, row: number, line: number): boolean {
    const start = vector.starts[row]!;
    const text = vector.bytes.toString('utf8', start, Math.min(vector.ends[row]!, start + SHOWN_BYTES));
    if (!MISSING_VALUE.test(text)) this.firstText = { text, line };
    else if (!this.missing.has(text)) this.missing.set(text, line);
    return !this.firstText;
  }

  typing(given: Spelling, assumed: Spelling, sourceTraits: number): TextTyping {
    const traits = this.traits | sourceTraits;
    const relevant = (about: number): boolean => (traits & about) !== 0 || !(traits & ~ORIGIN_TRAITS & ~INTEGERS);
    const typing = typingOf(traits, given, {
      dateOrder: relevant(ORDERS | Trait.date) ? assumed.dateOrder : undefined,
      decimalMark: relevant(MARKS) ? assumed.decimalMark : undefined,
    });
    if (this.missing.size > 0) return this.withMissing(typing);
    if (typing.inferred !== 'text' || typing.reason || !this.firstText || this.typedCells <= this.textCells)
      return typing;
    const quoted = JSON.stringify(this.firstText.text);
    return { ...typing, reason: `No narrower type keeps ${quoted}, on line ${this.firstText.line}, as it is written.` };
  }

  /** The typing of a column that stays text, with the readings that would help it. */
  withOffers(typing: TextTyping, name: string): TextTyping {
    const { offer, isPadded } = this.offers;
    const { inferred, question } = typing;
    if (question?.option === 'null') {
      const readings = question.answers.map((word) => `null:${word}`);
      const hint = advice`${question.hint} For this column alone, use ${readingAdvice(name, readings.slice(0, 1))}.`;
      return { ...typing, question: { ...question, hint }, offer: { readings } };
    }
    if (inferred !== 'text' || question) return typing;
    if (offer) {
      const message = `The values look like ${offer.looks}.`;
      const hint = advice`To read them so, use ${readingAdvice(name, [offer.reading])}.`;
      const { option, answers } = readingFix(name, [offer.reading]);
      return { ...typing, ...asking({ option, answers, message, hint }) };
    }
    const message = 'Some values have spaces before or after them.';
    return isPadded ? { ...typing, offer: { readings: ['trim'], message } } : typing;
  }

  private withMissing(typing: TextTyping): TextTyping {
    const traits = (typing.traits ?? 0) | Trait.text;
    if (typing.inferred.startsWith('json') && traits & Trait.jsonValue) return { ...typing, traits };
    if (typing.inferred === 'text') return { ...typing, traits, question: undefined, reason: undefined };
    const [word, line] = [...this.missing][0]!;
    const message = `Line ${line} has "${word}".`;
    const hint = advice`If that stands for NULL, set ${option('null')} to get ${typing.inferred}.`;
    return { ...typing, ...asking({ option: 'null', answers: [...this.missing.keys()], message, hint }), traits };
  }
}

function unanimous<T>(values: (T | undefined)[]): T | undefined {
  const found = new Set(values.filter((value) => value !== undefined));
  return found.size === 1 ? [...found][0] : undefined;
}

/** Beside columns with decimal points, `1,5` is as likely two numbers as one. */
function asLists(typing: TextTyping): TextTyping {
  if (typing.inferred === 'text') return typing;
  const reason = 'Other columns have decimal points, so these commas may not be decimal marks.';
  return { ...typing, inferred: 'text', reason, traits: (typing.traits ?? 0) | Trait.code };
}

/** Learns a file's column types from its blocks. */
export class Survey {
  names: string[];
  rows = 0;
  malformed: SourceDescription['malformed'];
  private readonly columns: ColumnSurvey[] = [];
  readonly options: SurveyOptions;

  constructor(names: string[], options: SurveyOptions) {
    this.names = names;
    this.options = options;
  }

  add({ names, vectors, rows, origin, malformed = [] }: TextBlock): void {
    const { count = 0, first = malformed[0]?.error } = this.malformed ?? {};
    if (first) this.malformed = { count: count + malformed.length, first };
    this.names = names;
    this.rows += rows;
    for (const [index, vector] of vectors.entries()) {
      this.column(index).add(vector, origin!.lines!, this.options.json ?? false);
    }
  }

  /** Whether some type has read every cell of the column, but for these words. */
  isTypedBesides(index: number, words: string[]): boolean {
    const { firstText, missing } = this.column(index);
    return !firstText && missing.keys().every((word) => words.includes(word));
  }

  column(index: number): ColumnSurvey {
    this.columns[index] ??= new ColumnSurvey(this.options.traits?.[index]);
    return this.columns[index];
  }
}

/** Semicolons go with decimal commas. */
function hasSemicolons({ options }: Survey): boolean {
  return options.dialect.delimiter?.startsWith(';') ?? false;
}

/** A column that leaves its spelling open takes that of the others, if they agree. */
function typeTogether(
  surveys: Survey[],
  nameOf: (name: string) => string,
  kinds: TargetKinds,
): Map<string, TextTyping> {
  const { dialect, json } = surveys[0]!.options;
  const columns = new Map<string, ColumnSurvey>();
  for (const survey of surveys) {
    for (const [index, name] of survey.names.entries())
      cached(columns, nameOf(name), () => new ColumnSurvey()).merge(survey.column(index));
  }
  const typed = [...columns].flatMap(([name, { traits }]) => {
    const typing = typingOf(traits, {});
    return (kinds.get(name) ?? (typing.inferred === 'text' ? 'text' : 'typed')) === 'typed' ? typing : [];
  });
  const marks = typed.map((typing) => typing.decimalMark);
  // Without semicolons, a column of `1,5` is too little to make `52.123` a thousand.
  const semicolons = surveys.some(hasSemicolons);
  const sourceTraits = semicolons || marks.includes(',') ? Trait.pointMayGroup : 0;
  const dateOrder = unanimous(typed.map((typing) => typing.dateOrder));
  const commonMark = unanimous(marks);
  const typingFor = (column: ColumnSurvey): TextTyping => {
    const mark = semicolons || !(column.traits & Trait.onePoint) || commonMark === '.' ? commonMark : undefined;
    const hasThousands = column.offers.leadsWithPointCurrency && column.traits & Trait.oneComma;
    const ofCurrency = hasThousands && !sourceTraits ? '.' : undefined;
    const typing = column.typing(dialect, { dateOrder, decimalMark: mark ?? ofCurrency }, sourceTraits);
    const mayBeLists = !semicolons && marks.includes('.') && !dialect.decimalMark && typing.decimalMark === ',';
    const guessed = (['dateOrder', 'decimalMark'] as const).filter((part) => typing[part] && !dialect[part]);
    return {
      ...(mayBeLists ? asLists(typing) : typing),
      ...(json && { json }),
      ...(guessed.length > 0 && { guessed }),
    };
  };
  return new Map(columns.entries().map(([name, column]) => [name, column.withOffers(typingFor(column), name)]));
}

/** The mark by which cells such as `1,234` are read, if there are any. */
function markOfAmbiguous(typing: TextTyping): string | undefined {
  const separated = (typing.traits ?? 0) & (Trait.onePoint | Trait.oneComma);
  if (!separated) return undefined;
  return separated & unsettledTraits(typing) ? 'open' : (typing.decimalMark ?? '.');
}

/**
 * The typing of each column over all the files. Those with semicolons come from another locale than those
 * without, so neither kind settles a decimal mark for the other.
 */
export function typingsOf(
  surveys: Survey[],
  nameOf = (name: string): string => name,
  kinds: TargetKinds = new Map(),
): Map<string, TextTyping> {
  const typings = typeTogether(surveys, nameOf, kinds);
  const locales = [...Map.groupBy(surveys, hasSemicolons).values()];
  for (const locale of locales.length > 1 ? locales : []) {
    for (const [name, own] of typeTogether(locale, nameOf, kinds)) {
      const [mark, shared] = [markOfAmbiguous(own), typings.get(name)!];
      if (!mark || mark === markOfAmbiguous(shared)) continue;
      const traits = (shared.traits ?? 0) | Trait.pointMayGroup;
      typings.set(name, { ...asking(DECIMAL_MARK), dateOrder: shared.dateOrder, traits });
    }
  }
  return typings;
}
