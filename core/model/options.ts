/**
 * Every option of a job, under its name on the command line. The stored form, the parsed job, the three doors and the
 * manual are all made from these entries. Which formats take an option is said in the formats' own catalogue.
 */

import { z } from 'zod';
import { MASKS } from './masks.ts';
import {
  ALLOW_LOSS,
  CHILD_TABLES,
  COLUMN_MAP,
  COUNT,
  columnSwitch,
  DELIMITER,
  DURATION,
  FILE_SIZE,
  integer,
  MEMORY,
  NAME_LISTS,
  NAMES,
  namedList,
  ONE_OR_MORE,
  type OptionValue,
  ORDER,
  offering,
  oneOf,
  PAIRS,
  POSITIVE,
  pairs,
  ROW_LIMIT,
  SWITCH,
  TABLE_PATTERNS,
  text,
  texts,
  VARIABLES,
  WIDTHS,
  YES_OR_NO,
} from './option-values.ts';
import { COLUMN_READINGS } from './read-as.ts';

export const MODE_LABELS = { create: 'Create', append: 'Append', replace: 'Replace', upsert: 'Upsert' };
export type LoadMode = keyof typeof MODE_LABELS;

type TargetSystem = 'postgres' | 'clickhouse' | 'files';

export interface OptionEntry {
  /** Where a job file keeps it. The options about single columns share their fields, and name none. */
  field?: string;
  value: OptionValue;
  /** What applies while it is unset. */
  default?: unknown;
  /** What the window calls it. */
  label: string;
  /** What its empty field in the window says, if that is not the default. An example must not pass for one. */
  placeholder?: string;
  /** For `--help` and the manual. */
  help: string;

  /** The modes that have a use for it, if not all do. */
  modes?: readonly LoadMode[];
  /** It describes a new table, so a job that creates a missing one has a use for it in any mode. */
  ofNewTable?: true;
  /** The targets that have a use for it, if not all of those that its group is for do. */
  targets?: readonly TargetSystem[];
  /** It means nothing unless the target has this. */
  needs?:
    | 'a rejects file'
    | 'rows to delete'
    | 'files to read'
    | 'a record of files'
    | 'several tables'
    | 'compression';
  /** It chooses rows of a table or a query in PostgreSQL, so no other source has a use for it. */
  ofDatabase?: true;
  /** It is about one table's columns, so a job of several tables has no use for it. */
  oneTable?: true;
  /** Saved jobs may hold it where it does not apply, and ignoring it is safe. It is then refused only when typed. */
  tolerated?: true;
  /** It takes variables, as a location or as SQL. `source` is the SQL that the job's source speaks. */
  variables?: 'location' | 'postgres' | 'clickhouse' | 'source';
}

export type OptionEntries = Record<string, OptionEntry>;

/** A store's secrets, by the names that statements and job files know them by. */
export const STORE_SECRETS = {
  access_key: 'accessKey',
  access_secret: 'accessSecret',
  session_token: 'sessionToken',
  sas: 'sas',
  bearer_token: 'bearerToken',
} as const;

const secretVariablesSchema = z.partialRecord(
  z.enum(Object.keys(STORE_SECRETS) as (keyof typeof STORE_SECRETS)[]),
  z.string().regex(/^[A-Za-z_]\w*$/, 'Expected the name of an environment variable'),
);

const ENCODINGS =
  'utf-8 utf-16le utf-16be windows-1250 windows-1251 windows-1252 iso-8859-2 iso-8859-15 shift_jis euc-jp euc-kr gb18030 big5';

/** For reading and writing alike. */
export const FILE_OPTIONS = {
  format: { field: 'format', value: text('<name>'), label: 'Format', help: 'the format, if the name does not tell it' },
  structure: {
    field: 'structure',
    value: text('<columns>'),
    label: 'Structure',
    placeholder: 'Such as id Int64, name String',
    help: "ClickHouse names and types, as in 'id Int64, name String'",
    oneTable: true,
  },
  compression: {
    field: 'compression',
    value: text('<name>'),
    label: 'Compression',
    help: 'the compression, if the name does not tell it',
  },
  connection: {
    field: 'connection',
    value: text('<name>'),
    label: 'Connection',
    help: 'the saved store connection to use',
  },
  timeout: {
    field: 'timeout',
    value: POSITIVE,
    default: 30_000,
    label: 'Store timeout',
    placeholder: '30000 ms',
    help: 'milliseconds that a request to a store may take',
  },
} as const satisfies OptionEntries;

