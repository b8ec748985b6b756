/** Looks for bytes four at a time. A word is little-endian, and a result has the top bit of each byte found. */

export const WORD_BYTES = 4;
const ONES = 0x01010101;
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

/** The bytes that are not decimal digits. Only the first that is found is sure. */
export function nonDigits(word: number): number {
  const values = word ^ 0x30303030;
  return ((values + 0x76767676) | values) & TOPS;
}

/** The place in its word of the first byte found. */
export function firstFound(found: number): number {
  return (31 - Math.clz32(found ^ (found - 1))) >> 3;
}
