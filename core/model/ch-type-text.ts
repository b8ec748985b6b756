import { advice, option } from './advice.ts';
import { mapDeep } from './ch-nesting.ts';
import { bareType, type ChField, type ChType, GEO_NAMES, INTERVAL_UNITS, nullable } from './ch-type.ts';
import { SluiceError } from './errors.ts';

const ESCAPES: Record<string, string> = { b: '\b', f: '\f', n: '\n', r: '\r', t: '\t', '0': '\0', a: '\x07', v: '\v' };
const SPACE = /\s*/y;
const WORD = /[\p{L}_][\p{L}\p{N}_$.]*/uy;
const INTEGER = /[+-]?\d+/y;

/** Reads the words, numbers and quoted text of a ClickHouse type, and says where it went wrong. */
export class TypeScanner {
  readonly text: string;
  position = 0;

  constructor(text: string) {
    this.text = text;
  }

  /** The next character that is not a space, or the empty string at the end. */
  peek(): string {
    this.match(SPACE);
    return this.text.charAt(this.position);
  }

  accept(character: string): boolean {
    if (this.peek() !== character) return false;
    this.position++;
    return true;
  }

  expect(character: string): void {
    if (!this.accept(character)) this.fail(`expected "${character}"`);
  }

  word(): string | undefined {
    this.peek();
    return this.match(WORD);
  }

  /** Takes the next word if it is `keyword`, in any letter case. */
  keyword(keyword: string): boolean {
    const start = this.position;
    if (this.word()?.toUpperCase() === keyword) return true;
    this.position = start;
    return false;
  }

  name(): string | undefined {
    const mark = this.peek();
    return mark === '`' || mark === '"' ? this.quoted(mark) : this.word();
  }

  integer(what: string, min: number, max: number): number {
    this.peek();
    const start = this.position;
    const value = Number(this.match(INTEGER));
    if (!(value >= min && value <= max)) this.fail(`expected ${what} from ${min} to ${max}`, start);
    return value;
  }

  quoted(mark: string): string {
    this.expect(mark);
    const start = this.position - 1;
    let value = '';
    while (this.position < this.text.length) {
      const character = this.text.charAt(this.position++);
      if (character === '\\') {
        const escaped = this.text.charAt(this.position++);
        value += ESCAPES[escaped] ?? escaped;
      } else if (character !== mark) value += character;
      else if (this.text[this.position] === mark) value += this.text.charAt(this.position++);
      else return value;
    }
    return this.fail('this quote never closes', start);
  }

  /** Passes over everything up to the next comma or closing bracket that is not nested. */
  skipArgument(): string {
    const start = this.position;
    for (let depth = 0, next = this.peek(); next !== ''; next = this.peek()) {
      if (depth === 0 && ',)'.includes(next)) break;
      if ('([{'.includes(next)) depth++;
      if (')]}'.includes(next)) depth--;
      if ('\'"`'.includes(next)) this.quoted(next);
      else this.position++;
    }
    return this.text.slice(start, this.position).trim();
  }

  fail(problem: string, at = this.position): never {
    const near = at < this.text.length ? `near "${this.text.slice(at, at + 24)}"` : 'at the end';
    throw new SluiceError(
      'invalid_structure',
      `At position ${at + 1}, ${near}: ${problem}.`,
      advice`A structure lists names with ClickHouse types, as in ${option('structure', 'id Int64, name Nullable(String)')}.`,
      { position: at + 1 },
    );
  }

  private match(pattern: RegExp): string | undefined {
    pattern.lastIndex = this.position;
    const found = pattern.exec(this.text)?.[0];
    this.position += found?.length ?? 0;
    return found;
  }
}

const MAX_TYPE_DEPTH = 100;

type Rule = (scanner: TypeScanner, depth: number) => ChType;

function inBrackets<T>(scanner: TypeScanner, read: () => T): T {
  scanner.expect('(');
  const value = read();
  scanner.expect(')');
  return value;
}