/** How a text file or a sheet is laid out. Reading detects whatever is left out. */
export const DIALECT_OPTIONS = {
  encoding: {
    field: 'encoding',
    value: offering(text('<name>'), Object.fromEntries(ENCODINGS.split(' ').map((name) => [name, name]))),
    label: 'Encoding',
    help: 'the text encoding, such as utf-8 or windows-1252',
  },
  delimiter: {
    field: 'delimiter',
    value: offering(DELIMITER, { ',': 'Comma', ';': 'Semicolon', tab: 'Tab', '|': 'Pipe', ' ': 'Space' }),
    label: 'Delimiter',
    help: 'what separates cells; `tab` for a tab',
  },
  quote: {
    field: 'quote',
    value: offering(text('<character>', z.string().max(1)), { '"': 'Double', "'": 'Single', '': 'None' }),
    label: 'Quote',
    help: 'what encloses cells; empty for nothing',
  },
  escape: {
    field: 'escape',
    value: oneOf({ double: 'Doubled quote', backslash: 'Backslash', none: 'None' }),
    label: 'Escape',
    help: 'how a cell escapes special characters',
  },
  header: { field: 'header', value: YES_OR_NO, label: 'Header', help: 'the first row holds the column names' },
  /** Writing uses the first spelling. */
  null: {
    field: 'null',
    value: texts('<text>'),
    label: 'Spelling of NULL',
    placeholder: 'Such as NA, NULL',
    help: 'a spelling of NULL; may be repeated',
  },
  'decimal-mark': {
    field: 'decimalMark',
    value: oneOf({ '.': 'Point', ',': 'Comma' }),
    label: 'Decimal mark',
    help: 'the decimal mark of numbers',
  },
  spreadsheet: {
    field: 'spreadsheet',
    value: SWITCH,
    label: 'For spreadsheets',
    help: 'a CSV for spreadsheets, in which an apostrophe keeps a formula as text',
  },
  sheet: {
    field: 'sheet',
    value: ONE_OR_MORE,
    label: 'Sheet',
    help: 'the sheet of a workbook; to read several, repeat it or give `*`',
  },
} as const satisfies OptionEntries;

export const READ_DIALECT_OPTIONS = {
  'skip-rows': {
    field: 'skipRows',
    value: COUNT,
    label: 'Skip rows',
    placeholder: '0',
    help: 'rows to pass over before the header',
  },
  'skip-footer': {
    field: 'skipFooter',
    value: COUNT,
    label: 'Skip footer',
    placeholder: 'Stop at a row of totals',
    help: 'lines to drop from the end; 0 says that the last row is data',
  },
  'keep-totals': {
    field: 'keepTotals',
    value: SWITCH,
    label: 'Load a row of totals',
    help: 'load a last row that looks like totals',
  },
  'header-rows': {
    field: 'headerRows',
    value: integer(z.int().min(1).max(30)),
    label: 'Header rows',
    placeholder: '1',
    help: 'rows of the header, which are joined into names',
  },
  widths: {
    field: 'widths',
    value: WIDTHS,
    label: 'Fixed widths',
    placeholder: 'Such as 3,5,5',
    help: 'cut each line into cells of so many characters, as in 3,5,5',
  },
  range: {
    field: 'range',
    value: text('<cells>'),
    label: 'Range',
    placeholder: 'Such as B4:H90, or a table',
    help: 'the cells of a sheet, as in B4:H90, or a named table',
  },
  'empty-rows': {
    field: 'emptyRows',
    value: oneOf({ skip: 'Skip', keep: 'Keep' }),
    label: 'Empty rows',
    help: 'what to do with rows whose cells are all empty',
  },
  'date-order': {
    field: 'dateOrder',
    value: oneOf({ dmy: 'Day first', mdy: 'Month first', ymd: 'Year first' }),
    label: 'Date order',
    help: 'the order of day, month and year',
  },
  'records-key': {
    field: 'recordsKey',
    value: text('<key>'),
    label: 'Key of the records',
    help: 'the key of a JSON document that holds the records',
  },
  paths: {
    field: 'paths',
    value: NAMES,
    label: 'Paths as columns',
    placeholder: 'Such as event.meta.x',
    help: 'paths into JSON records to read as columns, such as event.id',
  },
} as const satisfies OptionEntries;

