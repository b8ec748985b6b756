/** Decodes Avro's records, which lie one after another, into a vector for each field. */

import { HEX_VALUES } from '../../codec/ascii.ts';
import { ByteSink } from '../../codec/byte-sink.ts';
import { isStandardUuid } from '../../codec/identifier/codec.ts';
import { Vector, widthOf } from '../../codec/vector.ts';
import { bareType, type ChType } from '../../model/ch-type.ts';
import { type AvroNode, typeOf } from './schema.ts';

const FIRST_BYTES = 256;
/** Items such as NULL take no bytes, so nothing else bounds a count of them. */
const MOST_EMPTY_ITEMS = 1 << 20;
/** Where each byte of a UUID begins in its text. */
const UUID_PAIRS = [0, 2, 4, 6, 9, 11, 14, 16, 19, 21, 24, 26, 28, 30, 32, 34];

/** A position in encoded bytes. Numbers are zigzag: the lowest bit is the sign, and each byte holds seven bits. */
export class AvroInput {
  readonly bytes: Buffer;
  readonly view: DataView;
  at = 0;
  /** The upper half of the last long. */
  high = 0;

  constructor(bytes: Buffer) {
    this.bytes = bytes;
    this.view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  }

  /** Gives the lower 32 bits. */
  long(): number {
    let low = 0;
    let high = 0;
    for (let shift = 0, byte = 0x80; byte >= 0x80; shift += 7) {
      byte = this.bytes[this.pass(1)]!;
      const bits = byte & 0x7f;
      if (shift < 32) low |= bits << shift;
      if (shift < 28) continue;
      high |= shift === 28 ? bits >>> 4 : bits << (shift - 32);
      if (shift === 63 && byte > 1) throw new Error('a number has more than 64 bits');
    }
    const sign = -(low & 1);
    this.high = (high >>> 1) ^ sign;
    return ((low >>> 1) | (high << 31)) ^ sign;
  }

  int(): number {
    const value = this.long();
    if (this.high !== value >> 31) throw new Error('a number is too large for its stated type');
    return value;
  }

  /** Which of so many. */
  choice(count: number): number {
    const index = this.int();
    if (index < 0 || index >= count) throw new Error(`a value is alternative ${index}, of ${count} in its schema`);
    return index;
  }

  /** Moves past so many bytes, and gives their start. */
  pass(size: number): number {
    const start = this.at;
    if (size < 0 || size > this.bytes.length - start) throw new Error('a value runs past the end of its block');
    this.at = start + size;
    return start;
  }
}

/** Gathers the values of one node. */
export interface ValueDecoder {
  read(input: AvroInput): void;
  /** Keeps the place of a value under a NULL. */
  pad(): void;
  /** Hands over so many values, which are all since the last call, and were read from these bytes. */
  take(count: number, bytes: Buffer): Vector;
}

/** Gives the start of so many more bytes, and may replace the sink's buffer. */
function extend(out: ByteSink, size: number): number {
  out.reserve(size);
  out.offset += size;
  return out.offset - size;
}

function put32(out: ByteSink, value: number): void {
  const at = extend(out, 4);
  out.view.setInt32(at, value, true);
}

function take32(out: ByteSink): Uint32Array {
  const { buffer, length } = out.take();
  return new Uint32Array(buffer, 0, length >> 2);
}

/** Big-endian two's complement of any length. */
function putDecimal(input: AvroInput, size: number, out: ByteSink, width: number): void {
  if (size === 0) throw new Error('a decimal has no bytes');
  const { bytes } = input;
  const last = input.pass(size) + size - 1;
  const kept = Math.min(size, width);
  const fill = bytes[last + 1 - kept]! >= 0x80 ? 0xff : 0;
  const at = extend(out, width);
  for (let byte = 0; byte < width; byte++) out.bytes[at + byte] = byte < kept ? bytes[last - byte]! : fill;
  for (let byte = kept; byte < size; byte++)
    if (bytes[last - byte] !== fill) throw new Error('a number is too large for its stated type');
}

function putUuid(input: AvroInput, out: ByteSink): void {
  const { bytes } = input;
  const start = input.pass(input.int());
  if (!isStandardUuid(bytes, start, input.at)) throw new Error('a value that is marked as a UUID is none');
  const at = extend(out, 16);
  for (let index = 0; index < 16; index++) {
    const pair = start + UUID_PAIRS[index]!;
    out.bytes[at + (index ^ 7)] = (HEX_VALUES[bytes[pair]!]! << 4) | HEX_VALUES[bytes[pair + 1]!]!;
  }
}

