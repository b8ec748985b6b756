import type { Vector } from '../../codec/vector.ts';
import type { EngineContext, EngineSettings, EngineTable } from '../../engine/engine.ts';
import { queryText } from '../../engine/rows.ts';
import { bareType, type ChField, type ChType, nullable } from '../../model/ch-type.ts';
import { parseChType } from '../../model/ch-type-parser.ts';
import { printStructure } from '../../model/ch-type-printer.ts';
import { SluiceError } from '../../model/errors.ts';
import { resolveFormat } from '../../model/formats.ts';
import type { StoredFile } from '../../stores/store.ts';
import { uncarried } from './carrier.ts';
import { READ_SETTINGS } from './format-settings.ts';
import { mapDeep } from './type-parts.ts';

/** How the engine is to read one file. */
export interface Reading {
  table: EngineTable;
  /** With a `refusal`, the engine would change the column's values. */
  fields: (ChField & { refusal?: SluiceError })[];
  restore?(vector: Vector, type: ChType): Vector;
}

/** Their values are SQL literals, which cannot be read as text and say little of their types. */
export const LITERAL_FORMATS = ['Values', 'MySQLDump'];

export async function describeTable(
  table: EngineTable,
  settings: EngineSettings,
  context: EngineContext,
): Promise<ChField[]> {
  const query = { sql: 'DESCRIBE {source:Table}', tables: { source: table }, settings };
  return (await queryText(context, query)).map(([name, type]) => ({ name: name!, type: parseChType(type!) }));
}

/** Dates as numbers of days, which the engine never refuses or clamps. */
export function withPlainDates(fields: ChField[]): ChField[] {
  const plain = (type: ChType): ChType => (type.kind === 'Date32' ? { kind: 'Int', bits: 32, signed: true } : type);
  return fields.map(({ name, type }) => ({ name, type: mapDeep(type, plain) }));
}

/** A type so wide that the engine wraps and cuts nothing on the way to it. */
function roomy(type: ChType, format: string): ChType {
  if (format === 'MsgPack')
    return type.kind === 'Int' && type.bits < 64 ? { kind: 'Int', bits: 64, signed: true } : type;
  if (!LITERAL_FORMATS.includes(format)) return type;
  if (type.kind === 'Int' && type.bits < 256) return { kind: 'Int', bits: 256, signed: true };
  if (type.kind === 'Decimal' && type.precision <= 38) return { kind: 'Decimal', precision: 76, scale: 38 };
  return /^(Date|Time)/.test(type.kind) ? { kind: 'String' } : type;
}

function byStructure(file: StoredFile, format: string, declared: ChField[] | undefined): Reading {
  if (!declared) {
    throw new SluiceError(
      'ambiguous',
      `A file of the ${format} format does not say what its columns are.`,
      "Give them with --structure, such as 'id Int64, name Nullable(String)'.",
      { file: file.url },
    );
  }
  // These formats can spell NULL for any column, and the engine would make it zero.
  const mayBeNull = format === 'MsgPack' || LITERAL_FORMATS.includes(format);
  const fields = declared.map(({ name, type }) => {
    const wide = mapDeep(type, (part) => roomy(part, format));
    const isScalar = !['Array', 'Map', 'Tuple', 'Geo'].includes(bareType(wide).kind);
    return { name, type: mayBeNull && isScalar ? nullable(bareType(wide)) : wide };
  });
  return { table: { kind: 'file', file, format, structure: printStructure(fields) }, fields };
}

/** ORC's timestamps are read in nanoseconds, which reach from 1677 to 2262, unless the user's structure asks for less. */
function orcField(field: Reading['fields'][number], declared: ChField[] | undefined): Reading['fields'][number] {
  const wanted = declared?.find(({ name }) => name === field.name)?.type;
  if (!wanted) return field;
  const [own, stated] = [bareType(field.type), bareType(wanted)];
  if (own.kind !== 'DateTime64' || stated.kind !== 'DateTime64') return { ...field, refusal: undefined };
  return { ...field, type: nullable({ ...own, precision: stated.precision }) };
}

/** Finds a typed file's columns, and the request under which the engine gives their values unchanged. */
export async function readingOf(
  file: StoredFile,
  format: string,
  declared: ChField[] | undefined,
  context: EngineContext,
): Promise<Reading> {
  if (resolveFormat(format).types !== 'file') return byStructure(file, format, declared);
  const avro = format === 'Avro' ? await (await import('../avro/reading.ts')).prepareAvro(file) : undefined;
  const table: EngineTable = { kind: 'file', file: avro?.file ?? file, format };
  const found = await describeTable(table, READ_SETTINGS, context);
  if (avro) return { table, fields: avro.refine(found), restore: uncarried };
  if (format === 'ORC') {
    const fields = (await (await import('./orc.ts')).refineOrc(file, found)).map((field) => orcField(field, declared));
    return { table: { ...table, structure: printStructure(withPlainDates(fields)) }, fields };
  }
  const bytes: ChField = { name: found[0]!.name, type: { kind: 'String', meaning: 'binary' } };
  return { table, fields: format === 'RawBLOB' ? [bytes] : found };
}
