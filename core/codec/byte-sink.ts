/** Copies up to this size are quicker in a loop than through the runtime. */
const SHORT_COPY = 96;

/**
 * Frees memory now, so that it is used again while it is in the processor's cache and brings no collection nearer.
 * It empties every view of that memory, so it is only for a buffer that was allocated by itself and was never handed on.
 */
export function release({ buffer }: Uint8Array): void {
  (buffer as ArrayBuffer).transfer(0);
}

/** A growing buffer. Hot loops `reserve` room, write through `bytes` or `view`, and move `offset`. */
export class ByteSink {
  bytes: Buffer;
  view: DataView;
  offset = 0;
  /** The least capacity of the next buffer. */
  private wanted = 0;

  constructor(capacity = 1 << 16) {
    this.bytes = Buffer.allocUnsafeSlow(capacity);
    this.view = new DataView(this.bytes.buffer);
  }

  /** Makes room for `size` more bytes. It may replace `bytes` and `view`. */
  reserve(size: number): void {
    if (this.offset + size > this.bytes.length) this.grow(size);
  }

  byte(value: number): void {
    this.reserve(1);
    this.bytes[this.offset++] = value;
  }

  /** Big-endian, as PostgreSQL's wire has it. */
  int32(value: number): void {
    this.reserve(4);
    this.view.setInt32(this.offset, value);
    this.offset += 4;
  }

  /** Appends `source[start .. end]`. */
  copy(source: DataView, start: number, end: number): void {
    const size = end - start;
    this.reserve(size);
    const { view, offset } = this;
    if (size > SHORT_COPY) {
      this.bytes.set(new Uint8Array(source.buffer, source.byteOffset + start, size), offset);
    } else if (size >= 4) {
      // The last word may overlap the one before, which spares a loop for the odd bytes.
      const last = source.getInt32(end - 4, true);
      for (let done = 0; done < size - 4; done += 4)
        view.setInt32(offset + done, source.getInt32(start + done, true), true);
      view.setInt32(offset + size - 4, last, true);
    } else for (let done = 0; done < size; done++) view.setUint8(offset + done, source.getUint8(start + done));
    this.offset = offset + size;
  }

  /** Likewise, after their number in 32 little-endian bits. */
  sized(source: DataView, start: number, end: number): void {
    this.reserve(4);
    this.view.setInt32(this.offset, end - start, true);
    this.offset += 4;
    this.copy(source, start, end);
  }

  repeat(byte: number, count: number): void {
    this.reserve(count);
    this.bytes.fill(byte, this.offset, this.offset + count);
    this.offset += count;
  }

  append(source: Uint8Array): void {
    this.reserve(source.length);
    this.bytes.set(source, this.offset);
    this.offset += source.length;
  }

  text(value: string, encoding?: 'latin1'): void {
    this.reserve(Buffer.byteLength(value, encoding));
    this.offset += this.bytes.write(value, this.offset, encoding);
  }

  /** Hands over what was written and starts again. If more comes, it gets a fresh buffer of about that size. */
  take(): Buffer {
    const written = this.bytes.subarray(0, this.offset);
    this.wanted = Math.ceil(this.offset * 1.125) + 256;
    this.replace(0);
    this.offset = 0;
    return written;
  }

  private grow(size: number): void {
    const written = this.bytes.subarray(0, this.offset);
    this.replace(Math.max(this.wanted, this.bytes.length * 2, this.offset + size));
    this.bytes.set(written);
  }

  private replace(capacity: number): void {
    this.bytes = Buffer.allocUnsafeSlow(capacity);
    this.view = new DataView(this.bytes.buffer);
  }
}
