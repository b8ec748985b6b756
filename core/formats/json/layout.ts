import { LF, OPEN_BRACE, OPEN_BRACKET } from '../../codec/ascii.ts';
import { JsonScanner } from '../../codec/json/scanner.ts';
import { columnNames } from '../../mapping/names.ts';
import { type Advice, advice, option } from '../../model/advice.ts';
import type { ChType } from '../../model/ch-type.ts';
import { parseChType } from '../../model/ch-type-text.ts';
import { SluiceError } from '../../model/errors.ts';
import { type Format, resolveFormat } from '../../model/formats.ts';
import { isWithin, namedLists, nestingOf } from '../../model/nesting.ts';
import type { FileRequest } from '../source.ts';
import { ambiguous, assertColumnCount, MAX_COLUMNS } from '../text/errors.ts';
import type { Tokenizer } from '../text/grid.ts';
import type { TextWindow } from '../text/window.ts';
import type { RecordShape } from './record.ts';
import { holdsRecords, listMembers, type Member, pathBelow } from './values.ts';

/** Where a JSON file's records are. */
export interface JsonLayout {
  start: number;
  line: number;
  shape: RecordShape;
  /** The columns that are known before any record is read. */
  names: string[];
  named: boolean;
  declared?: ChType[];
  /** The records are the items of an array, which is within `depth` objects. */
  inArray: boolean;
  depth: number;
  /** Each record has a line of its own. */
  byLine: boolean;
  recordsKey?: string;
  /** Sluice chose the key, so another key with records makes the file ambiguous. */
  guessed?: boolean;
  /** The document has only this key, and an empty array under it. */
  emptyUnder?: string;
  notes: Advice[];
}

const SHOWN_BYTES = 24;
const TOP = { position: 0, line: 1 };

/** Finds the layout in a file's first window. Its methods give undefined when that holds too little. */
export class JsonLayoutFinder {
  private readonly input: TextWindow;
  private readonly scanner: JsonScanner;

  constructor(input: TextWindow) {
    this.input = input;
    this.scanner = new JsonScanner().over(input.bytes, input.end);
  }

  find({ format, spec }: FileRequest, guessedKey?: string): JsonLayout | undefined {
    const { json, header } = resolveFormat(format);
    const { records, lines } = json!;
    const { scanner } = this;
    const start = scanner.space(0);
    if (guessedKey !== undefined) return this.underGuessedKey(start, guessedKey);
    const key = spec.dialect?.recordsKey;
    if (lines && records === 'arrays') return this.compactRows(start, header);
    if (scanner.peek(start) === OPEN_BRACKET && !key) return this.array(start, 0);
    if (key) return this.underKey(start, key, key, 1);
    const wrapped = key === undefined && !lines && scanner.peek(start) === OPEN_BRACE;
    return wrapped ? this.document(start, namedLists(nestingOf(spec))) : this.sequence(start, 'objects');
  }

  private isCut(end: number): boolean {
    return ~end === this.input.end && !this.input.done;
  }

  private at(start: number, shape: RecordShape, names: string[] = []): JsonLayout {
    const line = lineAt(this.input, start, TOP);
    return { start, line, shape, names, named: shape !== 'arrays', inArray: false, depth: 0, byLine: false, notes: [] };
  }

  /** Values one after another. They are taken to have a line each unless the first spans several. */
  private sequence(start: number, shape: RecordShape, names?: string[]): JsonLayout | undefined {
    const end = this.scanner.value(start);
    if (this.isCut(end)) return undefined;
    const lineEnd = this.input.bytes.indexOf(LF, start);
    const firstLine = this.input.bytes.toString('latin1', start, Math.min(lineEnd, start + 8)).trim();
    return { ...this.at(start, shape, names), byLine: end >= 0 ? end <= lineEnd : firstLine.length > 1 };
  }

  private positionalNames(start: number): string[] | undefined {
    const { members, end } = listMembers(this.scanner, start, false);
    assertColumnCount(members.length, this.input.url, lineAt(this.input, start, TOP));
    return this.isCut(end) ? undefined : columnNames(members.length);
  }

  private array(open: number, depth: number): JsonLayout | undefined {
    const first = this.scanner.space(open + 1);
    const mark = String.fromCharCode(this.scanner.peek(first));
    const shape = mark === '[' ? 'arrays' : '{]'.includes(mark) ? 'objects' : 'values';
    const names = shape === 'arrays' ? this.positionalNames(first) : shape === 'values' ? ['value'] : [];
    return names && { ...this.at(open + 1, shape, names), inArray: true, depth };
  }

  private parse(start: number, end: number): unknown {
    if (end < 0) throw brokenJson(this.input, ~end, TOP);
    return JSON.parse(this.input.bytes.toString('utf8', start, end));
  }

  /** ClickHouse's JSONCompactEachRow, perhaps under a row of names and one of types. */
  private compactRows(from: number, stated: Format['header']): JsonLayout | undefined {
    const headers: string[][] = [];
    let start = from;
    const count = stated === 'namesAndTypes' ? 2 : stated ? 1 : 0;
    while (headers.length < count && start !== this.input.end) {
      const end = this.scanner.value(start);
      if (this.isCut(end)) return undefined;
      headers.push([this.parse(start, end)].flat().map(String));
      start = this.scanner.space(end);
    }
    const [header, types] = headers;
    const names = header ? columnNames(header.length, header) : this.positionalNames(start);
    const layout = names && this.sequence(start, 'arrays', names);
    return layout && { ...layout, named: header !== undefined, declared: types?.map(parseChType) };
  }

