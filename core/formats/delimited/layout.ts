import { isUtf8 } from 'node:buffer';
import { BACKSLASH, CR, LF } from '../../codec/ascii.ts';
import { columnNames } from '../../mapping/names.ts';
import { type Advice, advice, option } from '../../model/advice.ts';
import type { ChType } from '../../model/ch-type.ts';
import { parseChType } from '../../model/ch-type-text.ts';
import { SluiceError } from '../../model/errors.ts';
import { resolveFormat } from '../../model/formats.ts';
import type { LayoutOffer, SourceDescription } from '../../model/inspection.ts';
import type { Dialect } from '../../model/job-spec.ts';
import type { FileRequest } from '../source.ts';
import { ambiguous, assertColumnCount, notInEncoding } from '../text/errors.ts';
import {
  describeStart,
  findTableStart,
  HEAD_ROWS,
  type HeaderOptions,
  headerOptions,
  isBlank,
  isTyped,
  type SampleRow,
  type TableStart,
} from '../text/header.ts';
import { joinHeaderRows, offerHeaderRows, startOfHeaderRows } from '../text/header-rows.ts';
import type { TextWindow } from '../text/window.ts';
import { NULL_MARKER, namedDialect, type Punctuation, spreadsheetDelimiter } from './dialect.ts';
import { type Backslashes, decideBackslashes, type EscapeQuestion, Sign, signsIn, unescaper } from './escapes.ts';
import { BEYOND_WIDTHS, linesAt, NO_PUNCTUATION, proposeWidths, splitterFor } from './fixed-width.ts';
import { dialectOfRule, isPadded, isRule, rowCountIn } from './printout.ts';
import { ESCAPED, INCOMPLETE, QUOTED, type QuoteProblem, unclosedQuote } from './splitter.ts';

const SEP_LINE = /^"?sep=(.)"?[,;]*(?:[\r\n]|$)/i;
const QUOTED_LINE = /^"[^"]+"(?:\t"|\r?\n)/;
const DELIMITERS = [',', '\t', ';', '|'];
const HEAD_CELLS = 20_000;
const MAX_BLANK_LINES = 10_000;
/** Below this share of rows that a delimiter splits alike, the file may have none. */
const EVEN_ENOUGH = 0.9;
const SHORTEST_RECORD = 8;

/** A byte and its line in the first window of a file. */
interface LineStart {
  start: number;
  line: number;
}

interface DelimitedRow extends SampleRow {
  /** Counts cells past the limit too. */
  width: number;
  quoted: boolean[];
  problem: QuoteProblem | undefined;
  validUtf8: boolean;
  next: LineStart;
}

/** The start of a file as one choice of punctuation reads it. */
interface Trial {
  punctuation: Punctuation;
  rows: DelimitedRow[];
  start: TableStart;
  /** Under the usual quoting, text follows some closing quote. */
  hasStray: boolean;
}

/** What is known before the punctuation is. */
interface FileStart {
  input: TextWindow;
  from: LineStart;
  given: Dialect;
  /** The format's own delimiter. */
  usual: string;
  /** What the format fixes, if the user named it. */
  named: Dialect | undefined;
  /** The first lines, unsplit. */
  lines: string[];
  /** Where the rows end in the window: before a count of them, if there is one. */
  end: number;
}

/** How backslashes and quotes are read, as the whole source shows. Until that is known, the first window decides. */
export interface EscapeDecision {
  backslashes: Backslashes;
  quoteless: boolean;
}

interface Escaping {
  backslashes: Backslashes;
  /** Absent where the options leave nothing open. */
  question: EscapeQuestion | undefined;
  /** Of the first window. */
  signs: number;
}

/** The first rows, split by the punctuation that was detected. */
interface Head extends Trial {
  /** The options, with what the escapes imply. */
  given: HeaderOptions;
  escaping: Escaping;
}

