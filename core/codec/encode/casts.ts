import { arrange } from '../../mapping/arrangement.ts';
import { isNumber } from '../../mapping/families.ts';
import { arrayOf, TEXT, withoutDomains } from '../../mapping/pg-types.ts';
import type { ChType } from '../../model/ch-type.ts';
import type { PgType } from '../../model/pg-type.ts';

/** How a value gets into its column. The functions take and give SQL. */
export interface Route {
  /** The type that it has in COPY. */
  travels: PgType;
  /** Set when that is text: turns it into the column's type. */
  cast?(value: string): string;
  /** Set when the cast can change a value without an error. */
  guard?: {
    /** A condition that holds for such a value. */
    changes(value: string): string;
    /** Completes "The value …". */
    problem: string;
  };
}

/** Whatever the locale, an amount has the same digits in both spellings, bar the zeros at its ends. */
const digitsOf = (text: string): string => `btrim(regexp_replace(${text}, '[^0-9]', '', 'g'), '0')`;

/** The type through which a number goes, where the target's input function would misread its digits. */
function stepFor(source: ChType, name: string): string | undefined {
  return isNumber(source) ? { money: 'numeric', bit: 'bigint' }[name] : undefined;
}

function changeTest(target: PgType, step: string | undefined): ((value: string) => string) | undefined {
  if (target.kind !== 'base') return undefined;
  const { name, sql } = target;
  if (step) return (value) => `${value}::${step}::${sql}::${step} <> ${value}::${step}`;
  if (name === 'money')
    return (value) => `(${value} !~ '[0-9]' OR ${digitsOf(value)} <> ${digitsOf(`${value}::money::text`)})`;
  if (name === 'geography') {
    // PostGIS wraps a coordinate that is out of range, which moves the bounding box.
    const [geometry, box] = ['geometry', 'box3d'].map((sibling) => sql.replace(/geography(\(.*)?$/, sibling));
    return (value) => `${value}::${geometry}::${box}::text <> ${value}::${sql}::${geometry}::${box}::text`;
  }
  const unbounded = name === 'bit' || name === 'varbit' ? 'varbit' : name;
  const isBounded = target.length !== undefined || (name === 'interval' && sql !== name);
  return isBounded ? (value) => `${value}::${unbounded}::text <> ${value}::${sql}::text` : undefined;
}

export function textRoute(source: ChType, declared: PgType): Route {
  const target = withoutDomains(declared);
  const isArray = target.kind === 'array';
  const scalar = isArray ? withoutDomains(target.element) : target;
  const leaf = isArray ? arrange(source, target.element, target.dimensions).leaf : source;
  const step = scalar.kind === 'base' ? stepFor(leaf, scalar.name) : undefined;
  const test = changeTest(scalar, step);
  return {
    travels: isArray ? arrayOf(TEXT) : TEXT,
    cast: (value) => `${value}${step ? `::${step}${isArray ? '[]' : ''}` : ''}::${declared.sql}`,
    guard: test && {
      changes: isArray ? (value) => `EXISTS (SELECT FROM unnest(${value}) AS item WHERE ${test('item')})` : test,
      problem: `would be rounded, cut, wrapped or padded by ${scalar.sql}`,
    },
  };
}
