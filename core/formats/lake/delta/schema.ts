import { z } from 'zod';
import type { ChType } from '../../../model/ch-type.ts';
import { type LakeField, listOf, mapOf, optionalIf, type Shape, structOf } from '../table.ts';

interface StoredField {
  name: string;
  type: StoredType;
  nullable: boolean;
  metadata?: { 'delta.columnMapping.id'?: number; 'delta.columnMapping.physicalName'?: string };
}

type StoredType =
  | string
  | { type: 'struct'; fields: StoredField[] }
  | { type: 'array'; elementType: StoredType; containsNull: boolean }
  | { type: 'map'; keyType: StoredType; valueType: StoredType; valueContainsNull: boolean };

const typeSchema: z.ZodType<StoredType> = z.lazy(() =>
  z.union([
    z.string(),
    z.discriminatedUnion('type', [
      structSchema,
      z.object({ type: z.literal('array'), elementType: typeSchema, containsNull: z.boolean() }),
      z.object({ type: z.literal('map'), keyType: typeSchema, valueType: typeSchema, valueContainsNull: z.boolean() }),
    ]),
  ]),
);

const mappingSchema = z.object({
  'delta.columnMapping.id': z.int().optional(),
  'delta.columnMapping.physicalName': z.string().optional(),
});

const structSchema = z.object({
  type: z.literal('struct'),
  fields: z.array(
    z.object({ name: z.string(), type: typeSchema, nullable: z.boolean(), metadata: mappingSchema.optional() }),
  ),
});

const PRIMITIVES = new Map<string, ChType>([
  ['boolean', { kind: 'Bool' }],
  ['byte', { kind: 'Int', bits: 8, signed: true }],
  ['short', { kind: 'Int', bits: 16, signed: true }],
  ['integer', { kind: 'Int', bits: 32, signed: true }],
  ['long', { kind: 'Int', bits: 64, signed: true }],
  ['float', { kind: 'Float32' }],
  ['double', { kind: 'Float64' }],
  ['date', { kind: 'Date32' }],
  ['timestamp', { kind: 'DateTime64', precision: 6, zone: 'UTC' }],
  ['timestamp_ntz', { kind: 'DateTime64', precision: 6, meaning: 'zoneless' }],
  ['string', { kind: 'String' }],
  ['binary', { kind: 'String', meaning: 'binary' }],
  ['void', { kind: 'Nothing' }],
]);

function primitiveOf(text: string): ChType {
  const [, precision, scale] = /^decimal\((\d+), *(\d+)\)$/.exec(text) ?? [];
  if (precision) return { kind: 'Decimal', precision: Number(precision), scale: Number(scale) };
  return PRIMITIVES.get(text) ?? { kind: 'Unsupported', text };
}

function shapeOf(type: StoredType, mode: string): Shape {
  if (typeof type === 'string') return { type: primitiveOf(type), children: [] };
  const part = (name: string, of: StoredType, nullable: boolean): LakeField =>
    fieldOf({ name, type: of, nullable }, mode);
  switch (type.type) {
    case 'struct':
      return structOf(type.fields.map((field) => fieldOf(field, mode)));
    case 'array':
      return listOf(part('element', type.elementType, type.containsNull));
    case 'map':
      return mapOf(part('key', type.keyType, false), part('value', type.valueType, type.valueContainsNull));
  }
}

function fieldOf({ name, nullable, metadata, ...stored }: StoredField, mode: string): LakeField {
  const { type, children } = shapeOf(stored.type, mode);
  const physicalName = mode === 'none' ? undefined : metadata?.['delta.columnMapping.physicalName'];
  const id = mode === 'id' ? metadata?.['delta.columnMapping.id'] : undefined;
  return { name, type: optionalIf(nullable, type), children, id, storedNames: [physicalName ?? name] };
}

/** The columns of a `schemaString`. The mode of column mapping says how files name them. */
export function deltaFields(schemaString: string, mode = 'none'): LakeField[] {
  return shapeOf(structSchema.parse(JSON.parse(schemaString)), mode).children;
}
