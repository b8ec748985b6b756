import { CR, isDigit, LF } from '../../codec/ascii.ts';
import { cellTraits } from '../../codec/cell-traits.ts';
import type { ReadingCounter } from '../../codec/readings.ts';
import { Trait } from '../../codec/traits.ts';
import type { Vector } from '../../codec/vector.ts';
import type { TargetKind, TargetKinds } from '../../mapping/target-kinds.ts';
import { spelledNull } from '../text/source.ts';
import { marksOf, NULL_WORDS, type Punctuation, USUAL_SPELLINGS, WordList } from './dialect.ts';

/** Tells which cells stand for NULL, and notes where the usual spellings occur, so that no later pass need look. */
export class NullSpellings {
  /** The usual spellings, and then the file's own. */
  private readonly words: WordList;
  private readonly isNull: boolean[];
  private readonly quotesAll: boolean;
  /** By column, the usual spellings that were asked about. */
  readonly met: number[] = [];

  /** Quotes make a cell a value, unless the file `quotesAll`. */
  constructor(nulls: string[], quotesAll: boolean) {
    const words = [...USUAL_SPELLINGS, ...nulls];
    this.words = new WordList(words);
    this.isNull = words.map((word) => nulls.includes(word));
    this.quotesAll = quotesAll;
  }

  has(bytes: Buffer, start: number, end: number, quoted: boolean, column: number): boolean {
    const at = this.words.indexOf(bytes, start, end);
    if (at < 0 || (quoted && (start === end || !this.quotesAll))) return false;
    if (at < USUAL_SPELLINGS.length) this.met[column] = (this.met[column] ?? 0) | (1 << at);
    return this.isNull[at]!;
  }
}

const USUAL = new WordList(USUAL_SPELLINGS);

/** A column's evidence of how NULL is spelled, as bits. "Bare" is without quotes. Blocks and files combine with OR. */
const Evidence = {
  /** The first of the usual spellings. The other two have the next bits. */
  bareEmpty: 1 << 0,
  /** A bare number, date or the like. */
  value: 1 << 3,
  bareText: 1 << 4,
  /** Text that must be quoted, so that its quotes say nothing of the writer's habits. */
  phrase: 1 << 5,
  needlessQuotes: 1 << 6,
} as const;

function isQuoted(bytes: Buffer, start: number, quote: number): boolean {
  return start > 0 && bytes[start - 1] === quote;
}

/** Adds the spellings that occur bare among a block's cells. `met` has those that the tokenizer saw there. */
export function withSpellings(vector: Vector, before: number, met: number, punctuation: Punctuation): number {
  const { bytes, starts, ends, length } = vector;
  const { quote } = marksOf(punctuation);
  let shown = before;
  for (let row = 0; row < length && met & ~shown; row++) {
    const at = USUAL.indexOf(bytes, starts[row]!, ends[row]!);
    if (at >= 0 && !isQuoted(bytes, starts[row]!, quote)) shown |= 1 << at;
  }
  return shown;
}

function isDigits(bytes: Buffer, start: number, end: number): boolean {
  for (let at = start; at < end; at++) if (!isDigit(bytes[at]!)) return false;
  return true;
}

/** Adds what else a block's cells show. With `typed` they are taken, unread, for values or spellings of NULL. */
export function withValues(vector: Vector, before: number, punctuation: Punctuation, typed: boolean): number {
  const { bytes, starts, ends, length } = vector;
  const { quote, delimiter } = marksOf(punctuation);
  const needsQuotes = (start: number, end: number): boolean => {
    for (let at = start; at < end; at++) {
      const byte = bytes[at];
      if (byte === delimiter || byte === quote || byte === LF || byte === CR) return true;
    }
    return false;
  };
  const isText = (start: number, end: number): boolean =>
    !typed && !isDigits(bytes, start, end) && (cellTraits(bytes, start, end) & Trait.text) !== 0;
  const enough = typed ? Evidence.bareText | Evidence.value : Evidence.bareText;
  let shown = before;
  for (let row = 0; row < length && !(shown & enough); row++) {
    const start = starts[row]!;
    const end = ends[row]!;
    if (!isQuoted(bytes, start, quote)) {
      if (USUAL.indexOf(bytes, start, end) < 0) shown |= isText(start, end) ? Evidence.bareText : Evidence.value;
    } else if (start < end && !(shown & Evidence.needlessQuotes)) {
      if (!needsQuotes(start, end)) shown |= Evidence.needlessQuotes;
      else if (!(shown & Evidence.phrase) && isText(start, end)) shown |= Evidence.phrase;
    }
  }
  return shown;
}

