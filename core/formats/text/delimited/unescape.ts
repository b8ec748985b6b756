import { BACKSLASH, CR, HEX_VALUES, LF } from '../../../codec/parse/ascii.ts';
import type { Punctuation } from './splitter.ts';

const LETTER_X = 0x78;

/** The escapes of ClickHouse's TSV and of PostgreSQL's text format, by the character after the backslash. */
const TSV_ESCAPES = { b: '\b', f: '\f', n: '\n', r: '\r', t: '\t', v: '\v', a: '\x07', 0: '\0', "'": "'", '"': '"' };

/** Rewrites the cell `bytes[start .. end]` in place without its escapes, and gives its new end. */
export type Unescape = (bytes: Buffer, start: number, end: number, quoted: boolean) => number;

/** Where there are quotes, a backslash only shields punctuation. One before any other character is kept. */
export function unescaper(punctuation: Punctuation): Unescape {
  const quote = punctuation.quote === '' ? -1 : punctuation.quote.charCodeAt(0);
  const backslash = punctuation.escape === 'backslash' ? BACKSLASH : -1;
  const meanings = new Int16Array(256).fill(-1);
  for (const byte of [BACKSLASH, LF, CR, Buffer.from(punctuation.delimiter)[0]!]) meanings[byte] = byte;
  if (quote >= 0) meanings[quote] = quote;
  else for (const [key, value] of Object.entries(TSV_ESCAPES)) meanings[key.charCodeAt(0)] = value.charCodeAt(0);

  const hexAt = (bytes: Buffer, at: number, end: number): number =>
    quote < 0 && bytes[at] === LETTER_X && at + 2 < end
      ? (HEX_VALUES[bytes[at + 1]!]! << 4) | HEX_VALUES[bytes[at + 2]!]!
      : -1;

  return (bytes, start, end, quoted) => {
    let to = start;
    for (let at = start; at < end; at++) {
      let byte = bytes[at]!;
      if (byte === quote && quoted) {
        at++;
      } else if (byte === backslash && at + 1 < end) {
        const hex = hexAt(bytes, at + 1, end);
        if (hex >= 0) [byte, at] = [hex, at + 3];
        else if (meanings[bytes[at + 1]!]! >= 0) byte = meanings[bytes[++at]!]!;
      }
      bytes[to++] = byte;
    }
    return to;
  };
}
