import type { ChField, ChType } from './ch-type.ts';

function quote(text: string, mark: string): string {
  return mark + text.replaceAll('\\', '\\\\').replaceAll(mark, `\\${mark}`).replaceAll('\0', '\\0') + mark;
}

/** A name as ClickHouse SQL. Always quoted, since any word may be a keyword there. */
export function quoteChName(name: string): string {
  return quote(name, '`');
}

export function quoteChString(text: string): string {
  return quote(text, "'");
}

/** Words that ClickHouse would take for something else at the start of a column declaration. */
const RESERVED = /^(null|index|constraint|projection|primary|foreign|select|from|distinct|all|table|values)$/i;

function printField({ name, type }: ChField): string {
  if (name === '') return printChType(type);
  const plain = /^[A-Za-z_]\w*$/.test(name) && !RESERVED.test(name);
  return `${plain ? name : quoteChName(name)} ${printChType(type)}`;
}

export function printStructure(fields: readonly ChField[]): string {
  return fields.map(printField).join(', ');
}

export function printChType(type: ChType): string {
  switch (type.kind) {
    case 'Int':
      return `${type.signed ? '' : 'U'}Int${type.bits}`;
    case 'Decimal':
      return `Decimal(${type.precision}, ${type.scale})`;
    case 'FixedString':
      return `FixedString(${type.length})`;
    case 'DateTime':
      return type.zone ? `DateTime(${quoteChString(type.zone)})` : 'DateTime';
    case 'DateTime64':
      return `DateTime64(${type.precision}${type.zone ? `, ${quoteChString(type.zone)}` : ''})`;
    case 'Time64':
      return `Time64(${type.precision})`;
    case 'Interval':
      return `Interval${type.unit}`;
    case 'Enum':
      return `Enum${type.bits}(${type.members.map(({ label, value }) => `${quoteChString(label)} = ${value}`).join(', ')})`;
    case 'Geo':
      return type.name;
    case 'Array':
      return `Array(${printChType(type.item)})`;
    case 'Map':
      return `Map(${printChType(type.key)}, ${printChType(type.value)})`;
    case 'Tuple':
    case 'Nested':
      return `${type.kind}(${printStructure(type.fields)})`;
    case 'Nullable':
    case 'LowCardinality':
      return `${type.kind}(${printChType(type.inner)})`;
    case 'SimpleAggregateFunction':
      return `SimpleAggregateFunction(${type.aggregate}, ${printChType(type.inner)})`;
    case 'Unsupported':
      return type.text;
    default:
      return type.kind;
  }
}