/** How to read a delimited file. The position is that of its first row of data. */
export interface DelimitedLayout extends LineStart, Escaping, Pick<SourceDescription, 'offers' | 'lines'> {
  dialect: Dialect & Punctuation & { null: string[] };
  names: string[];
  declared: ChType[] | undefined;
  /** How many empty cells a row may have after its last column. */
  spare: number;
  /** Spaces around a cell are no part of it. */
  padded: boolean;
  /** Its cells may be quoted, but a row could yet show quotes to be text. */
  mayBeQuoteless: boolean;
  /** Numbers too are in quotes, so quotes say nothing of a cell. */
  quotesAll: boolean;
  /** Neither the options nor the escapes say how NULL is spelled. */
  detectsNulls: boolean;
  /** The escapes and the spelling of NULL are those of the format that the user named. */
  asFormatSays: boolean;
  notes: Advice[];
}

/** Works out the layout from the file's first window. Undefined if that holds too little. */
export function detectLayout(
  input: TextWindow,
  request: FileRequest,
  lastTry: boolean,
  decided?: EscapeDecision,
): DelimitedLayout | undefined {
  const sep = SEP_LINE.exec(firstBytes(input))?.[1];
  const asked = headerOptions(request);
  const format = resolveFormat(request.format);
  const implied = sep ?? spreadsheetDelimiter(format, input.url, request.spec.dialect);
  if (implied) asked.delimiter ??= implied;
  assertUsable(asked);
  const from = afterLines(input, Math.max(asked.skipRows ?? 0, sep ? 1 : 0));
  if (!from) return undefined;
  const named = namedDialect(format, request.spec.format);
  // Without escapes, a format leaves nothing to detect.
  const stated = named?.escape === 'none' ? { ...named, ...asked } : asked;
  const lines = linesAt(input, from.start);
  const ruled = asked.delimiter === undefined && mayHaveRule(asked) ? dialectOfRule(lines) : {};
  const widths = asked.widths ?? ruled.widths;
  const given = widths ? { ...stated, ...NO_PUNCTUATION, widths } : { ...stated, ...ruled };
  const count = input.done && asked.skipFooter !== 0 ? rowCountIn(input) : undefined;
  const file = { input, from, given, named, usual: format.delimited!.delimiter, lines, end: count?.start ?? input.end };
  const head = readHead(file, decided);
  return lastTry || head.rows.length - head.start.index >= 3 ? layoutOf(file, request, head) : undefined;
}

function firstBytes({ bytes, end }: TextWindow): string {
  return bytes.toString('utf8', 0, Math.min(end, 256));
}

function mayHaveRule({ header, headerRows }: Dialect): boolean {
  return header !== false && headerRows === undefined;
}

function assertUsable({ delimiter = '', quote = '', widths }: Dialect): void {
  if (widths && (delimiter || quote)) {
    const hint = advice`Leave out ${option('widths')}, or ${option(delimiter ? 'delimiter' : 'quote')}.`;
    throw new SluiceError('invalid_option', 'Cells of fixed width have no delimiter and no quotes.', hint);
  }
  const clashes = quote !== '' && (delimiter.includes(quote) || !/^[!-[\]-~]$/.test(quote));
  if (!clashes && !/[\r\n\\]/.test(delimiter)) return;
  throw new SluiceError(
    'invalid_option',
    'The delimiter and the quote must differ, and neither may be a line end or a backslash.',
    advice`Give ${option('delimiter')} the characters themselves, and ${option('quote')} one ASCII character or none.`,
  );
}

/** Undefined if the window ends first. */
function afterLines({ bytes, end, done }: TextWindow, count: number): LineStart | undefined {
  let start = 0;
  let line = 1;
  for (; line <= count && start < end; start++) {
    if (bytes[start] === LF || (bytes[start] === CR && bytes[start + 1] !== LF)) line++;
  }
  return start < end || done ? { start, line } : undefined;
}

function questionOf({ input, named }: FileStart, given: Dialect, delimiter: string): EscapeQuestion | undefined {
  const tabbed = delimiter === '\t';
  if (given.escape === 'backslash') {
    const isDatabaseText = given.quote === '' || (tabbed && !given.quote) || given.null?.includes(NULL_MARKER);
    return isDatabaseText ? 'whichEscapes' : 'punctuationOrEscapes';
  }
  if (given.escape !== undefined || (tabbed && given.quote)) return undefined;
  if (!tabbed) return 'others';
  if (named) return 'namedTsv';
  return given.quote !== '' && QUOTED_LINE.test(firstBytes(input)) ? 'quotedTabs' : 'tabs';
}

