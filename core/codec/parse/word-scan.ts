/** Looks for bytes four at a time. A word is little-endian, and a result has the top bit of each byte found. */

export const WORD_BYTES = 4;
const ONES = 0x01010101;
const ZEROS = 0x30303030;
const TOPS = 0x80808080 | 0;

/** A word of four such bytes. */
export function repeated(byte: number): number {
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
