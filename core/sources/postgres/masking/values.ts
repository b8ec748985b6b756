/**
 * What the keyed masks make of values, as PostgreSQL prints them. A masked value depends on the key, the kind and the
 * original, and not on the column, unless that is too narrow for it. Users' masked copies join with those of earlier
 * releases, so none of this may change.
 */

import { createHmac, createSecretKey, type KeyObject } from 'node:crypto';
import type { MaskKind } from '../../../model/masks.ts';
import { type Member, Permutation } from './permutation.ts';

export type KeyedKind = Exclude<MaskKind, 'null' | 'constant'>;

/** Masks one column's values, none of which is NULL. */
export type MaskValues = (values: string[]) => string[];

/** RFC 2606 reserves `.test`, so no message can reach such an address. */
const DOMAIN = '@x.test';
const LETTERS = 'abcdefghijklmnopqrstuvwxyz';
const [CONSONANTS, VOWELS] = ['bcdfghjklmnprstvwz', 'aeiou'];

/** The characters that each kind of text takes, and the fewest to which it can be cut. */
export const WIDTHS = {
  email: { full: 13 + DOMAIN.length, least: 1 + DOMAIN.length },
  name: { full: 20, least: 1 },
  hash: { full: 16, least: 1 },
};
export type WordKind = keyof typeof WIDTHS;

/** What codes are made of. The last sign also pads one to its column's width. */
const CODE_SIGNS = [...`${LETTERS}0123456789-_`];
const CODE = /^[\w-]*[a-z\d-]$/i;
/** The codes of this width are fewer than 2^63. In a wider column chance keeps hashes apart. */
const WIDEST_CODE = 12;

/** Where the magnitudes of `smallint`, `integer` and `bigint` end. */
const BOUNDS = [0n, 2n ** 15n, 2n ** 31n, 2n ** 63n];

/** Small numbers are masked among themselves, so any of these may be taken. Larger ones lie far apart. */
export const LAST_SMALL = BOUNDS[1]! - 1n;

const PHONE = /^[-+()./ ]*(\d[-+()./ ]*){1,18}$/;
const MOST_PHONE_DIGITS = 15;

/** Whether the phone mask permutes the value's digits, so that no other value gets the same. */
export function isPhoneNumber(value: string): boolean {
  return PHONE.test(value);
}

/** The digits among those of their length that have a leading zero, or among those that have none. */
function phoneMember(digits: string): Member & { start: bigint } {
  const [number, first] = [BigInt(digits), 10n ** BigInt(digits.length - 1)];
  if (digits.length === 1) return { value: number, size: 10n, start: 0n };
  return number < first
    ? { value: number, size: first, start: 0n }
    : { value: number - first, size: 9n * first, start: first };
}

/** Two bytes choose each character, which leaves no letter noticeably likelier than another. */
function spell(digest: string, length: number, even: string, odd = even): string {
  const codes = Array<number>(length);
  for (let place = 0; place < length; place++) {
    const alphabet = place % 2 ? odd : even;
    const choice = (digest.charCodeAt(2 * place) << 8) | digest.charCodeAt(2 * place + 1);
    codes[place] = alphabet.charCodeAt(choice % alphabet.length);
  }
  return String.fromCharCode(...codes);
}

/** Spellings that differ in case alone give words that do, so they stay equal in `citext` and distinct in `text`. */
function inCaseOf(original: string, word: string): string {
  if (original === original.toLowerCase()) return word;
  if (original === original.toUpperCase()) return word.toUpperCase();
  const raised = Array<boolean>(word.replace(/[^a-z]/g, '').length).fill(false);
  for (const [place, character] of [...original].entries())
    if (character !== character.toLowerCase()) raised[place % raised.length] = !raised[place % raised.length];
  if (!raised.includes(true)) raised[raised.length - 1] = true;
  let [place, spelled] = [0, ''];
  for (const sign of word) spelled += sign >= 'a' && raised[place++] ? sign.toUpperCase() : sign;
  return spelled;
}

const withCapital = (word: string): string => word.charAt(0).toUpperCase() + word.slice(1);

function capitalized(text: string): string {
  return text.toLowerCase().replace(/(?<!\p{L})\p{L}/gu, (letter) => letter.toUpperCase());
}

export class KeyedMasks {
  private readonly key: KeyObject;

  constructor(key: Buffer) {
    this.key = createSecretKey(key);
  }

