import { SPACE } from '../../codec/ascii.ts';
import type { ByteSink } from '../../codec/byte-sink.ts';
import type { Vector } from '../../codec/vector.ts';

/** The spaces beyond ASCII that `String.prototype.trim` takes, each as the number that its UTF-8 bytes make. */
const WIDE_SPACES = new Set(
  [
    ...'\u00a0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a\u2028\u2029\u202f\u205f\u3000\ufeff',
  ]
    .map((space) => Buffer.from(space))
    .map((bytes) => bytes.readUIntBE(0, bytes.length)),
);

/** The size of the space that begins at `at`, or zero. */
function spaceAt(bytes: Buffer, at: number, end: number): number {
  const lead = bytes[at]!;
  if (lead < 0xc2) return Number(lead === SPACE || (lead >= 0x09 && lead <= 0x0d));
  const size = lead < 0xe0 ? 2 : 3;
  return at + size <= end && WIDE_SPACES.has(bytes.readUIntBE(at, size)) ? size : 0;
}

/** The value that a column's readings are at. Each may leave less of it for the next. */
export class Cell {
  bytes: Buffer = Buffer.alloc(0);
  view: DataView = new DataView(this.bytes.buffer);
  start = 0;
  end = 0;
  /** The file stores a number, whose mark is a point whatever the column's is. */
  isNumber = false;

  get size(): number {
    return this.end - this.start;
  }

  over({ bytes, view }: Vector | ByteSink, start: number, end: number): this {
    // Storing a reference costs more than comparing it.
    if (bytes !== this.bytes) {
      this.bytes = bytes;
      this.view = view;
    }
    this.start = start;
    this.end = end;
    return this;
  }

  text(): string {
    return this.bytes.toString('utf8', this.start, this.end);
  }

  trim(): void {
    const { bytes } = this;
    while (this.start < this.end) {
      const size = spaceAt(bytes, this.start, this.end);
      if (size === 0) break;
      this.start += size;
    }
    while (this.start < this.end) {
      let last = this.end - 1;
      while (last > this.start && bytes[last]! >> 6 === 0b10) last--;
      if (spaceAt(bytes, last, this.end) !== this.end - last) break;
      this.end = last;
    }
  }
}