function withEscapes(given: Dialect, { backslashes, question }: Escaping, delimiter: string): Dialect {
  const tabbed = delimiter === '\t';
  if (backslashes === 'punctuationOnly') return { ...given, escape: 'backslash' };
  if (backslashes !== 'plain')
    return { ...(tabbed && { quote: '', delimiter }), null: [NULL_MARKER], ...given, escape: 'backslash' };
  return question === undefined && given.quote === undefined ? { escape: 'double', ...given } : given;
}

/** The columns, without those at the end that come of a separator after the last cell of every row. */
function widthOf(rows: DelimitedRow[], headerRows: number, expected = Number.POSITIVE_INFINITY): number {
  let width = Math.max(...rows.slice(0, headerRows || 1).map((row) => row.width));
  const least = headerRows > 0 ? 1 : expected;
  while (width > least && rows.every((row) => isBlank(row.cells[width - 1]))) width--;
  return width;
}

function readHead(file: FileStart, decided?: EscapeDecision): Head {
  const { input, from, usual, given: asked } = file;

  /** The meaning of backslashes depends on the delimiter, so it is decided for one that is assumed. */
  function assuming(options: Dialect, moreSigns: number): Head {
    const { delimiter = usual } = options;
    const question = questionOf(file, options, delimiter);
    const signs = question ? signsIn(input, from.start, delimiter) | moreSigns : 0;
    const fixed = options.escape === 'backslash' ? 'punctuationOnly' : 'plain';
    const backslashes = decided?.backslashes ?? (question && decideBackslashes(signs, question)) ?? fixed;
    const escaping = { question, signs, backslashes };
    const given = withEscapes(options, escaping, delimiter);
    const trial = detectPunctuation({ ...file, given: decided?.quoteless ? { ...given, quote: '' } : given });
    if (trial.punctuation.quote === '' && given.quote === undefined && !decided?.quoteless)
      escaping.signs |= trial.hasStray ? Sign.strayQuotes : Sign.unclosedQuotes;
    return { ...trial, given, escaping };
  }

  const head = assuming(asked, 0);
  const { delimiter, escape: style } = head.punctuation;
  const sign = style === 'backslash' && head.given.escape === undefined ? Sign.escapedQuotes : 0;
  return delimiter === (asked.delimiter ?? usual) && !sign ? head : assuming({ ...asked, delimiter }, sign);
}

function quotesEveryCell(body: DelimitedRow[], width: number): boolean {
  const hasNumbers = body.some(({ cells }) => cells.some((cell) => /^-?\d[\d.]*$/.test(cell)));
  return hasNumbers && body.every(({ quoted }) => !quoted.slice(0, width).includes(false));
}

/**
 * Spreadsheets pad with empty rows, and quote no more than they must. A program that writes such a
 * row means it, and shows itself by quoting names, by escaping, or by leaving out the header.
 */
function isByProgram(header: DelimitedRow | undefined, given: Dialect): boolean {
  if (given.quote === '' && given.null) return true;
  return header ? !header.quoted.includes(false) : given.names !== undefined;
}

/** What was detected that takes characters out of the cells. */
function describePunctuation({ delimiter, quote }: Punctuation, asked: Dialect = {}): Advice[] {
  const notes: Advice[] = [];
  if (asked.delimiter === undefined && /\S $/.test(delimiter))
    notes.push(
      advice`Took the space after each "${delimiter.trim()}" for part of it. To keep it, use ${option('delimiter', delimiter.trim())}.`,
    );
  if (asked.quote === undefined && quote === "'")
    notes.push(advice`Took ' for the quote. If it is part of the values, use ${option('quote', '"')}.`);
  return notes;
}

