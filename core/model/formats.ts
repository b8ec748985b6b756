import { advice, option } from './advice.ts';
import type { ChType } from './ch-type.ts';
import { SluiceError } from './errors.ts';
import type { OptionName } from './options.ts';

/** Each compression with its other spellings. The first is its extension. */
export const COMPRESSIONS = {
  none: [],
  gzip: ['gz'],
  brotli: ['br'],
  xz: ['xz', 'lzma'],
  zstd: ['zst'],
  lz4: ['lz4'],
  bz2: ['bz2', 'bzip2'],
  snappy: ['snappy'],
} as const satisfies Record<string, string[]>;
export type Compression = keyof typeof COMPRESSIONS;

/** What compressed files begin with, in hexadecimal. */
const COMPRESSION_MAGIC: [Compression, RegExp][] = [
  ['gzip', /^1f8b08/],
  ['zstd', /^28b52ffd/],
  ['xz', /^fd377a585a00/],
  ['lz4', /^04224d18/],
  ['bz2', /^425a683.314159265359/],
];

/** A zip's first member, or the end of one that has none. */
export const ZIP_MAGIC = /^504b(0304|0506|3030504b0304)/;

export function compressionByMagic(hex: string): Compression | undefined {
  return COMPRESSION_MAGIC.find(([, magic]) => magic.test(hex))?.[0];
}

/** What a format can hold, as Sluice writes it. For the rest an export writes a stand-in, or stops at the value. */
export interface FormatTraits {
  name: string;
  lists: boolean;
  structs: boolean;
  /** Points, paths and their like, as lists and structs of coordinates. */
  shapes: boolean;
  /** NULL in place of anything. */
  nulls: boolean;
  /** NULL in place of a list or a map. */
  nullLists: boolean;
  nullStructs: boolean;
  /** NULL as an item of a list. */
  nullItems: boolean;
  times: boolean;
  intervals: boolean;
  /** Intervals of seconds and their fractions alone. */
  durations: boolean;
  /** `bounded` is the engine's own calendar, 1900 to 2299. `infinite` has PostgreSQL's two infinities too. */
  calendar: 'none' | 'bounded' | 'finite' | 'infinite';
  /** Whether a timestamp can be marked as having no zone. */
  zoneless: boolean;
  /** The widest decimal that other readers read exactly. */
  decimalDigits: 0 | 38 | 76;
  /** Unsigned integers of this many bits or more are stored as signed ones, so their upper half does not fit. */
  signedFromBits?: number;
  /** The types that the engine writes as the bare numbers or bytes that it keeps them in. Of integers, those beyond 64 bits. */
  bareKinds?: ChType['kind'][];
  /** Intervals of months, days and milliseconds in twelve bytes, marked as such. */
  packedIntervals?: boolean;
  /** Whether a number is its digits, so that a `numeric` needs no common scale. */
  spellsNumbers: boolean;
  /** Whether a plain `numeric` gets the least scale that holds it. No reader sees the scale of a sheet's column. */
  tightDecimals: boolean;
  /** Whether JSON values become part of the file's own syntax. */
  embedsJson: boolean;
  /** Any bytes, marked as bytes, beside text. */
  binary: boolean;
  /** The strings that it stores as bytes, so that they need not be UTF-8: every one, or those of a fixed width. */
  rawStrings?: 'all' | 'fixed';
  uuids: boolean;
  geometry: boolean;
  /** Whether the file's metadata says what each column was in PostgreSQL. */
  recordsTypes?: boolean;
  /** Whether it has only Iceberg's types: integers of 32 and 64 bits, times in microseconds, and plain text. */
  icebergTypes?: boolean;
}

export interface Format extends FormatTraits {
  aliases?: string[];
  /** Without the dot. Exports use the first. */
  extensions?: string[];
  /** What a file begins with, in hexadecimal. */
  magic?: RegExp;
  /** For a lake's table: matches a path that only such a table has, and captures the table's folder. */
  tableMark?: RegExp;
  /** How a table is recognized: by these files in this folder of its own, or by a location that is no folder. */
  metadata?: { folder: string; files: RegExp; locations?: RegExp[] };

