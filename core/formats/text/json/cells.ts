import { BACKSLASH, QUOTE } from '../../../codec/parse/ascii.ts';
import { STRING_MARK, VALUE_MARK } from '../../../codec/parse/json-cell.ts';
import { codeUnitAt } from '../../../codec/parse/json-scanner.ts';

const LETTER_U = 0x75;
const MEANINGS = Uint8Array.from({ length: 256 }, (_, byte) => {
  const character = String.fromCharCode(byte);
  return 'bfnrt'.includes(character) ? '\b\f\n\r\t'.charCodeAt('bfnrt'.indexOf(character)) : byte;
});

/** Half a surrogate pair becomes bytes that are not UTF-8, for `encoding_check` to deal with. */
function putCodePoint(bytes: Buffer, start: number, point: number): number {
  const extra = point < 0x80 ? 0 : point < 0x800 ? 1 : point < 0x10000 ? 2 : 3;
  bytes[start] = extra === 0 ? point : (0xff80 >> extra) | (point >> (6 * extra));
  for (let index = 1; index <= extra; index++) bytes[start + index] = 0x80 | ((point >> (6 * (extra - index))) & 0x3f);
  return start + extra + 1;
}

/** Rewrites the inside of a valid string in place, and gives its new end. */
function unescapeString(bytes: Buffer, start: number, end: number): number {
  let to = start;
  for (let at = start; at < end; ) {
    const byte = bytes[at++]!;
    if (byte !== BACKSLASH || bytes[at] !== LETTER_U) {
      bytes[to++] = byte === BACKSLASH ? MEANINGS[bytes[at++]!]! : byte;
      continue;
    }
    let point = codeUnitAt(bytes, at + 1);
    at += 5;
    const low = bytes[at] === BACKSLASH && bytes[at + 1] === LETTER_U ? codeUnitAt(bytes, at + 2) - 0xdc00 : -1;
    if (point >> 10 === 0xd800 >> 10 && low >> 10 === 0) {
      point = 0x10000 + ((point - 0xd800) << 10) + low;
      at += 6;
    }
    to = putCodePoint(bytes, to, point);
  }
  return to;
}

/** Where a block keeps its cells. */
export interface Places {
  starts: Uint32Array;
  ends: Uint32Array;
  nulls: Uint8Array;
}

const LETTER_N = 0x6e;

/** Makes the valid JSON value `bytes[start .. end]` a cell, in place. The byte before the cell gets its mark. */
export function storeValue(
  places: Places,
  place: number,
  bytes: Buffer,
  start: number,
  end: number,
  escaped: boolean,
): void {
  const first = bytes[start];
  if (first === LETTER_N) return;
  places.nulls[place] = 0;
  if (first === QUOTE) {
    bytes[start] = STRING_MARK;
    places.starts[place] = start + 1;
    places.ends[place] = escaped ? unescapeString(bytes, start + 1, end - 1) : end - 1;
  } else {
    bytes[start - 1] = VALUE_MARK;
    places.starts[place] = start;
    places.ends[place] = end;
  }
}