/** The line of dashes under the header, if a program printed one. */
function ruleOf(
  { input, end, given }: FileStart,
  { rows, start }: Head,
  asked: Dialect = {},
): DelimitedRow | undefined {
  const [header, row] = rows.slice(start.index);
  if (!header || !row || !mayHaveRule(given)) return undefined;
  const isKnown = end < input.end || given.widths !== asked.widths;
  // sqlcmd and psql quote nothing, while an export quotes its names and may well begin with a value of dashes.
  if (!isKnown && [...header.quoted, ...row.quoted].includes(true)) return undefined;
  return isRule(row, header, isKnown) ? row : undefined;
}

/** For a file that no delimiter splits well, and whose lines have gaps in common or are records of one length. */
function offerWidths({ lines, given }: FileStart, head: Head): LayoutOffer[] {
  if (given.delimiter !== undefined || evenRowShare(head) >= EVEN_ENOUGH) return [];
  const hasGaps = lines.some((line) => line.trim().includes('  '));
  const areRecords = lines.every(({ length }) => length >= SHORTEST_RECORD && length === lines[0]!.length);
  const isValue = (line: string): boolean => isTyped(line.trim());
  const widths = (hasGaps || areRecords) && !lines.some(isValue) && proposeWidths(lines)?.join();
  if (!widths) return [];
  const note = advice`The lines may have columns of fixed width. To cut them so, use ${option('widths', widths)}.`;
  return [{ note, fix: { kind: 'option', option: 'widths', answers: [widths] } }];
}

function assertHeaderReads(header: DelimitedRow, { encoding, widths }: Dialect, file: string): void {
  const { line } = header;
  if (!header.validUtf8 || header.cells.some((cell) => cell.includes('\0'))) throw notInEncoding(file, encoding);
  if (header.problem) throw unclosedQuote(file, line);
  if (!widths || header.width <= widths.length) return;
  const hint = advice`Check ${option('widths')}. If the line is a title, pass over it with ${option('skip-rows')}.`;
  throw new SluiceError('malformed_row', `${file}, line ${line}: ${BEYOND_WIDTHS}.`, hint, { file, line });
}

function layoutOf(file: FileStart, { format, spec }: FileRequest, head: Head): DelimitedLayout {
  const { input, from, named } = file;
  const { url } = input;
  const { punctuation, given, escaping } = head;
  const { widths } = given;
  const rule = ruleOf(file, head, spec.dialect);
  const start: TableStart = rule
    ? { ...head.start, verdict: 'header' }
    : startOfHeaderRows(head.rows, head.start, given);
  const rows = head.rows.slice(start.index).filter((row) => row !== rule);
  const [first] = rows;
  if (first) assertColumnCount(first.width, url, first.line);
  const notes = describeStart(url, head.rows, start, given);
  const headers = start.verdict === 'data' ? [] : rows.slice(0, given.headerRows ?? 1);
  const [header] = headers;
  for (const row of headers) assertHeaderReads(row, given, url);
  const types = header && resolveFormat(format).header === 'namesAndTypes' ? rows[headers.length] : undefined;
  const body = rows.slice(headers.length + (types ? 1 : 0));
  const position = (types ?? rule ?? headers.at(-1))?.next ?? from;
  const padded = !!rule && (!!widths || isPadded(rule, header!, body));
  const offers = rule || types ? [] : [...offerHeaderRows(head.rows, start, given), ...offerWidths(file, head)];
  if (rule)
    notes.push(`Skipped the dashes on line ${rule.line}${padded ? ', and the spaces that pad each cell' : ''}.`);
  if (!padded) notes.push(...describePunctuation(punctuation, spec.dialect));
  const { names: expected, typedPlaces: _, ...shown } = given;
  const width = widths?.length ?? (first ? widthOf(rows, headers.length, expected?.length) : (expected?.length ?? 0));
  const trailing = body.length > 1 && body.every((row) => row.width > width && isBlank(row.cells[width]));
  const quotesAll = quotesEveryCell(body, width);
  return {
    ...position,
    ...escaping,
    dialect: {
      ...shown,
      ...punctuation,
      header: header !== undefined,
      skipRows: start.index > 0 ? first!.line - 1 : from.line - 1,
      emptyRows: given.emptyRows ?? (isByProgram(header, given) && !quotesAll ? 'keep' : 'skip'),
      null: given.null ?? [''],
    },
    names: columnNames(width, joinHeaderRows(headers.map(({ cells }) => cells))),
    declared: types?.cells.map(parseChType),
    spare: widths ? 0 : Math.max((first?.width ?? 0) - width, trailing ? 1 : 0),
    padded,
    mayBeQuoteless: punctuation.delimiter === '\t' && punctuation.quote === '"' && given.quote === undefined,
    quotesAll,
    detectsNulls: given.null === undefined,
    asFormatSays: !!named && spec.dialect?.null === undefined && given.null !== undefined,
    notes: [...notes, ...offers.map(({ note }) => note)],
    offers,
    lines: widths && file.lines,
  };
}

