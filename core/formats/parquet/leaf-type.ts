import type { LogicalType, SchemaElement, TimeUnit } from 'hyparquet';
import type { ChType, Meaning } from '../../model/ch-type.ts';

const DIGITS: Record<TimeUnit, number> = { MILLIS: 3, MICROS: 6, NANOS: 9 };
const WIDEST_DECIMAL = 76;

/** Older writers give only a converted type. This is the logical type that stands for it. */
function logicalTypeOf({
  logical_type,
  converted_type = 'BSON',
  precision = 0,
  scale = 0,
}: SchemaElement): LogicalType {
  if (logical_type?.type) return logical_type;
  const [kind, detail] = converted_type.split('_');
  switch (kind) {
    case 'UTF8':
      return { type: 'STRING' };
    case 'INT':
    case 'UINT':
      return { type: 'INTEGER', bitWidth: Number(detail), isSigned: kind === 'INT' };
    case 'TIME':
    case 'TIMESTAMP':
      return { type: kind, isAdjustedToUTC: true, unit: detail as TimeUnit };
    case 'DECIMAL':
      return { type: kind, precision, scale };
    case 'DATE':
    case 'ENUM':
    case 'JSON':
    case 'INTERVAL':
      return { type: kind };
    default:
      return { type: 'BSON' };
  }
}

function bytesType({ type_length: length, type }: SchemaElement, meaning?: Meaning): ChType {
  return type === 'BYTE_ARRAY' || !length ? { kind: 'String', meaning } : { kind: 'FixedString', length, meaning };
}

function physicalType(element: SchemaElement): ChType {
  switch (element.type) {
    case 'BOOLEAN':
      return { kind: 'Bool' };
    case 'INT32':
      return { kind: 'Int', bits: 32, signed: true };
    case 'INT64':
      return { kind: 'Int', bits: 64, signed: true };
    case 'INT96':
      // In nanoseconds, 64 bits reach only from 1677 to 2262, and such files often hold 9999-12-31.
      return { kind: 'DateTime64', precision: 6, zone: 'UTC' };
    case 'FLOAT':
      return { kind: 'Float32' };
    case 'DOUBLE':
      return { kind: 'Float64' };
    default:
      return bytesType(element, 'binary');
  }
}

/** The type of a leaf's values, by what the file says they are. An unknown annotation leaves the physical type. */
export function leafType(element: SchemaElement): ChType {
  const logical = logicalTypeOf(element);
  switch (logical.type) {
    case 'STRING':
    case 'ENUM':
      return bytesType(element);
    case 'JSON':
      return bytesType(element, 'json');
    case 'GEOMETRY':
    case 'GEOGRAPHY':
      return bytesType(element, 'wkb');
    case 'INTERVAL':
      return bytesType(element, 'interval');
    case 'UUID':
      return { kind: 'UUID' };
    case 'FLOAT16':
      return { kind: 'Float32' };
    case 'NULL':
      return { kind: 'Nothing' };
    case 'DATE':
      return { kind: 'Date32' };
    case 'INTEGER':
      return { kind: 'Int', bits: logical.bitWidth as 8 | 16 | 32 | 64, signed: logical.isSigned };
    case 'DECIMAL':
      if (logical.precision > WIDEST_DECIMAL) return { kind: 'Unsupported', text: `DECIMAL(${logical.precision})` };
      return { kind: 'Decimal', precision: logical.precision, scale: logical.scale ?? 0 };
    case 'TIME':
      return { kind: 'Time64', precision: DIGITS[logical.unit] };
    case 'TIMESTAMP':
      return {
        kind: 'DateTime64',
        precision: DIGITS[logical.unit],
        ...(logical.isAdjustedToUTC ? { zone: 'UTC' } : { meaning: 'zoneless' }),
      };
    default:
      return physicalType(element);
  }
}
