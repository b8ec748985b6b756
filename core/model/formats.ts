import { SluiceError } from './errors.ts';

/** Something that a format may be unable to hold. An export then writes a stand-in, or stops at the value. */
export type Feature =
  /** Time and Time64. */
  | 'time'
  /** Date32 and DateTime64 over PostgreSQL's whole range, to the microsecond. */
  | 'dates'
  /** A timestamp that says it has no zone. */
  | 'zoneless'
  /** Any bytes, marked as bytes, beside text. */
  | 'binary'
  | 'uuid'
  | 'decimals'
  /** Integers of more than 64 bits and decimals of more than 38 digits, such that other readers understand them. */
  | 'wideNumbers'
  /** NULL in place of anything. */
  | 'nulls'
  /** NULL in place of an array or a map. */
  | 'nullLists'
  /** NULL in place of a tuple. */
  | 'nullStructs';

/** The code that reads or writes a format. */
export type Family = 'delimited' | 'json' | 'xlsx' | 'parquet' | 'engine';

export interface Format {
  name: string;
  aliases?: string[];
  /** Without the dot. Exports use the first. */
  extensions?: string[];
  reader?: Family | 'arrow' | 'bson' | 'lake';
  writer?: Family;
  /** Where a column's type comes from: the file, the text of its values, or only a `structure`. */
  types: 'file' | 'text' | 'structure';
  /** The file has no column names. */
  positional?: boolean;
  lacks: Feature[];
  /** The codecs that `compression` picks inside the file. Other formats are compressed as a whole. */
  codecs?: Compression[];
  /** The WebAssembly engine does not have it. */
  nativeOnly?: boolean;
}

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

type Traits = Omit<Format, 'name'>;

const NO_NULL_NESTS: Feature[] = ['nullLists', 'nullStructs'];
const DELIMITED: Traits = { reader: 'delimited', writer: 'delimited', types: 'text', lacks: [] };
const JSON_RECORDS: Traits = { reader: 'json', writer: 'json', types: 'text', lacks: [] };
const CLICKHOUSE: Traits = { reader: 'engine', writer: 'engine', types: 'file', lacks: ['zoneless', 'nullLists'] };
const TEXT: Traits = { ...CLICKHOUSE, types: 'text', lacks: ['dates', 'zoneless', 'binary', ...NO_NULL_NESTS] };
const TEXT_IN: Traits = { ...TEXT, writer: undefined };
const TEXT_OUT: Traits = { ...TEXT, reader: undefined };
const ARROW: Traits = {
  ...CLICKHOUSE,
  reader: 'arrow',
  lacks: ['time', 'wideNumbers'],
  codecs: ['none', 'lz4', 'zstd'],
};
const PROTOBUF: Traits = {
  ...CLICKHOUSE,
  types: 'structure',
  lacks: ['time', 'dates', 'zoneless', ...NO_NULL_NESTS],
  nativeOnly: true,
};

function all(names: string, traits: Traits): Format[] {
  return names.split(' ').map((name) => ({ name, ...traits }));
}

/** A format without a header, and its forms with one of names and one of names and types. */
function withHeaders(name: string, traits: Traits, headed: Partial<Traits> = {}): Format[] {
  const variant = (suffix: string): Format => ({
    ...traits,
    name: name + suffix,
    aliases: traits.aliases?.map((alias) => alias + suffix),
    positional: false,
  });
  return [{ name, ...traits }, variant('WithNames'), { ...variant('WithNamesAndTypes'), ...headed }];
}