/** The first rows as strings, without the blank ones. The window stays as it is. */
function sample({ input, from, given, end }: FileStart, punctuation: Punctuation): DelimitedRow[] {
  const rows: DelimitedRow[] = [];
  const { bytes } = input;
  const splitter = splitterFor(punctuation, given.widths);
  const unescapeCell = unescaper(punctuation, punctuation.quote === '' ? 'escapes' : 'punctuationOnly');

  function cellText(cell: number): string {
    const { starts, ends, flags } = splitter;
    if (!(flags[cell]! & ESCAPED)) return bytes.toString('utf8', starts[cell], ends[cell]);
    const copy = Buffer.from(bytes.subarray(starts[cell], ends[cell]));
    const view = new DataView(copy.buffer, copy.byteOffset, copy.length);
    return copy.toString('utf8', 0, unescapeCell({ bytes: copy, view }, 0, copy.length, (flags[cell]! & QUOTED) !== 0));
  }

  let afterBlank = false;
  let [blanks, cellsSeen] = [0, 0];
  for (let { start, line } = from; start < end && blanks < MAX_BLANK_LINES; ) {
    const next = { start: splitter.split(input, start), line: line + splitter.breaks + 1 };
    if (next.start === INCOMPLETE) break;
    const { count: width, problem } = splitter;
    const quoted = Array.from(splitter.flags.subarray(0, width), (flag) => (flag & QUOTED) !== 0);
    const cells = quoted.map((_, cell) => cellText(cell));
    const blank = !problem && cells.every(isBlank) && !quoted.includes(true);
    const validUtf8 = isUtf8(bytes.subarray(start, next.start));
    if (blank) blanks++;
    else {
      rows.push({ line, cells, afterBlank, width, quoted, problem, validUtf8, next });
      cellsSeen += width;
      if (rows.length === HEAD_ROWS || (cellsSeen > HEAD_CELLS && rows.length > 3)) break;
    }
    afterBlank = blank || cells.every(isBlank);
    ({ start, line } = next);
  }
  return rows;
}

function problemsIn(rows: DelimitedRow[]): number {
  return rows.filter((row) => row.problem).length;
}

function usesSingleQuotes(rows: DelimitedRow[]): boolean {
  const cells = rows.flatMap((row) => row.cells).filter((cell) => !isBlank(cell));
  const marked = cells.filter((cell) => /^'.*'$/s.test(cell));
  if (marked.length < 2 || rows.some((row) => row.quoted.includes(true))) return false;
  return marked.length * 2 > cells.filter((cell) => !isTyped(cell)).length;
}

/** The quoting to try in place of RFC 4180's, if the rows that it gave call for another. */
function otherQuoting({ input, given }: FileStart, rows: DelimitedRow[], delimiter: string): Partial<Punctuation>[] {
  if (given.quote === undefined && usesSingleQuotes(rows)) return [{ quote: "'" }];
  if (problemsIn(rows) === 0) return [];
  const escaped = given.escape === undefined && input.bytes.includes(BACKSLASH);
  // Tab-separated files are often written without quoting. Commas never are, so there a bad quote is an error.
  const unquoted =
    given.quote === undefined &&
    delimiter === '\t' &&
    (rows.some((row) => row.problem === 'stray') || rows.every((row) => row.problem || !row.quoted.includes(true)));
  return [
    ...(escaped ? [{ escape: 'backslash' } as const] : []),
    ...(unquoted ? [{ quote: '', escape: given.escape ?? 'none' } as const] : []),
  ];
}