export const READ_OPTIONS = {
  'read-as': {
    field: 'readAs',
    value: COLUMN_READINGS,
    label: 'Read as',
    placeholder: 'Such as amount:money',
    help: "how a column's values are written, as in amount:money or day:date:YYYYMMDD; may be repeated",
  },
  unnest: {
    field: 'unnest',
    value: NAMES,
    label: 'A row for each element of',
    placeholder: 'A list, such as items',
    help: 'give a row for each element of this list; a further one lies within it',
  },
  'position-column': {
    field: 'positionColumn',
    value: NAMES,
    label: "Column for the element's position",
    placeholder: 'None',
    help: "add a column that holds each element's position in its list, from 1",
  },
  flatten: {
    field: 'flatten',
    value: SWITCH,
    label: 'Flatten objects',
    help: 'turn objects into columns, such as address.city',
  },
  recursive: { field: 'recursive', value: YES_OR_NO, label: 'Read subfolders', help: 'read a folder at any depth' },
  'file-column': {
    field: 'fileColumn',
    value: text('<name>'),
    label: 'Column for the file name',
    placeholder: 'None',
    help: "add a column that holds each row's file name",
  },
  'file-order': {
    field: 'fileOrder',
    value: oneOf({ name: 'By name', time: 'Oldest first' }),
    default: 'name',
    label: 'Order of the files',
    help: 'read the files by name, or by the time of their last change',
  },
  'sheet-column': {
    field: 'sheetColumn',
    value: text('<name>'),
    label: 'Column for the sheet',
    placeholder: 'sheet, if there are several',
    help: "the column for each row's sheet, `sheet` with several; empty for none",
  },
  snapshot: {
    field: 'snapshot',
    value: text('<id>'),
    label: 'Snapshot',
    placeholder: 'The current one',
    help: 'the Iceberg snapshot, branch or tag, or the Delta Lake version, to read',
  },
} as const satisfies OptionEntries;

/** Steps that the engine applies to the rows before they are mapped. */
export const SHAPE_OPTIONS = {
  select: { field: 'select', value: NAMES, label: 'Columns to read', help: 'read only these columns' },
  compute: {
    field: 'computed',
    value: namedList('expression'),
    label: 'Computed columns',
    help: 'add a column, in ClickHouse SQL; may be repeated',
    variables: 'clickhouse',
  },
  filter: {
    field: 'filter',
    value: text('<condition>'),
    label: 'Filter',
    placeholder: 'A ClickHouse condition, such as total > 100',
    help: 'read only the rows that meet a ClickHouse condition',
    variables: 'clickhouse',
  },
  'order-by': {
    field: 'orderBy',
    value: ORDER,
    label: 'Sort by',
    placeholder: 'Such as day desc, id',
    help: "sort the rows, as in 'day desc,id'",
  },
  limit: { field: 'limit', value: COUNT, label: 'Limit', placeholder: 'All rows', help: 'read at most this many rows' },
} as const satisfies OptionEntries;

const LOAD_OR_SKIP = oneOf({ load: 'Load them', skip: 'Pass over them' });

const CURSOR = {
  field: 'cursor',
  value: text('<column>', z.string().min(1)),
  label: 'Cursor',
  placeholder: 'A column, such as updated_at',
  help: "take only the rows of a PostgreSQL source that are past the last run's in this column",
  targets: ['postgres', 'files'],
  ofDatabase: true,
  oneTable: true,
} as const satisfies OptionEntry;

