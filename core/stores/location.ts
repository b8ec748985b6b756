import { SluiceError } from '../model/errors.ts';

export type StoreKind = 'local' | 'http' | 's3' | 'gcs' | 'azure' | 'hdfs';

/** The value of a `key=value` folder that stands for NULL. */
export const HIVE_NULL = '__HIVE_DEFAULT_PARTITION__';

const KIND_OF_SCHEME = new Map<string, StoreKind>([
  ['file', 'local'],
  ['http', 'http'],
  ['https', 'http'],
  ['s3', 's3'],
  ['s3a', 's3'],
  ['gs', 'gcs'],
  ['gcs', 'gcs'],
  ['oss', 'gcs'],
  ['az', 'azure'],
  ['azure', 'azure'],
  ['abfs', 'azure'],
  ['abfss', 'azure'],
  ['hdfs', 'hdfs'],
]);

export function storeKindOf(location: string): StoreKind {
  const scheme = /^([a-z][a-z\d+.-]+):\/\//i.exec(location)?.[1]?.toLowerCase() ?? 'file';
  const kind = KIND_OF_SCHEME.get(scheme);
  if (kind) return kind;
  throw new SluiceError(
    'invalid_location',
    `${scheme}:// is not a scheme that Sluice reads or writes.`,
    `Give a path, or a URL with one of these schemes: ${[...KIND_OF_SCHEME.keys()].join(', ')}.`,
  );
}

/**
 * Parts a location from its query, which may be a secret. In a bucket `?` is a wildcard, so only an
 * Azure signature counts as a query there.
 */
export function splitQuery(location: string): [path: string, query: string] {
  const kind = storeKindOf(location);
  const at = kind === 'http' ? location.indexOf('?') : kind === 'azure' ? location.search(/\?([^?]*&)?sig=[^?]*$/) : -1;
  return at < 0 ? [location, ''] : [location.slice(0, at), location.slice(at)];
}

/** The location as it may be shown: without a query, a user or a password. */
export function shownLocation(location: string): string {
  const [path] = splitQuery(location);
  return storeKindOf(location) === 'http' ? path.replace(/\/\/[^/]*@/, '//') : path;
}

/** The location of `path` below a folder. */
export function childLocation(folder: string, path: string): string {
  const [base, query] = splitQuery(folder);
  return `${base}${base === '' || base.endsWith('/') ? '' : '/'}${path}${query}`;
}

let collator: Intl.Collator | undefined;

/** Orders names as people count: `part-2` before `part-10`. */
export function naturalOrder(left: string, right: string): number {
  collator ??= new Intl.Collator('en', { numeric: true });
  return collator.compare(left, right);
}
