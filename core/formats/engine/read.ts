import type { Block } from '../../codec/block.ts';
import type { Vector } from '../../codec/vector.ts';
import {
  type EngineContext,
  type EngineSettings,
  type EngineTable,
  numberedBlocks,
  queryText,
} from '../../engine/engine.ts';
import { toStringSql } from '../../engine/printing.ts';
import { advice, option } from '../../model/advice.ts';
import { holds, mapDeep } from '../../model/ch-nesting.ts';
import { bareType, type ChField, type ChType, NULLABLE_STRING, nullable } from '../../model/ch-type.ts';
import { parseChType, printStructure, quoteChName } from '../../model/ch-type-text.ts';
import type { Column } from '../../model/column.ts';
import { SluiceError } from '../../model/errors.ts';
import { type Format, resolveFormat } from '../../model/formats.ts';
import { sumChanges } from '../../model/result.ts';
import type { StoredFile } from '../../stores/store.ts';
import { type Annotation, annotated } from '../annotations/annotate.ts';
import { unpacked } from '../compression.ts';
import type { FileReader, FileRequest, ReadOptions, Source } from '../source.ts';
import { declaredFields } from '../structure.ts';
import { columnsOf, describeFile } from '../typed-file.ts';
import { AS_TEXT_SETTINGS, engineFor, READ_SETTINGS } from './settings.ts';

export interface ReadField extends ChField {
  /** Set where the engine would change the column's values. */
  refusal?: SluiceError;
  /** How many of the file's values it changes, where the user's structure accepts that. */
  changed?: number;
}

/** How the engine is to read one file. */
export interface EngineRead {
  table: EngineTable;
  fields: ReadField[];
  settings?: EngineSettings;
  /** Undoes the stand-in type in which the engine gave a column. */
  restore?(vector: Vector, type: ChType): Vector;
  /** Passes the blocks on, and stops where the file shows that the engine misread a value, unless the user accepted that. */
  guard?(blocks: AsyncIterable<Block>, onChange: (column: string) => void): AsyncIterable<Block>;
  /** What the file's metadata says of its values, in the order in which it applies. */
  annotations?: (Annotation | undefined)[];
}

/** All that is special to a format when the engine reads it. The request's file is unpacked. */
type PrepareRead = (request: FileRequest, context: EngineContext) => EngineRead | Promise<EngineRead>;

/** The columns that the engine finds in a file. */
export async function describeTable(
  table: EngineTable,
  context: EngineContext,
  settings = READ_SETTINGS,
): Promise<ChField[]> {
  const query = { sql: 'DESCRIBE {source:Table}', tables: { source: table }, settings };
  return (await queryText(context, query)).map(([name, type]) => ({ name: name!, type: parseChType(type!) }));
}

/**
 * For a file that does not state its columns, which are then those of the user's structure. Where its values have types
 * of their own, `widen` gives a type so wide that the engine wraps and cuts nothing on the way to it.
 */
export function readByStructure({ file, format, spec }: FileRequest, widen?: (type: ChType) => ChType): EngineRead {
  const declared = declaredFields(spec);
  if (!declared) {
    throw new SluiceError(
      'ambiguous',
      `A file of the ${format} format does not say what its columns are.`,
      advice`Give them with ${option('structure')}, such as 'id Int64, name Nullable(String)'.`,
      { file: file.url },
    );
  }
  const fields = declared.map(({ name, type }) => {
    if (!widen) return { name, type };
    const wide = mapDeep(type, widen);
    // Such a file can spell NULL for any scalar, and the engine would make it zero.
    const isScalar = !['Array', 'Map', 'Tuple', 'Geo'].includes(bareType(wide).kind);
    return { name, type: isScalar ? nullable(bareType(wide)) : wide };
  });
  return { table: { kind: 'file', file, format, structure: printStructure(fields) }, fields };
}

/** A Variant and its like are read as their text when the user's structure names them. */
function selectExpression(column: Column, declared: ChField[] | undefined): { column: Column; sql: string } {
  const name = quoteChName(column.name);
  const isNamed = declared?.some((field) => field.name === column.name);
  if (!isNamed || !holds(column.type, ({ kind }) => kind === 'Unsupported')) return { column, sql: name };
  const sql = `if(isNull(${name}), NULL, ${toStringSql(name, column.type)})`;
  return { column: { ...column, type: NULLABLE_STRING }, sql };
}

