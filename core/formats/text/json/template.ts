import { BACKSLASH, LF, POINT, QUOTE, SPACE, ZERO } from '../../../codec/parse/ascii.ts';
import type { JsonScanner } from '../../../codec/parse/json-scanner.ts';
import { bytesBelow, bytesEqual, firstFound, nonDigits, repeated, WORD_BYTES } from '../../../codec/parse/word-scan.ts';

/** Where a record's values are. */
export interface Values {
  count: number;
  starts: Uint32Array;
  ends: Uint32Array;
  escaped: Uint8Array;
}

export const NO_MATCH = -1;

const [QUOTES, BACKSLASHES, SPACES] = [QUOTE, BACKSLASH, SPACE].map(repeated) as [number, number, number];

/** The end of a string without escapes, or `NO_MATCH`. */
function plainStringEnd(view: DataView, open: number): number {
  for (let at = (open + 1) | 0; ; at = (at + WORD_BYTES) | 0) {
    const word = view.getInt32(at, true);
    const found = bytesEqual(word, QUOTES) | bytesEqual(word, BACKSLASHES) | bytesBelow(word, SPACES);
    if (found === 0) continue;
    const stop = (at + firstFound(found)) | 0;
    return view.getUint8(stop) === QUOTE ? stop + 1 : NO_MATCH;
  }
}

function digitsEnd(view: DataView, start: number): number {
  for (let at = start; ; at = (at + WORD_BYTES) | 0) {
    const found = nonDigits(view.getInt32(at, true));
    if (found !== 0) return (at + firstFound(found)) | 0;
  }
}

/** The end of digits that have a fraction or none, or `NO_MATCH`. The first is known to be a digit. */
function plainNumberEnd(view: DataView, start: number, first: number): number {
  const whole = first === ZERO ? start + 1 : digitsEnd(view, start);
  const next = view.getUint8(whole);
  const end = next === POINT ? digitsEnd(view, whole + 1) : whole;
  return end === whole + 1 || (view.getUint8(end) | 0x20) === 0x65 ? NO_MATCH : end;
}

/**
 * The gaps between the values of a sound record: its brackets, keys, commas and spaces. Another record with
 * the very same gaps has the same columns in the same order, so only its values need to be read.
 */
export class Template {
  /** The column of each value. */
  readonly columns: Uint32Array;
  /** Per gap: its size, its whole words, the word that it ends in, and the mask of its bytes in that word. */
  private readonly gaps: Int32Array;
  private readonly lines: number;

  constructor(view: DataView, start: number, end: number, { count, starts, ends }: Values, columns: Uint32Array) {
    const gaps: number[] = [];
    let lines = 0;
    for (let index = 0; index <= count; index++) {
      const from = index === 0 ? start : ends[index - 1]!;
      const size = (index === count ? end : starts[index]!) - from;
      const mask = (1 << (8 * (size % WORD_BYTES))) - 1;
      gaps.push(size);
      for (let at = 0; at <= size; at += WORD_BYTES) gaps.push(view.getInt32(from + at, true));
      gaps.push(mask);
      for (let at = 0; at < size; at++) if (view.getUint8(from + at) === LF) lines++;
    }
    this.columns = columns.slice(0, count);
    this.gaps = Int32Array.from(gaps);
    this.lines = lines;
  }

  /** Finds the values of the record at `start`, and gives its end or `NO_MATCH`. */
  match(scanner: JsonScanner, view: DataView, start: number, values: Values): number {
    const { gaps } = this;
    const { starts, ends, escaped } = values;
    const count = this.columns.length;
    let next = 0;
    let at = start | 0;
    for (let index = 0; ; index++) {
      const gapEnd = (at + gaps[next++]!) | 0;
      for (; at + WORD_BYTES <= gapEnd; at = (at + WORD_BYTES) | 0) {
        if (view.getInt32(at, true) !== gaps[next++]) return NO_MATCH;
      }
      if ((view.getInt32(at, true) ^ gaps[next++]!) & gaps[next++]!) return NO_MATCH;
      at = gapEnd;
      if (index === count) break;
      starts[index] = at;
      const first = view.getUint8(at);
      let end = NO_MATCH;
      if (first === QUOTE) end = plainStringEnd(view, at);
      else if ((first - ZERO) >>> 0 <= 9) end = plainNumberEnd(view, at, first);
      scanner.escaped = false;
      if (end === NO_MATCH) end = scanner.value(at);
      if (end < 0) return NO_MATCH;
      escaped[index] = scanner.escaped ? 1 : 0;
      ends[index] = end;
      at = end;
    }
    values.count = count;
    scanner.lines += this.lines;
    return at;
  }
}