function ifBrackets<T>(scanner: TypeScanner, read: () => T): T | undefined {
  return scanner.peek() === '(' ? inBrackets(scanner, read) : undefined;
}

function listOf<T>(scanner: TypeScanner, read: () => T): T[] {
  const items = [read()];
  while (scanner.accept(',')) items.push(read());
  return items;
}

function skipArguments(scanner: TypeScanner): void {
  ifBrackets(scanner, () => listOf(scanner, () => scanner.skipArgument()));
}

const constant =
  (type: ChType): Rule =>
  () =>
    type;

/** A type whose arguments, such as JSON's path hints, do not change how it is read. */
const ignoringArguments =
  (type: ChType): Rule =>
  (scanner) => {
    skipArguments(scanner);
    return type;
  };

const wrapper =
  (kind: 'Nullable' | 'LowCardinality'): Rule =>
  (scanner, depth) => ({ kind, inner: inBrackets(scanner, () => readType(scanner, depth)) });

const sizedDecimal =
  (precision: number): Rule =>
  (scanner) => ({
    kind: 'Decimal',
    precision,
    scale: inBrackets(scanner, () => scanner.integer('a scale', 0, precision)),
  });

function readDecimal(scanner: TypeScanner): ChType {
  const sizes = ifBrackets(scanner, () => {
    const precision = scanner.integer('a precision', 1, 76);
    return { precision, scale: scanner.accept(',') ? scanner.integer('a scale', 0, precision) : 0 };
  });
  return { kind: 'Decimal', precision: 10, scale: 0, ...sizes };
}

/** ClickHouse takes the zone with or without a comma before it. */
function readDateTime64(scanner: TypeScanner): ChType {
  const details = ifBrackets(scanner, () => {
    const precision = scanner.integer('a precision', 0, 9);
    return scanner.accept(',') || scanner.peek() === "'" ? { precision, zone: scanner.quoted("'") } : { precision };
  });
  return { kind: 'DateTime64', precision: 3, ...details };
}

const enumeration =
  (size?: 8 | 16): Rule =>
  (scanner) => {
    const limit = 2 ** ((size ?? 16) - 1);
    let value = 0;
    const members = inBrackets(scanner, () =>
      listOf(scanner, () => {
        const label = scanner.quoted("'");
        value = scanner.accept('=') ? scanner.integer('a value', -limit, limit - 1) : value + 1;
        return { label, value };
      }),
    );
    const small = members.every((member) => member.value >= -128 && member.value < 128);
    return { kind: 'Enum', bits: size ?? (small ? 8 : 16), members };
  };

function readTupleField(scanner: TypeScanner, depth: number): ChField {
  const start = scanner.position;
  const name = scanner.name();
  const unnamed = name === undefined || ['', ',', '(', ')'].includes(scanner.peek());
  if (unnamed) scanner.position = start;
  return { name: unnamed ? '' : name, type: readType(scanner, depth) };
}

const record =
  (kind: 'Tuple' | 'Nested'): Rule =>
  (scanner, depth) => ({
    kind,
    fields: inBrackets(scanner, () =>
      scanner.peek() === ')' ? [] : listOf(scanner, () => readTupleField(scanner, depth)),
    ),
  });

const PLAIN_KINDS = [
  'Bool',
  'String',
  'UUID',
  'IPv4',
  'IPv6',
  'Date',
  'Date32',
  'Time',
  'Nothing',
  'BFloat16',
  'Float32',
  'Float64',
] as const;

