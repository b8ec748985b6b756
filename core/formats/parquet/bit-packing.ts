import { readVarInt } from 'hyparquet/src/thrift.js';
import { ByteWriter } from 'hyparquet-writer/src/bytewriter.js';
import type { ByteSink } from '../../codec/byte-sink.ts';

/** How many bits the numbers up to this one take. */
export function bitsFor(greatest: number): number {
  return 32 - Math.clz32(greatest | 1);
}

/** Packs the sink's flags of one byte, or numbers of two, into `bits` each, in place, and pads them to a multiple of eight. */
export function packBits(numbers: ByteSink, width: number, bits: number): Buffer {
  numbers.repeat(0, -numbers.offset & (8 * width - 1));
  const { view, offset: end } = numbers;
  let [to, pending, filled] = [0, 0, 0];
  for (let at = 0; at < end; at += width) {
    pending |= (width === 1 ? Number(view.getUint8(at) !== 0) : view.getUint16(at, true)) << filled;
    filled += bits;
    if (filled < 16) continue;
    view.setUint16(to, pending, true);
    to += 2;
    pending >>>= 16;
    filled -= 16;
  }
  if (filled > 0) view.setUint8(to++, pending);
  return numbers.bytes.subarray(0, to);
}

/** The numbers as one bit-packed run of Parquet's hybrid encoding, whose header counts groups of eight. */
export function packedRun(numbers: ByteSink, width: number, bits: number): Uint8Array[] {
  const packed = packBits(numbers, width, bits);
  return [runHeader((packed.length / bits) * 2 + 1), packed];
}

/** A number of one byte, that many times. */
export function repeatedRun(value: number, count: number): Uint8Array[] {
  return [runHeader(count * 2), Buffer.from([value])];
}

function runHeader(value: number): Uint8Array {
  const writer = new ByteWriter(8);
  writer.appendVarInt(value);
  return writer.getBytes();
}

/** A number is read as five bytes, however few it takes. */
const OVERREAD_BYTES = 5;

/** Fills `into` from runs of the hybrid encoding. hyparquet takes several branches for each number, and three times as long. */
export function unpackRuns(runs: Buffer, bits: number, into: Uint8Array | Int32Array): void {
  if (bits > 32) throw new Error(`a page has numbers of ${bits} bits`);
  const padded = Buffer.concat([runs], runs.length + OVERREAD_BYTES);
  const view = new DataView(padded.buffer, padded.byteOffset, padded.length);
  const reader = { view, offset: 0 };
  const mask = (2 ** bits - 1) | 0;
  for (let at = 0; at < into.length; ) {
    const header = readVarInt(reader);
    const isPacked = (header & 1) === 1;
    const length = (header >>> 1) * (isPacked ? 8 : 1);
    const count = Math.min(length, into.length - at);
    // Some writers do not pad the last group of eight.
    const stored = isPacked ? Math.max(count, length - 7) : 1;
    const start = reader.offset;
    reader.offset += Math.ceil((stored * bits) / 8);
    if (reader.offset > runs.length) throw new Error('a page is too short for its levels or indexes');
    if (isPacked) unpackNumbers(view, start, bits, mask, into, at, at + count);
    else into.fill(repeatedNumber(view, start, bits), at, at + count);
    at += count;
  }
}

/** It takes whole bytes, whose spare bits are zero. */
function repeatedNumber(view: DataView, start: number, bits: number): number {
  const spare = 32 - Math.ceil(bits / 8) * 8;
  const number = (view.getInt32(start, true) << spare) >>> spare;
  if (bitsFor(number) > bits) throw new Error('a level or an index has more bits than its page allows');
  return number;
}

function unpackNumbers(
  view: DataView,
  start: number,
  bits: number,
  mask: number,
  into: Uint8Array | Int32Array,
  first: number,
  end: number,
): void {
  for (let at = first, byte = start, shift = 0; at < end; at++) {
    into[at] = ((view.getInt32(byte, true) >>> shift) | ((view.getUint8(byte + 4) << 1) << (31 - shift))) & mask;
    byte += (shift + bits) >> 3;
    shift = (shift + bits) & 7;
  }
}
