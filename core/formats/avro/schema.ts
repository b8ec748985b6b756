import { timestampType } from '../../model/ch-family.ts';
import { type ChType, nullableIf, signedInt } from '../../model/ch-type.ts';
import type { AvroDefinition, AvroSchema } from './header.ts';

/** A schema with every name looked up, and with a union of NULL and one other type as that type. */
export interface AvroNode extends Omit<AvroDefinition, 'fields' | 'items' | 'values'> {
  /** Of a record's fields. */
  names: string[];
  /** A record's fields, a list's item, or a map's key and value. */
  parts: AvroNode[];
  /** The branches of the union that it stands for: true for NULL. */
  branches?: boolean[];
}

const PLAIN_TYPES = new Map<string, ChType>([
  ['null', { kind: 'Nothing' }],
  ['boolean', { kind: 'Bool' }],
  ['int', signedInt(32)],
  ['long', signedInt(64)],
  ['float', { kind: 'Float32' }],
  ['double', { kind: 'Float64' }],
  ['string', { kind: 'String' }],
  ['bytes', { kind: 'String' }],
]);
const COMPLEX_TYPES = ['record', 'enum', 'array', 'map', 'fixed'];
const DIGITS: Record<string, number> = { millis: 3, micros: 6, nanos: 9 };
const WIDEST_DECIMAL = 76;

/** A union of several types, or a record within itself. */
const OTHER: AvroNode = { type: 'other', names: [], parts: [] };

export function resolveSchema(root: AvroSchema): AvroNode {
  const named = new Map<string, AvroNode>();
  function resolve(schema: AvroSchema, space: string): AvroNode {
    if (typeof schema === 'string') return resolve({ type: schema }, space);
    if (Array.isArray(schema)) {
      const nodes = schema.map((branch) => resolve(branch, space));
      const others = nodes.filter(({ type }) => type !== 'null');
      if (others.length > 1 || others[0]?.branches || nodes.length === 0) return OTHER;
      return { ...(others[0] ?? nodes[0]!), branches: nodes.map(({ type }) => type === 'null') };
    }
    const { fields = [], items, values, ...own } = schema;
    if (!PLAIN_TYPES.has(own.type) && !COMPLEX_TYPES.includes(own.type))
      return named.get(`${space}.${own.type}`) ?? named.get(own.type) ?? OTHER;
    const { name = '', namespace = space } = own;
    const fullName = namespace && name && !name.includes('.') ? `${namespace}.${name}` : name;
    const inner = name ? fullName.replace(/\.?[^.]*$/, '') : space;
    const parts = { array: [items!], map: ['string', values!], record: fields.map(({ type }) => type) }[own.type] ?? [];
    const isNamed = ['record', 'enum', 'fixed'].includes(own.type);
    if (isNamed) named.set(fullName, OTHER);
    const node = { ...own, names: fields.map((field) => field.name), parts: parts.map((part) => resolve(part, inner)) };
    if (isNamed) named.set(fullName, node);
    return node;
  }
  return resolve(root, '');
}

/** Depth first. */
export function scalarsOf(node: AvroNode): AvroNode[] {
  return node.parts.length > 0 ? node.parts.flatMap(scalarsOf) : [node];
}

/** What a scalar means beyond the type in which it is stored. */
export function meantType({ type: kind, logicalType = '' }: AvroNode, stored: ChType): ChType {
  const [, family, unit = ''] = /^(time|timestamp|local-timestamp)-(millis|micros|nanos)$/.exec(logicalType) ?? [];
  const precision = DIGITS[unit];
  if (precision && (kind === 'long' || (kind === 'int' && logicalType === 'time-millis')))
    return family === 'time' ? { kind: 'Time64', precision } : timestampType(precision, family === 'timestamp');
  if (stored.kind === 'FixedString')
    return { ...stored, meaning: logicalType === 'duration' && stored.length === 12 ? 'interval' : 'binary' };
  return stored.kind === 'String' && kind === 'bytes' ? { ...stored, meaning: 'binary' } : stored;
}

function storedType(node: AvroNode): ChType | undefined {
  const { type, logicalType, names, size = 0, symbols = [], precision = 0, scale = 0 } = node;
  const parts = node.parts.map(typeOf);
  if (logicalType === 'decimal' && (type === 'bytes' || type === 'fixed')) {
    const isValid = [precision, scale].every(Number.isInteger) && scale >= 0 && precision >= Math.max(scale, 1);
    return isValid && precision <= WIDEST_DECIMAL ? { kind: 'Decimal', precision, scale } : undefined;
  }
  if (logicalType === 'date' && type === 'int') return { kind: 'Date32' };
  if (logicalType === 'uuid' && type === 'string') return { kind: 'UUID' };
  if (type === 'fixed' && Number.isInteger(size) && size > 0) return { kind: 'FixedString', length: size };
  if (type === 'array') return { kind: 'Array', item: parts[0]! };
  if (type === 'map') return { kind: 'Map', key: parts[0]!, value: parts[1]! };
  if (type === 'record' && parts.length > 0)
    return { kind: 'Tuple', fields: parts.map((part, at) => ({ name: names[at]!, type: part })) };
  if (type === 'enum' && symbols.length > 0 && symbols.length < 1 << 15) {
    const members = symbols.map((label, value) => ({ label, value }));
    return { kind: 'Enum', bits: symbols.length < 1 << 7 ? 8 : 16, members };
  }
  return PLAIN_TYPES.get(type);
}

/** It is Unsupported where Sluice has no decoder. */
export function typeOf(node: AvroNode): ChType {
  const stored = storedType(node) ?? { kind: 'Unsupported', text: node.type };
  return nullableIf(node.type === 'null' || Boolean(node.branches?.includes(true)), meantType(node, stored));
}
