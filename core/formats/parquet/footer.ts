import { serialize } from 'node:v8';
import { type DataReader, type FileMetaData, parquetMetadata, type RowGroup } from 'hyparquet';
import { deserializeTCompactProtocol } from 'hyparquet/src/thrift.js';
import { cachedAmong } from '../../model/cached.ts';
import { chFamily, fractionDigits, timestampType } from '../../model/ch-family.ts';
import { bareType, type ChField, type ChType, isNullable, nullableIf } from '../../model/ch-type.ts';
import type { Column } from '../../model/column.ts';
import { SluiceError } from '../../model/errors.ts';
import { orDamaged } from '../../stores/damage.ts';
import type { StoredFile } from '../../stores/store.ts';
import type { KeyValues } from '../annotations/annotate.ts';
import { GEO_KEY, geometryTypes } from '../annotations/geo.ts';
import { columnsOf } from '../typed-file.ts';
import { type Leaf, leavesOf, nodesOf, type SchemaNode } from './schema.ts';

/** A file ends with its footer, the footer's length in four bytes, and `PAR1`. */
const TRAILER = 8;

/** Enough for most footers, so that one request fetches them. */
const FIRST_READ = 1 << 16;

/** A Thrift struct as it is stored, by field number. The numbers are those of parquet.thrift. */
export interface Thrift {
  [field: `field_${number}`]: unknown;
}

interface Footer {
  readonly metadata: FileMetaData;
  keyValues: KeyValues;
  /** The footer and its trailer. */
  bytes: Buffer;
}

export function dataReaderOf(bytes: Uint8Array): DataReader {
  return { view: new DataView(bytes.buffer, bytes.byteOffset, bytes.length), offset: 0 };
}

async function footerBytes(file: StoredFile): Promise<Buffer> {
  if (file.size < TRAILER) throw new Error(file.size === 0 ? 'it is empty' : 'it is too short');
  const tail = await file.read(Math.max(0, file.size - FIRST_READ), file.size);
  const magic = tail.toString('latin1', tail.length - 4);
  if (magic === 'PARE') {
    throw new SluiceError('unsupported', `${file.url} is encrypted.`, 'Decrypt it with the tool that wrote it.');
  }
  const size = tail.readUInt32LE(tail.length - TRAILER) + TRAILER;
  if (magic !== 'PAR1' || size > file.size) throw new Error('it does not end with a Parquet footer');
  if (size <= tail.length) return Buffer.from(tail.subarray(-size));
  return Buffer.concat([await file.read(file.size - size, file.size - tail.length), tail]);
}

/**
 * What the files of one source share. A parsed footer is many times its stored size, in objects that every collection
 * must visit, so only the latest are kept, and files of one schema have the very same fields.
 */
export class FooterCache {
  readonly parsed = new Map<Buffer, FileMetaData>();
  readonly fields = new Map<string, ParquetField[]>();
}

/** More than the files that are read at once. */
const KEPT = 16;

/** Of the bounds, only those of dates are taken as hyparquet reads them. */
const PARSING = { geoparquet: false, parsers: { stringFromBytes: () => '', uuidFromBytes: () => '' } };

export async function readFooter(file: StoredFile, { parsed } = new FooterCache()): Promise<Footer> {
  const bytes = await footerBytes(file);
  const parse = (): FileMetaData => cachedAmong(KEPT, parsed, bytes, () => parquetMetadata(bytes, PARSING));
  return {
    bytes,
    keyValues: new Map(parse().key_value_metadata?.map(({ key, value }) => [key, value ?? ''])),
    get metadata() {
      return parse();
    },
  };
}

/** The footer with nothing interpreted, for where hyparquet's reading of it would round or drop something. */
export function thriftOf({ bytes }: Footer): Thrift {
  return deserializeTCompactProtocol(dataReaderOf(bytes));
}

/** Each row group's ColumnMetaData structs. */
export function thriftChunks(footer: Thrift): Thrift[][] {
  return (footer.field_4 as Thrift[]).map((group) =>
    (group.field_1 as Thrift[]).map((chunk) => chunk.field_3 as Thrift),
  );
}

export interface ParquetField {
  column: Column;
  node: SchemaNode;
}

/** What a Parquet file's footer says. */
export interface ParquetFile {
  file: StoredFile;
  footer: Footer;
  fields: ParquetField[];
  readonly groups: RowGroup[];
  rows: number;
}

/** The columns by the schema, with geometry marked, and INT96 in nanoseconds where the user's structure asks for them. */
function columnsIn({ metadata, keyValues }: Footer, structure: ChField[] | undefined): ParquetField[] {
  const geometryOf = geometryTypes(keyValues);
  function retyped(name: string, { type, element }: Leaf): ChType | undefined {
    if (bareType(type).kind === 'String') return geometryOf(name, element.logical_type);
    const declared = element.type === 'INT96' ? structure?.find((field) => field.name === name) : undefined;
    const isFine = declared && chFamily(declared.type) === 'timestamp' && fractionDigits(declared.type) > 6;
    return isFine ? timestampType(9, true) : undefined;
  }
  const fields = nodesOf(metadata).map(({ name, node }) => {
    const type = node.kind === 'leaf' && retyped(name, node);
    return { name, node: type ? { ...node, type: nullableIf(isNullable(node.type), type) } : node };
  });
  const columns = columnsOf(fields.map(({ name, node }) => ({ name, type: node.type })));
  return fields.map(({ node }, at) => ({ node, column: columns[at]! }));
}

/** Files that share a `cache` must have the same `structure`. */
export function openParquet(file: StoredFile, structure?: ChField[], cache = new FooterCache()): Promise<ParquetFile> {
  return orDamaged(file.url, 'Parquet', async () => {
    const footer = await readFooter(file, cache);
    const { row_groups: groups, schema } = footer.metadata;
    // Some writers leave the file's own count at zero.
    const rows = groups.reduce((sum, group) => sum + Number(group.num_rows), 0);
    const key = serialize([schema, footer.keyValues.get(GEO_KEY)]).toString('latin1');
    const fields = cachedAmong(KEPT, cache.fields, key, () => columnsIn(footer, structure));
    const leaves = fields.flatMap(({ node }) => leavesOf(node)).length;
    const isWhole = ({ columns }: RowGroup): boolean =>
      columns.filter((chunk) => chunk.meta_data && !chunk.file_path).length === leaves;
    if (!groups.every(isWhole)) throw new Error('some of its columns are encrypted, or kept in other files');
    return {
      file,
      footer,
      fields,
      rows,
      get groups() {
        return footer.metadata.row_groups;
      },
    };
  });
}
