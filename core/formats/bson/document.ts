import { isUtf8 } from 'node:buffer';
import { SluiceError } from '../../model/errors.ts';

// A document is its size, its elements and a zero. An element is a type, a name that ends in a
// zero, and a value. Numbers are little-endian. The types are numbered as on bsonspec.org.

const DEEPEST = 100;
const UUID_SUBTYPE = 4;
const DECIMAL_BIAS = 6176;

/** A value as text. A `string` is text in the file too; a `quoted` one, such as a date, is not, but is a string in JSON. */
export interface Value {
  kind: 'string' | 'quoted' | 'bare';
  text: string | null;
}

function utf8(bytes: Buffer): string {
  if (!isUtf8(bytes)) throw new Error('a string is not UTF-8');
  return bytes.toString();
}

/** ClickHouse stores text as bytes too. Either spelling gives a `bytea` column the very bytes. */
function binaryText(subtype: number, bytes: Buffer): Value {
  const hex = bytes.toString('hex');
  if (subtype === UUID_SUBTYPE)
    return { kind: 'quoted', text: hex.replace(/^(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-') };
  const isPlain = isUtf8(bytes) && !bytes.includes(0) && !bytes.includes('\\');
  return { kind: 'string', text: isPlain ? bytes.toString() : `\\x${hex}` };
}

function numberValue(text: string): Value {
  return { kind: /\d/.test(text) ? 'bare' : 'quoted', text };
}

/** A sign, 14 bits of exponent and 113 of digits. Five ones after the sign are NaN, and four an infinity. */
function decimalText(bytes: Buffer): string {
  const high = bytes.readBigUInt64LE(8);
  const sign = high >> 63n ? '-' : '';
  const special = Number(high >> 58n) & 0x1f;
  if (special >= 0x1e) return special === 0x1f ? 'NaN' : `${sign}Infinity`;
  const scale = DECIMAL_BIAS - (Number(high >> 49n) & 0x3fff);
  const digits = String((BigInt.asUintN(49, high) << 64n) | bytes.readBigUInt64LE());
  if (scale <= 0) return sign + (digits === '0' ? digits : digits + '0'.repeat(-scale));
  const padded = digits.padStart(scale + 1, '0');
  return `${sign}${padded.slice(0, -scale)}.${padded.slice(-scale)}`;
}

function jsonOf({ kind, text }: Value): string {
  return kind === 'bare' && text !== null ? text : JSON.stringify(text);
}

class DocumentReader {
  private readonly bytes: Buffer;
  private at = 0;

  constructor(bytes: Buffer) {
    this.bytes = bytes;
  }

  elements(depth: number): [string, Value][] {
    if (depth > DEEPEST) throw new Error(`a document is nested over ${DEEPEST} deep`);
    const end = this.at + this.take(4).readInt32LE();
    const elements: [string, Value][] = [];
    for (let type = this.take(1)[0]!; type !== 0; type = this.take(1)[0]!) {
      const name = utf8(this.take(this.bytes.indexOf(0, this.at) + 1 - this.at).subarray(0, -1));
      elements.push([name, this.value(type, name, depth)]);
    }
    if (this.at !== end) throw new Error('a document is not of its stated size');
    return elements;
  }

  private value(type: number, name: string, depth: number): Value {
    switch (type) {
      case 0x01: {
        const number = this.take(8).readDoubleLE();
        return numberValue(Object.is(number, -0) ? '-0.0' : String(number));
      }
      case 0x02:
        return { kind: 'string', text: utf8(this.take(this.take(4).readInt32LE()).subarray(0, -1)) };
      case 0x03: {
        const members = this.elements(depth + 1).map(([key, value]) => `${JSON.stringify(key)}:${jsonOf(value)}`);
        return { kind: 'bare', text: `{${members}}` };
      }
      case 0x04:
        return { kind: 'bare', text: `[${this.elements(depth + 1).map(([, value]) => jsonOf(value))}]` };
      case 0x05: {
        const head = this.take(5);
        return binaryText(head[4]!, this.take(head.readInt32LE()));
      }
      case 0x06:
      case 0x0a:
        return { kind: 'bare', text: null };
      case 0x07:
        return { kind: 'string', text: this.take(12).toString('hex') };
      case 0x08:
        return { kind: 'bare', text: String(this.take(1)[0] !== 0) };
      case 0x09:
        return { kind: 'quoted', text: new Date(Number(this.take(8).readBigInt64LE())).toISOString() };
      case 0x10:
        return numberValue(String(this.take(4).readInt32LE()));
      case 0x11:
        return numberValue(String(this.take(8).readBigUInt64LE()));
      case 0x12:
        return numberValue(String(this.take(8).readBigInt64LE()));
      case 0x13:
        return numberValue(decimalText(this.take(16)));
      default:
        throw new SluiceError(
          'unsupported_type',
          `The field "${name}" has BSON type ${type}, such as a pattern or code, which Sluice does not read.`,
          'Export the collection as JSON lines instead.',
          { column: name },
        );
    }
  }

  private take(size: number): Buffer {
    if (size < 0 || this.at + size > this.bytes.length) throw new Error('a value runs past the end of its document');
    this.at += size;
    return this.bytes.subarray(this.at - size, this.at);
  }
}

/** A document's fields, with what is nested in them as JSON. */
export function fieldsOfDocument(bytes: Buffer): [string, Value][] {
  return new DocumentReader(bytes).elements(0);
}