function tryDelimiter(file: FileStart, delimiter: string): Trial {
  const { quote = '"', escape: style = quote === '' ? 'none' : 'double' } = file.given;
  let punctuation: Punctuation = { delimiter, quote, escape: style };
  let rows = sample(file, punctuation);
  const hasStray = rows.some((row) => row.problem === 'stray');
  for (const change of otherQuoting(file, rows, delimiter)) {
    const changed = sample(file, { ...punctuation, ...change });
    if (problemsIn(changed) > 0) continue;
    [punctuation, rows] = [{ ...punctuation, ...change }, changed];
    break;
  }
  return { punctuation, rows, start: findTableStart(rows, file.given), hasStray };
}

function tableRows({ rows, start }: Trial): DelimitedRow[] {
  return rows.slice(start.index);
}

/** The share of rows as wide as the table's first, or zero if that has one cell. */
function evenRowShare(trial: Trial): number {
  const rows = tableRows(trial);
  const width = rows[0]?.width ?? 0;
  const fits = (row: DelimitedRow): boolean =>
    row.width === width || (row.width === width + 1 && isBlank(row.cells[width]));
  return width < 2 ? 0 : rows.filter((row) => fits(row) && !row.problem).length / rows.length;
}

/** The share of cells that look whole: typed or quoted, and not split in the middle of a phrase. */
function wholeCellScore(trial: Trial): number {
  const scores = tableRows(trial).flatMap(({ cells, quoted }) =>
    cells.map((cell, index): number => (quoted[index] || isTyped(cell) ? 1 : /^ |\t/.test(cell) ? -1 : 0)),
  );
  return scores.reduce((sum, score) => sum + score, 0) / scores.length;
}

function best(trials: Trial[], score: (trial: Trial) => number): Trial[] {
  if (trials.length < 2) return trials;
  const scores = trials.map(score);
  return trials.filter((_, index) => scores[index] === Math.max(...scores));
}

function chooseDelimiter(file: FileStart): Trial {
  const { input, given } = file;
  const usual = tryDelimiter(file, file.usual);
  if (given.names && tableRows(usual).every((row) => row.width === given.names!.length)) return usual;
  const present = DELIMITERS.filter((each) => each !== file.usual && input.bytes.includes(each, file.from.start));
  const others = present.map((delimiter) => tryDelimiter(file, delimiter));
  const candidates = [usual, ...others].filter((trial) => evenRowShare(trial) > 0);
  const [chosen = usual, tied] = best(best(candidates, evenRowShare), wholeCellScore);
  if (!tied) return chosen;
  const answers = [chosen, tied].map((trial) => trial.punctuation.delimiter);
  const message = `The cells of ${input.url} may be separated by ${answers.map((each) => JSON.stringify(each)).join(' or by ')}.`;
  throw ambiguous(message, advice`Say which with ${option('delimiter')}.`, 'delimiter', answers, { file: input.url });
}

/** `a, b, c`: a space after every delimiter belongs to it, if a header or enough rows show the habit. */
function withSpace(file: FileStart, trial: Trial): Trial | undefined {
  const rows = tableRows(trial);
  const [first] = rows;
  if (!first || first.width < 2 || first.quoted[1] || !first.cells[1]!.startsWith(' ')) return undefined;
  const spaced = tryDelimiter(file, `${trial.punctuation.delimiter} `);
  const isSpaced = ({ cells, quoted }: DelimitedRow): boolean =>
    cells.every((cell, at) => at === 0 || quoted[at] || cell === '' || cell.startsWith(' '));
  const shown =
    spaced.start.verdict === 'data' ? rows.length > 2 && !file.given.names && rows.every(isSpaced) : isSpaced(first);
  return shown && evenRowShare(spaced) >= evenRowShare(trial) ? spaced : undefined;
}

/** Finds the delimiter and the quoting under which the first rows make the most even table. */
function detectPunctuation(file: FileStart): Trial {
  if (file.given.delimiter !== undefined) return tryDelimiter(file, file.given.delimiter);
  const trial = chooseDelimiter(file);
  return withSpace(file, trial) ?? trial;
}
