import { BACKSLASH, bytesEqual, CR, HEX_VALUES, LF, QUOTE, WORD_BYTES, wordOf, ZERO } from '../../codec/ascii.ts';
import type { TextWindow } from '../text/window.ts';
import { ESCAPES, marksOf, type Punctuation } from './dialect.ts';

/**
 * What a file's backslashes mean.
 * - `punctuationOnly`: they escape the delimiter, the quote, line ends and each other, as PHP and Spark write them.
 * - `escapes`: as in PostgreSQL's text format, with `\N` for NULL.
 * - `escapesWithoutOctal`: as MySQL and ClickHouse write them, for whom `\01` is a NUL and a 1.
 */
export type Backslashes = 'plain' | 'punctuationOnly' | 'escapes' | 'escapesWithoutOctal';

export function areEscapes(backslashes: Backslashes): boolean {
  return backslashes === 'escapes' || backslashes === 'escapesWithoutOctal';
}

/** Evidence of how a text uses backslashes and quotes, as bits. Those of all windows and files are combined with OR. */
export const Sign = {
  /** A cell `\N`, or the line `\.` that ends PostgreSQL's data. */
  marker: 1 << 0,
  /** The rows are of one width only if a backslash escapes a tab or a line end. */
  escapedBreaks: 1 << 1,
  doubled: 1 << 2,
  /** Before a delimiter, a quote or a line end. */
  beforePunctuation: 1 << 3,
  /** Such as `\n` or `\xc3`, which may as well be plain text: `CORP\tom`. */
  letter: 1 << 4,
  octal: 1 << 5,
  /** No database writes it as an escape: `\Users`, a cell that begins `C:\n`, or one such as `\x00ff`. */
  notAnEscape: 1 << 6,
  /** The text has paths, quoted cells or the line ends of Windows, as a spreadsheet's would. */
  spreadsheet: 1 << 7,
  quotes: 1 << 8,
  doubledQuotes: 1 << 9,
  /** A row splits only if a backslash escapes a quote. */
  escapedQuotes: 1 << 10,
  zeroAndDigit: 1 << 11,
  /** Only MySQL or ClickHouse would write it. */
  notPostgres: 1 << 12,
  /** A row splits only if a backslash does not escape a quote, as in `"C:\dir\"`. */
  unescapedQuotes: 1 << 13,
  /** A row with tabs has text after a closing quote, and splits only if its quotes are text. */
  strayQuotes: 1 << 14,
  /** The same for a quote that never closes, which among quoted cells is damage. */
  unclosedQuotes: 1 << 15,
} as const;