  /** In at most `width` characters. Empty text stays empty. */
  words(kind: WordKind, width: number): MaskValues {
    const length = Math.min(width, WIDTHS[kind].full);
    const mask = (value: string): string => {
      const digest = this.digest(kind, value.toLowerCase());
      if (kind !== 'name') {
        const ending = kind === 'email' ? DOMAIN : '';
        const word = spell(digest, length - ending.length, LETTERS);
        return inCaseOf(value, word) + ending;
      }
      const letters = spell(digest, length > 10 ? length - 1 : length, CONSONANTS, VOWELS);
      const inTwo = (word: string, change: (part: string) => string): string =>
        length > 10 ? `${change(word.slice(0, 9))} ${change(word.slice(9))}` : change(word);
      return value === capitalized(value) ? inTwo(letters, withCapital) : inTwo(inCaseOf(value, letters), String);
    };
    if (kind === 'hash' && length <= WIDEST_CODE) return this.codes(length, mask);
    return (values) => values.map((value) => value && mask(value));
  }

  /** Hashes so short would collide, so the codes of this width are permuted. `other` masks any other text. */
  private codes(width: number, other: (value: string) => string): MaskValues {
    const permutation = this.permutation(`code ${width}`);
    const radix = BigInt(CODE_SIGNS.length);
    const size = radix ** BigInt(width);
    const isCode = (value: string): boolean => value.length <= width && CODE.test(value);
    const numberOf = (code: string): bigint =>
      [...code.toLowerCase().padEnd(width, '_')].reduce(
        (sum, sign) => sum * radix + BigInt(CODE_SIGNS.indexOf(sign)),
        0n,
      );
    function codeOf(number: bigint): string {
      let code = '';
      for (let rest = number; code.length < width; rest /= radix) code = CODE_SIGNS[Number(rest % radix)] + code;
      return code;
    }
    return (values) => {
      const permuted = permutation
        .apply(values.filter(isCode).map((code) => ({ value: numberOf(code), size })))
        .values();
      return values.map((value) =>
        isCode(value) ? inCaseOf(value, codeOf(permuted.next().value!)) : value && other(value),
      );
    };
  }

  /** A number keeps its punctuation and its count of digits, and gains no leading zero. Any other text becomes digits, and no longer than it was. */
  phones(): MaskValues {
    const permutation = this.permutation('phone');
    return (values) => {
      const digits = values.map((value) => (isPhoneNumber(value) ? value.replace(/\D/g, '') : undefined));
      const members = digits.flatMap((each) => (each ? phoneMember(each) : []));
      const permuted = permutation.apply(members).map((value, at) => members[at]!.start + value);
      let next = 0;
      return values.map((value, row) => {
        if (!digits[row]) {
          const length = Math.min([...value].length, MOST_PHONE_DIGITS);
          return spell(this.digest('phone', value.toLowerCase()), length, '0123456789');
        }
        const masked = String(permuted[next++]).padStart(digits[row].length, '0');
        let place = 0;
        return value.replace(/\d/g, () => masked[place++]!);
      });
    };
  }

  /** A number keeps its sign and the narrowest type that holds it, so it is the same in all of them. Zero has no other. */
  integers(): MaskValues {
    const permutation = this.permutation('integer');
    return (values) => {
      const members = values.map((text): Member & { start: bigint; negative: boolean } => {
        const number = BigInt(text);
        const negative = number < 0n;
        const magnitude = negative ? ~number : number;
        const band = BOUNDS.findLastIndex((bound) => bound <= magnitude);
        const start = band === 0 && number > 0n ? 1n : BOUNDS[band]!;
        return { value: magnitude - start, size: BOUNDS[band + 1]! - start, start, negative };
      });
      return permutation.apply(members).map((value, row) => {
        const { start, negative } = members[row]!;
        return values[row] === '0' ? '0' : String(negative ? ~(start + value) : start + value);
      });
    };
  }

  /** Of version 4. */
  uuids(): MaskValues {
    const mask = (value: string): string => {
      const bytes = this.digestBytes('uuid', value);
      bytes[6] = 0x40 | (bytes[6]! & 0x0f);
      bytes[8] = 0x80 | (bytes[8]! & 0x3f);
      const hex = bytes.toString('hex', 0, 16);
      return `${hex.slice(0, 8)}-${hex.slice(8, 12)}-${hex.slice(12, 16)}-${hex.slice(16, 20)}-${hex.slice(20)}`;
    };
    return (values) => values.map(mask);
  }

  bytes(): MaskValues {
    return (values) => values.map((value) => `\\x${this.digestBytes('bytes', value).toString('hex', 0, 16)}`);
  }

  /** Equal for equal values, and short enough to keep for each row of a table. */
  fingerprint(value: string): number {
    return this.digestBytes('fingerprint', value).readUIntBE(0, 6);
  }

  /** A character for each byte, which is quicker to get than a buffer. */
  private digest(purpose: string, value: string): string {
    return createHmac('sha512', this.key).update(`${purpose}:${value}`).digest('binary');
  }

  private digestBytes(purpose: string, value: string): Buffer {
    return Buffer.from(this.digest(purpose, value), 'latin1');
  }

  private permutation(purpose: string): Permutation {
    return new Permutation(this.digestBytes('permutation', purpose).subarray(0, 32));
  }
}