  /** The folder of `core/formats` whose `read.ts` reads it. `engine` serves every format that chDB handles without help. */
  reader?: string;
  /** The folder whose `write.ts` writes it or, for a lake's table, its data files. */
  writer?: string;
  /** Whether that code needs the engine. `ifPreferred` is for a format that Sluice can write without it. */
  engineReads?: boolean;
  engineWrites?: boolean | 'ifPreferred';
  /** The engine opens a file by asking for all of it, and then seeks to the footer. */
  seeksFooter?: boolean;
  /** The WebAssembly engine does not have it. */
  nativeOnly?: boolean;

  /** Of the options that only some formats take, those that this one does. */
  readOptions?: OptionName[];
  writeOptions?: OptionName[];
  /** The codecs that `compression` picks inside the file. Other formats are compressed as a whole. */
  codecs?: Compression[];

  /** Where a column's type comes from: the file, the text of its values, or only a `structure`. */
  types: 'file' | 'text' | 'structure';
  /** The file has no column names. */
  positional?: boolean;
  /** What the first rows hold. */
  header?: 'names' | 'namesAndTypes';
  delimited?: { delimiter: ',' | '\t'; escape?: 'backslash' | 'none' };
  /** With `lines`, records follow each other and no document encloses them. */
  json?: { records: 'objects' | 'arrays'; lines: boolean };
  /** A zip archive of sheets, which is read whole and has no zeros at the end of a fraction. */
  workbook?: boolean;
  /** Each record is one string, which is never NULL. */
  wholeRecords?: 'text' | 'bytes';
  /** Though the file is binary, Sluice reads its values as text and types them as it does a CSV's. */
  readAsText?: boolean;
  /** How the lists and structs that the engine writes read back as text. Without it, as literals that have lost their escapes. */
  nesting?: 'literals' | 'json' | 'bson';
  /** A language whose escapes the engine leaves incomplete. */
  markup?: 'markdown' | 'xml' | 'sql';
  /** Every timestamp reads back with nine digits after the second. */
  padsFractions?: boolean;
}

/** What several formats share. */
type Family = Omit<Format, 'name'>;

const HOLDS_MOST: Omit<FormatTraits, 'name'> = {
  lists: true,
  structs: true,
  shapes: true,
  nulls: true,
  nullLists: true,
  nullStructs: true,
  nullItems: true,
  times: true,
  intervals: false,
  durations: false,
  calendar: 'finite',
  zoneless: true,
  decimalDigits: 76,
  spellsNumbers: false,
  tightDecimals: false,
  embedsJson: false,
  binary: true,
  uuids: true,
  geometry: false,
};
const ENGINE_KINDS: ChType['kind'][] = ['Int', 'BFloat16', 'Enum', 'IPv4', 'IPv6'];
const NESTED = { lists: true, structs: true };
const FLAT_TEXT = { lists: false, structs: false, shapes: false, zoneless: false, spellsNumbers: true };

const TYPING_OPTIONS: OptionName[] = ['date-order', 'decimal-mark'];
const GRID_OPTIONS: OptionName[] = [
  'header',
  'header-rows',
  'skip-rows',
  'skip-footer',
  'keep-totals',
  'empty-rows',
  'null',
  ...TYPING_OPTIONS,
];
const NESTING_OPTIONS: OptionName[] = ['unnest', 'position-column', 'flatten'];
const PUNCTUATION_OPTIONS: OptionName[] = ['delimiter', 'quote', 'escape'];

const OWN_TEXT: Family = { ...HOLDS_MOST, ...FLAT_TEXT, types: 'text', calendar: 'infinite' };
const CSV: Family = {
  ...OWN_TEXT,
  reader: 'delimited',
  writer: 'delimited',
  readOptions: ['encoding', 'spreadsheet', 'widths', ...PUNCTUATION_OPTIONS, ...GRID_OPTIONS],
  writeOptions: ['encoding', 'spreadsheet', ...PUNCTUATION_OPTIONS, 'header', 'null', ...TYPING_OPTIONS],
  delimited: { delimiter: ',' },
};
const JSON_RECORDS: Family = {
  ...OWN_TEXT,
  ...NESTED,
  reader: 'json',
  writer: 'json',
  readOptions: ['encoding', 'records-key', 'paths', ...NESTING_OPTIONS, ...TYPING_OPTIONS],
  writeOptions: ['encoding'],
  embedsJson: true,
};

