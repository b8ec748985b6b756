import { getBOMEncoding } from '@exodus/bytes/encoding-lite.js';
import { LF } from '../../codec/ascii.ts';
import type { EngineContext } from '../../engine/engine.ts';
import { advice, option } from '../../model/advice.ts';
import { codeOf, SluiceError } from '../../model/errors.ts';
import { decompress } from '../../stores/compression/decompress.ts';
import type { FileRequest } from '../source.ts';
import { MAX_ROW_BYTES, notInEncoding, rowTooLarge } from './errors.ts';
import { withoutEndMark, withoutFooter } from './last-lines.ts';
import { BYTE_ORDER_MARK, type TextRange, TextWindow, WINDOW_BYTES } from './window.ts';

function decoderFor(encoding: string): TextDecoder {
  try {
    return new TextDecoder(encoding, { fatal: true });
  } catch {
    const hint = advice`Give ${option('encoding')} a name such as windows-1252, utf-16le or shift_jis.`;
    throw new SluiceError('invalid_option', `There is no encoding called "${encoding}".`, hint);
  }
}

/** A byte order mark overrides the encoding, as it does on the web. */
async function* toUtf8(chunks: AsyncIterable<Buffer>, named: string, file: string): AsyncGenerator<Buffer> {
  let encoding = named;
  let decoder: TextDecoder | undefined;
  try {
    for await (const chunk of withHeadOf(BYTE_ORDER_MARK.length, chunks)) {
      if (!decoder) encoding = getBOMEncoding(chunk) ?? named;
      decoder ??= decoderFor(encoding);
      yield decoder.encoding === 'utf-8' ? chunk : Buffer.from(decoder.decode(chunk, { stream: true }));
    }
    if (decoder) yield Buffer.from(decoder.decode());
  } catch (error) {
    throw codeOf(error) === 'ERR_ENCODING_INVALID_ENCODED_DATA' ? notInEncoding(file, encoding) : error;
  }
}

/** The same bytes, with at least `size` of them in the first chunk if there are so many. */
async function* withHeadOf(size: number, chunks: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  let short: Buffer | undefined = Buffer.alloc(0);
  for await (const chunk of chunks) {
    const bytes: Buffer = short?.length ? Buffer.concat([short, chunk]) : chunk;
    short = short && bytes.length < size ? bytes : undefined;
    if (!short) yield bytes;
  }
  if (short) yield short;
}

/** The whole of a text file, as UTF-8. */
export function textChunks(
  { file, compression, spec }: FileRequest,
  context: EngineContext,
  onEndMark?: () => void,
): AsyncGenerator<Buffer> {
  const text = toUtf8(decompress(file, compression, context), spec.dialect?.encoding ?? 'utf-8', file.url);
  return withoutEndMark(text, onEndMark);
}

/** Gathers chunks into ranges that end with a line, which is nearly always the end of a record. */
async function* rangesOf(chunks: AsyncIterable<Buffer>, takeStoredBytes: () => number): AsyncGenerator<TextRange> {
  let parts: Buffer[] = [];
  let size = 0;
  for await (const chunk of chunks) {
    if (size + chunk.length < WINDOW_BYTES) {
      parts.push(chunk);
      size += chunk.length;
      continue;
    }
    const cut = chunk.lastIndexOf(LF) + 1 || chunk.length;
    yield { parts: [...parts, chunk.subarray(0, cut)], size: size + cut, storedBytes: takeStoredBytes() };
    parts = [chunk.subarray(cut)];
    size = chunk.length - cut;
  }
  yield { parts, size, storedBytes: takeStoredBytes(), isLast: true };
}

/** One pass over a text file as UTF-8. `onFooter` gets the lines that were left off the end, once it is reached. */
export function textRanges(
  request: FileRequest,
  context: EngineContext,
  footerLines = 0,
  onFooter: (footer: string) => void = () => {},
  onEndMark?: () => void,
): AsyncGenerator<TextRange> {
  const { file } = request;
  let storedBytes = 0;
  async function* stream(): AsyncGenerator<Buffer> {
    for await (const chunk of file.stream()) {
      storedBytes += chunk.length;
      yield chunk;
    }
  }
  function takeStoredBytes(): number {
    const count = storedBytes;
    storedBytes = 0;
    return count;
  }
  const text = textChunks({ ...request, file: { ...file, stream } }, context, onEndMark);
  return rangesOf(footerLines > 0 ? withoutFooter(text, footerLines, file.url, onFooter) : text, takeStoredBytes);
}

/** Calls `detect` with a growing window on the file's start, until it gives an answer. */
export async function fromHead<T>(
  request: FileRequest,
  context: EngineContext,
  detect: (input: TextWindow, lastTry: boolean) => T | undefined,
  footerLines = 0,
): Promise<T> {
  await using input = new TextWindow(request.file.url, textRanges(request, context, footerLines), context.signal);
  for (;;) {
    await input.advance(0);
    const [first, second] = input.bytes;
    // No text starts so in UTF-8, and it would be split into nonsense before any cell's encoding was checked.
    if (first === 0 || second === 0 || first! >= 0xfe) throw notInEncoding(input.url, request.spec.dialect?.encoding);
    const lastTry = input.done || input.end > MAX_ROW_BYTES;
    const answer = detect(input, lastTry);
    if (answer !== undefined) return answer;
    if (lastTry) throw rowTooLarge(input.url, 1);
  }
}
