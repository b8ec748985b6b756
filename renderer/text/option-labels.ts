/** What the window calls each of the command line's options. */
export const OPTION_LABELS = {
  'accept-drift': 'Accept the new columns',
  'access-method': 'Access method',
  'allow-loss': 'Accept the loss',
  compression: 'Compression',
  'compression-level': 'Compression level',
  'date-order': 'Date order',
  db: 'Edit connection',
  debug: 'Log',
  'decimal-mark': 'Decimal mark',
  delimiter: 'Delimiter',
  'empty-rows': 'Empty rows',
  encoding: 'Encoding',
  'encoding-check': 'Invalid text',
  engine: 'Engine',
  escape: 'Escape',
  exclude: 'Mapping',
  'file-column': 'Column for the file name',
  filter: 'Filter',
  format: 'Format',
  header: 'Header',
  'ignore-extra': 'Leave extra columns out',
  index: 'Indexes',
  'keep-duplicate': 'Repeated keys',
  key: 'Key',
  lanes: 'Lanes',
  limit: 'Limit',
  map: 'Mapping',
  'max-file-size': 'Largest file',
  'max-memory': 'Memory limit',
  'max-rejects': 'Most rejects',
  mode: 'Mode',
  nested: 'Structs and maps',
  'no-header': 'Header: No',
  null: 'Spelling of NULL',
  nullable: 'Null',
  'on-conflict': 'Existing keys',
  'order-by': 'Sort by',
  overwrite: 'Overwrite',
  'partition-by': 'Partition by',
  paths: 'Paths as columns',
  quote: 'Quote',
  'records-key': 'Key of the records',
  rejects: 'Rejects file',
  'row-group-size': 'Rows in a row group',
  sheet: 'Sheet',
  'skip-rows': 'Skip rows',
  snapshot: 'Snapshot',
  storage: 'Storage parameters',
  structure: 'Structure',
  'structure-only': 'Create the table only',
  table: 'Table',
  timeout: 'Store timeout',
  timezone: 'Time zone',
  verify: 'Verify',
  where: 'Row condition',
} as const;

export type OptionName = keyof typeof OPTION_LABELS;

/** These flags are followed by a column, which the control's own row stands for. */
const FLAG = /(?<![\w"'-])--(?:(map|allow-loss|exclude|nullable) '[^']*'|(?:to-)?([a-z-]+))/g;

/** Hints are written once, for the command line. In the window they name the control instead of the flag. */
export function namingControls(hint: string): string {
  return hint.replace(FLAG, (flag, withColumn, alone) => {
    const name = withColumn ?? alone;
    return Object.hasOwn(OPTION_LABELS, name) ? `“${OPTION_LABELS[name as OptionName]}”` : flag;
  });
}
