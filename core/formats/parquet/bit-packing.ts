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
