const TAB = 0x09;
export const LF = 0x0a;
export const CR = 0x0d;
export const SPACE = 0x20;
export const QUOTE = 0x22;
export const APOSTROPHE = 0x27;
export const OPEN_PAREN = 0x28;
export const CLOSE_PAREN = 0x29;
export const PLUS = 0x2b;
export const COMMA = 0x2c;
export const MINUS = 0x2d;
export const POINT = 0x2e;
export const ZERO = 0x30;
export const COLON = 0x3a;
export const LETTER_T = 0x54;
export const LETTER_Z = 0x5a;
export const OPEN_BRACKET = 0x5b;
export const BACKSLASH = 0x5c;
export const CLOSE_BRACKET = 0x5d;
export const OPEN_BRACE = 0x7b;
export const CLOSE_BRACE = 0x7d;

export const TRUE = Buffer.from('true');
export const FALSE = Buffer.from('false');

export function isDigit(byte: number): boolean {
  return (byte - ZERO) >>> 0 <= 9;
}

export function isSpace(byte: number): boolean {
  return byte === SPACE || byte === LF || byte === CR || byte === TAB;
}

/** Whether the byte is `e` or `E`. */
export function isExponentMark(byte: number): boolean {
  return (byte | 0x20) === 0x65;
}

/** Each byte's value as a hexadecimal digit, or -1. */
export const HEX_VALUES = Int8Array.from({ length: 256 }, (_, byte) =>
  '0123456789abcdef'.indexOf(String.fromCharCode(byte).toLowerCase()),
);

/** Whether `bytes` has `word` at `at`. */
export function hasAt(bytes: Uint8Array, at: number, word: Uint8Array): boolean {
  if (at + word.length > bytes.length) return false;
  for (let index = 0; index < word.length; index++) if (bytes[at + index] !== word[index]) return false;
  return true;
}

/** Looks for bytes four at a time. A word is little-endian, and a result has the top bit of each byte found. */

export const WORD_BYTES = 4;
const ONES = 0x01010101;
const ZEROS = 0x30303030;
const TOPS = 0x80808080 | 0;

/** A word of four such bytes. */
export function wordOf(byte: number): number {
  return Math.imul(byte, ONES);
}

/** The bytes below the one that `limits` repeats, which is at most 128. Only the first that is found is sure. */
export function bytesBelow(word: number, limits: number): number {
  return (word - limits) & ~word & TOPS;
}

/** The bytes equal to the one that `pattern` repeats. Only the first that is found is sure. */
export function bytesEqual(word: number, pattern: number): number {
  return bytesBelow(word ^ pattern, ONES);
}

function aboveNine(values: number): number {
  return ((values + 0x76767676) | values) & TOPS;
}

/** The bytes that are not decimal digits. Only the first that is found is sure. */
export function nonDigits(word: number): number {
  return aboveNine(word ^ ZEROS);
}

/** A word in which each decimal digit is a zero byte, and no other byte is. Bytes that differed otherwise still do. */
export function withoutDigits(word: number): number {
  const values = word ^ ZEROS;
  const others = (((values & ~TOPS) + 0x76767676) | values) & TOPS;
  return values & Math.imul(others >>> 7, 0xff);
}

/** The number that the first `count` bytes spell, for one to four of them, or -1 if any is no digit. */
export function leadingDigits(word: number, count: number): number {
  const values = (word ^ ZEROS) << (32 - 8 * count);
  const pairs = (Math.imul(values, 10) + (values >>> 8)) & 0x00ff00ff;
  return aboveNine(values) === 0 ? Math.imul(pairs, (100 << 16) | 1) >> 16 : -1;
}

/** The place in its word of the first byte found. */
export function firstFound(found: number): number {
  return (31 - Math.clz32(found ^ (found - 1))) >> 3;
}

const LONGEST_WORD = 64;

/** A cell without the spaces around it, unless it is too long to be a single word. */
export function shortText(bytes: Buffer, start: number, end: number): string | undefined {
  return end - start > LONGEST_WORD ? undefined : bytes.toString('utf8', start, end).trim();
}
