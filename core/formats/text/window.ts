import { hasAt, LF } from '../../codec/ascii.ts';

export const WINDOW_BYTES = 1 << 19;
export const BYTE_ORDER_MARK = Buffer.from('\ufeff');
const ENDING = Buffer.of(LF, 0, 0, 0, 0);

/** The next bytes of a text file. Its parts are never changed. */
export interface TextRange {
  parts: Buffer[];
  size: number;
  /** How many of the stored file's bytes it accounts for. */
  storedBytes: number;
  isLast?: boolean;
}

/** The parts as the bytes of a window, in a buffer of their own. */
export function windowBytes(parts: Buffer[]): Buffer<ArrayBuffer> {
  const bytes = Buffer.allocUnsafeSlow(parts.reduce((size, part) => size + part.length, ENDING.length));
  let at = 0;
  for (const part of [...parts, ENDING]) at += part.copy(bytes, at);
  return bytes;
}

/**
 * A window that moves forward over a text file. Each is a buffer of its own, so blocks may point into it and cells may be
 * unescaped in place.
 */
export class TextWindow<Range extends TextRange = TextRange> {
  readonly url: string;
  /** `bytes[end]` is a line feed that is not the file's, at which a scan stops without checking bounds. */
  bytes: Buffer = Buffer.of(LF);
  /** The same bytes and some zeros after them, so that a word can be read at any place. */
  view = new DataView(new ArrayBuffer(ENDING.length));
  end = 0;
  /** The window reaches the end of the file. */
  done = false;
  private storedBytes = 0;
  private started = false;
  private next: Range | undefined;
  private readonly ranges: AsyncGenerator<Range> | undefined;
  private readonly signal: AbortSignal | undefined;

  /** Without ranges, it has only what it is given to `show`. */
  constructor(url: string, ranges?: AsyncGenerator<Range>, signal?: AbortSignal) {
    this.url = url;
    this.ranges = ranges;
    this.signal = signal;
  }

  /** Drops what is before `from` and reads on. What is kept at least doubles, so a long row is scanned few times. */
  async advance(from: number): Promise<void> {
    const parts = [this.bytes.subarray(from, this.end)];
    const kept = this.end - from;
    for (let size = 0; size <= kept && !this.done; this.skip()) {
      const range = await this.peek();
      parts.push(...range.parts);
      size += range.size;
      this.storedBytes += range.storedBytes;
    }
    const bytes = windowBytes(parts);
    this.show(bytes, !this.started && hasAt(bytes, 0, BYTE_ORDER_MARK) ? BYTE_ORDER_MARK.length : 0);
    this.started = true;
  }

  /** Moves to the result of `windowBytes`. */
  show(bytes: Buffer<ArrayBuffer>, start = 0): void {
    this.end = bytes.length - ENDING.length - start;
    this.bytes = bytes.subarray(start, start + this.end + 1);
    this.view = new DataView(bytes.buffer, start);
  }

  /** The range that follows the window, which is not yet `done`. */
  async peek(): Promise<Range> {
    this.signal?.throwIfAborted();
    this.next ??= (await this.ranges!.next()).value as Range;
    return this.next;
  }

  /** Passes over the range that `peek` gave. */
  skip(): void {
    this.done = Boolean(this.next!.isLast);
    this.next = undefined;
  }

  /** How many of the stored file's bytes were read since the last call. */
  takeStoredBytes(): number {
    const count = this.storedBytes;
    this.storedBytes = 0;
    return count;
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.ranges?.return(undefined);
  }
}