const ENGINE: Family = {
  ...HOLDS_MOST,
  reader: 'engine',
  writer: 'engine',
  engineReads: true,
  engineWrites: true,
  types: 'file',
  zoneless: false,
  nullLists: false,
};
const ENGINE_TEXT: Family = {
  ...ENGINE,
  ...FLAT_TEXT,
  readOptions: TYPING_OPTIONS,
  types: 'text',
  calendar: 'bounded',
  nullStructs: false,
  binary: false,
};
const ENGINE_JSON: Family = { ...ENGINE_TEXT, ...NESTED, nesting: 'literals' };
const RAW: Family = { ...ENGINE, rawStrings: 'all' };
const ROW_BINARY: Family = { ...RAW, types: 'structure', positional: true, intervals: true };
const SQL_LITERALS: Family = { ...ENGINE_TEXT, reader: 'literals', readOptions: [] };
const ARROW: Family = {
  ...HOLDS_MOST,
  reader: 'arrow',
  readOptions: NESTING_OPTIONS,
  writer: 'arrow',
  recordsTypes: true,
  engineWrites: true,
  codecs: ['none', 'lz4', 'zstd'],
  types: 'file',
  times: false,
  durations: true,
  bareKinds: [...ENGINE_KINDS, 'DateTime'],
  decimalDigits: 38,
  rawStrings: 'fixed',
};
const PROTOBUF: Family = {
  ...RAW,
  reader: 'protobuf',
  writer: 'protobuf',
  nativeOnly: true,
  readOptions: ['null'],
  types: 'structure',
  times: false,
  calendar: 'none',
  nullStructs: false,
  nullItems: false,
};
const PARQUET_CODECS: Compression[] = ['none', 'snappy', 'gzip', 'brotli', 'lz4', 'zstd'];
const LAKE: Family = { ...HOLDS_MOST, readOptions: [...NESTING_OPTIONS, 'snapshot'], types: 'file' };
const ICEBERG_METADATA = /(^|\/)(v\d+|\d+-[\da-f-]+)(\.gz)?\.metadata\.json(\.gz)?$/;
export const ICEBERG_CATALOG_ROUTE = /^https?:\/\/.*\/v1\/(.+\/)?namespaces\/[^/]+\/tables\/[^/]+$/i;

const READ_ONLY = { writer: undefined, engineWrites: false };
const WRITE_ONLY = { reader: undefined, engineReads: false, readOptions: [] };
const TEXT_OUT: Family = { ...ENGINE_TEXT, ...WRITE_ONLY };
const JSON_OUT: Family = { ...ENGINE_JSON, ...WRITE_ONLY };

function all(names: string, family: Family): Format[] {
  return names.split(' ').map((name) => ({ name, ...family }));
}

/** A format without a header, and its forms with one of names and one of names and types. */
function withHeaders(name: string, family: Family, withTypes: Partial<Family> = {}): Format[] {
  const variant = (suffix: string, header: Format['header']): Format => ({
    ...family,
    name: name + suffix,
    aliases: family.aliases?.map((alias) => alias + suffix),
    positional: false,
    header,
  });
  return [
    { name, ...family },
    variant('WithNames', 'names'),
    { ...variant('WithNamesAndTypes', 'namesAndTypes'), ...withTypes },
  ];
}

