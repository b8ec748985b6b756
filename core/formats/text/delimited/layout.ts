import { CR, LF } from '../../../codec/parse/ascii.ts';
import type { ChType } from '../../../model/ch-type.ts';
import { parseChType } from '../../../model/ch-type-parser.ts';
import { SluiceError } from '../../../model/errors.ts';
import type { Dialect } from '../../../model/file-options.ts';
import { findFormat } from '../../../model/formats.ts';
import type { FileRequest } from '../../source.ts';
import { columnNames, isBlank } from '../header.ts';
import { notInEncoding, type TextInput } from '../input.ts';
import { MAX_COLUMNS, tooManyColumns } from '../limits.ts';
import { describeStart, type Given, givenDialect } from '../table-start.ts';
import { backslashesIn, escapesInDoubt } from './escapes.ts';
import { detectNulls } from './nulls.ts';
import { detectPunctuation, type Reading } from './punctuation.ts';
import type { DelimitedRow, Place } from './sample.ts';
import type { Punctuation } from './splitter.ts';
import { unclosedQuote } from './tokenizer.ts';

const SEP_LINE = /^"?sep=(.)"?[,;]*(?:[\r\n]|$)/i;
const QUOTED_LINE = /^"[^"]+"(?:\t"|\r?\n)/;

/** How to read a delimited file. The place is that of its first row of data. */
export interface Layout extends Place {
  dialect: Dialect & Punctuation & { null: string[] };
  names: string[];
  declared: ChType[] | undefined;
  /** How many empty cells a row may have after its last column. */
  spare: number;
  /** Numbers too are in quotes, so quotes say nothing of a cell. */
  quotesAll: boolean;
  /** The file has tabs, and no backslash so far by which to tell whether it has escapes. */
  escapesUnknown: boolean;
  notes: string[];
}

function firstBytes({ bytes, end }: TextInput): string {
  return bytes.toString('utf8', 0, Math.min(end, 256));
}

function assertUsable({ delimiter = '', quote = '' }: Dialect): void {
  const clashes = quote !== '' && (delimiter.includes(quote) || !/^[!-[\]-~]$/.test(quote));
  if (!clashes && !/[\r\n\\]/.test(delimiter)) return;
  throw new SluiceError(
    'invalid_option',
    'The delimiter and the quote must differ, and neither may be a line end or a backslash.',
    'Give --delimiter the characters themselves, and --quote one ASCII character or none.',
  );
}

/** Undefined if the window ends first. */
function afterLines({ bytes, end, done }: TextInput, count: number): Place | undefined {
  let start = 0;
  let line = 1;
  for (; line <= count && start < end; start++) {
    if (bytes[start] === LF || (bytes[start] === CR && bytes[start + 1] !== LF)) line++;
  }
  return start < end || done ? { start, line } : undefined;
}

/** A format named TSV is ClickHouse's, with escapes. A file called `.tsv` has them only if it shows so. */
function withEscapes(input: TextInput, { format, spec }: FileRequest, given: Dialect): Dialect {
  if (format.startsWith('TSVRaw')) return { quote: '', escape: 'none', null: ['\\N'], delimiter: '\t', ...given };
  const tabbed = given.delimiter === '\t' || (given.delimiter === undefined && format.startsWith('TSV'));
  if (!tabbed) return given;
  const named = format.startsWith('TSV') && findFormat(spec.format) !== undefined;
  const quotesNames = !named && given.quote !== '' && QUOTED_LINE.test(firstBytes(input));
  if (quotesNames) return { escape: 'double', ...given };
  const backslashes = given.escape === undefined && !given.quote ? backslashesIn(input, 0) : 'plain';
  if (backslashes === (named ? 'likelyPlain' : 'either')) throw escapesInDoubt(input.url);
  const escaped = given.escape === 'backslash' || backslashes === 'escapes' || (named && backslashes !== 'plain');
  return escaped ? { quote: '', null: ['\\N'], delimiter: '\t', ...given, escape: 'backslash' } : given;
}

/** The columns, without those at the end that come of a separator after the last cell of every row. */
function widthOf(rows: DelimitedRow[], header: boolean, expected = Number.POSITIVE_INFINITY): number {
  let width = rows[0]?.width ?? 0;
  const least = header ? 1 : expected;
  while (width > least && rows.every((row) => isBlank(row.cells[width - 1]))) width--;
  return width;
}