/** `file` is the request's, unpacked. */
export function engineSource(request: FileRequest, file: StoredFile, read: EngineRead, context: EngineContext): Source {
  const declared = declaredFields(request.spec);
  const { table, fields, restore, guard, annotations = [], ...own } = read;
  const all = columnsOf(fields).map((column, at) => ({ ...fields[at]!, ...selectExpression(column, declared) }));
  let changes = new Map<string, number>();
  const onChange = (column: string): void => void changes.set(column, changes.get(column)! + 1);

  async function* blocks({ columns: names, limit }: ReadOptions = {}): AsyncGenerator<Block> {
    const wanted = all.filter(({ column }) => names?.includes(column.name) ?? true);
    changes = new Map(wanted.map(({ column, changed = 0 }) => [column.name, changed]));
    const refusal = wanted.find((each) => each.refusal)?.refusal;
    if (refusal) throw refusal;
    const columns = wanted.map(({ column }) => column);
    const selected = wanted.map(({ sql }) => sql).join(', ') || '1';
    const sql = `SELECT ${selected} FROM {source:Table}${limit === undefined ? '' : ` LIMIT ${limit}`}`;
    const settings = {
      ...READ_SETTINGS,
      ...own.settings,
      input_format_skip_unknown_fields: Number(wanted.length < all.length),
    };
    for await (const block of numberedBlocks({ sql, tables: { source: table }, settings }, file.url, context)) {
      const vectors = columns.map(({ type }, at) => restore?.(block.vectors[at]!, type) ?? block.vectors[at]!);
      yield { ...block, columns, vectors };
    }
  }

  const described = all.map(({ column }) => column);
  const source: Source = {
    description: describeFile(request, described),
    blocks: (options) => guard?.(blocks(options), onChange) ?? blocks(options),
    inputChanges: () => sumChanges(Object.fromEntries(changes)),
    usesEngine: true,
  };
  return annotations.reduce(annotated, source);
}

/** The reader of a typed format that the engine decodes. */
export function engineReader(prepare: PrepareRead): FileReader {
  return async (request, context) => {
    await engineFor(request.format, context);
    const file = await unpacked(request, context);
    return engineSource(request, file, await prepare({ ...request, file }, context), context);
  };
}

async function asDescribed({ file, format }: FileRequest, context: EngineContext): Promise<EngineRead> {
  const table: EngineTable = { kind: 'file', file, format };
  const fields = await describeTable(table, context);
  if (resolveFormat(format).wholeRecords !== 'bytes') return { table, fields };
  return { table, fields: [{ name: fields[0]!.name, type: { kind: 'String', meaning: 'binary' } }] };
}

/** Enough for the names of PostgreSQL's widest table. */
const MOST_ROWLESS_BYTES = 1 << 18;
const ROWLESS_JSON = /^\s*(\[\s*\]|\{\s*("([^"\\]|\\.)*"\s*:\s*\[\s*\]\s*(,\s*)?)*\})\s*$/;

/** Whether the file is a JSON document of no rows, or of columns without values. */
async function isRowlessJson(file: StoredFile, format: string): Promise<boolean> {
  const { size = Infinity } = file;
  if (resolveFormat(format).nesting !== 'json' || size > MOST_ROWLESS_BYTES) return false;
  return ROWLESS_JSON.test((await file.read(0, size)).toString('latin1'));
}

/** The engine refuses a file without rows, for having no columns. */
async function rowlessText(request: FileRequest): Promise<Source> {
  const { typedSource } = await import('../text/source.ts');
  return typedSource(request, { names: [], named: true, dialect: {}, notes: [], async *read() {} });
}

/** The engine only splits the file into cells, since its own reading of numbers and dates changes them. */
async function readAsText(request: FileRequest, context: EngineContext): Promise<Source> {
  const { format, spec } = request;
  const { positional, wholeRecords } = resolveFormat(format);
  await engineFor(format, context);
  const file = await unpacked(request, context);
  if (await isRowlessJson(file, format)) return rowlessText(request);
  const found = await describeTable({ kind: 'file', file, format }, context, AS_TEXT_SETTINGS);
  const cells = found.map(({ name }) => ({ name, type: wholeRecords ? found[0]!.type : NULLABLE_STRING }));
  const source = { kind: 'file', file, format, structure: printStructure(cells) } as const;
  const query = { sql: 'SELECT * FROM {source:Table}', tables: { source }, settings: AS_TEXT_SETTINGS };
  const names = found.map(({ name }) => name);
  const { typedSource } = await import('../text/source.ts');
  return typedSource(request, {
    names,
    named: !positional,
    dialect: spec.dialect ?? {},
    notes: [],
    async *read() {
      for await (const block of numberedBlocks(query, file.url, context)) {
        // The engine does not tell lines, so rows stand in for them.
        const lines = new Float64Array(block.rows).map((_, row) => block.origin!.firstRow + row);
        yield { ...block, names, origin: { ...block.origin!, lines } };
      }
    },
  });
}

const READERS: Record<Format['types'], FileReader> = {
  file: engineReader(asDescribed),
  structure: engineReader((request) => readByStructure(request)),
  text: readAsText,
};

/** Reads a format that needs nothing special. */
export default async function readPlainFormat(request: FileRequest, context: EngineContext): Promise<Source> {
  const { types, wholeRecords, magic } = resolveFormat(request.format);
  // The engine writes no bytes for no rows.
  if (request.file.size !== 0 || types === 'structure' || wholeRecords || magic)
    return READERS[types](request, context);
  if (types === 'file') return { description: describeFile(request, []), async *blocks() {} };
  return rowlessText(request);
}