/** Every format. An extension belongs to the first that lists it. */
export const FORMATS: readonly Format[] = [
  {
    name: 'Parquet',
    rawStrings: 'fixed',
    ...HOLDS_MOST,
    extensions: ['parquet', 'parq', 'pq', 'geoparquet'],
    magic: /^50415231/,
    reader: 'parquet',
    readOptions: NESTING_OPTIONS,
    writer: 'parquet',
    recordsTypes: true,
    engineWrites: 'ifPreferred',
    seeksFooter: true,
    writeOptions: ['row-group-size'],
    codecs: PARQUET_CODECS,
    types: 'file',
    decimalDigits: 38,
    geometry: true,
    bareKinds: ENGINE_KINDS,
    packedIntervals: true,
  },
  ...withHeaders('CSV', { ...CSV, extensions: ['csv', 'txt', 'psv', 'fwf', 'prn'] }),
  ...withHeaders('TSV', {
    ...CSV,
    aliases: ['TabSeparated'],
    extensions: ['tsv', 'tab'],
    delimited: { delimiter: '\t', escape: 'backslash' },
  }),
  ...withHeaders('TSVRaw', {
    ...CSV,
    aliases: ['TabSeparatedRaw', 'Raw'],
    extensions: ['tsv'],
    delimited: { delimiter: '\t', escape: 'none' },
  }),
  { name: 'JSON', ...JSON_RECORDS, extensions: ['json'], json: { records: 'objects', lines: false } },
  {
    name: 'JSONEachRow',
    ...JSON_RECORDS,
    aliases: ['JSONLines', 'JSONL', 'NDJSON'],
    extensions: ['jsonl', 'ndjson'],
    json: { records: 'objects', lines: true },
  },
  {
    name: 'XLSX',
    ...OWN_TEXT,
    aliases: ['Excel'],
    extensions: ['xlsx', 'xlsm'],
    // Any other zip has been opened as a folder by the time that a format is looked for.
    magic: ZIP_MAGIC,
    reader: 'xlsx',
    writer: 'xlsx',
    workbook: true,
    readOptions: ['sheet', 'sheet-column', 'range', ...GRID_OPTIONS],
    writeOptions: ['sheet', 'header'],
    zoneless: true,
    decimalDigits: 38,
    spellsNumbers: false,
    tightDecimals: true,
  },
  { name: 'Arrow', ...ARROW, aliases: ['Feather'], extensions: ['arrow', 'feather', 'ipc'], magic: /^4152524f5731/ },
  { name: 'ArrowStream', ...ARROW, extensions: ['arrows'], magic: /^f{8}/ },
  {
    name: 'ORC',
    ...ENGINE,
    extensions: ['orc'],
    magic: /^4f5243[0-2]/,
    reader: 'orc',
    readOptions: NESTING_OPTIONS,
    writer: 'orc',
    nativeOnly: true,
    codecs: ['none', 'snappy', 'gzip', 'lz4', 'zstd'],
    padsFractions: true,
    times: false,
    uuids: false,
    nullStructs: false,
    decimalDigits: 38,
    signedFromBits: 8,
    bareKinds: ENGINE_KINDS,
  },
  {
    name: 'Avro',
    ...ENGINE,
    extensions: ['avro'],
    magic: /^4f626a01/,
    reader: 'avro',
    readOptions: NESTING_OPTIONS,
    writer: 'avro',
    codecs: ['none', 'snappy', 'gzip', 'zstd'],
    zoneless: true,
    nullLists: true,
    decimalDigits: 38,
    signedFromBits: 32,
    bareKinds: [...ENGINE_KINDS, 'DateTime', 'DateTime64'],
    rawStrings: 'fixed',
  },
  {
    name: 'MsgPack',
    ...RAW,
    extensions: ['msgpack', 'msgpk'],
    reader: 'msgpack',
    nativeOnly: true,
    types: 'structure',
    positional: true,
    structs: false,
    shapes: false,
    times: false,
    nullStructs: false,
  },
  {
    name: 'BSONEachRow',
    ...ENGINE,
    aliases: ['BSON'],
    extensions: ['bson'],
    reader: 'bson',
    engineReads: false,
    readAsText: true,
    nesting: 'bson',
    readOptions: ['decimal-mark'],
    shapes: false,
    times: false,
    calendar: 'none',
    binary: false,
    uuids: false,
    nullStructs: false,
    decimalDigits: 0,
    bareKinds: [...ENGINE_KINDS, 'Decimal', 'Date', 'Date32', 'DateTime', 'DateTime64'],
    signedFromBits: 32,
  },
  { name: 'Protobuf', ...PROTOBUF, extensions: ['protobuf', 'pb'] },
  ...all('ProtobufList ProtobufSingle', PROTOBUF),
  { name: 'Native', ...RAW, extensions: ['native'], intervals: true },
  ...withHeaders('RowBinary', { ...ROW_BINARY, extensions: ['bin'] }, { types: 'file' }),
  { name: 'RowBinaryWithDefaults', ...ROW_BINARY, ...READ_ONLY },
  { name: 'Buffers', ...RAW, types: 'structure', positional: true },
  { name: 'Npy', ...RAW, extensions: ['npy'], magic: /^934e554d5059/, positional: true, nulls: false },
  // A Delta table may keep Iceberg metadata too, which lags behind its log. So Delta is looked for first.
  {
    name: 'DeltaLake',
    ...LAKE,
    aliases: ['Delta'],
    reader: 'delta',
    tableMark: /^(|.*\/)_delta_log(\/|$)/,
    metadata: { folder: '_delta_log', files: /./ },
  },
  {
    name: 'Iceberg',
    ...LAKE,
    reader: 'iceberg',
    writer: 'parquet',
    writeOptions: ['row-group-size'],
    codecs: PARQUET_CODECS,
    decimalDigits: 38,
    icebergTypes: true,
    tableMark: /^(|.*\/)metadata\/snap-[^/]*\.avro$/,
    metadata: { folder: 'metadata', files: ICEBERG_METADATA, locations: [ICEBERG_METADATA, ICEBERG_CATALOG_ROUTE] },
  },

  ...withHeaders('JSONCompactEachRow', { ...JSON_RECORDS, positional: true, json: { records: 'arrays', lines: true } }),
  ...withHeaders('JSONCompactStringsEachRow', { ...ENGINE_JSON, positional: true }),
  ...withHeaders('CustomSeparated', { ...ENGINE_TEXT, positional: true }),
  ...withHeaders('CustomSeparatedIgnoreSpaces', { ...ENGINE_TEXT, ...READ_ONLY, positional: true }),
  { name: 'JSONCompact', ...JSON_RECORDS, json: { records: 'arrays', lines: false } },
  { name: 'JSONStringsEachRow', ...ENGINE_JSON },
  ...all('JSONColumns JSONColumnsWithMetadata JSONObjectEachRow', { ...ENGINE_JSON, nesting: 'json' }),
  { name: 'JSONCompactColumns', ...ENGINE_JSON, nesting: 'json', positional: true },
  { name: 'LineAsString', ...ENGINE_TEXT, positional: true, wholeRecords: 'text', nulls: false },
  { name: 'RawBLOB', ...RAW, positional: true, wholeRecords: 'bytes', nulls: false },
  { name: 'Values', ...SQL_LITERALS, extensions: ['values'], positional: true, binary: true, rawStrings: 'all' },
  { name: 'TSKV', ...ENGINE_TEXT, extensions: ['tskv'] },
  { name: 'MySQLDump', ...SQL_LITERALS, ...READ_ONLY },
  { name: 'Form', ...ENGINE_TEXT, ...READ_ONLY },
  {
    name: 'JSONAsString',
    ...ENGINE_JSON,
    ...READ_ONLY,
    // As objects, the records would lose their nulls.
    aliases: ['JSONAsObject'],
    positional: true,
    wholeRecords: 'text',
  },
  ...all('ParquetMetadata One', { ...ENGINE, ...READ_ONLY }),
  ...all('DWARF RowBinaryWithNamesAndTypesAndDefaults', { ...ENGINE, ...READ_ONLY, nativeOnly: true }),
  { name: 'GeoJSON', ...ENGINE, extensions: ['geojson'], nativeOnly: true },
  { name: 'PNG', ...TEXT_OUT, nativeOnly: true },

  { name: 'Markdown', ...TEXT_OUT, aliases: ['MD'], extensions: ['md'], markup: 'markdown' },
  { name: 'XML', ...TEXT_OUT, extensions: ['xml'], markup: 'xml' },
  { name: 'SQLInsert', ...TEXT_OUT, extensions: ['sql'], markup: 'sql' },
  { name: 'PrettyJSONEachRow', ...JSON_OUT, aliases: ['PrettyJSONLines', 'PrettyNDJSON'] },
  ...['Pretty', 'PrettyCompact', 'PrettySpace'].flatMap((name) =>
    all(`${name} ${name}MonoBlock ${name}NoEscapes ${name}NoEscapesMonoBlock`, TEXT_OUT),
  ),
  ...all('JSONStrings JSONCompactStrings JSONEachRowWithProgress JSONStringsEachRowWithProgress', JSON_OUT),
  ...all('JSONCompactEachRowWithProgress JSONCompactStringsEachRowWithProgress', JSON_OUT),
  ...all('LineAsStringWithNames LineAsStringWithNamesAndTypes Vertical Prometheus', TEXT_OUT),
  ...all('MySQLWire PostgreSQLWire ODBCDriver2', TEXT_OUT),
  ...all('Hash Null', { ...TEXT_OUT, rawStrings: 'all' }),
  // These need a schema registry, a template or a pattern, for which Sluice has no option.
  ...all('AvroConfluent Template TemplateIgnoreSpaces Regexp', { ...HOLDS_MOST, types: 'structure' }),
];

