import { finished } from 'node:stream/promises';
import zlib from 'node:zlib';
import { ByteWriter } from 'hyparquet-writer/src/bytewriter.js';
import { writePageHeader } from 'hyparquet-writer/src/datapage.js';
import { ByteSink, release } from '../../codec/byte-sink.ts';

const AT_ONCE = { pages: 24, bytes: 8 << 20 };
/** A smaller page is compressed sooner than it is handed to the thread pool and back. */
const POOLED_BYTES = 64 << 10;
const HEADER_BYTES = 64;

export interface StoredPage {
  /** With its header. It can be released. */
  bytes: Buffer;
  uncompressedSize: number;
}

type PageKind = Pick<Parameters<typeof writePageHeader>[1], 'type' | 'data_page_header' | 'dictionary_page_header'>;

export function sizeOf(parts: Uint8Array[]): number {
  return parts.reduce((sum, part) => sum + part.length, 0);
}

/** Unlike that of `Buffer.concat`, the result can be released. */
export function joined(parts: Uint8Array[]): Buffer {
  const whole = new ByteSink(sizeOf(parts));
  for (const part of parts) whole.append(part);
  return whole.bytes;
}

/** Compresses the pages of one file, the large ones on Node's thread pool. */
export class PageCompressor {
  private readonly level: number;
  private readonly running = new Set<Promise<unknown>>();
  private runningBytes = 0;

  constructor(level: number) {
    this.level = level;
  }

  /** Each page under way holds a compressor's memory, so no more should be made until it is `ready`. */
  get isBusy(): boolean {
    return this.running.size >= AT_ONCE.pages || this.runningBytes >= AT_ONCE.bytes;
  }

  async ready(): Promise<void> {
    while (this.isBusy) await Promise.race(this.running);
  }

  /** The parts may be changed as soon as this returns. */
  store(parts: Uint8Array[], kind: PageKind): Promise<StoredPage> {
    const size = sizeOf(parts);
    const stored = this.compress(joined(parts), kind);
    const settled: Promise<unknown> = stored
      .catch(() => {})
      .then(() => {
        this.running.delete(settled);
        this.runningBytes -= size;
      });
    this.runningBytes += size;
    this.running.add(settled);
    return stored;
  }

  private async compress(page: Buffer, kind: PageKind): Promise<StoredPage> {
    const size = page.length;
    const params = { [zlib.constants.ZSTD_c_compressionLevel]: this.level };
    // With room for the whole result, the thread pool does the page in one step.
    const options = { params, chunkSize: size + (size >> 6) + 1024, pledgedSrcSize: size };
    const body: Buffer[] = [];
    if (size < POOLED_BYTES) body.push(zlib.zstdCompressSync(page, options));
    else
      await finished(
        zlib
          .createZstdCompress(options)
          .on('data', (part) => body.push(part))
          .end(page),
      );
    const header = new ByteWriter(HEADER_BYTES);
    const crc = body.reduce((sum, part) => zlib.crc32(part, sum), 0) | 0;
    writePageHeader(header, { ...kind, uncompressed_page_size: size, compressed_page_size: sizeOf(body), crc });
    const bytes = joined([header.getBytes(), ...body]);
    release(page);
    // The room for a smaller page's result is shared with other buffers.
    if (size > Buffer.poolSize) release(body[0]!);
    return { bytes, uncompressedSize: header.offset + size };
  }
}