/** A column of free text proves nothing by itself, whatever its later cells are. */
function mayProve(shown: number, kind: TargetKind | undefined): boolean {
  return kind === 'typed' || !(shown & Evidence.bareText);
}

/** Whether the column has this spelling where it cannot be meant as a value. */
function proves(shown: number, spelling: string, kind: TargetKind | undefined): boolean {
  if (!(shown & (1 << USUAL_SPELLINGS.indexOf(spelling))) || !mayProve(shown, kind)) return false;
  if (kind === 'typed') return true;
  // Digits that go into a text column are text, and so may the word be.
  if (kind === 'text' && spelling === 'NULL')
    return (shown & (Evidence.needlessQuotes | Evidence.value)) === Evidence.needlessQuotes;
  return (shown & (Evidence.needlessQuotes | Evidence.phrase)) !== Evidence.phrase;
}

/** Whether the column would prove the spelling, should cells that were not read have needless quotes. */
function mightProve(shown: number, spelling: string, kind: TargetKind | undefined): boolean {
  return proves(shown | Evidence.needlessQuotes, spelling, kind);
}

/**
 * The spellings of NULL, each with a column that proves it. An empty cell is NULL without proof, unless
 * a word is.
 */
function provenNulls(columns: Map<string, number>, kinds: TargetKinds): Map<string, string | undefined> {
  const proven = new Map<string, string | undefined>();
  for (const spelling of USUAL_SPELLINGS) {
    const names = [...columns.keys()].filter((name) => proves(columns.get(name)!, spelling, kinds.get(name)));
    if (names.length > 0) proven.set(spelling, names.find((name) => kinds.get(name) === 'typed') ?? names[0]);
  }
  return NULL_WORDS.some((word) => proven.has(word)) ? proven : new Map([['', undefined]]);
}

/** How a source spells NULL. */
interface NullDecision {
  spellings: string[];
  /** Adds a column of a block from beyond the sample, and gives a spelling that would then be decided otherwise. */
  contradicted(name: string, vector: Vector, met: number, dialect: Punctuation): string | undefined;
}

/** `columns` has the evidence of each column over all the files. */
export function decideNulls(columns: Map<string, number>, kinds: TargetKinds): NullDecision {
  const proven = provenNulls(columns, kinds);
  const unproven = USUAL_SPELLINGS.filter((word) => !proven.has(word));
  /** The columns whose later values may yet undo their proof of a spelling, or complete it. */
  const watched = new Set<string>();
  for (const [name, shown] of columns) {
    const kind = kinds.get(name);
    const isOpen = [...proven.values()].includes(name) || unproven.some((word) => mightProve(shown, word, kind));
    if (isOpen && kind !== 'typed') watched.add(name);
  }
  return {
    spellings: [...proven.keys()],
    contradicted(name, vector, met, dialect) {
      const [kind, before] = [kinds.get(name), columns.get(name)!];
      if (!mayProve(before, kind)) return undefined;
      const spelled = withSpellings(vector, before, met, dialect);
      const shown = watched.has(name) ? withValues(vector, spelled, dialect, false) : spelled;
      const isProof = watched.has(name) ? proves : mightProve;
      const spelling = USUAL_SPELLINGS.find((word) =>
        isProof(shown, word, kind) ? !proven.has(word) : proven.get(word) === name,
      );
      if (spelling === undefined) columns.set(name, shown);
      return spelling;
    },
  };
}

type NullDialect = Punctuation & { null: string[] };

/** Empties the cells that spell NULL, as later stages expect. Counts them, and the empty cells that are not NULL. */
export function clearNullWords(vector: Vector, dialect: NullDialect, met: number, readings?: ReadingCounter): void {
  const { bytes, starts, ends, nulls, length } = vector;
  const { quote } = marksOf(dialect);
  const words = new WordList(dialect.null);
  const counts = dialect.null.map(() => 0);
  let empty = 0;
  for (let row = 0; row < length && met & Evidence.bareEmpty; row++)
    if (nulls![row] === 0 && starts[row] === ends[row] && !isQuoted(bytes, starts[row]!, quote)) empty++;
  for (let row = nulls!.indexOf(1); row >= 0; row = nulls!.indexOf(1, row + 1)) {
    const start = starts[row]!;
    if (start === ends[row]) continue;
    counts[counts.length === 1 ? 0 : words.indexOf(bytes, start, ends[row]!)]!++;
    ends[row] = start;
  }
  for (const [at, word] of dialect.null.entries()) readings?.add(spelledNull(word), counts[at]);
  readings?.add('empty, read as the empty string, since NULL is spelled otherwise', empty);
}
