import type { EngineContext } from '../../engine/engine.ts';
import { openLake } from '../../formats/lake/open.ts';
import { readFileAs } from '../../formats/registry.ts';
import type { FileRequest, Source } from '../../formats/source.ts';
import { declaredFields, withStructure } from '../../formats/structure.ts';
import { advice, option } from '../../model/advice.ts';
import type { ChField } from '../../model/ch-type.ts';
import { SluiceError } from '../../model/errors.ts';
import { type Format, formatTakes, resolveFormat } from '../../model/formats.ts';
import type { FileSource } from '../../model/job-spec.ts';
import { type NestedSource, nestingOf, parentKeys } from '../../model/nesting.ts';
import { mapConcurrently } from '../../stores/concurrency.ts';
import { expand } from '../../stores/expand.ts';
import { storeKindOf } from '../../stores/registry.ts';
import { modifiedTime, type StoredFile } from '../../stores/store.ts';
import { type Constant, partitionConstants, withConstants } from './constant-columns.ts';
import { recognize } from './recognize.ts';
import { asWorkbooks, bySheet, sheetColumnOf } from './sheets.ts';
import { unite } from './union.ts';

export const OPEN_FILES = 8;

/** The first file's format, once all have the same kind of reader. A stray README among Parquet files must not become rows. */
function commonFormat(requests: FileRequest[]): Format {
  const readerOf = ({ format }: FileRequest): Format['reader'] =>
    resolveFormat(format).engineReads ? 'engine' : resolveFormat(format).reader;
  const first = requests[0]!;
  const odd = requests.find((request) => readerOf(request) !== readerOf(first));
  if (odd) {
    throw new SluiceError(
      'column_mismatch',
      `${first.file.url} is ${first.format}, but ${odd.file.url} is ${odd.format}.`,
      'Use a wildcard that matches files of one format, such as *.parquet.',
      { file: odd.file.url },
    );
  }
  const format = resolveFormat(first.format);
  if (format.reader && !format.tableMark) return format;
  throw new SluiceError(
    'unknown_format',
    `${first.file.url} is not a table of ${first.format}.`,
    "Name the table's folder.",
  );
}

/** The columns that say where each row comes from: its sheet and its file. */
function originConstants({ spec, file, format, sheet }: FileRequest, { description }: Source): Constant[] {
  const sheetColumn = formatTakes(resolveFormat(format), 'read', 'sheet-column') ? sheetColumnOf(spec) : undefined;
  const origins = [
    ['sheet-column', sheetColumn, sheet?.name ?? String(description.dialect?.sheet)],
    ['file-column', spec.fileColumn, description.files[0]?.url ?? file.url],
  ] as const;
  return origins.flatMap(([asked, name, value]) => {
    if (name === undefined) return [];
    if (!description.columns.some((column) => column.name === name))
      return { column: { name, type: { kind: 'String' } }, value };
    const hint = advice`Give ${option(asked)} another name.`;
    throw new SluiceError('invalid_option', `The source already has a column "${name}".`, hint);
  });
}

/** A structure need not mention the columns of sheets and file names. */
function structureOf(spec: FileSource): ChField[] | undefined {
  const fields = declaredFields(spec);
  if (!fields) return undefined;
  const added = [sheetColumnOf(spec), spec.fileColumn].flatMap((name): ChField[] =>
    name === undefined || fields.some((field) => field.name === name) ? [] : [{ name, type: { kind: 'String' } }],
  );
  return [...fields, ...added];
}

/** Files of one time stay in the order of their names. */
function inOrder(files: StoredFile[], { fileOrder }: FileSource): StoredFile[] {
  if (fileOrder !== 'time' || files.length < 2) return files;
  return files.toSorted((a, b) => modifiedTime(a, 'file-order') - modifiedTime(b, 'file-order'));
}

async function openPlainFiles(given: NestedSource, context: EngineContext, chosen?: StoredFile[]): Promise<Source> {
  const files = inOrder(chosen ?? (await expand(given, context)), given);
  const urls = files.map(({ url }) => url);
  // What folders say is said of the record, and so is no column of a child table.
  const ofFolders = parentKeys(given) ? urls.map(() => []) : partitionConstants(urls, given.locations);
  const spec = { ...given, folderColumns: [...new Set(ofFolders.flat().map(({ column }) => column.name))] };
  const byFile = await mapConcurrently(files, OPEN_FILES, async (file): Promise<FileRequest> => {
    const { format, compression } = await recognize(file, spec, context);
    return { file, format: format.name, compression, spec, several: files.length > 1 };
  });
  const { engineReads, workbook } = commonFormat(byFile);
  const requests = await bySheet(byFile, context);
  // Every query that runs beside another needs an engine of its own.
  const inEngine = engineReads || requests.some(({ compression }) => compression === 'xz' || compression === 'lz4');
  const concurrency = inEngine || workbook ? 1 : OPEN_FILES;
  const stored = await mapConcurrently(requests, concurrency, (request) => readFileAs(request, context));
  const opened = await withNesting(stored, spec);
  const partitions = new Map(ofFolders.map((constants, at) => [files[at], constants]));
  const addConstants = (file: Source, at: number): Source =>
    withConstants(file, [...partitions.get(requests[at]!.file)!, ...originConstants(requests[at]!, file)]);
  const join = (each: Source[]): Source => asWorkbooks(unite(each.map(addConstants), concurrency), requests);
  const source = (await opened[0]!.unite?.(opened, { join, concurrency })) ?? join(opened);
  return { ...source, description: { ...source.description, parquet: opened[0]!.summarize?.() } };
}

/** A reader of text takes lists and objects apart itself, before it types their values. */
async function withNesting(files: Source[], spec: FileSource): Promise<Source[]> {
  const nesting = nestingOf(spec);
  const format = nesting && resolveFormat(files[0]!.description.format);
  if (!nesting || format?.types !== 'file' || !formatTakes(format, 'read', 'unnest')) return files;
  return (await import('../../formats/nesting/typed.ts')).withNestedTypes(files, nesting);
}

/** The files, folders and wildcards of a spec, or the table of a lake, as one source. `chosen` are those of its files to read. */
export async function openFiles(spec: FileSource, context: EngineContext, chosen?: StoredFile[]): Promise<Source> {
  // An unknown scheme is refused before any message quotes its location, in which nothing tells a secret.
  for (const location of spec.locations) storeKindOf(location);
  const structure = structureOf(spec);
  const lake = await openLake(spec, context);
  const source = lake ? (await withNesting([lake], spec))[0]! : await openPlainFiles(spec, context, chosen);
  if (!spec.readAs?.length) return withStructure(source, structure);
  const { withReadings } = await import('../../formats/readings/source.ts');
  return withStructure(await withReadings(source, spec.readAs, structure), structure);
}