/** Every format. An extension belongs to the first that lists it. */
export const FORMATS: readonly Format[] = [
  {
    name: 'Parquet',
    extensions: ['parquet', 'parq', 'pq', 'geoparquet'],
    reader: 'parquet',
    writer: 'parquet',
    types: 'file',
    lacks: ['wideNumbers'],
    codecs: ['none', 'snappy', 'gzip', 'brotli', 'lz4', 'zstd'],
  },
  ...withHeaders('CSV', { ...DELIMITED, extensions: ['csv', 'txt', 'psv'] }),
  ...withHeaders('TSV', { ...DELIMITED, aliases: ['TabSeparated'], extensions: ['tsv', 'tab'] }),
  ...withHeaders('TSVRaw', { ...DELIMITED, aliases: ['TabSeparatedRaw', 'Raw'], extensions: ['tsv'] }),
  { name: 'JSON', ...JSON_RECORDS, extensions: ['json'] },
  { name: 'JSONEachRow', ...JSON_RECORDS, aliases: ['JSONLines', 'JSONL', 'NDJSON'], extensions: ['jsonl', 'ndjson'] },
  {
    name: 'XLSX',
    aliases: ['Excel'],
    extensions: ['xlsx', 'xlsm'],
    reader: 'xlsx',
    writer: 'xlsx',
    types: 'text',
    lacks: [],
  },
  { name: 'Arrow', ...ARROW, aliases: ['Feather'], extensions: ['arrow', 'feather', 'ipc'] },
  { name: 'ArrowStream', ...ARROW, extensions: ['arrows'] },
  {
    name: 'ORC',
    ...CLICKHOUSE,
    extensions: ['orc'],
    lacks: ['time', 'zoneless', 'uuid', 'wideNumbers', ...NO_NULL_NESTS],
    codecs: ['none', 'snappy', 'gzip', 'lz4', 'zstd'],
    nativeOnly: true,
  },
  {
    name: 'Avro',
    ...CLICKHOUSE,
    extensions: ['avro'],
    lacks: ['wideNumbers'],
    codecs: ['none', 'snappy', 'gzip', 'zstd'],
  },
  {
    name: 'MsgPack',
    ...CLICKHOUSE,
    extensions: ['msgpack', 'msgpk'],
    types: 'structure',
    positional: true,
    lacks: ['time', 'zoneless', ...NO_NULL_NESTS],
    nativeOnly: true,
  },
  {
    name: 'BSONEachRow',
    ...CLICKHOUSE,
    reader: 'bson',
    aliases: ['BSON'],
    extensions: ['bson'],
    lacks: ['time', 'dates', 'zoneless', 'binary', 'uuid', 'decimals', 'wideNumbers', ...NO_NULL_NESTS],
  },
  { name: 'Protobuf', ...PROTOBUF, extensions: ['protobuf', 'pb'] },
  ...all('ProtobufList ProtobufSingle', PROTOBUF),
  { name: 'Native', ...CLICKHOUSE, extensions: ['native'] },
  ...withHeaders(
    'RowBinary',
    { ...CLICKHOUSE, extensions: ['bin'], types: 'structure', positional: true },
    { types: 'file' },
  ),
  { name: 'RowBinaryWithDefaults', ...CLICKHOUSE, writer: undefined, types: 'structure', positional: true },
  { name: 'Buffers', ...CLICKHOUSE, types: 'structure', positional: true },
  { name: 'Npy', ...CLICKHOUSE, extensions: ['npy'], positional: true, lacks: [...CLICKHOUSE.lacks, 'nulls'] },
  { name: 'Iceberg', reader: 'lake', types: 'file', lacks: [] },
  { name: 'DeltaLake', aliases: ['Delta'], reader: 'lake', types: 'file', lacks: [] },

  ...withHeaders('JSONCompactEachRow', { ...JSON_RECORDS, positional: true }),
  ...withHeaders('JSONCompactStringsEachRow', { ...TEXT, positional: true }),
  ...withHeaders('CustomSeparated', { ...TEXT, positional: true }),
  ...withHeaders('CustomSeparatedIgnoreSpaces', { ...TEXT_IN, positional: true }),
  { name: 'JSONCompact', ...JSON_RECORDS },
  ...all('JSONStringsEachRow JSONColumns JSONColumnsWithMetadata JSONObjectEachRow', TEXT),
  { name: 'JSONCompactColumns', ...TEXT, positional: true },
  { name: 'LineAsString', ...TEXT, positional: true, lacks: [...TEXT.lacks, 'nulls'] },
  { name: 'RawBLOB', ...CLICKHOUSE, positional: true, lacks: [...CLICKHOUSE.lacks, 'nulls'] },
  { name: 'Values', ...TEXT, extensions: ['values'], positional: true, lacks: ['dates', 'zoneless', ...NO_NULL_NESTS] },
  { name: 'TSKV', ...TEXT, extensions: ['tskv'] },
  ...all('MySQLDump Form', TEXT_IN),
  // As objects, the records would lose their nulls.
  { name: 'JSONAsString', ...TEXT_IN, aliases: ['JSONAsObject'], positional: true },
  ...all('ParquetMetadata One', { ...CLICKHOUSE, writer: undefined }),
  ...all('DWARF RowBinaryWithNamesAndTypesAndDefaults', { ...CLICKHOUSE, writer: undefined, nativeOnly: true }),
  { name: 'GeoJSON', ...CLICKHOUSE, extensions: ['geojson'], nativeOnly: true },
  { name: 'PNG', ...TEXT_OUT, nativeOnly: true },

  { name: 'Markdown', ...TEXT_OUT, aliases: ['MD'], extensions: ['md'] },
  { name: 'XML', ...TEXT_OUT, extensions: ['xml'] },
  { name: 'SQLInsert', ...TEXT_OUT, extensions: ['sql'] },
  { name: 'PrettyJSONEachRow', ...TEXT_OUT, aliases: ['PrettyJSONLines', 'PrettyNDJSON'] },
  ...['Pretty', 'PrettyCompact', 'PrettySpace'].flatMap((name) =>
    all(`${name} ${name}MonoBlock ${name}NoEscapes ${name}NoEscapesMonoBlock`, TEXT_OUT),
  ),
  ...all('JSONStrings JSONCompactStrings JSONEachRowWithProgress JSONStringsEachRowWithProgress', TEXT_OUT),
  ...all('JSONCompactEachRowWithProgress JSONCompactStringsEachRowWithProgress', TEXT_OUT),
  ...all('LineAsStringWithNames LineAsStringWithNamesAndTypes Vertical Prometheus', TEXT_OUT),
  ...all('MySQLWire PostgreSQLWire ODBCDriver2 Hash Null', TEXT_OUT),
  // These need a schema registry, a template or a pattern, for which Sluice has no option.
  ...all('AvroConfluent Template TemplateIgnoreSpaces Regexp', { types: 'structure', lacks: [] }),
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

/** The format that `name` gives, or else the one that the location's extension gives, if it gives one. */
export function findFormat(name: string | undefined, url = ''): Format | undefined {
  if (!isGiven(name)) {
    const { extension = '' } = endingOf(url);
    return FORMATS.find((format) => format.extensions?.includes(extension));
  }
  const word = name.toLowerCase();
  return (
    FORMATS.find((format) => [format.name, ...(format.aliases ?? [])].some((each) => each.toLowerCase() === word)) ??
    FORMATS.find((format) => format.extensions?.includes(word))
  );
}

export function resolveFormat(name: string | undefined, url = ''): Format {
  const format = findFormat(name, url);
  if (format) return format;
  throw new SluiceError(
    'unknown_format',
    isGiven(name) ? `There is no format called "${name}".` : `The name of ${url} does not say what format it has.`,
    'Name the format with --format, such as Parquet, CSV, TSV, JSONEachRow, Arrow or Avro.',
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
    `--compression takes auto, ${Object.keys(COMPRESSIONS).join(', ')}.`,
  );
}