export const TABLE_OPTIONS = {
  mode: {
    field: 'mode',
    value: oneOf(MODE_LABELS),
    default: 'create',
    label: 'Mode',
    help: 'what to do with the table; `create` refuses one that exists',
  },
  'create-missing': {
    field: 'createMissing',
    value: SWITCH,
    label: 'Create the table if it is missing',
    help: 'create the table if it does not exist yet',
    modes: ['append', 'replace', 'upsert'],
  },
  evolve: {
    field: 'evolve',
    value: SWITCH,
    label: 'Evolve the columns',
    help: "add the source's new columns, and widen a type where no stored value changes",
    modes: ['append', 'replace', 'upsert'],
    targets: ['postgres'],
  },
  'only-new': {
    field: 'onlyNew',
    value: SWITCH,
    label: 'Load only new files',
    help: 'load only the files that the table has not had',
    targets: ['postgres'],
    needs: 'files to read',
  },
  'changed-files': {
    field: 'changedFiles',
    value: LOAD_OR_SKIP,
    label: 'Changed files',
    placeholder: 'Stop',
    help: 'with --only-new: what to do with a known name that has new content',
    needs: 'a record of files',
  },
  'copied-files': {
    field: 'copiedFiles',
    value: LOAD_OR_SKIP,
    label: 'Copied files',
    placeholder: 'Stop',
    help: 'with --only-new: what to do with known content under a new name',
    needs: 'a record of files',
  },
  'min-age': {
    field: 'minAge',
    value: DURATION,
    label: 'Least age of a file',
    placeholder: 'None; such as 10m',
    help: 'with --only-new: leave younger files for a later run, as in 10m',
    needs: 'a record of files',
  },
  key: {
    field: 'key',
    value: NAMES,
    default: [],
    label: 'Key',
    placeholder: 'None',
    help: 'the primary key of a new table, or the key of an upsert',
    modes: ['create', 'upsert'],
    ofNewTable: true,
  },
  'on-conflict': {
    field: 'onConflict',
    value: oneOf({ update: 'Update the row', skip: 'Skip the row' }),
    default: 'update',
    label: 'Existing keys',
    help: 'what an upsert does with a key that the table has',
    modes: ['upsert'],
  },
  'keep-duplicate': {
    field: 'keepDuplicate',
    value: oneOf({ first: 'Keep the first', last: 'Keep the last' }),
    label: 'Repeated keys',
    placeholder: 'Stop',
    help: 'which row to keep if the source repeats a key',
    modes: ['create', 'upsert'],
    targets: ['postgres'],
    tolerated: true,
  },
  'delete-missing': {
    field: 'deleteMissing',
    value: SWITCH,
    label: 'Delete rows that the source lacks',
    help: 'delete the rows whose key the source lacks, so that the table equals it',
    modes: ['upsert'],
    targets: ['postgres'],
  },
  'replace-where': {
    field: 'replaceWhere',
    value: text('<condition>'),
    label: 'Slice to replace',
    placeholder: 'The whole table, or a PostgreSQL condition',
    help: 'replace only the rows that meet a PostgreSQL condition',
    variables: 'postgres',
    modes: ['replace'],
    targets: ['postgres'],
  },
  'min-rows': {
    field: 'minRows',
    value: COUNT,
    label: 'Fewest rows',
    placeholder: 'Any number',
    help: 'stop if the source has fewer rows to load',
    targets: ['postgres'],
  },
  'max-shrink': {
    field: 'maxShrink',
    value: ROW_LIMIT,
    label: 'Most shrinkage',
    placeholder: 'Any; such as 10%',
    help: 'stop if the table, or its slice, would shrink by more rows or per cent',
    modes: ['replace', 'upsert'],
    targets: ['postgres'],
    needs: 'rows to delete',
  },
  before: {
    field: 'before',
    value: text('<sql>'),
    label: 'SQL before',
    placeholder: 'None',
    help: "SQL to run first, in the job's transaction",
    variables: 'postgres',
    targets: ['postgres'],
  },
  after: {
    field: 'after',
    value: text('<sql>'),
    label: 'SQL after',
    placeholder: 'None',
    help: "SQL to run last, in the job's transaction",
    variables: 'postgres',
    targets: ['postgres'],
  },
  'allow-empty': {
    field: 'allowEmpty',
    value: SWITCH,
    default: false,
    label: 'Allow an empty source',
    help: 'let a source without rows empty the table that it replaces or mirrors',
    modes: ['replace', 'upsert'],
    needs: 'rows to delete',
  },
  where: {
    field: 'where',
    value: text('<condition>'),
    label: 'Row condition',
    placeholder: 'A PostgreSQL condition',
    help: 'load only the rows that meet a PostgreSQL condition',
    variables: 'postgres',
    targets: ['postgres'],
  },
  cursor: CURSOR,
  columns: { field: 'columns', value: NAMES, label: 'Columns to fill', help: "the table's columns to fill, in order" },
  rejects: {
    field: 'rejects',
    value: text('<file>'),
    label: 'Rejects file',
    placeholder: 'None: stop at a bad row',
    help: 'write the rows that fail to this file, and load the rest',
    variables: 'location',
    targets: ['postgres'],
  },
  'max-rejects': {
    field: 'maxRejects',
    value: ROW_LIMIT,
    default: 10_000,
    label: 'Most rejects',
    help: 'stop if more rows than this fail, or more per cent of those read',
    targets: ['postgres'],
    needs: 'a rejects file',
    tolerated: true,
  },
  index: {
    field: 'indexes',
    value: NAME_LISTS,
    default: [],
    label: 'Indexes',
    placeholder: 'Such as a, b; c',
    help: 'build an index after the load; may be repeated',
    modes: ['create'],
    ofNewTable: true,
    targets: ['postgres'],
  },
  storage: {
    field: 'storage',
    value: PAIRS,
    default: {},
    label: 'Storage parameters',
    placeholder: 'Such as fillfactor=90',
    help: 'storage parameters of a new table, such as fillfactor=90',
    modes: ['create'],
    ofNewTable: true,
    targets: ['postgres'],
  },
  'access-method': {
    field: 'accessMethod',
    value: text('<name>'),
    label: 'Access method',
    placeholder: 'heap',
    help: 'the access method of a new table',
    modes: ['create'],
    ofNewTable: true,
    targets: ['postgres'],
  },
  child: {
    field: 'children',
    value: CHILD_TABLES,
    label: 'Child tables',
    placeholder: 'Such as items=order_items',
    help: "load a list's elements into a table of their own, joined by the key; may be repeated",
    oneTable: true,
    targets: ['postgres'],
  },
  'structure-only': {
    field: 'structureOnly',
    value: SWITCH,
    default: false,
    label: 'Create the table only',
    help: 'create the table and load no rows',
    modes: ['create'],
  },
} as const satisfies OptionEntries;

