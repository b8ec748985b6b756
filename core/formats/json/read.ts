import type { EngineContext } from '../../engine/engine.ts';
import { advice, option } from '../../model/advice.ts';
import { codeOf, SluiceError } from '../../model/errors.ts';
import { nestingOf } from '../../model/nesting.ts';
import type { FileRequest, Source } from '../source.ts';
import { ambiguous } from '../text/errors.ts';
import { type TextBlock, tokenize } from '../text/grid.ts';
import { fromHead, textRanges } from '../text/input.ts';
import { type DecisionContext, type SourceDecision, type TextTable, typedSource } from '../text/source.ts';
import { TextWindow } from '../text/window.ts';
import { withExtendedJson } from './extended.ts';
import { ambiguousRecordsKey, type JsonLayout, JsonLayoutFinder } from './layout.ts';
import { withPaths } from './paths.ts';
import { JsonTokenizer } from './tokenizer.ts';

interface JsonTable extends TextTable {
  url: string;
  layout: JsonLayout;
  /** Whether a record was read, and the paths that some record has. */
  found: { records: boolean; paths: Set<string> };
  under(key: string): Promise<JsonTable>;
}

/** Reads JSON lines, an array of records, an array under a key, and ClickHouse's JSON and compact formats. */
export default async function readJson(request: FileRequest, context: EngineContext): Promise<Source> {
  const records = await openTable(request, context);
  const nesting = nestingOf(request.spec);
  const table = nesting ? (await import('./nested.ts')).withNestedJson(records, records.url, nesting) : records;
  return typedSource(request, withExtendedJson(table, request.spec.readAs));
}

async function openTable(request: FileRequest, context: EngineContext, guessedKey?: string): Promise<JsonTable> {
  const layout = await fromHead(request, context, (input) => new JsonLayoutFinder(input).find(request, guessedKey));
  const { names, named, declared, notes, recordsKey } = layout;
  const table: JsonTable = {
    names,
    named,
    declared,
    notes,
    json: true,
    dialect: { ...request.spec.dialect, ...(recordsKey !== undefined && { recordsKey }) },
    url: request.file.url,
    layout,
    found: { records: false, paths: new Set() },
    read: (known) => readRecords(request, table, known, context),
    decide,
    under: (key) => openTable(request, context, key),
  };
  return table;
}

/** `known` has the columns of an earlier pass, among them the paths, whose places the blocks keep. */
async function* readRecords(
  request: FileRequest,
  { layout, found }: JsonTable,
  known: string[],
  context: EngineContext,
): AsyncGenerator<TextBlock> {
  await using input = new TextWindow(request.file.url, textRanges(request, context), context.signal);
  const paths = [...new Set(request.spec.dialect?.paths)];
  const keys = known.filter((name) => !paths.includes(name));
  let width = known.indexOf(paths[0]!);
  for await (const block of tokenize(input, new JsonTokenizer(layout, keys, input.url))) {
    assertNoKey(paths, block, input.url);
    if (width < 0) width = block.names.length;
    found.records ||= block.rows > 0;
    yield paths.length > 0 ? withPaths(block, paths, width, found.paths) : block;
  }
}

/** The key under which one file was found to have its records is that of all, even where its array is empty. */
async function underOneKey(given: JsonTable[]): Promise<JsonTable[]> {
  const keys = [...new Set(given.flatMap(({ layout }) => (layout.guessed ? layout.recordsKey! : [])))];
  const [key, other] = keys;
  if (other !== undefined)
    throw ambiguousRecordsKey(given.find(({ layout }) => layout.recordsKey === other)!.url, keys);
  if (key === undefined) {
    const { url, layout } = given[0]!;
    if (given.every((table) => table.layout.emptyUnder !== undefined)) throw ambiguousEmptyKey(url, layout.emptyUnder!);
    return given;
  }
  const tables: JsonTable[] = [];
  for (const table of given) {
    const isRows = !table.layout.inArray && table.found.records;
    const refuse = (error: unknown): Promise<never> =>
      Promise.reject(codeOf(error) === 'not_found' ? ambiguousEmptyKey(table.url, key) : error);
    tables.push(isRows ? await table.under(key).catch(refuse) : table);
  }
  return tables;
}

async function decide(given: JsonTable[], { complete }: DecisionContext): Promise<SourceDecision> {
  const tables = await underOneKey(given);
  const isSettled = tables.every((table, at) => table === given[at]);
  const path = given[0]!.dialect.paths?.find((each) => !given.some(({ found }) => found.paths.has(each)));
  if (!isSettled || path === undefined || !given.some(({ found }) => found.records)) return { tables };
  if (!complete) return { tables, needsAllRows: true };
  const hint = advice`Correct it or leave it out of ${option('paths')}. Keys are compared with their case, and items count from 0.`;
  throw new SluiceError('not_found', `No record has the path "${path}".`, hint, { file: given[0]!.url, column: path });
}

function assertNoKey(paths: string[], { names }: TextBlock, file: string): void {
  const key = paths.find((path) => names.includes(path));
  if (key === undefined) return;
  const hint = advice`Leave it out of ${option('paths')}.`;
  throw new SluiceError('invalid_option', `"${key}" is a key of ${file}, and a column already.`, hint);
}

function ambiguousEmptyKey(file: string, key: string): SluiceError {
  const message = `${file} has no records under "${key}". It may hold none, or be a record itself.`;
  const hint = advice`Use ${option('records-key', key)} if the records belong under that key, or ${option('records-key', '')} to read each document as one row.`;
  return ambiguous(message, hint, 'records-key', [key, ''], { file });
}