  private underKey(open: number, path: string, recordsKey: string, depth: number): JsonLayout | undefined {
    const { members, end } = listMembers(this.scanner, open, true);
    const member =
      members.find(({ key }) => key === path) ?? members.find(({ key }) => pathBelow(key, path) !== undefined);
    const mark = member && this.scanner.peek(member.start);
    if (member?.key === path && mark === OPEN_BRACKET) {
      const layout = this.array(member.start, depth);
      return layout && this.withMeta({ ...layout, recordsKey }, members);
    }
    if (member && member.key !== path && mark === OPEN_BRACE) {
      return this.underKey(member.start, pathBelow(member.key, path)!, recordsKey, depth + 1);
    }
    if (this.isCut(end)) return undefined;
    if (end < 0 && this.scanner.peek(open) === OPEN_BRACE) throw brokenJson(this.input, ~end, TOP);
    const { url: file } = this.input;
    const hint = advice`Give ${option('records-key')} the key of the array of records, such as data or result.items.`;
    throw new SluiceError('not_found', `${file} has no array under the key "${recordsKey}".`, hint, { file });
  }

  /** The columns that ClickHouse's JSON and JSONCompact formats list under `meta`. */
  private metaOf(members: Member[]): { name: string; type: string }[] | undefined {
    const [meta, data] = members;
    if (meta?.key !== 'meta' || data?.key !== 'data') return undefined;
    const fields = this.parse(meta.start, meta.end);
    const isField = (field: Record<string, unknown> | null): boolean =>
      typeof field?.name === 'string' && typeof field.type === 'string' && Object.keys(field).length === 2;
    const listed = Array.isArray(fields) && fields.length > 0 && fields.length <= MAX_COLUMNS;
    return listed && fields.every(isField) ? fields : undefined;
  }

  private withMeta(layout: JsonLayout, members: Member[]): JsonLayout {
    const fields = layout.recordsKey === 'data' ? this.metaOf(members) : undefined;
    const names = [...new Set(fields?.map(({ name }) => name))];
    if (fields?.length !== names.length || layout.shape === 'values') return layout;
    return { ...layout, names, named: true, declared: fields.map(({ type }) => parseChType(type)) };
  }

  /** An object: the first of many records, a record alone, or a wrapper around an array of them. */
  private document(open: number, lists: string[]): JsonLayout | undefined {
    const { scanner, input } = this;
    const { members, end } = listMembers(scanner, open, true);
    if (end >= 0 && scanner.space(end) < input.end) return this.sequence(open, 'objects');
    if (this.metaOf(members)) return this.underKey(open, 'data', 'data', 1);
    // A list that the job names belongs to a record.
    if (members.some(({ key }) => lists.some((list) => isWithin(list, key)))) return this.sequence(open, 'objects');
    const keys = members.filter(({ start }) => holdsRecords(scanner, start)).map(({ key }) => key);
    if (keys.length > 1) throw ambiguousRecordsKey(input.url, keys);
    if (keys.length === 1) return this.underGuessedKey(open, keys[0]!);
    const layout = this.sequence(open, 'objects');
    const only = members.length === 1 && end >= 0 ? members[0]! : undefined;
    const isEmpty = only && scanner.peek(only.start) === OPEN_BRACKET && scanner.space(only.start + 1) === only.end - 1;
    return layout && isEmpty ? { ...layout, emptyUnder: only.key } : layout;
  }

  private underGuessedKey(open: number, key: string): JsonLayout | undefined {
    const layout = this.underKey(open, key, key, 1);
    const note = advice`Read the records under "${key}", and no other key. For the whole document as one row, use ${option('records-key', '')}.`;
    return layout && { ...layout, guessed: true, notes: [note] };
  }
}

/** A position in the window whose line is known. */
type KnownLine = Pick<Tokenizer, 'position' | 'line'>;

function lineAt({ bytes }: TextWindow, position: number, from: KnownLine): number {
  let { line } = from;
  for (let at = from.position; at < position; at++) if (bytes[at] === LF) line++;
  return line;
}

export function describeFault({ bytes, end }: TextWindow, fault: number): string {
  if (fault >= end) return 'the JSON is cut short';
  const [near = ''] = bytes.toString('utf8', fault, Math.min(end, fault + SHOWN_BYTES)).split(/[\r\n]/);
  return near === '' ? 'a JSON string has a line break in it' : `the JSON is not valid at ${JSON.stringify(near)}`;
}

export function brokenJson(input: TextWindow, fault: number, from: KnownLine): SluiceError {
  const { url: file } = input;
  const line = lineAt(input, fault, from);
  const hint = advice`Mend the file: JSON has no comments and no comma before a closing bracket. If each line is a record, use ${option('format', 'JSONEachRow')} or JSONCompactEachRow.`;
  const message = `${file}, line ${line}: ${describeFault(input, fault)}.`;
  return new SluiceError('malformed_row', message, hint, { file, line });
}

export function ambiguousRecordsKey(file: string, keys: string[]): SluiceError {
  const answers = keys.slice(0, 10);
  const message = `${file} has records under more than one key: ${answers.join(', ')}.`;
  const hint = advice`Choose one with ${option('records-key')}, or read the whole document as one row with ${option('records-key', '')}.`;
  return ambiguous(message, hint, 'records-key', answers, { file });
}
