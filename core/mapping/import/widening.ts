/**
 * The wider types that a table's column may take. Every stored value stays as it is, and prints as it did: so a `real`
 * never becomes `double precision`, nor a `char(n)` longer, and a `numeric` loses its limits rather than gain a scale.
 */

import { limitsOf, parseDecimal, rescale } from '../../codec/number/rules.ts';
import { parseChType } from '../../model/ch-type-text.ts';
import type { PgBaseType, PgType } from '../../model/pg-type.ts';
import { arrayOf, parsePgType } from '../pg-types.ts';
import { defaultPgType } from './types.ts';

const INTEGERS = ['smallint', 'integer', 'bigint'].map((name) => parsePgType(name) as PgBaseType);
const NUMERIC = parsePgType('numeric');
const TIMES = ['time', 'timetz', 'timestamp', 'timestamptz'];
const FINEST_TIME = 6;
const LONGEST_VARCHAR = 10_485_760;

/** A type's place among the integers, or -1. */
const rankOf = ({ sql }: PgType): number => INTEGERS.findIndex((type) => type.sql === sql);

function holdsNumber(type: PgBaseType, text: string): boolean | undefined {
  const number = parseDecimal(text.trim());
  if (!number) return undefined;
  const { value, exact } = rescale(number, type.scale ?? 0);
  const [least, greatest] = limitsOf(type);
  return exact && value >= least && value <= greatest;
}

/** A number in a notation of its own is judged by `fitting` alone, which is the type that its codec asked for. */
function widerNumber(type: PgBaseType, text: string, fitting: string | undefined): PgType | undefined {
  const fits = holdsNumber(type, text);
  if (fitting === undefined ? fits !== false : !/^(bigint|numeric|double precision)$/.test(fitting)) return undefined;
  if (rankOf(type) < 0) return NUMERIC;
  const integer = INTEGERS.find((each) => (fits === false ? holdsNumber(each, text) : each.sql === fitting));
  if (integer && rankOf(integer) <= rankOf(type)) return undefined;
  return integer ?? NUMERIC;
}

/** What a codec said of a value that it refused: the type that it asked for, and what is wrong. */
export interface Refusal {
  fitting: string;
  problem: string;
}

/** Only the codec has seen the item that does not fit, so its word decides, and a `varchar` loses its limit. */
function widerItem(type: PgType, array: string, { fitting, problem }: Refusal): PgType | undefined {
  if (type.kind !== 'base') return undefined;
  if (type.name === 'varchar')
    return type.length !== undefined && problem.includes(type.sql) ? parsePgType('varchar') : undefined;
  return widenedFor(type, TIMES.includes(type.name) ? array : '', { fitting, problem });
}

/** The type that the column needs for this value. Undefined if the value fits, or if no widening would make it. */
export function widenedFor(type: PgType, value: string, refusal?: Refusal): PgType | undefined {
  if (type.kind === 'array') {
    const item = refusal && widerItem(type.element, value, refusal);
    return item && arrayOf(item, type.dimensions);
  }
  if (type.kind !== 'base') return undefined;
  const { name, length, precision } = type;
  if (rankOf(type) >= 0 || (name === 'numeric' && precision !== undefined))
    return widerNumber(type, value, refusal?.fitting);
  if (name === 'varchar' && length !== undefined && value.length > length) {
    const characters = value.replace(/[\udc00-\udfff]/g, '').length;
    if (characters <= length) return undefined;
    return parsePgType(characters > LONGEST_VARCHAR ? 'varchar' : `varchar(${characters})`);
  }
  if (!TIMES.includes(name) || precision === undefined || precision >= FINEST_TIME) return undefined;
  const isFiner = value.matchAll(/:\d\d[.,](\d*[1-9])/g).some(([, digits]) => digits!.length > precision);
  return isFiner ? parsePgType(`${name}(${FINEST_TIME})`) : undefined;
}

/** An integer is stored in another form once it is wider. The other types only lose a limit, but an array of times is cast item by item. */
export function rewritesTable(from: PgType): boolean {
  if (from.kind === 'array')
    return rewritesTable(from.element) || (from.element.kind === 'base' && TIMES.includes(from.element.name));
  return rankOf(from) >= 0;
}

function isWider(wide: PgType, narrow: PgType): boolean {
  if (wide.sql === narrow.sql) return true;
  if (wide.kind === 'array' && narrow.kind === 'array')
    return wide.dimensions === narrow.dimensions && isWider(wide.element, narrow.element);
  if (wide.kind !== 'base' || narrow.kind !== 'base') return false;
  if (rankOf(narrow) >= 0) return wide.name === 'numeric' || rankOf(wide) > rankOf(narrow);
  if (narrow.name === 'varchar' && wide.name === 'text') return true;
  const size = ({ length, precision }: PgBaseType): number => length ?? precision ?? Number.POSITIVE_INFINITY;
  return (
    wide.name === narrow.name && ['numeric', 'varchar', ...TIMES].includes(wide.name) && size(wide) >= size(narrow)
  );
}

/** Whether a source's type has changed in a way that widening can follow. The two are as a saved job spells them. */
export function isWidening(former: string, now: string): boolean {
  const readers = [(text: string) => defaultPgType(parseChType(text)).type, (text: string) => parsePgType(text)];
  return readers.some((read) => {
    try {
      return isWider(read(now), read(former));
    } catch {
      return false;
    }
  });
}