const OF_QUOTES = Sign.quotes | Sign.doubledQuotes | Sign.strayQuotes | Sign.unclosedQuotes;
const DRIVE = /\b[A-Z]:\\(?!\\)/i;
const QUOTED_CELL = /(?:^|\t)"[^\t\n\\]*\\[^\t\n]*"(?:\t|$)/m;
const ENCLOSED_CELL = /(?:^|\t)"[^"]*"(?:\t|$)/m;
const DOUBLING_CELL = /(?:^|\t)"[^"\\\t\n]*(?:""[^"\\\t\n]*){2,}"(?:\t|$)/m;
const HEX_CELL = /x(?:[\da-f]{2}){2,}(?![\da-f])/iy;

function hasOneWidth(text: string): boolean {
  return new Set(text.split('\n').flatMap((line) => (line.trim() === '' ? [] : line.split('\t').length))).size <= 1;
}

function widthSigns(text: string): number {
  // The last row may go on in the next window.
  const whole = text.endsWith('\\\n') ? text.slice(0, text.lastIndexOf('\n', text.length - 2) + 1) : text;
  const [plain, escaped] = [whole, whole.replace(/\\./gs, '_')].map(hasOneWidth);
  return plain === escaped ? 0 : plain ? Sign.notAnEscape : Sign.escapedBreaks;
}

function isEdge(character: string | undefined, delimiter: string): boolean {
  return character === delimiter || character === '\n' || `\r${delimiter}`.includes(character ?? '\r');
}

function fillsCell(text: string, start: number, end: number, delimiter: string): boolean {
  return isEdge(text[start - 1], delimiter) && isEdge(text[end], delimiter);
}

function signsAt(text: string, at: number, delimiter: string): number {
  const next = text[at + 1] ?? '';
  if (next === 'N' || next === '.') return fillsCell(text, at, at + 2, delimiter) ? Sign.marker : Sign.notAnEscape;
  if (next === '\\') return Sign.doubled;
  if (text[at - 1] === ':' && isEdge(text[at - 3], delimiter) && /[A-Z]/.test(text[at - 2] ?? ''))
    return Sign.notAnEscape;
  if (next === '\t' || next === '\n' || next === '\r') return Sign.beforePunctuation | Sign.notPostgres;
  if (next === '"' || next === "'") return Sign.beforePunctuation | Sign.notPostgres;
  if (next === delimiter[0]) return Sign.beforePunctuation;
  if (next === '0')
    return /[0-7]/.test(text[at + 2] ?? '') ? Sign.zeroAndDigit | Sign.letter : Sign.notPostgres | Sign.letter;
  if (next >= '1' && next <= '7') return Sign.octal;
  if (next !== 'x') return next !== '' && 'bfnrtv'.includes(next) ? Sign.letter : Sign.notAnEscape;
  HEX_CELL.lastIndex = at + 1;
  if (HEX_CELL.test(text) && fillsCell(text, at, HEX_CELL.lastIndex, delimiter)) return Sign.notAnEscape;
  return /[\da-f]/i.test(text[at + 2] ?? '') ? Sign.letter : Sign.notAnEscape;
}

function hasDoubledQuotes(text: string, delimiter: string): boolean {
  const isText = (place: number): boolean => !`\r\n\\"${delimiter}`.includes(text[place] ?? '\n');
  for (let at = text.indexOf('""'); at >= 0; at = text.indexOf('""', at + 2)) if (isText(at - 1)) return true;
  return false;
}

/** The signs in the window's whole lines. Those of quotes are slow to find, and may be left out unless `sought`. */
export function signsIn({ bytes, end, done }: TextWindow, from: number, delimiter: string, sought = 0): number {
  const tabbed = delimiter === '\t';
  const quotes = bytes.includes(QUOTE, from) ? Sign.quotes | Sign.notPostgres : 0;
  if (!(quotes && sought) && !bytes.includes(BACKSLASH, from)) return tabbed ? 0 : quotes;
  const whole = bytes.toString('latin1', from, end);
  const text = done ? whole : whole.slice(0, whole.lastIndexOf('\n') + 1 || whole.lastIndexOf('\r') + 1);
  let signs = 0;
  for (let at = text.indexOf('\\'); at >= 0; at = text.indexOf('\\', at + 2)) signs |= signsAt(text, at, delimiter);
  if (!tabbed) return signs | quotes | (quotes && hasDoubledQuotes(text, delimiter) ? Sign.doubledQuotes : 0);
  if (quotes && sought & Sign.quotes && ENCLOSED_CELL.test(text)) signs |= Sign.quotes;
  if (quotes && sought & Sign.doubledQuotes && DOUBLING_CELL.test(text)) signs |= Sign.doubledQuotes;
  if (signs & Sign.marker || !(signs & ~OF_QUOTES)) return signs;
  if (signs & Sign.beforePunctuation && /\\[\t\n]/.test(text)) signs |= widthSigns(text);
  return DRIVE.test(text) || QUOTED_CELL.test(text) || text.includes('\r\n') ? signs | Sign.spreadsheet : signs;
}

/**
 * What the format and the options leave to be decided from the signs.
 * - `namedTsv`: the format says escapes, unless the file contradicts it.
 * - `tabs`, `quotedTabs`, `others`: nothing was said, and the delimiter is a tab, a tab between quoted cells, or another.
 * - `whichEscapes`, `punctuationOrEscapes`: the user said that backslashes escape, but not what.
 */
export type EscapeQuestion = 'namedTsv' | 'tabs' | 'quotedTabs' | 'others' | 'whichEscapes' | 'punctuationOrEscapes';

type Answer = 'plain' | 'punctuationOnly' | 'escapes' | undefined;

const PROOF = Sign.marker | Sign.escapedBreaks;

function needsEscapedQuotes(signs: number): boolean {
  return (signs & (Sign.escapedQuotes | Sign.strayQuotes)) === Sign.escapedQuotes;
}

function withTabs(signs: number): Answer {
  if (needsEscapedQuotes(signs) && !(signs & PROOF)) return 'punctuationOnly';
  if (signs & PROOF) return signs & Sign.notAnEscape ? undefined : 'escapes';
  if (!(signs & ~OF_QUOTES) || signs & (Sign.notAnEscape | Sign.spreadsheet | Sign.octal)) return 'plain';
  return signs & Sign.doubled ? 'escapes' : undefined;
}

/** ClickHouse's CSV has `\N` and no escapes. MySQL's has both, and so has PostgreSQL's text with another delimiter. */
function withOtherDelimiter(signs: number): Answer {
  if (signs & Sign.doubledQuotes && !(signs & Sign.escapedQuotes)) return 'plain';
  if (!(signs & Sign.marker)) return signs & Sign.escapedQuotes ? 'punctuationOnly' : 'plain';
  const shown = signs & (Sign.doubled | Sign.beforePunctuation);
  if (!shown) return signs & Sign.letter && !(signs & (Sign.quotes | Sign.notAnEscape)) ? undefined : 'plain';
  return signs & (Sign.notAnEscape | Sign.doubledQuotes) ? undefined : 'escapes';
}

const ANSWERS: Record<EscapeQuestion, (signs: number) => Answer> = {
  namedTsv: (signs) =>
    signs & Sign.notAnEscape || (signs & Sign.spreadsheet && !(signs & PROOF)) ? undefined : 'escapes',
  tabs: withTabs,
  quotedTabs: (signs) => (needsEscapedQuotes(signs) ? 'punctuationOnly' : 'plain'),
  others: withOtherDelimiter,
  whichEscapes: () => 'escapes',
  punctuationOrEscapes: (signs) => (signs & Sign.marker ? 'escapes' : 'punctuationOnly'),
};

/** Undefined where the signs conflict, or say too little. */
export function decideBackslashes(signs: number, question: EscapeQuestion): Backslashes | undefined {
  const answer = signs & Sign.unescapedQuotes ? undefined : ANSWERS[question](signs);
  return answer === 'escapes' && signs & Sign.zeroAndDigit && signs & Sign.notPostgres ? 'escapesWithoutOctal' : answer;
}

/** Whether the quotes of a file with tabs are text. Undefined where the signs conflict. */
export function areQuotesText(signs: number): boolean | undefined {
  if (signs & Sign.strayQuotes) return signs & Sign.doubledQuotes ? undefined : true;
  if (signs & Sign.unclosedQuotes) return signs & Sign.quotes ? undefined : true;
  return false;
}

const LETTER_X = 0x78;
const LETTER_N = 0x4e;

/** Rewrites the cell `bytes[start .. end]` in place without its escapes, and gives its new end. */
export type Unescape = (
  text: Pick<TextWindow, 'bytes' | 'view'>,
  start: number,
  end: number,
  quoted: boolean,
) => number;

/** By the byte after a backslash, the byte that the two stand for, or -1 where the backslash is kept. */
function meaningsOf(punctuation: number[], backslashes: Backslashes): Int16Array {
  if (!areEscapes(backslashes))
    return Int16Array.from({ length: 256 }, (_, byte) => (punctuation.includes(byte) ? byte : -1));
  // Where NULL is spelled otherwise, `\N` is still no way to write an N.
  const meanings = Int16Array.from({ length: 256 }, (_, byte) => (byte === LETTER_N ? -1 : byte));
  for (const [key, value] of Object.entries(ESCAPES)) meanings[key.charCodeAt(0)] = value.charCodeAt(0);
  return meanings;
}

export function unescaper(punctuation: Punctuation, backslashes: Backslashes): Unescape {
  const { delimiter, quote, escape: backslash } = marksOf(punctuation);
  const meanings = meaningsOf([BACKSLASH, LF, CR, delimiter, quote], backslashes);
  const hasHex = areEscapes(backslashes);
  const hasOctal = backslashes === 'escapes';

  return ({ bytes, view }, start, end, quoted) => {
    const quotes = wordOf(quote);
    const backslashes = wordOf(backslash < 0 ? quote : backslash);
    let to = start | 0;
    for (let at = to; at < end; ) {
      for (; at + WORD_BYTES < end; at += WORD_BYTES, to += WORD_BYTES) {
        const word = view.getInt32(at, true);
        if ((bytesEqual(word, quotes) | bytesEqual(word, backslashes)) !== 0) break;
        view.setInt32(to, word, true);
      }
      let byte = bytes[at++]!;
      if (byte === quote && quoted) {
        at++;
      } else if (byte === backslash && at < end) {
        const isHex = hasHex && bytes[at] === LETTER_X && at + 1 < end && HEX_VALUES[bytes[at + 1]!]! >= 0;
        if (isHex || (hasOctal && (bytes[at]! - ZERO) >>> 0 < 8)) {
          // Either takes up to three characters: `x` and two digits, or three digits.
          const [base, last] = [isHex ? 16 : 8, Math.min(at + 3, end)];
          if (isHex) at++;
          for (byte = 0; at < last && HEX_VALUES[bytes[at]!]! >>> 0 < base; at++)
            byte = byte * base + HEX_VALUES[bytes[at]!]!;
        } else if (meanings[bytes[at]!]! >= 0) {
          byte = meanings[bytes[at++]!]!;
        }
      }
      bytes[to++] = byte;
    }
    return to;
  };
}