/** Which of a schema's or a folder's tables a job takes. */
export const CHOICE_OPTIONS = {
  tables: {
    field: 'tables',
    value: TABLE_PATTERNS,
    label: 'Tables',
    placeholder: 'All; such as orders, log_*',
    help: "take only these tables, as in 'orders,log_*'",
    needs: 'several tables',
  },
  'exclude-tables': {
    field: 'excludeTables',
    value: TABLE_PATTERNS,
    label: 'Tables to leave out',
    placeholder: 'None',
    help: 'leave these tables out',
    needs: 'several tables',
  },
} as const satisfies OptionEntries;

export const SCHEMA_OPTIONS = {
  definitions: {
    field: 'definitions',
    value: YES_OR_NO,
    label: 'Rebuild the definitions',
    help: "create tables as the source defines them, with keys and indexes; a copy's default",
    targets: ['postgres'],
  },
  into: {
    field: 'into',
    value: texts('<table>'),
    label: 'Tables to fill',
    help: 'the table for each source, or each --sheet, in order; may be repeated',
    needs: 'files to read',
  },
  resume: {
    field: 'resume',
    value: SWITCH,
    label: 'Pass over tables that exist',
    help: 'pass over the tables that exist already',
    modes: ['create'],
  },
} as const satisfies OptionEntries;

export const WRITE_OPTIONS = {
  overwrite: { field: 'overwrite', value: SWITCH, label: 'Overwrite', help: 'replace a target that exists' },
  append: {
    field: 'append',
    value: SWITCH,
    label: 'Append',
    help: 'add files to a folder, or rows to an Iceberg table',
    oneTable: true,
  },
  'overwrite-partitions': {
    field: 'overwritePartitions',
    value: SWITCH,
    label: 'Overwrite partitions',
    help: 'replace the partitions that the job has rows for',
    oneTable: true,
  },
  evolve: {
    field: 'evolve',
    value: SWITCH,
    label: 'Evolve the columns',
    help: "add the source's new columns to those of the folder or Iceberg table",
    oneTable: true,
  },
  where: {
    field: 'where',
    value: text('<condition>'),
    label: 'Row condition',
    placeholder: 'A PostgreSQL condition',
    help: 'export only the rows that meet a PostgreSQL condition',
    variables: 'source',
    ofDatabase: true,
    oneTable: true,
  },
  cursor: CURSOR,
  'partition-by': {
    field: 'partitionBy',
    value: NAMES,
    label: 'Partition by',
    placeholder: 'Such as region, day(created)',
    help: 'columns, or day(column), month(column) or year(column); Iceberg also takes hour, bucket and truncate',
    oneTable: true,
  },
  'max-file-size': {
    field: 'maxFileSize',
    value: FILE_SIZE,
    label: 'Largest file',
    placeholder: 'No limit; such as 256MB',
    help: 'write a folder of files of about this size, such as 256MB',
  },
  'compression-level': {
    field: 'compressionLevel',
    value: integer(z.int()),
    label: 'Compression level',
    help: "the codec's level",
    needs: 'compression',
    tolerated: true,
  },
  'row-group-size': {
    field: 'rowGroupSize',
    value: POSITIVE,
    label: 'Rows in a row group',
    help: 'rows in a Parquet row group',
  },
} as const satisfies OptionEntries;