function assertHeader(file: string, row: DelimitedRow, encoding: string | undefined): void {
  if (!row.validUtf8 || row.cells.some((cell) => cell.includes('\0'))) throw notInEncoding(file, encoding);
  if (row.problem) throw unclosedQuote(file, row.line);
}

function readHead(input: TextInput, request: FileRequest, from: Place, asked: Dialect): [Dialect, Reading] {
  const usual = request.format.startsWith('TSV') ? '\t' : ',';
  const given = withEscapes(input, request, asked);
  const reading = detectPunctuation({ input, from, given, usual });
  const foundTabs = reading.punctuation.delimiter === '\t' && usual !== '\t' && given.delimiter === undefined;
  return foundTabs ? readHead(input, request, from, { ...asked, delimiter: '\t' }) : [given, reading];
}

function quotesEveryCell(body: DelimitedRow[], width: number): boolean {
  const hasNumbers = body.some(({ cells }) => cells.some((cell) => /^-?\d[\d.]*$/.test(cell)));
  return hasNumbers && body.every(({ quoted }) => !quoted.slice(0, width).includes(false));
}

/**
 * Spreadsheets pad with empty rows, and quote no more than they must. A program that writes such a
 * row means it, and shows itself by quoting names, by escaping, or by leaving out the header.
 */
function isByProgram(head: DelimitedRow | undefined, given: Dialect): boolean {
  if (given.quote === '' && given.null) return true;
  return head ? !head.quoted.includes(false) : given.names !== undefined;
}

function layoutOf(input: TextInput, format: string, from: Place, given: Given, reading: Reading): Layout {
  const { punctuation, start } = reading;
  const rows = reading.rows.slice(start.index);
  const [first] = rows;
  if (first && first.width > MAX_COLUMNS) throw tooManyColumns(input.url, first.line);
  const notes = describeStart(input.url, reading.rows, start, given);
  const head = start.verdict === 'data' ? undefined : first;
  if (head) assertHeader(input.url, head, given.encoding);
  const types = head && format.endsWith('AndTypes') ? rows[1] : undefined;
  const body = rows.slice(types ? 2 : head ? 1 : 0);
  const place = (types ?? head)?.next ?? from;
  const { names: expected, typedPlaces: _, ...shown } = given;
  const width = first ? widthOf(rows, head !== undefined, expected?.length) : (expected?.length ?? 0);
  const trailing = body.length > 1 && body.every((row) => row.width > width && isBlank(row.cells[width]));
  const quotesAll = quotesEveryCell(body, width);
  const mayEscape = punctuation.delimiter === '\t' && given.escape === undefined && !given.quote;
  return {
    ...place,
    dialect: {
      ...shown,
      ...punctuation,
      header: head !== undefined,
      skipRows: start.index > 0 ? first!.line - 1 : from.line - 1,
      emptyRows: given.emptyRows ?? (isByProgram(head, given) && !quotesAll ? 'keep' : 'skip'),
      null: given.null ?? detectNulls(input, place, punctuation),
    },
    names: columnNames(width, head?.cells),
    declared: types?.cells.map(parseChType),
    spare: Math.max((first?.width ?? 0) - width, trailing ? 1 : 0),
    quotesAll,
    escapesUnknown: mayEscape && backslashesIn(input, 0) === 'absent',
    notes,
  };
}

/** Works out the layout from the file's first window. Undefined if that holds too little. */
export function detectLayout(input: TextInput, request: FileRequest, lastTry: boolean): Layout | undefined {
  const sep = SEP_LINE.exec(firstBytes(input))?.[1];
  const asked = givenDialect(request);
  if (sep) asked.delimiter ??= sep;
  assertUsable(asked);
  const from = afterLines(input, Math.max(asked.skipRows ?? 0, sep ? 1 : 0));
  if (!from) return undefined;
  const [given, reading] = readHead(input, request, from, asked);
  const enough = lastTry || reading.rows.length - reading.start.index >= 3;
  return enough ? layoutOf(input, request.format, from, given, reading) : undefined;
}