function fixedReader(node: AvroNode, type: ChType, out: ByteSink): ValueDecoder['read'] {
  const width = widthOf(type);
  const size = node.type === 'fixed' ? node.size : undefined;
  if (type.kind === 'Decimal') return (input) => putDecimal(input, size ?? input.int(), out, width);
  if (type.kind === 'UUID') return (input) => putUuid(input, out);
  if (type.kind === 'Nothing') return () => out.byte(0);
  if (type.kind === 'Bool') {
    return (input) => {
      const byte = input.bytes[input.pass(1)]!;
      if (byte > 1) throw new Error('a boolean is neither true nor false');
      out.byte(byte);
    };
  }
  if (type.kind === 'Enum') {
    return (input) => {
      const value = input.choice(type.members.length);
      out.byte(value & 0xff);
      if (width === 2) out.byte(value >> 8);
    };
  }
  if (node.type !== 'int' && node.type !== 'long') return (input) => out.copy(input.view, input.pass(width), input.at);
  if (width === 4) return (input) => put32(out, input.int());
  return (input) => {
    put32(out, input.long());
    put32(out, input.high);
  };
}

function fixedDecoder(node: AvroNode, type: ChType): ValueDecoder {
  const out = new ByteSink(FIRST_BYTES);
  const zeros = new DataView(new ArrayBuffer(widthOf(type)));
  return {
    read: fixedReader(node, type, out),
    pad: () => out.copy(zeros, 0, zeros.byteLength),
    take: (count) =>
      new Vector(count, { bytes: out.take(), nulls: type.kind === 'Nothing' ? new Uint8Array(count).fill(1) : null }),
  };
}

/** The text stays where it lies in the input. */
function stringDecoder(): ValueDecoder {
  const [starts, ends] = [new ByteSink(FIRST_BYTES), new ByteSink(FIRST_BYTES)];
  return {
    read(input) {
      put32(starts, input.pass(input.int()));
      put32(ends, input.at);
    },
    pad() {
      put32(starts, 0);
      put32(ends, 0);
    },
    take: (count, bytes) => new Vector(count, { bytes, starts: take32(starts), ends: take32(ends) }),
  };
}

function recordDecoder(parts: AvroNode[]): ValueDecoder {
  const fields = parts.map(decoderOf);
  return {
    read(input) {
      for (let at = 0; at < fields.length; at++) fields[at]!.read(input);
    },
    pad() {
      for (const field of fields) field.pad();
    },
    take: (count, bytes) => new Vector(count, { children: fields.map((field) => field.take(count, bytes)) }),
  };
}

/** Runs of items, each after its count, until a count of zero. A negative count is followed by the run's size. */
function listDecoder(item: ValueDecoder): ValueDecoder {
  const [starts, ends] = [new ByteSink(FIRST_BYTES), new ByteSink(FIRST_BYTES)];
  let items = 0;
  return {
    read(input) {
      put32(starts, items);
      const most = items + input.bytes.length + MOST_EMPTY_ITEMS;
      for (let count = input.int(); count !== 0; count = input.int()) {
        if (count < 0) input.long();
        items += Math.abs(count);
        if (items > most) throw new Error('a list has more items than its block can hold');
        for (let left = Math.abs(count); left > 0; left--) item.read(input);
      }
      put32(ends, items);
    },
    pad() {
      put32(starts, items);
      put32(ends, items);
    },
    take(count, bytes) {
      const children = [item.take(items, bytes)];
      items = 0;
      return new Vector(count, { starts: take32(starts), ends: take32(ends), children });
    },
  };
}

function unionDecoder(branches: boolean[], value: ValueDecoder): ValueDecoder {
  const nulls = new ByteSink(FIRST_BYTES);
  function pad(): void {
    nulls.byte(1);
    value.pad();
  }
  return {
    read(input) {
      if (branches[input.choice(branches.length)]) return pad();
      nulls.byte(0);
      value.read(input);
    },
    pad,
    take(count, bytes) {
      const [vector, flags] = [value.take(count, bytes), nulls.take()];
      return branches.includes(true) ? new Vector(count, { ...vector, nulls: flags }) : vector;
    },
  };
}

/** The node's type must hold nothing that is Unsupported. */
export function decoderOf(node: AvroNode): ValueDecoder {
  const { branches, ...plain } = node;
  if (branches) return unionDecoder(branches, decoderOf(plain));
  if (node.type === 'record') return recordDecoder(node.parts);
  if (node.type === 'array') return listDecoder(decoderOf(node.parts[0]!));
  if (node.type === 'map') return listDecoder(recordDecoder(node.parts));
  const type = bareType(typeOf(node));
  return type.kind === 'String' ? stringDecoder() : fixedDecoder(node, type);
}