const COLUMN_OPTIONS = {
  map: {
    value: COLUMN_MAP,
    label: 'Mapping',
    help: "rename or retype columns, as in 'fare=price:numeric(10,2)'; may be repeated",
  },
  exclude: { value: columnSwitch('include', false), label: 'Mapping', help: 'leave these columns out' },
  include: {
    value: columnSwitch('include', true),
    label: 'Mapping',
    help: 'take these columns, which would be left out otherwise',
  },
  nullable: { value: columnSwitch('nullable', true), label: 'Null', help: 'let these columns hold NULL' },
  'not-null': { value: columnSwitch('nullable', false), label: 'Null', help: 'refuse NULL in these columns' },
  'allow-loss': {
    value: ALLOW_LOSS,
    label: 'Accept the loss',
    help: 'accept rounding or cutting in these columns, or in all',
  },
} as const satisfies OptionEntries;

const ENCODING_CHECK_LABELS = {
  fail: 'Stop',
  remove: 'Remove the bytes',
  replace: 'Replace the bytes',
  truncate: 'Cut the value there',
};
export const ENCODING_CHECKS = Object.keys(ENCODING_CHECK_LABELS);

export const MAPPING_OPTIONS = {
  mask: {
    field: 'masks',
    value: MASKS,
    label: 'Masks',
    placeholder: 'Such as email:email',
    help: 'replace the values of column or table.column by email, name, phone, hash, null or constant=value; may be repeated',
    ofDatabase: true,
  },
  'ignore-extra': {
    field: 'ignoreExtra',
    value: SWITCH,
    label: 'Leave extra columns out',
    help: 'pass over columns that the table lacks',
    targets: ['postgres', 'clickhouse'],
    tolerated: true,
  },
  'snake-case': {
    field: 'snakeCase',
    value: SWITCH,
    label: 'Names in snake_case',
    help: 'turn column names into snake_case',
  },
  nested: {
    field: 'nested',
    value: oneOf({ jsonb: 'jsonb', text: 'Text arrays', composite: 'Composite types' }),
    default: 'jsonb',
    label: 'Structs and maps',
    help: 'where structs and maps go in a new table',
    targets: ['postgres'],
    tolerated: true,
  },
  'create-types': {
    field: 'createTypes',
    value: YES_OR_NO,
    label: 'Create missing types',
    help: "create the enums, domains and composite types that new columns had; a copy's default",
    targets: ['postgres'],
    tolerated: true,
  },
  timezone: {
    field: 'timezone',
    value: text('<zone>'),
    label: 'Time zone',
    placeholder: 'UTC, for values with none',
    help: 'the zone of values that have none, and of the times in a CSV export; UTC unless given',
  },
  'encoding-check': {
    field: 'encodingCheck',
    value: oneOf(ENCODING_CHECK_LABELS),
    default: 'fail',
    label: 'Invalid text',
    help: 'what to do with text that PostgreSQL cannot store',
  },
} as const satisfies OptionEntries;

/** How a job may use the computer. The same fields are settings; a job's own win. */
export const RESOURCE_OPTIONS = {
  engine: {
    field: 'engine',
    value: text('<name>'),
    label: 'Engine',
    help: 'auto, native, wasm, or a ClickHouse connection',
  },
  lanes: {
    field: 'lanes',
    value: integer(z.int().min(1).max(32)),
    label: 'Lanes',
    help: 'the most database connections to use',
  },
  'max-memory': {
    field: 'maxMemory',
    value: MEMORY,
    label: 'Memory limit',
    help: "the engine's memory limit, such as 1GB; 0 for none",
  },
  'max-threads': {
    field: 'maxThreads',
    value: COUNT,
    label: 'Threads',
    help: "the job's threads, and the engine's; 0 follows the cores",
  },
  'max-parsing-threads': {
    field: 'maxParsingThreads',
    value: COUNT,
    label: 'Parsing threads',
    help: "the engine's parsing threads; 0 lets it choose",
  },
} as const satisfies OptionEntries;