const NAMED_RULES: [string, Rule][] = [
  ...PLAIN_KINDS.map((kind): [string, Rule] => [kind, constant({ kind })]),
  ...GEO_NAMES.map((name): [string, Rule] => [name, constant({ kind: 'Geo', name })]),
  ...INTERVAL_UNITS.map((unit): [string, Rule] => [`Interval${unit}`, constant({ kind: 'Interval', unit })]),
  ...([8, 16, 32, 64, 128, 256] as const).flatMap((bits): [string, Rule][] => [
    [`Int${bits}`, constant({ kind: 'Int', bits, signed: true })],
    [`UInt${bits}`, constant({ kind: 'Int', bits, signed: false })],
  ]),
  ...Object.entries<Rule>({
    Decimal: readDecimal,
    Decimal32: sizedDecimal(9),
    Decimal64: sizedDecimal(18),
    Decimal128: sizedDecimal(38),
    Decimal256: sizedDecimal(76),
    FixedString: (scanner) => ({
      kind: 'FixedString',
      length: inBrackets(scanner, () => scanner.integer('a length', 1, 0xffffff)),
    }),
    DateTime: (scanner) => ({ kind: 'DateTime', ...ifBrackets(scanner, () => ({ zone: scanner.quoted("'") })) }),
    DateTime64: readDateTime64,
    Time64: (scanner) => ({
      kind: 'Time64',
      precision: ifBrackets(scanner, () => scanner.integer('a precision', 0, 9)) ?? 3,
    }),
    Enum: enumeration(),
    Enum8: enumeration(8),
    Enum16: enumeration(16),
    JSON: ignoringArguments({ kind: 'JSON' }),
    VARCHAR: ignoringArguments({ kind: 'String' }),
    Nullable: wrapper('Nullable'),
    LowCardinality: wrapper('LowCardinality'),
    Tuple: record('Tuple'),
    Nested: record('Nested'),
    Array: (scanner, depth) => ({ kind: 'Array', item: inBrackets(scanner, () => readType(scanner, depth)) }),
    Map: (scanner, depth) =>
      inBrackets(scanner, () => {
        const key = readType(scanner, depth);
        scanner.expect(',');
        return { kind: 'Map', key, value: readType(scanner, depth) };
      }),
    SimpleAggregateFunction: (scanner, depth) =>
      inBrackets(scanner, () => {
        const aggregate = scanner.skipArgument();
        scanner.expect(',');
        return { kind: 'SimpleAggregateFunction', aggregate, inner: readType(scanner, depth) };
      }),
  }),
];
const RULES = new Map(NAMED_RULES.map(([name, rule]) => [name.toLowerCase(), rule]));

/** The SQL names that ClickHouse accepts for its own. */
const ALIASES = new Map(
  Object.entries({
    boolean: 'bool',
    tinyint: 'int8',
    smallint: 'int16',
    int: 'int32',
    integer: 'int32',
    bigint: 'int64',
    float: 'float32',
    real: 'float32',
    double: 'float64',
    numeric: 'decimal',
    text: 'string',
    char: 'varchar',
    bytea: 'string',
    timestamp: 'datetime',
  }),
);

/** Types that ClickHouse has and the type tables omit. They parse, so that the planner can offer String. */
const UNSUPPORTED = new Set(['variant', 'dynamic', 'aggregatefunction', 'object', 'geometry', 'multipoint', 'qbit']);

/** A String of bytes, not text. To ClickHouse it is only another name for String. */
const BLOB = 'BLOB';

function readType(scanner: TypeScanner, depth: number): ChType {
  if (depth >= MAX_TYPE_DEPTH) scanner.fail(`types nest more than ${MAX_TYPE_DEPTH} deep`);
  scanner.peek();
  const start = scanner.position;
  const word = scanner.word() ?? scanner.fail('expected a type');
  const name = word.toLowerCase();
  const rule = RULES.get(ALIASES.get(name) ?? name);
  if (name === BLOB.toLowerCase()) return { kind: 'String', meaning: 'binary' };
  if (rule) return rule(scanner, depth + 1);
  if (!UNSUPPORTED.has(name)) scanner.fail(`"${word}" is not a ClickHouse type`, start);
  skipArguments(scanner);
  return { kind: 'Unsupported', text: scanner.text.slice(start, scanner.position).trim() };
}

function readColumn(scanner: TypeScanner): ChField {
  const name = scanner.name() ?? scanner.fail('expected a column name');
  const type = readType(scanner, 0);
  if (scanner.keyword('NULL')) return { name, type: nullable(type) };
  if (scanner.keyword('NOT') && !scanner.keyword('NULL')) scanner.fail('expected NULL');
  return { name, type };
}

