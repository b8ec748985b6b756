/** The end of a text, by its lines alone. */

import { CR, isSpace, LF } from '../../codec/ascii.ts';
import { advice, option } from '../../model/advice.ts';
import { counted } from '../../model/counted.ts';
import { SluiceError } from '../../model/errors.ts';
import { MAX_ROW_BYTES } from './errors.ts';

const CTRL_Z = 0x1a;
const MOST_END_MARKS = 1 << 16;

function isLineEnd(bytes: Buffer, at: number): boolean {
  return bytes[at] === LF || (bytes[at] === CR && bytes[at + 1] !== LF);
}

/** Where the last `count` lines begin, not counting blank ones at the very end. Zero if there are no more than that. */
function startOfLast(count: number, bytes: Buffer): number {
  let at = bytes.length - 1;
  while (at >= 0 && isSpace(bytes[at]!)) at--;
  for (let left = count; at >= 0; at--) if (isLineEnd(bytes, at) && --left === 0) break;
  return at + 1;
}

/** The text without its last `count` lines, which `onFooter` is given. No cell is split to find them. */
export async function* withoutFooter(
  chunks: AsyncIterable<Buffer>,
  count: number,
  file: string,
  onFooter: (text: string) => void,
): AsyncGenerator<Buffer> {
  let held: Buffer[] = [];
  let [size, searched] = [0, 0];
  for await (const chunk of chunks) {
    held.push(chunk);
    size += chunk.length;
    // What is held at least doubles between searches, so a long footer is searched few times.
    if (size < searched * 2) continue;
    const bytes = Buffer.concat(held);
    const start = startOfLast(count, bytes);
    held = [bytes.subarray(start)];
    size = searched = bytes.length - start;
    if (size > MAX_ROW_BYTES) {
      const message = `${file}: a footer of ${counted(count, 'line')} is larger than ${MAX_ROW_BYTES / 2 ** 20} MiB.`;
      throw new SluiceError('limit_exceeded', message, advice`Lower ${option('skip-footer')}.`, { file });
    }
    if (start > 0) yield bytes.subarray(0, start);
  }
  const bytes = Buffer.concat(held);
  const start = startOfLast(count, bytes);
  onFooter(bytes.toString('utf8', start));
  yield bytes.subarray(0, start);
}

/**
 * The text without the Ctrl-Z with which DOS and mainframe programs end a file, or fill its last block. One that follows
 * anything but a line's end, or that anything else follows, may be data.
 */
export async function* withoutEndMark(chunks: AsyncIterable<Buffer>, onMark?: () => void): AsyncGenerator<Buffer> {
  let marks = 0;
  let before: number | undefined;
  for await (const chunk of chunks) {
    const end = chunk.findLastIndex((byte) => byte !== CTRL_Z) + 1;
    if (end > 0) {
      if (marks > 0) yield Buffer.alloc(marks, CTRL_Z);
      yield chunk.subarray(0, end);
      [marks, before] = [0, chunk[end - 1]];
    }
    marks += chunk.length - end;
    if (marks > MOST_END_MARKS) {
      yield Buffer.alloc(marks, CTRL_Z);
      [marks, before] = [0, CTRL_Z];
    }
  }
  if (marks > 0 && (before === LF || before === CR)) onMark?.();
  else if (marks > 0) yield Buffer.alloc(marks, CTRL_Z);
}

/** The number of the last line that is not blank, from which a footer's lines are counted. */
export async function lastLineOf(chunks: AsyncIterable<Buffer>): Promise<number> {
  let [line, last, before] = [1, 0, 0];
  for await (const bytes of chunks) {
    for (let at = 0; at < bytes.length; before = bytes[at++]!) {
      const byte = bytes[at]!;
      if (byte === CR || (byte === LF && before !== CR)) line++;
      else if (!isSpace(byte)) last = line;
    }
  }
  return last;
}