export const JOB_OPTIONS = {
  check: {
    field: 'check',
    value: SWITCH,
    default: false,
    label: 'Check',
    help: 'read everything, report what would not fit, and write nothing',
  },
  verify: {
    field: 'verify',
    value: SWITCH,
    default: false,
    label: 'Verify',
    help: 'compare checksums of source and target before committing',
    targets: ['postgres', 'files'],
  },
  report: {
    field: 'report',
    value: text('<file>'),
    label: 'Report',
    placeholder: 'Such as review.html',
    help: 'write the mapping and the outcome as a page: .html, or .md for Markdown',
    variables: 'location',
  },
  'hide-values': {
    field: 'hideValues',
    value: SWITCH,
    default: false,
    label: 'Leave values out of the report',
    help: 'leave example values out of the report',
  },
  name: { field: 'name', value: text('<name>'), label: 'Name of the job', help: "the job's name in the history" },
  var: {
    field: 'vars',
    value: VARIABLES,
    label: 'Variables',
    placeholder: 'Such as day=2026-01-31, region=north',
    help: 'a value for a variable in locations, table names and SQL; may be repeated',
  },
  'secrets-from': {
    field: 'secretsFrom',
    value: pairs('secret=VARIABLE', secretVariablesSchema),
    label: 'Secrets from variables',
    help: "variables that hold a store's secrets",
  },
  expect: {
    field: 'expectedColumns',
    value: namedList('type'),
    label: 'Saved columns',
    help: 'stop unless the source has just these columns; one each',
  },
} as const satisfies OptionEntries;

/** The groups that help and the manual list. Each part says in which object of a source, target or job it is kept. */
export const OPTION_GROUPS = {
  file: { title: 'Any file', parts: [{ entries: FILE_OPTIONS }, { entries: DIALECT_OPTIONS, within: 'dialect' }] },
  input: {
    title: 'Reading files',
    parts: [
      { entries: READ_DIALECT_OPTIONS, within: 'dialect' },
      { entries: READ_OPTIONS },
      { entries: SHAPE_OPTIONS, within: 'shape' },
    ],
  },
  table: { title: 'Loading a table', parts: [{ entries: TABLE_OPTIONS }] },
  schema: { title: 'Loading several tables', parts: [{ entries: SCHEMA_OPTIONS }] },
  choice: { title: 'Choosing tables', parts: [{ entries: CHOICE_OPTIONS }] },
  output: { title: 'Writing files', parts: [{ entries: WRITE_OPTIONS }] },
  mapping: { title: 'Columns and values', parts: [{ entries: COLUMN_OPTIONS }, { entries: MAPPING_OPTIONS }] },
  resources: { title: 'Resources', parts: [{ entries: RESOURCE_OPTIONS }] },
  job: { title: 'The job', parts: [{ entries: JOB_OPTIONS }] },
} satisfies Record<string, { title: string; parts: { entries: OptionEntries; within?: string }[] }>;

export type OptionGroup = keyof typeof OPTION_GROUPS;

type KeysOf<T> = T extends unknown ? keyof T : never;
export type OptionName = KeysOf<(typeof OPTION_GROUPS)[OptionGroup]['parts'][number]['entries']>;

export const OPTIONS: Record<OptionName, OptionEntry> = Object.assign(
  {},
  ...Object.values(OPTION_GROUPS).flatMap(({ parts }) => parts.map(({ entries }): OptionEntries => entries)),
);

/** The entry of an option that is named as it is given, which may be with a prefix. A command's own argument has none. */
export function entryOf(name: string): OptionEntry | undefined {
  return Object.entries(OPTIONS).find(([id]) => id === name.replace(/^(to|from)-/, ''))?.[1];
}

/** Entries that each have a field of their own. */
export type FieldEntries = Record<string, OptionEntry & { field: string }>;

/** What a job holds for an option. */
export type ValueOf<Entry extends OptionEntry> = z.output<Entry['value']['schema']>;