export function parseChType(text: string): ChType {
  const scanner = new TypeScanner(text);
  const type = readType(scanner, 0);
  if (scanner.peek() !== '') scanner.fail('expected the end of the type');
  return type;
}

/** The type with BLOB for each String of bytes, so that it reads back as it is printed. */
export function withBlobs(type: ChType): ChType {
  const isBlob = ({ kind, meaning }: ChType): boolean => kind === 'String' && meaning === 'binary';
  return mapDeep(type, (part) => (isBlob(part) ? { kind: 'Unsupported', text: BLOB } : part));
}

/** As a user would choose the type. Whether a column may hold NULL is a choice of its own. */
export function spellChoice(type: ChType): string {
  return printChType(withBlobs(bareType(type)));
}

/** Parses `name Type, …`. */
export function parseStructure(text: string): ChField[] {
  const scanner = new TypeScanner(text);
  const fields = new Map<string, ChField>();
  do {
    if (scanner.peek() === '' && fields.size > 0) break;
    const start = scanner.position;
    const field = readColumn(scanner);
    if (fields.has(field.name)) scanner.fail(`the column "${field.name}" is named twice`, start);
    fields.set(field.name, field);
  } while (scanner.accept(','));
  if (scanner.peek() !== '') scanner.fail('expected a comma or the end of the structure');
  return [...fields.values()];
}

function quote(text: string, mark: string): string {
  return mark + text.replaceAll('\\', '\\\\').replaceAll(mark, `\\${mark}`).replaceAll('\0', '\\0') + mark;
}

/** A name as ClickHouse SQL. Always quoted, since any word may be a keyword there. */
export function quoteChName(name: string): string {
  return quote(name, '`');
}

export function quoteChString(text: string): string {
  return quote(text, "'");
}

/** Words that ClickHouse would take for something else at the start of a column declaration. */
const RESERVED = /^(null|index|constraint|projection|primary|foreign|select|from|distinct|all|table|values)$/i;

function printField({ name, type }: ChField): string {
  if (name === '') return printChType(type);
  const plain = /^[A-Za-z_]\w*$/.test(name) && !RESERVED.test(name);
  return `${plain ? name : quoteChName(name)} ${printChType(type)}`;
}

export function printStructure(fields: readonly ChField[]): string {
  return fields.map(printField).join(', ');
}

export function printChType(type: ChType): string {
  switch (type.kind) {
    case 'Int':
      return `${type.signed ? '' : 'U'}Int${type.bits}`;
    case 'Decimal':
      return `Decimal(${type.precision}, ${type.scale})`;
    case 'FixedString':
      return `FixedString(${type.length})`;
    case 'DateTime':
      return type.zone ? `DateTime(${quoteChString(type.zone)})` : 'DateTime';
    case 'DateTime64':
      return `DateTime64(${type.precision}${type.zone ? `, ${quoteChString(type.zone)}` : ''})`;
    case 'Time64':
      return `Time64(${type.precision})`;
    case 'Interval':
      return `Interval${type.unit}`;
    case 'Enum':
      return `Enum${type.bits}(${type.members.map(({ label, value }) => `${quoteChString(label)} = ${value}`).join(', ')})`;
    case 'Geo':
      return type.name;
    case 'Array':
      return `Array(${printChType(type.item)})`;
    case 'Map':
      return `Map(${printChType(type.key)}, ${printChType(type.value)})`;
    case 'Tuple':
    case 'Nested':
      return `${type.kind}(${printStructure(type.fields)})`;
    case 'Nullable':
    case 'LowCardinality':
      return `${type.kind}(${printChType(type.inner)})`;
    case 'SimpleAggregateFunction':
      return `SimpleAggregateFunction(${type.aggregate}, ${printChType(type.inner)})`;
    case 'Unsupported':
      return type.text;
    default:
      return type.kind;
  }
}