function isGiven(name: string | undefined): name is string {
  return name !== undefined && name.toLowerCase() !== 'auto';
}

function compressionCalled(word: string): Compression | undefined {
  const spellings: [string, readonly string[]][] = Object.entries(COMPRESSIONS);
  return spellings.find(([name, others]) => name === word || others.includes(word))?.[0] as Compression | undefined;
}

/** What the end of a file's name says: `a.csv.gz` has the extension `csv` and the compression `gzip`. */
function endingOf(url: string): { extension?: string; compression?: Compression } {
  const path = /^https?:/i.test(url) ? url.replace(/[?#].*/s, '') : url;
  const parts = path.toLowerCase().split(/[/\\]/).at(-1)!.split('.').slice(1);
  const compression = compressionCalled(parts.at(-1) ?? '');
  return { extension: parts.at(compression ? -2 : -1), compression };
}

/** Of two formats with the same word, the earlier has it. */
function formatsBy(wordsOf: (format: Format) => readonly string[]): Map<string, Format> {
  return new Map(FORMATS.flatMap((format) => wordsOf(format).map((word) => [word, format] as const)).reverse());
}

const BY_NAME = formatsBy(({ name, aliases = [] }) => [name, ...aliases].map((word) => word.toLowerCase()));
const BY_EXTENSION = formatsBy(({ extensions = [] }) => extensions);

/** The format that `name` gives, or else the one that the location's extension gives, if it gives one. */
export function findFormat(name: string | undefined, url = ''): Format | undefined {
  if (!isGiven(name)) return BY_EXTENSION.get(endingOf(url).extension ?? '');
  return BY_NAME.get(name.toLowerCase()) ?? BY_EXTENSION.get(name.toLowerCase());
}

export function resolveFormat(name: string | undefined, url = ''): Format {
  const format = findFormat(name, url);
  if (format) return format;
  throw new SluiceError(
    'unknown_format',
    isGiven(name) ? `There is no format called "${name}".` : `The name of ${url} does not say what format it has.`,
    advice`Name the format with ${option('format')}, such as Parquet, CSV, TSV, JSONEachRow, Arrow or Avro.`,
    { fixes: [{ kind: 'option', option: 'format', answers: ['Parquet', 'CSV', 'TSV', 'JSONEachRow'] }] },
  );
}

/** The compression that `name` gives, or else the location's last extension. Where neither does, it is `auto`. */
export function resolveCompression(name: string | undefined, url = ''): Compression | 'auto' {
  if (!isGiven(name)) return endingOf(url).compression ?? 'auto';
  const compression = compressionCalled(name.toLowerCase());
  if (compression) return compression;
  throw new SluiceError(
    'invalid_option',
    `There is no compression called "${name}".`,
    advice`${option('compression')} takes auto, ${Object.keys(COMPRESSIONS).join(', ')}.`,
  );
}

const FORMAT_OPTIONS = new Set(
  FORMATS.flatMap(({ readOptions = [], writeOptions = [] }) => [...readOptions, ...writeOptions]),
);

/** Whether an option applies to the format. One that no entry lists applies to them all. */
export function formatTakes(format: Format, direction: 'read' | 'write', option: OptionName): boolean {
  const taken = direction === 'read' ? format.readOptions : format.writeOptions;
  return !FORMAT_OPTIONS.has(option) || (taken ?? []).includes(option);
}

/** What the format can hold. A target that is no file may ask for `tightDecimals` too. */
export function traitsOf(formatName: string, tightDecimals = false): FormatTraits {
  const format = resolveFormat(formatName);
  return tightDecimals ? { ...format, tightDecimals } : format;
}

export function hasWholeCalendar({ calendar }: FormatTraits): boolean {
  return calendar === 'finite' || calendar === 'infinite';
}
