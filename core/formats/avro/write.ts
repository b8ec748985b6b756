import { rename, rm, writeFile } from 'node:fs/promises';
import type { EngineContext } from '../../engine/engine.ts';
import { advice, option } from '../../model/advice.ts';
import { holdsBytes } from '../../model/ch-family.ts';
import { fieldsOf, itemOf, mapDeep } from '../../model/ch-nesting.ts';
import { bareType, type ChField, type ChType, isNullable, signedInt } from '../../model/ch-type.ts';
import { SluiceError } from '../../model/errors.ts';
import { localFile } from '../../stores/local.ts';
import { onceReleased } from '../../stores/local-path.ts';
import { timeDigits } from '../engine/stand-ins.ts';
import { asStandIns, codecSettings, insertWithEngine } from '../engine/write.ts';
import type { WriteRequest } from '../writer.ts';
import { type AvroDefinition, type AvroField, type AvroSchema, readAvroHeader } from './header.ts';

const UNITS: Record<number, string> = { 3: 'millis', 6: 'micros', 9: 'nanos' };

function namedFields(type: ChType): ChField[] | undefined {
  return fieldsOf(type)?.map((field, at) => ({ ...field, name: field.name || `field_${at + 1}` }));
}

function assertAvroNames(fields: ChField[], column?: string): void {
  for (const { name, type } of fields) {
    if (!/^[A-Za-z_]\w*$/.test(name)) {
      throw new SluiceError(
        'unsupported',
        `Avro does not allow the name "${name}".`,
        advice`Rename it with ${option('map', 'old=new')}, using only A to Z, digits and _, or export to Parquet.`,
        { column: column ?? name },
      );
    }
    const item = itemOf(type);
    assertAvroNames(item ? [{ name, type: item }] : (namedFields(type) ?? []), column ?? name);
  }
}

function trueFields(written: AvroDefinition, fields: ChField[]): AvroField[] {
  return fields.map(({ name, type }, at) => ({ name, type: trueSchema(written.fields![at]!.type, type) }));
}

function trueLeaf(written: AvroSchema, type: ChType): AvroSchema {
  if (type.kind === 'Time' || type.kind === 'Time64')
    return { type: 'long', logicalType: `time-${UNITS[timeDigits(type)]}` };
  if (type.kind === 'DateTime64' && UNITS[type.precision]) {
    const logicalType = `${type.meaning === 'zoneless' ? 'local-' : ''}timestamp-${UNITS[type.precision]}`;
    return { type: 'long', logicalType };
  }
  if (type.kind !== 'String' && type.kind !== 'JSON') return written;
  return holdsBytes(type) ? 'bytes' : 'string';
}

/** A map is encoded as a list of records of a string and a value, and a record of one field as that field. */
function trueBranch(written: AvroSchema, type: ChType, optional: boolean): AvroSchema {
  const definition = written as AvroDefinition;
  const fields = namedFields(type);
  if (fields) return { ...definition, fields: trueFields(definition, fields) };
  const item = itemOf(type);
  if (!item) return trueLeaf(written, type);
  const list = (optional ? definition.fields![0]!.type : definition) as AvroDefinition;
  const items = trueSchema(list.items!, item);
  const [key, value] = type.kind === 'Map' ? (items as AvroDefinition).fields! : [];
  return key?.type === 'string' ? { type: 'map', values: value!.type } : { type: 'array', items };
}

function trueSchema(written: AvroSchema, type: ChType): AvroSchema {
  const correct = (branch: AvroSchema): AvroSchema =>
    branch === 'null' ? branch : trueBranch(branch, bareType(type), isNullable(type));
  return Array.isArray(written) ? written.map(correct) : correct(written);
}

/** Replaces the schema of a file that the engine wrote from these columns' stand-ins. */
async function replaceSchema({ path, columns }: WriteRequest): Promise<void> {
  const original = `${path}.original`;
  await onceReleased(() => rename(path, original));
  try {
    const header = await readAvroHeader(await localFile(original));
    const written = header.schema as AvroDefinition;
    await writeFile(path, header.withSchema({ ...written, fields: trueFields(written, columns) }).stream(), {
      flag: 'wx',
    });
  } finally {
    await onceReleased(() => rm(original));
  }
}

/** The engine would write nanoseconds as a decimal, whose bytes are not those of a long. */
function asTicks(type: ChType): ChType {
  return type.kind === 'DateTime64' && UNITS[type.precision] ? signedInt(64) : type;
}

export default async function writeAvro(request: WriteRequest, context: EngineContext): Promise<void> {
  assertAvroNames(request.columns);
  const settings = codecSettings(request, 'output_format_avro_codec', 'gzip', { none: 'null', gzip: 'deflate' });
  const write = asStandIns(request, settings);
  const fields = write.fields.map(({ name, type }) => ({ name, type: mapDeep(type, asTicks) }));
  await insertWithEngine(request, { ...write, fields }, context);
  await replaceSchema(request);
}
