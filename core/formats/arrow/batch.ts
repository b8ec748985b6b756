import { zstdDecompressSync } from 'node:zlib';
import { inflateLz4Frame } from '../compression/lz4.ts';
import type { Table } from './flatbuffer.ts';

const ZSTD = 1;
const STORED_AS_IS = -1;

/** A record batch, whose nodes and buffers its columns take in turn, depth first. */
export class Batch {
  readonly rows: number;
  /** The size of the buffers taken so far. */
  bytes = 0;
  private readonly body: Buffer;
  private readonly codec: number | undefined;
  private readonly nodes: Iterator<number, undefined>;
  private readonly places: Iterator<number, undefined>;
  private readonly variadicCounts: Iterator<number, undefined>;

  constructor(header: Table, body: Buffer) {
    this.rows = header.integer(0, 8);
    this.body = body;
    this.nodes = header.longs(1, 2).values();
    this.places = header.longs(2, 2).values();
    this.codec = header.table(3)?.integer(0, 1);
    this.variadicCounts = header.longs(4, 1).values();
  }

  node(): { length: number; nulls: number } {
    return { length: this.nodes.next().value ?? 0, nulls: this.nodes.next().value ?? 0 };
  }

  /** The next buffer, which must have at least `size` bytes. */
  buffer(size = 0): Buffer {
    const start = this.places.next().value ?? 0;
    const buffer = this.unpacked(this.body.subarray(start, start + (this.places.next().value ?? 0)));
    if (buffer.length < size) throw new Error('a buffer is too short for its values');
    this.bytes += buffer.length;
    return buffer;
  }

  /** The buffers in which a column of string views keeps its long values. */
  variadicBuffers(): Buffer[] {
    return Array.from({ length: this.variadicCounts.next().value ?? 0 }, () => this.buffer());
  }

  /** A compressed buffer begins with its real size. */
  private unpacked(stored: Buffer): Buffer {
    if (this.codec === undefined || stored.length === 0) return stored;
    const size = Number(stored.readBigInt64LE());
    const packed = stored.subarray(8);
    if (size === STORED_AS_IS) return packed;
    return this.codec === ZSTD
      ? zstdDecompressSync(packed, { maxOutputLength: size + 1 })
      : inflateLz4Frame(packed, size);
  }
}
