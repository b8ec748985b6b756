import { doesNotFit } from '../rules.ts';
import type { TypeCodec } from '../type-codec.ts';

/** Types that only the server reads, and whose input functions would change some text without an error. */

const TWO_CHARACTERS = /^(?!\\[0-3][0-7]{2}$)(..|[^\0-\x7f])/s;
const HSTORE_WORD = String.raw`(?:"((?:[^"\\]|\\.)*)"|((?:[^\s"\\]|\\.)(?:[^\sSTOP\\]|\\.)*))`;
const HSTORE_PAIRS = new RegExp(
  String.raw`\s*${HSTORE_WORD.replace('STOP', '=')}\s*=>\s*${HSTORE_WORD.replace('STOP', ',')}\s*,?`,
  'gsy',
);
const LEXEMES = /\s*(?:'(?:[^'\\]|\\.|'')*'|(?:[^\s\\]|\\.)(?:[^\s:\\]|\\.)*)(?::(\S+))?/gsy;
export const LAST_POSITION = 16_383;
export const MOST_POSITIONS = 256;
const LAST_OID = 2 ** 32 - 1;

function hasRepeatedKey(hstore: string): boolean {
  const keys = [...hstore.matchAll(HSTORE_PAIRS)].map(([, quoted, bare]) => (quoted ?? bare!).replace(/\\(.)/gs, '$1'));
  return new Set(keys).size < keys.length;
}

function hasLostPosition(tsvector: string): boolean {
  if (!tsvector.includes(':')) return false;
  return [...tsvector.matchAll(LEXEMES)].some(([, list]) => {
    const positions = list?.split(',') ?? [];
    return positions.length > MOST_POSITIONS || positions.some((at) => Number.parseInt(at, 10) > LAST_POSITION);
  });
}

type Respeller = NonNullable<TypeCodec['respell']>;

function lossWhen(changes: (text: string) => boolean, problem?: string): Respeller {
  return (_source, { sql }, { loss }) =>
    (text) => {
      if (changes(text)) loss.accept(problem ?? `has more detail than ${sql} keeps`, 'text');
      return text;
    };
}

/** For types made of unsigned numbers, which the server wraps, or reads as octal or as zero. */
function plainNumbers(form: RegExp): Respeller {
  return (_source, { sql }) =>
    (text) => {
      const isPlain =
        form.test(text) && !/\b0\d/.test(text) && !text.match(/\d+/g)?.some((part) => Number(part) > LAST_OID);
      return isPlain ? text : doesNotFit(`is not a valid ${sql}`, 'text');
    };
}

/** A cast pads or cuts a string of bits to the length of its type. */
const cutsBits: TypeCodec['changedByCast'] = ({ sql, length }) =>
  length === undefined ? undefined : (text) => `${text}::varbit::text <> ${text}::${sql}::text`;

export const SERVER_READ_CODECS: Record<string, TypeCodec> = {
  bit: { changedByCast: cutsBits, numbersVia: 'bigint' },
  varbit: { changedByCast: cutsBits },
  char: {
    respell: lossWhen((text) => TWO_CHARACTERS.test(text)),
    // Before release 15, an octal escape is cut to its backslash.
    changedByCast:
      ({ sql }) =>
      (text) =>
        `length(${text}) > 1 AND ${text}::${sql}::text = chr(92)`,
  },
  hstore: { respell: lossWhen(hasRepeatedKey, 'has a key twice, and hstore keeps one') },
  tsvector: { respell: lossWhen(hasLostPosition, 'has a position that tsvector cannot keep') },
  tid: { respell: plainNumbers(/^\(\d+, ?\d+\)$/) },
  oidvector: { respell: plainNumbers(/^[\d ]*$/) },
  int2vector: { respell: plainNumbers(/^ *(-?\d+( +|$))*$/) },
};
